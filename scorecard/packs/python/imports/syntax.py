"""The imports of a Python file, each with the conditions that it runs under."""

import ast
import re
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from scorecard.packs.python.imports import stdlib


class Import(NamedTuple):
    module: str  # With its leading dots.
    names: tuple[str, ...] = ()  # What `from module import` takes.
    line: int = 0
    versions: stdlib.Versions = stdlib.ALL  # The releases on which it can run.
    conditional: bool = False  # Under an `if`, or inside a function.
    optional: bool = False  # The code goes on without it.
    instead_of: tuple["Import", ...] = ()  # It runs only when one of these fails.

    @property
    def top(self) -> str:
        return self.module.partition(".")[0]


_LONGEST_LINE = 500
_KEYWORD = re.compile(r"import(?<!\wimport)\b")
_FROM = re.compile(r"\s*from[ \t]+([\w.]+)[ \t]+")
_NAMES = re.compile(r"[ \t]*(?:\(((?:[\w\s,]+|#[^\n]*)*+)\)|([\w \t.,*]+)(?=[#\n]|\Z))")
_NAME = re.compile(r"(?:^|,)\s*([\w.*]+)")
_DYNAMIC = re.compile(r"""(?:import_module|__import__)\(\s*["']([\w.]+)["']""")
_CATCHES = {"ImportError", "ModuleNotFoundError", "Exception", "BaseException"}
_NEVER = r"(?i)_*(?:TYPE_CHECKING|MYPY|MYPY_CHECK_RUNNING|(?:IS_?)?PY(?:THON)?_?27?)"
_ALWAYS = r"(?i)_*(?:IS_?)?PY(?:THON)?_?3K?"


def skim(text: str) -> list[Import] | None:
    """Every import and some look-alikes, far sooner than a parse; None when the file is too odd to skim."""
    found = [Import(name) for name in _DYNAMIC.findall(text)] if "import_m" in text or "__import__" in text else []
    for keyword in _KEYWORD.finditer(text):
        start = text.rfind("\n", 0, keyword.start()) + 1
        before = text[start : keyword.start()]
        if len(before) > _LONGEST_LINE or text[max(start - 2, 0) : start] == "\\\n":
            return None
        source = _FROM.fullmatch(before)
        if not source and before.strip():
            if re.search(r"[:;]\s*$|(?:^|[:;])\s*from\b[\w. \t]*$", before):
                return None
            continue
        listed = _NAMES.match(text, keyword.end())
        if not listed or re.search(r"\s\.|\.\s", listed[2] or ""):
            return None
        names = _NAME.findall(re.sub(r"#.*", "", listed[1] or listed[2] or ""))
        found += [Import(source[1], tuple(names))] if source else map(Import, names)
    # Only a parse shows under which releases such an import runs.
    return None if any(each.top in stdlib.ADDED or each.top in stdlib.REMOVED for each in found) else found


def imports(module: ast.Module, text: str) -> list[Import]:
    found = list(_Walker(dynamic=bool(_DYNAMIC.search(text))).block(module.body, Import("")))
    skipped = set(re.findall(r"""importorskip\(\s*(?:modname\s*=\s*)?["'](\w+)""", text))
    probed = {each.top for each in found if each.optional}
    probed |= set(re.findall(r"""(?:find_spec|find_loader|_available|_installed)\(\s*["'](\w+)""", text))
    probed |= set(re.findall(r"\b(?:is|has)_(\w{1,40})_(?:available|installed)\(", text))
    probed.discard("")
    return [
        each._replace(optional=True) if each.top in skipped or (each.conditional and each.top in probed) else each
        for each in found
    ]


def _last_name(node: ast.AST | None) -> str:
    return node.attr if isinstance(node, ast.Attribute) else node.id if isinstance(node, ast.Name) else ""


def _catches(kind: ast.expr | None) -> bool:
    return kind is None or any(_last_name(node) in _CATCHES for node in ast.walk(kind))


def _passes_on(handler: ast.ExceptHandler) -> bool:
    """Whether it only logs or cleans up. One that raises an error of its own tells of an optional feature."""
    last = handler.body[-1]
    leaves = any(isinstance(node, ast.Return | ast.Continue | ast.Break) for node in ast.walk(handler))
    return isinstance(last, ast.Raise) and last.exc is None and not leaves


def _swallows(item: ast.withitem) -> bool:
    call = item.context_expr
    if not isinstance(call, ast.Call):
        return False
    name = _last_name(call.func)
    expects = name.startswith(("suppress", "raises", "assertRaises")) and any(map(_catches, call.args))
    return expects or bool(re.search(r"(?:try|optional|safe)_?import|import_?error", name, re.I))


def _release_test(test: ast.Compare) -> Callable[[int], bool] | None:
    """A comparison with `sys.version_info`, as a question about a minor version."""
    source = ast.unparse(test)
    parts = re.fullmatch(
        r"[\w.]*version_info(\[0\]|\.major|\[1\]|\.minor|\[0?:\d\])? ([<>=!]+) \(?([\d, ]+)\)?", source
    )
    if not parts:
        return None
    wanted = tuple(map(int, re.findall(r"\d+", parts[3])))
    part = {"[0]": slice(1), ".major": slice(1), "[1]": slice(1, 2), ".minor": slice(1, 2), None: slice(3)}
    cut = part.get(parts[1]) or slice(int(parts[1][-2]))
    return lambda minor: bool(stdlib.COMPARISONS[parts[2]]((3, minor, 99)[cut], wanted))


def branches(test: ast.expr) -> tuple[stdlib.Versions, stdlib.Versions]:
    """The releases on which a condition can be true at run time, and those on which it can be false."""
    everywhere, nowhere = stdlib.ALL, stdlib.Versions()
    if isinstance(test, ast.UnaryOp) and isinstance(test.op, ast.Not):
        return branches(test.operand)[::-1]
    if isinstance(test, ast.BoolOp):
        true, false = zip(*map(branches, test.values), strict=True)
        if isinstance(test.op, ast.And):
            return everywhere.intersection(*true), nowhere.union(*false)
        return nowhere.union(*true), everywhere.intersection(*false)
    if isinstance(test, ast.Compare) and (holds := _release_test(test)):
        passing = frozenset(minor for minor in everywhere if holds(minor))
        return passing, everywhere - passing
    if re.fullmatch(_NEVER, _last_name(test)) or (isinstance(test, ast.Constant) and not test.value):
        return nowhere, everywhere
    return everywhere, nowhere if re.fullmatch(_ALWAYS, _last_name(test)) else everywhere


class _Walker:
    """Visits statements. `where` is an Import without a module, which carries the conditions."""

    def __init__(self, *, dynamic: bool) -> None:
        self.dynamic = dynamic

    def block(self, nodes: Sequence[ast.AST], where: Import) -> Iterator[Import]:
        for node in nodes:
            if isinstance(node, ast.Import):
                yield from (where._replace(module=alias.name, line=alias.lineno) for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                names = tuple(alias.name for alias in node.names)
                yield where._replace(module="." * node.level + (node.module or ""), names=names, line=node.lineno)
            elif isinstance(node, ast.If):
                yield from self._if(node, where)
            elif isinstance(node, ast.Try | ast.TryStar):
                yield from self._try(node, where)
            else:
                yield from self._other(node, where)

    def _if(self, node: ast.If, where: Import) -> Iterator[Import]:
        rest: list[ast.stmt] = [node]
        # A loop, because a long `elif` chain nests deeper than Python can recurse.
        while len(rest) == 1 and isinstance(rest[0], ast.If):
            true, false = branches(rest[0].test)
            yield from self.block(rest[0].body, where._replace(versions=where.versions & true, conditional=True))
            where, rest = where._replace(versions=where.versions & false, conditional=True), rest[0].orelse
        yield from self.block(rest, where)

    def _try(self, node: ast.Try | ast.TryStar, where: Import) -> Iterator[Import]:
        catcher = next((handler for handler in node.handlers if _catches(handler.type)), None)
        guarded = catcher is not None and not _passes_on(catcher)
        inside = where._replace(optional=True) if guarded else where
        tried = tuple(self.block(node.body, inside))
        yield from tried
        yield from self.block(node.orelse, inside if tried else where)
        for handler in node.handlers:
            fallback = where._replace(instead_of=tried, conditional=True) if _catches(handler.type) else where
            yield from self.block(handler.body, fallback)
        yield from self.block(node.finalbody, where)

    def _other(self, node: ast.AST, where: Import) -> Iterator[Import]:
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
            # The body runs later, outside any `try` around the definition.
            where = where._replace(optional=False, conditional=True)
        elif isinstance(node, ast.With) and any(map(_swallows, node.items)):
            where = where._replace(optional=True)
        elif self.dynamic and isinstance(node, ast.Assign | ast.AnnAssign | ast.Expr | ast.Return):
            yield from _by_call(node.value, where)
        for part in ("body", "orelse", "cases"):
            yield from self.block(getattr(node, part, ()), where)


def _by_call(call: ast.expr | None, where: Import) -> Iterator[Import]:
    if isinstance(call, ast.Call) and _last_name(call.func) in ("import_module", "__import__") and call.args:
        name = getattr(call.args[0], "value", None)
        if isinstance(name, str) and re.fullmatch(r"\w[\w.]*", name):
            yield where._replace(module=name, line=call.lineno)
