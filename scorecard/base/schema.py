"""The JSON Schemas of reports and config files."""

import json
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from scorecard.base.errors import ScError

if TYPE_CHECKING:
    from jsonschema import Draft202012Validator, ValidationError


@cache
def load(name: str) -> dict[str, Any]:
    """`schemas/NAME.schema.json`: inside the package in a wheel, beside it in a checkout."""
    package = Path(__file__).parents[1]
    folder = package / "schemas" if (package / "schemas").is_dir() else package.parent / "schemas"
    schema: dict[str, Any] = json.loads((folder / f"{name}.schema.json").read_bytes())
    return schema


@cache
def validator(name: str) -> "Draft202012Validator":
    """Importing jsonschema is slow. Use `errors`, which needs it only for a value that is wrong."""
    from jsonschema import Draft202012Validator

    return Draft202012Validator(load(name))


@cache
def acceptor(name: str) -> Callable[[Any], bool]:
    """Whether a value is valid, by jsonschema-rs: it loads in a fifth of the time, and runs 200 times as fast.

    Call this early, while waiting for something else.
    """
    from jsonschema_rs import Draft202012Validator

    return Draft202012Validator(load(name)).is_valid


def errors(name: str, value: Any) -> Iterator["ValidationError"]:
    """Each way in which a value breaks a schema. jsonschema judges and words whatever is not accepted at once."""
    with suppress(ValueError):  # Rust holds no TOML date, and no file name that is not UTF-8.
        if acceptor(name)(value):
            return iter(())
    return validator(name).iter_errors(value)


def validate_report(name: str, report: Any) -> None:
    """Refuse to emit a report that breaks its own schema."""
    for error in errors(name, report):
        raise ScError(
            f"the report breaks its schema at {error.json_path} ({error.validator})",
            "This is a fault in Scorecard. Please report it, with the command that you ran.",
        )
