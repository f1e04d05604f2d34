"""Scores, grades and the report of `schemas/mcp.schema.json`."""

import time
from collections.abc import Iterable, Mapping, Sequence
from datetime import UTC, datetime
from itertools import islice

from scorecard import __version__
from scorecard.base.errors import ScError
from scorecard.mcp_audit import contract, quality
from scorecard.mcp_audit.catalog import CHECKS, RULES, grade
from scorecard.mcp_audit.checks import findings, schemas, scored
from scorecard.mcp_audit.model import AuditFinding, Json, Listing, Options, Rating, Target

MAX_DETAILS = 10
MAX_FINDINGS = 1000
SEVERITIES = ("error", "warning", "info")


def total(scores: Sequence[float]) -> int:
    """The order of the operations is mcp-scorecard's, so that a score on a half rounds the same way."""
    return scored.round_half_up(sum(scores) / (10 * len(scores)) * 100)


def _check(name: str, result: Rating) -> Json:
    check, more = CHECKS[name], len(result.details) - MAX_DETAILS
    return {
        "id": name,
        "label": check.label,
        "score": result.score,
        "status": "pass" if result.score >= check.pass_from else "warn" if result.score >= check.warn_from else "fail",
        "summary": result.summary,
        "details": [*result.details[:MAX_DETAILS], *([f"And {more} more."] if more > 0 else [])],
        "fixes": [result.fix] if result.fix and (result.score < 10 or result.details) else [],
    }


def _graded(results: Mapping[str, Rating], profile: str) -> Json:
    """A profile that keeps no check leaves them all."""
    kept = [name for name in results if CHECKS[name].profile == profile]
    checks = [_check(name, results[name]) for name in kept or results]
    score = total([check["score"] for check in checks])
    return {"totalScore": score, "grade": grade(score), "profile": profile if kept else "all", "checks": checks}


def _findings(found: Iterable[AuditFinding]) -> Json:
    ordered = sorted(dict.fromkeys(found), key=lambda finding: SEVERITIES.index(RULES[finding.rule].severity))
    listed = [
        {
            "id": rule,
            "severity": RULES[rule].severity,
            "message": message,
            **({"tool": tool} if tool else {}),
            **({"fix": RULES[rule].remedy} if RULES[rule].remedy else {}),
        }
        for rule, message, tool, _ in islice(ordered, MAX_FINDINGS)
    ]
    return {"findings": listed, **({"omittedFindings": len(ordered) - len(listed)} if ordered[MAX_FINDINGS:] else {})}


def _of_listing(listing: Listing, seconds: float) -> Json:
    deadline = time.monotonic() + seconds
    for tool in listing.tools:  # The slow part, done first and by the clock. The checks find the answers cached.
        schemas.input_fault(tool)
        schemas.fault(tool.output)
        if time.monotonic() > deadline:
            raise ScError(f"the tools' schemas are too large to check in {seconds:g} s", "Raise --timeout.")
    server = {
        "protocolVersion": listing.protocol or None,
        "tools": len(listing.tools),
        "resources": len(listing.resources),
        "resourceTemplates": len(listing.templates),
        "prompts": len(listing.prompts),
        "estimatedTokens": findings.estimated_tokens(listing.tools),
        "startupMs": listing.startup_ms,
        "listMs": listing.list_ms,
    }
    found = list(findings.run(listing))
    return {
        **({"quality": quality.assess(listing.tools, found)} if listing.tools else {}),
        "server": {key: value for key, value in server.items() if value is not None},
        **_findings(found),
        "contract": list(contract.of(listing.tools, deadline)),
    }


def build(target: Target, options: Options, listing: Listing | str, web: Mapping[str, Rating] | None = None) -> Json:
    """`listing` is a string when a hosted server's tools could not be listed: the reason."""
    named = {"displayName": target.name, "version": target.version}
    if isinstance(listing, str):
        results: dict[str, Rating] = {}
        rest = _findings([AuditFinding("mcp.not_listed", f"The tools were not listed: {listing}.")])
    else:
        rest = _of_listing(listing, options.timeout)
        results = scored.run(listing, target.package)
        if target.url:  # There are no files to look for tests in.
            del results["smoke_test"]
        named |= {"serverName": listing.name, "serverVersion": listing.version}
    if web:
        named["serverName"] = named.get("serverName") or target.name
        if results:
            rest = {"toolAudit": _graded(results, options.profile), **rest}
    return {
        "target": {key: value for key, value in named.items() if value},
        "mode": "web" if web else "stdio",
        **_graded(web or results, options.profile),
        **rest,
        "generatedAt": datetime.now(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z"),
        "scorecardVersion": __version__,
    }
