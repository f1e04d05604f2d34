"""The lint gate of a Python project: its own linters, or ruff's correctness rules."""

import json
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

from scorecard.base.errors import ScError
from scorecard.base.model import Completed, Finding, Outcome, Step
from scorecard.git.tree import differing
from scorecard.job import Job, diagnostics
from scorecard.job.runner import crashed
from scorecard.packs.python import environment, settings

_LINE = re.compile(r"(?P<file>.+?):(?P<line>\d+):(?P<column>\d+): (?P<code>[\w-]+) (?P<message>.*)")
_SYNTAX_ERRORS = ("", "invalid-syntax", "E999", "syntax-error")  # The types gate reports these.
_TEXTS = (".py", ".pyi", ".md", ".rst", ".txt")
_MOST_PIPED = 10  # Each is a process.


def _read_ruff(job: Job, done: Completed) -> Iterator[Finding]:
    for row in json.loads(done.stdout or "[]"):
        place = row["filename"], row["location"]["row"], row["location"]["column"]
        yield from diagnostics.located(job, "lint.failed", *place, row["code"] or "", row["message"])


def _read_lines(job: Job, done: Completed) -> Iterator[Finding]:
    return diagnostics.from_lines(job, "lint.failed", _LINE, done.stdout)


@dataclass(frozen=True)
class Linter:
    name: str
    options: tuple[str, ...]
    read: Callable[[Job, Completed], Iterator[Finding]]
    gave_verdict: Callable[[Completed], bool]
    crosses_files: bool = False


_RUFF_OPTIONS = ("check", "--no-fix", "--no-fix-only", "--no-cache", "--force-exclude", "--output-format=json")
_RUFF = Linter("ruff", _RUFF_OPTIONS, _read_ruff, lambda done: done.exit_code in (0, 1))
_DEFAULT = Linter("ruff", (*_RUFF_OPTIONS, "--isolated", "--select=E9,F"), _read_ruff, _RUFF.gave_verdict)
_LINTERS = (
    _RUFF,
    Linter(
        "flake8",
        ("--color=never", "--format=%(path)s:%(row)d:%(col)d: %(code)s %(text)s"),
        _read_lines,
        lambda done: done.exit_code == 0 or (done.exit_code == 1 and bool(done.stdout)),
    ),
    Linter(
        "pylint",
        ("--persistent=n", "--output-format=text", "--msg-template={path}:{line}:{column}: {symbol} {msg}"),
        _read_lines,
        lambda done: done.exit_code == 0 or (0 < done.exit_code < 32 and bool(done.stdout)),
        crosses_files=True,
    ),
)


def check(job: Job) -> Outcome:
    chosen = job.config["python.linter"]
    if chosen == "none":
        return Outcome(absent="python.linter is none")
    wanted = [
        each for each in _LINTERS if each.name == chosen or (chosen == "auto" and settings.configures(job, each.name))
    ]
    if not any(_files(job, linter) for linter in wanted or [_DEFAULT]):
        return Outcome()
    programs = {linter: _program(job, linter.name) for linter in wanted}
    missing = [linter.name for linter, program in programs.items() if program is None]
    if missing and chosen != "auto":
        raise ScError(f"{chosen} is not installed", environment.install_hint(job, chosen))
    usable = {linter: program for linter, program in programs.items() if program} or {_DEFAULT: _own_ruff()}
    findings = tuple(finding for linter, program in usable.items() for finding in _run(job, linter, program))
    return Outcome(findings, absent=f"{missing[0]} is configured but not installed" if missing else None)


def _program(job: Job, name: str) -> str | None:
    return settings.program(job, environment.find(job), name) or (_own_ruff() if name == "ruff" else None)


def _own_ruff() -> str:
    from ruff.__main__ import find_ruff_bin  # type: ignore[import-untyped,unused-ignore]

    return str(find_ruff_bin())


def _files(job: Job, linter: Linter) -> list[str]:
    """A file's findings can change without it when settings change, or, for ruff, when a package appears or goes."""
    changed = [path for path in job.changed or () if path.startswith(job.prefix) or "/" not in path]
    reconfigured = linter is not _DEFAULT and any(
        settings.is_settings(path, linter.name) or (path.endswith("__init__.py") and _came_or_went(job, path))
        for path in changed
    )
    spreads = linter.crosses_files and any(path.endswith(".py") for path in changed)
    everything = (reconfigured or spreads) and job.change.mode == "diff"
    return job.sources((".py", ".pyi", ".ipynb") if linter is _RUFF else (".py",), everything=everything)


def _came_or_went(job: Job, path: str) -> bool:
    return any((path in side.tree) != (path in job.change.head.tree) for side in job.change.bases)


def _run(job: Job, linter: Linter, program: str) -> Iterator[Finding]:
    python = environment.find(job)
    env = python.variables(job) if python and linter.name != "ruff" else {}
    paths = _not_excluded(job, linter, _files(job, linter))
    if job.focus is not None and _needs_no_copy(job, linter, paths):
        head = replace(job, side=job.change.head)
        for path, name in zip(paths, diagnostics.arguments(job, paths), strict=True):
            step = Step("lint", (program, *linter.options, f"--stdin-filename={name}", "-"))
            yield from _findings(head, linter, head.start(step).finish(job.tree.read(path)))
        return
    for batch in diagnostics.batches(diagnostics.arguments(job, paths)):
        yield from _findings(job, linter, job.run(Step("lint", (program, *linter.options, *batch), env)))


def _needs_no_copy(base: Job, linter: Linter, paths: list[str]) -> bool:
    """Copying a large base takes long. Where only texts differ, ruff can be given the old ones on the judged side."""
    head = base.change.head.tree
    if linter.name != "ruff" or len(paths) > _MOST_PIPED:
        return False
    # With its own settings, ruff also looks at which files exist, and at their modes.
    relevant = paths if linter is _DEFAULT else differing(base.tree.entries(), head.entries())
    return all(
        path.endswith(_TEXTS) and base.tree.is_file(path) and path in head and head.mode(path) == base.tree.mode(path)
        for path in relevant
    )


def _findings(job: Job, linter: Linter, done: Completed) -> Iterator[Finding]:
    if not linter.gave_verdict(done):
        raise crashed(done)
    try:
        yield from (finding for finding in linter.read(job, done) if finding.key not in _SYNTAX_ERRORS)
    except (ValueError, KeyError, TypeError):
        raise crashed(done) from None


def _not_excluded(job: Job, linter: Linter, paths: list[str]) -> list[str]:
    """flake8 applies a folder's exclusion only while it walks, and not to a file that is named."""
    if linter.name != "flake8":
        return paths
    from fnmatch import fnmatch

    lists = re.findall(
        r"^(?:extend[-_])?exclude\s*[=:](.*(?:\n[ \t]+.*)*)", "\n".join(settings.texts(job, "flake8")), re.M
    )
    patterns = [
        word.removeprefix("./").rstrip("/") for word in re.findall(r"[^\s,]+", re.sub("#.*", "", "\n".join(lists)))
    ]

    def is_excluded(path: str) -> bool:
        parts = path.removeprefix(job.prefix).split("/")
        names = [*parts, *("/".join(parts[:end]) for end in range(2, len(parts) + 1))]
        return any(fnmatch(name, pattern) for name in names for pattern in patterns)

    return [path for path in paths if not is_excluded(path)]
