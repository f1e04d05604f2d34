"""Bringing the record up to the judged tree, and finding what that change can reach."""

import ast
import posixpath
import re
import warnings
from dataclasses import dataclass, field

from scorecard.git.tree import differing
from scorecard.job import Job
from scorecard.packs.python.selection import edits, names, pytest_settings, statements
from scorecard.packs.python.selection.record import Marks, PythonRecord
from scorecard.packs.python.selection.sharing import Sharing, described
from scorecard.packs.python.syntax import UNPARSABLE, parse
from scorecard.selection.inputs import Fingerprints
from scorecard.selection.record import SESSION, Selection, union

# Files for people, other languages and other tools, which no test can depend on unless it is seen to read them.
_FOR_PEOPLE = re.compile(
    r"\.(?:md|mdx|markdown|rst|adoc|png|jpe?g|gif|svg|ico|webp|pdf|pyi|pyc|cff)$"
    r"|\.(?:[cm]?[jt]sx?|vue|svelte|s?css|go|java|kt|cs|php|rb|swift)$"
    r"|(?:^|/)(?:docs?|changelog(?:\.d)?|changes|news|\.github|\.gitlab|\.circleci|\.ci|\.vscode|\.idea|\.claude|\.cursor)/"
    r"|(?:^|/)(?:README|LICEN[CS]E|COPYING|NOTICE|AUTHORS|CONTRIBUT|CHANGE|HISTORY|NEWS|CODEOWNERS|Dockerfile)[^/]*$"
    r"|(?:^|/)(?:\.git\w+|\.gitlab-ci\.yml|\.editorconfig|\.pre-commit-config\.yaml|\.?readthedocs\.ya?ml|mkdocs\.yml"
    r"|\.dockerignore|\.flake8|\.?ruff\.toml|\.?mypy\.ini|\.?pylintrc|analyzer\.toml|MANIFEST\.in|py\.typed)$"
)
# These say how to build or install the project. Elsewhere than at its top, one may be a sample that native code reads.
_FOR_INSTALLERS = re.compile(
    r"(?:GNU)?[Mm]akefile|\.?[Jj]ustfile|Taskfile\.ya?ml|Pipfile(?:\.lock)?|(?:uv|poetry|pdm|pixi)\.lock"
    r"|(?:requirements/[\w.-]+|[\w.-]*(?:requirements|constraints)[\w.-]*)\.(?:txt|in)"
    r"|\.?codecov\.ya?ml|\.python-version|\.mailmap"
)


@dataclass
class PythonSelection(Selection):
    recollect: set[str] = field(default_factory=set)  # Files whose list of tests may have changed, or that must load.
    changed: list[str] = field(default_factory=list)  # Since the run on record.
    edited: set[str] = field(default_factory=set)
    marks: Marks = field(default_factory=dict)  # From before the change, of the tests that are sure to run again.
    must_start: bool = False  # pytest must run, even if only to import or collect.


def advance(record: PythonRecord, job: Job, inputs: Fingerprints) -> PythonSelection:
    """Changes the record to describe the job's tree. It is of no further use when everything must run."""
    return _Advance(record, job, inputs).run()


def spread_state(record: PythonRecord, selection: PythonSelection) -> None:
    """Add the tests that read what the selected ones leave behind."""
    for cell, mask in Sharing(record).affected(selection.mask, selection.marks):
        selection.add(f"shares {described(cell)} with an affected test", mask)


class _Advance:
    def __init__(self, record: PythonRecord, job: Job, inputs: Fingerprints) -> None:
        self._record = record
        self._job = job
        self._inputs = inputs
        self._selection = PythonSelection(must_start=not record.complete)
        self._found: list[tuple[str, int]] = []
        self._definitions: list[tuple[str, list[edits.Definition], set[str]]] = []

    def run(self) -> PythonSelection:
        record, selection = self._record, self._selection
        changed = selection.changed = list(differing(record.entries, self._job.tree.entries()))
        self._found += [(cause, mask) for _, cause, mask in self._inputs.refresh(record)]
        for path in changed:
            if not selection.everything:
                self._file(path)
        record.entries = dict(self._job.tree.entries())
        if changed:
            self._depending("opaque", "starts a program whose inputs cannot be seen")
        if not selection.everything:
            self._follow_definitions()
            self._found.append(("failed, or did not finish, last time", record.stale))
            self._settle()
        return selection

    def _settle(self) -> None:
        record, selection, sharing = self._record, self._selection, Sharing(self._record)
        for cause, mask in self._found:
            widened = sharing.widened(mask)
            if widened & record.bit(SESSION):
                selection.everything = f"{cause}, and every test can depend on it"
                return
            selection.add(cause, widened)
        uncertain = selection.recollect.union(record.names(selection.mask, "file"))
        may_vanish = union(record.tests_of.get(path, 0) for path in uncertain) & selection.mask
        selection.marks = {key: marks for key, marks in record.marks.items() if not record.bit(key[1]) & may_vanish}
        spread_state(record, selection)

    def _shown(self, path: str) -> str:
        return path.removeprefix(self._job.change.prefix)

    def _depending(self, key: str, cause: str) -> None:
        if key in self._record.inputs:
            self._found.append((cause, self._record.inputs[key][0]))

    def _file(self, path: str) -> None:
        record, tree = self._record, self._job.tree
        if pytest_settings.is_settings(self._job, path):
            self._settings(path)
        elif path in record.sources and path.endswith(".py") and tree.is_file(path):
            self._edited(path)
        elif path in record.sources or path in record.tests_of:
            self._replaced(path)
        elif not path.endswith(".py"):
            self._data(path)
        elif path in tree:
            self._unloaded_module(path)

    def _settings(self, path: str) -> None:
        """A plugin that reads its own section is seen to. pytest must still start: it may refuse the file."""
        self._selection.must_start = True
        if pytest_settings.fingerprints(self._job).get(path) != self._record.settings.get(path):
            self._selection.everything = f"pytest's settings in {self._shown(path)} changed"

    def _replaced(self, path: str) -> None:
        record = self._record
        reach = record.source(path).reach if path in record.sources else 0
        verb = "changed" if path in self._job.tree else "was deleted"
        self._found.append((f"{self._shown(path)} {verb}", reach | record.mask([f"file:{path}", f"import:{path}"])))
        if path in record.by_library and not names.is_test_file(record, path):
            self._found.append((f"{self._shown(path)} {verb}", record.bit(SESSION)))
        self._selection.must_start = self._selection.must_start or path in self._job.tree
        record.drop(path)

    def _data(self, path: str) -> None:
        record = self._record
        suffix = posixpath.splitext(path)[1]
        is_collectable = names.is_test_file(record, path) or any(
            each.endswith(suffix or "/") for each in record.tests_of
        )
        if path in self._job.tree and is_collectable:
            self._selection.must_start = True
        if f"read:{path}" in record.inputs or _FOR_PEOPLE.search(path) or not path.startswith(self._job.prefix):
            return
        if not _FOR_INSTALLERS.fullmatch(path.removeprefix(self._job.prefix)):
            self._selection.everything = f"{self._shown(path)} changed, and its use is unknown"

    def _unloaded_module(self, path: str) -> None:
        """No run has loaded this file. A new one may be a test, or take the place of something that was imported."""
        record, name = self._record, names.stem(path)
        if path in record.entries and name != "conftest":
            self._selection.must_start = self._selection.must_start or names.is_test_file(record, path)
            return
        self._selection.edited.add(path)
        self._selection.must_start = self._selection.must_start or path.startswith(self._job.prefix)
        self._depending(f"module:{name}", f"{self._shown(path)} was added")
        folder = posixpath.dirname(path)
        in_package = posixpath.join(folder, "__init__.py") in record.entries
        same_name = [other for other in record.sources if names.stem(other) == name]
        shadows = f"{folder}.py" in same_name or (not in_package and (name in record.modules or bool(same_name)))
        adopts = path.endswith("__init__.py") and any(other.startswith(f"{folder}/") for other in record.sources)
        if name in ("conftest", "sitecustomize") or shadows or adopts:
            self._selection.everything = f"{self._shown(path)} is new to the tests, and may change what they import"

    def _edited(self, path: str) -> None:
        record, job = self._record, self._job
        old_text, new_text = record.source(path).text, job.tree.read(path)
        old, new = parse(old_text, job), parse(new_text, job)
        if old is None or new is None or _coding(old_text) != _coding(new_text):
            self._replaced(path)
            return
        try:
            edit = edits.compare(old, old_text, new, new_text, record.lines(path), record.kind("test"))
        except RecursionError:
            self._replaced(path)
            return
        record.put(path, edit.lines, new_text)
        self._found += [(f"{self._shown(path)}:{line} changed", mask) for line, mask in edit.reached.items()]
        if edit.touched:
            self._selection.edited.add(path)
        if edit.definitions:
            self._definitions.append((path, edit.definitions, _imports(old) & _imports(new)))
        if edit.definitions or (edit.touched and not any(edit.reached.values()) and _may_not_load(new_text)):
            self._must_load(path)

    def _must_load(self, path: str) -> None:
        """Even a definition that nothing uses can make its module's import fail."""
        record = self._record
        importer = record.importers.get(path) or (f"file:{path}" if path in record.tests_of else None)
        self._selection.must_start = True
        self._selection.recollect.add(path)
        if importer and importer.startswith("file:"):
            self._selection.recollect.add(importer[5:])
        elif importer != SESSION:
            loaders = record.bit(importer) if importer else record.source(path).reach & record.kind("test")
            self._found.append((f"imports {self._shown(path)}", loaders))

    def _follow_definitions(self) -> None:
        if not self._definitions:
            return
        spread = names.Spread(self._record, lambda text: parse(text, self._job))
        for path, definitions, imports in self._definitions:
            spread.changed(path, definitions, imports)
            self._found.append((f"a definition in {self._shown(path)} changed", spread.finish()))
        self._selection.recollect |= spread.recollect
        for path in spread.reload:
            self._must_load(path)


def _imports(module: ast.Module) -> set[str]:
    return {name for statement in module.body for name, _, _ in statements.imported(statement)}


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
