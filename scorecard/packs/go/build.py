"""Building a Go module's packages, and reading the compiler's errors."""

import os
import re
import threading
from collections.abc import Collection
from contextlib import ExitStack

from scorecard.base.model import Completed, Finding, Outcome, Step
from scorecard.base.paths import folder_of
from scorecard.job import Job
from scorecard.job.building import compile_errors, once
from scorecard.job.diagnostics import failed
from scorecard.job.runner import crashed
from scorecard.packs.go.module import build_flags, load
from scorecard.packs.go.project import INSTALL_GO
from scorecard.selection.graph import AffectedUnits

ERROR = re.compile(
    r"^(?:vet: |\t)?(?P<file>[^\s#][^:\n]*\.(?:go|[chs]|cc|cpp)):(?P<line>\d+)(?::(?P<column>\d+))?: "
    r"(?P<message>.*(?:\n\t.*)*)",
    re.MULTILINE,
)
_UNAVAILABLE = re.compile(
    r'dial tcp|GOPROXY=off|: reading https?://|C compiler ".*" not found|no space left on device|signal: killed'
)
_LACKS_MAIN = re.compile(r"^# (\S+)\n(.*function main is undeclared)?", re.MULTILINE)

_compiling: dict[str, threading.Lock] = {}  # By a module's folder.


def go(job: Job, engine: str, *arguments: str) -> Completed:
    """For a command that compiles. Modules that share packages take turns, or each would compile them for itself."""
    locks = [_compiling.setdefault(folder, threading.Lock()) for folder in load(job).local_modules]
    with ExitStack() as held:
        with job.runner.waiting():
            for lock in locks:
                held.enter_context(lock)
        return job.run(Step(engine, ("go", *arguments), load(job).checking_env, INSTALL_GO))


def finish_first(job: Job) -> None:
    """A linter needs the same packages compiled. Started beside the build, it would compile them a second time."""
    if job.focus is None and job.runs("types") and job.config["commands.types"] is None:
        once(job, run)


def run(job: Job, known_to_build: Collection[str] = ()) -> Outcome:
    module = load(job)
    selection = AffectedUnits(job, "compile", module.packages, module.compiling)
    left = selection.units.difference(known_to_build)
    built = [package for package in left if module.files(package, "GoFiles", "CgoFiles", "InvalidGoFiles")]
    findings: tuple[Finding, ...] = ()
    if built:
        # Without -o, Go leaves a lone main package's program in the folder. Most of a link is for the debugger.
        options = "-o", os.devnull, *([] if "-ldflags" in module.settings else ["-ldflags=-w"]), *build_flags(job)
        done = go(job, "compile", "build", *options, *module.arguments(built))
        if done.exit_code:
            findings = errors(job, done, done.stderr) or _other_failure(job, done)
    selection.remember(selection.units, built if findings else ())
    return Outcome(findings)


def _other_failure(job: Job, done: Completed) -> tuple[Finding, ...]:
    blamed = _LACKS_MAIN.findall(done.stderr)
    if blamed and all(lacks_main and _only_holds_tests(job, package) for package, lacks_main in blamed):
        return ()
    return (failed(job, "compile.failed", done),)


def _only_holds_tests(job: Job, package: str) -> bool:
    """`go test` accepts a package `main` with no function `main`. One that had it at the base is a broken program."""
    module = load(job)
    folder = f"{module.folder(package)}/".lstrip("/")
    sources = (
        side.tree.get(path) or b""
        for side in job.change.bases
        for path in job.touched or ()
        if path.endswith(".go") and folder_of(path) == folder
    )
    return module.has_tests(package) and not any(b"\nfunc main(" in source for source in sources)


def errors(job: Job, done: Completed, output: str) -> tuple[Finding, ...]:
    """The compiler's errors. A build that the machine stopped is no verdict on the code."""
    if _UNAVAILABLE.search(output) or done.exit_code < 0:
        raise crashed(done, "Run `go mod download` and `go build ./...`, and mend what stops them.")
    return tuple(found for found in compile_errors(job, ERROR, output) if found.message != "too many errors")
