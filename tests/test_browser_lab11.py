from playwright.sync_api import expect

from sv_utils.views.shards import show_cuts


def test_the_cutter_shows_split_characters_and_keeps_text_as_text(tmp_path):
    file = tmp_path / "text.txt"
    file.write_bytes("<b>åäö\n<i>\n".encode())
    even, moved = show_cuts(file, 4, move=False), show_cuts(file, 2, move=True)
    assert "Cuts inside a document: 2." in even.text
    assert moved.text == "Shards: 2. Cuts inside a document: 0.\nbyte 10: <b>åäö↵ ✂ <i>↵"
    assert "<b>\ufffd ✂ \ufffdäö" in show_cuts(file, 3, move=False).text
    assert "<b>" not in moved.html and "&lt;b&gt;" in moved.html


def test_the_cutter_follows_its_controls(oracle, request):
    oracle("distributed"), oracle("submitit")
    lab = request.getfixturevalue("lab")  # only now, so that a skip starts no browser
    lab.open("labs/11_scale_out.ipynb")
    lab.run_all()
    cutter = lab.widget("Shard cutter")
    expect(cutter).not_to_contain_text("inside a document: 0")
    cutter.get_by_role("checkbox").check()
    expect(cutter).to_contain_text("Shards: 6. Cuts inside a document: 0.")
    cutter.get_by_role("slider").press("ArrowRight")
    expect(cutter).to_contain_text("Shards: 7.")
