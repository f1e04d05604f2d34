"""The mutants of a Python file. Only what runs inside a function is mutated."""

import ast
import copy
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from scorecard.packs.python.syntax import FUNCTIONS, blocks, first_line, is_docstring, own_lines, span

_OPPOSITES: dict[type[ast.AST], tuple[type[ast.AST], ...]] = {
    ast.Lt: (ast.LtE, ast.GtE), ast.LtE: (ast.Lt, ast.Gt), ast.Gt: (ast.GtE, ast.LtE), ast.GtE: (ast.Gt, ast.Lt),
    ast.Eq: (ast.NotEq,), ast.NotEq: (ast.Eq,), ast.Is: (ast.IsNot,), ast.IsNot: (ast.Is,),
    ast.In: (ast.NotIn,), ast.NotIn: (ast.In,), ast.And: (ast.Or,), ast.Or: (ast.And,),
    ast.Add: (ast.Sub,), ast.Sub: (ast.Add,), ast.Mult: (ast.Div,), ast.Div: (ast.Mult,), ast.FloorDiv: (ast.Mult,),
    ast.Mod: (ast.FloorDiv,), ast.Pow: (ast.Mult,), ast.BitAnd: (ast.BitOr,), ast.BitOr: (ast.BitAnd,),
    ast.BitXor: (ast.BitAnd,), ast.LShift: (ast.RShift,), ast.RShift: (ast.LShift,),
}  # fmt: skip
_EXCLUDED = re.compile(r"#\s*pragma[:\s]?\s*no\s*(?:mutate|cover)", re.IGNORECASE)
_LOGS = re.compile(r"(?:\w+\.)*_?(?:log|logger|logging|LOG|LOGGER|warnings)\.\w+\(")


class Mutant(NamedTuple):
    """An edit of the file's lines. Columns count UTF-8 bytes, as Python's syntax trees do."""

    start: tuple[int, int]
    end: tuple[int, int]
    text: str
    summary: str
    statement: tuple[int, ...]  # The lines that a test must reach.
    symbol: str
    function: tuple[int, int]  # The first and last line of the outermost function around it.
    classes: tuple[str, ...]  # Those around that function.


def mutants(tree: ast.Module, lines: Sequence[str]) -> Iterator[Mutant]:
    excluded = {number for number, line in enumerate(lines, 1) if _EXCLUDED.search(line)}
    for classes, function in _functions(tree.body, (), excluded):
        place = ".".join([*classes, function.name]), (first_line(function), span(function).stop - 1), classes
        for statement in _statements(function.body, excluded):
            for node, changed in _edits(statement):
                yield Mutant(*_edit(node, changed), tuple(own_lines(statement)), *place)


def _functions(
    block: list[ast.stmt], classes: tuple[str, ...], excluded: set[int]
) -> Iterator[tuple[tuple[str, ...], ast.FunctionDef | ast.AsyncFunctionDef]]:
    for statement in block:
        if excluded.isdisjoint(own_lines(statement)):
            if isinstance(statement, FUNCTIONS):
                yield classes, statement
                continue
            within = (*classes, statement.name) if isinstance(statement, ast.ClassDef) else classes
            for inner in blocks(statement):
                yield from _functions(inner, within, excluded)


def _statements(block: list[ast.stmt], excluded: set[int]) -> Iterator[ast.stmt]:
    """A pragma on a statement's own lines excludes its blocks too."""
    for statement in block:
        if excluded.isdisjoint(own_lines(statement)):
            yield statement
            for inner in blocks(statement):
                yield from _statements(inner, excluded)


def _edits(statement: ast.stmt) -> Iterator[tuple[ast.stmt | ast.expr, ast.AST]]:
    """Messages, logging, annotations and `assert` are left alone: tests seldom should pin them."""
    if isinstance(statement, (*FUNCTIONS, ast.Assert)) or is_docstring(statement):
        return
    if isinstance(statement, ast.Expr) and _LOGS.match(ast.unparse(statement)):
        return
    yield from ((statement, changed) for changed in _statement_edits(statement))
    if isinstance(statement, ast.If | ast.While) and _is_plain_condition(statement.test):
        yield statement.test, ast.UnaryOp(ast.Not(), statement.test)
    if not isinstance(statement, ast.Raise):
        yield from ((node, changed) for node in _expressions(statement) for changed in _expression_edits(node))


def _is_plain_condition(test: ast.expr) -> bool:
    return not isinstance(test, ast.Compare | ast.UnaryOp | ast.Constant)


def _statement_edits(statement: ast.stmt) -> Iterator[ast.AST]:
    value = getattr(statement, "value", None)
    if isinstance(statement, ast.Raise):
        yield from [] if "NotImplementedError" in ast.unparse(statement) else [ast.Pass()]
    elif isinstance(statement, ast.Expr) and isinstance(
        getattr(value, "value", value), ast.Call | ast.Name | ast.Attribute
    ):
        yield from [ast.Pass()] if isinstance(value, ast.Call | ast.Await) else []
    elif isinstance(statement, ast.Return) and value and not _is_mutated_itself(value):
        yield ast.Return(ast.Constant(None))
    elif isinstance(statement, ast.Break | ast.Continue):
        yield ast.Continue() if isinstance(statement, ast.Break) else ast.Break()
    elif isinstance(statement, ast.AugAssign):
        yield from _with_other_operator(statement)


def _is_mutated_itself(value: ast.expr) -> bool:
    return isinstance(value, ast.Constant) and not isinstance(value.value, str | bytes)


def _expressions(node: ast.AST) -> Iterator[ast.expr]:
    for name, value in ast.iter_fields(node):
        for child in value if isinstance(value, list) else [value]:
            if isinstance(child, ast.AST) and not isinstance(child, ast.stmt | ast.JoinedStr | ast.pattern):
                if name != "annotation" and isinstance(child, ast.expr):
                    yield child
                yield from _expressions(child) if name != "annotation" else ()


def _expression_edits(node: ast.expr) -> Iterator[ast.AST]:
    if isinstance(node, ast.Compare):
        for index, operator in enumerate(node.ops):
            for other in _OPPOSITES[type(operator)]:
                yield _copy(node, ops=[*node.ops[:index], other(), *node.ops[index + 1 :]])
    elif isinstance(node, ast.BinOp | ast.BoolOp):
        yield from _with_other_operator(node)
    elif isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.Not | ast.USub):
        yield from [] if isinstance(node.operand, ast.Constant) else [node.operand]
    elif isinstance(node, ast.Constant) and isinstance(node.value, int | float):
        yield ast.Constant(not node.value if isinstance(node.value, bool) else node.value + 1)
    elif isinstance(node, ast.IfExp) and _is_plain_condition(node.test):
        yield _copy(node, test=ast.UnaryOp(ast.Not(), node.test))


def _with_other_operator(node: ast.BinOp | ast.BoolOp | ast.AugAssign) -> Iterator[ast.AST]:
    return (_copy(node, op=other()) for other in _OPPOSITES.get(type(node.op), ()))


def _copy(node: ast.AST, **fields: object) -> ast.AST:
    changed = copy.copy(node)
    vars(changed).update(fields)
    return changed


def _edit(node: ast.stmt | ast.expr, changed: ast.AST) -> tuple[tuple[int, int], tuple[int, int], str, str]:
    """The replacement has as many lines as what it replaces, so no other line moves."""
    before, after = ast.unparse(node), ast.unparse(changed)
    end = node.end_lineno or node.lineno, node.end_col_offset or 0
    padding = "\n" * (end[0] - node.lineno)
    text = f"({after}{padding})" if isinstance(node, ast.expr) else after + padding
    shown = f"`{before}`" if len(before) <= 200 else "this code"
    summary = f"{shown} is removed" if after == "pass" else f"{shown} becomes `{after}`"
    return (node.lineno, node.col_offset), end, text, summary if len(after) <= 200 else "an operator here is changed"
