"""The tests gate of a Go module."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Literal

from scorecard.base.model import Finding, LineHits, Outcome
from scorecard.base.paths import join
from scorecard.formats import Hits, goprofile
from scorecard.formats.junit import Case
from scorecard.job import Job, results
from scorecard.job.building import never_reached, no_tests
from scorecard.job.diagnostics import failed
from scorecard.job.runner import crashed
from scorecard.packs.go import build
from scorecard.packs.go.complexity import functions
from scorecard.packs.go.module import go, load, objects
from scorecard.selection.graph import UnitResults, drops_any, own_files, run_tests

_STATUS: dict[str, Literal["passed", "failed", "skipped"]] = {"pass": "passed", "fail": "failed", "skip": "skipped"}
_DECLARED = re.compile(rb"^func (?:Test(?!Main\()|Example|Fuzz)", re.MULTILINE)
_CHATTER = re.compile(r"^\s*(?:=== |--- |FAIL\b|PASS$|ok  |coverage: |exit status ).*\n?", re.MULTILINE)
_NO_CODE = re.compile(rb"\s*(?:[})\],]*\s*(?://.*)?)\s*")


def check(job: Job) -> Outcome:
    if not own_files(job, ("_test.go",)):
        return no_tests(job, (".go",))
    return run_tests(job, _Suite(job), functions, partial(drops_any, job, lambda _, data: re.findall(rb'"\S+"', data)))


class _Suite:
    def __init__(self, job: Job) -> None:
        self._job = job
        self._module = load(job)
        self.reaching = self._module.testing
        self.units = [package for package in self._module.packages if self._test_files(package)]

    def _test_files(self, package: str) -> list[str]:
        return self._module.files(package, "TestGoFiles", "XTestGoFiles")

    def size(self, unit: str) -> int:
        return sum(len(_DECLARED.findall(self._job.tree.get(path) or b"")) for path in self._test_files(unit))

    def run(self, units: set[str]) -> UnitResults:
        job, profile = self._job, self._job.cache.temporary() / "go.out"
        measured = job.config["engines.coverage"]
        cover = (f"-coverprofile={profile}", "-coverpkg=./...") if measured else ()
        # Go's own cache of results does not see what a test's child processes read.
        done = go(job, "tests", "test", "-json", "-count=1", *cover, *self._module.arguments(units), *job.test_args)
        log = _Log(done.stdout)
        ran = UnitResults(units, [case for case in log.cases() if case.name], failed=units - log.passed)
        unbuilt = f"{log.built}\n{done.stderr}"
        if errors := build.errors(job, done, unbuilt) if done.exit_code else ():
            ran.findings += _not_built(job, errors)
        ran.findings += [self._failure(case) for case in log.failures() if not log.is_unbuilt(case)]
        if (ran.failed or done.exit_code) and not ran.findings:
            if not re.search(r"import cycle|found packages|^# ", unbuilt, re.MULTILINE):
                raise crashed(done)
            ran.findings.append(failed(job, "test.failed", replace(done, stderr=unbuilt)))
        if measured and profile.exists() and not errors and log.ended_in_order:
            ran.hits = partial(self._hits, profile)
        return ran

    def _failure(self, case: Case) -> Finding:
        folder = "." + case.suite.removeprefix(self._module.path)
        pattern = "/".join(f"^{re.escape(part)}$" for part in case.name.split("/"))
        rerun = ["go", "test", folder, *(["-run", pattern] if case.name else []), *self._job.test_args]
        file, line = self._place(case)
        return replace(results.failure(self._job, case, rerun, folder), file=file, line=line)

    def _place(self, case: Case) -> tuple[str, int | None]:
        """A panic's innermost frame in a test file, or the last line that the test logged from, or its header."""
        own = {posixpath.basename(path): path for path in self._test_files(case.suite)}
        panicked = re.findall(r"^\t.*/([^/\n]+_test\.go):(\d+)", case.detail, re.MULTILINE)
        logged = re.findall(r"^\s+([^/\n:]+_test\.go):(\d+): ", case.detail, re.MULTILINE)
        for name, line in (*panicked, *reversed(logged)):
            if name in own:
                return own[name], int(line)
        header = f"\nfunc {case.name.partition('/')[0] or 'TestMain'}(".encode()
        for path in own.values():
            before, found, _ = (self._job.tree.get(path) or b"").partition(header)
            if found:
                return path, before.count(b"\n") + 2
        return next(iter(own.values()), "."), None

    def _hits(self, profile: Path) -> Hits:
        inside = f"{self._module.path}/"
        hits = results.read(profile, goprofile.parse)
        return {join(self._job.prefix, name.removeprefix(inside)): lines for name, lines in hits.items()}

    def lines(self, path: str, reported: LineHits | None) -> LineHits | None:
        if re.search(r"(?:^|/)_?examples?/", path.removeprefix(self._job.prefix)):
            return {}
        package = self._module.package(posixpath.dirname(path))
        if path not in self._module.files(package, "GoFiles", "CgoFiles"):
            return (
                None if package in self._module.packages else {}
            )  # It is for another platform, or no part of a build.
        text = self._job.tree.read(path).split(b"\n")
        hits = never_reached(self._job, path) if reported is None else reported
        return {line: hit for line, hit in hits.items() if line <= len(text) and not _NO_CODE.fullmatch(text[line - 1])}


def _not_built(job: Job, errors: tuple[Finding, ...]) -> Iterator[Finding]:
    """`go build` leaves test files out, so their errors are listed here. The types gate lists the rest."""
    in_tests = [error for error in errors if error.file.endswith("_test.go")]
    for error in in_tests or errors[:1]:
        yield replace(error, rule="test.failed", message=f"The tests cannot be built: {error.message}")


class _Log:
    """The events of `go test -json`."""

    def __init__(self, text: str) -> None:
        self._output: defaultdict[tuple[str, str], list[str]] = defaultdict(list)
        self._ends: dict[tuple[str, str], str] = {}
        built = re.findall(r"^[^{\n].*\n", text, re.MULTILINE)
        for event in objects(text):
            key, action = (event.get("Package", ""), event.get("Test", "")), event.get("Action")
            if action == "build-output":
                built.append(event["Output"])
            elif action == "output":
                self._output[key].append(event.get("Output", ""))
            elif action in _STATUS or (action == "run" and key not in self._ends):
                self._ends[key] = "fail" if self._ends.get(key) == "fail" else action
        self.built = "".join(built)
        self.passed = {package for (package, test), end in self._ends.items() if not test and end != "fail"}

    def cases(self) -> Iterator[Case]:
        for (package, test), end in self._ends.items():
            # A test that never ended was running when its process died.
            status = _STATUS.get(end) or ("passed" if package in self.passed else "failed")
            yield Case(test, status, package)

    def failures(self) -> Iterator[Case]:
        """The innermost: a parent test, and the package, fail with their child."""
        failing = [case for case in self.cases() if case.status == "failed"]
        parents = {(case.suite, parent) for case in failing if case.name for parent in _parents(case.name)}
        for case in failing:
            if (case.suite, case.name) not in parents:
                # A subtest's panic is printed under its parent.
                own = "".join(self._output[case.suite, case.name])
                outer = "".join(line for name in _parents(case.name) for line in self._output[case.suite, name])
                detail = own + (outer[outer.index("panic: ") :] if case.name and "panic: " in outer else "")
                yield case._replace(message=_CHATTER.sub("", detail).partition("\ngoroutine ")[0], detail=detail)

    def is_unbuilt(self, case: Case) -> bool:
        return not case.name and re.search(r"\[(?:build|setup) failed\]", case.detail) is not None

    @property
    def ended_in_order(self) -> bool:
        """A test process that dies writes no coverage."""
        packages = [package for package, test in self._ends if not test and package not in self.passed]
        return all("coverage: " in "".join(self._output[package, ""]) for package in packages)


def _parents(test: str) -> list[str]:
    return ["", *(test[: slash.start()] for slash in re.finditer("/", test))]
