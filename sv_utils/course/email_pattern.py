"""A pattern for e-mail addresses in any script, for Python's `re`.

Chinese, Japanese and Thai put no space around an address, and Korean joins endings to it. So an
address stops where one of those scripts meets another. If the name before the @ is itself in such
a script, nothing shows where it begins, and all the letters that touch it count as the name.
"""

import regex

# Unicode has its letters and marks in these planes.
_CHARACTERS = "".join(map(chr, [*range(0x40000), *range(0xE0100, 0xE01F0)]))


def _ranges(unicode_class: str) -> str:
    r"""The inside of a [...]. `re` knows no scripts, and its \w leaves marks out."""
    runs = regex.findall(f"(?V1){unicode_class}+", _CHARACTERS)
    return "".join(run if len(run) < 3 else f"{run[0]}-{run[-1]}" for run in runs)


_SCRIPTS = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Line_Break=SA}ーｰﾞﾟ\u3099\u309a]"
_UNSPACED = _ranges(rf"[{_SCRIPTS}&&\w]")
_MARKS = _ranges(rf"[[\p{{M}}\u200c\u200d]--{_SCRIPTS}]")
_SPACED = rf"(?:[^\W{_UNSPACED}]|[{_MARKS}-])"
_IN_NAME = rf"(?:{_SPACED}|[.%+])"
_ANY = rf"[\w{_UNSPACED}{_MARKS}-]"
_ENDINGS = "中国|中國|香港|台湾|台灣|公司|网络|網絡|广告|在线|みんな|コム|한국|ไทย|ລາວ"

# A long run is read only from its start, and never given back (++): that keeps the time linear.
_NAME = (
    rf"(?<!{_ANY})(?<![.+])(?:{_ANY}|[.+])++(?<=[{_UNSPACED}])"
    rf"|(?<![{_UNSPACED}])[{_UNSPACED}]++"
    rf"|(?<!{_IN_NAME})(?<!{_IN_NAME}'){_IN_NAME}++(?:'{_IN_NAME}++)*+"
    rf"|(?<=[.%+']){_IN_NAME}{{1,64}}+"  # straight after another address
)
_LABEL = rf"{_SPACED}++|[{_UNSPACED}]++(?=\.\w)|{_ENDINGS}"
EMAIL = rf"(?:{_NAME})@{_ANY}++(?:(?:\.(?:{_LABEL}))+|\.[{_UNSPACED}]+)"
