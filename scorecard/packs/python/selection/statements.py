"""Questions about single statements: what they say, bind and mention."""

import ast
import re
import sys
from collections.abc import Iterable, Iterator, Set

from scorecard.packs.python.syntax import DEFINITIONS, FUNCTIONS, blocks, is_docstring, own_lines, span

Classes = tuple[ast.ClassDef, ...]
"""Those around a statement, outermost first."""


def header(node: ast.AST) -> Iterator[ast.AST]:
    """The nodes of a statement that are not in the statements inside it."""
    pending = [node]
    for current in pending:
        yield current
        pending += [child for child in ast.iter_child_nodes(current) if not isinstance(child, ast.stmt)]


def signature(statement: ast.stmt) -> str:
    """What a statement says, less its position and the statements inside it."""
    return f"{described(statement)}\0{docstring(statement)}"


def docstring(statement: ast.stmt) -> str:
    return (
        described(statement.body[0]) if isinstance(statement, DEFINITIONS) and is_docstring(statement.body[0]) else ""
    )


def described(value: object, without: tuple[str, ...] = ()) -> str:
    """A node as text, less the statements inside it and the fields named in `without`."""
    if isinstance(value, list):
        return f"[{','.join(described(item, without) for item in value if not isinstance(item, ast.stmt))}]"
    if isinstance(value, ast.AST):
        parts = (described(field, without) for name, field in ast.iter_fields(value) if name not in without)
        return f"{type(value).__name__}({','.join(parts)})"
    return hex(value) if type(value) is int else repr(value)


def unannotated(statement: ast.stmt) -> str:
    return described(statement, ("annotation", "returns"))


def in_scope(block: list[ast.stmt], *, classes: bool = False) -> Iterator[ast.stmt]:
    """The statements that run when a block does: not those of functions, and those of classes only if asked."""
    for statement in block:
        yield statement
        if not isinstance(statement, FUNCTIONS if classes else DEFINITIONS):
            for inner in blocks(statement):
                yield from in_scope(inner, classes=classes)


def on_lines(
    block: list[ast.stmt], lines: Set[int], classes: Classes = (), in_function: bool = False
) -> Iterator[tuple[ast.stmt, Classes, bool]]:
    """The statements that own any of the lines, each with the classes around it and whether it is in a function."""
    for statement in block:
        if not lines.isdisjoint(span(statement)):
            last = statement.body[0].lineno if isinstance(statement, DEFINITIONS) else 0  # As in `def f(x: A): ...`.
            if last in lines or not lines.isdisjoint(own_lines(statement)):
                yield statement, classes, in_function
            inside = (*classes, statement) if isinstance(statement, ast.ClassDef) else classes
            for inner in blocks(statement):
                yield from on_lines(inner, lines, inside, in_function or isinstance(statement, FUNCTIONS))


def bound(statement: ast.stmt) -> set[str]:
    """The names that a statement, or one inside it, binds in the statement's own scope."""
    if isinstance(statement, DEFINITIONS):
        return {statement.name}
    nodes = list(header(statement))
    inner = {id(name) for node in nodes if isinstance(node, ast.comprehension) for name in ast.walk(node.target)}
    names = {name for node in nodes if id(node) not in inner for name in _binds(node)}
    return names.union(*(bound(each) for block in blocks(statement) for each in block))


def _binds(node: ast.AST) -> Iterable[str]:
    if isinstance(node, ast.Name):
        return () if isinstance(node.ctx, ast.Load) else (node.id,)
    if isinstance(node, ast.alias):
        return ((node.asname or node.name).partition(".")[0],)
    if isinstance(node, ast.ExceptHandler | ast.MatchAs | ast.MatchStar | ast.MatchMapping):
        return filter(None, [getattr(node, "name", None), getattr(node, "rest", None)])
    return ()


def mentioned(nodes: Iterable[ast.AST]) -> set[str]:
    """Every identifier, in strings too: `patch("shop.tax.rate")` uses `rate`."""
    words: set[str] = set()
    for node in nodes:
        if isinstance(node, ast.Constant):
            words.update(re.findall(r"\w+", node.value) if isinstance(node.value, str) else ())
        elif isinstance(node, ast.alias):
            words.update(node.name.split("."))
        elif isinstance(node, ast.MatchClass):
            words.update(node.kwd_attrs)
        elif isinstance(node, ast.Name | ast.Attribute):
            words.add(last_name(node))
    return words


def last_name(node: ast.AST) -> str:
    """`c` of `a.b.c`, `a.b.c(...)` and `a.b.c[...]`."""
    if isinstance(node, ast.Call | ast.Subscript):
        return last_name(node.func if isinstance(node, ast.Call) else node.value)
    return getattr(node, "attr", None) or getattr(node, "id", "")


def chain(node: ast.AST) -> list[str]:
    """`a`, `b` and `c` of `a.b(...)[...].c`. Empty when it starts at no name."""
    if isinstance(node, ast.Attribute):
        start = chain(node.value)
        return [*start, node.attr] if start else []
    if isinstance(node, ast.Call | ast.Subscript):
        return chain(node.func if isinstance(node, ast.Call) else node.value)
    return [node.id] if isinstance(node, ast.Name) else []


def is_test(statement: ast.FunctionDef | ast.AsyncFunctionDef) -> bool:
    return statement.name.startswith("test") and not any(
        "fixture" in last_name(decorator) for decorator in statement.decorator_list
    )


def imported(statement: ast.stmt) -> set[tuple[str, str, str]]:
    """Module, name and alias for each thing that an import statement brings in."""
    if isinstance(statement, ast.ImportFrom):
        module = "." * statement.level + (statement.module or "")
        return {(module, alias.name, alias.asname or alias.name) for alias in statement.names}
    aliases = statement.names if isinstance(statement, ast.Import) else []
    return {(alias.name, "", (alias.asname or alias.name).partition(".")[0]) for alias in aliases}


def is_standard(module: str) -> bool:
    return module.partition(".")[0] in sys.stdlib_module_names and module != "__future__"
