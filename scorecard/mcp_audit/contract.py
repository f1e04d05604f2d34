"""The part of a tool list that callers depend on, and the changes to it that break them."""

import json
import time
from collections import deque
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any

from scorecard.base.errors import ScError
from scorecard.base.shapes import obj, seq, string
from scorecard.mcp_audit.model import Json, ServerTool
from scorecard.mcp_audit.tools import is_annotated_as_write, writes

MAX_FIELDS = 1000
_MAX_SIZE = 500_000
_MAX_BRANCHES = 100
_MAX_FORMS = 20
_TYPES = ("array", "boolean", "integer", "null", "number", "object", "string")
_TYPE_OF = {list: "array", bool: "boolean", int: "integer", float: "number", dict: "object", str: "string"}


def of(tools: Sequence[ServerTool], deadline: float) -> Iterator[Json]:
    """References let a small schema stand for a vast one, so the work is bounded by size and by the clock."""
    size = 0
    for tool in tools:
        sides: dict[str, list[Json]] = {"input": [], "output": []}
        for side, schema in (("input", tool.input), ("output", tool.output)):
            for field in islice(_fields(schema), MAX_FIELDS):
                sides[side].append(field)
                size += len(field["path"]) + len(field.get("values", ()))
                if size > _MAX_SIZE or time.monotonic() > deadline:
                    raise ScError(
                        "the tools' schemas unfold into too many fields", "Simplify them, or raise --timeout."
                    )
        yield {"name": tool.name, "writes": writes(tool), "annotatedAsWrite": is_annotated_as_write(tool), **sides}


def _referred(schema: Json, root: Any) -> list[Any]:
    if not string(schema.get("$ref")).startswith("#"):
        return []
    for step in schema["$ref"].split("/")[1:]:
        step = step.replace("~1", "/").replace("~0", "~")
        root = {str(n): item for n, item in enumerate(root)}.get(step) if seq(root) else obj(root).get(step)
    return [root]


def branches(schema: Any, root: Any, keywords: Sequence[str] = ("allOf", "anyOf", "oneOf")) -> list[Json]:
    """A schema, and all that it refers to or combines, each once."""
    found: dict[int, Json] = {}
    pending = deque([schema])
    while pending and len(found) < _MAX_BRANCHES:
        one = pending.popleft()
        if isinstance(one, dict) and id(one) not in found:
            found[id(one)] = one
            pending.extend([*_referred(one, root), *(part for keyword in keywords for part in seq(one.get(keyword)))])
    return list(found.values())


def _fields(root: Any) -> Iterator[Json]:
    """Every field by path, the shallowest first. A recursive type is followed once."""
    pending: deque[tuple[list[str], list[Any], frozenset[int]]] = deque([([], [root], frozenset())])
    while pending:
        path, schemas, above = pending.popleft()
        reached = [part for schema in schemas for part in branches(schema, root)]
        parts = [part for part in reached if id(part) not in above]
        required = set.intersection(*(_required(schema, root) for schema in schemas))
        members = _members(parts)
        if len(parts) == len(reached):
            members |= {name: [True] for name in sorted(required - members.keys())}  # Required, and never declared.
        for name, forms in members.items():
            yield {"path": [*path, name], "required": name in required, **_accepts(forms, root)}
            pending.append(([*path, name], forms[:_MAX_FORMS], above | set(map(id, parts))))


def _members(parts: list[Json]) -> dict[str, list[Any]]:
    members: dict[str, list[Any]] = {}
    for part in parts:
        items = {"[]": part["items"]} if isinstance(part.get("items"), dict) else {}
        for name, schema in (obj(part.get("properties")) | items).items():
            members.setdefault(name, []).append(schema)
    return members


def _required(schema: Any, root: Any) -> set[str]:
    """What the schema always needs, and what all of its alternatives need. `null` is no alternative here."""

    def always(one: Any) -> set[str]:
        return {string(name) for part in branches(one, root, ["allOf"]) for name in seq(part.get("required"))}

    parts = branches(schema, root, ["allOf"])
    choices = [choice for part in parts for choice in [*seq(part.get("anyOf")), *seq(part.get("oneOf"))]]
    needs = [always(choice) for choice in choices[:_MAX_BRANCHES] if obj(choice).get("type") != "null"]
    return always(schema) | (set.intersection(*needs) if needs else set())


def _accepts(forms: list[Any], root: Any) -> Json:
    """The types of a field (none for any), and its values if it takes only listed ones."""
    types: set[str] = set()
    listed: set[str] = set()
    closed = True
    for part in (part for form in forms for part in branches(form, root)):
        named = {kind for kind in seq(part.get("type")) or [part.get("type")] if kind in _TYPES}
        choices = [part["const"]] if "const" in part else seq(part.get("enum"))
        types |= named or {_TYPE_OF.get(type(choice), "null") for choice in choices}
        listed |= {json.dumps(choice, ensure_ascii=False) for choice in choices}
        closed &= bool(choices) or named <= {"null"} or "oneOf" in part or "anyOf" in part
    return {"types": sorted(types), **({"values": sorted(listed)} if listed and closed else {})}


def breaking_changes(old: Sequence[Json], new: Sequence[Json]) -> Iterator[Json]:
    current = {tool["name"]: tool for tool in new}
    for name, before in {tool["name"]: tool for tool in old}.items():
        changes = _tool_changes(before, current[name]) if name in current else [("tool_removed", "was removed")]
        yield from ({"kind": kind, "tool": name, "message": f"`{name}` {text}."} for kind, text in changes)


def _tool_changes(old: Json, new: Json) -> Iterator[tuple[str, str]]:
    # A baseline without `annotatedAsWrite` was saved when fewer verbs were known, so only an annotation is news.
    if new["writes"] and not old["writes"] and ("annotatedAsWrite" in old or new["annotatedAsWrite"]):
        yield "now_writes", "was a read, and now writes"
    for side, changes in (("input", _input_changes), ("output", _output_changes)):
        before, after = ({tuple(field["path"]): field for field in tool[side]} for tool in (old, new))
        for path in {**before, **after}:
            # A change to a parent is reported once, and not again for each of its fields.
            if len(path) == 1 or (path[:-1] in before and path[:-1] in after):
                yield from changes(f"`{'.'.join(path).replace('.[]', '[]')}`", before.get(path), after.get(path))


def _covers(wide: Json, narrow: Json) -> bool:
    allowed = {*wide["types"], *(["integer"] if "number" in wide["types"] else [])}
    return not allowed or (bool(narrow["types"]) and allowed.issuperset(narrow["types"]))


def _retyped(old: Json, new: Json) -> str:
    return f"from {' or '.join(old['types']) or 'any'} to {' or '.join(new['types']) or 'any'}"


def _input_changes(name: str, old: Json | None, new: Json | None) -> Iterator[tuple[str, str]]:
    if new is None:
        if not name.endswith("[]`"):  # Dropping `items` only allows more.
            yield "parameter_removed", f"no longer takes {name}"
        return
    if new["required"] and not (old and old["required"]):
        yield "parameter_required", f"now requires {name}"
    if old is None:
        return
    if not _covers(new, old):
        yield "type_changed", f"changed the type of {name} {_retyped(old, new)}"
    elif "values" in new and "values" not in old:
        yield "values_removed", f"now takes only {', '.join(new['values'][:10])} for {name}"
    elif "values" in new and (lost := sorted({*old["values"]} - {*new["values"]})):
        yield "values_removed", f"no longer takes {', '.join(lost[:10])} for {name}"


def _output_changes(name: str, old: Json | None, new: Json | None) -> Iterator[tuple[str, str]]:
    if old is None:
        return
    if new is None:
        yield "output_removed", f"no longer returns {name}"
    elif not _covers(old, new):
        yield "type_changed", f"changed the type of its output {name} {_retyped(old, new)}"
    elif old["required"] and not new["required"]:
        yield "output_removed", f"no longer always returns {name}"
