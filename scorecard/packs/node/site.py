"""Where a Node project's commands run: the work tree if they only read it, and else a copy with builds of its own."""

import hashlib
import os
import re
import shutil
from contextlib import suppress
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path

from scorecard.checks.imports.layout import above, folder_of, join
from scorecard.engine.job import Job
from scorecard.model import Completed
from scorecard.packs.building import once, reach
from scorecard.packs.building.workshop import Workshop, remove
from scorecard.packs.node import graph, packages, programs, scripts, tsconfig
from scorecard.packs.node.packages import Package

_OUTPUTS = ("dist", "build", "out")
_GENERATED = (".nuxt", ".svelte-kit", ".astro", ".wxt", ".react-router", ".next/types", ".yarn")
_TOOL_CACHES = (".cache", ".vite", ".vite-temp", ".vitest", ".tmp")


def load(job: Job) -> "Site":
    return once(job, Site)


class Site:
    def __init__(self, job: Job) -> None:
        self.job, self.graph = job, graph.load(job)
        self._given = job
        self._products = {package: _products(job, package) for package in self.graph.usable}
        self._builds = {package: partial(self._build, package) for package in self.graph.usable}
        self._stamps: Path | None = None
        if job.side.is_copy or self._writes():
            self._move()

    def _writes(self) -> bool:
        for package in self.graph.own:
            kinds = {each.kind for each in scripts.test_commands(package, has_members=self.has_members(package))}
            if kinds & {"any", "script"} or self.prerequisites(package) or tsconfig.must_build(self.job, package):
                return True
        return False

    def has_members(self, package: Package) -> bool:
        return package is self.graph.own[0] and len(self.graph.own) > 1

    def _move(self) -> None:
        job = self.job
        built = tuple(path for paths in self._products.values() for path in paths)
        unwanted = tuple(f"{package.folder}coverage/" for package in self.graph.usable)
        shop = Workshop(job, lambda path: path.startswith(built + unwanted) or path.endswith(".tsbuildinfo"))
        kept = {path for package in self._products if self._is_built(package) for path in self._products[package]}
        shop.update(kept.__contains__)
        self.job, self._stamps = replace(job, side=shop), shop.own
        for folder in {outer for package in self.graph.usable for outer in above(f"{package.folder}package.json")}:
            _lend_installed(job.change.root, shop.root, folder)
        for package in self.graph.usable:  # Tests and `tsc -b` must not find a product of other sources.
            if not self._is_current(package):
                self._clear(package)

    def _is_built(self, package: Package) -> bool:
        return "build" in package.scripts and bool(self._products[package])

    def prerequisites(self, package: Package) -> list[Package]:
        """The packages to build before this one's files can be loaded, in order."""
        used = reach([package], self.graph.needs) - {package}
        if self.has_members(package) and any(each.kind in scripts.READ for each in scripts.test_commands(package)):
            used |= {each for member in self.graph.own[1:] for each in self.prerequisites(member)}
        loaded = [each for each in used if self._is_built(each) and self._exports_products(each)]
        ordered = sorted(loaded, key=lambda each: (len(reach([each], self.graph.needs)), each.folder))
        return ordered + [package] * (self._is_built(package) and package in self._load_own_products)

    def _exports_products(self, package: Package) -> bool:
        return any(
            f"{entry}/".startswith(self._products[package]) or entry in self._products[package]
            for entry in package.entry_points()
        )

    @cached_property
    def _load_own_products(self) -> set[Package]:
        """The packages whose tests name their build's output, their own name or their own folder."""
        found = set()
        for path, package in self.graph.files.items():
            if self._is_built(package) and (
                self.job.scope.is_test(path) or f"/{path}".rpartition("/")[0].endswith("/bin")
            ):
                _, paths, specifiers, _ = self.graph.strings[path]
                named = [
                    f"{join(start, name)}/".lstrip("/") for name in paths for start in (folder_of(path), package.folder)
                ]
                itself = package.folder in named[::2] or package.name in map(graph.package_name, specifiers)
                if any(each.startswith(self._products[package]) for each in named) or (
                    itself and self._exports_products(package)
                ):
                    found.add(package)
        for package in filter(self._is_built, self.graph.own):
            named = [f"{join(package.folder, word)}/" for each in scripts.test_commands(package) for word in each.argv]
            found |= {package} if any(each.startswith(self._products[package]) for each in named) else set()
        return found

    def build_for(self, package: Package, *, itself: bool = True) -> tuple[Package, Completed] | None:
        """Build what the package loads. Gives the first build that fails."""
        for needed in self.prerequisites(package):
            if (itself or needed is not package) and (failure := once(self._given, self._builds[needed])):
                return needed, failure
        return None

    def _build(self, package: Package, _: Job) -> Completed | None:
        if self._is_current(package):
            return None
        done = programs.run(self.job, "compile", package.folder, (packages.manager(self.job), "run", "build"))
        if done.exit_code:
            return done
        self._stamp(package).write_text(self._digest(package))
        return None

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
        entries = sorted(item for item in self.job.tree.entries().items() if self._owners[item[0]] in used)
        folders = [self.job.change.root / folder / "node_modules" for folder in above(f"{package.folder}package.json")]
        marks = (
            folder / name
            for folder in folders
            for name in (".package-lock.json", ".modules.yaml", ".yarn-integrity", ".yarn-state.yml")
        )
        installed = [mark.stat().st_mtime_ns for mark in marks if mark.exists()]
        return hashlib.sha256(ascii((entries, installed)).encode()).hexdigest()

    @cached_property
    def _owners(self) -> dict[str, Package | None]:
        return {path: self.graph.owner(path) for path in self.job.tree}

    def is_product(self, path: str) -> bool:
        package = self.graph.owner(path)
        return package is not None and path.startswith(self._products[package])


def _products(job: Job, package: Package) -> tuple[str, ...]:
    """The folders, with a closing slash, and the files that the package's scripts write and git does not have."""
    if not any(
        re.search("build|compile|^pretest$", name) for name in package.scripts
    ) and "tsc" not in package.scripts.get("test", ""):
        return ()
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


def _lend_installed(user: Path, copy: Path, folder: str) -> None:
    """Give the copy the user's node_modules, entry by entry, so that its links to workspaces lead into the copy."""
    source, target = user / folder / "node_modules", copy / folder / "node_modules"
    if target.is_symlink():
        target.unlink()
    if source.is_dir() and not target.exists():
        _mirror(source, target, user, copy)
    for name in _GENERATED:  # Frameworks write their types here, and write them again when they start.
        source, target = user / folder / name, copy / folder / name
        if name == ".yarn":
            for item in source.glob("*"):
                with suppress(FileExistsError):
                    target.mkdir(exist_ok=True)
                    (target / item.name).symlink_to(item)
        elif source.is_dir() and not target.exists():
            shutil.copytree(source, target, symlinks=True)


def _mirror(source: Path, target: Path, user: Path, copy: Path) -> None:
    target.mkdir()
    for item in os.scandir(source):
        if item.name in _TOOL_CACHES:
            continue
        if (item.name.startswith("@") or item.name == ".bin") and item.is_dir():
            _mirror(Path(item.path), target / item.name, user, copy)
        elif source.name == ".bin" and not item.is_symlink():
            shutil.copy(item.path, target / item.name)  # A shim finds its program from its own folder.
        else:
            real = Path(os.path.realpath(item.path)) if item.is_symlink() else Path(item.path)
            is_workspace = real.is_relative_to(user) and "node_modules" not in real.relative_to(user).parts
            link = copy / real.relative_to(user) if is_workspace else real
            (target / item.name).symlink_to(link, target_is_directory=item.is_dir())
