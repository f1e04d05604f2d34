"""Seeded runs of `sc fix --staged` that look for a lost byte.

Usage: python -m bench.fix_trial [--runs N] [--seed N] [--hooks N]

Each run stages random edits, some unformatted, and leaves others unstaged, often on the same lines. Files have LF or
CRLF endings, with and without git's conversion. The fix runs for `git commit`, `git commit -a` or `git commit PATH`,
with the index that git gives a hook. Some runs are killed with SIGKILL at a random line of the writer, and in some a
file is saved at such a line. --hooks more runs are real commits under pre-commit and prek, which set edits aside.
A third of those hooks are killed in the same way, and every other commit must go through at the first try.

Every line has a number of its own and the formatter changes only spacing and quotes, so a loss is plain to see.
"""

import argparse
import json
import os
import random
import re
import shlex
import shutil
import signal
import subprocess
import sys
import tempfile
from collections import Counter
from itertools import count
from pathlib import Path

from scorecard import cli
from scorecard.engine import fix as fixing
from scorecard.engine.request import Request

PATHS = ("a.py", "café 2.py", "pkg/b.py")
SETTINGS = {"analyzer.toml": '[format]\nuse = ["ruff"]\n[python]\nlinter = "none"\n', ".gitignore": ".sc/\n"}
BIN = Path(sys.executable).parent
HOOK = ("hook", "--fix", "--only", "format")
WRITER_LINES = 130  # About as many as the writer runs for three files.


def words(data: bytes) -> list[bytes]:
    """The lines, less what a formatter may change."""
    return [re.sub(rb"\s", b"", line).replace(b"'", b'"') for line in data.splitlines() if line.strip()]


def kill() -> None:
    os.kill(os.getpid(), signal.SIGKILL)


def at_writer_line(number: int, action):
    """A trace function that calls `action` once the writer has run that many lines."""
    lines = count()

    def trace(frame, kind, _):
        if kind == "line" and next(lines) == number:
            action()
        is_writer = frame.f_code.co_filename == fixing.writer.__file__ and frame.f_code.co_name != "<genexpr>"
        return trace if is_writer or frame.f_code is fixing.set_aside.rewrite.__code__ else None

    return trace


def killed_hook(at_line: int) -> int:
    sys.settrace(at_writer_line(at_line, kill))
    return cli.main(list(HOOK))


class Trial:
    def __init__(self, root: Path, seed: int) -> None:
        self.root, self.random, self.numbers = root, random.Random(seed), count(1000)
        self.tally: Counter[str] = Counter()
        (root / "pkg").mkdir(parents=True)
        self.git("init", "-q")
        for key, value in {"user.name": "Trial", "user.email": "trial@example.com", "core.safecrlf": "false"}.items():
            self.git("config", key, value)
        for name, text in SETTINGS.items():
            (root / name).write_text(text)

    def git(self, *args: str, env: dict[str, str] | None = None, check: bool = True) -> bytes:
        done = subprocess.run(["git", *args], cwd=self.root, env=os.environ | (env or {}), capture_output=True)
        assert not (check and done.returncode), (args, done.stderr)
        return done.stdout

    def line(self, untidy: float) -> str:
        number = next(self.numbers)
        forms = ("v{0}   =  {0}", "v{0} = '{0}'", "v{0} = [ {0},1 ]  #é", "v{0} = {0}\n\n\n\n")
        return (self.random.choice(forms) if self.random.random() < untidy else "v{0} = {0}").format(number)

    def edited(self, lines: list[str], near: list[int]) -> list[str]:
        """`near` holds the places of earlier edits, and gets those of these."""
        lines = list(lines)
        for _ in range(self.random.randint(1, 3)):
            close = near and self.random.random() < 0.5
            at = self.random.choice(near) + self.random.randint(-1, 1) if close else self.random.randrange(len(lines))
            at = max(0, min(at, len(lines) - 1))
            lines[at : at + self.random.randint(0, 2)] = [self.line(0.7) for _ in range(self.random.randint(0, 2))]
            near.append(at)
        return lines

    def save(self, path: str, lines: list[str]) -> None:
        text = "\n".join(lines) + ("\n" if self.random.random() < 0.9 else "")
        (self.root / path).write_bytes(text.replace("\n", self.newline).encode())

    def prepare(self) -> None:
        self.newline, converts = self.random.choice([("\n", "false"), ("\r\n", "false"), ("\r\n", "true")])
        self.git("config", "core.autocrlf", converts)
        untidy = self.random.choice([0, 0, 0.2])
        versions = {path: [self.line(untidy) for _ in range(30)] for path in PATHS}
        for path, lines in versions.items():
            self.save(path, lines)
        (self.root / ".git/index").unlink(missing_ok=True)
        self.git("add", "-A")
        self.git("commit", "-qnm", "Base")
        near: dict[str, list[int]] = {path: [] for path in PATHS}
        for path in PATHS:
            versions[path] = self.edited(versions[path], near[path])
            self.save(path, versions[path])
        self.git("add", "-A")
        for path in self.random.sample(PATHS, self.random.randint(0, len(PATHS))):
            self.save(path, self.edited(versions[path], near[path]))

    def disk(self) -> dict[str, bytes]:
        return {path: (self.root / path).read_bytes() for path in PATHS}

    def stored(self, revision: str = "", env: dict[str, str] | None = None) -> dict[str, bytes]:
        return {path: self.git("show", f"{revision}:{path}", env=env) for path in PATHS}

    def hook_indexes(self, mode: str) -> list[Path]:
        """The index that git gives the hook, and then any other that it holds meanwhile."""
        index, locked = self.root / ".git/index", self.root / ".git/index.lock"
        if mode == "commit":
            return [index]
        shutil.copy2(index, locked)
        self.git("add", "-u", *PATHS[: 1 if mode == "commit PATH" else None], env={"GIT_INDEX_FILE": str(locked)})
        if mode == "commit -a":
            return [locked]
        partial = self.root / ".git/next-index-1.lock"
        self.git("read-tree", "HEAD", env={"GIT_INDEX_FILE": str(partial)})
        self.git("add", PATHS[0], env={"GIT_INDEX_FILE": str(partial)})
        return [partial, locked]

    def run(self) -> None:
        self.prepare()
        mode = self.random.choice(["commit", "commit", "commit -a", "commit PATH"])
        event = self.random.choice(["none", "none", "kill", "save"])
        indexes = [{"GIT_INDEX_FILE": str(index)} for index in self.hook_indexes(mode)]
        disk, staged = self.disk(), [self.stored(env=env) for env in indexes]
        victim, added = self.random.choice(PATHS), f"{self.newline}saved = 1{self.newline}".encode()
        happened = self.fix(indexes[0], event, self.random.randrange(WRITER_LINES), victim, added)
        self.tally.update([mode, event if happened else "none"])
        if happened and event == "save":
            disk[victim] += added
        self.compare(disk, staged[0], self.stored(env=indexes[0]))
        for env, before in zip(indexes[1:], staged[1:], strict=True):
            self.compare(disk, before, self.stored(env=env))
        if not happened:
            self.require_complete(indexes)
        for lock in (self.root / ".git").glob("*.lock"):
            lock.unlink()

    def fix(self, env: dict[str, str], event: str, at_line: int, victim: str, added: bytes) -> bool:
        """Fix in a fork of this process, and return whether the event came about."""
        happened = []

        def interrupt() -> None:
            if event == "kill":
                kill()
            with (self.root / victim).open("ab") as stream:
                happened.append(stream.write(added))

        if not (child := os.fork()):
            status = 70
            try:
                os.environ.update(env)
                sys.settrace(None if event == "none" else at_writer_line(at_line, interrupt))
                fixing.fix(Request(str(self.root), staged=True))
                status = len(happened)
            except BaseException:
                sys.excepthook(*sys.exc_info())
            finally:
                os._exit(status)
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        assert status in (0, 1, -signal.SIGKILL), status
        return status != 0

    def compare(self, disk: dict[str, bytes], staged: dict[str, bytes], fixed: dict[str, bytes]) -> None:
        for path, now in self.disk().items():
            assert words(now) == words(disk[path]), f"the work tree's {path} lost or gained a line"
            assert words(fixed[path]) == words(staged[path]), f"the index's {path} lost or gained a line"
            assert now.count(b"\r\n") == (now.count(b"\n") if self.newline == "\r\n" else 0), f"{path} has new endings"
            known = {line.rstrip() for text in (staged[path], fixed[path]) for line in text.splitlines()}
            unstaged = {line for line in disk[path].splitlines() if line.rstrip() not in known}
            assert unstaged <= set(now.splitlines()), f"an unstaged line of {path} was rewritten"
            self.tally.update({"files fixed": fixed[path] != staged[path], "unstaged lines kept": len(unstaged)})
        assert not self.git("ls-files", "--others", "--exclude-standard"), "a stray file was left"

    def require_complete(self, indexes: list[dict[str, str]]) -> None:
        """No line that the commit adds is untidy, and the real index does not undo the fix."""
        diff = self.git("diff", "--cached", "-U0", "--ignore-cr-at-eol", env=indexes[0])
        added, removed = (set(re.findall(rb"(?m)^\%b(v.*?)\r?$" % sign, diff)) for sign in (b"+", b"-"))
        assert not [line for line in added - removed if re.search(rb"   |'|\[ ", line)], diff
        assert len({self.git("rev-parse", f":{PATHS[0]}", env=env) for env in indexes}) == 1

    def commit_under(self, manager: str) -> None:
        is_killed = self.random.random() < 1 / 3
        code = f"from bench import fix_trial; exit(fix_trial.killed_hook({self.random.randrange(WRITER_LINES)}))"
        entry = json.dumps(shlex.join([sys.executable, "-c", code] if is_killed else [str(BIN / "sc"), *HOOK]))
        hook = f"{{id: sc, name: sc, language: system, pass_filenames: false, always_run: true, entry: {entry}}}"
        (self.root / ".pre-commit-config.yaml").write_text(f"repos: [{{repo: local, hooks: [{hook}]}}]\n")
        homes = {name: str(self.root.parent / name) for name in ("PRE_COMMIT_HOME", "PREK_HOME")}
        homes["PYTHONPATH"] = str(Path(__file__).parent.parent)
        self.prepare()
        subprocess.run(
            [BIN / manager, "install", "-f"], cwd=self.root, env=os.environ | homes, capture_output=True, check=True
        )
        flags = self.random.choice([(), (), (), ("-a",), (PATHS[0],)])
        disk, staged, head = self.disk(), self.stored(), self.git("rev-parse", "HEAD")
        self.git("commit", "-m", "Edit", *flags, env=homes, check=False)
        is_made = head != self.git("rev-parse", "HEAD")
        assert is_made or is_killed, "a commit did not go through at the first try"
        self.tally[f"{manager}: {'committed' if is_made else 'killed'}"] += 1
        taken = () if not (is_made and flags) else PATHS if flags == ("-a",) else flags
        staged |= {path: disk[path] for path in (taken if is_made else ())}
        if flags and not is_made:  # git drops the index that the hook fixed. The work tree keeps the fix.
            assert self.stored() == staged
            assert {path: words(data) for path, data in self.disk().items()} == {p: words(d) for p, d in disk.items()}
            return
        self.compare(disk, staged, self.stored())


def trial(folder: Path, seed: int, runs: int, hooks: int = 0) -> Counter[str]:
    each = Trial(folder / "repository", seed)
    for number in range(runs + hooks):
        try:
            each.run() if number < runs else each.commit_under(("pre-commit", "prek")[number % 2])
        except AssertionError as error:
            error.add_note(f"in run {number} of seed {seed}")
            raise
    return each.tally


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--runs", type=int, default=1000)
    parser.add_argument("--hooks", type=int, default=60)
    parser.add_argument("--seed", type=int, default=1)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        os.environ["XDG_CACHE_HOME"] = f"{folder}/cache"
        tally = trial(Path(folder).resolve(), args.seed, args.runs, args.hooks)
    print("No byte was lost.", *(f"{name}: {number}" for name, number in sorted(tally.items())), sep="\n")


if __name__ == "__main__":
    main()
