"""Which failing tests fail in the same way at the base."""

import hashlib
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from scorecard.base.errors import ScError
from scorecard.base.model import Finding, Outcome
from scorecard.checks.gates.tests import old_failures_entry
from scorecard.git.identity import tree_id
from scorecard.git.tree import Tree, lines_of
from scorecard.job import Job, versions
from scorecard.job.pack import Pack
from scorecard.job.variables import variables_id

# What differs between two runs of one failure: addresses, ids, times, temporary folders and line numbers.
_INCIDENTAL = re.compile(
    r"0x[0-9a-fA-F]+|[0-9a-f]{8}-[0-9a-f-]{27}|\d{4}-\d\d-\d\d[T ]\d\d:[\d:.]+|\b[\d.]+ ?m?s\b"
    r"|(?:/tmp|/var/folders|/dev/shm)/[^\s'\"]*|\bline \d+"
)
_KEPT_TREES = 6

Way = tuple[str, str]
"""A test, and a digest of how it fails."""


def failures_of(outcome: Outcome) -> list[Finding]:
    return [finding for finding in outcome.findings if finding.rule == "test.failed"]


def test_name(finding: Finding) -> str:
    return str(finding.evidence.get("test") or finding.symbol or finding.file)


def rerun(outcome: Outcome, job: Job, failures: Sequence[Finding]) -> Sequence[Finding] | None:
    """Those that fail when they run alone. None if the pack cannot tell."""
    try:
        return outcome.rerun(job, failures) if outcome.rerun else None
    except ScError:
        job.runner.require_time()
        return None


class AtBase:
    """The first base's failures. One commit's are kept as the next one's base."""

    def __init__(self, job: Job, pack: Pack) -> None:
        self._job, self._check, self._tree = job, pack.checks["tests"], job.change.bases[0].tree
        self._place = re.compile(rf"[^\s'\"(]*(?:{'|'.join(map(re.escape, pack.suffixes))}):\d+(?::\d+)?")
        self._entry = f"failures-{job.pack}-{job.prefix}"
        self._kept: dict[str, set[Way]] = job.cache.load(self._entry) or {}
        self._known = set(self._kept.get(self._key(self._tree), ()))
        self._tried: set[Way] = set()

    def _key(self, tree: Tree) -> str:
        return tree_id(tree) + variables_id(self._job)

    def is_known(self, finding: Finding) -> bool:
        return self._way_at_base(finding) in self._known

    def failing(self, outcome: Outcome) -> list[Finding]:
        """The outcome's failures that the base has too. Each is tried there once.

        The base is not tried when the change asks for other packages: those are installed now, and would break it too.
        """
        possible = [each for each in failures_of(outcome) if each.evidence.get("test") and self._moved_back(each)]
        fresh = {way: each for each in possible if (way := self._way_at_base(each)) not in self._known | self._tried}
        if fresh and not versions.packages_differ(self._job):
            self._tried.update(fresh)
            with suppress(ScError):
                self._known |= self._run(outcome, set(fresh), list(filter(None, map(self._moved_back, fresh.values()))))
            self._job.runner.require_time()
        return list(filter(self.is_known, possible))

    def _run(self, outcome: Outcome, ways: set[Way], failures: list[Finding]) -> set[Way]:
        """A test that passes alone at the base is new. One that fails alone may only miss another test.

        So the suite has the last word: first its affected tests, then all if its record took this one for passed.
        """
        base = self._job.on_base(self._job.change.bases[0], frozenset(finding.file for finding in failures))
        alone = rerun(outcome, base, failures)
        suspects = ways if alone is None else ways & self._ways(alone, self._tree)
        confirmed = suspects and suspects & self._ways(failures_of(self._check(base)), self._tree)
        if alone is not None and confirmed != suspects:
            return suspects & self._ways(failures_of(self._check(replace(base, all_tests=True))), self._tree)
        return confirmed

    def remember(self, outcome: Outcome) -> None:
        job = self._job
        ways = {self._key(self._tree): self._known, self._key(job.tree): self._ways(failures_of(outcome), job.tree)}
        job.cache.store(self._entry, dict(list((self._kept | ways).items())[-_KEPT_TREES:]))
        job.cache.store(old_failures_entry(job), any(each.status == "existing" for each in outcome.findings))

    def _moved_back(self, finding: Finding) -> Finding | None:
        """The finding as the base would name it. None if the base has no such file."""
        job = self._job
        origin = job.change.origin(finding.file, self._tree) if finding.file in job.tree else None
        if origin is None:
            return None
        name = test_name(finding).replace(finding.file.removeprefix(job.prefix), origin.removeprefix(job.prefix), 1)
        return finding._replace(file=origin, evidence={**finding.evidence, "test": name})

    def _way_at_base(self, finding: Finding) -> Way:
        return test_name(self._moved_back(finding) or finding), self._how(finding, self._job.tree)

    def _ways(self, failures: Sequence[Finding], tree: Tree) -> set[Way]:
        return {(test_name(finding), self._how(finding, tree)) for finding in failures}

    def _how(self, finding: Finding, tree: Tree) -> str:
        """A digest of the failing line and of the message, in a form that is the same in any run and checkout."""
        checkout = rf"[^\s'\"(]*/{re.escape(self._job.change.root.name)}/"
        words = _INCIDENTAL.sub("", self._place.sub("", re.sub(checkout, "", finding.message)))
        has_set = "{" in words  # Its items come in any order.
        lines = lines_of(tree, finding.file)[finding.line - 1 : finding.line] if finding.line else []
        how = sorted(re.findall(r"\w+", words)) if has_set else words, [line.replace(b" ", b"") for line in lines]
        return hashlib.sha256(ascii(how).encode()).hexdigest()[:16]
