"""Numbers in messages."""


def counted(number: int, noun: str) -> str:
    """As in "1 token" and "1,200 tokens"."""
    return f"1 {noun}" if number == 1 else f"{number:,} {noun}s"
