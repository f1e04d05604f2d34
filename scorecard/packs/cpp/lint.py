"""The lint gate of a C or C++ project: clang-tidy, with the flags of the build."""

import json
import os
import re
from collections.abc import Iterator

from scorecard.base.model import Completed, Finding, Outcome, Step
from scorecard.base.paths import name_of
from scorecard.job import Job, building, diagnostics, learned, results
from scorecard.job.runner import crashed
from scorecard.packs.cpp import HEADERS, UNITS, cmake, make, project
from scorecard.packs.cpp.checks import built, starts

_LINE = re.compile(
    r"^(?P<file>.+?):(?P<line>\d+):(?P<column>\d+): (?:warning|error): (?P<message>.*) \[(?P<code>[\w.-]+)[^\]]*\]$",
    re.M,
)
# GCC's flags may mean nothing to Clang, and Clang's warnings are not the build's.
_OPTIONS = (
    "--quiet",
    "--extra-arg=-Wno-error",
    "--extra-arg=-Wno-unknown-warning-option",
    "--extra-arg=-Qunused-arguments",
)


def check(job: Job) -> Outcome:
    if not project.tidy_is_configured(job):
        return Outcome(absent="no .clang-tidy file")
    if not (wanted := _units(job)):
        return Outcome()
    if not job.runner.has(project.TIDY.name) and not project.uses_tidy(job):
        return Outcome(absent=f"clang-tidy is not installed. {project.TIDY.install}")
    if not job.runner.has(project.TIDY.name):
        return learned.lacks(job, "lint", project.TIDY.name, project.TIDY.install)
    build = building.once(job, built)
    if build.errors:
        return Outcome(absent="the build fails")
    job = build.job
    database = cmake.main_folder(job) if project.uses_cmake(job) else make.write_database(job)
    entries = results.read(database / "compile_commands.json", json.loads)
    compiled = {diagnostics.repository_path(job, entry["file"], entry["directory"]) for entry in entries}
    units = [str(job.side.checkout() / path) for path in sorted(wanted & compiled)]
    if not units:
        return Outcome(absent="the build compiles none of the files to lint")
    count = min(os.cpu_count() or 1, len(units))
    batches = [batch for first in range(count) for batch in diagnostics.batches(units[first::count])]
    steps = (
        Step("lint", ("clang-tidy", "-p", str(database), *_OPTIONS, *each), {}, project.TIDY.install)
        for each in batches
    )
    found = (finding for process in list(map(job.start, steps)) for finding in _findings(job, process.finish()))
    return Outcome(tuple({(each.file, each.line, each.column, each.key): each for each in found}.values()))


def _units(job: Job) -> set[str]:
    """A header is checked through the units that include it."""
    touched = job.touched
    if touched is None or any(project.is_build_file(path) or name_of(path) == ".clang-tidy" for path in touched):
        paths = set(job.sources(UNITS, everything=True))
    else:
        sources = [path for path in touched if path.endswith((*UNITS, *HEADERS))]
        paths = {*sources, *(project.including(job, sources) if sources else ())}
    own = (path for path in paths if path.endswith(UNITS) and not project.is_third_party(path))
    return {path for path in own if job.scope.is_source(job.tree, path)}


def _findings(job: Job, done: Completed) -> Iterator[Finding]:
    lines = list(_LINE.finditer(done.stdout))
    if (
        done.exit_code not in (0, 1)
        or (done.exit_code and not lines)
        or re.search("Error parsing|invalid conf", done.stderr)
    ):
        raise crashed(done)
    for line in lines:
        path = next(filter(None, (diagnostics.repository_path(job, line["file"], each) for each in starts(job))), None)
        if path:
            place = str(job.side.checkout() / path), int(line["line"]), int(line["column"])
            yield from diagnostics.located(job, "lint.failed", *place, line["code"], line["message"])
