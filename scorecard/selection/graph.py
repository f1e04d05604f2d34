"""Choosing the units of a project (packages, crates, test files) that a change needs checked, and testing them."""

import os
import posixpath
import re
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import NamedTuple, Protocol

from scorecard.base.documentation import is_documentation
from scorecard.base.errors import ScError
from scorecard.base.model import Finding, Function, LineHits, Outcome
from scorecard.base.paths import is_under, join, name_of
from scorecard.checks import crap
from scorecard.formats import Hits
from scorecard.formats.junit import Case
from scorecard.git.entries import Entry, differing
from scorecard.git.tree import SYMLINK, Tree
from scorecard.job import Job, results
from scorecard.job.building import never_reached
from scorecard.selection import why

Reaching = Callable[[str], Collection[str] | None]
"""The units that a path can affect. None when its use is unknown."""

Functions = Callable[[Job, str], Iterable[Function]]

_LastRun = tuple[dict[str, Entry], dict[str, Entry | None], list[str]]

_MAY_BE_USED = re.compile(r"fixture|snapshot|(?:^|/)src/|Dockerfile|\.dockerignore|\.gitattributes")


def is_unread_prose(job: Job, path: str, suffixes: tuple[str, ...]) -> bool:
    """Whether it is documentation, and no string in the project's source names it, its folder or its kind."""
    if not is_documentation(path, is_unread=True) or job.scope.is_test(path) or _MAY_BE_USED.search(path):
        return False
    *folders, name = path.removeprefix(job.prefix).split("/")
    stem, _, kind = name.rpartition(".")
    # Imports name the folders that hold a README, and read none.
    places = "|".join(map(re.escape, folders[:1] if (stem or kind).isupper() else folders)) or "(?!)"
    # A glob or a template may stand for the file's name, or for all that follows a folder.
    words = rf"{re.escape(name)}|(?:[^\s\"'`:/]*(?:[*}}]|%[sv]))?\.(?:\{{[\w,]*)?{re.escape(kind)}(?:[\w,]*\}})?"
    words += rf"|(?:{places})(?:/[*{{%$][^\s\"'`.]*)?"
    if stem == "README":
        words += "|CARGO_PKG_README"
    pattern = rf"""["'`](?:[^\s"'`:]*/)?(?:{words})/?(?:\?\w+)?["'`]"""
    named = re.compile(pattern.encode(errors="replace"))
    return not any(named.search(job.tree.get(source) or b"") for source in own_files(job, suffixes))


def is_idle(job: Job, suffixes: tuple[str, ...]) -> bool:
    """Whether only documentation changed, and no earlier run left anything open: no command is needed then."""
    selection = AffectedUnits(job, "tests", ["all"], lambda path: () if is_unread_prose(job, path, suffixes) else None)
    return not selection.units and not selection.failed


def own_files(job: Job, suffixes: tuple[str, ...]) -> list[str]:
    """The project's source files. Unlike `job.sources`, it lists excluded and generated ones, which run too."""
    return [path for path in job.tree if path.endswith(suffixes) and job.owns(path) and "node_modules/" not in path]


class _Choice(NamedTuple):
    """What a run of the tests chose."""

    units: list[str]
    ran: list[str]
    reason: str
    reached: dict[str, list[str] | None]  # By changed path. None stands for all.


class AffectedUnits:
    """The units that the change reaches, those that failed last time, and those of commits that no run has seen."""

    def __init__(self, job: Job, engine: str, units: Collection[str], reaching: Reaching) -> None:
        self._job, self._all, self._engine = job, units, engine
        self._reached: dict[str, list[str] | None] = {}
        self._name = f"units-{engine}-{job.pack}-{job.prefix}"
        # What the last run judged, how its base differed from that, and what failed.
        self._last: _LastRun = (job.cache.load(self._name) if job.focus is None else None) or ({}, {}, [])
        self.failed = set(self._last[2])
        self.units, self.reason = set(units), "all tests were asked for"
        if job.touched is not None and not (job.all_tests and engine == "tests"):
            self._narrow([*job.touched, *self._unseen()], reaching)

    def _narrow(self, paths: list[str], reaching: Reaching) -> None:
        chosen, causes = set(self.failed), []
        for path in dict.fromkeys([*paths, *_through_links(self._job, paths)]):
            reached = reaching(path)
            self._reached[path] = None if reached is None else sorted(set(reached).intersection(self._all))
            if reached is None:
                self.reason = f"{path.removeprefix(self._job.change.prefix)} changed, and any test may depend on it"
                return
            chosen.update(reached)
            causes += [path.removeprefix(self._job.change.prefix)] if reached else []
        self.units &= chosen
        more = f" and {len(causes) - 1} more" if len(causes) > 1 else ""
        reasons = [f"{cause}{more} changed" for cause in causes[:1]]
        if self.failed & self.units:
            reasons.append("some failed before")
        self.reason = "; ".join(reasons) or "nothing that a test uses has changed"

    def _unseen(self) -> list[str]:
        judged, at_base, _ = self._last
        now = self._entries(self._job.tree) if judged else {}
        return [path for path in differing(judged, now) if path not in at_base or at_base[path] != now.get(path)]

    def _entries(self, tree: Tree) -> dict[str, Entry]:
        return {path: entry for path, entry in tree.entries().items() if self._job.owns(path)}

    def remember(self, ran: Iterable[str], failed: Iterable[str]) -> None:
        job = self._job
        if job.focus is None:
            self.failed = self.failed.intersection(self._all).difference(ran).union(failed)
            judged = self._entries(job.tree)
            base = self._entries(job.change.bases[0].tree) if job.change.bases else judged
            at_base = {path: base.get(path) for path in differing(base, judged)}
            job.cache.store(self._name, (judged, at_base, sorted(self.failed)))
            if self._engine == "tests":
                choice = _Choice(sorted(self._all), sorted(self.units), self.reason, self._reached)
                job.cache.store(f"why-{job.pack}-{job.prefix}", tuple(choice))


def _through_links(job: Job, paths: list[str]) -> Iterable[str]:
    """The other names that symlinks give the paths."""
    for link in job.tree.with_mode(SYMLINK):
        target = join(posixpath.dirname(link), os.fsdecode(job.tree.read(link)))
        yield from (link + path.removeprefix(target) for path in paths if target and is_under(path, target))


@dataclass
class UnitResults:
    """What came of testing some units."""

    units: set[str]
    cases: list[Case] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)
    failed: set[str] = field(default_factory=set)
    hits: Callable[[], Hits] | None = None  # By repository path. None when the run measured nothing.


class UnitSuite(Protocol):
    """A project's tests."""

    @property
    def units(self) -> Collection[str]: ...

    def reaching(self, path: str) -> Collection[str] | None: ...

    def size(self, unit: str) -> int:
        """How many tests the unit's source declares."""

    def run(self, units: set[str]) -> UnitResults: ...

    def lines(self, path: str, reported: LineHits | None) -> LineHits | None:
        """A file's coverage, given what the reports say of it. Empty when it has nothing to score."""


def run_tests(job: Job, suite: UnitSuite, functions: Functions, drops_imports: Callable[[], bool] = bool) -> Outcome:
    """`drops_imports` says whether the change removes an import, so that a test may reach less than before."""
    selection = AffectedUnits(job, "tests", suite.units, suite.reaching)
    ran = suite.run(selection.units) if selection.units else UnitResults(set(), hits=dict)
    selection.remember(ran.units, ran.failed)
    summary = results.summary(ran.cases, selection.reason, sum(map(suite.size, set(suite.units) - ran.units)))
    # A failing test stops early, and leaves lines uncovered that the change did not.
    measured = ran.hits and not (ran.failed and job.fail_fast)
    coverage = _Coverage(job, suite, selection, ran, functions, drops_imports) if measured else None
    return Outcome(tuple(ran.findings), tests=summary, coverage=coverage)


class _Coverage:
    """A function's coverage comes from every test that reaches it, so a question may run the tests left out."""

    def __init__(
        self,
        job: Job,
        suite: UnitSuite,
        selection: AffectedUnits,
        ran: UnitResults,
        functions: Functions,
        drops_imports: Callable[[], bool],
    ) -> None:
        self._job, self._suite, self._selection, self._functions = job, suite, selection, functions
        self._first, self._ran = frozenset(ran.units), set(ran.units)
        self._reports = [cache(ran.hits or dict)]
        self._drops_imports = cache(drops_imports)

    def __call__(self, path: str) -> LineHits | None:
        reaching = self._suite.reaching(path)
        needed = set(self._suite.units).intersection(self._suite.units if reaching is None else reaching)
        if needed <= self._ran:
            return self._known(path)
        if self._job.focus is None and self._cannot_fail(path, needed):
            return {}
        ran = self._suite.run(set(self._suite.units) - self._ran)
        self._selection.remember(ran.units, ran.failed)
        self._ran |= ran.units
        if ran.hits is None:
            raise ScError("the tests that CRAP needs did not run to their end", "Run `sc analyze` to see why.")
        self._reports.append(cache(ran.hits))
        return self._known(path)

    def _known(self, path: str) -> LineHits | None:
        return self._suite.lines(path, results.coverage(self._job, *(read() for read in self._reports))(path))

    def _cannot_fail(self, path: str, needed: set[str]) -> bool:
        """No changed test reaches the file, or its functions pass on the part of their coverage that is known."""
        if needed.isdisjoint(self._first) and not self._drops_imports():
            return True
        hits, config = self._known(path), self._job.config
        limits = config["gates.crap_threshold"], config["gates.new_fn_untested_cc"]
        hits = never_reached(self._job, path) if hits is None else hits
        scores = filter(None, (crap.score(function, hits) for function in self._functions(self._job, path)))
        return not any(finding for scored in scores for finding in crap.findings(scored, *limits))


def drops_any(job: Job, imports: Callable[[str, bytes], Iterable[object]]) -> bool:
    """Whether a changed file had an import at the base that it no longer has."""
    return any(
        set(imports(path, side.tree.get(path) or b"")).difference(imports(path, job.tree.get(path) or b""))
        for side in job.change.bases
        for path in job.touched or ()
    )


def explain(projects: list[Job], subject: str, limit: int | None) -> Iterator[str]:
    """For `sc why`, where the build graph selects: what the last run chose, and why."""
    job = projects[0]
    path = Path(os.path.relpath(os.path.abspath(subject), job.change.root)).as_posix()
    runs = [(each, last) for each in projects if (last := each.cache.load(f"why-{each.pack}-{each.prefix}"))]
    if not runs:
        raise why.no_record()
    lines = [line for each, last in runs for line in _explained(each, _Choice(*last), subject, path, limit)]
    if not lines:
        raise ScError(
            f"the last run knew no file or unit named {subject}", "Pass a file, a package, a crate or a module."
        )
    yield from lines


def _explained(job: Job, last: "_Choice", subject: str, path: str, limit: int | None) -> Iterator[str]:
    units = [unit for unit in last.units if subject in (unit, name_of(unit.rstrip("/"))) or unit == path]
    for unit in units:
        yield unit or "."
        yield (
            f"  last run: ran: {last.reason}" if unit in last.ran else "  last run: skipped: no changed file reached it"
        )
    if path in last.reached:
        reached = last.ran if last.reached[path] is None else last.reached[path] or []
        yield f"{path} changed before the last run, and reached {len(reached):,} of {len(last.units):,} units."
        yield from why._limited([unit or "." for unit in reached], limit)
    elif not units and path in job.tree and job.owns(path):
        yield f"{path} selected nothing in the last run, which ran {len(last.ran):,} of {len(last.units):,} units."
        yield f"  The reason: {last.reason}."


def only_listed(job: Job, findings: Iterable[Finding]) -> tuple[Finding, ...]:
    """Each finding once. With `--paths` no base excuses those of other files, so they are left out."""
    listed = set(job.changed or ()) if job.change.mode == "paths" else None
    unique = {(found.file, found.line, found.column, found.message): found for found in findings}
    return tuple(found for found in unique.values() if listed is None or found.line is None or found.file in listed)
