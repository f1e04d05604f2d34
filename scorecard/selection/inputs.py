"""What a test can depend on besides the code that it ran, and the present fingerprint of each such input.

| Key | Input |
|---|---|
| `read:PATH` | A file's content. Paths are the repository's, and the file may be ignored or missing |
| `exists:PATH` | Whether a file or a folder is there |
| `list:FOLDER` | The names in a folder; the root is "" |
| `outside:PATH` | The content of a file outside the repository, by its absolute path |
| `env:NAME` | An environment variable. `env:` is all of them, less those of the terminal or the CI run |
| `which:NAME` | Whether a program is on PATH |
| `package:NAME` | An installed package, as the language's pack identifies it. `package:` is all of them |
| `opaque` | Unknown: a program ran that could have read anything |

A key of any other kind has no fingerprint. Its pack decides when it has changed.
"""

import hashlib
import os
import re
import shutil
import stat
from collections.abc import Callable, Iterator, Mapping
from functools import cached_property
from pathlib import Path

from scorecard.base.paths import is_under
from scorecard.git.repository import TOOL_FOLDERS
from scorecard.git.tree import SUBMODULE, SYMLINK, file_id
from scorecard.job import Job
from scorecard.job.variables import INCIDENTAL
from scorecard.selection.record import Record

OPAQUE = "opaque"
UNSETTLED = "/changed during the run"  # The tests may have looked before or after, so it equals neither fingerprint.
OF_THE_TERMINAL = "|".join([*INCIDENTAL, r"LANG\b", "LC_"])
"""A pattern for how the names start of the variables that `env:` leaves out."""

_HASHED_BYTES = 8 << 20  # A larger file outside git is known by its size and time.
_OF_THE_SHELL = frozenset({"_", "PWD", "OLDPWD", "SHLVL", "PYTHONPATH"})


class Fingerprints:
    def __init__(self, job: Job, env: Mapping[str, str], package: Callable[[str], str | None] | None = None) -> None:
        """`env` is the tests' environment. `package` gives an installed package's version, or None without it."""
        self._package = package
        self._job = job
        self._tree = job.tree
        self._root = os.path.join(job.change.root, "")  # As text: pathlib is slow for thousands of paths.
        self._env = env

    def refresh(self, record: Record) -> Iterator[tuple[str, str, int]]:
        """Bring the record's fingerprints up to date. Yields each changed input: its key, the cause, and its users."""
        for key, (mask, known) in record.inputs.items():
            if (now := self.of(key)) != known or known == UNSETTLED:
                record.inputs[key] = mask, now
                yield key, self._cause(key, known, now), mask

    def _cause(self, key: str, before: str | None, now: str | None) -> str:
        kind, _, subject = key.partition(":")
        shown = subject.removeprefix(self._job.change.prefix)
        verb = "was added" if before is None else "was removed" if now is None else "changed"
        causes = {
            "env": f"the variable {subject} changed" if subject else _copied_variables(before or "", now or ""),
            "list": f"the list of files in {shown or '.'}/ changed",
            OPAQUE: "a file was saved during the last run, and some tests may use any",
            "which": f"the program {subject} was installed or removed",
            "package": f"the package {subject} {verb}" if subject else "the installed packages changed",
        }
        return causes.get(kind, f"{shown} {verb}")

    def of(self, key: str) -> str | None:
        """None for an input that is absent, and for a kind that has no fingerprint."""
        kind, _, subject = key.partition(":")
        match kind:
            case "read":
                return self._content(subject)
            case "exists":
                return self._presence(subject)
            case "list":
                names = self._children.get(subject, set()) | self._ignored_children(subject)
                return UNSETTLED if UNSETTLED in names else digest(*sorted(names))
            case "env":
                return self._variable(subject)
            case "which":
                return str(shutil.which(subject, path=self._env["PATH"]) is not None)
            case "outside":
                return on_disk(subject)
            case "package" if self._package:
                return self._package(subject)
        return None

    def _variable(self, name: str) -> str:
        """Those of the terminal, its language and the CI run count when read by name, but not in a copy of all."""
        names = [name] if name else sorted(each for each in self._env if not re.match(OF_THE_TERMINAL, each))
        root = str(self._job.change.root)
        present = (each for each in names if each in self._env and each not in _OF_THE_SHELL)
        values = {each: self._env[each].replace(root, "") for each in present}
        return digest(*map("=".join, values.items())) if name else itemized(values)

    def _content(self, path: str) -> str | None:
        path = self._followed(path)
        if self._tree.is_file(path):
            return "{:o} {}".format(*self._tree.entry(path))
        if path in self._children:
            return "folder"
        if self._was_made(path):
            return UNSETTLED
        return on_disk(self._root + path) if self._is_outside_git(path) else None

    def _presence(self, path: str) -> str | None:
        path = self._followed(path)
        if self._tree.is_file(path):
            return f"{self._tree.mode(path):o}"
        if path in self._children:
            return "folder"
        if self._was_made(path):
            return UNSETTLED
        if self._is_outside_git(path) and os.path.exists(self._root + path):
            return "folder" if os.path.isdir(self._root + path) else "file"
        return None

    def _followed(self, path: str) -> str:
        """The path that tracked symlinks lead to."""
        for _ in range(8 if self._links else 0):
            link = next((link for link in self._links if f"{path}/".startswith(f"{link}/")), None)
            if link is None:
                break
            target = os.path.join(os.path.dirname(link), os.fsdecode(self._tree.read(link)), path[len(link) + 1 :])
            path = os.path.normpath(target).replace(os.sep, "/")
        return path

    @cached_property
    def _links(self) -> list[str]:
        return self._tree.with_mode(SYMLINK)

    def _was_made(self, path: str) -> bool:
        repository = self._job.change.repository
        return repository is not None and not self._job.side.is_copy and repository.was_made(path)

    def _is_outside_git(self, path: str) -> bool:
        """Ignored files and submodules are on disk for every side. What is untracked is only the work tree's."""
        repository = self._job.change.repository
        if repository is None or not self._job.side.is_copy:
            return True
        work_tree = repository.work_tree
        if path in work_tree:
            return work_tree.mode(path) == SUBMODULE
        if not self._tree.folder and any(is_under(path, folder) for folder in repository.empty_folders):
            return False
        return not any(name.startswith(f"{path}/") for name in self._untracked)

    @cached_property
    def _untracked(self) -> list[str]:
        assert self._job.change.repository
        return [path for path in self._job.change.repository.work_tree if path not in self._tree]

    @cached_property
    def _children(self) -> dict[str, set[str]]:
        children: dict[str, set[str]] = {"": set()}
        for path in self._tree:
            while path:
                path, _, name = path.rpartition("/")
                known = path in children
                children.setdefault(path, set()).add(name)
                if known:
                    break
        return children

    def _ignored_children(self, folder: str) -> set[str]:
        try:
            names = set(os.listdir(self._job.change.root / self._followed(folder)))
        except OSError:
            return set()
        names -= self._children.get(folder, set()) | TOOL_FOLDERS | {".git"}
        paths = {name: f"{folder}/{name}".lstrip("/") for name in names}
        return {
            UNSETTLED if self._was_made(path) else name for name, path in paths.items() if self._is_outside_git(path)
        }


def on_disk(file: str) -> str | None:
    try:
        status = os.stat(file)
        if not stat.S_ISREG(status.st_mode):
            return "folder"
        return file_id(Path(file)) if status.st_size <= _HASHED_BYTES else f"{status.st_size} {status.st_mtime_ns}"
    except OSError:
        return None


def digest(*parts: str) -> str:
    """Short, since a variable may hold a secret: enough to notice a change, too little to confirm a guess."""
    return hashlib.sha256(os.fsencode("\0".join(parts))).hexdigest()[:10]


def itemized(parts: Mapping[str, str]) -> str:
    """A digest of named parts. One more byte of each part's own digest nearly always tells which has changed."""
    hints = (f"{name}={digest(value)[:2]}" for name, value in parts.items())
    return "\0".join([digest(*map("=".join, parts.items())), *hints])


def changed_item(before: str, now: str) -> str | None:
    """The name of a part in which two results of `itemized` differ."""
    hints = set(before.split("\0")[1:]) ^ set(now.split("\0")[1:])
    return min(hints).rpartition("=")[0] if hints and "\0" in before else None


def _copied_variables(before: str, now: str) -> str:
    name = changed_item(before, now)
    return f"{f'the variable {name}' if name else 'a variable'} changed, in code that reads the whole environment"
