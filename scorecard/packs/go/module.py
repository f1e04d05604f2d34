"""A module's packages as `go list` gives them, and which of them a path can affect."""

import json
import os
import posixpath
import re
from collections.abc import Collection, Iterable, Iterator
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from scorecard.base.errors import ScError
from scorecard.base.model import Step
from scorecard.base.paths import folder_of, join, name_of
from scorecard.git.tree import file_id
from scorecard.job import Job, learned
from scorecard.job.building import once
from scorecard.job.runner import crashed, last_lines
from scorecard.packs.go.project import INSTALL_GO, module_path, nearest, read
from scorecard.selection.graph import is_unread_prose
from scorecard.selection.inputs import digest

_EMBEDDED = ("EmbedFiles", "TestEmbedFiles", "XTestEmbedFiles")
_PATTERNS = ("EmbedPatterns", "TestEmbedPatterns", "XTestEmbedPatterns")
_FIELDS = (
    "ImportPath,Name,Dir,Deps,DepOnly,ForTest,Standard,Module,Error,TestImports,XTestImports",
    "GoFiles,CgoFiles,InvalidGoFiles,TestGoFiles,XTestGoFiles,CFiles,CXXFiles,HFiles,SFiles,MFiles,FFiles,SysoFiles",
    *_EMBEDDED,
    *_PATTERNS,
)
_LEARNED = learned.Flags(
    valued="-(?:tags|run|skip|timeout|count|cpu|p|parallel|bench|coverprofile|coverpkg|covermode|ldflags|gcflags)",
    kept="-(?:tags|short|skip)",
)
_SETTINGS = "GOVERSION GOFLAGS GOOS GOARCH GOAMD64 GOARM64 GOEXPERIMENT GOFIPS140 CGO_ENABLED CGO_CFLAGS CGO_LDFLAGS"


def objects(text: str) -> Iterator[Any]:
    """The JSON values that Go prints one after another, among other lines."""
    decoder = json.JSONDecoder()
    for start in re.finditer(r"^\{", text, re.MULTILINE):
        try:
            yield decoder.raw_decode(text, start.start())[0]
        except ValueError:
            continue


def load(job: Job) -> "GoModule":
    return once(job, GoModule)


class GoModule:
    """Its units are import paths."""

    def __init__(self, job: Job) -> None:
        self._job = job
        self.path = module_path(job, job.prefix)
        self.settings = _settings(job)
        self._list()
        self.linked = cache(self._linked)
        self.files = cache(self._files)

    def _list(self) -> None:
        options = ("-e", "-deps", "-test", f"-json={','.join(_FIELDS)}", *build_flags(self._job))
        step = Step("compile", ("go", "list", *options, "./..."), install=INSTALL_GO)
        done = self._job.runner.start(step, self._job.folder, listed=False).finish()  # It judges nothing.
        if done.exit_code:
            raise crashed(done, "Mend go.mod, or run `go mod tidy`.")
        # With what they import, and with each test program under the name `PACKAGE.test`.
        self._listed = {each["ImportPath"]: each for each in objects(done.stdout)}
        self.packages: dict[str, dict[str, Any]] = {
            name: each
            for name, each in self._listed.items()
            if "Dir" in each and not each.get("DepOnly") and not each.get("ForTest") and not self._is_program(name)
        }

    def _is_program(self, name: str) -> bool:
        tested = self._listed.get(name.removesuffix(".test"), {})
        return name.endswith(".test") and tested.get("Dir") == self._listed[name]["Dir"]

    def name(self, package: str) -> str:
        return str(self._listed.get(package, {}).get("Name", package.rpartition("/")[2]))

    def has_tests(self, package: str) -> bool:
        return bool(self.files(package, "TestGoFiles", "XTestGoFiles"))

    def is_standard(self, package: str) -> bool:
        return bool(self._listed.get(package, {}).get("Standard"))

    def _linked(self, package: str) -> list[str]:
        """The package, and every other that its test program is built from."""
        listed = self._listed.get(f"{package}.test") or self._listed[package]
        names = {name.partition(" ")[0] for name in listed.get("Deps", ())}
        return sorted(names - {f"{package}_test"} | {package})

    def own_linked(self, package: str) -> list[str]:
        return [name for name in self.linked(package) if name in self.packages]

    def used_by_others(self, package: str) -> set[str]:
        """The module's packages that code of another module imports, in the package's test program."""
        others = (name for name in self.linked(package) if name in self._module_of)
        return {name for other in others for name in self._imports[other] if name in self.packages}

    @cached_property
    def _imports(self) -> dict[str, set[str]]:
        """A package that imports the tested one is listed under a longer name."""
        found: dict[str, set[str]] = {}
        for name, listed in self._listed.items():
            if (plain := name.partition(" ")[0]) in self._module_of:
                found.setdefault(plain, set()).update(each.partition(" ")[0] for each in listed.get("Deps", ()))
        return found

    def uses_c(self, package: str) -> bool:
        others = (name for name in self.linked(package) if not self.is_standard(name))
        return any(self._listed.get(name, {}).get("CgoFiles") for name in others)

    def problems(self, package: str) -> list[str]:
        """The linked packages that `go list` finds fault with."""
        own = f"{package}.test", f"{package} [{package}.test]", f"{package}_test [{package}.test]"
        return [name for name in (*self.linked(package), *own) if "Error" in self._listed.get(name, ())]

    def modules(self, package: str) -> set[str]:
        """The other modules that the package's test program is built from."""
        return {self._module_of[name] for name in self.linked(package) if name in self._module_of}

    @cached_property
    def _module_of(self) -> dict[str, str]:
        return {
            name.partition(" ")[0]: each.get("Module", {}).get("Path", name)
            for name, each in self._listed.items()
            if (each.get("DepOnly") or each.get("ForTest")) and not each.get("Standard")
            if name.partition(" ")[0] not in self.packages and not name.partition(" ")[0].endswith("_test")
        }

    def version(self, module: str) -> str | None:
        """A downloaded module's version. One that is in a folder is known by the files that are built."""
        parts: set[str] = set()
        for name, each in self._listed.items():
            if self._module_of.get(name.partition(" ")[0]) == module:
                described = each.get("Module", {})
                version = described.get("Replace", described).get("Version")
                is_downloaded = version and "Dir" in described  # A vendored module has no folder of its own.
                parts.update([version] if is_downloaded else self._sources(each))
        return digest(*sorted(parts)) if parts else None

    @cached_property
    def local_modules(self) -> dict[str, str]:
        """This module and those that it takes from a folder: the path of each, by its folder, in order."""
        described = (each["Module"] for each in self._listed.values() if "Dir" in each.get("Module", ()))
        return dict(sorted({(m["Dir"], m["Path"]) for m in described if "Version" not in m.get("Replace", m)}))

    @cached_property
    def checking_env(self) -> dict[str, str]:
        """For builds that only check the code. Inlining and the debugger's tables are half of the compiler's work.

        Linters compile too, through `go list`, and share these builds only if they get the same flags.
        """
        version, given = self.settings.split("\n")[:2]
        if "-gcflags" in given or re.match(r"go1\.1?\d\b", version):  # Go 1.20 is the first to take these quotes.
            return {}
        flags = (f"'-gcflags={path}/...=-dwarf=false -l'" for path in self.local_modules.values())
        return {"GOFLAGS": " ".join([given, *flags]).strip()}

    def _sources(self, listed: dict[str, Any]) -> Iterator[str]:
        root = self._job.side.checkout().resolve()
        for kind, names in listed.items():
            for name in names if kind.endswith("Files") and "Test" not in kind else ():
                file = Path(listed["Dir"], name).resolve()
                yield f"{name} {self.content(Path(os.path.relpath(file, root)).as_posix())}"

    def content(self, path: str) -> str | None:
        """The id of a file that a build reads. It may be ignored, or lie outside the repository."""
        if self._job.tree.is_file(path):
            return self._job.tree.entry(path)[1]
        file = self._job.side.checkout() / path
        return file_id(file) if file.is_file() else None

    def embedded(self, package: str) -> list[str]:
        return self.files(package, *_EMBEDDED)

    @cached_property
    def manifests(self) -> list[str]:
        own = [self._job.prefix + name for name in ("go.mod", "go.sum", "vendor/modules.txt")]
        return [*own, *filter(None, [nearest(self._job, "go.work")])]

    def folder(self, package: str) -> str:
        return join(self._job.prefix, "." + package.removeprefix(self.path))

    def package(self, folder: str) -> str:
        return f"{self.path}/{f'{folder}/'.removeprefix(self._job.prefix)}".rstrip("/")

    def _files(self, package: str, *kinds: str) -> list[str]:
        listed, folder = self.packages.get(package, {}), self.folder(package)
        return [join(folder, name) for kind in kinds for name in listed.get(kind, ())]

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
            return set() if path.endswith("_test.go") or is_unread_prose(self._job, path, (".go",)) else None
        embedding = self.users(self._embedders.get(path, ()))
        hidden = re.search(r"(?:^|/)(?:testdata|vendor|[._][^/]*)/", path.removeprefix(self._job.prefix))
        if path.endswith(".go") and not hidden:
            package = self.package(posixpath.dirname(path))
            own = {package} & self.packages.keys() if path.endswith("_test.go") else self.users([package])
            return own | embedding
        return embedding if embedding or self.is_prose(path) else None

    @cached_property
    def _unlisted(self) -> set[str]:
        """What tests import that `./...` leaves out and that may import this module, as a nested module may."""
        job = self._job
        manifests = (path for path in job.tree if name_of(path) == "go.mod" and self.path in read(job, path))
        local = tuple(f"{module_path(job, folder_of(path))}/" for path in manifests)
        lists = (listed.get(kind, ()) for listed in self.packages.values() for kind in ("TestImports", "XTestImports"))
        return {name for names in lists for name in names if name not in self.packages and f"{name}/".startswith(local)}

    def is_prose(self, path: str) -> bool:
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


def test_flags(job: Job) -> list[str]:
    """`go.test_args`, or else the flags that choose tests in the project's own `go test` commands."""
    if job.test_args:
        return job.test_args
    starts = learned.checks(job, "go", lambda each: each.args[:1] == ("test",) and each.folder == job.prefix)
    calls = [learned.call(job, each, _LEARNED, each.args[1:]) for each in starts if learned.is_main(each)]
    return list(learned.common(calls).words) if calls else []


def build_flags(job: Job) -> list[str]:
    """Build tags among the test flags decide which files there are, for every command."""
    found = re.search(r"(?:^|\0)--?tags[=\0]([^\0]*)", "\0".join(test_flags(job)))
    return [f"-tags={found[1]}"] if found else []


def _settings(job: Job) -> str:
    """Go's version and settings. It must not download the version that go.mod asks for."""
    step = Step("compile", ("go", "env", *_SETTINGS.split()), {"GOPROXY": "off"}, INSTALL_GO)
    done = job.runner.start(step, job.folder, listed=False).finish()
    if done.exit_code and "toolchain" in done.stderr:
        message = f"this module needs a version of Go that is not installed{last_lines(done, 1)}"
        raise ScError(message, "Run `go version` in the module's folder: Go then downloads it.")
    return done.stdout
