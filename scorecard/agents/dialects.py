"""What each coding agent sends to a hook, and how it expects the answer. Codex uses Claude Code's format."""

import json
import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from scorecard.base.errors import ScError
from scorecard.base.files import text_of
from scorecard.git.backend import Location
from scorecard.git.repository import locate

_PATCHED_FILE = re.compile(r"^\*\*\* (?:Add File|Update File|Move to): (.+?)\r?$", re.MULTILINE)


class HookCall(NamedTuple):
    session: str
    cwd: Path
    files: Sequence[str] = ()  # Those that a tool has just written.
    was_interrupted: bool = False  # The person, or an error, ended the turn.
    is_from_cursor: bool = False


class Reply(NamedTuple):
    for_agent: str = ""  # At a stop, this sends it back to work.
    for_person: str = ""
    is_repeat: bool = False  # The person has had this notice before.


def read(data: bytes) -> HookCall:
    try:
        event = json.loads(text_of(data))
        given = event.get("tool_input")
        tool = given if isinstance(given, dict) else {}
        named = [tool.get("file_path"), tool.get("path"), tool.get("notebook_path"), event.get("file_path")]
        return HookCall(
            session=str(event.get("conversation_id") or event.get("session_id")),
            cwd=Path(event.get("cwd") or ".").resolve(),
            files=[
                *(name for name in named if isinstance(name, str)),
                *_PATCHED_FILE.findall(str(tool.get("command"))),
            ],
            was_interrupted=event.get("status") in ("aborted", "error"),
            is_from_cursor="cursor_version" in event,
        )
    except (ValueError, AttributeError, TypeError, RecursionError):
        fix = "A coding agent runs this command, after `sc init --agents`. To judge a change, run `sc analyze --diff`."
        raise ScError("standard input is not a hook's JSON object", fix) from None


def project(agent: str, call: HookCall) -> Location | None:
    """The agent may have changed folders, even to another repository. It is followed only into a linked work tree."""
    named = os.environ.get("CLAUDE_PROJECT_DIR") if agent != "codex" else None  # Cursor sets it too.
    current = locate(call.cwd)
    home = locate(Path(named).resolve()) if named else current
    return current if home and current and current.git_dir.parent == home.git_dir / "worktrees" else home


def written(agent: str, event: str, reply: Reply) -> str:
    """The hook's standard output."""
    answer = _for_cursor(event, reply) if agent == "cursor" else _for_claude(agent, event, reply)
    return json.dumps(answer) if answer else ""


def _for_claude(agent: str, event: str, reply: Reply) -> dict[str, Any]:
    if not reply.for_agent:
        return {"systemMessage": reply.for_person} if reply.for_person else {}
    if event == "edit" and agent == "codex":  # There, a block would take the place of the tool's own result.
        return {"hookSpecificOutput": {"hookEventName": "PostToolUse", "additionalContext": reply.for_agent}}
    return {"decision": "block", "reason": reply.for_agent}


def _for_cursor(event: str, reply: Reply) -> dict[str, Any]:
    """Cursor shows a person only the message that continues the conversation, so a notice goes there, once."""
    if event == "prompt":
        return {"continue": True}
    if reply.for_agent:
        return {"additional_context" if event == "edit" else "followup_message": reply.for_agent}
    if reply.for_person and event == "stop" and not reply.is_repeat:
        return {"followup_message": f"{reply.for_person}\nThis notice is for the user. Change nothing more."}
    return {}
