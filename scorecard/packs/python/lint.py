"""The lint gate of a Python project: its own linters, or ruff's correctness rules."""

import json
import re
import sys
from collections.abc import Callable, Iterator
from dataclasses import replace
from fnmatch import fnmatch
from functools import partial
from typing import Any

from scorecard.base.model import Completed, Finding, Outcome, Replacement, Step
from scorecard.base.paths import name_of
from scorecard.formats.commands import Invocation
from scorecard.git.entries import differing
from scorecard.job import Job, diagnostics
from scorecard.job.learned import Call
from scorecard.job.runner import crashed
from scorecard.packs.python import environment, programs, settings, types, usage
from scorecard.packs.python.usage import Use

_RULE = "lint.failed"
_OPTIONS = {
    "ruff": ("--no-fix", "--no-fix-only", "--no-cache", "--force-exclude", "--output-format=json"),
    "flake8": ("--color=never", "--format=%(path)s:%(row)d:%(col)d: %(code)s %(text)s"),
    "pylint": ("--persistent=n", "--output-format=json"),
}
_LINE = re.compile(r"(?P<file>.+?):(?P<line>\d+):(?P<column>\d+): (?P<code>[\w-]+) (?P<message>.*)")
_SYNTAX_ERRORS = ("", "invalid-syntax", "E999", "syntax-error")
_TEXTS = (".py", ".pyi", ".md", ".rst", ".txt")
_MOST_PIPED = 10  # Each is a process.
# Of ruff's correctness rules, those that working code breaks on purpose, or that are a matter of taste.
# E902 is for a file that is not UTF-8, which Python reads when it names its encoding.
_OPINIONS = frozenset({"E902", "F403", "F405", "F541", "F722", "F811", "F841", "F842"})


def uses(job: Job) -> list[Use]:
    """The project's linters that can run or must, or else the default one."""
    if job.config["python.linter"] == "none":
        return []
    found = usage.of(job, "python.linter", usage.LINTERS)
    return [use for use in found if use.is_required or use.program(job).path] or [_default(job)]


def _default(job: Job) -> Use:
    manifests = b"\n".join(
        job.tree.get(job.prefix + name) or b"" for name in ("pyproject.toml", "setup.cfg", "setup.py")
    )
    oldest = re.search(rb"""(?:requires-python|python_requires)\s*=\s*["']?\s*[>~]=\s*3\.(\d\d?)""", manifests)
    target = min(max(int(oldest[1]), 7), 14) if oldest else 14
    options = ("--isolated",), ("--select=E9,F",), (f"--target-version=py3{target}",)
    return Use("ruff", Call(Invocation("ruff", folder=job.prefix), options))


def _is_default(use: Use) -> bool:
    return not use.call.invocation.source


def program_of(job: Job, use: Use) -> programs.FoundProgram:
    return programs.FoundProgram("ruff", programs.own_ruff()) if _is_default(use) else use.program(job)


def check(job: Job) -> Outcome:
    if not (linters := uses(job)):
        return Outcome(absent="python.linter is none")
    outcome = diagnostics.combined(partial(_check, job, use) for use in linters)
    return outcome._replace(findings=_without_parse_errors(job, outcome.findings))


def _check(job: Job, use: Use) -> Outcome:
    if not (paths := _files(job, use)):
        return Outcome()
    program = program_of(job, use)
    if program.path is None:
        return programs.lacking(job, "lint", program, 'python.linter = "none"')
    return Outcome(use.judged(job, _run(job, use, program.path, paths)))


def ruff_commands(job: Job, paths: list[str]) -> Iterator[tuple[list[str], str, list[str]]]:
    """For each way that ruff lints the project: the start of its command, its folder, and which of `paths` it takes."""
    for use in (each for each in uses(job) if each.name == "ruff"):
        if (program := program_of(job, use).path) and (covered := list(filter(use.call.covers, paths))):
            unsafe = ["--unfixable=F401"] if _is_default(use) else []  # An import may be there for its effects.
            start = [program, "check", *use.call.words, *unsafe, "--no-cache", "--force-exclude"]
            yield start, use.call.folder, _included(job, use, program, covered)


def _files(job: Job, use: Use) -> list[str]:
    """A file's findings can change without it when settings change, or, for ruff, when a package appears or goes."""
    changed = [path for path in job.touched or () if path.endswith(".py")] if job.change.mode == "diff" else []
    everything = use.name == "pylint" and bool(changed)  # It compares files with each other.
    if job.change.mode == "diff" and not _is_default(use) and (job.focus is None or use.name == "pylint"):
        packages = (path for path in changed if path.endswith("__init__.py") and _came_or_went(job, path))
        everything = everything or any(packages) or use.is_reconfigured(job)
    suffixes = (".py", ".pyi", ".ipynb") if use.name == "ruff" else (".py",)
    takes_scripts = use.name == "ruff" or use.call.invocation.takes_files
    scripts = job.scripts(usage.INTERPRETERS, everything=everything) if takes_scripts else []
    paths = list(filter(use.call.covers, [*job.sources(suffixes, everything=everything), *scripts]))
    named = (path for path in use.call.targets if job.tree.is_file(path) and not job.scope.is_excluded(path))
    paths += [
        path for path in named if path not in paths and (everything or job.changed is None or path in job.changed)
    ]
    if use.name == "ruff" or not paths:
        return paths
    is_excluded = _exclusion(job, use)
    return [path for path in paths if path in use.call.targets or not is_excluded(path.removeprefix(use.call.folder))]


def _came_or_went(job: Job, path: str) -> bool:
    return any((path in side.tree) != (path in job.change.head.tree) for side in job.change.bases)


def _exclusion(job: Job, use: Use) -> Callable[[str], bool]:
    """flake8 and pylint leave out a folder only while they walk, and not when a file in it is named."""
    values = settings.values(use.start(job), use.name, use.named_settings[:1])

    def listed(key: str) -> list[str]:
        given = use.call.values(f"--{key.replace('_', '-')}") or values.get(key) or []
        words = re.findall(
            r"[^\s,]+", re.sub(r"(?m)(?:^|\s)#.*", "", given if isinstance(given, str) else _lines(given))
        )
        return [word.removeprefix("./").rstrip("/") if "exclude" in key else word for word in words]

    def is_excluded(path: str) -> bool:
        parts = path.split("/")
        starts = ["/".join(parts[:end]) for end in range(1, len(parts) + 1)]
        if use.name == "flake8":
            return any(fnmatch(name, glob) for name in parts + starts for glob in globs)
        return not names.isdisjoint(parts) or _any_match(patterns, parts) or _any_match(paths, starts)

    globs, names = listed("exclude") + listed("extend_exclude"), set(listed("ignore"))
    patterns, paths = listed("ignore_patterns"), listed("ignore_paths")
    return is_excluded


def _lines(value: Any) -> str:
    return "\n".join(map(str, value)) if isinstance(value, list) else ""


def _any_match(patterns: list[str], names: list[str]) -> bool:
    try:
        return any(re.match(pattern, name) for pattern in patterns for name in names)
    except re.error:  # pylint says what is wrong with it.
        return False


def _included(job: Job, use: Use, ruff: str, paths: list[str]) -> list[str]:
    """ruff lints a file that is named even when `include` leaves it out, so it is asked what a walk would find."""
    if _is_default(use) or use.call.invocation.takes_files:
        return paths
    if not may_narrow(job, use.call) and all(path.endswith((".py", ".pyi")) for path in paths):
        return paths
    found = walked(job, use.call, ruff)
    return [path for path in paths if found is None or path in found]


def may_narrow(job: Job, call: Call) -> bool:
    """Whether ruff's settings may limit the files that this command finds in a folder."""
    named = Use("ruff", call).named_settings
    texts = [*map(str.encode, settings.texts(job, "ruff")), *(job.tree.get(at) or b"" for at in named)]
    return not call.invocation.takes_files and bool(re.search(rb"(?m)^\s*(?:include|extend)\s*=", b"\n".join(texts)))


def walked(job: Job, call: Call, ruff: str) -> set[str] | None:
    """The files that ruff finds for the command. None if it cannot tell."""
    start = Use("ruff", call).start(job)
    places = diagnostics.arguments(start, [each or "." for each in call.targets])
    done = start.run(Step("lint", (ruff, "check", *call.words, "--show-files", "--no-respect-gitignore", *places)))
    paths = (diagnostics.repository_path(start, line) for line in done.stdout.splitlines())
    return None if done.exit_code else set(filter(None, paths))


def _run(job: Job, use: Use, program: str, paths: list[str]) -> Iterator[Finding]:
    """ruff's excludes hold for the files that we name, and not for those that the project's command names."""
    argv = program, *use.subcommand, *use.call.words, *_OPTIONS[use.name]
    is_forced = use.name != "ruff" or "--force-exclude" in use.call.invocation.args
    named = [] if is_forced else [path for path in paths if path in use.call.targets]
    if named:
        yield from _lint(job, use, tuple(word for word in argv if word != "--force-exclude"), named)
    if others := [path for path in paths if path not in named]:
        yield from _lint(job, use, argv, others)


def _lint(job: Job, use: Use, argv: tuple[str, ...], paths: list[str]) -> Iterator[Finding]:
    start, python, program = use.start(job), environment.find(job), argv[0]
    if job.focus is not None and _needs_no_copy(job, use, paths):
        head = replace(start, side=job.change.head)
        for path, name in zip(paths, diagnostics.arguments(start, paths), strict=True):
            step = Step("lint", (*argv, f"--stdin-filename={name}", "-"))
            yield from _findings(head, use, head.start(step).finish(job.tree.read(path)))
        return
    env = python.variables(job) if python and use.name != "ruff" else {}
    names = diagnostics.arguments(start, _included(job, use, program, paths) if use.name == "ruff" else paths)
    for batch in diagnostics.batches(names):
        yield from _findings(start, use, start.run(Step("lint", (*argv, *batch), env)))


def _needs_no_copy(base: Job, use: Use, paths: list[str]) -> bool:
    """Copying a large base takes long. Where only texts differ, ruff can be given the old ones on the judged side."""
    head = base.change.head.tree
    if use.name != "ruff" or len(paths) > _MOST_PIPED:
        return False
    if any("\ufffd" in base.tree.read(path).decode(errors="replace") for path in paths):
        return False  # ruff refuses a piped text that is not UTF-8 in other words than such a file.
    # With its own settings, ruff also looks at which files exist, and at their modes.
    relevant = paths if _is_default(use) else differing(base.tree.entries(), head.entries())
    return all(
        path.endswith(_TEXTS) and base.tree.is_file(path) and path in head and head.mode(path) == base.tree.mode(path)
        for path in relevant
    )


def _findings(job: Job, use: Use, done: Completed) -> list[Finding]:
    failures = range(1, 32) if use.name == "pylint" else (1,)
    if done.exit_code and not (done.exit_code in failures and done.stdout):
        raise crashed(done)
    if not done.exit_code and job.focus is None:  # pylint passes with messages when its score is high enough.
        return []
    try:
        if use.name == "flake8":
            return list(diagnostics.from_lines(job, _RULE, _LINE, done.stdout))
        rows = json.loads(done.stdout[max(0, done.stdout.find("[")) :] or "[]")
        found = [each for row in rows for each in (_ruff if use.name == "ruff" else _pylint)(job, row)]
    except (ValueError, KeyError, TypeError):
        raise crashed(done) from None
    if not _is_default(use):
        return found
    return [each._replace(advisory=True, fix=None) if _is_opinion(job, each) else each for each in found]


def _ruff(job: Job, row: dict[str, Any]) -> Iterator[Finding]:
    place = row["filename"], row["location"]["row"], row["location"]["column"]
    fix = None
    if (offered := row.get("fix")) and offered.get("applicability") == "safe":
        edits = () if row.get("cell") else offered["edits"]
        ends = ((each["location"], each["end_location"], each["content"]) for each in edits)
        fix = tuple(Replacement(a["row"], a["column"], b["row"], b["column"], text or "") for a, b, text in ends)
    return diagnostics.located(job, _RULE, *place, row["code"] or "", row["message"], fix)


def _pylint(job: Job, row: dict[str, Any]) -> Iterator[Finding]:
    """What concerns several modules is put on the first of them. pylint puts it on whichever file it read last."""
    code, message, place = row["symbol"], row["message"], (row["path"], row["line"], row["column"])
    if code == "duplicate-code" and (copies := sorted(re.findall(r"(?m)^==(.+):\[(\d+):\d+\]$", message))):
        message = "Similar lines in " + " and ".join(f"`{_module_file(job, name) or name}`" for name, _ in copies)
        place = _module_file(job, copies[0][0]) or place[0], int(copies[0][1]) + 1, 1
    elif code == "cyclic-import" and (cycle := re.search(r"\((.+)\)", message)):
        names = cycle[1].split(" -> ")
        first = names.index(min(names))
        message = f"Cyclic import ({' -> '.join(names[first:] + names[:first])})"
        place = _module_file(job, min(names)) or place[0], 1, 1
    if row["type"] != "info":
        yield from diagnostics.located(job, _RULE, *place, code, message)


def _module_file(job: Job, module: str) -> str | None:
    ends = tuple(f"/{module.replace('.', '/')}{suffix}" for suffix in (".py", "/__init__.py"))
    found = min((path for path in job.tree if job.owns(path) and f"/{path}".endswith(ends)), key=len, default=None)
    return found and found.removeprefix(job.prefix)


def _is_opinion(job: Job, finding: Finding) -> bool:
    """An unused import may register something, or be there for other modules. One of the standard library does not.

    ruff does not read type comments, which use imports too.
    """
    if finding.key == "F401":
        module = "".join(re.findall(r"`(\w*)", finding.message)[:1])
        name = "".join(re.findall(r"(\w+)`", finding.message)[:1]).encode()
        if module not in sys.stdlib_module_names or name_of(finding.file) == "__init__.py":
            return True
        data = job.tree.get(finding.file) or b""
        return b"type:" in data and bool(re.search(rb"# *type:.*\b%b\b" % name, data))
    is_newer = "added in Python" in finding.message  # Code may guard a newer name, and tests need not run everywhere.
    return finding.key in _OPINIONS or (is_newer and (finding.key == "F821" or job.scope.is_test(finding.file)))


def _without_parse_errors(job: Job, findings: tuple[Finding, ...]) -> tuple[Finding, ...]:
    """The types gate reports a file that the project's Python cannot parse. Other faults of syntax stay."""
    suspects = sorted({each.file for each in findings if each.key in _SYNTAX_ERRORS and each.file.endswith(".py")})
    is_reported = job.focus is None and job.runs("types") and "types" not in job.config["commands"]
    broken = {each.file for each in types.syntax_errors(job, suspects)} if is_reported else set()
    return tuple(each for each in findings if not (each.key in _SYNTAX_ERRORS and each.file in broken))
