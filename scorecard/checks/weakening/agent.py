"""The weakening gate for a coding agent's work. It looks further than it does for a commit, and accepts reasons."""

from collections.abc import Iterator, Sequence

from scorecard.base.model import Finding, Outcome
from scorecard.checks import weakening
from scorecard.checks.weakening import earlier_tests, product_code, reasons
from scorecard.git.tree import Tree
from scorecard.job import Job
from scorecard.job.gate import Task


def check(job: Job, tested: Sequence[Task]) -> Outcome:
    """`tested` are the tasks that run each project's tests."""

    def further(base: Tree) -> Iterator[Finding]:
        yield from product_code.findings(job, base)
        for task in tested:
            yield from earlier_tests.findings(task, base)

    outcome = weakening.check(job, further)
    return outcome._replace(findings=tuple(reasons.attached(job, outcome.findings)))
