"""A Python file's functions: names and lines from its syntax tree, complexity from lizard."""

import ast
from collections.abc import Iterator

from scorecard.base.model import Function
from scorecard.job import Job
from scorecard.packs.python.syntax import DEFINITIONS, FUNCTIONS, blocks, parse, source_lines, span
from scorecard.selection.inputs import digest

_LONG_FILE = 200

Node = ast.FunctionDef | ast.AsyncFunctionDef


def functions(job: Job, path: str) -> Iterator[Function]:
    data = job.tree.read(path)
    tree = parse(data, job)
    text = source_lines(data)
    # lizard is slow, and an edit leaves most of a long file's functions as they were.
    name = f"complexity-{path}" if len(text) > _LONG_FILE else None
    known: dict[str, int] = (name and job.cache.load(name)) or {}
    measured = {}
    for symbol, node in _definitions(tree.body if tree else [], ""):
        lines = set(range(node.body[0].lineno, span(node).stop))
        for _, inner in _definitions(node.body, ""):
            lines -= set(range(inner.lineno + 1, span(inner).stop))
        source = _standalone(node, text)
        key = digest(source)
        measured[key] = known.get(key) or _complexity(node, source)
        yield Function(path, symbol, node.lineno, span(node).stop - 1, measured[key], frozenset(lines))
    if name and job.focus is None:
        job.cache.store(name, measured)


def _definitions(block: list[ast.stmt], prefix: str) -> Iterator[tuple[str, Node]]:
    for statement in block:
        if isinstance(statement, FUNCTIONS):
            yield prefix + statement.name, statement
        for inner in blocks(statement):
            yield from _definitions(
                inner, f"{prefix}{statement.name}." if isinstance(statement, DEFINITIONS) else prefix
            )


def _standalone(node: Node, text: list[str]) -> str:
    """The function under a plain header: a signature that lizard misreads then loses nothing."""
    first = node.body[0]
    body = text[first.lineno - 1 : span(node).stop - 1]
    if body[0].encode()[: first.col_offset].strip():  # The body shares the header's line.
        body[0] = " " + body[0].encode()[first.col_offset :].decode(errors="replace")
    return "\n".join(["def own():", *body, ""])


def _complexity(node: Node, source: str) -> int:
    import lizard

    found = lizard.analyze_file.analyze_source_code("function.py", source).function_list
    counted: int = next((each.cyclomatic_complexity for each in found if each.name == "own"), 1)
    return max(counted - _overcount(node.body), 1)


def _overcount(block: list[ast.stmt]) -> int:
    """lizard counts `finally` and `case _`, which are no decisions."""
    total = 0
    for statement in block:
        if not isinstance(statement, FUNCTIONS):
            total += bool(getattr(statement, "finalbody", None)) + sum(map(_overcount, blocks(statement)))
            total += sum(map(_is_default, getattr(statement, "cases", ())))
    return total


def _is_default(case: ast.match_case) -> bool:
    return isinstance(case.pattern, ast.MatchAs) and case.pattern.pattern is None and case.guard is None
