"""The tests gate of a Go module."""

import posixpath
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property, partial

from scorecard.base.model import Completed, Finding, LineHits, Outcome, Step
from scorecard.base.paths import folder_of, join
from scorecard.formats import goprofile
from scorecard.formats.junit import Case
from scorecard.job import Job, results
from scorecard.job.building import no_tests
from scorecard.job.by_hand import ByHand
from scorecard.job.diagnostics import failed
from scorecard.job.runner import CutShortError, crashed
from scorecard.packs.go import blocks, build, by_hand, code, lint
from scorecard.packs.go.code import BUILT, TESTS
from scorecard.packs.go.events import Events, readable
from scorecard.packs.go.module import load, test_flags
from scorecard.packs.go.project import INSTALL_GO, nearest, read
from scorecard.packs.go.recording import ANY_DATA, Recording
from scorecard.selection import regions
from scorecard.selection.graph import own_files
from scorecard.selection.inputs import OPAQUE, digest
from scorecard.selection.record import union
from scorecard.selection.regions import (
    KeyKind,
    RegionPlace,
    RegionRecord,
    RegionSuite,
    Trace,
    TracedRun,
    UnfinishedError,
)

_LONGEST_PATTERN = 20_000  # Windows limits a command line.
_LINES_A_SECOND = 3000  # With more code than this for each second of tests, inlining costs more than it saves.
_CHOOSES_TESTS = re.compile(r"(?:^|\s)--?(?:test\.)?(?:run|list|bench|fuzz)\b")
_MAY_KEEP_STATE = re.compile(  # Any name of another module, and the standard library's own registries and settings.
    r"[^/]+\.[^/]+/.+|(?:flag|expvar)\..+|.+\.(?:Register|Set|Unset|Handle|AddExtension|Seed|Chdir|Default)\w*"
)
_COVERAGE_FLAG = re.compile(r"--?cover(?:(mode|pkg|profile)|\w*=.*)?")
_REQUIREMENT = re.compile(r"(?m)^\s*(?:(?:require\s+)?\S+\s+v\d\S*|require\s*\(|\))?\s*(?://.*)?\n")


def check(job: Job) -> Outcome:
    if not own_files(job, ("_test.go",)):
        return no_tests(job, (".go",))
    return regions.run_tests(_GoSuite(job))._replace(rerun=_rerun)


def explain(projects: list[Job], subject: str, limit: int | None) -> list[str]:
    return regions.explain(projects, subject, limit, _GoSuite)


def _rerun(job: Job, findings: Sequence[Finding]) -> list[Finding]:
    """With no probes. Unless they all fail alone, whole packages run: a test may fail only after the others."""
    suite, tests = _GoSuite(job), {str(finding.evidence.get("test")) for finding in findings}
    packages = {test.partition("::")[0] for test in tests}

    def failing(contexts: set[str] | None) -> list[Finding]:
        return [each for each in suite.failures(packages, contexts) if each.evidence.get("test") in tests]

    names = [test.partition("::") for test in tests]
    alone = failing({f"test:{package}::{name.partition('/')[0]}" for package, _, name in names})
    return alone if {each.evidence.get("test") for each in alone} == tests else failing(None)


class _GoSuite(RegionSuite):
    """Its contexts are `test:PACKAGE::NAME` for each top-level test, and `start:PACKAGE` for each package."""

    def __init__(self, job: Job) -> None:
        self.job = job
        self._module = load(job)
        self._code = source = code.load(job)
        self._flags = list(_without_coverage(test_flags(job)))
        self._all_flags = " ".join([self._module.settings, *self._flags])
        self.kinds = {
            "code": KeyKind(source.fingerprint, "`{name}`"),
            "head": KeyKind(source.signature, "the signature of `{name}`"),
            "place": KeyKind(source.place, "the file that holds `{name}`"),
            "setup": KeyKind(source.setup, "what runs at the start of the tests in {place}"),
            "order": KeyKind(source.order, "the order of the tests in {place}"),
            "api": KeyKind(source.api, "a declaration in {place}, which another module uses,"),
            "build": KeyKind(source.build, "what the package in {place} is built from"),
        }

    @cached_property
    def environment(self) -> str:
        """go.mod's requirements are left out: each test depends on the modules that it is built from."""
        manifest = _REQUIREMENT.sub("", read(self.job, f"{self.job.prefix}go.mod"))
        variables = (self.job.runner.env.get(name, "") for name in ("GODEBUG", "GOMAXPROCS", "GORACE", "TZ"))
        workspace = re.sub(r"(?m)^\s*(?:use\b|\.).*\n", "", read(self.job, nearest(self.job, "go.work") or ""))
        return digest(self._all_flags, manifest, workspace, *variables)

    def describe(self, key: str) -> tuple[str, str]:
        thing, place = super().describe(key)
        for path, each in self._code.declarations(key.partition(":")[2])[:1]:
            place = f"{path.removeprefix(self.job.change.prefix)}:{each.line}"
        return thing, place

    def package(self, name: str) -> str | None:
        return self._module.version(name)

    def is_idle(self, path: str) -> bool:
        return self._module.is_prose(path)

    def unseen_users(self, path: str, record: RegionRecord) -> int:
        is_built = path.endswith((".go", "go.mod", "go.sum")) and "testdata/" not in path
        users = 0 if is_built else record.users(ANY_DATA)
        return users if users and not self.is_idle(path) else 0

    def contexts(self, record: RegionRecord) -> list[str]:
        packages = self._module.packages
        return [*(f"start:{name}" for name in packages), *(test for name in packages for test in self._tests(name))]

    def _tests(self, package: str) -> list[str]:
        return [f"test:{package}::{name}" for name in self._code.tests(package)]

    def is_wanted(self, context: str, asked: ByHand) -> bool:
        package, name = _package_of(context), context.partition("::")[2]
        if not name:
            return not asked.is_part or any(self.is_wanted(test, asked) for test in self._tests(package))
        declared = self._code.declarations(f"{self._module.folder(package)}#{name}")
        return any(by_hand.is_wanted(asked, path, name) for path, _ in declared) or not asked.is_part

    def companions(self, record: RegionRecord, changed: int) -> Iterator[tuple[str, int]]:
        """A package's tests share one process, so one can leave state for the next."""
        written = {key[7:]: mask for key, (mask, _) in record.inputs.items() if key.startswith("writes:")}
        programs: dict[str, int] = {}
        for name, slot in record.slots.items():
            programs[_package_of(name)] = programs.get(_package_of(name), 0) | 1 << slot
        for program in (mask for mask in programs.values() if mask & changed):
            if program & record.failed:
                yield "they run with a test that failed before", program
            writers = {name: mask & program for name, mask in written.items() if mask & program}
            yield from _sharing(record, writers, program, changed & program)

    def run(self, contexts: set[str], record: RegionRecord) -> TracedRun:
        packages = set(map(_package_of, contexts))
        contexts = self._with_namesakes(contexts, packages, record)
        pattern = self._pattern(contexts, packages)
        recording = Recording(self._code, packages, race=re.search(r"-race\b", self._all_flags) is not None)
        options = [f"-overlay={recording.overlay}", *([f"-run={pattern}"] if pattern else [])]
        options += self._compiler_options(record)
        skips_vet = packages <= lint.to_vet(self.job) and not re.search(r"-vet\b", self._all_flags)
        options += ["-vet=off"] if skips_vet else []
        try:
            done, events = self._test(packages, options, SC_GO_RECORD=str(recording.folder))
        except CutShortError as cut:
            finished = partial(self._finished, Events(cut.done.stdout), recording, contexts, is_vetted=not skips_vet)
            raise UnfinishedError(cut, finished) from None
        has_failed = done.exit_code != 0 and not self._repeat_distorted(events)
        cases = _by_test(events)
        unrecorded = {package for package in packages & cases.keys() if not recording.has_seen_a_test(package)}
        run = TracedRun(findings=self._failures(events, unrecorded))
        record.seconds |= {f"{case.suite}::{case.name}": case.seconds for case in events.cases() if _is_top(case)}
        unbuilt = packages - events.passed - {case.suite for case in events.failures() if not events.is_unbuilt(case)}
        unbuilt |= unrecorded
        for package in packages - unbuilt:
            traces = recording.traces(package, self._asked(package, contexts) | cases.get(package, {}).keys())
            self._add(run, package, traces, events, cases.get(package, {}))
        if unbuilt:
            self._run_without_probes(run, unbuilt)
        elif has_failed and not run.findings:
            raise crashed(done)
        if skips_vet and not unbuilt and not lint.is_vet_content(self.job):
            self._vet(run, packages)
        return run

    def _asked(self, package: str, contexts: set[str]) -> set[str]:
        return {name for name in self._code.tests(package) if f"test:{package}::{name}" in contexts}

    def _finished(self, events: Events, recording: Recording, contexts: set[str], *, is_vetted: bool) -> TracedRun:
        """The packages that passed. A test alone tells nothing: its program logs what it opened only as it exits."""
        run, cases = TracedRun(), _by_test(events)
        for package in events.passed & self._module.packages.keys():
            own, tests = TracedRun(), cases.get(package, {})
            if tests and not recording.has_seen_a_test(package):
                continue
            traces = recording.traces(package, self._asked(package, contexts) | tests.keys())
            self._add(own, package, traces, events, tests)
            run.traces |= {name: replace(each, ended_ns=events.ended_ns(package)) for name, each in own.traces.items()}
            run.due.update([] if is_vetted else [f"start:{package}"])
        return run

    def _compiler_options(self, record: RegionRecord) -> list[str]:
        """The build with probes is shared with no other, so it leaves out what it does not need.

        `go test` drops the debugger's tables when it links. Inlining is half of the compiler's work.
        """
        if "-gcflags" in self._all_flags:
            return []
        inlines = not self._is_quick(record) or any(map(self._code.allocation_counters, self._module.packages))
        return [f"-gcflags={self._module.path}/...=-dwarf=false{'' if inlines else ' -l'}"]

    def _is_quick(self, record: RegionRecord) -> bool:
        """Each change of the answer compiles the module again, so one slow day does not change it."""
        name = f"go-is-quick-{self.job.prefix}"
        was_quick = bool(self.job.cache.load(name))
        files = (path for package in self._module.packages for path in self._code.package(package).files)
        lines = sum(each.end_line for path in files for each in self._code.outlines[path].declarations[-1:])
        most_seconds = lines / _LINES_A_SECOND * (3 if was_quick else 1)
        if record.seconds and was_quick != (sum(record.seconds.values()) < most_seconds):
            self.job.cache.store(name, not was_quick)
            return not was_quick
        return was_quick

    def affected(self, record: RegionRecord, key: str, before: str, now: str) -> int:
        """A block that only one test runs may set up state in another module, for the tests that then skip it."""
        found = self._code.declarations(key[5:])
        used = (name for path, each in found for name in self._code.foreign(path, each.uses))
        reached = blocks.affected(record, key, before, now)
        return record.users(key) if any(map(_MAY_KEEP_STATE.fullmatch, used)) else reached

    def _repeat_distorted(self, events: Events) -> bool:
        """Probes can keep a function from being inlined, so a count of allocations is believed only without them."""
        distorted = {case.suite for case in events.failures() if self._counts_allocations(case)}
        if distorted := set(filter(events.has_ended_in_order, distorted)):
            events.excuse(self._test(distorted, [])[1].passed)
        return bool(distorted)

    def _counts_allocations(self, case: Case) -> bool:
        if not case.name or case.suite not in self._module.packages:
            return False
        key = f"code:{self._module.folder(case.suite)}#{case.name.partition('/')[0]}"
        return not self._code.allocation_counters(case.suite).isdisjoint(self._code.reachable(key))

    def _vet(self, run: TracedRun, packages: set[str]) -> None:
        """Only some of vet's complaints fail `go test`, and it knows which."""
        if errors := self._build_errors(*self._test(packages, ["-run=^$"])):
            run.findings += errors
            for package in packages:
                run.traces[f"start:{package}"].failed = True

    def _with_namesakes(self, contexts: set[str], packages: set[str], record: RegionRecord) -> set[str]:
        """One pattern serves all packages. A test that it matches by chance may need what others leave for it."""
        tests = {test for package in packages for test in self._tests(package)}
        while not (self.job.by_hand and self.job.by_hand.is_part):
            names = {context.partition("::")[2] for context in contexts}
            if not (namesakes := {test for test in tests - contexts if test.partition("::")[2] in names}):
                break
            needed = union(mask for _, mask in self.companions(record, record.mask(namesakes)))
            contexts = contexts | namesakes | {f"test:{name}" for name in record.names(needed, "test")}
        return contexts

    def _pattern(self, contexts: set[str], packages: set[str]) -> str | None:
        """For `-run`. None runs every test of the packages."""
        names = sorted({name.partition("::")[2] for name in contexts} - {""})
        pattern = f"^({'|'.join(names)})$"
        is_whole = all(contexts.issuperset(self._tests(package)) for package in packages)
        return (
            None if is_whole or len(pattern) > _LONGEST_PATTERN or _CHOOSES_TESTS.search(self._all_flags) else pattern
        )

    def _test(self, packages: Collection[str], options: Sequence[str], **env: str) -> tuple[Completed, Events]:
        # Go's own cache of results does not see what a test's child processes read.
        argv: tuple[str, ...]
        argv = ("go", "test", "-json", "-count=1", *options, *self._module.arguments(packages), *self._flags)
        argv += self.job.hand_args
        done = self.job.run(Step("tests", argv, env, INSTALL_GO, readable=partial(readable, "-v" in argv)))
        return done, Events(done.stdout)

    def _add(
        self, run: TracedRun, package: str, traces: dict[str, Trace], events: Events, cases: dict[str, list[Case]]
    ) -> None:
        has_passed, has_ended = package in events.passed, events.has_ended_in_order(package)
        run.is_measured &= has_ended
        run.traces[f"start:{package}"] = Trace(self._code.built_from(package), failed=not has_passed)
        is_explained = any(case.status == "failed" for listed in cases.values() for case in listed)
        for name, trace in traces.items():
            trace.cases = cases.get(name, [])
            # When the program fails outside any test, as for a leaked goroutine, each of them may be the cause.
            trace.failed = any(case.status == "failed" for case in trace.cases) or not (has_passed or is_explained)
            trace.failed |= not has_ended
            run.traces[f"test:{package}::{name}"] = trace

    def _run_without_probes(self, run: TracedRun, packages: set[str]) -> None:
        """The compiler's messages must be about the user's text. If only the probes fail, Go's coverage serves."""
        done, events = self._test(packages, ["-run=^$"])
        if errors := self._build_errors(done, events):
            run.findings += errors
            run.is_measured = False
            return
        profile = self.job.cache.temporary() / "go.out"
        done, events = self._test(packages, [f"-coverprofile={profile}", "-coverpkg=./..."])
        run.findings += self._failures(events) or self._build_errors(done, events)
        if done.exit_code and not run.findings:
            raise crashed(done)
        points, cases = self._points(results.read(profile, goprofile.parse)), _by_test(events)
        for package in packages:
            traces = {name: Trace({OPAQUE}, points) for name in self._code.tests(package)}
            self._add(run, package, traces, events, cases.get(package, {}))

    def _points(self, hits: dict[str, dict[int, bool]]) -> dict[str, int]:
        found = {}
        for name, lines in hits.items():
            for span in self.spans(join(self.job.prefix, name.removeprefix(f"{self._module.path}/"))):
                found[span.key] = union(1 << point for line, point in span.points.items() if lines.get(line))
        return found

    def failures(self, packages: set[str], contexts: set[str] | None) -> list[Finding]:
        """Of these tests, or with None of all. Nothing runs where the tests cannot be chosen, or are all there are."""
        packages = packages & self._module.packages.keys()
        pattern = contexts and self._pattern(contexts, packages)
        if not packages or (contexts and not pattern):
            return []
        return self._failures(self._test(packages, [f"-run={pattern}"] if pattern else [])[1])

    def _build_errors(self, done: Completed, events: Events) -> list[Finding]:
        """`go build` leaves test files out, so their errors are listed here. The types gate lists the rest."""
        output = f"{events.built}\n{done.stderr}"
        errors = build.errors(self.job, done, output) if done.exit_code else ()
        if done.exit_code and not errors and re.search(r"import cycle|found packages|^# ", output, re.MULTILINE):
            return [failed(self.job, "test.failed", done._replace(stderr=output))]
        shown = [error for error in errors if error.file.endswith("_test.go")] or errors[:1]
        return [
            each._replace(rule="test.failed", message=f"The tests cannot be built: {each.message}") for each in shown
        ]

    def _failures(self, events: Events, left_out: Collection[str] = ()) -> list[Finding]:
        failures = (case for case in events.failures() if case.suite not in left_out)
        return [self._failure(case) for case in failures if not events.is_unbuilt(case)]

    def _failure(self, case: Case) -> Finding:
        folder = "." + case.suite.removeprefix(self._module.path)
        pattern = "/".join(f"^{re.escape(part)}$" for part in case.name.split("/"))
        rerun = ["go", "test", folder, *(["-run", pattern] if case.name else []), *self._flags]
        file, line = self._place(case)
        finding = results.failure(self.job, case, rerun, folder)
        declared = self._code.declarations(f"{self._module.folder(case.suite)}#{case.name.partition('/')[0]}")
        own = next(({"definition": [each.line, each.end_line]} for path, each in declared if path == file), {})
        return finding._replace(file=file, line=line, evidence={**finding.evidence, **own})

    def _place(self, case: Case) -> tuple[str, int | None]:
        """A panic's innermost frame in a test file, or the last line that the test logged from, or its header."""
        own = {posixpath.basename(path): path for path in self._module.files(case.suite, *TESTS)}
        panicked = re.findall(r"^\t.*/([^/\n]+_test\.go):(\d+)", case.detail, re.MULTILINE)
        logged = re.findall(r"^\s+([^/\n:]+_test\.go):(\d+): ", case.detail, re.MULTILINE)
        for name, line in (*panicked, *reversed(logged)):
            if name in own:
                return own[name], int(line)
        header = f"\nfunc {case.name.partition('/')[0] or 'TestMain'}(".encode()
        for path in own.values():
            before, found, _ = (self.job.tree.get(path) or b"").partition(header)
            if found:
                return path, before.count(b"\n") + 2
        return next(iter(own.values()), "."), None

    def spans(self, path: str) -> Iterator[RegionPlace]:
        package = self._code.at(folder_of(path).rstrip("/"))
        for each in self._code.outlines[path].declarations if package and path in package.files else ():
            assert package
            key = package.keys[path, each.first_probe] if each.probes else f"code:{package.folder}#{each.names[0]}"
            yield RegionPlace(key, each.line, each.end_line, each.points)

    def coverage(self, path: str, hits: LineHits, record: RegionRecord) -> LineHits | None:
        if re.search(r"(?:^|/)_?examples?/", path.removeprefix(self.job.prefix)):
            return {}
        package = self._module.package(posixpath.dirname(path))
        if path in self._module.files(package, *BUILT):
            return hits
        return None if package in self._module.packages else {}  # It is for another platform, or no part of a build.

    def close(self) -> list[str]:
        return self._code.outlines.save()


def _package_of(context: str) -> str:
    return context.partition(":")[2].partition("::")[0]


def _is_top(case: Case) -> bool:
    return bool(case.name) and "/" not in case.name


def _by_test(events: Events) -> dict[str, dict[str, list[Case]]]:
    """The cases, by package and top-level test."""
    found: dict[str, dict[str, list[Case]]] = {}
    for case in events.cases():
        if case.name:
            found.setdefault(case.suite, {}).setdefault(case.name.partition("/")[0], []).append(case)
    return found


def _sharing(record: RegionRecord, writers: dict[str, int], program: int, changed: int) -> Iterator[tuple[str, int]]:
    """The users of what the changed tests write, and then the writers of what any of these use."""
    users = {name: record.users(f"uses:{name}") & program for name in writers}
    unknown = record.mask(record.slots.keys() - record.counts.keys()) & changed  # A new test may use anything.
    for sources, targets in ((writers, users), ({name: mask | unknown for name, mask in users.items()}, writers)):
        while name := next((name for name in sources if sources[name] & changed and targets[name] & ~changed), None):
            shared = name.partition("#")[2]
            yield f"they share {shared if ' ' in shared else f'`{shared}`'} with a selected test", targets[name]
            changed |= targets[name]


def _without_coverage(flags: Iterable[str]) -> Iterator[str]:
    """The probes measure coverage, and Go's own would be built without them."""
    words = iter(flags)
    for word in words:
        if not (found := _COVERAGE_FLAG.fullmatch(word)):
            yield word
        elif found[1]:
            next(words, None)


def plain(job: Job, paths: list[str], arguments: list[str]) -> Step:
    """Go tests packages, so a file stands for its folder."""
    places = [path.partition("::") for path in paths]
    folders = dict.fromkeys(path.rpartition("/")[0] if path.endswith(".go") else path for path, _, _ in places)
    chosen = [f"-run=^{name}$" for _, _, name in places if name and len(places) == 1]
    named = [f"./{folder.removeprefix('./')}" for folder in folders] or ["./..."]
    return Step("tests", ("go", "test", *named, *test_flags(job), *chosen, *arguments), install=INSTALL_GO)
