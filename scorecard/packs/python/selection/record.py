"""What a Python suite's record holds beyond that of any language.

Its further kinds of context are `import:PATH`, the run of a module's top level, and `cache:NAME`, the code that fills
a cache. The negative of a function's first line marks the tests that are that function, and numbers far below zero are
arcs. A *cell* is a piece of state that outlives a test, known by the name through which code reaches it.
"""

import posixpath
import re
from dataclasses import dataclass, field
from fnmatch import fnmatch

from scorecard.selection.inputs import changed_item
from scorecard.selection.record import SESSION, Record

Marks = dict[tuple[str, str], list[int | None]]
"""By cell and test: digests of what the test left there, where that can be told."""

Values = dict[str, tuple[int | None, tuple[str, ...]]]
"""By name, or `Class.member`: a digest if the value could be read, and the project's classes that it holds."""

Fixtures = dict[str, tuple[str, bool]]
"""By variable: the name that tests ask for, and whether it is autouse."""

STAR_IMPORT = "import_star"


@dataclass
class PythonRecord(Record):
    """The record, with what Python's imports and shared state add to it."""

    writers: dict[str, tuple[int, int]] = field(default_factory=dict)  # By cell: all, and those followed exactly.
    marks: Marks = field(default_factory=dict)
    classes_in: dict[str, set[str]] = field(default_factory=dict)  # By cell: the classes that its marks have met.
    unsteady: set[str] = field(default_factory=set)  # Cells whose marks differ from one run to the next.
    unwatched: set[str] = field(default_factory=set)  # Cells whose every reader counts as a writer.
    importers: dict[str, str] = field(default_factory=dict)  # By file: the context that first imported it.
    apart: set[str] = field(default_factory=set)  # Files that set state at import, and that only some tests import.
    values: dict[str, Values] = field(default_factory=dict)  # By file: what importing it left.
    held: dict[str, set[str]] = field(default_factory=dict)  # By file: the names whose values a library holds.
    plugins: set[str] = field(default_factory=set)  # Conftests, and other files that pytest takes hooks from.
    fixtures: dict[str, Fixtures] = field(default_factory=dict)  # By plugin or test file.
    patches: set[str] = field(default_factory=set)  # The libraries' attributes that tests leave replaced.
    edited: set[str] = field(default_factory=set)  # The edited test files of which some tests are still to run.
    failed: set[str] = field(default_factory=set)  # The tests that failed when they last ran.
    unrecorded: dict[str, str] = field(
        default_factory=dict
    )  # Tests that pass only without the recorder, and their files.
    collects_any: bool = False  # A plugin finds tests in files of its own choice.
    managed: set[str] = field(default_factory=set)  # Classes that a base or a metaclass may look into.
    modules: set[str] = field(default_factory=set)  # The names of all that was imported.
    settings: dict[str, str] = field(default_factory=dict)  # By file: a digest of what pytest reads in it.
    patterns: list[str] = field(default_factory=list)  # pytest's, for the names of test files.
    database: str = (
        ""  # Names the migrated test database that a warm process kept, while that is right for this record.
    )

    @staticmethod
    def words(text: bytes) -> set[bytes]:
        words = Record.words(text)
        if re.search(rb"import\s*\*", text):
            words.add(STAR_IMPORT.encode())
        return words

    def drop(self, path: str) -> None:
        super().drop(path)
        for table in (self.importers, self.values, self.held, self.fixtures):
            table.pop(path, None)

    def why_not_for(self, environment: str) -> str | None:
        """Why the record is of no use in an environment, if so."""
        if environment == self.environment:
            return None
        return f"{changed_item(self.environment, environment) or 'the environment of the tests'} changed"

    @property
    def loaders(self) -> int:
        """The contexts in which modules are imported for all that follows."""
        return self.kind("import") | self.kind("file") | self.bit(SESSION)

    def is_test_file(self, path: str) -> bool:
        return any(fnmatch(path if "/" in each else posixpath.basename(path), each) for each in self.patterns)

    def is_loaded_by_path(self, path: str) -> bool:
        """Whether no import shows who has a module, so that all who ran it may use any of its names."""
        return not (path in self.importers or path in self.tests_of or path in self.plugins)

    def is_private(self, path: str) -> bool:
        """Whether it is a test file that no other file can import. Any mention counts, but as a function's name."""
        if not self.is_test_file(path):
            return False
        used = re.compile(rb"(?<!def )\b%b\b" % re.escape(stem(path).encode("utf-8", "replace")))
        return not any(other != path and used.search(self.source(other).text) for other in self.mentioning(stem(path)))


def stem(path: str) -> str:
    """The name that a module is imported by."""
    folder, name = posixpath.split(path)
    name = name.partition(".")[0]
    return posixpath.basename(folder) if name == "__init__" else name
