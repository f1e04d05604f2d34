"""Reading JSON, TOML or YAML that others wrote: a value of the wrong kind counts as an empty one."""

from typing import Any

Table = dict[str, Any]


def obj(value: Any, *keys: str) -> dict[str, Any]:
    """The object itself, or the one that `keys` lead to."""
    for key in keys:
        value = obj(value).get(key)
    return value if isinstance(value, dict) else {}


def seq(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []


def string(value: Any) -> str:
    return value if isinstance(value, str) else ""


def dig(value: Any, *keys: str) -> list[Any]:
    """The values at a path of keys. "*" stands for every key or item; a value of another shape gives nothing."""
    found = [value]
    for key in keys:
        if key == "*":
            found = [item for each in found for item in _items(each)]
        else:
            found = [each[key] for each in found if isinstance(each, dict) and key in each]
    return found


def _items(value: Any) -> list[Any]:
    if isinstance(value, dict):
        return list(value.values())
    return value if isinstance(value, list) else [value]


def strings(value: Any, *keys: str) -> list[str]:
    return [each for each in dig(value, *keys) if isinstance(each, str)]


def table(value: Any, *keys: str) -> Table:
    """The tables at a path of keys, merged."""
    return {key: item for each in dig(value, *keys) if isinstance(each, dict) for key, item in each.items()}
