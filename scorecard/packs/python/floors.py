"""A floor that the project's own coverage.py must judge: one that counts branches, or other code than we do.

The recorder sees more than coverage.py may: child processes, and what runs while pytest-cov is off. So coverage.py is
first given the record less those parts.
"""

import json
from collections.abc import Callable, Mapping
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path

from scorecard.base.model import Step
from scorecard.job import Job, results
from scorecard.job.pack import Shortfall, rounded
from scorecard.job.runner import crashed
from scorecard.packs.python import environment, pytest_command, records, runners
from scorecard.packs.python.selection import coverage as recorded
from scorecard.packs.python.selection.record import PythonRecord

_DATA = ".coverage"
_TESTS_RAN = (0, 1)  # Exit statuses of the runner: all passed, or some failed.


@dataclass(frozen=True)
class Floor:
    floor: float
    is_by_branch: bool
    name: str  # The setting that gives it.
    is_by_pytest: bool  # The project measures with pytest-cov.
    sources: list[str]  # The values of `--cov`.
    settings_file: str  # The value of `--cov-config` or `--rcfile`.
    run_options: tuple[str, ...]
    report_options: tuple[str, ...]
    precision: int
    measures: Callable[[str], bool]
    is_found: Callable[[str], bool]  # Whether a file counts although no test loads it.

    def is_needed(self, job: Job) -> bool:
        if self.is_by_branch or self.report_options:
            return True
        if (record := records.current_record(job)) is None:
            return False
        if self._unseen(record) or any(map(self.measures, recorded.run_in_children(record))):
            return True
        return not all(self._is_in_our_count(job, record, path) for path in self._counted(job, record))

    def _is_in_our_count(self, job: Job, record: PythonRecord, path: str) -> bool:
        return job.scope.is_source(job.tree, path) and (not job.scope.is_script(path) or bool(record.stamp(path)))

    def _unseen(self, record: PythonRecord) -> int:
        return recorded.unseen_by_pytest_cov(record) if self.is_by_pytest else 0

    def _counted(self, job: Job, record: PythonRecord) -> list[str]:
        paths = (path for path in job.tree.ending(".py") if job.owns(path) and self.measures(path))
        return [path for path in paths if self.is_found(path) or record.stamp(path)]

    def from_record(self, job: Job) -> list[Shortfall] | None:
        from coverage import CoverageData

        if (record := records.current_record(job)) is None:
            return None
        folder, root, unseen = job.cache.temporary(), job.side.checkout().resolve(), self._unseen(record)
        files = {str(root / path): path for path in self._counted(job, record)}
        with closing(CoverageData(folder / _DATA)) as data:
            if self.is_by_branch:
                data.add_arcs({file: recorded.arcs_taken(record, path, unseen) for file, path in files.items()})
            else:
                data.add_lines(
                    {file: recorded.lines_run_in_process(record, path, unseen) for file, path in files.items()}
                )
            data.touch_files(list(files))
        return self._report(job, folder)

    def measure(self, job: Job) -> list[Shortfall]:
        folder, tests = job.cache.temporary(), self._tests(job)
        tested = job.run(_step(job, folder, tests.argv, tests.env))
        if any(folder.glob(f"{_DATA}.*")):
            job.run(_step(job, folder, self._coverage(job, "combine", "--append")))
        _forget_other_files(folder / _DATA, job.side.checkout().resolve())
        if tested.exit_code not in _TESTS_RAN or (found := self._report(job, folder)) is None:
            raise crashed(tested, "Run the tests under coverage.py yourself, and mend what stops them.")
        return found

    def _tests(self, job: Job) -> Step:
        """The whole suite, measured as the project does it."""
        python = environment.require(job)
        runner = runners.of(job, python)
        if runner.name == "pytest" and self.is_by_pytest and python.has("pytest_cov"):
            words = [f"--cov={each}" for each in self.sources] or ["--cov"]
            words += [f"--cov-config={self.settings_file}"] if self.settings_file else []
            words += ["--cov-branch"] if self.is_by_branch else []
            return runner.plain(job, [], [*words, "--cov-report="])
        has_workers = runner.name == "pytest" and python.has("xdist")  # `coverage run` would not see into them.
        plain = runner.plain(job, [], ["-n0"] if has_workers else [])
        words = [f"--source={','.join(self.sources)}"] if self.sources else list(self.run_options)
        words += ["--branch"] if self.is_by_branch else []
        return plain._replace(argv=(*self._coverage(job, "run", *words), *plain.argv[1:]))

    def _report(self, job: Job, folder: Path) -> list[Shortfall] | None:
        """None if coverage.py makes no report of the data in the folder."""
        report = folder / "coverage.json"
        options = "--ignore-errors", "--fail-under=0", *self.report_options, "-o", str(report)
        if job.run(_step(job, folder, self._coverage(job, "json", *options))).exit_code or not report.exists():
            return None
        return results.read(report, self._shortfalls)

    def _coverage(self, job: Job, *words: str) -> tuple[str, ...]:
        settings = [f"--rcfile={self.settings_file}"] if self.settings_file else []
        return environment.require(job).python, "-m", "coverage", *words, *settings

    def _shortfalls(self, report: bytes) -> list[Shortfall]:
        totals = json.loads(report)["totals"]
        percent = totals["percent_covered"]
        if (shown := rounded(percent, self.precision)) >= self.floor:
            return []
        counted = " of statements and branches" if self.is_by_branch else ""
        message = f"Coverage{counted} is {shown:g}%, under the {self.floor:g}% that {self.name} asks for"
        return [Shortfall(message, percent, totals["missing_lines"] + totals.get("missing_branches", 0))]


def _forget_other_files(data: Path, root: Path) -> None:
    """With no `source`, coverage.py also measures what we put on the path. Its API cannot remove a file."""
    import sqlite3

    with suppress(sqlite3.Error), closing(sqlite3.connect(data)) as database, database:  # The report will say why.
        paths = [path for (path,) in database.execute("select path from file")]
        others = [(path,) for path in paths if not (root / path).resolve().is_relative_to(root)]
        database.executemany("delete from file where path = ?", others)


def _step(job: Job, folder: Path, argv: tuple[str, ...], variables: Mapping[str, str] | None = None) -> Step:
    """A command whose coverage data lies in `folder`. A project with no coverage.py borrows ours."""
    python = environment.require(job)
    env = {**(variables or python.variables(job)), "COVERAGE_FILE": str(folder / _DATA)}
    if not python.has("coverage"):
        pytest_command.lend(job, env, ["coverage"])
    return Step("coverage", argv, env, is_log=True)
