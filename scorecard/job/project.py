"""A project: a folder, its language, and the user's own commands for it."""

from dataclasses import dataclass

from scorecard.base.shapes import Table
from scorecard.job import Job
from scorecard.job.pack import Pack


@dataclass(frozen=True, eq=False, repr=False)
class Project:
    """One folder of the repository, and the pack that judges it."""

    pack: Pack  # With the user's commands in place of its own checks.
    job: Job
    commands: dict[str, list[Table]]  # The user's, by engine.
    depends_on: tuple[str, ...] = ()
    reached: bool = True

    @property
    def prefix(self) -> str:
        return self.job.prefix

    @property
    def key(self) -> tuple[str, str]:
        return self.prefix, self.pack.name

    @property
    def root(self) -> str:
        """Its folder as a report names it."""
        return self.prefix.removeprefix(self.job.change.prefix).rstrip("/") or "."
