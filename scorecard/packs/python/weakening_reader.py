"""Reading the tests of pytest and unittest, and the types that code declares."""

import ast
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial

from scorecard.checks.weakening.language import DeclaredType
from scorecard.checks.weakening.units import EXPECT_FAILURE, MAY_SKIP, SKIP, Assertion, Body, Mark, Unit
from scorecard.job import Job
from scorecard.packs.python.syntax import DEFINITIONS, FUNCTIONS, blocks, first_line, parse, source_lines

_COLLECTED = re.compile(r"(?:^|/)(?:test[^/]*|[^/]*_tests?)\.py$")
_ASSERTS = re.compile(r"_?(?:assert|check_|verify|expect)|(?:raises|warns|deprecated_call|fail)$")
_MARKS = {
    **dict.fromkeys(("skip", "skipTest", "SkipTest"), SKIP),
    **dict.fromkeys(("skipif", "skipIf", "skipUnless", "importorskip"), MAY_SKIP),
    **dict.fromkeys(("xfail", "expectedFailure"), EXPECT_FAILURE),
}
_CATCHES_ALL = {"AssertionError", "Exception", "BaseException"}


def units(job: Job, path: str, data: bytes) -> list[Unit] | None:
    tree = parse(data, job)
    if tree is None:
        return None
    return list(_File(path, source_lines(data), tree).units(tree.body, "", bool(_COLLECTED.search(path)), []))


def declared_types(job: Job, _path: str, data: bytes) -> dict[str, DeclaredType]:
    tree = parse(data, job)
    if tree is None:
        return {}
    unchecked = {"Any"}  # With the module's aliases of it.
    for node in _flattened(tree.body):
        if isinstance(node, ast.Assign | ast.AnnAssign) and node.value and _admits(node.value, unchecked):
            unchecked.add(_name(node.targets[0] if isinstance(node, ast.Assign) else node.target))
    return {
        name: DeclaredType(line, ast.unparse(written).strip("'") if written and not _admits(written, unchecked) else "")
        for name, line, written in _declared(tree.body, "")
    }


def _declared(block: list[ast.stmt], scope: str) -> Iterator[tuple[str, int, ast.expr | None]]:
    """What may have an annotation, its line, and the annotation."""
    for node in _flattened(block):
        if isinstance(node, ast.AnnAssign):
            yield f"`{scope}{ast.unparse(node.target)}`", node.lineno, node.annotation
        elif isinstance(node, DEFINITIONS):
            yield from _declared(node.body, f"{scope}{node.name}.")
        if isinstance(node, FUNCTIONS):
            yield f"the result of `{scope}{node.name}`", node.lineno, node.returns
            for each in (*node.args.posonlyargs, *node.args.args, *node.args.kwonlyargs):
                yield f"`{each.arg}` of `{scope}{node.name}`", each.lineno, each.annotation


def _admits(node: ast.expr, names: set[str]) -> bool:
    """Whether it is one of the types, or a union that has one as a member."""
    if isinstance(node, ast.BinOp):
        return _admits(node.left, names) or _admits(node.right, names)
    if isinstance(node, ast.Subscript) and _name(node.value) in ("Union", "Optional"):
        return any(_admits(member, names) for member in getattr(node.slice, "elts", [node.slice]))
    members = node.value.split("|") if isinstance(node, ast.Constant) and isinstance(node.value, str) else [_name(node)]
    return any(member and member.strip().rpartition(".")[2] in names for member in members)


class _File:
    def __init__(self, path: str, lines: list[str], tree: ast.Module) -> None:
        self.path = path
        self.lines = lines
        statements = list(_flattened(tree.body))
        self.values = {_name(s.targets[0]): s.value for s in statements if isinstance(s, ast.Assign)}
        self.bases = {_name(base) for s in statements if isinstance(s, ast.ClassDef) for base in s.bases}
        self.helpers = {s.name: s for s in statements if isinstance(s, FUNCTIONS)}

    def units(self, block: list[ast.stmt], scope: str, collected: bool, marks: list[Mark]) -> Iterator[Unit]:
        statements, direct = list(_flattened(block)), set(block)
        marks = [*marks, *(mark for s in statements for mark in self._shared_marks(s, s in direct))]
        last = {s.name: s for s in block if isinstance(s, DEFINITIONS)}  # A later definition replaces an earlier one.
        for node in statements:
            live = collected and (node not in direct or last.get(getattr(node, "name", "")) is node)
            if isinstance(node, FUNCTIONS):
                is_test = live and node.name.startswith("test") and "fixture" not in map(_name, node.decorator_list)
                text = self._text(node)
                yield Unit(self.path, scope, node.name, node.lineno, text, is_test, marks, partial(self._body, node))
            elif isinstance(node, ast.ClassDef):
                used = _is_collected(node) or node.name in self.bases
                own = [*marks, *self.marks(node.decorator_list)]
                yield from self.units(node.body, f"{scope}.{node.name}".lstrip("."), live and used, own)

    def _text(self, node: ast.FunctionDef | ast.AsyncFunctionDef) -> str:
        """With the tables and marks that its decorators name, since a change to one changes the test."""
        names = (each for decorator in node.decorator_list for each in (decorator, *getattr(decorator, "args", ())))
        meant = [self.values[each.id] for each in names if isinstance(each, ast.Name) and each.id in self.values]
        spans = [(first_line(node), node.end_lineno), *((value.lineno, value.end_lineno) for value in meant)]
        return "\n".join(line for start, end in spans for line in self.lines[start - 1 : end])

    def _shared_marks(self, statement: ast.stmt, always: bool) -> Iterator[Mark]:
        target = _name(statement.targets[0]) if isinstance(statement, ast.Assign) else ""
        if isinstance(statement, ast.Assign) and target == "__test__":
            yield from [Mark(SKIP, statement.lineno)] if ast.unparse(statement.value) == "False" else []
        elif isinstance(statement, ast.Assign) and target == "pytestmark":
            yield from self.marks(getattr(statement.value, "elts", [statement.value]))
        elif isinstance(statement, ast.Expr | ast.Assign | ast.Raise):
            yield from _skips(statement, always)

    def marks(self, decorators: Sequence[ast.expr]) -> Iterator[Mark]:
        for decorator in decorators:
            meant = self.values.get(decorator.id, decorator) if isinstance(decorator, ast.Name) else decorator
            name = _name(meant)
            if kind := _MARKS.get(name) or (MAY_SKIP if name.startswith("skip") else None):
                given = [ast.unparse(argument) for argument in getattr(meant, "args", ())[:1]]
                yield Mark(SKIP if kind == MAY_SKIP and given == ["True"] else kind, decorator.lineno)
            for keyword in (node for node in ast.walk(decorator) if isinstance(node, ast.keyword)):
                if keyword.arg == "marks":
                    found = self.marks(getattr(keyword.value, "elts", [keyword.value]))
                    yield from (Mark(MAY_SKIP if kind == SKIP else kind, line) for kind, line in found)

    def _body(self, node: ast.FunctionDef | ast.AsyncFunctionDef) -> Body:
        reader = _Reader(self, set(map(_name, ast.walk(node))), list(self.marks(node.decorator_list)))
        reader.read(node.body, conditional=False, always=True)
        last = max((assertion.line for assertion in reader.assertions), default=0)
        early = [Mark(MAY_SKIP, line) for line in reader.returns if line < last and node.name.startswith("test")]
        tables = [
            self.values.get(_name(d.args[1]), d.args[1]) if isinstance(d.args[1], ast.Name) else d.args[1]
            for d in node.decorator_list
            if isinstance(d, ast.Call) and _name(d) == "parametrize" and d.args[1:]
        ]
        rows = sum(len(set(map(ast.dump, getattr(table, "elts", ())))) for table in tables)
        return Body(reader.assertions, reader.marks + early, rows)

    def asserts(self, name: str) -> bool:
        """A helper of this file is judged by what it does, and any other by its name."""
        if name not in self.helpers:
            return bool(_ASSERTS.match(name))
        nodes = list(ast.walk(self.helpers[name]))
        return any(isinstance(node, ast.Assert) or _ASSERTS.match(_name(node)) for node in nodes) or (
            bool(_ASSERTS.match(name)) and any(isinstance(node, ast.Raise) for node in nodes)
        )


@dataclass
class _Reader:
    file: _File
    used: set[str]  # The names that the function mentions.
    marks: list[Mark]
    assertions: list[Assertion] = field(default_factory=list)
    returns: list[int] = field(default_factory=list)

    def read(self, block: list[ast.stmt], *, conditional: bool, always: bool, nested: bool = False) -> None:
        """An assertion that cannot run, or whose failure is caught, is not one."""
        for statement in block:
            self.marks += _skips(statement, always)
            self.assertions += self._assertions(statement, conditional)
            if isinstance(statement, ast.Return):
                self.returns += [] if nested else [statement.lineno]
                return
            if not nested and self._is_unused(statement):
                continue
            lone_if = isinstance(statement, ast.If) and any(map(_is_idle, (statement.body, statement.orelse)))
            for inner in blocks(statement)[_disarms(statement) :]:
                within = nested or isinstance(statement, DEFINITIONS)
                self.read(inner, conditional=conditional or lone_if, always=False, nested=within)

    def _is_unused(self, statement: ast.stmt) -> bool:
        return isinstance(statement, FUNCTIONS) and not statement.decorator_list and statement.name not in self.used

    def _assertions(self, statement: ast.stmt, conditional: bool) -> Iterator[Assertion]:
        if isinstance(statement, ast.Assert):
            test = statement.test
            for part in test.values if isinstance(test, ast.BoolOp) and isinstance(test.op, ast.And) else [test]:
                text = ast.unparse(part)
                condition = "True" if isinstance(part, ast.Tuple) and part.elts else text
                yield Assertion("assert", (condition,), statement.lineno, f"assert {text}", conditional)
        for call in _calls(statement):
            if self.file.asserts(name := _name(call)):
                given = [*call.args, *(keyword for keyword in call.keywords if keyword.arg != "msg")]
                arguments = tuple(map(ast.unparse, given[:1] if name in ("assertTrue", "assertFalse") else given))
                mock = (ast.unparse(call.func),) if re.match("assert_(?:not_|any_)?(?:call|await)", name) else ()
                yield Assertion(name, mock + arguments, call.lineno, ast.unparse(call), conditional)


def _is_collected(node: ast.ClassDef) -> bool:
    """pytest passes over a plain class that has a constructor."""
    if any(_name(base) != "object" for base in node.bases):
        return True
    methods = {each.name for each in node.body if isinstance(each, FUNCTIONS)}
    return node.name.startswith("Test") and methods.isdisjoint(("__init__", "__new__"))


def _is_idle(block: list[ast.stmt]) -> bool:
    texts = (ast.unparse(each) if isinstance(each, ast.Pass | ast.Expr) else "" for each in block)
    return all(text in ("pass", "...") or text.startswith("print(") for text in texts)


def _calls(statement: ast.stmt) -> list[ast.Call]:
    values = [item.context_expr for item in getattr(statement, "items", ())]
    values += [statement.value] if isinstance(statement, ast.Expr | ast.Assign) else []
    awaited = [value.value if isinstance(value, ast.Await) else value for value in values]
    return [value for value in awaited if isinstance(value, ast.Call)]


def _skips(statement: ast.stmt, always: bool) -> Iterator[Mark]:
    raised = [statement.exc] if isinstance(statement, ast.Raise) and statement.exc else []
    for node in [*_calls(statement), *raised]:
        owner = ast.unparse(node).partition("(")[0].rpartition(".")[0] if _name(node) in _MARKS else None
        if owner in ("", "pytest", "self", "unittest"):
            kind = _MARKS[_name(node)]
            yield Mark(MAY_SKIP if kind == SKIP and not always else kind, node.lineno)


def _disarms(statement: ast.stmt) -> bool:
    """Whether nothing in the statement's first block can fail the test."""
    if isinstance(statement, ast.If | ast.While):
        return isinstance(statement.test, ast.Constant) and not statement.test.value
    if isinstance(statement, ast.For):
        return ast.unparse(statement.iter) in ("[]", "()", "range(0)")
    if isinstance(statement, ast.Try):
        return any(map(_swallows, statement.handlers))
    suppressed = (call for call in _calls(statement) if _name(call) == "suppress")
    return any(_name(argument) in _CATCHES_ALL for call in suppressed for argument in call.args)


def _swallows(handler: ast.ExceptHandler) -> bool:
    caught = getattr(handler.type, "elts", [handler.type])
    fails = any(isinstance(node, ast.Raise | ast.Assert) or _name(node) == "fail" for node in ast.walk(handler))
    return not fails and any(kind is None or _name(kind) in _CATCHES_ALL for kind in caught)


def _flattened(block: list[ast.stmt]) -> Iterator[ast.stmt]:
    """A block's statements, with those in its `if`, `try` and `with`."""
    for statement in block:
        yield statement
        if not isinstance(statement, DEFINITIONS):
            for inner in blocks(statement)[isinstance(statement, ast.If) and _disarms(statement) :]:
                yield from _flattened(inner)


def _name(node: ast.AST) -> str:
    """The last name of `a.b.c` or of `a.b.c(...)`."""
    node = node.func if isinstance(node, ast.Call) else node
    return str(getattr(node, "attr", None) or getattr(node, "id", ""))
