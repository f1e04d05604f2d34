"""Where a Node project's commands run: the work tree if they only read it, and else a copy with builds of its own."""

import hashlib
import os
import re
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path

from scorecard.base.files import text_of
from scorecard.base.model import Completed
from scorecard.base.paths import above, folder_of, join
from scorecard.job import Job
from scorecard.job.building import once, reach
from scorecard.job.checkout.build import BuildCopy
from scorecard.job.checkout.copies import remove
from scorecard.job.checkout.ignored import is_tool_state
from scorecard.packs.node import SUFFIXES, graph, packages, programs, scripts, tsconfig
from scorecard.packs.node.imports.aliases import alias_names
from scorecard.packs.node.packages import Package

_OUTPUTS = ("dist", "build", "out")
_CONFIGURED_BY = {"vitest": ("vitest", "vite"), "jest": ("jest",)}  # A runner reads the first of these that it finds.


def load(job: Job) -> "Workplace":
    return once(job, Workplace)


class Workplace:
    def __init__(self, job: Job) -> None:
        self.job, self.graph = job, graph.load(job)
        self._given = job
        self._products = {
            package: _products(job, package) if self._is_written(package) else () for package in self.graph.usable
        }
        self._builds = {package: partial(self._build, package) for package in self.graph.usable}
        self._stamps: Path | None = None
        if job.side.is_copy or self._writes():
            self._move()

    def _writes(self) -> bool:
        for package in self.graph.own:
            kinds = {each.kind for each in scripts.test_commands(package, has_members=self.has_members(package))}
            if kinds & {"any", "script"} or self.prerequisites(package) or package in self._alias_themselves:
                return True
        configs = (path for path in self.job.tree if path.endswith("tsconfig.json") and self.job.owns(path))
        return any(tsconfig.must_build(self.job, folder_of(path)) for path in configs if not graph.is_data(path))

    def has_members(self, package: Package) -> bool:
        return package is self.graph.own[0] and len(self.graph.own) > 1

    def _move(self) -> None:
        job = self.job
        built = tuple(path for paths in self._products.values() for path in paths)
        unwanted = tuple(f"{package.folder}coverage/" for package in self.graph.usable)
        copy = BuildCopy(job, lambda path: path.startswith(built + unwanted) or path.endswith(".tsbuildinfo"))
        kept = {path for package in self._products if self._is_built(package) for path in self._products[package]}
        copy.update(lambda path: path in kept or is_tool_state(path.rstrip("/")))
        self.job, self._stamps = replace(job, side=copy), copy.own
        for package in self.graph.usable:  # Tests and `tsc -b` must not find a product of other sources.
            if not self._is_current(package):
                self._clear(package)

    def _is_built(self, package: Package) -> bool:
        return self._builder(package).build_script is not None and bool(self._products[package])

    def _is_written(self, package: Package) -> bool:
        writers = re.search(
            "build|compile|tsc", " ".join(package.scripts.get(name, "") for name in ("pretest", "test"))
        )
        return bool(self._builder(package).build_script or writers or "pretest" in package.scripts)

    def _builder(self, package: Package) -> Package:
        """The root builds the members that have no script for it."""
        return package if package.build_script or package not in self.graph.own else self.graph.own[0]

    def prerequisites(self, package: Package) -> list[Package]:
        """The packages to build before this one's files can be loaded, in order."""
        used = reach([package], self.graph.needs) - {package}
        if self.has_members(package) and any(each.kind in scripts.READ for each in scripts.test_commands(package)):
            used |= {each for member in self.graph.own[1:] for each in self.prerequisites(member)}
        loaded = [each for each in used if self._is_built(each) and self._exports_products(each)]
        ordered = sorted(loaded, key=lambda each: (len(reach([each], self.graph.needs)), each.folder))
        needs_own_build = self._is_built(package) and package in self._load_own_products
        return [*ordered, package] if needs_own_build else ordered

    def _exports_products(self, package: Package) -> bool:
        products = self._products[package]
        is_product = (f"{entry}/".startswith(products) or entry in products for entry in package.entry_points())
        return any(is_product) or bool(self._forwarders(package))

    def _forwarders(self, package: Package) -> list[str]:
        """The entry points that git has, and that load the package's build, as `require("./dist")` does."""
        entries = {*package.entry_points(), f"{package.folder}index.js"} & self.graph.files.keys()
        return [
            entry
            for entry in entries
            for name in self.graph.strings[entry][1]
            if name[0] == "." and f"{join(folder_of(entry), name)}/".startswith(self._products[package])
        ]

    @cached_property
    def _load_own_products(self) -> set[Package]:
        """The packages whose tests name their build's output, their own name or their own folder."""
        built = set(filter(self._is_built, self.graph.usable))
        found = {package for path, package in self.graph.files.items() if package in built and self._loads_build(path)}
        for package in built.intersection(self.graph.own):
            runners = [each for each in scripts.test_commands(package) if each.kind in (*scripts.READ, "runner")]
            named = [f"{join(package.folder, word)}/" for each in runners for word in each.argv]
            if any(each.startswith(self._products[package]) for each in named):
                found.add(package)
        return found | {package for package in built if any(map(self.graph.is_traced, self._forwarders(package)))}

    @cached_property
    def _alias_themselves(self) -> set[Package]:
        """The packages whose runner maps their own name to something other than their build.

        They run in a copy all the same. An import that the alias misses then fails, and cannot load an old build.
        """
        return {package for package in self.graph.own if self._is_built(package) and self._aliases_itself(package)}

    def _aliases_itself(self, package: Package) -> bool:
        kinds = " ".join({each.kind for each in scripts.test_commands(package)})
        paths = (f"{package.folder}{tool}.config{end}" for tool in _CONFIGURED_BY.get(kinds, ()) for end in SUFFIXES)
        path = next(filter(self.job.tree.is_file, paths), None)
        text = text_of(self.job.tree.read(path)) if path else ""
        words = set(re.findall(r"[\w.-]+", text))
        names_build = any(each.removeprefix(package.folder).rstrip("/") in words for each in self._products[package])
        return package.name in alias_names(text) and not names_build

    def _loads_build(self, path: str) -> bool:
        if not self.job.scope.is_test(path) and not f"/{folder_of(path)}".endswith("/bin/"):
            return False
        package, (_, paths, specifiers, _) = self.graph.files[path], self.graph.strings[path]
        named = [f"{join(start, name)}/".lstrip("/") for name in paths for start in (folder_of(path), package.folder)]
        by_name = [each for each in specifiers if graph.package_name(each) == package.name]
        if package in self._alias_themselves:
            by_name = [each for each in by_name if not any(self.graph.names.mapped(folder_of(path), each))]
        itself = package.folder in named[::2] or bool(by_name)
        return any(each.startswith(self._products[package]) for each in named) or (
            itself and self._exports_products(package)
        )

    def build_for(self, package: Package) -> tuple[Package, Completed] | None:
        """Build what the package loads. Gives the first build that fails."""
        for needed in self.prerequisites(package):
            if not self._is_current(needed):
                builder = self._builder(needed)
                if (done := once(self._given, self._builds[builder])).exit_code:
                    return builder, done
                self._stamp(needed).write_text(self._digest(needed))
        return None

    def _build(self, package: Package, _: Job) -> Completed:
        argv = (packages.manager(self.job), "run", str(package.build_script))
        return programs.run(self.job, "compile", package.folder, argv)

    def _is_current(self, package: Package) -> bool:
        stamp, root = self._stamp(package), self.job.side.checkout()
        there = any((root / path).exists() for path in self._products[package])
        return there and stamp.exists() and stamp.read_text() == self._digest(package)

    def _clear(self, package: Package) -> None:
        self._stamp(package).unlink(missing_ok=True)
        for path in self._products[package]:
            remove(self.job.side.checkout() / path)

    def _stamp(self, package: Package) -> Path:
        assert self._stamps
        return self._stamps / hashlib.sha256(os.fsencode(package.folder)).hexdigest()[:16]

    def _digest(self, package: Package) -> str:
        """Of every file but those of the packages that it does not use, and of what is installed."""
        used = reach([package], self.graph.needs) | {self.graph.usable[0], None}
        used |= set() if package.build_script else set(self.graph.own)
        entries = sorted(item for item in self.job.tree.entries().items() if self._owners[item[0]] in used)
        installed = packages.install_marks(self.job, above(f"{package.folder}package.json"))
        return hashlib.sha256(ascii((entries, installed)).encode()).hexdigest()

    @cached_property
    def _owners(self) -> dict[str, Package | None]:
        return {path: self.graph.owner(path) for path in self.job.tree}

    def built_from(self, package: Package) -> str | None:
        """A digest of the inputs of the package's build. None when it has no build."""
        return self._digest(package) if self._is_built(package) else None

    def is_product(self, path: str) -> bool:
        package = self.graph.owner(path)
        return package is not None and path.startswith(self._products[package])


def _products(job: Job, package: Package) -> tuple[str, ...]:
    """The folders, with a closing slash, and the files that the package's scripts write and git does not have."""
    entries = [entry for entry in package.entry_points() if entry.startswith(package.folder) and entry not in job.tree]
    tops = {"".join(entry.removeprefix(package.folder).partition("/")[:2]) for entry in entries}
    tops |= {f"{name}/" for name in _OUTPUTS} | tsconfig.output_folders(job, package)
    paths = [
        package.folder + name
        for top in tops
        if top and "*" not in top
        for name in {top, top if "." in top else top.rstrip("/") + "/"}
    ]
    inside = [path for path in job.tree if path.startswith(package.folder)]
    return tuple(sorted(path for path in paths if not any(each.startswith(path) for each in inside)))
