"""Say what a rule means, and what to do about it. With no rule, list them all."""

import argparse
import textwrap

from scorecard.agents.saved import explained, finding_named, last_report
from scorecard.base.errors import ScError
from scorecard.base.rules import Rule
from scorecard.checks.gates import ENGINES, GATES, RULES, lookup
from scorecard.report.ansi import plain


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("rule", nargs="?", metavar="RULE", help="a rule, a gate, or a finding's id in the last report")


def run(args: argparse.Namespace) -> int:
    name = args.rule
    if name is None or name in GATES:
        listed = [rule for rule in RULES if name in (None, ENGINES.get(rule.engine))]
        print(*(f"{rule.id:<28}{rule.summary}" for rule in listed), sep="\n")
    elif ":" in name:
        answer = explained(finding_named(last_report("."), name))
        print(*map(plain, answer["finding"]["message"].split("\n")), "", sep="\n")
        print(_described(lookup(answer["finding"]["rule"]), plain(answer["suggested_next"])))
    else:
        print(_other_command(name) or _described(rule := _rule(name), rule.remedy))
    return 0


def _described(rule: Rule, remedy: str) -> str:
    gate = ENGINES.get(rule.engine)
    facts = f"{rule.severity}, {f'gate {gate}' if gate else 'no gate'}"
    return f"{plain(rule.id)}: {rule.summary} ({facts})\n\n{textwrap.fill(rule.explanation, 100)}\n\n→ {remedy}"


def _rule(name: str) -> Rule:
    try:
        return lookup(name)
    except KeyError:
        from difflib import get_close_matches

        nearest = get_close_matches(name[:100], [rule.id for rule in RULES], 1, 0.5)
        hint = f"The nearest is {nearest[0]}. " if nearest else ""
        raise ScError(f"there is no rule {plain(name)}", f"{hint}`sc explain` lists the rules.") from None


def _other_command(name: str) -> str | None:
    """The rules of `sc mcp` and the checks of `sc harness` have tables of their own."""
    from scorecard.harness.catalog import CHECKS
    from scorecard.mcp_audit.catalog import RULES as AUDITED

    if rule := AUDITED.get(name):
        return f"{name}: {rule.summary} ({rule.severity}, sc mcp)" + (f"\n\n→ {rule.remedy}" if rule.remedy else "")
    check = next((check for check in CHECKS if check.id == name.upper()), None)
    return (
        check and f"{check.id}: {check.title} (sc harness)\n\n{textwrap.fill(check.looks_for, 100)}\n\n→ {check.remedy}"
    )
