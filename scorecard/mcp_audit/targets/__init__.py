"""From what the user named to something that can be started, asked or read."""

import os
import re
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from scorecard.base.errors import ScError
from scorecard.mcp_audit.model import Options, Target
from scorecard.mcp_audit.targets import config, node, python
from scorecard.mcp_audit.targets.command import from_command
from scorecard.mcp_audit.targets.github import from_github
from scorecard.mcp_audit.targets.manifests import read_json, read_manifest
from scorecard.mcp_audit.targets.saved import saved_lists

_NODE = (".js", ".mjs", ".cjs", ".ts", ".mts")
_DATA = (".json", ".jsonc", ".toml")
_LOOKS_LOCAL = re.compile(
    r"[.~/\\].*|[A-Za-z]:[/\\].*|[^@].*[/\\].*|[^@].*\.(?:[mc]?js|py|jsonc?|toml)(?:#.*)?", re.DOTALL
)


def resolve(subject: str, options: Options) -> Target:
    if options.args:
        _need_commands(options)
    if subject:
        target = _named(subject, options)
        if options.args and not target.argv:
            raise ScError(f"{subject} is not started, so it takes no arguments", "Remove what follows --.")
        target = target._replace(argv=target.argv + options.args)
    elif options.args:
        target = from_command(options.args)
    else:
        raise ScError("the target is empty", "Name a package, a path or a URL.")
    if target.url:
        _host(target.url)
    return target._replace(env={**target.env, **options.env}, headers={**target.headers, **options.headers})


def expand(subject: str) -> list[str]:
    """A config file stands for its servers. One that the user has switched off runs only when it is named."""
    if not (subject.endswith(_DATA) and os.path.isfile(subject) and (servers := config.entries(_read(Path(subject))))):
        return [subject]
    if names := [name for name, entry in servers.items() if config.is_enabled(entry)]:
        return [f"{subject}#{name}" for name in names]
    raise ScError(f"every server in {subject} is switched off", f"Name one, as in {subject}#{min(servers)}.")


def _need_commands(options: Options) -> None:
    if not options.commands:
        raise ScError(
            "this server does not run commands that its caller chooses, nor those in a config file",
            "Name a package, a project, a script or a URL. The operator can allow more with `serve --allow-commands`.",
        )


def _host(url: str) -> str:
    try:
        parts = urlsplit(url)
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0:
            return parts.hostname
    except ValueError:
        pass
    raise ScError(f"`{url}` is not an http or https URL", "Write it as https://HOST/PATH.")


def _named(subject: str, options: Options) -> Target:
    scheme, _, rest = subject.partition(":")
    if rest.startswith("//"):
        hosted = _host(subject) not in ("github.com", "www.github.com")
        return Target(subject.rstrip("/"), url=subject) if hosted else from_github(subject)
    if scheme == "github" and rest:
        return from_github(subject)
    if scheme in ("npm", "pypi") and rest:
        return node.from_registry(rest) if scheme == "npm" else python.from_registry(rest)
    # What is on disk comes first: a package of the same name would be a stranger's code.
    for path, entry in ((subject, ""), subject.rpartition("#")[::2]):
        if path and os.path.exists(os.path.expanduser(path)):
            return _local(Path(os.path.abspath(os.path.expanduser(path))), entry, options)
    if _LOOKS_LOCAL.fullmatch(subject):
        raise ScError(f"{subject} does not exist", "Check the path. Write npm:NAME or github:OWNER/REPO for those.")
    return python.from_registry(subject) if "==" in subject else node.from_registry(subject)


def _local(path: Path, entry: str, options: Options) -> Target:
    if path.is_dir():
        return _folder(path)
    if path.suffix == ".py":
        return python.from_file(path)
    if path.suffix in _NODE or path.resolve().suffix in _NODE:
        return node.from_file(path.resolve())
    if path.name in ("package.json", "pyproject.toml"):
        return _folder(path.parent)
    if path.suffix not in _DATA and path.is_file() and os.access(path, os.X_OK):
        _need_commands(options)
        return from_command([str(path)])
    return _data(path, entry, options)


def _folder(folder: Path) -> Target:
    """A Python project may keep a package.json for its tooling."""
    is_python = any((folder / name).is_file() for name in ("pyproject.toml", "requirements.txt", "server.py"))
    if (folder / "package.json").is_file():
        try:
            return node.from_folder(folder)
        except ScError:
            if not is_python:
                raise
    if is_python:
        return python.from_folder(folder)
    raise ScError(
        f"{folder} is neither a Node nor a Python project", "Give the command that starts it: `sc mcp -- go run .`"
    )


def _read(path: Path) -> Any:
    return read_manifest(path) if path.suffix == ".toml" else read_json(path)


def _data(path: Path, entry: str, options: Options) -> Target:
    content = _read(path)
    if servers := config.entries(content):
        _need_commands(options)  # Also for a URL: an entry can put the operator's variables in its headers.
        return config.from_entry(path, servers, entry)
    lists = saved_lists(content)
    if lists is None:
        raise ScError(
            f"{path} is neither a client's config nor a saved tool list",
            "A config has `mcpServers` or `servers`. A saved list has `tools`.",
        )
    return Target(path.name, saved=lists, source=path)
