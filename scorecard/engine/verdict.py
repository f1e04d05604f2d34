"""From findings to gates, scores and the exit status."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from scorecard.model import Report
from scorecard.rules import DEFAULT_GATES, ENGINES, GATES

if TYPE_CHECKING:
    from scorecard.engine.plan import Task

Row = dict[str, Any]

_NOUNS = {
    "types": "error",
    "tests": "failing test",
    "crap": "risky function",
    "secrets": "secret",
    "lint": "lint finding",
    "sca": "undeclared import",
}
_AREAS = {
    **dict.fromkeys(("compile", "tests", "lint", "html", "config"), "correctness"),
    **dict.fromkeys(("secrets", "sca"), "security"),
    "perf": "efficiency",
    "a11y": "a11y",
}


def exit_status(report: Report) -> int:
    if report["analysis"] == "incomplete":
        return 2
    return int(any(gate in report["fail_on"] for gate in failed_gates(report)))


def failed_gates(report: Report) -> list[str]:
    return [gate["id"] for gate in report["gates"] if gate["enforced"] and not gate["pass"]]


def counts_against(finding: Row) -> bool:
    """Whether a finding of a report fails its engine's gate."""
    advice = finding["severity"] == "info" or finding["rule"] == "engine.unavailable"
    return finding.get("status") != "existing" and not advice


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def gates(tasks: Sequence["Task"], findings: Sequence[Row], fail_on: Sequence[str]) -> list[Row]:
    rows = []
    for gate in GATES:
        own = [task for task in tasks if ENGINES[task.engine] == gate and task.reported]
        if own:
            against = [row for row in findings if ENGINES.get(row["engine"]) == gate and counts_against(row)]
            rows.append({"id": gate} | _gate(gate, own, against, enforced=gate in DEFAULT_GATES or gate in fail_on))
    return rows


def _gate(gate: str, tasks: Sequence["Task"], against: Sequence[Row], *, enforced: bool) -> Row:
    if against:
        number = len({(row["file"], row["symbol"]) for row in against}) if gate == "crap" else len(against)
        return {"pass": False, "enforced": enforced, "reason": counted(number, _NOUNS.get(gate, "finding"))}
    if any(task.error for task in tasks):
        return {"pass": False, "enforced": enforced, "reason": "could not run"}
    if reasons := [task.outcome.absent for task in tasks if task.outcome.absent]:
        return {"pass": False, "enforced": False, "reason": "; ".join(dict.fromkeys(reasons))}
    return {"pass": True, "enforced": enforced}


def scores(findings: Sequence[Row]) -> dict[str, float]:
    areas = dict.fromkeys(("correctness", "efficiency", "maintainability", "security", "a11y"), 1.0)
    for row in findings:
        if row["engine"] != "coverage" and row["severity"] != "info" and row.get("status") != "existing":
            cost = 0.25 if row["severity"] == "error" else 0.01 if row["engine"] == "sca" else 0.05
            areas[_AREAS.get(row["engine"], "maintainability")] -= cost
    return {area: round(max(value, 0.0), 2) for area, value in areas.items()}
