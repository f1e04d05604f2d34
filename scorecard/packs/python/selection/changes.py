"""Bringing the record up to the judged tree, and finding what that change can reach."""

import ast
import posixpath
import re
import warnings
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import NamedTuple

from scorecard.git.entries import differing
from scorecard.job import Job
from scorecard.packs.python.selection import definitions, edits, pytest_settings
from scorecard.packs.python.selection.files import UnseenReaders
from scorecard.packs.python.selection.modules import Module, Modules
from scorecard.packs.python.selection.names import Spread
from scorecard.packs.python.selection.record import Marks, PythonRecord, stem
from scorecard.packs.python.selection.sharing import Sharing, described
from scorecard.packs.python.syntax import DEFINITIONS, UNPARSABLE, blocks, parse, span
from scorecard.selection.inputs import OPAQUE, Fingerprints
from scorecard.selection.record import SESSION, Lines, Selection, union

STALE = "failed, or did not finish, last time"
_SETS_EXIT_STATUS = re.compile(rb"\.(?:exitstatus|testsfailed) *\+?= ")


@dataclass
class PythonSelection(Selection):
    """The selection, with the files that must be collected or imported again."""

    recollect: set[str] = field(default_factory=set)  # Test files to collect whole.
    changed: list[str] = field(default_factory=list)  # Since the run on record.
    edited: set[str] = field(default_factory=set)
    marks: Marks = field(default_factory=dict)  # From before the change, of the tests that are sure to run again.
    must_start: bool = False  # The runner must start, even if only to import or collect.
    reloads: dict[str, str] = field(default_factory=dict)  # Modules whose values are to be compared, and why.


def spread_state(record: PythonRecord, selection: PythonSelection) -> None:
    """Add the tests that read what the selected ones leave behind."""
    for cell, mask in Sharing(record).affected(selection.mask, selection.marks):
        selection.add(f"shares {described(cell)} with an affected test", mask)


class _Edited(NamedTuple):
    """A changed module, as the record had it."""

    old: Module
    old_lines: Lines
    edit: edits.Edit | None  # None for a file that is gone, or cannot be compared.


class Selector:
    """Changes a record to describe the job's tree. The record is of no further use when everything must run."""

    def __init__(self, record: PythonRecord, job: Job, inputs: Fingerprints) -> None:
        self._record = record
        self._job = job
        self._inputs = inputs
        self.selection = PythonSelection(must_start=not record.complete)
        self._modules = Modules(record, partial(parse, job=job))
        self._spread = Spread(record, self._modules)
        self._found: list[tuple[str, int]] = []
        self._edited: list[_Edited] = []
        self._data: list[str] = []
        self._loaded: set[str] = set()

    def select(self) -> PythonSelection:
        record, selection = self._record, self.selection
        changed = selection.changed = list(differing(record.entries, self._job.tree.entries()))
        self._found += [(cause, mask | self._served(key)) for key, cause, mask in self._inputs.refresh(record)]
        for path in changed:
            if not selection.everything:
                self._file(path)
        record.entries = self._job.tree.entries()
        if changed:
            self._found.append(("starts a program whose inputs cannot be seen", record.users(OPAQUE)))
        self._found.append((STALE, record.stale))
        if not selection.everything:
            self._follow()
        if not selection.everything:
            self._settle()
        return selection

    def take_dropped(self) -> set[str]:
        """The libraries' modules that the next run must load by itself, or else what they did to others is undone."""
        dropped, self._spread.dropped = self._spread.dropped, set()
        return dropped

    @property
    def unlinked(self) -> set[str]:
        return self._spread.unlinked

    def compare(self, before: PythonRecord) -> None:
        """After a run: go on from the values that its imports left other than `before` has them."""
        record, spread = self._record, self._spread
        for path in [path for path in record.importers if path not in before.importers and path in record.sources]:
            spread.imports.first_loaded(path)
            self._take(f"{self._shown(path)} is now imported")
        for path, cause in list(self.selection.reloads.items()):
            if path in record.sources and not record.stale & record.bit(f"import:{path}"):
                del self.selection.reloads[path]
                for name in spread.imports.compare(path, before.values.get(path, {}), before.fixtures.get(path, {})):
                    self._take(f"{cause}, which gave `{name}` of {self._shown(path)} another value")
                self._take(cause)

    def _served(self, key: str) -> int:
        """Whom a library may give an input from its cache: all tests, unless only some test files import it."""
        record, mask = self._record, 0
        if key.startswith("exists:") and key[7:] not in self._job.tree:  # Files that runs leave come and go.
            return 0
        for library in self._keepers.get(key, ()):
            files = record.mentioning(library) if library else []
            is_local = files and all(path in record.tests_of and record.is_private(path) for path in files)
            mask |= record.mask(f"file:{path}" for path in files) if is_local else record.bit(SESSION)
        return mask

    @cached_property
    def _keepers(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        record = self._record
        kept = (key for key in record.inputs if key.startswith("kept:") and record.users(key) & record.bit(SESSION))
        for _, library, key in (key.split(":", 2) for key in kept):  # A child process keeps nothing for other tests.
            found.setdefault(key, []).append(library)
        return found

    def _shown(self, path: str) -> str:
        return path.removeprefix(self._job.change.prefix)

    def _take(self, cause: str) -> None:
        """Give a cause to all that the spread has reached since the last call."""
        record, selection, spread = self._record, self.selection, self._spread
        mask = Sharing(record).widened(spread.finish())
        if mask & record.bit(SESSION):
            spread.everything("every test can depend on it")
        if spread.why_all:
            selection.everything = selection.everything or f"{cause}, and {spread.why_all}"
            return
        selection.add(cause, mask)
        spread.redefined |= union(record.tests_of.get(path, 0) for path in record.names(mask, "file"))
        selection.recollect |= spread.recollect
        spread.recollect = set()
        selection.must_start |= bool(spread.dropped)
        for path in sorted(spread.reload - self._loaded):
            self._must_load(path, cause)
        selection.marks = self._comparable(selection.marks)

    def _comparable(self, marks: Marks) -> Marks:
        """Those that can show, after a run, that a test leaves what it did before.

        A mark has a class by its name alone, and says nothing of when the test runs.
        """
        record, spread = self._record, self._spread
        names = {name for _, name in spread.changed}
        cells = {cell for cell, classes in record.classes_in.items() if not names.isdisjoint(classes)}
        cells |= record.unsteady
        kept = (key for key in marks if key[0] not in cells and not record.bit(key[1]) & spread.redefined)
        return {key: marks[key] for key in kept}

    def _follow(self) -> None:
        for edited in self._edited:
            self._follow_edit(edited)
        for cause, mask in self._found:
            self._spread.reach(mask, is_input=True)
            self._take(cause)
        for path in self._data:
            self._unseen.follow(path)
            self._take(f"{self._shown(path)} {'changed' if path in self._job.tree else 'was deleted'}")

    @cached_property
    def _unseen(self) -> UnseenReaders:
        return UnseenReaders(self._spread, self._job)

    def _follow_edit(self, edited: _Edited) -> None:
        spread, old, edit = self._spread, edited.old, edited.edit
        shown, new = self._shown(old.path), self._modules.get(old.path) if edit else None
        if edit and edit.definitions and self._record.is_loaded_by_path(old.path):
            spread.reach(union(edited.old_lines.values()) & self._record.loaders)
        if edit and new:
            for what, line in definitions.follow(spread, old, new, edit.definitions):
                self._take(f"{what} ({shown}:{line})")
            for line, mask in edit.reached.items():
                if imports := mask & self._record.kind("import"):
                    spread.imports.check_library_calls(
                        old, {line for line, ran in edited.old_lines.items() if ran & imports}
                    )
                spread.reach(mask)
                spread.reach_instances(new, line, mask)
                inside = _enclosing(new.tree.body, line)
                self._take(f"{shown}:{line} changed" + (f", in `{'.'.join(inside)}`" if inside else ""))
        for name in definitions.dropped_imports(spread, old, edited.old_lines, new):
            self._take(f"{shown} no longer imports {name}")

    def _settle(self) -> None:
        record, selection = self._record, self.selection
        selection.marks = self._comparable(record.marks)
        spread_state(record, selection)
        judges = (path for path in record.plugins if path in record.sources)
        judge = next((path for path in judges if _SETS_EXIT_STATUS.search(record.source(path).text)), None)
        if judge and (selection.mask or selection.must_start):
            selection.everything = f"{self._shown(judge)} judges the run as a whole"

    def _file(self, path: str) -> None:
        record, tree = self._record, self._job.tree
        if pytest_settings.is_settings(self._job, path):
            self._settings(path)
        elif path in record.sources and path.endswith(".py") and tree.is_file(path):
            self._edit(path)
        elif path in record.sources or path in record.tests_of:
            self._replaced(path)
        elif not path.endswith(".py"):
            self._data.append(path)
            self._may_hold_tests(path)
        elif path in tree:
            self._unloaded_module(path)

    def _settings(self, path: str) -> None:
        """A plugin that reads its own section is seen to."""
        now = pytest_settings.fingerprints(self._job).get(path)
        if now != self._record.settings.get(path):
            self.selection.everything = f"pytest's settings in {self._shown(path)} changed"

    def _replaced(self, path: str) -> None:
        record = self._record
        reach = record.source(path).reach if path in record.sources else 0
        cause = f"{self._shown(path)} {'changed' if path in self._job.tree else 'was deleted'}"
        mask = reach | record.mask([f"file:{path}", f"import:{path}"])
        if not path.endswith(".py"):
            self._data.append(path)
        elif path in record.plugins or (path in record.importers and not record.is_private(path)):
            mask |= record.bit(SESSION)
        if path.endswith(".py") and path in record.sources and (old := parse(record.source(path).text, self._job)):
            self._edited.append(_Edited(Module(path, old, self._modules), record.lines(path), None))
        self._found.append((cause, mask & ~record.bit(f"import:{path}")))
        self.selection.must_start = self.selection.must_start or (path in self._job.tree and path.endswith(".py"))
        if path.endswith(".py") or path not in self._job.tree:
            record.drop(path)
        elif path in record.sources:
            record.put(path, {1: reach}, self._job.tree.read(path))

    def _may_hold_tests(self, path: str) -> None:
        record, suffix = self._record, posixpath.splitext(path)[1]
        is_like_others = any(each.endswith(suffix or "/") for each in record.tests_of)
        if path in self._job.tree and (record.collects_any or record.is_test_file(path) or is_like_others):
            self.selection.must_start = True

    def _unloaded_module(self, path: str) -> None:
        """No run has loaded this file. A new one may be a test, or take the place of something that was imported."""
        record, selection, name = self._record, self.selection, stem(path)
        if path in record.entries and name != "conftest":
            selection.must_start = selection.must_start or record.is_test_file(path)
            return
        selection.edited.add(path)
        selection.must_start = selection.must_start or path.startswith(self._job.prefix)
        self._found.append((f"{self._shown(path)} was added", record.users(f"module:{name}")))
        folder = posixpath.dirname(path)
        same_name = [other for other in record.sources if name in other and stem(other) == name]
        is_taken = name in record.modules or not all(map(self._is_in_package, same_name))
        shadows = f"{folder}.py" in same_name or (
            is_taken and posixpath.join(folder, "__init__.py") not in record.entries
        )
        adopts = path.endswith("__init__.py") and any(other.startswith(f"{folder}/") for other in record.sources)
        if name in ("conftest", "sitecustomize") or shadows or adopts:
            selection.everything = f"{self._shown(path)} is new to the tests, and may change what they import"

    def _is_in_package(self, path: str) -> bool:
        """Whether a module, or the package that the file starts, is imported by a dotted name."""
        folder = posixpath.dirname(path.removesuffix("/__init__.py"))
        return posixpath.join(folder, "__init__.py") in self._record.entries

    def _edit(self, path: str) -> None:
        record, job = self._record, self._job
        old_text, new_text = record.source(path).text, job.tree.read(path)
        old, new = parse(old_text, job), parse(new_text, job)
        if old is None or new is None or _coding(old_text) != _coding(new_text):
            self._replaced(path)
            return
        lines = record.lines(path)
        try:
            edit = edits.compare(old, old_text, new, new_text, lines, record.kind("test"))
        except RecursionError:
            self._replaced(path)
            return
        record.put(path, edit.lines, new_text)
        self._modules.parsed[path] = Module(path, new, self._modules)
        if edit.touched:
            self.selection.edited.add(path)
            self._edited.append(_Edited(Module(path, old, self._modules), lines, edit))
        if edit.touched and not any(edit.reached.values()) and _may_not_load(new_text):
            self._spread.reload.add(path)

    def _must_load(self, path: str, cause: str) -> None:
        """Even a definition that nothing uses can make its module's import fail."""
        record, selection = self._record, self.selection
        self._loaded.add(path)
        if path not in record.sources:
            return
        importer = record.importers.get(path) or (f"file:{path}" if path in record.tests_of else None)
        selection.must_start = True
        selection.reloads[path] = cause
        selection.recollect.add(path)
        record.stale |= record.bit(f"import:{path}")  # Until it has been compared.
        if importer and importer.startswith("file:"):
            selection.recollect.add(importer[5:])
        elif importer != SESSION and path not in record.plugins:
            loaders = record.bit(importer) if importer else record.source(path).reach & record.kind("test")
            selection.add(f"{cause}, and this test imports {self._shown(path)}", loaders)


def _enclosing(block: list[ast.stmt], line: int) -> list[str]:
    """The names of the classes and functions around a line."""
    for statement in block:
        if line in span(statement):
            inner = [name for each in blocks(statement) for name in _enclosing(each, line)]
            return [statement.name, *inner] if isinstance(statement, DEFINITIONS) else inner
    return []


def _may_not_load(text: bytes) -> bool:
    """The compiler may refuse a function that nothing calls, or warn of it where warnings are errors."""
    try:
        with warnings.catch_warnings(action="error"):
            compile(text, "<source>", "exec", dont_inherit=True)
    except UNPARSABLE:
        return True
    return False


def _coding(text: bytes) -> list[bytes]:
    return re.findall(rb"coding[:=]\s*([-\w.]+)", b"\n".join(text.split(b"\n", 2)[:2]))
