"""Which commands test each package of a Node project, and what their results mean."""

import re
import shlex
from collections.abc import Iterator, Sequence
from pathlib import Path

from scorecard.base.errors import ScError
from scorecard.base.model import Finding
from scorecard.base.paths import above
from scorecard.formats.junit import Case
from scorecard.job import Job, results
from scorecard.job.by_hand import VALUE
from scorecard.job.diagnostics import repository_path
from scorecard.job.runner import crashed
from scorecard.packs.node import compilers, graph, packages, scripts, site, types, written_tests
from scorecard.packs.node.cases import why_failed
from scorecard.packs.node.packages import Package
from scorecard.packs.node.runners import RunnerOutput, RunnerStart
from scorecard.packs.node.scripts import ScriptCommand

NAME_PATTERN = r"(?:-t|--test-?[nN]ame-?[pP]attern)"  # The option that chooses tests by name.

_DECLARED = re.compile(rb"^\s*(?:it|test)(?:\.(?!skip|todo)\w+)*\s*[(`]", re.MULTILINE)
_NOT_PRODUCT = re.compile(
    r"\.d\.[cm]?ts$|\.(?:config|stories|bench|cy|e2e|tst|test-d)\.\w+$|(?:^|/)(?:__mocks__|e2e|cypress|examples?)/|(?:^|/)test\.\w+$"
)


class TestCommands:
    def __init__(self, job: Job) -> None:
        self._job, self._graph = job, graph.load(job)
        root, *members = self._graph.own
        self.of = {root: self._commands_of(root, has_members=bool(members))}
        self.of |= {member: self._left_to(member, self.of[root]) for member in members}
        # The root's runner also finds the tests of a member whose own script only checks.
        self.testing = {package for package, listed in self.of.items() if _runs_code(listed)}
        apart = self.testing if root in self.testing else {each for each in members if self.of[each]}
        owners = {path: owner if owner in apart else root for path, owner in self._graph.files.items()}
        # Each module, with the package whose runner may take it for a test. Only the runner knows which it does.
        self.modules = {path: package for path, package in owners.items() if self.of[package] and job.owns(path)}

    def _commands_of(
        self, package: Package, *, has_members: bool = False, inherited: bool = False
    ) -> list[ScriptCommand]:
        written = written_tests.commands(self._job, package, has_members=has_members, inherited=inherited)
        found = [each for each in _with_type_checks(written) if not self._is_of_types_gate(package, each)]
        script = package.scripts.get("test", "").replace("no test specified", "")
        if _runs_code(found) or inherited or "test" in script:
            return found
        tests = [path for path, owner in self._graph.files.items() if owner is package and graph.is_test_file(path)]
        imported = {name for path in tests for name in self._graph.strings[path][2]}
        if "vitest" in imported:
            return [*found, ScriptCommand("vitest", ("vitest",))]
        if "node:test" in imported and not has_members:
            return [*found, ScriptCommand("node", ("node", "--test"))]
        return found

    def _is_of_types_gate(self, package: Package, command: ScriptCommand) -> bool:
        is_compiler = command.is_check and command.program in scripts.COMPILERS
        return is_compiler and compilers.is_own_run(self._job, package.folder, command.argv)

    def _left_to(self, member: Package, at_root: list[ScriptCommand]) -> list[ScriptCommand]:
        """A runner at the root finds its members' tests, and a script that is not understood may."""
        kinds = {each.kind for each in at_root}
        if kinds & {"any", "script"} and not scripts.has_test_script(member):
            return []
        shared = kinds.intersection(scripts.READ)
        own = self._commands_of(member, inherited=bool(shared))
        checks = [each for each in own if each.is_check]
        return checks if {each.kind for each in own} <= {*shared, "check"} and self._is_shared(member) else own

    def _is_shared(self, member: Package) -> bool:
        """Whether the member has no script of its own, or the root's settings name projects."""
        names = [
            path
            for path in self._graph.strings
            if re.fullmatch(r"(?:vite(?:st)?|jest)\.\w+\.\w+|package\.json", path.removeprefix(self._job.prefix))
        ]
        listed = any(
            re.search(rb"projects\W|\bworkspace\s*:|defineWorkspace", self._job.tree.get(path) or b"") for path in names
        )
        return listed or "test" not in member.scripts

    def size(self, path: str) -> int:
        """How many tests the file seems to declare."""
        return len(_DECLARED.findall(self._job.tree.get(path) or b"")) if graph.is_test_file(path) else 0

    def is_scored(self, path: str) -> bool:
        return not _NOT_PRODUCT.search(path.removeprefix(self._job.prefix)) and not graph.is_data(path)

    def build(self, package: Package) -> Finding | None:
        """Build what the package's tests load. Gives the failure, if there is one."""
        place = site.load(self._job)
        if failure := place.build_for(package):
            error = next(iter(types.build_errors(place.job, *failure)))
            return error._replace(rule="test.failed", message=f"The tests cannot be built: {error.message}")
        return None

    def run(
        self, package: Package, command: ScriptCommand, paths: set[str] | None, record: Path | None = None
    ) -> RunnerOutput:
        """Run some test files, or with None all. A case's suite is then its file's path in the repository."""
        job = site.load(self._job).job
        own = (path for path, owner in self.modules.items() if owner is package)
        has_tests = scripts.has_test_script(package) and any(map(self.size, own))
        files = None if paths is None else sorted(path.removeprefix(package.folder) for path in paths)
        result = RunnerStart(job, package, command, files, record, has_tests).run()
        done, start = result.done, job.side.checkout() / package.folder
        result.cases = [
            case._replace(suite=repository_path(job, case.suite, start) or case.suite) for case in result.cases
        ]
        if done.exit_code and not any(case.status == "failed" for case in result.cases):
            if done.exit_code < 0 or done.exit_code == 137:
                raise crashed(done)
            detail = done.stderr + done.stdout
            result.cases.append(Case("", "failed", shlex.join(result.rerun), message=why_failed(done), detail=detail))
        return result

    def failures(self, package: Package, result: RunnerOutput) -> list[Finding]:
        job, failed = site.load(self._job).job, [case for case in result.cases if case.status == "failed"]
        for case in failed:
            _require_installed(job, package, case)
        return [_failure(job, package, result, case) for case in failed]


def rerun(job: Job, findings: Sequence[Finding]) -> list[Finding]:
    """Whole files, unrecorded: a test may fail only after the others of its file."""
    commands, files = TestCommands(job), {finding.file for finding in findings}
    are_named = all(finding.symbol for finding in findings)  # A check's failure has no name.
    again = []
    for package in {commands.modules.get(path, graph.load(job).own[0]) for path in files}:
        if failure := commands.build(package):
            raise ScError(failure.message, "Mend the build.")
        own = {path for path in files if commands.modules.get(path) is package}
        for command in (each for each in commands.of[package] if not (each.is_check and are_named)):
            again += commands.failures(package, commands.run(package, command, own if own == files else None))
    tests = {finding.evidence.get("test") for finding in findings}
    return [finding for finding in again if finding.evidence.get("test") in tests]


def _with_type_checks(commands: list[ScriptCommand]) -> Iterator[ScriptCommand]:
    """A step of `tsc` is only a check if it writes nothing, or if no step that runs code follows it."""
    for at, command in enumerate(commands):
        is_last = all(each.is_check or each.program in scripts.COMPILERS for each in commands[at:])
        is_check = command.program in scripts.COMPILERS and ("--noEmit" in command.words or (is_last and at > 0))
        yield command._replace(kind="check") if is_check else command


def _runs_code(commands: list[ScriptCommand]) -> bool:
    return not all(each.is_check for each in commands)


def _require_installed(job: Job, package: Package, case: Case) -> None:
    """A declared dependency that is not installed is no failing test."""
    missing = re.search(
        r"""(?:Cannot find (?:module|package)|Failed to resolve import) ["']([^"'.][^"']*)""",
        case.message + case.detail,
    )
    name = graph.package_name(missing[1]) if missing else ""
    folders = [job.side.checkout() / folder for folder in above(f"{package.folder}package.json")]
    if name in package.dependencies and not any((folder / "node_modules" / name).exists() for folder in folders):
        raise ScError(f"{name} is a dependency, but is not installed", f"{packages.manager(job)} install")


def _without_name_pattern(words: list[str]) -> list[str]:
    """`sc test` may have given one, and Vitest refuses a second."""
    return re.sub(rf"\0{NAME_PATTERN}{VALUE}", "", "\0".join(words)).split("\0")


def _failure(job: Job, package: Package, result: RunnerOutput, case: Case) -> Finding:
    rerun = list(result.rerun)
    if case.file and case.suite in job.tree:
        rerun.append(case.suite.removeprefix(package.folder))
        if case.name and result.name_option:
            rerun = [*_without_name_pattern(rerun), result.name_option]
            rerun.append(re.sub(r"[\\^$.*+?()[\]{}|]", r"\\\g<0>", case.name))
    inner = package.folder.removeprefix(job.prefix).rstrip("/")
    command = (f"cd {shlex.quote(inner)} && " if inner else "") + shlex.join(rerun)
    return results.failure(job, case, command, job.side.checkout() / package.folder)
