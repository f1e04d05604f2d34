"""A file that the run itself writes is no input: it is state between its tests."""

from __future__ import annotations

from . import paths
from .unmocked import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .recorder import SessionRecorder


class Outputs:
    def __init__(self, recorder: SessionRecorder) -> None:
        self._recorder = recorder
        self._authors: dict[str, str] = {}
        self._of_fixtures: dict[str, str] = {}  # Files and folders, and the wide fixture that made each.
        self._written: set[str] = set()

    def wrote(self, path: str) -> None:
        author = self._recorder.stack[-1].name
        is_device = path.startswith("/dev/") and not path.startswith("/dev/shm/")
        if is_device or os.access(path + "/.", os.F_OK):  # tempfile opens its folder.
            return
        self._authors[path] = author
        self.includes(os.path.dirname(path))
        if author.startswith("fixture:"):
            self._of_fixtures[path] = author
        else:
            self._written.add(path)

    def made_folder(self, path: str) -> None:
        author = self._recorder.stack[-1].name
        if author.startswith("fixture:") and not os.path.basename(path).startswith("pytest-"):  # Above every tmp_path.
            self._of_fixtures[path] = author
        elif self._is_new_in_project(path):
            self.wrote(path)

    def _is_new_in_project(self, path: str) -> bool:
        return self._recorder.in_test and bool(paths.in_project(path)) and not os.access(path, os.F_OK)

    def left(self) -> set[str]:
        """The cells of the files that tests wrote since the last call, and that are still there."""
        written, self._written = self._written, set()
        cells = set()
        for path in (path for path in written if os.access(path, os.F_OK)):
            if paths.in_project(path):
                cells.add(f"file:{paths.in_project(path)}")
            above = (path[:end] for end in range(len(path) + 1) if path[end : end + 1] in (os.sep, ""))
            cells.update(self._of_fixtures[each] for each in above if each in self._of_fixtures)
        return cells

    def includes(self, path: str) -> bool:
        """Whether the run wrote a file that is now being read. That links the reader to a test that wrote it."""
        author, reader = self._authors.get(path), self._recorder.stack[-1]
        if author and author.startswith("test:") and self._recorder.in_test and author != reader.name:
            key = f"file:{paths.in_project(path) or path}"
            reader.inputs.add(key)
            self._recorder.journal.write("wrote", [author], {key}, set())
        return author is not None
