"""A report as Markdown for a terminal or a file, as a badge, and as a Document for the shared renderers."""

import json
import os
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from urllib.parse import quote

from scorecard.base.fingerprint import fingerprint
from scorecard.base.text import count
from scorecard.mcp_audit.catalog import ALWAYS_ADVISED, CHECKS, RULES, SITE_SECURITY
from scorecard.mcp_audit.gate import Thresholds
from scorecard.mcp_audit.model import Json, Target
from scorecard.report.document import Badge, Bar, Code, Document, Item, ResultCell, RuleHelp, Section, Tone
from scorecard.report.markdown import code, escape

_COLORS = {"A": "brightgreen", "B": "green", "C": "yellow", "D": "orange", "F": "red"}
_TONES: dict[str, Tone] = {"pass": "good", "warn": "warn", "fail": "bad"}
_GRADE_TONES: dict[str, Tone] = {"A": "good", "B": "good", "C": "warn", "D": "warn", "F": "bad"}
_PER_RULE = 5
_CONVENTIONS = "This is mcp-scorecard's score, which `--min-score` gates. Many of its checks are optional."


def render(form: str, report: Json, target: Target, gate: Thresholds) -> str:
    if form == "json":
        return as_json(report)
    if form == "badge":
        return badge_markdown(report)
    if form == "html":
        from scorecard.report import html

        return html.render(document(report, target, gate))
    if form == "sarif":
        from scorecard.report import sarif

        return sarif.render(document(report, target, gate))
    return "\n\n".join(_markdown(report, gate)) + "\n"


def as_json(value: object) -> str:
    return json.dumps(value, indent=2, ensure_ascii=False) + "\n"


def _conventions(report: Json) -> str:
    return f"{report['totalScore']}/100 ({report['grade']})"


def _quality(report: Json) -> str:
    return f"{report['quality']['score']}/100 ({report['quality']['grade']})" if "quality" in report else "not scored"


def headline(report: Json) -> str:
    return f"quality {_quality(report)}, conventions {_conventions(report)}"


def badge(report: Json) -> Badge:
    label = "mcp-scorecard" if report["profile"] == "all" else f"mcp-scorecard {report['profile']}"
    return Badge(label, _conventions(report), _COLORS[report["grade"]])


def badge_markdown(report: Json) -> str:
    label, message, color = badge(report)
    path = quote(f"{label.replace('-', '--')}-{message}-{color}", safe="()")
    image = f"https://img.shields.io/badge/{path}"
    return f"[![{label}: {report['grade']}]({image})]({image})\n"


def _overview(report: Json) -> list[tuple[str, str]]:
    target, server = report["target"], report.get("server", {})
    facts = {
        "mode": report["mode"],
        "profile": report["profile"] != "all" and report["profile"],
        "version": target.get("version"),
        "server": server and f"{target.get('serverName', '')} {target.get('serverVersion', '')}".strip(),
        "protocol": server.get("protocolVersion"),
        "lists": server and ", ".join(count(server[f"{kind}s"], kind) for kind in ("tool", "resource", "prompt")),
    }
    return [(name, value) for name, value in facts.items() if value]


def _all_checks(report: Json) -> list[Json]:
    return [*report["checks"], *report.get("toolAudit", {}).get("checks", ())]


def _tool_title(report: Json) -> str:
    return f"Its tools' conventions: {_conventions(report['toolAudit'])}, not in the score"


def _baseline_text(baseline: Json) -> str:
    moved = "went from {before} to {after} ({delta:+})."
    text = f"The convention score {moved.format(**baseline)}"
    if "quality" in baseline:
        text = f"The quality score {moved.format(**baseline['quality'])} {text}"
    elif baseline["checks"]:
        text += " If the baseline is from an earlier release, whose checks differ, save it again."
    if not baseline["contractCompared"]:
        return f"{text} The baseline records no tools, so breaking changes could not be looked for."
    return f"{text} {count(len(baseline['breakingChanges']), 'breaking change')}."


def _list(title: str, lines: Sequence[str]) -> list[str]:
    return [f"## {title}", "\n".join(lines)] if lines else []


def _check_line(check: Json) -> str:
    return f"- [{check['status'].upper()}] {check['label']} ({check['score']}/10): {escape(check['summary'])}"


def _fixable(report: Json, gate: Thresholds) -> list[Json]:
    """The checks whose fixes apply, lowest first. An optional convention applies only to those who ask for it."""
    wants_all = gate.min_score > 0 or report["profile"] != "all"
    checks = (check for check in _all_checks(report) if check["fixes"] and (wants_all or check["id"] in ALWAYS_ADVISED))
    return sorted(checks, key=lambda check: check["score"])


def _problem(advice: Json, report: Json) -> str:
    if not advice["tools"]:
        return f"{advice['summary']}."
    names = [f"`{name}`" for name in advice["tools"]]
    if advice["toolCount"] > len(names):
        names.append("…")
    share = f"{advice['toolCount']} of {count(report['server']['tools'], 'tool')}"
    return f"{advice['summary']} ({share}: {', '.join(names)})."


def _gain(advice: Json) -> str:
    return count(round(advice["gain"]), "point") if advice["gain"] >= 1 else "under a point"


def _quality_markdown(report: Json) -> Iterator[str]:
    if "quality" not in report:
        yield "**Quality: not scored, as no tools were listed**"
        return
    quality = report["quality"]
    yield f"**Quality: {quality['score']}/100, grade {quality['grade']}**"
    yield " · ".join(f"{area['label']} {area['score']}" for area in quality["areas"])
    lines = [
        f"{number}. {escape(_problem(advice, report))} {escape(advice['fix'])} Worth {_gain(advice)}."
        for number, advice in enumerate(quality["advice"], 1)
    ]
    yield from _list("What would help an agent most", lines)


def _markdown(report: Json, gate: Thresholds) -> Iterator[str]:
    yield f"# MCP Scorecard: {code(report['target']['displayName'])}"
    yield from _quality_markdown(report)
    yield from _list("Findings", list(_findings(report)))
    yield "## Conventions"
    yield f"**Score: {report['totalScore']}/100, grade {report['grade']}**. {_CONVENTIONS}"
    yield "\n".join(_check_line(check) for check in report["checks"])
    if "toolAudit" in report:
        yield from _list(_tool_title(report), [_check_line(check) for check in report["toolAudit"]["checks"]])
    fixable = _fixable(report, gate)
    if not gate.min_score and report["profile"] == "all":  # The advice above covers the tools.
        fixable = [check for check in fixable if check["id"] in SITE_SECURITY]
    yield from _list("To raise the convention score", list(_fixes(fixable)))
    if baseline := report.get("baseline"):
        yield from ("## Against the baseline", _baseline_text(baseline))
        lines = [f"- `{c['id']}` {c['before']} to {c['after']} ({c['delta']:+})" for c in baseline["checks"]]
        lines += [f"- [BREAKING] {escape(change['message'])}" for change in baseline["breakingChanges"]]
        yield from filter(None, ["\n".join(lines)])
    yield " · ".join(f"{name} {code(value)}" for name, value in _overview(report))
    yield f"Scorecard {report['scorecardVersion']}, {report['generatedAt']}. It does not judge safety."


def _fixes(checks: Sequence[Json]) -> Iterator[str]:
    for check in checks:
        yield f"- {check['label']}: {escape(check['fixes'][0])}"
        yield from (f"  - {escape(detail)}" for detail in check["details"])


def _findings(report: Json) -> Iterator[str]:
    advised = {advice["id"] for advice in report.get("quality", {}).get("advice", ())}
    for rule, number in Counter(finding["id"] for finding in report["findings"]).items():
        remedy = "" if rule in advised else RULES[rule].remedy
        yield f"- {RULES[rule].severity} `{rule}`" + (f": {escape(remedy)}" if remedy else "")
        messages = [finding["message"] for finding in report["findings"] if finding["id"] == rule]
        yield from (f"  - {escape(message)}" for message in messages[:_PER_RULE])
        if number > _PER_RULE:
            yield f"  - And {number - _PER_RULE} more, which --json lists."


def ranking(rows: Sequence[Json]) -> str:
    lines = ["| # | Target | Quality | Conventions |", "|--:|---|--:|--:|"]
    for number, row in enumerate(rows, 1):
        cells = [number, code(row["subject"]).replace("|", "\\|")]
        cells += [_quality(row["report"]), _conventions(row["report"])] if "report" in row else ["failed", "-"]
        lines.append(f"| {' | '.join(map(str, cells))} |")
    return "\n".join(lines) + "\n"


def document(report: Json, target: Target, gate: Thresholds, root: Path | None = None) -> Document:
    """Its paths lead from `root`, by default the current folder."""
    root = root or Path.cwd()
    source = target.source and Path(os.path.realpath(target.source))
    path = source.relative_to(root.resolve()).as_posix() if source and source.is_relative_to(root.resolve()) else "."
    failures = gate.failures(report)
    sections = [*_quality_sections(report), _table(f"Conventions: {_conventions(report)}", report["checks"])]
    if "toolAudit" in report:
        sections.append(_table(_tool_title(report), report["toolAudit"]["checks"]))
    if baseline := report.get("baseline"):
        rows = [(Code(c["id"]), str(c["before"]), str(c["after"]), f"{c['delta']:+}") for c in baseline["checks"]]
        sections.append(
            Section("Against the baseline", _baseline_text(baseline), ("Check", "Was", "Is", "Change"), rows)
        )
    rules = {rule: RuleHelp(text.summary, remedy=text.remedy) for rule, text in RULES.items()}
    rules |= {f"mcp.{name}": RuleHelp(f"{check.label}: points lost") for name, check in CHECKS.items()}
    rules["mcp.breaking_change"] = RuleHelp("A change breaks the server's callers", remedy="Keep the old form too.")
    return Document(
        tool="scorecard-mcp",
        title="MCP Scorecard",
        headline=headline(report),
        tone="bad" if failures else _GRADE_TONES[report.get("quality", report)["grade"]],
        summary=f"The audit fails: {'; '.join(failures)}." if failures else "",
        facts=[("target", report["target"]["displayName"]), *_overview(report)],
        sections=sections,
        items=[item._replace(path=path) for item in _items(report, gate)],
        rules=rules,
        folder=str(root),
        properties={key: report[key] for key in ("totalScore", "grade", "mode", "profile")}
        | ({"qualityScore": report["quality"]["score"]} if "quality" in report else {}),
    )


def _quality_sections(report: Json) -> Iterator[Section]:
    if "quality" not in report:
        return
    areas = [(area["label"], Bar(area["score"] / 100, f"{area['score']}/100")) for area in report["quality"]["areas"]]
    yield Section(f"Quality: {_quality(report)}", columns=("Area", "Score"), rows=areas)
    if rows := [(_gain(advice), _problem(advice, report), advice["fix"]) for advice in report["quality"]["advice"]]:
        yield Section("What would help an agent most", columns=("Worth", "Problem", "What to do"), rows=rows)


def _table(title: str, checks: Sequence[Json]) -> Section:
    rows = [
        (
            check["label"],
            ResultCell(_TONES[check["status"]], check["status"]),
            Bar(check["score"] / 10, f"{check['score']}/10", _TONES[check["status"]]),
            check["summary"],
        )
        for check in checks
    ]
    return Section(title, columns=("Check", "Status", "Score", "Summary"), rows=rows)


def _items(report: Json, gate: Thresholds) -> Iterator[Item]:
    for change in report.get("baseline", {}).get("breakingChanges", ()):
        yield Item("mcp.breaking_change", change["message"], "error", blocking=gate.regression)
    for finding in report["findings"]:
        yield Item(
            finding["id"],
            finding["message"],
            finding["severity"],
            fix=finding.get("fix", ""),
            blocking=gate.blocks(finding["severity"]),
            alert="fix" in finding,
        )
    for check in _fixable(report, gate):
        if check["status"] != "pass":
            yield Item(
                f"mcp.{check['id']}",
                "\n".join([check["summary"], *check["details"]]),
                "warning" if check["status"] == "fail" else "info",
                fix=" ".join(check["fixes"]),
                # The alert stays the same one while its count changes.
                fingerprint=fingerprint(check["id"], ".", report["target"]["displayName"], ""),
            )
