"""The JSON Schemas of reports and config files."""

import json
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from scorecard.errors import ScError

if TYPE_CHECKING:
    from jsonschema import Draft202012Validator


@cache
def load(name: str) -> dict[str, Any]:
    """`schemas/NAME.schema.json`: inside the package in a wheel, beside it in a checkout."""
    package = Path(__file__).parent
    folder = package / "schemas" if (package / "schemas").is_dir() else package.parent / "schemas"
    schema: dict[str, Any] = json.loads((folder / f"{name}.schema.json").read_bytes())
    return schema


@cache
def validator(name: str) -> "Draft202012Validator":
    """Importing jsonschema is slow: call this early, while waiting for something else."""
    from jsonschema import Draft202012Validator

    return Draft202012Validator(load(name))


def validate_report(name: str, report: Any) -> None:
    """Refuse to emit a report that breaks its own schema."""
    for error in validator(name).iter_errors(report):
        raise ScError(
            f"the report breaks its schema at {error.json_path} ({error.validator})",
            "This is a fault in Scorecard. Please report it, with the command that you ran.",
        )
