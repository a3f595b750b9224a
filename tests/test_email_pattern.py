"""An address goes whole, in any script, and the text around it stays."""

import re

import pytest

from sv_utils.course.exercises.lab07 import EMAIL

ADDRESSES = [
    "a.b+c_d%e@mail.example-1.co.uk",
    "o'brien@example.ie",
    "åsa.öberg@växjö.se",
    "a\u030asa@va\u0308xjo\u0308.se",
    "иван@пример.рф",
    "सीता@डाटामेल.भारत",
    "குமார்@அஞ்சல்.இந்தியா",
    "مُحَمَّد@مثال.مصر",
    "علی\u200cرضا@example.ir",
    "𞤀𞤣𞥄𞤤@example.org",
    "12345@例子.中国",
    "a@mail.例え.jp",
]
UNSPACED = [
    "用户@例子.广告",
    "田中たろう@例え.テスト",
    "taro.田中@example.jp",
    "สมชาย@ตัวอย่าง.ไทย",
    "철수@예시.한국",
]
AROUND = [
    "{}",
    "Till {}.",
    "({}), ja",
    "'{}'",
    "«{}»",
    "पता {}।",
    "{}، نعم",
    "连系：{}。好",
    "{0},{0}",
]
TOUCHING = ["連絡は{}まで", "请发到{}谢谢", "ติดต่อที่{}ครับ", "메일은{}으로", "{0}或{0}"]


@pytest.mark.parametrize("address", ADDRESSES + UNSPACED)
def test_the_address_goes_and_nothing_else(address):
    for text in AROUND + TOUCHING * (address in ADDRESSES):
        assert re.sub(EMAIL, "#", text.format(address)) == text.format("#")


@pytest.mark.parametrize(
    ("text", "hidden"),
    [("a@b.org+c@d.org", "#+#"), ("a@b.org.谢谢", "#.谢谢"), ("a@b.orgと田中@x.jpまで", "##まで")],
)
def test_neighbours(text, hidden):
    assert re.sub(EMAIL, "#", text) == hidden


@pytest.mark.parametrize(
    "piece", ["a", "a.", "a'", "a+", "a%", "日", "a日", "日%", "कि", "a@", "@a.."]
)
def test_a_long_run_is_no_address(piece):
    """Time that grew with the square of the length would make this hang."""
    text = piece * 20_000 + "@"
    assert re.sub(EMAIL, "#", text) == text
