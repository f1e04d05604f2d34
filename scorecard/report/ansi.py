"""Colour, and users' text, on a terminal."""

import os
import re
from collections.abc import Callable
from typing import IO

Paint = Callable[[str, str], str]

_STYLES = {"red": "31", "green": "32", "yellow": "33", "bold": "1", "dim": "2", "pass": "1;32", "fail": "1;31"}
_CONTROL = re.compile("[\x00-\x08\x0a-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def wants_color(stream: IO[str]) -> bool:
    forced = os.environ.get("CLICOLOR_FORCE", "0") != "0"
    return not os.environ.get("NO_COLOR") and (forced or (stream.isatty() and os.environ.get("TERM") != "dumb"))


def plain(text: str) -> str:
    """One line of users' text, with nothing in it that a terminal would obey."""
    return _CONTROL.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def painter(color: bool) -> Paint:
    return lambda text, style: f"\x1b[{_STYLES[style]}m{text}\x1b[0m" if color else text
