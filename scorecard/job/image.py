"""Running a tool that the host lacks in a local Docker image, which the setting `image` names."""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from scorecard.base import processes
from scorecard.base.errors import ScError
from scorecard.base.model import Step
from scorecard.job.checkout import homes

_OF_THE_HOST = ("PATH", "HOME", "JAVA_HOME", "VIRTUAL_ENV")


class Image:
    def __init__(self, name: str, root: Path, env: dict[str, str]) -> None:
        self.name = name
        self._root = root
        self._env = env
        self.has = cache(self._has)

    def _has(self, program: str) -> bool:
        return self._docker("run", "--rm", "--pull=never", self.name, "sh", "-c", 'command -v "$1"', "sh", program)

    def require(self, missing: str) -> None:
        """Say which is absent: Docker, or the image."""
        if not self._docker("image", "inspect", self.name):
            why = "Docker has no such local image" if self._program() else "docker is not installed"
            fix = (
                "Start Docker. In Scorecard's source, run "
                f"`docker build -t scorecard . && docker build -f tools.Dockerfile -t {self.name} .`."
            )
            raise ScError(f"{missing} is not installed, and {self.name} cannot run it: {why}", fix)

    def command(self, step: Step, folder: Path, container: str) -> list[str]:
        """Every folder is mounted at its own path, so that the paths in arguments and in output stay true."""
        home = self._root / ".sc" / "image-home"
        home.mkdir(parents=True, exist_ok=True)
        (home / ".gitignore").write_text("*\n")
        words = [self._program() or "docker", "run", "--rm", "--interactive", "--init", "--pull=never"]
        words += ["--name", container, "--network=host", "--workdir", str(folder), "--env", f"HOME={home}"]
        if sys.platform != "win32":
            words += ["--user", f"{os.getuid()}:{os.getgid()}"]
        for place in self._mounts(step, folder):
            quoted = str(place).replace('"', '""')
            words += ["--mount", f'type=bind,"source={quoted}","target={quoted}"']
        # By name: the value comes from the client's environment, and so stays out of the process list.
        words += [word for name in step.env if name not in _OF_THE_HOST for word in ("--env", name)]
        return [*words, self.name, *step.argv]

    def stop(self, container: str) -> None:
        """Killing the client leaves its container running."""
        self._docker("kill", container)

    def _mounts(self, step: Step, folder: Path) -> Iterator[Path]:
        copies = homes.folder_for_copies() or folder
        temporary = re.escape(os.path.join(os.path.realpath(tempfile.gettempdir()), "sc-")) + r"[\w-]+"
        named = re.findall(temporary, "\n".join([str(folder), *step.argv, *step.env.values()]))
        places = {place for place in (self._root, copies, folder, *map(Path, named)) if place.is_dir()}
        return (place for place in sorted(places) if places.isdisjoint(place.parents))

    def _program(self) -> str | None:
        return shutil.which("docker", path=self._env["PATH"])

    def _docker(self, *words: str) -> bool:
        program = self._program()
        if program is None:
            return False
        try:
            done = processes.run([program, *words], env=self._env, timeout=30)
        except (OSError, subprocess.TimeoutExpired):
            return False
        return done.returncode == 0
