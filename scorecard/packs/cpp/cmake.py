"""A CMake build outside the source tree, and its tests by CTest."""

import json
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from scorecard.base.documentation import is_documentation
from scorecard.base.errors import ScError
from scorecard.base.model import Completed, Finding, Step
from scorecard.base.paths import join, name_of
from scorecard.formats import junit
from scorecard.formats.junit import Case
from scorecard.git.layout import Layout
from scorecard.job import Job, results
from scorecard.job.building import compile_errors, failed, output
from scorecard.job.checkout.build import build_copy_of, found_in
from scorecard.job.checkout.copies import remove
from scorecard.job.runner import crashed
from scorecard.packs.cpp import HEADERS, UNITS, project
from scorecard.packs.cpp.messages import at_failing_line

# Read after each project(), since a project may overwrite CMAKE_C_FLAGS. -g1 lets the linker name lines.
_COVERAGE = """\
if(NOT MSVC)
  add_compile_options("$<$<COMPILE_LANGUAGE:C,CXX>:--coverage;-g1>")
  add_link_options(--coverage)
endif()
"""
_ERROR = re.compile(r"^CMake Error at (?P<file>.+?):(?P<line>\d+)(?: \(\w+\))?:\n(?P<message>(?: +.*\n)+)", re.M)
_NOT_THE_CODE = re.compile(
    r"Could NOT find|Could not find a package|No CMAKE_\w+_COMPILER|unable to find a build program"
    r"|or higher is required|Compatibility with CMake <|is not able to compile"
    r"|[Ff]ailed to (?:clone|download)|download failed|step for \S+ failed"
)
_OWN_STEP = re.compile(r"add_custom_command|file\s*\(\s*COPY", re.I)
_TESTS = re.compile(r"(?:(?:unit[-_]?)?tests?|testing|spec)/", re.I)
_STANDS_ALONE = (r"^\s*project\s*\(", r"enable_testing|add_test|\bCTest\b|_discover_tests", r"(?<!\.)\.\.(?!\.)")
_TEST_OPTION = re.compile(r"^\s*(?:cmake_dependent_)?option\s*\(\s*(\w+)", re.I | re.M)
_TURNS_TESTS_ON = re.compile(r"(?:(?:\w+_)?(?:BUILD|ENABLE|WITH)_|[A-Z\d]+_)?(?:UNIT_?)?TEST(?:S|ING)?", re.I)


_MAIN = "main"


def folder(job: Job) -> Path:
    """It holds the project's build, and one for each folder of tests that is built apart."""
    return build_copy_of(job).own / "builds"


def main_folder(job: Job) -> Path:
    return folder(job) / _MAIN


def prepare(job: Job) -> None:
    drop_stale(job)
    build_copy_of(job).update(keep=lambda _: False)


def drop_stale(job: Job) -> None:
    """CMake's cache keeps old defaults, and its folder the products of targets that are gone."""
    settings = (".in", "CMakePresets.json", "vcpkg.json")
    moved = build_copy_of(job).moved(project.inputs(job))
    stale = any(project.is_build_file(path) or path.endswith(settings) or _is_lent_or_gone(job, path) for path in moved)
    if stale or _may_miss(job, moved):
        remove(folder(job))


def _may_miss(job: Job, moved: list[str]) -> bool:
    """A step that copies data or generates code seldom lists all that it reads, and then is not run again."""
    data = [path for path in moved if not path.endswith((*UNITS, *HEADERS))]
    text = project.build_text(job) if data else ""
    return bool(_OWN_STEP.search(text)) and any(not is_documentation(path) or name_of(path) in text for path in data)


def _is_lent_or_gone(job: Job, path: str) -> bool:
    """An ignored file has an old time in the copy, so no build would see its change. A log is no input."""
    return path not in job.tree and not path.endswith(".log")


def suites_apart(job: Job) -> list[str]:
    """The folders of tests that are CMake projects, use the sources above them, and are not in the build."""
    layout, found = Layout(job.tree), []
    scripts = (
        file for name in ("cmake_install.cmake", "CTestTestfile.cmake") for file in found_in(main_folder(job), name)
    )
    for name in layout.children.get(job.prefix, ()):
        text = re.sub("#.*", "", layout.text(f"{job.prefix}{name}CMakeLists.txt")) if _TESTS.fullmatch(name) else ""
        if all(re.search(needed, text, re.I | re.M) for needed in _STANDS_ALONE):
            found.append(name.rstrip("/"))
    entered = "".join(file.read_text("utf-8", "replace") for file in scripts) if found else ""
    return [name for name in found if f"directory: {(job.folder / name).as_posix()}\n" not in entered]


def build(job: Job, measures: bool, suite: str = "") -> Completed:
    """It is configured each time: globs and copied files are read only then."""
    hook = build_copy_of(job).own / "coverage.cmake"
    if not hook.exists():
        hook.write_text(_COVERAGE)
    out = folder(job) / (suite or _MAIN)
    names = _TEST_OPTION.findall(Layout(job.tree).text(join(job.prefix + suite, "CMakeLists.txt")))
    wanted = [
        name for name in names if _TURNS_TESTS_ON.fullmatch(name) and not re.match("(?i).*(NO|SKIP|DISABLE)_", name)
    ]
    options = ["-DCMAKE_EXPORT_COMPILE_COMMANDS=ON", *(f"-D{name}=ON" for name in wanted)]
    if measures:
        options.append(f"-DCMAKE_PROJECT_INCLUDE={hook}")
    argv = "cmake", "-S", suite or ".", "-B", str(out), "-Wno-dev", *options
    done = job.run(Step("compile", argv, {"LC_ALL": "C"}, project.CMAKE.install))
    if done.exit_code:
        (out / "CMakeCache.txt").unlink(missing_ok=True)  # It would remember what was not found.
        return done
    for target in ("", *_test_targets(job, out)):
        if (done := _compile(job, out, target)).exit_code:
            break
    return done


def _compile(job: Job, out: Path, target: str) -> Completed:
    keep_going = {"build.ninja": ["--", "-k", "0"], "Makefile": ["--", "-k"]}
    native = next((words for name, words in keep_going.items() if (out / name).exists()), [])
    jobs = job.runner.env.get("CMAKE_BUILD_PARALLEL_LEVEL") or str(os.cpu_count() or 1)
    argv = "cmake", "--build", str(out), "-j", jobs, *(["--target", target] if target else []), *native
    return job.run(Step("compile", argv, {"LC_ALL": "C", "CLICOLOR_FORCE": "0"}))


def _test_targets(job: Job, out: Path) -> Iterator[str]:
    """Test programs that the default target leaves out."""
    layout = Layout(job.tree)
    lists = [layout.text(path) for path in job.tree if job.owns(path) and name_of(path) == "CMakeLists.txt"]
    if any("EXCLUDE_FROM_ALL" in text for text in lists):
        scripts = "".join(file.read_text("utf-8", "replace") for file in found_in(out, "CTestTestfile.cmake"))
        commands = set(re.findall(r'^add_test\(.*? "([^"]+)"', scripts, re.M))
        targets = {file.stem for top in out.rglob("CMakeFiles") for file in top.glob("*.dir")}
        yield from sorted({name_of(command) for command in commands} & targets)


def configure_errors(job: Job, done: Completed, suite: str) -> tuple[Finding, ...]:
    text = output(done)
    if "CMake Error" not in text:
        return ()
    said = " ".join(text[text.index("CMake Error") :].split())[:600]
    if _NOT_THE_CODE.search(said):
        raise ScError(f"CMake could not configure the project: {said}", "Install what it names.")
    return compile_errors(job, _ERROR, text, [suite]) or (failed(job, "compile.failed", done, said),)


def test(job: Job) -> tuple[list[Case], list[Finding]]:
    """A project may turn testing on only in a subfolder."""
    folders = {file.parent for file in found_in(folder(job), "CTestTestfile.cmake", ("_deps",))}
    cases, failures = [], []
    for top in sorted(each for each in folders if folders.isdisjoint(each.parents)):
        report = job.cache.temporary() / "ctest.xml"
        config = (
            [] if any(any(folder(job).glob(f"*/{name}")) for name in ("Makefile", "build.ninja")) else ["-C", "Debug"]
        )
        options = "--output-junit", str(report), "--test-output-size-failed", "200000", *config, *job.test_args
        done = job.run(Step("tests", ("ctest", "--test-dir", str(top), *options), install=project.CMAKE.install))
        if "No tests were found" in output(done):
            continue
        if not report.exists():
            raise crashed(done, project.CMAKE.install)
        ran = _with_verdicts(results.read(report, junit.parse), done)
        cases += ran
        found = [_failure(job, top, case) for case in ran if case.status == "failed"]
        failures += [failed(job, "test.failed", done, "")] if done.exit_code and not found else found
    return cases, failures


def _with_verdicts(cases: list[Case], done: Completed) -> list[Case]:
    """CTest's report calls a test whose program is missing skipped, and does not say how a test died."""
    summary = output(done).partition("The following tests FAILED:")[2]
    why = dict(re.findall(r"^\s*\d+ - (.+) \(([^()]+)\)", summary, re.M))
    return [case._replace(status="failed", message=why[case.name]) if case.name in why else case for case in cases]


def _failure(job: Job, top: Path, case: Case) -> Finding:
    inner = top.relative_to(main_folder(job) if top.is_relative_to(main_folder(job)) else folder(job)).as_posix()
    exactly = re.sub(r"([^\w/ ])", r"\\\1", case.name)
    rerun = ["ctest", "--test-dir", f"build/{inner}".removesuffix("/."), "--output-on-failure", "-R", f"^{exactly}$"]
    placed = at_failing_line(job, case._replace(suite=""), [""])
    return results.failure(job, placed if placed.file else _at_declaration(job, top, placed), rerun)


def _at_declaration(job: Job, top: Path, case: Case) -> Case:
    step = Step("tests", ("ctest", "--test-dir", str(top), "--show-only=json-v1"))
    try:
        listing: dict[str, Any] = json.loads(job.runner.start(step, job.folder, listed=False).finish().stdout)
        graph = listing["backtraceGraph"]
        node = graph["nodes"][next(test["backtrace"] for test in listing["tests"] if test["name"] == case.name)]
        return case._replace(file=graph["files"][node["file"]], line=node["line"])
    except (ValueError, LookupError, StopIteration):
        return case


def has_products(job: Job) -> bool:
    return folder(job).exists()
