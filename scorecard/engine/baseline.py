"""The baseline: the findings that an old project has accepted, so that a whole-tree run fails only on others."""

import json
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from scorecard.base.errors import ScError
from scorecard.base.files import write_atomically
from scorecard.base.fingerprint import lasting
from scorecard.base.model import Report
from scorecard.checks.gates import of_engine
from scorecard.engine.request import Request
from scorecard.engine.verdict import counts_against
from scorecard.job.cache import FOLDER
from scorecard.job.change import Change
from scorecard.job.config import invalid
from scorecard.job.gate import Row
from scorecard.job.project import Project

NAME = "baseline.json"
PATH = f"{FOLDER}/{NAME}"

_WHOLE_CHECKS = (".failed", ".not_run", ".not_given", ".empty_scope", ".unreadable", ".partial")


def wanted(request: Request, change: Change) -> dict[str, Any] | None:
    """The baseline to compare with, or None when one is to be written."""
    if request.shard:
        raise invalid("mutation and the baseline need the whole suite", "Use them in a run without --shard.")
    if request.write_baseline and change.mode != "tree":
        raise invalid("--write-baseline needs the whole tree", "Leave out --staged, --diff and --paths.")
    return load(change) if request.baseline else None


def load(change: Change) -> dict[str, Any]:
    """The committed file is read from the judged content, as the config is."""
    path = change.prefix + PATH
    data = change.head.tree.get(path)
    try:
        stored: dict[str, Any] = json.loads((change.root / path).read_bytes() if data is None else data)
        if stored["version"] == 1 and isinstance(stored["fingerprints"], list):
            entries = stored.get("findings", [])
            texts = (text for row in entries for text in (row["identity"], row.get("engine", "")))
            if all(isinstance(text, str) for text in (*stored["fingerprints"], *texts)):
                return stored
        problem = "is not a baseline of version 1"
    except FileNotFoundError:
        problem = "does not exist"
    except (ValueError, TypeError, KeyError, RecursionError) as error:
        problem = f"is not a baseline ({type(error).__name__}: {error})"
    fix = "Run `sc analyze --write-baseline`, and commit the file."
    raise ScError(f"{PATH} {problem}", fix, rule="baseline.invalid")


def apply(report: Report, change: Change, stored: dict[str, Any] | None, projects: Sequence[Project]) -> None:
    """Compare a complete report with the baseline; with None, write one first. The verdict stays as it is."""
    findings, engines = report["findings"], set(report["engines_run"])
    acceptable = [row for row in findings if _can_accept(row, report, projects)]
    blocking = {of_engine(row["engine"]).name for row in findings if counts_against(row)}
    report["baseline"] = _mark(findings, acceptable, stored or _write(change, acceptable, engines), engines)
    report["baseline"]["written"] = stored is None
    cleared = blocking - {of_engine(row["engine"]).name for row in findings if counts_against(row)}
    for gate in report["gates"]:
        if gate["id"] in cleared:
            gate["baselined"] = True


def _can_accept(row: Row, report: Report, projects: Sequence[Project]) -> bool:
    """A finding that stands for a check that did not look would excuse all that the check could ever find."""
    gate = of_engine(row["engine"])
    is_judged = not gate.is_advice and row["engine"] in report["engines_run"]
    if not is_judged or not counts_against(row | {"status": "new"}) or row["evidence"].get("code") == "syntax":
        return False
    if gate.may_baseline and not gate.may_baseline(row, report, projects):
        return False
    return bool(row["span"] or row["symbol"]) or not row["rule"].endswith(_WHOLE_CHECKS)


def _copies(row: Row) -> list[Row]:
    """A finding may stand for several `places`. Each place has its own entry, so that a further copy is new."""
    return [row | place for place in row["evidence"].get("places", [{}])]


def _mark(findings: Sequence[Row], acceptable: Sequence[Row], stored: dict[str, Any], engines: set[str]) -> Row:
    """Entries match one to one. A file with only `fingerprints` has no counts, and matches exactly."""
    counted = "findings" in stored
    entries = [entry["identity"] for entry in stored.get("findings", ()) if entry.get("engine") in engines]
    known = Counter(entries if counted else set(stored["fingerprints"]))
    left, matched = known.copy(), 0
    for row in sorted(acceptable, key=lambda row: row.get("status") != "existing"):
        keys = Counter(lasting(copy) if counted else copy["fingerprint"] for copy in _copies(row))
        if all(left[key] >= times or (not counted and key in known) for key, times in keys.items()):
            row["status"], matched = "existing", matched + keys.total()
        left.subtract({key: min(times, left[key]) for key, times in keys.items()})
    for row in findings:
        row.setdefault("status", "new")
    return {"path": PATH, "known": matched, "resolved": left.total()}


def _write(change: Change, accepted: Sequence[Row], engines: set[str]) -> dict[str, Any]:
    """What the baseline has of engines that did not run is kept. Entries are sorted, and have no line numbers."""
    file = change.root / change.prefix / PATH
    if file.parent.is_symlink() or file.is_symlink():
        raise ScError(f"{PATH} is behind a symlink", "Remove the link.", rule="baseline.invalid")
    fields = ("file", "rule", "symbol", "engine", "fingerprint")
    copies = (copy for row in accepted for copy in _copies(row))
    entries = [{name: row[name] for name in fields} | {"identity": lasting(row)} for row in copies]
    entries += [entry for entry in _entries(change) if entry.get("engine") not in engines]
    entries.sort(key=json.dumps)
    stored = {"version": 1, "fingerprints": sorted({entry["fingerprint"] for entry in entries}), "findings": entries}
    write_atomically(file, json.dumps(stored, indent=2).encode() + b"\n")
    _let_git_see(file.with_name(".gitignore"))
    return stored


def _entries(change: Change) -> list[Row]:
    try:
        return [entry for entry in load(change).get("findings", ()) if isinstance(entry.get("fingerprint"), str)]
    except ScError:
        return []


def _let_git_see(ignore: Path) -> None:
    rules = ignore.read_bytes() if ignore.is_file() else b"*\n"
    if not ignore.is_symlink() and f"!{NAME}".encode() not in rules:
        write_atomically(ignore, rules.rstrip(b"\n") + f"\n!{NAME}\n".encode())
