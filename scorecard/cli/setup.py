"""Install the skill, and register the sc-mcp server, for Claude Code, Codex, Cursor and Grok. Nothing is replaced."""

import argparse

from scorecard.agents import register, skills
from scorecard.agents.server import INSTALL, has_sdk
from scorecard.harness.homes import place
from scorecard.report.ansi import plain

_SKILLS = (".claude", ".cursor", ".grok", ".agents")
_CONFIGS = (".claude.json", ".codex/config.toml", ".cursor/mcp.json", ".grok/config.toml")


def configure(parser: argparse.ArgumentParser) -> None:
    """It takes no flags."""


def run(args: argparse.Namespace) -> int:
    program = register.server_program()
    steps = [skills.install(folder) for folder in _SKILLS]
    steps += [register.register(place(name), program) for name in _CONFIGS]
    print(*(plain(str(step)) for step in steps), sep="\n")
    if not has_sdk():
        print(f"The server cannot start yet. {INSTALL}")
    if any(step.state == "added" for step in steps):
        print("Restart your agent, so that it finds the server.")
    return 2 if any(step.state == "failed" for step in steps) else 0
