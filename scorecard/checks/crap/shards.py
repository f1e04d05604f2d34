"""CRAP for the projects whose tests were divided among shards, from the lines that any shard reached."""

from collections.abc import Iterator, Sequence
from typing import Any

from scorecard.base.model import Finding, Function, LineHits, Report, Score
from scorecard.checks import crap
from scorecard.checks.alignment import Alignment
from scorecard.checks.crap import growth
from scorecard.checks.gates.crap import measured_lines, point, section
from scorecard.job.gate import Merged, Row


def merge(reports: Sequence[Report]) -> Merged:
    scores: list[Score] = []
    found: list[tuple[Finding, Row | None]] = []
    absent: dict[str, str | None] = {}
    waived = 0
    limits = reports[0]["crap"]["threshold"], reports[0]["shard"]["untested_cc"]
    for label, views in _functions(reports):
        function, hits = _joined(views)
        is_touched, scored = views[0].get("touched", True), crap.score(function, hits)
        gap = f"not measured: {function.file} has no coverage record" if hits is None and is_touched else None
        absent[label] = absent.get(label) or gap
        if scored and not all(view.get("aside") for view in views):
            over = [_judged(each._replace(project=label), scored, views) for each in crap.findings(scored, *limits)]
            waived += len(over) if views[0].get("waived") else 0
            over = [pair for pair in over if not views[0].get("waived") and (is_touched or pair[0].status == "new")]
            found += over
            scores += [scored] if is_touched or over else []
    points = [*(each for report in reports for each in report["crap"]["points"]), *(point(each, "") for each in scores)]
    points.sort(key=lambda each: (-each["crap"], each["file"], each["line"]))
    lines, covered = measured_lines(scores)
    lines += sum(report["shard"]["lines"] for report in reports)
    covered += sum(report["shard"]["covered"] for report in reports)
    rows = [row for report in reports for row in report["findings"]]
    rows += [{"rule": finding.rule, "status": finding.status, "advisory": finding.advisory} for finding, _ in found]
    ran: Row = {"engines_run": ["crap", "coverage", "complexity"] if scores else []}
    fields = section(limits[0], points, lines, covered, rows) | ran
    fields["metrics"]["silenced"] = waived + sum(report["metrics"]["silenced"] for report in reports)
    return Merged(fields, found, absent)


def _functions(reports: Sequence[Report]) -> Iterator[tuple[str, tuple[Row, ...]]]:
    """Each function's project, and each shard's view of it."""
    projects: dict[str, list[list[Row]]] = {}
    for part in (part for report in reports for part in report["shard"]["tasks"] if part["engine"] == "crap"):
        projects.setdefault(part["label"], []).append(part["functions"])
    for label, shares in projects.items():
        if all(shares):  # Else a shard has said why it could not measure.
            yield from ((label, views) for views in zip(*shares, strict=True))


def _judged(finding: Finding, scored: Score, views: tuple[Row, ...]) -> tuple[Finding, Row | None]:
    failing = [view for view in views if "bases" in view]
    bases = list(zip(*(view["bases"] for view in failing), strict=True))
    if any(base[0] is True for base in bases):
        return finding._replace(status="existing"), None
    return growth.judged(finding, scored, map(_earlier, bases)), failing[0]["excerpt"] if failing else None


def _earlier(views: tuple[Any, ...]) -> growth.OldFunction | None:
    if views[0] is False:
        return None
    twin, hits = _joined(views)
    return twin, lambda: hits, lambda: Alignment(*views[0].get("alignment", ([], [])))


def _joined(views: tuple[Row, ...]) -> tuple[Function, LineHits | None]:
    row = views[0]
    lines = frozenset(row["lines"])
    function = Function(
        row["file"],
        row["symbol"],
        row["line"],
        row["end_line"],
        row["complexity"],
        lines,
        frozenset(row.get("statements", ())),
    )
    if all(view["measurable"] is None for view in views):
        return function, None
    reached = {line for view in views for line in view["reached"]}
    return function, {line: line in reached for view in views for line in view["measurable"] or ()}
