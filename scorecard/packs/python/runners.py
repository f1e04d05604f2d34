"""The command that runs a project's tests, with the recorder in it: pytest, or Django's own runner."""

from __future__ import annotations

import marshal
import posixpath
from pathlib import Path
from typing import TYPE_CHECKING

from scorecard.base.errors import ScError
from scorecard.base.model import Completed, Step
from scorecard.job import Job
from scorecard.job.runner import Process, crashed
from scorecard.packs.python import coverage_settings, own_tests, pytest_command, settings
from scorecard.packs.python.boot.scorecard_recorder import ARCS, JOURNALS, RUNNER, TRACER
from scorecard.packs.python.environment import Environment

if TYPE_CHECKING:
    from scorecard.packs.python.selection.journal import Failure, Journal
    from scorecard.packs.python.selection.plans import Plan

_PASSED, _FAILED, _INTERRUPTED, _USAGE, _NO_TESTS = 0, 1, 2, 4, 5
_LAST_LINES = 8


def of(job: Job, python: Environment) -> TestRunner:
    """The runner that the project's own commands name; else Django's, where pytest has not been set up for it."""
    own = None if job.test_args else own_tests.find(job)
    uses_pytest = own.runner == "pytest" if own else settings.configures(job, "pytest") or python.has("pytest_django")
    program = None if uses_pytest else _django_program(job, own)
    if program and (own or not pytest_command.has_pytest_style(job)):
        return Django(job, python, own, program)
    return Pytest(job, python, own if own and own.runner == "pytest" else None)


def _django_program(job: Job, own: own_tests.TestCommand | None) -> tuple[str, ...] | None:
    for script, words in (("manage.py", ("test", "--noinput")), ("runtests.py", ())):
        if b"execute_from_command_line" in (job.tree.get(job.prefix + script) or b""):
            return script, *words
    return ("-m", "django", "test", "--noinput") if own else None


class TestRunner:
    name = ""
    program: tuple[str, ...] = ()  # After the interpreter.

    def __init__(self, job: Job, python: Environment, own: own_tests.TestCommand | None) -> None:
        self._python = python
        self._ahead: tuple[Job, Process, Path] | None = None
        self.saved_later = frozenset[str]()  # The files whose save ended the run, after all that it recorded.
        self.records_arcs = coverage_settings.has_branch_floor(job)
        self.env = own.env if own else {}
        self.seed: dict[str, str] = {}  # The variables that give its runs one seed for hashes.
        self.options = own.options if own else []  # Those that a rerun of one test needs too.
        self.arguments = [*own.options, *own.targets] if own else job.test_args

    def target(self, job: Job, failure: Failure) -> str:
        """A failure as the runner takes it in the project's folder."""
        raise NotImplementedError

    def _step(self, job: Job, recording: dict[str, str], failures: list[Failure]) -> Step:
        """`recording` is the recorder's variables, if it is to run. `failures` are the only tests to run, if any."""
        raise NotImplementedError

    def _command(self, words: list[str], env: dict[str, str], *, is_shown: bool) -> Step:
        """`sc test` does not show a run that only confirms a failure."""
        argv = self._python.python, *self.program, *words
        return Step("tests", argv, env | self.seed, is_log=True, readable=str if is_shown else lambda _: "")

    def rerun_words(self, job: Job, failure: Failure) -> list[str]:
        return [*self.program, *self.options, *([self.target(job, failure)] if failure.node else [])]

    def plain(self, job: Job, paths: list[str], arguments: list[str]) -> Step:
        words = [*self.options, *paths] if paths else self.arguments
        env = pytest_command.variables(job, self._python) | self.env
        return Step("tests", (self._python.python, *self.program, *words, *arguments), env)

    def start_ahead(self, job: Job) -> None:
        """Python and the runner take longer to load than the selection takes to make."""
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
            superseded = job.runner.superseded
            # A test that catches the interrupt may seem to pass, so what came after it is left out.
            journal = journals.read(folder, superseded.since_ns if superseded else process.undisturbed_ns)
            self.saved_later = superseded.rewind(job) if superseded and journal.tests else frozenset()
            return journal, error
        journal = journals.read(folder)
        return journal, self._fault(job, done, journal)

    def _fault(self, job: Job, done: Completed, journal: Journal) -> ScError | None:
        """The exit status and the journal must tell the same story."""
        has_ended = journal.collected is not None and "ended" in journal.notes
        if journal.failures and done.exit_code in (_PASSED, _FAILED, _INTERRUPTED, _USAGE):
            return None
        if done.exit_code in (_PASSED, _NO_TESTS) and has_ended:
            return None
        if "No module named pytest" in done.stderr:
            return pytest_command.missing(job)
        if done.exit_code == _FAILED and has_ended and journal.tests and "Traceback" not in done.stderr:
            said = [line for line in (done.stdout or done.stderr).splitlines() if line.strip(" .")][-_LAST_LINES:]
            journal.verdict = "\n".join([f"every test passed, but {self.name} failed the run:", *said])
        journal.contexts = {name: details for name, details in journal.contexts.items() if not name.startswith("test:")}
        journal.collected = None
        return crashed(done, f"Run {self.name} yourself, and mend what stops it.")

    def pass_unrecorded(self, job: Job, failures: list[Failure]) -> bool:
        """Whether the failed tests pass, by themselves, with no recorder. With none, the whole suite runs."""
        return job.run(self._step(job, {}, failures)).exit_code == _PASSED

    def _start(self, job: Job) -> tuple[Process, Path]:
        coverage_settings.make_data_folder(job)
        folder = job.cache.temporary()
        recording = {JOURNALS: str(folder), TRACER: pytest_command.own_package("coverage")}
        if self.records_arcs:
            recording[ARCS] = "1"
        return job.start(self._step(job, recording, [])), folder


class Pytest(TestRunner):
    name = "pytest"
    program = ("-m", "pytest")

    def __init__(self, job: Job, python: Environment, own: own_tests.TestCommand | None) -> None:
        super().__init__(job, python, own)
        self._targets = len(own.targets) if own else 0
        self.arguments = [*pytest_command.arguments(job), *self.arguments]

    def target(self, job: Job, failure: Failure) -> str:
        name = failure.node.partition("::")[2]
        return posixpath.relpath(failure.file, job.prefix or ".") + (f"::{name}" if name else "")

    def _step(self, job: Job, recording: dict[str, str], failures: list[Failure]) -> Step:
        # Any other style of traceback parses each file that it passes through, which can take seconds.
        quiet = ["-q", "--tb=native", "--no-header", "--disable-warnings", "--show-capture=no", "-rN"]
        shown = ["--color=yes", "--code-highlight=no"] if job.by_hand and job.by_hand.has_color else []
        words = [*(shown if job.runner.echo and recording else quiet), "-o", f"cache_dir={job.cache.temporary()}"]
        if recording:
            words += [*self.arguments, *job.hand_args, "-p", "scorecard_recorder.plugin"]
        else:
            words += self.arguments[: len(self.arguments) - self._targets]
            words += [self.target(job, failure) for failure in failures]
        env = pytest_command.variables(job, self._python) | self.env | recording
        return self._command(words, env, is_shown=bool(recording))


class Django(TestRunner):
    name = "Django's test runner"

    def __init__(
        self, job: Job, python: Environment, own: own_tests.TestCommand | None, program: tuple[str, ...]
    ) -> None:
        super().__init__(job, python, own)
        self.program = program

    def target(self, job: Job, failure: Failure) -> str:
        module = posixpath.relpath(failure.file, job.prefix or ".").removesuffix(".py").removesuffix("/__init__")
        return ".".join([*module.split("/"), *failure.node.split("::")[1:]])

    def _step(self, job: Job, recording: dict[str, str], failures: list[Failure]) -> Step:
        targets = [self.target(job, each) for each in failures]
        words = [*self.arguments, *job.hand_args] if recording else [*self.options, *targets]
        env = self._python.variables(job) | self.env | (recording and recording | {RUNNER: "django"})
        return self._command(words, env, is_shown=bool(recording))
