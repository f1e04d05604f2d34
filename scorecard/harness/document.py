"""A harness report as the shared renderers read it."""

import re
from collections.abc import Iterator
from importlib import import_module
from pathlib import Path
from typing import Any

from scorecard.harness import wording
from scorecard.harness.catalog import CHECKS, CREDENTIAL_CHECKS, FINDINGS
from scorecard.harness.diff import Report, is_complete
from scorecard.harness.score import Row
from scorecard.report import badge, markdown
from scorecard.report.document import Badge, Bar, Code, Document, Item, ResultCell, RuleHelp, Section, Tone

_COLORS = ("red", "orange", "yellow", "green", "brightgreen")
_TONES: tuple[Tone, ...] = ("bad", "warn", "warn", "good", "good")
_LEFT_OUT = "\N{HEAVY MINUS SIGN}"


def render(report: Report, format: str, diff: dict[str, Any] | None = None) -> str:
    """`format` is md, html, sarif or badge."""
    if format == "badge":
        if not is_complete(report):
            return badge.svg(Badge("harness", "incomplete", "lightgrey"), width=140)
        index = report["level"]["index"]
        return badge.svg(Badge("harness", f"L{index}", _COLORS[index]), width=112)
    if format == "md":
        # harness-score's users search their reports for this spelling.
        return re.sub(r"(?m)^Preset:", "**Preset:**", markdown.render(document(report, diff)), count=1)
    return str(import_module(f"scorecard.report.{format}").render(document(report, diff, failures=format == "sarif")))


def document(report: Report, diff: dict[str, Any] | None = None, *, failures: bool = False) -> Document:
    """Failed checks are rows of a table. With `failures` they are findings too, for formats that have no table."""
    complete = is_complete(report)
    summary = [wording.next_level(report)] if complete else []
    summary += [
        wording.incomplete(report, name) for name in ("maturity", "effective") if not is_complete(report, name)
    ][:1]
    facts = list(wording.disclosures(report))
    if report["detectedHarnesses"]:
        facts.append(("Tools", ", ".join(report["detectedHarnesses"])))
    if report["alwaysOn"]["tokens"]:
        facts.append(("Always-on context", wording.always_on(report)))
    return Document(
        tool="Scorecard harness",
        title="Harness",
        headline=f"{wording.level(report)}, {wording.points(report['score'])}" if complete else "incomplete",
        tone=_TONES[report["level"]["index"]] if complete else "neutral",
        summary=" ".join(summary),
        facts=[(f"{name}:", text) for name, text in facts],
        sections=[*([_changes(diff)] if diff else []), *_sections(report)],
        items=[*(_failures(report) if failures else ()), *_findings(report)],
        appendix=[Section("All checks", "", ("Check", "Result", "Points", "Evidence"), _all(report), folded=True)],
        rules={
            c.id: RuleHelp(c.title, f"Looks for {c.looks_for}.", c.remedy, c.id in CREDENTIAL_CHECKS) for c in CHECKS
        }
        | {rule: RuleHelp(text, remedy=remedy) for rule, (text, remedy) in FINDINGS.items()},
        folder=report["root"],
        prefix=_prefix(Path(report["root"]).resolve()),
        complete=complete,
        properties={"level": report["level"]["index"], "score": report["score"]} if complete else {},
    )


def _prefix(root: Path) -> str:
    top = next((folder for folder in (root, *root.parents) if (folder / ".git").exists()), root)
    return "" if top == root else f"{root.relative_to(top).as_posix()}/"


def _changes(diff: dict[str, Any]) -> Section:
    tones: dict[str, Tone] = {"newly-passing": "good", "newly-failing": "bad"}
    rows = [
        (
            Code(row["id"]),
            row["title"],
            ResultCell(tones.get(row["change"], "neutral"), row["change"].replace("-", " ")),
        )
        for row in diff["checksChanged"]
    ]
    return Section("Since the baseline", wording.change(diff), ("Check", "Title", "Change"), rows)


def _to_do(title: str, checks: list[Row]) -> Iterator[Section]:
    rows = [
        (
            f"{c['id']} {c['title']}",
            f"+{c['points']}",
            f"{c['evidence']}. Looked for {c['lookedFor']}.",
            c["remediation"],
        )
        for c in checks
    ]
    if rows:
        yield Section(title, "", ("Check", "Points", "Found", "What to do"), rows)


def _sections(report: Report) -> Iterator[Section]:
    complete = is_complete(report)
    first, others = wording.to_do(report)
    yield from _to_do(*first)
    rows = [
        (
            row["title"],
            Bar(row["percent"] / 100, wording.points(row)) if row["applicable"] else f"{_LEFT_OUT} not scored",
        )
        for row in report["dimensions"]
    ]
    yield Section("Dimensions" if complete else "Dimensions (provisional)", "", ("Dimension", "Score"), rows)
    yield from _to_do(*others)


def _all(report: Report) -> list[tuple[str, str | ResultCell, str, str]]:
    marks = {"pass": ResultCell("good", "pass"), "fail": ResultCell("bad", "fail")}
    return [
        (
            f"{check['id']} {check['title']}",
            marks.get(status) or f"{_LEFT_OUT} {status}",
            f"{check['earned']}/{check['points']}" if status in marks else "",
            check["evidence"],
        )
        for check in report["checks"]
        for status in [wording.status(check)]
    ]


def _failures(report: Report) -> Iterator[Item]:
    for check in wording.failed(report):
        yield Item(
            check["id"],
            f"{check['title']}: {check['evidence']}.",
            "error" if check["id"] in CREDENTIAL_CHECKS else "warning",
            check.get("file", "."),
            check.get("line"),
            fix=check["remediation"],
        )


def _findings(report: Report) -> Iterator[Item]:
    for check in report["checks"]:
        yield from (Item(note["code"], note["message"], "info", note["source"]) for note in check.get("warnings", ()))
    for row in report["findings"]:
        yield Item(row["rule"], row["message"], "info", row["file"], row["line"], fix=row["remediation"])
