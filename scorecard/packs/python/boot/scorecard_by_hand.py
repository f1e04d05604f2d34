"""The recorder's part in `sc test`: which tests were asked for, and the terminal for a debugger.

It runs inside the project's interpreter, which may be Python 3.8.
"""

from __future__ import annotations

import os
import re
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable
    from typing import Any


class Chooser:
    def __init__(self, asked: dict[str, Any], write: Callable[[str, list[str]], None]) -> None:
        """`write` adds a note to the journal."""
        self._pattern, self._keywords, self._write = asked["pattern"], asked["keywords"], write
        self._unmatched: set[str] = set()
        if asked["terminal"] is not None and "PYTEST_XDIST_WORKER" not in os.environ:
            os.dup2(asked["terminal"], 0)
            sys.addaudithook(self._note_debugger)

    def _note_debugger(self, event: str, _: tuple[Any, ...]) -> None:
        """At its prompt a person can make any test pass."""
        if event in ("pdb.Pdb", "builtins.breakpoint"):
            self._write("debugged", [])

    def match_pytest(self, items: list[Any], config: Any) -> None:
        """`-k` is applied here. On the command line it would replace the project's own, and hide tests from us."""
        from _pytest.mark import deselect_by_keyword

        kept, own = list(items), config.option.keyword
        try:
            config.option.keyword = self._keywords[-1] if self._keywords else ""
            deselect_by_keyword(kept, config)
        finally:
            config.option.keyword = own
        self._unmatched = {item.nodeid for item in items} - {item.nodeid for item in kept}

    def match_django(self, tests: Iterable[tuple[str, str]]) -> None:
        """Each test comes as our id and its dotted name. A keyword with no star may be any part of that name."""
        from fnmatch import fnmatchcase

        patterns = [each if "*" in each else f"*{each}*" for each in self._keywords] or ["*"]
        self._unmatched = {test for test, name in tests if not any(fnmatchcase(name, each) for each in patterns)}

    def left_out(self, collected: list[tuple[str, str]]) -> set[str]:
        """Of the tests that were found, each with its file, those that were not asked for."""
        outside = {
            test for test, file in collected if not re.match(self._pattern, f"{file}::{test.partition('::')[2]}")
        }
        self._write("left_out", list(outside | self._unmatched))
        return outside | self._unmatched
