"""Python syntax trees, also of syntax that is newer than the interpreter that Scorecard runs on."""

import ast
import json
import sys
import warnings
from functools import lru_cache
from pathlib import Path
from typing import Any

from scorecard.base.files import text_of
from scorecard.base.model import Step
from scorecard.job import Job
from scorecard.job.runner import crashed
from scorecard.packs.python import environment
from scorecard.syntax import MAX_BYTES, too_large

FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
DEFINITIONS = (*FUNCTIONS, ast.ClassDef)
UNPARSABLE = (SyntaxError, ValueError, RecursionError, MemoryError)
REMOTE = str(Path(__file__).with_name("syntax_remote.py"))


def parse(data: bytes, job: Job) -> ast.Module | None:
    """None for a syntax error. Callers share the tree, so they must not change it."""
    if len(data) > MAX_BYTES:
        raise too_large(next((path for path in job.tree if path.endswith(".py") and job.tree.get(path) == data), ""))
    tree = _parse_here(data)
    if tree is None and (project := environment.find(job)) and project.version > sys.version_info[:2]:
        step = Step("compile", (project.python, "-I", REMOTE, "tree"))
        done = job.runner.start(step, job.home, listed=False).finish(data, alone=True)
        if done.exit_code:
            raise crashed(done)
        tree = json.loads(done.stdout, object_hook=_node)
    return tree


@lru_cache(maxsize=32)
def _parse_here(data: bytes) -> ast.Module | None:
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(data)
    except UNPARSABLE:
        return None


@lru_cache
def _node_type(name: str, base: str, fields: tuple[str, ...]) -> type[ast.AST]:
    return getattr(ast, name, None) or type(name, (getattr(ast, base, ast.AST),), {"_fields": fields})


def _node(plain: dict[str, Any]) -> Any:
    if "literal" in plain:
        return complex(*plain["parts"]) if "parts" in plain else ast.literal_eval(plain["literal"])
    fields = plain["fields"]
    node = _node_type(plain["type"], plain["base"], tuple(name for name, _ in fields))()
    vars(node).update(fields + plain["place"])
    node._fields = tuple(name for name, _ in fields)  # type: ignore[misc]
    return node


def source_lines(data: bytes) -> list[str]:
    """The lines as Python numbers them: a form feed or U+2028 ends none."""
    return text_of(data).replace("\r\n", "\n").replace("\r", "\n").split("\n")


def blocks(statement: ast.AST) -> list[list[ast.stmt]]:
    """The lists of statements directly inside a statement, in source order."""
    found = [statement.body] if hasattr(statement, "body") else []
    for clause in (*getattr(statement, "handlers", ()), *getattr(statement, "cases", ())):
        found.append(clause.body)
    return found + [getattr(statement, name) for name in ("orelse", "finalbody") if hasattr(statement, name)]


def first_line(statement: ast.stmt) -> int:
    decorators = getattr(statement, "decorator_list", None)
    return int(decorators[0].lineno) if decorators else statement.lineno


def span(statement: ast.stmt) -> range:
    return range(first_line(statement), (statement.end_lineno or statement.lineno) + 1)


def own_lines(statement: ast.stmt) -> list[int]:
    """A statement's lines, less those of the statements inside it."""
    lines: list[int] = []
    start = first_line(statement)
    for block in filter(None, blocks(statement)):
        lines += range(start, first_line(block[0]))
        start = span(block[-1]).stop
    return [*lines, *range(start, span(statement).stop)] or [statement.lineno]


def is_docstring(statement: ast.stmt) -> bool:
    """True of any bare constant: the compiler drops them all."""
    return isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant)


def runs(statement: ast.stmt) -> bool:
    """Whether a statement in a function compiles to anything that a tracer can see."""
    bare_annotation = isinstance(statement, ast.AnnAssign) and statement.value is None
    return not (is_docstring(statement) or bare_annotation or isinstance(statement, ast.Global | ast.Nonlocal))
