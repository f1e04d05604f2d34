"""A file's functions with their cyclomatic complexity, for every language but Python.

`counted` asks lizard. `parsed` walks a syntax tree, for languages where lizard loses functions or their names.
A module for each language turns one of the two into its pack's `functions`.
"""

from collections.abc import Iterable
from typing import NamedTuple

from scorecard.base.model import Function


class Span(NamedTuple):
    """A function as a finder saw it. Lines count from 1."""

    symbol: str
    line: int
    end_line: int
    complexity: int
    body: range  # The lines on which coverage speaks of this function.
    statements: frozenset[int] = frozenset()  # The lines of the file on which a statement starts, if the finder knows.


def with_own_lines(path: str, spans: Iterable[Span]) -> list[Function]:
    """Take from each function the lines of those nested in it. The line that creates one stays with both."""
    ordered = sorted(spans, key=lambda span: (span.line, -span.end_line))
    lines = [set(span.body) for span in ordered]
    enclosing: list[int] = []
    for index, span in enumerate(ordered):
        while enclosing and ordered[enclosing[-1]].end_line < span.end_line:
            enclosing.pop()
        if enclosing:
            lines[enclosing[-1]].difference_update(range(span.line + 1, span.body.stop))
        enclosing.append(index)
    return [
        Function(
            path,
            *span[:4],
            frozenset(own),
            span.statements & own | {min(own)} if span.statements and own else frozenset(),
        )
        for span, own in zip(ordered, lines, strict=True)
    ]
