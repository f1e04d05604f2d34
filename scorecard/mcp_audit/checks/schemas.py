"""Whether a tool's schema is valid in its own dialect, and whether clients can use it. Nothing is fetched."""

import json
import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

import regress
from referencing import Registry
from referencing.exceptions import Unresolvable
from referencing.jsonschema import specification_with

from scorecard.base.shapes import obj, seq, string
from scorecard.mcp_audit.checks.dialects import DEFAULT, dialect_named, meta_fault
from scorecard.mcp_audit.model import Json, ServerTool
from scorecard.mcp_audit.tools import MAX_DEPTH, MAX_VALUES

MAX_ALTERNATIVES = 1000
_MAPS = ("properties", "patternProperties", "$defs", "definitions", "dependentSchemas", "dependencies")
_SINGLE_OR_LIST = (
    "items", "prefixItems", "additionalItems", "unevaluatedItems", "contains", "additionalProperties",
    "unevaluatedProperties", "propertyNames", "allOf", "anyOf", "oneOf", "not", "if", "then", "else",
)  # fmt: skip
_PROPERTY_NAME = re.compile(r"[A-Za-z0-9_.-]{1,64}")


def _children(schema: Json) -> Iterator[Json]:
    for keyword, value in schema.items():
        if keyword in _MAPS:
            yield from (child for child in obj(value).values() if isinstance(child, dict))
        elif keyword in _SINGLE_OR_LIST:
            yield from (child for child in seq(value) or [value] if isinstance(child, dict))


def _subschemas(schema: Json) -> Iterator[Json]:
    yield schema
    for child in _children(schema):
        yield from _subschemas(child)


def input_fault(tool: ServerTool) -> str:
    """Why the input schema is not valid, or "" if it is."""
    if tool.oversize:
        return f"is nested over {MAX_DEPTH} deep or has over {MAX_VALUES:,} values"
    if tool.input is None:
        return "is missing"
    if obj(tool.input).get("type") != "object":
        return 'is not of `"type": "object"`'
    return fault(tool.input)


def fault(schema: Any) -> str:
    return _fault_of_text(json.dumps(schema))


@lru_cache(maxsize=16_384)
def _fault_of_text(text: str) -> str:
    schema = json.loads(text)
    if not isinstance(schema, dict):
        return "is not an object"
    dialect = dialect_named(schema.get("$schema", DEFAULT))
    if dialect is None:
        return f"is in the unsupported dialect `{schema['$schema']}`"
    return meta_fault(dialect, schema) or next(_compile_faults(dialect, schema), "")


def _compile_faults(dialect: Any, root: Json) -> Iterator[str]:
    """What a meta-schema lets through, and a validator then refuses to compile."""
    specification = specification_with(dialect.META_SCHEMA["$schema"])
    # Each schema has a registry of its own, with no way to retrieve: an `$id` cannot clash, a URL cannot be fetched.
    pending = [(root, Registry().resolver_with_root(specification.create_resource(root)))]
    walked: set[int] = set()
    referred = {id(root)}
    while pending:
        schema, resolver = pending.pop()
        if id(schema) in walked:
            continue
        walked.add(id(schema))
        yield from _keyword_faults(schema)
        try:
            pending += [(sub, resolver.in_subresource(specification.create_resource(sub))) for sub in _children(schema)]
            found = _follow(schema, resolver)
        except (Unresolvable, AttributeError, TypeError, ValueError):  # The last three: a pointer into a non-schema.
            yield f"has a reference that leads nowhere inside it, `{schema.get('$ref', '$id')}`"
            continue
        if found and id(found.contents) not in referred:
            referred.add(id(found.contents))
            yield from filter(None, [meta_fault(dialect, found.contents)])
            pending.append((obj(found.contents), found.resolver))


def _follow(schema: Json, resolver: Any) -> Any:
    reference = schema.get("$ref")
    # Validators carry the meta-schemas with them.
    if reference is None or dialect_named(reference):
        return None
    return resolver.lookup(reference)


def _keyword_faults(schema: Json) -> Iterator[str]:
    if schema.get("enum") == []:
        yield "has an empty `enum`"
    if "nullable" in schema and "type" not in schema:
        yield "has `nullable` without `type`"
    for pattern in (string(schema.get("pattern")), *obj(schema.get("patternProperties"))):
        if pattern.count("|") >= MAX_ALTERNATIVES:  # The parser recurses on each, and would overflow its stack.
            yield f"has a pattern with over {MAX_ALTERNATIVES:,} alternatives"
            continue
        try:
            regress.Regex(pattern, "u")
        except (regress.RegressError, UnicodeError):
            yield f"has a pattern that is no ECMAScript regular expression, `{pattern}`"


def portability_faults(tool: ServerTool) -> list[str]:
    """What is valid JSON Schema, and still makes a major client drop the tool or fail the request."""
    root = obj(tool.input)
    faults = [
        f"has `{keyword}` at the root, which the Anthropic and OpenAI APIs refuse"
        for keyword in ("oneOf", "anyOf", "allOf")
        if keyword in root
    ]
    for name, schema in tool.parameters.items():
        if not _PROPERTY_NAME.fullmatch(name):
            faults.append(f"has the parameter name `{name}`, which the Anthropic API refuses")
        if isinstance(schema, bool):
            faults.append(f"has a boolean as the schema of `{name}`, for which some clients refuse the whole list")
    for schema in _subschemas(root):
        kinds = seq(schema.get("type")) or [schema.get("type")]
        if "array" in kinds and "items" not in schema:
            faults.append("has an array without `items`, which VS Code and the OpenAI API refuse")
    if tool.output is not None and obj(tool.output).get("type") != "object":
        faults.append("has an output schema that is not an object, which clients before MCP 2026-07-28 refuse")
    return list(dict.fromkeys(faults))
