"""The packages in a project's environment, by the names that they are imported and asked for under."""

import os
import re
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from scorecard.job import Job
from scorecard.packs.python.environment import Environment
from scorecard.selection.inputs import digest

_SCRIPTS = re.compile(r"^\[(?:console|gui)_scripts\].*?(?=^\[|\Z)", re.MULTILINE | re.DOTALL)


class InstalledPackages:
    def __init__(self, job: Job, python: Environment) -> None:
        self._job = job
        self._python = python

    def fingerprint(self, name: str) -> str | None:
        """Of the distributions that provide a top-level module or bear a name; of all for an empty name.

        `NAME version` is the version in the metadata, which the fingerprint of an editable package leaves out.
        """
        if name.endswith(" version"):
            return self._versions.get(_normal(name.removesuffix(" version")))
        if found := self._index[1].get(_normal(name)):
            return found
        is_unclaimed = not name or (name.isidentifier() and self._python.has(name))
        return self._python.distributions[:10] if is_unclaimed else None

    @property
    def shared(self) -> str:
        """What acts without being imported: the interpreter, start-up files, and plugins' entry points."""
        return self._index[0]

    @cached_property
    def _versions(self) -> dict[str, str]:
        names = (name for site in reversed(self._python.site_packages) for name in os.listdir(site))
        return {_normal(name.partition("-")[0]): name for name in names if name.endswith((".dist-info", ".egg-info"))}

    @cached_property
    def _index(self) -> tuple[str, dict[str, str]]:
        name = f"packages-{self._job.prefix}"
        key, index = self._job.cache.load(name) or (None, ("", {}))
        if key != self._python.distributions:
            index = self._read()
            self._job.cache.store(name, (self._python.distributions, index))
        return index[0], index[1]

    def _read(self) -> tuple[str, dict[str, str]]:
        shared = [self._python.build]
        providers: dict[str, list[str]] = {}
        for entry in (site / name for site in self._python.site_packages for name in sorted(os.listdir(site))):
            if entry.suffix in (".pth", ".egg-link", ".egg"):
                shared.append(re.sub(r"[-_]\d.*", "", entry.name))
            elif entry.suffix in (".dist-info", ".egg-info"):
                shared.append(_SCRIPTS.sub("", _text(entry / "entry_points.txt")).strip())
                files = [line for line in _text(entry / "RECORD").splitlines() if not line.startswith("..")]
                tops = {re.split(r"[/.,]", line)[0] for line in files if ".dist-info/" not in line}
                for name in {entry.name.partition("-")[0], *tops}:
                    providers.setdefault(_normal(name), []).append(_identity(entry, files))
        return digest(*filter(None, shared)), {name: digest(*found) for name, found in providers.items()}


def _identity(installed: Path, files: list[str]) -> str:
    """A package from git or a local wheel can change under one version; an editable one's version says nothing."""
    if re.search(r'"editable":\s*true', _text(installed / "direct_url.json")):
        return "editable"
    return digest(installed.name, *sorted(line for line in files if ".dist-info/" not in line and ".pyc," not in line))


def _text(file: Path) -> str:
    with suppress(OSError):
        return file.read_text("utf-8", "replace")
    return ""


def _normal(name: str) -> str:
    return re.sub(r"[-_.]+", "_", name.lower())
