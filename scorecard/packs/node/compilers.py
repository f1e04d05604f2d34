"""How a Node project's scripts, hooks and CI start the TypeScript compiler."""

import re
import shutil
from collections.abc import Iterator
from typing import NamedTuple

from scorecard.base.paths import folder_of, join, name_of, subfolder
from scorecard.formats.commands import Invocation
from scorecard.job import Job, learned
from scorecard.job.pack import Tool
from scorecard.packs.node import packages, programs, tsconfig
from scorecard.packs.node.packages import Package
from scorecard.packs.node.scripts import COMPILERS, RUNNERS, TYPE_TESTS

_FLAGS = learned.Flags(
    valued=r"-p|--(?:project|outDir|outFile|rootDir|declarationDir|tsBuildInfoFile|baseUrl|typeRoots|generateTrace)",
    kept=r"-p|--(?:project|strict\w*|no(?:Implicit|Unused|Unchecked|Fallthrough|Property)\w+|exactOptional\w+|skipLibCheck"
    r"|allowJs|checkJs|jsx|lib|types|target|module|moduleResolution|esModuleInterop|isolatedModules|erasableSyntaxOnly)",
)


class OwnRun(NamedTuple):
    """A run of the compiler that the project's commands make."""

    program: str
    config: str
    options: tuple[str, ...]
    only_checks: bool  # It is no build, which often leaves out the tests.
    source: str
    is_in_ci: bool = False


def own_runs(job: Job, folder: str) -> list[OwnRun]:
    """The checks come before the builds."""

    def compiles(each: Invocation) -> bool:
        is_other = not {"--watch", "-w", "--init", "--clean", "--noCheck", "--showConfig"}.isdisjoint(each.args)
        return each.folder == folder and not is_other and not each.takes_files

    found = [each for name in COMPILERS for each in learned.checks(job, name, compiles, folder, peers=COMPILERS)]
    if not any(map(_only_checks, found)):  # CI may only build, while a script checks everything.
        scripted = (each for name in COMPILERS for each in learned.invocations(job, name, folder))
        found += [each for each in scripted if compiles(each) and _only_checks(each) and learned.is_main(each)]
    runs = {run[:3]: run for each in sorted(found, key=_only_checks) for run in _runs(job, each)}
    return sorted(runs.values(), key=lambda run: not run.only_checks)


def _only_checks(invocation: Invocation) -> bool:
    return "--noEmit" in invocation.args or any(re.search("type|check|lint", name) for name in invocation.tasks[-1:])


def _runs(job: Job, invocation: Invocation) -> Iterator[OwnRun]:
    call = learned.call(job, invocation, _FLAGS)
    if call.targets and {"-b", "--build"}.isdisjoint(invocation.args):  # It names files, and reads no config.
        return
    named = [join(call.folder, each) for each in call.values("-p", "--project")] or call.targets or [call.folder]
    options = tuple(word for option in call.options if not re.match("-p$|--project", option[0]) for word in option)
    for path in named:
        is_usual = not path.endswith(".json") or name_of(path) == "tsconfig.json"
        folder = folder_of(path) if path.endswith(".json") else subfolder("", path)
        for config in tsconfig.projects(job, folder) if is_usual else [path]:
            if config in job.tree:
                is_in_ci = invocation.origin == "ci"
                yield OwnRun(invocation.program, config, options, _only_checks(invocation), invocation.source, is_in_ci)


def is_own_run(job: Job, folder: str, argv: list[str]) -> bool:
    """Whether the types gate makes this start of the compiler, and so no other gate has to."""
    asked = {run[:3] for run in _runs(job, Invocation(argv[0], tuple(argv[1:]), folder))}
    own = own_runs(job, folder)
    return bool(asked) and asked <= {run[:3] for run in own if run.only_checks or run is own[0]}


def tool(job: Job, folder: str, name: str, runs: tuple[str, ...], *, required: bool = True) -> Tool:
    found = shutil.which(name, path=programs.search_path(job, folder, job.change.root))
    return Tool(found or f"node_modules/.bin/{name}", programs.remedy(job, folder, name), required, runs=runs)


def tools(job: Job) -> Iterator[Tool]:
    for package in (packages.package_at(job, job.prefix), *packages.members(job, job.prefix)):
        folder, runs = package.folder, own_runs(job, package.folder)
        if not runs and has_tsc(job, package):
            runs = [OwnRun("tsc", config, (), True, config) for config in tsconfig.projects(job, folder)]
        for run in runs:
            line = " ".join([run.program, "--noEmit", "-p", run.config, *run.options])
            yield tool(job, folder, run.program, (f"{line}  (from {run.source})",))


def has_tsc(job: Job, package: Package) -> bool:
    """One that only came with another package is not the project's, if its CI is known to check in other ways."""
    if programs.is_declared(job, package.folder, "tsc"):
        return True
    in_ci = {each.program for each in learned.invocations(job, folder=package.folder) if each.origin == "ci"}
    is_for_editor = in_ci.isdisjoint(COMPILERS) and not in_ci.isdisjoint({*RUNNERS, *TYPE_TESTS} - {"node"})
    return not is_for_editor and programs.find(job, package.folder, "tsc") is not None
