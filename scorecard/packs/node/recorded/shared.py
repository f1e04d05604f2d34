"""What every test of a package depends on: its runner's settings, and the code and packages that those load."""

import json
import re
from collections.abc import Iterator

from scorecard.base.files import text_of
from scorecard.base.paths import above, folder_of, join, name_of
from scorecard.job import Job
from scorecard.packs.node import graph, site
from scorecard.packs.node.graph import MODULES, OPEN_ENDED, Graph
from scorecard.packs.node.packages import Package, package_at
from scorecard.packs.node.recorded.installed import NOT_FOR_TESTS
from scorecard.packs.node.recorded.links import Links
from scorecard.packs.node.recorded.outline import variables_in
from scorecard.packs.node.recorded.reports import Reports, Seen
from scorecard.packs.node.scripts import ScriptCommand
from scorecard.selection.inputs import OPAQUE, digest

# The variables that Node, the runners and common libraries read by themselves.
_VARIABLES = "NODE_ENV NODE_OPTIONS NODE_PATH BABEL_ENV TZ LANG LC_ALL DEBUG FORCE_COLOR NO_COLOR DATABASE_URL"
_ENV_FILES = (".env", ".env.local", ".env.test", ".env.test.local")
_NOT_READ_BY_A_RUNNER = frozenset(
    """version description keywords homepage bugs license author contributors maintainers funding repository files
    scripts dependencies devDependencies peerDependencies peerDependenciesMeta optionalDependencies overrides
    resolutions pnpm packageManager engines publishConfig private lint-staged simple-git-hooks husky prettier
    eslintConfig xo size-limit commitlint""".split()
)
_OTHER_TOOLS = re.compile(
    r"(?:package-lock\.json|npm-shrinkwrap\.json|pnpm-(?:lock|workspace)\.yaml|yarn\.lock|bun\.lockb?|package\.json)$"
    r"|\.?(?:eslint|prettier|biome|oxlint|oxfmt|stylelint|markdownlint|commitlint|lint-?staged|cspell|knip|typedoc|renovate"
    r"|npm(?:ignore|rc)|yarnrc|nvmrc|node-version|tool-versions|release|mailmap|codecov|coveralls|lefthook|analyzer\.toml"
    r"|rollup|rolldown|tsup|tsdown|build\.config|playwright\.config|cypress\.config|netlify|vercel|jsr\.json)"
)
_OTHER_FOLDERS = re.compile(r"(?:^|/)\.(?:husky|changeset|devcontainer|yarn|vitepress|storybook)/")
_PRELOADS = re.compile(r"(?:^|\s)(?:-r|--(?:require|import|[\w-]*(?:loader|setup|reporter|config-file)))\b")
_COMPILER_SETTINGS = re.compile(r"[tj]sconfig[^/]*\.json")
_NAMES_COMPILER = re.compile(rb"""["'`/]typescript["'`/]""")

BARE = "bare"
"""An input with no fingerprint. It marks a test file that Node ran by itself: with no compiler, loader or package."""


def is_compiler_setting(path: str) -> bool:
    return bool(_COMPILER_SETTINGS.fullmatch(name_of(path)))


def is_bare_runner(job: Job, command: ScriptCommand) -> bool:
    """Whether it is `node --test`, and loads nothing but the tests."""
    options = (job.runner.env | dict(command.env)).get("NODE_OPTIONS", "")
    preloads = _PRELOADS.search(" ".join([*command.argv, *job.test_args, options]))
    return command.kind == command.program == "node" and command.wrapper[:1] != ("nyc",) and not preloads


def for_bare_tests(shared: set[str]) -> set[str]:
    """The shared inputs without the compiler's. Other packages stay: a test may read their files as data."""
    settings = (key for key in shared if is_compiler_setting(key.removeprefix("read:")))
    return shared.difference(settings, ["package:typescript"]) | {BARE}


def is_bare_test(job: Job, seen: Seen | None) -> bool:
    texts = (job.tree.get(path) or b"" for path in seen.loaded) if seen else ()
    return seen is not None and not seen.has_packages and not any(map(_NAMES_COMPILER.search, texts))


def is_for_other_tools(path: str) -> bool:
    """No runner reads it unasked. What a lock file says counts once it is installed."""
    return bool(_OTHER_TOOLS.match(name_of(path)) or _OTHER_FOLDERS.search(path))


class Shared:
    def __init__(self, job: Job, modules: Graph, links: Links) -> None:
        self._job, self._graph, self._links = job, modules, links

    def _settings_files(self, folder: str) -> list[str]:
        """Those in the package, in its members and in the folders above it."""
        outer = set(above(f"{folder}package.json"))
        return [
            path
            for path in self._job.tree
            if (folder_of(path) in outer or (path.startswith(folder) and self._job.owns(path)))
            and graph.is_loaded_by_runner(path)
            and not is_for_other_tools(path)
            and not graph.is_data(path)
            and "node_modules/" not in path
            and (
                folder_of(path) in outer
                or self._is_at_a_top(path)
                or "sconfig" in name_of(path)
                or not path.endswith(MODULES)
            )
        ]

    def _is_at_a_top(self, path: str) -> bool:
        """A module such as src/app.config.ts is the project's own code."""
        return f"{folder_of(path)}package.json" in self._job.tree or bool(re.match("vite|jest|babel", name_of(path)))

    def settings(self, folder: str) -> str:
        """Which settings and manual mocks there are, and what each package.json says of how modules load."""
        tree, outer = self._job.tree, set(above(f"{folder}package.json"))
        folders = (folder_of(path) for path in tree if name_of(path) == "package.json")
        manifests = {
            at: {
                key: value
                for key, value in package_at(self._job, at).manifest.items()
                if key not in _NOT_READ_BY_A_RUNNER
            }
            for at in folders
            if at in outer or (self._graph.owner(at + "package.json") and not at.startswith(self._job.nested))
        }
        mocks = [path for path in tree if "__mocks__/" in path]
        return digest(json.dumps(manifests, sort_keys=True), *sorted([*self._settings_files(folder), *mocks]))

    def inputs(self, package: Package, commands: list[ScriptCommand], reports: Reports) -> set[str]:
        named = self._named_files(package, commands, reports)
        files = self._links.imported_by([*self._settings_files(package.folder), *named])
        texts = [self._job.tree.get(path) or b"" for path in files]
        files.update(self._opened_by(texts), (package.folder + name for name in _ENV_FILES))
        variables = set(_VARIABLES.split()).union(*map(variables_in, texts))
        keys = {f"settings:{package.folder}", *(f"read:{path}" for path in files)}
        keys.update(f"env:{name}" for name in variables)
        keys.update(f"package:{name}" for name in self._packages(package, texts))
        is_untold = not reports.settings and any(command.kind != "node" for command in commands)
        return keys | {OPAQUE} if is_untold or self._may_use_anything(named) else keys

    def _opened_by(self, texts: list[bytes]) -> list[str]:
        """Settings that read files may read any whose name they hold."""
        words = {word for text in texts if b"readFile" in text for word in re.findall(r"[\w.-]+", text_of(text))}
        return [path for path in self._job.tree if name_of(path) in words and self._job.owns(path)]

    def _may_use_anything(self, named: set[str]) -> bool:
        """As a global setup that starts the project's server does."""
        code = self._links.imported_by(path for path in named if not graph.is_loaded_by_runner(path))
        return any(OPEN_ENDED.search(self._job.tree.get(path) or b"") for path in code)

    def _named_files(self, package: Package, commands: list[ScriptCommand], reports: Reports) -> set[str]:
        """What the runner says that it loads, and the files in its command that no test loaded."""
        named = (file for each in reports.settings for file in each["shared"])
        root = site.load(self._job).job.side.checkout() / package.folder
        files = {reports.path(str(root / file)) for file in named if (root / file).is_file()}
        words = (word.rpartition("=")[2] for each in commands for word in (*each.argv, *self._job.test_args))
        given = {path for word in words if self._job.tree.is_file(path := join(package.folder, word))}
        loaded = {path for seen in reports.tests.values() for path in seen.loaded}
        return {*filter(None, files), *(path for path in given - loaded if not graph.is_test_file(path))}

    def _packages(self, package: Package, texts: list[bytes]) -> Iterator[str]:
        """Those that the settings name, and those that no module imports, such as a preset."""
        imported = {name for path in self._graph.files for name in self._links.packages(path)}
        manifest = {key: value for key, value in package.manifest.items() if key not in _NOT_READ_BY_A_RUNNER}
        scripts = [text for name, text in package.scripts.items() if "test" in name]
        words = set(
            re.findall(rb"(?:@[\w.-]+/)?[\w.-]+", b" ".join([*texts, json.dumps([manifest, scripts]).encode()]))
        )
        for name in {*self._graph.own[0].dependencies, *package.dependencies, "vitest", "jest"}:
            is_runner = re.search("jest|vite|babel|swc|dom|typescript$", name) and not NOT_FOR_TESTS.fullmatch(name)
            is_runner = is_runner or (self._links.typed and name.startswith("@types/"))
            is_implied = name not in imported and not NOT_FOR_TESTS.fullmatch(name)
            is_named = name.encode() in words and not re.search("lint|prettier", name)
            if name in ("vitest", "jest") or ((is_runner or is_implied or is_named) and self._graph.is_installed(name)):
                yield name
