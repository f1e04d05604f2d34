"""The tests gate of a Python project."""

import contextlib

from scorecard.base.model import Outcome, Step
from scorecard.job import Job
from scorecard.packs.python import environment, hash_seed, runners
from scorecard.packs.python.pytest_command import has_tests
from scorecard.selection.record import Record
from scorecard.selection.store import Store


def check(job: Job) -> Outcome:
    if not has_tests(job):
        from scorecard.packs.python.outcomes import no_tests

        return no_tests(job)
    python = environment.require(job)
    with contextlib.closing(runners.of(job, python)) as runner:
        runner.seed = hash_seed.variables(job, runner.env)
        if _is_likely_to_run(job):
            runner.start_ahead(job)
        from scorecard.packs.python import outcomes, records  # These load while the runner does.

        return outcomes.of_result(job, python, runner, records.run_suite(job, python, runner))


def plain(job: Job, paths: list[str], arguments: list[str]) -> Step:
    return runners.of(job, environment.require(job)).plain(job, paths, arguments)


def _is_likely_to_run(job: Job) -> bool:
    if job.focus is not None or job.changed is None:
        return job.focus is None
    return any(path.endswith(".py") for path in job.changed) and not Store(job, Record).has_content()
