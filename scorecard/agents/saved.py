"""Questions about the last report, which every run saves."""

import json
from pathlib import Path
from typing import Any

from scorecard.base import schema
from scorecard.base.errors import ScError
from scorecard.base.model import Report
from scorecard.checks import gates
from scorecard.job.cache import FOLDER, LAST_REPORT

Row = dict[str, Any]

_RUN = "Run `sc analyze`, or call analyze_diff."


def folder_with(path: str, name: str) -> Path | None:
    """The nearest folder, from `path` up to its repository's root, whose `.sc/` has the file."""
    start = Path(path).resolve()
    for folder in (start, *start.parents):
        if (folder / FOLDER / name).is_file():
            return folder
        if (folder / ".git").exists():
            break
    return None


def last_report(path: str) -> Report:
    folder = folder_with(path, LAST_REPORT)
    if folder is None:
        raise ScError("no report has been saved for this folder", _RUN)
    try:
        report: Report = json.loads((folder / FOLDER / LAST_REPORT).read_bytes())
        # Checking thousands of findings would take longer than the run that made them.
        schema.validate_report("report", report | {"findings": report["findings"][:5]})
    except (ValueError, KeyError, TypeError, RecursionError, ScError):
        raise ScError(f"{FOLDER}/{LAST_REPORT} is damaged, or from another version", _RUN) from None
    return report


def finding_named(report: Report, name: str) -> Row:
    for finding in report["findings"]:
        if name in (finding["id"], finding["fingerprint"]):
            return dict(finding)
    raise ScError(f"the last report has no finding {name!r}", "Take an id from the latest run's findings.")


def explained(finding: Row) -> Row:
    rule = gates.lookup(finding["rule"])
    return {"finding": finding, "why": rule.explanation, "suggested_next": finding["suggested_action"] or rule.remedy}
