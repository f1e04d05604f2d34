"""Harness files from outside the repository: the user's, and those of extra roots."""

import os
from collections.abc import Iterator
from typing import NamedTuple

from scorecard.base.shapes import obj
from scorecard.formats.documents import items, json_of
from scorecard.harness import artifacts
from scorecard.harness.artifacts import Artifact
from scorecard.harness.homes import MOVED_BY, place
from scorecard.harness.walk import OVERLAY, Files, Reason

_SAME_PLACE = (
    ".cursor/rules .cursor/skills .cursor/commands .cursor/agents .cursor/mcp.json .cursor/hooks.json .claude/skills "
    ".claude/commands .claude/agents .claude/rules .claude/settings.json .claude/CLAUDE.md .agents/skills "
    ".agents/rules .agents/workflows .agent/rules .agent/workflows .gemini/rules .windsurf/rules .windsurf/workflows "
    ".continue/rules .continue/prompts .zed/commands .mcp.json .codex/hooks.json .codex/config.toml .codex/prompts "
    ".codex/agents"
)
# Each path below the home folder, and where it would stand in a repository. Of two for one place, the last wins.
_USER = {path: path for path in _SAME_PLACE.split()} | {
    ".codex/skills": ".agents/skills",
    ".junie/AGENTS.md": "AGENTS.md",
    ".agents/AGENTS.md": "AGENTS.md",
    ".codex/AGENTS.md": "AGENTS.md",
    "Cline/Rules": ".clinerules",
    "Documents/Cline/Rules": ".clinerules",
    ".codeium/windsurf/memories/global_rules.md": ".windsurf/rules/global_rules.md",
    ".codeium/windsurf/mcp_config.json": ".agents/mcp_config.json",
}
_CLAUDE = ".claude/"
_INSTALLED = "plugins/installed_plugins.json"
_PLUGIN_PARTS = (".claude-plugin", "skills", "commands", "agents", "hooks", "SKILL.md")


class Overlay(NamedTuple):
    scope: str
    root: str
    artifacts: list[Artifact]
    scans: list[Files]

    @property
    def reasons(self) -> list[Reason]:
        found = (reason for scan in self.scans for reason in scan.reasons)
        return [reason._replace(path=f"{self.scope}:{reason.path or '.'}") for reason in found]


def extra(scope: str, root: str) -> Overlay:
    files = Files(root, limits=OVERLAY)
    return Overlay(scope, os.path.abspath(root), artifacts.discover(files), [files])


def user() -> Overlay:
    home = os.path.expanduser("~")
    config = os.environ.get("XDG_CONFIG_HOME") or os.path.join(home, ".config")
    overlay = Overlay("user", home, [], [])
    moved = {folder: str(place(folder)) for folder, variable in MOVED_BY.items() if os.environ.get(variable)}
    usual = {path: shape for path, shape in _USER.items() if path.partition("/")[0] not in moved}
    files = Files(home, [*usual, _CLAUDE + _INSTALLED], OVERLAY)
    _add(overlay, files, usual)
    claude = files, _CLAUDE
    for folder, root in moved.items():
        inside = {path.partition("/")[2]: shape for path, shape in _USER.items() if path.startswith(f"{folder}/")}
        if os.path.isdir(root):
            _add(overlay, own := Files(root, [*inside, _INSTALLED], OVERLAY), inside)
            claude = (own, "") if folder == ".claude" else claude
    _add(overlay, Files(config, ["opencode/agents"], OVERLAY), {"opencode/agents": ".opencode/agents"})
    for name, root in _plugins(*claude):
        plugin = Files(root, _PLUGIN_PARTS, OVERLAY)
        if artifacts.plugin_home(plugin) == ".claude":
            overlay.scans.append(plugin)
            overlay.artifacts.extend(artifacts.plugin(plugin, ".claude", f"{name}--"))
    return overlay


def _add(overlay: Overlay, files: Files, places: dict[str, str]) -> None:
    shapes = ((path, shape + path[len(start) :]) for start, shape in places.items() for path in files.below(start))
    overlay.artifacts.extend(artifacts.collect(files, shapes))
    overlay.scans.append(files)


def _plugins(home: Files, folder: str) -> Iterator[tuple[str, str]]:
    """The name and folder of each Claude Code plugin that the user has on."""
    enabled = obj(json_of(home.read(f"{folder}settings.json"))).get("enabledPlugins")
    for key, installs in obj(obj(json_of(home.read(folder + _INSTALLED))).get("plugins")).items():
        if isinstance(enabled, dict) and enabled.get(key, False) is False:
            continue
        for install in map(obj, items(installs)):
            path = install.get("installPath")
            if install.get("scope") == "user" and isinstance(path, str) and os.path.isdir(path):
                yield key.partition("@")[0], path


def merged(own: list[Artifact], overlays: list[Overlay]) -> list[Artifact]:
    """For one place, the repository's file wins over any overlay's, and a later overlay's over an earlier one's."""
    taken = {artifact.shape for artifact in own}
    added = {}
    for overlay in overlays:
        for artifact in overlay.artifacts:
            artifact.scope = overlay.scope
            if artifact.shape not in taken:
                added[artifact.shape] = artifact
    return [*own, *added.values()]
