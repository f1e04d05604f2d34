"""The modules that a string may mean: a path with or without its suffix, a folder, or an alias."""

import json
import re
from collections.abc import Iterable, Iterator
from functools import cached_property

from scorecard.base.paths import join, name_of
from scorecard.base.shapes import strings, table
from scorecard.job import Job
from scorecard.packs.node import tsconfig
from scorecard.packs.node.packages import Package


class Names:
    def __init__(self, job: Job, modules: Iterable[str], packages: dict[str, Package]) -> None:
        """`packages` is by folder."""
        self._job, self._packages = job, packages
        self._stems: dict[str, list[str]] = {}
        self._by_last: dict[str, list[str]] = {}
        for path in modules:
            self._stems.setdefault(_stem(path), []).append(path)
        for stem in self._stems:
            self._by_last.setdefault(name_of(stem), []).append(stem)

    def at(self, target: str) -> Iterator[str]:
        yield from self._stems.get(_stem(target), ())
        if package := self._packages.get(f"{target}/".lstrip("/")):
            yield from (file for entry in package.entry_points() for file in self._stems.get(_stem(entry), ()))
        yield from self._stems.get(join(target, "index"), ())

    def ending_in(self, tail: str) -> list[str]:
        ends = (f"/{_stem(tail)}", f"/{tail}/index") if tail else ()
        stems = (stem for end in ends for stem in self._by_last.get(name_of(end), ()) if f"/{stem}".endswith(end))
        return [file for stem in stems for file in self._stems[stem]]

    def mapped(self, specifier: str) -> Iterator[str]:
        """By `paths` in any tsconfig, and `imports` in any package.json."""
        for key, target in self._aliases:
            start, star, end = key.partition("*")
            if specifier == key or (star and specifier.startswith(start) and specifier.endswith(end)):
                filled = target.replace("*", specifier.removeprefix(start).removesuffix(end))
                yield from self.ending_in(join("", filled).rpartition("../")[2])

    @cached_property
    def _aliases(self) -> set[tuple[str, str]]:
        found = set()
        for path in self._job.tree:
            if "sconfig" in path and path.endswith(".json") and b'"paths"' in (self._job.tree.get(path) or b""):
                listed = table(tsconfig.read(self._job, path), "compilerOptions", "paths")
                found |= {(key, target) for key, targets in listed.items() for target in strings(targets, "*")}
        for package in self._packages.values():
            for key, conditions in table(package.manifest, "imports").items():
                targets = re.findall(r'"(\./[^"]*)"', json.dumps(conditions, ensure_ascii=False))
                found |= {(key, target) for target in targets}
        return found


def _stem(path: str) -> str:
    """`./a.js` may mean a.ts, and `./a` may mean a.ios.tsx."""
    return re.sub(r"(?:\.(?:d|ios|android|native|web))?\.(?:[cm]?[jt]sx?|vue|svelte|astro|mdx)$", "", path)
