"""The tests gate of a Rust project."""

import json
import os
import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from scorecard.base.model import Completed, Finding, LineHits, Outcome
from scorecard.formats.junit import Case
from scorecard.job import Job, results
from scorecard.job.building import UNAFFECTED
from scorecard.job.checkout.copies import remove
from scorecard.job.diagnostics import always_new, repository_path
from scorecard.job.runner import crashed
from scorecard.packs.rust import compiler, coverage, libtest, project
from scorecard.packs.rust.complexity import functions
from scorecard.packs.rust.workspace import Workspace, load
from scorecard.selection.graph import UnitResults, is_idle, own_files, run_tests

_DOCTEST = re.compile(r"(.+?) - (.*?) ?\(line (\d+)\).*")
_DECLARED = re.compile(rb"#\[(?:\w+::)*(?:test|rstest|test_case)\b")


def check(job: Job) -> Outcome:
    if is_idle(job, (".rs",)):
        return UNAFFECTED
    workspace = load(job)
    if workspace.broken:
        return Outcome(tuple(_not_built(workspace, workspace.broken)))
    if not (workspace.has_test_targets or job.test_args or _had_tests(job)):  # As in a crate of fuzz targets.
        return Outcome(absent="no tests found")
    suite = _CargoTests(workspace)
    outcome = run_tests(workspace.job, suite, functions)
    if outcome.tests and not outcome.tests.total and not outcome.findings:
        return Outcome(absent="no tests found", coverage=outcome.coverage if _had_tests(job) else None)
    if suite.lacks_meter:
        gap = Finding("coverage.missing", ".", "Coverage was not measured: it needs cargo-llvm-cov and llvm-tools")
        return outcome._replace(
            findings=(*outcome.findings, always_new(job, gap._replace(action=project.INSTALL_COVERAGE)))
        )
    return outcome


def _had_tests(job: Job) -> bool:
    """Deleting the last test leaves functions uncovered. A project that never had one is only advised."""
    sources = [path for path in job.touched or () if path.endswith(".rs")]
    return any(_DECLARED.search(side.tree.get(path) or b"") for side in job.change.bases for path in sources)


class _CargoTests:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace, self._job = workspace, workspace.job
        self.units, self.reaching = workspace.crates, workspace.reaching
        self.lacks_meter = False

    def size(self, unit: str) -> int:
        files = self._workspace.files(self.units[unit])
        return sum(len(_DECLARED.findall(self._job.tree.get(path) or b"")) for path in files)

    def run(self, units: set[str]) -> UnitResults:
        workspace, profiles = self._workspace, self._job.cache.temporary()
        meter = self._meter()
        env = meter.env | {"LLVM_PROFILE_FILE": str(profiles / "%4m.profraw"), "SC_MEASURED": "1"} if meter else {}
        env |= {"SC_CRATES": " ".join(units), "SC_INSIDE": "", "INSTA_UPDATE": "no"}
        done = workspace.cargo("tests", "test", *self._wrappers(env), *self._arguments(), env=env)
        if '{"reason":"build-finished","success":true}' not in done.stdout:
            return UnitResults(units, findings=list(_not_built(workspace, done)), failed=units)
        programs = libtest.programs(done.stdout)
        if not programs or (done.exit_code and not any(program.failed for program in programs)):
            programs = [libtest.TestProgram("", "", done.stdout, bool(done.exit_code))]
        artifacts = [each for each in compiler.messages(done) if each["reason"] == "compiler-artifact"]
        ran = self._judged(units, programs, {each["executable"]: each["target"] for each in artifacts})
        # A program that dies writes no profile.
        if meter and all("test result: " in program.output for program in programs if program.failed):
            ran.hits = partial(coverage.read, workspace, meter, profiles, self._objects(artifacts, units, ran))
        return ran

    def _meter(self) -> coverage.Meter | None:
        wanted = self._job.config["engines.coverage"]
        meter = coverage.find(self._workspace) if wanted else None
        self.lacks_meter = wanted and not meter
        # Cargo does not see that a wrapper of rustc came or went.
        stamp = self._workspace.own / "instrumented"
        if stamp.exists() != bool(meter):
            remove(self._workspace.root / "target")
            stamp.touch() if meter else stamp.unlink()
        return meter

    def _arguments(self) -> list[str]:
        given = self._job.test_args
        named = any(re.match(r"-p|--package|--workspace$|--all$", word) for word in given)
        own = [] if named else self._workspace.packages
        return ["--message-format=json", *own, *([] if "--no-fail-fast" in given else ["--no-fail-fast"]), *given]

    def _wrappers(self, env: dict[str, str]) -> list[str]:
        """Without a shell, or with a runner of the user's, every crate's tests run."""
        job = self._job
        settings = [job.tree.get(path) or b"" for path in job.tree if re.search(r"\.cargo/config(?:\.toml)?$", path)]
        home = Path(job.runner.env.get("CARGO_HOME") or os.path.expanduser("~/.cargo"), "config.toml")
        settings += [home.read_bytes()] if home.is_file() else []
        has_runner = any(re.search(rb"cfg\(.*\n(?:[^\[].*\n)*?\s*runner\b|\.runner\b", text) for text in settings)
        if os.name != "posix" or has_runner:
            return []
        runner, rustdoc = self._workspace.own / "runner", self._workspace.own / "rustdoc"
        for script in (runner, rustdoc):
            script.write_text(libtest.WRAPPER)
            script.chmod(0o755)
        env |= {"SC_RUSTDOC": job.runner.env.get("RUSTDOC", ""), "RUSTDOC": str(rustdoc)}
        return ["--config", f"target.'cfg(all())'.runner=[{json.dumps(str(runner), ensure_ascii=False)}]"]

    def _objects(self, artifacts: list[compiler.Message], units: set[str], ran: UnitResults) -> list[str]:
        """The programs that may have run, and the libraries that doctests link."""
        ids = {self.units[name].id for name in units}
        own = [each for each in artifacts if each["package_id"] in ids]
        libraries = [name for each in own for name in each["filenames"] if name.endswith(".rlib")]
        has_doctests = any(_DOCTEST.fullmatch(case.name) for case in ran.cases)
        return [each["executable"] for each in own if each["executable"]] + (libraries if has_doctests else [])

    def _judged(
        self, units: set[str], programs: list[libtest.TestProgram], targets: dict[str, compiler.Message]
    ) -> UnitResults:
        ran = UnitResults(set(units))
        for program in programs:
            cases = list(libtest.cases(program))
            ran.cases += cases
            ran.findings += [
                self._failure(case, targets.get(program.path)) for case in cases if case.status == "failed"
            ]
            if program.failed:
                ran.failed |= {program.crate} if program.crate else units
        return ran

    def _failure(self, case: Case, target: compiler.Message | None) -> Finding:
        rerun = ["cargo", "test", *(["-p", case.suite] if case.suite else [])]
        line: int | None
        if doc := _DOCTEST.fullmatch(case.name):
            file, line = repository_path(self._job, doc[1], self._workspace.root), int(doc[3])
            rerun += ["--doc", *filter(None, doc[2].split("<")[:1])]
        else:
            file, line = self._place(case, repository_path(self._job, target["src_path"]) if target else None)
            rerun += ["--test", target["name"]] if target and target["kind"] == ["test"] else []
            rerun += ["--", "--exact", case.name] if case.name else []
        rerun[2:2] = compiler.features(self._job)
        finding = results.failure(self._job, case, rerun, self._workspace.root)
        return finding._replace(file=file, line=line) if file else finding

    def _place(self, case: Case, root: str | None) -> tuple[str | None, int | None]:
        """The panic's line if it is in the test, or else the test's first line."""
        panics = re.findall(r"panicked at (.+?):(\d+):\d+", case.detail)
        located = [(repository_path(self._job, shown, self._workspace.root), int(line)) for shown, line in panics]
        *modules, name = case.name.split("::")
        header = re.compile(rf"^([ \t]*).*\bfn {re.escape(name)}\s*\((?:.*\}}$|(?s:.*?)^\1\}})".encode(), re.MULTILINE)
        crate = self.units.get(case.suite)
        files = list(self._workspace.files(crate)) if crate else own_files(self._job, (".rs",))
        files.sort(key=lambda path: (-len(set(modules) & set(path[:-3].split("/")) - {"tests"}), path != root))
        tests = [(path, found) for path in files for found in header.finditer(self._job.tree.get(path) or b"")]
        spans = [
            (path, found.string.count(b"\n", 0, found.start()) + 1, found[0].count(b"\n")) for path, found in tests
        ]
        for path, line in reversed(located):
            if any(path == file and first <= line <= first + length for file, first, length in spans):
                return path, line
        known = [span[:2] for span in spans] + [place for place in located if place[0]]
        return known[0] if known else (root, None)

    def lines(self, path: str, reported: LineHits | None) -> LineHits | None:
        crate = self._workspace.owner(path)
        if crate is None or crate.roots.get(path) == ["custom-build"] or project.is_test_only(self._job, path):
            return {}
        if ["proc-macro"] in crate.roots.values():
            return None  # It runs inside the compiler, and only when its users are rebuilt.
        return reported


def _not_built(workspace: Workspace, done: Completed) -> Iterator[Finding]:
    """`cargo check` leaves test code out, so its errors are listed here. The types gate lists the rest."""
    if not done.exit_code:
        raise crashed(done)
    errors = compiler.build_errors(workspace, done)
    in_product = re.findall(r"^error: could not compile `[^`]+` \(((?:lib|bin \S+)\))?", done.stderr, re.MULTILINE)
    for error in errors[:1] if any(in_product) else errors:
        yield error._replace(rule="test.failed", message=f"The tests cannot be built: {error.message}")
