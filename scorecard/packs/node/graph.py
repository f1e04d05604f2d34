"""Which files of a Node project can see which: every string that names a file or a package is an edge."""

import os
import re
from collections.abc import Iterable
from functools import cache, cached_property

from scorecard.base.paths import above, folder_of, join, name_of
from scorecard.checks.imports import words
from scorecard.job import Job
from scorecard.job.building import once, reach, reversed_edges
from scorecard.packs.node import SUFFIXES, packages, scripts
from scorecard.packs.node.imports.syntax import mentioned_modules
from scorecard.packs.node.names import Names
from scorecard.packs.node.packages import Package
from scorecard.selection.graph import is_unread_prose

MODULES = (*SUFFIXES, ".vue", ".svelte", ".astro", ".mdx")

_PATH = re.compile(
    rb"""["'`](?:<rootDir>/|\$\{\w+\}/)?(\.\.?(?:/[^"'`\s?#$*]*)?|[\w@/.-]+\.[cm]?[jt]sx?)(?=["'`?#$*])"""
)
OPEN_ENDED = re.compile(
    rb"""child_process|worker_threads|["'](?:execa|tinyexec|zx|jiti|cross-spawn|shelljs|[\w-]*glob\w*)["']|readdir|\.glob"""
    rb"""|new Worker|require\.context|(?:require|import)\s*\((?!\s*(?:/\*[^*]*\*/\s*)?["'][^"']*["']\s*[,)])"""
)
_SETTINGS = re.compile(
    r"(?:^|/)(?:[^/]*\.(?:config|workspace|conf)\.[^/]*|\.[^/]*rc(?:\.\w+)?|package\.json|[tj]sconfig[^/]*)$"
)
_OTHER_TOOL = re.compile(r"\.?(?:eslint|prettier|rollup|rolldown|tsup|tsdown|webpack|build|knip|typedoc|tailwind)\b")
_DATA = re.compile(r"(?:^|/)(?:__mocks__|_*fixtures?_*|testdata)/")
_PRELOADED = re.compile(r"""\s(?:-r|--(?:require|import|loader|setup\w*|globalSetup))[ =]["']?([^\s"']+)""")
_CHECKS_PROSE = re.compile(r"prettier|markdown|remark|cspell|textlint|\.md\b")
_NAME = re.compile(r"(?:@[^/]+/)?[^/]+")


def load(job: Job) -> "Graph":
    return once(job, Graph)


class Graph:
    def __init__(self, job: Job) -> None:
        self._job = job
        self.usable = packages.usable(job)
        self.own = [package for package in self.usable if job.owns(package.folder)]
        self._by_folder = {package.folder: package for package in self.usable}
        self._by_name = {package.name: package for package in self.usable if package.name}
        inside = (path for path in job.tree if path.endswith(MODULES) and "node_modules/" not in path)
        self.files = {path: owner for path in inside if (owner := self.owner(path)) and not path.startswith(job.nested)}
        self._installed = {name for package in self.usable for name in package.dependencies}

    def owner(self, path: str) -> Package | None:
        return next((self._by_folder[folder] for folder in above(path) if folder in self._by_folder), None)

    def users(self, path: str) -> set[str] | None:
        """The modules that a change to the path can affect, itself included. None when it can affect any."""
        owner = self.owner(path)
        if is_unread_prose(self._job, path, MODULES) and not self.checks_prose:
            return set()
        traced = self.is_traced(path)
        if owner is None or (owner is self.usable[0] and not traced):
            return None
        found = reach([path, *above(path)], self._users)
        whole = set() if traced else {owner}
        # A runner loads its settings, and whatever they name, for every test.
        whole |= {self.owner(each) or owner for each in found if is_loaded_by_runner(each)}
        if self.usable[0] in whole:
            return None
        found &= self.files.keys()
        return found | self._beyond_imports(owner, found, whole)

    def _beyond_imports(self, owner: Package, found: set[str], whole: set[Package]) -> set[str]:
        """Every module of `whole` and of the packages that depend on the change, and those that may load anything."""
        exported = {self.files[each] for each in found if not self._is_private(each)}
        whole = whole.union(*(self.dependents(package) - {package} for package in exported | whole))
        touched = whole | exported | {owner, self.usable[0]}
        seeds = [each for each, package in self.files.items() if package in whole]
        return self.importers([*seeds, *(each for each in self._edges[1] if self.files[each] in touched)])

    def _is_private(self, path: str) -> bool:
        """Whether it is test code that no other package can load by its package's name."""
        package = self.files[path]
        is_test = self._job.scope.is_test(path) and is_test_file(path.removeprefix(package.folder))
        return is_test and package not in self._lend_tests

    @cached_property
    def _lend_tests(self) -> set[Package]:
        specifiers = {each for _, _, listed, _ in self.strings.values() for each in listed if "test" in each}
        named = {package_name(each) for each in specifiers if "test" in each.removeprefix(package_name(each))}
        return {
            package
            for package in self.usable
            if package.name in named
            or any(is_test_file(entry.removeprefix(package.folder)) for entry in package.entry_points())
        }

    @cached_property
    def checks_prose(self) -> bool:
        """Whether a test script checks the documentation too."""
        texts = (
            package.scripts["test"] if each.kind == "script" else " ".join(each.words)
            for package in self.own
            for each in scripts.test_commands(package)
        )
        return any(map(_CHECKS_PROSE.search, texts))

    def is_traced(self, path: str) -> bool:
        """Whether imports explain how the file is used: it is a test, or a test leads to it."""
        if path not in self.files or _SETTINGS.search(path) or _DATA.search(path):
            return False
        return any(map(is_test_file, reach([path], self._users)))

    def importers(self, paths: Iterable[str]) -> set[str]:
        return reach(paths, self._users) & self.files.keys()

    def dependents(self, package: Package) -> set[Package]:
        return reach([package], self._dependents)

    @cached_property
    def needs(self) -> dict[Package, set[Package]]:
        """The other packages that each declares or imports."""
        found = {}
        for package in self.usable:
            named = {self._by_name.get(name) for name in package.dependencies}
            named |= {self._by_folder.get(folder) for folder in packages.linked_folders(package)}
            found[package] = {each for each in named | self._edges[2].get(package, set()) if each} - {package}
        return found

    @cached_property
    def _dependents(self) -> dict[Package, set[Package]]:
        return reversed_edges(self.needs)

    @cached_property
    def _users(self) -> dict[str, set[str]]:
        return reversed_edges(self._edges[0])

    @cached_property
    def strings(self) -> dict[str, tuple[str, list[str], list[str], bool]]:
        """For each file: its content's id, the paths and the packages that it names, and whether it may load any."""
        job, name = self._job, f"node-strings-{self._job.prefix}"
        known, found = job.cache.load(name) or {}, {}
        settings = [path for path in job.tree if _SETTINGS.search(path) and "node_modules/" not in path]
        for path in {*self.files, *filter(self.owner, settings)}:
            if known.get(path, [""])[0] == job.tree.entry(path)[1]:
                found[path] = known[path]
            else:
                scanned = _scan(job.tree.get(path) or b"")
                found[path] = job.lasting_id(path), *scanned
        if found != known and job.focus is None:
            job.cache.store(name, found)
        return found

    @cached_property
    def _edges(self) -> tuple[dict[str, set[str]], set[str], dict[Package, set[Package]]]:
        """What each file names; the files that may load any other; and the packages that each package imports."""
        edges: dict[str, set[str]] = {}
        loose: set[str] = set()
        imported: dict[Package, set[Package]] = {}
        resolve = cache(self._aliased)
        for path, (_, paths, specifiers, is_open) in self.strings.items():
            owner = self.owner(path) or self.usable[0]
            edges[path] = set() if name_of(path).startswith("tsconfig") else self._named(path, owner, paths)
            for specifier in specifiers:
                used = self._by_name.get(package_name(specifier))
                aliased = resolve(folder_of(path), specifier) if used is None else None
                imported.setdefault(owner, set()).update(filter(None, [used]))
                edges[path].update(aliased or ())
                is_open = is_open or used is owner or aliased == []
            if is_open and path in self.files:
                loose.add(path)
        return edges, loose, imported

    def _named(self, path: str, owner: Package, names: list[str]) -> set[str]:
        if name_of(path) == "package.json":
            return self._loaded_for_tests(owner)
        found = {file for name in names if name[0] != "." for file in self.names.ending_in(name.lstrip("/"))}
        for name in (name for name in names if name[0] == "."):
            target = join(folder_of(path), name)
            found.update(self.names.at(join(owner.folder, name)) if name.startswith("./") and len(name) > 2 else ())
            found.update(self.names.at(target))
            if self.owner(f"{target}/x".lstrip("/")) is not owner:  # Another package's data, or a folder of it.
                found.update([target, f"{target}/".lstrip("/")])
        return found

    def _loaded_for_tests(self, package: Package) -> set[str]:
        """What a manifest makes its runner load for every test: neither its entry points, nor the tests themselves."""

        def named(value: object) -> set[str]:
            names = _scan(str(value).encode())[0]
            return {file for name in names for file in self.names.at(join(package.folder, name))}

        settings = [package.manifest.get(key) for key in ("jest", "mocha", "ava", "babel")]
        text = " ".join(text for name, text in package.scripts.items() if "test" in name)
        others = {file for file in named(re.split(r"[\s=]", text)) if not is_test_file(file)}
        return named([settings, _PRELOADED.findall(text)]) | others

    def _aliased(self, folder: str, specifier: str) -> list[str] | None:
        """The files that an alias such as `@/lib/x` may mean: none when it is unknown. None for a package."""
        name, names = package_name(specifier), self.names
        if ":" in name or specifier in self._built_in:
            return None
        mapped = list(names.mapped(folder, specifier))
        if self.is_installed(name):  # With a `baseUrl`, config/db may be a file although config is a package.
            return mapped + names.ending_in(specifier if name != specifier else "") or None
        return [*mapped, *names.ending_in(specifier.lstrip("@~#$/")), *names.ending_in(specifier.partition("/")[2])]

    def is_built_in(self, specifier: str) -> bool:
        return specifier.startswith("node:") or specifier in self._built_in

    def is_installed(self, name: str) -> bool:
        """Whether it names a package that is not one of the workspace's."""
        if name in self._by_name:
            return False
        if name not in self._installed and name and (self._job.home / "node_modules" / name).is_dir():
            self._installed.add(name)
        return name in self._installed

    @cached_property
    def _built_in(self) -> frozenset[str]:
        return frozenset(words("node", "builtins"))

    @cached_property
    def names(self) -> Names:
        return Names(self._job, (path for path in self._job.tree if path.endswith(MODULES)), self._by_folder)


def is_loaded_by_runner(path: str) -> bool:
    return bool(_SETTINGS.search(path)) and not _OTHER_TOOL.match(name_of(path))


def is_test_file(path: str) -> bool:
    return bool(re.search(r"(?:^|/)(?:__tests__/|tests?/|test-|test\.)|[._-](?:test|spec|test-d)\.\w+$", path))


def is_data(path: str) -> bool:
    """Tests read such a file, which may be broken on purpose."""
    return _DATA.search(path) is not None and "__mocks__/" not in path


def package_name(specifier: str) -> str:
    found = _NAME.match(specifier)
    return found[0] if found else ""


def _scan(data: bytes) -> tuple[list[str], list[str], bool]:
    paths = sorted(set(map(os.fsdecode, _PATH.findall(data))))
    specifiers = sorted({name.partition("?")[0] for name in mentioned_modules(data) if name[0] != "."})
    return paths, specifiers, OPEN_ENDED.search(data) is not None
