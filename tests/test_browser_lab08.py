from playwright.sync_api import expect


def test_the_playground_and_the_windows_follow_their_controls(oracle, request):
    oracle("sentencepiece")
    lab = request.getfixturevalue("lab")  # only now, so that a skip starts no browser
    lab.open("labs/08_other_tokenizer_families.ipynb")
    lab.run_all()
    playground = lab.widget("Families playground")
    playground.locator("textarea").fill("lamm🦌")
    expect(playground).to_contain_text("WordPiece: 1 token[UNK]")

    windows = lab.widget("Windows explorer")
    expect(windows).to_contain_text("14 tokens, 3 rows.")
    windows.get_by_role("slider").nth(1).press("ArrowLeft")
    expect(windows).to_contain_text("14 tokens, 4 rows.")
    windows.get_by_role("checkbox").check()
    expect(windows).to_contain_text("Tokens cut off: 8.")
