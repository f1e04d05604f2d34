"""Starting Vitest ahead of a run, for `sc watch`. Node cannot fork, so each process serves one run."""

import json
import os
import shutil
import tempfile
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import IO, Any, NamedTuple, cast

from scorecard.job import warm

_OF_ONE_RUN = "SC_RECORD"
_WRITTEN_BY_INSTALLS = (".package-lock.json", ".modules.yaml", ".yarn-integrity", ".yarn-state.yml", ".bin")


class VitestLaunch(NamedTuple):
    """What must be the same for a process that was started ahead to serve a run."""

    program: str
    folder: str
    env: dict[str, str]


class Starter(warm.Starter):
    """Its hint is the last launch that any run has made."""

    def __init__(self, hint: Any) -> None:
        super().__init__(hint)
        self._waiting: Waiting | None = None
        with suppress(OSError):
            self._waiting = Waiting(VitestLaunch(*hint)) if hint else None

    def spawn(self, session: warm.Session, argv: Sequence[str], options: dict[str, Any]) -> warm.Child | None:
        if (launch := _launch_of(argv, options)) is None:
            return None
        self.hint = launch
        if self._waiting and self._waiting.serves(launch):
            waiting, self._waiting = self._waiting, None
            return waiting.begin(argv, options)
        return None


def _launch_of(argv: Sequence[str], options: dict[str, Any]) -> VitestLaunch | None:
    """None for any command but a recorded run of Vitest in the user's own folder."""
    env = options["env"]
    if os.path.basename(argv[0]) != "vitest" or _OF_ONE_RUN not in env or "SC_COPY" in env:
        return None
    return VitestLaunch(
        argv[0], str(options["cwd"]), {name: env[name] for name in env if not name.startswith(_OF_ONE_RUN)}
    )


class Waiting:
    """A Vitest that has loaded itself. Once it is given a run, it stands for that run's `Popen`."""

    def __init__(self, launch: VitestLaunch) -> None:
        self.launch, self._installed = launch, _installed(launch)
        self._opened = ExitStack()
        self._files = [self._opened.enter_context(tempfile.TemporaryFile()) for _ in range(2)]  # noqa: SIM115
        self._targets: list[IO[bytes]] = []
        self._request = b""
        given = launch.env.get("NODE_OPTIONS", "")
        boot = Path(__file__).with_name("boot") / "warm.mjs"
        env = launch.env | {"NODE_OPTIONS": f"{given} --import={boot.as_uri()}", "SC_NODE_OPTIONS": given}
        # Should it not load our file, it must not run any test.
        self._process = warm.start_ahead([launch.program, "--version"], launch.folder, env, self._files)

    def serves(self, launch: VitestLaunch) -> bool:
        return launch == self.launch and self._process.poll() is None and _installed(launch) == self._installed

    def begin(self, argv: Sequence[str], options: dict[str, Any]) -> warm.Child:
        self._targets = [options["stdout"], options["stderr"]]
        own = {name: value for name, value in options["env"].items() if name.startswith((_OF_ONE_RUN, "NODE_OPTIONS"))}
        self._request = json.dumps({"words": argv[1:], "variables": own}).encode()
        return cast(warm.Child, self)

    def communicate(self, _: bytes) -> None:
        self._process.communicate(self._request)
        with self._opened:
            for file, target in zip(self._files, self._targets, strict=True):
                file.seek(0)
                shutil.copyfileobj(file, target)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._process, name)


def _installed(launch: VitestLaunch) -> list[int]:
    """Changes with any install, and when the folder is made anew."""
    here = Path(launch.folder)
    places = [folder / "node_modules" / name for folder in (here, *here.parents) for name in _WRITTEN_BY_INSTALLS]
    return [here.stat().st_ino, *(place.stat().st_mtime_ns for place in places if place.exists())]
