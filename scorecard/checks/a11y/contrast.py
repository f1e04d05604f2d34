"""WCAG's contrast of a tag's text, where the file itself gives both colours."""

import re
from collections.abc import Sequence
from functools import lru_cache

from scorecard.checks.a11y.tree import Tag

Colour = tuple[float, float, float, float]  # Red, green, blue and alpha, from 0 to 1.

_WHITE, _BLACK, _CLEAR = (1.0, 1.0, 1.0, 1.0), (0.0, 0.0, 0.0, 1.0), (0.0, 0.0, 0.0, 0.0)
_PIXELS = {"px": 1, "pt": 4 / 3, "rem": 16, "em": 16, "%": 0.16}
_HEADING_PIXELS = {"h1": 32, "h2": 24, "h3": 18.72}
_OWN_COLOURS = ("a", "button", "input", "select", "textarea", "mark", "dialog", "svg", "")  # They do not inherit.


def too_low(tag: Tag, *, plain_canvas: bool) -> str | None:
    chain = list(tag.upward())
    text, behind = _foreground(chain, plain_canvas), _background(chain, plain_canvas)
    if text is None or behind is None or not text[3]:
        return None
    text = _over(text, behind)
    darker, lighter = sorted(_luminance(colour) + 0.05 for colour in (text, behind))
    needed = 3 if _is_large(chain) else 4.5
    if lighter / darker >= needed:
        return None
    return f"{_hex(text)} on {_hex(behind)} has contrast {int(lighter / darker * 100) / 100:.2f}:1, under {needed}:1"


def _foreground(chain: Sequence[Tag], plain_canvas: bool) -> Colour | None:
    for depth, tag in enumerate(chain):
        if tag.style.get("color", "inherit") not in ("inherit", "unset"):
            return _colour(_resolved(tag.style["color"], chain[depth:]))
        if tag.name in _OWN_COLOURS and "color" not in tag.style:
            return None
    return _BLACK if plain_canvas else None


def _background(chain: Sequence[Tag], plain_canvas: bool) -> Colour | None:
    seen = _CLEAR
    for depth, tag in enumerate(chain):
        layer = _colour(_resolved(tag.style.get("background-color", "transparent"), chain[depth:]))
        if layer is None or tag.style.get("background-image", "none") != "none":
            return None
        seen = _over(seen, layer)
        if seen[3] >= 1:
            return seen
        floats = tag.style.get("position") in ("absolute", "fixed")
        # Another style sheet may paint any element that has a class.
        if floats or (tag.name in _OWN_COLOURS and tag.name != "a") or (not plain_canvas and tag.has("class", "id")):
            return None
    return _over(seen, _WHITE) if plain_canvas else None


def _resolved(value: str, chain: Sequence[Tag]) -> str:
    for _ in range(8):
        if variable := re.fullmatch(r"var\(\s*(--[\w-]+)\s*\)", value):
            value = next((tag.style[variable[1]] for tag in chain if variable[1] in tag.style), "")
    return value


@lru_cache(maxsize=1024)
def _colour(value: str) -> Colour | None:
    from tinycss2 import color4

    parsed = color4.parse_color("transparent" if value == "none" else value[:200])
    if not isinstance(parsed, color4.Color) or parsed.space not in ("srgb", "hsl", "hwb"):
        return None
    red, green, blue = (min(max(part or 0, 0), 1) for part in parsed.to("srgb").coordinates)
    return red, green, blue, parsed.alpha


def _over(top: Colour, under: Colour) -> Colour:
    weight = under[3] * (1 - top[3])
    alpha = top[3] + weight
    red, green, blue = ((top[i] * top[3] + under[i] * weight) / (alpha or 1) for i in range(3))
    return red, green, blue, round(alpha, 6)


def _luminance(colour: Colour) -> float:
    linear = (part / 12.92 if part <= 0.04045 else ((part + 0.055) / 1.055) ** 2.4 for part in colour[:3])
    return float(sum(weight * part for weight, part in zip((0.2126, 0.7152, 0.0722), linear, strict=True)))


def _hex(colour: Colour) -> str:
    return "#" + "".join(f"{round(part * 255):02x}" for part in colour[:3])


def _is_large(chain: Sequence[Tag]) -> bool:
    """18 points, or 14 in bold. A size that cannot be told may be large."""
    weights = (
        tag.style.get("font-weight") or ("bold" if re.fullmatch("h[1-6]|b|strong", tag.name) else "") for tag in chain
    )
    bold = re.fullmatch("bold(er)?|[7-9]00", next(filter(None, weights), "")) is not None
    for tag in chain:
        size = tag.style.get("font-size")
        if size is None and tag.name in _HEADING_PIXELS:
            size = f"{_HEADING_PIXELS[tag.name]}px"
        if size:
            found = re.search(r"(?<![\w.(])(\d+\.?\d*|\.\d+)(px|pt|rem|em|%)", size)
            if found is None or "(" in size:
                return "small" not in size and size not in ("medium", "inherit")
            return float(found[1]) * _PIXELS[found[2]] >= (18.66 if bold else 24)
    return False
