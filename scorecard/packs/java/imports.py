"""Java: the build proves that an import exists. It does not prove that the module declares where it comes from."""

import re
from collections.abc import Iterator
from fnmatch import fnmatchcase
from functools import cache, cached_property

from scorecard.base.model import Outcome
from scorecard.base.paths import above, folder_of, name_of
from scorecard.base.text import line_at
from scorecard.checks.imports import Ecosystem, ImportProblem, undeclared, words
from scorecard.job import Job
from scorecard.packs.java import project
from scorecard.packs.java.poms import Pom, Reactor

# Imports come before the first brace.
_TOKEN = re.compile(r"/\*.*?\*/|//[^\n]*|\bimport\s+(?:static\s+)?([\w.]+)|(\{)", re.S)
_SOURCE_ROOT = re.compile(r"(?<![^/])src/\w+/java/")
# These are declared for what they bring in.
_BUNDLE = re.compile(r"starter|^quarkus-|^micronaut-|^dropwizard-|-(?:all|bundle|dependencies|deps)$|\$")
_PARENTS_WITHOUT_DEPENDENCIES = ("", "spring-boot-starter-parent", "oss-parent", "apache")


def imports(text: str) -> Iterator[tuple[int, str]]:
    for token in _TOKEN.finditer(text):
        if token[2]:
            return
        if token[1]:
            yield token.start(), token[1].rstrip(".")


@cache
def _libraries() -> dict[str, list[str]]:
    """For each package: its artifact, then the patterns of those that stand for it."""
    return {name: re.split("[:,]", rest) for name, rest in (word.split("=") for word in words("java", "packages"))}


def _prefixes(name: str) -> Iterator[str]:
    while name:
        yield name
        name = name.rpartition(".")[0]


class Java(Ecosystem):
    suffixes = (".java",)
    separator = "."

    def __init__(self, job: Job) -> None:
        super().__init__(job)
        self._declared = cache(self._in_pom if project.uses_maven(job) else self._in_gradle)

    def affects_others(self, path: str) -> bool:
        return name_of(path) == "pom.xml" or path.endswith((".gradle", ".gradle.kts", ".versions.toml"))

    def problems(self, path: str) -> Iterator[tuple[int, ImportProblem]]:
        names = ("pom.xml",) if project.uses_maven(self.job) else ("build.gradle", "build.gradle.kts")
        manifest = next((top + name for top in above(path) for name in names if top + name in self.job.tree), None)
        root = _SOURCE_ROOT.search(path)
        if manifest is None or not root or path[: root.start()] != folder_of(manifest):
            return
        if (declared := self._declared(manifest)) is not None:
            text = self.layout.text(path)
            for offset, name in imports(text):
                if problem := self._judged(name, manifest, declared):
                    yield line_at(text, offset), problem

    def _judged(self, name: str, manifest: str, declared: set[str]) -> ImportProblem | None:
        for prefix in _prefixes(name):
            if homes := self._classes.get(prefix):
                return self._sibling(prefix.rpartition(".")[0], homes, manifest, declared)
        library = next((prefix for prefix in _prefixes(name) if prefix in _libraries()), None)
        if library is None or any(each.startswith(f"{library}.") for each in self._classes):
            return None
        providers = _libraries()[library]
        providers = [*providers, f"*-{providers[0]}"]  # An adapter, such as converter-gson, exposes its library.
        if any(fnmatchcase(each.lower(), pattern.lower()) for each in declared for pattern in providers):
            return None
        return undeclared(library, providers[0], manifest, "known")

    def _sibling(self, package: str, homes: set[str], manifest: str, declared: set[str]) -> ImportProblem | None:
        """Gradle passes on only what a module marks as its API, so there the build does prove it."""
        modules = self._reactor.modules
        if folder_of(manifest) in homes or folder_of(manifest) not in modules or not homes <= modules.keys():
            return None
        artifacts = sorted(modules[home].expanded(modules[home].artifact) for home in homes)
        return undeclared(package, artifacts[0], manifest, "workspace") if declared.isdisjoint(artifacts) else None

    @cached_property
    def _reactor(self) -> Reactor:
        return Reactor(self.job.tree, self.job.prefix)

    @cached_property
    def _classes(self) -> dict[str, set[str]]:
        """The folders of the modules that have each class."""
        found: dict[str, set[str]] = {}
        for path in self.job.tree:
            if path.endswith(".java") and (root := _SOURCE_ROOT.search(path)):
                found.setdefault(path[root.end() : -5].replace("/", "."), set()).add(path[: root.start()])
        return found

    def _in_pom(self, manifest: str) -> set[str] | None:
        """None when something that we cannot read may declare more."""
        pom = Pom(self.job.tree, manifest)
        names = {pom.expanded(each.findtext("artifactId", "").strip()) for each in pom.dependencies}
        inherits = pom.lineage[-1].value("parent/artifactId") not in _PARENTS_WITHOUT_DEPENDENCIES
        bundled = any(each.findtext("type") == "pom" for each in pom.dependencies) or any(map(_BUNDLE.search, names))
        return None if inherits or bundled or not pom.artifact else names

    def _in_gradle(self, manifest: str) -> set[str] | None:
        """Any script may add to any module, and a catalog renames; so every word in any of them counts."""
        paths = (path for path in self.job.tree if self.affects_others(path) or "buildSrc/" in path)
        text = "\n".join(self.layout.text(path) for path in paths if path.startswith(self.job.prefix))
        names = set(re.findall(r"\w[\w-]*", text))
        opaque = re.search(r"gradleApi|gradle-plugin|intellij|com\.android|\bfile(?:s|Tree)\b|\bfrom\W+[\w.]+:", text)
        return None if opaque or any(map(_BUNDLE.search, names)) else names


def check(job: Job) -> Outcome:
    return Java(job).check()
