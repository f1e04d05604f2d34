"""Which linters a package has, and how its scripts, hooks and CI start them."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from scorecard.base.paths import above, folder_of, join, name_of
from scorecard.formats.commands import Invocation
from scorecard.job import Job, learned
from scorecard.job.learned import Call
from scorecard.packs.node import packages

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
_VALUED = (
    r"-[cDAW]|--(?:config(?:-path)?|ignore(?:-path|-pattern)?|rule|rulesdir|tsconfig|deny|allow|warn|only|skip|env"
    r"|global|plugin|parser(?:-options)?|resolve-plugins-relative-to|flag|suppressions-location|ext)"
)
# Only the options that choose rules are kept.
_FLAGS = learned.Flags(
    valued=rf"{_VALUED}|-[fo]|--(?:format|reporter|output-file|cache-location)",
    kept=rf"{_VALUED}|--(?:no-(?:eslintrc|config-lookup|ignore|inline-config|semicolon)|report-unused-disable-directives"
    r"|type-aware|space|prettier|react|[\w-]+-plugin|[\w-]+-enabled)",
)
_JUDGES_NOTHING = frozenset({"--init", "--print-config", "--inspect-config", "--env-info", "--rules"})


class Linter(NamedTuple):
    """One way in which a linter is run."""

    name: str
    settings: str  # The file that configures it.
    folder: str  # Where it starts.
    options: tuple[str, ...] = ()  # Those that choose rules, after any subcommand.
    env: tuple[tuple[str, str], ...] = ()
    max_warnings: int | None = None  # More than these fail.
    calls: tuple[Call, ...] = ()  # The project's commands that run it this way. None when it only has settings.

    @property
    def is_legacy(self) -> bool:
        return self.name == "eslint" and re.search(r"eslintrc|\.(?:json|ya?ml)$", name_of(self.settings)) is not None

    def covers(self, path: str) -> bool:
        return not self.calls or any(call.covers(path) and self._has_suffix(call, path) for call in self.calls)

    def _has_suffix(self, call: Call, path: str) -> bool:
        """With an .eslintrc, `--ext` says which files of a folder are linted."""
        suffixes = tuple(f".{each.lstrip('.')}" for value in call.values("--ext") for each in value.split(","))
        is_named = call.invocation.takes_files or any("*" in each or each == path for each in call.targets)
        return not (self.is_legacy and suffixes) or is_named or path.endswith(suffixes)

    def shown(self) -> Iterator[str]:
        for call in self.calls or [Call(Invocation(folder=self.folder, source=self.settings))]:
            yield call.shown(self.name, *self.options[: self.name == "biome"])


def of(job: Job, folder: str) -> list[Linter]:
    """The commands that start in the package lint it, and so do those above it, as far up as its settings."""
    return [linter for name in SETTINGS for linter in _ways(job, folder, name)]


def _ways(job: Job, folder: str, name: str) -> list[Linter]:
    settings, found = _settings(job, folder, name), []
    for outer in above(f"{folder}package.json"):
        found += [_linter(job, each, settings) for each in _started(job, outer, name)]
        if settings and outer == folder_of(settings):
            break
    if not any(found) and settings:
        plain = _linter(job, Invocation(name, folder=folder_of(settings)), settings)
        return [plain._replace(calls=())] if plain else []
    return _merged(list(filter(None, found)))


def _started(job: Job, folder: str, name: str) -> list[Invocation]:
    def lints(each: Invocation) -> bool:
        is_lint = name != "biome" or each.args[:1] in (("check",), ("ci",), ("lint",))
        return each.folder == folder and is_lint and _JUDGES_NOTHING.isdisjoint(each.args)

    return learned.checks(job, name, lints, folder, peers=SETTINGS)


def _merged(linters: list[Linter]) -> list[Linter]:
    """Commands that differ only in their files, as a hook's and a script's do, run as one."""
    groups: dict[object, list[Linter]] = {}
    for linter in linters:
        groups.setdefault(linter._replace(max_warnings=None, calls=()), []).append(linter)
    return [
        group[0]._replace(
            max_warnings=min((each.max_warnings for each in group if each.max_warnings is not None), default=None),
            calls=tuple({(*call[1:], call.invocation.files): call for each in group for call in each.calls}.values()),
        )
        for group in groups.values()
    ]


def _settings(job: Job, folder: str, name: str) -> str | None:
    for outer in above(f"{folder}package.json"):
        if path := next((outer + file for file in SETTINGS[name] if outer + file in job.tree), None):
            return path
        if name == "eslint" and "eslintConfig" in packages.package_at(job, outer).manifest:
            return f"{outer}package.json"
    return None


def _linter(job: Job, invocation: Invocation, settings: str | None) -> Linter | None:
    """None for an ESLint with no rules. The other linters have defaults."""
    name, words, folder = invocation.program, invocation.args, invocation.folder
    subcommand = ["check" if words[:1] in (("check",), ("ci",)) else "lint"] if name == "biome" else []
    call = learned.call(job, invocation, _FLAGS, words[len(subcommand) :])
    named = call.values("-c", "--config", "--config-path")
    if name == "eslint" and not (settings or named or {"--no-eslintrc", "--no-config-lookup"} & set(words)):
        return None
    path = join(folder, named[0]) if named else settings or f"{folder}package.json"
    options = [word for option in call.options if option[0].partition("=")[0] != "--ext" for word in option]
    limit = min((int(each or 0) for each in _STRICT.findall(" ".join(words))), default=None)
    linter = Linter(name, path, folder, (*subcommand, *options), invocation.env, limit, (call,))
    if linter.is_legacy and settings is not None and not named:
        return linter._replace(env=(("ESLINT_USE_FLAT_CONFIG", "false"), *linter.env))
    return linter
