"""Which projects a change can reach: through their own files, shared settings, and what they depend on."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

from scorecard.base.documentation import is_documentation
from scorecard.base.errors import ScError
from scorecard.base.paths import is_under
from scorecard.job import Job
from scorecard.job.pack import Pack
from scorecard.job.project import Project
from scorecard.job.scope import SETTINGS, matcher
from scorecard.selection.mentions import mentioned


def with_reach(projects: list[Project]) -> list[Project]:
    graph = _Graph(projects)
    touched = {project: graph.direct(project) for project in projects}
    for _ in projects:  # No chain of dependencies is longer.
        grown = {project: touched[project] | graph.inherited(project, touched) for project in projects}
        if grown == touched:
            break
        touched = grown
    return [
        replace(project, job=replace(project.job, reaching=sorted(paths)), reached=bool(paths))
        for project, paths in touched.items()
    ]


def _is_kind(project: Project, path: str) -> bool:
    name = path.rpartition("/")[2]
    return path.endswith(project.pack.suffixes) or project.pack.is_marker(name) or name in project.pack.companions


class _Graph:
    def __init__(self, projects: list[Project]) -> None:
        self._projects = projects
        self._job = projects[0].job
        self._changed = set(self._job.changed or ())
        self._held = {path: self._holders(path) for path in self._changed}
        self._targets: dict[Project, set[str]] = {}
        self._needs: dict[Project, set[Project]] = {}

    def direct(self, project: Project) -> set[str]:
        paths = {path for path in self._changed if project in self._held[path] or self._configures(path, project)}
        paths.update(self._matched(project))
        if paths != self._changed:
            targets = self._targets[project] = self._read(project)
            paths.update(path for path in self._changed - paths if _is_read(path, targets))
        return paths

    def inherited(self, project: Project, touched: dict[Project, set[str]]) -> set[str]:
        if project not in self._needs:
            targets = self._targets.get(project, ())
            self._needs[project] = {other for target in targets for other in self._built_from(target)}
        return {path for other in self._needs[project] for path in touched[other] if not is_documentation(path)}

    def _holders(self, path: str) -> list[Project]:
        """The innermost projects, and the one whose language it is. The user's own commands hold all below them."""
        above = [project for project in self._projects if path.startswith(project.prefix)]
        general = [project for project in above if not project.pack.markers]
        above = [project for project in above if project.pack.markers]
        inner = [project for project in above if project.prefix == above[-1].prefix]
        kindred = [project for project in above if _is_kind(project, path) and project.job.owns(path)]
        return [*general, *kindred, *([project for project in inner if project in kindred] or inner)]

    def _configures(self, path: str, project: Project) -> bool:
        """Tools look upward for their settings."""
        folders = [project.prefix[:end] for end in range(len(project.prefix)) if f"/{project.prefix}"[end] == "/"]
        if not any(path.startswith(folder) and SETTINGS.fullmatch(path.removeprefix(folder)) for folder in folders):
            return False
        kinds = [other for other in self._projects if other.pack.markers and _is_kind(other, path)]
        foreign = bool(kinds) and project not in kinds
        return not foreign and not is_documentation(path)

    def _matched(self, project: Project) -> Iterator[str]:
        for commands in project.commands.values():
            patterns = [pattern for command in commands for pattern in command.get("paths", ())]
            yield from filter(matcher(patterns, project.prefix), self._changed)
        globs = [path for path in project.depends_on if "*" in path]
        yield from filter(matcher([f"/{glob}" for glob in globs], ""), self._changed)

    def _read(self, project: Project) -> set[str]:
        """The files and folders that the project reads, with no closing slash.

        A package that is no project of this run, being skipped or outside the analyzed folder, is followed here.
        """
        targets = {path.rstrip("/") for path in project.depends_on}
        prefixes = [project.prefix]
        for prefix in prefixes:
            job = project.job if prefix == project.prefix else replace(project.job, prefix=prefix, nested=())
            targets |= self._named_by(job, project.pack)
            packages = {self._unlisted_package(target, project) for target in targets}
            prefixes += sorted(folder for folder in packages if folder and folder not in prefixes)
        return targets | {prefix.rstrip("/") for prefix in prefixes[1:]}

    def _named_by(self, job: Job, pack: Pack) -> set[str]:
        try:
            declared = list(pack.inputs(job)) if pack.inputs else []
        except ScError:  # Its manifest cannot be read, so it may depend on anything.
            declared = [""]
        named = (self._existing(path) for path in mentioned(job, pack.suffixes))
        outside = (path for path in named if path and not job.prefix.startswith(f"{path}/"))
        return {path.rstrip("/") for path in (*declared, *outside)}

    def _unlisted_package(self, target: str, project: Project) -> str | None:
        folder = target
        while folder and not project.prefix.startswith(f"{folder}/"):
            if any(map(project.pack.is_marker, self._names.get(folder, ()))):
                listed = any(other.job.owns(f"{folder}/") for other in self._kin(project))
                return None if listed else f"{folder}/"
            folder = folder.rpartition("/")[0]
        return None

    def _kin(self, project: Project) -> list[Project]:
        return [other for other in self._projects if other.pack.name == project.pack.name]

    def _existing(self, path: str) -> str | None:
        """A source file stands for its folder, since it may import its neighbours. An import may omit its suffix."""
        if path in self._folders:
            return path
        file = path if path in self._job.tree or path in self._changed else self._stems.get(path.removesuffix(".js"))
        is_source = file is not None and any(file.endswith(project.pack.suffixes) for project in self._projects)
        return (file.rpartition("/")[0] or file) if file and is_source else file

    def _built_from(self, target: str) -> Iterator[Project]:
        """The projects whose code the target is, holds, or is part of."""
        yield from (project for project in self._projects if is_under(project.prefix.rstrip("/"), target))
        for project in self._holders(f"{target}/" if target in self._folders else target):
            suffixes = self._folders.get(target, set())
            if project.pack.markers and (_is_kind(project, target) or not suffixes.isdisjoint(project.pack.suffixes)):
                yield project

    @cached_property
    def _folders(self) -> dict[str, set[str]]:
        """Each folder, with the suffixes of the files below it."""
        found: dict[str, set[str]] = {}
        for path in (*self._job.tree, *self._changed):
            folder, suffix = path.rpartition("/")[0], path[path.rfind(".") :]
            while folder and suffix not in found.setdefault(folder, set()):
                found[folder].add(suffix)
                folder = folder.rpartition("/")[0]
        return found

    @cached_property
    def _names(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for folder, _, name in (path.rpartition("/") for path in self._job.tree):
            found.setdefault(folder, []).append(name)
        return found

    @cached_property
    def _stems(self) -> dict[str, str]:
        return {path.rpartition(".")[0]: path for path in (*self._job.tree, *self._changed)}


def _is_read(path: str, targets: set[str]) -> bool:
    """A README is read only when it is named."""
    if path in targets:
        return True
    folders = {path[:end] for end, character in enumerate(path) if character == "/"} | {""}
    return any(not is_documentation(path.removeprefix(f"{folder}/")) for folder in folders & targets)
