"""The gate's HTML page."""

from scorecard.model import Report
from scorecard.report import gate, html


def render(report: Report) -> str:
    return html.render(gate.document(report))
