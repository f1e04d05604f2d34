"""The lint gate of a Node project: ESLint, Biome and oxlint, each where it is configured."""

import json
import re
from collections.abc import Iterator
from fnmatch import fnmatch
from urllib.parse import unquote

from scorecard.checks.imports.layout import above, folder_of, join, name_of
from scorecard.engine.job import Job
from scorecard.engine.process import crashed
from scorecard.model import Completed, Finding, Outcome
from scorecard.packs.building import lacks_linter
from scorecard.packs.diagnostics import batches, located, repository_path
from scorecard.packs.node import graph, packages, programs, scripts, site, syntax
from scorecard.packs.node.scripts import Command

Row = tuple[bool, str, int, int, str, str]  # Whether it is an error, its file, line and column, its rule, its message.

_SETTINGS = {
    "eslint": (
        *(f"eslint.config.{suffix}" for suffix in ("js", "mjs", "cjs", "ts", "mts", "cts")),
        *(f".eslintrc{suffix}" for suffix in ("", ".js", ".cjs", ".json", ".yml", ".yaml")),
    ),
    "biome": ("biome.json", "biome.jsonc"),
    "oxlint": (".oxlintrc.json", ".oxlintrc.jsonc", "oxlint.config.ts"),
}
_OPTIONS = {
    "eslint": ("--format=json",),
    "biome": ("--reporter=github", "--max-diagnostics=none", "--no-errors-on-unmatched", "--colors=off"),
    "oxlint": ("--format=github",),
}
_READS_IMPORTS = re.compile(
    rb"projectService|project\W*:|[tT]ype-?[cC]hecked|typeAware|import(?:-x)?/|plugin-import|Cycle"
)
_STRICT = re.compile(r"--max-warnings[= ]0|--deny-warnings|--error-on-warnings")
_KEPT = re.compile(r"-[cDAW]|--(?:config|ignore-path|ignore-pattern|rule|rulesdir|tsconfig|deny|allow|warn)")
_ANNOTATION = re.compile(r"^::(error|warning) (.*?)::(.*)", re.MULTILINE)


def configured(job: Job, folder: str) -> Iterator[tuple[str, str]]:
    """Each linter of a package, with the file that configures it."""
    for name, files in _SETTINGS.items():
        paths = (outer + file for outer in above(f"{folder}package.json") for file in (*files, "package.json"))
        if path := next((path for path in paths if path in job.tree and _configures(job, name, path)), None):
            yield name, path


def _configures(job: Job, name: str, path: str) -> bool:
    if name_of(path) != "package.json":
        return True
    package = packages.package_at(job, folder_of(path))
    return "eslintConfig" in package.manifest if name == "eslint" else _command(job, folder_of(path), name) is not None


def _command(job: Job, folder: str, name: str) -> Command | None:
    """How the `lint` script, or the `test` script, starts the linter."""
    package = packages.package_at(job, folder)
    found = (each for script in ("lint", "test") for each in scripts.commands(package, script) or ())
    return next((each for each in found if each.words[0] == name), None)


def check(job: Job) -> Outcome:
    files = graph.load(job)
    linters = {package: list(configured(job, package.folder)) for package in files.own}
    if not any(linters.values()):
        return Outcome(absent="no linter is configured")
    findings: list[Finding] = []
    lacking = []
    for name, settings in dict.fromkeys(pair for pairs in linters.values() for pair in pairs):
        paths = [
            path
            for path in _files(job, name, settings)
            if (name, settings) in linters.get(files.owner(path) or files.own[0], ())
        ]
        if not paths:
            continue
        there = site.load(job).job
        if program := _program(there, name, settings):
            findings += _run(there, program, name, settings, paths)
        else:
            lacking.append(str(lacks_linter(name, programs.remedy(job, job.prefix, name)).absent))
    # One linter's absence does not excuse what another found.
    return Outcome(tuple(findings), absent="; ".join(dict.fromkeys(lacking)) or None)


def _program(job: Job, name: str, settings: str) -> list[str] | None:
    return programs.find(job, folder_of(settings), name) or programs.find(job, job.prefix, name)


def _files(job: Job, name: str, settings: str) -> list[str]:
    """A file's findings can change without it when the settings do, or what it imports."""
    suffixes = (*graph.MODULES[:-1], *((".json", ".jsonc", ".css") if name == "biome" else ()))
    changed = job.touched or ()
    if job.change.mode != "diff":
        return job.sources(suffixes)
    named = any(name_of(path) in (*_SETTINGS[name], f".{name}ignore") for path in changed)
    # The manifest holds the linter's version and options, and may hold its rules.
    if named or f"{folder_of(settings)}package.json" in changed or settings in graph.load(job).importers(changed):
        return job.sources(suffixes, everything=True)
    users = graph.load(job).importers(changed) if _READS_IMPORTS.search(job.tree.get(settings) or b"") else set()
    return sorted(
        {*job.sources(suffixes), *(path for path in users if job.owns(path) and job.scope.is_source(job.tree, path))}
    )


def _run(job: Job, program: list[str], name: str, settings: str, paths: list[str]) -> Iterator[Finding]:
    folder = folder_of(settings)
    command = _command(job, folder, name) or Command("gate", (name,))
    options, places = _arguments(job, folder, command.argv[1:])
    options[:0] = _subcommand(command)
    legacy = {"ESLINT_USE_FLAT_CONFIG": "false"} if name == "eslint" and "eslint.config." not in settings else {}
    strict = _STRICT.search(" ".join(command.argv)) is not None
    named = [path for path in paths if not places or any(fnmatch(path, place) for place in places)]
    for batch in batches([f"./{path.removeprefix(folder)}" for path in named]):
        done = programs.run(
            job, "lint", folder, [*program, *options, *_OPTIONS[name], *batch], legacy | dict(command.env)
        )
        for is_error, shown, line, column, code, message in _rows(name, done):
            file = str(job.side.checkout() / folder / shown)
            has_rule = code not in ("", "parse")
            if (has_rule and (is_error or strict)) or (is_error and _is_own(job, file, bool(legacy))):
                yield from located(job, "lint.failed", file, line, column, code, message)


def _subcommand(command: Command) -> list[str]:
    if command.words[0] != "biome":
        return []
    return ["check" if {"check", "ci"} & set(command.argv) else "lint"]


def _rows(name: str, done: Completed) -> list[Row]:
    rows = list(_eslint(done) if name == "eslint" else _annotations(done))
    if done.exit_code not in (0, 1) or (done.exit_code and not rows and "No files found" not in done.stdout):
        raise crashed(done)
    return rows


def _is_own(job: Job, file: str, legacy: bool) -> bool:
    """Whether an error with no rule is the linter's to report, as for syntax that only its settings refuse.

    Broken syntax is the types gate's. With an .eslintrc, ESLint parses any file that it is given, meant for it or not.
    """
    path = repository_path(job, file)
    return path is not None and (path.endswith(".js") or not legacy) and not syntax.is_malformed(job, path)


def _arguments(job: Job, folder: str, words: list[str]) -> tuple[list[str], list[str]]:
    """The script's options that choose rules, and patterns for the places that it names; none when it lints all."""
    options, places = [], []
    for before, word in zip(["", *words], words, strict=False):
        if (
            _KEPT.fullmatch(before)
            or _KEPT.fullmatch(word.partition("=")[0])
            or word.endswith(("-plugin", "--type-aware"))
        ):
            options.append(word)
        elif not word.startswith("-"):
            start = join(folder, re.split(r"[*{]", word)[0])
            if "*" in word or any(path.startswith(start) for path in job.tree):
                places.append(f"{start}*")
    return options, places


def _eslint(done: Completed) -> Iterator[Row]:
    try:
        files = json.loads(next(line for line in reversed(done.stdout.split("\n")) if line.startswith("[")))
    except (ValueError, StopIteration):
        raise crashed(done) from None
    for file in files:
        for each in file["messages"]:
            place = file["filePath"], each.get("line", 1), each.get("column", 1)
            yield each["severity"] == 2, *place, each.get("ruleId") or "", each["message"]


def _annotations(done: Completed) -> Iterator[Row]:
    """GitHub's workflow commands are the one stable format that Biome and oxlint share."""
    for level, listed, message in _ANNOTATION.findall(done.stdout):
        found = {key: unquote(value) for key, value in re.findall(r"(?:^|,)(\w+)=(.*?)(?=,\w+=|$)", listed)}
        code = "" if found.get("title") == "oxlint" else found.get("title", "")
        text = re.sub(r"^\S+:\d+:\d+: ", "", unquote(message.strip()))
        yield level == "error", found.get("file", ""), int(found.get("line", 1)), int(found.get("col", 1)), code, text
