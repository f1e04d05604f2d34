"""One Maven run that compiles and tests the modules that a change can affect."""

import posixpath
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from scorecard.base.errors import ScError
from scorecard.base.files import text_of
from scorecard.base.model import Completed, Finding
from scorecard.base.text import line_at
from scorecard.job import Job
from scorecard.job.building import compile_errors, failed, output, reach
from scorecard.job.checkout.build import build_copy_of, found_in
from scorecard.job.diagnostics import always_new
from scorecard.job.runner import crashed
from scorecard.packs.java import jacoco, project
from scorecard.packs.java.build import CODE, Build, launch, read_reports
from scorecard.packs.java.poms import Pom, Reactor
from scorecard.selection.graph import own_files
from scorecard.selection.modules import choose

_ERROR = re.compile(
    r"^\[(?:ERROR|FATAL)\] (?:file://)?(?P<file>[^\n]+?\.\w+): ?[\[(]?(?P<line>\d+)(?:[,:] ?(?P<column>\d+))?[\])]?:? "
    r"(?P<message>.*(?:\n  +(?:symbol|location|required|found|reason):.*)*)",
    re.M,
)
_BROKEN_POM = re.compile(
    r"^\[(?:ERROR|FATAL)\] +(?P<message>.+?) @ (?:\S+, )?(?P<file>.+\.xml), line (?P<line>\d+), column (?P<column>\d+)",
    re.M,
)
_NOT_XML = re.compile(
    r"Non-parseable POM (?P<file>.+?\.xml): (?P<message>.+?)(?: \(position: .*)?"
    r" @ line (?P<line>\d+), column (?P<column>\d+)"
)
_GOAL = re.compile(r"^(?:\[ERROR\] )+(Failed to execute goal .*|Some problems were .*\n.*)", re.M)
_NOT_THE_CODE = re.compile(
    r"Could not transfer|in offline mode|No compiler is provided|invalid (?:target|source) release|toolchain"
    r"|release version \d+ not supported|Unknown lifecycle phase|Could not find the selected project|OutOfMemoryError"
)
_TEST_GOAL = re.compile(r"goal \S*(?:surefire|scalatest)\S*")
_COPY = "org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy"
_EXCLUDES = "scorecard-excludes.txt"
_MOST_FILES_OF_A_SHORT_RUN = 500
_SETTINGS = ("pom.xml", ".mvn/maven.config", ".mvn/jvm.config")
_NEEDS_ITS_JVM = re.compile(r"forkCount\W+0|forkMode\W+never|-XX:\W?Tiered")


def prepare(job: Job) -> None:
    """Maven leaves a deleted class or resource in target/, so only a module whose inputs stood still keeps it."""
    copy, reactor = build_copy_of(job), Reactor(job.tree, job.prefix)
    reached = [reactor.reaching(path) for path in copy.moved(project.inputs(job))]
    sound = [folder for folder in reactor.modules if all(each is not None and folder not in each for each in reached)]
    copy.update(keep={f"{folder}target/" for folder in sound}.__contains__)


def run(job: Job, *, tests: bool, whole: bool) -> Build:
    reactor = Reactor(job.tree, job.prefix)
    selection = choose(job, "tests" if tests else "compile", reactor.modules, reactor.reaching, CODE, ("pom.xml",))
    # Maven refuses to be given a module of a profile that is off.
    chosen = set(reactor.modules) if whole or selection.units & reactor.optional else selection.units
    build = Build(job, reason=selection.reason, is_whole=chosen == set(reactor.modules), modules=list(reactor.modules))
    build.tested = chosen
    if job.focus is None and not any(path.endswith("pom.xml") for path in job.touched or ()):
        build.apart = reactor.modules.keys() - reach(chosen, reactor.uses)
    build.errors = tuple(_installed_siblings(job, reactor))
    if not build.errors and (chosen or build.is_whole):
        _build(build, reactor, chosen, tests)
    selection.remember(chosen, chosen if build.errors or build.failures else ())
    return build


def _build(build: Build, reactor: Reactor, chosen: set[str], tests: bool) -> None:
    job = build.job
    options = ["-fae", "-Djacoco.skip=true", "-Dmaven.build.cache.enabled=false", *job.test_args]
    if not build.is_whole:
        needed = sorted(reach(chosen, reactor.uses) - reactor.optional)
        options += ["-am", "-pl", ",".join(posixpath.relpath(folder or ".", job.prefix or ".") for folder in needed)]
    if tests:
        _test(build, reactor, chosen, options)
    if not build.errors and not (tests and build.is_finished):  # Maven skips the modules after a failing test.
        build.errors = _errors(job, _maven(job, "compile", [*options, "test-compile"]))


def _maven(job: Job, engine: str, arguments: Sequence[str]) -> Completed:
    env = project.short_run_env(job) if _is_short(job) else {}
    with build_copy_of(job).building():
        return launch(job, engine, project.MAVEN, ["-B", *arguments], env)


def _is_short(job: Job) -> bool:
    """Whether Maven's own JVM only builds a small Java project. Tests must run in a JVM like the user's."""
    code = own_files(job, CODE)
    settings = (text_of(job.tree.get(path) or b"") for path in own_files(job, _SETTINGS))
    is_small = len(code) <= _MOST_FILES_OF_A_SHORT_RUN and all(path.endswith(".java") for path in code)
    return is_small and not any(map(_NEEDS_ITS_JVM.search, (*settings, *job.test_args)))


def _test(build: Build, reactor: Reactor, chosen: set[str], options: list[str]) -> None:
    job = build.job
    for report in _reports(job, reactor):
        report.unlink()
    done = _maven(job, "tests", [*options, *_only(job, reactor, chosen), *_with_agent(build), "test"])
    read_reports(build, _reports(job, reactor), lambda *test: _rerun(job, reactor, *test))
    goals = _GOAL.findall(output(done)) if done.exit_code else []
    if done.exit_code and not (goals and all(map(_TEST_GOAL.search, goals))):
        build.errors = _errors(job, done)
    elif done.exit_code and not build.failures:
        _refuse_environment(done, goals)
        build.failures.append(failed(job, "test.failed", done, _stopped(done) or goals[0]))
    build.is_finished = not (done.exit_code and re.search(r"^\[INFO\] .* \.* ?SKIPPED$", output(done), re.M))
    build.measured = {folder: [job.side.checkout() / folder / "target" / "classes"] for folder in chosen}


def _stopped(done: Completed) -> str:
    return "\n".join(dict.fromkeys(re.findall(r"^\[ERROR\] (The forked VM.*|Crashed tests:\n.*)", output(done), re.M)))


def _only(job: Job, reactor: Reactor, chosen: set[str]) -> list[str]:
    """Build the modules that the chosen ones need, without their tests. Maven expands the path for each module.

    Where Surefire is too old for this, or a POM sets its own list, those tests simply run.
    """
    if len(chosen) == len(reactor.modules) or any("failIfNoTests" in pom.text for pom in reactor.modules.values()):
        return []
    for folder in reactor.modules:
        target = job.side.checkout() / folder / "target"
        target.mkdir(exist_ok=True)
        (target / _EXCLUDES).write_text("" if folder in chosen else "**/*\n")
    return [f"-Dsurefire.excludesFile=${{project.basedir}}/target/{_EXCLUDES}"]


def _with_agent(build: Build) -> list[str]:
    """Surefire hands its debug option to the test JVM as it is, even where a POM fixes argLine."""
    job = build.job
    if not jacoco.is_wanted(job):
        return []
    for artifact in (jacoco.AGENT, jacoco.CLI):
        if not (jar := jacoco.jar(job, artifact)).is_file():
            name = f"org.jacoco:{artifact[0]}:{jacoco.VERSION}:jar:{artifact[1]}"
            _maven(job, "coverage", ["-q", "-N", _COPY, f"-Dartifact={name}", f"-DoutputDirectory={jar.parent}"])
    if not jacoco.is_at_hand(job):
        build.no_jacoco = ScError("Maven could not fetch JaCoCo", jacoco.FETCH)
        return []
    return [f'-Dmaven.surefire.debug="{jacoco.agent_option(job)}"']


def _reports(job: Job, reactor: Reactor) -> list[Path]:
    root = job.side.checkout()
    tops = {job.prefix, *(folder for folder in reactor.modules if not folder.startswith(job.prefix))}
    files = (file for top in tops for file in found_in(root / top, ".xml", ("node_modules", "classes", "test-classes")))
    return [file for file in files if file.name.startswith("TEST-") and not build_copy_of(job).holds(file)]


def _rerun(job: Job, reactor: Reactor, report: Path, suite: str, method: str) -> list[str]:
    command = [project.wrapper(job) or "mvn", "test", f"-Dtest={suite}#{method}" if method else f"-Dtest={suite}"]
    module = reactor.owner(report.relative_to(job.side.checkout()).as_posix())
    if module is None or module == job.prefix:
        return command
    place = posixpath.relpath(module or ".", job.prefix or ".")
    return [*command, "-pl", place, "-am", "-Dsurefire.failIfNoSpecifiedTests=false", "-DfailIfNoTests=false"]


def _errors(job: Job, done: Completed) -> tuple[Finding, ...]:
    if not done.exit_code:
        return ()
    text = output(done)
    goals = [goal for goal in _GOAL.findall(text) if not _TEST_GOAL.search(goal)]
    _refuse_environment(done, goals)
    modules = [str(job.side.checkout() / folder) for folder in Reactor(job.tree, job.prefix).modules] or [""]
    for pattern in (_ERROR, _NOT_XML, _BROKEN_POM):
        if located := compile_errors(job, pattern, text, modules):
            return _once_a_line(located) if any("checkstyle" in goal for goal in goals) else located
    if not goals:
        raise crashed(done)
    return (failed(job, "compile.failed", done, goals[0]),)


def _once_a_line(findings: tuple[Finding, ...]) -> tuple[Finding, ...]:
    """Checkstyle prints each violation twice, in two forms."""
    return tuple({(each.file, each.line): each for each in findings}.values())


def _refuse_environment(done: Completed, goals: list[str]) -> None:
    for goal in filter(_NOT_THE_CODE.search, goals):
        raise ScError(f"Maven could not build: {goal[:600]}", f"Run `{done.command}` yourself, and mend it.")


def _installed_siblings(job: Job, reactor: Reactor) -> Iterator[Finding]:
    """A module that the build does not hold may still be found, but only here: `mvn install` once left it."""
    built = {_coordinates(pom) for pom in reactor.modules.values()}
    before = [Reactor(side.tree, job.prefix) for side in job.change.bases if len(side.tree)]
    own = {_coordinates(pom)[:2] for each in (reactor, *before) for pom in each.modules.values()}
    for pom in reactor.modules.values():
        for used in (*pom.root.iterfind("dependencies/dependency"), *pom.root.iterfind("parent")):
            group, name, version = (
                pom.expanded(used.findtext(part, "").strip()) for part in ("groupId", "artifactId", "version")
            )
            version = version or pom.managed_version(name)
            if (group, name) in own and (group, name, version) not in built and _is_installed(group, name, version):
                message = f"{name} {version} is not a module of this build, and exists only in your ~/.m2"
                line = line_at(pom.text, max(pom.text.rfind(f">{name}<"), 0))
                action = "List the module in <modules>, and depend on the version that it has."
                yield always_new(job, Finding("compile.error", pom.path, message, line, action=action))


def _coordinates(pom: Pom) -> tuple[str, ...]:
    return tuple(pom.expanded(f"${{project.{part}}}") for part in ("groupId", "artifactId", "version"))


def _is_installed(group: str, name: str, version: str) -> bool:
    """Maven notes which repository each file came from, and none for one that was installed."""
    origins = jacoco.repository().joinpath(*group.split("."), name, version, "_remote.repositories")
    return bool(version) and origins.is_file() and b".pom>=" in origins.read_bytes()
