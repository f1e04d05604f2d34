"""C#: the build proves that a namespace exists. It does not prove that the project refers to its package."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cache, cached_property

from scorecard.base.model import Outcome
from scorecard.base.paths import above, folder_of
from scorecard.base.shapes import dig, table
from scorecard.base.text import line_at
from scorecard.checks.imports import Ecosystem, ImportProblem, undeclared, words
from scorecard.job import Job
from scorecard.job.building import reach
from scorecard.packs.csharp.project import Solution

_TOKEN = re.compile(
    r'/\*.*?\*/|//[^\n]*|"{3,}.*?"{3,}|@"(?:[^"]|"")*"|"(?:[^"\\\n]|\\.)*"'
    r"|\busing\s+(?:static\s+)?(?:\w+\s*=\s*)?(?:global::)?([\w.]+)\s*;",
    re.S,
)
_REFERENCE = re.compile(r"""<(?:Global)?(?:Package|Framework)?Reference\s[^>]*?Include=["']([^"',]+)|Sdk="([^"/]+)""")
_PLATFORM = ("system", "microsoft")  # The SDK has many of these namespaces itself.


def _family(name: str) -> str:
    return name.partition(".")[0].lower()


class CSharp(Ecosystem):
    suffixes = (".cs",)
    separator = "."

    def __init__(self, job: Job) -> None:
        super().__init__(job)
        self._solution = Solution(job)
        self._declared = cache(self._references)
        self._transitive = cache(self._resolved)

    def affects_others(self, path: str) -> bool:
        return path.endswith((".csproj", ".props", ".targets", "packages.lock.json"))

    def problems(self, path: str) -> Iterator[tuple[int, ImportProblem]]:
        projects = (top + name for top in above(path) for name in self.layout.children[top] if name.endswith(".csproj"))
        if (project := next(projects, None)) is None:
            return
        text = self.layout.text(path)
        for token in _TOKEN.finditer(text):
            if token[1] and (problem := self._judged(token[1], project)):
                yield line_at(text, token.start()), problem

    def _judged(self, name: str, project: str) -> ImportProblem | None:
        """A package stands for its family: Serilog.AspNetCore is referred to for what it brings of Serilog.

        So does an adapter for the library that it names, as Mvc.NewtonsoftJson names Newtonsoft.Json.
        """
        family, declared = _family(name), self._declared(project)
        adapted = name.replace(".", "").lower().startswith(tuple(word for word in declared if word.startswith(family)))
        if family in _PLATFORM or adapted or "$" in "".join(declared):
            return None
        for package, resolution in self._transitive(project):
            if f"{name}.".lower().startswith(f"{package}.".lower()) and family not in self._own:
                return undeclared(package, package, project, resolution)
        return None

    def _references(self, project: str) -> set[str]:
        """The words in the names of what it refers to. A project passes its packages on, by design."""
        texts = map(self._solution.text, reach([project], self._solution.uses))
        live = (re.sub(r"<!--.*?(?:-->|\Z)", "", text, flags=re.S) for text in (*texts, self._central(project)))
        names = ("".join(found) for text in live for found in _REFERENCE.findall(text))
        paket = self.layout.text(f"{folder_of(project)}paket.references").split()
        return {word for name in (*names, *paket) for word in re.findall(r"[\w$]+", name.lower())}

    def _central(self, project: str) -> str:
        folder = self.layout.nearest(project, "Directory.Packages.props")
        return "" if folder is None else self.layout.text(f"{folder}Directory.Packages.props")

    def _resolved(self, project: str) -> list[tuple[str, str]]:
        """The packages known to exist, longest name first, each with how we know."""
        found = dict.fromkeys(words("csharp", "packages"), "known")
        with suppress(OSError, ValueError):
            assets = json.loads((self.job.change.root / folder_of(project) / "obj/project.assets.json").read_bytes())
            packages = (name for name, each in table(assets, "libraries").items() if dig(each, "type") == ["package"])
            found |= {name.partition("/")[0]: "installed" for name in packages}
        locked = table(self.layout.parsed(f"{folder_of(project)}packages.lock.json"), "dependencies", "*")
        found |= {name: "locked" for name, each in locked.items() if dig(each, "type") != ["Project"]}
        return sorted(found.items(), key=lambda pair: -len(pair[0]))

    @cached_property
    def _own(self) -> set[str]:
        texts = (self.layout.text(path) for path in self.job.tree if path.endswith(".cs"))
        return {name.lower() for text in texts for name in re.findall(r"^\s*namespace\s+(\w+)", text, re.M)}


def check(job: Job) -> Outcome:
    return CSharp(job).check()
