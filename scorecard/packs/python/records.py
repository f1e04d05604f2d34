"""Keeping a project's record of its tests from one run to the next."""

import contextlib
import re
import time
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from weakref import WeakKeyDictionary

from scorecard.git.entries import differing
from scorecard.job import Job
from scorecard.job.runner import Runner
from scorecard.packs.python.environment import Environment
from scorecard.packs.python.packages import InstalledPackages
from scorecard.packs.python.runners import TestRunner
from scorecard.packs.python.selection.record import PythonRecord
from scorecard.packs.python.selection.result import SuiteResult
from scorecard.packs.python.selection.suite import SuiteRun
from scorecard.selection.inputs import Fingerprints, itemized
from scorecard.selection.store import Store

_READ_BY_PYTHON = ("PYTHON", "PYTEST_", "TZ", "LD_", "DYLD_")
_OF_NO_EFFECT = ("PYTHONUNBUFFERED", "PYTHONDONTWRITEBYTECODE", "PYTHONSTARTUP", "PYTEST_CURRENT_TEST")
_IDLE_PATHS = 50

# The records from before and after this run. The base's coverage comes from whichever is nearer to the base.
_records: "WeakKeyDictionary[Runner, dict[str, list[PythonRecord]]]" = WeakKeyDictionary()


def run_suite(job: Job, python: Environment, runner: TestRunner) -> SuiteResult:
    inputs, key = surroundings(job, python, runner)
    store = Store(job, PythonRecord)
    known = store.nearest(key, inputs) if job.focus is None or store.has_content() else _nearest_record(job)
    changed = differing(known.entries, job.tree.entries()) if known else job.changed or ()
    modules = _modules_in_place(job, changed)
    _remove_bytecode(job, modules)
    result = SuiteRun(job, inputs, key, runner).run(known)
    _remove_bytecode(job, list(filter(_is_of_this_second, modules)))
    if job.focus is None:
        _records.setdefault(job.runner, {})[job.prefix] = [*filter(None, [known]), result.record]
        _store(job, known, result, runner.saved_later, len(changed))
    return result


def surroundings(job: Job, python: Environment, runner: TestRunner) -> tuple[Fingerprints, str]:
    """The fingerprints of the tests' inputs, and a digest of what all of them depend on."""
    env, packages = job.runner.env | runner.env, InstalledPackages(job, python)
    names = sorted(name for name in env if name.startswith(_READ_BY_PYTHON) and not name.startswith(_OF_NO_EFFECT))
    parts = {f"the variable {name}": env[name].replace(str(job.change.root), "") for name in names}
    parts["the interpreter or an installed plugin"] = packages.shared
    parts["the locale's encoding"] = _encoding(env)
    parts["the test command"] = "\0".join([*runner.program, *runner.arguments])
    parts["the floor on branches"] = str(runner.records_arcs)
    return Fingerprints(job, env | {"PATH": python.path(job)}, packages.fingerprint), itemized(parts)


def _encoding(env: dict[str, str]) -> str:
    """All that Python takes from the locale, unless a test asks for more."""
    locale = env.get("LC_ALL") or env.get("LC_CTYPE") or env.get("LANG") or "C"
    return "utf-8" if re.search(r"(?i)^(?:C|POSIX)$|utf-?8", locale) else locale


def used_paths(job: Job) -> Iterator[str]:
    """The files and folders that the project's tests were last seen to use."""
    if record := Store(job, PythonRecord).newest():
        yield from record.sources
        yield from (key.partition(":")[2] for key in record.inputs if key.startswith(("read:", "list:", "exists:")))


def current_record(job: Job) -> PythonRecord | None:
    """The record of the judged tree, once the tests have run. The stored one may be older."""
    records = _records.get(job.runner, {}).get(job.prefix)
    return records[-1] if records else None


def _nearest_record(job: Job) -> PythonRecord | None:
    records = _records.get(job.runner, {}).get(job.prefix, [])
    return min(records, key=lambda record: len(differing(record.entries, job.tree.entries())), default=None)


def _store(
    job: Job, known: PythonRecord | None, result: SuiteResult, saved_later: frozenset[str], changed: int
) -> None:
    record = result.record
    failed = [f"test:{failure.node}" for failure in result.failures]
    usable = known is not None and known.environment == record.environment and known.complete
    is_setback = result.stopped or not record.complete or (known is not None and known.mask(failed) & ~known.stale)
    may_go_back = job.fail_fast or (job.by_hand and not result.partial)
    if known and usable and may_go_back and failed and is_setback:
        # The next change most likely mends or undoes this one, and is nearer to the last sound state.
        record = known.copy()
        record.stale |= known.mask(failed)
        record.causes = {cause: known.mask(f"test:{node}" for node in nodes) for cause, nodes in result.ran.items()}
    if result.counts and _has_news(record, known, changed):
        result.is_kept = Store(job, PythonRecord).save(record, saved_later)


def _has_news(record: PythonRecord, known: PythonRecord | None, changed: int) -> bool:
    """A few changed files that no test depends on are quicker to find again than a large record is to write."""
    return known is None or changed > _IDLE_PATHS or replace(record, entries=known.entries).plain() != known.plain()


def _modules_in_place(job: Job, changed: Sequence[str]) -> list[Path]:
    """In the work tree. A copy gives its files times that Python can tell apart."""
    return [] if job.side.is_copy else [job.change.root / path for path in changed if path.endswith(".py")]


def _is_of_this_second(module: Path) -> bool:
    """Its bytecode would pass for that of the next edit, were it made at once."""
    return module.exists() and module.stat().st_mtime // 1 >= time.time() // 1


def _remove_bytecode(job: Job, modules: list[Path]) -> None:
    """Python takes a file of the same size, saved within the same second, for the one that it compiled."""
    stems = {(module.parent, module.name.partition(".")[0]) for module in modules}
    for folder in {folder for folder, _ in stems}:
        for file in (folder / "__pycache__").glob("*.pyc"):
            is_stale = (folder, file.name.partition(".")[0]) in stems
            if is_stale and file.relative_to(job.change.root).as_posix() not in job.tree:
                with contextlib.suppress(OSError):
                    file.unlink()
