"""Agent hook configs: their events, their handlers and the scripts that those name."""

import re
from collections.abc import Iterator
from functools import cached_property
from typing import Any, NamedTuple

from scorecard.base.paths import join
from scorecard.base.shapes import obj
from scorecard.formats.commands import shell
from scorecard.formats.documents import items, json_of, strings, toml_of
from scorecard.harness import hook_paths
from scorecard.harness.artifacts import Artifact
from scorecard.harness.formats import is_blank
from scorecard.harness.walk import Files


class Dialect(NamedTuple):
    gate: str
    feedback: str
    other: str
    types: tuple[str, ...]
    grouped: bool = True  # Handlers sit in matcher groups.


_CLAUDE = Dialect(
    "PreToolUse PermissionRequest",
    "PostToolUse PostToolUseFailure PostToolBatch Stop StopFailure",
    "SessionStart SessionEnd Setup InstructionsLoaded UserPromptSubmit UserPromptExpansion MessageDisplay "
    "PermissionDenied Notification SubagentStart SubagentStop TaskCreated TaskCompleted TeammateIdle ConfigChange "
    "CwdChanged DirectoryAdded FileChanged WorktreeCreate WorktreeRemove PreCompact PostCompact Elicitation "
    "ElicitationResult",
    ("command", "prompt", "agent", "http", "mcp_tool"),
)
_DIALECTS = {
    "claude-code": _CLAUDE,
    "cursor": Dialect(
        "beforeShellExecution beforeMCPExecution preToolUse beforeReadFile",
        "afterFileEdit postToolUse afterShellExecution stop afterAgentResponse",
        "sessionStart sessionEnd postToolUseFailure subagentStart subagentStop afterMCPExecution beforeSubmitPrompt "
        "preCompact afterAgentThought beforeTabFileRead afterTabFileEdit workspaceOpen",
        ("command", "prompt"),
        grouped=False,
    ),
    "devin": Dialect(
        _CLAUDE.gate,
        "PostToolUse Stop",
        "UserPromptSubmit PostCompaction SessionStart SessionEnd",
        ("command", "prompt"),
    ),
    "codex": Dialect(
        _CLAUDE.gate,
        "PostToolUse Stop",
        "SessionStart SessionEnd UserPromptSubmit PreCompact PostCompact SubagentStart SubagentStop Interrupt",
        ("command", "mcp_tool"),
    ),
    "copilot": Dialect(
        "preToolUse permissionRequest PreToolUse PermissionRequest",
        "postToolUse postToolUseFailure agentStop PostToolUse PostToolUseFailure Stop",
        "sessionStart sessionEnd userPromptSubmitted errorOccurred subagentStart subagentStop preCompact notification "
        "SessionStart SessionEnd UserPromptSubmit SubagentStart SubagentStop PreCompact",
        ("command", "prompt", "http"),
        grouped=False,
    ),
}
_NEEDS = {"prompt": ("prompt",), "agent": ("prompt",), "http": ("url",), "mcp_tool": ("server", "tool")}
_COPILOT_COMMANDS = ("command", "bash", "powershell", "linux", "osx", "windows")


class Handler(NamedTuple):
    event: str
    scripts: tuple[str, ...]  # Empty for a handler that is not a command.
    cwd: str


class HookConfig:
    """`events` is None when the file has no event map. `faults` says what is malformed."""

    def __init__(self, artifact: Artifact, project: Files) -> None:
        self.artifact = artifact
        self._project = project
        self.dialect = _DIALECTS[artifact.tool]
        self.is_toml = artifact.shape.endswith(".toml")
        document = toml_of(artifact.text) if self.is_toml else json_of(artifact.text)
        self.parses = document is not None
        events = document if artifact.shape.endswith("hooks.v1.json") else obj(document).get("hooks")
        self.events: dict[str, Any] | None = events if isinstance(events, dict) else None
        if self.is_toml and self.events:  # Codex keeps there which hooks the user trusts.
            self.events = {name: value for name, value in self.events.items() if name != "state"} or None
        self.disabled_by = "`disableAllHooks`" if obj(document).get("disableAllHooks") is True else ""
        if artifact.tool == "codex" and codex_hooks_off(artifact.files, artifact.path.rpartition("/")[0]):
            self.disabled_by = "`[features]` in config.toml"
        self.faults: list[str] = [] if self.events else ["no event is registered"]
        if artifact.tool == "cursor" and "version" not in obj(document):
            self.faults.append('"version" is missing')
        self.handlers = [handler for event, value in (self.events or {}).items() for handler in self._of(event, value)]

    def _of(self, event: str, value: Any) -> Iterator[Handler]:
        groups = [obj(group).get("hooks") for group in items(value)] if self.dialect.grouped else [value]
        if not isinstance(value, list) or not value or not all(isinstance(group, list) and group for group in groups):
            shape = '[{"hooks": [handler]}]' if self.dialect.grouped else "[handler]"
            self.faults.append(f"{event} is not of the form {shape}")
        for entry in (obj(entry) for group in groups if isinstance(group, list) for entry in group):
            if handler := self._handler(event, entry):
                yield handler
            else:
                self.faults.append(f"a handler of {event} lacks a known type or that type's fields")

    def _handler(self, event: str, entry: dict[str, Any]) -> Handler | None:
        kind = entry.get("type", None if self.dialect.grouped else "command")
        if kind not in self.dialect.types:
            return None
        if kind != "command":
            return Handler(event, (), "") if all(_text(entry.get(key)) for key in _NEEDS[kind]) else None
        args = entry.get("args", [])
        if not isinstance(args, list) or args != strings(args):
            return None
        keys = _COPILOT_COMMANDS if self.artifact.tool == "copilot" else ("command",)
        quoted = "".join(" '{}'".format(arg.replace("'", "")) for arg in args)
        scripts = tuple(entry[key] + quoted for key in keys if _text(entry.get(key)))
        return Handler(event, scripts, _text(entry.get("cwd"))) if scripts else None

    @cached_property
    def is_stub(self) -> bool:
        return bool(self.handlers) and not any(map(self.works, self.handlers))

    @property
    def unknown_events(self) -> list[str]:
        known = " ".join(self.dialect[:3]).split()
        return [event for event in self.events or () if event not in known]

    def named_files(self, handler: Handler) -> Iterator[tuple[str, str | None]]:
        """Each file that a handler names, and what is wrong with it."""
        own_name = re.split(r"[/\\]", self._project.root)[-1] + "/"
        for script in handler.scripts:
            for path, folder in hook_paths.named_in(script.replace('\\"', "'").replace("\\ ", "\0"), handler.cwd):
                places = [join(base, path) for base in (join(self.artifact.base, folder or "."), folder)]
                yield join("", path), self._fault([*places, path.removeprefix(own_name)])

    def _fault(self, places: list[str]) -> str | None:
        found = [(self._project, place) for place in places]
        if self.artifact.scope:  # A plugin's or a user's script may stand beside its config.
            beside = self.artifact.path.rpartition("/")[0]
            found += [(self.artifact.files, join(folder, places[0])) for folder in ("", beside)]
        for files, place in found:
            if files.on_disk(place):
                text = files.read(place)
                idle = text is not None and (is_blank(text) or (len(text) < 500 and _is_idle(text)))
                return "does nothing" if idle else None
        return "is missing"

    def works(self, handler: Handler) -> bool:
        """False for a stub. A missing script is another check's concern."""
        if handler.scripts and all(map(_is_idle, handler.scripts)):
            # What these events print is added to the agent's context.
            return handler.event in ("SessionStart", "UserPromptSubmit") and "echo " in handler.scripts[0]
        return {fault for _, fault in self.named_files(handler)} != {"does nothing"}


def codex_hooks_off(files: Files, folder: str) -> bool:
    features = obj(obj(toml_of(files.read(join(folder, "config.toml")))).get("features"))
    return features.get("hooks", features.get("codex_hooks")) is False


def _is_idle(script: str) -> bool:
    """Whether a script has no effect. An `echo` has one if it answers in JSON, writes a log or blocks."""
    return shell.does_nothing(script) and not re.search(r"[{>]|\bexit +[1-9]", script)


def _text(value: Any) -> str:
    return value.strip() if isinstance(value, str) else ""
