"""What changed since a saved report."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from scorecard.base import schema
from scorecard.base.errors import ScError
from scorecard.harness.config import read_json, schema_fault
from scorecard.harness.worker import Walker

Report = dict[str, Any]  # As `schemas/harness.schema.json` describes it.
_SAVE = "Save a baseline with `sc harness --json > FILE`."


def is_complete(report: Report, snapshot: str = "maturity") -> bool:
    if verdict := report.get("verdicts", {}).get(snapshot):
        return bool(verdict["status"] == "complete")
    return not report.get("truncated")


def load_baseline(path: Path, worker: Walker) -> Report:
    data = read_json(path, "baseline", _SAVE)
    if isinstance(data, dict) and "current" in data:  # The output of an earlier --diff.
        data = data["current"]
    if fault := schema_fault("harness-baseline", data, worker):
        raise ScError(f"the baseline {path} is not a harness report: {fault}", _SAVE)
    if not is_complete(data):
        raise ScError(f"the baseline {path} comes from an incomplete scan", _SAVE)
    baseline: Report = data
    return baseline


def compare(before: Report, after: Report, worker: Walker | None = None) -> dict[str, Any]:
    if not is_complete(after):
        raise ScError("this scan is incomplete, so it cannot be compared", "Run without --diff to see why.")
    changes = _difference(before, after)
    if (worker or Walker()).fault("harness-diff", changes):
        schema.validate_report("harness-diff", changes)
    return changes


def _difference(before: Report, after: Report) -> dict[str, Any]:
    old, new = before["level"], after["level"]
    percents = {dimension["id"]: dimension["percent"] for dimension in before["dimensions"]}
    return {
        "level": {
            "before": old["index"],
            "beforeName": old["name"],
            "after": new["index"],
            "afterName": new["name"],
            "delta": new["index"] - old["index"],
        },
        "score": {
            "before": before["score"],
            "after": after["score"],
            "deltaEarned": after["score"]["earned"] - before["score"]["earned"],
            "deltaPercent": after["score"]["percent"] - before["score"]["percent"],
        },
        "dimensions": [
            {"id": d["id"], "title": d["title"], "before": was, "after": d["percent"], "delta": d["percent"] - was}
            for d in after["dimensions"]
            for was in [percents.get(d["id"], 0)]
        ],
        "checksChanged": list(_changes(before, after)),
        "presetChanged": _switched_off(before) != _switched_off(after),
        "includePathsChanged": _paths(before, "includePaths") != _paths(after, "includePaths"),
        "excludePathsChanged": _paths(before, "excludePaths") != _paths(after, "excludePaths"),
        "maturityModelChanged": _model(before) != _model(after),
    }


def _changes(before: Report, after: Report) -> Iterator[dict[str, Any]]:
    earlier = {check["id"]: check for check in before["checks"]}
    for check in after["checks"]:
        old = earlier.get(check["id"], check)
        if old.get("applicable", True) != check["applicable"]:
            change = "became-applicable" if check["applicable"] else "became-not-applicable"
        elif old["passed"] != check["passed"]:
            change = "newly-passing" if check["passed"] else "newly-failing"
        else:
            continue
        yield {"id": check["id"], "title": check["title"], "points": check["points"], "change": change}


def _switched_off(report: Report) -> set[tuple[str, str]]:
    return {(rule["id"], rule["severity"]) for rule in report.get("preset", {}).get("resolved", ())}


def _paths(report: Report, key: str) -> set[str]:
    return set(report.get("scan", {}).get(key, ()))


def _model(report: Report) -> tuple[Any, ...]:
    tool = report["tool"]
    return tool.get("name"), tool["version"], {check["id"]: check["points"] for check in report["checks"]}
