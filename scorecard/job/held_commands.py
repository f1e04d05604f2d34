"""A change may not narrow the hook, CI step or task that would fail it. The base's command judges it too."""

import re
import shlex
from collections.abc import Iterator
from contextvars import ContextVar
from dataclasses import replace
from functools import partial

from scorecard.base.model import Finding, Outcome
from scorecard.base.paths import is_under, join
from scorecard.formats.commands import Invocation
from scorecard.git.tree import Tree
from scorecard.job import Check, Job
from scorecard.job.gate import Plan, Task

_held_in_check: ContextVar[set[Invocation]] = ContextVar("held_in_check")


def kept(
    job: Job, old: list[Invocation], new: list[Invocation], before: list[Invocation], after: list[Invocation]
) -> list[Invocation]:
    """Of one program's `old` checks, those that the `new` ones lack. `before` and `after` are every program's."""
    known = {each.program for each in before}
    swapped = set() if new else {each.source for each in after if each.program not in known}
    dropped = (each for each in old if _work(each) not in map(_work, new) and each.source not in swapped)
    held = [_as_held(job, each, new) for each in dropped if not _names_what_is_gone(job, each)]
    _held_in_check.get(set()).update(held)
    return held


def _work(invocation: Invocation) -> Invocation:
    """What it checks and how, whoever starts it and at whatever version."""
    return invocation._replace(origin="task", source="", tasks=(), version="", hook=(), hook_repository=())


def _names_what_is_gone(job: Job, invocation: Invocation) -> bool:
    """A command must change when a folder or a settings file that it names is moved."""
    words = (re.sub(r"^-[\w-]+=|/?(?:\.\.\.|\*.*)$", "", word) for word in ("", *invocation.args))
    paths = {join(invocation.folder, word) for word in words}
    return any(_has(job.change.bases[0].tree, path) and not _has(job.tree, path) for path in paths)


def _has(tree: Tree, place: str) -> bool:
    return any(is_under(path, place) for path in tree)


def _as_held(job: Job, invocation: Invocation, new: list[Invocation]) -> Invocation:
    """A hook may exclude the files that the change adds, as when it vendors a library."""
    base = job.change.bases[0].tree
    added = [path for path in job.change.paths or () if not job.change.origin(path, base)]
    same_hook = [each for each in new if each.takes_files and each.hook == invocation.hook]
    excluded = [re.escape(path) for path in added if same_hook and not any(each.accepts(path) for each in same_hook)]
    exclude = (f"^(?:{'|'.join(excluded)})$",) if excluded else ()
    return invocation._replace(is_held=True, exclude=invocation.exclude + exclude)


def with_own_commands(engine: str, plan: Plan) -> Iterator[Task]:
    """The tasks of a gate whose packs run the project's own commands."""
    for project in plan.projects:
        if engine in project.pack.checks:
            yield plan.project_task(engine, project, partial(naming_held, project.pack.checks[engine]))


def naming_held(check: Check, job: Job) -> Outcome:
    """The check's outcome, with a note for each command of the base that it ran."""
    held: set[Invocation] = set()
    token = _held_in_check.set(held)
    try:
        outcome = check(job)
    finally:
        _held_in_check.reset(token)
    return replace(outcome, findings=(*outcome.findings, *_notes(job, held))) if held else outcome


def _notes(job: Job, held: set[Invocation]) -> Iterator[Finding]:
    for source, command in sorted({(each.source, shlex.join([each.program, *each.args])) for each in held}):
        message = f"`{command}` still judges this change, which drops or replaces it"
        yield Finding("config.held", source, message, key=command, advisory=True, status="new")
