"""Who may have read a file that is not Python, where the recorder could not see it.

Native code opens files unseen, and a library may serve a file from its cache. Either must be told which file, so the
readers are the code that spells out its name, its suffix or its folder, and the readers of the files that name it.
"""

import posixpath
import re

from scorecard.base.documentation import is_documentation
from scorecard.git.tree import Tree
from scorecard.packs.python.selection import mentions
from scorecard.packs.python.selection.mentions import Search
from scorecard.packs.python.selection.names import Spread
from scorecard.selection.record import SESSION

_LARGEST_SEARCHED = 1 << 18  # Bytes of a file that may name another.


class UnseenReaders:
    def __init__(self, spread: Spread, tree: Tree) -> None:
        self._spread = spread
        self._record = record = spread.record
        self._tree = tree
        self._read = {key[5:] for key, (_, value) in record.inputs.items() if key.startswith("read:") and value}
        self._read = {path for path in self._read if not path.endswith(".py")}
        self._followed: set[str] = set()

    def follow(self, path: str) -> None:
        if path in self._followed:
            return
        self._followed.add(path)
        name = posixpath.basename(path)
        if is_documentation(path, is_unread=True):
            self._search(name, rf"^(?:\S*[/\\])?{re.escape(name)}$")
            if not name.endswith((".md", ".rst")) and path not in self._read:
                self._by_folder(path)
            return
        self._search(name, rf"(?<![\w.-]){re.escape(name)}(?![\w.-])")
        if path not in self._read:
            self._by_suffix(path)
            self._by_folder(path)
        if path not in self._read or path in self._record.sources:
            self._through_other_files(path)

    def _search(self, text: str, pattern: str) -> None:
        if word := max(re.findall(r"[^\W\d]\w*", re.sub(r"\b\d\w*", "", text)), key=len, default=""):
            self._spread.follow(Search(mentions.as_text, word, pattern))

    def _is_read_by_python(self, path: str, folder: str) -> bool:
        """Whether files of its sort were seen to be read, so that this one would have been too."""
        suffix = posixpath.splitext(path)[1]
        return any(other.startswith(folder) and posixpath.splitext(other)[1] == suffix for other in self._read)

    def _by_suffix(self, path: str) -> None:
        suffix = posixpath.splitext(path)[1]
        if suffix and not self._is_read_by_python(path, posixpath.dirname(path)):
            self._search(suffix, rf"^(?:\S*(?:[*}}]|%s))?{re.escape(suffix)}$")

    def _by_folder(self, path: str) -> None:
        record, folder = self._record, posixpath.dirname(path)
        if self._is_read_by_python(path, folder):
            return
        listers = record.users(f"list:{folder}", f"exists:{path}")
        self._spread.reach(listers if folder else listers & ~record.bit(SESSION), is_input=True)
        while folder and not any(posixpath.dirname(source) == folder for source in record.importers):
            folder, name = posixpath.split(folder)
            self._search(name, rf"^(?:[^\s:]*[/\\])?{re.escape(name)}(?:[/\\](?:[^\s.]*|\S*[*{{%]\S*))?$")

    def _through_other_files(self, path: str) -> None:
        """A schema includes the one beside it, a template imports another, and settings give a file's name."""
        folder, name = posixpath.split(path)
        suffix, encoded = posixpath.splitext(name)[1], name.encode("utf-8", "replace")
        beside = (other for other in self._tree if other.endswith(suffix or "/") and other.startswith(folder))
        for other in sorted({*self._read, *(beside if folder else ())} - self._followed):
            if (
                not is_documentation(other, is_unread=True)
                and encoded in (self._tree.get(other) or b"")[:_LARGEST_SEARCHED]
            ):
                self._spread.reach(self._record.users(f"read:{other}"), is_input=True)
                if other in self._record.sources:
                    self._spread.reach(self._record.source(other).reach)
                self.follow(other)
