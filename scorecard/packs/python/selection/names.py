"""Following a changed definition to the tests that can get hold of it, by the names that lead there."""

import ast
import posixpath
import re
from collections.abc import Callable, Iterator, Set
from fnmatch import fnmatch
from functools import cache, lru_cache

from scorecard.packs.python.selection import statements
from scorecard.packs.python.selection.edits import Classes, Definition
from scorecard.packs.python.selection.record import STAR_IMPORT, PythonRecord
from scorecard.packs.python.syntax import DEFINITIONS, FUNCTIONS, blocks, is_docstring, own_lines, span
from scorecard.selection.record import SESSION, union

_MOST_PARSED = 40  # Past this many files, running the tests that reach them is quicker than reading them.
_FINDS_MODULES = frozenset({"import_module", "__import__", "modules", "getmodule", "run_module", "load_module"})
_READS_GLOBALS = frozenset({"globals", "locals", "vars", "eval", "exec", "dir"})
_INSPECTS = frozenset(
    {"signature", "getfullargspec", "getmembers", "getdoc", "__doc__", "get_type_hints", "__annotations__"}
)
# Special in spelling only: the interpreter does nothing with them.
_ONLY_READ = frozenset(
    f"__{name}__"
    for name in "doc all version version_info author email license copyright title url summary description".split()
)
_MOCKS = frozenset({"create_autospec", "patch", "Mock", "MagicMock"})

Parse = Callable[[bytes], ast.Module | None]


def stem(path: str) -> str:
    """The name that a module is imported by."""
    folder, name = posixpath.split(path)
    name = name.partition(".")[0]
    return posixpath.basename(folder) if name == "__init__" else name


def is_test_file(record: PythonRecord, path: str) -> bool:
    return any(fnmatch(path if "/" in pattern else posixpath.basename(path), pattern) for pattern in record.patterns)


def is_imported_elsewhere(record: PythonRecord, path: str) -> bool:
    """Any mention of the module counts, except as the name of a function."""
    used = re.compile(rb"(?<!def )\b%b\b" % re.escape(stem(path).encode("utf-8", "replace")))
    return any(other != path and used.search(record.source(other).text) for other in record.mentioning(stem(path)))


class Spread:
    """Give it the definitions that changed, then call `finish` for the contexts that they reach."""

    def __init__(self, record: PythonRecord, parse: Parse) -> None:
        self._record = record
        self._parse = cache(lambda path: parse(record.source(path).text))
        self._is_own = cache(self._defines)
        self._parsed: set[str] = set()
        self._managed = record.managed | ({"*"} if record.mentioning("__subclasses__") else set())
        self._stems = {stem(path) for path in record.entries if path.endswith(".py")}
        self._pending: list[tuple[str, str, str | None]] = []
        self._seen: set[tuple[str, str, str | None]] = set()
        self._mask = 0
        self.recollect: set[str] = set()
        self.reload: set[str] = set()  # Files that use a changed name at import, which may now raise.

    def changed(self, path: str, definitions: list[Definition], unchanged_imports: set[str]) -> None:
        imports: set[tuple[str, str, str]] = set()
        for definition in definitions:
            if not definition.classes and (brought := statements.imported(definition.statement)):
                imports = (
                    imports ^ brought if len(definitions) > 1 and _edited(brought, definitions) else imports | brought
                )
            else:
                self._definition(path, definition)
            if path in self._record.tests_of and not definition.classes and _alters_others(definition.statement):
                self._mask |= self._record.bit(SESSION)
        for module, name, alias in imports:
            self._bind(path, {alias})
            known = module in unchanged_imports and module.startswith(".") | (module.partition(".")[0] in self._stems)
            if name == "*" or not (statements.is_standard(module) or (known and name not in self._stems)):
                self._whole_import(path)

    def finish(self) -> int:
        while self._pending and not self._mask & self._record.bit(SESSION):
            kind, name, within = self._pending.pop()
            for path in [within] if within else self._record.mentioning(name):
                self._scan(path, kind, name)
        if self._seen:  # Their examples are in no Python file.
            self._mask |= self._record.mask(
                f"file:{path}" for path in self._record.tests_of if not path.endswith(".py")
            )
        return self._mask

    def _follow(self, kind: str, name: str, within: str | None = None) -> None:
        """A `name` wherever it is mentioned, a `value` or `module` wherever it is passed on, or a file's `globals`."""
        if (kind, name, within) not in self._seen:
            self._seen.add((kind, name, within))
            self._pending.append((kind, name, within))

    def _definition(self, path: str, definition: Definition) -> None:
        statement, classes = definition.statement, definition.classes
        if is_test_file(self._record, path) and isinstance(statement, FUNCTIONS) and statements.is_test(statement):
            shared = is_imported_elsewhere(self._record, path)
            self.recollect |= {path, *(self._record.tests_of if shared else ())}
            self._follow("name", statement.name, None if shared else path)
        elif not self._is_plain(statement, classes):
            self._whole_import(path)
            self._bind(path, {classes[0].name} if classes else statements.bound(statement))
        elif classes and definition.header_only and not _is_special(statements.bound(statement)):
            self._mask |= self._record.bit(f"file:{path}")
            for name in statements.bound(statement) | _INSPECTS | _MOCKS:
                self._follow("name", name)
        else:
            own = {"__doc__"} if is_docstring(statement) else statements.bound(statement)
            self._bind(path, {classes[0].name} if classes else own)

    def _is_plain(self, statement: ast.stmt, classes: Classes) -> bool:
        plain_classes = all(statements.has_plain_header(each, self._managed) for each in classes)
        if not (plain_classes and statements.only_binds(statement, self._managed)):
            return False
        return not any(map(self._is_own, statements.invoked(statement)))

    def _defines(self, name: str) -> bool:
        """The project's own `partial` or `cache` may do anything."""
        defined = re.compile(rb"^(?:def|class) %b\b" % re.escape(name.encode()), re.MULTILINE)
        return any(defined.search(self._record.source(path).text) for path in self._record.mentioning(name))

    def _whole_import(self, path: str) -> None:
        """What the file does at import may matter to anything that comes after."""
        ran_at_import = union(self._record.lines(path).values()) if path not in self._record.importers else 0
        self._mask |= self._record.mask([f"import:{path}", f"file:{path}"]) | ran_at_import

    def _bind(self, path: str, names: set[str]) -> None:
        """Names of a module have new values."""
        record = self._record
        self._mask |= record.bit(f"file:{path}")  # pytest reads a test module's names, and doctest any module's.
        inspected = path in record.by_library and not is_test_file(record, path)
        if inspected or _is_special(names - _ONLY_READ) or ("__all__" in names and record.mentioning(STAR_IMPORT)):
            self._whole_import(path)
            self._mask |= record.bit(SESSION) if inspected else 0
        private = is_test_file(record, path) and not is_imported_elsewhere(record, path)
        if private:
            return
        for name in names | _FINDS_MODULES:
            self._follow("name", name)
        self._follow("module", stem(path))
        self._follow("globals", "", path)

    def _scan(self, path: str, kind: str, name: str) -> None:
        source = self._record.source(path)
        if kind == "globals" and not any(map(source.mentions, _READS_GLOBALS)):
            return
        self._parsed.add(path)
        tree = self._parse(path) if len(self._parsed) <= _MOST_PARSED else None
        if tree is None:
            self._mask |= source.reach
            return
        words: Set[str] = _READS_GLOBALS if kind == "globals" else {name}
        if kind == "module":
            words = {name} | {alias for alias, original in _import_names(tree).items() if original == name}
        pattern = re.compile(rb"\b(?:%b)\b" % "|".join(map(re.escape, words)).encode()) if name.isascii() else None
        text = source.text.splitlines()
        lines = {number for number, line in enumerate(text, 1) if not pattern or pattern.search(line)}
        for statement, classes, in_function in _on_lines(tree.body, lines, (), False):
            if _uses(statement, kind, words, tree):
                self._user(path, statement, classes, in_function, words)

    def _user(self, path: str, statement: ast.stmt, classes: Classes, in_function: bool, words: Set[str]) -> None:
        record, lines = self._record, self._record.lines(path)
        self.reload.update(() if in_function else [path])
        if is_docstring(statement):
            self._mask |= record.bit(f"file:{path}") if ">>>" in ast.unparse(statement) else 0
        elif in_function:
            self._mask |= union(lines.get(line, 0) for line in own_lines(statement))
        elif brought := statements.imported(statement):
            aliases = {alias for _, name, alias in brought if name in words}
            if is_test_file(record, path):
                self.recollect.add(path)
                self._mask |= record.bit(f"file:{path}") if _pytest_reads(aliases) else 0
                for alias in aliases:
                    self._follow("name", alias)
            elif aliases:
                self._bind(path, aliases)
        elif isinstance(statement, FUNCTIONS) and _only_annotated(statement, words):
            for name in _INSPECTS:
                self._follow("name", name)
            self._follow("value", statement.name)
        elif statements.bound(statement) != {"__all__"}:
            later = union(lines.get(sign * line, 0) for line in span(statement) for sign in (1, -1))
            self._mask |= later & record.kind("test")
            self._definition(path, Definition(statement, classes))


def _edited(brought: set[tuple[str, str, str]], definitions: list[Definition]) -> bool:
    """Whether an import statement was rewritten, and not only moved: order matters between modules."""
    return sum(statements.imported(definition.statement) == brought for definition in definitions) == 1


def _alters_others(statement: ast.stmt) -> bool:
    """A call for its effect, or a store into another object, at the top of a test file is there for a side effect."""
    if isinstance(statement, ast.Expr):
        return isinstance(statement.value, ast.Call) and statements.first_name(statement.value.func) != "pytest"
    if isinstance(statement, DEFINITIONS):
        return False
    stores = (node for node in statements.header(statement) if isinstance(node, ast.Attribute | ast.Subscript))
    inner = (each for block in blocks(statement) for each in block)
    return any(not isinstance(node.ctx, ast.Load) for node in stores) or any(map(_alters_others, inner))


def _pytest_reads(aliases: set[str]) -> bool:
    """A test module may import its tests, fixtures and marks."""
    return any(alias.lower().startswith(("test", "pytest", "setup", "teardown")) for alias in aliases)


def _is_special(names: set[str]) -> bool:
    return any(name.startswith("__") and name.endswith("__") for name in names)


def _on_lines(
    block: list[ast.stmt], lines: set[int], classes: Classes, in_function: bool
) -> Iterator[tuple[ast.stmt, Classes, bool]]:
    for statement in block:
        if not lines.isdisjoint(span(statement)):
            if not lines.isdisjoint(own_lines(statement)):
                yield statement, classes, in_function
            inside = (*classes, statement) if isinstance(statement, ast.ClassDef) else classes
            for inner in blocks(statement):
                yield from _on_lines(inner, lines, inside, in_function or isinstance(statement, FUNCTIONS))


@lru_cache(maxsize=64)
def _import_names(tree: ast.Module) -> dict[str, str]:
    """Each name that an import binds in the file, and the name of what it binds."""
    aliases = (
        alias for node in ast.walk(tree) if isinstance(node, ast.Import | ast.ImportFrom) for alias in node.names
    )
    return {
        alias.asname or alias.name.partition(".")[0]: alias.name.split(".")[-1 if alias.asname else 0]
        for alias in aliases
    }


def _uses(statement: ast.stmt, kind: str, words: Set[str], tree: ast.Module) -> bool:
    nodes = list(statements.header(statement))
    if kind == "name":
        return not words.isdisjoint(statements.mentioned(nodes))
    if kind == "value":
        called = {id(node.func) for node in nodes if isinstance(node, ast.Call)}
        called |= {id(node) for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)}
        named = (node for node in nodes if isinstance(node, ast.Name | ast.Attribute) and id(node) not in called)
        return not words.isdisjoint(map(statements.last_name, named))
    if kind == "globals":
        calls = (node for node in nodes if isinstance(node, ast.Call) and isinstance(node.func, ast.Name))
        return any(
            name in words and (not call.args or name in ("eval", "exec"))
            for call in calls
            if (name := statements.last_name(call))
        )
    opened = {id(node.value) for node in nodes if isinstance(node, ast.Attribute) and not node.attr.startswith("__")}
    return any(_is_module_value(node, words, tree) for node in nodes if id(node) not in opened)


def _is_module_value(node: ast.AST, words: Set[str], tree: ast.Module) -> bool:
    """A module that is passed on whole, or by name, can have any of its names read."""
    if isinstance(node, ast.Constant):
        return isinstance(node.value, str) and "." in node.value and node.value.rpartition(".")[2] in words
    named = isinstance(node, ast.Name | ast.Attribute) and statements.last_name(node) in words
    return named and statements.first_name(node) in _import_names(tree)


def _only_annotated(statement: ast.FunctionDef | ast.AsyncFunctionDef, words: Set[str]) -> bool:
    """A change to a class in a plain function's annotations matters only to code that inspects the function."""
    if not statements.has_plain_header(statement, set()):
        return False
    evaluated = [*statement.decorator_list, *statement.args.defaults, *filter(None, statement.args.kw_defaults)]
    return words.isdisjoint(statements.mentioned(node for each in evaluated for node in ast.walk(each)))
