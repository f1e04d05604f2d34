"""From the checks' results to points, a level, and the cheapest way to the next one."""

from collections.abc import Iterable, Mapping
from itertools import combinations
from typing import Any

from scorecard.harness.catalog import BY_ID, DIMENSIONS, LEVELS, Requirement

Row = Mapping[str, Any]
"""A check as the report lists it."""


def is_scored(row: Row) -> bool:
    return bool(row["applicable"]) and row["severity"] != "off"


def tally(rows: Iterable[Row], fixed: Iterable[str] = ()) -> dict[str, int]:
    scored = [row for row in rows if is_scored(row)]
    earned = sum(row["points"] for row in scored if row["passed"] or row["id"] in fixed)
    most = sum(row["points"] for row in scored)
    return {"earned": earned, "max": most, "percent": (200 * earned + most) // (2 * most) if most else 0}


def _of(rows: list[Row], dimension: str) -> list[Row]:
    return [row for row in rows if dimension in ("total", row["dimension"])]


def dimensions(rows: list[Row]) -> list[dict[str, Any]]:
    tallies = {name: tally(_of(rows, name)) for name in DIMENSIONS}
    return [{"id": name, "title": DIMENSIONS[name], **t, "applicable": t["max"] > 0} for name, t in tallies.items()]


def _is_met(rows: list[Row], requirement: Requirement, fixed: Iterable[str] = ()) -> bool:
    return any(tally(_of(rows, name), fixed)["percent"] >= least for name, least in requirement)


def level(rows: list[Row]) -> dict[str, Any]:
    index = 0
    gaps: list[Requirement] = []
    while index + 1 < len(LEVELS) and not (gaps := [r for r in LEVELS[index + 1][1] if not _is_met(rows, r)]):
        index += 1
    empty = [gap[0][0] for gap in gaps if len(gap) == 1 and not tally(_of(rows, gap[0][0]))["max"]]
    found = {
        "index": index,
        "name": LEVELS[index][0],
        "nextLevelGaps": [" or ".join(f"{name} ≥ {least}%" for name, least in gap) for gap in gaps],
        "capped": bool(empty),
        "nextSteps": [] if empty else _steps(rows, gaps),
    }
    if empty:
        found["capReason"] = f"L{index + 1} needs the {empty[0]} dimension, and the config leaves none of it scored."
    return found


def _steps(rows: list[Row], gaps: list[Requirement]) -> list[str]:
    """The failed checks that close the gaps for the least effort."""
    fixed: set[str] = set()
    for gap in gaps:
        options = [found for name, least in gap if (found := _cheapest(_of(rows, name), least, fixed)) is not None]
        fixed |= min(options, key=_effort, default=set())
    return [check for check in BY_ID if check in fixed]


def _effort(checks: Iterable[str]) -> int:
    return sum(BY_ID[check].effort for check in checks)


def _cheapest(rows: list[Row], least: int, fixed: set[str]) -> set[str] | None:
    failed = [row["id"] for row in rows if is_scored(row) and not row["passed"] and row["id"] not in fixed]

    def with_needs(checks: Iterable[str]) -> set[str]:
        found = {check for check in checks if check in failed}
        return found and found | with_needs(BY_ID[check].needs for check in found)

    def is_enough(checks: set[str]) -> bool:
        return tally(rows, fixed | checks)["percent"] >= least

    if len(failed) <= 8:  # A dimension is small enough to try every subset.
        subsets = (with_needs(part) for size in range(len(failed) + 1) for part in combinations(failed, size))
        return min(filter(is_enough, subsets), key=_effort, default=None)
    chosen: set[str] = set()
    while not is_enough(chosen):
        options = [with_needs([check]) - chosen for check in failed if check not in chosen]
        chosen |= min(options, key=lambda option: _effort(option) / sum(BY_ID[check].points for check in option))
    return chosen
