"""The lint gate of a Node project: ESLint, Biome, oxlint, XO and standard, each where it is configured."""

import json
import os
import re
from collections.abc import Callable, Iterator
from functools import cache, partial
from typing import Literal, NamedTuple
from urllib.parse import unquote

from scorecard.base.errors import ScError
from scorecard.base.files import text_of
from scorecard.base.model import Completed, Finding, Outcome, Replacement
from scorecard.base.paths import above, folder_of, is_under, join, name_of
from scorecard.base.shapes import Table
from scorecard.job import Job, kept, learned, versions
from scorecard.job.diagnostics import COLOUR, batches, combined, located, repository_path
from scorecard.job.pack import Tool
from scorecard.job.runner import crashed
from scorecard.packs.node import compilers, graph, lint_steps, linters, packages, programs, site, syntax
from scorecard.packs.node.cases import without_stack
from scorecard.packs.node.imports.syntax import mentioned_modules
from scorecard.packs.node.linters import Linter
from scorecard.packs.node.packages import Package


class Row(NamedTuple):
    is_error: bool
    file: str
    line: int
    column: int
    rule: str
    message: str
    fix: tuple[Replacement, ...] | None = None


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
_HOLD_SETTINGS = (*graph.MODULES, ".json", ".jsonc", ".yml", ".yaml")
_LANGUAGE_PLUGINS = {
    r"(?:@eslint/|plugin-)markdown": "md",
    r"(?:@eslint/|plugin-)json": "json,jsonc,json5",
    r"plugin-ya?ml": "yml,yaml",
    r"@eslint/css": "css",
}
_MOST_REHEARSED = 10
_NO_RULE = ("", "parse")
_ANNOTATION = re.compile(r"^::(error|warning) (.*?)::(.*)", re.MULTILINE)
_STANDARD = re.compile(r"^  (\S.*?):(\d+):(\d+): (.*?)(?: \(([\w@/-]+)\))??( \(warning\))?\r?$", re.MULTILINE)


def check(job: Job) -> Outcome:
    configured = {package: linters.of(job, package.folder) for package in graph.load(job).own}
    used = dict.fromkeys(each for listed in configured.values() for each in listed)
    checks = [partial(_check, job, linter, cache(partial(_listed, job, configured, linter))) for linter in used]
    checks += [partial(lint_steps.check, job, step) for step in lint_steps.of(job, graph.load(job).own)]
    return combined(checks) if checks else Outcome(absent="no linter is configured")


def _check(job: Job, linter: Linter, listed: Callable[[bool], list[str]]) -> Outcome:
    if not listed(False):
        return Outcome()
    there, name = site.load(job).job, linter.name
    if program := programs.find(there, linter.folder, name) or programs.find(there, job.prefix, name):
        return Outcome(tuple(_run(there, program, linter, listed)))
    if _is_required(job, linter):
        return learned.lacks(job, "lint", name, programs.remedy(job, linter.folder, name))
    return Outcome(absent=f"{name} has settings, but is not installed")


def _is_required(job: Job, linter: Linter) -> bool:
    """Settings for a linter that nothing installs or runs are for an editor, or left over, where another one runs."""
    runs_another = any(learned.checks(job, name, folder=linter.folder) for name in linters.SETTINGS)
    return bool(linter.calls) or programs.is_declared(job, linter.folder, linter.name) or not runs_another


def tools(job: Job) -> Iterator[Tool]:
    own = [packages.package_at(job, job.prefix), *packages.members(job, job.prefix)]
    for linter in dict.fromkeys(each for package in own for each in linters.of(job, package.folder)):
        required = _is_required(job, linter) and not learned.hook_for(job, linter.name)
        yield compilers.tool(job, linter.folder, linter.name, tuple(linter.shown()), required=required)
    for step in lint_steps.of(job, own):
        if step.argv:
            yield Tool("node", programs.INSTALL_NODE, runs=(f"{step.text}  (from {step.package.folder}package.json)",))
        else:
            yield Tool("node", programs.INSTALL_NODE, problem=step.notice)


def _listed(job: Job, configured: dict[Package, list[Linter]], linter: Linter, everything: bool) -> list[str]:
    files = graph.load(job)
    paths = job.sources(_ends(job, linter), everything=True) if everything else _files(job, linter)
    return [
        path
        for path in paths
        if linter in configured.get(files.owner(path) or files.own[0], ()) and linter.covers(path)
    ]


def suffixes(name: str) -> tuple[str, ...]:
    usual = (*graph.MODULES[:-1], *((".json", ".jsonc", ".css") if name == "biome" else ()))
    return {"standard": (".js", ".jsx", ".mjs", ".cjs"), "xo": graph.MODULES[:8]}.get(name, usual)


def _ends(job: Job, linter: Linter) -> tuple[str, ...]:
    """How its paths end: the usual suffixes, the files that its commands name, and what ESLint's settings add."""
    ends = [target for call in linter.calls for target in call.targets if job.tree.is_file(target)]
    if linter.name == "eslint":
        text = text_of(job.tree.get(linter.settings) or b"")
        globs = " ".join(
            [*re.findall(r"files\W*\[([^]]*)", text), *(each for call in linter.calls for each in call.targets)]
        )
        listed = re.findall(r"\*\.\{?([\w,]+)", globs) + [
            each for call in linter.calls for each in call.values("--ext")
        ]
        listed += [added for plugin, added in _LANGUAGE_PLUGINS.items() if re.search(plugin, text)]
        ends += [f".{suffix.lstrip('.')}" for each in listed for suffix in each.split(",") if suffix]
    return (*suffixes(linter.name), *ends)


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
    ends, changed = _ends(job, linter), job.touched or ()
    if job.change.mode != "diff":
        return job.sources(ends)
    named = any(_is_setting(job, linter, path) for path in changed)
    # The manifest holds the linter's version and options, and may hold its rules.
    manifests = {linter.settings, f"{linter.folder}package.json", f"{job.prefix}package.json"}
    if named or not manifests.isdisjoint(changed) or _is_reconfigured(job, linter) or _is_upgraded(job, linter):
        return job.sources(ends, everything=True)
    # A base only excuses findings, and `changed` has the files of those already. The edit hook leaves them to the stop.
    is_narrow = job.focus is not None or kept.KEEPER in job.runner.env
    users = graph.load(job).importers(changed) if not is_narrow and _reads_imports(job, linter) else set()
    sources = (path for path in users if path.endswith(ends) and job.owns(path))
    importing = (path for path in sources if job.scope.is_source(job.tree, path) and _imports_own_code(job, path))
    return sorted({*job.sources(ends), *importing})


def _imports_own_code(job: Job, path: str) -> bool:
    """The graph also links a file that only names another in a string, as a build script does. No rule follows that."""
    files = graph.load(job)
    members = {package.name for package in files.usable}
    names = (name for name in mentioned_modules(job.tree.read(path)) if not (":" in name or files.is_built_in(name)))
    return any(name[0] == "." or "/" in name or name in members or not files.is_installed(name) for name in names)


def _is_upgraded(job: Job, linter: Linter) -> bool:
    """Whether the change pins other packages under a command of CI.

    The base would be linted with them too, and so excuses nothing. With the old ones it has passed that command.
    """
    is_in_ci = any(call.invocation.origin == "ci" for call in linter.calls)
    return is_in_ci and job.focus is None and versions.packages_differ(job, exactly=True)


def _is_reconfigured(job: Job, linter: Linter) -> bool:
    """Whether the change alters the linter's command, or settings that its own import or extend."""
    changed, files = job.change.paths or (), graph.load(job)
    if linter.settings in files.importers(changed) or learned.were_changed(job, linter.name, linter.folder):
        return True
    shared = [linter.settings]
    for path in shared:
        names = set(re.findall(r"""["' :]([\w@./-]+)""", text_of(job.tree.get(path) or b"")))
        near = [join(folder_of(path), name) + end for name in names if name[0] == "." for end in ("", ".js", ".json")]
        for package in (each for each in files.usable if _is_named(each, names) and each is not files.owner(path)):
            near += [each for each in job.tree if files.owner(each) is package and each.endswith(_HOLD_SETTINGS)]
        shared += [each for each in dict.fromkeys(near) if job.tree.is_file(each) and each not in shared]
    return not set(shared).isdisjoint(changed)


def _is_named(package: Package, names: set[str]) -> bool:
    """An .eslintrc may leave `eslint-config` or `eslint-plugin` out of a package's name."""
    short = re.sub(r"eslint-(?:config|plugin)-?", "", package.name).rstrip("/")
    return bool(short) and any(is_under(name, each) for name in names for each in (package.name, short))


def _reads_imports(job: Job, linter: Linter) -> bool:
    always = linter.name == "xo" or "--type-aware" in linter.options
    return always or _READS_IMPORTS.search(job.tree.get(linter.settings) or b"") is not None


def _run(job: Job, program: list[str], linter: Linter, listed: Callable[[bool], list[str]]) -> Iterator[Finding]:
    rows = list(_lint(job, program, linter, listed(False)))
    if job.runner.on_linted and job.tree is job.change.head.tree:
        fixable = {repository_path(job, row.file) for row in rows if row.fix is not None}
        job.runner.on_linted(linter.name, {path: path in fixable for path in listed(False)})
    strict = _exceeds(linter.max_warnings, rows, lambda: list(_lint(job, program, linter, listed(True))))
    status: Literal["new"] | None = "new" if _is_upgraded(job, linter) else None
    for row in rows:
        file = str(job.side.checkout() / linter.folder / row.file)
        has_rule = row.rule not in _NO_RULE
        if (has_rule and (row.is_error or strict)) or (row.is_error and _is_own(job, file, linter.is_legacy)):
            found = located(job, "lint.failed", file, row.line, row.column, row.rule, row.message)
            yield from (each._replace(fix=row.fix, status=status) for each in found)


def _exceeds(limit: int | None, rows: list[Row], of_all: Callable[[], list[Row]]) -> bool:
    """The limit holds for all files together, so the rest are linted when it depends on them."""
    if limit is None or not _warnings(rows):
        return False
    return _warnings(rows) > limit or _warnings(of_all()) > limit


def _warnings(rows: list[Row]) -> int:
    return sum(not row.is_error and row.rule not in _NO_RULE for row in rows)


def _lint(job: Job, program: list[str], linter: Linter, paths: list[str]) -> Iterator[Row]:
    for batch in batches([f"./{path.removeprefix(linter.folder)}" for path in paths]):
        argv = [*program, *linter.options, *_OPTIONS[linter.name], *batch]
        done = programs.run(job, "lint", linter.folder, _through_keeper(job, linter, argv), dict(linter.env))
        yield from _rows(linter.name, done)


def _through_keeper(job: Job, linter: Linter, argv: list[str]) -> list[str]:
    """In a coding agent's edit hook, an ESLint that is loaded already does the work."""
    address = job.runner.env.get(kept.KEEPER)
    if not address or linter.name != "eslint" or job.runner.image or not os.path.isabs(argv[0]):
        return argv
    preload = f"--import={(programs.BOOT / 'eslint.mjs').as_uri()}"
    installed = packages.install_marks(job, above(f"{linter.folder}package.json"))
    # Should it not load our file, it only prints its version.
    return kept.command(address, kept.Launch(["--version"], {"NODE_OPTIONS": preload}, installed, steps=3), argv)


def rehearse(job: Job) -> bool:
    """Has ESLint load what an edit of the product's code will need."""
    configured = {package: linters.of(job, package.folder) for package in graph.load(job).own}
    for linter in (each for listed in configured.values() for each in listed if each.name == "eslint"):
        paths = [path for path in _listed(job, configured, linter, True) if path.endswith(graph.MODULES)]
        if paths:
            # Scripts and settings may import large packages, which a plugin would take long to read.
            ranks = {path: (job.scope.is_test(path), "src/" not in path) for path in paths}
            best = min(ranks.values())
            likely = [path for path in paths if ranks[path] == best]
            _check(job, linter, {False: likely[:_MOST_REHEARSED], True: []}.__getitem__)
            return True
    return False


def _rows(name: str, done: Completed) -> list[Row]:
    rows = list({"eslint": _eslint, "xo": _eslint, "standard": _standard}.get(name, _annotations)(done))
    if done.exit_code not in (0, 1) or (done.exit_code and not rows and "No files found" not in done.stdout):
        raise _crashed(done)
    return rows


def _crashed(done: Completed) -> ScError:
    """The last lines would be only a stack."""
    out, err = (without_stack(COLOUR.sub("", text)) for text in (done.stdout, done.stderr))
    return crashed(done._replace(stdout=out, stderr=err))


def _is_own(job: Job, file: str, legacy: bool) -> bool:
    """Whether an error with no rule is the linter's to report, as for syntax that only its settings refuse.

    Broken syntax is the types gate's. With an .eslintrc, ESLint parses any file that it is given, meant for it or not.
    """
    path = repository_path(job, file)
    return path is not None and (path.endswith(".js") or not legacy) and not syntax.is_malformed(job, path)


def _standard(done: Completed) -> Iterator[Row]:
    for file, line, column, message, rule, warns in _STANDARD.findall(done.stdout):
        yield Row(not warns, file, int(line), int(column), "" if rule == "null" else rule, message)


def _eslint(done: Completed) -> Iterator[Row]:
    try:
        files = json.loads(next(line for line in reversed(done.stdout.split("\n")) if line.startswith("[")))
    except (ValueError, StopIteration):
        raise _crashed(done) from None
    for file in files:
        for each in file["messages"]:
            place = file["filePath"], each.get("line", 1), each.get("column", 1)
            fix = _edits(file.get("source", ""), each["fix"]) if "fix" in each else None
            yield Row(each["severity"] == 2, *place, each.get("ruleId") or "", each["message"], fix)


def _edits(source: str, fix: Table) -> tuple[Replacement, ...]:
    """ESLint's offsets count UTF-16 units, from after any byte order mark."""
    units = source.removeprefix("\ufeff").encode("utf-16-le", "replace")

    def position(offset: int) -> tuple[int, int]:
        before = units[: 2 * offset].decode("utf-16-le", "replace")
        return before.count("\n") + 1, len(before) - before.rfind("\n")

    start, end = fix["range"]
    return (Replacement(*position(start), *position(end), fix["text"]),) if source and start >= 0 else ()


def _annotations(done: Completed) -> Iterator[Row]:
    """GitHub's workflow commands are the one stable format that Biome and oxlint share."""
    for level, listed, message in _ANNOTATION.findall(done.stdout):
        found = {key: unquote(value) for key, value in re.findall(r"(?:^|,)(\w+)=(.*?)(?=,\w+=|$)", listed)}
        code = "" if found.get("title") == "oxlint" else found.get("title", "")
        text = re.sub(r"^\S+:\d+:\d+: ", "", unquote(message.strip()))
        place = found.get("file", ""), int(found.get("line", 1)), int(found.get("col", 1))
        yield Row(level == "error", *place, code, text)
