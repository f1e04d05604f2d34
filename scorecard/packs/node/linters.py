"""Which linters a package has, and how its scripts start them."""

import re
from typing import NamedTuple

from scorecard.base.paths import above, folder_of, join, name_of
from scorecard.job import Job
from scorecard.packs.node import packages, scripts
from scorecard.packs.node.scripts import Command

SETTINGS = {
    "eslint": (
        *(f"eslint.config.{suffix}" for suffix in ("js", "mjs", "cjs", "ts", "mts", "cts")),
        *(f".eslintrc{suffix}" for suffix in ("", ".js", ".cjs", ".json", ".yml", ".yaml")),
    ),
    "biome": ("biome.json", "biome.jsonc"),
    "oxlint": (".oxlintrc.json", ".oxlintrc.jsonc", "oxlint.config.ts"),
    "xo": (*(f"xo.config.{suffix}" for suffix in ("js", "mjs", "cjs", "ts")), ".xo-config", ".xo-config.json"),
    "standard": (),
}

_STRICT = re.compile(r"--deny-warnings|--error-on-warnings|--max-warnings[= ](\d{1,9})")
_OF_OUTPUT = re.compile(r"-[fo]|--(?:format|reporter|output-file|cache-location|max-warnings)")
_CHOOSES_RULES = re.compile(
    r"--(?:no-(?:eslintrc|config-lookup|ignore|inline-config|semicolon)|report-unused-disable-directives|type-aware"
    r"|space|prettier|react|[\w-]+-plugin)"
)
_TAKES_VALUE = re.compile(
    r"-[cDAW]|--(?:config(?:-path)?|ignore(?:-path|-pattern)?|rule|rulesdir|tsconfig|deny|allow|warn|only|skip|env"
    r"|global|plugin|parser(?:-options)?|resolve-plugins-relative-to|flag|suppressions-location)"
)
_NAMES_SETTINGS = re.compile(r"\0(?:-c|--config(?:-path)?)[=\0]([^\0]+)")


class Linter(NamedTuple):
    """One way in which a linter is run."""

    name: str
    settings: str  # The file that configures it.
    folder: str  # Where it starts.
    options: tuple[str, ...] = ()  # Those of the script that choose rules.
    places: tuple[str, ...] = ()  # Patterns for what the script lints. None when it lints all.
    max_warnings: int | None = None  # More than these fail.
    env: tuple[tuple[str, str], ...] = ()

    @property
    def is_legacy(self) -> bool:
        return self.name == "eslint" and re.search(r"eslintrc|\.(?:json|ya?ml)$", name_of(self.settings)) is not None


def of(job: Job, folder: str) -> list[Linter]:
    """The package's own scripts lint it, and so do those above it, as far up as its settings."""
    started = {outer: _commands(job, outer) for outer in above(f"{folder}package.json")}
    return [linter for name in SETTINGS for linter in _ways(job, folder, name, started)]


def _ways(job: Job, folder: str, name: str, started: dict[str, list[Command]]) -> list[Linter]:
    settings, found = _settings(job, folder, name), []
    for outer, commands in started.items():
        found += [_scripted(job, outer, command, settings) for command in commands if command.program == name]
        if settings and outer == folder_of(settings):
            break
    if not any(found) and settings:
        found = [_scripted(job, folder_of(settings), Command("gate", (name,)), settings)]
    return list(dict.fromkeys(filter(None, found)))


def _settings(job: Job, folder: str, name: str) -> str | None:
    for outer in above(f"{folder}package.json"):
        if path := next((outer + file for file in SETTINGS[name] if outer + file in job.tree), None):
            return path
        if name == "eslint" and "eslintConfig" in packages.package_at(job, outer).manifest:
            return f"{outer}package.json"
    return None


def _commands(job: Job, folder: str) -> list[Command]:
    package = packages.package_at(job, folder)
    found = (each for script in ("lint", "test") for each in scripts.started(package, script))
    return [each for each in found if each.kind == "gate"]


def _scripted(job: Job, folder: str, command: Command, settings: str | None) -> Linter | None:
    """None for an ESLint with no rules. The other linters have defaults."""
    name, words = command.program, command.argv[1:]
    named = _NAMES_SETTINGS.search("\0".join(["", *words]))
    if name == "eslint" and not (settings or named or {"--no-eslintrc", "--no-config-lookup"} & set(words)):
        return None
    subcommand = ["check" if words[:1] in (["check"], ["ci"]) else "lint"] * (name == "biome")
    options, places = _arguments(job, folder, words[len(subcommand) :])
    path = join(folder, named[1]) if named else settings or f"{folder}package.json"
    linter = Linter(name, path, folder, (*subcommand, *options), tuple(places), _max_warnings(words), command.env)
    legacy = (("ESLINT_USE_FLAT_CONFIG", "false"),) * (linter.is_legacy and settings is not None and not named)
    return linter._replace(env=legacy + linter.env)


def _max_warnings(words: list[str]) -> int | None:
    return min((int(limit or 0) for limit in _STRICT.findall(" ".join(words))), default=None)


def _arguments(job: Job, folder: str, words: list[str]) -> tuple[list[str], list[str]]:
    """The options that choose rules, and patterns for the places that are named."""
    options, places = [], []
    for before, word in zip(["", *words], words, strict=False):
        option = word.partition("=")[0]
        if _TAKES_VALUE.fullmatch(before) or _TAKES_VALUE.fullmatch(option) or _CHOOSES_RULES.fullmatch(option):
            options.append(word)
        elif not word.startswith("-") and not _OF_OUTPUT.fullmatch(before) and (place := _place(job, folder, word)):
            places.append(place)
    return options, places


def _place(job: Job, folder: str, word: str) -> str | None:
    """None for a word that names nothing, such as the value of `--ext`."""
    fixed = re.split(r"[*{]", word)[0]
    start = join(folder, fixed)
    if fixed != word or not start:
        return f"{start}*"
    if start in job.tree:
        return start
    return f"{start}/*" if any(path.startswith(f"{start}/") for path in job.tree) else None
