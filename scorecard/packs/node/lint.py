"""The lint gate of a Node project: ESLint, Biome, oxlint, XO and standard, each where it is configured."""

import json
import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from fnmatch import fnmatch
from functools import cache, partial
from urllib.parse import unquote

from scorecard.base.errors import ScError
from scorecard.base.model import Completed, Finding, Outcome
from scorecard.base.paths import join, name_of
from scorecard.job import Job
from scorecard.job.building import lacks_linter
from scorecard.job.diagnostics import COLOUR, batches, located, repository_path
from scorecard.job.runner import crashed
from scorecard.packs.node import graph, linters, programs, site, syntax
from scorecard.packs.node.cases import without_stack
from scorecard.packs.node.linters import Linter
from scorecard.packs.node.packages import Package

Row = tuple[bool, str, int, int, str, str]  # Whether it is an error, its file, line and column, its rule, its message.

_OPTIONS = {
    "eslint": ("--format=json",),
    "biome": ("--reporter=github", "--max-diagnostics=none", "--no-errors-on-unmatched", "--colors=off"),
    "oxlint": ("--format=github",),
    "xo": ("--reporter=json",),
    "standard": ("--verbose=true",),
}
# Shared settings, from a package or another file, may hold such rules too.
_READS_IMPORTS = re.compile(
    rb"projectService|project\W*:|[tT]ype-?[cC]hecked|typeAware|import(?:-x)?/|plugin-import|Cycle"
    rb"""|eslint-config(?!-prettier)|airbnb|(?:from|require|extends)\W{1,8}\.\.?/(?!node_modules)"""
)
_NO_RULE = ("", "parse")
_ANNOTATION = re.compile(r"^::(error|warning) (.*?)::(.*)", re.MULTILINE)
_STANDARD = re.compile(r"^  (\S.*?):(\d+):(\d+): (.*?)(?: \(([\w@/-]+)\))??( \(warning\))?\r?$", re.MULTILINE)


def check(job: Job) -> Outcome:
    files = graph.load(job)
    configured = {package: linters.of(job, package.folder) for package in files.own}
    if not any(configured.values()):
        return Outcome(absent="no linter is configured")
    findings: dict[tuple[object, ...], Finding] = {}
    lacking = []
    for linter in dict.fromkeys(each for listed in configured.values() for each in listed):
        listed = cache(partial(_listed, job, configured, linter))
        if not listed(False):
            continue
        there, name = site.load(job).job, linter.name
        if program := programs.find(there, linter.folder, name) or programs.find(there, job.prefix, name):
            # The root's script and a member's may both report a fault.
            findings |= {
                (each.file, each.line, each.column, each.message): each for each in _run(there, program, linter, listed)
            }
        else:
            lacking.append(str(lacks_linter(name, programs.remedy(job, job.prefix, name)).absent))
    # One linter's absence does not excuse what another found.
    return Outcome(tuple(findings.values()), absent="; ".join(dict.fromkeys(lacking)) or None)


def _listed(job: Job, configured: dict[Package, list[Linter]], linter: Linter, everything: bool) -> list[str]:
    files = graph.load(job)
    paths = job.sources(_suffixes(linter.name), everything=True) if everything else _files(job, linter)
    own = (path for path in paths if linter in configured.get(files.owner(path) or files.own[0], ()))
    return [path for path in own if not linter.places or any(fnmatch(path, place) for place in linter.places)]


def _suffixes(name: str) -> tuple[str, ...]:
    suffixes = (*graph.MODULES[:-1], *((".json", ".jsonc", ".css") if name == "biome" else ()))
    return {"standard": (".js", ".jsx", ".mjs", ".cjs"), "xo": graph.MODULES[:8]}.get(name, suffixes)


def _is_setting(job: Job, linter: Linter, path: str) -> bool:
    name = name_of(path)
    if name in (*linters.SETTINGS[linter.name], f".{linter.name}ignore", f"{linter.name}-suppressions.json"):
        return True
    if any(path == join(linter.folder, option.rpartition("=")[2]) for option in linter.options):
        return True
    # Rules may read the settings of the compiler and of the formatter.
    if re.fullmatch(r"[jt]sconfig.*\.json", name):
        return _reads_imports(job, linter)
    formats = linter.name in ("xo", "biome") or b"prettier" in (job.tree.get(linter.settings) or b"")
    return formats and name.startswith((".prettierrc", "prettier.config.", ".editorconfig"))


def _files(job: Job, linter: Linter) -> list[str]:
    """A file's findings can change without it when the settings do, or what it imports."""
    suffixes, changed = _suffixes(linter.name), job.touched or ()
    if job.change.mode != "diff":
        return job.sources(suffixes)
    named = any(_is_setting(job, linter, path) for path in changed)
    # The manifest holds the linter's version and options, and may hold its rules.
    manifests = {linter.settings, f"{linter.folder}package.json", f"{job.prefix}package.json"}
    if named or not manifests.isdisjoint(changed) or linter.settings in graph.load(job).importers(changed):
        return job.sources(suffixes, everything=True)
    users = graph.load(job).importers(changed) if _reads_imports(job, linter) else set()
    sources = (path for path in users if path.endswith(suffixes) and job.owns(path))
    return sorted({*job.sources(suffixes), *(path for path in sources if job.scope.is_source(job.tree, path))})


def _reads_imports(job: Job, linter: Linter) -> bool:
    always = linter.name == "xo" or "--type-aware" in linter.options
    return always or _READS_IMPORTS.search(job.tree.get(linter.settings) or b"") is not None


def _run(job: Job, program: list[str], linter: Linter, listed: Callable[[bool], list[str]]) -> Iterator[Finding]:
    rows = list(_lint(job, program, linter, listed(False)))
    strict = _exceeds(linter.max_warnings, rows, lambda: list(_lint(job, program, linter, listed(True))))
    for is_error, shown, line, column, code, message in rows:
        file = str(job.side.checkout() / linter.folder / shown)
        has_rule = code not in _NO_RULE
        if (has_rule and (is_error or strict)) or (is_error and _is_own(job, file, linter.is_legacy)):
            yield from located(job, "lint.failed", file, line, column, code, message)


def _exceeds(limit: int | None, rows: list[Row], of_all: Callable[[], list[Row]]) -> bool:
    """The limit holds for all files together, so the rest are linted when it depends on them."""
    if limit is None or not _warnings(rows):
        return False
    return _warnings(rows) > limit or _warnings(of_all()) > limit


def _warnings(rows: list[Row]) -> int:
    return sum(not is_error and code not in _NO_RULE for is_error, _, _, _, code, _ in rows)


def _lint(job: Job, program: list[str], linter: Linter, paths: list[str]) -> Iterator[Row]:
    for batch in batches([f"./{path.removeprefix(linter.folder)}" for path in paths]):
        argv = [*program, *linter.options, *_OPTIONS[linter.name], *batch]
        done = programs.run(job, "lint", linter.folder, argv, dict(linter.env))
        yield from _rows(linter.name, done)


def _rows(name: str, done: Completed) -> list[Row]:
    rows = list({"eslint": _eslint, "xo": _eslint, "standard": _standard}.get(name, _annotations)(done))
    if done.exit_code not in (0, 1) or (done.exit_code and not rows and "No files found" not in done.stdout):
        raise _crashed(done)
    return rows


def _crashed(done: Completed) -> ScError:
    """The last lines would be only a stack."""
    out, err = (without_stack(COLOUR.sub("", text)) for text in (done.stdout, done.stderr))
    return crashed(replace(done, stdout=out, stderr=err))


def _is_own(job: Job, file: str, legacy: bool) -> bool:
    """Whether an error with no rule is the linter's to report, as for syntax that only its settings refuse.

    Broken syntax is the types gate's. With an .eslintrc, ESLint parses any file that it is given, meant for it or not.
    """
    path = repository_path(job, file)
    return path is not None and (path.endswith(".js") or not legacy) and not syntax.is_malformed(job, path)


def _standard(done: Completed) -> Iterator[Row]:
    for file, line, column, message, rule, warns in _STANDARD.findall(done.stdout):
        yield not warns, file, int(line), int(column), "" if rule == "null" else rule, message


def _eslint(done: Completed) -> Iterator[Row]:
    try:
        files = json.loads(next(line for line in reversed(done.stdout.split("\n")) if line.startswith("[")))
    except (ValueError, StopIteration):
        raise _crashed(done) from None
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
