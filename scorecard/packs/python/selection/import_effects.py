"""What a module's import leaves: its own values, other modules' state, and what it gives to libraries.

An import that may go differently is run again, and the search goes on from the values that differ. Only a change that
ends inside a library, where nothing shows who uses it, reaches every test.
"""

import ast
from collections.abc import Collection, Iterator
from typing import TYPE_CHECKING

from scorecard.packs.python.boot.scorecard_recorder import EVERYONE, LEFT
from scorecard.packs.python.selection import routes, runner_names, statements
from scorecard.packs.python.selection.modules import Module
from scorecard.packs.python.selection.record import Fixtures, Values
from scorecard.packs.python.selection.sharing import Sharing, described
from scorecard.packs.python.syntax import own_lines
from scorecard.selection.record import SESSION

if TYPE_CHECKING:
    from scorecard.packs.python.selection.names import Spread


class ImportEffects:
    def __init__(self, spread: "Spread") -> None:
        self._spread = spread
        self.record, self.modules = spread.record, spread.modules
        self.handed_out: set[tuple[str, str]] = set()  # Changed names whose values a library may have kept.
        self.rerun_paths: set[str] = set()  # Modules whose import runs changed code, or takes changed inputs.
        # By module: the cells that its import has left otherwise. It may be found to be affected only afterwards.
        self._differing: dict[str, list[str]] = {}

    def rerun(self, path: str) -> None:
        """A module's import may leave other values than it did."""
        record = self.record
        if path in self.rerun_paths:
            return
        self.rerun_paths.add(path)
        self._spread.reload.add(path)
        self._spread.select(record.bit(f"file:{path}") | self.top_level(path) & record.kind("test"))
        if path in record.importers and path not in record.sources:
            self._spread.everything(f"the record cannot follow {path}, which git does not track")
        elif path in record.values:
            self._unreadable_values(path)
        elif path not in record.importers and path in record.sources and path not in record.plugins:
            self._spread.select(self.top_level(path) & ~record.kind("import") & ~record.bit(SESSION))
        elif not record.is_private(path):
            self._computed_values(path)
        self._follow_left(path)
        self._library_calls(path)

    def top_level(self, path: str) -> int:
        module = self.modules.get(path)
        return (
            self._spread.ran(path, (line for each in module.tree.body for line in own_lines(each)[:1])) if module else 0
        )

    def _computed_values(self, path: str) -> None:
        """Nothing is on record of what a test file or a conftest leaves, so all that it computes counts as changed."""
        module = self.modules.get(path)
        if module is None:
            self._spread.everything(f"every test can depend on what {path} does at import")
            return
        for statement in module.tree.body:
            if any(map(module.calls_out, statements.in_scope([statement], classes=True))):
                for name in statements.bound(statement):
                    self._spread.change(path, name)

    def _unreadable_values(self, path: str) -> None:
        module = self.modules.get(path)
        for entry, (digest, _) in self.record.values[path].items():
            if digest is None and not entry.startswith(LEFT) and not (module and entry in module.imports):
                self._spread.change(path, entry.partition(".")[0])

    def left_elsewhere(self, path: str, spared: Collection[str] = ()) -> None:
        """Follow what a module's import changes in the state of other modules, as by joining a registry."""
        bit = self.record.bit(f"import:{path}")
        for cell in [cell for cell, (writers, exact) in self.record.writers.items() if writers & ~exact & bit]:
            if cell not in spared:
                self._follow_cell(path, cell)

    def _follow_cell(self, path: str, cell: str) -> None:
        if cell.startswith("members:"):
            self._spread.select(Sharing(self.record).readers(cell))
        elif cell.startswith(EVERYONE):
            self._spread.everything(f"importing {path} changes {described(cell)}")
        else:
            self._spread.change_anywhere(cell.partition(":")[2])

    def _follow_left(self, path: str) -> None:
        """A cell with a digest is followed only once an import has left it other than it was."""
        left = _left(self.record.values.get(path, {}))
        self.left_elsewhere(path, {cell for cell, (digest, _) in left.items() if digest is not None})
        for cell in self._differing.get(path, ()):
            self._follow_cell(path, cell)

    def follow_left_definitions(self, edited: set[str]) -> None:
        """A digest has a class or a function by its name alone, and does not show an edit to it."""
        for path in list(self.rerun_paths):
            for cell, (_, held) in _left(self.record.values.get(path, {})).items():
                if not edited.isdisjoint(held):
                    self._follow_cell(path, cell)

    def _library_calls(self, path: str) -> None:
        """Values that an import computes may be given to a library, where no comparison finds them."""
        record, bit = self.record, self.record.bit(f"import:{path}")
        for other in [other for other in record.sources if record.source(other).reach & bit]:
            lines = {line for line, mask in record.lines(other).items() if mask & bit}
            if module := self.modules.get(other):
                self.check_library_calls(module, lines)

    def check_library_calls(self, module: Module, lines: set[int]) -> None:
        for statement, _, in_function in statements.on_lines(module.tree.body, lines):
            for names in (*module.targets(statement), *module.registries(statement)) if in_function else ():
                if names[1:] and names[-1] == "register" and self._has_hidden_registry(module.original(names[-2])):
                    self._spread.change_anywhere(module.original(names[-2]))
            if in_function and module.acts_on_library(statement):
                self._acts_on_library(module, statement)

    def _has_hidden_registry(self, name: str) -> bool:
        """No digest shows that of an abstract class, or of a function that dispatches by type."""
        record = self.record
        homes = (path for path in record.mentioning("singledispatch") if name in record.values.get(path, ()))
        return name[0].isupper() or any(homes)

    def check_arguments(self, path: str, is_input: bool) -> None:
        """A statement at the top of a module may give a library what a changed function returns, or an input."""
        module = self.modules.get(path)
        if module is None or not self._spread.is_first(("arguments", path, is_input)):
            return
        for statement in filter(module.acts_on_library, statements.in_scope(module.tree.body, classes=True)):
            nodes = list(statements.header(statement))
            is_computed = sum(isinstance(node, ast.Call | ast.Subscript) for node in nodes) > 1
            names = {node.id for node in nodes if isinstance(node, ast.Name)}
            is_open = is_input or not all(map(module.is_from_library, names))
            if is_computed and is_open and self._spread.ran(path, own_lines(statement)):
                self._acts_on_library(module, statement)

    def check_held(self) -> None:
        for path, name in self.handed_out:
            if name in self.record.held.get(path, ()) and not self.record.is_test_file(path):
                self._spread.everything(f"a library keeps `{name}` of {path} for any test to use")

    def compare(self, path: str, values: Values, fixtures: Fixtures) -> Iterator[str]:
        """After a module was imported again: follow what is not as it was before. Yields the names that differ."""
        record, module = self.record, self.modules.get(path)
        for name, is_autouse in set(fixtures.values()) ^ set(record.fixtures.get(path, {}).values()):
            self._spread.select_files(runner_names.fixture_users(record, path, name, is_autouse))
        self._spread.reach(routes.users_of_differences(record, path, values), is_input=True)
        now = record.values.get(path, {})
        if any("." not in entry for entry in values.keys() ^ now.keys()):
            self._spread.reach(record.users(f"attribute:{path}:__dir__"), is_input=True)
        for entry in sorted(entry for entry in values.keys() | now.keys() if not entry.startswith(LEFT)):
            name, digests = entry.partition(".")[0], [side.get(entry, (0,))[0] for side in (values, now)]
            is_followed = (path, name) in self._spread.changed or (path, entry) in self._spread.explained
            if digests[0] != digests[1] and not is_followed and not _is_a_library_s(module, entry, digests):
                self._spread.change(path, name)
                self.handed_out.add((path, name))
                yield name
        before, after = ({cell: digest for cell, (digest, _) in _left(side).items()} for side in (values, now))
        differing = {cell for cell, _ in before.items() ^ after.items()}
        bit, writers = record.bit(f"import:{path}"), record.writers
        self._differing[path] = sorted(cell for cell in differing if not writers.get(cell, (0, 0))[1] & bit)
        if path in self.rerun_paths:
            self._follow_left(path)
            self._library_calls(path)
        self.check_held()

    def first_loaded(self, path: str) -> None:
        """A module that no earlier run imported matters to other tests only by what it does to others."""
        module = self.modules.get(path)
        if module and not self.record.is_test_file(path):
            for statement in statements.in_scope(module.tree.body, classes=True):
                if self._spread.ran(path, own_lines(statement)):
                    self.follow_effects(module, statement)
                    if module.calls_out(statement) or isinstance(statement, ast.ClassDef):
                        self.handed_out |= {(path, name) for name in statements.bound(statement)}
            self._spread.follow_subclasses(module.all_statements)
            self.left_elsewhere(path)
            self._library_calls(path)
            self.check_held()

    def follow_effects(self, module: Module, statement: ast.stmt) -> None:
        for names in (*module.targets(statement), *module.registries(statement)):
            if module.is_from_library(names[0]):
                self._acts_on_library(module, statement)
            elif names[0] in module.imports and names[1:]:
                self._acts_on_imported(module, statement, names)
            elif names[0] in module.names and names[1:]:
                self._spread.change(module.path, names[0])
                self.handed_out.add((module.path, names[0]))
            elif names[1:] and "*" in module.imports:
                self._spread.change_anywhere(names[0])

    def _acts_on_imported(self, module: Module, statement: ast.stmt, names: list[str]) -> None:
        self.rerun(module.path)
        attributes = (node for node in statements.header(statement) if isinstance(node, ast.Attribute))
        stored = [node.attr for node in attributes if not isinstance(node.ctx, ast.Load)]
        for name in (*self._object_among([module.original(names[0]), *names[1:-1]]), *stored):
            self._spread.change_anywhere(name)

    def _object_among(self, names: list[str]) -> list[str]:
        """The start of a dotted name, up to the first part that is surely no module."""
        end = next((index for index, name in enumerate(names) if name not in self.modules.by_stem), len(names) - 1)
        return [name for name in names[: end + 1] if name == names[end] or self._is_value(name)]

    def _is_value(self, name: str) -> bool:
        return any(name in values for values in self.record.values.values())

    def _acts_on_library(self, module: Module, statement: ast.stmt) -> None:
        self._spread.everything(f"{module.path}:{statement.lineno} changes a library at import, for every test")


def _left(values: Values) -> Values:
    return {entry.removeprefix(LEFT): value for entry, value in values.items() if entry.startswith(LEFT)}


def _is_a_library_s(module: Module | None, name: str, digests: list[int | None]) -> bool:
    """Whether a name has the same object of a library as before, whose state depends on what else was loaded."""
    return module is not None and 0 not in digests and module.is_from_library(name) and module.is_imported_once(name)


class UnchangedImports(ImportEffects):
    """For finding who can get hold of a value. Nothing has changed, so no import does anything new."""

    def rerun(self, path: str) -> None:
        self._spread.select(self.record.bit(f"file:{path}"))
        self._spread.reload.add(path)
        if path in self.record.values and self._spread.is_first(("rerun", path)):
            self._unreadable_values(path)
            self.left_elsewhere(path)

    def check_arguments(self, path: str, is_input: bool) -> None:
        """A library gets what it got before."""
