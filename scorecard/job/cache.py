"""`.sc/`: what makes the next run faster. Losing or damaging any of it costs only time."""

import hashlib
import os
import threading
from collections import Counter
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

from scorecard.base import stored
from scorecard.base.files import write_atomically
from scorecard.base.locks import held

FOLDER = ".sc"
LAST_REPORT = "last-scorecard.json"
MOST_OF_A_KIND = 2000
MOST_FOLDER_BYTES = 1 << 30

_ESCAPES = {ord(character): f"%{ord(character):02X}" for character in '%/\\:*?"<>|'}


class Cache:
    """Any number of runs read it. The first that wants to write is the only one that does, until it ends."""

    def __init__(self, home: Path, *, trusted: bool = True) -> None:
        """An untrusted cache, such as one that came with a checkout, is neither read nor written."""
        self._home = home
        self._entries = home / "cache"
        self._guard = threading.Lock()
        self._until_closed = ExitStack()
        self._temporary: Path | None = None
        self._writes: bool | None = None
        self._used: set[str] = set()
        self._grew = False
        self._usable = trusted and not home.is_symlink() and not self._entries.is_symlink() and self._prepare()

    def _prepare(self) -> bool:
        ignore = self._home / ".gitignore"
        try:
            self._entries.mkdir(parents=True, exist_ok=True)
            if not os.path.lexists(ignore):
                write_atomically(ignore, b"*\n")
        except OSError:
            return False
        return True

    def load(self, name: str) -> Any:
        """What was stored under the name, or None."""
        return stored.load(self._entry(name)) if self._usable else None

    def store(self, name: str, value: Any) -> None:
        """Keep plain data: numbers, strings, bytes and the built-in containers."""
        if self._may_write() and not (file := self._entry(name)).is_symlink():
            with suppress(OSError):
                self._grew |= not file.exists()
                stored.save(file, value)

    def save_report(self, data: bytes) -> None:
        file = self._home / LAST_REPORT
        if self._usable and not file.is_symlink():
            try:
                write_atomically(file, data)
            except OSError:
                with suppress(OSError):
                    file.unlink()  # An earlier run's report must not be taken for this one's.

    def folder(self, name: str) -> Path:
        """A folder for a tool's own cache."""
        if self._may_write() and not (folder := self._entry(name)).is_symlink():
            with suppress(OSError):
                folder.mkdir(exist_ok=True)
                if stored.has_room(folder):
                    return folder
        return self.temporary()

    def temporary(self) -> Path:
        """A new, empty folder that lasts until the run ends."""
        import tempfile

        from scorecard.base import cleanup

        with self._guard:
            if self._temporary is None:
                self._temporary = cleanup.temporary_folder()
                self._until_closed.callback(cleanup.remove, self._temporary)
        return Path(tempfile.mkdtemp(dir=self._temporary))

    def close(self) -> None:
        with self._guard, self._until_closed, suppress(OSError):
            writes, self._writes = self._writes, False
            if writes:
                self._prune(daily=stored.is_due(self._entries / ".pruned"))

    def _may_write(self) -> bool:
        """A tool's folder and the entries that describe it must come from one run."""
        with self._guard:
            if self._writes is None:
                self._writes = False
                with suppress(OSError):
                    self._writes = self._usable and self._until_closed.enter_context(held(self._entries / ".lock", 0))
            return self._writes

    def _entry(self, name: str) -> Path:
        escaped = name.translate(_ESCAPES)
        if len(os.fsencode(escaped)) > 120:  # File systems limit a name, and Windows the whole path.
            escaped = f"{escaped[:24]}-{hashlib.sha256(os.fsencode(name)).hexdigest()[:32]}"
        self._used.add(escaped)
        return self._entries / escaped

    def _prune(self, *, daily: bool) -> None:
        """Entries are named after files and projects, which come and go. The kind is a name's first word."""
        for name in list(self._used):
            with suppress(OSError):
                os.utime(self._entries / name)
        if not (daily or self._grew):
            return
        kinds: Counter[str] = Counter()
        for age, path in sorted((stored.age(path), path) for path in self._entries.iterdir()):
            kinds[kind := path.name.partition("-")[0]] += 1
            surplus = path.name not in self._used and (kinds[kind] > MOST_OF_A_KIND or age > stored.UNUSED_SECONDS)
            half_written = path.name.startswith(".") and path.suffix == ".tmp"
            if surplus or half_written or (daily and _size(path) > MOST_FOLDER_BYTES):
                _remove(path)
        for path in self._home.glob(".*.tmp"):
            if stored.age(path) > stored.DAY:
                _remove(path)


def _size(top: Path) -> int:
    return sum(os.lstat(os.path.join(folder, name)).st_size for folder, _, names in os.walk(top) for name in names)


def _remove(path: Path) -> None:
    from scorecard.job.checkout.copies import remove

    with suppress(OSError):
        remove(path)
