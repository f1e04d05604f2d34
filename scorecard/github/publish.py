"""Telling GitHub the gate's result."""

from pathlib import Path

from scorecard.engine import verdict
from scorecard.github import workflow
from scorecard.github.code_scanning import upload_sarif
from scorecard.github.comment import COMMENT_LIMIT, post_comment
from scorecard.github.event import Event
from scorecard.github.inputs import Publishing
from scorecard.model import Report
from scorecard.report import formats, gate, markdown, terminal
from scorecard.report.document import Document

RESULTS = Path("sc-results.json")
FILES = formats.out_paths("all", RESULTS)


def publish(report: Report, event: Event, token: str, wanted: Publishing) -> None:
    """What cannot fail comes first, so that a full disk or a slow API never hides the verdict."""
    document = gate.document(report)
    link = event.files_url(report["git"]["head"])
    workflow.log(terminal.render(report))
    workflow.annotate(document)
    if unselected := [name for name in verdict.failed_gates(report) if name not in report["fail_on"]]:
        workflow.command("warning", f"Enforced gates failed, but `fail-on` leaves them out: {', '.join(unselected)}")
    # Relative, because the container and later steps see the workspace at different paths.
    files = {"sarif-file": RESULTS.with_suffix(".sarif"), "report-file": RESULTS}
    workflow.set_outputs({"verdict": report["verdict"], **files})
    workflow.add_summary(markdown.render(document, limit=workflow.SUMMARY_LIMIT, link=link))
    for path in FILES:
        path.unlink(missing_ok=True)  # It could be a link that the checkout brought, and writing would follow it.
    formats.write(report, "all", RESULTS)
    if wanted.comment:
        footer = f"\n[The run that made this report]({event.run_url})\n" if event.run_url else ""
        post_comment(event, token, wanted.category, markdown.render(document, limit=COMMENT_LIMIT, link=link) + footer)
    if wanted.upload:
        _upload(report, document, event, token, wanted.category)


def _upload(report: Report, document: Document, event: Event, token: str, category: str) -> None:
    """An upload closes every alert of its ref that it lacks, so a partial result goes only to a pull request."""
    head = report["git"]["head"]
    ref = _ref(event, head)
    if report["analysis"] != "complete":
        reason = "something could not run"
    elif not ref:
        reason = "the checkout is not the commit that started this workflow"
    elif report["scope"]["mode"] != "tree" and not ref.startswith("refs/pull/"):
        reason = "only a change was judged"
    else:
        upload_sarif(event, token, document, category, ref=ref, sha=head)
        return
    workflow.log(f"Code scanning keeps its alerts as they are: {reason}.")


def _ref(event: Event, head: str | None) -> str:
    if head == event.sha:
        return event.ref
    is_tip = head and head == event.get("pull_request", "head", "sha")
    return f"refs/pull/{event.pull_request}/head" if is_tip else ""
