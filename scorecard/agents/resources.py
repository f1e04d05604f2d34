"""What a client can read from `sc-mcp` without a run."""

import json
from collections.abc import Callable
from typing import Any

import mcp_types as types
from mcp.shared.exceptions import MCPError

from scorecard.agents.skills import skill
from scorecard.base import schema
from scorecard.checks import gates


def _rules() -> str:
    return json.dumps({rule.id: {"why": rule.explanation, "fix": rule.remedy} for rule in gates.RULES})


def _report_schema() -> str:
    return json.dumps(schema.load("report"))


_SCHEME = "scorecard://"
_RESOURCES: dict[str, tuple[str, str, Callable[[], str]]] = {
    "guide": ("How to work with the gate, for an agent without the skill.", "text/markdown", lambda: skill().decode()),
    "rules": ("What each rule means, and what to do about its findings.", "application/json", _rules),
    "report-schema": ("The JSON Schema of the saved report.", "application/schema+json", _report_schema),
}


async def listed(_context: Any, _params: Any) -> types.ListResourcesResult:
    return types.ListResourcesResult(
        resources=[
            types.Resource(uri=_SCHEME + name, name=name, description=description, mime_type=kind)
            for name, (description, kind, _) in _RESOURCES.items()
        ]
    )


async def read(_context: Any, params: types.ReadResourceRequestParams) -> types.ReadResourceResult:
    name = params.uri.removeprefix(_SCHEME)
    if name not in _RESOURCES:
        raise MCPError(types.INVALID_PARAMS, f"No such resource. There are: {', '.join(_RESOURCES)}.")
    _, kind, text = _RESOURCES[name]
    return types.ReadResourceResult(contents=[types.TextResourceContents(uri=params.uri, mime_type=kind, text=text())])
