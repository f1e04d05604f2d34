"""Running fixers on a copy, and telling which of their edits the change is to answer for."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from scorecard.base.errors import ScError
from scorecard.base.model import Completed, Step
from scorecard.checks.format import ENGINE, hunks
from scorecard.checks.format.hunks import Edited, Hunk
from scorecard.git.cli import git
from scorecard.job import Job, diagnostics
from scorecard.job.checkout import Side
from scorecard.job.fixer import Fixer
from scorecard.job.runner import crashed

Texts = dict[str, bytes]
Hunks = dict[str, list[Hunk]]


@dataclass
class Rewritten:
    texts: Texts
    by: dict[str, list[str]] = field(default_factory=dict)  # The fixers that changed each file.
    refused: dict[str, str] = field(default_factory=dict)  # What a fixer said of a file that it could not parse.
    unsettled: list[str] = field(default_factory=list)  # The gates of the fixers that left problems.


def read(job: Job, paths: Sequence[str]) -> Texts:
    """The judged content. What git keeps in another form, as a pointer or encrypted, cannot be formatted."""
    texts = {path: job.tree.read(path) for path in paths}
    return {path: data for path, data in texts.items() if not data.startswith((b"version https://git-lfs", b"\0"))}


def start(job: Job, fixer: Fixer, paths: Sequence[str]) -> Iterator[Completed]:
    there = replace(job, prefix=fixer.folder)
    for batch in diagnostics.batches(diagnostics.arguments(there, paths)) if fixer.names_files else [[]]:
        yield there.run(Step(ENGINE, (*fixer.command, *batch), fixer.env))


class Rewriter:
    """Runs fixers, in order, on texts of its caller's choice, in a private copy of a job's side."""

    def __init__(self, job: Job) -> None:
        self.job = job
        self._copies: dict[Side, Job] = {}

    def copy(self, job: Job | None = None) -> Job:
        job = job or self.job
        if job.side not in self._copies:
            side = Side(job.tree, job.change.repository, f"fix-{job.side.name}", with_data=False)
            job.side.until_closed.callback(side.close)
            self._copies[job.side] = replace(job, side=side)
        return self._copies[job.side]

    def run(self, fixers: Sequence[Fixer], texts: Texts, job: Job | None = None) -> Rewritten:
        job = job or self.job
        result = Rewritten(dict(texts))
        for fixer in fixers:
            if paths := [path for path in fixer.paths if path in texts]:
                self._run_one(self.copy(job), fixer, paths, result)
        result.texts = {path: _with_own_newlines(job, path, texts[path], data) for path, data in result.texts.items()}
        return result

    def _run_one(self, copy: Job, fixer: Fixer, paths: list[str], result: Rewritten) -> None:
        root = copy.side.checkout().resolve()
        for path in paths:
            if not (root / path).resolve().is_relative_to(root):  # The copy shares what the user has installed.
                raise ScError(f"{path} lies in an installed environment", "Add its folder to scope.exclude.")
            if (root / path).read_bytes() != result.texts[path]:
                (root / path).write_bytes(result.texts[path])
        refused: dict[str, str] = {}
        for done in start(copy, fixer, paths):
            if done.exit_code:
                result.unsettled.append(fixer.gate)
            if done.exit_code not in fixer.ok_exits:
                refused |= _refused(copy, fixer, paths, done)
        for path in paths:
            data = (root / path).read_bytes() if (root / path).is_file() else b""
            # A fixer that was cut short can leave a file empty.
            if path not in refused and data != result.texts[path] and (data or not result.texts[path].strip()):
                result.texts[path] = data
                result.by.setdefault(path, []).append(fixer.name)
        result.refused |= refused

    def new_hunks(self, fixers: Sequence[Fixer], before: Texts, every: Hunks) -> Hunks:
        """Of the fixers' hunks in each file, those that no base has: the change wrote or caused them."""
        new = dict(every)
        for side in self.job.change.bases:
            origins = {path: old for path in new if new[path] and (old := self.job.change.origin(path, side.tree))}
            origins = {path: old for path, old in origins.items() if side.tree.is_file(old)}
            edited = {path: Edited(side.tree.read(old), before[path]) for path, old in origins.items()}
            unsure = {
                path: old for path, old in origins.items() if not all(map(edited[path].rewrites_an_edit, new[path]))
            }
            for path, old_hunks in self.at_base(side, fixers, unsure)[0].items():
                new[path] = [hunk for hunk in new[path] if not edited[path].is_old(hunk, old_hunks)]
        return new

    def at_base(self, side: Side, fixers: Sequence[Fixer], origins: Mapping[str, str]) -> tuple[Hunks, set[str]]:
        """By judged path: the fixers' hunks at a base, and the files that they refuse. A crash excuses nothing."""
        base = self.job.on_base(side)
        texts = read(base, list(origins.values()))
        moved = [
            fixer._replace(paths=[old for path in fixer.paths if (old := origins.get(path, "")) in texts])
            for fixer in fixers
        ]
        try:
            inside = [each._replace(paths=[p for p in each.paths if p.startswith(each.folder)]) for each in moved]
            result = self.run(inside, texts, base)
        except ScError:
            self.job.runner.require_time()
            return {}, set()
        found = {path: hunks.between(texts[old], result.texts[old]) for path, old in origins.items() if old in texts}
        return found, {path for path, old in origins.items() if old in result.refused}


def _refused(job: Job, fixer: Fixer, paths: list[str], done: Completed) -> dict[str, str]:
    """The files that a failed command complains of. If it names none, it has crashed."""
    lines = diagnostics.cleaned(job, f"{done.stderr}\n{done.stdout}").replace(os.sep, "/").splitlines()
    found = {}
    for path in paths:
        name = path.removeprefix(fixer.folder)
        named = re.compile(rf"(?<![\w./-])(?:\./|{re.escape(fixer.folder)})?{re.escape(name)}(?![\w/-]|\.\w)")
        said = (line for line in lines if name in line and named.search(line))
        if line := next((line for line in said if re.search(r"(?i)error|fail|\0:\d", named.sub("\0", line))), None):
            found[path] = line.strip()[:400]
    if not found or done.exit_code < 0:
        raise crashed(done)
    return found


def _with_own_newlines(job: Job, path: str, before: bytes, after: bytes) -> bytes:
    """Undo a change of every line's ending, where the file had its endings before the change or git converts them."""
    own = hunks.newline_of(before)
    if own is None or hunks.newline_of(after) in (None, own):
        return after
    origins = ((side.tree, job.change.origin(path, side.tree)) for side in job.change.bases)
    is_old = any(old and hunks.newline_of(tree.read(old)) == own for tree, old in origins)
    return hunks.with_newline(after, own) if is_old or _git_converts(job, path) else after


def _git_converts(job: Job, path: str) -> bool:
    if job.change.repository is None:
        return False
    asked = "-c", "core.safecrlf=false", "hash-object", "--stdin", f"--path={path}"
    return len({git(job.change.root, *asked, stdin=line) for line in (b"a\n", b"a\r\n")}) == 1
