"""Tolerant readers of JSON, TOML and YAML. A document that cannot be parsed is None, never an error."""

import json
from typing import Any

from scorecard.formats import jsonc

MAX_NESTING = 100


def items(value: Any) -> list[Any]:
    """A list as it is, nothing as an empty list, and anything else as a list of one."""
    return value if isinstance(value, list) else [] if value is None else [value]


def strings(value: Any) -> list[str]:
    return [item for item in items(value) if isinstance(item, str)]


def json_of(text: str | None, *, comments: bool = False) -> Any:
    if comments and text:
        text = jsonc.as_json(text)
    try:
        return json.loads(text or "")
    except (ValueError, RecursionError):
        return None


def toml_of(text: str | None) -> dict[str, Any] | None:
    import tomllib

    try:
        return tomllib.loads(text or "")
    except (ValueError, RecursionError):
        return None


def yaml_of(text: str | None) -> Any:
    """YAML as plain strings, lists and dicts.

    Built from events: that is faster than `safe_load`, accepts GitLab's `!reference` tags, and lets deep nesting
    be refused before it overflows the C stack.
    """
    import yaml

    anchors: dict[str | None, Any] = {}
    open_: list[list[Any]] = [[]]
    names: list[str | None] = []
    try:
        for event in yaml.parse(text or "", getattr(yaml, "CBaseLoader", yaml.BaseLoader)):
            if isinstance(event, yaml.ScalarEvent):
                anchors[event.anchor] = event.value
                open_[-1].append(event.value)
            elif isinstance(event, yaml.AliasEvent):
                open_[-1].append(anchors.get(event.anchor))
            elif isinstance(event, yaml.CollectionStartEvent):
                open_.append([])
                names.append(event.anchor)
                if len(open_) > MAX_NESTING:
                    return None
            elif isinstance(event, yaml.CollectionEndEvent):
                flat = open_.pop()
                value = anchors[names.pop()] = _pairs(flat) if isinstance(event, yaml.MappingEndEvent) else flat
                open_[-1].append(value)
    except (yaml.YAMLError, UnicodeError):
        return None
    return open_[0][-1] if open_[0] else None  # GitLab puts an optional header document first.


def _pairs(flat: list[Any]) -> dict[str, Any]:
    return {key: value for key, value in zip(flat[::2], flat[1::2], strict=True) if isinstance(key, str)}
