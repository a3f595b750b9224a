"""Start_Here and labs 04 and 07 in a real JupyterLab."""

import json
from urllib.error import HTTPError
from urllib.request import ProxyHandler, build_opener

import pytest
from playwright.sync_api import expect


def test_the_server_asks_for_its_token(lab):
    assert lab.url.startswith("http://localhost:")
    with pytest.raises(HTTPError, match="403"):
        build_opener(ProxyHandler({})).open(lab.url + "api/contents")


def test_train_lab_vocabulary_browser_and_hints(lab):
    page = lab.open("labs/04_train_your_tokenizer.ipynb")
    lab.run_all()
    browser = lab.widget("Vocabulary browser")
    browser.get_by_role("textbox").fill("lördag")
    expect(browser).to_contain_text("ĠlÃ¶rdag")
    hint = page.get_by_text("text.splitlines() gives the lines")
    expect(hint).to_be_hidden()
    page.get_by_text("Hint 1").first.click()
    expect(hint).to_be_visible()


def test_preprocess_lab_dataset_browser(lab):
    lab.open("labs/07_preprocess_to_mmap.ipynb")
    lab.run_all()
    browser = lab.widget("Dataset browser")
    browser.locator(".widget-readout").fill("1234")
    browser.locator(".widget-readout").press("Enter")
    expect(browser).to_contain_text("Document 1,234:")
    expect(browser).to_contain_text("<|endoftext|>")

    timing = lab.page.locator(".jp-CodeCell", has_text="big_file.unlink()")
    first_run = timing.locator(".jp-InputPrompt").inner_text()
    timing.locator(".cm-content").press("Control+Enter")
    expect(timing.locator(".jp-InputPrompt")).not_to_have_text(first_run)
    expect(timing.locator(".jp-OutputArea")).to_contain_text("Open and read all the ids")


def test_start_here_playground_and_picker(lab, swedish):
    lab.open("Start_Here.ipynb")
    lab.run_all()
    playground = lab.widget("Playground")
    playground.get_by_role("textbox").fill("Hello <script>x</script> $a$ שלום 🙂")
    expect(playground.locator('[title^="id 15496,"]')).to_have_text("Hello")
    expect(playground).to_contain_text("<|script|>")
    expect(playground).to_contain_text("🙂¹")
    expect(playground).not_to_contain_text("\ufffd")
    assert playground.locator("script, mjx-container").count() == 0

    picker = lab.widget("Picker")
    picker.get_by_role("combobox").select_option("Greek")
    expect(picker).to_contain_text("Text: Greek")
    picker.get_by_role("combobox").select_option("My own file")
    (lab.folder / "mine.txt").write_text("\n".join(swedish), encoding="utf-8")
    for name, answer in [("typo.txt", "There is no file"), ("mine.txt", "Text: your file")]:
        picker.get_by_label("File or folder").fill(name)
        picker.get_by_label("File or folder").press("Enter")
        expect(picker).to_contain_text(answer)
    assert json.loads((lab.folder / "my_work/choice.json").read_text())["file"] == "mine.txt"
