"""Telling GitHub the gate's result."""

from pathlib import Path

from scorecard.base.model import Report
from scorecard.engine import verdict
from scorecard.github import results, workflow
from scorecard.github.checkout import Checkout
from scorecard.github.code_scanning import upload_sarif
from scorecard.github.comment import COMMENT_LIMIT, post_comment
from scorecard.github.event import Event
from scorecard.github.inputs import Publishing
from scorecard.report import formats, gate, markdown, terminal

RESULTS = Path("sc-results.json")
FILES = formats.out_paths("all", RESULTS)


def publish(report: Report, event: Event, token: str, wanted: Publishing, caveat: str = "") -> None:
    """What cannot fail comes first, so that a full disk or a slow API never hides the verdict."""
    document = gate.document(report)
    document = document._replace(summary=f"{document.summary} {caveat}".strip())
    checkout, base = Checkout(Path(report["repo"]), event, ""), report["scope"].get("base")
    pointed = results.on_changed_lines(document, checkout, base) if base else document
    link = event.files_url(report["git"]["head"])
    workflow.log(terminal.render(report))
    workflow.annotate(pointed, gate.untested(report))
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
        ref = results.ref_of(report, event)
        if reason := results.why_withheld(report, ref, checkout):
            workflow.log(f"Code scanning keeps its alerts as they are: {reason}.")
        else:
            upload_sarif(event, token, pointed, wanted.category, ref=ref, sha=report["git"]["head"])
