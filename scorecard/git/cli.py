"""The one way to run the git program, and a backend on it for what libgit2 cannot read."""

import os
import subprocess
import threading
from collections.abc import Mapping
from pathlib import Path

from scorecard.base import processes
from scorecard.base.errors import ScError
from scorecard.git.backend import Index, Location, Status
from scorecard.git.tree import Entry

# No hook or file monitor runs: it would inherit our environment, which may hold a token.
_GIT = ("git", "--no-optional-locks", "-c", f"core.hooksPath={os.devnull}", "-c", "core.fsmonitor=")
_EMPTY_TREES = {  # By the id of the empty file, in SHA-1 and in SHA-256.
    "e69de29bb2d1d6434b8b29ae775ad8c2e48c5391": "4b825dc642cb6eb9a060e54bf8d69288fbee4904",
    "473a0f4c3be8a93681a267e3b1e9a7dcda1185436fe141f7749120a303721813": (
        "6ef19b41225c5369f1c104d45d8d85efa9b057b53b14b4b9b939dd74decc5321"
    ),
}


class GitFailed(ScError):
    def __init__(self, said: str) -> None:
        message = f"git cannot read the repository: {' '.join(said.split())}"
        super().__init__(message, "Make `git status` work here, then run again.")
        self.said = said.strip()


def git(
    folder: Path | str,
    *args: str,
    env: Mapping[str, str] | None = None,
    stdin: bytes = b"",
    timeout: float | None = None,
    ok: tuple[int, ...] = (0,),
) -> str:
    """What git prints. `env` replaces our environment. Raises GitFailed unless the exit status is in `ok`."""
    try:
        done = processes.run([*_GIT, *args], stdin, timeout, cwd=folder, env=env)
    except FileNotFoundError as error:
        if os.path.isdir(folder):
            raise ScError("git is not installed", "Install git.") from None
        raise GitFailed(str(error)) from None
    except subprocess.TimeoutExpired as error:
        raise GitFailed(f"git took over {error.timeout:g} s") from None
    if done.returncode not in ok:
        raise GitFailed(done.stderr.decode(errors="replace"))
    return os.fsdecode(done.stdout)


class GitCli:
    def __init__(self, location: Location) -> None:
        self._location = location
        # Only git's own search for a repository checks who owns it, so it is told no more than it must be.
        self._env = location.environment() if location.is_submodule else None
        self._reader: subprocess.Popen[bytes] | None = None
        self._index: Index | None = None
        self._index_lock = threading.Lock()

    def resolve(self, revision: str) -> str | None:
        return self._line("rev-parse", "--quiet", "--verify", "--end-of-options", f"{revision}^{{commit}}") or None

    def parents(self, commit: str) -> list[str]:
        return self._line("rev-list", "--parents", "-1", commit).split()[1:]

    def merge_base(self, one: str, other: str) -> str | None:
        return self._line("merge-base", one, other) or None

    def commits(self, base: str, head: str) -> list[str]:
        return self._line("rev-list", "--topo-order", "--reverse", f"{base}..{head}").split()

    def files(self, commit: str) -> dict[str, Entry]:
        return {path: (int(mode, 8), oid) for (mode, _, oid), path in self._table("ls-tree", "-rz", commit)}

    def edits(self, parent: str, commit: str) -> dict[str, tuple[Entry, str]]:
        fields = self._fields("diff-tree", "-r", "-z", "--no-renames", "--no-abbrev", "--diff-filter=d", parent, commit)
        rows = zip(map(str.split, fields[::2]), fields[1::2], strict=True)
        return {path: ((int(mode, 8), new), "" if kind == "A" else old) for (_, mode, old, new, kind), path in rows}

    def index(self) -> Index:
        """As it was when first asked for, by any thread."""
        with self._index_lock:
            self._index = self._index or self._read_index()
            return self._index

    def _read_index(self) -> Index:
        index = Index()
        entries, empty = index.entries, {}
        for row in self._fields("ls-files", "-zsv"):
            head, _, path = row.partition("\t")
            tag, mode, oid, stage = head.split()
            if stage != "0":
                index.conflicts.add(path)
                continue
            entries[path] = int(mode, 8), oid
            if tag != "H":
                index.unwatched.add(path)
            if oid in _EMPTY_TREES:
                empty[path] = oid
        for path in self._intended(empty):
            del entries[path]
            index.unwatched.add(path)
        return index

    def _intended(self, empty: dict[str, str]) -> set[str]:
        """Which of the empty entries `git add -N` made. A commit would not hold them."""
        if not empty:
            return set()
        oid = next(iter(empty.values()))
        flags = "--cached", "--ita-invisible-in-index", "--name-only", "-z", f"--find-object={oid}"
        return empty.keys() - self._fields("diff-index", *flags, _EMPTY_TREES[oid])

    def status(self, *paths: str) -> Status:
        flags = "--porcelain", "-z", "--no-renames", "--untracked-files=all", "--ignored=matching"
        rows = self._fields("--literal-pathspecs", "status", *flags, "--", *paths)
        ignored = [row[3:].rstrip("/") for row in rows if row[1] == "!"]
        return Status([row[3:] for row in rows if row[1] not in " !"], ignored, [])

    def ignores(self, path: str) -> bool:
        return bool(self._line("check-ignore", "--", path))

    def blob(self, oid: str) -> bytes:
        if self._reader is None:
            pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
            self._reader = processes.spawn(
                [*_GIT, "cat-file", "--batch"], cwd=self._location.root, env=self._env, **pipes
            )
        assert self._reader.stdin and self._reader.stdout
        self._reader.stdin.write(f"{oid}\n".encode())
        self._reader.stdin.flush()
        header = self._reader.stdout.readline().split()
        if len(header) != 3:
            raise ScError(f"git does not have the object {oid}", "Run `git fetch`, or `git fsck` to find the damage.")
        return self._reader.stdout.read(int(header[2]) + 1)[:-1]

    def _output(self, *args: str) -> str:
        return git(self._location.root, *args, env=self._env, ok=(0, 1))  # 1 is "no such commit".

    def _line(self, *args: str) -> str:
        return self._output(*args).strip()

    def _fields(self, *args: str) -> list[str]:
        return self._output(*args).split("\0")[:-1]

    def _table(self, *args: str) -> list[tuple[list[str], str]]:
        return [(head.split(), path) for head, _, path in (row.partition("\t") for row in self._fields(*args))]
