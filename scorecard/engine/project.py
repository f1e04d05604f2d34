"""A project, and what analyzer.toml says about it."""

import posixpath
from collections.abc import Iterator
from dataclasses import replace
from fnmatch import fnmatchcase
from functools import partial
from typing import Any

from scorecard.base import schema
from scorecard.checks.gates import ENGINES
from scorecard.job import Job, late
from scorecard.job.config import invalid
from scorecard.job.pack import Pack
from scorecard.job.project import Project

Table = dict[str, Any]

_COMMAND_GATES = {gate: engine for engine, gate in ENGINES.items() if gate}


class Settings:
    """The top-level keys hold for every project. Each [[projects]] entry that matches overrides them, in order."""

    def __init__(self, job: Job) -> None:
        self._job = job
        self._entries = [(self._folder(entry["root"]), entry) for entry in job.config["projects"]]

    def roots(self) -> Iterator[tuple[str, str]]:
        """The folders that entries make projects, each with its pack or "". A glob only sets found ones."""
        for folder, entry in self._entries:
            if "*" not in folder and not entry.get("skip"):
                yield folder, entry.get("pack", "")

    def skips(self, folder: str, pack: str) -> bool:
        return bool(self._merged(folder, pack).get("skip"))

    def commands(self, folder: str, pack: Pack) -> dict[str, list[Table]]:
        written = self._merged(folder, pack.name)["commands"]
        return {
            engine: [{"run": each} if isinstance(each, str) else each for each in _listed(written[gate])]
            for gate, engine in _COMMAND_GATES.items()
            if gate in written and gate in schema.load("config")["properties"]["commands"]["properties"]
            if not (gate == "lint" and self._is_another_matter(folder, pack, written[gate]))
        }

    def project(self, folder: str, pack: Pack, nested: tuple[str, ...]) -> Project:
        own, values = self._merged(folder, pack.name), dict(self._job.config.values)
        section = values.get(pack.name, {})
        arguments = own.get("test_args", section.get("test_args", own["commands"].get("test_args", [])))
        values |= {"commands": own["commands"], pack.name: {**section, "test_args": arguments}}
        values |= {"toolchain": own["toolchain"]} if "toolchain" in own else {}
        config = replace(self._job.config, values=values)
        job = replace(self._job, prefix=folder, pack=pack.name, nested=nested, config=config)
        commands = self.commands(folder, pack)
        depends_on = tuple(self._path(path, inside=False) for path in own.get("depends_on", ()))
        return Project(_with_commands(pack, commands), job, commands, depends_on)

    def _is_another_matter(self, folder: str, pack: Pack, lint: Any) -> bool:
        """A pack reads its own linter best. Set for all projects, that linter is not meant for the other packs."""
        from scorecard.packs import ALL

        shared = lint is self._job.config["commands.lint"] and bool(pack.markers)
        linters = tuple(each.own_linter for each in (ALL if shared else [pack]) if each.own_linter)
        return isinstance(lint, str) and lint.strip().startswith(linters)

    def _merged(self, folder: str, pack: str) -> Table:
        merged: Table = {"commands": self._job.config["commands"]}
        for pattern, entry in self._entries:
            fits = folder == pattern or ("*" in pattern and fnmatchcase(folder, pattern))
            fits |= bool(entry.get("skip")) and pattern != self._job.change.prefix and folder.startswith(pattern)
            if fits and entry.get("pack", pack) == pack:
                merged |= entry | {"commands": merged["commands"] | entry.get("commands", {})}
                if "test_args" in entry.get("commands", {}) and "test_args" not in entry:
                    merged["test_args"] = entry["commands"]["test_args"]
        return merged

    def _folder(self, written: str) -> str:
        return f"{self._path(written, inside=True)}/".lstrip("/")

    def _path(self, written: str, *, inside: bool) -> str:
        top = self._job.change.prefix
        path = posixpath.normpath(posixpath.join(top, written.replace("\\", "/")))
        if f"{path}/".startswith(("/", "../")) or (inside and not f"{path}/".startswith(top)):
            raise invalid(f"projects names {written}, which is outside this folder", "Use a path below analyzer.toml.")
        return "" if path == "." else path


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _with_commands(pack: Pack, commands: dict[str, list[Table]]) -> Pack:
    check = late("scorecard.checks.commands:check")
    checks = pack.checks | {
        engine: partial(check, engine, listed, pack.variables) for engine, listed in commands.items()
    }
    measured = bool(pack.markers) or any("coverage" in command for command in commands.get("tests", ()))
    return replace(
        pack,
        checks=checks,
        functions=pack.functions if measured else None,
        test_files=None if "tests" in commands else pack.test_files,
    )
