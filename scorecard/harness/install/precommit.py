"""Adding the gate to the config of pre-commit or prek."""

import json
from functools import reduce
from importlib import metadata
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import yaml

from scorecard.base.errors import ScError
from scorecard.base.files import text_of
from scorecard.base.shapes import Table, obj, seq
from scorecard.formats import yaml_edit
from scorecard.harness.install.wanted import COMMIT_STAGES, PROGRAM, Wanted

FILE_NAME = ".pre-commit-config.yaml"

# In prek's order of precedence, each with the table that holds the config.
_FILES = (
    ("prek.toml", ""),
    (FILE_NAME, ""),
    (".pre-commit-config.yml", ""),
    ("pyproject.toml", "tool.prek"),
    ("Cargo.toml", "package.metadata.prek"),
    ("Cargo.toml", "workspace.metadata.prek"),
)
_LOCAL_HOOKS = {
    "sc": ("Scorecard", "hook"),
    "sc-quick": ("Scorecard (no tests)", "hook --quick"),
    "sc-fix": ("Scorecard (fix, then judge)", "hook --fix"),
}


def config_file(root: Path) -> tuple[str, str] | None:
    """The config that is in use, and the dotted name of its table there."""
    for name, table in _FILES:
        if (root / name).is_file() and (not table or f"[{table}" in text_of((root / name).read_bytes())):
            return name, table
    return None


def installed_from() -> tuple[str, str] | None:
    """The git repository and commit that this installation came from, if others can install from there too."""
    origin = json.loads(metadata.distribution("scorecard-gate").read_text("direct_url.json") or "{}")
    source, url = origin.get("vcs_info", {}), urlsplit(origin.get("url", ""))
    if source.get("vcs") != "git" or url.password or url.scheme == "file":
        return None
    return origin["url"], source["commit_id"]


def entry(hook: str, source: tuple[str, str] | None) -> Table:
    """An item of `repos`: pinned to a repository and revision, or else calling the installed command."""
    if source:
        return {"repo": source[0], "rev": source[1], "hooks": [{"id": hook}]}
    name, words = _LOCAL_HOOKS[hook]
    command = f"sh -c 'exec {PROGRAM} {words} \"$@\"' --"
    settings = {"language": "system", "pass_filenames": False, "always_run": True, "require_serial": True}
    settings["verbose"] = True  # Or the manager hides what a passing run says is advisory.
    stages = [*COMMIT_STAGES, "pre-push", "manual"]
    return {"repo": "local", "hooks": [{"id": hook, "name": name, "entry": command, **settings, "stages": stages}]}


def item_for(wanted: Wanted) -> Table:
    item = entry("sc-fix" if wanted.fix else "sc-quick" if wanted.quick else "sc", wanted.source)
    hooks = item["hooks"]
    if wanted.quick:
        hooks[0]["stages"] = list(COMMIT_STAGES)
        hooks.append(entry("sc", wanted.source)["hooks"][0] | {"stages": ["pre-push"]})
    for hook in hooks:
        quick = ["--quick"] if wanted.quick and hook["id"] == "sc-fix" else []
        if arguments := quick + wanted.arguments:
            hook["args"] = arguments
    return item


def with_hook(data: bytes, item: Table, name: str = FILE_NAME, table: str = "") -> bytes:
    """The config with `item` as its last repository; the same bytes if it runs the gate already."""
    try:
        edited = _in_toml(data, item, table) if name.endswith(".toml") else _in_yaml(data, item)
    except yaml_edit.ERRORS as error:
        reason = " ".join(str(error).split())
        fix = f"It was left as it is. Correct it, or add this under `repos` yourself:\n{yaml_edit.dump([item], 2)}"
        raise ScError(f"{name} is not a pre-commit config that can be edited: {reason}", fix) from None
    return data if edited is None else edited.encode("utf-8-sig" if data.startswith(b"\xef\xbb\xbf") else "utf-8")


def _has_gate(config: Any) -> bool:
    return any(hook["id"] in _LOCAL_HOOKS for repo in config.get("repos") or [] for hook in repo.get("hooks") or [])


def _in_yaml(data: bytes, item: Table) -> str | None:
    text = yaml_edit.decoded(data)
    config = yaml.safe_load(text) or {}
    if _has_gate(config):
        return None
    text = yaml_edit.with_added(text, ["repos"], [item])
    # pre-commit.ci has none of the project's environment, so the gate could only fail there.
    skipped = [hook["id"] for hook in item["hooks"] if hook["id"] not in seq(obj(config, "ci").get("skip"))]
    return yaml_edit.with_added(text, ["ci", "skip"], skipped) if skipped else text


def _in_toml(data: bytes, item: Table, table: str) -> str | None:
    import tomlkit

    text = data.decode("utf-8-sig")
    document = tomlkit.parse(text)
    config: Any = reduce(lambda outer, key: outer[key], filter(None, table.split(".")), document)
    if _has_gate(config):
        return None
    if isinstance(config.get("repos"), tomlkit.items.Array):
        config["repos"].append(item)
        return tomlkit.dumps(document)
    # TOML lets a later header add to an array of tables, so nothing that is there has to move.
    added: Table = {"repos": [item]}
    for key in reversed(list(filter(None, table.split(".")))):
        added = {key: added}
    text += ("\n" + tomlkit.dumps(added)).replace("\n", "\r\n" if "\r\n" in text else "\n")
    tomlkit.parse(text)
    return text
