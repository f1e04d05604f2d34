"""The ten checks of the convention score, which is mcp-scorecard's."""

import math
import os
import re
from collections.abc import Callable, Sequence
from pathlib import Path

from scorecard.base.shapes import obj, string
from scorecard.mcp_audit.checks import schemas, smoke, wording
from scorecard.mcp_audit.checks.descriptions import is_filler, length
from scorecard.mcp_audit.model import Listing, Rating, ServerTool
from scorecard.mcp_audit.probe.session import MANIFEST_LISTS
from scorecard.mcp_audit.tools import has_suffix, manifest_tools, writes

_SNAKE = re.compile(r"[a-z][a-z0-9_]*")
_DISCOVERY = ("agent_manifest", "data_inventory", "capabilities", "connection_status")


def round_half_up(value: float) -> int:
    return math.floor(value + 0.5)


def _share(good: int, of: int) -> int:
    return round_half_up(good / of * 10) if of else 10


def schema_validity(tools: Sequence[ServerTool]) -> Rating:
    faults = [f"The input schema of `{tool.name}` {why}." for tool in tools if (why := schemas.input_fault(tool))]
    valid = len(tools) - len(faults)
    fix = "Give every tool an input schema of type object that is valid in its dialect (2020-12 unless declared)."
    return Rating(_share(valid, len(tools)), f"{valid} of {len(tools)} input schemas are valid.", faults, fix)


def tool_naming(tools: Sequence[ServerTool]) -> Rating:
    offenders = [f"`{tool.name}` is not snake_case." for tool in tools if not _SNAKE.fullmatch(tool.name)]
    fix = "Name every tool in snake_case with one prefix, such as `acme_list_orders`."
    if offenders:
        summary = f"{len(offenders)} of {len(tools)} names are not snake_case."
        return Rating(4 if len(offenders) < len(tools) / 3 else 0, summary, offenders, fix)
    prefix = os.path.commonprefix([tool.name for tool in tools]).rpartition("_")[0]  # noqa: RUF071 (not paths)
    if prefix:
        return Rating(10, f"All names are snake_case and start with `{prefix}_`.")
    return Rating(7, "All names are snake_case, but they share no prefix.", (), fix)


def privacy_modes(tools: Sequence[ServerTool]) -> Rating:
    if any({"privacy_mode", "privacyMode"} & tool.parameters.keys() for tool in tools):
        return Rating(10, "A tool takes a `privacy_mode` parameter.")
    described = sum(wording.documents_modes(tool.description) for tool in tools)
    personal = [f"`{tool.name}`" for tool in tools if not writes(tool) and wording.is_about_people(tool)]
    fix = f"Add a `privacy_mode` parameter (summary, structured or raw) to tools such as {', '.join(personal[:3])}."
    return Rating(
        7 if described >= 3 else 4 if described else 0,
        f"No tool takes `privacy_mode`, and {described} of {len(tools)} descriptions offer a choice of modes.",
        fix=fix if personal else "",
    )


def mutation_gating(tools: Sequence[ServerTool]) -> Rating:
    writers = [tool for tool in tools if writes(tool)]
    ungated = [f"`{tool.name}` documents no gate." for tool in writers if not wording.documents_gate(tool.description)]
    gated = len(writers) - len(ungated)
    return Rating(
        _share(gated, len(writers)),
        f"{gated} of {len(writers)} write tools document a gate." if writers else "No tool writes, by name or hint.",
        ungated,
        'Gate each write, and say so in its description: "Ask the user first", "Gated by ..." or a dry-run.',
    )


def agent_manifest(listing: Listing) -> Rating:
    fix = "Add a read-only `PREFIX_agent_manifest` tool that returns `recommended_first_calls` and `standard_tools`."
    if not manifest_tools(listing.tools):
        return Rating(0, "There is no manifest tool.", (), fix)
    if listing.manifest.problem:
        return Rating(3, f"The manifest tool {listing.manifest.problem}.", (), fix)
    filled = listing.manifest.filled
    missing = [f"`{name}` is missing or empty." for name in MANIFEST_LISTS if name not in filled]
    return Rating((3, 7, 10)[len(filled)], f"The manifest fills {len(filled)} of its 2 lists.", missing, fix)


def resources(listing: Listing) -> Rating:
    number = sum(not is_filler(string(obj(entry).get("description"))) for entry in listing.resources)
    fix = "Offer three or more resources, such as a usage guide, a data dictionary and examples."
    return Rating(10 if number >= 3 else 5 if number else 0, f"Resources listed: {number}.", (), fix)


def tool_descriptions(tools: Sequence[ServerTool]) -> Rating:
    """One long description cannot make up for missing ones: the mean's points are shared out among the tools."""
    lengths = [length(tool.description) for tool in tools if tool.description.strip()]
    mean = sum(lengths) / len(tools)
    points = 10 if mean >= 60 else 5 if mean >= 30 else 0
    details = [f"`{tool.name}` has no description." for tool in tools if not tool.description.strip()]
    details += [
        f"`{tool.name}` has under 60 characters." for tool in tools if 0 < length(tool.description.strip()) < 60
    ]
    return Rating(
        points * len(lengths) // len(tools),
        f"{len(lengths)} of {len(tools)} tools are described, in {int(mean)} characters on average.",
        details if points < 10 or len(lengths) < len(tools) else (),
        "Say of every tool what it does, when to use it and what it returns, in 60 characters or more.",
    )


def annotations(tools: Sequence[ServerTool]) -> Rating:
    readers = [tool for tool in tools if not writes(tool)]
    bare = [f"`{tool.name}` has no `readOnlyHint`." for tool in readers if not tool.hints.get("readOnlyHint")]
    marked = len(readers) - len(bare)
    return Rating(
        _share(marked, len(readers)),
        f"{marked} of {len(readers)} read tools are marked read-only." if readers else "Every tool writes.",
        bare,
        "Set `annotations.readOnlyHint` on every tool: true if it changes nothing, and false if it does.",
    )


def manifest_discoverability(tools: Sequence[ServerTool]) -> Rating:
    present = [suffix for suffix in _DISCOVERY if any(has_suffix(tool, suffix) for tool in tools)]
    return Rating(
        10 if len(present) >= 2 else 7 if present else 0,
        f"{len(present)} of the 4 discovery tools are present.",
        fix=f"Offer two of {', '.join(f'`PREFIX_{suffix}`' for suffix in _DISCOVERY)}.",
    )


def _less_filler(rating: Rating, tools: Sequence[ServerTool]) -> Rating:
    """A tool whose description is filler earns nothing: a check keeps only the other tools' share of its points."""
    filler = [f"`{tool.name}` has filler for a description." for tool in tools if is_filler(tool.description)]
    if not filler or not rating.score:
        return rating
    return Rating(
        rating.score * (len(tools) - len(filler)) // len(tools),
        f"{rating.summary} {len(filler)} of {len(tools)} tools earn nothing, as their descriptions are filler.",
        [*filler, *rating.details],
        "Replace the filler: say what each tool does and when to use it.",
    )


def run(listing: Listing, package: Path | None) -> dict[str, Rating]:
    def of_tools(check: Callable[[Sequence[ServerTool]], Rating]) -> Rating:
        if not listing.tools:
            return Rating(0, "The server lists no tools.", (), "Offer a tool.")
        return _less_filler(check(listing.tools), listing.tools)

    return {
        "schema_validity": of_tools(schema_validity),
        "tool_naming": of_tools(tool_naming),
        "privacy_modes": of_tools(privacy_modes),
        "mutation_gating": of_tools(mutation_gating),
        "agent_manifest": _less_filler(agent_manifest(listing), listing.tools),
        "smoke_test": smoke.smoke_test(package),
        "resources": resources(listing),
        "tool_descriptions": of_tools(tool_descriptions),
        "annotations": of_tools(annotations),
        "manifest_discoverability": of_tools(manifest_discoverability),
    }
