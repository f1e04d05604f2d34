"""A project's modules as inputs of its tests: the fingerprint of each region, and what its names lead to.

| Key | Input |
|---|---|
| `code:PATH#NAME` | A top-level name, an imported one, or with `()` a function's body |
| `import:PATH#NAME` | The same, for a namespace of which only named members are used |
| `top:PATH` | What loading the module does: its effects, and the imports that lead to any |
| `export:PATH#NAME` | Which declaration an exported name leads to, through index files |
| `exports:PATH` | The list of its exported names, for code that uses the module as a whole |
| `module:PATH` | All its code |
| `resolves:PATH#SPECIFIER` | The files that a specifier may mean |
"""

import re
from collections.abc import Iterable, Iterator
from functools import cache, cached_property, partial
from typing import NamedTuple

from scorecard.base.paths import folder_of, join, name_of
from scorecard.job import Job
from scorecard.packs.node import SUFFIXES
from scorecard.packs.node.graph import MODULES, Graph, package_name
from scorecard.packs.node.imports.syntax import mentioned_modules
from scorecard.packs.node.recorded import outline
from scorecard.packs.node.recorded.outline import COMPUTED, Outline, Region
from scorecard.selection.inputs import digest
from scorecard.selection.regions import Outlines

ALL_FILES = "files:"
_WHOLE = "*"


class _Wanted(NamedTuple):
    """An exported name, or with "*" all of them. If the test loaded none of `modules`, any loaded one may give it."""

    name: str
    modules: tuple[str, ...] = ()


_Edge = str | _Wanted


class Links:
    def __init__(self, job: Job, graph: Graph, *, typed: bool) -> None:
        self._job, self._graph, self.typed = job, graph, typed
        name = "node-typed" if typed else "node"
        self.outlines: Outlines[Outline | None] = Outlines(job, name, partial(outline.read, typed=typed), outline.build)
        self.resolve = cache(self._resolve)
        self._edges = cache(self._edges_of)
        self._exported = cache(self._exported_by)
        self._inert: dict[str, bool] = {}

    def of(self, path: str) -> Outline | None:
        return self.outlines[path] if path.endswith(SUFFIXES) and self._job.tree.is_file(path) else None

    def _resolve(self, folder: str, specifier: str) -> tuple[str, ...]:
        """The project's files that a specifier may mean."""
        name, names = specifier.partition("?")[0], self._graph.names
        if not name.startswith("."):
            return tuple(dict.fromkeys(names.mapped(folder, name)))
        target = join(folder, name)
        exact = [path for path in (target, f"{target}.json", f"{target}/index.json") if self._job.tree.is_file(path)]
        return tuple(dict.fromkeys([*exact, *names.at(target)]))

    def region(self, subject: str) -> Region | None:
        path, _, name = subject.rpartition("#")
        found = self.of(path)
        return (found.bodies.get(name) or found.names.get(name)) if found else None

    def code(self, subject: str) -> str | None:
        path, _, name = subject.rpartition("#")
        found = self.of(path)
        if found and name in found.imports:
            source, exported = found.imports[name]
            return digest(source, exported, *self.resolve(folder_of(path), source))
        return region.digest if (region := self.region(subject)) else None

    def top(self, path: str) -> str | None:
        if not (found := self.of(path)):
            return None
        acting = [
            f"{source} {is_kept}" for source, is_kept in found.specifiers if not self._loads_quietly(path, source)
        ]
        # A new file of the same stem may be loaded in its place.
        rivals = self._graph.names.at(re.sub(r"/index\.\w+$", "", path))
        return digest(found.effects.digest, *acting, *sorted(rivals))

    def _loads_quietly(self, path: str, specifier: str) -> bool:
        files = self.resolve(folder_of(path), specifier)
        return all(map(self._is_inert, files)) if files else self._graph.is_built_in(specifier)

    def _is_inert(self, path: str) -> bool:
        """Whether loading a module has no effect. In a cycle the order of imports matters, so that is one."""
        if path not in self._inert:
            self._inert[path] = False
            found = self.of(path)
            try:
                quiet = (self._loads_quietly(path, source) for source, _ in (found.specifiers if found else ()))
                self._inert[path] = found is not None and not found.has_effects and all(quiet)
            except RecursionError:
                return False
        return self._inert[path]

    def module(self, path: str) -> str | None:
        found = self.of(path)
        return digest(found.digest, *self.resolve_all(path)) if found else None

    def resolve_all(self, path: str) -> list[str]:
        """The project's files that the module imports when it is loaded."""
        found = self.of(path)
        sources = (source for source, _ in found.specifiers) if found else ()
        return [file for source in sources for file in self.resolve(folder_of(path), source)]

    def resolves(self, subject: str) -> str:
        path, _, specifier = subject.partition("#")
        return digest(*self.resolve(folder_of(path), specifier))

    def export(self, subject: str) -> str | None:
        path, _, name = subject.rpartition("#")
        return digest(*map(repr, edges)) if (edges := self._origins(path, name, set())) else None

    def exports(self, path: str) -> str:
        return digest(*sorted(self._exported(path)))

    def _origins(self, path: str, name: str, seen: set[tuple[str, str]]) -> list[_Edge]:
        """Where an exported name is declared."""
        found = self.of(path)
        if found is None or (path, name) in seen:
            return [f"read:{path}"] if found is None else []
        seen.add((path, name))
        if name in found.exports:
            source, local = found.exports[name]
            return self._passed_on(path, source, local, seen) if source else [f"code:{path}#{local}"]
        stars = found.stars if name != "default" else ()
        return [edge for source in stars for edge in self._passed_on(path, source, name, seen)]

    def _passed_on(self, path: str, source: str, name: str, seen: set[tuple[str, str]]) -> list[_Edge]:
        files = self.resolve(folder_of(path), source)
        if name == _WHOLE or not files:
            return [f"from:{source} {name}", *self._imported(path, source, name)]
        return [edge for file in files for edge in self._origins(file, name, seen)]

    def _exported_by(self, path: str) -> set[str]:
        """Its exported names. An `export *` from a package stands for itself."""
        names: set[str] = set()
        pending = [path]
        for each in pending:
            if found := self.of(each):
                names.update(found.exports)
                for source in found.stars:
                    files = self.resolve(folder_of(each), source)
                    names.update(() if files else [source])
                    pending += [file for file in files if file not in pending]
        return names

    def _imported(self, path: str, source: str, name: str) -> Iterator[_Edge]:
        files = self.resolve(folder_of(path), source)
        is_foreign = self._graph.is_built_in(source) or self._graph.is_installed(package_name(source))
        if files or not is_foreign or self._graph.names.is_aliased(folder_of(path), source):
            yield _Wanted(name, files)

    def _edges_of(self, key: str) -> list[_Edge]:
        kind, _, subject = key.partition(":")
        path, _, name = subject.rpartition("#") if kind in ("code", "export") else (subject, "", "")
        found = self.of(path)
        if kind == "export":
            return self._origins(path, name, set())
        if kind == "exports":
            return [f"export:{path}#{each}" for each in self._exported(path)] if found else [f"read:{path}"]
        if kind == "read" and path.endswith(MODULES) and self._job.tree.is_file(path):
            return list(self._of_text(path))
        if kind == "top" and found:
            data = (file for file in self.resolve_all(path) if not file.endswith(SUFFIXES))
            return [*self._of_region(path, found, found.effects), *(f"read:{file}" for file in data)]
        if kind == "code" and found and name in found.imports:
            return list(self._imported(path, *found.imports[name]))
        region = self.region(subject) if kind == "code" else None
        return list(self._of_region(path, found, region)) if found and region else []

    def _of_region(self, path: str, found: Outline, region: Region) -> Iterator[_Edge]:
        if region.outer:
            yield f"code:{path}#{region.outer}"
        for use in region.uses:
            name, _, member = use.partition(".")
            source, exported = found.imports.get(name, ("", ""))
            if exported == _WHOLE and member:
                yield f"import:{path}#{name}"
                yield from self._imported(path, source, member)
            elif source or name in found.names:
                yield f"code:{path}#{name}"
            else:  # A plugin may import it unasked.
                yield from self._unasked(name)
        for specifier in region.loads:
            yield from self._loaded(path, specifier)

    def _unasked(self, name: str) -> Iterator[_Edge]:
        yield _Wanted(name)
        yield from (f"export:{path}#default" for path in self._by_stem.get(name, ()))

    @cached_property
    def _by_stem(self) -> dict[str, list[str]]:
        """Such a plugin names a default export for its file."""
        found: dict[str, list[str]] = {}
        if any(re.search("auto-?import|unimport|nuxt", name) for each in self._graph.own for name in each.dependencies):
            for path in self._graph.files:
                stem = name_of(re.sub(r"(?:/index)?\.\w+$", "", path))
                found.setdefault(re.sub(r"[-_](\w)", lambda part: part[1].upper(), stem), []).append(path)
        return found

    def _loaded(self, path: str, specifier: str) -> Iterator[_Edge]:
        if specifier == COMPUTED:
            owner = self._graph.owner(path)
            yield from (ALL_FILES, _Wanted(_WHOLE), f"read:{owner.folder if owner else ''}package.json")
        else:
            yield f"resolves:{path}#{specifier}"
            yield from self._imported(path, specifier, _WHOLE)

    def _of_text(self, path: str) -> Iterator[_Edge]:
        """A component, or a module that was not understood, may use every word in it and all that it imports."""
        data = self._job.tree.read(path)
        for specifier in mentioned_modules(data):
            yield from self._loaded(path, specifier)
        if re.search(rb"""\.glob|(?:require|import)\s*\(\s*[^"'\s]""", data):
            yield from self._loaded(path, COMPUTED)
        for word in set(re.findall(rb"[A-Za-z_$][\w$]*", data)) - {b"default"}:
            yield from self._unasked(word.decode())

    def closure(self, keys: Iterable[str], loaded: set[str]) -> set[str]:
        """The keys, with all that their names lead to in a test that loaded these modules."""
        exporters: dict[str, list[str]] = {}
        for path in loaded:
            for name in found.exports if (found := self.of(path)) else ():
                exporters.setdefault(name, []).append(path)
        seen: set[_Edge] = set(keys)
        pending = list(seen)
        while pending:
            edge = pending.pop()
            led = self._edges(edge) if isinstance(edge, str) else _keys_of(edge, loaded, exporters)
            fresh = set(led) - seen
            seen |= fresh
            pending += fresh
        return {edge for edge in seen if isinstance(edge, str) and not edge.startswith("from:")}

    def linked(self, path: str) -> Iterator[str]:
        """What must exist for the module to load: the names that it imports and passes on."""
        found = self.of(path)
        for source, name in (*found.imports.values(), *found.exports.values()) if found else ():
            if source and name != _WHOLE:
                yield from (f"export:{file}#{name}" for file in self.resolve(folder_of(path), source))

    def packages(self, path: str) -> set[str]:
        """The packages that a module names. One that is not installed may be optional, and be installed later."""
        specifiers = self._graph.strings[path][2] if path in self._graph.strings else ()
        names = {package_name(each) for each in specifiers if not self._graph.is_built_in(each)}
        return names - {"", *(package.name for package in self._graph.usable)}

    def imported_by(self, roots: Iterable[str]) -> set[str]:
        """The files, with all that they import or require, however far."""
        pending = list(dict.fromkeys(roots))
        for path in pending:
            is_code = path.endswith(MODULES) and self._job.tree.is_file(path)
            for specifier in mentioned_modules(self._job.tree.read(path)) if is_code else ():
                pending += [file for file in self.resolve(folder_of(path), specifier) if file not in pending]
        return set(pending)


def _keys_of(wanted: _Wanted, loaded: set[str], exporters: dict[str, list[str]]) -> list[str]:
    is_found = any(path in loaded or not path.endswith(SUFFIXES) for path in wanted.modules)
    if wanted.name == _WHOLE:
        return [f"exports:{path}" for path in (*wanted.modules, *(() if is_found else loaded))]
    others = () if is_found else exporters.get(wanted.name, ())
    return [f"export:{path}#{wanted.name}" for path in (*wanted.modules, *others)]
