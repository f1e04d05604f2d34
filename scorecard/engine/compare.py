"""Telling new findings from those that the base already has."""

import re
from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace
from functools import cache

from scorecard.base.errors import ScError
from scorecard.base.model import Finding, Outcome
from scorecard.git.tree import Tree, lines_of
from scorecard.job import Check, Job

_DEFINITION = re.compile(rb"(?:\w+ )*(?:def|class|func|fn|function) [^(:{]*")


def with_status(check: Check, job: Job, outcome: Outcome) -> Outcome:
    """Give every finding a status. It is new only when it is new to every base."""
    if not job.change.bases:
        return outcome
    findings = list(outcome.findings)
    for side in job.change.bases:
        undecided = [index for index, finding in enumerate(findings) if finding.status is None]
        origins = {
            file: job.change.origin(file, side.tree) or file for file in {findings[index].file for index in undecided}
        }
        if not undecided or not len(side.tree):
            continue
        try:
            before = check(job.on_base(side, frozenset(origins.values()))).findings
        except ScError:
            job.runner.require_time()
            continue  # A base that cannot be judged excuses nothing.
        matcher = _Matcher(side.tree, job.tree, origins)
        for position in matcher.match(before, [findings[index] for index in undecided]):
            findings[undecided[position]] = replace(findings[undecided[position]], status="existing")
    return replace(outcome, findings=tuple(f if f.status else replace(f, status="new") for f in findings))


def _kind(finding: Finding) -> Hashable:
    """Figures in a message (a line number, a length) change when nothing else does."""
    return finding.rule, finding.key, re.sub(r"\b\d+\b", "0", finding.message)


class _Matcher:
    """Pairs findings one to one, surest evidence first."""

    def __init__(self, base: Tree, head: Tree, origins: dict[str, str]) -> None:
        self._origins = origins
        self._old_lines = cache(lambda path: lines_of(base, path))
        self._new_lines = cache(lambda path: lines_of(head, path))
        self._anchors = cache(self._align)
        self._definitions = cache(self._last_definitions)
        self._judged_as = {old: new for new, old in origins.items()}

    def match(self, before: Sequence[Finding], after: Sequence[Finding]) -> list[int]:
        """The positions in `after` of the findings that `before` has too."""
        old, new = dict(enumerate(before)), dict(enumerate(after))
        passes: list[tuple[Callable[[Finding], Hashable], Callable[[Finding], Hashable]]] = [
            (lambda f: self._place(f, old=True), lambda f: self._place(f, old=False)),  # The same line, or hunk.
            (lambda f: (f.file, self._text(f, old=True)), lambda f: (self._origins[f.file], self._text(f, old=False))),
            (lambda f: self._text(f, old=True), lambda f: self._text(f, old=False)),  # Moved to another file.
            (lambda f: self._named(f, old=True), lambda f: self._named(f, old=False)),
        ]
        old_kinds, new_kinds = list(map(_kind, before)), list(map(_kind, after))
        for old_key, new_key in passes:
            if not (old and new):
                break
            waiting: dict[Hashable, list[int]] = {}
            for index, finding in old.items():
                waiting.setdefault((old_kinds[index], old_key(finding)), []).append(index)
            for index, finding in list(new.items()):
                if twins := waiting.get((new_kinds[index], new_key(finding))):
                    del old[twins.pop()], new[index]
        return [index for index in range(len(after)) if index not in new]

    def _named(self, finding: Finding, *, old: bool) -> Hashable:
        """A message that quotes a name is about that name, wherever it now stands under the same definition."""
        if not re.search(r"[`'\"]", finding.message):
            return object()
        under = self._definitions(finding.file, old)
        line = len(under) - 1 if finding.line is None else min(finding.line, len(under) - 1)
        return finding.file if old else self._origins[finding.file], under[line]

    def _last_definitions(self, path: str, old: bool) -> list[bytes | None]:
        """By line number, the last definition that starts at or above it."""
        found: list[bytes | None] = [None]
        for match in map(_DEFINITION.match, (self._old_lines if old else self._new_lines)(path)):
            found.append(match[0] if match else found[-1])
        return found

    def _text(self, finding: Finding, *, old: bool) -> Hashable:
        lines = (self._old_lines if old else self._new_lines)(finding.file)
        return lines[finding.line - 1] if finding.line and finding.line <= len(lines) else object()

    def _place(self, finding: Finding, *, old: bool) -> Hashable:
        path = self._judged_as.get(finding.file) if old else finding.file
        if path is None or finding.line is None:
            return path, None
        return path, self._anchors(path)[not old].get(finding.line, finding.line)

    def _align(self, path: str) -> tuple[dict[int, int], dict[int, int]]:
        """For each side, a number for each line that its twin, or the rest of its hunk, shares."""
        from scorecard.git.libgit import hunks

        before, after = self._old_lines(self._origins[path]), self._new_lines(path)
        old: dict[int, int] = {}
        new: dict[int, int] = {}
        old_next = new_next = 1
        ends = range(len(before) + 1, len(before) + 1), range(len(after) + 1, len(after) + 1)
        for number, (removed, added) in enumerate([*hunks(before, after), ends], 1):
            new.update(zip(range(new_next, added.start), range(old_next, removed.start), strict=True))
            old.update(dict.fromkeys(removed, -number))
            new.update(dict.fromkeys(added, -number))
            old_next, new_next = removed.stop, added.stop
        return old, new
