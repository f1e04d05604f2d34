"""Adding to a user's JSON file as text, so that all it held stays byte for byte."""

import json
import re
from collections.abc import Sequence
from typing import Any

_SPACE = re.compile(r"[ \t\r\n\ufeff]*")


def with_added(text: str, keys: Sequence[str], value: Any) -> str:
    """`value` under `keys`, with any objects that lead there. A list that is there gets its items in front.

    `text` is blank or parses. Raises ValueError when something of another kind is in the way.
    """
    text = text if _skip(text, 0) < len(text) else text.rstrip() + "{}\n"
    start, depth = _skip(text, 0), 0
    indented = re.match(r"\{\r?\n([ \t]+)", text[start:])
    while depth < len(keys) and (inner := _members(text, start).get(keys[depth])):
        start, depth = inner, depth + 1
    for key in reversed(keys[depth:]):
        value = {key: value}
    step, newline = indented[1] if indented else "  ", "\r\n" if "\r\n" in text else "\n"
    opening, *lines, closing = json.dumps(value, indent=step, ensure_ascii=False).split("\n")
    if text[start] != opening:
        raise ValueError(f"{'.'.join(keys[:depth]) or 'the document'} is of another kind")
    margin = newline + step * depth
    after = margin if text[_skip(text, start + 1)] == closing else ","
    return text[: start + 1] + "".join(margin + line for line in lines) + after + text[start + 1 :]


def _skip(text: str, position: int) -> int:
    space = _SPACE.match(text, position)
    return space.end() if space else position


def _members(text: str, start: int) -> dict[str, int]:
    """Where each value of the object at `start` begins."""
    found, decoder, position = {}, json.JSONDecoder(), _skip(text, start + 1)
    while text[start] == "{" and text[position] != "}":
        key, position = decoder.raw_decode(text, _skip(text, position + (text[position] == ",")))
        found[key] = _skip(text, _skip(text, position) + 1)
        position = _skip(text, decoder.raw_decode(text, found[key])[1])
    return found
