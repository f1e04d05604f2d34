"""Joining the reports of shards into the report that one run would have given."""

import re
import uuid
from collections import Counter
from collections.abc import Iterator
from typing import Any

from scorecard.base import schema
from scorecard.base.errors import ScError
from scorecard.base.model import Finding, Function, LineHits, Outcome, Report, Score
from scorecard.base.rules import ENGINES
from scorecard.checks import crap
from scorecard.checks.crap.gate import LEFT_TO_MERGE, is_no_worse
from scorecard.engine import verdict
from scorecard.engine.assemble import point, selection
from scorecard.engine.findings import rows
from scorecard.engine.plan import Task

Row = dict[str, Any]

_DIFFERENCES = {
    "count": ("are of different runs", "Give every shard the same N in --shard I/N."),
    "content": ("judged different content", "Run every shard on the same commit, with the same base."),
    "settings": ("ran with different settings", "Give every shard the same flags, config and version of Scorecard."),
    "division": ("divided the work differently", "Give every shard the same --shard-times file, or none."),
}


def merge(named: dict[str, Report]) -> Report:
    try:
        merged = _merged(_in_order(named))
    except (LookupError, TypeError, AttributeError):
        raise ScError("a shard's report is damaged", "Run the shards again, with this version of Scorecard.") from None
    schema.validate_report("report", merged)
    return merged


def _in_order(named: dict[str, Report]) -> list[Report]:
    names: dict[int, str] = {}
    for name, report in named.items():
        if "shard" not in report:
            stops = [row["message"] for row in report["findings"] if report["analysis"] == "incomplete"]
            why = f"stopped before its work began: {stops[0]}" if stops else "is not the report of a shard"
            raise ScError(f"{name} {why}", "Merge the reports that `sc analyze --shard I/N` wrote.")
        if (other := names.setdefault(report["shard"]["index"], name)) != name:
            raise ScError(f"{other} and {name} are both shard {report['shard']['index']}", "Give each shard once.")
    first, *others = named
    count = named[first]["shard"]["count"]
    for name in others:
        for key, (what, fix) in _DIFFERENCES.items():
            if named[name]["shard"][key] != named[first]["shard"][key]:
                raise ScError(f"{first} and {name} {what}", fix)
    if missing := [f"{index}/{count}" for index in range(1, min(count, 1000) + 1) if index not in names]:
        raise ScError(f"no report for shard {', '.join(missing[:10])}", "Run what is missing, and merge them all.")
    return [named[names[index]] for index in range(1, count + 1)]


def _merged(reports: list[Report]) -> Report:
    first = reports[0]
    parts = [task for report in reports for task in report["shard"]["tasks"]]
    divided = _Divided(parts, first)
    findings = _findings([*(report["findings"] for report in reports), divided.findings])
    gates = _gates(reports, [_task(part, divided) for part in parts], findings)
    tests = _tests(reports, parts)
    points = _points(reports, divided.scores)
    incomplete = any(report["analysis"] == "incomplete" for report in reports)
    return {key: value for key, value in first.items() if key != "shard"} | {
        "id": str(uuid.uuid4()),
        "test_selection": selection(first["pack"], tests),
        "projects": [_project(same) for same in zip(*(report["projects"] for report in reports), strict=True)],
        "verdict": "fail" if incomplete or any(gate["enforced"] and not gate["pass"] for gate in gates) else "pass",
        "analysis": "incomplete" if incomplete else "complete",
        **_engines(reports, scored=bool(divided.scores)),
        "scores": verdict.scores(findings),
        "gates": gates,
        "metrics": _metrics(reports, findings, points, divided.scores),
        "crap": first["crap"] | {"worst": points[:10], "points": points[:300]},
        "tests": tests,
        "findings": findings,
        **_generated(reports),
        "duration_ms": max(report["duration_ms"] for report in reports),
        "timings": _longest([report["timings"] for report in reports]),
        "runs": [run for report in reports for run in report["runs"]],
    }


def _gates(reports: list[Report], tasks: list[Task], findings: list[Row]) -> list[Row]:
    listed = {gate["id"] for report in reports for gate in report["gates"]}  # Some gates are silent when they pass.
    gates = verdict.gates(tasks, findings, reports[0]["shard"]["enforced"])
    return [gate for gate in gates if gate["id"] in listed or not gate["pass"]]


def _points(reports: list[Report], scores: list[Score]) -> list[Row]:
    points = [each for report in reports for each in report["crap"]["points"]]
    points += [point(scored, "") for scored in scores]
    return sorted(points, key=lambda each: (-each["crap"], each["file"], each["line"]))


def _engines(reports: list[Report], *, scored: bool) -> Row:
    ran = {engine for report in reports for engine in report["engines_run"]}
    ran |= {"crap", "coverage", "complexity"} if scored else set()
    return {
        "engines_run": [engine for engine in ENGINES if engine in ran],
        "engines_skipped": [engine for engine in ENGINES if engine not in ran],
    }


class _Divided:
    """CRAP for the projects whose tests were divided, from the lines that any shard reached."""

    def __init__(self, parts: list[Row], report: Report) -> None:
        self._report = report
        self.scores: list[Score] = []
        self.findings: list[Row] = []
        self.unmeasured: dict[str, str] = {}  # By project label.
        projects: dict[str, list[Row]] = {}
        for part in parts:
            if part["engine"] == "crap":
                projects.setdefault(part["label"], []).append(part)
        for label, shares in projects.items():
            if all(share["functions"] for share in shares):  # Else a shard has said why it could not measure.
                for views in zip(*(share["functions"] for share in shares), strict=True):
                    self._judge(views, label)

    def _judge(self, views: tuple[Row, ...], label: str) -> None:
        function, hits = _joined(views)
        if hits is None:
            self.unmeasured.setdefault(label, f"not measured: {function.file} has no coverage record")
        scored = crap.score(function, hits)
        if scored is None:
            return
        self.scores.append(scored)
        limits = self._report["crap"]["threshold"], self._report["shard"]["untested_cc"]
        failing = [view for view in views if "bases" in view]
        for finding in crap.findings(scored, *limits):
            row = rows([("crap", finding)], None, ())[0] | ({"project": label} if label else {})
            bases = list(zip(*(view["bases"] for view in failing), strict=True))
            if bases:
                row["status"] = "existing" if any(_excuses(base, scored, finding) for base in bases) else "new"
            if failing and failing[0]["excerpt"] and row.get("status") != "existing":
                row["excerpt"] = failing[0]["excerpt"]
            self.findings.append(row)


def _joined(views: tuple[Row, ...]) -> tuple[Function, LineHits | None]:
    row = views[0]
    lines = frozenset(row["lines"])
    function = Function(row["file"], row["symbol"], row["line"], row["end_line"], row["complexity"], lines)
    if all(view["measurable"] is None for view in views):
        return function, None
    reached = {line for view in views for line in view["reached"]}
    return function, {line: line in reached for view in views for line in view["measurable"] or ()}


def _excuses(views: tuple[Any, ...], scored: Score, finding: Finding) -> bool:
    if isinstance(views[0], bool):
        return views[0]
    twin, hits = _joined(views)
    return is_no_worse(scored, finding.rule, twin, lambda: hits)


def _task(part: Row, divided: _Divided) -> Task:
    absent = divided.unmeasured.get(part["label"]) if part["absent"] == LEFT_TO_MERGE else part["absent"]
    task = Task(part["engine"], part["project"][0], Outcome, part["reported"], part["project"][1], part["label"])
    task.outcome, task.error = Outcome(absent=absent), ScError("", "") if part["stopped"] else None
    return task


def _findings(lists: list[list[Row]]) -> list[Row]:
    """Several shards may each meet one problem, such as a conftest.py that cannot be loaded."""
    kept: dict[tuple[str, int], Row] = {}
    for listed in lists:
        seen: Counter[str] = Counter()
        for row in listed:
            key = repr((row["fingerprint"], row["engine"], row["span"], row.get("project")))
            seen[key] += 1
            kept.setdefault((key, seen[key]), row)
    return list(_numbered(sorted(kept.values(), key=_place)))


def _place(row: Row) -> tuple[str, int, str, str]:
    return row["file"], row["span"]["start_line"] if row["span"] else 0, row["rule"], row["symbol"] or ""


def _numbered(findings: list[Row]) -> Iterator[Row]:
    ids = {row["id"] for row in findings}
    seen: Counter[str] = Counter()
    for row in findings:
        plain = re.sub(r"#\d+$", "", row["id"])
        plain = plain if plain in ids else row["id"]
        seen[plain] += 1
        yield row | {"id": plain + (f"#{seen[plain]}" if seen[plain] > 1 else "")}


def _tests(reports: list[Report], parts: list[Row]) -> Row:
    suites = [part["tests"] for part in parts if part["tests"]]
    reasons = [suite["reason"] for suite in suites if suite["selected"]] or [suite["reason"] for suite in suites]
    spoke = [report for report in reports if any(part["engine"] == "tests" for part in report["shard"]["tasks"])]
    causes: dict[str, Row] = {}
    for cause in (cause for report in reports for cause in report["tests"]["ran"]):
        known = causes.setdefault(cause["reason"], cause | {"count": 0, "tests": []})
        known["count"] += cause["count"]
        known["tests"] = sorted([*known["tests"], *cause["tests"]])[:100]
    return {
        "total": sum(report["tests"]["total"] for report in reports),
        "selected": sum(report["tests"]["selected"] for report in reports),
        "reason": "; ".join(dict.fromkeys(reasons or (report["tests"]["reason"] for report in spoke or reports))),
        "ran": sorted(causes.values(), key=lambda cause: -cause["count"])[:20],
    }


def _project(views: tuple[Row, ...]) -> Row:
    return views[0] | {key: _longest([view[key] for view in views]) for key in ("timings", "test_timings")}


def _longest(timings: list[dict[str, int]]) -> dict[str, int]:
    return dict(sorted((pair for each in timings for pair in each.items()), key=lambda pair: pair[1]))


def _metrics(reports: list[Report], findings: list[Row], points: list[Row], scores: list[Score]) -> Row:
    sums = {key: sum(report["metrics"][key] for report in reports) for key in reports[0]["metrics"]}
    lines = sum(report["shard"]["lines"] for report in reports) + sum(len(each.function.lines) for each in scores)
    covered = sum(report["shard"]["covered"] for report in reports)
    covered += sum(len(each.function.lines) * each.coverage for each in scores)
    over = [row for row in findings if row["rule"] == "crap.over_threshold" and row.get("status") != "existing"]
    return sums | {
        **{key: reports[0]["metrics"][key] for key in ("loc_changed", "files_changed")},
        "coverage_changed": round(covered / lines, 4) if lines else 0.0,
        "crap_max": points[0]["crap"] if points else 0.0,
        "crap_over_threshold": len(over),
    }


def _generated(reports: list[Report]) -> Row:
    sections = [report["generated_files_warning"] for report in reports if "generated_files_warning" in report]
    joined = {key: sorted({path for each in sections for path in each[key]}) for key in ("files", "skipped_files")}
    return {"generated_files_warning": sections[0] | joined} if sections else {}
