"""Reading a listed tool, and telling whether it writes."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any, Literal

from scorecard.base.shapes import obj, string
from scorecard.mcp_audit.model import ServerTool

MAX_DEPTH = 64
MAX_VALUES = 20_000


def _set(text: str) -> frozenset[str]:
    return frozenset(text.split())


# Verbs that are as often nouns: exchange_rate, commit_history.
_WRITE_OR_NOUN = _set("post exchange patch import grant resume commit merge push upload edit move deploy install drop")
_WRITE = _WRITE_OR_NOUN | _set(
    "set update delete create pause enable disable cancel publish send remove add insert put revoke authorize reset "
    "clear forget destroy wipe logout signout sign_out log_intake log_water bulk_log remember undo snooze dismiss "
    "reimport write overwrite rename modify upsert append replace save purge erase truncate uninstall kill terminate "
    "toggle approve reject unsubscribe"
)
# "list_add_item" adds to a list; "get_delete_status" deletes nothing.
_READ_OR_NOUN = _set("list search query view check count preview find lookup read")
_READ = _READ_OR_NOUN | _set("get fetch describe show retrieve inspect")
# These count only in a name with none of the verbs above, because each is often a noun: archive_list_items.
_WRITE_IF_ALONE = _set(
    "fork clone copy archive close reopen lock unlock assign unassign invite ban kick star unstar "
    "follow unfollow subscribe transfer pay refund charge buy sell submit reply forward share schedule "
    "start stop restart reboot shutdown run execute exec apply revert rollback rebase checkout restore migrate "
    "provision rotate register unregister attach detach trigger dispatch mark sync flush prune store"
)
_REPORTS = _set("status state history info details time date price log logs stats summary result results url")
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|[0-9]+")
_PHRASE = re.compile(r"\b(sign out|log intake|log water|bulk log)\b")


def read_tool(entry: Any) -> ServerTool:
    raw = obj(entry)
    oversize = any(depth > MAX_DEPTH or count > MAX_VALUES for count, (_, depth) in enumerate(values(raw)))
    name, description = string(raw.get("name")), string(raw.get("description"))
    hints = {key: value for key, value in obj(raw.get("annotations")).items() if isinstance(value, bool)}
    if oversize:
        raw = {"name": name, "description": description}
    return ServerTool(name, description, raw.get("inputSchema"), raw.get("outputSchema"), hints, raw, oversize)


def values(root: Any) -> Iterator[tuple[Any, int]]:
    """Every value inside a JSON value, with its depth. No recursion: the server chooses the depth."""
    pending = [(root, 0)]
    while pending:
        value, depth = pending.pop()
        yield value, depth
        if isinstance(value, dict | list):
            pending.extend((child, depth + 1) for child in (value.values() if isinstance(value, dict) else value))


def words(name: str) -> list[str]:
    """The lower-case words of a name in snake, kebab, dotted or camel case."""
    return _PHRASE.sub(lambda phrase: phrase[0].replace(" ", "_"), " ".join(_WORD.findall(name)).lower()).split()


def name_says(name: str) -> Literal["write", "maybe", "read", "nothing"]:
    """The first verb of a name decides, unless a second is joined to it: get_or_create_user."""
    parts = words(name)
    verbs = [word for word in parts if word in _WRITE or word in _READ]
    if not verbs:
        return "nothing" if _WRITE_IF_ALONE.isdisjoint(parts[:2]) or parts[-1] in _REPORTS else "maybe"
    if any(a in ("and", "or", "then") and b in _WRITE for a, b in pairwise(parts)):
        return "write"
    if verbs[0] in _WRITE_OR_NOUN:
        return "read" if parts[-1] == "get" else "maybe"
    if verbs[0] in _WRITE:
        return "write"
    if len(parts) > 1 and verbs == parts[-1:] and verbs[0] in _READ_OR_NOUN:  # run_query, mark_read
        return "nothing"
    later = _WRITE.intersection(verbs) - _WRITE_OR_NOUN
    return "maybe" if later and (verbs[0] in _READ_OR_NOUN or parts[-1] in later - {"set", "update"}) else "read"


def is_annotated_as_write(tool: ServerTool) -> bool:
    read_only = tool.hints.get("readOnlyHint")
    return read_only is False or (not read_only and tool.hints.get("destructiveHint", False))


def writes(tool: ServerTool) -> bool:
    """A server is believed when it admits to writing. Its claim to be read-only does not outweigh a plain verb."""
    says = name_says(tool.name)
    if says == "write" or is_annotated_as_write(tool):
        return True
    if says == "read" or tool.hints.get("readOnlyHint"):
        return False
    return says == "maybe" or _opens_with_write_verb(tool.description)


def _opens_with_write_verb(description: str) -> bool:
    """As in "Deletes a row", for a tool whose name has no verb that is known here."""
    verb = "".join(description.lower().split(maxsplit=1)[:1])
    return not _WRITE.isdisjoint({verb, verb.removesuffix("s"), verb.removesuffix("es"), re.sub("ies$", "y", verb)})


def has_suffix(tool: ServerTool, suffix: str) -> bool:
    return tool.name == suffix or tool.name.endswith(f"_{suffix}")


def manifest_tools(tools: Sequence[ServerTool]) -> list[ServerTool]:
    return [tool for tool in tools if has_suffix(tool, "agent_manifest")]


def safe_to_call(tool: ServerTool) -> bool:
    return not writes(tool) and not tool.hints.get("destructiveHint")
