"""Git through its command line, for what libgit2 cannot read."""

import os
import subprocess

from scorecard.base.errors import ScError
from scorecard.git.backend import Index, Location
from scorecard.git.tree import Entry


class GitCli:
    def __init__(self, location: Location) -> None:
        self._location = location
        self._reader: subprocess.Popen[bytes] | None = None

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
        intended = set(self._fields("diff-files", "-z", "--name-only", "--diff-filter=A"))
        index = Index(unwatched=set(intended))
        for (tag, mode, oid, stage), path in self._table("ls-files", "-zsv"):
            if stage != "0":
                index.conflicts.add(path)
            elif path not in intended:
                index.entries[path] = int(mode, 8), oid
            if tag == "S" or tag.islower():
                index.unwatched.add(path)
        return index

    def unstaged(self) -> list[str]:
        rows = self._fields("status", "--porcelain", "-z", "--no-renames", "--untracked-files=all")
        return [row[3:] for row in rows if row[1] != " "]

    def ignored(self) -> list[str]:
        rows = self._fields("status", "--porcelain", "-z", "--no-renames", "--ignored=matching", "-unormal")
        return [row[3:] for row in rows if row.startswith("!!")]

    def ignores(self, path: str) -> bool:
        return bool(self._line("check-ignore", "--", path))

    def blob(self, oid: str) -> bytes:
        if self._reader is None:  # It ends when its input closes.
            self._reader = self._start("cat-file", "--batch")
        assert self._reader.stdin and self._reader.stdout
        self._reader.stdin.write(f"{oid}\n".encode())
        self._reader.stdin.flush()
        header = self._reader.stdout.readline().split()
        if len(header) != 3:
            raise ScError(f"git does not have the object {oid}", "Run `git fetch`, or `git fsck` to find the damage.")
        return self._reader.stdout.read(int(header[2]) + 1)[:-1]

    def _start(self, *args: str) -> "subprocess.Popen[bytes]":
        argv = ["git", "--no-optional-locks", *args]
        pipe = subprocess.PIPE
        try:
            return subprocess.Popen(argv, cwd=self._location.root, stdin=pipe, stdout=pipe, stderr=pipe)
        except FileNotFoundError:
            raise ScError("git is not installed, and this repository needs it", "Install git.") from None

    def _output(self, *args: str) -> str:
        process = self._start(*args)
        output, errors = process.communicate()
        if process.returncode not in (0, 1):  # 1 is "no such commit".
            reason = " ".join(errors.decode(errors="replace").split())
            raise ScError(f"git cannot read the repository: {reason}", "Make `git status` work here, then run again.")
        return os.fsdecode(output)

    def _line(self, *args: str) -> str:
        return self._output(*args).strip()

    def _fields(self, *args: str) -> list[str]:
        return self._output(*args).split("\0")[:-1]

    def _table(self, *args: str) -> list[tuple[list[str], str]]:
        return [(head.split(), path) for head, _, path in (row.partition("\t") for row in self._fields(*args))]
