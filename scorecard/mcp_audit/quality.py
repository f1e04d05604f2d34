"""The quality score, and the advice that would raise it most.

Each tool starts whole, and each finding takes its rule's `cost` from what is left of that tool. The score is the mean
over the tools, so a server is not marked down for having many. A finding about the server takes from every tool.
"""

import math
from collections import Counter
from collections.abc import Collection, Iterable, Sequence

from scorecard.mcp_audit.catalog import AREAS, RULES, grade
from scorecard.mcp_audit.model import AuditFinding, Json, ServerTool

_TOOLS_NAMED = 5

Losses = dict[str | None, dict[str, float]]
"""For each tool's name, and None for the whole server: the share that each rule takes."""


def _losses(findings: Iterable[AuditFinding]) -> Losses:
    """A rule counts once for a tool, at its worst."""
    losses: Losses = {None: {}}
    for finding in findings:
        rule = RULES[finding.rule]
        if rule.cost:
            by_rule = losses.setdefault(None if rule.taints_server else finding.tool, {})
            by_rule[finding.rule] = max(by_rule.get(finding.rule, 0), rule.cost * finding.extent)
    return losses


def _score(names: Counter[str], losses: Losses, rules: Collection[str]) -> float:
    """The score if only these rules counted."""

    def left(name: str | None) -> float:
        return math.prod(1 - share for rule, share in losses.get(name, {}).items() if rule in rules)

    return 100 * left(None) * sum(left(name) * times for name, times in names.items()) / names.total()


def _whole_number(score: float) -> int:
    """Rounded down, so that 100 means that nothing was found."""
    return math.floor(round(score, 6))


def assess(tools: Sequence[ServerTool], findings: Sequence[AuditFinding]) -> Json:
    """The report's `quality`, for a server that has tools."""
    names, losses = Counter(tool.name for tool in tools), _losses(findings)
    broken = {rule for by_rule in losses.values() for rule in by_rule}
    score = _score(names, losses, broken)
    gains = {rule: _score(names, losses, broken - {rule}) - score for rule in broken}
    by_area = {area: {rule for rule in broken if RULES[rule].area == area} for area in AREAS}
    return {
        "score": _whole_number(score),
        "grade": grade(_whole_number(score)),
        "areas": [
            {"id": area, "label": label, "score": _whole_number(_score(names, losses, by_area[area]))}
            for area, label in AREAS.items()
        ],
        "advice": [
            _advice(rule, gains[rule], findings)
            for rule in sorted(broken, key=lambda rule: (-gains[rule], -RULES[rule].cost, rule))
        ],
    }


def _advice(rule: str, gain: float, findings: Sequence[AuditFinding]) -> Json:
    worst_first = sorted((finding for finding in findings if finding.rule == rule), key=lambda one: -one.extent)
    tools = list(dict.fromkeys(finding.tool for finding in worst_first if finding.tool))
    return {
        "id": rule,
        "gain": round(gain, 1),
        "summary": RULES[rule].summary,
        "fix": RULES[rule].remedy,
        "toolCount": len(tools),
        "tools": tools[:_TOOLS_NAMED],
    }
