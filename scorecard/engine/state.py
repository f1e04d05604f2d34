"""What a run has come to know. The report is made from it, however early the run ends."""

import time
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from scorecard.base.errors import ScError
from scorecard.checks import gates
from scorecard.engine.request import Request
from scorecard.job.cache import Cache
from scorecard.job.change import Change
from scorecard.job.config import Config
from scorecard.job.gate import Gate, Task
from scorecard.job.project import Project
from scorecard.job.runner import Runner
from scorecard.job.scope import Scope

if TYPE_CHECKING:
    from scorecard.engine.shards import Share


@dataclass(eq=False, repr=False)
class RunState:
    """What a run has learned so far, from which its report is made."""

    request: Request
    is_repeat: bool = False  # The tests have run in the user's folder, and may not do so a second time.
    started: float = field(default_factory=time.monotonic)
    config: Config = field(default_factory=Config)
    fail_on: tuple[str, ...] = gates.DEFAULT_GATES
    only: tuple[str, ...] | None = None
    gates: tuple[Gate, ...] = gates.ALL
    change: Change | None = None
    cache: Cache | None = None
    scope: Scope | None = None
    runner: Runner | None = None
    projects: list[Project] = field(default_factory=list)
    tasks: list[Task] = field(default_factory=list)
    baseline: dict[str, Any] | None = None
    error: ScError | None = None
    share: "Share | None" = None

    @property
    def prefix(self) -> str:
        return self.change.prefix if self.change else ""

    @property
    def errors(self) -> list[tuple[str, ScError]]:
        """What stopped the run, or else its tasks, each with its engine."""
        if self.error:
            return [("engine", self.error)]
        return [
            (task.engine, ScError(task.labelled(error.message), error.fix, rule=error.rule, file=error.file))
            for task in self.tasks
            if (error := task.error)
        ]

    @property
    def secret_patterns(self) -> Any:
        """The team's own patterns, unless they may be what stopped the run."""
        return (
            [] if any(error.rule == "config.invalid" for _, error in self.errors) else self.config["secrets.patterns"]
        )
