"""How far a runner had got when it was cut short, by what the recorder told on the way."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from scorecard.formats.junit import Case
from scorecard.packs.node import cases


class Progress(NamedTuple):
    listed: set[str]  # Every test file that it was to run.
    passed: dict[str, int]  # When each of those that passed had ended, in nanoseconds.
    cases: list[Case]  # Theirs.


def read(folder: Path, path_of: Callable[[str], str | None]) -> Progress:
    """One file is always left to run, so that the next run shows what fails only at its end, as a teardown may."""
    rows = [json.loads(line) for line in _whole_lines(folder / "progress.jsonl").splitlines()]
    listed = {path_of(file) or "" for row in rows for file in row.get("listed", ())}
    passed = {path_of(row["passed"]) or "": row for row in rows if "passed" in row}
    if "" in listed or not listed >= passed.keys() or any("fault" in row for row in rows):
        return Progress(set(), {}, [])
    if passed and len(passed) == len(listed):
        passed.popitem()
    files = (
        {"name": row["passed"], "status": "passed", "assertionResults": row.get("tests", ())} for row in passed.values()
    )
    found = (*cases.of_jest_files(files), *cases.of_node(_whole_lines(folder / "node.jsonl")))
    placed = [case._replace(suite=path) for case in found if (path := path_of(case.suite) or "") in passed]
    return Progress(listed, {path: row["at"] * 10**6 for path, row in passed.items()}, placed)


def _whole_lines(file: Path) -> bytes:
    """Its writer may have been ended in the middle of the last."""
    return file.read_bytes().rpartition(b"\n")[0] if file.exists() else b""
