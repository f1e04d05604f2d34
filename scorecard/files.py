"""Reading and writing the files that users own."""

import os
from pathlib import Path


def text_of(data: bytes) -> str:
    """Decode a source or manifest file. A BOM is dropped; a stray byte never stops the reading."""
    return data.decode("utf-8-sig", "replace")


def write_atomically(path: Path, data: bytes) -> None:
    """Replace `path` whole or not at all, keeping its permissions and any symlink that leads to it."""
    target = Path(os.path.realpath(path))
    if target.exists() and not target.is_file():  # /dev/stdout, a pipe
        path.write_bytes(data)
        return
    target.parent.mkdir(parents=True, exist_ok=True)
    temporary = target.with_name(f".{target.name}.{os.urandom(4).hex()}.tmp")
    try:
        temporary.touch(0o600 if target.exists() else 0o666)  # The file that it replaces may be private.
        temporary.write_bytes(data)
        if target.exists():
            temporary.chmod(target.stat().st_mode)
        temporary.replace(target)
    finally:
        temporary.unlink(missing_ok=True)
