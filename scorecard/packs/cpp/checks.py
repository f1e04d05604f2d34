"""The types and tests gates of a C or C++ project: one incremental build, then its tests."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from scorecard.base.errors import ScError
from scorecard.base.model import Completed, Finding, Outcome
from scorecard.formats.junit import Case
from scorecard.job import Job, building, results
from scorecard.job.building import failed, once, output
from scorecard.job.checkout.build import BuildCopy, build_copy_of, found_in
from scorecard.job.checkout.copies import remove
from scorecard.job.runner import crashed
from scorecard.packs.cpp import UNITS, cmake, coverage, make, messages, project

_PRODUCT = re.compile(
    r"\.(?:o|obj|lo|la|d|gcda|gcno|gcov|gch|pch)$|(?:^|/)(?:CMakeFiles/|CMakeCache\.txt$|config\.status$|\.deps/|\.libs/)"
)
_BINARY = (b"\x7fELF", b"!<ar", b"\xcf\xfa\xed\xfe", b"\xca\xfe\xba\xbe", b"MZ\x90\0")
_NO_RUNTIME = re.compile(
    r"undefined (?:reference|symbol).*(?:gcov|llvm_gcda)|cannot find.*(?:-lgcov|clang_rt\.profile)"
)
_NO_PROGRAM = re.compile(
    r"^(?:\S*make\S*|/bin/sh(?:: \d+)?): ([\w.+-]+): (?:(?:[Cc]ommand )?not found|No such file)", re.M
)


@dataclass(frozen=True)
class NativeBuild:
    job: Job  # In the build copy.
    errors: tuple[Finding, ...]
    measures: bool


def types(job: Job) -> Outcome:
    return Outcome() if building.is_unaffected(job) else Outcome(once(job, built).errors)


def tests(job: Job) -> Outcome:
    if building.is_unaffected(job):
        return building.UNAFFECTED
    build = once(job, built)
    if build.errors:
        return building.not_built(job)
    job = build.job
    by_ctest = project.uses_cmake(job) or make.test_target(job) is None
    products = cmake.folder(job) if by_ctest else job.side.checkout()
    for counts in found_in(products, ".gcda"):
        counts.unlink()
    cases, failures = cmake.test(job) if by_ctest else _make_test(job, build.measures)
    summary = results.summary(cases, "the whole suite")
    if not failures and not summary.selected:
        return building.no_tests(job, UNITS)
    # A program that is killed writes no counts, and all that it reached would look untested.
    if any(case.status == "failed" and case.message != "Failed" for case in cases):
        return Outcome(tuple(failures), tests=summary)
    measured = coverage.of(job, products) if build.measures else lambda _: None
    return Outcome(tuple(failures), tests=summary, coverage=measured)


def built(job: Job) -> NativeBuild:
    copy = BuildCopy(job, lambda path: _is_product(job, path))
    job = replace(job, side=copy)
    system = cmake if project.uses_cmake(job) else make
    if system is make and cmake.has_products(job):
        cmake.drop_stale(job)
    system.prepare(job)
    plain = copy.own / "without-coverage"
    if not system.has_products(job):
        remove(plain)
    measures = bool(job.config["engines.coverage"]) and not plain.exists()
    with copy.building():
        done, suite = _build(job, measures)
    if done.exit_code and measures and _NO_RUNTIME.search(output(done)):  # It links by other means than its compiler.
        remove(cmake.folder(job))
        copy.update(keep=lambda _: False)
        plain.touch()
        with copy.building():
            (done, suite), measures = _build(job, False), False
    return NativeBuild(job, _errors(job, done, suite), measures)


def _build(job: Job, measures: bool) -> tuple[Completed, str]:
    """The last command, and the folder of tests that it built, if it built one."""
    done = (cmake if project.uses_cmake(job) else make).build(job, measures)
    if not done.exit_code and (project.uses_cmake(job) or make.test_target(job) is None):
        for suite in cmake.suites_apart(job):
            if (done := cmake.build(job, measures, suite)).exit_code:
                return done, suite
    return done, ""


def _is_product(job: Job, path: str) -> bool:
    file = job.change.root / path
    if path.endswith("/"):
        return bool(_PRODUCT.search(path)) or os.path.exists(file / "CMakeCache.txt")
    if _PRODUCT.search(path) or any((job.change.root / top / "CMakeCache.txt").exists() for top in _below(job, path)):
        return True
    if file.name == "Makefile":
        return any((job.home / name).exists() for name in ("config.status", "CMakeCache.txt"))
    if project.is_third_party(path) or not file.is_file() or not os.access(file, os.R_OK):
        return False
    with file.open("rb") as stream:
        return stream.read(4) in _BINARY


def _below(job: Job, path: str) -> list[str]:
    """The folders between the project's and a path."""
    return [path[: slash.end()] for slash in re.finditer("/", path) if slash.end() > len(job.prefix)]


def starts(job: Job) -> Sequence[str]:
    if project.uses_cmake(job):
        return [str(cmake.main_folder(job))]
    return sorted({call[0] for goal in ("build", "test") for call in make.commands(job, goal)} | {str(job.folder)})


def _errors(job: Job, done: Completed, suite: str) -> tuple[Finding, ...]:
    if not done.exit_code:
        return ()
    text = output(done)
    _refuse_environment(done)
    located = cmake.configure_errors(job, done, suite) or messages.errors(job, text, starts(job))
    return located or (failed(job, "compile.failed", done, messages.gist(text)),)


def _refuse_environment(done: Completed) -> None:
    missing = _NO_PROGRAM.search(done.stderr)
    if missing and "Error 127" in done.stderr:
        raise ScError(f"{missing[1]} is not installed, and the build needs it", "Install it, and put it on PATH.")
    if done.exit_code < 0 or re.search("Killed signal|internal compiler error|No space left", done.stderr):
        raise crashed(done)


def _make_test(job: Job, measures: bool) -> tuple[list[Case], list[Finding]]:
    """To Make, a suite is one command. It may also be the first to compile the tests."""
    target = str(make.test_target(job))
    with build_copy_of(job).building():
        done = make.test(job, target, measures)
    if not done.exit_code:
        return [Case(f"make {target}", "passed")], []
    _refuse_environment(done if done.command.startswith("make") else done._replace(exit_code=1))
    died = done.exit_code < 0 or re.search("Abort|Segmentation fault|core dumped|Error 13[49]", done.stderr)
    case = Case(f"make {target}", "failed", message="Died" if died else "Failed", detail=output(done))
    return [case], [results.failure(job, messages.at_failing_line(job, case, starts(job)), ["make", target])]
