"""A floor of coverage.py that counts branches together with statements.

The record holds statements. They prove that most branches were taken, which is often enough to show that the floor is
met. Otherwise the whole suite runs under coverage.py, and that decides.
"""

import ast
import json
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import zip_longest

from scorecard.base.model import LineHits, Step
from scorecard.job import Job, results
from scorecard.job.pack import Shortfall
from scorecard.job.runner import crashed
from scorecard.packs.python import environment, pytest_command, runners
from scorecard.packs.python.environment import Environment
from scorecard.packs.python.syntax import blocks, parse, runs

_LOOPS = (ast.For, ast.AsyncFor, ast.While)
_JUMPS = (ast.Return, ast.Raise, ast.Break, ast.Continue)
_UNDER_FLOOR = 2  # The exit status of coverage.py's reports.
_OLDEST_ALIKE = (7, 7)  # Earlier releases also find branches in lambdas, comprehensions and `with`.


@dataclass(frozen=True)
class BranchFloor:
    floor: float
    name: str  # The setting that gives it.
    is_by_pytest: bool  # The project measures with pytest-cov.
    sources: list[str]  # The values of `--cov`.
    settings_files: list[str]  # The values of `--cov-config`.

    def is_surely_met(self, job: Job, files: Iterable[tuple[str, LineHits]]) -> bool:
        if _counts_otherwise(environment.require(job)):
            return False
        proved: list[bool] = []
        for path, hits in files:
            tree = parse(job.tree.read(path), job)
            proved += [*hits.values(), *taken(tree.body if tree else [], hits)]
        return 100 * sum(proved) >= self.floor * len(proved)

    def measure(self, job: Job) -> list[Shortfall]:
        python, folder = environment.require(job), job.cache.temporary()
        tests = self._tests(job, python)
        env = {**tests.env, "COVERAGE_FILE": str(folder / ".coverage")}
        if not python.has("coverage"):
            pytest_command.lend(job, env, ["coverage"])
        tested = job.run(replace(tests, engine="coverage", env=env, is_log=True))

        def coverage(*words: str) -> int:
            return job.run(Step("coverage", (python.python, *self._coverage(*words)), env)).exit_code

        if any(folder.glob(".coverage.*")):
            coverage("combine", "--append")
        report = folder / "coverage.json"
        status = coverage("json", "--ignore-errors", f"--fail-under={self.floor:g}", "-o", str(report))
        if tested.exit_code not in (0, 1) or not report.exists():
            raise crashed(tested, "Run the tests under coverage.py yourself, and mend what stops them.")
        return [results.read(report, self._shortfall)] if status == _UNDER_FLOOR else []

    def _tests(self, job: Job, python: Environment) -> Step:
        """The whole suite, measured as the project does it."""
        runner = runners.of(job, python)
        has_plugin = runner.name == "pytest" and python.has("pytest_cov")
        if has_plugin and self.is_by_pytest:
            words = [f"--cov={each}" for each in self.sources] or ["--cov"]
            words += [f"--cov-config={each}" for each in self.settings_files[-1:]]
            return runner.plain(job, [], [*words, "--cov-branch", "--cov-report="])
        has_workers = runner.name == "pytest" and python.has("xdist")  # `coverage run` would not see into them.
        plain = runner.plain(job, [], ["-n0"] if has_workers else [])
        sources = [f"--source={','.join(self.sources)}"] if self.sources else []
        return replace(plain, argv=(python.python, *self._coverage("run", "--branch", *sources), *plain.argv[1:]))

    def _coverage(self, *words: str) -> list[str]:
        return ["-m", "coverage", *words, *(f"--rcfile={each}" for each in self.settings_files[-1:])]

    def _shortfall(self, report: bytes) -> Shortfall:
        totals = json.loads(report)["totals"]
        percent = totals["percent_covered"]
        shown = totals.get("percent_covered_display", f"{percent:.2f}")
        message = (
            f"Coverage of statements and branches is {shown}%, under the {self.floor:g}% that {self.name} asks for"
        )
        return Shortfall(message, percent, totals["missing_lines"] + totals["missing_branches"])


def _counts_otherwise(python: Environment) -> bool:
    """Whether the project's coverage.py finds branches that `taken` does not."""
    names = (each.name for site in python.site_packages for each in site.glob("coverage-[0-9]*.dist-info"))
    return any(tuple(map(int, re.findall(r"\d+", name)[:2])) < _OLDEST_ALIKE for name in names)


def taken(block: list[ast.stmt], hits: LineHits) -> Iterator[bool]:
    """For each branch in a block, whether the tested statements prove that a test took it."""
    listed = list(filter(runs, block))
    for statement, following in zip_longest(listed, listed[1:]):
        if statement.lineno in hits:  # Else it is excluded, with all that it holds.
            yield from _branches(statement, following, hits)
            for inner in blocks(statement):
                yield from taken(inner, hits)


def _branches(statement: ast.stmt, following: ast.stmt | None, hits: LineHits) -> Iterator[bool]:
    def ran(node: ast.stmt | ast.pattern | None, header: ast.stmt | ast.pattern) -> bool | None:
        """None where it is excluded. On the line of its header, it cannot be told from that."""
        return node is not None and node.lineno != header.lineno and hits.get(node.lineno)

    choices = []
    if isinstance(statement, ast.Match):
        for case, later in zip_longest(statement.cases, statement.cases[1:]):
            if later or case.guard or not _matches_all(case.pattern):
                choices.append(
                    (ran(_first(case.body), case.pattern), ran(later.pattern if later else None, case.pattern))
                )
    elif isinstance(statement, (ast.If, *_LOOPS)) and not isinstance(getattr(statement, "test", None), ast.Constant):
        past = _first(statement.orelse) or (following if _is_only_way_past(statement) else None)
        choices.append((ran(_first(statement.body), statement), ran(past, statement)))
    for choice in choices:
        if None not in choice:  # With one way excluded, coverage.py sees no choice.
            yield from map(bool, choice)


def _first(block: list[ast.stmt]) -> ast.stmt | None:
    return next(filter(runs, block), None)


def _matches_all(pattern: ast.pattern) -> bool:
    return isinstance(pattern, ast.MatchAs) and pattern.pattern is None


def _is_only_way_past(statement: ast.If | ast.For | ast.AsyncFor | ast.While) -> bool:
    """Whether the next statement runs only after a false condition, or a loop that ran out."""
    if isinstance(statement, ast.If):
        return isinstance(statement.body[-1], _JUMPS)
    return not any(isinstance(node, ast.Break) for node in ast.walk(statement))
