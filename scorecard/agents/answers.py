"""What each tool does. Answers are short: an agent pays for every word."""

import json
import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from scorecard.agents import saved
from scorecard.agents.catalog import TOOLS, Json
from scorecard.base.errors import ScError
from scorecard.base.model import Report
from scorecard.checks.gates import ENGINES
from scorecard.engine import verdict
from scorecard.engine.analyze import Request, analyze
from scorecard.job.cache import LAST_REPORT
from scorecard.job.runner import Runner

Watch = Callable[[Runner], None]

_FIRST_PAGE = 20
_PAGE_CHARACTERS = 40_000
_KEPT = "version id repo pack verdict analysis gates fail_on intent scores metrics engines_run test_value".split()


class Answer(NamedTuple):
    data: Json
    is_error: bool = False


def analyze_diff(given: Json, watch: Watch) -> Answer:
    if not given.get("staged"):
        return _brief(_run(given, watch, diff=given.get("base", ""), diff_head=given.get("head") or None))
    if given.get("base") or given.get("head"):
        raise ScError("staged compares the index with HEAD, so it takes no base or head", "Leave them out.")
    return _brief(_run(given, watch, staged=True))


def analyze_paths(given: Json, watch: Watch) -> Answer:
    return _brief(_run(given, watch, paths=given["paths"]))


def _run(given: Json, watch: Watch, **flags: Any) -> Report:
    asked = {name: given.get(name) for name in ("intent", "mutation", "budget_seconds")}
    flags = {"path": given["path"], "spec": given.get("spec_ref") or None, "llm": "off"} | asked | flags
    return analyze(Request(**flags), watch)


def _brief(report: Report) -> Answer:
    """The report without its plots, timings and long lists, which the saved one has."""
    new = [row for row in report["findings"] if row.get("status") != "existing"]
    data = {key: report[key] for key in _KEPT if key in report} | _page(report, new, 0, _FIRST_PAGE)
    data["existing_findings"] = len(report["findings"]) - len(new)
    data["tests"] = {key: report["tests"][key] for key in ("total", "selected", "reason")}
    data["scope"] = report["scope"] | {"paths": report["scope"]["paths"][:_FIRST_PAGE]}
    data["crap"] = {"threshold": report["crap"]["threshold"], "worst": report["crap"]["worst"][:3]}
    return Answer(data, is_error=report["analysis"] == "incomplete")


def _page(report: Report, findings: Sequence[Json], offset: int, limit: int, asked: Json | None = None) -> Json:
    rows, size = list[Json](), 0
    for finding in verdict.by_urgency(report, findings)[offset : offset + limit]:
        rows.append({key: value for key, value in finding.items() if key != "excerpt"})
        if (size := size + len(json.dumps(rows[-1]))) > _PAGE_CHARACTERS:
            break
    page: Json = {"findings": rows, "findings_total": len(findings)}
    if (end := offset + len(rows)) < len(findings):
        where = {} if os.path.samefile(report["repo"], ".") else {"path": report["repo"]}
        arguments = (asked or where) | {"scorecard_id": report["id"], "offset": end}
        page["more"] = f"{len(findings) - end} more: call list_findings with {json.dumps(arguments)}"
    return page


def list_findings(given: Json, _watch: Watch) -> Answer:
    report = saved.last_report(given["path"]) | {"repo": given["path"]}
    if given.get("scorecard_id") not in (None, "", report["id"]):
        raise ScError("a later run has replaced that report", "Leave scorecard_id out to read the latest one.")
    rows = [row for row in report["findings"] if given.get("severity") in (None, row["severity"])]
    return Answer(_page(report, rows, int(given.get("offset", 0)), int(given.get("limit", 50)), given))


def explain(given: Json, _watch: Watch) -> Answer:
    return Answer(saved.explained(saved.finding_named(saved.last_report(given["path"]), given["finding_id"])))


def doctor(given: Json, _watch: Watch) -> Answer:
    report = saved.last_report(given["path"])
    gaps = ("coverage.missing", "mutation.not_run", "config.unknown_key")
    rows = [row for row in report["findings"] if verdict.is_stop(row) or row["rule"] in gaps]
    problems = [{"engine": r["engine"], "message": r["message"], "fix": r["suggested_action"] or ""} for r in rows]
    explained = {ENGINES.get(row["engine"]) for row in report["findings"]}
    advice = "The gate had nothing to run, so it is advisory. `sc doctor` lists the tools that it can use."
    idle = [gate for gate in report["gates"] if not gate["pass"] and gate["id"] not in explained]
    return Answer({"problems": problems + [{"engine": g["id"], "message": g["reason"], "fix": advice} for g in idle]})


def rerun_gate(given: Json, watch: Watch) -> Answer:
    name, folder = given["gate"], saved.folder_with(given["path"], LAST_REPORT)
    again = _same_scope(saved.last_report(given["path"])) | {"path": str(folder)} if folder else {}
    report = _completed(_run(given, watch, only=name, **again))
    gate = next((row for row in report["gates"] if row["id"] == name), None)
    if gate is None:
        raise ScError(f"the {name} gate had nothing to judge in this scope", "Call analyze_diff.")
    new = [row for row in report["findings"] if row.get("status") != "existing"]
    data = {"gate": name, "pass": gate["pass"], "enforced": gate["enforced"], "reason": gate.get("reason", "")}
    return Answer(data | _page(report, new, 0, _FIRST_PAGE))


def _same_scope(report: Report) -> Json:
    scope = report["scope"]
    flags: Json = {"spec": report["spec"]["path"]}
    if scope.get("staged"):
        return flags | {"staged": True}
    if scope["mode"] == "diff":
        return flags | {"diff": scope.get("base", ""), "diff_head": scope.get("head")}
    return flags | {"paths": scope["paths"] or None} if scope["mode"] == "paths" else flags


def compare_to_baseline(given: Json, watch: Watch) -> Answer:
    folder = saved.folder_with(given["path"], "baseline.json") or given["path"]
    report = _completed(_run(given, watch, baseline=True, path=str(folder)))
    page = _page(report, [row for row in report["findings"] if row.get("status") != "existing"], 0, _FIRST_PAGE)
    data = {"new_findings": page.pop("findings"), **page, "resolved_findings": report["baseline"]["resolved"]}
    return Answer(data | {"gates_failing_on_new_findings": verdict.blocking_gates(report)})


def _completed(report: Report) -> Report:
    if report["analysis"] == "incomplete":
        stop = next(filter(verdict.is_stop, report["findings"]))
        raise ScError(stop["message"], stop["suggested_action"])
    return report


def sc_agent_manifest(given: Json, _watch: Watch) -> Answer:
    """Without git there is no change to judge."""
    folder = Path(given["path"]).resolve()
    first = ["analyze_diff" if any((each / ".git").exists() for each in (folder, *folder.parents)) else "analyze_paths"]
    first += ["compare_to_baseline"] if saved.folder_with(given["path"], "baseline.json") else []
    return Answer({"recommended_first_calls": first, "standard_tools": list(TOOLS)})


def grade_harness(given: Json, _watch: Watch) -> Answer:
    from scorecard.harness.report import grade

    report = grade(given["path"])
    failed = [row for row in report["checks"] if row["applicable"] and not row["passed"] and row["severity"] != "off"]
    fields = ("id", "title", "points", "evidence", "remediation")
    data = {"level": report["level"], "score": report["score"], "complete": not report["truncated"]}
    checks = [{key: row[key] for key in fields} for row in failed]
    return Answer(data | {"failed_checks": checks, "findings": report["findings"][:50]})
