"""The only code that writes a fix to the user's files or index. It replaces nothing but the content that was fixed."""

import errno
import os
import shutil
import stat
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from scorecard.base.errors import ScError
from scorecard.git.cli import GitFailed, git
from scorecard.git.repository import Repository


class Staged(NamedTuple):
    mode: int
    old_id: str
    new_id: str


def on_disk(root: Path, path: str) -> bytes | None:
    """A file of the work tree. None for what must not be replaced: nothing, a link, or a file that is read-only."""
    file = root / path
    try:
        mode = file.lstat().st_mode
        is_plain = stat.S_ISREG(mode) and mode & stat.S_IWUSR and file.parent.resolve() == file.parent
        return file.read_bytes() if is_plain else None
    except (FileNotFoundError, NotADirectoryError):
        return None


def replace_file(file: Path, old: bytes, new: bytes, spare_folder: Path) -> bool:
    """Replace the file whole, if it still holds `old`.

    The new content is prepared in `spare_folder`, so that a kill leaves no stray file among the user's.
    """
    try:
        return _replace(file, old, new, spare_folder)
    except OSError as error:
        if error.errno != errno.EXDEV:
            raise
        return _replace(file, old, new, file.parent)


def _replace(file: Path, old: bytes, new: bytes, folder: Path) -> bool:
    temporary = folder / f".{os.urandom(6).hex()}.tmp"
    try:
        _prepare(temporary, new, like=file)
        with file.open("rb", buffering=0) as earlier:
            if earlier.read() != old or not os.path.samestat(os.fstat(earlier.fileno()), file.lstat()):
                return False
            if os.name == "nt":  # It cannot replace a file that is open.
                earlier.close()
            temporary.replace(file)
            if earlier.closed:
                return True
            # An editor that had the file open may have saved it between the comparison and the replacement.
            earlier.seek(0)
            if (saved := earlier.read()) != old:
                _prepare(temporary, saved, like=file)
                temporary.replace(file)
            return saved == old
    except FileNotFoundError:
        return False
    finally:
        temporary.unlink(missing_ok=True)


def _prepare(temporary: Path, data: bytes, like: Path) -> None:
    status = like.stat()
    with open(temporary, "xb", opener=lambda name, flags: os.open(name, flags, 0o600)) as stream:
        stream.write(data)
        stream.flush()
        os.fsync(stream.fileno())
    if hasattr(os, "chown"):
        with suppress(PermissionError):
            os.chown(temporary, status.st_uid, status.st_gid)
    shutil.copystat(like, temporary)
    os.utime(temporary)


def store(repository: Repository, data: bytes) -> str:
    """Write a blob, and return its id."""
    return git(repository.root, "hash-object", "-w", "--stdin", "--no-filters", stdin=data).strip()


def replace_staged(repository: Repository, fixes: Mapping[str, Staged]) -> set[str]:
    """Point the index at the fixed blobs, where it still has the old ones. Returns the paths that were changed."""
    done = _swap(repository, fixes, os.environ)
    # For `git commit PATH` the hook gets a temporary index, while the real one waits in index.lock. Left alone,
    # that one would stage the undoing of the fix once the commit is made.
    waiting = repository.location.git_dir / "index.lock"
    if Path(os.environ.get("GIT_INDEX_FILE", "")).name.startswith("next-index-") and waiting.exists():
        _swap(repository, {path: fixes[path] for path in done}, os.environ | {"GIT_INDEX_FILE": str(waiting)})
    return done


def _swap(repository: Repository, fixes: Mapping[str, Staged], env: Mapping[str, str]) -> set[str]:
    """`git apply` compares a binary patch's old id while it holds the index's lock, which `update-index` cannot."""
    if not fixes:
        return set()
    patch = "".join(_binary_patch(path, fix) for path, fix in fixes.items())
    try:
        git(repository.root, "apply", "--cached", "-", env=env, stdin=patch.encode())
    except GitFailed as error:
        if ".lock" in error.said:
            fix = "Wait for the other git command to end, then run it again."
            raise ScError(f"the fixes could not be staged: {error.said.splitlines()[0]}", fix) from None
        if len(fixes) == 1:
            return set()
        return {path for path, fix in fixes.items() if _swap(repository, {path: fix}, env)}
    return set(fixes)


def _binary_patch(path: str, fix: Staged) -> str:
    name = "".join("/" if byte == ord("/") else f"\\{byte:03o}" for byte in os.fsencode(path))
    old, new = f'"a/{name}"', f'"b/{name}"'
    return (
        f"diff --git {old} {new}\nindex {fix.old_id}..{fix.new_id} {fix.mode:o}\nBinary files {old} and {new} differ\n"
    )
