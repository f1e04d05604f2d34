"""Joining the reports of shards into the report that one run would have given."""

import re
import uuid
from collections import Counter
from collections.abc import Iterator

from scorecard.base import schema
from scorecard.base.errors import ScError
from scorecard.base.model import Finding, Report
from scorecard.checks import gates
from scorecard.engine import verdict
from scorecard.engine.assemble import add_fields, engines
from scorecard.engine.findings import rows
from scorecard.job.gate import Merged, Row

_DIFFERENCES = {
    "count": ("are of different runs", "Give every shard the same N in --shard I/N."),
    "content": ("judged different content", "Run every shard on the same commit, with the same base."),
    "settings": ("ran with different settings", "Give every shard the same flags, config and version of Scorecard."),
    "division": ("divided the work differently", "Give every shard the same --shard-times file, or none."),
}


def merge(named: dict[str, Report]) -> Report:
    try:
        merged = _merged(_in_order(named))
    except (LookupError, TypeError, AttributeError, ValueError):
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
    own = {gate.engine: gate.merge(reports) for gate in gates.ALL if gate.merge}
    joined = [_row(engine, *each) for engine, merged in own.items() for each in merged.findings]
    findings = _findings([*(report["findings"] for report in reports), joined])
    gate_rows = _gates(reports, own, findings)
    incomplete = any(report["analysis"] == "incomplete" for report in reports)
    sums = {key: sum(report["metrics"][key] for report in reports) for key in first["metrics"]}
    whole = {key: value for key, value in first.items() if key != "shard"} | {
        "id": str(uuid.uuid4()),
        "projects": [_project(same) for same in zip(*(report["projects"] for report in reports), strict=True)],
        "verdict": "fail" if incomplete or any(row["enforced"] and not row["pass"] for row in gate_rows) else "pass",
        "analysis": "incomplete" if incomplete else "complete",
        "scores": verdict.scores(findings),
        "gates": gate_rows,
        "metrics": sums | {key: first["metrics"][key] for key in ("loc_changed", "files_changed")},
        "findings": findings,
        **_generated(reports),
        "duration_ms": max(report["duration_ms"] for report in reports),
        "timings": _longest([report["timings"] for report in reports]),
        "runs": [run for report in reports for run in report["runs"]],
    }
    ran = [engine for report in reports for engine in report["engines_run"]]
    for merged in own.values():
        ran += merged.fields.get("engines_run", ())
        add_fields(whole, merged.fields)
    return whole | engines(ran, gates.ALL)


def _row(engine: str, finding: Finding, excerpt: Row | None) -> Row:
    row = rows([(engine, finding)], None, ())[0] | ({"status": finding.status} if finding.status else {})
    return row | {"excerpt": excerpt} if excerpt and finding.status != "existing" else row


def _gates(reports: list[Report], own: dict[str, Merged], findings: list[Row]) -> list[Row]:
    statuses = []
    for part in (part for report in reports for part in report["shard"]["tasks"]):
        status = verdict.TaskStatus(*(part[name] for name in verdict.TaskStatus._fields))
        settled = own[status.engine].absent if status.engine in own else {}
        statuses.append(status._replace(absent=settled.get(status.label, status.absent)))
    listed = {gate["id"] for report in reports for gate in report["gates"]}  # Some gates are silent when they pass.
    judged = verdict.gates(statuses, findings, reports[0]["shard"]["enforced"])
    return [gate for gate in judged if gate["id"] in listed or not gate["pass"]]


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


def _project(views: tuple[Row, ...]) -> Row:
    return views[0] | {key: _longest([view[key] for view in views]) for key in ("timings", "test_timings")}


def _longest(timings: list[dict[str, int]]) -> dict[str, int]:
    return dict(sorted((pair for each in timings for pair in each.items()), key=lambda pair: pair[1]))


def _generated(reports: list[Report]) -> Row:
    sections = [report["generated_files_warning"] for report in reports if "generated_files_warning" in report]
    joined = {key: sorted({path for each in sections for path in each[key]}) for key in ("files", "skipped_files")}
    return {"generated_files_warning": sections[0] | joined} if sections else {}
