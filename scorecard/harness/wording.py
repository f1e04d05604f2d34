"""The sentences that the terminal report and the shared renderers both show."""

from collections.abc import Iterator
from typing import Any

from scorecard.harness.catalog import LEVELS
from scorecard.harness.diff import Report, is_complete
from scorecard.harness.score import Row

_REASONS = {
    "file-count-limit": "there are over {limit:,} files",
    "depth-limit": "`{path}` is over {limit} folders deep",
    "unreadable-directory": "the folder `{path}` is missing or cannot be listed",
    "unreadable-path": "`{path}` cannot be read",
    "outside-root-symlink": "`{path}` is a symlink that leads outside",
}
_EXCLUDABLE = ("outside-root-symlink", "unreadable-directory")


def level(snapshot: Report) -> str:
    return f"L{snapshot['level']['index']} {snapshot['level']['name']}"


def points(score: Row) -> str:
    return f"{score['earned']}/{score['max']} ({score['percent']}%)"


def status(check: Row) -> str:
    if check["severity"] == "off":
        return "off"
    return "not applicable" if not check["applicable"] else "pass" if check["passed"] else "fail"


def failed(report: Report) -> list[Row]:
    return [check for check in report["checks"] if status(check) == "fail"]


def to_do(report: Report) -> list[tuple[str, list[Row]]]:
    """The failed checks under two titles: the cheapest steps to the next level, and the rest."""
    steps = report["level"]["nextSteps"] if is_complete(report) else []
    first = [check for check in failed(report) if check["id"] in steps]
    return [
        (f"Cheapest steps to L{report['level']['index'] + 1}", first),
        ("Other failed checks" if first else "Failed checks", [each for each in failed(report) if each not in first]),
    ]


def next_level(snapshot: Report) -> str:
    reached = snapshot["level"]
    if reached["capped"]:
        return f"The level is capped. {reached['capReason']}"
    if not reached["nextLevelGaps"]:
        return "This is the highest level."
    return f"L{reached['index'] + 1} {LEVELS[reached['index'] + 1][0]} needs {'; '.join(reached['nextLevelGaps'])}."


def incomplete(report: Report, snapshot: str) -> str:
    reasons = report["verdicts"][snapshot]["reasons"]
    text = f"The {snapshot} score is unavailable: {'; '.join(_REASONS[r['code']].format(**r) for r in reasons)}."
    if snapshot == "maturity" and any(reason["code"] in _EXCLUDABLE for reason in reasons):
        text += " If it holds nothing of the harness, name it in `--exclude` or `scan.excludePaths`."
    return text


def disclosures(report: Report) -> Iterator[tuple[str, str]]:
    """Everything that makes this grade differ from the plain one."""
    preset = report["preset"]
    if preset["extends"] or preset["resolved"]:
        off = ", ".join(rule["id"] for rule in preset["resolved"]) or "nothing"
        yield "Preset", f"{', '.join(preset['extends']) or 'rules'} (off: {off})"
    for key, title in (
        ("includePaths", "Included"),
        ("excludePaths", "Excluded"),
        ("ignoredLinks", "Links not followed"),
    ):
        if report["scan"][key]:
            yield title, ", ".join(report["scan"][key])
    if len(scopes := report["scopes"]["effective"]) > 1:
        wider = report["effective"]
        grade = f"{level(wider)}, {points(wider['score'])}" if is_complete(report, "effective") else "incomplete"
        yield "Effective", f"{grade}, with {', '.join(scopes)}"
    if report["gate"] != "maturity":
        yield "Gate", report["gate"]


def always_on(report: Report) -> str:
    cost = report["alwaysOn"]
    largest = ", ".join(f"{file['path']} {file['tokens']:,}" for file in cost["files"][:3])
    return f"about {cost['tokens']:,} tokens ({largest}{', …' if cost['files'][3:] else ''})"


def change(diff: dict[str, Any]) -> str:
    levels, score = diff["level"], diff["score"]
    cautions = {
        "presetChanged": "The checks that are off differ.",
        "includePathsChanged": "The included paths differ.",
        "excludePathsChanged": "The excluded paths differ.",
        "maturityModelChanged": "The baseline comes from another tool, version or set of checks.",
    }
    moved = f"L{levels['before']} → L{levels['after']}, {points(score['before'])} → {points(score['after'])}."
    return " ".join([moved, *(text for key, text in cautions.items() if diff[key])])
