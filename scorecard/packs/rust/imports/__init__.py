"""Rust: each path starts at a built-in crate, a name in scope, or a dependency in the crate's own Cargo.toml."""

import os
import re
import tomllib
from collections.abc import Iterator
from contextlib import suppress
from functools import cache, cached_property
from pathlib import Path

from scorecard.base.model import Outcome
from scorecard.base.paths import name_of
from scorecard.base.shapes import strings, table
from scorecard.base.text import line_at
from scorecard.checks.imports import Ecosystem, ImportProblem, undeclared, unresolved, words
from scorecard.job import Job
from scorecard.packs.rust.imports.crate import Crate, dependencies, identifier
from scorecard.packs.rust.imports.syntax import PathRoots, scan

Place = tuple[Crate, str]  # A file, and the crate that it is in.

_STANDARD = {"std", "core", "alloc", "proc_macro", "test"}
_ALWAYS = re.compile(
    r"crate|self|super|[iu](?:8|16|32|64|128|size)|f(?:16|32|64|128)|bool|char|str"
    r"|clippy|rustfmt|rustdoc|diagnostic|miri|kani|coverage|rust_analyzer|rustc(?:_\w+)?|[^a-z].*"
)


@cache
def _known() -> dict[str, str]:
    """Well-known packages by the name of their library."""
    return {identifier(entry.rpartition("=")[2]): entry.partition("=")[0] for entry in words("rust", "crates")}


class Rust(Ecosystem):
    suffixes = (".rs",)
    noun = "crate"

    def __init__(self, job: Job) -> None:
        super().__init__(job)
        self._crate = cache(lambda folder: Crate(self.layout, folder))
        self._libraries = cache(self._library_names)
        self._scope = cache(self._scope_of)
        self._globbed = cache(self._globs_of)
        self._sources = cache(self._glob_sources)
        self._exists = cache(self._package_named)

    def affects_others(self, path: str) -> bool:
        return name_of(path) == "Cargo.toml" or (path.endswith(".rs") and self._lost_names(path))

    def _lost_names(self, path: str) -> bool:
        """Whether the change took a name out of the file, which others may have had through `use super::*`."""
        before = self.before(path)
        if before is None:
            return False
        old, new = scan(before), scan(self.layout.text(path))
        lost = (old.bound - new.bound) | (old.aliases - new.aliases)
        return any(map(str.islower, lost)) or not old.globs <= new.globs

    def problems(self, path: str) -> Iterator[tuple[int, ImportProblem]]:
        folder = self.layout.nearest(path, "Cargo.toml")
        if folder is None or not (crate := self._crate(folder)).builds(path):
            return
        names = crate.names(path)
        for name in names.roots.keys() - names.bound - names.aliases - crate.declared - _STANDARD:
            if not _ALWAYS.fullmatch(name) and (problem := self._judge(crate, path, name)):
                yield line_at(names.code, names.roots[name]), problem

    def _judge(self, crate: Crate, path: str, name: str) -> ImportProblem | None:
        names = crate.names(path)
        if name in self._libraries(crate) or name in crate.aliases:
            return None
        if f"{name}::" not in names.code and any(crate.mentioning(f"fn {name}")):
            return None  # `use helper as other` names a function.
        inherited, foreign = self._scope(crate, path)
        near = [(owner, file) for owner in {owner for owner, _ in inherited} for file in owner.mentioning(name)]
        if any(name in owner.names(file).bound for owner, file in inherited.intersection(near)):
            return None
        if found := self._exists(crate, name):
            # Another crate's glob may bring a module with a plain name that some package also has.
            doubtful = foreign and name not in _known() and "_" not in name
            return None if doubtful else undeclared(name, found[0], crate.manifest, found[1])
        if foreign or not names.is_plain(name) or any(self._from_macro(at.names(file), name) for at, file in inherited):
            return None
        return None if self._may_be_made(crate, names, name) else unresolved(name, crate.manifest, crate.declared)

    @staticmethod
    def _may_be_made(crate: Crate, names: PathRoots, name: str) -> bool:
        """Whether a derive or one of the crate's macros makes the module, or it is the library of a renamed fork."""
        written = f"mod {name} {{"
        return (
            any(name in (made, f"{made}_builder") for made in names.derived)
            or any(name in at.items and written not in at.code for at in map(crate.names, crate.mentioning(written)))
            or ("_" in name and any(package.endswith(f"_{name}") for package in crate.declared))
        )

    def _scope_of(self, crate: Crate, path: str) -> tuple[set[Place], bool]:
        """The files whose names can reach this one, and whether a glob brings in names that we cannot see."""
        start = [path, *crate.includers(path)]
        if crate.package.get("edition", "2015") == "2015":  # Its `use` paths start at the crate's root.
            start += crate.module_files("crate")
        seen, foreign = {(crate, file) for file in start}, False
        pending = set(seen)
        while pending:
            sources: set[frozenset[Place] | None] = set().union(*map(self._globbed, pending))
            foreign = foreign or None in sources
            pending = set().union(*filter(None, sources)) - seen
            seen |= pending
        return seen, foreign

    def _globs_of(self, place: Place) -> set[frozenset[Place] | None]:
        crate, path = place
        # Only `super` depends on the file, so most files share their answers.
        return {self._sources(crate, path if glob[-1] == "super" else "", glob) for glob in crate.names(path).globs}

    def _glob_sources(self, crate: Crate, path: str, glob: tuple[str, ...]) -> frozenset[Place] | None:
        """The files that a glob may draw on, or None when they are outside the repository."""
        first, last = glob[0], glob[-1]
        if not last.islower() or last == "self" or (first in _STANDARD and last == "prelude"):
            return frozenset()  # An enum's variants, or traits.
        if last == "super":
            return frozenset((crate, file) for file in crate.parents(path, len(glob)))
        neighbours = {identifier(name): folder for name, folder in crate.local_dependencies.items()}
        if first in neighbours:
            crate, last = self._crate(neighbours[first]), last if glob[1:] else "crate"
        elif first in _STANDARD or (first in crate.declared | self._libraries(crate) and first != crate.library):
            return None
        return frozenset((crate, file) for file in crate.module_files(last))

    @staticmethod
    def _from_macro(names: PathRoots, name: str) -> bool:
        """Whether the name is an argument of a macro, which may define a module by it."""
        call = rf"![ ]?[({{][^;]{{0,200}}?(?<![\w:]){name}\b(?!::)"
        return "include!" in names.code or (name in names.code and bool(re.search(call, names.code)))

    def _library_names(self, crate: Crate) -> set[str]:
        """What the dependencies call their libraries, where that is not the package's name."""
        local = crate.local_dependencies
        found = {self._crate(folder).library for folder in local.values()}
        found |= {library for library, package in _known().items() if package in crate.dependencies}
        for package in crate.dependencies.keys() - local.keys():
            guess = identifier(re.sub(r"^(?:rust|lib)[-_]?|[-_](?:rs|rust|lib)$", "", package)).lower()
            found |= self._downloaded(package) or {guess} - _known().keys()
        return found

    def _downloaded(self, package: str) -> set[str]:
        found = set()
        for folder in self._registry.get(package, ())[-1:]:
            with suppress(OSError, ValueError):
                manifest = tomllib.loads((folder / "Cargo.toml").read_text("utf-8"))
                found.update(strings(manifest, "lib", "name") or [identifier(package)])
        return found

    @cached_property
    def _registry(self) -> dict[str, list[Path]]:
        """The unpacked releases of each package that cargo has downloaded."""
        found: dict[str, list[Path]] = {}
        home = Path(os.environ.get("CARGO_HOME") or os.path.expanduser("~/.cargo"))
        for folder in sorted(home.glob("registry/src/*/*")):
            found.setdefault(re.sub(r"-\d+\.\d+\.\d+.*", "", folder.name), []).append(folder)
        return found

    def _package_named(self, crate: Crate, name: str) -> tuple[str, str] | None:
        """The package of this name, and how we know of it."""
        lock = self.layout.nearest(crate.manifest, "Cargo.lock") or ""
        locked = re.findall(r'(?m)^name = "(.+)"', self.layout.text(f"{lock}Cargo.lock"))
        for resolution, packages in (("workspace", self._in_workspace), ("locked", locked)):
            for package in packages:
                if identifier(package) == name:
                    return package, resolution
        return (_known()[name], "known") if name in _known() else None

    @cached_property
    def _in_workspace(self) -> list[str]:
        found: list[str] = []
        for _, manifest in self.layout.every("Cargo.toml"):
            found += [*strings(manifest, "package", "name"), *dependencies(manifest)]
            found += table(manifest, "workspace", "dependencies")
        return found


def check(job: Job) -> Outcome:
    return Rust(job).check()
