"""A badge, as JSON for a shields.io endpoint or as an SVG that needs no service."""

import json
from html import escape

from scorecard.base.text import visible
from scorecard.report.document import Badge

# Dark enough for white text, unlike the shields.io colours of the same names.
_COLORS = {
    "brightgreen": "#1a7f37",
    "green": "#4d7c0f",
    "yellowgreen": "#6b7a0a",
    "yellow": "#946f00",
    "orange": "#bc4c00",
    "red": "#cf222e",
    "blue": "#0969da",
    "lightgrey": "#6e7781",
}


def endpoint(badge: Badge) -> str:
    return json.dumps({"schemaVersion": 1, **badge._asdict()}) + "\n"


def svg(badge: Badge, *, width: int | None = None) -> str:
    """20 pixels high, and as wide as its text unless `width` is given."""
    left, right = _width(badge.label) + 12, _width(badge.message) + 12
    if width:
        left = round(width * left / (left + right))
        right = width - left
    name = escape(visible(f"{badge.label}: {badge.message}"))
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{left + right}" height="20" role="img" aria-label="{name}">'
        f"<title>{name}</title>"
        f'<clipPath id="r"><rect width="{left + right}" height="20" rx="3"/></clipPath>'
        f'<g clip-path="url(#r)"><rect width="{left}" height="20" fill="#444d56"/>'
        f'<rect x="{left}" width="{right}" height="20" fill="{_COLORS[badge.color]}"/></g>'
        '<g fill="#fff" text-anchor="middle" font-family="Verdana,DejaVu Sans,sans-serif" font-size="11">'
        f"{_text(badge.label, 0, left)}{_text(badge.message, left, right)}</g></svg>\n"
    )


def _text(text: str, start: int, room: int) -> str:
    length = min(_width(text), room - 8)
    return f'<text x="{start + room / 2:g}" y="14" textLength="{length}">{escape(visible(text))}</text>'


def _width(text: str) -> int:
    """Near enough for Verdana at 11 pixels; `textLength` makes the text fit it."""
    return round(sum(4 if char in "fijlrtI1 .,:()/|-" else 10 if char in "mwMW%" else 7 for char in text))
