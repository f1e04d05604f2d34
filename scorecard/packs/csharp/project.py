"""The projects of a solution, and which uses which. A project goes by the path of its file."""

import re
from collections.abc import Iterator
from functools import cache, cached_property

from scorecard.base.paths import above, folder_of, join, name_of, subfolder
from scorecard.git.layout import Layout
from scorecard.job import Job
from scorecard.job.building import reach, reversed_edges
from scorecard.job.pack import Tool

DOTNET = Tool("dotnet", "Install the .NET SDK: `brew install dotnet-sdk`, or see https://dot.net/download.")
PROJECT_FILES = (".csproj", ".fsproj", ".vbproj")

_INHERITED = ("Directory.Build.props", "Directory.Build.targets")
_TESTS = re.compile(r'Microsoft\.NET\.Test\.Sdk|<IsTestProject>\s*true|"(?:MSTest|xunit\.v3|TUnit)[."/]', re.I)


class Solution:
    """A folder's solution file. Without one: its project files, and the test projects that use them."""

    def __init__(self, job: Job) -> None:
        self._job = job
        self.layout = Layout(job.tree)
        self._all = [path for path in job.tree if path.endswith(PROJECT_FILES)]
        self.text = cache(self._with_imports)
        solutions = [path for path in job.tree if path.endswith((".sln", ".slnx")) and folder_of(path) == job.prefix]
        self.file = max(sorted(solutions), key=lambda path: len(self._listed(path)), default=None)

    def _listed(self, solution: str) -> dict[str, str]:
        written = re.findall(r'"([^"\n]+\.\w*proj)"', self.layout.text(solution))
        return {join(self._job.prefix, name): name for name in written}

    @cached_property
    def members(self) -> dict[str, str]:
        """Each with its path as the solution writes it."""
        if self.file:
            return self._listed(self.file)
        own = [path for path in self._all if folder_of(path) == self._job.prefix]
        testers = filter(self.may_test, sorted(reach(own, reversed_edges(self.uses))))
        return {path: path for path in (*own, *testers)}

    def _with_imports(self, project: str) -> str:
        inherited = [folder + name for folder in above(project) for name in _INHERITED]
        imported = re.findall(r'<Import\s+Project="(?:\$\(\w+\))?([^"]+)"', self.layout.text(project))
        files = [project, *inherited, *(join(folder_of(project), name.lstrip("\\/")) for name in imported)]
        return "\n".join(map(self.layout.text, files))

    def is_test(self, project: str) -> bool:
        named = re.search(r"Tests?\.\w+proj$", project)  # Settings that all inherit often choose by name.
        return bool(_TESTS.search(self.text(project) if named else self.layout.text(project)))

    def may_test(self, project: str) -> bool:
        """What it inherits may hold under a condition that only MSBuild can judge."""
        return bool(_TESTS.search(self.text(project)))

    @cached_property
    def uses(self) -> dict[str, set[str]]:
        return {project: set(self._used_by(project)) for project in self._all}

    def _used_by(self, project: str) -> Iterator[str]:
        """Paths hold properties that only MSBuild can expand, so a reference goes to every project of its name."""
        references = re.findall(r"""<ProjectReference\s[^>]*?Include=["']([^"']+)""", self.text(project))
        names = {name_of(each.replace("\\", "/")).lower() for listed in references for each in listed.split(";")}
        vague = any(re.search(r"[$*@]", name) for name in names)
        return (other for other in self._all if vague or name_of(other).lower() in names)

    def sources(self, project: str) -> list[str]:
        """Its folder, and the files and folders outside it that it names."""
        folder = folder_of(project)
        named = [folder]
        for relative in re.findall(r"(?<![\w.\\/])\.\.[/\\][^<\"';*$]*", self.layout.text(project)):
            path = join(folder, relative)
            named.append(path if path in self._job.tree else subfolder(folder, relative))
        return named

    @cached_property
    def _sources(self) -> dict[str, tuple[str, ...]]:
        return {project: tuple(self.sources(project)) for project in reach(self.members, self.uses)}

    def reaching(self, path: str) -> set[str] | None:
        """The projects that a path can affect. None when its use is unknown."""
        owners = [project for project, sources in self._sources.items() if path.startswith(sources)]
        shared = not path.endswith((".cs", *PROJECT_FILES)) and folder_of(path) == self._job.prefix
        if not owners or shared or path.endswith((".props", ".targets", ".editorconfig")):
            return None
        return reach(owners, reversed_edges(self.uses))


def claims(job: Job) -> bool:
    """A test project without a solution runs with the projects that it tests."""
    solution = Solution(job)
    return bool(solution.file) or not all(solution.is_test(each) and solution.uses[each] for each in solution.members)


def includes(job: Job, folder: str) -> bool:
    solution = Solution(job)
    inside = [path for path in job.tree if path.endswith(PROJECT_FILES) and folder_of(path) == folder]
    return bool(inside) and reach(solution.members, solution.uses).issuperset(inside)


def inputs(job: Job) -> Iterator[str]:
    solution = Solution(job)
    for project in reach(solution.members, solution.uses):
        yield from solution.sources(project)
    for folder in above(job.prefix):
        shared = ("Directory.Packages.props", "global.json", "nuget.config", "NuGet.Config", ".editorconfig")
        yield from (folder + name for name in (*_INHERITED, *shared))


def tools(_: Job) -> list[Tool]:
    return [DOTNET]
