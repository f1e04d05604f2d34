"""Adding the server to agents' config files. All that a file held stays, byte for byte."""

import json
import os
import re
import shutil
import sys
import tomllib
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from scorecard.agents.skills import SetupResult
from scorecard.base.errors import ScError
from scorecard.base.files import write_atomically
from scorecard.formats.json_edit import with_added

_BOM = "\ufeff"


class Format(NamedTuple):
    table: str
    parse: Callable[[str], Any]
    insert: Callable[[str, dict[str, Any]], str]
    entry: dict[str, Any]


def server_program() -> str:
    """The `sc-mcp` that was installed with this `sc`: an agent may not have our PATH."""
    beside = os.pathsep.join(os.path.dirname(os.path.abspath(path)) for path in (sys.argv[0], sys.executable))
    found = shutil.which("sc-mcp", path=beside) or shutil.which("sc-mcp")
    if found is None:
        raise ScError("sc-mcp is not installed", "Install Scorecard again, with its extra `[mcp]`.")
    return os.path.abspath(found)


def register(file: Path, program: str) -> SetupResult:
    kind = _TOML if file.suffix == ".toml" else _JSON
    try:
        text = file.read_bytes().decode("utf-8") if file.exists() else ""
        body = text.removeprefix(_BOM)
        before = kind.parse(body) if body.strip() else {}
        servers = before.get(kind.table, {}) if isinstance(before, dict) else None
        if not isinstance(servers, dict):
            raise ValueError(f"it has no table where {kind.table} belongs")
        if "sc" in servers:
            ours = isinstance(servers["sc"], dict) and servers["sc"].get("command") == program
            note = f"its server `sc` is not {program}; remove that entry and run this again to use ours"
            return SetupResult("current", str(file)) if ours else SetupResult("kept", str(file), note)
        entry = {"command": program, **kind.entry}
        edited = kind.insert(body, entry)
        if kind.parse(edited) != before | {kind.table: servers | {"sc": entry}}:
            raise ValueError("the entry could not be added without changing something else")
        if file.exists() and not os.access(file, os.W_OK):
            return SetupResult("failed", str(file), "it is read-only, and was left alone")
        write_atomically(file, (text.removesuffix(body) + edited).encode())
    except (ValueError, RecursionError) as error:
        return SetupResult(
            "failed", str(file), f"left alone, since it cannot be read as {file.suffix[1:].upper()}: {error}"
        )
    except OSError as error:
        return SetupResult("failed", str(file), f"{error.strerror}. Check the path and its permissions.")
    return SetupResult("added", str(file))


def _into_json(text: str, entry: dict[str, Any]) -> str:
    return with_added(text, ("mcpServers", "sc"), entry)


def _into_toml(text: str, entry: dict[str, Any]) -> str:
    import tomlkit

    document = tomlkit.parse(text)
    if "mcp_servers" not in document:
        document["mcp_servers"] = tomlkit.table(is_super_table=True)
    servers: Any = document["mcp_servers"]
    servers["sc"] = entry
    edited = tomlkit.dumps(document)
    return re.sub(r"\r?\n", "\r\n", edited) if text.count("\r\n") == text.count("\n") > 0 else edited


_JSON = Format("mcpServers", json.loads, _into_json, {"args": []})
_TOML = Format("mcp_servers", tomllib.loads, _into_toml, {"enabled": True})
