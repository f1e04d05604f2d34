"""Colour, and users' text, on a terminal."""

import os
from collections.abc import Callable
from typing import IO

from scorecard.base.text import visible

Paint = Callable[[str, str], str]

_STYLES = {"red": "31", "green": "32", "yellow": "33", "bold": "1", "dim": "2", "pass": "1;32", "fail": "1;31"}


def wants_color(stream: IO[str]) -> bool:
    forced = os.environ.get("CLICOLOR_FORCE", "0") != "0"
    return not os.environ.get("NO_COLOR") and (forced or (stream.isatty() and os.environ.get("TERM") != "dumb"))


def plain(text: str) -> str:
    """One line of users' text, with nothing in it that a terminal would obey."""
    return visible(text).replace("\n", "\\n")


def painter(color: bool) -> Paint:
    return lambda text, style: f"\x1b[{_STYLES[style]}m{text}\x1b[0m" if color else text
