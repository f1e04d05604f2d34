"""The test commands that a package has written down: its `test` script, or else those of its hooks, CI and tasks."""

import re
from itertools import pairwise

from scorecard.formats.commands import Invocation
from scorecard.job import Job, learned
from scorecard.packs.node import graph, packages, scripts
from scorecard.packs.node.packages import Package
from scorecard.packs.node.scripts import ScriptCommand

_TESTING = (*scripts.READ, "runner")
_TEST_NAME = re.compile(r"[._-](?:test|spec)\.\w+$|(?:^|/)(?:tests?|__tests__|spec)/[^/]+$")
_BY_NAME = re.compile(r"-[tg]$|--(?:grep|shard|test-?(?:name|skip)-?pattern)", re.IGNORECASE)
_EXCLUDES = re.compile(r"--(?:exclude|ignore|test-?path-?ignore)", re.IGNORECASE)
_TAKES_NO_VALUE = re.compile(
    r"(?:[^-].*)?|-i|--(?:test|run|ci|coverage|recursive|verbose|silent|runInBand|testPathPatterns?)"
)
_ALWAYS_PASSES = re.compile(r"(?:\|\||;)\s*(?:true|:|exit 0|echo\b.*)\s*$")
# A command that only a run can complete, that runs a part or nothing, or that is likely to need services.
_NOT_FOR_A_GATE = re.compile(
    r"\$|\{\{|^--(?:shard|changed|only-?[cC]hanged|merge-?[rR]eports)|^(?:bench|related|list)$"
    r"|e2e|integration|browser"
)


def commands(job: Job, package: Package, *, has_members: bool, inherited: bool) -> list[ScriptCommand]:
    """`inherited` says that a runner at the root finds the package's tests."""
    now, before = scripts.test_commands(package, has_members=has_members), []
    if _edits_script_and_code(job, package):
        base = packages.package_at(job.on_base(job.change.bases[0]), package.folder)
        before = scripts.test_commands(base, has_members=has_members)
    if not inherited and not scripts.has_test_script(package):
        starts = _starts(job, package)
        now = _runners(package, [each for each in starts if not each.is_held]) or now
        before += _runners(package, [each for each in starts if each.is_held])
    return _not_narrowed(job, package, now, [each for each in before if each.kind in _TESTING]) + _of_types(
        job, package
    )


def _of_types(job: Job, package: Package) -> list[ScriptCommand]:
    """Tests of types that CI or a hook runs apart from the `test` script."""

    def is_here(each: Invocation) -> bool:
        return each.folder == package.folder

    written = filter(is_here, learned.invocations(job, folder=package.folder))
    in_script = {each.program for each in written if each.tasks[:1] in (("pretest",), ("test",), ("posttest",))}
    apart = (name for name in scripts.TYPE_TESTS if name in package.dependencies and name not in in_script)
    starts = (each for name in apart for each in learned.checks(job, name, is_here, package.folder))
    usable = (each for each in starts if not any(map(_NOT_FOR_A_GATE.search, each.args)))
    return _runners(package, [each for each in usable if each.origin != "task" and not each.takes_files])


def _edits_script_and_code(job: Job, package: Package) -> bool:
    changed = job.change.paths or () if job.focus is None and job.change.bases else ()
    return f"{package.folder}package.json" in changed and any(path.endswith(graph.MODULES) for path in changed)


def is_for_a_gate(start: Invocation) -> bool:
    return not start.takes_files and not any(map(_NOT_FOR_A_GATE.search, (*start.args, *start.tasks)))


def _starts(job: Job, package: Package) -> list[Invocation]:
    def is_usable(each: Invocation) -> bool:
        is_test = each.program != "node" or "--test" in each.args
        return each.folder == package.folder and is_for_a_gate(each) and is_test and learned.is_main(each)

    return [each for name in scripts.RUNNERS for each in learned.checks(job, name, is_usable, package.folder)]


def _runners(package: Package, starts: list[Invocation]) -> list[ScriptCommand]:
    """Those that differ only in coverage run once."""
    found = (scripts.parsed(package, [each.program, *each.args], each.env) for each in starts)
    return list({tuple(w for w in each.words if "coverage" not in w and w != "run"): each for each in found}.values())


def _not_narrowed(
    job: Job, package: Package, now: list[ScriptCommand], before: list[ScriptCommand]
) -> list[ScriptCommand]:
    """A change to code is held to a runner of the base, if it drops that or lets it find fewer tests."""
    if any(each.kind == "script" for each in now):  # As with `|| true`.
        return before if before and _ALWAYS_PASSES.search(package.scripts["test"]) else now
    held = [next((old for old in before if new not in before and _narrows(job, package, new, old)), new) for new in now]
    is_replaced = any(not new.is_check and new.program not in {old.program for old in before} for new in now)
    dropped = (old for old in before if not is_replaced and old.program not in {new.program for new in now})
    return [*held, *(old for old in dropped if old.kind == "node" or old.program in package.dependencies)]


def _narrows(job: Job, package: Package, new: ScriptCommand, old: ScriptCommand) -> bool:
    """Whether it leaves out tests that the base had. A script may well leave out the files that the change adds."""
    if new.program != old.program or not set(_options(old)) <= set(_options(new)):
        return False
    base = job.change.bases[0].tree
    paths = (path.removeprefix(package.folder) for path in base if path in job.tree and path.startswith(package.folder))
    tests = [path for path in paths if path.endswith(graph.MODULES) and _TEST_NAME.search(path)]
    gains_pattern = any(_BY_NAME.match(word) for word in set(_options(new)) - set(_options(old)))
    return gains_pattern or any(_may_run(old, path) and not _may_run(new, path) for path in tests)


def _options(command: ScriptCommand) -> list[str]:
    return [word for word in command.argv if word.startswith("-")]


def _may_run(command: ScriptCommand, path: str) -> bool:
    """By the places that the command names or excludes. Its settings are not read."""
    words = [part for word in command.argv[1:] for part in (word.split("=", 1) if word.startswith("-") else [word])]
    pairs = [(before, word) for before, word in pairwise(["", *words]) if not word.startswith("-")]
    places = [word for before, word in pairs if _TAKES_NO_VALUE.fullmatch(before) and word not in ("run", "watch")]
    excluded = [word for before, word in pairs if _EXCLUDES.match(before)]

    def names(place: str) -> bool:
        return place.removeprefix("./") in path or packages.glob(place).match(f"{path}/") is not None

    return (not places or any(map(names, places))) and not any(map(names, excluded))
