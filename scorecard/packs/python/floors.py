"""A floor that the project's own coverage.py must judge: one that counts branches, or code that child processes run.

coverage.py sees into a child only if it is set up to. So it is first given the record less the children's part.
"""

import json
from collections.abc import Callable, Mapping
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path

from scorecard.base.model import Step
from scorecard.job import Job, results
from scorecard.job.pack import Shortfall
from scorecard.job.runner import crashed
from scorecard.packs.python import environment, pytest_command, records, runners
from scorecard.packs.python.selection.coverage import arcs_taken, lines_run_in_process

_DATA = ".coverage"
_TESTS_RAN = (0, 1)  # Exit statuses of the runner: all passed, or some failed.
_UNDER_FLOOR = 2  # The exit status of coverage.py's reports.


@dataclass(frozen=True)
class Floor:
    floor: float
    is_by_branch: bool
    name: str  # The setting that gives it.
    is_by_pytest: bool  # The project measures with pytest-cov.
    sources: list[str]  # The values of `--cov`.
    settings_file: str  # The value of `--cov-config`.
    measures: Callable[[str], bool]
    is_found: Callable[[str], bool]  # Whether a file counts although no test loads it.

    def is_needed(self, job: Job) -> bool:
        record = records.current_record(job)
        in_children = (
            key.removeprefix("child:") for key in (record.inputs if record else ()) if key.startswith("child:")
        )
        return self.is_by_branch or any(map(self.measures, in_children))

    def from_record(self, job: Job) -> list[Shortfall] | None:
        from coverage import CoverageData

        if (record := records.current_record(job)) is None:
            return None
        folder, root = job.cache.temporary(), job.side.checkout().resolve()
        paths = (path for path in job.tree.ending(".py") if job.owns(path) and self.measures(path))
        counted = [path for path in paths if record.stamp(path) or self.is_found(path)]
        with closing(CoverageData(folder / _DATA)) as data:
            if self.is_by_branch:
                data.add_arcs({str(root / path): arcs_taken(record, path) for path in counted})
            else:
                data.add_lines({str(root / path): lines_run_in_process(record, path) for path in counted})
            data.touch_files([str(root / path) for path in counted])
        return self._report(job, folder)

    def measure(self, job: Job) -> list[Shortfall]:
        folder, tests = job.cache.temporary(), self._tests(job)
        tested = job.run(_step(job, folder, tests.argv, tests.env))
        if any(folder.glob(f"{_DATA}.*")):
            job.run(_step(job, folder, self._coverage(job, "combine", "--append")))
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
        words = [f"--source={','.join(self.sources)}"] if self.sources else []
        words += ["--branch"] if self.is_by_branch else []
        return replace(plain, argv=(*self._coverage(job, "run", *words), *plain.argv[1:]))

    def _report(self, job: Job, folder: Path) -> list[Shortfall] | None:
        """None if coverage.py makes no report of the data in the folder."""
        report = folder / "coverage.json"
        words = self._coverage(job, "json", "--ignore-errors", f"--fail-under={self.floor:g}", "-o", str(report))
        status = job.run(_step(job, folder, words)).exit_code
        if status == _UNDER_FLOOR and report.exists():
            return [results.read(report, self._shortfall)]
        return None if status else []

    def _coverage(self, job: Job, *words: str) -> tuple[str, ...]:
        settings = [f"--rcfile={self.settings_file}"] if self.settings_file else []
        return environment.require(job).python, "-m", "coverage", *words, *settings

    def _shortfall(self, report: bytes) -> Shortfall:
        totals = json.loads(report)["totals"]
        percent = totals["percent_covered"]
        shown = totals.get("percent_covered_display", f"{percent:.2f}")
        counted = " of statements and branches" if self.is_by_branch else ""
        message = f"Coverage{counted} is {shown}%, under the {self.floor:g}% that {self.name} asks for"
        return Shortfall(message, percent, totals["missing_lines"] + totals.get("missing_branches", 0))


def _step(job: Job, folder: Path, argv: tuple[str, ...], variables: Mapping[str, str] | None = None) -> Step:
    """A command whose coverage data lies in `folder`. A project with no coverage.py borrows ours."""
    python = environment.require(job)
    env = {**(variables or python.variables(job)), "COVERAGE_FILE": str(folder / _DATA)}
    if not python.has("coverage"):
        pytest_command.lend(job, env, ["coverage"])
    return Step("coverage", argv, env, is_log=True)
