"""Small pieces of wording, and of reading text."""

import re

# Control characters, direction overrides, and the surrogates that stand for bytes of an undecodable name.
_UNSHOWABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_CODE = re.compile(r"(?<!`)`([^`\n]+)`(?!`)")


def visible(text: str) -> str:
    """Spell out the characters that would hide or reorder text, or that UTF-8 cannot hold."""
    return _UNSHOWABLE.sub(lambda match: ascii(match[0])[1:-1], text.replace("\r\n", "\n"))


def clip(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[: limit - 1] + "…"


def split_code(text: str) -> list[str]:
    """Prose and `code` by turns, starting with prose."""
    return _CODE.split(text)


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def duration(milliseconds: int) -> str:
    if milliseconds < 1000:
        return f"{milliseconds} ms"
    if milliseconds < 60_000:
        return f"{milliseconds / 1000:.1f} s"
    minutes, seconds = divmod(round(milliseconds / 1000), 60)
    return f"{minutes} min {seconds} s"


def line_at(text: str, offset: int) -> int:
    return text.count("\n", 0, offset) + 1
