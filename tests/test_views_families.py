from sv_utils.further.wordpiece import WordPiece
from sv_utils.views.families import show_pieces, show_windows
from sv_utils.views.pieces import pieces

MODEL = WordPiece(["[PAD]", "[UNK]", *"abcde<"])


def test_rows_show_what_they_own():
    assert show_windows("a b c d e", MODEL, 4, 2).text.splitlines() == [
        "5 tokens, 2 rows.",
        "a b c (d)   owns 0 to 2",
        "(c) d e ([PAD])   owns 1 to 2",
    ]


def test_any_setting_of_the_controls_is_explained():
    assert "0 tokens, 1 row.\n([PAD]) ([PAD])   owns nothing" in show_windows("", MODEL, 2, 1).text
    assert "A step of 9 would skip tokens, so it is 2." in show_windows("a", MODEL, 2, 9).text
    assert "Tokens cut off: 1." in show_windows("a b c", MODEL, 2, 1, truncate=True).text
    assert len(show_windows("a " * 9999, MODEL, 2, 1).text.splitlines()) == 11


def test_text_stays_text():
    assert show_windows("< < <", MODEL, 2, 1).html.count("&lt;") == 4
    picture = show_pieces("<img> \u202e", {"<hr>": str.split})
    assert "<img" not in picture.html and "<hr" not in picture.html
    assert picture.text == "<hr>: 2 tokens\n<img>|‹U+202E›"


def test_a_part_of_a_character_is_dashed_as_in_the_other_labs(gpt2):
    picture = show_pieces("a å", {"bytes": lambda text: pieces(text, gpt2), "words": str.split})
    assert picture.text == "bytes: 3 tokens\na|·å¹⁄₂|å²⁄₂\nwords: 2 tokens\na|å"
    assert picture.html.count("dashed") == 2
