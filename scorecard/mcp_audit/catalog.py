"""Each check's label and profile, and each finding's severity and remedy. Reports and SARIF read these tables."""

from typing import Literal, NamedTuple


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


class Rule(NamedTuple):
    severity: Literal["error", "warning", "info"]
    summary: str
    remedy: str = ""  # None for a plain measurement.


RULES = {
    "mcp.stray_output": Rule("error", "Text other than JSON-RPC on stdout", "Write logs to stderr."),
    "mcp.duplicate_name": Rule("error", "Two tools share a name", "Rename one: a client can call only one of them."),
    "mcp.invalid_name": Rule("error", "A tool's name is outside what MCP allows", "Rename the tool."),
    "mcp.invalid_schema": Rule(
        "error", "A schema is not valid", "Correct it: clients drop the tool or the whole list."
    ),
    "mcp.hidden_unicode": Rule("error", "Text that a model reads and a person cannot see", "Remove the characters."),
    "mcp.model_instructions": Rule(
        "error", "Text that steers the model behind the user's back", "Describe only what the tool does."
    ),
    "mcp.unportable_name": Rule("warning", "A name that a major client refuses", "Use up to 64 of A-Z a-z 0-9 _ -."),
    "mcp.unportable_schema": Rule("warning", "A valid schema that a major client refuses", "Use a plainer form."),
    "mcp.too_many_tools": Rule("warning", "More tools than a major client takes", "Merge tools, or split the server."),
    "mcp.undescribed_tool": Rule("warning", "A tool has no description", "Say what it does and when to use it."),
    "mcp.undescribed_parameter": Rule("warning", "A parameter has no description", "Give each a `description`."),
    "mcp.annotation_conflict": Rule(
        "warning", "Annotations contradict the name or each other", "Correct the hint or the name."
    ),
    "mcp.dense_series_caps": Rule(
        "warning",
        "A series tool has no cap on its output",
        "Take `max_points`, and name the format of the series in `contract_version`.",
    ),
    "mcp.token_heavy": Rule("warning", "The tool list crowds the model's context", "Shorten the largest tools."),
    "mcp.slow": Rule("warning", "The server is slow to start or to list", "Put off slow work until a tool is called."),
    "mcp.protocol": Rule("warning", "The handshake misstates the server", "Declare what the server really speaks."),
    "mcp.discovery_crash": Rule(
        "warning", "The server dies when a current client greets it", "Answer unknown methods with error -32601."
    ),
    "mcp.list_incomplete": Rule("warning", "A list could not be read to its end", "Answer every page, and end it."),
    "mcp.not_listed": Rule(
        "warning",
        "A hosted server's tools could not be listed",
        "Give the URL of the MCP endpoint itself, and any credentials with --header.",
    ),
    "mcp.many_tools": Rule("info", "More tools than some clients take", "Let users turn groups of tools off."),
    "mcp.token_cost": Rule("info", "What the tool list costs in tokens"),
    "mcp.latency": Rule("info", "How long the server takes to start and to list"),
}
