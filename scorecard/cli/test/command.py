"""Which projects the paths and arguments of `sc test` are for, and whether their record can serve such a run."""

import os
import re
import shlex
from importlib import import_module
from pathlib import Path

from scorecard.base.errors import ScError
from scorecard.base.files import relative, text_of
from scorecard.base.model import Step
from scorecard.job import Job
from scorecard.job.by_hand import ByHand
from scorecard.job.project import Project


class Command:
    def __init__(self, projects: list[Project], paths: list[str], arguments: list[str]) -> None:
        tested = [project for project in projects if "tests" in project.pack.checks]
        if not tested:
            raise ScError("this folder has no project with tests", "Run `sc doctor` to see what was found.")
        self._top = tested[0].job
        self._arguments = arguments
        self._given = {word: self._path(word, tested) for word in paths}
        places = [path.partition("::")[0] for path in self._given.values()] or [self._from_root(".")]
        self._projects = list(dict.fromkeys(each for place in places for each in _reached(tested, place))) or tested
        self.obstacle = ""  # Why `by_hand` gave None.

    def _from_root(self, path: str) -> str:
        full = Path(path).absolute()
        inside = relative(full.resolve() if full.is_dir() else full.parent.resolve() / full.name, self._top.change.root)
        return "" if inside == "." else inside

    def _path(self, word: str, projects: list[Project]) -> str:
        """From the repository's root, with any test's name after it."""
        path, colons, name = word.partition("::")
        if os.path.exists(path := path.removesuffix("...") or "."):  # Go's way to say "and below".
            return self._from_root(path) + colons + name
        for project in projects:
            read_label = getattr(import_module(project.pack.by_hand), "path_of", None) if project.pack.by_hand else None
            if read_label and (found := read_label(project.job, word)):
                return str(found)
        raise ScError(f"{path} is not a file or a folder", "Give a test file, a folder, or `FILE::NAME`.")

    def by_hand(self) -> ByHand | None:
        """None when the runner must run by itself."""
        asked = ByHand(frozenset(project.key for project in self._projects), tuple(self._given.values()))
        if not (self._given or self._arguments):
            return asked
        if self._arguments:
            self._only_project()
        if stray := next((word for word, path in self._given.items() if not self._names_tests(path)), None):
            self.obstacle = f"{stray} is no test that Scorecard knows"
            return None
        for project in self._projects:
            if not project.pack.by_hand or "tests" in project.commands:
                self.obstacle = "This project's tests are not recorded one by one"
                return None
            if (read := import_module(project.pack.by_hand).read(project.job, asked, self._arguments)) is None:
                self.obstacle = f"No earlier run vouches for `{shlex.join(self._arguments or self._given)}`"
                return None
            asked = read
        return asked

    def _names_tests(self, path: str) -> bool:
        """A mistyped name must not pass for a test that need not run."""
        file, _, name = path.partition("::")
        tree, alone = self._top.tree, ByHand(paths=(file,))
        words = re.findall(r"\w+", name.partition("[")[0])
        is_declared = set(re.findall(r"\w+", text_of(tree.get(file) or b""))).issuperset(words)
        return is_declared and any(alone.wants(each) and self._top.scope.is_test(each) for each in tree)

    def may_name_no_test(self, asked: ByHand) -> bool:
        """After a run of no test: whether the reason may be a mistyped name, and not that nothing affects the test."""
        if not (asked.keywords or any("::" in path for path in asked.paths)):
            return False
        packs = ((import_module(each.pack.by_hand), each.job) for each in self._projects if each.pack.by_hand)
        return not any(not hasattr(pack, "is_on_record") or pack.is_on_record(job, asked) for pack, job in packs)

    def plain(self) -> tuple[Job, Step]:
        """The runner as a person starts it, and the project in whose folder it starts."""
        project = self._only_project()
        if project.pack.plain_tests is None or "tests" in project.commands:
            raise ScError("`sc test` cannot pass paths or arguments to this project's runner", "Start it yourself.")
        paths = [_from(project.job.home, word) for word in self._given]
        return project.job, project.pack.plain_tests(project.job, paths, self._arguments)._replace(is_log=True)

    def _only_project(self) -> Project:
        if len(self._projects) > 1:
            listed = ", ".join(f"{project.root} ({project.pack.name})" for project in self._projects)
            raise ScError(f"this run must be of one project, and would be of: {listed}", "Name a test file of one.")
        return self._projects[0]


def _reached(projects: list[Project], path: str) -> list[Project]:
    """Those that hold the path, or lie below it. Of several in one folder, those in the language of its files."""
    folder = f"{path}/".lstrip("/")
    found = [project for project in projects if project.job.owns(folder) or project.prefix.startswith(folder)]
    files = [file for file in projects[0].job.tree if file == path or file.startswith(folder)]
    return [project for project in found if any(file.endswith(project.pack.suffixes) for file in files)] or found


def _from(folder: Path, given: str) -> str:
    """A path, with any test's name after it, from the project's folder. A runner's own kind of label is kept."""
    path, colons, name = given.partition("::")
    is_path = os.path.exists(path.removesuffix("...") or ".")
    return Path(os.path.relpath(path, folder)).as_posix() + colons + name if is_path else given
