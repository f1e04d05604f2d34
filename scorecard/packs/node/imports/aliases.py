"""Names that a project's tools map to its own files: tsconfig paths, bundler aliases and framework conventions."""

import re
from collections.abc import Iterator
from functools import cache, cached_property
from pathlib import Path

from scorecard.base.files import text_of
from scorecard.base.paths import above, folder_of, join, name_of, subfolder
from scorecard.base.shapes import Table, strings, table
from scorecard.formats.jsonc import json_with_comments
from scorecard.git.layout import Layout
from scorecard.packs.node.packages import leaves

TSCONFIG = re.compile(r"(?:^|/)[tj]sconfig[^/]*\.json$")
TOOL_CONFIG = re.compile(
    r"(?:^|/)(?:[^/]*\.(?:config|conf|workspace)\.[^/]*|webpack[^/]*\.[cm]?[jt]s|\.babelrc[^/]*|\.storybook/main\.\w+"
    r"|deno\.jsonc?|import[-_]?map\.json|gatsby-node\.\w+)$"
)
_ALIASES = re.compile(r"""[aA]lias|moduleNameMapper|externals\b|[vV]irtual|"imports"|resolveId""")
_OPENING = re.compile(r"""[\w"'\s]{0,20}(?:[:=(][^\n;{\[]{0,80}?)?[{\[]""")
_TOKEN = re.compile(r"""(["'`])(?P<text>.*?)\1|/\^(?P<pattern>(?:\\.|[^/\n])+)/|(?<![\w$])(?P<word>[\w$]+)(?=\s*:)""")
# What stands before the target of an alias, as opposed to its name.
_TARGET = re.compile(r"""(?:(?<!find)(?<!find["']):|(?:resolve|join|URL|require)\([^()]*)\s*$""")


def matches(pattern: str, name: str) -> str | None:
    """What the star of a `paths` or `imports` pattern stands for, or None when the name does not fit."""
    head, star, tail = pattern.partition("*")
    if not star:
        return "" if name == pattern else None
    fits = name.startswith(head) and name.endswith(tail) and len(name) >= len(head) + len(tail)
    return name[len(head) : len(name) - len(tail)] if fits else None


class Aliases:
    def __init__(self, layout: Layout, root: Path) -> None:
        self.layout = layout
        self._root = root
        self.options = cache(self._options)
        self._configs = cache(self._configs_in)
        self._named = cache(self._named_in)

    def _configs_in(self, folder: str) -> list[str]:
        return [folder + name for name in self.layout.children.get(folder, ()) if TSCONFIG.search(name)]

    def _options(self, path: str, seen: frozenset[str] = frozenset()) -> Table:
        """A tsconfig's `baseUrl`, `paths` and `rootDirs` with what it extends, and the folder that `paths` is in."""
        settings, folder = self._settings(path), folder_of(path)
        found: Table = {}
        for parent in strings(settings, "extends", "*"):
            if (base := self._extended(folder, parent)) and base not in seen:
                found |= self.options(base, seen | {path})
        own = table(settings, "compilerOptions")
        for base_url in strings(own, "baseUrl"):
            found["baseUrl"] = subfolder(folder, base_url)
        if "paths" in own:
            found |= {"paths": table(own, "paths"), "home": folder}
        if "rootDirs" in own:
            found["rootDirs"] = [subfolder(folder, each) for each in strings(own, "rootDirs", "*")]
        return found

    def _settings(self, path: str) -> Table:
        if path in self.layout.tree:
            return self.layout.parsed(path, json_with_comments)
        try:  # Installed or generated, such as .svelte-kit/tsconfig.json.
            return table(json_with_comments(text_of((self._root / path).read_bytes())))
        except (OSError, ValueError):
            return {}

    def _extended(self, folder: str, name: str) -> str | None:
        bases = [join(folder, name)]
        if not name.startswith("."):
            bases = [
                join(at, name[len(package) + 1 :])
                for at, manifest in self.layout.every("package.json")
                for package in strings(manifest, "name")
                if f"{name}/".startswith(f"{package}/")
            ]
            bases += [f"{each}node_modules/{name}" for each in above(f"{folder}file")]
        paths = [base + ending for base in bases for ending in ("", ".json", "/tsconfig.json")]
        return next((path for path in paths if path in self.layout.tree or (self._root / path).is_file()), None)

    def around(self, folder: str) -> Iterator[Table]:
        """The options of each tsconfig in or above a folder. Which of them includes the file is not asked."""
        return (self.options(path) for each in above(f"{folder}file") for path in self._configs(each))

    def targets(self, folder: str, name: str) -> tuple[list[str], bool]:
        """Where tsconfig says that a bare name may be, and whether a pattern of `paths` singles it out."""
        found, aliased = [], False
        for options in self.around(folder):
            base = str(options.get("baseUrl", options.get("home", "")))
            for pattern, places in options.get("paths", {}).items():
                if (star := matches(pattern, name)) is not None:
                    aliased = aliased or pattern != "*"
                    places = [place.replace("${configDir}/", "") for place in strings(places, "*")]
                    found += [join(base, place.replace("*", star)) for place in places]
            if "baseUrl" in options:
                found.append(join(base, name))
        return found, aliased

    def imported(self, folder: str, name: str) -> Iterator[str | None]:
        """The paths that a package.json's `imports` give the name, under any condition. None stands for a package."""
        for project in above(f"{folder}file"):
            for pattern, conditions in table(self.layout.parsed(f"{project}package.json"), "imports").items():
                if (star := matches(pattern, name)) is not None:
                    for target in leaves(conditions):
                        yield join(project, target.replace("*", star)) if target.startswith("./") else None

    def _named_in(self, folder: str) -> frozenset[str]:
        """The aliases in a folder's tool settings. These are programs, so the names near the word `alias` count."""
        paths = [folder + name for name in self.layout.children.get(folder, ())]
        for tools in ("config/", "build/", "webpack/", ".storybook/", ".vitepress/"):
            paths += self.layout.tree.starting(folder + tools)
        texts = [self.layout.text(path) for path in paths if TOOL_CONFIG.search(path) or ".vitepress/config" in path]
        # Its `imports` are read exactly, elsewhere.
        texts.append(self.layout.text(f"{folder}package.json").replace('"imports"', ""))
        return frozenset(name for text in texts for name in alias_names(text))

    def bundled(self, folder: str, name: str) -> bool:
        parts = name.split("/")
        prefixes = {"/".join(parts[:length]) for length in range(1, len(parts) + 1)}
        return any(prefixes & self._named(each) for each in above(f"{folder}file"))

    def ambient(self, project: str, name: str) -> bool:
        """Whether a declaration file describes the module, as projects do for those that their bundler makes."""
        return any(
            matches(pattern, name) is not None and (path.startswith(project) or project.startswith(folder_of(path)))
            for path, pattern in self._ambient
        )

    @cached_property
    def _ambient(self) -> list[tuple[str, str]]:
        paths = [path for path in self.layout.tree if name_of(path).endswith(".d.ts")]
        declares = re.compile(r"""declare\s+module\s+["']([^"'\n]+)["']""")
        return [(path, name) for path in paths for name in declares.findall(self.layout.text(path)) if name != "*"]


def alias_names(text: str) -> Iterator[str]:
    read = 0
    for word in _ALIASES.finditer(text):
        opening = _OPENING.match(text, word.end())
        if opening and word.start() < read:
            continue
        start = opening.end() if opening else word.end() + text.startswith(('"', "'"), word.end())
        end = _block_end(text, start) if opening else start + len(text[start : start + 300].partition("\n")[0])
        read = end if opening else read
        if "virtual" in word[0].lower() and not opening:
            yield from re.findall(r"""=\s*["']([^"']+)["']""", text[start:end])
        for token in _TOKEN.finditer(text, start, end):
            if token["word"] or not _TARGET.search(text, max(start, token.start() - 60), token.start()):
                name = (token["text"] or token["pattern"] or token["word"] or "").replace("\\", "")
                yield re.sub(r"^\^|/?(?:\(.*|\.[*+].*|\*|\$)?$", "", name)


def _block_end(text: str, start: int) -> int:
    depth = 1
    for bracket in re.compile(r"[{}\[\]]").finditer(text, start):
        depth += 1 if bracket[0] in "{[" else -1
        if not depth:
            return bracket.start()
    return len(text)
