"""JavaScript and TypeScript: each specifier is built in, a file, an alias or a package that package.json declares."""

import os
import re
from collections.abc import Iterator
from functools import cache, cached_property

from scorecard.base.model import Outcome
from scorecard.base.paths import above, folder_of, join, name_of
from scorecard.base.shapes import strings, table
from scorecard.checks.imports import Ecosystem, ImportProblem, missing, undeclared, unresolved, words
from scorecard.job import Job
from scorecard.packs.node.imports.aliases import TOOL_CONFIG, TSCONFIG, Aliases, matches
from scorecard.packs.node.imports.syntax import COMPONENTS, ScriptFile

_SECTIONS = ("dependencies", "devDependencies", "peerDependencies", "optionalDependencies", "peerDependenciesMeta")
_LOCKS = ("package-lock.json", "npm-shrinkwrap.json", "pnpm-lock.yaml", "yarn.lock", "bun.lock")
_PACKAGE = re.compile(r"(?:@[a-zA-Z0-9][\w.-]*/)?[a-zA-Z0-9][\w.-]*(?=/|$)")
_SAMPLES = re.compile(r"(?:^|/)(?:_*(?:test)?fixtures?_*/.+|__\w*fixtures__|testdata|node_modules|\.yarn)/|\.min\.js$")
_BUILT = re.compile(
    r"(?:^|/)(?:dist|build|out|_*generated_*|\+types|\$types|\.[a-z][\w-]*)/|\.(?:gen|generated|node|wasm)\b|\$types"
)
_PREFIXED_ONLY = ("test", "test/reporters", "sqlite", "sea", "quic", "ffi")
# Modules that a framework or host makes up, by the package that shows it is in use.
_PROVIDED = {
    "@sveltejs/kit": r"\$(?:app|env|lib|service-worker)\b.*",
    "nuxt": r"(?:#|~~?/|@@?/).*|vue|vue-router|h3|ofetch",
    "nitropack": r"(?:#|~~?/|@@?/).*|h3",
    "@docusaurus/core": r"@(?:theme|theme-original|theme-init|site|generated|docusaurus)/.*",
    "vitepress": r"vue|@theme/.*|@siteData",
    "next": r"(?:server|client)-only|styled-jsx(?:/.*)?",
    "expo": r"@expo/vector-icons(?:/.*)?",
    "gatsby": r"@reach/router",
    "ember-source": r"@(?:ember|glimmer)/.*|ember|rsvp",
    "@vue/cli-service": r"@/.*",
    "@quasar/app-vite": r"#q-app.*|(?:src|app|components|layouts|pages|assets|boot|stores)/.*",
    "@builder.io/qwik-city": r"@qwik-[\w-]+",
    "@remix-run/dev": r"~/.*",
    "unplugin-icons": r"~icons/.*",
    "unocss": r"uno\.css",
    "meteor-node-stubs": r"meteor/.*",
    "@types/vscode": r"vscode",
    "@types/k6": r"k6(?:/.*)?",
}
_VARIANT = re.compile(r"\.(?:d|ios|android|native|web|browser|node|windows|macos|svelte|css)$")
_HOSTS = re.compile(r"bun|pnpapi|k6(?:/.*)?")


@cache
def _built_in() -> frozenset[str]:
    return frozenset(words("node", "builtins"))


def _types_package(package: str) -> str:
    return "@types/" + package.removeprefix("@").replace("/", "__")


class Node(Ecosystem):
    suffixes = (".js", ".jsx", ".mjs", ".cjs", ".ts", ".tsx", ".mts", ".cts", *COMPONENTS)

    def __init__(self, job: Job) -> None:
        super().__init__(job)
        self.aliases = Aliases(self.layout, job.change.root)
        self._judge = cache(self._judged)
        self._declared = cache(self._declared_in)
        self._stems = cache(self._stems_in)
        self._lock = cache(self.layout.text)

    def affects_others(self, path: str) -> bool:
        if path.endswith(".d.ts"):
            return "declare module" in (self.before(path) or "")
        if path.endswith(".json") and "compilerOptions" in (self.before(path) or ""):
            return True  # A tsconfig can extend a file of any name.
        return name_of(path) == "package.json" or bool(TSCONFIG.search(path) or TOOL_CONFIG.search(path))

    def problems(self, path: str) -> Iterator[tuple[int, ImportProblem]]:
        if _SAMPLES.search(path[len(self.job.prefix) :]) or self.layout.nearest(path, "package.json") is None:
            return
        folder = folder_of(path)
        source, reported = ScriptFile(path, self.layout.text(path)), set()
        for candidate in source.candidates():
            problem = self._judge(folder, candidate.name)
            if not problem or problem.name in reported or not source.needs(candidate):
                continue
            if _types_package(problem.name) not in self._declared(folder) or not source.types_only(candidate):
                reported.add(problem.name)
                yield source.line(candidate), problem

    def _declared_in(self, folder: str) -> frozenset[str]:
        """Node looks in every node_modules above a file, so each package.json above it counts."""
        manifest = self.layout.parsed(f"{folder}package.json")
        names = {name for section in _SECTIONS for name in table(manifest, section)}
        names.update(strings(manifest, "name"), {"vscode", "atom"} & table(manifest, "engines").keys())
        return frozenset(names) | (self._declared(folder_of(folder)) if folder else frozenset())

    def _judged(self, folder: str, specifier: str) -> ImportProblem | None:
        name = re.sub(r"(?<=.)[?#].*", "", specifier)
        if name.startswith("node:"):
            known = name[5:] in _built_in() or name[5:] in _PREFIXED_ONLY
            return None if known else missing(name, "is not a module of Node.js")
        if name in _built_in() or re.search(r"^/|[:!*\s]", name):
            return None  # A URL, a path from the server's root, or something for a loader.
        if re.match(r"\.\.?(?:/|$)", name):
            return None if self._relative(folder, name) else missing(name, "is not a file of this project")
        package = _PACKAGE.match(name)
        if package and package[0] in self._declared(folder):
            return None
        return self._bare(folder, name, package[0] if package else None)

    def _stems_in(self, folder: str) -> frozenset[str]:
        """The names that a folder's files answer to: `Button.ios.tsx` is also `Button.ios` and `Button`."""
        names = [name for name in self.layout.children.get(folder, ()) if name[-1] != "/"]
        stems = [name.rpartition(".")[0] for name in names]
        return frozenset([*names, *stems, *(_VARIANT.sub("", stem) for stem in stems)])

    def _exists(self, path: str) -> bool:
        # TypeScript is imported by the name that it has once compiled.
        if self._stems(folder_of(path)) & {name_of(path), re.sub(r"\.[cm]?jsx?$", "", name_of(path))}:
            return True
        return bool(self._stems(path and f"{path}/") & {"index", "package.json"})

    def _may_exist(self, path: str) -> bool:
        if self._exists(path) or _BUILT.search(f"{path}/"):
            return True
        return self.layout.out_of_sight(path, f"{path}.js", f"{path}.ts", f"{path}.json", f"{path}/index.js")

    def _relative(self, folder: str, name: str) -> bool:
        path = join(folder, name)
        if self._may_exist(path):
            return True
        merged = [roots for options in self.aliases.around(folder) if (roots := options.get("rootDirs"))]
        twins = [b + path[len(a) :] for roots in merged for a in roots if path.startswith(a) for b in roots]
        swapped = table(self.layout.parsed(f"{folder}package.json"), "browser")
        return any(map(self._may_exist, twins)) or any(key.startswith(name) for key in swapped)

    def _bare(self, folder: str, name: str, package: str | None) -> ImportProblem | None:
        project = self.layout.nearest(f"{folder}file", "package.json") or ""
        manifest = f"{project}package.json"
        targets, aliased = self.aliases.targets(folder, name)
        if any(map(self._may_exist if aliased else self._exists, targets)) or self._supplied(folder, name):
            return None
        if package and (found := self._undeclared(folder, package, manifest)):
            return found
        if self.aliases.ambient(project, name):
            return None
        if aliased:
            return missing(name, "matches a path alias but no file of this project")
        if name.startswith("#"):
            return missing(name, "leads to no file through the `imports` of its package.json")
        if package:
            return unresolved(package, manifest, self._declared(folder) | _built_in())
        # No package can have such a name, so it is an alias that some tool defines.
        tail = name.partition("/")[2]
        if any(self._may_exist(join(project + source, tail)) for source in ("", "src/", "app/")):
            return None
        return unresolved(name, manifest)._replace(action="Correct the name, or define the alias in tsconfig.json.")

    def _undeclared(self, folder: str, package: str, manifest: str) -> ImportProblem | None:
        if resolution := self._evidence(folder, package):
            return undeclared(package, package, manifest, resolution)
        types = _types_package(package)
        if types in self._declared(folder):
            return undeclared(package, package, manifest, "known")
        resolution = self._evidence(folder, types)
        return undeclared(package, types, manifest, resolution) if resolution else None

    def _supplied(self, folder: str, name: str) -> bool:
        """Whether package.json, a framework or a bundler gives the name a meaning."""
        if any(target is None or self._may_exist(target) for target in self.aliases.imported(folder, name)):
            return True
        for each in above(f"{folder}file"):
            manifest = self.layout.parsed(f"{each}package.json")
            if any(matches(pattern, name) is not None for pattern in table(manifest, "browser")):
                return True
            if not manifest and self._exists(f"{each}node_modules/{name}"):
                return True  # Sources that a project keeps in such a folder, to import them by name.
        frameworks = self._declared(folder) & _PROVIDED.keys()
        if _HOSTS.fullmatch(name) or any(re.fullmatch(_PROVIDED[framework], name) for framework in frameworks):
            return True
        return self.aliases.bundled(folder, name)

    def _evidence(self, folder: str, package: str) -> str | None:
        """How we know that a package of this name exists."""
        folders = list(above(f"{folder}file"))
        if any(os.path.isdir(self.job.change.root / each / "node_modules" / package) for each in folders):
            return "installed"
        if package in self._in_workspace:
            return "workspace"
        entry = re.compile(rf"""(?:node_modules/|^ *["'/]?){re.escape(package)}(?:@|": [{{\[])""", re.M)
        locks = [self._lock(each + name) for each in folders for name in _LOCKS]
        if any(package in lock and entry.search(lock) for lock in locks):
            return "locked"
        return "known" if package in words("node", "packages") else None

    @cached_property
    def _in_workspace(self) -> set[str]:
        manifests = [manifest for _, manifest in self.layout.every("package.json")]
        names = {name for manifest in manifests for section in _SECTIONS for name in table(manifest, section)}
        return names.union(strings(manifests, "*", "name"))


def check(job: Job) -> Outcome:
    return Node(job).check()
