"""What Maven and Gradle builds have in common: starting one, and reading what it leaves."""

import os
import re
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from scorecard.base.errors import ScError
from scorecard.base.model import Completed, Finding, Step
from scorecard.formats import junit
from scorecard.formats.junit import Case
from scorecard.job import Job, results
from scorecard.job.building import output
from scorecard.job.checkout.build import BuildCopy, folders_named
from scorecard.job.pack import Tool
from scorecard.packs.java import project

CODE = (".java", ".kt", ".groovy", ".scala")

_STARTED = re.compile(r"BUILD FAIL|Scanning for projects")


@dataclass
class Build:
    """One run of the build tool. `job` is in the build copy."""

    job: Job
    errors: tuple[Finding, ...] = ()
    failures: list[Finding] = field(default_factory=list)
    cases: list[Case] = field(default_factory=list)
    reason: str = ""
    is_whole: bool = True  # Whether every module's tests were asked for.
    is_finished: bool = True  # Whether every test that was asked for got to run.
    measured: dict[str, list[Path]] = field(default_factory=dict)  # Class folders of each module whose users all ran.
    modules: Sequence[str] = ()
    tested: Collection[str] = ()  # The modules whose tests were asked for.
    apart: Collection[str] = ()  # Modules that none of the chosen tests can reach, now or at the base.
    no_jacoco: ScError | None = None


def in_build_copy(job: Job) -> Job:
    is_product = folders_named(job, r"target|build|out|bin|node|node_modules", ("pom.xml", *project.SCRIPTS))
    on_disk = re.compile(r"\.class$|(?:^|/)build/$")  # A Gradle module needs no script of its own.
    return replace(job, side=BuildCopy(job, lambda path: is_product(path) or bool(on_disk.search(path))))


def launch(job: Job, engine: str, tool: Tool, arguments: Sequence[str], env: dict[str, str]) -> Completed:
    """The wrapper comes first. One that cannot fetch its distribution gives way to the installed tool."""
    if wrapper := project.wrapper(job):
        (job.folder / wrapper).chmod(0o755)
        done = job.run(Step(engine, (wrapper, *arguments), env, tool.install))
        if not done.exit_code or _STARTED.search(output(done)) or not job.runner.has(tool.name):
            return done
    return job.run(Step(engine, (tool.name, *arguments), env, tool.install))


def java(job: Job) -> str:
    home = job.runner.env.get("JAVA_HOME")
    return os.path.join(home, "bin", "java") if home else "java"


def read_reports(build: Build, reports: Iterable[Path], rerun: Callable[[Path, str, str], list[str]]) -> None:
    """`rerun` takes a report, a class and a method."""
    job = build.job
    for report in reports:
        cases = results.read(report, junit.parse)
        build.cases += cases
        for case in (case for case in cases if case.status == "failed"):
            command = rerun(report, case.suite, re.split(r"[(\[{]", case.name)[0])
            build.failures.append(results.failure(job, case._replace(file=_file_of(job, case, report)), command))


def _file_of(job: Job, case: Case, report: Path) -> str:
    """The test's own file if the trace passes through it, else the outermost test code that it names."""
    framed = re.findall(r"\bat (?:\S*/)?((?:\w+\.)*)[\w$]+\.[^.(\n]+\((\w+\.\w+):\d+\)", case.detail)
    traced = [package.replace(".", "/") + name for package, name in reversed(framed)]
    own = case.suite.partition("$")[0].replace(".", "/")
    owns = [own + suffix for suffix in CODE]
    tests = [path for path in job.tree if path.endswith(CODE)]
    for name in [*(name for name in traced if name in owns), *traced, *owns]:
        fits = [
            str(job.side.checkout() / path)
            for path in tests
            if f"/{path}".endswith(f"/{name}") and (name in owns or job.scope.is_test(path))
        ]
        if fits:  # Modules may have tests of one name.
            return max(fits, key=lambda file: len(os.path.commonpath([file, report])))
    return ""
