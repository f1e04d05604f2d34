"""Installing the skill in each agent's folder."""

import os
import shutil
import subprocess
import tempfile
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from scorecard.base import processes
from scorecard.base.files import text_of, write_atomically
from scorecard.harness.homes import place


class Agent(NamedTuple):
    folders: tuple[str, ...]  # In the user's home.
    programs: tuple[str, ...]


AGENTS = {
    "claude": Agent((".claude",), ("claude",)),
    "codex": Agent((".codex", ".agents"), ("codex",)),
    "cursor": Agent((".cursor",), ("cursor-agent", "cursor")),
    "kiro": Agent((".kiro",), ("kiro-cli", "kiro")),
    "muse": Agent((), ("muse",)),
    "shared": Agent((".agents",), ()),
}


class SetupResult(NamedTuple):
    """What became of one target."""

    state: str  # A word for people. "failed" ends in exit 2.
    target: str
    note: str = ""

    def __str__(self) -> str:
        return f"{self.state:<10}{self.target}{f': {self.note}' if self.note else ''}"


def skill() -> bytes:
    return Path(__file__).with_name("SKILL.md").read_bytes()


def detected() -> list[str]:
    return [
        name
        for name, agent in AGENTS.items()
        if any(place(folder).is_dir() for folder in agent.folders[:1]) or any(map(shutil.which, agent.programs))
    ]


def folders(names: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(folder for name in names for folder in AGENTS[name].folders))


def install(folder: str, *, check: bool = False, force: bool = False) -> SetupResult:
    file = place(folder) / "skills" / "scorecard" / "SKILL.md"
    try:
        present = os.path.exists(file)
        if present and text_of(file.read_bytes()).splitlines() == text_of(skill()).splitlines():
            return SetupResult("current", str(file))
        if check:
            return SetupResult("differs" if present else "missing", str(file))
        if present and not force:
            return SetupResult("kept", str(file), "it differs; `sc skills install --force` replaces it")
        write_atomically(file, skill())
    except OSError as error:
        return SetupResult("failed", str(file), f"{error.strerror}. Check the path and its permissions.")
    return SetupResult("replaced" if present else "installed", str(file))


def install_in_muse(*, check: bool, required: bool) -> SetupResult:
    """Muse keeps its skills itself, so its own command installs this one."""
    program = shutil.which("muse")
    if program is None:
        return SetupResult("failed" if required else "skipped", "muse", "its command is not on PATH")
    if check:
        return SetupResult("skipped", "muse", "it keeps its own copy, which cannot be compared")
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "SKILL.md").write_bytes(skill())
        argv = [program, "skills", "install", folder, "--scope", "user", "--name", "scorecard"]
        try:
            done = processes.run(argv, timeout=60)
        except (OSError, subprocess.TimeoutExpired) as error:
            return SetupResult("failed", "muse", str(error))
    said = " ".join(text_of(done.stderr or done.stdout).split())[:300]
    return SetupResult("failed", "muse", said) if done.returncode else SetupResult("installed", "muse")
