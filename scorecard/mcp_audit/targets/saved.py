"""A saved answer to `tools/list`, which is audited without running anything."""

from typing import Any

from scorecard.base.errors import ScError
from scorecard.base.shapes import obj, seq, string
from scorecard.mcp_audit.model import Json, Listing
from scorecard.mcp_audit.tools import read_tool


def saved_lists(content: Any) -> Json | None:
    """An array of tools, a result that holds one, or the whole JSON-RPC reply."""
    lists = {"tools": content} if isinstance(content, list) else obj(obj(content).get("result", content))
    return lists if isinstance(lists.get("tools"), list) else None


def read_listing(lists: Json) -> Listing:
    if lists.get("nextCursor") is not None:
        raise ScError("the saved list is one page of several", "Join the pages' tools, and remove `nextCursor`.")
    info = obj(lists.get("serverInfo"))
    return Listing(
        tools=[read_tool(entry) for entry in lists["tools"]],
        resources=seq(lists.get("resources")),
        templates=seq(lists.get("resourceTemplates")),
        prompts=seq(lists.get("prompts")),
        name=string(info.get("name")),
        version=string(info.get("version")),
        instructions=string(lists.get("instructions")),
    )
