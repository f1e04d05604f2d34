"""A Cargo workspace in a copy of its own, and which of its crates a path can affect.

Cargo writes Cargo.lock, and trusts the times of files. In the copy it harms nothing, and each time is a true one.
"""

import json
import os
import posixpath
import re
import shutil
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from scorecard.base.errors import ScError
from scorecard.base.files import relative
from scorecard.base.model import Completed, Step
from scorecard.base.paths import above, folder_of, is_under, join
from scorecard.job import Job
from scorecard.job.building import once, reach, reversed_edges
from scorecard.job.checkout.build import BuildCopy
from scorecard.job.runner import crashed, last_lines
from scorecard.packs.rust import project
from scorecard.selection.graph import is_unread_prose, own_files

_NO_TOOLCHAIN = re.compile(r"^error: (?!'cargo-clippy)(?:rustup |.*toolchain '|.*rustc \S+ is not supported)", re.M)
_OUTWARD = re.compile(rb'"/?(\.\./[^"\s{*]*|\.\.(?="))')
_PROGRAM = re.compile(rb'(?:cargo_bin\w*!?\(|"--bin",|"-p",|"--package",)\s*"([\w-]+)"')
_ANY_PROGRAM = re.compile(rb'current_exe\(|target/(?:debug|release)|Command::new\((?:"cargo"|env!\("CARGO"\))')
_WALKS_UP = re.compile(rb'CARGO_MANIFEST_DIR"\)[^;]{0,200}\.(?:parent|ancestors)\(')


@dataclass(frozen=True)
class Member:
    name: str
    id: str
    folder: str  # From the repository's root.
    roots: dict[str, list[str]]  # The first file of each target, with the target's kinds.
    programs: frozenset[str]
    needs: frozenset[str]  # Folders of the crates that it is built from.
    tests_need: frozenset[str]


def load(job: Job) -> "Workspace":
    return once(job, Workspace)


class Workspace:
    """Its units are the names of the crates in the project's folder."""

    def __init__(self, job: Job) -> None:
        copy = BuildCopy(job, lambda path: "/target/" in f"/{path}" and "/src/" not in f"/{path}")
        moved = copy.moved()
        copy.update(lambda path: posixpath.basename(path.rstrip("/")) in ("target", "Cargo.lock"))
        for path in moved:
            if path not in job.tree and not (copy.root / path).is_symlink():
                with suppress(OSError):
                    os.utime(copy.root / path)  # An ignored file is lent with an old time.
        self.job, self.own = replace(job, side=copy), copy.own
        self._env = _environment(job)
        done = self.cargo("compile", "metadata", "--no-deps", "--format-version=1")
        self.broken = done if done.exit_code else None  # A manifest that does not load is code that does not build.
        metadata: dict[str, Any] = (
            {"packages": [], "workspace_root": self.job.folder} if self.broken else json.loads(done.stdout)
        )
        self.root = Path(metadata["workspace_root"])
        self._all = [self._crate(package) for package in metadata["packages"]]
        self.crates = {crate.name: crate for crate in self._all if crate.folder.startswith(job.prefix)}
        targets = [target for package in metadata["packages"] for target in package["targets"]]
        self.has_test_targets = any(each["test"] or each["doctest"] or "example" in each["kind"] for each in targets)
        # The first file of each library and program.
        self.products = {each["src_path"] for each in targets if {"test", "bench", "example"}.isdisjoint(each["kind"])}
        needs = (each for package in metadata["packages"] for each in package["dependencies"])
        self.has_dev_dependencies = any(each["kind"] == "dev" for each in needs)
        # Always every crate: Cargo merges the features of those that it is given, and rebuilds only what changed.
        whole = len(self.crates) == len(self._all)
        self.packages = ["--workspace"] if whole else [f"--package={name}" for name in self.crates]

    def cargo(self, engine: str, *arguments: str, env: dict[str, str] | None = None) -> Completed:
        # Checking and testing build apart, so neither waits for the other's lock.
        target = str(self._target(engine))
        if self.job.focus is not None and arguments[0] in ("check", "test") and not os.path.exists(target):
            self._borrow_dependencies(engine)
        places = {"CARGO_TARGET_DIR": target, "CARGO_BUILD_BUILD_DIR": target}
        done = self.run(engine, ("cargo", *arguments), places | (env or {}))
        if done.exit_code and _NO_TOOLCHAIN.search(done.stderr):
            channel = self.job.config["toolchain"]
            fix = f"rustup toolchain install {channel}".strip()
            raise ScError(f"{done.command} needs a toolchain that is not installed{last_lines(done)}", fix)
        return done

    def _target(self, engine: str) -> Path:
        return self.root / "target" if engine == "tests" else self.own / "check"

    def _borrow_dependencies(self, engine: str) -> None:
        """A base's first build starts from the judged side's. Its own files are made newer, so they are rebuilt."""
        built = load(replace(self.job, side=self.job.change.head, focus=None))._target(engine)
        if built.is_dir():
            try:
                shutil.copytree(
                    built, self._target(engine), symlinks=True, ignore=shutil.ignore_patterns("incremental")
                )
            finally:
                for path in filter(self.job.tree.is_file, self.job.tree):
                    os.utime(self.job.side.checkout() / path)

    def run(self, engine: str, argv: tuple[str, ...], env: dict[str, str] | None = None) -> Completed:
        return self.job.run(Step(engine, argv, self._env | (env or {}), project.INSTALL_RUST))

    def require_verdict(self, done: Completed) -> None:
        """A build that the machine stopped is no verdict on the code."""
        causes = r"failed to (?:download|get `|fetch)|offline mode|linker `.*` not found|No space left|signal: 9"
        if done.exit_code != 101 or re.search(rf"{causes}|no such command", done.stderr):
            raise crashed(done)

    def _inside(self, path: str) -> str:
        return join("", relative(path, self.job.side.checkout()))

    def _crate(self, package: dict[str, Any]) -> Member:
        local = [
            (each["kind"], f"{self._inside(each['path'])}/".lstrip("/"))
            for each in package["dependencies"]
            if "path" in each
        ]
        return Member(
            package["name"],
            package["id"],
            folder_of(self._inside(package["manifest_path"])),
            {self._inside(target["src_path"]): target["kind"] for target in package["targets"]},
            frozenset(target["name"] for target in package["targets"] if "bin" in target["kind"]),
            frozenset(folder for kind, folder in local if kind != "dev"),
            frozenset(folder for kind, folder in local if kind == "dev"),
        )

    def owner(self, path: str) -> Member | None:
        folder = next((folder for folder in above(path) if f"{folder}Cargo.toml" in self.job.tree), None)
        return next((crate for crate in self._all if crate.folder == folder), None)

    def reaching(self, path: str) -> set[str] | None:
        owner = self.owner(path)
        if not path.endswith(".rs") or owner is None:
            return set() if is_unread_prose(self.job, path, (".rs",)) else None
        changed = {crate.folder for crate in self._all if path in crate.roots}
        changed |= {folder for folder, places in self._outward.items() if any(is_under(path, to) for to in places)}
        if not path.removeprefix(owner.folder).startswith(("tests/", "benches/", "examples/")):
            changed.add(owner.folder)
        elif owner.roots.get(path) in (["test"], ["bench"], ["example"]):
            changed.discard(owner.folder)
        elif path in self.job.tree:
            changed.add(owner.folder)  # A module that any target may take in.
        built = reach(changed, self._users)
        users = (crate for crate in self.crates.values() if crate.folder in built or crate.tests_need & built)
        return {crate.name for crate in users} | ({owner.name} & self.crates.keys())

    @cached_property
    def _users(self) -> dict[str, set[str]]:
        """Any crate may use one that `[patch]` names, or that is reached through a crate outside the workspace."""
        members = {crate.folder for crate in self._all}
        patches = project.manifest(self.job, f"{self._inside(str(self.root))}/".lstrip("/")).get("patch", {})
        patched = {crate.folder for crate in self._all if any(crate.name in listed for listed in patches.values())}
        edges = {}
        for crate in self._all:
            started = self._programs.get(crate.folder, set())
            programs = {other.folder for other in self._all if other.programs & started or other.name in started}
            edges[crate.folder] = (
                members if (crate.needs | crate.tests_need) - members else crate.needs | patched | programs
            )
        return reversed_edges(edges)

    @cached_property
    def _outward(self) -> dict[str, set[str]]:
        """For each crate, the places that its strings name with `..`, as in `#[path]` and `include!`."""
        found: dict[str, set[str]] = {}
        for crate, path, text in self._sources:
            places = found.setdefault(crate.folder, set())
            places.update([""] if _WALKS_UP.search(text) else [])
            for outward in map(os.fsdecode, _OUTWARD.findall(text)):
                places.update(join(start, outward) for start in (crate.folder, folder_of(path)))
        return found

    @cached_property
    def _programs(self) -> dict[str, set[str]]:
        """For each crate, the programs and packages that it may start. Tests that name none may start any."""
        found: dict[str, set[str]] = {}
        for crate, path, text in self._sources:
            started = found.setdefault(crate.folder, set())
            started.update(map(os.fsdecode, _PROGRAM.findall(text)))
            if self.job.scope.is_test(path) and _ANY_PROGRAM.search(text):
                started.update(*(other.programs for other in self._all))
        return found

    @cached_property
    def _sources(self) -> list[tuple[Member, str, bytes]]:
        """Those that may name something of another crate."""
        paths = own_files(self.job, (".rs",)) if len(self._all) > 1 else []
        texts = ((path, self.job.tree.get(path) or b"") for path in paths)
        marks = b"""".. "/.. "CARGO "cargo" cargo_bin "--bin" "-p" "--package" current_exe target/""".split()
        marked = ((path, text) for path, text in texts if any(mark in text for mark in marks))
        return [(crate, path, text) for path, text in marked if (crate := self.owner(path))]

    def files(self, crate: Member) -> Iterator[str]:
        inside = (path for path in self.job.tree if path.endswith(".rs") and path.startswith(crate.folder))
        return (path for path in inside if self.owner(path) is crate)


def _environment(job: Job) -> dict[str, str]:
    env = {"RUSTUP_AUTO_INSTALL": "0", "CARGO_TERM_COLOR": "never"}
    pins = (folder + name for folder in above(f"{job.prefix}x") for name in ("rust-toolchain.toml", "rust-toolchain"))
    if job.config["toolchain"]:
        env["RUSTUP_TOOLCHAIN"] = job.config["toolchain"]
    elif any(pin in job.tree for pin in pins) and "RUSTUP_TOOLCHAIN" in job.runner.env:
        env["RUSTUP_TOOLCHAIN"] = ""  # rustup takes an empty value for none, and reads the file.
    return env
