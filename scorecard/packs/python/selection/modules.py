"""A recorded module's syntax: where its names come from, and what its statements act on."""

import ast
import re
from collections.abc import Callable, Iterator
from functools import cached_property
from itertools import chain

from scorecard.base.paths import parents
from scorecard.packs.python.selection import statements
from scorecard.packs.python.selection.record import PythonRecord, stem
from scorecard.packs.python.syntax import DEFINITIONS, blocks

Parse = Callable[[bytes], ast.Module | None]

# Calls and decorators that only make a value, unless the project defines one of the name.
_PLAIN = frozenset(
    """bool bytes compile dict float frozenset int len list max min object range set sorted str sum tuple field auto
    Decimal Fraction NamedTuple NewType ParamSpec Path TypeVar getLogger namedtuple timedelta deque defaultdict
    OrderedDict Lock RLock join format split keys values items property dataclass lru_cache
    startswith endswith lower upper strip lstrip rstrip encode decode partition rpartition splitlines escape
    isinstance issubclass hasattr abs round chr ord zip enumerate reversed any all fromkeys maketrans cast partial
    setter getter deleter staticmethod classmethod abstractmethod overload override final cache cached_property
    contextmanager asynccontextmanager total_ordering runtime_checkable unique""".split()
)
_MAY_CHANGE_ITS_OBJECT = frozenset("set cache compile field list object range".split())
# Calls of a library that leave nothing behind in it.
_WITHOUT_TRACE = frozenset(
    "warn warn_explicit debug info warning error exception update_wrapper write flush sleep inspect".split()
)


class Modules:
    """The syntax of the files on record, each parsed when it is first needed."""

    def __init__(self, record: PythonRecord, parse: Parse) -> None:
        self._record = record
        self._parse = parse
        self.parsed: dict[str, Module | None] = {}

    def get(self, path: str) -> "Module | None":
        if path not in self.parsed:
            is_known = path.endswith(".py") and path in self._record.sources
            tree = self._parse(self._record.source(path).text) if is_known else None
            self.parsed[path] = Module(path, tree, self) if tree else None
        return self.parsed[path]

    @cached_property
    def by_stem(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for path in self._record.importers:
            found.setdefault(stem(path), []).append(path)
        return found

    @cached_property
    def _top_names(self) -> set[str]:
        """Every file and folder that is in no package could be imported by its name."""
        files = [path.rpartition("/") for path in self._record.entries if path.endswith(".py")]
        packages = {folder for folder, _, name in files if folder and name == "__init__.py"}
        folders = {each for folder in {folder for folder, _, _ in files} for each in parents(f"{folder}/") if each}
        places = chain(files, (folder.rpartition("/") for folder in folders))
        return {name.removesuffix(".py") for folder, _, name in places if folder not in packages}

    def is_own(self, module: str) -> bool:
        """Whether an import names the project's code. A folder may share its name with a library."""
        top = module.partition(".")[0]
        if not top or top in self.by_stem:
            return not top or top in self._top_names
        return top in self._top_names and not statements.is_standard(top) and not self._record.users(f"package:{top}")

    def is_installed(self, module: str) -> bool:
        top = module.partition(".")[0]
        return statements.is_standard(top) or (top not in self.by_stem and bool(self._record.users(f"package:{top}")))


class Module:
    def __init__(self, path: str, tree: ast.Module, modules: Modules) -> None:
        self.path = path
        self.tree = tree
        self._modules = modules

    @cached_property
    def all_statements(self) -> list[ast.stmt]:
        found = list(self.tree.body)
        for statement in found:
            found += [each for block in blocks(statement) for each in block]
        return found

    @cached_property
    def imports(self) -> dict[str, tuple[str, str]]:
        """Each name that an import binds anywhere in the file, with its module and its name there."""
        brought = (item for each in self.all_statements for item in statements.imported(each))
        return {alias: (module, name) for module, name, alias in brought}

    @cached_property
    def names(self) -> set[str]:
        return set().union(*map(statements.bound, self.tree.body))

    def lines_with(self, word: str, text: bytes) -> set[int]:
        """The numbers of the lines that may hold a name, or what it is imported as."""
        words = [word, *(alias for alias in self.imports if self.original(alias) == word)]
        pattern = re.compile("|".join(map(re.escape, words)).encode() if "".join(words).isascii() else b"")
        return {number for number, line in enumerate(text.splitlines(), 1) if pattern.search(line)}

    def source_stem(self, module: str) -> str:
        """The last name of a module that this one imports from, where `.` is a package around it."""
        if module.strip("."):
            return module.rpartition(".")[2]
        folders = self.path.split("/")[: -len(module)]
        return folders[-1] if folders else ""

    def original(self, alias: str) -> str:
        """The name that an imported thing has where it comes from."""
        module, name = self.imports.get(alias, ("", alias))
        return name or (alias if module.partition(".")[0] == alias else module.rpartition(".")[2])

    def is_from_library(self, name: str) -> bool:
        return name in self.imports and not self._modules.is_own(self.imports[name][0])

    def is_from_project(self, name: str) -> bool:
        return name in self.imports and self._modules.is_own(self.imports[name][0])

    def may_be_own(self, module: str) -> bool:
        """False only for a module that is surely a library's."""
        return self._modules.is_own(module) or not self._modules.is_installed(module)

    def _is_pytest_s(self, names: list[str]) -> bool:
        """Its marks and fixtures are followed by name."""
        return bool(names) and self.original(names[0]).startswith("pytest")

    def _is_plain(self, callee: ast.expr) -> bool:
        names = statements.chain(callee)
        if self._is_pytest_s(names):
            return True
        if names[1:] and not self.is_from_library(names[0]) and names[-1] in _MAY_CHANGE_ITS_OBJECT:
            return False
        is_own = len(names) == 1 and names[0] in self.names and not self.is_from_library(names[0])
        return statements.last_name(callee) in _PLAIN and not is_own

    def calls_out(self, statement: ast.stmt) -> bool:
        """Whether running a statement's own part can do more than make values."""
        callees = [node.func for node in statements.header(statement) if isinstance(node, ast.Call)]
        return not all(map(self._is_plain, [*callees, *getattr(statement, "decorator_list", ())]))

    def targets(self, statement: ast.stmt) -> Iterator[list[str]]:
        """The dotted names of what a statement stores into, or calls for the effect alone."""
        found: list[ast.AST] = []
        if isinstance(statement, ast.Expr) and isinstance(call := statement.value, ast.Call):
            is_store = statements.chain(call.func) in (["setattr"], ["delattr"]) and call.args
            if is_store:
                found.append(ast.Attribute(call.args[0], ""))
            elif not self._is_pytest_s(statements.chain(call)) and statements.last_name(call) not in _WITHOUT_TRACE:
                found.append(call.func)
        elif isinstance(statement, ast.AugAssign):
            found.append(ast.Attribute(statement.target, ""))
        elif not isinstance(statement, DEFINITIONS):
            stores = (node for node in statements.header(statement) if isinstance(node, ast.Attribute | ast.Subscript))
            found += [ast.Attribute(node.value, "") for node in stores if not isinstance(node.ctx, ast.Load)]
        return filter(None, map(statements.chain, found))

    def registries(self, statement: ast.stmt) -> Iterator[list[str]]:
        """The dotted names through which a definition is handed to something, as by `@router.get(...)`."""
        given = [each for each in getattr(statement, "decorator_list", ()) if not self._is_plain(each)]
        return (names for names in map(statements.chain, given) if names[1:] and not self.is_from_library(names[0]))

    def acts_on_library(self, statement: ast.stmt) -> bool:
        roots = (names[0] for names in self.targets(statement))
        return any(self.is_from_library(root) or root in self._handles for root in roots)

    @cached_property
    def _handles(self) -> set[str]:
        """Variables that take one of a library's own objects from it, as in `log = logging.getLogger()`."""
        found: set[str] = set()
        for each in self.all_statements:
            if (
                isinstance(each, ast.Assign)
                and (names := statements.chain(each.value))
                and self.is_from_library(names[0])
            ):
                is_made = isinstance(each.value, ast.Call) and not names[-1].lower().startswith(
                    ("get", "current", "default")
                )
                found |= set() if is_made else statements.bound(each)
        return found

    def is_imported_once(self, alias: str) -> bool:
        return (
            len({item for each in self.all_statements for item in statements.imported(each) if item[2] == alias}) == 1
        )
