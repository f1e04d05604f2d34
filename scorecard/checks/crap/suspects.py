"""The files that a change does not touch, but may have taken coverage from."""

from collections.abc import Callable

from scorecard.checks.coverage.sides import Measured, Sides
from scorecard.checks.crap.functions import sources
from scorecard.git.tree import Tree, lines_of
from scorecard.job import Job
from scorecard.job.pack import Pack

_MOST_READ = 1000  # Files. In a larger project, it is quicker to run the base's tests than to read them all.


def may_lose_coverage(sides: Sides) -> bool:
    """Where a pack knows coverage only for the tests that it ran, only a change of the tests is followed."""
    if not sides.bases or sides.is_idle or not (sides.tests_pass or sides.job.shard):
        return False
    return sides.head.is_whole or _rewrites_tests(sides.job, sides.pack)


def suspects(sides: Sides, has_risk: Callable[[str], bool]) -> list[str]:
    """`has_risk` says whether a file has a function over a limit, with untested code. With none, no base is needed."""
    job, base = sides.job, sides.bases[0]
    if not sides.head.is_whole:
        return sources(job, sides.pack, everything=True)
    # A rewritten test may have been skipped on the snapshot's day. The record knows.
    must_confirm = sides.tested.coverage_stamp and _rewrites_tests(job, sides.pack)
    may_run = must_confirm or base.stored is None
    if may_run and len(paths := sides.head.paths()) <= _MOST_READ and not any(map(has_risk, paths)):
        return []
    if must_confirm:
        sides.confirm_bases()
    return _lost(sides.head, base) if base.is_whole else sources(job, sides.pack, everything=True)


def _lost(head: Measured, base: Measured) -> list[str]:
    """The files in which a line is no longer tested."""
    now = head.snapshot
    return [
        path
        for path, (_, _, tested, _) in base.snapshot.items()
        if path in head.job.tree and tested != (kept := now[path][2] if path in now else ()) and set(tested) - set(kept)
    ]


def _rewrites_tests(job: Job, pack: Pack) -> bool:
    """Whether the change takes test code away. Tests that are only added cannot lower any coverage."""
    if not job.change.bases:
        return False
    base = job.change.bases[0].tree
    for path in job.changed or ():
        if job.owns(path) and path in base:
            before, after = (_test_lines(job, pack, tree, path) for tree in (base, job.tree))
            remaining = iter(after)
            if not all(line in remaining for line in before if line) or _skips(after) > _skips(before):
                return True
    return False


def _test_lines(job: Job, pack: Pack, tree: Tree, path: str) -> list[bytes]:
    if job.scope.is_test(path):
        return lines_of(tree, path)
    return pack.test_lines(path, tree.get(path) or b"") if pack.test_lines and path.endswith(pack.suffixes) else []


def _skips(lines: list[bytes]) -> int:
    words = (b"skip", b"ignore", b"disabled", b"xfail", b".only")
    return sum(line == b"return" or any(word in line.lower() for word in words) for line in lines)
