"""An edit of a user's file. It is planned first, so that it can be shown, and written only if the file is unchanged."""

import difflib
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from scorecard.base.errors import ScError
from scorecard.base.files import text_of, write_atomically


class FileEdit(NamedTuple):
    path: str  # From the repository's root.
    before: bytes | None  # None when the file is new.
    after: bytes
    then: str = ""  # What is left for the user to do.
    is_script: bool = False  # git runs only a hook that is executable.

    @property
    def preview(self) -> list[str]:
        """Without context: the lines around may hold a credential."""
        old, new = (text_of(data or b"").splitlines() for data in (self.before, self.after))
        source = "/dev/null" if self.before is None else self.path
        return list(difflib.unified_diff(old, new, source, self.path, n=0, lineterm=""))


def current(root: Path, path: str) -> bytes | None:
    """The file's bytes, or None if there is no such file."""
    file = root.resolve() / path
    if file.resolve() != file or (file.exists() and not file.is_file()):
        raise ScError(f"{path} is behind a symlink, or is not a file", "Edit it yourself.")
    data = file.read_bytes() if file.exists() else None
    if data and b"\0" in data:
        raise ScError(f"{path} is not UTF-8 text", "Save it as UTF-8.")
    return data


def apply(root: Path, edits: Sequence[FileEdit]) -> None:
    for edit in edits:
        if current(root, edit.path) != edit.before:
            raise ScError(f"{edit.path} changed after the preview, so nothing was written", "Run it again.")
    for edit in edits:
        file = root / edit.path
        write_atomically(file, edit.after)
        if edit.is_script:
            mode = file.stat().st_mode
            file.chmod(mode | (mode & 0o444) >> 2)
