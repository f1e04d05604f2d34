"""analyzer.toml. Its keys, defaults and meanings are in schemas/config.schema.json."""

import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from scorecard.base import schema
from scorecard.base.errors import ScError
from scorecard.base.model import Finding

FILE_NAME = "analyzer.toml"
_MAX_BYTES = 1 << 20


@dataclass(frozen=True)
class Config:
    """The settings of a run, and where they were read."""

    values: Mapping[str, Any] = field(default_factory=dict)
    source: str = FILE_NAME
    warnings: tuple[Finding, ...] = ()

    def __getitem__(self, key: str) -> Any:
        """The value of a dotted key, or its default."""
        value, node = self.values, schema.load("config")
        for part in key.split("."):
            node = node["properties"][part]
            value = value.get(part, node.get("default", {}))
        return value


def user_path() -> Path:
    home = os.environ.get("XDG_CONFIG_HOME") or os.environ.get("APPDATA") or os.path.expanduser("~/.config")
    return Path(home, "sc", FILE_NAME)


def invalid(message: str, fix: str, file: str = ".") -> ScError:
    return ScError(message, fix, rule="config.invalid", file=file)


def parse(data: bytes, source: str, file: str = ".") -> Config:
    """`source` names the file for people; `file` is its path in the repository, if it has one."""
    import tomllib

    if len(data) > _MAX_BYTES:
        raise invalid(f"{source} is larger than 1 MiB", "Check that it is the right file.", file)
    try:
        values = tomllib.loads(data.decode("utf-8-sig"))
    except UnicodeDecodeError:
        raise invalid(f"{source} is not UTF-8 text", "Save it as UTF-8.", file) from None
    except (ValueError, RecursionError) as error:
        raise invalid(f"{source} is not valid TOML: {error}", "Correct the file.", file) from None
    if isinstance(values.get("tools"), dict):  # TOML cannot hold `[tools] image` beside `[[tools]]`.
        values = {key if key == "image" else f"tools.{key}": each for key, each in values.pop("tools").items()} | values
    for problem in schema.errors("config", values):
        key = ".".join(map(str, problem.absolute_path))
        raise invalid(f"{source}: {key}: {problem.message}", f"Correct {key}. docs/config.md lists every key.", file)
    for key in _not_numbers(values):
        raise invalid(f"{source}: {key} is not a number", f"Correct {key}.", file)
    unknown = _unknown_keys(values, schema.load("config"))
    return Config(values, source, tuple(_unknown_key(key, source, file) for key in unknown))


def keys(node: Mapping[str, Any] | None = None, prefix: str = "") -> Iterator[tuple[str, Mapping[str, Any]]]:
    """Every dotted key that takes a value, with its schema."""
    for name, child in (node or schema.load("config"))["properties"].items():
        if "properties" in child:
            yield from keys(child, f"{prefix}{name}.")
        else:
            yield prefix + name, child


def _not_numbers(table: Mapping[str, Any], prefix: str = "") -> Iterator[str]:
    """TOML's nan passes every comparison that a schema can make, and would pass every threshold."""
    for name, value in table.items():
        if isinstance(value, dict):
            yield from _not_numbers(value, f"{prefix}{name}.")
        elif value != value:
            yield prefix + name


def _unknown_keys(value: Any, node: Mapping[str, Any], prefix: str = "") -> Iterator[str]:
    node = _referred(node)
    if isinstance(value, list):
        for item in value:
            yield from _unknown_keys(item, node.get("items", node), prefix)
    elif isinstance(value, dict) and "properties" in node:
        for name, child in value.items():
            if name in node["properties"]:
                yield from _unknown_keys(child, node["properties"][name], f"{prefix}{name}.")
            elif isinstance(child, dict) and child:
                yield from (f"{prefix}{name}.{inner}" for inner in child)
            else:
                yield prefix + name


def _referred(node: Mapping[str, Any]) -> Mapping[str, Any]:
    """The schema that lists a table's keys."""
    while reference := node.get("else", node).get("$ref"):
        _, section, name = reference.split("/")
        node = schema.load("config")[section][name]
    return node


def _unknown_key(key: str, source: str, file: str) -> Finding:
    from difflib import SequenceMatcher

    def likeness(known: str) -> float:
        pairs = (key, known), (key.rpartition(".")[2], known.rpartition(".")[2])
        return sum(SequenceMatcher(None, typed[:100], meant).ratio() for typed, meant in pairs)

    nearest = max((known for known, _ in keys()), key=likeness)
    return Finding("config.unknown_key", file, f"{source}: unknown key {key}; the nearest is {nearest}", key=key)
