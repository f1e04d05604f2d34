"""A project's packages: its own package.json, and those of its workspaces."""

import json
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any

from scorecard.base.files import text_of
from scorecard.base.paths import above, folder_of, join, subfolder
from scorecard.base.shapes import dig, strings, table
from scorecard.job import Job

_SECTIONS = ("dependencies", "devDependencies", "peerDependencies", "optionalDependencies")
_LOCKS = {"pnpm-lock.yaml": "pnpm", "pnpm-workspace.yaml": "pnpm", "yarn.lock": "yarn", "package-lock.json": "npm"}
_REWRITTEN_BY_AN_INSTALL = (
    *(f"node_modules/{name}" for name in (".package-lock.json", ".modules.yaml", ".yarn-integrity", ".yarn-state.yml")),
    ".pnp.cjs",
)
_SHARED = re.compile(r"(?:tsconfig|\.?eslint|biome|\.oxlintrc|\.?babel|\.npmrc)[^/]*")


@dataclass(frozen=True, eq=False)
class Package:
    folder: str  # From the repository's root: "" or "some/folder/".
    manifest: dict[str, Any]

    @property
    def name(self) -> str:
        return str(self.manifest.get("name", ""))

    @cached_property
    def scripts(self) -> dict[str, str]:
        return {name: text for name, text in table(self.manifest, "scripts").items() if isinstance(text, str)}

    @cached_property
    def dependencies(self) -> dict[str, str]:
        return {name: str(spec) for section in _SECTIONS for name, spec in table(self.manifest, section).items()}

    @property
    def build_script(self) -> str | None:
        hooks = [name for name in ("prepare", "prepack") if not re.search("husky|hooks|^$", self.scripts.get(name, ""))]
        return next((name for name in ("build", "compile", *hooks) if name in self.scripts), None)

    def entry_points(self) -> Iterator[str]:
        """The files that its users load, from the repository's root."""
        listed = [self.manifest.get(key) for key in ("main", "module", "types", "typings", "exports", "bin")]
        return (join(self.folder, path) for path in leaves(listed))


def leaves(value: object) -> list[str]:
    """The strings in nested tables and lists."""
    if isinstance(value, dict | list):
        return [leaf for each in dig(value, "*") for leaf in leaves(each)]
    return [value] if isinstance(value, str) else []


def package_at(job: Job, folder: str) -> Package:
    """A manifest that is not JSON is empty here: the types gate reports it."""
    try:
        return Package(folder, table(json.loads(text_of(job.tree.get(f"{folder}package.json") or b"{}"))))
    except (ValueError, RecursionError):
        return Package(folder, {})


def includes(job: Job, folder: str) -> bool:
    return _is_member(_patterns(job, job.prefix), job.prefix, folder)


def _is_member(patterns: list[str], root: str, folder: str) -> bool:
    relative = folder.removeprefix(root)
    matching = [pattern for pattern in patterns if glob(pattern.lstrip("!")).fullmatch(relative)]
    return bool(matching) and "node_modules/" not in relative and not any(each[0] == "!" for each in matching)


@cache
def glob(pattern: str) -> re.Pattern[str]:
    """Matches a path with a closing slash."""
    words = {"**/": "(?:[^/]+/)*", "*": "[^/]*", "{": "(?:", ",": "|", "}": ")"}
    balanced = re.fullmatch(r"[^{}]*(?:\{[^{}]*\}[^{}]*)+", pattern)
    parts = re.split(r"(\*\*/|[*{,}])" if balanced else r"(\*\*/|\*)", subfolder("", pattern))
    return re.compile("".join(words[part] if index % 2 else re.escape(part) for index, part in enumerate(parts)))


def _patterns(job: Job, folder: str) -> list[str]:
    if data := job.tree.get(f"{folder}pnpm-workspace.yaml"):
        return list(_pnpm_patterns(data))
    manifest = package_at(job, folder).manifest
    return strings(manifest, "workspaces", "*") + strings(manifest, "workspaces", "packages", "*")


@cache
def _pnpm_patterns(data: bytes) -> tuple[str, ...]:
    import yaml

    try:
        return tuple(strings(yaml.safe_load(text_of(data)), "packages", "*"))
    except (yaml.YAMLError, RecursionError):
        return ()


def members(job: Job, root: str) -> list[Package]:
    patterns = _patterns(job, root)
    marked = (path for path in (job.tree if patterns else ()) if path.endswith("/package.json"))
    folders = sorted(folder_of(path) for path in marked if path.startswith(root))
    return [package_at(job, folder) for folder in folders if folder != root and _is_member(patterns, root, folder)]


def linked_folders(package: Package) -> Iterator[str]:
    for spec in package.dependencies.values():
        if found := re.match(r"(?:file|link|portal|workspace):(\..*)|(\.\.?/.*)", spec):
            yield subfolder(package.folder, found[1] or found[2])


def usable(job: Job) -> list[Package]:
    """The project's packages, its root first, and then those elsewhere in the repository that it may use."""
    found = {each.folder: each for each in (package_at(job, job.prefix), *members(job, job.prefix))}
    outer = [member for folder in above(job.prefix) if includes_project(job, folder) for member in members(job, folder)]
    pending = list(found.values())
    for package in pending:
        linked = [package_at(job, at) for at in linked_folders(package) if f"{at}package.json" in job.tree]
        for used in (*linked, *(member for member in outer if member.name in package.dependencies)):
            if found.setdefault(used.folder, used) is used and used not in pending:
                pending.append(used)
    return pending


def includes_project(job: Job, root: str) -> bool:
    return _is_member(_patterns(job, root), root, job.prefix)


def inputs(job: Job) -> Iterator[str]:
    yield from (package.folder for package in usable(job) if not package.folder.startswith(job.prefix))
    outer = set(above(job.prefix))
    yield from (path for path in job.tree if folder_of(path) in outer and _SHARED.fullmatch(path.rpartition("/")[2]))
    for folder in outer:
        if includes_project(job, folder):
            yield from (folder + name for name in ("package.json", *_LOCKS))


def install_marks(job: Job, folders: Iterable[str]) -> list[str]:
    """Changes whenever a package manager installs in one of these folders. Empty when nothing tells of an install."""
    files = (job.change.root / folder / name for folder in folders for name in _REWRITTEN_BY_AN_INSTALL)
    return [f"{file} {file.stat().st_mtime_ns}" for file in files if file.exists()]


def manager(job: Job) -> str:
    for folder in above(f"{job.prefix}package.json"):
        named = str(package_at(job, folder).manifest.get("packageManager", "")).partition("@")[0]
        locked = [name for lock, name in _LOCKS.items() if folder + lock in job.tree]
        if named in _LOCKS.values() or locked:
            return named if named in _LOCKS.values() else locked[0]
    return "npm"
