"""Building a Go module's packages, and reading the compiler's errors."""

import os
import re
from collections.abc import Collection

from scorecard.base.model import Completed, Finding, Outcome
from scorecard.job import Job
from scorecard.job.building import compile_errors, once
from scorecard.job.diagnostics import failed
from scorecard.job.runner import crashed
from scorecard.packs.go.module import build_flags, go, load
from scorecard.selection.graph import AffectedUnits

ERROR = re.compile(
    r"^(?:vet: |\t)?(?P<file>[^\s#][^:\n]*\.(?:go|[chs]|cc|cpp)):(?P<line>\d+)(?::(?P<column>\d+))?: "
    r"(?P<message>.*(?:\n\t.*)*)",
    re.MULTILINE,
)
_UNAVAILABLE = re.compile(
    r'dial tcp|GOPROXY=off|: reading https?://|C compiler ".*" not found|no space left on device|signal: killed'
)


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
            findings = errors(job, done, done.stderr) or (failed(job, "compile.failed", done),)
    selection.remember(selection.units, built if findings else ())
    return Outcome(findings)


def errors(job: Job, done: Completed, output: str) -> tuple[Finding, ...]:
    """The compiler's errors. A build that the machine stopped is no verdict on the code."""
    if _UNAVAILABLE.search(output) or done.exit_code < 0:
        raise crashed(done, "Run `go mod download` and `go build ./...`, and mend what stops them.")
    return tuple(found for found in compile_errors(job, ERROR, output) if found.message != "too many errors")
