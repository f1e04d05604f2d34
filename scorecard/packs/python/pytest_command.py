"""The pytest command of a project, with the recorder in it."""

from __future__ import annotations

import importlib.util
import marshal
import os
import posixpath
import re
from pathlib import Path
from typing import TYPE_CHECKING

from scorecard.base.errors import ScError
from scorecard.base.model import Completed, Step
from scorecard.job import Job
from scorecard.job.runner import Process, crashed
from scorecard.packs.python import environment, settings
from scorecard.packs.python.boot.scorecard_recorder import JOURNALS, TRACER
from scorecard.packs.python.environment import Environment

if TYPE_CHECKING:
    from scorecard.packs.python.selection.journal import Failure, Journal
    from scorecard.packs.python.selection.plans import Plan

_TEST_FILE = re.compile(r"(?:^|/)(?:test[^/]*|[^/]*_test)\.py$")
_PYTEST_FILE = re.compile(r"(?:^|/)test_[^/]*$|_test\.py$")
_LENT = ("pytest", "_pytest", "pluggy", "iniconfig", "packaging", "pygments", "py")
_PASSED, _FAILED, _INTERRUPTED, _USAGE, _NO_TESTS = 0, 1, 2, 4, 5


def test_files(job: Job) -> list[str]:
    """unittest also finds tests.py and testfoo.py, which count when they hold a TestCase."""
    own = (path for path in job.tree if path.endswith(".py") and _TEST_FILE.search(path) and job.owns(path))
    return [
        path
        for path in own
        if not job.scope.is_vendored(job.tree, path)
        and (_PYTEST_FILE.search(path) or re.search(rb"class \w+\(.*TestCase", job.tree.get(path) or b""))
    ]


def has_tests(job: Job) -> bool:
    return bool(job.test_args or settings.configures(job, "pytest") or test_files(job))


class PytestCommand:
    def __init__(self, job: Job, python: Environment) -> None:
        self._python = python
        self._ahead: tuple[Job, Process, Path] | None = None
        self.arguments = [*job.test_args, *(f"--ignore={folder.removeprefix(job.prefix)}" for folder in job.nested)]
        if not settings.configures(job, "pytest") and not all(map(_PYTEST_FILE.search, test_files(job))):
            self.arguments += ["-o", "python_files=test*.py *_test.py"]

    def start_ahead(self, job: Job) -> None:
        """Python and pytest take longer to load than the selection takes to make."""
        self._ahead = job, *self._start(job)

    def close(self) -> None:
        if self._ahead:
            self._ahead[1].cancel()

    def record(self, job: Job, plan: Plan) -> tuple[Journal, ScError | None]:
        from scorecard.packs.python.selection import journal as journals

        if self._ahead and self._ahead[0] is job:
            (_, process, folder), self._ahead = self._ahead, None
        else:
            process, folder = self._start(job)
        (folder / "plan").write_bytes(marshal.dumps(plan, 4))
        try:
            done = process.finish()
        except ScError as error:
            return journals.read(folder), error
        journal = journals.read(folder)
        return journal, self._fault(job, done, journal)

    def _fault(self, job: Job, done: Completed, journal: Journal) -> ScError | None:
        """pytest's exit status and the journal must tell the same story."""
        if journal.failures and done.exit_code in (_PASSED, _FAILED, _INTERRUPTED, _USAGE):
            return None
        if done.exit_code in (_PASSED, _NO_TESTS) and journal.collected is not None and "ended" in journal.notes:
            return None
        if "No module named pytest" in done.stderr:
            return _missing(job)
        journal.contexts = {name: details for name, details in journal.contexts.items() if not name.startswith("test:")}
        journal.collected = None
        return crashed(done, "Run pytest yourself, and mend what stops it.")

    def pass_unrecorded(self, job: Job, failures: list[Failure]) -> bool:
        """Whether the failed tests pass, by themselves, in a pytest that has no recorder."""
        return job.run(self._step(job, {}, *(target(job, failure) for failure in failures))).exit_code == _PASSED

    def _start(self, job: Job) -> tuple[Process, Path]:
        folder = job.cache.temporary()
        env = {JOURNALS: str(folder), TRACER: _own_package("coverage")}
        return job.start(self._step(job, env, "-p", "scorecard_recorder.plugin")), folder

    def _step(self, job: Job, env: dict[str, str], *words: str) -> Step:
        # Any other style of traceback parses each file that it passes through, which can take seconds.
        options = ["-q", "--tb=native", "--no-header", "--no-summary", "-o", f"cache_dir={job.cache.temporary()}"]
        argv = self._python.python, "-m", "pytest", *options, *self.arguments, *words
        return Step("tests", argv, variables(job, self._python) | env, is_log=True)


def variables(job: Job, python: Environment) -> dict[str, str]:
    env = python.variables(job)
    if not python.has("pytest") and is_unittest_only(job):
        env["PYTHONPATH"] += os.pathsep + str(_lend_pytest(job))
    return env


def target(job: Job, failure: Failure) -> str:
    """A failure as pytest takes it in the project's folder."""
    name = failure.node.partition("::")[2]
    return posixpath.relpath(failure.file, job.prefix or ".") + (f"::{name}" if name else "")


def _missing(job: Job) -> ScError:
    python = environment.require(job).python
    return ScError(f"pytest is not installed for {python}", environment.install_hint(job, "pytest"))


def is_unittest_only(job: Job) -> bool:
    texts = [job.tree.get(path) or b"" for path in test_files(job)]
    uses_pytest = settings.configures(job, "pytest") or any(b"pytest" in text for text in texts)
    return not uses_pytest and any(b"TestCase" in text for text in texts)


def _own_package(name: str) -> str:
    spec = importlib.util.find_spec(name)
    origin = spec.origin if spec and spec.origin else ""
    return os.path.dirname(origin) if origin.endswith("__init__.py") else origin


def _lend_pytest(job: Job) -> Path:
    """A unittest suite needs no runner installed, so it borrows ours, and nothing else of our environment."""
    folder = job.cache.temporary()
    for package in filter(None, map(_own_package, _LENT)):
        (folder / os.path.basename(package)).symlink_to(package, target_is_directory=os.path.isdir(package))
    return folder
