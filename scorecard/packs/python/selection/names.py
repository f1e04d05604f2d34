"""Following changed values to the tests that can get hold of them.

A name that has a new value reaches the code that mentions it. In a function, that selects whatever ran the line. At
import, the mentioning statement leaves new values in turn, so the search goes on from the names that it binds and the
objects that it acts on. What the source cannot tell is learned by importing the module again and comparing what it
leaves. Only a change that ends inside a library, where nothing shows who uses it, reaches every test.
"""

import ast
from collections.abc import Iterable, Iterator

from scorecard.packs.python.boot.scorecard_recorder import EVERYONE
from scorecard.packs.python.selection import mentions, runner_names, statements
from scorecard.packs.python.selection.mentions import Search
from scorecard.packs.python.selection.modules import Module, Modules
from scorecard.packs.python.selection.record import STAR_IMPORT, Fixtures, PythonRecord, Values, stem
from scorecard.packs.python.selection.sharing import Sharing, described
from scorecard.packs.python.selection.statements import Classes
from scorecard.packs.python.syntax import FUNCTIONS, is_docstring, own_lines, span
from scorecard.selection.record import SESSION, union

_MOST_PARSED = 200  # Files. Past this, running every test is quicker than reading on.
_CALLED_BY_PYTHON = frozenset({"__getattr__", "__dir__", "__path__", "__class__", "__builtins__"})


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
        self.changes_class = False
        self._rerun: set[str] = set()  # Modules whose import runs changed code, or takes changed inputs.
        self._handed_out: set[tuple[str, str]] = set()  # Changed names whose values a library may have kept.
        self._pending: list[Search] = []
        self._seen: set[object] = set()
        self._mask = 0

    def finish(self) -> int:
        while self._pending and not self.why_all:
            search = self._pending.pop()
            for module, statement, classes, in_function in self.find(search):
                self._used(search, module, statement, classes, in_function)
        mask, self._mask = self._mask, 0
        return mask

    def everything(self, why: str) -> None:
        self.why_all = self.why_all or why

    def reach(self, mask: int, *, is_input: bool = False) -> None:
        """Contexts of any kind have run changed code, or else taken a changed input."""
        record = self.record
        self._mask |= mask & ~record.kind("import") & ~record.bit(SESSION)
        if mask & record.bit(SESSION):
            self.everything("every test can depend on it")
        for path in record.names(mask, "import"):
            self.rerun(path)
            self._computed_arguments(path, is_input)

    def follow(self, search: Search) -> None:
        if self._is_first(search):
            self._pending.append(search)

    def _is_first(self, key: object) -> bool:
        is_first = key not in self._seen
        self._seen.add(key)
        return is_first

    def find(self, search: Search) -> Iterator[tuple[Module, ast.stmt, Classes, bool]]:
        paths = [path for path in self.record.mentioning(search.word) if path == search.only or not search.only]
        paths = [path for path in paths if mentions.may_hold(search, self.record.source(path))]
        if len({*paths, *self.modules.parsed}) > _MOST_PARSED:
            self.everything(f"it may be used in over {_MOST_PARSED} files")
            return
        for module in filter(None, map(self.modules.get, paths)):
            yield from self._find_in(module, search)

    def _find_in(self, module: Module, search: Search) -> Iterator[tuple[Module, ast.stmt, Classes, bool]]:
        lines = module.lines_with(search.word, self.record.source(module.path).text)
        for statement, classes, in_function in statements.on_lines(module.tree.body, lines):
            if is_docstring(statement):
                self._mask |= self.record.bit(f"file:{module.path}") if ">>>" in ast.unparse(statement) else 0
            elif search.test(search, module, list(statements.header(statement))):
                yield module, statement, classes, in_function

    def ran(self, path: str, numbers: Iterable[int]) -> int:
        lines = self.record.lines(path)
        return union(lines.get(number, 0) for number in numbers)

    def _used(self, search: Search, module: Module, statement: ast.stmt, classes: Classes, in_function: bool) -> None:
        record, path = self.record, module.path
        ran = self.ran(path, own_lines(statement))
        self.reach(ran if in_function else ran & ~record.loaders)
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

    def _is_only_annotated(self, search: Search, module: Module, statement: ast.stmt, classes: Classes) -> bool:
        is_plain = self.is_plain(module, statement, classes)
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
        if isinstance(statement, FUNCTIONS) and "property" not in statements.described(statement.decorator_list):
            self._follow_value(path, statement.name)
        if not owner:
            self._follow_module(path)
            for word in words:
                self.follow(Search(mentions.as_name, word, only=path))
        elif classes and (is_edit or getattr(statement, "name", "__").startswith("__")):
            self.follow(Search(mentions.as_argument, owner))
        self.reach(self.record.users(f"attribute:{path}:{owner}", f"attribute:{path}:*"))
        if owner and not classes:
            self._follow_module(path)
        elif owner:
            self.among_holders(path, owner, [Search(mentions.as_name, word) for word in words])

    def _follow_value(self, path: str, name: str) -> None:
        """Under every name that an import gives it."""
        if self._is_first(("value", path, name)):
            self.follow(Search(mentions.as_value, name, path))
            for module in filter(None, map(self.modules.get, self.record.mentioning(name))):
                for alias in (alias for alias in module.imports if alias != name == module.original(alias)):
                    self._follow_value(module.path, alias)

    def among_holders(self, path: str, owner: str, searches: list[Search]) -> None:
        """Select what runs one of some statements, and can also get hold of a class."""
        record = self.record
        if not self._is_first((path, owner, *searches)):
            return
        places = [(each.path, node) for search in searches for each, node, _, _ in self.find(search)]
        found = union(self.ran(file, own_lines(node)) for file, node in places)
        self.reach(found & record.kind("import"))
        sharing = Sharing(record)
        if tests := sharing.widened(found & ~record.loaders) & record.kind("test") & ~self._mask:
            holders = _Holders(record, self.modules)
            holders.change(path, owner)
            held = sharing.widened(holders.finish())
            tests &= -1 if holders.why_all else held
            self._mask |= tests

    def disturb(self, module: Module, statement: ast.stmt, classes: Classes) -> None:
        """A statement that runs at import is new, is gone, or takes a value that has changed."""
        path = module.path
        if not self._is_first(statement):
            return
        self.reload.add(path)
        if self.record.is_test_file(path) and isinstance(statement, FUNCTIONS) and statements.is_test(statement):
            self._test_function(module, statement)
            return
        names = {classes[0].name} if classes else statements.bound(statement)
        inner = list(statements.in_scope([statement], classes=True))
        for each in inner:
            self._effects(module, each)
        managed = [
            each for each in (*classes, *inner) if isinstance(each, ast.ClassDef) and self._is_managed(module, each)
        ]
        self._follow_subclasses(inner)
        if managed or any(module.calls_out(each) or any(module.targets(each)) for each in inner):
            self.rerun(path)
            self._handed_out |= {(path, name) for name in names}
        self._fixture(path, statement, classes)
        self._mask |= self._defined_by(module, statement)
        for name in names:
            self.change(path, name)
        self._check_held()

    def _follow_subclasses(self, changed: list[ast.stmt]) -> None:
        if any(isinstance(each, ast.ClassDef) and each.bases for each in changed):
            self.follow(Search(mentions.as_name, "__subclasses__"))

    def _is_managed(self, module: Module, kind: ast.ClassDef) -> bool:
        """A new class is not on record, so any base may be one that looks into it. A class of tests is pytest's."""
        record = self.record
        if runner_names.tests_named(record, module.path, kind.name):
            return module.calls_out(kind)
        is_new = bool(kind.bases or kind.keywords) and kind.name not in record.values.get(module.path, ())
        return (
            kind.name in record.managed or module.calls_out(kind) or (is_new and not record.is_test_file(module.path))
        )

    def _defined_by(self, module: Module, statement: ast.stmt) -> int:
        """The tests that ran a part of a statement, or that are its function. A removed one has no lines."""
        current = self.modules.get(module.path)
        if current is None or current.tree is not module.tree:
            return 0
        ran = self.ran(module.path, (sign * line for line in span(statement) for sign in (1, -1)))
        return ran & self.record.kind("test")

    def _test_function(self, module: Module, test: ast.FunctionDef | ast.AsyncFunctionDef) -> None:
        is_private = self.record.is_private(module.path)
        self.recollect |= {module.path} if is_private else {module.path, *self.record.tests_of}
        self._mask |= self._defined_by(module, test)
        for file in [module.path] if is_private else self.record.tests_of:  # It may take the place of one of its name.
            self._mask |= runner_names.tests_named(self.record, file, test.name)
        self.follow(Search(mentions.as_name, test.name, only=module.path if is_private else ""))
        self._effects(module, test)

    def _effects(self, module: Module, statement: ast.stmt) -> None:
        for names in (*module.targets(statement), *module.registries(statement)):
            if module.is_from_library(names[0]):
                self._acts_on_library(module, statement)
            elif names[0] in module.imports and names[1:]:
                self._acts_on_imported(module, statement, names)
            elif names[0] in module.names and names[1:]:
                self.change(module.path, names[0])
                self._handed_out.add((module.path, names[0]))
            elif names[1:] and "*" in module.imports:
                self.change_anywhere(names[0])

    def _acts_on_imported(self, module: Module, statement: ast.stmt, names: list[str]) -> None:
        self.rerun(module.path)
        attributes = (node for node in statements.header(statement) if isinstance(node, ast.Attribute))
        stored = [node.attr for node in attributes if not isinstance(node.ctx, ast.Load)]
        for name in (*self._object_among([module.original(names[0]), *names[1:-1]]), *stored):
            self.change_anywhere(name)

    def _object_among(self, names: list[str]) -> list[str]:
        """The start of a dotted name, up to the first part that is surely no module."""
        end = next((index for index, name in enumerate(names) if name not in self.modules.by_stem), len(names) - 1)
        return [name for name in names[: end + 1] if name == names[end] or self._is_value(name)]

    def _is_value(self, name: str) -> bool:
        return any(name in values for values in self.record.values.values())

    def _acts_on_library(self, module: Module, statement: ast.stmt) -> None:
        self.everything(f"{module.path}:{statement.lineno} changes a library at import, for every test")

    def _fixture(self, path: str, statement: ast.stmt, classes: Classes) -> None:
        """A new fixture is not on record yet."""
        for decorator in getattr(statement, "decorator_list", ()):
            if "fixture" in statements.last_name(decorator) and not classes:
                is_autouse = any(keyword.arg == "autouse" for keyword in getattr(decorator, "keywords", ()))
                self._select(runner_names.fixture_users(self.record, path, getattr(statement, "name", ""), is_autouse))

    def _select(self, by_file: dict[str, int]) -> None:
        """These files are collected anew, since a fixture's parameters make the ids of its tests."""
        self._mask |= union(by_file.values())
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
        self._select(runner_names.readers(record, path, name))
        self.reach(record.users(f"attribute:{path}:{name}", f"attribute:{path}:*"), is_input=True)
        if not self._stays(path, name):
            self.reach(record.users(f"attribute:{path}:__dir__"), is_input=True)
        self.follow(Search(mentions.as_global, name, path, only=path if record.is_private(path) else ""))
        if record.is_loaded_by_path(path):
            self.reach(self._top_level(path))
        self._follow_module(path)
        self._star_importers(path, name)
        self._class_changed(path, name)

    def _stays(self, path: str, name: str) -> bool:
        """Whether a module had a name, and binds it still. `compare` finds one that an import fails to bind."""
        module = self.modules.get(path)
        return module is not None and name in module.names and name in self.record.values.get(path, ())

    def change_anywhere(self, name: str) -> None:
        """Something has changed that is known only by its bare name."""
        self.follow(Search(mentions.as_name, name))
        for path in [path for path, values in self.record.values.items() if name in values]:
            self.change(path, name)

    def _follow_module(self, path: str) -> None:
        """Code that can read any name of a module."""
        if not self._is_first(("module", path)):
            return
        for word in mentions.READS_GLOBALS:
            self.follow(Search(mentions.through_globals, word, only=path))
        if not self.record.is_private(path):
            self.follow(Search(mentions.as_module, stem(path)))
            self.follow(Search(mentions.in_module_table, "modules", path))
            examples = (file for file in self.record.tests_of if not file.endswith(".py"))  # Their code is not read.
            self._mask |= self.record.mask(f"file:{file}" for file in examples)

    def _star_importers(self, path: str, name: str) -> None:
        for other in filter(None, map(self.modules.get, self.record.mentioning(STAR_IMPORT))):
            stars = (each for top in statements.in_scope(other.tree.body) for each in statements.imported(top))
            if any(brought == "*" and other.source_stem(source) == stem(path) for source, brought, _ in stars):
                self.reload.add(other.path)
                if name == "__all__":
                    self.rerun(other.path)
                else:
                    self.change(other.path, name)

    def _class_changed(self, path: str, name: str) -> None:
        """A class is also reached through its instances, wherever an import has left them."""
        module = self.modules.get(path)
        for kind in statements.in_scope(module.tree.body) if module else ():
            if module and isinstance(kind, ast.ClassDef) and kind.name == name:
                self.changes_class = True
                self._mask |= self._defined_by(module, kind)
                self.follow(Search(mentions.as_name, "__subclasses__"))
                for other, values in self.record.values.items():
                    for entry in [entry for entry, (_, classes) in values.items() if name in classes]:
                        self.change(other, entry.partition(".")[0])

    def rerun(self, path: str) -> None:
        """A module's import may leave other values than it did."""
        record = self.record
        if path in self._rerun:
            return
        self._rerun.add(path)
        self.reload.add(path)
        self._mask |= record.bit(f"file:{path}") | self._top_level(path) & record.kind("test")
        if path in record.importers and path not in record.sources:
            self.everything(f"the record cannot follow {path}, which git does not track")
        elif path in record.values:
            self._unreadable_values(path)
        elif path not in record.importers and path in record.sources and path not in record.plugins:
            self._mask |= self._top_level(path) & ~record.kind("import") & ~record.bit(SESSION)
        elif not record.is_private(path):
            self._computed_values(path)
        self.left_elsewhere(path)
        self._library_calls(path)

    def _top_level(self, path: str) -> int:
        module = self.modules.get(path)
        return self.ran(path, (line for each in module.tree.body for line in own_lines(each)[:1])) if module else 0

    def _computed_values(self, path: str) -> None:
        """Nothing is on record of what a test file or a conftest leaves, so all that it computes counts as changed."""
        module = self.modules.get(path)
        if module is None:
            self.everything(f"every test can depend on what {path} does at import")
            return
        for statement in module.tree.body:
            if any(map(module.calls_out, statements.in_scope([statement], classes=True))):
                for name in statements.bound(statement):
                    self.change(path, name)

    def _unreadable_values(self, path: str) -> None:
        module = self.modules.get(path)
        for entry, (digest, _) in self.record.values[path].items():
            if digest is None and not (module and entry in module.imports):
                self.change(path, entry.partition(".")[0])

    def left_elsewhere(self, path: str) -> None:
        """Follow what a module's import changes in the state of other modules, as by joining a registry."""
        bit = self.record.bit(f"import:{path}")
        for cell in [cell for cell, (writers, exact) in self.record.writers.items() if writers & ~exact & bit]:
            if cell.startswith("members:"):
                self._mask |= Sharing(self.record).readers(cell)
            elif cell == EVERYONE:
                self.everything(f"importing {path} changes {described(cell)}")
            else:
                self.change_anywhere(cell.partition(":")[2])

    def _library_calls(self, path: str) -> None:
        """Values that an import computes may be given to a library, where no comparison finds them."""
        record, bit = self.record, self.record.bit(f"import:{path}")
        for other in [other for other in record.sources if record.source(other).reach & bit]:
            lines = {line for line, mask in record.lines(other).items() if mask & bit}
            if module := self.modules.get(other):
                self.check_library_calls(module, lines)

    def check_library_calls(self, module: Module, lines: set[int]) -> None:
        for statement, _, in_function in statements.on_lines(module.tree.body, lines):
            for names in module.targets(statement) if in_function else ():
                if names[-1] == "register" and names[0][0].isupper():  # No digest shows an abstract class's registry.
                    self.change_anywhere(module.original(names[0]))
            if in_function and module.acts_on_library(statement):
                self._acts_on_library(module, statement)

    def _computed_arguments(self, path: str, is_input: bool) -> None:
        """A statement at the top of a module may give a library what a changed function returns, or an input."""
        module = self.modules.get(path)
        if module is None or not self._is_first(("arguments", path, is_input)):
            return
        for statement in filter(module.acts_on_library, statements.in_scope(module.tree.body, classes=True)):
            nodes = list(statements.header(statement))
            is_computed = sum(isinstance(node, ast.Call | ast.Subscript) for node in nodes) > 1
            names = {node.id for node in nodes if isinstance(node, ast.Name)}
            is_open = is_input or not all(map(module.is_from_library, names))
            if is_computed and is_open and self.ran(path, own_lines(statement)):
                self._acts_on_library(module, statement)

    def _check_held(self) -> None:
        for path, name in self._handed_out:
            if name in self.record.held.get(path, ()) and not self.record.is_test_file(path):
                self.everything(f"a library keeps `{name}` of {path} for any test to use")

    def compare(self, path: str, values: Values, fixtures: Fixtures) -> Iterator[str]:
        """After a module was imported again: follow what is not as it was before. Yields the names that differ."""
        record, module = self.record, self.modules.get(path)
        for name, is_autouse in set(fixtures.values()) ^ set(record.fixtures.get(path, {}).values()):
            self._select(runner_names.fixture_users(record, path, name, is_autouse))
        now = record.values.get(path, {})
        if any("." not in entry for entry in values.keys() ^ now.keys()):
            self.reach(record.users(f"attribute:{path}:__dir__"), is_input=True)
        for entry in sorted(values.keys() | now.keys()):
            name, digests = entry.partition(".")[0], [side.get(entry, (0,))[0] for side in (values, now)]
            is_followed = (path, name) in self.changed or (path, entry) in self.explained
            if digests[0] != digests[1] and not is_followed and not _is_a_library_s(module, entry, digests):
                self.change(path, name)
                self._handed_out.add((path, name))
                yield name
        if path in self._rerun:
            self.left_elsewhere(path)
            self._library_calls(path)
        self._check_held()

    def first_loaded(self, path: str) -> None:
        """A module that no earlier run imported matters to other tests only by what it does to others."""
        module = self.modules.get(path)
        if module and not self.record.is_test_file(path):
            for statement in statements.in_scope(module.tree.body, classes=True):
                if self.ran(path, own_lines(statement)):
                    self._effects(module, statement)
                    if module.calls_out(statement) or isinstance(statement, ast.ClassDef):
                        self._handed_out |= {(path, name) for name in statements.bound(statement)}
            self._follow_subclasses(module.all_statements)
            self.left_elsewhere(path)
            self._library_calls(path)
            self._check_held()


def _is_a_library_s(module: Module | None, name: str, digests: list[int | None]) -> bool:
    """Whether a name has the same object of a library as before, whose state depends on what else was loaded."""
    return module is not None and 0 not in digests and module.is_from_library(name) and module.is_imported_once(name)


class _Holders(Spread):
    """Finds the tests that can get hold of a value. Nothing has changed, so no import does anything new."""

    def rerun(self, path: str) -> None:
        self._mask |= self.record.bit(f"file:{path}")
        if path in self.record.values and self._is_first(("rerun", path)):
            self._unreadable_values(path)
            self.left_elsewhere(path)

    def _computed_arguments(self, path: str, is_input: bool) -> None:
        """A library gets what it got before."""

    def inspected(self, *args: object, **options: object) -> None:
        """An annotation hands its class to nobody."""
