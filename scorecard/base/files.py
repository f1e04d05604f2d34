"""Reading and writing the files that users own."""

import os
from pathlib import Path


def text_of(data: bytes) -> str:
    """Decode a source or manifest file. A BOM is dropped; a stray byte never stops the reading."""
    return data.decode("utf-8-sig", "replace")


def relative(path: str | Path, start: str | Path = ".") -> str:
    """With forward slashes. A path on another drive of Windows has no relative form, and stays whole."""
    try:
        return os.path.relpath(path, start).replace(os.sep, "/")
    except ValueError:
        return Path(path).as_posix()


def write_atomically(path: Path, data: bytes) -> None:
    """Replace `path` whole or not at all, keeping its permissions and any symlink that leads to it."""
    if path.exists() and (not path.is_file() or path.parent in (Path("/dev"), Path("/dev/fd"))):
        with path.open("ab") as stream:  # A pipe, or /dev/stdout, which may lead to a log.
            stream.write(data)
        return
    target = Path(os.path.realpath(path))
    target.parent.mkdir(parents=True, exist_ok=True)
    temporary = target.with_name(f".{target.name[:40]}.{os.urandom(4).hex()}.tmp")
    try:
        temporary.touch(0o600 if target.exists() else 0o666)  # The file that it replaces may be private.
        temporary.write_bytes(data)
        if target.exists():
            temporary.chmod(target.stat().st_mode)
        temporary.replace(target)
    finally:
        temporary.unlink(missing_ok=True)
