"""One Cargo package: its manifest and its files."""

from functools import cache, cached_property

from scorecard.base.paths import above, folder_of, name_of, subfolder
from scorecard.base.shapes import Table, strings, table
from scorecard.git.layout import Layout
from scorecard.packs.rust.imports.syntax import scan

_KINDS = ("dependencies", "dev-dependencies", "build-dependencies", "dev_dependencies", "build_dependencies")
_TARGETS = ("", "tests/", "examples/", "benches/")


def identifier(package: str) -> str:
    return package.replace("-", "_")


def dependencies(manifest: Table) -> Table:
    places = [(*target, kind) for target in ((), ("target", "*")) for kind in _KINDS]
    return {name: spec for place in places for name, spec in table(manifest, *place).items()}


class Crate:
    """A package's Cargo.toml, and the names that its files share."""

    def __init__(self, layout: Layout, folder: str) -> None:
        self.layout = layout
        self.folder = folder
        self.manifest = f"{folder}Cargo.toml"
        self.settings = layout.parsed(self.manifest)
        self.package = table(self.settings, "package")
        self.dependencies = dependencies(self.settings)
        own = strings(self.settings, "lib", "name") or strings(self.package, "name")
        self.library = identifier("".join(own))
        self.declared = {self.library, *map(identifier, self.dependencies)}
        self.module_files = cache(self._module_files)
        self.mentioning = cache(self._mentioning)
        self.names = cache(lambda path: scan(layout.text(path)))

    def builds(self, path: str) -> bool:
        """Whether cargo can reach the file. Other Rust files are data, such as the inputs of compile-fail tests."""
        inside = path[len(self.folder) :]
        if not self.package or {"testdata", "test_data", "fixtures"} & set(inside.split("/")):
            return False
        if inside.startswith("src/") or folder_of(inside) in _TARGETS:
            return True
        folder = folder_of(path)
        roots = [f"{folder}main.rs", f"{folder}mod.rs", f"{folder}lib.rs"]
        listed = {self.folder + target for target in strings(self.settings, "*", "*", "path")}
        return path in listed or any(root in self.layout.tree for root in roots)

    @cached_property
    def files(self) -> list[str]:
        sources = (path for path in self.layout.tree.starting(self.folder) if path.endswith(".rs"))
        return [path for path in sources if self.layout.nearest(path, "Cargo.toml") == self.folder]

    def _mentioning(self, words: str) -> list[str]:
        wanted = words.encode()
        return [path for path, data in self._content.items() if wanted in data]

    @cached_property
    def _content(self) -> dict[str, bytes]:
        return {path: self.layout.data(path) for path in self.files}

    @cached_property
    def aliases(self) -> set[str]:
        return {alias for path in self.mentioning("extern crate") for alias in self.names(path).aliases}

    def _module_files(self, name: str) -> list[str]:
        """The files that may hold a module of this name. When none does, it is a re-export, so any may."""
        if name in ("crate", self.library):
            endings: tuple[str, ...] = ("/lib.rs", "/main.rs", *strings(self.settings, "*", "*", "path"))
            return [path for path in self.files if f"/{path}".endswith(endings) or "src/" not in self._inside(path)]
        found = [path for path in self.files if f"/{path}".endswith((f"/{name}.rs", f"/{name}/mod.rs"))]
        return [*found, *self.mentioning(f"mod {name} {{")] or self.files

    def _inside(self, path: str) -> str:
        return path[len(self.folder) :].replace("src/bin/", "")

    def parents(self, path: str, levels: int) -> list[str]:
        """The files that `super` may stand for. Inside an inline module it is the file itself."""
        folders = list(above(path))[: levels + path.endswith("/mod.rs")]
        found = [file for at in folders for file in (f"{at[:-1]}.rs", f"{at}mod.rs", f"{at}lib.rs", f"{at}main.rs")]
        return [file for file in found if file in self.layout.tree] + self._moved(path)

    def _moved(self, path: str) -> list[str]:
        """The files that name this one in `#[path]`, or that declare it from an unusual place."""
        stem = name_of(path.removesuffix("/mod.rs")).removesuffix(".rs")
        return [*self.mentioning(f'{name_of(path)}"'), *self.mentioning(f"mod {stem};")]

    def includers(self, path: str) -> list[str]:
        """The files that paste this one into their own scope."""
        return [other for other in self.mentioning("include!") if f'{name_of(path)}"'.encode() in self._content[other]]

    @cached_property
    def local_dependencies(self) -> dict[str, str]:
        """The folder of each dependency that lives in this repository."""
        found = {}
        for name, spec in self.dependencies.items():
            for folder in above(self.manifest) if table(spec).get("workspace") else [self.folder]:
                shared = table(self.layout.parsed(f"{folder}Cargo.toml"), "workspace", "dependencies", name)
                for path in strings(spec, "path") or strings(shared, "path"):
                    found[name] = subfolder(folder, path)
        return found
