"""A module's packages as `go list` gives them, and which of them a path can affect."""

import json
import posixpath
import re
import shutil
from collections.abc import Collection, Iterable, Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

from scorecard.base.errors import ScError
from scorecard.base.model import Completed, Step
from scorecard.base.paths import above, folder_of, join, name_of
from scorecard.job import Job
from scorecard.job.building import once
from scorecard.job.runner import crashed, last_lines
from scorecard.packs.go.project import INSTALL_GO, module_path, read
from scorecard.selection.graph import is_unread_prose

_EMBEDDED = ("EmbedFiles", "TestEmbedFiles", "XTestEmbedFiles")
_PATTERNS = ("EmbedPatterns", "TestEmbedPatterns", "XTestEmbedPatterns")
_FIELDS = (
    "ImportPath,Dir,Deps,TestImports,XTestImports,GoFiles,CgoFiles,InvalidGoFiles,TestGoFiles,XTestGoFiles",
    *_EMBEDDED,
)
_LEAVES_FOLDER = re.compile(rb'["`]\.\.[/"`]|runtime\.Caller|os\.Getwd|go\.mod"')
_LISTS_FILES = re.compile(rb"\.(?:Walk(?:Dir)?|Glob|ReadDir)\(")
_RUNS_GO = re.compile(
    rb'Command(?:Context)?\((?:\w+(?:\.\w+\(\))?, *)?(?:"(?:go|make|sh|bash)"|go\w*)|go/packages"|gexec"'
)


def go(job: Job, engine: str, *arguments: str) -> Completed:
    return job.run(Step(engine, ("go", *arguments), install=INSTALL_GO))


def objects(text: str) -> Iterator[Any]:
    """The JSON values that Go prints one after another, among other lines."""
    decoder = json.JSONDecoder()
    for start in re.finditer(r"^\{", text, re.MULTILINE):
        try:
            yield decoder.raw_decode(text, start.start())[0]
        except ValueError:
            continue


def load(job: Job) -> "Module":
    return once(job, Module)


class Module:
    """Its units are import paths."""

    def __init__(self, job: Job) -> None:
        self._job = job
        self.path = module_path(job, job.prefix)
        _require_toolchain(job)
        self.packages = self._list()
        if job.side.is_copy and _copy_embedded_links(job, self.packages.values()):
            self.packages = self._list()

    def _list(self) -> dict[str, dict[str, Any]]:
        fields = ",".join((*_FIELDS, *_PATTERNS))
        done = go(self._job, "compile", "list", "-e", f"-json={fields}", *build_flags(self._job), "./...")
        if done.exit_code:
            raise crashed(done, "Mend go.mod, or run `go mod tidy`.")
        return {package["ImportPath"]: package for package in objects(done.stdout) if "Dir" in package}

    def folder(self, package: str) -> str:
        return join(self._job.prefix, "." + package.removeprefix(self.path))

    def package(self, folder: str) -> str:
        return f"{self.path}/{f'{folder}/'.removeprefix(self._job.prefix)}".rstrip("/")

    def files(self, package: str, *kinds: str) -> list[str]:
        listed = self.packages.get(package, {})
        return [join(self.folder(package), name) for kind in kinds for name in listed.get(kind, ())]

    def arguments(self, packages: Collection[str]) -> list[str]:
        named = sorted("." + package.removeprefix(self.path) for package in packages)
        return ["./..."] if len(named) == len(self.packages) else named

    def users(self, packages: Iterable[str]) -> set[str]:
        """The packages whose code or tests are built from any of these."""
        used = set(packages)
        built = used | {name for name, listed in self.packages.items() if not used.isdisjoint(listed.get("Deps", ()))}
        built |= self._unlisted if used else set()
        return {
            name
            for name, listed in self.packages.items()
            if name in built or not built.isdisjoint(listed.get("TestImports", []) + listed.get("XTestImports", []))
        }

    def compiling(self, path: str) -> set[str] | None:
        """The packages whose build or lint the path can affect."""
        if not self._job.owns(path):
            return set() if is_unread_prose(self._job, path, (".go",)) else None
        embedding = self.users(self._embedders.get(path, ()))
        hidden = re.search(r"(?:^|/)(?:testdata|vendor|[._][^/]*)/", path.removeprefix(self._job.prefix))
        if path.endswith(".go") and not hidden:
            package = self.package(posixpath.dirname(path))
            own = {package} & self.packages.keys() if path.endswith("_test.go") else self.users([package])
            return own | embedding
        return embedding if embedding or self._is_prose(path) else None

    def testing(self, path: str) -> set[str] | None:
        """The packages whose tests the path can affect."""
        outer, is_data, _ = f"/{path}".partition("/testdata/")
        owner = self.package(outer[1:])
        if is_data and self._job.owns(path) and owner in self.packages and not path.endswith(".go"):
            return self.users([owner, *self._embedders.get(path, ())]) | self._readers(path)
        found = self.compiling(path)
        if found is None or not (path.endswith(".go") or path in self._embedders):
            return found
        return found | (self._roaming[1] if path.endswith(".go") else self._readers(path))

    def _readers(self, path: str) -> set[str]:
        """The packages whose tests may open a file of data: those above it, and those that leave their folder."""
        outer = {self.package(folder.rstrip("/")) for folder in above(path) if folder.startswith(self._job.prefix)}
        return outer & self.packages.keys() | self._roaming[0] | self._roaming[1]

    @cached_property
    def _unlisted(self) -> set[str]:
        """What tests import that `./...` leaves out and that may import this module, as a nested module may."""
        job = self._job
        manifests = (path for path in job.tree if name_of(path) == "go.mod" and self.path in read(job, path))
        local = tuple(f"{module_path(job, folder_of(path))}/" for path in manifests)
        lists = (listed.get(kind, ()) for listed in self.packages.values() for kind in ("TestImports", "XTestImports"))
        return {name for names in lists for name in names if name not in self.packages and f"{name}/".startswith(local)}

    def _is_prose(self, path: str) -> bool:
        # A deleted file is in no list of embedded files.
        embeds = any(listed.get(kind) for listed in self.packages.values() for kind in _PATTERNS)
        return not (embeds and path not in self._job.tree) and is_unread_prose(self._job, path, (".go",))

    @cached_property
    def _embedders(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for package in self.packages:
            for path in self.files(package, *_EMBEDDED):
                found.setdefault(path, []).append(package)
        return found

    @cached_property
    def _roaming(self) -> tuple[set[str], set[str]]:
        """The packages whose tests may read another's data, and those whose tests may build or read its source."""
        data, source = set(), set()
        for package in self.packages:
            helper = "test" in package.removeprefix(self.path)
            paths = self.files(package, "TestGoFiles", "XTestGoFiles", *["GoFiles"] * helper)
            for text in (self._job.tree.get(path) or b"" for path in paths):
                leaves, runs = _LEAVES_FOLDER.search(text), _RUNS_GO.search(text)
                reached = self.users([package]) if helper and (leaves or runs) else {package}
                reads = b'.go"' in text and (leaves or _LISTS_FILES.search(text))
                data |= reached if leaves else set()
                source |= reached if runs or reads else set()
        return data, source


def build_flags(job: Job) -> list[str]:
    """Build tags among the test arguments decide which files there are, for every command."""
    found = re.search(r"(?:^|\0)--?tags[=\0]([^\0]*)", "\0".join(job.test_args))
    return [f"-tags={found[1]}"] if found else []


def _require_toolchain(job: Job) -> None:
    """Go would download the version that go.mod asks for."""
    step = Step("compile", ("go", "env", "GOVERSION"), {"GOPROXY": "off"}, INSTALL_GO)
    done = job.runner.start(step, job.folder, listed=False).finish()
    if done.exit_code and "toolchain" in done.stderr:
        message = f"this module needs a version of Go that is not installed{last_lines(done, 1)}"
        raise ScError(message, "Run `go version` in the module's folder: Go then downloads it.")


def _copy_embedded_links(job: Job, packages: Iterable[dict[str, Any]]) -> bool:
    """Go embeds no symlink, and in a scratch copy each ignored file or folder is one."""
    links = set()
    for package in packages:
        for pattern in (pattern for kind in _PATTERNS for pattern in package.get(kind, ())):
            for top in Path(package["Dir"]).glob(pattern.removeprefix("all:").split("/")[0] or "."):
                links |= {path for path in ([top] if top.is_symlink() else top.rglob("*")) if path.is_symlink()}
    lent = [link for link in links if link.relative_to(job.side.checkout()).as_posix() not in job.tree]
    for link in lent:
        source = link.readlink()
        link.unlink()
        (shutil.copytree if source.is_dir() else shutil.copy)(source, link)
    return bool(lent)
