"""PHP: nothing checks a `use` until the code runs. Each must name the project's own code or a required package's."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from typing import NamedTuple

from scorecard.base.model import Outcome
from scorecard.base.paths import name_of, subfolder
from scorecard.base.shapes import Table, dig, strings, table
from scorecard.checks.complexity import parsed
from scorecard.checks.imports import Ecosystem, ImportProblem, missing, undeclared, unresolved, words
from scorecard.job import Job
from scorecard.job.building import reach
from scorecard.packs.php import project
from scorecard.syntax import treesitter

_DECLARATION = re.compile(r"\b(namespace|class|interface|trait|enum|function|const)\s+&?([\w\\]+)", re.I)
_ALIASED = re.compile(r"""class_alias\s*\([^,]+,\s*['"]?\\?([\w\\]+)""")
_NO_DECLARATION = re.compile(
    r"""/\*.*?(?:\*/|\Z)|(?://|#(?!\[))[^\n]*|'(?:[^'\\\n]|\\.)*+'|"(?:[^"\\\n]|\\.)*+"|\buse\s+(?:function|const)\b""",
    re.S,
)
# What a tool gives the plugins that it loads, from a PHAR that lists no namespaces.
_HOSTED = {
    "composer-plugin-api": ("composer", "symfony\\component\\console"),
    "phpstan/phpstan": ("phpparser",),
    "rector/rector": ("phpparser", "phpstan", "symplify"),
}


class LockedPackage(NamedTuple):
    name: str
    resolution: str
    namespaces: tuple[str, ...]  # In lower case.
    stands_for: frozenset[str]  # Its name, and those that it replaces.
    requires: frozenset[str]
    is_listed: bool  # Whether its namespaces say all that it has.


def uses(data: bytes, path: str = "") -> Iterator[tuple[int, str]]:
    """Each imported name, with its line."""
    root = treesitter.parse("php", data, path)
    for clause in parsed.captures("php", "(namespace_use_clause) @clause", root).get("clause", ()):
        names = [treesitter.text(part) for part in clause.named_children if part.type in ("name", "qualified_name")]
        group = clause.parent if clause.parent and clause.parent.type == "namespace_use_group" else None
        start = [treesitter.text(group.prev_named_sibling)] if group else []
        yield clause.start_point.row + 1, "\\".join([*start, *names[:1]]).lstrip("\\")


def _package(settings: Table, resolution: str) -> LockedPackage:
    name = "".join(strings(settings, "name")).lower()
    namespaces = [
        each.lower().lstrip("\\") for kind in ("psr-4", "psr-0") for each in table(settings, "autoload", kind)
    ]
    stands_for = frozenset([name, *project.required(settings, "replace")])
    is_listed = not dig(settings, "autoload", "classmap") and (bool(namespaces) or not dig(settings, "autoload"))
    requires = frozenset(project.required(settings, "require"))
    return LockedPackage(name, resolution, tuple(filter(None, namespaces)), stands_for, requires, is_listed)


def _resembles(name: str, package: str) -> bool:
    """Without a package's manifest, its name is all that tells its namespace."""
    first = re.sub("[^a-z0-9]", "", name.partition("\\")[0].lower())
    parts = [re.sub("[^a-z0-9]", "", part) for part in package.split("/")]
    return any(first in part or (len(part) > 2 and part in first) for part in parts)


class Php(Ecosystem):
    suffixes = (".php",)
    separator = "\\"

    def affects_others(self, path: str) -> bool:
        if not path.endswith(".php"):
            return name_of(path) in ("composer.json", "composer.lock")
        return not set(_declared(self.before(path) or "")) <= set(_declared(self.layout.text(path)))

    def problems(self, path: str) -> Iterator[tuple[int, ImportProblem]]:
        if self.layout.nearest(path, "composer.json") != self.job.prefix or re.search("(?i)/fixtures?/", path):
            return
        text = self.layout.text(path)
        for line, name in uses(self.layout.data(path), path):
            short = re.escape(name.rpartition("\\")[2])
            optional = re.search(rf"(?:class|interface|trait)_exists\s*\(\s*{short}::", text)
            by_runner = name.startswith("PHPUnit\\") and self.job.scope.is_test(path)  # It may be a PHAR.
            if "\\" in name and not (optional or by_runner) and (problem := self._judged(name)):
                yield line, problem

    def _judged(self, name: str) -> ImportProblem | None:
        """What is cheap to tell comes first: knowing all that the project declares means reading every file."""
        if self._is_built_in(name) or self._is_at_its_path(name):
            return None
        problem = self._problem(name)
        return problem if problem and name.lower() not in self._local else None

    def _is_built_in(self, name: str) -> bool:
        hosts = {*table(self._settings, "require"), *table(self._settings, "require-dev")}
        spaces = (*words("php", "namespaces"), *(space for host in hosts for space in _HOSTED.get(host, ())))
        return f"{name.lower()}\\".startswith(tuple(f"{each}\\" for each in spaces))

    def _problem(self, name: str) -> ImportProblem | None:
        key = f"{name.lower()}\\"
        fits = [(len(space), each) for each in self._packages for space in each.namespaces if key.startswith(space)]
        longest = max((length for length, _ in fits), default=0)
        own = max((space for space in self._own_folders if key.startswith(space.lower())), key=len, default="")
        if len(own) > longest and not self._may_be_shared(own, name):
            hidden = self.layout.out_of_sight(*self._paths(name))
            return None if hidden else missing(name, "is not declared anywhere in this project")
        if fits:
            return self._from_package(name, [each for length, each in fits if length == longest])
        return self._unexplained(name)

    def _may_be_shared(self, own: str, name: str) -> bool:
        """Whether a package that we cannot see may have the name, although it is in the project's namespace."""
        unseen = self._required - {each.name for each in self._packages}
        return own.count("\\") == 1 and any(_resembles(name, each) for each in unseen)

    def _from_package(self, name: str, packages: list[LockedPackage]) -> ImportProblem | None:
        wanted = self._required | set(project.required(self._settings, "suggest"))
        if any(each.stands_for & wanted or each.name in self._brought for each in packages):
            return None
        return undeclared(name, packages[0].name, f"{self.job.prefix}composer.json", packages[0].resolution)

    @cached_property
    def _brought(self) -> set[str]:
        """A framework or a pack is required for what it brings, and any library for its maker's own parts."""
        parts, whole = {}, set(self._required)
        for each in self._packages:
            parts[each.name] = [name for name in each.requires if name.partition("/")[0] == each.name.partition("/")[0]]
            if each.name in self._required and re.search("framework|[-/](?:pack|bundle)$|pestphp|/core", each.name):
                whole |= each.requires
        return reach(whole, parts)

    def _unexplained(self, name: str) -> ImportProblem | None:
        listed = {each.name for each in self._packages if each.is_listed}
        unlisted = (self._required - listed) | {each.name for each in self._packages if not each.is_listed}
        if any(_resembles(name, each) for each in (*unlisted, *project.required(self._settings, "suggest"))):
            return None
        known = {each for package in self._packages for each in package.stands_for}
        if self._required - known or name.lower() in self._class_map:  # A package that we cannot see may have it.
            return None
        return unresolved(name, f"{self.job.prefix}composer.json")

    def _paths(self, name: str) -> Iterator[str]:
        """Where PSR-4 would look for it."""
        for space, folders in self._own_folders.items():
            relative = name.removeprefix(space).replace("\\", "/")
            yield from (f"{top}{relative}.php" for top in folders if name.startswith(space))

    def _is_at_its_path(self, name: str) -> bool:
        return any(name.lower() in _declared(self.layout.text(path)) for path in self._paths(name))

    @cached_property
    def _local(self) -> set[str]:
        texts = (self.layout.text(path) for path in self.job.tree if path.endswith((".php", ".inc")))
        return {name for text in texts for name in _declared(text)}

    @cached_property
    def _settings(self) -> Table:
        return project.manifest(self.job)

    @cached_property
    def _required(self) -> set[str]:
        return set(project.required(self._settings, "require", "require-dev"))

    @cached_property
    def _own_folders(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for section in ("autoload", "autoload-dev"):
            for space, paths in table(self._settings, section, "psr-4").items():
                found.setdefault(space, []).extend(subfolder(self.job.prefix, path) for path in strings(paths, "*"))
        return found

    @cached_property
    def _packages(self) -> list[LockedPackage]:
        lock = self.layout.parsed(f"{self.job.prefix}composer.lock", json.loads)
        found = [_package(each, "locked") for name in ("packages", "packages-dev") for each in dig(lock, name, "*")]
        with suppress(OSError, ValueError):
            installed = dig(json.loads(self._installed("installed.json")), "packages", "*")
            found = found or [_package(each, "installed") for each in installed]
        return found

    @cached_property
    def _class_map(self) -> set[str]:
        """The classes of installed packages that have no namespace mapping, and the namespaces around them."""
        with suppress(OSError):
            names = re.findall(r"^ +'(.*)' => \$vendorDir", self._installed("autoload_classmap.php"), re.M)
            return {outer for name in names for outer in _around(name.replace("\\\\", "\\").lower())}
        return set()

    def _installed(self, name: str) -> str:
        return (self.job.change.root / project.vendor(self.job) / "composer" / name).read_text("utf-8", "replace")


def _around(name: str) -> Iterator[str]:
    while name:
        yield name
        name = name.rpartition("\\")[0]


def _declared(text: str) -> Iterator[str]:
    """The namespaces, types, functions and constants of a file, in lower case."""
    space = ""
    for found in _DECLARATION.finditer(_NO_DECLARATION.sub("", text)):
        if found[1].lower() == "namespace" and re.match(r"\s*[;{]", found.string[found.end() : found.end() + 9]):
            space = found[2].lower()
            yield from _around(space)
        else:
            yield f"{space}\\{found[2].lower()}"
    yield from (name.replace("\\\\", "\\").lower() for name in _ALIASED.findall(text))


def check(job: Job) -> Outcome:
    return Php(job).check()
