"""Reading what the recorder wrote during one pytest run, and adding it to the record."""

import marshal
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

from scorecard.git.tree import Tree
from scorecard.packs.python.selection.record import PythonRecord
from scorecard.selection.inputs import OF_THE_TERMINAL, OPAQUE, Fingerprints
from scorecard.selection.record import Lines, mask_of, union

Group = tuple[str, tuple[int, ...]]


class Failure(NamedTuple):
    node: str
    file: str
    line: int
    message: str


@dataclass
class Journal:
    """What the recorder wrote during one run of the tests."""

    groups: dict[Group, list[str]] = field(default_factory=dict)  # Lines of a file, and the contexts that ran them.
    inputs: dict[str, list[str]] = field(default_factory=dict)
    contexts: dict[str, dict[str, Any]] = field(default_factory=dict)
    apart: dict[str, set[str]] = field(default_factory=dict)  # By context: the files that only its children ran.
    writes: list[tuple[list[str], set[str], set[str]]] = field(default_factory=list)
    marks: dict[tuple[str, str], list[int | None]] = field(default_factory=dict)  # By cell and test.
    classes_in: dict[str, set[str]] = field(default_factory=dict)
    collected: dict[str, str] | None = None  # Node id to file. None when collection did not finish.
    failures: dict[str, Failure] = field(default_factory=dict)
    notes: dict[str, set[str]] = field(default_factory=dict)
    tables: dict[str, dict[str, Any]] = field(default_factory=dict)  # Notes that hold a value for each file.
    verdict: str = ""  # What a runner said that failed the run although every test had passed.
    stopped: bool = False

    @property
    def tests(self) -> list[str]:
        return [name[5:] for name in self.contexts if name.startswith("test:")]

    @property
    def is_collected(self) -> bool:
        return self.collected is not None and all(node in self.collected for node in self.failures)

    @property
    def is_clean(self) -> bool:
        """Whether the run came to its end, and all that it ran passed."""
        skipped = any(details.get("skipped") for details in self.contexts.values())
        return "ended" in self.notes and not self.failures and not skipped

    def acquits(self, failure: Failure) -> bool:
        """Whether what failed elsewhere was tried here, and passed."""
        tried = f"test:{failure.node}" if "::" in failure.node else f"file:{failure.file}"
        return self.is_clean and (tried in self.contexts or not failure.node)

    def _take(self, groups: list[Group], kind: str, *values: Any) -> None:
        if kind == "context":
            name, fresh, numbers, inputs, details, apart = values
            groups += fresh
            if name in self.contexts:  # It goes on, as with the teardown of a wide fixture.
                apart = self.apart.get(name, set()).difference(groups[number][0] for number in numbers)
            self.apart[name] = apart
            self.contexts.setdefault(name, {}).update(details)
            for number in numbers:
                self.groups.setdefault(groups[number], []).append(name)
            for key in inputs:
                self.inputs.setdefault(key, []).append(name)
        elif kind == "wrote":
            self.writes.append(values)
        elif kind == "marks":
            for name, (cell, mark) in product(values[0], values[1].items()):
                self.marks.setdefault((cell, name), []).append(mark)
        elif kind == "classes":
            self.classes_in.setdefault(values[0], set()).update(values[1])
        elif kind == "collected":
            self.collected = (self.collected or {}) | dict(values[0])
        elif kind == "failed":
            self.failures.setdefault(values[0][0], Failure(*values[0]))
        elif kind in ("stopped", "written"):
            self.stopped |= kind == "stopped"
        elif isinstance(values[0], dict):
            self.tables.setdefault(kind, {}).update(values[0])
        else:
            self.notes.setdefault(kind, set()).update(values[0])


def read(folder: Path, until_ns: int | None = None) -> Journal:
    """xdist's workers each write a file. With `until_ns`, only what is known to have happened before that time."""
    journal = Journal()
    for file in sorted(folder.glob("*.journal")):
        groups: list[Group] = []
        entries = _entries(memoryview(file.read_bytes()))
        last = "written", file.stat().st_mtime_ns  # The recorder notes the time of each write only with the next.
        for entry in entries if until_ns is None else _before([*entries, last], until_ns):
            journal._take(groups, *entry)
    return journal


def _before(entries: list[tuple[Any, ...]], time_ns: int) -> list[tuple[Any, ...]]:
    """What the tests left replaced is noted only at the end, and may be the doing of any of them."""
    marks = (index for index, (kind, *values) in enumerate(entries) if kind == "written" and values[0] < time_ns)
    end = max(marks, default=0)
    return entries[:end] + [entry for entry in entries[end:] if entry[0] == "patches"]


def _entries(data: memoryview) -> Iterator[tuple[Any, ...]]:
    position = 0
    while (end := position + 4 + int.from_bytes(data[position : position + 4])) <= len(data):  # A kill cuts the last.
        yield marshal.loads(data[position + 4 : end])
        position = end


def merge(
    record: PythonRecord, journal: Journal, tree: Tree, inputs: Fingerprints, *, replaced: int = 0, unseen: int = 0
) -> int:
    """Add a run to the record, and return the mask of the contexts that ran.

    A test, a collection and an import replace what was known of them. The session and the caches only grow,
    since a partial run sees a part of them, unless `replaced` names them. `unseen` holds the tests that were not
    collected on purpose, and their files.
    """
    gone = _update_tests(record, journal, unseen)
    ran = mask_of(map(record.slot, journal.contexts))
    replaced |= gone | ran & (record.kind("test") | record.kind("file") | record.kind("import")) & ~unseen
    _merge_lines(record, journal, tree, replaced)
    record.add_inputs(inputs.of, _used_inputs(record, journal, tree), replaced)
    _merge_writes(record, journal, replaced & ~record.kind("import"))
    _merge_details(record, journal, ran)
    record.written.update(cell[5:] for cell in record.writers if cell.startswith("file:") and cell[5:] in tree)
    failed = record.mask(name for failure in journal.failures.values() for name in _contexts_of(failure, journal))
    record.stale = record.stale & ~ran | failed
    record.failed = record.failed.difference(journal.tests).union(journal.failures)
    skipped = record.mask(name for name, details in journal.contexts.items() if details.get("skipped"))
    record.skipped = record.skipped & ~ran | skipped
    record.database = min(journal.notes.get("database", [record.database]))
    record.remove(gone)
    return ran


def _contexts_of(failure: Failure, journal: Journal) -> list[str]:
    return [f"test:{failure.node}" if failure.node in (journal.collected or ()) else f"file:{failure.file}"]


def _update_tests(record: PythonRecord, journal: Journal, unseen: int) -> int:
    """Learn which tests the collected files hold now. Returns those that no longer exist."""
    files = [name[5:] for name in journal.contexts if name.startswith("file:")]
    if journal.collected is None:
        return 0
    found: dict[str, list[int]] = {file: [] for file in files}
    known = record.kind("test")
    for node, file in journal.collected.items():
        record.slot(f"file:{file}")
        found.setdefault(file, []).append(record.slot(f"test:{node}"))
    before = union(record.tests_of.get(file, 0) for file in found)
    record.tests_of |= {file: mask_of(slots) | record.tests_of.get(file, 0) & unseen for file, slots in found.items()}
    record.stale |= record.kind("test") & ~known
    return before & ~union(record.tests_of.values())


def _merge_lines(record: PythonRecord, journal: Journal, tree: Tree, replaced: int) -> None:
    fresh: dict[str, Lines] = {name[7:]: {} for name in journal.contexts if name.startswith("import:")}
    for (path, numbers), names in journal.groups.items():
        lines, mask = fresh.setdefault(path, {}), record.mask(names)
        for number in numbers:
            lines[number] = lines.get(number, 0) | mask
        if not tree.is_file(path):  # Ignored, or behind a link: any change to it counts.
            journal.inputs.setdefault(f"read:{path}", []).extend(names)
    for path in (path for path in fresh if not tree.is_file(path)):
        journal.inputs.setdefault(f"read:{path}", []).append(f"import:{path}")
    record.add_lines(tree, fresh, replaced)


def _used_inputs(record: PythonRecord, journal: Journal, tree: Tree) -> dict[str, int]:
    """`kept:LIBRARY:KEY` says that a library took an input, and may have kept it for other tests.

    That does not matter for a template whose every use is seen, nor for a file outside git that the run itself writes.
    `child:PATH` says that a test ran a file only in another process.
    """
    used = {}
    for key, names in journal.inputs.items():
        kind, _, subject = key.partition(":")
        if kind in ("kept", "updated"):
            path = subject.split(":", 2)[2]
            is_followed = path in record.sources or f"served:{path}" in journal.inputs
            if not is_followed and (kind == "kept" or path in tree):
                used[f"kept:{subject}"] = record.mask(names)
        else:
            used[key] = record.mask(names)
    for name, paths in journal.apart.items():
        for path in paths if name.startswith("test:") else ():
            used[f"child:{path}"] = used.get(f"child:{path}", 0) | record.bit(name)
    if OPAQUE in used:
        used["package:"] = used[OPAQUE]
    for name in _terminal_variables(record) if "env:" in used else ():
        used[f"env:{name}"] = used.get(f"env:{name}", 0) | used["env:"]
    return used


def _terminal_variables(record: PythonRecord) -> set[str]:
    """Those that the code spells out, and so may read from a copy of the environment."""
    pattern = re.compile(rb" ((?:%b)[A-Z0-9_]*)(?= )" % OF_THE_TERMINAL.encode())
    return {name.decode() for path in record.sources for name in pattern.findall(record.source(path).words)}


def _merge_writes(record: PythonRecord, journal: Journal, replaced: int) -> None:
    """A cache's writer is exact when the code that it ran to fill the cache was followed every time."""
    authors: dict[str, list[str]] = {}
    unfollowed: dict[str, list[str]] = {}
    for names, cells, followed_cells in journal.writes:
        for cell in cells:
            authors.setdefault(cell, []).extend(names)
            if cell not in followed_cells:
                unfollowed.setdefault(cell, []).extend(names)
    _note_unsteady(record, journal)
    record.marks = {key: marks for key, marks in record.marks.items() if not record.bit(key[1]) & replaced}
    record.marks |= {key: marks for key, marks in journal.marks.items() if None not in marks}
    for cell, classes in journal.classes_in.items():
        record.classes_in[cell] = classes.union(record.classes_in.get(cell, ()))
    kept = ~replaced
    record.writers = {
        cell: (mask & kept, exact & kept) for cell, (mask, exact) in record.writers.items() if mask & kept
    }
    for cell, names in authors.items():
        mask, exact = record.writers.get(cell, (0, 0))
        new = record.mask(names)
        record.writers[cell] = mask | new, (exact | new) & ~record.mask(unfollowed.get(cell, ()))


def _note_unsteady(record: PythonRecord, journal: Journal) -> None:
    """A cell that holds a time or a string's hash never has the same marks twice, so it is no use waiting for them."""
    are_same: dict[str, list[bool]] = {}
    for key in journal.marks.keys() & record.marks.keys():
        are_same.setdefault(key[0], []).append(journal.marks[key] == record.marks[key])
    record.unsteady -= are_same.keys()
    record.unsteady |= {cell for cell, same in are_same.items() if same.count(False) > same.count(True)}


def _merge_details(record: PythonRecord, journal: Journal, ran: int) -> None:
    for name, details in journal.contexts.items():
        kind, _, subject = name.partition(":")
        if kind == "test" and "seconds" in details:
            record.seconds[subject] = details["seconds"]
        elif kind == "import":
            first = record.bit(record.importers.get(subject, ""))
            if not first & ~ran:  # Else it is imported sooner in a full run.
                record.importers[subject] = details["importer"]
            if details["values"] is not None:
                record.values[subject] = details["values"]
    record.held |= journal.tables.get("held", {})
    record.fixtures |= journal.tables.get("fixtures", {})
    for field_name in ("plugins", "managed", "unwatched", "modules", "patches"):
        getattr(record, field_name).update(journal.notes.get(field_name, ()))
    record.modules.update(journal.notes.get("loaded", ()))
    record.patterns = sorted(journal.notes.get("patterns") or record.patterns)
    record.collects_any = record.collects_any or bool(journal.notes.get("collectors"))
