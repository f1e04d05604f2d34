"""What analyzer.toml says about each project."""

import posixpath
from collections.abc import Iterator
from dataclasses import replace
from fnmatch import fnmatchcase

from scorecard.base.shapes import Table
from scorecard.checks import overrides
from scorecard.job import Job
from scorecard.job.config import invalid
from scorecard.job.pack import Pack
from scorecard.job.project import Project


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
        return overrides.by_engine(self._job, pack, self._merged(folder, pack.name)["commands"])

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
        return Project(overrides.applied(pack, commands), job, commands, depends_on)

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
