"""The life of the warm process: load the libraries, wait for a run, fork, and learn from that run."""

from __future__ import annotations

import gc
import marshal
import sys

from .. import CHILD, ROOT, paths
from ..unmocked import os
from . import JOURNALS_LINK, SOCKET, WARM
from .database import MigratedDatabase
from .hidden import Hidden
from .libraries import Libraries, file_of, stamp
from .run import EVERY_RUN, ForkedRun

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any, NoReturn

    from ..recorder import SessionRecorder

_PATCHED_IN_THE_RUN = {"django.test.runner"}  # The recorder waits for its import, once it has the run's plan.
_REST_SECONDS = 0.5  # A run may have a second round, which should not find us busy loading.


class Server:
    def __init__(self, recorder: SessionRecorder, fork: Callable[[], int]) -> None:
        self._recorder, self._fork = recorder, fork
        self._folder, self._cwd = os.environ.pop(WARM), os.getcwd()
        self._variables = {name: value for name, value in os.environ.items() if name != CHILD}
        learned: tuple[dict[str, str], set[str]] = self._read("learned") or ({}, set())
        self._wanted, unfit = learned  # Each library to hold, with its asker, and those never to hold.
        self._database = MigratedDatabase(recorder, self._folder)
        self._libraries = Libraries(recorder.session.inputs, unfit | _PATCHED_IN_THE_RUN)
        self._has_news = False
        self._listener: Any = None

    def serve(self) -> None:
        """Returns only in a fork, which goes on as the command that it was asked to be."""
        try:
            self._load()
            while not self._take_run():
                pass
        except BaseException:  # Going on would run the tests unasked. Without us, runs start cold.
            os._exit(1)

    def _load(self) -> None:
        self._libraries.load(["_socket", *self._wanted])
        if self._libraries.is_spoiled:
            self._restart()
        self._sockets = sys.modules["_socket"]
        files = [*map(file_of, list(sys.modules.values())), sys.executable, *sys.path]
        self._stamps = {file: stamp(file) for file in files if file.endswith(".py") or not _is_project(file)}
        self._hidden = Hidden(self._libraries)
        self._has_news = False
        gc.collect()
        gc.freeze()
        self._listen()

    def _take_run(self) -> bool:
        """True in the fork."""
        self._listener.settimeout(_REST_SECONDS if self._has_news else None)
        try:
            caller = self._sockets.socket(fileno=self._listener._accept()[0])
        except self._sockets.timeout:
            self._stop_listening()
            self._hidden.show(self._hidden.held)
            self._load()
            return False
        self._stop_listening()
        self._restart_if_changed()
        request = self._request(caller)
        if request:
            self._link_journals(request[1])
            pid = self._fork()
            if not pid:
                self._become(caller, request[0], request[2])
                return True
            for descriptor in request[2]:
                os.close(descriptor)
            self._conclude(caller, os.waitpid(pid, 0)[1])
        else:
            self._listen()
        caller.close()
        return False

    def _request(self, caller: Any) -> tuple[list[str], str, list[int]] | None:
        """The command, its folder for journals, and its three streams. None if the caller has gone."""
        data, extras, _, _ = caller.recvmsg(1, self._sockets.CMSG_SPACE(3 * 4))
        if not extras:
            return None
        data = b"".join([data, *iter(lambda: caller.recv(1 << 16), b"")])
        argv, journals = marshal.loads(data)
        return argv, journals, memoryview(extras[0][2]).cast("i").tolist()

    def _become(self, caller: Any, argv: list[str], descriptors: list[int]) -> None:
        os.setsid()
        for number, descriptor in enumerate(descriptors):
            os.dup2(descriptor, number)
            os.close(descriptor)
        caller.sendall(b"%d\n" % os.getpid())
        caller.close()
        os.chdir(self._cwd)  # A switch of branches may have made the folder anew.
        sys.argv[1:] = argv[3 if argv[1] == "-m" else 2 :]
        vars(sys).get("orig_argv", [])[:] = argv
        for entry in filter(_is_project, list(sys.path_importer_cache)):
            del sys.path_importer_cache[entry]
        report = os.path.join(self._folder, "report")
        run = ForkedRun(self._recorder, self._hidden, self._wanted, report)
        self._database.entered = run.entered
        run.begin(argv, self._variables)

    def _conclude(self, caller: Any, status: int) -> None:
        asked, unfit, dropped = self._read("report") or ({}, [], [])
        fresh = {name: asker for name, asker in asked.items() if name not in self._wanted}
        self._has_news |= bool(fresh)
        self._wanted = {name: asker for name, asker in {**self._wanted, **fresh}.items() if name not in dropped}
        self._libraries.unfit.update(unfit)
        if not (unfit or dropped):
            self._listen()  # Before the caller hears, since it may ask again at once.
        try:  # noqa: SIM105
            caller.sendall(b"%d\n" % (os.WEXITSTATUS(status) if os.WIFEXITED(status) else -os.WTERMSIG(status)))
        except OSError:
            pass
        if unfit or dropped:
            self._restart()

    def _restart_if_changed(self) -> None:
        """A package was installed or edited, or a file that asked for libraries has gone."""
        askers = {asker: asker.partition(":")[2] for asker in set(self._wanted.values()) - {EVERY_RUN}}
        gone = {asker for asker, path in askers.items() if not stamp(os.path.join(self._variables[ROOT], path))}
        self._wanted = {name: asker for name, asker in self._wanted.items() if asker not in gone}
        if any(stamp(file) != before for file, before in self._stamps.items()):
            self._libraries.unfit.clear()
            self._restart()
        if gone:
            self._restart()

    def _restart(self) -> NoReturn:
        """The only way to unload a module. A caller that is waiting finds its connection closed, and starts cold."""
        with open(os.path.join(self._folder, "learned"), "wb") as file:
            marshal.dump((self._wanted, self._libraries.unfit), file)
        self._link_journals(self._folder)
        with open("/proc/self/cmdline", "rb") as file:
            argv = file.read().split(b"\0")[:-1]
        os.chdir(self._cwd)
        os.execve(argv[0], argv, {**self._variables, WARM: self._folder})

    def _listen(self) -> None:
        """A socket's path may have about 100 bytes, so the folder is named by a descriptor."""
        self._listener = self._sockets.socket(self._sockets.AF_UNIX)
        folder = os.open(self._folder, os.O_RDONLY)
        self._listener.bind(f"/proc/self/fd/{folder}/{SOCKET}")
        os.close(folder)
        self._listener.listen()

    def _stop_listening(self) -> None:
        os.unlink(os.path.join(self._folder, SOCKET))
        self._listener.close()

    def _link_journals(self, target: str) -> None:
        link = os.path.join(self._folder, JOURNALS_LINK)
        os.unlink(link)
        os.symlink(target, link)

    def _read(self, name: str) -> Any:
        """What was left in a file of our folder, which is then removed."""
        file = os.path.join(self._folder, name)
        try:
            with open(file, "rb") as opened:
                os.unlink(file)
                return marshal.load(opened)
        except (OSError, EOFError):
            return None


def _is_project(path: str) -> bool:
    return paths.in_project(os.path.abspath(path)) is not None
