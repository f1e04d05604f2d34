"""The faults of a server's tools, from which the quality score is made."""

import json
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from scorecard.base.shapes import obj, string
from scorecard.base.text import count
from scorecard.mcp_audit.checks import descriptions, schemas, wording
from scorecard.mcp_audit.contract import branches
from scorecard.mcp_audit.model import AuditFinding, Json, Listing, ServerTool
from scorecard.mcp_audit.redaction import hidden_characters
from scorecard.mcp_audit.tools import name_says, values, words

TOKEN_BUDGET, TOOL_TOKEN_BUDGET = 20_000, 800
SLOW_START_MS, SLOW_LIST_MS = 10_000, 2_000
_ENOUGH_WORDS = 4
_DENSE = frozenset(("stream", "streams", "series", "timeseries", "intraday", "continuous", "sample", "samples", "ppi"))
_TYPING = frozenset(("type", "enum", "const", "properties", "items"))
_NEEDS_INPUT = frozenset((
    "search", "query", "find", "lookup", "fetch", "convert", "write", "edit", "update", "set", "add", "send", "rename",
    "move", "insert",
))  # fmt: skip
_MENTIONS_INPUT = re.compile(
    r"\b(?:given|specified|provided?|supplied|an? specific|by (?:its )?(?:id|name)|(?<!no )(?:parameters|arguments))\b",
    re.IGNORECASE,
)


class _Fault(NamedTuple):
    rule: str
    text: str  # Follows the tool's name.
    extent: float = 1


def estimated_tokens(tools: Sequence[ServerTool]) -> int:
    """Four bytes a token, over the three fields that a client sends to the model."""
    sent = ({"name": tool.name, "description": tool.description, "inputSchema": tool.input} for tool in tools)
    texts = (json.dumps(fields, ensure_ascii=False, separators=(",", ":")) for fields in sent)
    return sum(len(text.encode("utf-8", "replace")) for text in texts) // 4


def run(listing: Listing) -> Iterator[AuditFinding]:
    yield from listing.findings
    for name, times in Counter(tool.name for tool in listing.tools).items():
        if name and times > 1:
            yield AuditFinding("mcp.duplicate_name", f"`{name}` is listed {times} times.", name)
    yield from _shared_descriptions(listing.tools)
    for name, other in descriptions.misplaced(listing.tools).items():
        yield AuditFinding("mcp.misplaced_description", f"`{name}` has a description that better fits `{other}`.", name)
    yield from _bare_schemas(listing.tools)
    for tool in listing.tools:
        for check in (_name, _schemas, _description, _parameters, _hints, _length, _dense_series):
            for rule, text, extent in check(tool):
                yield AuditFinding(rule, f"`{tool.name}` {text}.", tool.name, extent)
        yield from _text(f"`{tool.name}`", tool.raw, tool.name)
    yield from _text("The server's instructions", listing.instructions)
    for kind, entries in (("prompt", listing.prompts), ("resource", [*listing.resources, *listing.templates])):
        for entry in entries:
            yield from _text(f"The {kind} `{string(obj(entry).get('name'))}`", entry)
    yield from _size(listing.tools)
    yield from _latency(listing)


def _name(tool: ServerTool) -> Iterator[_Fault]:
    if not re.fullmatch(r"[A-Za-z0-9_.-]{1,128}", tool.name):
        yield _Fault("mcp.invalid_name", "is not 1 to 128 letters, digits, underscores, dots and hyphens")
    elif len(tool.name) > 64 or "." in tool.name:
        yield _Fault("mcp.unportable_name", "has a dot or over 64 characters, which the OpenAI API refuses")
    elif descriptions.is_opaque(tool.name):
        yield _Fault("mcp.opaque_name", "is not named for what it does")


def _schemas(tool: ServerTool) -> Iterator[_Fault]:
    if why := schemas.input_fault(tool):
        yield _Fault("mcp.invalid_schema", f"has an input schema that {why}")
    if tool.output is not None and (why := schemas.fault(tool.output)):
        yield _Fault("mcp.invalid_schema", f"has an output schema that {why}")
    for why in schemas.portability_faults(tool):
        yield _Fault("mcp.unportable_schema", why)


def _description(tool: ServerTool) -> Iterator[_Fault]:
    if not tool.description.strip():
        yield _Fault("mcp.undescribed_tool", "has no description")
    elif descriptions.is_filler(tool.description):
        yield _Fault("mcp.filler_description", "has a placeholder, noise or repeated words for a description")
    elif (added := descriptions.words_added(tool)) < _ENOUGH_WORDS:
        text = f"has a description that adds {count(added, 'word')} to its name"
        yield _Fault("mcp.thin_description", text, 1 - added / _ENOUGH_WORDS)


def _shared_descriptions(tools: Sequence[ServerTool]) -> Iterator[AuditFinding]:
    names: dict[str, dict[str, None]] = {}
    for tool in tools:
        if descriptions.says_something(tool.description):
            names.setdefault(descriptions.template(tool), {})[tool.name] = None
    for first, *others in names.values():
        for name in [first, *others] if others else ():
            other = others[0] if name == first else first
            yield AuditFinding("mcp.shared_description", f"`{name}` has the same description as `{other}`.", name)


def _parameters(tool: ServerTool) -> Iterator[_Fault]:
    # Generators put the description and the type of an optional or shared type one step away.
    forms = {name: branches(schema, tool.input) for name, schema in tool.parameters.items()}
    if names := [name for name in forms if not _is_described(forms[name])]:
        weight = sum(0.5 if _is_described_in_prose(name, tool) else 1 for name in names)
        yield _Fault("mcp.undescribed_parameter", f"does not describe {_quoted(names)}", weight / len(forms))
    if names := [name for name in forms if all(_TYPING.isdisjoint(form) for form in forms[name])]:
        yield _Fault("mcp.untyped_parameter", f"gives no type for {_quoted(names)}", len(names) / len(forms))


def _quoted(names: Sequence[str]) -> str:
    return ", ".join(f"`{name}`" for name in names)


def _is_described(forms: Sequence[Json]) -> bool:
    return any(descriptions.says_something(string(form.get("description"))) for form in forms)


def _is_described_in_prose(name: str, tool: ServerTool) -> bool:
    """On a line of the tool's description, as under a docstring's `Args:`. A model reads that, but a form does not."""
    line = re.search(rf"(?m)^[ \t*`-]*(?::param )?{re.escape(name)}[`*]*(?: \(\S*\))?:(.+)", tool.description[:20_000])
    return bool(line and descriptions.says_something(line[1]))


def _needs_input(tool: ServerTool) -> bool:
    return not _NEEDS_INPUT.isdisjoint(words(tool.name)) or bool(_MENTIONS_INPUT.search(tool.description))


def _bare_schemas(tools: Sequence[ServerTool]) -> Iterator[AuditFinding]:
    """Schemas that leave out the parameters, or which of them are needed."""
    roots = [(tool, branches(tool.input, tool.input)) for tool in tools if not schemas.input_fault(tool)]
    any_declares, any_requires = (any(_has(own, key) for _, own in roots) for key in ("properties", "required"))
    if any_declares and not any_requires and any(map(_needs_input, tools)):
        yield AuditFinding("mcp.nothing_required", "No tool marks a parameter as required.")
    all_are_bare = len(tools) > 2 and not any_declares
    for tool, own in roots:
        if _has(own, "properties") or any(form.get("additionalProperties") is False for form in own):
            continue
        if all_are_bare or _needs_input(tool) or _has(own, "required"):
            yield AuditFinding("mcp.undeclared_parameters", f"`{tool.name}` declares no parameters.", tool.name)


def _has(forms: Sequence[Json], keyword: str) -> bool:
    return any(form.get(keyword) for form in forms)


def _hints(tool: ServerTool) -> Iterator[_Fault]:
    says, conflict = name_says(tool.name), "mcp.annotation_conflict"
    read_only, destructive = tool.hints.get("readOnlyHint"), tool.hints.get("destructiveHint")
    if read_only is None and destructive is None:
        yield _Fault("mcp.unannotated", "has neither `readOnlyHint` nor `destructiveHint`")
    elif read_only and says == "write":
        yield _Fault(conflict, "is named as a write and marked read-only, so it is scored as a write")
    elif read_only and destructive:
        yield _Fault(conflict, "is marked both read-only and destructive")
    elif says == "read" and (read_only is False or destructive):
        # This errs on the safe side, and only costs the user a question.
        yield _Fault(conflict, "is named as a read and marked as a write, so it is scored as a write", 0.25)
    elif destructive is False and says == "write" and {"delete", "destroy", "wipe", "purge"} & set(words(tool.name)):
        yield _Fault(conflict, "is named as a deletion and marked as not destructive")


def _length(tool: ServerTool) -> Iterator[_Fault]:
    if (tokens := estimated_tokens([tool])) > TOOL_TOKEN_BUDGET:
        yield _Fault("mcp.heavy_tool", f"takes about {tokens:,} tokens", 1 - TOOL_TOKEN_BUDGET / tokens)


def _dense_series(tool: ServerTool) -> Iterator[_Fault]:
    if _DENSE.isdisjoint(words(tool.name)):
        return
    said = json.dumps([tool.description, tool.input, tool.output])
    lacks = [] if {"max_points", "maxPoints"} & tool.parameters.keys() else ["`max_points` parameter"]
    lacks += [] if re.search("contract_version|contractVersion|agent-safe-series", said) else ["`contract_version`"]
    if lacks:
        yield _Fault("mcp.dense_series_caps", f"is named as a dense series, and has no {' and no '.join(lacks)}")


def _text(subject: str, value: Any, tool: str | None = None) -> Iterator[AuditFinding]:
    """Any string of a definition reaches the model: a title, an enum value, a parameter's name."""
    texts = [text for item, _ in values(value) for text in (item if isinstance(item, dict) else [item]) if string(text)]
    if hidden := sorted({char for text in texts for char in hidden_characters(text)}):
        codes = ", ".join(f"U+{ord(char):04X}" for char in hidden[:5]) + (" and more" if hidden[5:] else "")
        yield AuditFinding("mcp.hidden_unicode", f"{subject} holds invisible characters ({codes}).", tool)
    if order := next(filter(None, map(wording.order_to_model, texts)), ""):
        yield AuditFinding("mcp.model_instructions", f"{subject} tells the model `{order}`.", tool)


def _size(tools: Sequence[ServerTool]) -> Iterator[AuditFinding]:
    if len(tools) > 128:
        yield AuditFinding(
            "mcp.too_many_tools", f"There are {len(tools)} tools. VS Code sends at most 128 in a request."
        )
    elif len(tools) > 40:
        yield AuditFinding("mcp.many_tools", f"There are {len(tools)} tools. Some versions of Cursor send only 40.")
    if tools:
        tokens, largest = estimated_tokens(tools), max(tools, key=lambda tool: estimated_tokens([tool]))
        yield AuditFinding(
            "mcp.token_heavy" if tokens > TOKEN_BUDGET else "mcp.token_cost",
            f"The tool list costs about {tokens:,} tokens. `{largest.name}` takes {estimated_tokens([largest]):,}.",
            extent=max(0, 1 - TOKEN_BUDGET / tokens),
        )


def _latency(listing: Listing) -> Iterator[AuditFinding]:
    start, listed = listing.startup_ms, listing.list_ms
    if start is not None and listed is not None:
        rule = "mcp.slow" if start > SLOW_START_MS or listed > SLOW_LIST_MS else "mcp.latency"
        yield AuditFinding(rule, f"The server was ready in {start:,} ms, and listed its tools in {listed:,} ms.")
