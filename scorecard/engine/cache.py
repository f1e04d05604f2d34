"""`.sc/`: what makes the next run faster. Losing or damaging any of it costs only time."""

import marshal
import shutil
import tempfile
import zlib
from contextlib import suppress
from pathlib import Path
from typing import Any

from scorecard import __version__
from scorecard.files import write_atomically

FOLDER = ".sc"
LAST_REPORT = "last-scorecard.json"
_HEADER = f"scorecard {__version__} cache 2\n".encode()


class Cache:
    def __init__(self, home: Path, *, trusted: bool = True) -> None:
        """An untrusted cache, such as one that came with a checkout, is neither read nor written."""
        self._home = home
        self._temporary: Path | None = None
        self._usable = trusted and not home.is_symlink() and self._prepare()

    def _prepare(self) -> bool:
        try:
            (self._home / "cache").mkdir(parents=True, exist_ok=True)
            if not (self._home / ".gitignore").exists():
                write_atomically(self._home / ".gitignore", b"*\n")
        except OSError:
            return False
        return True

    def load(self, name: str) -> Any:
        """What was stored under the name, or None."""
        if self._usable:
            with suppress(OSError, ValueError, EOFError, TypeError):
                data = memoryview((self._home / "cache" / _file_name(name)).read_bytes())
                if data[4 : 4 + len(_HEADER)] == _HEADER and data[:4] == zlib.crc32(data[4:]).to_bytes(4):
                    return marshal.loads(data[4 + len(_HEADER) :])
        return None

    def store(self, name: str, value: Any) -> None:
        """Keep plain data: numbers, strings, bytes and the built-in containers."""
        data = _HEADER + marshal.dumps(value, 4)
        self._write(f"cache/{_file_name(name)}", zlib.crc32(data).to_bytes(4) + data)

    def save_report(self, data: bytes) -> None:
        self._write(LAST_REPORT, data)

    def folder(self, name: str) -> Path:
        """A folder for a tool's own cache."""
        if self._usable:
            with suppress(OSError):
                folder = self._home / "cache" / _file_name(name)
                folder.mkdir(exist_ok=True)
                return folder
        return self.temporary()

    def temporary(self) -> Path:
        """A new, empty folder that lasts until the run ends."""
        if self._temporary is None:
            self._temporary = Path(tempfile.mkdtemp(prefix="sc-")).resolve()
        return Path(tempfile.mkdtemp(dir=self._temporary))

    def close(self) -> None:
        if self._temporary:
            shutil.rmtree(self._temporary, ignore_errors=True)

    def _write(self, name: str, data: bytes) -> None:
        if self._usable and not (self._home / name).is_symlink():
            with suppress(OSError):
                write_atomically(self._home / name, data)


def _file_name(name: str) -> str:
    return name.replace("%", "%25").replace("/", "%2F")
