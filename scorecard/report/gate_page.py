"""The gate's HTML page: the shared page, with the CRAP plot, the tests that ran and the timings."""

from scorecard.base.model import Report
from scorecard.report import gate, gate_appendix, html
from scorecard.report.plot import plot


def render(report: Report) -> str:
    functions = report["crap"].get("points") or report["crap"]["worst"]
    return html.render(
        gate.document(report)._replace(appendix=gate_appendix.notes(report)),
        "gate.html",
        report=report,
        functions=len(functions),
        plot=plot(functions, report["crap"]["threshold"]) if functions else None,
        worst=gate_appendix.worst(report),
        timings=gate_appendix.timings(report),
    )
