"""From findings to gates, scores and the exit status."""

from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from scorecard.base.model import Report
from scorecard.base.rules import DEFAULT_GATES, ENGINES, GATES
from scorecard.base.text import count

if TYPE_CHECKING:
    from scorecard.engine.plan import Task
    from scorecard.job.config import Config

Row = dict[str, Any]

_PAGE_GATES = ("html", "links", "a11y")
_NOUNS = {
    "types": "error",
    "tests": "failing test",
    "crap": "risky function",
    "secrets": "secret",
    "lint": "lint finding",
    "sca": "undeclared import",
    "html": "markup error",
    "links": "broken link",
    "spec": "gap",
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
    return int(bool(blocking_gates(report)))


def blocking_gates(report: Report) -> list[str]:
    """The failed gates that set exit 1."""
    excused = [gate["id"] for gate in report["gates"] if gate.get("baselined")]
    return [gate for gate in failed_gates(report) if gate in report["fail_on"] and gate not in excused]


def failed_gates(report: Report) -> list[str]:
    return [gate["id"] for gate in report["gates"] if gate["enforced"] and not gate["pass"]]


def counts_against(finding: Row) -> bool:
    """Whether a finding of a report fails its engine's gate."""
    advice = finding["severity"] == "info" or finding["rule"] == "engine.unavailable" or finding.get("advisory")
    return finding.get("status") != "existing" and not advice


def by_urgency(report: Report, findings: Sequence[Row]) -> list[Row]:
    """What stopped the run, then what fails it. Engines take turns, so that lint cannot hide a failing test."""
    failed, turns = failed_gates(report), Counter[tuple[str, bool]]()

    def urgency(row: Row) -> tuple[bool, bool, bool, int]:
        existing = row.get("status") == "existing"
        turns[row["engine"], existing] += 1
        blocks = ENGINES.get(row["engine"]) in failed and counts_against(row)
        return existing, not is_stop(row), not blocks, turns[row["engine"], existing]

    return sorted(findings, key=urgency)


def is_stop(finding: Row) -> bool:
    return bool(finding["rule"] == "engine.unavailable" or finding["rule"].endswith(".invalid"))


def enforced(fail_on: Sequence[str], config: "Config") -> tuple[str, ...]:
    """The gates whose failure fails the verdict. `spec` and `mutation` run only when they are asked for."""
    named = [gate for gate in fail_on if gate != "html" or config["html.enforce"] != "off"]
    pages = [gate for gate in _PAGE_GATES if config[f"{gate}.enforce"] in (True, "on")]
    return (*DEFAULT_GATES, "spec", "mutation", *named, *pages)


def selected(fail_on: tuple[str, ...], config: "Config", tasks: Sequence["Task"]) -> tuple[str, ...]:
    """The gates that set exit 1. The default list also takes in the page gates that are enforced and planned."""
    if set(fail_on) != set(DEFAULT_GATES):
        return fail_on
    planned = {task.engine for task in tasks}
    pages = [gate for gate in _PAGE_GATES if config[f"{gate}.enforce"] in (True, "on", "auto")]
    return (*fail_on, *(gate for gate in pages if gate in planned))


def gates(tasks: Sequence["Task"], findings: Sequence[Row], enforcing: Sequence[str]) -> list[Row]:
    rows = []
    for gate in GATES:
        own = [task for task in tasks if ENGINES[task.engine] == gate and task.reported]
        if own:
            against = [row for row in findings if ENGINES.get(row["engine"]) == gate and counts_against(row)]
            rows.append({"id": gate} | _gate(gate, own, against, enforced=gate in enforcing))
    quiet = {"id": "weakening", "pass": True, "enforced": False}  # Most changes weaken nothing, and need no row for it.
    return [row for row in rows if row != quiet] or rows


def _gate(gate: str, tasks: Sequence["Task"], against: Sequence[Row], *, enforced: bool) -> Row:
    absent = [task.said(task.outcome.absent) for task in tasks if task.outcome.absent]
    failed = [_counts(gate, against)] if against else [task.said("could not run") for task in tasks if task.error]
    if failed:  # Whoever mends what one linter found should know that another did not run.
        reasons = failed + [reason for reason in absent if gate == "lint" and "is not installed" in reason]
        return {"pass": False, "enforced": enforced, "reason": "; ".join(dict.fromkeys(reasons))}
    if absent:
        return {"pass": False, "enforced": False, "reason": "; ".join(dict.fromkeys(absent))}
    return {"pass": True, "enforced": enforced}


def _counts(gate: str, against: Sequence[Row]) -> str:
    groups: dict[str, list[Row]] = {}
    for row in against:
        groups.setdefault(row.get("project", ""), []).append(row)
    parts = []
    for label, rows in groups.items():
        number = len({(row["file"], row["symbol"]) for row in rows}) if gate == "crap" else len(rows)
        parts.append((f"{label}: " if label else "") + count(number, _NOUNS.get(gate, "finding")))
    return "; ".join(parts)


def scores(findings: Sequence[Row]) -> dict[str, float]:
    areas = dict.fromkeys(("correctness", "efficiency", "maintainability", "security", "a11y"), 1.0)
    for row in findings:
        if row["engine"] != "coverage" and row["severity"] != "info" and row.get("status") != "existing":
            cost = 0.25 if row["severity"] == "error" else 0.01 if row["engine"] == "sca" else 0.05
            areas[_AREAS.get(row["engine"], "maintainability")] -= cost
    return {area: round(max(value, 0.0), 2) for area, value in areas.items()}
