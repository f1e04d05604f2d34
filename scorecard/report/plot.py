"""Where to draw functions, and the CRAP threshold, on a plot of complexity against coverage."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from scorecard.base.text import clip

WIDTH, HEIGHT = 960, 380
LEFT, RIGHT, TOP, BOTTOM = 56, 936, 14, 332
_LABELS = 6


class Dot(NamedTuple):
    x: float
    y: float
    radius: float
    over: bool
    description: str
    label: str


class Plot(NamedTuple):
    curve: str  # The points of an SVG polyline.
    dots: list[Dot]  # The worst last, so that they are drawn on top.
    x_ticks: list[tuple[float, str]]
    y_ticks: list[tuple[float, str]]
    box: tuple[int, int, int, int] = (LEFT, RIGHT, TOP, BOTTOM)
    size: tuple[int, int] = (WIDTH, HEIGHT)


def limit(threshold: float, coverage: float) -> float:
    """The complexity at which CRAP equals the threshold: the root of (1 - coverage)^3 * cc^2 + cc - threshold."""
    return 2 * threshold / (1 + math.sqrt(1 + 4 * (1 - coverage) ** 3 * threshold))


def plot(functions: Sequence[Mapping[str, Any]], threshold: float) -> Plot:
    """Complexity is on a log scale, so that one huge function does not flatten the rest."""
    highest = max(function["cc"] for function in functions)
    top = 1.35 * max(highest, min(threshold, 100), 5)

    def y(complexity: float) -> float:
        share = math.log(max(complexity, 0.8) / 0.8) / math.log(top / 0.8)
        return round(BOTTOM - (BOTTOM - TOP) * min(share, 1), 1)

    places: dict[tuple[float, float, bool], list[Mapping[str, Any]]] = {}
    for function in sorted(functions, key=lambda function: -function["crap"]):
        place = (_x(function["coverage"]), y(function["cc"]), function["crap"] > threshold)
        places.setdefault(place, []).append(function)
    dots: list[Dot] = []
    for (across, down, over), group in places.items():
        label = clip(group[0]["symbol"], 28) if over and _has_room(across, down, dots) else ""
        radius = round(min(4.5 + math.log2(len(group)), 9), 1)
        dots.append(Dot(across, down, radius, over, _describe(group), label))
    ticks = [step * 10**power for power in range(int(math.log10(top)) + 1) for step in (1, 2, 5)]
    return Plot(
        curve=" ".join(f"{_x(n / 50)},{y(limit(max(threshold, 0), n / 50))}" for n in range(51)),
        dots=dots[::-1],
        x_ticks=[(_x(n / 5), f"{n * 20}%") for n in range(6)],
        y_ticks=[(y(tick), str(tick)) for tick in ticks if tick <= top],
    )


def _x(coverage: float) -> float:
    return round(LEFT + 12 + (RIGHT - LEFT - 24) * coverage, 1)


def _has_room(x: float, y: float, dots: list[Dot]) -> bool:
    labelled = [dot for dot in dots if dot.label]
    return len(labelled) < _LABELS and all(abs(dot.y - y) > 15 or abs(dot.x - x) > 400 for dot in labelled)


def _describe(group: list[Mapping[str, Any]]) -> str:
    first = group[0]
    others = f" (and {len(group) - 1} more here)" if len(group) > 1 else ""
    return (
        f"{first['symbol']}, {first['file']}:{first['line']}: complexity {first['cc']}, "
        f"{first['coverage']:.0%} covered, CRAP {first['crap']:.1f}{others}"
    )
