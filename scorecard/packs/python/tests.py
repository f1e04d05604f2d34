"""The tests gate of a Python project."""

import contextlib

from scorecard.base.model import Outcome
from scorecard.job import Job
from scorecard.packs.python import environment
from scorecard.packs.python.pytest_command import PytestCommand, has_tests


def check(job: Job) -> Outcome:
    if not has_tests(job):
        from scorecard.packs.python.outcomes import no_tests

        return no_tests(job)
    python = environment.require(job)
    with contextlib.closing(PytestCommand(job, python)) as pytest:
        if job.focus is None and (job.changed is None or any(path.endswith(".py") for path in job.changed)):
            pytest.start_ahead(job)
        from scorecard.packs.python import outcomes, records  # These load while pytest does.

        return outcomes.of_result(job, python, records.run_suite(job, python, pytest))
