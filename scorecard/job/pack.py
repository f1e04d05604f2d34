"""What a language gives the engine."""

from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from scorecard.base.model import Finding, Function, Step
from scorecard.job import Check, Job


class Tool(NamedTuple):
    """A program that a project's checks use, as `sc doctor` lists it."""

    name: str  # Sought on PATH; with a slash, from the project's folder.
    install: str  # The command that installs it.
    required: bool = True  # Whether a run without it ends with exit 2.
    probe: tuple[str, ...] = ()  # For a plugin or a library: a command that succeeds when it is there.
    runs: tuple[str, ...] = ()  # What will run, each with where it was learned.
    problem: str = ""  # Why it may not agree with the project's own, such as another version than the pinned one.


class Shortfall(NamedTuple):
    """A floor that a coverage tool found unmet."""

    message: str
    percent: float  # The whole project's figure for what the floor counts, such as branches.
    untested: int  # How many of those no test runs.
    is_advice: bool = False  # The plain test command does not measure it, as in one member of a workspace.


def rounded(percent: float, precision: int) -> float:
    """The figure that is compared with a floor. Only whole coverage rounds to 100."""
    return 100.0 if percent == 100 else min(round(percent, precision), 100 - 10**-precision)


class ToolFloor(NamedTuple):
    """A floor that only the project's own coverage tool can judge, such as one on branches."""

    measure: Callable[[Job], list[Shortfall] | None]  # Runs every test under that tool. None if there is no way to.
    # The tool's answer from the record, once the tests have run. It may find less tested than `measure` does.
    from_record: Callable[[Job], list[Shortfall] | None] = lambda _: None
    is_needed: Callable[[Job], bool] = lambda _: True  # False when the tests show that our own count will do.


class CoverageSettings(NamedTuple):
    """What a project's own coverage settings say."""

    measures: Callable[[str], bool] = lambda _: True  # Whether they take in a file.
    excluded: Callable[[Job, str], Collection[int]] = lambda _job, _path: ()  # The lines of a file that they leave out.
    floor: float | None = None  # The least share of the whole project's statements that is tested, in percent.
    floor_name: str = ""  # The setting that gives it.
    precision: int = 2  # The decimals to which coverage is rounded before it is compared.
    fails_tests: bool = False  # The plain test command fails under the floor, and counts as we do.
    tool_floor: ToolFloor | None = None
    counts_tests: bool = False  # Test code counts in the total.
    counts_unloaded: bool = True  # So does a file that no test loads.
    is_stray: Callable[[str], bool] = lambda _: False  # The tool learns of this file only if a test loads it.

    @property
    def has_floor(self) -> bool:
        return self.floor is not None or self.tool_floor is not None


class KeptLinter(NamedTuple):
    """A linter that stays loaded between a coding agent's edits, as job/kept.py describes."""

    program: str  # Where it is installed, from a manifest's folder.
    rehearse: Callable[[Job], bool]  # Runs it on a few files. False when the project does not use it.


@dataclass(frozen=True, eq=False, repr=False)
class Pack:
    """A language: how to know its projects, and a check for each engine that it serves."""

    name: str
    markers: tuple[str, ...]  # File names, or `*.suffix`, that make a folder with source files a project.
    suffixes: tuple[str, ...]  # Its source files.
    checks: dict[str, Check]  # By engine.
    companions: tuple[str, ...] = ()  # The names of its lock files, and of others that go with a manifest.
    functions: Callable[[Job, str], Iterable[Function]] | None = None  # A file's functions, for CRAP.
    # Whether a marked folder is a project. Its marker is enough without this.
    claims: Callable[[Job], bool] | None = None
    # Whether the project's commands also cover a marked folder below it, as a workspace does its members.
    # Without this, each such folder is a project of its own.
    includes: Callable[[Job, str], bool] | None = None
    # The files, and folders with a closing slash, that the project's manifests say it is built from.
    inputs: Callable[[Job], Iterable[str]] | None = None
    tools: Callable[[Job], Iterable[Tool]] | None = None
    fallback: bool = False  # It has no manifest, so it takes only a folder that no other project holds.
    loose_folders: tuple[str, ...] = ("",)  # Where a fallback's marker marks the analyzed folder.
    runs_with_type_errors: bool = False  # They stop no test, so a baseline may accept them where there are no tests.
    own_linter: str = ""  # How a `commands.lint` starts that this pack runs itself, and no other pack takes.
    test_files: Callable[[Job], Iterable[str]] | None = None  # Given when its tests honour `Job.shard`.
    # In place of `Job.sources`, for files that no suffix gives away. It takes the job and `everything`.
    sources: Callable[[Job, bool], list[str]] | None = None
    variables: Callable[[Job], Mapping[str, str]] | None = None  # The environment for the user's own commands.
    test_lines: Callable[[str, bytes], list[bytes]] | None = None  # The stripped lines of tests inside a source file.
    declarations: Callable[[Job, str], Iterable[Any]] | None = None  # A file's items, for the spec gate.
    why: Callable[[list[Job], str, int | None], Iterable[str]] | None = None  # For `sc why`, over its projects.
    # The runner as a person starts it, for `sc test`. It takes the job, paths from its folder, and more arguments.
    plain_tests: Callable[[Job, list[str], list[str]], Step] | None = None
    by_hand: str = ""  # The module that reads the paths and arguments of `sc test`, if its tests honour `Job.by_hand`.
    warm: str = ""  # The module whose `Starter` starts its test commands quickly for `sc watch`, as job/warm.py says.
    ahead: tuple[str, ...] = ()  # The slow modules that a worker loads while it waits for its first call.
    # What its tools read outside the repository, so that no result is reused after one changes. A name is looked for in
    # each folder above the repository, and in the user's home. `installed` gives whole paths, or versions.
    outside: tuple[str, ...] = ()
    installed: Callable[[Job], Iterable[str]] | None = None
    coverage: Callable[[Job], CoverageSettings] = lambda _: CoverageSettings()
    # The syntax errors of some source files, found without a build.
    syntax: Callable[[Job, list[str]], Iterable[Finding]] | None = None
    kept_linter: KeptLinter | None = None
    fixers: str = ""  # The module with its formatters and its linters' fixes, as job/fixer.py describes.
    weakening: str = ""  # The module that reads its tests, for the weakening gate.

    def is_marker(self, name: str) -> bool:
        return any(name.endswith(each[1:]) if each[0] == "*" else name == each for each in self.markers)
