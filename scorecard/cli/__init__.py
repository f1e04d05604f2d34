"""The `sc` command. Each subcommand is a module with `configure(parser)` and `run(args) -> int`."""

import argparse
import atexit
import gc
import io
import os
import sys
from collections.abc import Sequence
from contextlib import suppress
from importlib import import_module

from scorecard import __version__
from scorecard.base import interrupts
from scorecard.base.errors import EXPLAINED, ScError, explained
from scorecard.secrets import streams

COMMANDS = {
    "analyze": "judge a project or a change",
    "fix": "format the changed files, and apply the linters' safe fixes",
    "test": "run the tests that your uncommitted work affects",
    "watch": "judge your uncommitted work at each save",
    "why": "say why a test ran or was skipped, or which tests a file reaches",
    "explain": "say what a rule means, and what to do about it",
    "doctor": "list each project's tools, found or missing",
    "merge": "join the reports of a sharded run",
    "init": "add the gate to the repository's git hooks",
    "setup": "install the skill and the MCP server for your coding agents",
    "skills": "install only the skill",
    "hook": "the git hooks' entry point",
    "agent": "the entry point of coding agents' hooks",
    "action": "the GitHub Action's entry point",
    "badge": "make a badge from a saved report",
    "config": "show or create the user's config file",
    "harness": "grade a repository's readiness for coding agents",
    "mcp": "audit an MCP server",
}

_SHORT_LIVED = ("analyze", "fix", "hook", "agent")  # A commit waits for them.
_PRINT_REPORTS = (*_SHORT_LIVED, "watch", "action", "merge", "badge", "harness", "mcp")  # Those are redacted as data.


def main(argv: Sequence[str] | None = None) -> int:
    """Without `argv` this is the whole process, and may end it."""
    words = list(sys.argv[1:] if argv is None else argv)
    for name in ("stdout", "stderr"):
        if getattr(sys, name) is None:  # The caller closed it.
            setattr(sys, name, open(os.devnull, "w", encoding="utf-8"))  # noqa: SIM115
    if argv is not None or not words or words[0] not in (*_SHORT_LIVED, "mcp"):
        return _guarded(words)
    if words[0] in _SHORT_LIVED:
        gc.set_threshold(200_000)  # A commit makes fewer objects. A large tree leaves cycles, a few for each function.
    status = _guarded(words)
    # Taking the interpreter apart costs 20 ms, and more for a large repository. It also aborts the process when a
    # thread, such as that of an abandoned audit, is inside RE2.
    atexit._run_exitfuncs()
    with suppress(OSError):
        sys.stdout.flush()
        sys.stderr.flush()
    os._exit(status)


def _guarded(words: list[str]) -> int:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    try:
        with interrupts.unwinding():
            return _dispatch(words)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except EXPLAINED as error:
        _say(f"error: {explained(error).message}\n  {explained(error).fix}")
    except KeyboardInterrupt:
        _say("interrupted")
        return 130
    except Exception:  # Python's own status for it, 1, would say that a gate failed.
        import traceback

        _say(f"{traceback.format_exc()}error: this is a fault in Scorecard\n  Please report it, with your command.")
    return 2


def _say(message: str) -> None:
    with suppress(OSError), streams.redacting("stderr"):  # The terminal may be gone, or the disk full.
        print(message, file=sys.stderr, flush=True)


def _dispatch(words: list[str]) -> int:
    if words[:1] == ["help"]:
        words = [*words[1:], "--help"]
    if not words or words[0] not in COMMANDS:
        _suggest(words)
        _overview().parse_args(words or ["--help"])
        return 2
    command = import_module(f"scorecard.cli.{words[0]}")
    parser = argparse.ArgumentParser(prog=f"sc {words[0]}", description=command.__doc__, allow_abbrev=False)
    command.configure(parser)
    with streams.redacting("stderr", *(() if words[0] in _PRINT_REPORTS else ("stdout",))):
        status: int = command.run(parser.parse_args(words[1:]))
    sys.stdout.flush()
    return status


def _suggest(words: list[str]) -> None:
    """For `sc analyse`, `sc .` and `sc --staged`."""
    if words and not any(flag.startswith(words[0]) for flag in ("-h", "--help", "-V", "--version")):
        from difflib import get_close_matches

        nearest = [] if words[0].startswith("-") else get_close_matches(words[0][:100], COMMANDS, 1)
        meant = [*nearest, *words[1:]] if nearest else ["analyze", *words]
        raise ScError(f"{words[0]!r} is not a command", f"Try `sc {' '.join(meant)}`. `sc --help` lists the commands.")


def _overview() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="sc", description="The verdict of the full run, at the cost of the diff.")
    parser.add_argument("-V", "--version", action="version", version=f"sc {__version__}")
    commands = parser.add_subparsers(metavar="COMMAND", required=True)
    for name, summary in COMMANDS.items():
        commands.add_parser(name, help=summary)
    return parser
