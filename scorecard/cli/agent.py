"""The hooks that `sc init --agents` adds, and the way for an agent to state its reason for weakening a test."""

import argparse
import sys
from pathlib import Path

from scorecard.agents import dialects, hooks
from scorecard.base.errors import EXPLAINED, ScError, explained
from scorecard.base.text import count
from scorecard.git.repository import Repository, locate
from scorecard.harness.install.agent_hooks import AGENTS, COMMAND

_HOOKS = {
    "start": (hooks.start, "note the state of the work tree"),
    "prompt": (hooks.prompt, "leave the person's own edits out of the agent's work"),
    "edit": (hooks.edit, "report new syntax, lint and secret findings in the edited files"),
    "stop": (hooks.stop, "judge everything since the agent began"),
    "end": (hooks.end, "end the linter that was kept loaded"),
}


def configure(parser: argparse.ArgumentParser) -> None:
    commands = parser.add_subparsers(dest="event", metavar="EVENT", required=True)
    for name, (_, summary) in _HOOKS.items():
        hook = commands.add_parser(name, help=f"hook: {summary}")
        hook.add_argument("--for", dest="agent", choices=list(AGENTS), required=True, help="whose format to use")
    reason = commands.add_parser("reason", help="say why the task calls for the weakening that was just reported")
    reason.add_argument("text", metavar="WHY", help="the user will see it")
    for each in commands.choices.values():
        each.add_argument("--folder", default=".", help="the project's folder, from the repository's root")


def run(args: argparse.Namespace) -> int:
    if args.event == "reason":
        return _state_reason(args)
    try:
        reply = _answer(args)
    except Exception as error:  # Exit 2 would refuse the person's prompt, or send the agent back without a bound.
        from scorecard.secrets.redact import redact

        fault = ScError(f"a fault in Scorecard, {error!r}", "Please report it, with the agent's name.")
        problem = explained(error) if isinstance(error, EXPLAINED) else fault
        said = f"error: Scorecard did not judge the agent's work: {problem.message}\n  {problem.fix}"
        print(redact(said), file=sys.stderr)
        return 1
    if text := dialects.written(args.agent, args.event, reply):
        print(text)
    return 0


def _answer(args: argparse.Namespace) -> dialects.Reply:
    call = dialects.read(b"" if sys.stdin is None or sys.stdin.isatty() else sys.stdin.buffer.read())
    location = dialects.project(args.agent, call)
    if location is None:
        raise ScError(f"{call.cwd} is not in a git repository", "Start the agent in the project's folder.")
    cursor_hooks = location.root / AGENTS["cursor"].file
    is_borrowed = call.is_from_cursor and args.agent == "claude"  # Cursor can run Claude Code's hooks beside its own.
    if is_borrowed and cursor_hooks.is_file() and COMMAND.encode() in cursor_hooks.read_bytes():
        return dialects.Reply()
    return _HOOKS[args.event][0](hooks.Hook(call, Repository(location), (location.root / args.folder).resolve()))


def _state_reason(args: argparse.Namespace) -> int:
    from scorecard.checks.weakening import reasons

    location = locate(Path.cwd())
    covered = reasons.state(location.root / args.folder, args.text) if location else 0
    if not covered:
        raise ScError("no finding is waiting for a reason", "State one after Scorecard has reported a weakening.")
    print(f"The reason covers {count(covered, 'finding')}. Repeat it in your answer to the user.")
    return 0
