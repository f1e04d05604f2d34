"""The tests gate of a Node project."""

from collections.abc import Iterable
from functools import partial

from scorecard.base.model import Outcome
from scorecard.job import Job
from scorecard.job.building import no_tests
from scorecard.packs.node import SUFFIXES, commands
from scorecard.packs.node.by_imports import ImportedSuite
from scorecard.packs.node.commands import TestCommands
from scorecard.packs.node.complexity import functions
from scorecard.packs.node.imports.syntax import mentioned_modules
from scorecard.packs.node.recorded.suite import NodeSuite, can_record
from scorecard.selection import graph, regions


def check(job: Job) -> Outcome:
    found = TestCommands(job)
    if not found.modules:
        return no_tests(job, SUFFIXES)
    suite: NodeSuite | ImportedSuite
    if can_record(job, found):
        suite = NodeSuite(job, found)
        outcome = regions.run_tests(suite)
    else:
        suite = ImportedSuite(job, found)
        drops_imports = partial(graph.drops_any, job, lambda _, data: mentioned_modules(data))
        outcome = graph.run_tests(job, suite, functions, drops_imports)
    if suite.found_none and not outcome.findings:
        return no_tests(job, SUFFIXES)
    return outcome._replace(rerun=commands.rerun)


def explain(projects: list[Job], subject: str, limit: int | None) -> Iterable[str]:
    with projects[0].runner.turn:
        recorded = [job for job in projects if can_record(job, TestCommands(job))]
    if recorded:
        return regions.explain(recorded, subject, limit, lambda job: NodeSuite(job, TestCommands(job)))
    return graph.explain(projects, subject, limit)
