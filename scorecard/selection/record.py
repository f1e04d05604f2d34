"""What each test depended on when it last ran, for one state of the tree. The same for every language.

A *context* is something that ran, named `kind:subject`: `test:ID`, `file:PATH` for the loading of a test file, or
`session` for what every test shares. A language may add kinds. Each context has a *slot*, and a set of contexts is a
*mask*: an integer with the bits of their slots set. Every line and every input maps to the mask of the contexts that
used it, so a selection reads only the files that changed.
"""

import marshal
import re
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, fields, replace
from typing import Any, NamedTuple, Self

from scorecard.git.entries import Entries
from scorecard.git.tree import Tree

Lines = dict[int, int]
"""Line number to mask. A language may give numbers below 1 a meaning of its own."""

SESSION = "session"
_WORD = re.compile(rb"[A-Za-z_\x80-\xff][\w\x80-\xff]*")


class Source(NamedTuple):
    """A project file that ran."""

    reach: int  # The mask of all that ran any of it.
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
    """A language that keeps more adds fields in a subclass. They must hold plain data, and have defaults."""

    environment: str = ""  # A digest of what every test depends on. A record is of no use under another.
    entries: Entries = field(default_factory=dict)  # The tree that it describes.
    slots: dict[str, int] = field(default_factory=dict)  # By context.
    kinds: dict[str, int] = field(default_factory=dict)  # The mask of each kind of context.
    tests_of: dict[str, int] = field(default_factory=dict)  # By test file.
    seconds: dict[str, float] = field(default_factory=dict)  # By test id.
    stale: int = 0  # Contexts that failed, or have not run since a change reached them.
    skipped: int = 0  # Tests that skipped, or failed as expected.
    complete: bool = False  # Every test file has been collected.
    sources: dict[str, tuple[Any, ...]] = field(default_factory=dict)  # By path: the fields of a Source.
    inputs: dict[str, tuple[int, str | None]] = field(default_factory=dict)  # By key: the mask and the fingerprint.
    written: set[str] = field(default_factory=set)  # The files of the tree that tests write to.
    causes: dict[str, int] = field(default_factory=dict)  # Why the last run ran what it did.

    def __post_init__(self) -> None:
        self._lines: dict[str, Lines] = {}
        self._names: dict[int, str] = {}
        self._free: list[int] = []

    def plain(self) -> dict[str, Any]:
        return {item.name: getattr(self, item.name) for item in fields(self)}

    def copy(self) -> Self:
        copies = {
            name: value.copy() for name, value in self.plain().items() if name != "entries" and hasattr(value, "copy")
        }
        return replace(self, **copies)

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
        """The mask of all contexts of one kind."""
        return self.kinds.get(kind, 0)

    def _name(self, slot: int) -> str:
        if not self._names:
            self._names = dict(zip(self.slots.values(), self.slots, strict=True))
        return self._names[slot]

    @property
    def runnable(self) -> int:
        return self.kind("test") | self.kind("file")

    def names(self, mask: int, kind: str) -> list[str]:
        """What the mask's contexts of one kind stand for: test ids, or paths."""
        return [self._name(slot)[len(kind) + 1 :] for slot in slots_of(mask & self.kind(kind))]

    def source(self, path: str) -> Source:
        return Source(*self.sources[path])

    def stamp(self, path: str, ignored: int = 0) -> tuple[int, int] | None:
        """Changes whenever the file's coverage may have. None if nothing ran it."""
        source = self.source(path) if path in self.sources else None
        return (zlib.crc32(source.packed_lines), source.reach & ignored) if source and source.reach else None

    def mentioning(self, word: str) -> list[str]:
        spaced = b" %b " % word.encode("utf-8", "replace")
        return [path for path, (_, words, *_) in self.sources.items() if spaced in words]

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
        described = (
            self.sources[path][1:3] if text is None else (b" %b " % b" ".join(self.words(text)), zlib.compress(text, 1))
        )
        self.sources[path] = union(groups), *described, zlib.compress(marshal.dumps(packed), 1)
        self._lines[path] = lines

    @staticmethod
    def words(text: bytes) -> set[bytes]:
        """What `mentioning` finds a file by."""
        return set(_WORD.findall(text))

    def drop(self, path: str) -> None:
        self.sources.pop(path, None)
        self._lines.pop(path, None)

    def add_lines(self, tree: Tree, ran: Mapping[str, Lines], replaced: int) -> None:
        """Add the lines that a run of `tree` reached. What the contexts in `replaced` ran before is forgotten.

        Each source on record must already have the text that it has in `tree`. Paths that it lacks are left out.
        """
        kept = ~replaced
        for path in ran.keys() | {path for path in self.sources if self.source(path).reach & replaced}:
            if tree.is_file(path):
                lines = {number: mask & kept for number, mask in self.lines(path).items()}
                for number, mask in ran.get(path, {}).items():
                    lines[number] = lines.get(number, 0) | mask
                self.put(path, lines, None if path in self.sources else tree.read(path))

    def add_inputs(self, fingerprint: Callable[[str], str | None], used: Mapping[str, int], replaced: int) -> None:
        """Add the inputs that a run used, as masks by key. What `replaced` used before is forgotten."""
        kept = ~replaced
        self.inputs = {key: (mask & kept, value) for key, (mask, value) in self.inputs.items() if mask & kept}
        for key, users in used.items():
            mask, value = self.inputs.get(key) or (0, fingerprint(key))
            self.inputs[key] = mask | users, value

    def users(self, *keys: str) -> int:
        """The contexts that used any of these inputs."""
        return union(self.inputs[key][0] for key in keys if key in self.inputs)

    def remove(self, mask: int) -> None:
        """Free the slots of contexts that no longer exist, and that nothing refers to."""
        for name in list(map(self._name, slots_of(mask))):
            del self.slots[name]
            self.seconds.pop(name.removeprefix("test:"), None)
        self.stale &= ~mask
        self.skipped &= ~mask
        self.tests_of = {path: tests & ~mask for path, tests in self.tests_of.items() if f"file:{path}" in self.slots}
        self.kinds = {kind: members & ~mask for kind, members in self.kinds.items()}


@dataclass
class Selection:
    """What a change reaches, and why."""

    causes: dict[str, int] = field(default_factory=dict)  # Why, in a user's words, and the contexts that it reaches.
    everything: str | None = None  # Why no part of the record can be used.

    @property
    def mask(self) -> int:
        return union(self.causes.values())

    def add(self, cause: str, mask: int) -> None:
        """A context keeps the first cause that reached it."""
        if mask := mask & ~self.mask:
            self.causes[cause] = self.causes.get(cause, 0) | mask


def summary(causes: Iterable[str]) -> str:
    """The first few causes, for `tests.reason`."""
    listed = list(causes)
    if len(listed) <= 3:
        return "; ".join(listed)
    return f"{listed[0]}; {listed[1]}; {len(listed) - 2} more causes (see `sc why`)"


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
