"""Uploading SARIF to code scanning."""

import base64
import gzip
import json

from scorecard.base.errors import ScError
from scorecard.github import workflow
from scorecard.github.api import Api, ApiError
from scorecard.github.event import Event
from scorecard.report import sarif
from scorecard.report.document import Document

_POLLS = (0, 1, 2, 4, 8, 15)  # Seconds before each.


def upload_sarif(event: Event, token: str, document: Document, category: str, *, ref: str = "", sha: str = "") -> None:
    """An upload replaces the alerts of its ref and category. A failure is only a warning."""
    log = json.dumps(sarif.build(document, category=category, for_api=True)).encode()
    body = {
        "commit_sha": sha or event.sha,
        "ref": ref or event.ref,
        "sarif": base64.b64encode(gzip.compress(log, 6)).decode(),
        "tool_name": document.tool,
    }
    try:
        api = Api(event, token, "security-events: write")
        _await(api, api.call("POST", "/code-scanning/sarifs", body).get("id"))
    except ApiError as error:
        private = " A private repository also needs code scanning turned on." if error.status == 403 else ""
        workflow.warn(ScError(f"The SARIF upload failed: {error.message}", error.fix + private))


def _await(api: Api, upload: str) -> None:
    """GitHub accepts the file first, and finds its faults later."""
    for delay in _POLLS:
        api.wait(delay)
        try:
            state = api.call("GET", f"/code-scanning/sarifs/{upload}")
        except ApiError:
            break  # A fork's token may upload, and may not ask how it went.
        if state.get("processing_status") == "failed":
            reasons = "; ".join(map(str, state.get("errors") or ["no reason given"]))
            raise ApiError(f"GitHub could not process it: {reasons}", "Please report this, with the SARIF file.")
        if state.get("processing_status") == "complete":
            workflow.log("Uploaded the results to code scanning.")
            return
    workflow.log("Sent the results to code scanning. GitHub has not yet said that it processed them.")
