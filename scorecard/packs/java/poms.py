"""The modules of a Maven build, and which uses which."""

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from xml.etree.ElementTree import Element

from scorecard.base.paths import above, folder_of, join, name_of, subfolder
from scorecard.formats import xml
from scorecard.git.layout import Layout
from scorecard.git.tree import Tree
from scorecard.job.building import reach, reversed_edges


def _texts(element: Element, path: str) -> list[str]:
    return [(each.text or "").strip() for each in element.iterfind(path)]


class Pom:
    """A POM that cannot be read has no content: Maven will say what is wrong with it."""

    def __init__(self, tree: Tree, path: str) -> None:
        self._tree = tree
        self.path, self.folder = path, folder_of(path)
        self.text = Layout(tree).text(path)
        self.root = Element("project")
        with suppress(ValueError):
            self.root = xml.root(tree.get(path) or b"", "project")
        self.artifact = self.value("artifactId")

    def value(self, path: str) -> str:
        return self.root.findtext(path, "").strip()

    def file(self, relative: str) -> str:
        """A module or a parent is named by its POM or by its folder."""
        path = join(self.folder, relative)
        return path if path.endswith(".xml") else f"{subfolder(self.folder, relative)}pom.xml"

    @cached_property
    def parent(self) -> "Pom | None":
        """The parent, if it is in the repository."""
        path = self.file(self.root.findtext("parent/relativePath", "..").strip())
        wanted = self.value("parent/artifactId")
        parent = Pom(self._tree, path) if wanted and path != self.path and path in self._tree else None
        return parent if parent and parent.artifact == wanted else None

    @cached_property
    def lineage(self) -> list["Pom"]:
        found = [self]
        while (parent := found[-1].parent) and all(parent.path != known.path for known in found):
            found.append(parent)
        return found

    def expanded(self, text: str) -> str:
        """With the properties that the repository's POMs define put in."""
        if "$" not in text:
            return text
        known = {each.tag: each.text or "" for pom in self.lineage[::-1] for each in pom.root.iterfind("properties/*")}
        for name in ("groupId", "artifactId", "version"):
            known[f"project.parent.{name}"] = self.value(f"parent/{name}")
            known[f"project.{name}"] = self.value(name) or self.value(f"parent/{name}")
        for _ in range(4):
            text = re.sub(r"\$\{([^}]+)\}", lambda found: known.get(found[1], found[0]).strip(), text[:1000])
        return text

    @cached_property
    def dependencies(self) -> list[Element]:
        paths = ("dependencies/dependency", "profiles/profile/dependencies/dependency")
        return [each for pom in self.lineage for path in paths for each in pom.root.iterfind(path)]

    def managed_version(self, artifact: str) -> str:
        managed = (each for pom in self.lineage for each in pom.root.iterfind("dependencyManagement/*/dependency"))
        versions = (each.findtext("version", "") for each in managed if each.findtext("artifactId") == artifact)
        return self.expanded(next(versions, "").strip())

    @cached_property
    def mentions(self) -> set[str]:
        """Every artifact that it may use: a dependency, a parent, a plugin, an annotation processor, a BOM."""
        names = {(each.findtext("artifactId") or "").strip() for each in self.dependencies}
        for pom in self.lineage:
            for path in ("parent/artifactId", ".//build//artifactId", ".//dependency[scope='import']/artifactId"):
                names.update(_texts(pom.root, path))
        return set(map(self.expanded, names))

    @cached_property
    def outside(self) -> list[str]:
        """The files and folders outside its own that it names."""
        named = [pom.path for pom in self.lineage[1:]]
        for relative in re.findall(r"(?<![\w.])\.\.[/\\][^<\"'$*,]*", re.sub("<relativePath>[^<]*", "", self.text)):
            path = join(self.folder, relative.strip())
            named.append(path if path in self._tree else subfolder(self.folder, relative.strip()))
        return named


class Reactor:
    """Modules go by their folders."""

    def __init__(self, tree: Tree, prefix: str) -> None:
        self._tree = tree
        self._read_by: dict[str, set[str]] = {}
        self.modules: dict[str, Pom] = {}
        self.optional: set[str] = set()  # Built only under a profile.
        pending = [(f"{prefix}pom.xml", False)]
        for path, optional in pending:
            if path in tree and folder_of(path) not in self.modules:
                pom = self.modules[folder_of(path)] = Pom(tree, path)
                self.optional.update([pom.folder] if optional else [])
                pending += [(pom.file(name), optional) for name in _texts(pom.root, "modules/module")]
                pending += [(pom.file(name), optional) for name in _texts(pom.root, "subprojects/subproject")]
                pending += [(pom.file(name), True) for name in _texts(pom.root, "profiles/profile/modules/module")]

    @cached_property
    def uses(self) -> dict[str, set[str]]:
        return {folder: set(self._used_by(pom)) for folder, pom in self.modules.items()}

    def _used_by(self, pom: Pom) -> Iterator[str]:
        unknown = any("$" in name for name in pom.mentions)
        named = [path for each in pom.lineage for path in each.outside]
        for folder, other in self.modules.items():
            if unknown or "$" in other.artifact or other.artifact in pom.mentions:
                yield folder
        yield from (owner for path in named if (owner := self.owner(path)) is not None)

    def owner(self, path: str) -> str | None:
        return next((folder for folder in above(path + "-") if folder in self.modules), None)

    def reaching(self, path: str) -> set[str] | None:
        """The modules that a path can affect. None when its use is unknown."""
        owner = self.owner(path)
        if owner is None or not self._is_built_from(self.modules[owner], path):
            return None
        naming = (folder for folder, pom in self.modules.items() if path.startswith(tuple(pom.outside)))
        reading = () if path.endswith((".java", "pom.xml")) else self._readers(owner)
        return reach([owner, *naming, *reading], self._users)

    @cached_property
    def _users(self) -> dict[str, set[str]]:
        return reversed_edges(self.uses)

    def _readers(self, module: str) -> set[str]:
        """The modules whose code has a path into this one, as a test that reads a sibling's files does."""
        if module not in self._read_by:
            needle = f"../{name_of(module.rstrip('/'))}".encode(errors="replace")
            sources = (path for path in self._tree if path.endswith(".java") and not path.startswith(module))
            owners = {self.owner(path) for path in sources if needle in (self._tree.get(path) or b"")}
            self._read_by[module] = {owner for owner in owners if owner is not None}
        return self._read_by[module]

    def _is_built_from(self, pom: Pom, path: str) -> bool:
        return pom.value("packaging") != "pom" and (path == pom.path or path.startswith(f"{pom.folder}src/"))
