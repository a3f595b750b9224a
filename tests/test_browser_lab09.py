from playwright.sync_api import expect


def test_the_neighbours_and_the_map_follow_what_is_typed(lab):
    page = lab.open("labs/09_embed_your_tokens.ipynb")
    lab.run_all()
    training = page.locator(".jp-CodeCell", has_text="watch=LossCurve")
    expect(training.locator(".jp-OutputArea img")).to_have_count(1)  # redrawn, not piled up

    finder = lab.widget("Neighbours")
    finder.locator("input[type=text]").fill("fyra")
    expect(finder).to_contain_text("·fyra →")
    expect(finder).to_contain_text("·tre")

    token_map = lab.widget("Token map")
    token_map.locator("input[type=text]").fill("Tyskland")
    expect(token_map.locator("svg circle")).to_have_count(5)
    expect(token_map.locator("svg text").first).to_have_text("·Tyskland")
