import math

import nbformat
from playwright.sync_api import expect

from sv_utils.views.training import score_table

NOTEBOOK = "labs/10_train_a_tiny_gpt.ipynb"


def test_scores_are_placed_by_their_share_of_the_budget(oracle):
    oracle("torch"), oracle("transformers")
    from sv_utils.further.gpt import History, Score

    score = Score(nats=8 * math.log(2), tokens=2, bytes=4)
    table = score_table({("own", 7): History([0.0] * 4, dict.fromkeys([0, 1, 4], score))}, 8e9)
    assert table[["tokenizer", "seed", "GFLOPs", "bits per byte"]].to_numpy().tolist() == [
        ["own", 7, 2, 2],
        ["own", 7, 8, 2],
    ]


def test_the_surprise_meter_follows_the_typing(oracle, request):
    oracle("torch"), oracle("transformers")
    lab = request.getfixturevalue("lab")  # only now, so that a skip starts no browser
    # nbval runs the whole lab. Here a short race is enough, and nothing after the widget.
    notebook = nbformat.read(lab.folder / NOTEBOOK, 4)
    last = max(n for n, cell in enumerate(notebook.cells) if "surprise_meter(" in cell.source)
    notebook.cells = notebook.cells[: last + 1]
    for cell in notebook.cells:
        cell.source = cell.source.replace("300e9", "3e9").replace("[0, 1, 2]", "[0]")
    nbformat.write(notebook, lab.folder / NOTEBOOK)

    lab.open(NOTEBOOK)
    lab.run_all()
    meter = lab.widget("Surprise meter")
    meter.locator("textarea").fill("<i>å")
    expect(meter).to_contain_text("å¹⁄₂")
    expect(meter.get_by_text("per byte")).to_have_count(3)
    expect(meter.locator("i")).to_have_count(0)
    meter.locator("textarea").fill("")
    expect(meter).to_contain_text("Type some text.")
