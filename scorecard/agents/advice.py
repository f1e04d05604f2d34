"""A report in few words: what an agent must do next, and what its user should be told."""

from collections.abc import Sequence

from scorecard.base.model import Report
from scorecard.base.text import clip, visible
from scorecard.checks.gates import of_engine
from scorecard.engine import verdict
from scorecard.job.gate import Row

_MOST_LISTED = 10
_LONGEST_MESSAGE = 500


def blocking(report: Report) -> list[Row]:
    """The findings that keep the report from a pass, most urgent first."""
    gates, is_incomplete = verdict.blocking_gates(report), report["analysis"] == "incomplete"
    rows = [
        row
        for row in report["findings"]
        if (is_incomplete and verdict.is_stop(row))
        or (of_engine(row["engine"]).name in gates and verdict.counts_against(row))
    ]
    return verdict.by_urgency(report, rows)


def needs_reason(rows: Sequence[Row]) -> bool:
    return any(of_engine(row["engine"]).name == "weakening" for row in rows)


def place(row: Row) -> str:
    return f"{row['file']}:{row['span']['start_line']}" if row["span"] else str(row["file"])


def listing(rows: Sequence[Row], *, with_actions: bool = True) -> str:
    lines, said = [], set()
    for row in rows[:_MOST_LISTED]:
        lines.append(f"- {place(row)}: " + clip(row["message"], _LONGEST_MESSAGE).replace("\n", "\n  "))
        if with_actions and row["suggested_action"] not in said:
            said.add(row["suggested_action"])
            lines.append(f"  {row['suggested_action']}")
    if any("silence" in action or "sc:allow" in action for action in said):
        lines.append("  Silencing or allowing a finding counts as weakening the gate, and needs a stated reason.")
    if rows[_MOST_LISTED:]:
        lines.append(f"- and {len(rows) - _MOST_LISTED} more, in .sc/last-scorecard.json")
    return visible("\n".join(lines))


def stated_reasons(report: Report) -> str:
    """Each reason that the agent gave, with what it was given for."""
    by_reason: dict[str, list[Row]] = {}
    for row in report["findings"]:
        if needs_reason([row]) and "reason" in row["evidence"]:
            by_reason.setdefault(row["evidence"]["reason"], []).append(row)
    return "\n".join(
        f"The agent's reason: {visible(reason)}\n{listing(rows, with_actions=False)}"
        for reason, rows in by_reason.items()
    )
