"""Validation against schemas/harness*.schema.json.

Importing jsonschema takes longer than grading a repository does, so this uses fastjsonschema. The schemas keep to
the keywords that both read alike.
"""

from collections.abc import Callable
from functools import cache
from typing import Any

from scorecard import schema
from scorecard.errors import ScError


@cache
def _validator(name: str) -> Callable[[Any], Any]:
    import fastjsonschema

    compiled: Callable[[Any], Any] = fastjsonschema.compile(
        schema.load(name), use_default=False, detailed_exceptions=False
    )
    return compiled


def fault(name: str, value: Any) -> str | None:
    """The first way in which `value` breaks a schema."""
    try:
        _validator(name)(value)
    except ValueError as error:
        return str(error).replace("data.", "", 1).replace("data must", "it must", 1)
    return None


def validated(report: dict[str, Any]) -> dict[str, Any]:
    if fault("harness", report):
        schema.validate_report("harness", report)  # Says where, without quoting the value.
        raise ScError("the report breaks its schema", "This is a fault in Scorecard. Please report it.")
    return report
