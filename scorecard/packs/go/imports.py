"""Go: each import path is in the standard library, the module, its workspace or a required module."""

import os
import re
from collections.abc import Iterator
from functools import cache, cached_property
from pathlib import Path

from scorecard.base.model import Outcome
from scorecard.base.paths import folder_of, name_of, subfolder
from scorecard.base.text import line_at
from scorecard.checks.imports import Ecosystem, ImportProblem, missing, undeclared, unresolved, words
from scorecard.git.layout import Layout, unreadable
from scorecard.job import Job

LISTED_RELEASE = 26  # data/go-std.txt is complete up to Go 1.26.

# Imports come before every other declaration, so the scan ends at the first of those.
_TOKEN = re.compile(r'//[^\n]*|/\*.*?(?:\*/|\Z)|["`]([^"`\n]*)["`]|\b(func|type|var|const)\b', re.S)
_NOT_BUILT = re.compile(r"(?:^|/)(?:testdata/|vendor/|[_.])")
_BUILD_IGNORE = re.compile(r"^//(?:go:build| \+build) ignore\b", re.M)
_MAJOR = re.compile(r"/v(?:[2-9]|[1-9]\d+)(?=/|$)")
# Repositories in which each of these folders is a module of its own.
_OWN_MODULE = re.compile(
    r"github\.com/aws/aws-sdk-go-v2/(?:config|credentials|service/(?!internal)\w+)(?=/|$)"
    r"|go\.opentelemetry\.io/otel/(?:sdk|trace|metric)(?=/|$)"
    r"|cloud\.google\.com/go/(?:storage|bigquery|pubsub|firestore|spanner|datastore|logging|secretmanager)(?=/|$)"
    r"|github\.com/testcontainers/testcontainers-go/modules/\w+"
)
_REPOSITORY = re.compile(r"(?:(?:github\.com|gitlab\.com|bitbucket\.org)/[^/]+|golang\.org/x)/[^/]+(?:/v\d+(?=/|$))?")


def imports(text: str) -> Iterator[tuple[int, str]]:
    """Each import path with its offset."""
    for token in _TOKEN.finditer(text):
        if token[2] or _BUILD_IGNORE.match(token[0]):
            return
        if token[1]:
            yield token.start(), token[1]


def directives(layout: Layout, path: str) -> dict[str, list[list[str]]]:
    """The arguments of each directive in a go.mod or go.work file."""
    found: dict[str, list[list[str]]] = {}
    block: list[str] = []
    for line in layout.text(path).splitlines():
        parts = [part.strip('"`') for part in re.findall(r'"[^"]*"|[()]|[^\s()]+', line.partition("//")[0])]
        if parts[-1:] == ["("]:
            block = parts[:1]
        elif parts == [")"]:
            block = []
        elif arguments := [part for part in [*block, *parts][1:] if part not in "()"]:
            found.setdefault((block or parts)[0], []).append(arguments)
    if block:
        raise unreadable(path, f"its `{block[0]} (` block is not closed")
    return found


def _prefixes(name: str) -> Iterator[str]:
    while name:
        yield name
        name = name.rpartition("/")[0]


@cache
def _standard() -> frozenset[str]:
    return frozenset(words("go", "std"))


class ModFile:
    """A go.mod file."""

    def __init__(self, layout: Layout, folder: str) -> None:
        self.folder = folder
        self.manifest = f"{folder}go.mod"
        found = directives(layout, self.manifest)
        self.name = found.get("module", [[""]])[0][0]
        self.requires = {arguments[0]: arguments[-1] for arguments in found.get("require", ())}
        self.replaced = {arguments[0] for arguments in found.get("replace", ())}
        release = re.match(r"1\.(\d+)", found.get("go", [[""]])[0][0])
        self.release = int(release[1]) if release else 0


class Go(Ecosystem):
    suffixes = (".go",)

    def __init__(self, job: Job) -> None:
        super().__init__(job)
        self._module = cache(lambda folder: ModFile(self.layout, folder))
        self._judge = cache(self._judged)
        self._members = cache(self._workspace)

    def affects_others(self, path: str) -> bool:
        return name_of(path) in ("go.mod", "go.work")

    def problems(self, path: str) -> Iterator[tuple[int, ImportProblem]]:
        folder = self.layout.nearest(path, "go.mod")
        if folder is None or _NOT_BUILT.search(path[len(folder) :]) or not self._module(folder).name:
            return
        text = self.layout.text(path)
        for offset, name in imports(text):
            if problem := self._judge(self._module(folder), name):
                yield line_at(text, offset), problem

    def _judged(self, module: ModFile, name: str) -> ImportProblem | None:
        if name in _standard() or name == "C" or name.startswith("."):
            return None
        members = self._members(module)
        for prefix in _prefixes(name):
            if prefix in members:
                return self._local(module, members[prefix], name)
            if prefix in module.requires:
                return self._required(module, prefix, name)
        if "." not in name.partition("/")[0]:
            return self._not_standard(module, name)
        return self._not_required(module, name)

    def _workspace(self, module: ModFile) -> dict[str, ModFile]:
        """The modules that are built together with this one, by name."""
        root = self.layout.nearest(module.manifest, "go.work")
        used = [] if root is None else directives(self.layout, f"{root}go.work").get("use", [])
        folders = [subfolder(root or "", arguments[0]) for arguments in used]
        members = map(self._module, folders if module.folder in folders else [module.folder])
        return {member.name: member for member in members}

    def _local(self, module: ModFile, owner: ModFile, name: str) -> ImportProblem | None:
        folder = subfolder(owner.folder, name[len(owner.name) + 1 :])
        if any(child.endswith(".go") for child in self.layout.children.get(folder, ())):
            nested = self.layout.nearest(f"{folder}go.mod", "go.mod")
            if nested == owner.folder:
                return None
            return undeclared(name, self._module(nested).name, module.manifest, "workspace")
        if self.layout.out_of_sight(f"{folder}package.go") or self._generated(folder):
            return None
        return missing(name, "is not a package of this module")

    def _generated(self, folder: str) -> bool:
        """Whether `go generate` or protoc may fill the folder: it holds inputs, or its Go files are ignored."""
        inputs = any(child.endswith(".proto") for child in self.layout.children.get(folder, ()))
        return inputs or self.layout.out_of_sight(f"{folder}a.pb.go", f"{folder}a_gen.go", f"{folder}a.gen.go")

    def _required(self, module: ModFile, required: str, name: str) -> ImportProblem | None:
        version, rest = module.requires[required], name[len(required) :]
        source = self._cache / (re.sub("[A-Z]", lambda capital: f"!{capital[0].lower()}", required) + f"@{version}")
        if required in module.replaced or os.path.isdir(f"{source}{rest}"):
            return None
        if (nested := _OWN_MODULE.match(name)) and len(nested[0]) > len(required):
            return undeclared(name, nested[0], module.manifest, "known")
        other_major = _MAJOR.match(rest) and not version.endswith("+incompatible")
        return self._not_required(module, name) if other_major or os.path.isdir(source) else None

    @cached_property
    def _cache(self) -> Path:
        first = os.environ.get("GOPATH", "").partition(os.pathsep)[0] or os.path.expanduser("~/go")
        return Path(os.environ.get("GOMODCACHE") or Path(first, "pkg", "mod"))

    def _not_standard(self, module: ModFile, name: str) -> ImportProblem | None:
        root = name.partition("/")[0]
        if not any(root == known.partition("/")[0] for known in _standard()):
            return None if module.release > LISTED_RELEASE and root == name else self._not_required(module, name)
        return None if module.release > LISTED_RELEASE else missing(name, "is not in Go's standard library")

    def _not_required(self, module: ModFile, name: str) -> ImportProblem:
        others = {self._module(folder_of(path)) for path in self.layout.named["go.mod"]} - {module}
        evidence = {
            "locked": set(re.findall(r"(?m)^\S+", self.layout.text(f"{module.folder}go.sum"))),
            "workspace": {known for other in others for known in (other.name, *other.requires)},
            "known": set(words("go", "modules")),
        }
        repository = _OWN_MODULE.match(name) or _REPOSITORY.match(name)
        for prefix in _prefixes(name):
            if prefix in module.requires or (repository and len(prefix) < len(repository[0])):
                break
            for resolution, names in evidence.items():
                if prefix in names:
                    return undeclared(name, prefix, module.manifest, resolution)
        return unresolved(name, module.manifest, module.requires)


def check(job: Job) -> Outcome:
    return Go(job).check()
