"""mypy, pyright, ty and pyrefly. Each checks the whole project, since an edit can break a file that it leaves alone."""

import json
import os
import re
import shutil
from collections.abc import Callable, Iterator
from dataclasses import astuple, replace
from pathlib import Path
from typing import Any

from scorecard.base.errors import ScError
from scorecard.base.model import Completed, Finding, Outcome, Step
from scorecard.job import Job, diagnostics
from scorecard.job.runner import crashed
from scorecard.packs.python import environment, settings
from scorecard.packs.python.environment import Environment
from scorecard.selection.inputs import digest

_RULE = "compile.error"
_KEPT_RESULTS = 4
_MYPY_LINE = re.compile(
    r"(?P<file>.+?)(?::(?P<line>\d+))?(?::(?P<column>\d+))?: error: (?P<message>.*?)(?:  \[(?P<code>[\w-]+)\])?"
)
_MYPY_OPTIONS = "--no-pretty --no-color-output --no-error-summary --show-column-numbers --hide-error-context".split()
_TY_LINE = re.compile(r"(?P<file>.+?):(?P<line>\d+):(?P<column>\d+): error\[(?P<code>[\w-]+)\] (?P<message>.*)")

Checker = Callable[[Job, Environment, str], list[Finding]]


def check(job: Job) -> Outcome:
    chosen = job.config["python.type_checker"]
    home, wanted = _configured(job) if chosen == "auto" else (job, [name for name in _CHECKERS if name == chosen])
    if not wanted or not (job.changed is None or any(_matters(path, wanted) for path in job.changed)):
        return Outcome()
    python = environment.require(job)
    for name in wanted:
        if program := settings.program(job, python, name):
            try:
                return _own(job, _remembered(job, home, python, name, program))
            except ScError as error:
                job.runner.require_time(name)
                if chosen != "auto" or Path(program).is_relative_to(python.prefix):
                    raise
                # One from PATH may lack the project's plugins, or be of another version.
                why = error.message.splitlines()[-1]
                return Outcome(absent=f"only syntax was checked: the {name} on PATH cannot check this project: {why}")
    if chosen != "auto":
        raise ScError(f"{chosen} is not installed", environment.install_hint(job, chosen))
    return Outcome(absent=f"only syntax was checked: {wanted[0]} is configured but not installed")


def _own(job: Job, findings: list[Finding]) -> Outcome:
    listed = job.change.paths if job.change.mode == "paths" else None
    return Outcome(tuple(each for each in findings if job.owns(each.file) and (listed is None or each.file in listed)))


def _configured(job: Job) -> tuple[Job, list[str]]:
    """The nearest analyzed folder with a type checker's settings: a workspace may have one set for all members."""
    while (
        not (wanted := [name for name in _CHECKERS if settings.configures(job, name)])
        and job.prefix != job.change.prefix
    ):
        job = replace(job, prefix=settings.parent(job.prefix), nested=())
    return job, wanted


def _matters(path: str, tools: list[str]) -> bool:
    return path.endswith((".py", ".pyi", "py.typed", ".lock")) or any(
        settings.is_settings(path, tool) for tool in tools
    )


def _remembered(job: Job, home: Job, python: Environment, name: str, program: str) -> list[Finding]:
    """A commit's result is the next commit's base, so the base is seldom checked again."""
    paths = sorted(path for path in job.tree if _matters(path, [name]))
    files = [f"{path} {job.tree.entry(path)}" for path in paths]
    key = digest(python.distributions, program, str(os.stat(program).st_mtime_ns), *job.config["scope.exclude"], *files)
    known = job.cache.load(f"types-{job.prefix}") or {}
    if job.focus is not None and key in known:
        return [Finding(*row) for row in known[key]]
    findings = _mypy(job, home, python, program) if name == "mypy" else _OTHERS[name](home, python, program)
    recent = [(old, rows) for old, rows in known.items() if old != key][1 - _KEPT_RESULTS :]
    if job.side.is_copy or all(map(job.lasting_id, paths)):
        job.cache.store(f"types-{job.prefix}", dict([*recent, (key, list(map(astuple, findings)))]))
    return findings


def _run(job: Job, python: Environment, *argv: str) -> Completed:
    return job.run(Step("compile", argv, python.variables(job)))


def _believed(done: Completed, findings: list[Finding], reported: bool) -> list[Finding]:
    """A failure with no error to show is a crash."""
    if done.exit_code not in (0, 1, 2) or (done.exit_code and not reported):
        raise crashed(done)
    return findings


def _mypy(job: Job, home: Job, python: Environment, program: str) -> list[Finding]:
    cache = job.cache.folder(f"mypy-{job.side.name}-{job.prefix}")
    if _has_hidden_edit(job):
        shutil.rmtree(cache, ignore_errors=True)
    interpreter = [] if python.has("mypy") else [f"--python-executable={python.python}"]
    argv = program, *_MYPY_OPTIONS, f"--cache-dir={cache}", *interpreter, *_mypy_targets(job, home)
    done = _run(home, python, *argv)
    if done.exit_code == 2 and not _MYPY_LINE.match(done.stdout):  # Its cache may be damaged.
        shutil.rmtree(cache, ignore_errors=True)
        done = _run(home, python, *argv)
    if done.exit_code == 2:  # It stopped at an error, and so cannot vouch for the rest.
        raise crashed(done, "Mend this, or set `files` in mypy's settings.")
    return _believed(
        done, list(diagnostics.from_lines(home, _RULE, _MYPY_LINE, done.stdout)), ": error: " in done.stdout
    )


def _mypy_targets(job: Job, home: Job) -> list[str]:
    if any(re.search(r"^\s*(?:files|packages|modules)\s*[=:]", text, re.M) for text in settings.texts(home, "mypy")):
        return []
    paths = [path.removeprefix(job.prefix) for path in job.sources((".py",), everything=True)]
    packages = {path.partition("/")[0] for path in paths if re.fullmatch(r"[^/]+/__init__\.py", path)}
    modules = [path for path in paths if "/" not in path and path != "setup.py"]
    names = ["src"] if any(path.startswith("src/") for path in paths) else sorted([*packages, *modules]) or ["."]
    return diagnostics.arguments(home, [job.prefix + name for name in names])


def _has_hidden_edit(job: Job) -> bool:
    """mypy takes a file of the same size, saved within the same second, for the one that it checked."""
    name, stamps = f"mypy-stamps-{job.side.name}-{job.prefix}", {}
    known = job.cache.load(name) or {}
    for path in job.tree:
        if path.endswith((".py", ".pyi")) and job.tree.is_file(path):
            status = os.stat(job.side.checkout() / path)
            stamps[path] = (int(status.st_mtime), status.st_size), job.tree.entry(path)
    job.cache.store(name, stamps)
    return any(
        path in known and known[path][0] == stamp and known[path][1] != entry for path, (stamp, entry) in stamps.items()
    )


def _pyright(job: Job, python: Environment, program: str) -> list[Finding]:
    done = _run(job, python, program, "--outputjson", "--pythonpath", python.python)
    errors = [row for row in _rows(done, "generalDiagnostics") if row["severity"] == "error"]

    def findings() -> Iterator[Finding]:
        for row in errors:
            start = row.get("range", {}).get("start", {"line": 0, "character": 0})
            place = row["file"], start["line"] + 1, start["character"] + 1
            yield from diagnostics.located(job, _RULE, *place, row.get("rule", ""), row["message"])

    return _believed(done, list(findings()), done.exit_code == 1)


def _ty(job: Job, python: Environment, program: str) -> list[Finding]:
    done = _run(job, python, program, "check", "--output-format=concise", "--color=never", f"--python={python.python}")
    return _believed(done, list(diagnostics.from_lines(job, _RULE, _TY_LINE, done.stdout)), done.exit_code == 1)


def _pyrefly(job: Job, python: Environment, program: str) -> list[Finding]:
    done = _run(job, python, program, "check", "--output-format=json", f"--python-interpreter-path={python.python}")
    errors = [row for row in _rows(done, "errors") if row.get("severity", "error") == "error"]
    places = ((row["path"], row["line"], row["column"], row["name"], row["description"]) for row in errors)
    return _believed(done, [each for place in places for each in diagnostics.located(job, _RULE, *place)], bool(errors))


def _rows(done: Completed, key: str) -> list[dict[str, Any]]:
    try:
        return list(json.loads(done.stdout[done.stdout.index("{") :])[key])
    except (ValueError, KeyError):
        raise crashed(done) from None


_OTHERS: dict[str, Checker] = {"pyright": _pyright, "basedpyright": _pyright, "ty": _ty, "pyrefly": _pyrefly}
_CHECKERS = ("mypy", *_OTHERS)
