"""Trying the first failed test again, alone and on the sources from before the change.

If it passes there, the change is at fault. A fork spares that try the start of Python and pytest.
"""

from __future__ import annotations

import marshal
import sys

from . import JOURNALS, RETRY, paths
from .unmocked import open, os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import CodeType
    from typing import Any

    from .failures import Failure
    from .recorder import SessionRecorder


def read_plan() -> dict[str, Any]:
    with open(os.path.join(os.environ[JOURNALS], "plan"), "rb") as file:
        return dict(marshal.load(file))


def ask(plan: dict[str, Any], failures: list[Failure], journals: str) -> None:
    """An edited test has no earlier form to try."""
    retry = plan["retry"]
    unedited = [(node, file) for node, file, _, _ in failures if retry and file not in retry["sources"]]
    if unedited:
        os.mkdir(os.path.join(journals, RETRY))
        with open(os.path.join(journals, RETRY, "plan"), "wb") as stream:
            marshal.dump({**retry, "only": dict(unedited[:1])}, stream)


def can_fork() -> bool:
    """A fork loses every thread but one, and only Linux lists those that native libraries start."""
    return os.access("/proc/self/task", os.R_OK) and len(os.listdir("/proc/self/task")) == 1


def fork(recorder: SessionRecorder) -> None:
    """Returns in a child, and then in a second one if the first asks for it. The first gives the exit status."""
    first = recorder.fork()
    if not first:
        return
    status = os.waitpid(first, 0)[1]
    os.environ[JOURNALS] = os.path.join(os.environ[JOURNALS], RETRY)
    if os.access(os.environ[JOURNALS], os.F_OK):
        second = recorder.fork()
        if not second:
            _import_from(read_plan()["sources"])
            return
        os.waitpid(second, 0)
    os._exit(os.WEXITSTATUS(status) if os.WIFEXITED(status) else 128 + os.WTERMSIG(status))


def _import_from(sources: dict[str, bytes]) -> None:
    loader = sys.modules["_frozen_importlib_external"].SourceFileLoader
    usual = loader.get_code

    def get_code(self: Any, name: str) -> CodeType:
        text = sources.get(paths.source(self.path) or "")
        code: CodeType = usual(self, name) if text is None else self.source_to_code(text, self.path)
        return code

    loader.get_code = get_code
