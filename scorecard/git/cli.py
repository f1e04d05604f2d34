"""The one way to run the git program, and a backend on it."""

import os
import subprocess
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from scorecard.base import processes
from scorecard.base.errors import ScError
from scorecard.git.backend import PATHSPEC_VARIABLES, Difference, Location
from scorecard.git.entries import Entry

# No hook or file monitor runs: it would inherit our environment, which may hold a token.
_GIT = ("git", "--no-optional-locks", "-c", f"core.hooksPath={os.devnull}", "-c", "core.fsmonitor=")
RAW_DIFF = "-z", "--no-renames", "--no-abbrev", "--ignore-submodules=none"


class GitFailed(ScError):
    def __init__(self, said: str) -> None:
        message = f"git cannot read the repository: {' '.join(said.split())}"
        super().__init__(message, "Make `git status` work here, then run again.")
        self.said = said.strip()


class GitCommand:
    """A git command that has started. `env` replaces our environment."""

    def __init__(
        self, folder: Path | str, args: Sequence[str], env: Mapping[str, str] | None, errors: int = subprocess.PIPE
    ) -> None:
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": errors}
        env = {name: value for name, value in (env or os.environ).items() if name not in PATHSPEC_VARIABLES}
        try:
            self.process = processes.spawn([*_GIT, *args], cwd=folder, env=env, **pipes)
        except FileNotFoundError as error:
            if os.path.isdir(folder):
                raise ScError("git is not installed", "Install git.") from None
            raise GitFailed(str(error)) from None

    def output(self, stdin: bytes = b"", timeout: float | None = None, ok: tuple[int, ...] = (0,)) -> str:
        """Raises GitFailed unless the exit status is in `ok`."""
        try:
            output, errors = self.process.communicate(stdin, timeout)
        except subprocess.TimeoutExpired as error:
            raise GitFailed(f"git took over {error.timeout:g} s") from None
        finally:
            processes.end(self.process)
        if self.process.returncode not in ok:
            raise GitFailed((errors or b"").decode(errors="replace"))
        return os.fsdecode(output)

    def end(self) -> None:
        """Wait for a command whose output is not wanted. Killing it would take longer."""
        with suppress(GitFailed):
            self.output(timeout=1)


def git(
    folder: Path | str,
    *args: str,
    env: Mapping[str, str] | None = None,
    stdin: bytes = b"",
    timeout: float | None = None,
    ok: tuple[int, ...] = (0,),
) -> str:
    """What git prints."""
    return GitCommand(folder, args, env).output(stdin, timeout, ok)


def raw_differences(fields: list[str]) -> list[Difference]:
    """From the output of a diff command with `RAW_DIFF`, split at each NUL."""
    rows = zip((head[1:].split() for head in fields[::2]), fields[1::2], strict=True)
    return [(path, _entry(old_mode, old), _entry(mode, new)) for (old_mode, mode, old, new, _), path in rows]


def _entry(mode: str, oid: str) -> Entry | None:
    return (int(mode, 8), oid) if int(mode) else None


class GitCli:
    def __init__(self, location: Location) -> None:
        self._root, self._env = location.root, location.environment_if_needed()
        self._reader: GitCommand | None = None

    def close(self) -> None:
        if self._reader:
            self._reader.end()
            self._reader = None

    def resolve(self, revision: str) -> str | None:
        return self._line("rev-parse", "--quiet", "--verify", "--end-of-options", f"{revision}^{{commit}}") or None

    def parents(self, commit: str) -> list[str]:
        return self._line("rev-list", "--parents", "-1", commit).split()[1:]

    def merge_base(self, one: str, other: str) -> str | None:
        return self._line("merge-base", one, other) or None

    def commits(self, base: str, head: str) -> list[str]:
        return self._line("rev-list", "--topo-order", "--reverse", f"{base}..{head}").split()

    def differences(self, old: str | None, new: str) -> list[Difference]:
        old = old or self._line("hash-object", "-t", "tree", "--stdin")
        return sorted(raw_differences(self._output("diff-tree", "-r", *RAW_DIFF, old, new).split("\0")[:-1]))

    def ignores(self, path: str) -> bool:
        return bool(self._line("check-ignore", "--no-index", "--", path))

    def blob(self, oid: str) -> bytes:
        self._reader = self._reader or GitCommand(self._root, ("cat-file", "--batch"), self._env, subprocess.DEVNULL)
        asked, answers = self._reader.process.stdin, self._reader.process.stdout
        assert asked and answers
        with suppress(BrokenPipeError):  # git ends at a damaged object.
            os.write(asked.fileno(), f"{oid}\n".encode())
        header = answers.readline().split()
        if len(header) == 3 and len(data := answers.read(int(header[2]) + 1)) > int(header[2]):
            return data[:-1]
        self.close()
        raise ScError(f"git does not have the object {oid}", "Run `git fetch`, or `git fsck` to find the damage.")

    def _output(self, *args: str) -> str:
        return git(self._root, *args, env=self._env, ok=(0, 1))  # 1 is "no such commit".

    def _line(self, *args: str) -> str:
        return self._output(*args).strip()
