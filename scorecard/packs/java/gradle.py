"""One Gradle run. Only Gradle knows what a build script means, so an init script does the choosing."""

import json
import re
from pathlib import Path
from typing import Any

from scorecard.base.errors import ScError
from scorecard.base.files import relative
from scorecard.base.model import Completed, Finding
from scorecard.job import Job, results
from scorecard.job.building import compile_errors, failed, output
from scorecard.job.checkout.build import build_copy_of
from scorecard.job.runner import crashed
from scorecard.packs.java import jacoco, project
from scorecard.packs.java.build import CODE, Build, launch, read_reports
from scorecard.selection.modules import choose

_INIT = Path(__file__).with_name("scorecard.init.gradle")
_OPTIONS = ("--console=plain", "--continue", "--no-configuration-cache", "--no-configure-on-demand")
_ERRORS = (
    re.compile(r"^(?P<file>\S[^\n]*?\.java):(?P<line>\d+): error: (?P<message>.*)(?:\n.*\n(?P<caret> *)\^)?", re.M),
    re.compile(
        r"^e: (?:file://)?(?P<file>.+?\.kts?): ?\(?(?P<line>\d+)[:,] ?(?P<column>\d+)\)?:? (?P<message>.*)", re.M
    ),
    re.compile(r"file '(?P<file>.+)' line: (?P<line>\d+)\n+\* What went wrong:\n(?P<message>.*(?:\n>.*)*)"),
)
_WENT_WRONG = re.compile(r"^\* What went wrong:\n((?:.+\n)+)", re.M)
_NOT_THE_CODE = re.compile(
    r"Could not (?:GET|HEAD|get resource)|offline mode|[Tt]oolchain|Java installation|Unsupported class file"
    r"|invalid (?:target|source) release|SDK location|OutOfMemoryError|Unknown command-line option|Task '.*' not found"
)


def prepare(job: Job) -> None:
    """Gradle tracks what each task made, but not what a task that is gone left behind."""
    copy = build_copy_of(job)
    sound = all("/src/" in f"/{path}" for path in copy.moved(project.inputs(job)))
    copy.update(keep=lambda path: sound and f"/{path}".endswith(("/build/", "/.gradle/")))


def run(job: Job, *, tests: bool, whole: bool) -> Build:
    """Here the build is one unit, which runs whole after a failure. Otherwise Gradle is told the changed sources."""
    sources: list[str] = []

    def reaching(path: str) -> tuple[()] | None:
        if "/src/" not in f"/{path}" and not path.endswith(CODE):
            return None
        sources.append(path)
        return ()

    selection = choose(job, "tests" if tests else "compile", ["build"], reaching, CODE, project.SCRIPTS)
    if whole or selection.units or sources:
        build = _run(job, tests, None if whole or selection.units else sources)
        build.reason = selection.reason if selection.units else build.reason
    else:
        build = Build(job, reason=selection.reason, is_whole=False)
    selection.remember(["build"], ["build"] if build.errors or build.failures else ())
    return build


def _run(job: Job, tests: bool, changed: list[str] | None) -> Build:
    folder, root = job.cache.temporary(), job.side.checkout()
    measures = tests and jacoco.is_wanted(job)
    jars = {f"org.jacoco:{each[0]}:{jacoco.VERSION}:{each[1]}": each for each in (jacoco.AGENT, jacoco.CLI) if measures}
    task = {
        "changed": changed and [str(root / path) for path in changed],
        "jars": {name: str(jacoco.jar(job, artifact)) for name, artifact in jars.items()},
        "agent": jacoco.agent_option(job) if measures else None,
        "answer": str(folder / "answer.json"),
    }
    (folder / "task.json").write_text(json.dumps(task))
    arguments = [*_OPTIONS, "-I", str(_INIT), "testClasses", *(["test", *job.test_args] if tests else [])]
    with build_copy_of(job).building():
        env = {"SC_GRADLE_TASK": str(folder / "task.json")}
        done = launch(job, "tests" if tests else "compile", project.GRADLE, arguments, env)
    if done.exit_code and not (folder / "answer.json").exists():
        return Build(job, _errors(job, done, _WENT_WRONG.findall(output(done))))
    build = _read(job, done, results.read(folder / "answer.json", json.loads))
    if measures and not jacoco.is_at_hand(job):
        build.no_jacoco = ScError("the build's repositories do not have JaCoCo", jacoco.FETCH)
    return build


def _read(job: Job, done: Completed, answer: dict[str, Any]) -> Build:
    projects = {_folder(job, each["folder"]): each for each in answer["projects"]}
    build = Build(job, modules=list(projects), is_whole=all(each["changed"] for each in projects.values()))
    build.measured = {name: list(map(Path, each["classes"])) for name, each in projects.items() if each["changed"]}
    build.reason = _reason(job, answer, build.is_whole)
    build.tested = {name for name, each in projects.items() if each["tested"]}
    for task, folder in answer["tests"].items():
        start = [project.wrapper(job) or "gradle", task, "--tests"]
        read_reports(build, sorted(Path(folder).glob("TEST-*.xml")), lambda _, *test: [*start, _filter(*test)])  # noqa: B023
    if done.exit_code:
        causes = _WENT_WRONG.findall(output(done))
        others = [cause for cause in causes if not any(f"task '{task}'" in cause for task in answer["tests"])]
        if others or not causes:
            build.errors = _errors(job, done, others)
        elif not build.failures:
            _refuse_environment(causes)
            build.failures.append(failed(job, "test.failed", done, causes[0]))
    return build


def _folder(job: Job, full: str) -> str:
    return f"{relative(full, job.side.checkout())}/".removeprefix("./")


def _filter(suite: str, method: str) -> str:
    """Gradle's reports give a test's display name, which is not always its method."""
    return f"{suite}.{method}" if method.isidentifier() else suite


def _reason(job: Job, answer: dict[str, Any], is_whole: bool) -> str:
    if answer["unknown"]:
        return f"the whole suite: {relative(answer['unknown'], job.folder)} may affect any module"
    if is_whole:
        return "the whole suite"
    return f"the change affects {answer['affected']} of {len(answer['projects'])} modules"


def _errors(job: Job, done: Completed, causes: list[str]) -> tuple[Finding, ...]:
    _refuse_environment(causes)
    for pattern in _ERRORS:
        if located := compile_errors(job, pattern, output(done)):
            return located
    if not causes:
        raise crashed(done)
    return (failed(job, "compile.failed", done, causes[0]),)


def _refuse_environment(causes: list[str]) -> None:
    for cause in filter(_NOT_THE_CODE.search, causes):
        raise ScError(f"Gradle could not build: {cause.strip()[:600]}", "Run `gradle test` yourself, and mend it.")
