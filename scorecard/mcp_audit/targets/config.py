"""A server as an entry of a client's config file."""

import os
import re
from pathlib import Path
from typing import Any

from scorecard.base.errors import ScError
from scorecard.base.shapes import obj, seq, string
from scorecard.mcp_audit.model import Json, Target
from scorecard.mcp_audit.targets.command import from_command

_TABLES = ("mcpServers", "servers", "mcp_servers", "context_servers")
_VARIABLE = re.compile(r"(?:\$\{(?:env:)?|\{env:)([^}:]+(?::(?!-)[^}]*)?)(?::-([^}]*))?\}")


def entries(config: Any) -> dict[str, Json]:
    """The servers of Claude, Cursor, VS Code, Windsurf, Gemini CLI, Codex, Zed and OpenCode, by name."""
    nested = obj(obj(config).get("mcp"))
    tables = [*(obj(obj(config).get(key)) for key in _TABLES), obj(nested.get("servers")) or nested]
    found = {name: entry for table in tables for name, entry in table.items() if isinstance(entry, dict)}
    return found or _bare_entries(obj(config))


def _bare_entries(config: Json) -> dict[str, Json]:
    """A plugin's .mcp.json may hold its servers with no table around them."""
    return config if all({"command", "url"} & obj(entry).keys() for entry in config.values()) else {}


def is_enabled(entry: Json) -> bool:
    return entry.get("disabled") is not True and entry.get("enabled") is not False


def from_entry(path: Path, servers: dict[str, Json], name: str) -> Target:
    if not name and len(servers) == 1:
        name = next(iter(servers))
    if name not in servers:
        raise ScError(
            f"{path} has {f'no server `{name}`' if name else 'several servers'}. Choose from: {', '.join(servers)}",
            f"Write {path.name}#NAME, or rank them all with `sc mcp compare {path.name}`.",
        )
    entry = servers[name]
    if re.search(r"(?<!\\)\\(?:x00|ud[89a-f]|ufffd)", ascii(entry)):  # A NUL, half a pair, or an undecoded byte.
        raise ScError(f"the server `{name}` in {path} has a character that is not text", "Save the file as UTF-8.")
    # .vscode/mcp.json and its like belong to the project above them.
    workspace = (
        path.parent.parent if path.parent.name in (".vscode", ".cursor", ".codex", ".gemini", ".zed") else path.parent
    )

    def expand(value: Any) -> str:
        text = str(value).lower() if isinstance(value, bool) else str(value)
        if path.parent.name == ".gemini":  # Only Gemini CLI takes a name without braces.
            text = re.sub(r"\$([A-Za-z_]\w*)", r"${\1}", text)
        return _VARIABLE.sub(lambda match: _variable(match, workspace, name), text)

    def table(*keys: str) -> dict[str, str]:
        return {key: expand(value) for one in keys for key, value in obj(entry.get(one)).items() if value is not None}

    if url := entry.get("url") or entry.get("serverUrl") or entry.get("httpUrl"):
        headers = table("headers", "http_headers") | _forwarded(table("env_http_headers"))
        if variable := string(entry.get("bearer_token_env_var")):
            headers["Authorization"] = expand(f"Bearer ${{{variable}}}")
        return Target(name, url=expand(url), headers=headers, source=path)
    argv = [expand(word) for word in _argv(entry)]
    if not argv:
        raise ScError(f"the server `{name}` in {path} has no `command` and no `url`", "Add one.")
    target = from_command(argv, workspace / expand(entry.get("cwd") or "."))
    env = _forwarded({variable: variable for variable in map(string, seq(entry.get("env_vars")))})
    return target._replace(name=name, env=env | table("env", "environment"), source=path)


def _forwarded(variables: dict[str, str]) -> dict[str, str]:
    """Codex names the variables whose values it passes on, if they are set."""
    return {key: os.environ[variable] for key, variable in variables.items() if variable in os.environ}


def _argv(entry: Json) -> list[Any]:
    command = entry.get("command")
    if isinstance(command, dict):
        return _argv({"command": command.get("path"), "args": command.get("args")})
    return [*(seq(command) or [command]), *seq(entry.get("args"))] if command else []


def _variable(match: re.Match[str], workspace: Path, server: str) -> str:
    known = dict.fromkeys(("workspaceFolder", "CLAUDE_PROJECT_DIR", "CLAUDE_PLUGIN_ROOT"), str(workspace))
    known |= {"userHome": str(Path.home()), "workspaceFolderBasename": workspace.resolve().name}
    known |= dict.fromkeys(("pathSeparator", "/"), os.sep)
    value = os.environ.get(match[1]) or known.get(match[1], match[2])
    if value is None and match[1] not in os.environ:
        raise ScError(
            f"the server `{server}` needs {match[0]}, which has no value here",
            f"Set it, as in `env '{match[1]}=VALUE' sc mcp ...`. A made-up value is often enough to list tools.",
        )
    return value or ""
