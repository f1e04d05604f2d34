"""The places of a finding that stands for several, as its `evidence.places` lists them."""

from collections.abc import Sequence
from typing import Any

_NAMED = 5


def also_at(places: Sequence[dict[str, Any]]) -> str:
    names = [f"{place['file']}:{place['line']}" if place["line"] else place["file"] for place in places]
    more = f" and {len(names) - _NAMED} more" if names[_NAMED:] else ""
    return f"It is also at {', '.join(names[:_NAMED])}{more}."
