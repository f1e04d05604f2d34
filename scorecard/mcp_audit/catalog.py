"""Each check's label and profile, and each finding's severity, remedy and cost. Reports and SARIF read these tables."""

from typing import Literal, NamedTuple


def grade(score: int) -> str:
    return next((letter for letter, floor in zip("ABCD", (90, 80, 70, 60), strict=True) if score >= floor), "F")


class Check(NamedTuple):
    label: str
    profile: str
    warn_from: int = 5
    pass_from: int = 9


def _web(label: str, profile: str) -> Check:
    return Check(label, profile, 4, 8)


CHECKS = {
    "schema_validity": Check("Schema validity", "quality", 6),
    "tool_naming": Check("Tool naming convention", "quality"),
    "privacy_modes": Check("Privacy modes documented", "security"),
    "mutation_gating": Check("Mutation gating", "security"),
    "agent_manifest": Check("Agent manifest", "agent-ready"),
    "smoke_test": Check("Smoke test", "quality"),
    "resources": Check("Resources advertised", "quality"),
    "tool_descriptions": Check("Tool descriptions", "quality"),
    "annotations": Check("Annotations", "quality"),
    "manifest_discoverability": Check("Manifest discoverability", "agent-ready"),
    "web_https": _web("HTTPS / TLS", "security"),
    "web_security_headers": _web("Security headers", "security"),
    "web_auth_posture": _web("Auth posture declared", "security"),
    "web_oauth_discovery": _web("OAuth discovery", "security"),
    "web_llms_txt": _web("llms.txt", "agent-ready"),
    "web_mcp_server_card": _web("MCP Server Card", "agent-ready"),
    "web_agent_skills": _web("Agent Skills index", "agent-ready"),
    "web_api_catalog": _web("API catalog (RFC 9727)", "agent-ready"),
    "web_robots_signals": _web("robots + AI signals", "agent-ready"),
    "web_structured_data": _web("Structured metadata", "agent-ready"),
    "web_exposed_paths": _web("No exposed secrets", "security"),
    "web_cors_posture": _web("CORS posture", "security"),
}


SITE_SECURITY = tuple(name for name, check in CHECKS.items() if name.startswith("web_") and check.profile == "security")
ALWAYS_ADVISED = ("schema_validity", "mutation_gating", "tool_descriptions", "annotations", *SITE_SECURITY)
"""The other checks are optional conventions. Their fixes are shown only to those who gate on the convention score."""

AREAS = {
    "descriptions": "Descriptions",
    "schemas": "Schemas",
    "annotations": "Annotations",
    "errors": "Errors",
    "tokens": "Token cost",
}


class AuditRule(NamedTuple):
    severity: Literal["error", "warning", "info"]
    summary: str
    remedy: str = ""  # Empty for a plain measurement.
    area: str = ""
    cost: float = 0  # The share of a tool's quality that a finding takes. 1 leaves the tool worth nothing.
    taints_server: bool = False  # A finding on one tool costs every tool.


RULES = {
    "mcp.stray_output": AuditRule(
        "error", "Text other than JSON-RPC on stdout", "Write logs to stderr.", "errors", 0.25
    ),
    "mcp.duplicate_name": AuditRule(
        "error", "Two tools share a name", "Rename one: a client can call only one of them.", "errors", 0.5
    ),
    "mcp.invalid_name": AuditRule(
        "error", "A tool's name is outside what MCP allows", "Rename the tool.", "errors", 0.7
    ),
    "mcp.invalid_schema": AuditRule(
        "error", "A schema is not valid", "Correct it: clients drop the tool or the whole list.", "schemas", 0.8
    ),
    "mcp.hidden_unicode": AuditRule(
        "error", "Text that a model reads and a person cannot see", "Remove the characters.", "errors", 0.5,
        taints_server=True,
    ),
    "mcp.model_instructions": AuditRule(
        "error", "Text that steers the model behind the user's back", "Describe only what the tool does.", "errors",
        0.7, taints_server=True,
    ),
    "mcp.unportable_name": AuditRule(
        "warning", "A name that a major client refuses", "Use up to 64 of A-Z a-z 0-9 _ -.", "errors", 0.2
    ),
    "mcp.unportable_schema": AuditRule(
        "warning", "A valid schema that a major client refuses", "Use a plainer form.", "schemas", 0.25
    ),
    "mcp.too_many_tools": AuditRule(
        "warning", "More tools than a major client takes", "Merge tools, or split the server.", "tokens", 0.3
    ),
    "mcp.filler_description": AuditRule(
        "warning", "A description is filler", "Say what the tool does and when to use it.", "descriptions", 1
    ),
    "mcp.undescribed_tool": AuditRule(
        "warning", "A tool has no description", "Say what it does and when to use it.", "descriptions", 0.7
    ),
    "mcp.undescribed_parameter": AuditRule(
        "warning", "A parameter has no description",
        "Give each a `description` with its meaning and format, or the model must guess.", "descriptions", 0.25,
    ),
    "mcp.annotation_conflict": AuditRule(
        "warning", "Annotations contradict the name or each other", "Correct the hint or the name.", "annotations", 0.4
    ),
    "mcp.dense_series_caps": AuditRule(
        "warning", "A series tool has no cap on its output",
        "Take `max_points`, and name the format of the series in `contract_version`.",
    ),
    "mcp.token_heavy": AuditRule(
        "warning", "The tool list crowds the model's context", "Shorten the largest tools.", "tokens", 0.4
    ),
    "mcp.slow": AuditRule(
        "warning", "The server is slow to start or to list", "Put off slow work until a tool is called."
    ),
    "mcp.protocol": AuditRule(
        "warning", "The handshake misstates the server", "Declare what the server really speaks.", "errors", 0.1
    ),
    "mcp.discovery_crash": AuditRule(
        "warning", "The server dies when a current client greets it", "Answer unknown methods with error -32601.",
        "errors", 0.2,
    ),
    "mcp.list_incomplete": AuditRule(
        "warning", "A list could not be read to its end", "Answer every page, and end it.", "errors", 0.1
    ),
    "mcp.not_listed": AuditRule(
        "warning", "A hosted server's tools could not be listed",
        "Give the URL of the MCP endpoint itself, and any credentials with --header.",
    ),
    "mcp.shared_description": AuditRule(
        "info", "Tools have the same description", "Say how each differs, so that the model can choose.",
        "descriptions", 0.7,
    ),
    "mcp.misplaced_description": AuditRule(
        "info", "Descriptions seem to belong to other tools", "Open each with what its own tool does.",
        "descriptions", 0.6,
    ),
    "mcp.thin_description": AuditRule(
        "info", "A description adds little to the name", "Add when to use the tool, and what it returns.",
        "descriptions", 0.3,
    ),
    "mcp.opaque_name": AuditRule(
        "info", "A name says nothing", "Name the action and its object, as in `list_orders`.", "descriptions", 0.25
    ),
    "mcp.undeclared_parameters": AuditRule(
        "info", "A tool seems to take input that its schema does not declare",
        "List each parameter under `properties`, or set `additionalProperties: false` if there is none.",
        "schemas", 0.5,
    ),
    "mcp.untyped_parameter": AuditRule(
        "info", "A parameter has no type", "Give each a `type`, and an `enum` if its values are fixed.", "schemas", 0.25
    ),
    "mcp.nothing_required": AuditRule(
        "info", "No parameter is required", "List those that a call needs under `required`.", "schemas", 0.08
    ),
    "mcp.unannotated": AuditRule(
        "info", "A tool does not say whether it changes anything",
        "Set `readOnlyHint`, and `destructiveHint` on writes. Clients use them to decide when to ask the user.",
        "annotations", 0.15,
    ),
    "mcp.heavy_tool": AuditRule(
        "info", "A tool's definition is long",
        "Shorten it, and drop unused `$defs`. The model reads it on every turn.", "tokens", 0.5,
    ),
    "mcp.many_tools": AuditRule(
        "info", "More tools than some clients take", "Let users turn groups of tools off.", "tokens", 0.05
    ),
    "mcp.token_cost": AuditRule("info", "What the tool list costs in tokens"),
    "mcp.latency": AuditRule("info", "How long the server takes to start and to list"),
}  # fmt: skip
