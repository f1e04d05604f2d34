"""Small pieces of wording, and of reading text."""

import re
from collections.abc import Iterable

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


def runs_of(numbers: Iterable[int]) -> list[tuple[int, int]]:
    """The first and last of each run of consecutive numbers."""
    runs: list[tuple[int, int]] = []
    for number in sorted(numbers):
        is_next = bool(runs) and runs[-1][1] == number - 1
        runs.append((runs.pop()[0] if is_next else number, number))
    return runs


def line_ranges(lines: Iterable[int], most: int = 8) -> str:
    """As in "lines 3, 7-9"."""
    shown = [f"{first}-{last}" if last > first else str(first) for first, last in runs_of(lines)]
    noun = "line" if len(shown) == 1 and shown[0].isdecimal() else "lines"
    return f"{noun} {', '.join(shown[:most])}{', …' if shown[most:] else ''}"
