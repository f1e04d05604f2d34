"""Tests that share state must run together: one that changed with its readers, and a reader with its writers."""

import re
from collections.abc import Iterator
from functools import cache

from scorecard.packs.python.boot.scorecard_recorder import EVERYONE
from scorecard.packs.python.selection.record import Marks, PythonRecord
from scorecard.selection.record import SESSION, union

_FEW = 3  # A cache with this few fillers is a singleton, and its first filler decides what it holds.
_DESCRIPTIONS = {
    "cache": "the cache `{}`",
    "database": "a database",
    "env": "the variable {}",
    "file": "the file {}",
    "fixture": "the fixture {}",
    "key": "the cache key `{:.60}`",
    "loop": "an event loop",
    "members": "the attributes of {}",
    "name": "`{}`",
}


class Sharing:
    def __init__(self, record: PythonRecord) -> None:
        self._record = record
        self.readers = cache(self._readers)
        self._text = cache(lambda path: b"\n".join(record.source(path).text.splitlines()))

    def widened(self, mask: int) -> int:
        """The mask with the tests of its files and the readers of its caches. The session's bit means all."""
        record = self._record
        for cell in record.names(mask, "cache"):
            mask |= self.readers(f"cache:{cell}")
        for path in record.names(mask, "import"):
            private = path in record.tests_of and record.is_private(path)
            mask |= record.bit(f"file:{path}" if private else SESSION)
        return mask | union(record.tests_of.get(path, 0) for path in record.names(mask, "file"))

    def affected(self, changed: int, before: Marks) -> Iterator[tuple[str, int]]:
        """Cell by cell, the further contexts that read what a changed one leaves behind.

        A test whose marks are still those of `before` affects no reader. Until it has run again, they are.
        """
        record = self._record
        sources = {cell: writers & ~exact for cell, (writers, exact) in record.writers.items()}
        for (cell, test), marks in before.items():
            mask, bit = sources.get(cell, 0), record.bit(test)
            sources[cell] = mask & ~bit if record.marks.get((cell, test)) == marks else mask | bit
        sources |= self._unseen_writers(sources)
        reached, grew = changed, True
        while grew:
            grew = False
            for cell, writers in sources.items():
                if writers & reached and (more := self.widened(self.readers(cell)) & ~reached):
                    reached, grew = reached | more, True
                    yield cell, more

    def needed(self, running: int, unloaded: int) -> Iterator[tuple[str, int]]:
        """Cell by cell, the tests to run and the files to collect for the state that a full run would have.

        `unloaded` holds the imports that the running tests are known not to bring about themselves.
        """
        record = self._record
        tests = record.kind("test")
        by_cell = {cell: writers for cell, (writers, _) in record.writers.items()}
        by_cell |= self._unseen_writers(by_cell)
        grew = bool(running & tests)
        while grew:
            grew = False
            for cell, writers in by_cell.items():
                if cell.startswith("cache:") and writers.bit_count() > _FEW:
                    continue
                importers = record.mask(
                    record.importers.get(path, "") for path in record.names(writers & unloaded, "import")
                )
                more = (writers | importers) & (tests | record.kind("file")) & ~running
                if more and self.readers(cell) & running & tests:
                    yield cell, more
                    running, grew = running | more, True

    def lacking(self, ran: int, absent: int) -> int:
        """Those that ran without an `absent` test that sets state which they read."""
        vouched = ran
        while found := vouched & union(
            self.readers(cell) for cell, writers in self.needed(vouched, 0) if writers & absent
        ):
            vouched &= ~found
        return ran & ~vouched

    def _unseen_writers(self, seen: dict[str, int]) -> dict[str, int]:
        tests = self._record.kind("test")
        return {cell: seen.get(cell, 0) | self.readers(cell) & tests for cell in self._record.unwatched}

    def _readers(self, cell: str) -> int:
        record = self._record
        kind, _, name = cell.partition(":")
        if kind in ("name", "cache"):
            everyone = name.startswith("__") and name.endswith("__") and kind == "cache"
            mask = record.bit(SESSION) if everyone else self._mentioners(name) & ~record.bit(SESSION)
            mask |= record.users(f"cache:{name}")
        elif kind == "members":  # Code that reads a class's attributes without spelling them out.
            mask = self._mentioners(name, rb"\b(?:getattr|hasattr|vars|dir)\(\s*(?:\w+\.)*%b\b|\b%b\.__dict__")
        else:
            keys = [cell, "env:"] if kind == "env" else [cell]
            if kind == "file":
                keys += [f"read:{name}", f"exists:{name}", f"list:{name.rpartition('/')[0]}"]
            mask = union(record.inputs[key][0] for key in keys if key in record.inputs)
        if cell.startswith(EVERYONE) or mask & record.bit(SESSION):
            return record.kind("test")
        return mask & (record.kind("test") | record.kind("file"))

    def _mentioners(self, name: str, pattern: bytes = rb"%b(?<!\w%b)(?!\w)") -> int:
        """Every context that ran a line with the name on it. A pattern that starts with it is sought quickly."""
        name = re.sub(r"^_[A-Za-z]\w*?(?=__\w)", "", name)  # As written, before Python mangles a private name.
        encoded = re.escape(name.encode("utf-8", "replace"))
        word = re.compile(pattern % (encoded, encoded))
        mask = 0
        for path in self._record.mentioning(name):
            lines, text, number, counted = self._record.lines(path), self._text(path), 1, 0
            here = ~self._record.users(f"child:{path}")
            for match in word.finditer(text):
                number += text.count(b"\n", counted, match.start())
                counted = match.start()
                mask |= lines.get(number, 0) & here
        return mask


def described(cell: str) -> str:
    kind, _, name = cell.partition(":")
    return _DESCRIPTIONS.get(kind, "{}").format(name)
