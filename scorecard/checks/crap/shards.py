"""CRAP for the projects whose tests were divided among shards, from the lines that any shard reached."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from scorecard.base.model import Finding, Function, LineHits, Report, Score
from scorecard.checks import crap
from scorecard.checks.crap.gate import is_no_worse
from scorecard.checks.gates.crap import measured_lines, point, section
from scorecard.job.gate import Merged, Row


def merge(reports: Sequence[Report]) -> Merged:
    scores: list[Score] = []
    found: list[tuple[Finding, Row | None]] = []
    absent: dict[str, str | None] = {}
    limits = reports[0]["crap"]["threshold"], reports[0]["shard"]["untested_cc"]
    for label, views in _functions(reports):
        function, hits = _joined(views)
        absent[label] = absent.get(label) or (
            f"not measured: {function.file} has no coverage record" if hits is None else None
        )
        if scored := crap.score(function, hits):
            scores.append(scored)
            found += [_judged(replace(each, project=label), scored, views) for each in crap.findings(scored, *limits)]
    points = [*(each for report in reports for each in report["crap"]["points"]), *(point(each, "") for each in scores)]
    points.sort(key=lambda each: (-each["crap"], each["file"], each["line"]))
    lines, covered = measured_lines(scores)
    lines += sum(report["shard"]["lines"] for report in reports)
    covered += sum(report["shard"]["covered"] for report in reports)
    rows = [row for report in reports for row in report["findings"]]
    rows += [{"rule": finding.rule, "status": finding.status} for finding, _ in found]
    ran = {"engines_run": ["crap", "coverage", "complexity"] if scores else []}
    return Merged(section(limits[0], points, lines, covered, rows) | ran, found, absent)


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
    if bases := list(zip(*(view["bases"] for view in failing), strict=True)):
        finding = replace(
            finding, status="existing" if any(_excuses(base, scored, finding) for base in bases) else "new"
        )
    return finding, failing[0]["excerpt"] if failing else None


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
