"""Which formatter each file gets, with which options, and whether the project holds its files to it."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from importlib import import_module
from types import ModuleType
from typing import NamedTuple

from scorecard.base.paths import folder_of, is_under, join, with_each_choice
from scorecard.checks.format import settings
from scorecard.formats.commands import PIPELINE_STARTS, Invocation
from scorecard.git.tree import Tree
from scorecard.job import Job, learned
from scorecard.job.config import invalid
from scorecard.job.fixer import Fixer, Formatter, Missing, Program
from scorecard.job.learned import Call
from scorecard.job.pack import Pack
from scorecard.job.scope import GENERATED_FOLDERS

_LOOKS_FOR_CHANGES = re.compile(rb"\bgit\b[^\n]* (?:diff|status)\b")


class _Way(NamedTuple):
    """One way in which the project runs a formatter."""

    formatter: Formatter
    call: Call
    is_enforced: bool
    is_standard: bool = False  # Nothing in the project names it.
    left_out: tuple[str, ...] = ()  # Its targets that start with `!`.

    def takes(self, tree: Tree, path: str) -> bool:
        if not (self.formatter.reads(tree, path) and is_under(path, self.call.folder) and self.call.covers(path)):
            return False
        return not (self.left_out and Call(Invocation(), (), self.left_out).covers(path))


@dataclass
class FormatterUse:
    """A formatter, and the files to give it."""

    job: Job  # For the folder of the files' manifest.
    formatter: Formatter
    call: Call
    is_enforced: bool
    paths: list[str] = field(default_factory=list)

    @cached_property
    def program(self) -> Program | Missing:
        return self.formatter.find(self.job, self.call)

    @property
    def missing(self) -> Missing | None:
        """Why it cannot be started, with the command or the sentence that mends that."""
        found = self.program
        return Missing(found.why, found.install or self.formatter.install) if isinstance(found, Missing) else None

    @property
    def has_base(self) -> bool:
        """Whether the base can excuse anything.

        It cannot where the change gives a check of whole folders another command or version: that check is now to
        pass on every file, and running it on the base would not show what the old one passed.
        """
        job, own = self.job, self.call.invocation
        if own.takes_files or not own.source or not job.change.bases:
            return True
        if settings.is_repinned(job, self.formatter):
            return False
        before = learned.invocations(job.on_base(job.change.bases[0]), own.program)
        return any((each.args, each.folder, each.version) == (own.args, own.folder, own.version) for each in before)

    def fixer(self, arguments: Sequence[str]) -> Fixer:
        formatter, program = self.formatter, self.program
        assert isinstance(program, Program)
        command = (*program.argv, *arguments, *self.call.words, *formatter.before_files)
        env = dict(self.call.invocation.env) | dict(program.env)
        folder = self.job.prefix if formatter.runs_at_marker else self.call.folder
        fixer = Fixer(formatter.name, folder, command, self.paths, env, names_files=formatter.names_files)
        return fixer._replace(linted_as=formatter.name) if formatter.is_slow else fixer


def modules(job: Job) -> list[tuple[Pack, ModuleType]]:
    return [(pack, import_module(pack.fixers)) for pack in job.packs if pack.fixers]


def find(job: Job, *, for_fixing: bool = False) -> list[FormatterUse]:
    """A check also takes the files whose settings the change edits. Fixing also takes the languages' standard tools."""
    if job.config["format.enforce"] == "off":
        return []
    _require_known(job)
    widen = not for_fixing and bool(job.changed) and not job.changes_only_prose
    found: dict[tuple[object, ...], FormatterUse] = {}
    for pack, module in modules(job):
        formatters = [each for each in module.FORMATTERS if each.name in (job.config["format.use"] or [each.name])]
        paths = {path for each in formatters for path in _candidates(job, each, widen=widen)}
        for here, own in by_manifest(job, pack, sorted(paths)):
            for role in dict.fromkeys(each.role for each in formatters):
                ways = _ways(here, [each for each in formatters if each.role == role])
                _assign(found, here, [way for way in ways if for_fixing or not way.is_standard], own)
    return [use for use in found.values() if use.paths]


def _require_known(job: Job) -> None:
    if job.config["format.use"]:
        known = dict.fromkeys(each.name for _, module in modules(job) for each in module.FORMATTERS)
        for name in set(job.config["format.use"]).difference(known):
            raise invalid(f"format.use names {name!r}, which is not a formatter", f"Use any of: {', '.join(known)}.")


def _assign(found: dict[tuple[object, ...], FormatterUse], job: Job, ways: list[_Way], paths: list[str]) -> None:
    for way in ways:
        formatter, call = way.formatter, way.call
        taken = [path for path in paths if way.takes(job.tree, path)]
        paths = sorted(set(paths).difference(taken))
        skips = formatter.skips(job, call) if formatter.skips and taken else lambda _: False
        folder = job.prefix if formatter.runs_at_marker else call.folder
        key = formatter.name, folder, call.options, way.is_enforced
        use = found.setdefault(key, FormatterUse(job, formatter, call, way.is_enforced))
        use.paths += [path for path in taken if not skips(path) and may_format(job, path)]


def may_format(job: Job, path: str) -> bool:
    """A source file, or a file in a folder such as .github, which formatters read too."""
    if not job.tree.is_file(path) or job.scope.is_excluded(path):
        return False
    folders = path.removeprefix(job.change.prefix).split("/")[:-1]
    is_hidden = any(name.startswith(".") for name in folders) and GENERATED_FOLDERS.isdisjoint(folders)
    return is_hidden or job.scope.is_source(job.tree, path)


def by_manifest(job: Job, pack: Pack, paths: Iterable[str]) -> Iterator[tuple[Job, list[str]]]:
    """The paths that share their nearest manifest of the pack, with a job for its folder."""
    names = [marker for marker in pack.markers if not marker.startswith("*")]

    @cache
    def home(folder: str) -> str:
        is_home = folder == job.prefix or any(folder + name in job.tree for name in names)
        return folder if is_home else home(folder_of(folder))

    groups: dict[str, list[str]] = {}
    for path in paths:
        groups.setdefault(home(folder_of(path)), []).append(path)
    return ((replace(job, prefix=folder, pack=pack.name), own) for folder, own in groups.items())


def _candidates(job: Job, formatter: Formatter, *, widen: bool) -> list[str]:
    paths: Iterable[str] = job.tree if job.changed is None else job.changed
    if widen and job.change.bases and (folders := tuple(settings.reconfigured(job, formatter))):
        paths = {*paths, *job.tree.starting(*folders)}
    return [path for path in paths if path.startswith(job.prefix) and formatter.reads(job.tree, path)]


def _ways(job: Job, formatters: list[Formatter]) -> list[_Way]:
    """The project's commands, enforced ones first. Without any, the formatter that it has settings for."""
    is_named = bool(job.config["format.use"]) or job.config["format.enforce"] == "on"
    is_named = is_named or any(settings.marked_folder(job, each.checked_by) is not None for each in formatters)
    started = [way for formatter in formatters for way in _started(job, formatter, is_named)]
    if started:
        return sorted(started, key=lambda way: not way.is_enforced)
    marked = [(each, folder) for each in formatters if (folder := settings.marked_folder(job, each.marks)) is not None]
    unmarked = [(each, job.prefix) for each in formatters if job.config["format.use"] or each.is_standard]
    return [
        _Way(formatter, Call(Invocation(formatter.program, folder=folder)), is_named, not (marked or is_named))
        for formatter, folder in (marked or unmarked)[:1]
    ]


def _started(job: Job, formatter: Formatter, is_named: bool) -> Iterator[_Way]:
    starts = re.compile(rf"(?:{formatter.starts or re.escape(formatter.program)})(?= |$)")
    for invocation in learned.invocations(job):
        found = starts.match(" ".join([invocation.program, *invocation.args]))
        if not found or invocation.origin == "install" or _only_asks(invocation):
            continue
        words = [each for word in invocation.args[found[0].count(" ") :] for each in _alternatives(word)]
        kept = [word for word in words if not re.fullmatch(f"!.*|{formatter.not_targets}", word)]
        call = learned.call(job, invocation, formatter.flags, kept)
        left_out = tuple(join(invocation.folder, word[1:]) for word in words if word.startswith("!"))
        yield _Way(formatter, call, is_named or _is_check(job, formatter, invocation), left_out=left_out)


def _only_asks(invocation: Invocation) -> bool:
    return any(re.fullmatch(r"--?(?:version|help)|--stdin.*|-", word) for word in invocation.args)


def _alternatives(word: str) -> list[str]:
    """`*.{js,ts}` is two targets, and Go's `./...` a folder."""
    return list(with_each_choice(word)) if "*" in word and "$" not in word else [word.removesuffix("/...")]


def _is_check(job: Job, formatter: Formatter, invocation: Invocation) -> bool:
    """A hook holds every commit to the formatter. A pipeline that rewrites files checks them if it then asks git."""
    if invocation.may_fail:
        return False
    words = (invocation.program, *invocation.args)
    checks, fixes = (any(re.fullmatch(each, word) for word in words) for each in (formatter.checking, formatter.fixing))
    if invocation.origin == "hook" or (checks and not fixes):
        return True
    if invocation.origin != "ci":
        return False
    sources = (path for path in job.tree if path == invocation.source or path.startswith(PIPELINE_STARTS))
    return any(_LOOKS_FOR_CHANGES.search(job.tree.get(path) or b"") for path in sources)
