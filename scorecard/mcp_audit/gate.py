"""Comparing a report with a baseline, and deciding whether it passes."""

from pathlib import Path
from typing import NamedTuple

from scorecard.base import schema
from scorecard.base.errors import ScError
from scorecard.mcp_audit.model import Json
from scorecard.mcp_audit.targets.manifests import read_json

_FIX = "Save one with `sc mcp TARGET --json > FILE`."


class Thresholds(NamedTuple):
    min_score: int = 0
    fail_on: str = "none"  # The least severity of a finding that fails.
    regression: bool = False
    min_quality: int = 0

    def blocks(self, severity: str) -> bool:
        return self.fail_on != "none" and severity in ("error", self.fail_on)

    def failures(self, report: Json) -> list[str]:
        reasons = self._quality_failures(report)
        if report["totalScore"] < self.min_score:
            reasons.append(f"the score, {report['totalScore']}, is under {self.min_score}")
        if rules := sorted({finding["id"] for finding in report["findings"] if self.blocks(finding["severity"])}):
            reasons.append(f"there are findings of {', '.join(rules)}")
        elif self.fail_on != "none" and "contract" not in report:  # No findings is no news when nothing was seen.
            reasons.append("the server's tools could not be listed, so their findings are unknown")
        if self.regression and report.get("baseline", {}).get("regressed"):
            reasons.append("the server has regressed from its baseline")
        return reasons

    def _quality_failures(self, report: Json) -> list[str]:
        if "quality" not in report:
            return ["no tools were listed, so their quality is unknown"] if self.min_quality else []
        score = report["quality"]["score"]
        return [f"the quality score, {score}, is under {self.min_quality}"] if score < self.min_quality else []


def read_baseline(path: Path) -> Json:
    """A report of ours or of mcp-scorecard's."""
    baseline: Json = read_json(path)
    reports = schema.validator("mcp")
    for error in reports.evolve(schema={"$ref": "#/$defs/savedReport"}).iter_errors(baseline):
        raise ScError(f"{path} is not a report of `sc mcp`: see {error.json_path} ({error.validator})", _FIX)
    return baseline


def _scores(part: Json) -> dict[str, int]:
    return {check["id"]: int(check["score"]) for check in part.get("checks", ())}


def _quality_change(report: Json, baseline: Json) -> Json:
    if "quality" not in report or "quality" not in baseline:
        return {}
    before, after = int(baseline["quality"]["score"]), report["quality"]["score"]
    return {"before": before, "after": after, "delta": after - before}


def with_baseline(report: Json, baseline: Json) -> Json:
    """Totals are taken over the checks that both have, so a profile or an eleventh check is no change."""
    from scorecard.mcp_audit.contract import breaking_changes
    from scorecard.mcp_audit.report import total

    old, new = _scores(baseline), _scores(report)
    if report["mode"] != "web" and "toolAudit" in baseline:  # A server on loopback that was once scored as a site.
        old = _scores(baseline["toolAudit"])
    shared = [name for name in new if name in old]
    if old and not shared:
        raise ScError("the baseline has no check in common with this audit: its mode or profile differs", _FIX)
    before = total([old[name] for name in shared]) if shared else int(baseline["totalScore"])
    after = total([new[name] for name in shared or new])
    old |= _scores(baseline.get("toolAudit", {}))
    new |= _scores(report.get("toolAudit", {}))
    changed = [
        {"id": name, "before": old[name], "after": score, "delta": score - old[name]}
        for name, score in new.items()
        if old.get(name, score) != score
    ]
    breaking = list(breaking_changes(baseline.get("contract", ()), report.get("contract", ())))
    if baseline.get("contract") and "contract" not in report:
        breaking = [{"kind": "not_listed", "message": "The tools can no longer be listed."}]
    quality = _quality_change(report, baseline)
    fell = after < before or quality.get("delta", 0) < 0 or any(new[name] < old.get(name, 0) for name in new)
    compared = report | {
        "baseline": {
            "before": before,
            "after": after,
            "delta": after - before,
            **({"quality": quality} if quality else {}),
            "checks": changed,
            "contractCompared": "contract" in baseline,
            "breakingChanges": breaking,
            "regressed": bool(fell or breaking),
        }
    }
    schema.validate_report("mcp", compared)
    return compared
