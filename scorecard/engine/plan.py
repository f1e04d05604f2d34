"""Which checks run on which project, and running them side by side."""

import os
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

from scorecard.base import interrupts, schema
from scorecard.base.errors import EXPLAINED, ScError, explained
from scorecard.base.model import Outcome
from scorecard.base.rules import ENGINES
from scorecard.engine.compare import with_status
from scorecard.engine.project import Project
from scorecard.job import Check, Job
from scorecard.job.runner import Runner

_FIRST = ("tests", "compile", "lint")  # Their commands take longest, so they start first.


@dataclass
class Task:
    """One engine on one project, and once it is done, what came of it."""

    engine: str
    prefix: str
    work: Callable[[], Outcome]
    reported: bool = True  # Tests may run only to give CRAP its coverage.
    pack: str = ""  # Empty for a task of the whole analyzed folder.
    label: str = ""  # Names its project in a gate's reason, when there are several.
    outcome: Outcome = field(default_factory=Outcome)
    error: ScError | None = None
    seconds: float = 0.0
    ended: float = 0.0
    after: "Task | None" = None  # The task that it waits for. That wait is not its own time.
    done: threading.Event = field(default_factory=threading.Event)

    def said(self, text: str) -> str:
        return f"{self.label}: {text}" if self.label else text

    @property
    def failure(self) -> ScError | None:
        """Its error, naming its project."""
        error = self.error
        return ScError(self.said(error.message), error.fix, rule=error.rule, file=error.file) if error else None


def plan(job: Job, projects: list[Project], gates: tuple[str, ...] | None) -> list[Task]:
    """`job` stands for the analyzed folder; `gates` is None for all of them."""
    wanted = {engine for engine, gate in ENGINES.items() if gates is None or gate in gates}
    wanted.discard("mutation")  # It runs after the others, and only when asked.
    if not job.config["engines.sca"]:
        wanted.discard("sca")
    if not job.config["engines.perf"]:
        wanted.discard("perf")
    tasks = []
    for project in projects:
        shared = sum(other.prefix == project.prefix for other in projects) > 1
        label = f"{project.root} ({project.pack.name})" if shared else project.root if len(projects) > 1 else ""
        for task in _tasks(project.job, project, wanted):
            task.pack, task.label = project.pack.name, label
            task.work = task.work if project.reached else Outcome
            tasks.append(task)
    if "secrets" in wanted:
        tasks.append(Task("secrets", job.prefix, partial(_secrets, job)))
    return sorted(tasks, key=lambda task: _FIRST.index(task.engine) if task.engine in _FIRST else len(_FIRST))


def _tasks(job: Job, project: Project, wanted: set[str]) -> list[Task]:
    scored = "crap" in wanted and project.pack.functions is not None and "tests" in project.pack.checks
    if "a11y" in project.pack.checks and "a11y" not in project.commands and not _has_markup(job, project):
        wanted = wanted - {"a11y"}
    tasks = {
        engine: Task(engine, job.prefix, partial(_compared, check, job), reported=engine in wanted)
        for engine, check in project.pack.checks.items()
        if engine in wanted or (engine == "tests" and scored)
    }
    if scored:
        tasks["crap"] = Task("crap", job.prefix, partial(_crap, job, project, tasks["tests"]), after=tasks["tests"])
    return list(tasks.values())


def _has_markup(job: Job, project: Project) -> bool:
    suffixes = tuple({".jsx", ".tsx", ".html", ".htm"}.intersection(project.pack.suffixes))
    return any(path.endswith(suffixes) and job.owns(path) for path in job.tree)


def _compared(check: Check, job: Job) -> Outcome:
    return with_status(check, job, check(job))


def _secrets(job: Job) -> Outcome:
    from scorecard.checks.secrets import check

    return check(job)


def _crap(job: Job, project: Project, tests: Task) -> Outcome:
    from scorecard.checks.crap import gate

    def tested() -> Outcome:
        with job.runner.waiting():
            tests.done.wait()
        return Outcome(absent="the tests could not run") if tests.error else tests.outcome

    return gate.check(job, project.pack, tested)


def execute(tasks: list[Task], runner: Runner, *, parallel: bool = True) -> None:
    """Each task starts when those before it are done or waiting, so it may wait only for an earlier one."""
    faults: list[BaseException] = []
    slots = threading.Semaphore(max(6, os.cpu_count() or 1) if parallel else 1)
    for task in tasks:
        interrupts.wait(slots.acquire)
        interrupts.wait(runner.turn.acquire)
        threading.Thread(target=_perform, args=(task, runner, faults, slots), daemon=True).start()
    with runner.turn:
        schema.acceptor("report")
    for task in tasks:
        interrupts.wait(task.done.wait)
    if faults:
        raise faults[0]


def _perform(task: Task, runner: Runner, faults: list[BaseException], slots: threading.Semaphore) -> None:
    started = time.monotonic()
    try:
        task.outcome = task.work()
        task.error = task.outcome.error
    except EXPLAINED as error:
        task.error = explained(error)
    except BaseException as fault:
        faults.append(fault)
    finally:
        task.ended = time.monotonic()
        task.seconds = task.ended - max(started, task.after.ended if task.after else 0)
        task.done.set()
        runner.turn.release()
        slots.release()
