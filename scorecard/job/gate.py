"""What a gate gives the engine, and what the engine gives a gate."""

import threading
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from scorecard.base.errors import ScError
from scorecard.base.model import Finding, Outcome, Report
from scorecard.base.rules import Rule
from scorecard.job import Check, Job
from scorecard.job.config import Config
from scorecard.job.project import Project

Row = dict[str, Any]
"""A finding, or a section, as a report holds it."""

Enforcement = Literal["always", "on", "auto", "named", "off"]
"""When a gate's failure counts.

| | Fails the verdict | Sets exit 1 |
|---|---|---|
| always | Always | When `fail_on` names it |
| on | Always | When `fail_on` names it, or has every default gate |
| auto | When it sets exit 1 | When `fail_on` names it, or has every default gate |
| named | When it sets exit 1 | When `fail_on` names it |
| off | Never | Never |
"""


@dataclass(eq=False, repr=False)
class Task:
    """One check on one project, or on the whole analyzed folder. Once it is done, it holds what came of it."""

    engine: str
    job: Job
    check: Check
    label: str = ""  # Names its project in a gate's reason, when there are several.
    compares: bool = True  # Whether findings with no status are looked for at the base.
    reported: bool = True  # Tests may run only to give another gate their coverage.
    after: "Task | None" = None  # The task that it waits for. That wait is not its own time.
    is_reusable: bool = True  # False where this run wants more of it than its outcome.
    is_reused: bool = False
    outcome: Outcome = field(default_factory=Outcome)
    error: ScError | None = None
    seconds: float = 0.0
    ended: float = 0.0
    done: threading.Event = field(default_factory=threading.Event)

    @property
    def project(self) -> tuple[str, str]:
        """Its project's folder and pack. A task of the whole analyzed folder has no pack."""
        return self.job.prefix, self.job.pack

    def labelled(self, text: str) -> str:
        return f"{self.label}: {text}" if self.label else text


@dataclass(eq=False, repr=False)
class Plan:
    """A run, while the gates add their tasks to it."""

    job: Job  # For the analyzed folder.
    flags: Mapping[str, Any]  # The fields of the request.
    fail_on: tuple[str, ...]
    only: tuple[str, ...] | None  # None runs every gate.
    projects: Sequence[Project] = ()
    tasks: list[Task] = field(default_factory=list)

    def project_task(self, engine: str, project: Project, check: Check, **more: Any) -> Task:
        """A project that the change cannot reach passes without the check."""
        shares_folder = sum(other.prefix == project.prefix for other in self.projects) > 1
        label = f"{project.root} ({project.pack.name})" if shares_folder else project.root
        if not project.reached:
            check, more = (lambda _: Outcome()), more | {"is_reusable": False}
        return Task(engine, project.job, check, label if self.projects[1:] else "", **more)

    def pack_tasks(self, engine: str) -> Iterator[Task]:
        """A task for each project whose pack has a check for the engine."""
        for project in self.projects:
            if engine in project.pack.checks:
                yield self.project_task(engine, project, project.pack.checks[engine])

    def planned(self, engine: str, project: Project) -> Task | None:
        return next((task for task in self.tasks if task.engine == engine and task.project == project.key), None)


class Finished(NamedTuple):
    """A run that has ended, perhaps before it had any task."""

    report: Report  # So far: the engine's own fields, and those of earlier gates.
    tasks: Sequence[Task]
    config: Config
    flags: Mapping[str, Any]
    prefix: str  # The analyzed folder.
    redact: Callable[[Any], Any]  # Masks the secrets in any JSON value.

    def sections(self, engine: str) -> list[Row]:
        """What the engine's tasks gave for the report."""
        tasks = [task for task in self.tasks if task.engine == engine and (task.outcome.section or task.error)]
        return [self.redact(task.outcome.section or {"status": "unavailable"}) for task in tasks]


class Merged(NamedTuple):
    """A gate's part of the report that `sc merge` makes from those of shards."""

    fields: Row
    findings: Sequence[tuple[Finding, Row | None]] = ()  # Those that no shard could judge, each with its excerpt.
    absent: Mapping[str, str | None] = {}  # By project label, in place of what the shards' tasks said.


@dataclass(frozen=True, eq=False, repr=False)
class Gate:
    """One thing that a change is judged on. Only `name` and `rules` are needed.

    With neither `check` nor `tasks`, the gate runs each pack's check for its engine.
    """

    name: str
    rules: tuple[Rule, ...]
    check: Check | None = None  # Run once, on the analyzed folder.
    tasks: Callable[[Plan], Iterable[Task]] | None = None  # Or the gate chooses what to run.
    engines: tuple[str, ...] = ()  # Its names in findings and in `Pack.checks`, where those differ from `name`.

    is_default: bool = False  # It is in `fail_on` unless the user says otherwise.
    enforcement: Callable[[Config], Enforcement] = lambda _: "named"
    is_advice: bool = False  # It has no row among the gates, `--only` cannot name it, and it fails nothing.

    prepare: Callable[[Plan], Job] | None = None  # Changes the job that every check gets.
    needs_projects: bool = True
    start_order: int = 9  # Slow commands start first.
    own_clock: str = ""  # The config key of its own time limit. It then runs after the other gates.
    needs_tests: bool = False  # It stands on the tests. Each shard runs it on its own, and ignored data matters to it.
    # Which outcomes may serve a later run on the same content. With None, it always runs.
    reuse: Callable[[Outcome], bool] | None = None
    judges_change: bool = (
        False  # It asks more of a change than of a whole tree, so a clean tree does not answer for it.
    )
    merge: Callable[[Sequence[Report]], Merged] | None = None

    fields: Callable[[Finished], Row] | None = None  # Its fields of the report. An object adds to one that is there.
    noun: str = "finding"  # What its reason counts.
    counted_as: Callable[[Row], Hashable] = id  # Findings that give the same value count once.
    # What one edit would mend. Findings that give the same value, other than None, become one with `places`.
    shared_cause: Callable[[Row], Hashable] | None = None
    area: str = "maintainability"  # The score that its findings lower, if any.
    warning_cost: float = 0.05
    is_quiet: bool = False  # It has no row while it passes, unless the user asked for it by name.
    finds_secrets: bool = False  # Its findings hold no secret by design, and get no excerpt of the source.
    # Whether a baseline may hold a finding. It gets the finding, the report and the projects.
    may_baseline: Callable[[Row, Report, Sequence[Project]], bool] | None = None

    @property
    def engine(self) -> str:
        return self.engines[0] if self.engines else self.name


def any_outcome(_: Outcome) -> bool:
    return True


def always(_: Config) -> Enforcement:
    return "always"


def by_setting(key: str) -> Callable[[Config], Enforcement]:
    """For a config key that is an `Enforcement`, or true or false."""
    meanings: dict[object, Enforcement] = {True: "on", False: "named"}
    return lambda config: meanings.get(config[key], config[key])
