"""A change may not narrow the hook, CI step or task that would fail it. The base's command judges it too."""

import re
import shlex
from collections.abc import Iterator
from contextvars import ContextVar
from functools import partial

from scorecard.base.model import Finding, Outcome
from scorecard.base.paths import is_under, join
from scorecard.formats.commands import Invocation
from scorecard.git.tree import Tree
from scorecard.job import Check, Job
from scorecard.job.gate import Plan, Task

_EXCLUDES = r"--(?:extend-)?(?:exclude|ignore(?:-glob|-paths|-patterns?)?)"
_held_in_check: ContextVar[set[Invocation]] = ContextVar("held_in_check")


def kept(job: Job, old: list[Invocation], new: list[Invocation]) -> list[Invocation]:
    """Of one program's `old` checks, those that the `new` ones lack."""
    done = {_work(job, each) for each in new}
    dropped = (each for each in old if _work(job, each) not in done and not _names_what_is_gone(job, each))
    held = [_as_held(job, each, new) for each in dropped]
    _held_in_check.get(set()).update(held)
    return held


def _work(job: Job, invocation: Invocation) -> Invocation:
    """What it checks of the base's files and how, whoever starts it and at whatever version."""
    args = tuple(_without_new_exclusions(job, invocation.args))
    return invocation._replace(args=args, origin="task", source="", tasks=(), version="", hook=(), hook_repository=())


def _without_new_exclusions(job: Job, args: tuple[str, ...]) -> Iterator[str]:
    """A command may exclude the files that the change adds, as when it vendors a library."""
    words = iter(args)
    for word in words:
        flag, _, value = word.partition("=")
        if not re.fullmatch(_EXCLUDES, flag):
            yield word
        elif others := [each for each in re.split("[,|]", value or next(words, "")) if not _is_only_new(job, each)]:
            yield from (flag, *others)


def _is_only_new(job: Job, pattern: str) -> bool:
    """Whether a path, a glob or a regular expression names files that the change adds, and no others."""
    name = max(re.findall(r"[\w-](?:[\w./-]*[\w-])?", pattern.replace("\\.", ".")), key=len, default="")
    named = [path for path in job.tree if name in path]
    return bool(named) and not any(job.change.origin(path, job.change.bases[0].tree) for path in named)


def _names_what_is_gone(job: Job, invocation: Invocation) -> bool:
    """A command must change when a folder or a settings file that it names is moved."""
    words = (re.sub(r"^-[\w-]+=|/?(?:\.\.\.|\*.*)$", "", word) for word in ("", *invocation.args))
    paths = {join(invocation.folder, word) for word in words}
    return any(_has(job.change.bases[0].tree, path) and not _has(job.tree, path) for path in paths)


def _has(tree: Tree, place: str) -> bool:
    return any(is_under(path, place) for path in tree)


def _as_held(job: Job, invocation: Invocation, new: list[Invocation]) -> Invocation:
    """A hook's filters may exclude the files that the change adds."""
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
    return outcome._replace(findings=(*outcome.findings, *_notes(job, held))) if held else outcome


def _notes(job: Job, held: set[Invocation]) -> Iterator[Finding]:
    for source, command in sorted({(each.source, shlex.join([each.program, *each.args])) for each in held}):
        message = f"`{command}` still judges this change, which drops or replaces it"
        yield Finding("config.held", source, message, key=command, advisory=True, status="new")
