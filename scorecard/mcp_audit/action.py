"""The entry point of `mcp/action.yml`."""

import os
import shlex
from pathlib import Path

from scorecard.base.errors import ScError
from scorecard.base.files import write_atomically
from scorecard.github import workflow
from scorecard.github.code_scanning import upload_sarif
from scorecard.github.comment import COMMENT_LIMIT, post_comment
from scorecard.github.event import read_event, refuse_untrusted
from scorecard.github.token import take_token
from scorecard.mcp_audit import render
from scorecard.mcp_audit.audit import audit
from scorecard.mcp_audit.gate import Thresholds, read_baseline, with_baseline
from scorecard.mcp_audit.model import FAIL_ON, PROFILES, Options
from scorecard.mcp_audit.settings import parse_env, parse_headers
from scorecard.report import markdown


def main() -> int:
    token = take_token()
    try:
        return _run(token)
    except ScError as error:
        workflow.command("error", f"{error.message}\n{error.fix}", title="MCP Scorecard")
        return 1


def _number(name: str, default: int, lowest: int, highest: int) -> int:
    text = workflow.get_input(name, str(default))
    if not text.isdecimal() or not lowest <= int(text) <= highest:
        raise ScError(f"the input `{name}` is {text!r}", f"Use a whole number from {lowest} to {highest}.")
    return int(text)


def _options() -> Options:
    try:
        args = shlex.split(workflow.get_input("args"))
    except ValueError as error:
        raise ScError(f"the input `args` cannot be split into words: {error}", "Quote it as for a shell.") from None
    env, headers = ([line.strip() for line in workflow.get_input(name).splitlines()] for name in ("env", "headers"))
    return Options(
        args=tuple(args),
        env=parse_env(filter(None, env)),
        headers=parse_headers(filter(None, headers)),
        timeout=_number("timeout", 30, 1, 3600),
        profile=workflow.get_choice("profile", PROFILES, "all"),
        site=workflow.get_flag("site"),
    )


def _run(token: str) -> int:
    event = read_event()
    refuse_untrusted(event)
    os.chdir(workflow.workspace())
    saved, output = workflow.get_input("baseline"), workflow.get_input("report")
    baseline = read_baseline(Path(saved)) if saved else None
    min_quality = _number("min-quality", 0, 0, 100)
    min_score = _number("min-score", 0 if workflow.get_input("min-quality") else 80, 0, 100)
    gate = Thresholds(min_score, workflow.get_choice("fail-on", FAIL_ON, "none"), bool(saved), min_quality)
    comment, upload = workflow.get_flag("comment"), workflow.get_flag("upload-sarif")
    subject = workflow.get_input("target")
    target, report = audit(subject, _options())
    if baseline:
        report = with_baseline(report, baseline)
    document, failures = render.document(report, target, gate), gate.failures(report)
    if output:
        write_atomically(Path(output), render.as_json(report).encode())
    workflow.log(render.render("markdown", report, target, gate))
    workflow.annotate(document)
    workflow.add_summary(markdown.render(document, limit=workflow.SUMMARY_LIMIT))
    outputs = {"score": report["totalScore"], "grade": report["grade"], "passed": str(not failures).lower()}
    workflow.set_outputs(outputs | {"quality": report.get("quality", {}).get("score", "")})
    key = f"mcp/{report['target']['displayName']}"
    if comment:
        post_comment(event, token, key, markdown.render(document, limit=COMMENT_LIMIT))
    if upload:
        upload_sarif(event, token, document, f"scorecard-{key}")
    if failures:
        workflow.command("error", document.summary, title="MCP Scorecard")
    return 1 if failures else 0
