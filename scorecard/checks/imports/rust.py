"""Rust: each path starts at a built-in crate, a name in scope, or a dependency in the crate's own Cargo.toml."""

import os
import re
import tomllib
from collections.abc import Iterator
from contextlib import suppress
from functools import cache, cached_property
from pathlib import Path

from scorecard.checks.imports.core import Ecosystem, Problem, undeclared, unresolved, words
from scorecard.checks.imports.layout import Layout, Table, above, folder_of, line_at, name_of, strings, subfolder, table
from scorecard.checks.imports.rust_syntax import Names, scan
from scorecard.engine.job import Job
from scorecard.model import Outcome

_STANDARD = {"std", "core", "alloc", "proc_macro", "test"}
_ALWAYS = re.compile(
    r"std|core|alloc|proc_macro|test|crate|self|super|[iu](?:8|16|32|64|128|size)|f(?:16|32|64|128)|bool|char|str"
    r"|clippy|rustfmt|rustdoc|diagnostic|miri|rust_analyzer|rustc(?:_\w+)?|[^a-z].*"
)
_KINDS = ("dependencies", "dev-dependencies", "build-dependencies", "dev_dependencies", "build_dependencies")
_TARGETS = ("", "tests/", "examples/", "benches/")


def _identifier(package: str) -> str:
    return package.replace("-", "_")


@cache
def _known() -> dict[str, str]:
    """Well-known packages by the name of their library."""
    return {_identifier(entry.rpartition("=")[2]): entry.partition("=")[0] for entry in words("crates")}


def dependencies(manifest: Table) -> Table:
    places = [(*target, kind) for target in ((), ("target", "*")) for kind in _KINDS]
    return {name: spec for place in places for name, spec in table(manifest, *place).items()}


class Crate:
    """A package's Cargo.toml, and the names that its files share."""

    def __init__(self, layout: Layout, folder: str) -> None:
        self.layout = layout
        self.folder = folder
        self.manifest = f"{folder}Cargo.toml"
        self.settings = layout.parsed(self.manifest)
        self.package = table(self.settings, "package")
        self.dependencies = dependencies(self.settings)
        own = strings(self.settings, "lib", "name") or strings(self.package, "name")
        self.library = _identifier("".join(own))
        self.declared = {self.library, *map(_identifier, self.dependencies)}
        self.names = cache(lambda path: scan(layout.text(path)))

    def builds(self, path: str) -> bool:
        """Whether cargo can reach the file. Other Rust files are data, such as the inputs of compile-fail tests."""
        inside = path[len(self.folder) :]
        if not self.package or {"testdata", "test_data", "fixtures"} & set(inside.split("/")):
            return False
        if inside.startswith("src/") or folder_of(inside) in _TARGETS:
            return True
        folder = folder_of(path)
        roots = [f"{folder}main.rs", f"{folder}mod.rs", f"{folder}lib.rs"]
        listed = {self.folder + target for target in strings(self.settings, "*", "*", "path")}
        return path in listed or any(root in self.layout.tree for root in roots)

    @cached_property
    def files(self) -> list[str]:
        return [path for path in self.layout.files_under(self.folder) if path.endswith(".rs")]

    def mentioning(self, word: str) -> Iterator[str]:
        return (path for path, data in self._content.items() if word.encode() in data)

    @cached_property
    def _content(self) -> dict[str, bytes]:
        return {path: self.layout.data(path) for path in self.files}

    def binds(self, name: str) -> bool:
        """Whether any of the crate's files could hand the name to another."""
        return any(name in self.names(path).bound for path in self.mentioning(name))

    def includes(self, path: str) -> bool:
        """Whether the file is pasted into another, whose scope it then has."""
        call = re.compile(rf'include!\s*\([^;]*{re.escape(name_of(path))}"'.encode())
        return any(call.search(self._content[other]) for other in self.mentioning("include!"))

    def local_dependencies(self) -> dict[str, str]:
        """The folder of each dependency that lives in this repository."""
        found = {}
        for name, spec in self.dependencies.items():
            for folder in above(self.manifest) if table(spec).get("workspace") else [self.folder]:
                shared = table(self.layout.parsed(f"{folder}Cargo.toml"), "workspace", "dependencies", name)
                for path in strings(spec, "path") or strings(shared, "path"):
                    found[name] = subfolder(folder, path)
        return found


class Rust(Ecosystem):
    suffixes = (".rs",)
    noun = "crate"

    def __init__(self, job: Job) -> None:
        super().__init__(job)
        self._crate = cache(lambda folder: Crate(self.layout, folder))
        self._libraries = cache(self._library_names)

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

    def problems(self, path: str) -> Iterator[tuple[int, Problem]]:
        folder = self.layout.nearest(path, "Cargo.toml")
        if folder is None or not (crate := self._crate(folder)).builds(path):
            return
        names = crate.names(path)
        for name in names.roots.keys() - names.bound - names.aliases - crate.declared:
            if not _ALWAYS.fullmatch(name) and (problem := self._judge(crate, path, name)):
                yield line_at(names.code, names.roots[name]), problem

    def _judge(self, crate: Crate, path: str, name: str) -> Problem | None:
        names = crate.names(path)
        if name in self._libraries(crate) or any(name in crate.names(each).aliases for each in crate.mentioning(name)):
            return None
        # Edition 2015, the default, starts `use` paths at the crate's root.
        shared = bool(names.globs) or crate.package.get("edition", "2015") == "2015" or crate.includes(path)
        if shared and self._handed_down(crate, name):
            return None
        if found := self._exists(crate, name):
            package, resolution = found
            doubtful = name not in _known() and (self._foreign_glob(crate, names) or name not in names.used)
            return None if doubtful else undeclared(name, package, crate.manifest, resolution)
        # A macro or a glob can bind any name, so only a plain `use` is evidence enough.
        if name not in names.used or self._foreign_glob(crate, names) or self._from_macro(names, name):
            return None
        return unresolved(name, crate.manifest, crate.declared)

    def _handed_down(self, crate: Crate, name: str) -> bool:
        neighbours = map(self._crate, crate.local_dependencies().values())
        globbed = {root for path in crate.mentioning("*") for root in crate.names(path).globs}
        return crate.binds(name) or any(other.library in globbed and other.binds(name) for other in neighbours)

    def _foreign_glob(self, crate: Crate, names: Names) -> bool:
        """Whether `use other_crate::*` reaches the file, directly or through one of the crate's own modules."""
        foreign = crate.declared - {crate.library} | _STANDARD
        if names.globs <= foreign:
            return bool(names.globs)
        return any(crate.names(path).globs & foreign for path in crate.mentioning("*"))

    @staticmethod
    def _from_macro(names: Names, name: str) -> bool:
        """Whether the name is an argument of a macro, which may define a module by it."""
        return bool(re.search(rf"\w!\s*[({{][^;]{{0,200}}?\b{name}\b(?!::)", names.code)) or "include!" in names.code

    def _library_names(self, crate: Crate) -> set[str]:
        """What the dependencies call their libraries, where that is not the package's name."""
        local = crate.local_dependencies()
        found = {self._crate(folder).library for folder in local.values()}
        found |= {library for library, package in _known().items() if package in crate.dependencies}
        for package in crate.dependencies.keys() - local.keys():
            guess = _identifier(re.sub(r"^(?:rust|lib)[-_]?|[-_](?:rs|rust|lib)$", "", package)).lower()
            found |= self._downloaded(package) or {guess} - _known().keys()
        return found

    def _downloaded(self, package: str) -> set[str]:
        found = set()
        for folder in self._registry.get(package, ())[-1:]:
            with suppress(OSError, ValueError):
                manifest = tomllib.loads((folder / "Cargo.toml").read_text("utf-8"))
                found.update(strings(manifest, "lib", "name") or [_identifier(package)])
        return found

    @cached_property
    def _registry(self) -> dict[str, list[Path]]:
        """The unpacked releases of each package that cargo has downloaded."""
        found: dict[str, list[Path]] = {}
        home = Path(os.environ.get("CARGO_HOME") or os.path.expanduser("~/.cargo"))
        for folder in sorted(home.glob("registry/src/*/*")):
            found.setdefault(re.sub(r"-\d+\.\d+\.\d+.*", "", folder.name), []).append(folder)
        return found

    def _exists(self, crate: Crate, name: str) -> tuple[str, str] | None:
        """The package of this name, and how we know of it."""
        lock = self.layout.nearest(crate.manifest, "Cargo.lock") or ""
        locked = re.findall(r'(?m)^name = "(.+)"', self.layout.text(f"{lock}Cargo.lock"))
        for resolution, packages in (("workspace", self._in_workspace), ("locked", locked)):
            for package in packages:
                if _identifier(package) == name:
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
