"""The check and the fix of a `[[tools]]` entry."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from scorecard.base.errors import ScError
from scorecard.base.model import Outcome
from scorecard.base.shapes import Table
from scorecard.checks import commands
from scorecard.job import Job, config, diagnostics
from scorecard.job.fixer import Fixer
from scorecard.job.scope import matcher

_RAN = range(126)  # Above these are the statuses of a program that was not found, or was killed.


def check(job: Job, *, tool: Table) -> Outcome:
    is_whole = job.changed is None or _is_reconfigured(job, tool)
    due = _matching(job, tool, job.tree if is_whole else job.changed or ())
    if commands.FILES in tool["run"]:
        batches = list(diagnostics.batches(diagnostics.arguments(job, filter(job.tree.is_file, due))))
    else:
        batches = [[]] if due else []
    if not batches:
        return Outcome(absent="no file matches its paths" if job.changed is None else None)
    name, env = tool["name"], _variables(job)
    runs = [commands.CommandRun(job, name, tool, env, key=f"the tool {name}", files=batch) for batch in batches]
    action = "Run `sc fix`, and mend by hand what remains." if "fix" in tool else None
    found = (finding for run in runs for finding in run.findings(is_tool=True))
    return Outcome(tuple(finding._replace(action=action) if finding.line else finding for finding in found))


def _matching(job: Job, tool: Table, paths: Iterable[str]) -> list[str]:
    matches = matcher(tool.get("paths", ["."]), job.prefix)
    return [path for path in paths if path.startswith(job.prefix) and matches(path) and not job.scope.is_excluded(path)]


def _is_reconfigured(job: Job, tool: Table) -> bool:
    """Whether the change edits the tool's settings or its entry, and so can make it fail in any file."""
    changed, file = job.change.paths or (), job.prefix + config.FILE_NAME
    if not job.change.bases:
        return False
    if any(map(matcher(tool.get("settings", []), job.prefix), changed)):
        return True
    try:
        return file in changed and tool not in config.parse(job.change.bases[0].tree.get(file) or b"", file)["tools"]
    except ScError:
        return True


def _variables(job: Job) -> dict[str, str]:
    """The environment of the project in the analyzed folder, so that a tool which is installed there is found."""
    env: dict[str, str] = {}
    for pack in job.packs:
        if pack.variables and any(job.prefix + marker in job.tree for marker in pack.markers):
            env |= pack.variables(replace(job, pack=pack.name))
    return env


def fixers(job: Job, paths: list[str]) -> Iterator[Fixer]:
    for tool in job.config["tools"]:
        if "fix" in tool and (own := list(filter(job.tree.is_file, _matching(job, tool, paths)))):
            command, names_files = commands.in_shell(job, tool["fix"]), commands.FILES in tool["fix"]
            yield Fixer(tool["name"], job.prefix, command, own, _variables(job), _RAN, names_files, gate=tool["name"])
