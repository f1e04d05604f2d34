"""The tests gate of a Python project."""

import contextlib
import glob
import os
import posixpath
import shlex
import shutil
from functools import partial
from pathlib import Path
from weakref import WeakKeyDictionary

from scorecard.engine.job import Job
from scorecard.engine.process import Runner
from scorecard.errors import ScError
from scorecard.git.tree import differing
from scorecard.impact import coverage
from scorecard.impact.facts import Facts, digest
from scorecard.impact.journal import Failure
from scorecard.impact.record import Record, slots_of
from scorecard.impact.suite import Result, Suite, changed_since
from scorecard.model import Finding, Outcome, TestRun
from scorecard.packs.python import environment, settings
from scorecard.packs.python.environment import Environment
from scorecard.packs.python.pytest_command import PytestCommand, has_tests, target, test_files

_READ_BY_PYTHON = ("PYTHON", "PYTEST_", "LC_", "LANG", "TZ", "LD_", "DYLD_")
_OF_NO_EFFECT = ("PYTHONUNBUFFERED", "PYTHONDONTWRITEBYTECODE", "PYTHONSTARTUP", "PYTEST_CURRENT_TEST", "LC_TERMINAL")

# The records from before and after this run. The base's coverage comes from whichever is nearer to the base.
_records: "WeakKeyDictionary[Runner, dict[str, list[Record]]]" = WeakKeyDictionary()


def check(job: Job) -> Outcome:
    if not has_tests(job):
        return _no_tests(job)
    python = environment.require(job)
    with contextlib.closing(PytestCommand(job, python)) as pytest:
        if job.focus is None and (job.changed is None or any(path.endswith(".py") for path in job.changed)):
            pytest.start_ahead(job)
        known = load_record(job) if job.focus is None else _nearest_record(job)
        _remove_old_bytecode(job, known)
        result = Suite(job, facts_for(job, python), environment_key(job, python, pytest.arguments), pytest).run(known)
    if job.focus is None:
        _records.setdefault(job.runner, {})[job.prefix] = [*filter(None, [known]), result.record]
        _store(job, known, result)
    if result.error and not result.failures:
        raise result.error
    return _outcome(job, python, result)


def facts_for(job: Job, python: Environment) -> Facts:
    return Facts(job, job.runner.env | {"PATH": python.path(job)})


def environment_key(job: Job, python: Environment, arguments: list[str]) -> str:
    env = job.runner.env
    names = sorted(name for name in env if name.startswith(_READ_BY_PYTHON) and not name.startswith(_OF_NO_EFFECT))
    settings = [f"{name}={env[name]}".replace(str(job.change.root), "") for name in names]
    return digest(python.distributions, *arguments, *settings)


def load_record(job: Job) -> Record | None:
    stored = job.cache.load(f"tests-{job.prefix}")
    return Record(**stored) if stored and stored.keys() == Record().plain().keys() else None


def current_record(job: Job) -> Record | None:
    """The record of the judged tree, once the tests have run. The stored one may be older."""
    records = _records.get(job.runner, {}).get(job.prefix)
    return records[-1] if records else None


def _nearest_record(job: Job) -> Record | None:
    records = _records.get(job.runner, {}).get(job.prefix, [])
    return min(records, key=lambda record: len(differing(record.entries, job.tree.entries())), default=None)


def _store(job: Job, known: Record | None, result: Result) -> None:
    record = result.record
    failed = [f"test:{failure.node}" for failure in result.failures]
    usable = known is not None and known.environment == record.environment and known.complete
    is_setback = result.stopped or not record.complete or (known is not None and known.mask(failed) & ~known.stale)
    if known and usable and job.fail_fast and failed and is_setback:
        # The next change most likely mends or undoes this one, and is nearer to the last sound state.
        record = known.copy()
        record.stale |= known.mask(failed)
        record.causes = {cause: known.mask(f"test:{node}" for node in nodes) for cause, nodes in result.ran.items()}
    if record.plain() != (known and known.plain()) and not changed_since(job, result.record):
        job.cache.store(f"tests-{job.prefix}", record.plain())


def _remove_old_bytecode(job: Job, known: Record | None) -> None:
    """Python takes a file of the same size, saved within the same second, for the one that it compiled."""
    if job.side.is_copy:
        return
    changed = differing(known.entries, job.tree.entries()) if known else job.changed or ()
    for path in changed:
        folder, name = os.path.split(job.change.root / path)
        if name.endswith(".py"):
            for file in glob.glob(os.path.join(glob.escape(folder), "__pycache__", glob.escape(name[:-2]) + "*pyc")):
                if Path(file).relative_to(job.change.root).as_posix() not in job.tree:
                    with contextlib.suppress(OSError):
                        os.unlink(file)


def _no_tests(job: Job) -> Outcome:
    """Deleting the last test leaves functions uncovered. A project that never had one is only advised."""
    had_tests = job.focus is None and any(test_files(job.on_base(side)) for side in job.change.bases)
    return Outcome(absent="no tests found", coverage=partial(coverage.line_hits, Record(), job) if had_tests else None)


def _settings_changed(job: Job) -> bool:
    now = list(settings.texts(job, "pytest"))
    bases = (job.on_base(side) for side in job.change.bases if job.focus is None)
    return any(test_files(base) and list(settings.texts(base, "pytest")) != now for base in bases)


def _outcome(job: Job, python: Environment, result: Result) -> Outcome:
    record = result.record
    if not record.kind("test") and not result.failures:
        if _settings_changed(job) and test_files(job):
            raise ScError("pytest finds no test with its changed settings", "Correct them, so that the tests run.")
        return _no_tests(job)
    reason = result.reason + ("; stopped at the first failure" if result.stopped else "")
    ran = {cause: tuple(nodes) for cause, nodes in result.ran.items()}
    return Outcome(
        findings=tuple(_finding(job, python, failure) for failure in result.failures),
        tests=TestRun(
            (record.kind("test") & ~result.elsewhere).bit_count(),
            sum(map(len, ran.values())),
            reason,
            ran,
            _seconds(job, record),
        ),
        coverage=partial(coverage.line_hits, record, job, ignored=result.elsewhere) if result.is_measured else None,
    )


def _seconds(job: Job, record: Record) -> dict[str, float]:
    seconds = [0.0] * (max(record.slots.values()) + 1)
    for node, taken in record.seconds.items():
        seconds[record.slots[f"test:{node}"]] = taken
    files = ((path, tests) for path, tests in record.tests_of.items() if job.in_shard(path))
    return {path: sum(seconds[slot] for slot in slots_of(tests)) for path, tests in files}


def _finding(job: Job, python: Environment, failure: Failure) -> Finding:
    name = failure.node.partition("::")[2]
    file = failure.file if failure.file in job.tree else "."
    inside = python.prefix.is_relative_to(job.change.root)
    active = shutil.which("python", path=job.runner.env["PATH"]) == python.python
    program = os.path.relpath(python.python, job.home) if inside else "python" if active else python.python
    rerun = shlex.join([program, "-m", "pytest", *([target(job, failure)] if failure.node else [])])
    if (folder := os.path.relpath(job.home)) != ".":
        rerun = f"cd {shlex.quote(folder)} && {rerun}"
    message = failure.message.replace(str(job.side.checkout()) + os.sep, "")
    return Finding(
        "test.failed",
        file,
        f"{name or posixpath.basename(file)}{':' if name else ''} {message}",
        line=failure.line if file != "." else None,
        symbol=name or None,
        evidence={"test": failure.node, "command": rerun},
        action=f"Fix it, then rerun: {rerun}",
        status="new" if job.change.bases else None,
    )
