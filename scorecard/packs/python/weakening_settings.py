"""Edits that make a Python project's linter, type checker or test runner ask less."""

import json
import re
import tomllib
from collections.abc import Iterator, Mapping
from typing import Any

from scorecard.base.files import text_of
from scorecard.checks.weakening.language import Edit
from scorecard.checks.weakening.settings import gained, lost


def of_toml(before: bytes, after: bytes) -> Iterator[Edit]:
    """pyproject.toml, or ruff's own file. A tool that had no settings can still lose its defaults."""
    old, new = (tomllib.loads(text_of(data)) for data in (before, after))
    shared = not {"tool", "project", "build-system"}.isdisjoint([*old, *new])
    old, new = (side.get("tool", {}) if shared else {"ruff": side} for side in (old, new))
    for tool in ("ruff", "mypy", "pyright", "pytest"):
        was, now = (dict(_flat(side.get(tool, {}), tool)) for side in (old, new))
        for key in sorted(was.keys() | now.keys()):
            if what := _tool_edit(key, was.get(key), now.get(key)):
                yield key, what


def _tool_edit(key: str, old: Any, new: Any) -> str | None:
    if re.search(r"[.-](?:ignores?|exclude|norecursedirs|disable_error_code)\b", key) and isinstance(new, list):
        return gained(old or [], new)
    if key.endswith(("select", "testpaths")) and isinstance(old, list) and isinstance(new, list):
        return lost([item for item in old if not item.startswith((*new, "\0"))], new) if "ALL" not in new else None
    if (key.endswith(".strict") and old and not new) or (key.endswith(".ignore_errors") and new and not old):
        return f"is now {json.dumps(bool(new))}"
    return None


def _flat(table: Mapping[str, Any], prefix: str) -> Iterator[tuple[str, Any]]:
    for name, value in table.items():
        yield from _flat(value, f"{prefix}.{name}") if isinstance(value, dict) else [(f"{prefix}.{name}", value)]
