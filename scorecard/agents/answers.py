"""What each tool does. Answers are short: an agent pays for every word."""

import json
import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from scorecard.agents import advice, saved
from scorecard.agents.catalog import TOOLS, Json
from scorecard.base.errors import ScError
from scorecard.base.model import Report
from scorecard.base.text import clip
from scorecard.checks.gates import ENGINES
from scorecard.checks.weakening import reasons
from scorecard.engine import verdict
from scorecard.engine.analyze import Request, analyze
from scorecard.git.repository import Repository, locate
from scorecard.job.cache import LAST_REPORT
from scorecard.job.change import AUTOMATIC
from scorecard.job.runner import Runner

Watch = Callable[[Runner], None]

_FIRST_PAGE = 20
_PAGE_CHARACTERS = 40_000
_SCOPE = ("mode", "base", "head", "staged")
_KEPT = ("gates", "analysis", "id", "intent")
_KEPT_IN_FULL = ("version", "repo", "pack", "fail_on", "scores", "metrics", "engines_run")


class Answer(NamedTuple):
    data: Json
    is_error: bool = False


def analyze_diff(given: Json, watch: Watch) -> Answer:
    if not given.get("staged"):
        base = given.get("base") or _default_base(given)
        return _reply(given, _run(given, watch, diff=base, diff_head=given.get("head") or None))
    if given.get("base") or given.get("head"):
        raise ScError("staged compares the index with HEAD, so it takes no base or head", "Leave them out.")
    return _reply(given, _run(given, watch, staged=True))


def _default_base(given: Json) -> str | None:
    """A first commit has no parent. The uncommitted work is judged then, or with none, the whole tree."""
    location = locate(Path(given["path"]).resolve())
    repository = Repository(location) if location else None
    if repository is None or given.get("head") or repository.resolve("HEAD~1"):
        return AUTOMATIC
    return "HEAD" if repository.work_tree.entries() != repository.head_tree.entries() else None


def analyze_paths(given: Json, watch: Watch) -> Answer:
    return _reply(given, _run(given, watch, paths=given["paths"]))


def _run(given: Json, watch: Watch, **flags: Any) -> Report:
    asked = {name: given.get(name) for name in ("intent", "mutation", "budget_seconds")}
    flags = {"path": given["path"], "spec": given.get("spec_ref") or None, "llm": "off"} | asked | flags
    if given.get("reason"):
        reasons.state(Path(flags["path"]), given["reason"])
    return analyze(Request(agent=True, **flags), watch)


def _reply(given: Json, report: Report) -> Answer:
    """What to do, then only the parts of the report that apply, unless the call asks for them all."""
    new, is_full = _new(report), bool(given.get("full"))
    data = {"next": _next_step(report), "verdict": report["verdict"]} | _page(report, new, 0, _FIRST_PAGE)
    data["findings"] = data["findings"] if is_full else list(map(_essentials, data["findings"]))
    data["existing_findings"] = len(report["findings"]) - len(new)
    data |= {key: report[key] for key in (*_KEPT, *(_KEPT_IN_FULL if is_full else ())) if report.get(key)}
    data["tests"] = {key: report["tests"][key] for key in ("total", "selected", "reason")}
    data["scope"] = {key: value for key, value in report["scope"].items() if is_full or (value and key in _SCOPE)}
    data["scope"]["paths"] = report["scope"]["paths"][:_FIRST_PAGE]
    if is_full or any(row["engine"] == "crap" for row in new):
        data["crap"] = {"threshold": report["crap"]["threshold"], "worst": report["crap"]["worst"][:3]}
    if "test_value" in report and (is_full or "mutation" in report["engines_run"]):
        data["test_value"] = report["test_value"]
    return Answer(data, is_error=report["analysis"] == "incomplete")


def _new(report: Report) -> list[Json]:
    return [row for row in report["findings"] if row.get("status") != "existing"]


def _next_step(report: Report) -> str:
    rows = advice.blocking(report)
    if report["analysis"] == "incomplete":
        return f"A check could not run, which is not a pass. {rows[0]['suggested_action'] if rows else ''}".strip()
    if report["verdict"] == "fail":
        first = f" Start at {advice.place(rows[0])}." if rows else ""
        reason = (
            ' If the task calls for a weakening, pass "reason"; the user will see it.'
            if advice.needs_reason(rows)
            else ""
        )
        return f"Fix {', '.join(verdict.failed_gates(report))}, then call again.{first}{reason}"
    if stated := advice.stated_reasons(report):
        return f"It passes. Repeat this in your answer to the user:\n{stated}"
    advisory = ", ".join(gate["id"] for gate in report["gates"] if not gate["pass"])
    return f"It passes. Advisory, and not passed: {advisory}." if advisory else "It passes."


def _essentials(row: Json) -> Json:
    """A finding with its file and message first, less its empty fields and what its other fields already say."""
    said = f"{row['message']} {row['suggested_action']}"
    evidence = {key: value for key, value in row["evidence"].items() if not (isinstance(value, str) and value in said)}
    short = {"file": row["file"], "message": row["message"]} | row | {"evidence": evidence}
    return {key: value for key, value in short.items() if value}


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
    only = "tests,weakening" if name == "weakening" else name  # It needs the tests' results.
    report = _completed(_run(given, watch, only=only, **again))
    gate = next((row for row in report["gates"] if row["id"] == name), None)
    if gate is None:
        raise ScError(f"the {name} gate had nothing to judge in this scope", "Call analyze_diff.")
    data = {"gate": name, "pass": gate["pass"], "enforced": gate["enforced"], "reason": gate.get("reason", "")}
    return Answer(data | _page(report, _new(report), 0, _FIRST_PAGE))


def _same_scope(report: Report) -> Json:
    scope = report["scope"]
    flags: Json = {"spec": report["spec"]["path"]}
    if scope.get("staged"):
        return flags | {"staged": True}
    if scope["mode"] == "diff":
        return flags | {"diff": scope.get("base", ""), "diff_head": scope.get("head")}
    return flags | {"paths": scope["paths"] or None} if scope["mode"] == "paths" else flags


def fix(given: Json, watch: Watch) -> Answer:
    from scorecard.engine import fix as fixing

    request, dry_run = Request(given["path"], diff=given.get("base") or "HEAD"), bool(given.get("dry_run"))
    fixed = fixing.fix(request, dry_run=dry_run, watch=watch)
    data: Json = {"next": "Call analyze_diff.", "fixed": [each.path for each in fixed.files]}
    problems = [f"{path}: {why}" for path, why in fixed.left.items()] + [f"{e.message}. {e.fix}" for e in fixed.errors]
    if problems:
        data["not_fixed"] = list(map(fixed.redact, problems))
    if dry_run:
        return Answer(data | {"next": "Nothing was written.", "patch": clip("".join(fixed.diff()), _PAGE_CHARACTERS)})
    report = fixing.remaining(request, fixed)
    if report and (left := _new(report)):
        data |= {"next": "Fix these findings yourself, then call analyze_diff."} | _page(report, left, 0, _FIRST_PAGE)
        data["findings"] = list(map(_essentials, data["findings"]))
    return Answer(data)


def compare_to_baseline(given: Json, watch: Watch) -> Answer:
    folder = saved.folder_with(given["path"], "baseline.json") or given["path"]
    report = _completed(_run(given, watch, baseline=True, path=str(folder)))
    page = _page(report, _new(report), 0, _FIRST_PAGE)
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
