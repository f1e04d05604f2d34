"""What the recorder is told to leave out of a pytest run."""

from collections.abc import Iterable
from operator import itemgetter
from typing import Any

from scorecard.base.paths import parents
from scorecard.git.tree import SYMLINK
from scorecard.job import Job
from scorecard.packs.python.selection.changes import STALE, PythonSelection
from scorecard.packs.python.selection.journal import Failure
from scorecard.packs.python.selection.record import PythonRecord
from scorecard.selection.record import union

Plan = dict[str, Any]

_WORTH_WORKERS = 5.0  # Seconds of tests below which starting xdist's workers costs more than it saves.


def plan(job: Job, record: PythonRecord | None) -> Plan:
    """The plan that leaves nothing out."""
    return {
        "folders": None,
        "skip_files": [],
        "skip_names": {},
        "skip_tests": [],
        "only": {},
        "edited": [],
        "unchanged": [],
        "other_shards": [path for path in job.tree if not job.in_shard(path)] if job.shard else [],
        "by_hand": job.by_hand and job.by_hand.for_recorder(),
        "serial": bool(job.by_hand and job.by_hand.terminal is not None),
        "values": True,
        "database": None,
        "revalued": [],
        "failed_before": [*record.failed, *record.unrecorded] if record else [],
        "fail_fast": job.fail_fast,
        "seconds": record.seconds if record else {},
    }


def database(job: Job, record: PythonRecord) -> Plan:
    """Lets a warm process keep its test database, or use the kept one. A run that confirms a failure does neither."""
    return {"database": record.database} if job.by_hand else {}


def alone(job: Job, record: PythonRecord, failures: list[Failure]) -> Plan:
    only = {failure.node: failure.file for failure in failures}
    left_out = {"skip_files": list(record.tests_of), "folders": _folders(record, only.values())}
    left_out["unchanged"] = list(record.sources)  # Nothing is kept of this run.
    return plan(job, None) | left_out | {"only": only, "serial": True, "fail_fast": False, "values": False}


class Part:
    """The least that pytest must collect to run some tests and files."""

    def __init__(self, record: PythonRecord, running: int, selection: PythonSelection) -> None:
        self._record, self._running, self._selection = record, running, selection
        tests_of = record.tests_of
        self.is_partial = bool(record.kind("test") & ~running)
        # A run of every test stands for the full run, so it also imports the files that hold none.
        whole = selection.recollect | set(record.names(running, "file") if record.complete else tests_of)
        whole |= {path for path, tests in tests_of.items() if not (tests or self.is_partial)}
        self._trimmed = [path for path, tests in tests_of.items() if tests & running and path not in whole]
        self._files = whole.union(self._trimmed)
        # A trimmed file is as it was, so what is not collected of it still stands.
        self.unseen = union(tests_of[path] & ~running | record.bit(f"file:{path}") for path in self._trimmed)
        self._compared = list(filter(self._has_values, [*selection.reloads, *selection.edited]))
        self.revalued = [*self._compared, *self._may_reach_migrations()]  # For a kept test database.

    def _may_reach_migrations(self) -> Iterable[str]:
        """The files whose edits may have, if they reach every user of the fixture in which pytest-django migrates."""
        record, selection = self._record, self._selection
        users = record.users("fixture:django_db_setup") & record.kind("test")
        if not users or users & ~selection.mask:
            return ()
        return record.sources if users & selection.causes.get(STALE, 0) else selection.edited

    def _has_values(self, path: str) -> bool:
        """Whether a file's import must be compared with the record, or is new to it."""
        is_wanted = path in self._selection.reloads or path not in self._record.sources
        return is_wanted and (path in self._record.values or not self._record.is_test_file(path))

    def _unchanged(self) -> list[str]:
        """The files whose imports do to other modules what the record says. A conftest may run outside any import."""
        record, selection = self._record, self._selection
        stale = record.names(record.stale | selection.mask, "file")
        changed = {*selection.reloads, *selection.edited, *selection.recollect, *stale}
        is_known = record.complete and changed.isdisjoint(record.plugins)
        return list({*record.importers, *record.tests_of, *record.plugins} - changed) if is_known else []

    def plan(self) -> Plan:
        record = self._record
        nodes = record.names(self._running, "test")
        skipped = record.names(union(record.tests_of.get(path, 0) for path in self._files) & ~self._running, "test")
        unwanted = _names(skipped) - _names(nodes)
        seconds = {node: record.seconds[node] for node in nodes if node in record.seconds}
        return {
            "folders": _folders(record, [*record.tests_of, *self._selection.changed]) if record.complete else None,
            "skip_files": list(record.tests_of.keys() - self._files),
            "skip_names": dict.fromkeys(self._trimmed, unwanted),
            "skip_tests": skipped,
            "edited": list(self._selection.edited | record.edited),
            "unchanged": self._unchanged(),
            "values": bool(self._compared),
            "revalued": self.revalued,
            **({"serial": True} if sum(seconds.values()) < _WORTH_WORKERS else {}),
            "seconds": seconds,
        }


def _folders(record: PythonRecord, files: Iterable[str]) -> list[str] | None:
    """Those that pytest must look into for some files. Through a link, a change may reach any folder."""
    paths = {*record.plugins, *files}
    if SYMLINK in map(itemgetter(0), record.entries.values()):
        return None
    return list({folder for path in paths for folder in parents(f"{path}/")})


def _names(nodes: Iterable[str]) -> set[str]:
    """The classes and functions that node ids pass through."""
    return {name for node in {node.partition("[")[0] for node in nodes} for name in node.split("::")[1:]}
