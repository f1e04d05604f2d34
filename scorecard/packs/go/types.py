"""The types gate of a Go module: `go build`, for the packages of which the other gates do not prove as much."""

from scorecard.base.model import Outcome
from scorecard.job import Job
from scorecard.job.building import once
from scorecard.packs.go import build, code, lint
from scorecard.packs.go.code import ModuleCode


def check(job: Job) -> Outcome:
    """Vet finds every error of types, and the tests' build the few that only the compiler knows."""
    if not (lint.only_vets(job) and job.runs("tests") and job.config["commands.tests"] is None):
        return once(job, build.run)
    return build.run(job, [name for name in lint.well_typed(job) if _stands_alone(code.load(job), name)])


def _stands_alone(source: ModuleCode, name: str) -> bool:
    """They take a package with its tests, and link no program. This says that it then builds by itself too."""
    module, package = source.module, source.package(name)
    if module.name(name) == "main" or package.unparsed or not module.has_tests(name):
        return False
    own, tests = ([source.outlines[path] for path in module.files(name, kind)] for kind in ("GoFiles", "TestGoFiles"))
    if module.files(name, "CgoFiles") or any(found.whole for found in (*own, *tests)):
        return False
    declarations = [each for found in own for each in found.declarations]
    mentioned = {use for each in declarations for use in (*each.uses, *each.names)}
    lent = (name.partition(".")[0] for found in tests for each in found.declarations for name in each.names)
    return (mentioned - {"_", "init"}).isdisjoint(lent)  # A method counts under the name of its type.
