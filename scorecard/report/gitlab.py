"""GitLab's Code Quality report."""

import json

from scorecard.base.text import clip, visible
from scorecard.report.alerts import alerts
from scorecard.report.document import Document, Item


def render(document: Document) -> str:
    issues = [
        {
            "description": clip(visible(item.message.strip().partition("\n")[0]), 1000) or item.rule,
            "check_name": item.rule,
            "fingerprint": identity,
            "severity": _severity(item, document),
            "location": {"path": visible(item.path), "lines": {"begin": item.line or 1}},
        }
        for item, identity in alerts(document, lasting=True)
    ]
    return json.dumps(issues, indent=1) + "\n"


def _severity(item: Item, document: Document) -> str:
    if item.severity == "error":
        return "blocker" if document.help(item.rule).secret else "major"
    return "minor" if item.severity == "warning" else "info"
