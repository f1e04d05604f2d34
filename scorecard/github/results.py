"""What the gate may say to code scanning: which runs replace alerts, and on which lines they show."""

from functools import cache

from scorecard.base.model import Report
from scorecard.engine.verdict import failed_gates
from scorecard.github.checkout import Checkout
from scorecard.github.event import Event
from scorecard.report.document import Document, Item


def ref_of(report: Report, event: Event) -> str:
    """The ref whose alerts these results stand for, or "" when the checkout is some other commit."""
    head = report["git"]["head"]
    if head == event.sha:
        return event.ref
    is_tip = head and head == event.get("pull_request", "head", "sha")
    return f"refs/pull/{event.pull_request}/head" if is_tip else ""


def why_withheld(report: Report, ref: str, checkout: Checkout) -> str:
    """An upload closes every alert of its ref that it lacks, so a partial result goes only to a pull request."""
    if report["analysis"] != "complete":
        return "something could not run"
    if not ref:
        return "the checkout is not the commit that started this workflow"
    if ref.startswith("refs/pull/"):
        return ""
    if report["scope"]["mode"] != "tree":
        return "only a change was judged"
    if _was_cut_short(report):
        return "the tests did not run to their end, so not all of the code was judged"
    return "the checkout lacks some of the commit's files" if checkout.lacks_files() else ""


def _was_cut_short(report: Report) -> bool:
    """Code that does not build or import hides the findings of other gates."""
    unscored = any(gate["id"] == "crap" and "not measured" in gate.get("reason", "") for gate in report["gates"])
    of_no_test = any(row["rule"] == "test.failed" and not row["symbol"] for row in report["findings"])
    return "tests" in failed_gates(report) and (unscored or of_no_test)


def on_changed_lines(document: Document, checkout: Checkout, base: str) -> Document:
    """A pull request shows only alerts on changed lines, and a function can get worse while its first line stays."""
    added = cache(lambda path: checkout.added_lines(base, path))

    def moved(item: Item) -> Item:
        if item.status != "new" or not (item.line and item.end_line and item.line < item.end_line):
            return item
        first = next((run.start for run in added(item.path) if run.stop > item.line), 0)
        return item._replace(line=first, column=None) if item.line < first <= item.end_line else item

    return document._replace(items=[moved(item) for item in document.items])
