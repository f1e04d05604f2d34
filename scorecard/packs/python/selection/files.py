"""Who may have read a file that is not Python, where the recorder could not see it.

Native code opens files unseen, and a library may serve a file from its cache. Either must be told which file, so the
readers are the code that spells out its name, its suffix or its folder, and the readers of the files that name it.
"""

import posixpath
import re
from functools import cached_property

from scorecard.base.documentation import is_documentation
from scorecard.base.files import text_of
from scorecard.base.paths import parents
from scorecard.job import Job
from scorecard.packs.python.selection import mentions, pytest_settings
from scorecard.packs.python.selection.mentions import MentionSearch
from scorecard.packs.python.selection.names import Spread
from scorecard.selection.record import SESSION

_SETTINGS = re.compile(r"\.(?:env|ini|cfg|conf|toml|ya?ml|json)$|(?:^|/)\.env")
_LARGEST_SEARCHED = 1 << 18  # Bytes of a file that may name another.
_FOR_BROWSERS = re.compile(r"\.(?:png|jpe?g|gif|webp|avif|ico|svg|woff2?|css|m?js|map)$")


class UnseenReaders:
    def __init__(self, spread: Spread, job: Job) -> None:
        self._spread = spread
        self._record = record = spread.record
        self._job, self._tree = job, job.tree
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
        # Whoever gets a template from Django is seen to. So a class or a route that holds its name has not changed.
        is_template = f"served:{path}" in self._record.inputs
        self._search(name, rf"(?<![\w.-]){re.escape(name)}(?![\w.-])", ends_at_tests=is_template)
        if path not in self._read and self._by_folder(path):
            self._by_suffix(path)
        if path not in self._read or path in self._record.sources:
            self._through_other_files(path)

    def _search(
        self, text: str, pattern: str, test: mentions.Test = mentions.as_text, *, ends_at_tests: bool = False
    ) -> None:
        if word := max(re.findall(r"[^\W\d]\w*", re.sub(r"\b\d\w*", "", text)), key=len, default=""):
            self._spread.follow(MentionSearch(test, word, pattern, ends_at_tests=ends_at_tests))

    def _is_read_by_python(self, path: str, folder: str) -> bool:
        """Whether files of its sort were seen to be read, so that this one would have been too."""
        suffix = posixpath.splitext(path)[1]
        return any(other.startswith(folder) and posixpath.splitext(other)[1] == suffix for other in self._read)

    def _by_suffix(self, path: str) -> None:
        suffix = posixpath.splitext(path)[1]
        if suffix and not self._is_read_by_python(path, posixpath.dirname(path)):
            self._search(suffix, rf"^(?:\S*(?:[*}}]|%s))?{re.escape(suffix)}$")

    def _by_folder(self, path: str) -> bool:
        """Code finds a folder without modules by spelling out the topmost such folder, or by listing what holds that.

        Returns whether code can come to the file's folder without either.
        """
        record, folder = self._record, posixpath.dirname(path)
        names, above = [], folder
        while above and above not in self._module_folders:
            above, name = posixpath.split(above)
            names.append(name)
        is_at_hand = not names or self._was_found(above, folder) or self._is_in_settings(names[-1])
        if not self._is_read_by_python(path, folder):
            listers = record.users(f"list:{folder}", f"exists:{path}")
            self._spread.reach(listers if folder else listers & ~record.bit(SESSION), is_input=True)
            for name in names if is_at_hand else names[-1:]:
                pattern = rf"^(?:[^\s:]*[/\\])?{re.escape(name)}(?:[/\\](?:[^\s.]*|\S*[*{{%]\S*))?$"
                if _FOR_BROWSERS.search(path) and "django" in record.modules:
                    self._past_django(name, pattern)
                else:
                    self._search(name, pattern)
        return is_at_hand

    def _past_django(self, folder: str, pattern: str) -> None:
        """Django looks for a static file in Python, so only the project's own use of those settings goes unseen."""
        self._search(folder, pattern, mentions.as_text_beside_static_settings)
        for setting in mentions.STATIC_SETTINGS:
            for path in self._record.mentioning(setting):
                self._spread.follow(MentionSearch(mentions.as_value, setting, path, only=path))

    def _was_found(self, above: str, folder: str) -> bool:
        """Whether the project has listed a folder on the way down to another, and so may have come upon it."""
        return any(each.startswith(above) and each in self._listed for each in ("", *parents(folder)))

    @cached_property
    def _listed(self) -> set[str]:
        keys = self._record.inputs
        by_libraries = {key.partition(":list:")[2] for key in keys if key.startswith("kept:") and ":list:" in key}
        return {key[5:] for key in keys if key.startswith("list:")} - by_libraries

    @cached_property
    def _module_folders(self) -> set[str]:
        return set(map(posixpath.dirname, self._record.importers))

    def _is_in_settings(self, folder: str) -> bool:
        """Whether a variable, the runner's settings or a file of settings that the tests read may name a folder."""
        return re.search(rf"(?<![\w.-]){re.escape(folder)}(?![\w.-])", self._settings) is not None

    @cached_property
    def _settings(self) -> str:
        files = (text_of(self._tree.get(path) or b"") for path in self._read if _SETTINGS.search(path))
        variables = (value for name, value in self._job.runner.env.items() if self._record.users(f"env:{name}"))
        return "\n".join([*files, *variables, *pytest_settings.sections(self._job).values()])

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
