"""Credentials in harness files. Only where they are is ever reported, never their value."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from scorecard.base.shapes import obj
from scorecard.formats.documents import json_of, toml_of
from scorecard.harness.artifacts import Artifact
from scorecard.harness.walk import Files
from scorecard.secrets.scan import scan
from scorecard.secrets.stand_ins import is_placeholder
from scorecard.secrets.values import is_random

_SECRET_WORD = re.compile(r"(?:token|key|secret|password|passwd|auth|apikey|authorization|pat)s?")
# MAX_TOKENS, KEY_FILE and AUTH_MODE say something about a credential without holding it.
_ABOUT = re.compile(
    r"(?:max|num|public) .*|.* (?:file|path|dir|url|uri|endpoint|host|type|mode|method|var|limit|enabled|header)"
)
_REFERENCE = re.compile(
    r"\$\{(?:(?:env|input|localEnv):)?[A-Za-z_][\w.-]*(?::?-|:?\?[^}]*)?\}|\$\{\{[^}]*\}\}|\{(?:env|file):[^}]+\}"
    r"|(?:^|(?<=\s))(?:\$[A-Z_][A-Z\d_]*|%[A-Z_]+%|op://.+)$"
)
_URL_PASSWORD = re.compile(r"://[^\s/:@]*:([^\s/@]+)@")
_BEARER = re.compile(r"\b(?:Bearer|Basic) +(\S{8,})$")
_PLACEHOLDER = re.compile(r"[<{[$%]|your|example|placeholder|change.?me|^[x*._-]+$|^pass(?:word)?$", re.I)
# harness-score knows these shapes, which are wider than the engine's. Its users must lose none of them.
_LOOSE = {
    "id": "api_key",
    "description": "API key",
    "regex": r"\b(?:sk-(?:[a-z]+\d*-)*|sk_test_|gh[pousr]_)(?P<secret>[A-Za-z0-9_-]{16,})",
}
_SERVER_KEYS = ("mcpServers", "servers", "mcp_servers")


class Leak(NamedTuple):
    kind: str
    line: int | None
    by_name: bool = False  # Only the name that it is assigned to gives it away.


def leaks(files: Files, path: str) -> list[Leak]:
    """What the gate's secrets engine finds in a file, however large."""
    data = files.read_bytes(path) or b""
    hits = scan(path, data)
    if re.search(rb"sk-|sk_test_|gh[pousr]_", data):
        lines = {hit.line for hit in hits if hit.kind != "generic"}
        loose = (hit for hit in scan(path, data, [_LOOSE]) if hit.kind == _LOOSE["id"] and hit.line not in lines)
        hits += [hit for hit in loose if is_random(hit.value) and not is_placeholder(hit.value)]
    return [Leak(hit.description, hit.line, hit.kind == "generic") for hit in hits]


def mcp_document(config: Artifact) -> Any:
    if config.shape.endswith(".toml"):
        return toml_of(config.text)
    return json_of(config.text, comments=".vscode/" in config.shape or ".gemini/" in config.shape)


def mcp_servers(config: Artifact) -> Any:
    """The part of a config that defines servers: None when it does not parse, and empty when it defines none."""
    document = mcp_document(config)
    if not isinstance(document, dict):
        return None
    found = {key: document[key] for key in _SERVER_KEYS if document.get(key)}
    shared_file = config.shape.endswith(("config.toml", "settings.json"))
    return found if shared_file else {key: value for key, value in document.items() if value and key != "inputs"}


def _is_credential(key: str) -> bool:
    parts = re.sub(r"(?<=[a-z\d])(?=[A-Z])|[_\s-]+", " ", key).lower().split()
    return any(map(_SECRET_WORD.fullmatch, parts)) and not _ABOUT.fullmatch(" ".join(parts))


def _settings(value: Any) -> Iterator[tuple[str, str]]:
    """Every name and value that a config passes: in a map, as `--flag value`, `NAME=value` or `Header: value`."""
    pending = [("", value)]
    while pending:
        key, node = pending.pop()
        if isinstance(node, dict):
            if key not in ("env_http_headers", "inputs"):  # These hold names of variables.
                pending += [(name, item) for name, item in obj(node).items()]
        elif isinstance(node, list):
            for before, item in zip(["", *node], node, strict=False):
                is_value = re.fullmatch(r"--[\w-]+", str(before)) and not str(item).startswith("-")
                pending.append((before if is_value else key, item))
        elif node is not None and not isinstance(node, bool):
            yield key, str(node)
            yield from (
                re.findall(r"(?:^|[?&;])([\w-]+)(?:=|: *(?!//))([^&;]+)", str(node)) if key != "description" else ()
            )


def literal_settings(servers: Any) -> list[str]:
    """The names of the credentials that are written out."""
    return sorted(
        {
            key
            for key, value in _settings(servers)
            if value.strip().lower() not in ("", "true", "false")
            and not _REFERENCE.search(value)
            and _is_credential(key)
        }
    )


def written_out(servers: Any) -> list[Leak]:
    """Values that are credentials by their place, whatever they look like."""
    return [
        Leak(kind, None)
        for _, value in _settings(servers)
        for kind, pattern in (("Password in a URL", _URL_PASSWORD), ("Authorization value", _BEARER))
        if (match := pattern.search(value)) and not _PLACEHOLDER.search(match[1])
    ]
