"""Adding to a user's YAML file as text, so that its comments and layout stay as they were."""

import json
from collections.abc import Sequence
from itertools import chain
from typing import Any

import yaml

_MAX_BYTES, _MAX_VALUES = 256 << 10, 100_000

ERRORS = (yaml.YAMLError, ValueError, AttributeError, TypeError, LookupError, RecursionError)
"""What a file of another shape than the expected one can raise here."""


def decoded(data: bytes) -> str:
    """The file's text. One whose aliases expand to too many values to compare is refused."""
    if len(data) > _MAX_BYTES:
        raise ValueError(f"it is larger than {_MAX_BYTES >> 10} KiB")
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise ValueError("it is not saved as UTF-8") from None
    nodes = [yaml.compose(text, yaml.SafeLoader)]
    for node in nodes:
        if isinstance(node, yaml.CollectionNode):
            nodes += chain.from_iterable(node.value) if isinstance(node, yaml.MappingNode) else node.value
        if len(nodes) > _MAX_VALUES:
            raise ValueError(f"it stands for more than {_MAX_VALUES:,} values")
    return text


def with_added(text: str, keys: Sequence[str], value: list[Any] | dict[str, Any]) -> str:
    """Add a list's items, or a mapping's new keys, to the end of what `keys` lead to. Missing keys are made."""
    if "\r" in text.replace("\r\n", ""):
        raise ValueError("a line ends in a carriage return alone")
    newline = "\r\n" if "\r\n" in text else "\n"
    text += newline if text and not text.endswith("\n") else ""
    node, key, depth = yaml.compose(text, yaml.SafeLoader), None, 0
    while depth < len(keys) and (pair := _member(node, keys[depth])):
        (key, node), depth = pair, depth + 1
    added = value
    for name in reversed(keys[depth:]):
        added = {name: added}
    edited = _inserted(text, key, node, added, newline)
    if yaml.safe_load(edited) != _expected(yaml.safe_load(text), keys, value):
        raise ValueError("its layout is one that cannot be added to")
    return edited


def _member(node: yaml.Node | None, name: str) -> tuple[yaml.Node, yaml.Node] | None:
    pairs = node.value if isinstance(node, yaml.MappingNode) else ()
    return next((pair for pair in pairs if pair[0].value == name), None)


def _expected(before: Any, keys: Sequence[str], value: Any) -> Any:
    if keys:
        return (before or {}) | {keys[0]: _expected((before or {}).get(keys[0]), keys[1:], value)}
    return (before or []) + value if isinstance(value, list) else (before or {}) | value


def _inserted(text: str, key: yaml.Node | None, node: yaml.Node | None, added: Any, newline: str) -> str:
    if node is None:
        return text + dump(added).replace("\n", newline)
    start, end = node.start_mark.index, node.end_mark.index
    if not node.value or not isinstance(node, yaml.CollectionNode):  # `key:` or `key: []`
        line_end = text.index("\n", end) + 1
        block = dump(added, key.start_mark.column + 2 if key else 0).replace("\n", newline)
        return text[:start].rstrip(" ") + text[end:line_end] + block + text[line_end:]
    if node.flow_style:
        last = node.value[-1]
        end = (last[1] if isinstance(node, yaml.MappingNode) else last).end_mark.index
        return f"{text[:end]}, {json.dumps(added)[1:-1]}{text[end:]}"
    lines = text[:end].split("\n")[:-1]
    while not lines[-1].strip() or lines[-1].startswith("#"):  # These belong to the key that follows.
        lines.pop()
    end = sum(len(line) + 1 for line in lines)
    return text[:end] + dump(added, node.start_mark.column).replace("\n", newline) + text[end:]


class _Dumper(yaml.SafeDumper):
    def increase_indent(self, flow: bool = False, indentless: bool = False) -> None:
        super().increase_indent(flow, False)

    def ignore_aliases(self, data: Any) -> bool:
        return True


def dump(value: Any, indent: int = 0) -> str:
    text = yaml.dump(value, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=1000)
    return "".join(" " * indent + line for line in text.splitlines(keepends=True))
