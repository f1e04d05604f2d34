"""The ways in which a statement can get hold of something that has changed."""

import ast
import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from scorecard.packs.python.selection import statements
from scorecard.packs.python.selection.modules import Module
from scorecard.packs.python.selection.record import stem
from scorecard.selection.record import Source

Nodes = list[ast.AST]
Test = Callable[["MentionSearch", Module, Nodes], bool]

READS_GLOBALS = ("globals", "locals", "vars", "eval", "exec", "dir")
READS_DOCSTRINGS = ("__doc__", "getdoc", "pydoc", "getmembers")
READS_ANNOTATIONS = ("signature", "getfullargspec", "get_type_hints", "get_annotations", "__annotations__", "pydoc")
READS_MEMBERS = ("getattr", "hasattr", "dir", "vars", "__dict__", "getmembers", "attrgetter", "methodcaller")
STATIC_SETTINGS = ("STATIC_URL", "STATIC_ROOT", "STATICFILES_DIRS")
_WHOLE = ("__dict__", "__doc__", "__getattribute__", "__annotations__")
_ASKS_ONLY_THE_TYPE = frozenset("isinstance issubclass cast raises warns super assertRaises assertIsInstance".split())


class MentionSearch(NamedTuple):
    """Files that hold `word` are read, and `test` is put to each statement on a line that holds it."""

    test: Test
    word: str
    home: str = ""  # The file that defines it; for `as_text`, a pattern.
    only: str = ""  # The one file to look in.
    ends_at_tests: bool = False  # Only a test that runs such a statement counts, and no import that does.


def as_global(search: MentionSearch, module: Module, nodes: Nodes) -> bool:
    """A name at the top of the module `home`."""
    word, is_home = search.word, module.path == search.home
    for node in nodes:
        if isinstance(node, ast.Name) and node.id == word and is_home:
            return True
        if isinstance(node, ast.Attribute) and node.attr == word and _may_be_module(node.value, module, search.home):
            return True
        if isinstance(node, ast.ImportFrom):
            own = (each for each in statements.imported(node) if module.may_be_own(each[0]))
            brought = {(module.source_stem(source), name) for source, name, _ in own}
            return (stem(search.home), word) in brought
    is_keyword = any(isinstance(node, ast.keyword) and node.arg == word for node in nodes)  # For `patch.multiple`.
    suffix = f".{stem(search.home)}"
    return any(_names(text, word, is_home) or (is_keyword and f".{text}".endswith(suffix)) for text in _strings(nodes))


def _may_be_module(node: ast.expr, module: Module, home: str) -> bool:
    names = statements.chain(node)
    return bool(names) and (names[-1] == stem(home) or module.is_from_project(names[0]))


def _names(text: str, word: str, is_home: bool) -> bool:
    """A string counts as a dotted path, a forward reference or code, but not as prose."""
    if not re.search(rf"\b{re.escape(word)}\b", text):
        return False
    is_bare = (is_home or word[0].isupper()) and (" " not in text or "[" in text or "|" in text)
    return is_bare or "import " in text or f".{word}" in text or f":{word}" in text


def _strings(nodes: Nodes) -> Iterator[str]:
    return (node.value for node in nodes if isinstance(node, ast.Constant) and isinstance(node.value, str))


def as_name(search: MentionSearch, module: Module, nodes: Nodes) -> bool:
    """A name or an attribute of anything."""
    named = (node for node in nodes if not isinstance(node, ast.Constant))
    is_named = search.word in statements.mentioned(named)
    return is_named or any(_names(text, search.word, True) for text in _strings(nodes))


def as_member(search: MentionSearch, module: Module, nodes: Nodes) -> bool:
    """An attribute, or a name in the body of its own class."""
    if module.path == search.home:
        return as_name(search, module, nodes)
    return as_name(search, module, [node for node in nodes if not isinstance(node, ast.Name | ast.alias)])


def as_value(search: MentionSearch, module: Module, nodes: Nodes) -> bool:
    """A function that is not called, so that what gets it may read its docstring or its signature."""
    called = {id(node.func) for node in nodes if isinstance(node, ast.Call)}
    named = (node for node in nodes if isinstance(node, ast.Name | ast.Attribute) and isinstance(node.ctx, ast.Load))
    is_known = module.path == search.home or search.word in map(module.original, module.imports)
    found = (node for node in named if id(node) not in called and (is_known or isinstance(node, ast.Attribute)))
    return any(module.original(statements.last_name(node)) == search.word for node in found)


def as_argument(search: MentionSearch, module: Module, nodes: Nodes) -> bool:
    """A class that is passed to a function, which may look into it."""
    calls = (node for node in nodes if isinstance(node, ast.Call))
    for call in (call for call in calls if statements.last_name(call) not in _ASKS_ONLY_THE_TYPE):
        for given in (*call.args, *(keyword.value for keyword in call.keywords)):
            is_named = isinstance(given, ast.Name | ast.Attribute) and statements.last_name(given) == search.word
            is_named = is_named and not _is_a_library_s(given, module)
            if is_named or any(text.endswith(f".{search.word}") for text in _strings([given])):
                return True
    return False


def _is_a_library_s(node: ast.expr, module: Module) -> bool:
    """As `Token.Text` is. A call or a subscript on the way, as in `sys.modules[name].Text`, may lead anywhere."""
    while isinstance(node, ast.Attribute):
        node = node.value
    return isinstance(node, ast.Name) and module.is_from_library(node.id) and module.is_imported_once(node.id)


def as_injected(search: MentionSearch, module: Module, nodes: Nodes) -> bool:
    """A class that a framework builds from its signature, as for `page: Page = Depends()` or in an `Annotated`."""
    places: list[Nodes] = [[node] for node in nodes if isinstance(node, ast.Subscript)]
    for given in (node for node in nodes if isinstance(node, ast.arguments)):
        parameters = reversed([*given.posonlyargs, *given.args, *given.kwonlyargs])
        pairs = zip(parameters, reversed([*given.defaults, *given.kw_defaults]), strict=False)
        places += [[parameter, default] for parameter, default in pairs if default]
    for place in places:
        inside = [node for each in place for node in ast.walk(each)]
        callees = (statements.chain(node) for node in inside if isinstance(node, ast.Call))
        if any(names and module.is_from_library(names[0]) for names in callees) and as_name(search, module, inside):
            return True
    return False


def as_module(search: MentionSearch, module: Module, nodes: Nodes) -> bool:
    """A module that is passed on whole can have any of its names read."""
    opened = {id(node.value) for node in nodes if isinstance(node, ast.Attribute) and node.attr not in _WHOLE}
    named = (node for node in nodes if isinstance(node, ast.Name | ast.Attribute) and id(node) not in opened)
    chains = (names for names in map(statements.chain, named) if names and module.is_from_project(names[0]))
    return any((names[-1] if names[1:] else module.original(names[0])) == search.word for names in chains)


def in_module_table(search: MentionSearch, module: Module, nodes: Nodes) -> bool:
    """A module that is taken from `sys.modules`, unless its name is there to see and is another's."""
    for node in nodes:
        if isinstance(node, ast.Subscript | ast.Call) and "sys.modules" in ".".join(statements.chain(node)):
            key = node.slice if isinstance(node, ast.Subscript) else next(iter(node.args), None)
            if isinstance(key, ast.Constant):
                is_other = str(key.value).rpartition(".")[2] != stem(search.home)
            else:
                is_other = getattr(key, "id", "") == "__name__" and module.path != search.home
            if not is_other:
                return True
    return False


def through_globals(search: MentionSearch, module: Module, nodes: Nodes) -> bool:
    calls = (node for node in nodes if isinstance(node, ast.Call) and getattr(node.func, "id", "") == search.word)
    return any(not call.args or search.word in ("eval", "exec") for call in calls)


def by_computed_name(search: MentionSearch, module: Module, nodes: Nodes) -> bool:
    """`getattr` and its kin, unless the name is there to see."""
    calls = [node for node in nodes if isinstance(node, ast.Call) and statements.last_name(node) == search.word]
    if search.word in ("getattr", "hasattr") and calls:
        return not all(call.args[1:] and isinstance(call.args[1], ast.Constant) for call in calls)
    return as_name(search, module, nodes)


def as_text(search: MentionSearch, module: Module, nodes: Nodes) -> bool:
    """A string that is given to Python's own `open` does not count, as the recorder has seen who reads that file."""
    opened = {id(each) for node in nodes for path in _opened(node, module) for each in _spelled(path)}
    return any(re.search(search.home, text) for text in _strings([node for node in nodes if id(node) not in opened]))


def as_text_beside_static_settings(search: MentionSearch, module: Module, nodes: Nodes) -> bool:
    stored = {node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)}
    return not (stored and stored.issubset(STATIC_SETTINGS)) and as_text(search, module, nodes)


def _opened(node: ast.AST, module: Module) -> list[ast.expr]:
    if not isinstance(node, ast.Call):
        return []
    if isinstance(node.func, ast.Attribute):
        is_joined = isinstance(node.func.value, ast.BinOp)  # As in `(HERE / "notes.txt").read_text()`.
        return [node.func.value] if is_joined and node.func.attr in ("open", "read_text", "read_bytes") else []
    return (
        node.args[:1] if statements.last_name(node) == "open" and "open" not in {*module.imports, *module.names} else []
    )


def _spelled(path: ast.expr) -> list[ast.expr]:
    return [*_spelled(path.left), *_spelled(path.right)] if isinstance(path, ast.BinOp) else [path]


def may_hold(search: MentionSearch, source: Source) -> bool:
    """Rules out, without parsing it, a file that has a module's name only in plain imports and before a dot."""
    if search.test is not as_module or not search.word.isascii():
        return True
    whole = rb"\b%b\b(?![ \t]*\.(?!__))" % re.escape(search.word.encode())
    plain_import = rb"[ \t]*(?:from|import) (?!.*(?: as |;))"
    return re.search(rb"(?m)^(?!%b).*%b" % (plain_import, whole), source.text) is not None


def only_in_annotations(search: MentionSearch, module: Module, statement: ast.stmt) -> bool:
    nodes = list(statements.header(statement))
    annotations = filter(None, (getattr(node, field, None) for node in nodes for field in ("annotation", "returns")))
    inside = {id(each) for annotation in annotations for each in ast.walk(annotation)}
    return not search.test(search, module, [node for node in nodes if id(node) not in inside])
