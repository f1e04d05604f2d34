"""What an author should know that the score leaves out."""

import json
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

from scorecard.base.shapes import obj, string
from scorecard.mcp_audit.checks import schemas, wording
from scorecard.mcp_audit.contract import branches
from scorecard.mcp_audit.model import Finding, Listing, Tool
from scorecard.mcp_audit.redaction import hidden_characters
from scorecard.mcp_audit.tools import name_says, values, words

TOKEN_BUDGET = 20_000
SLOW_START_MS, SLOW_LIST_MS = 10_000, 2_000
_DENSE = frozenset(("stream", "streams", "series", "timeseries", "intraday", "continuous", "sample", "samples", "ppi"))


def estimated_tokens(tools: Sequence[Tool]) -> int:
    """Four bytes a token, over the three fields that a client sends to the model."""
    sent = ({"name": tool.name, "description": tool.description, "inputSchema": tool.input} for tool in tools)
    texts = (json.dumps(fields, ensure_ascii=False, separators=(",", ":")) for fields in sent)
    return sum(len(text.encode("utf-8", "replace")) for text in texts) // 4


def run(listing: Listing) -> Iterator[Finding]:
    yield from listing.findings
    for name, times in Counter(tool.name for tool in listing.tools).items():
        if name and times > 1:
            yield Finding("mcp.duplicate_name", f"`{name}` is listed {times} times.", name)
    for tool in listing.tools:
        for check in (_name, _schemas, _descriptions, _hints, _dense_series):
            yield from (Finding(rule, f"`{tool.name}` {text}.", tool.name) for rule, text in check(tool))
        yield from _text(f"`{tool.name}`", tool.raw, tool.name)
    yield from _text("The server's instructions", listing.instructions)
    for kind, entries in (("prompt", listing.prompts), ("resource", [*listing.resources, *listing.templates])):
        for entry in entries:
            yield from _text(f"The {kind} `{string(obj(entry).get('name'))}`", entry)
    yield from _size(listing.tools)
    yield from _latency(listing)


def _name(tool: Tool) -> Iterator[tuple[str, str]]:
    if not re.fullmatch(r"[A-Za-z0-9_.-]{1,128}", tool.name):
        yield "mcp.invalid_name", "is not 1 to 128 letters, digits, underscores, dots and hyphens"
    elif len(tool.name) > 64 or "." in tool.name:
        yield "mcp.unportable_name", "has a dot or over 64 characters, which the OpenAI API refuses"


def _schemas(tool: Tool) -> Iterator[tuple[str, str]]:
    if why := schemas.input_fault(tool):
        yield "mcp.invalid_schema", f"has an input schema that {why}"
    if tool.output is not None and (why := schemas.fault(tool.output)):
        yield "mcp.invalid_schema", f"has an output schema that {why}"
    for why in schemas.portability_faults(tool):
        yield "mcp.unportable_schema", why


def _descriptions(tool: Tool) -> Iterator[tuple[str, str]]:
    if not tool.description.strip():
        yield "mcp.undescribed_tool", "has no description"
    if bare := [f"`{name}`" for name, schema in tool.parameters.items() if not _is_described(schema, tool)]:
        yield "mcp.undescribed_parameter", f"does not describe {', '.join(bare)}"


def _is_described(schema: Any, tool: Tool) -> bool:
    """Generators put the description of an optional or shared type one step away."""
    return any(string(branch.get("description")).strip() for branch in branches(schema, tool.input))


def _hints(tool: Tool) -> Iterator[tuple[str, str]]:
    says = name_says(tool.name)
    read_only, destructive = tool.hints.get("readOnlyHint"), tool.hints.get("destructiveHint")
    if read_only and says == "write":
        yield "mcp.annotation_conflict", "is named as a write and marked read-only, so it is scored as a write"
    elif read_only and destructive:
        yield "mcp.annotation_conflict", "is marked both read-only and destructive"
    elif says == "read" and (read_only is False or destructive):
        yield "mcp.annotation_conflict", "is named as a read and marked as a write, so it is scored as a write"
    elif destructive is False and says == "write" and {"delete", "destroy", "wipe", "purge"} & set(words(tool.name)):
        yield "mcp.annotation_conflict", "is named as a deletion and marked as not destructive"


def _dense_series(tool: Tool) -> Iterator[tuple[str, str]]:
    if _DENSE.isdisjoint(words(tool.name)):
        return
    said = json.dumps([tool.description, tool.input, tool.output])
    lacks = [] if {"max_points", "maxPoints"} & tool.parameters.keys() else ["`max_points` parameter"]
    lacks += [] if re.search("contract_version|contractVersion|agent-safe-series", said) else ["`contract_version`"]
    if lacks:
        yield "mcp.dense_series_caps", f"is named as a dense series, and has no {' and no '.join(lacks)}"


def _text(subject: str, value: Any, tool: str | None = None) -> Iterator[Finding]:
    """Any string of a definition reaches the model: a title, an enum value, a parameter's name."""
    texts = [text for item, _ in values(value) for text in (item if isinstance(item, dict) else [item]) if string(text)]
    if hidden := sorted({char for text in texts for char in hidden_characters(text)}):
        codes = ", ".join(f"U+{ord(char):04X}" for char in hidden[:5]) + (" and more" if hidden[5:] else "")
        yield Finding("mcp.hidden_unicode", f"{subject} holds invisible characters ({codes}).", tool)
    if order := next(filter(None, map(wording.order_to_model, texts)), ""):
        yield Finding("mcp.model_instructions", f"{subject} tells the model `{order}`.", tool)


def _size(tools: Sequence[Tool]) -> Iterator[Finding]:
    if len(tools) > 128:
        yield Finding("mcp.too_many_tools", f"There are {len(tools)} tools. VS Code sends at most 128 in a request.")
    elif len(tools) > 40:
        yield Finding("mcp.many_tools", f"There are {len(tools)} tools. Some versions of Cursor send only 40.")
    if tools:
        tokens, largest = estimated_tokens(tools), max(tools, key=lambda tool: estimated_tokens([tool]))
        yield Finding(
            "mcp.token_heavy" if tokens > TOKEN_BUDGET else "mcp.token_cost",
            f"The tool list costs about {tokens:,} tokens. `{largest.name}` takes {estimated_tokens([largest]):,}.",
        )


def _latency(listing: Listing) -> Iterator[Finding]:
    start, listed = listing.startup_ms, listing.list_ms
    if start is not None and listed is not None:
        rule = "mcp.slow" if start > SLOW_START_MS or listed > SLOW_LIST_MS else "mcp.latency"
        yield Finding(rule, f"The server was ready in {start:,} ms, and listed its tools in {listed:,} ms.")
