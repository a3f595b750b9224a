from playwright.sync_api import expect


def test_the_language_browser_answers(lab):
    lab.open("labs/01_what_a_token_costs.ipynb")
    lab.run_all()
    browser = lab.widget("Language browser")
    browser.locator("select").select_option(label="English")
    expect(browser).to_contain_text("English (code eng) is number 1 of 521")
