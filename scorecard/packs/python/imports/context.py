"""What a Python file can import, from the manifests and folders around it."""

import re
from contextlib import suppress
from fnmatch import fnmatchcase
from functools import cache, cached_property
from typing import NamedTuple

from scorecard.base.errors import ScError
from scorecard.base.paths import above, folder_of, name_of
from scorecard.job import Job
from scorecard.packs.python.imports import manifests, stdlib
from scorecard.packs.python.imports.local import INSTALLED, LocalModules
from scorecard.packs.python.imports.manifests import Dependencies

NOT_SHIPPED = re.compile(
    r"(?:^|/)(?:(?:t|tests?|testing|e2e|docs?|examples?|scripts?|tools|bench\w*|\w+_tests?)/|conftest|test_)|_tests?\.py"
)
EXTENDS_PATH = re.compile(r"sys\.path\s*(?:\.(?:insert|append|extend)\(|\+?=[^=]|\[0?:0\])|addsitedir|syspath_prepend")
_USUAL_ROOTS = ("", "src/", "lib/", "python/", "tests/", "test/")
_RUNS_ALONE = re.compile(r"""__name__\s*==\s*["']__main__""")
# The tool that runs one of these files brings itself.
_RUNNERS = {
    "setup.py": "setuptools", "noxfile.py": "nox", "conanfile.py": "conan", "fabfile.py": "fabric",
    "locustfile.py": "locust", "hatch_build.py": "hatchling", "toxfile.py": "tox",
}  # fmt: skip


class ImportContext(NamedTuple):
    project: str
    manifest: str
    versions: stdlib.Versions
    declared: frozenset[str]
    roots: tuple[str, ...]
    built: frozenset[str]  # Modules that the manifest says a build makes.
    extends_path: bool
    unshipped: bool  # Tests, docs and tools, which run in the developers' environment.


class Contexts:
    def __init__(self, job: Job, modules: LocalModules) -> None:
        self._modules = modules
        self._layout = modules.layout
        self._declared = cache(lambda folder: manifests.ManifestReader(job, self._layout, folder).read())
        self.of_folder = cache(self._of_folder)

    @cached_property
    def projects(self) -> list[Dependencies]:
        """Every Python project of the repository."""
        found = []
        paths = self._layout.tree.ending("pyproject.toml", "setup.py", "setup.cfg")
        for folder in sorted({folder_of(path) for path in paths if not INSTALLED.search(path)}):
            with suppress(ScError):  # A broken manifest is reported for its own files.
                found.append(self._declared(folder))
        return found

    def of_file(self, path: str, text: str) -> ImportContext:
        folder = folder_of(path)
        context = self.of_folder(folder, bool(NOT_SHIPPED.search(path)))
        if own := manifests.script(path, text):
            versions = stdlib.supported(own.python)
            context = context._replace(manifest=own.manifest, versions=versions, declared=frozenset(own.main))
        # A script inside a package sees its neighbours, unless it is written to be imported.
        if (text.startswith("#!") or _RUNS_ALONE.search(text)) and "\nfrom ." not in text:
            context = context._replace(roots=(*context.roots, folder))
        if runner := _RUNNERS.get(name_of(path)):
            context = context._replace(declared=context.declared | {runner})
        return context._replace(extends_path=True) if "path" in text and EXTENDS_PATH.search(text) else context

    def _of_folder(self, folder: str, unshipped: bool) -> ImportContext:
        chain = [self._declared(each) for each in above(f"{folder}file")]
        last = next((index for index, each in enumerate(chain) if each.project), len(chain) - 1)
        own, outer = chain[: last + 1], chain[last + 1 :] if unshipped else []
        declared = self._names(own, outer, builds=unshipped or not self._modules.is_package(folder))
        linked = self._linked(own + outer, declared)
        if unshipped:
            # A workspace's tests are often those of its members.
            linked += self._members(own)
            declared.update(*(each.main for each in linked))
        homes = [each for each in own if each.manifest or each.roots or each is own[-1]] + linked
        return ImportContext(
            project=own[-1].folder,
            manifest=next((each.manifest for each in own if each.manifest), "pyproject.toml or requirements.txt"),
            versions=stdlib.supported(own[-1].python),
            declared=frozenset(declared.union(each.name for each in linked)) - {""},
            roots=self._roots(chain, homes),
            built=frozenset().union(*(each.renamed for each in homes)),
            extends_path=any(EXTENDS_PATH.search(self._layout.text(f"{each.folder}conftest.py")) for each in chain),
            unshipped=unshipped,
        )

    @staticmethod
    def _names(own: list[Dependencies], outer: list[Dependencies], *, builds: bool) -> set[str]:
        names = {name for each in own for name in each.main | each.dev | (each.build if builds else set())}
        # A workspace's root holds the tools that test its members.
        return names.union(*(each.dev | each.build for each in outer))

    def _roots(self, chain: list[Dependencies], homes: list[Dependencies]) -> tuple[str, ...]:
        roots = [each.folder for each in chain if not self._modules.is_package(each.folder)]
        roots += [each.folder + usual for each in homes for usual in _USUAL_ROOTS]
        roots += [root for each in chain + homes for root in each.roots]
        return tuple(root for root in dict.fromkeys(roots) if root in self._layout.children)

    def _members(self, own: list[Dependencies]) -> list[Dependencies]:
        globs = [glob for each in own for glob in each.members]
        return [each for each in self.projects if any(fnmatchcase(each.folder, glob) for glob in globs)]

    def _linked(self, chain: list[Dependencies], declared: set[str]) -> list[Dependencies]:
        """The repository's other projects that are dependencies, by path or by name."""
        folders = {folder for each in chain for folder in each.linked if folder in self._layout.children}
        by_path = [self._declared(folder) for folder in sorted(folders)]
        return by_path + [each for each in self.projects if each.name in declared]
