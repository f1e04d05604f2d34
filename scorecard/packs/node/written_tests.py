"""The test commands that a package has written down: its `test` script, or else those of its hooks, CI and tasks."""

import re

from scorecard.base.paths import join
from scorecard.formats.commands import Invocation
from scorecard.job import Job, learned
from scorecard.packs.node import graph, packages, scripts
from scorecard.packs.node.packages import Package
from scorecard.packs.node.scripts import ScriptCommand

_TESTING = (*scripts.READ, "runner")
_TEST_PATH = re.compile(r"[^-].*[/.]")
_FILTERS = re.compile(r"-[tg]$|--(?:exclude|ignore|grep|shard|test-?(?:name|skip|path)\S*pattern)", re.IGNORECASE)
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
    return _not_narrowed(job, package, now, [each for each in before if each.kind in _TESTING])


def _edits_script_and_code(job: Job, package: Package) -> bool:
    changed = job.change.paths or () if job.focus is None and job.change.bases else ()
    return f"{package.folder}package.json" in changed and any(path.endswith(graph.MODULES) for path in changed)


def _starts(job: Job, package: Package) -> list[Invocation]:
    def is_usable(each: Invocation) -> bool:
        is_known = not each.takes_files and not any(map(_NOT_FOR_A_GATE.search, (*each.args, *each.tasks)))
        is_test = each.program != "node" or "--test" in each.args
        return each.folder == package.folder and is_known and is_test and learned.is_main(each)

    return [each for name in scripts.RUNNERS for each in learned.checks(job, name, is_usable, package.folder)]


def _runners(package: Package, starts: list[Invocation]) -> list[ScriptCommand]:
    """Those that differ only in coverage run once."""
    found = (scripts.parsed(package, [each.program, *each.args], each.env) for each in starts)
    return list({tuple(w for w in each.words if "coverage" not in w and w != "run"): each for each in found}.values())


def _not_narrowed(
    job: Job, package: Package, now: list[ScriptCommand], before: list[ScriptCommand]
) -> list[ScriptCommand]:
    """A change to code is held to the base's runner, if it drops the runner or lets it find fewer tests."""
    if all(each.is_check for each in now):
        return [*now, *(old for old in before if old.kind == "node" or old.program in package.dependencies)]
    return [
        new if new in before else next((old for old in before if _narrows(job, package, new, old)), new) for new in now
    ]


def _narrows(job: Job, package: Package, new: ScriptCommand, old: ScriptCommand) -> bool:
    """Whether it is the old command with a filter added, or without a place that is still there."""
    added = [word for word in new.argv if word not in old.argv]
    dropped = [word for word in old.argv if word not in new.argv]
    had_place, has_place = (any(map(_TEST_PATH.match, each.argv[1:])) for each in (old, new))
    if dropped:
        places = (join(package.folder, re.sub(r"/?[^/]*\*.*", "", word)) for word in dropped)
        only_places = all(map(_TEST_PATH.match, dropped)) and all(learned.exists(job, place) for place in places)
        return only_places and has_place and not added
    return (any(map(_TEST_PATH.match, added[:1])) and not had_place) or any(map(_FILTERS.match, added))
