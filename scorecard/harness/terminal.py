"""The report for a person: the level, the cheapest steps to the next one, then the rest."""

from collections.abc import Iterator
from typing import Any

from scorecard.harness import wording
from scorecard.harness.catalog import BY_ID
from scorecard.harness.diff import Report, is_complete
from scorecard.harness.score import Row
from scorecard.report.ansi import Paint, painter, plain

_FINDINGS_SHOWN = 15


def render(report: Report, diff: dict[str, Any] | None = None, *, color: bool = False) -> str:
    paint = painter(color)
    failed = wording.failed(report)
    first, others = (_titled(title, list(_checks(rows, failed, paint)), paint) for title, rows in wording.to_do(report))
    sections = [
        list(_headline(report, paint)),
        _titled("Since the baseline", list(_changes(diff)) if diff else [], paint),
        first,
        list(_dimensions(report, paint)),
        others,
        _titled("Not scored", list(_notes(report)), paint),
    ]
    return "\n\n".join("\n".join(section) for section in sections if section) + "\n"


def _titled(title: str, lines: list[str], paint: Paint) -> list[str]:
    return [paint(title, "bold"), *(f"  {line}" for line in lines)] if lines else []


def _headline(report: Report, paint: Paint) -> Iterator[str]:
    if is_complete(report):
        yield f"{paint(wording.level(report), 'bold')}  {wording.points(report['score'])}"
        yield wording.next_level(report)
        if not is_complete(report, "effective"):
            yield paint(plain(wording.incomplete(report, "effective")), "yellow")
    else:
        yield f"{paint('INCOMPLETE', 'fail')}  what follows is provisional"
        yield plain(wording.incomplete(report, "maturity"))
    yield from (plain(f"{title}: {text}") for title, text in wording.disclosures(report))
    if report["detectedHarnesses"]:
        yield paint(f"Tools: {', '.join(report['detectedHarnesses'])}", "dim")


def _changes(diff: dict[str, Any]) -> Iterator[str]:
    yield wording.change(diff)
    yield from (f"{row['id']:<7} {row['change'].replace('-', ' ')}: {row['title']}" for row in diff["checksChanged"])


def _checks(checks: list[Row], failed: list[Row], paint: Paint) -> Iterator[str]:
    for check in checks:
        yield f"{paint(check['id'].ljust(6), 'red')}  +{check['points']}  {check['title']}"
        indent = " " * 12
        if not any(other["id"] == BY_ID[check["id"]].needs for other in failed):  # Else there was nothing to inspect.
            yield f"{indent}{plain(check['evidence'])}."
        yield indent + paint(f"Looked for {check['lookedFor']}.", "dim")
        yield f"{indent}→ {check['remediation']}"


def _dimensions(report: Report, paint: Paint) -> Iterator[str]:
    for row in report["dimensions"]:
        full = row["percent"] // 5
        bar = paint("█" * full, "green") + paint("░" * (20 - full), "dim")
        yield f"{row['title']:<19} " + (f"{bar}  {wording.points(row)}" if row["applicable"] else "not scored")


def _notes(report: Report) -> Iterator[str]:
    for check in report["checks"]:
        if wording.status(check) == "not applicable":
            yield plain(f"{check['id']} does not apply: {check['evidence']}")
        yield from (
            plain(f"{note['source']}: {note['message']} [{note['code']}]") for note in check.get("warnings", ())
        )
    findings = report["findings"]
    yield from (plain(f"{f['file']}:{f['line']}: {f['message']} [{f['rule']}]") for f in findings[:_FINDINGS_SHOWN])
    if findings[_FINDINGS_SHOWN:]:
        yield f"{len(findings) - _FINDINGS_SHOWN} more are in --json and --md."
    if report["alwaysOn"]["tokens"]:
        yield plain(f"Always-on context: {wording.always_on(report)}")
