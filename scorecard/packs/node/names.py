"""The modules that a string may mean: a path with or without its suffix, a folder, or an alias."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress

from scorecard.base.errors import ScError
from scorecard.base.paths import join, name_of
from scorecard.git.layout import Layout
from scorecard.job import Job
from scorecard.packs.node.imports.aliases import Aliases
from scorecard.packs.node.packages import Package


class Names:
    def __init__(self, job: Job, modules: Iterable[str], packages: dict[str, Package]) -> None:
        """`packages` is by folder."""
        self._aliases, self._packages = Aliases(Layout(job.tree), job.change.root), packages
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

    def is_aliased(self, folder: str, specifier: str) -> bool:
        """Whether a bundler's or a runner's settings may give the name another meaning."""
        return self._aliases.bundled(folder, specifier)

    def mapped(self, folder: str, specifier: str) -> Iterator[str]:
        """The modules that tsconfig's `paths` or package.json's `imports` give a specifier used in the folder."""
        with suppress(ScError):  # The types gate reports settings that cannot be read.
            own = [target for target in self._aliases.imported(folder, specifier) if target is not None]
            for target in (*self._aliases.targets(folder, specifier)[0], *own):
                yield from self.at(target)


def _stem(path: str) -> str:
    """`./a.js` may mean a.ts, and `./a` may mean a.ios.tsx."""
    return re.sub(r"(?:\.(?:d|ios|android|native|web))?\.(?:[cm]?[jt]sx?|vue|svelte|astro|mdx)$", "", path)
