"""A Python file's functions, from its syntax tree.

Complexity is counted as lizard counts it, less `finally` and `case _`. The tree is at hand, and lizard is slow to load.
"""

import ast
from collections.abc import Iterator

from scorecard.base.model import Function
from scorecard.job import Job
from scorecard.packs.python.syntax import DEFINITIONS, FUNCTIONS, blocks, parse, span

Node = ast.FunctionDef | ast.AsyncFunctionDef


def functions(job: Job, path: str) -> Iterator[Function]:
    tree = parse(job.tree.read(path), job)
    for symbol, node in _definitions(tree.body if tree else [], ""):
        lines = set(range(node.body[0].lineno, span(node).stop))
        for _, inner in _definitions(node.body, ""):
            lines -= set(range(inner.lineno + 1, span(inner).stop))
        yield Function(path, symbol, node.lineno, span(node).stop - 1, complexity(node), frozenset(lines))


def _definitions(block: list[ast.stmt], prefix: str) -> Iterator[tuple[str, Node]]:
    for statement in block:
        if isinstance(statement, FUNCTIONS):
            yield prefix + statement.name, statement
        for inner in blocks(statement):
            yield from _definitions(
                inner, f"{prefix}{statement.name}." if isinstance(statement, DEFINITIONS) else prefix
            )


def complexity(function: Node) -> int:
    """A function inside it has a score of its own, and a lambda has not."""
    nodes: list[ast.AST] = list(function.body)
    for node in nodes:
        nodes += node.decorator_list if isinstance(node, FUNCTIONS) else ast.iter_child_nodes(node)
    return 1 + sum(map(_decisions, nodes))


def _decisions(node: ast.AST) -> int:
    if isinstance(node, ast.BoolOp):
        return len(node.values) - 1
    if isinstance(node, ast.comprehension):
        return 1 + len(node.ifs)
    if isinstance(node, ast.match_case):
        return 0 if _is_default(node) else 2 if node.guard else 1
    return isinstance(node, ast.If | ast.IfExp | ast.For | ast.AsyncFor | ast.While | ast.ExceptHandler)


def _is_default(case: ast.match_case) -> bool:
    return isinstance(case.pattern, ast.MatchAs) and case.pattern.pattern is None and case.guard is None
