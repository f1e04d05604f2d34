"""From findings to gates, scores and the exit status."""

import itertools
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from scorecard.base import schema
from scorecard.base.model import Report
from scorecard.base.text import count
from scorecard.checks.gates import ALL, DEFAULT_GATES, RULES, of_engine
from scorecard.job.config import Config
from scorecard.job.gate import Gate, Row, Task

_ADVICE = {rule.id for rule in RULES if rule.is_advice}


class TaskStatus(NamedTuple):
    """What the verdict needs to know of a task. A shard's report holds the same."""

    engine: str
    label: str
    reported: bool
    stopped: bool
    absent: str | None

    def labelled(self, text: str) -> str:
        return f"{self.label}: {text}" if self.label else text


def status_of(task: Task) -> TaskStatus:
    return TaskStatus(task.engine, task.label, task.reported, task.error is not None, task.outcome.absent)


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
    advice = finding["severity"] == "info" or finding["rule"] in _ADVICE or finding.get("advisory")
    return finding.get("status") != "existing" and not advice


def by_urgency(report: Report, findings: Sequence[Row]) -> list[Row]:
    """What stopped the run, then what fails it. Engines take turns, so that lint cannot hide a failing test."""
    failed = failed_gates(report)
    failing = {engine for engine in {row["engine"] for row in findings} if of_engine(engine).name in failed}
    turns = defaultdict[tuple[str, bool], Iterator[int]](itertools.count)

    def urgency(row: Row) -> tuple[bool, bool, bool, int]:
        engine, existing = row["engine"], row.get("status") == "existing"
        blocks = engine in failing and counts_against(row)
        return existing, not is_stop(row), not blocks, next(turns[engine, existing])

    return sorted(findings, key=urgency)


def is_stop(finding: Row) -> bool:
    return bool(finding["rule"] == "engine.unavailable" or finding["rule"].endswith(".invalid"))


def enforced(fail_on: Sequence[str], config: Config, every: Sequence[Gate]) -> tuple[str, ...]:
    """The gates whose failure fails the verdict."""
    levels = {gate.name: gate.enforcement(config) for gate in every}
    return tuple(
        name for name, level in levels.items() if level in ("always", "on") or (name in fail_on and level != "off")
    )


def selected(fail_on: tuple[str, ...], config: Config, every: Sequence[Gate], tasks: Sequence[Task]) -> tuple[str, ...]:
    """The gates that set exit 1. A list with every default gate also takes in those that ask to join it."""
    if not set(fail_on) >= set(DEFAULT_GATES):
        return fail_on
    planned = {task.engine for task in tasks}
    joining = [gate.name for gate in every if gate.engine in planned and gate.enforcement(config) in ("on", "auto")]
    return tuple(dict.fromkeys([*fail_on, *joining]))


def gates(tasks: Sequence[TaskStatus], findings: Sequence[Row], enforcing: Sequence[str]) -> list[Row]:
    rows, shown = [], []
    by_name = {gate.name: gate for gate in (*ALL, *(of_engine(task.engine) for task in tasks)) if not gate.is_advice}
    failing = [row for row in findings if counts_against(row)]
    for name, gate in by_name.items():
        if own := [task for task in tasks if task.engine == gate.engine and task.reported]:
            against = [row for row in failing if row["engine"] in (gate.engines or (name,))]
            row = {"id": name} | _gate(gate, own, against, enforced=name in enforcing)
            rows.append(row)
            if not (gate.is_quiet and row["pass"]) or (row["enforced"] and gate.enforcement(Config()) == "named"):
                shown.append(row)
    return shown or rows


def _gate(gate: Gate, tasks: Sequence[TaskStatus], against: Sequence[Row], *, enforced: bool) -> Row:
    absent = [task.labelled(task.absent) for task in tasks if task.absent]
    failed = [_counts(gate, against)] if against else [task.labelled("could not run") for task in tasks if task.stopped]
    if failed:  # Whoever mends what one tool found should know that another did not run.
        reasons = failed + [reason for reason in absent if "is not installed" in reason]
        return {"pass": False, "enforced": enforced, "reason": "; ".join(dict.fromkeys(reasons))}
    if absent:
        return {"pass": False, "enforced": False, "reason": "; ".join(dict.fromkeys(absent))}
    return {"pass": True, "enforced": enforced}


def _counts(gate: Gate, against: Sequence[Row]) -> str:
    by_project: dict[str, set[object]] = {}
    for row in against:
        by_project.setdefault(row.get("project", ""), set()).add(gate.counted_as(row))
    return "; ".join(
        (f"{label}: " if label else "") + count(len(units), gate.noun) for label, units in by_project.items()
    )


def scores(findings: Sequence[Row]) -> dict[str, float]:
    areas = dict.fromkeys(schema.load("report")["properties"]["scores"]["required"], 1.0)
    for row in findings:
        gate = of_engine(row["engine"])
        if gate.area and row["severity"] != "info" and row.get("status") != "existing":
            area = "correctness" if row["engine"] == "config" else gate.area
            areas[area] -= 0.25 if row["severity"] == "error" else gate.warning_cost
    return {area: round(max(value, 0.0), 2) for area, value in areas.items()}
