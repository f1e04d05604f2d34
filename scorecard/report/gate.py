"""The gate's report as a document for the shared renderers."""

from collections import Counter
from typing import Any

from scorecard.base.fingerprint import lasting
from scorecard.base.model import Report
from scorecard.base.text import count, duration
from scorecard.checks import gates
from scorecard.engine.verdict import counts_against, failed_gates, is_stop
from scorecard.report import gate_appendix
from scorecard.report.document import Badge, Document, Item, ResultCell, RuleHelp, Section, Tone

Json = dict[str, Any]
_GRADES = ((90, "A", "brightgreen"), (80, "B", "green"), (70, "C", "yellow"), (60, "D", "orange"), (0, "F", "red"))
_ABOUT_THE_SCAN = ("secrets.unreadable", "secrets.partial", "secrets.empty_scope", "secrets.skipped_object")


def document(report: Report) -> Document:
    failed = failed_gates(report)
    tally = Counter(finding["rule"] for finding in report["findings"])
    # The rarest rule first, so that forty lint findings cannot crowd out a failing test.
    items = [
        _item(row, failed) for row in sorted(report["findings"], key=lambda row: (tally[row["rule"]], row["rule"]))
    ]
    headline, tone = _verdict(report)
    return Document(
        tool="sc",
        title="Scorecard",
        headline=headline,
        tone=tone,
        summary=_summary(report, failed, items),
        facts=_facts(report),
        sections=[_gates(report)] if report["gates"] else [],
        items=items,
        appendix=gate_appendix.sections(report),
        rules={rule: _help(rule) for rule in {item.rule for item in items}},
        folder=report["repo"],
        prefix=report["git"].get("prefix", ""),
        complete=report["analysis"] == "complete",
        properties=_properties(report),
    )


def untested(report: Report) -> list[Item]:
    """A note on each run of new statements that no test reaches. They are for annotations, and are no findings."""
    return [
        Item("coverage.untested", "No test runs this new code", "info", each["file"], first, end_line=last)
        for each in report.get("coverage", {}).get("untested", ())
        for first, last in each["lines"]
    ]


def badge(report: Report, *, grade: bool) -> Badge:
    """The verdict, or the mean of the five scores and its grade. A failed gate never looks green."""
    if report["analysis"] != "complete":
        return Badge("scorecard", "incomplete", "lightgrey")
    passed = report["verdict"] == "pass"
    if not grade:
        return Badge("scorecard", "passing" if passed else "failing", "brightgreen" if passed else "red")
    points = int(100 * sum(report["scores"].values()) / len(report["scores"]) + 0.5 + 1e-9)  # Halves round up.
    letter, color = next((letter, color) for floor, letter, color in _GRADES if points >= floor)
    message = f"{letter} ({points}/100)"
    return Badge("scorecard", message, color) if passed else Badge("scorecard", f"{message}, failing", "red")


def _verdict(report: Report) -> tuple[str, Tone]:
    if report["analysis"] != "complete":
        return ("FAIL (incomplete)" if report["verdict"] == "fail" else "INCOMPLETE"), "bad"
    if report["verdict"] == "fail":
        return ("FAIL (all in the baseline)", "warn") if _is_excused(report) else ("FAIL", "bad")
    rows = report["gates"]
    if not any(gate["enforced"] for gate in rows) and not all(gate["pass"] for gate in rows):
        return "REPORT ONLY", "warn"
    return "PASS", "good"


def _is_excused(report: Report) -> bool:
    failed = [gate for gate in report["gates"] if gate["enforced"] and not gate["pass"]]
    return bool(failed) and all(gate.get("baselined") for gate in failed)


def _summary(report: Report, failed: list[str], items: list[Item]) -> str:
    blocking = sum(item.blocking for item in items)
    existing = sum(item.status == "existing" for item in items)
    holder = "baseline" if "baseline" in report else "base"
    sentences = [
        (report["analysis"] != "complete", "Something could not run, so this is not a pass."),
        (failed, f"{count(len(failed), 'gate')} failed: {', '.join(failed)}."),
        (blocking, f"{count(blocking, 'finding')} to fix."),
        (report["verdict"] == "pass" and any(g["enforced"] for g in report["gates"]), "Every enforced gate passed."),
        (existing, f"The {holder} already has {count(existing, 'other finding' if blocking else 'finding')}."),
        (report["metrics"]["silenced"], f"{count(report['metrics']['silenced'], 'finding')} silenced."),
        *((True, f"{name} already fails at the base.") for name in report["tests"].get("existing", ())[:3]),
        *((True, f"{row['message']}.") for row in report["findings"] if row["rule"] == "config.allowance"),
    ]
    return " ".join(sentence for applies, sentence in sentences if applies)


def _facts(report: Report) -> list[tuple[str, str]]:
    git, scope = report["git"], report["scope"]
    files = count(len(scope["paths"]), "file")
    judged = {"tree": "whole tree", "paths": files, "diff": f"{files} {'staged' if scope.get('staged') else 'changed'}"}
    base = scope.get("base", "")
    facts = [
        ("folder", git.get("prefix", "").rstrip("/")),
        ("pack", report["pack"]),
        ("scope", judged[scope["mode"]]),
        ("commit", git["head"] and git["head"][:7] + (" + edits" if git["dirty"] else "")),
        ("base", base[:7] if len(base) in (40, 64) and base.isalnum() else base),
        ("time", "duration_ms" in report and duration(report["duration_ms"])),
    ]
    return [(name, value) for name, value in facts if value]


def _help(rule_id: str) -> RuleHelp:
    try:
        rule = gates.lookup(rule_id)
    except KeyError:  # A report saved by a later release.
        return RuleHelp(rule_id)
    secret = rule_id.startswith("secrets.") and rule_id not in _ABOUT_THE_SCAN
    return RuleHelp(rule.summary, rule.explanation, rule.remedy, secret)


def _item(finding: Json, failed: list[str]) -> Item:
    span, excerpt = finding["span"] or {}, finding.get("excerpt")
    fails_a_gate = gates.of_engine(finding["engine"]).name in failed and counts_against(finding)
    stops_the_run, checker = is_stop(finding), finding["evidence"].get("type_checker")
    return Item(
        rule=finding["rule"],
        message=(f"Type error ({checker}): " if checker else "") + finding["message"],
        severity="error" if stops_the_run else finding["severity"],
        path=finding["file"],
        line=span.get("start_line"),
        column=span.get("start_col"),
        end_line=span.get("end_line"),
        end_column=span.get("end_col"),
        symbol=finding["symbol"] or "",
        fix=finding["suggested_action"] or "",
        status=finding.get("status"),
        blocking=fails_a_gate or stops_the_run,
        fingerprint=finding["fingerprint"],
        lasting=lasting(finding),
        excerpt=excerpt and (excerpt["start_line"], excerpt["lines"]),
        facts=_evidence(finding["evidence"]),
        replacements=[tuple(each.values()) for each in finding.get("replacements", ())],
        alert=finding["disposition"] != "ignore",
    )


def _evidence(evidence: Json) -> list[tuple[str, str]]:
    return [
        (name, f"{round(value, 2):g}" if isinstance(value, float) else str(value))
        for name, value in evidence.items()
        if isinstance(value, str | int | float) and value != ""
    ]


def _gates(report: Report) -> Section:
    rows = [(gate["id"], _result(gate), gate.get("reason", "")) for gate in report["gates"]]
    return Section("Gates", columns=("Gate", "Result", "Why"), rows=rows)


def _result(gate: Json) -> ResultCell:
    if gate["pass"]:
        return ResultCell("good", "pass")
    if gate.get("baselined"):
        return ResultCell("warn", "baseline")
    return ResultCell("bad", "FAIL") if gate["enforced"] else ResultCell("warn", "advisory")


def _properties(report: Report) -> Json:
    return {
        "scorecardVerdict": report["verdict"],
        "scorecardGates": [{key: gate[key] for key in ("id", "pass", "enforced")} for gate in report["gates"]],
        **{key: report[key] for key in ("fail_on", "generated_files_warning") if key in report},
    }
