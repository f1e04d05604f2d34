"""Validating a schema against its dialect's meta-schema, quickly.

jsonschema spends most of that time following the meta-schema's references, again for each subschema. So they are
written out once, and a subschema that tools repeat is validated once.
"""

import json
from collections.abc import Iterator
from functools import cache, lru_cache
from typing import Any

from jsonschema.validators import extend, validator_for
from jsonschema_specifications import REGISTRY  # type: ignore[import-untyped]

DEFAULT = "https://json-schema.org/draft/2020-12/schema"
_IDENTITY = ("$schema", "$id", "id", "$ref", "$dynamicAnchor")


def dialect_named(uri: Any) -> Any:
    """jsonschema's validator class for a `$schema` value, or None."""
    try:
        return validator_for({"$schema": uri}, default=None) if isinstance(uri, str) else None  # type: ignore[arg-type]
    except ValueError:
        return None


def meta_fault(dialect: Any, schema: Any) -> str:
    for error in _validator(dialect).iter_errors(schema):
        return f"breaks its dialect at `{error.json_path}`, where {error.message}"
    return ""


@lru_cache(maxsize=4096)
def _is_valid(dialect: Any, text: str) -> bool:
    return bool(_validator(dialect).is_valid(json.loads(text)))


@cache
def _validator(dialect: Any) -> Any:
    meta = _written_out(dialect.META_SCHEMA, REGISTRY.resolver(dialect.META_SCHEMA["$schema"].rstrip("#")))
    # Each vocabulary's part says the same of `type`, and adds properties of its own.
    for vocabulary in meta.pop("allOf", ()):
        meta["properties"] |= vocabulary["properties"]

    def subschema(validator: Any, _value: Any, instance: Any, _schema: Any) -> Iterator[Any]:
        if not _is_valid(dialect, json.dumps(instance)):
            yield from validator.descend(instance, meta)

    return extend(dialect, {"subschema": subschema})(meta)  # type: ignore[no-untyped-call]


def _written_out(node: Any, resolver: Any) -> Any:
    if isinstance(node, list):
        return [_written_out(item, resolver) for item in node]
    if not isinstance(node, dict):
        return node
    # Under `properties` these names have schemas for values, and are no keywords.
    keywords = {key: value for key, value in node.items() if isinstance(value, str)}
    if "$dynamicRef" in keywords or "$recursiveRef" in keywords or keywords.get("$ref") == "#":
        return {"subschema": True}
    own = {
        key: _written_out(value, resolver) for key, value in node.items() if key not in keywords or key not in _IDENTITY
    }
    if "$ref" not in keywords:
        return own
    found = resolver.lookup(keywords["$ref"])
    return _written_out(found.contents, found.resolver) | own
