"""A run of a Python suite as findings, counts and coverage."""

import ast
import os
import posixpath
import shlex
import shutil
from collections.abc import Sequence
from copy import copy
from functools import partial

from scorecard.base.errors import ScError
from scorecard.base.files import relative
from scorecard.base.model import Finding, Outcome, TestRun
from scorecard.job import Job
from scorecard.packs.python import hash_seed, settings
from scorecard.packs.python.environment import Environment
from scorecard.packs.python.pytest_command import test_files
from scorecard.packs.python.runners import TestRunner
from scorecard.packs.python.selection import coverage, plans
from scorecard.packs.python.selection.journal import Failure
from scorecard.packs.python.selection.record import PythonRecord
from scorecard.packs.python.selection.result import SuiteResult
from scorecard.packs.python.syntax import DEFINITIONS, parse, span
from scorecard.selection.record import slots_of


def no_tests(job: Job) -> Outcome:
    """Deleting the last test leaves functions uncovered. A project that never had one is only advised."""
    had_tests = job.focus is None and any(test_files(job.on_base(side)) for side in job.change.bases)
    return Outcome(
        absent="no tests found", coverage=partial(coverage.line_hits, PythonRecord(), job) if had_tests else None
    )


def _settings_changed(job: Job) -> bool:
    now = list(settings.texts(job, "pytest"))
    bases = (job.on_base(side) for side in job.change.bases if job.focus is None)
    return any(test_files(base) and list(settings.texts(base, "pytest")) != now for base in bases)


def of_result(job: Job, python: Environment, runner: TestRunner, result: SuiteResult) -> Outcome:
    if result.error and not result.failures:
        raise result.error
    record = result.record
    if not record.kind("test") and not result.failures:
        if _settings_changed(job) and test_files(job):
            raise ScError("pytest finds no test with its changed settings", "Correct them, so that the tests run.")
        return no_tests(job)
    reason = result.reason + ("; stopped at the first failure" if result.stopped else "")
    ran = {cause: tuple(nodes) for cause, nodes in result.ran.items()}
    return Outcome(
        findings=tuple(_finding(job, python, runner, failure) for failure in result.failures),
        tests=TestRun(
            (record.kind("test") & ~result.elsewhere).bit_count(),
            sum(map(len, ran.values())),
            reason,
            ran,
            _seconds(job, record),
            result.is_kept,
        ),
        coverage=partial(coverage.line_hits, record, job, ignored=result.elsewhere) if result.is_measured else None,
        coverage_stamp=partial(record.stamp, ignored=record.kind("cache") | result.elsewhere),
        rerun=partial(_rerun, python, runner, result),
    )


def _rerun(
    python: Environment, runner: TestRunner, result: SuiteResult, job: Job, findings: Sequence[Finding]
) -> list[Finding]:
    failures = [Failure(str(each.evidence["test"]), each.file, each.line or 1, each.message) for each in findings]
    record = result.record
    if job.focus is not None and all(failure.node in result.sound_before for failure in failures):
        return []
    if job.focus is None:  # A test that depends on the order of a set is flaky, and a repeat must be able to show it.
        runner = copy(runner)
        runner.seed = {}
    if all(failure.node in record.unrecorded for failure in failures):
        return [] if runner.pass_unrecorded(job, failures) else list(findings)
    journal, error = runner.record(job, plans.alone(job, record, failures))
    if error:
        raise error
    if job.focus is None and len(journal.failures) < len(failures):  # The seed may be one under which a test fails.
        hash_seed.draw(job)
    return [_finding(job, python, runner, failure) for failure in journal.failures.values()]


def _definition(job: Job, failure: Failure) -> dict[str, list[int]]:
    """The first and last line of a test's function, where its own file has it."""
    tree = (
        parse(job.tree.read(failure.file), job) if failure.file.endswith(".py") and failure.file in job.tree else None
    )
    found: ast.stmt | None = None
    block = tree.body if tree else []
    for name in failure.node.partition("[")[0].split("::")[1:]:
        found = next((each for each in reversed(block) if isinstance(each, DEFINITIONS) and each.name == name), None)
        block = found.body if found else []
    return {"definition": [span(found)[0], span(found)[-1]]} if found else {}


def _seconds(job: Job, record: PythonRecord) -> dict[str, float]:
    seconds = [0.0] * (max(record.slots.values()) + 1)
    for node, taken in record.seconds.items():
        seconds[record.slots[f"test:{node}"]] = taken
    files = ((path, tests) for path, tests in record.tests_of.items() if job.in_shard(path))
    return {path: sum(seconds[slot] for slot in slots_of(tests)) for path, tests in files}


def _finding(job: Job, python: Environment, runner: TestRunner, failure: Failure) -> Finding:
    name = failure.node.partition("::")[2]
    file = failure.file if failure.file in job.tree else "."
    inside = python.prefix.is_relative_to(job.change.root)
    active = shutil.which("python", path=job.runner.env["PATH"]) == python.python
    program = os.path.relpath(python.python, job.home) if inside else "python" if active else python.python
    rerun = shlex.join([program, *runner.rerun_words(job, failure)])
    rerun = "".join(f"{name}={shlex.quote(value)} " for name, value in runner.env.items()) + rerun
    if (folder := relative(job.home)) != ".":
        rerun = f"cd {shlex.quote(folder)} && {rerun}"
    message = failure.message.replace(str(job.side.checkout()) + os.sep, "")
    return Finding(
        "test.failed",
        file,
        f"{name}: {message}" if name else message if file == "." else f"{posixpath.basename(file)} {message}",
        line=failure.line if file != "." else None,
        symbol=name or None,
        evidence={"test": failure.node, "command": rerun, **_definition(job, failure)},
        action=f"Fix it, then rerun: {rerun}",
        status="new" if job.change.bases else None,
    )
