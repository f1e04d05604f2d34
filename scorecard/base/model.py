"""The values that flow from a change to its report. Paths are POSIX, from the repository's root.

They are named tuples, which are quicker than dataclasses to define, to make and to copy.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal, NamedTuple

from scorecard.base.errors import ScError

Report = dict[str, Any]
"""A report as `schemas/report.schema.json` describes it. Renderers read nothing else."""

LineHits = Mapping[int, bool]
"""A file's measurable lines, and whether any test reached each."""

Coverage = Callable[[str], LineHits | None]
"""The coverage of a path, or None where it was not measured."""

_NOTHING: Mapping[Any, Any] = {}


class Replacement(NamedTuple):
    """An edit of a file. Lines and columns count code points from 1, and the end is not included."""

    line: int
    column: int
    end_line: int
    end_column: int
    text: str


class Finding(NamedTuple):
    """One problem at one place. Its gate, severity and usual remedy come from its rule."""

    rule: str
    file: str  # "." stands for the project as a whole.
    message: str
    line: int | None = None
    column: int | None = None
    end_line: int | None = None
    end_column: int | None = None
    symbol: str | None = None
    evidence: Mapping[str, Any] = _NOTHING
    action: str | None = None  # A remedy more exact than the rule's.
    key: str = ""  # What tells it from its neighbours, for `{key}` in the rule's id pattern.
    status: Literal["new", "existing"] | None = None  # Set by a check that knows; else by comparing with the base.
    advisory: bool = False  # Shown as a warning, and fails no gate.
    fix: tuple[Replacement, ...] | None = None  # None: `sc fix` cannot mend it. Empty: it can, by edits not yet known.
    project: str = ""  # The engine names the project that found it, when there are several.


class Function(NamedTuple):
    """A function of product code. `lines` is its own body, less the functions nested in it."""

    file: str
    symbol: str
    line: int
    end_line: int
    complexity: int
    lines: frozenset[int]
    statements: frozenset[int] = frozenset()  # The lines on which they start. Empty where coverage is by statement.


class Score(NamedTuple):
    """A function whose coverage was measured."""

    function: Function
    coverage: float
    crap: float
    statements: Mapping[int, bool] = _NOTHING  # By first line: whether a test ran it.


class TestRun(NamedTuple):
    """How much of a suite ran. `ran` maps each cause to the tests that it selected."""

    total: int
    selected: int
    reason: str
    ran: Mapping[str, tuple[str, ...]] = _NOTHING
    seconds: Mapping[str, float] = _NOTHING  # What each test file takes, for `--shard-times`.
    is_on_record: bool = False  # A record of this run was kept, and nothing that its tests used has changed since.


class Outcome(NamedTuple):
    """What one check found. A check that needs something it lacks raises ScError instead."""

    findings: tuple[Finding, ...] = ()
    absent: str | None = None  # Why there was nothing to run, such as "no tests": the gate is then advisory.
    silenced: int = 0  # Findings that a comment or the config allowed.
    tests: TestRun | None = None
    coverage: Coverage | None = None
    # Given when `coverage` is whole and free for every file, as from a record. For a path it gives a cheap, plain value
    # that changes whenever the file's coverage may have, and a false one if no test ran the file.
    coverage_stamp: Callable[[str], Any] | None = None
    # Runs just the tests of some findings again, on a job's side, and gives the findings of those that fail.
    rerun: Callable[[Any, Sequence[Finding]], Sequence[Finding]] | None = None
    scores: tuple[Score, ...] = ()
    partial: Any = None  # JSON that a shard leaves for `sc merge` to judge.
    section: dict[str, Any] | None = None  # The check's own part of the report.
    error: ScError | None = None  # What cut it short, when what it had found by then is worth keeping.


class Step(NamedTuple):
    """A command that a pack wants run, in its project's folder."""

    engine: str
    argv: tuple[str, ...]
    env: Mapping[str, str] = _NOTHING
    install: str = "Install it, and put it on PATH."  # The remedy when the program is missing.
    is_log: bool = False  # No result is read from its output, so only the end is kept.
    readable: Callable[[str], str] = str  # Makes whole lines of its output fit for a person, as `sc test` shows them.


class Run(NamedTuple):
    """A command that was started, as the report lists it. No exit code means that it was ended."""

    engine: str
    command: str
    exit_code: int | None
    duration_ms: int
    budget_ms: int


class Completed(NamedTuple):
    """A finished command and its output."""

    command: str
    exit_code: int
    stdout: str
    stderr: str
