"""What each test depended on when it last ran, for one state of the tree.

Every context (a test, the collection of a file, an import, a cache, the session) has a bit. A line, an input or
a cell maps to the mask of the contexts that used it, so a selection reads only the files that changed.
"""

import marshal
import re
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, fields, replace
from typing import Any, NamedTuple

from scorecard.git.tree import Entry

Lines = dict[int, int]
"""Line number to mask. The negative of a function's first line marks the tests that are that function."""

Marks = dict[tuple[str, str], list[int | None]]
"""By cell and test: digests of what the test left there, where that can be told."""

SESSION = "session"
STAR_IMPORT = "import_star"
_WORD = re.compile(rb"[A-Za-z_\x80-\xff][\w\x80-\xff]*")


class Source(NamedTuple):
    """A project file that ran."""

    reach: int
    words: bytes  # Each identifier once, between spaces.
    packed_text: bytes
    packed_lines: bytes

    @property
    def text(self) -> bytes:
        return zlib.decompress(self.packed_text)

    def mentions(self, word: str) -> bool:
        return b" %b " % word.encode("utf-8", "replace") in self.words


@dataclass
class Record:
    environment: str = ""
    entries: dict[str, Entry] = field(default_factory=dict)
    slots: dict[str, int] = field(default_factory=dict)
    kinds: dict[str, int] = field(default_factory=dict)
    tests_of: dict[str, int] = field(default_factory=dict)  # By test file.
    seconds: dict[str, float] = field(default_factory=dict)  # By node id.
    stale: int = 0  # Contexts that failed, or have not run since a change reached them.
    skipped: int = 0  # Tests that skipped, or failed as expected.
    complete: bool = False  # Every test file has been collected.
    sources: dict[str, tuple[Any, ...]] = field(default_factory=dict)
    inputs: dict[str, tuple[int, str | None]] = field(default_factory=dict)  # Mask and fingerprint.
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
    causes: dict[str, int] = field(default_factory=dict)  # Why the last run ran what it did.

    def __post_init__(self) -> None:
        self._lines: dict[str, Lines] = {}
        self._names: dict[int, str] = {}
        self._free: list[int] = []

    def plain(self) -> dict[str, Any]:
        return {item.name: getattr(self, item.name) for item in fields(self)}

    def copy(self) -> "Record":
        return replace(self, **{name: value.copy() for name, value in self.plain().items() if hasattr(value, "copy")})

    def bit(self, name: str) -> int:
        return 1 << self.slots[name] if name in self.slots else 0

    def mask(self, names: Iterable[str]) -> int:
        return mask_of(self.slots[name] for name in names if name in self.slots)

    def slot(self, name: str) -> int:
        """The context's slot, made if it has none."""
        if name not in self.slots:
            if not self._free:
                taken = set(self.slots.values())
                self._free = [slot for slot in reversed(range(2 * len(taken) + 64)) if slot not in taken]
            slot = self.slots[name] = self._free.pop()
            kind = name.partition(":")[0]
            self.kinds[kind] = self.kind(kind) | 1 << slot
            if self._names:
                self._names[slot] = name
        return self.slots[name]

    def kind(self, kind: str) -> int:
        """The mask of all tests, files, imports or caches."""
        return self.kinds.get(kind, 0)

    def _name(self, slot: int) -> str:
        if not self._names:
            self._names = dict(zip(self.slots.values(), self.slots, strict=True))
        return self._names[slot]

    @property
    def runnable(self) -> int:
        return self.kind("test") | self.kind("file")

    def names(self, mask: int, kind: str) -> list[str]:
        """What the mask's contexts of one kind stand for: node ids, or paths."""
        return [self._name(slot)[len(kind) + 1 :] for slot in slots_of(mask & self.kind(kind))]

    def source(self, path: str) -> Source:
        return Source(*self.sources[path])

    def mentioning(self, word: str) -> list[str]:
        return [path for path in self.sources if self.source(path).mentions(word)]

    def lines(self, path: str) -> Lines:
        if path not in self._lines:
            groups = marshal.loads(zlib.decompress(self.source(path).packed_lines)) if path in self.sources else []
            masks = ((int.from_bytes(packed, "little"), lines) for packed, lines in groups)
            self._lines[path] = {line: mask for mask, lines in masks for line in lines}
        return self._lines[path]

    def put(self, path: str, lines: Lines, text: bytes | None = None) -> None:
        """Store a file's lines, and its text if that is new."""
        groups: dict[int, list[int]] = {}
        for line, mask in lines.items():
            if mask:
                groups.setdefault(mask, []).append(line)
        packed = [(mask.to_bytes((mask.bit_length() + 7) // 8, "little"), numbers) for mask, numbers in groups.items()]
        described = self.sources[path][1:3] if text is None else (_words(text), zlib.compress(text, 1))
        self.sources[path] = union(groups), *described, zlib.compress(marshal.dumps(packed), 1)
        self._lines[path] = lines

    def drop(self, path: str) -> None:
        for table in (self.sources, self._lines, self.importers):
            table.pop(path, None)

    def remove(self, mask: int) -> None:
        """Free the slots of contexts that no longer exist, and that nothing refers to."""
        for name in list(map(self._name, slots_of(mask))):
            del self.slots[name]
            self.seconds.pop(name.removeprefix("test:"), None)
        self.stale &= ~mask
        self.skipped &= ~mask
        self.tests_of = {path: tests & ~mask for path, tests in self.tests_of.items() if f"file:{path}" in self.slots}
        self.kinds = {kind: members & ~mask for kind, members in self.kinds.items()}


def _words(text: bytes) -> bytes:
    words = set(_WORD.findall(text)) | ({STAR_IMPORT.encode()} if re.search(rb"import\s*\*", text) else set())
    return b" %b " % b" ".join(words)


def union(masks: Iterable[int]) -> int:
    total = 0
    for mask in masks:
        total |= mask
    return total


def mask_of(slots: Iterable[int]) -> int:
    """Setting bits one by one in an integer would copy it each time."""
    listed = list(slots)
    packed = bytearray(max(listed, default=0) // 8 + 1)
    for slot in listed:
        packed[slot >> 3] |= 1 << (slot & 7)
    return int.from_bytes(packed, "little")


def slots_of(mask: int) -> Iterator[int]:
    digits = bin(mask)[:1:-1]
    slot = digits.find("1")
    while slot >= 0:
        yield slot
        slot = digits.find("1", slot + 1)
