"""Adding Scorecard's hooks to a project's settings for coding agents. All that a file held stays, byte for byte.

They go in the project and never in the user's home, because a stop runs the project's own code.
"""

import json
import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from scorecard.base.errors import ScError
from scorecard.base.files import write_atomically
from scorecard.formats.json_edit import with_added

COMMAND = "scorecard agent"  # On Windows, `sc` is a system command.

_SECONDS = {"start": 60, "prompt": 60, "edit": 60, "stop": 1800, "end": 3}  # Codex allows no more at the end.
_CLAUDE_EVENTS = {
    "start": "SessionStart",
    "prompt": "UserPromptSubmit",
    "edit": "PostToolUse",
    "stop": "Stop",
    "end": "SessionEnd",
}
_CURSOR_EVENTS = {
    "start": "sessionStart",
    "prompt": "beforeSubmitPrompt",
    "edit": "postToolUse",
    "stop": "stop",
    "end": "sessionEnd",
}


class HookFormat(NamedTuple):
    file: str
    events: dict[str, str]  # The agent's name for each of our events.
    edit_tools: str  # A pattern for the names of its tools that write files.
    next_step: str = ""


AGENTS = {
    "claude": HookFormat(".claude/settings.json", _CLAUDE_EVENTS, "Edit|MultiEdit|Write|NotebookEdit"),
    "cursor": HookFormat(".cursor/hooks.json", _CURSOR_EVENTS, "Write"),
    "codex": HookFormat(
        ".codex/hooks.json", _CLAUDE_EVENTS, "apply_patch", "Codex runs them once you trust them in /hooks."
    ),
}


def chosen(listed: str) -> list[str]:
    """The agents of a list such as "claude,codex"."""
    names = list(dict.fromkeys(name.strip().lower() for name in listed.split(",")))
    for name in names:
        if name not in AGENTS:
            raise ScError(f"--agents names {name!r}, which has no hooks here", f"Choose from {','.join(AGENTS)}.")
    return names


def install(root: Path, names: Sequence[str], prefix: str = "") -> list[str]:
    """Writes every file, or none if one cannot be read. Returns what to tell the user."""
    files = {name: root / AGENTS[name].file for name in names}
    before = {name: file.read_bytes() if file.exists() else b"" for name, file in files.items()}
    after = {name: with_hooks(name, before[name], prefix) for name in names}
    said = []
    for name, file in files.items():
        if after[name] == before[name]:
            said.append(f"{AGENTS[name].file} already has the agent hooks.")
        else:
            write_atomically(file, after[name])
            said.append(f"{AGENTS[name].file} now has the agent hooks. {AGENTS[name].next_step}".rstrip())
    return said


def with_hooks(name: str, before: bytes, prefix: str = "") -> bytes:
    """The agent's settings file with each hook that it lacks. `prefix` is the folder to judge."""
    agent = AGENTS[name]
    try:
        text = before.decode()
        body = text.removeprefix("\ufeff")
        settings = json.loads(body) if body.strip() else {}
        for event, own_name in reversed(agent.events.items()):  # Each one goes in front.
            command = f"{COMMAND} {event} --for {name}" + (f" --folder {shlex.quote(f'./{prefix}')}" if prefix else "")
            if not _runs(settings.get("hooks", {}).get(own_name), command):
                text = with_added(text, ("hooks", own_name), [_entry(name, event, command)])
        if name == "cursor" and "version" not in settings:
            text = with_added(text, ("version",), 1)
    except (ValueError, AttributeError, RecursionError) as error:
        fix = "Correct it, and run this again. Nothing was written."
        raise ScError(f"{agent.file} is not JSON of the form that the agent reads: {error}", fix) from None
    return text.encode()


def _entry(name: str, event: str, command: str) -> dict[str, Any]:
    matcher = {"matcher": AGENTS[name].edit_tools} if event == "edit" else {}
    handler = {"command": command, "timeout": _SECONDS[event]}
    return handler | matcher if name == "cursor" else matcher | {"hooks": [{"type": "command"} | handler]}


def _runs(entries: Any, command: str) -> bool:
    """The user may have put a path or a launcher, such as `uv run`, before the command."""
    return json.dumps(command.partition(" ")[2])[1:] in json.dumps(entries)
