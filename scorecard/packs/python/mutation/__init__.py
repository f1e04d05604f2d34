"""Python's mutation check. Each mutant meets only the tests that reach its line."""

import json
import marshal
import os
import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from scorecard.base.errors import ScError
from scorecard.base.model import Completed, Finding, Outcome, Step
from scorecard.checks import mutation
from scorecard.checks.mutation import KILLED, SURVIVED, TIMEOUT, UNVIABLE
from scorecard.job import Job
from scorecard.job.runner import crashed
from scorecard.packs.python import environment, pytest_command, records, runners, tests
from scorecard.packs.python.mutation.boot.scorecard_mutants import FOLDER
from scorecard.packs.python.mutation.boot.scorecard_mutants.swap import edited
from scorecard.packs.python.mutation.operators import Mutant, mutants
from scorecard.packs.python.selection.record import PythonRecord
from scorecard.packs.python.selection.sharing import Sharing
from scorecard.packs.python.syntax import parse, source_lines
from scorecard.selection.record import SESSION, union

_USE_PYTEST = "Install pytest-django, and name your settings in pytest's; or leave out the mutation gate."
_BOOT = Path(__file__).with_name("boot")


class Trial(NamedTuple):
    path: str
    mutant: Mutant
    tests: tuple[str, ...]  # Those that run its line, quickest first.
    others: tuple[str, ...] | None  # When the line runs at import too: all that can see the result.


def check(job: Job) -> Outcome:
    found = list(_mutants(job))
    if refusal := mutation.over_limit(job, len(found)):
        return refusal
    if found and isinstance(runners.of(job, environment.require(job)), runners.Django):
        raise ScError("mutation testing needs pytest, and these tests run under Django's runner", _USE_PYTEST)
    record = _record(job) if found else PythonRecord()
    if record is None:
        return mutation.tests_fail(job)
    trials = list(_trials(record, found))
    results = {index: SURVIVED for index, trial in enumerate(trials) if not (trial.tests or trial.others)}
    error = None
    if len(results) < len(trials):
        try:
            with mutation.in_copy(job) as copy:
                _Runs(copy, record).decide(trials, results)
        except ScError as stopped:
            error = stopped
    survivors = [_finding(trial) for index, trial in enumerate(trials) if results.get(index) == SURVIVED]
    return mutation.outcome(job, Counter(results.values()), survivors, len(trials), error)


def _mutants(job: Job) -> Iterator[tuple[str, Mutant]]:
    for path, lines in mutation.targets(job, (".py",)).items():
        data = job.tree.read(path)
        tree = parse(data, job)
        if tree is None:
            raise ScError(f"{path} has a syntax error, so it cannot be mutated", "Fix it.")
        for mutant in mutants(tree, source_lines(data)):
            if lines is None or not lines.isdisjoint(range(mutant.start[0], mutant.end[0] + 1)):
                yield path, mutant


def _record(job: Job) -> PythonRecord | None:
    """None when tests fail. With no tests, it is empty, and every mutant survives."""
    if records.current_record(job) is None and tests.check(job).findings:
        return None
    return records.current_record(job) or PythonRecord()


def _trials(record: PythonRecord, found: list[tuple[str, Mutant]]) -> Iterator[Trial]:
    sharing = Sharing(record)

    @cache
    def named(mask: int) -> tuple[str, ...]:
        nodes = record.names(record.kind("test") if mask & record.bit(SESSION) else mask, "test")
        return tuple(sorted(nodes, key=lambda node: record.seconds.get(node, 0)))

    widened = cache(sharing.widened)
    for path, mutant in found:
        mask = union(record.lines(path).get(line, 0) for line in mutant.statement)
        early = mask & ~record.kind("test") & ~record.kind("cache")
        direct = named(widened(mask & ~early) & record.kind("test"))
        yield Trial(path, mutant, direct, named(widened(mask)) if early else None)


class _Runs:
    """pytest in the scratch copy. One process collects the tests, and forks for each mutant."""

    def __init__(self, job: Job, record: PythonRecord) -> None:
        self._job = job
        self._record = record
        self._python = environment.require(job)
        self._env = pytest_command.variables(job, self._python)
        self._env["PYTHONPATH"] += os.pathsep + str(_BOOT)
        self._arguments = runners.of(job, self._python).arguments
        self._passes = cache(lambda nodes: self._fresh(nodes) == SURVIVED)
        self._last: Completed | None = None

    def decide(self, trials: list[Trial], results: dict[int, str]) -> None:
        """Adds to `results` as it goes, so that they outlast a timeout."""
        if hasattr(os, "fork"):
            self._forked(trials, results)
        for index, trial in enumerate(trials):
            if index not in results:
                results[index] = self._on_disk(trial)

    def _forked(self, trials: list[Trial], results: dict[int, str]) -> None:
        """A mutant that this leaves undecided gets a process of its own."""
        root = self._job.side.checkout()
        rows = [
            {"index": index, "file": str(root / trial.path), "tests": trial.tests, **trial.mutant._asdict()}
            for index, trial in enumerate(trials)
            if trial.tests
        ]
        folder = self._job.cache.temporary()
        try:
            if rows:
                self._pytest(folder, {node for nodes in {trial.tests for trial in trials} for node in nodes}, rows)
        finally:
            with suppress(FileNotFoundError):
                for index, result in map(json.loads, (folder / "results").read_bytes().split(b"\n")[:-1]):
                    if result != SURVIVED or trials[index].others is None:
                        results[index] = result

    def _on_disk(self, trial: Trial) -> str:
        """For code that runs at import or in a child process, which a swap in memory does not reach."""
        nodes = frozenset([*trial.tests, *(trial.others or ())])
        if not self._passes(nodes):  # They need a test that is not among them.
            nodes = frozenset(self._record.names(self._record.kind("test"), "test"))
            if not self._passes(nodes):
                fix = "Make the tests pass in a fresh copy of the project's files."
                raise crashed(self._last, fix) if self._last else ScError("the tests hang without a mutant", fix)
        file = self._job.side.checkout() / trial.path
        original = file.read_bytes()
        try:
            _overwrite(file, edited(original, trial.mutant.start, trial.mutant.end, trial.mutant.text))
            return self._fresh(nodes) if parse(file.read_bytes(), self._job) else UNVIABLE
        finally:
            _overwrite(file, original)

    def _fresh(self, nodes: frozenset[str]) -> str:
        limit = 20 + 10 * sum(self._record.seconds.get(node, 0) for node in nodes)
        self._last = self._pytest(self._job.cache.temporary(), nodes, None, limit)
        return TIMEOUT if self._last is None else KILLED if self._last.exit_code else SURVIVED

    def _pytest(
        self, folder: Path, nodes: set[str] | frozenset[str], rows: list[dict[str, Any]] | None, limit: float = 0
    ) -> Completed | None:
        """None when it took longer than `limit`."""
        record = self._record
        wanted = record.mask(f"test:{node}" for node in nodes)
        plan = {
            "tests": {node: record.seconds.get(node, 0) for node in nodes},
            "skip_files": {path for path, mask in record.tests_of.items() if not mask & wanted},
            "slowest": max(record.seconds.values(), default=0),
            "mutants": rows,
        }
        (folder / "plan").write_bytes(marshal.dumps(plan, 4))
        options = "-q", "-x", "--tb=line", "--no-header", "-o", f"cache_dir={folder / 'cache'}"
        argv = self._python.python, "-m", "pytest", "-p", "scorecard_mutants.plugin", *options, *self._arguments
        step = Step("mutation", argv, self._env | {FOLDER: str(folder)})
        process = self._job.runner.start(step, self._job.folder, listed=rows is not None)
        timer = threading.Timer(limit, process.kill)
        if limit:
            timer.start()
        try:
            return process.finish()
        except ScError:
            self._job.runner.require_time()
            if not limit:
                raise
            return None
        finally:
            timer.cancel()


def _overwrite(file: Path, data: bytes) -> None:
    """Python would take the old bytecode for a file of the same size and the same second."""
    file.write_bytes(data)
    for compiled in file.parent.glob("__pycache__/*.pyc"):
        if compiled.name.startswith(file.stem + "."):
            compiled.unlink()


def _finding(trial: Trial) -> Finding:
    mutant = trial.mutant
    reaching = trial.tests or trial.others or ()
    why = "No test fails when" if reaching else "No test runs this line, so none fails when"
    return Finding(
        "mutation.survivor",
        trial.path,
        f"{why} {mutant.summary}",
        mutant.start[0],
        mutant.start[1] + 1,
        symbol=mutant.symbol,
        evidence={"summary": mutant.summary, "tests": list(reaching[:5])},
    )
