"""Following changed values to the tests that can get hold of them.

A name that has a new value reaches the code that mentions it. In a function, that selects whatever ran the line. At
import, the mentioning statement leaves new values in turn, so the search goes on from the names that it binds and the
objects that it acts on. What the source cannot tell is left to import_effects.py.
"""

import ast
from collections.abc import Iterable, Iterator

from scorecard.packs.python.selection import mentions, routes, runner_names, statements
from scorecard.packs.python.selection.import_effects import ImportEffects, UnchangedImports
from scorecard.packs.python.selection.mentions import MentionSearch
from scorecard.packs.python.selection.modules import Module, Modules
from scorecard.packs.python.selection.record import STAR_IMPORT, PythonRecord, stem
from scorecard.packs.python.selection.sharing import Sharing
from scorecard.packs.python.selection.statements import Classes
from scorecard.packs.python.syntax import FUNCTIONS, is_docstring, own_lines, span
from scorecard.selection.record import SESSION, union

_MOST_PARSED = 200  # Files. Past this, running every test is quicker than reading on.
_CALLED_BY_PYTHON = frozenset({"__getattr__", "__dir__", "__path__", "__class__", "__builtins__"})
_CONSTRUCTORS = ("__init__", "__post_init__")


class Spread:
    """Tell it what changed, and call `finish` for the contexts that are reached. It can be told more afterwards."""

    def __init__(self, record: PythonRecord, modules: Modules) -> None:
        self.record = record
        self.modules = modules
        self.why_all: str | None = None  # The end of a sentence that starts with the cause.
        self.recollect: set[str] = set()  # Test files whose lists of tests may have changed.
        self.reload: set[str] = set()  # Modules to import again, to see that they load and what they leave.
        self.changed: set[tuple[str, str]] = set()  # The names with new values, each after its module.
        self.explained: set[tuple[str, str]] = set()  # Members whose edits have been followed in a narrower way.
        self.dropped: set[str] = set()  # The libraries' modules that no file of the project imports any more.
        self.unlinked: set[str] = set()  # Modules that an edited file has ceased to import.
        self.redefined = 0  # Tests that may be gone, or have another place in the suite.
        self.imports = ImportEffects(self)
        self._pending: list[MentionSearch] = []
        self._seen: set[object] = set()
        self._rerouted: set[str] = set()  # Modules whose routes Django has read, and which may have changed.
        self._inspected: set[str] = set()  # The names of definitions of which only the looks have changed.
        self._mask = 0

    def finish(self) -> int:
        self._follow_holders()
        while self._pending and not self.why_all:
            search = self._pending.pop()
            for module, statement, classes, in_function in self.find(search):
                self._used(search, module, statement, classes, in_function)
            if not self._pending:
                self._follow_holders()
        mask, self._mask = self._mask, 0
        return mask

    def _follow_holders(self) -> None:
        """The routes and the registries that hold an edited definition."""
        if self._rerouted and routes.are_all_used(self.record):
            self.everything("Django's routes are changed after their import, or a library reads all of them")
        while self.is_first(("holders", len(self.changed), len(self._inspected), len(self.imports.rerun_paths))):
            edited = {name for _, name in self.changed} | self._inspected
            self.imports.follow_left_definitions(edited)
            for path in list(self._rerouted):
                self.reach(routes.users_of_views(self.record, path, edited), is_input=True)

    def everything(self, why: str) -> None:
        self.why_all = self.why_all or why

    def select(self, mask: int) -> None:
        """Add tests and test files, with nothing further to follow."""
        self._mask |= mask

    def reach(self, mask: int, *, is_input: bool = False) -> None:
        """Contexts of any kind have run changed code, or else taken a changed input."""
        record = self.record
        self._mask |= mask & ~record.kind("import") & ~record.bit(SESSION)
        if mask & record.bit(SESSION):
            self.everything("every test can depend on it")
        for path in record.names(mask, "import"):
            self.imports.rerun(path)
            self.imports.check_arguments(path, is_input)

    def reach_instances(self, module: Module, line: int, ran: int) -> None:
        """A library may keep an object that one test made, as Django keeps a validator, for tests that make none."""
        kinds = (each for each in module.tree.body if isinstance(each, ast.ClassDef) and line in span(each))
        methods = [each for kind in kinds for each in kind.body if isinstance(each, FUNCTIONS)]
        makers = [each for each in methods if each.name in _CONSTRUCTORS and line in span(each)]
        if makers and ran & self.record.kind("test") and not ran & self.record.loaders:
            others = (each for each in methods if each not in makers and not _is_of_the_class(each))
            self._mask |= self._callers(module, others) & ~self._callers(module, makers) & self.record.kind("test")

    def _callers(self, module: Module, functions: Iterable[ast.FunctionDef | ast.AsyncFunctionDef]) -> int:
        return self.ran(module.path, (line for each in functions for part in each.body for line in span(part)))

    def follow(self, search: MentionSearch) -> None:
        if self.is_first(search):
            self._pending.append(search)

    def is_first(self, key: object) -> bool:
        is_first = key not in self._seen
        self._seen.add(key)
        return is_first

    def find(self, search: MentionSearch) -> Iterator[tuple[Module, ast.stmt, Classes, bool]]:
        paths = [path for path in self.record.mentioning(search.word) if path == search.only or not search.only]
        paths = [path for path in paths if mentions.may_hold(search, self.record.source(path))]
        if len({*paths, *self.modules.parsed}) > _MOST_PARSED:
            self.everything(f"it may be used in over {_MOST_PARSED} files")
            return
        for module in filter(None, map(self.modules.get, paths)):
            yield from self._find_in(module, search)

    def _find_in(self, module: Module, search: MentionSearch) -> Iterator[tuple[Module, ast.stmt, Classes, bool]]:
        lines = module.lines_with(search.word, self.record.source(module.path).text)
        for statement, classes, in_function in statements.on_lines(module.tree.body, lines):
            if is_docstring(statement):
                self._mask |= self.record.bit(f"file:{module.path}") if ">>>" in ast.unparse(statement) else 0
            elif search.test(search, module, list(statements.header(statement))):
                yield module, statement, classes, in_function

    def ran(self, path: str, numbers: Iterable[int]) -> int:
        lines = self.record.lines(path)
        return union(lines.get(number, 0) for number in numbers)

    def _used(
        self, search: MentionSearch, module: Module, statement: ast.stmt, classes: Classes, in_function: bool
    ) -> None:
        record, path = self.record, module.path
        ran = self.ran(path, own_lines(statement))
        if search.ends_at_tests:
            self.reach(ran & ~record.loaders)
            return
        self.reach(ran if in_function else ran & ~record.loaders)
        if in_function and classes:
            self.reach_instances(module, statement.lineno, ran)
        is_idle = not ran and not isinstance(statement, ast.AnnAssign)
        if in_function or is_idle or statements.bound(statement) == {"__all__"}:
            return
        if (brought := statements.imported(statement)) and not classes:
            home = self.modules.get(search.home)
            if not home or search.word not in home.names:
                self.reload.add(path)  # The import may fail now.
            for alias in (alias for _, name, alias in brought if name == search.word):
                self.change(path, alias)
        elif self._is_only_annotated(search, module, statement, classes):
            self.reload.add(path)
            self.inspected(module, statement, classes, mentions.READS_ANNOTATIONS, is_edit=False)
        else:
            self.disturb(module, statement, classes)

    def _is_only_annotated(self, search: MentionSearch, module: Module, statement: ast.stmt, classes: Classes) -> bool:
        is_plain = self.is_plain(module, statement, classes) and getattr(statement, "name", "") != "__call__"
        return is_plain and mentions.only_in_annotations(search, module, statement)

    def is_plain(self, module: Module, statement: ast.stmt, classes: Classes) -> bool:
        """Whether nothing looks at a definition's docstring or annotations while it is being defined."""
        is_field = (
            bool(classes)
            and not isinstance(statement, FUNCTIONS)
            and bool(classes[-1].decorator_list or classes[-1].bases)
        )
        if is_field and not is_docstring(statement):
            return False
        managed = any(each.name in self.record.managed or module.calls_out(each) for each in classes)
        return not managed and not (isinstance(statement, FUNCTIONS) and module.calls_out(statement))

    def inspected(
        self, module: Module, statement: ast.stmt, classes: Classes, words: tuple[str, ...], *, is_edit: bool = True
    ) -> None:
        """Something has changed that only code which looks into a definition can see."""
        path, owner = module.path, classes[0].name if classes else getattr(statement, "name", "")
        self._inspected.add(owner)
        if isinstance(statement, FUNCTIONS) and "property" not in statements.described(statement.decorator_list):
            self._follow_value(path, statement.name)
        if not owner:
            self._follow_module(path)
            for word in words:
                self.follow(MentionSearch(mentions.as_name, word, only=path))
        elif classes and (is_edit or getattr(statement, "name", "__").startswith("__")):
            self.follow(MentionSearch(mentions.as_argument, owner))
        if getattr(statement, "name", "") == "__init__" and not is_edit:
            self.follow(MentionSearch(mentions.as_injected, owner))
        self.reach(self.record.users(f"attribute:{path}:{owner}", f"attribute:{path}:*"))
        if owner and not classes:
            self._follow_module(path)
        elif owner:
            self.among_holders(path, owner, [MentionSearch(mentions.as_name, word) for word in words])

    def _follow_value(self, path: str, name: str) -> None:
        """Under every name that an import gives it."""
        if self.is_first(("value", path, name)):
            self.follow(MentionSearch(mentions.as_value, name, path))
            for module in filter(None, map(self.modules.get, self.record.mentioning(name))):
                for alias in (alias for alias in module.imports if alias != name == module.original(alias)):
                    self._follow_value(module.path, alias)

    def among_holders(self, path: str, owner: str, searches: list[MentionSearch]) -> None:
        """Select what runs one of some statements, and can also get hold of a class."""
        record = self.record
        if not self.is_first((path, owner, *searches)):
            return
        places = [(each.path, node) for search in searches for each, node, _, _ in self.find(search)]
        found = union(self.ran(file, own_lines(node)) for file, node in places)
        sharing, imports = Sharing(record), found & record.kind("import")
        tests = sharing.widened(found & ~record.loaders) & record.kind("test") & ~self._mask
        if tests or imports:
            holders = _Holders(record, self.modules)
            holders.change(path, owner)
            held = sharing.widened(holders.finish())
            held |= record.mask(f"import:{each}" for each in (path, *holders.reload))
            self.reach((tests | imports) & (-1 if holders.why_all else held))

    def disturb(self, module: Module, statement: ast.stmt, classes: Classes) -> None:
        """A statement that runs at import is new, is gone, or takes a value that has changed."""
        path = module.path
        if not self.is_first(statement):
            return
        self.reload.add(path)
        if self.record.is_test_file(path) and isinstance(statement, FUNCTIONS) and statements.is_test(statement):
            self._test_function(module, statement)
            return
        names = {classes[0].name} if classes else statements.bound(statement)
        inner = list(statements.in_scope([statement], classes=True))
        for each in inner:
            self.imports.follow_effects(module, each)
        managed = [
            each for each in (*classes, *inner) if isinstance(each, ast.ClassDef) and self._is_managed(module, each)
        ]
        self.follow_subclasses(inner)
        if managed or any(module.calls_out(each) or any(module.targets(each)) for each in inner):
            self.imports.rerun(path)
            self.imports.handed_out |= {(path, name) for name in names}
        self._fixture(path, statement, classes)
        self._follow_definition(module, statement)
        for name in names:
            self.change(path, name)
        self.imports.check_held()

    def follow_subclasses(self, changed: list[ast.stmt]) -> None:
        if any(isinstance(each, ast.ClassDef) and each.bases for each in changed):
            self.follow(MentionSearch(mentions.as_name, "__subclasses__"))

    def _is_managed(self, module: Module, kind: ast.ClassDef) -> bool:
        """A new class is not on record, so any base may be one that looks into it. A class of tests is pytest's."""
        record = self.record
        if runner_names.tests_named(record, module.path, kind.name):
            return module.calls_out(kind)
        is_new = bool(kind.bases or kind.keywords) and kind.name not in record.values.get(module.path, ())
        return (
            kind.name in record.managed or module.calls_out(kind) or (is_new and not record.is_test_file(module.path))
        )

    def _follow_definition(self, module: Module, statement: ast.stmt) -> None:
        """Select the tests that ran a part of a statement, or that are its function. A removed one has no lines."""
        current, tests = self.modules.get(module.path), self.record.kind("test")
        if current is not None and current.tree is module.tree:
            self._mask |= self.ran(module.path, span(statement)) & tests
            self._redefine(self.ran(module.path, (-line for line in span(statement))) & tests)

    def _redefine(self, tests: int) -> None:
        self._mask |= tests
        self.redefined |= tests

    def _test_function(self, module: Module, test: ast.FunctionDef | ast.AsyncFunctionDef) -> None:
        is_private = self.record.is_private(module.path)
        self.recollect |= {module.path} if is_private else {module.path, *self.record.tests_of}
        self._follow_definition(module, test)
        for file in [module.path] if is_private else self.record.tests_of:  # It may take the place of one of its name.
            self._redefine(runner_names.tests_named(self.record, file, test.name))
        self.follow(MentionSearch(mentions.as_name, test.name, only=module.path if is_private else ""))
        self.imports.follow_effects(module, test)

    def _fixture(self, path: str, statement: ast.stmt, classes: Classes) -> None:
        """A new fixture is not on record yet."""
        for decorator in getattr(statement, "decorator_list", ()):
            if "fixture" in statements.last_name(decorator) and not classes:
                is_autouse = any(keyword.arg == "autouse" for keyword in getattr(decorator, "keywords", ()))
                self.select_files(
                    runner_names.fixture_users(self.record, path, getattr(statement, "name", ""), is_autouse)
                )

    def select_files(self, by_file: dict[str, int]) -> None:
        """These files are collected anew, since a fixture's parameters make the ids of its tests."""
        self._redefine(union(by_file.values()))
        self.recollect.update(by_file)

    def change(self, path: str, name: str) -> None:
        """A name at the top of a module has a new value, or a new object behind it."""
        record = self.record
        if (path, name) in self.changed:
            return
        self.changed.add((path, name))
        if name in _CALLED_BY_PYTHON:
            self.everything(f"Python itself uses `{name}` of {path}")
        if runner_names.is_hook(record, path, name):
            self.everything(f"the test runner reads `{name}` of {path}")
        self.select_files(runner_names.readers(record, path, name))
        if routes.are_read(record, path, name):
            self._rerouted.add(path)
            self.reload.add(path)
        lookups = record.users(f"attribute:{path}:{name}", f"attribute:{path}:*")
        if lookups & record.bit(SESSION):
            self.everything(f"every test can depend on `{name}` of {path}, which is looked up by its name")
        self.reach(lookups, is_input=True)
        if not self._stays(path, name):
            self.reach(record.users(f"attribute:{path}:__dir__"), is_input=True)
        self.follow(MentionSearch(mentions.as_global, name, path, only=path if record.is_private(path) else ""))
        if record.is_loaded_by_path(path):
            self.reach(self.imports.top_level(path))
        self._follow_module(path)
        self._star_importers(path, name)
        self._class_changed(path, name)

    def _stays(self, path: str, name: str) -> bool:
        """Whether a module had a name, and binds it still. `compare` finds one that an import fails to bind."""
        module = self.modules.get(path)
        return module is not None and name in module.names and name in self.record.values.get(path, ())

    def change_anywhere(self, name: str) -> None:
        """Something has changed that is known only by its bare name."""
        self.follow(MentionSearch(mentions.as_name, name))
        for path in [path for path, values in self.record.values.items() if name in values]:
            self.change(path, name)

    def _follow_module(self, path: str) -> None:
        """Code that can read any name of a module."""
        if not self.is_first(("module", path)):
            return
        for word in mentions.READS_GLOBALS:
            self.follow(MentionSearch(mentions.through_globals, word, only=path))
        if not self.record.is_private(path):
            self.follow(MentionSearch(mentions.as_module, stem(path)))
            self.follow(MentionSearch(mentions.in_module_table, "modules", path))
            examples = (file for file in self.record.tests_of if not file.endswith(".py"))  # Their code is not read.
            self._mask |= self.record.mask(f"file:{file}" for file in examples)

    def _star_importers(self, path: str, name: str) -> None:
        for other in filter(None, map(self.modules.get, self.record.mentioning(STAR_IMPORT))):
            stars = (each for top in statements.in_scope(other.tree.body) for each in statements.imported(top))
            if any(brought == "*" and other.source_stem(source) == stem(path) for source, brought, _ in stars):
                self.reload.add(other.path)
                if name == "__all__":
                    self.imports.rerun(other.path)
                else:
                    self.change(other.path, name)

    def _class_changed(self, path: str, name: str) -> None:
        """A class is also reached through its instances, wherever an import has left them."""
        module = self.modules.get(path)
        for kind in statements.in_scope(module.tree.body) if module else ():
            if module and isinstance(kind, ast.ClassDef) and kind.name == name:
                self._follow_definition(module, kind)
                self.follow(MentionSearch(mentions.as_name, "__subclasses__"))
                for other, values in self.record.values.items():
                    holders = {entry.partition(".")[0] for entry, (_, classes) in values.items() if name in classes}
                    for holder in sorted(holders - {""}):
                        self.change(other, holder)


def _is_of_the_class(method: ast.FunctionDef | ast.AsyncFunctionDef) -> bool:
    return any(statements.last_name(each) in ("classmethod", "staticmethod") for each in method.decorator_list)


class _Holders(Spread):
    """Finds the tests that can get hold of a value."""

    def __init__(self, record: PythonRecord, modules: Modules) -> None:
        super().__init__(record, modules)
        self.imports = UnchangedImports(self)

    def inspected(self, *args: object, **options: object) -> None:
        """An annotation hands its class to nobody."""
