"""What a Python suite's record holds beyond that of any language.

Its further kinds of context are `import:PATH`, the run of a module's top level, and `cache:NAME`, the code that fills
a cache. The negative of a function's first line marks the tests that are that function. A *cell* is a piece of state
that outlives a test, known by the name through which code reaches it.
"""

import re
from dataclasses import dataclass, field

from scorecard.selection.record import Record

Marks = dict[tuple[str, str], list[int | None]]
"""By cell and test: digests of what the test left there, where that can be told."""

STAR_IMPORT = "import_star"


@dataclass
class PythonRecord(Record):
    writers: dict[str, tuple[int, int]] = field(default_factory=dict)  # By cell: all, and those followed exactly.
    marks: Marks = field(default_factory=dict)
    unwatched: set[str] = field(default_factory=set)  # Cells whose every reader counts as a writer.
    importers: dict[str, str] = field(default_factory=dict)  # By file: the context that first imported it.
    apart: set[str] = field(default_factory=set)  # Files that set state at import, and that only some tests import.
    by_library: set[str] = field(default_factory=set)  # Files that a library loads and inspects.
    managed: set[str] = field(default_factory=set)  # Names of classes that are reachable without being named.
    modules: set[str] = field(default_factory=set)  # Top-level names of all that was imported.
    settings: dict[str, str] = field(default_factory=dict)  # By file: a digest of what pytest reads in it.
    patterns: list[str] = field(default_factory=list)  # pytest's, for the names of test files.

    @staticmethod
    def words(text: bytes) -> set[bytes]:
        words = Record.words(text)
        if re.search(rb"import\s*\*", text):
            words.add(STAR_IMPORT.encode())
        return words

    def drop(self, path: str) -> None:
        super().drop(path)
        self.importers.pop(path, None)
