"""Statement coverage from the record: every test that reaches a line counts, whether it ran now or before."""

import ast
import re
from collections.abc import Iterator

from scorecard.base.model import LineHits
from scorecard.job import Job
from scorecard.packs.python.boot.scorecard_recorder import BEFORE_PLUGINS, IN_CHILD, NO_COVER, arcs
from scorecard.packs.python.selection.record import PythonRecord
from scorecard.packs.python.syntax import FUNCTIONS, blocks, first_line, own_lines, parse, runs, source_lines
from scorecard.selection.record import union

_NO_COVER = re.compile(r"#\s*pragma[:\s]?\s*no\s*cover", re.IGNORECASE)


def line_hits(record: PythonRecord, job: Job, path: str, ignored: int = 0) -> LineHits:
    """A file that no test loads has all its lines, none of them hit."""
    data = job.tree.read(path)
    tree = parse(data, job)
    excluded = {number for number, line in enumerate(source_lines(data), 1) if _NO_COVER.search(line)}
    lines, counted = record.lines(path), ~(record.kind("cache") | ignored)
    hits: dict[int, bool] = {}
    for statement, on_def_line in _measurable(tree.body if tree else [], excluded, 0):
        for clause in (clause for clause in _clauses(statement) if clause.lineno not in excluded):
            hits[clause.lineno] = bool(lines.get(clause.lineno, 0) & counted)
        mask = union(lines.get(line, 0) for line in own_lines(statement)) & counted
        hits[statement.lineno] = bool(mask & ~record.bit(f"import:{path}") if on_def_line else mask)
        hits |= {each.lineno: hits[statement.lineno] for each in getattr(statement, "decorator_list", ())}
    return hits


def unseen_by_pytest_cov(record: PythonRecord) -> int:
    """The contexts that run before pytest-cov starts, or while it pauses."""
    early = (key.removeprefix(BEFORE_PLUGINS) for key in record.inputs if key.startswith(BEFORE_PLUGINS))
    return record.mask(f"import:{path}" for path in early) | record.users(NO_COVER)


def run_in_children(record: PythonRecord) -> Iterator[str]:
    return (key.removeprefix(IN_CHILD) for key in record.inputs if key.startswith(IN_CHILD))


def lines_run_in_process(record: PythonRecord, path: str, ignored: int) -> list[int]:
    counted = ~(record.kind("cache") | record.users(IN_CHILD + path) | ignored)
    return [number for number, mask in record.lines(path).items() if number > 0 and mask & counted]


def arcs_taken(record: PythonRecord, path: str, ignored: int) -> list[tuple[int, int]]:
    counted = ~(record.kind("cache") | ignored)
    return [
        arcs.ends_of(number) for number, mask in record.lines(path).items() if arcs.is_arc(number) and mask & counted
    ]


def _clauses(statement: ast.stmt) -> list[ast.ExceptHandler | ast.pattern]:
    """coverage.py counts each `except` and `case` as a statement, and each decorator."""
    return [*getattr(statement, "handlers", ()), *(case.pattern for case in getattr(statement, "cases", ()))]


def _measurable(block: list[ast.stmt], excluded: set[int], def_line: int) -> Iterator[tuple[ast.stmt, bool]]:
    for statement in block:
        inner = [each for each in blocks(statement) if each]
        start = first_line(statement)
        if runs(statement) and excluded.isdisjoint(
            range(start, first_line(inner[0][0])) if inner else own_lines(statement)
        ):
            yield statement, statement.lineno == def_line
            for each in inner:
                if excluded.isdisjoint(range(start, first_line(each[0]))):  # A pragma on `else:` or `except:`.
                    yield from _measurable(each, excluded, statement.lineno if isinstance(statement, FUNCTIONS) else 0)
                start = (each[-1].end_lineno or start) + 1
