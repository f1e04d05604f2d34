"""The project's own commands, as its hooks, CI pipelines, task runners and scripts give them."""

import re
import shlex
from collections.abc import Callable, Iterable, Iterator
from posixpath import relpath
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

from scorecard.base.errors import ScError
from scorecard.base.files import text_of
from scorecard.base.model import Outcome
from scorecard.base.paths import above, is_under, join, with_each_choice
from scorecard.formats.commands import PIPELINE_STARTS, Invocation
from scorecard.git.tree import Tree
from scorecard.job import Job, held_commands

_KEPT_VERSIONS = 4
_MAX_BYTES = 512 * 1024
_CHECK = (
    r"(?:lint(?:ing|ers?)?|checks?|type-?checks?|type_check|types?|typing|tsc|style|static|vet|qa|ci|all|verify|validate"
    r"|tests?|testenv|py(?:test|[\d.]*)|unit|default)"
)
_NOT_A_CHECK = r"\b(?:fix|format|fmt|watch|dev|strict|report|stats|baseline|update|debug|inspect|build|next|old)\b"
_LEAVES_OUT = r"(?:-[km]|--?(?:ignore|deselect|exclude|tag|pattern|run|skip|short)\b).*"
_ASKS = frozenset({"--version", "-V", "--help", "-h", "version", "help"})


class _Reading(NamedTuple):
    invocations: list[Invocation]
    inputs: dict[str, str | None]  # The id of each file that was read, and None for each that was sought in vain.


_readings: "WeakKeyDictionary[Tree, dict[str, _Reading]]" = WeakKeyDictionary()


def invocations(job: Job, program: str = "", folder: str | None = None) -> list[Invocation]:
    """Each start of a program, or of any, that is written down in the project's folder (or `folder`) or above it."""
    found = (each for reading in _along(job, folder) for each in reading.invocations)
    return [each for each in found if each.program == program or not program]


def checks(
    job: Job,
    program: str,
    wanted: Callable[[Invocation], bool] = bool,
    folder: str | None = None,
    *,
    peers: Iterable[str] = (),
) -> list[Invocation]:
    """The starts of a program that judge a change: those of the hooks, and those of CI.

    Where CI has none, a task such as `lint` stands in, or else tasks such as `lint:js`. A change to code cannot
    narrow them: those of the base that it drops or replaces come last, marked as held. It may swap the program
    for one of its `peers`, which do the same job.
    """
    own = _checks(job, program, wanted, folder)
    if not _edits_commands_and_code(job, folder):
        return own
    base = job.on_base(job.change.bases[0])
    if not own and any(
        _checks(job, each, _judges, folder) and not _checks(base, each, _judges, folder) for each in peers
    ):
        return []
    return own + held_commands.kept(job, _checks(base, program, wanted, folder), own)


def _judges(invocation: Invocation) -> bool:
    return invocation.args[:1] not in (("format",), ("fmt",))


def _edits_commands_and_code(job: Job, folder: str | None) -> bool:
    if job.focus is not None or not job.change.bases or not _edits_commands(job, folder):
        return False
    read = _inputs(job, folder)
    return any(job.pack_of(path) and path not in read for path in job.change.paths or ())


def _edits_commands(job: Job, folder: str | None) -> bool:
    read = _inputs(job, folder)
    return any(path in read or path.startswith(PIPELINE_STARTS) for path in job.change.paths or ())


def _inputs(job: Job, folder: str | None) -> set[str]:
    return {path for reading in _along(job, folder) for path in reading.inputs}


def _checks(job: Job, program: str, wanted: Callable[[Invocation], bool], folder: str | None) -> list[Invocation]:
    home = job.prefix if folder is None else folder
    near = (each for each in invocations(job, program, folder) if _is_near(job, each.folder, home))
    found = [each for each in near if each.origin != "install" and not each.may_fail and _ASKS.isdisjoint(each.args)]
    ranks = {each: rank for each in found if wanted(each) and (rank := _rank(each)) is not None}
    best: dict[str, int] = {}
    for each, rank in ranks.items():
        if rank:
            best[each.program] = min(rank, best.get(each.program, rank))
    return [each for each, rank in ranks.items() if rank in (0, best.get(each.program))]


def _is_near(job: Job, folder: str, home: str) -> bool:
    return home.startswith(folder) or (folder.startswith(home) and job.owns(folder))


def _rank(invocation: Invocation) -> int | None:
    if invocation.origin != "task":
        return int(invocation.origin == "ci")
    name, names = next(filter(None, invocation.tasks), ""), f"{_CHECK}|{re.escape(invocation.program)}"
    if re.fullmatch(names, name):
        return 2
    words = re.split(r"[:_./-]", name)
    is_check = any(re.fullmatch(names, word) for word in words)
    return 3 if is_check and not re.search(_NOT_A_CHECK, " ".join(words)) else None


def is_main(invocation: Invocation) -> bool:
    """Whether a hook, CI or a plainly named task such as `test` starts it, and not only one such as `test:fast`."""
    return _rank(invocation) in (0, 1, 2)


def pins(job: Job, program: str) -> dict[str, str]:
    """The versions of a program that the commands pin, each with the file that does."""
    return {each.version: each.source for each in invocations(job, program) if each.version}


def were_changed(job: Job, program: str, folder: str | None = None) -> bool:
    """Whether the change alters how the project starts a program, so that files it left alone may now fail."""
    if not _edits_commands(job, folder):
        return False
    sides = (job.on_base(side) for side in (job.change.head, *job.change.bases))
    return (
        len(
            {
                frozenset(each._replace(source="", tasks=(), hook=()) for each in invocations(side, program, folder))
                for side in sides
            }
        )
        > 1
    )


def hook_for(job: Job, program: str, gate: str = "lint") -> str | None:
    """The file of a hook that runs the program. One that only formats with it does the work of no other gate."""
    hooks = (each for each in invocations(job, program) if each.origin == "hook" and not each.may_fail)
    fitting = (each for each in hooks if gate == "format" or _judges(each))
    return next((each.source for each in fitting), None)


def lacks(job: Job, gate: str, program: str, install: str, *, off: str = "", why: str = "is not installed") -> Outcome:
    """For a tool that the project uses and lacks: exit 2, unless another hook runs it. Then the gate is advisory.

    `install` is a command or a sentence. `off` is the setting that turns the tool off, if not the gate's command.
    """
    if hook := hook_for(job, program, gate):
        return Outcome(absent=f"{program} {why}, and is left to the hook in {hook}")
    if (uses := checks(job, program)) and all(each.is_held for each in uses):
        return Outcome(absent=f"{program} {why}, and this change stops using it")
    remedy = install if install.endswith(".") else f"Run `{install}`."
    section, _, line = (off or f'commands.{gate} = ""').partition(".")
    raise ScError(f"{program} {why}", f"{remedy} To go without it, set `{line}` under [{section}] in analyzer.toml.")


class Flags(NamedTuple):
    """How to read a program's arguments. Each is a regular expression for whole flags."""

    valued: str  # They take the next word, which may look like a target.
    dropped: str = ""  # They fix files, write reports or caches, or shape the output.
    kept: str = ".*"


class Call(NamedTuple):
    """A learned command, taken apart."""

    invocation: Invocation
    options: tuple[tuple[str, ...], ...] = ()  # Each flag, with its value if that is a word of its own.
    targets: tuple[str, ...] = ()  # Files, folders and globs, from the repository's root.

    @property
    def folder(self) -> str:
        return self.invocation.folder

    @property
    def words(self) -> list[str]:
        return [word for option in self.options for word in option]

    def values(self, *flags: str) -> list[str]:
        pairs = (option if option[1:] else option[0].partition("=")[::2] for option in self.options)
        return [value for flag, value in pairs if flag in flags]

    def shown(self, *start: str) -> str:
        """For `sc doctor`: the command as it was understood, and where it was learned."""
        line = shlex.join([*start, *self.words, *(relpath(each or ".", self.folder or ".") for each in self.targets)])
        return f"{line}  ({f'from {source}' if (source := self.invocation.source) else 'by default'})"

    def covers(self, path: str) -> bool:
        if any(_matches(path, glob) for target in self.targets for glob in with_each_choice(target)):
            return True
        if self.invocation.takes_files:
            return is_under(path, self.folder) and self.invocation.accepts(path)
        return not self.targets and is_under(path, self.folder)


def _matches(path: str, target: str) -> bool:
    """A glob may name a file or a folder."""
    if "*" not in target:
        return is_under(path, target)
    parts = re.split(r"(\*\*/|\*+)", target, maxsplit=6)
    pattern = "".join({"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*"}.get(part) or re.escape(part) for part in parts)
    return bool(re.match(f"{pattern}(?:/|$)", path) or re.search(r"[!+@?]\(|\[", target))  # The last are beyond us.


def call(job: Job, invocation: Invocation, flags: Flags, words: Iterable[str] | None = None) -> Call:
    """`words` are the arguments after any subcommand. One that only a run could tell is left out, with its flag."""
    options: list[tuple[str, ...]] = []
    targets: list[str] = []
    for flag, value in _pairs(job, invocation.folder, list(invocation.args if words is None else words), flags.valued):
        if not flag:
            targets += ["."] if re.search(r"\$\((?:shell )?(?:git ls-files|find \.)", value[0]) else value
        elif _is_kept(flag.partition("=")[0], flags) and not _is_unknown(flag, *value):
            options.append((flag, *value))
    paths = (join(invocation.folder, target) for target in targets if not _is_unknown(target))
    return Call(invocation, tuple(options), tuple(dict.fromkeys(paths)))


def common(calls: list[Call], unwalked: Callable[[str], bool] = lambda _: False) -> Call:
    """One command for several that each run a part of the tests: the options that all have, and all the targets.

    A held command only takes away the options that leave tests out. The change may need the others that it adds.
    A target inside another is dropped, unless it is `unwalked`: the tool would not find it there by itself.
    """
    current = [each for each in calls if not each.invocation.is_held] or calls
    options = tuple(
        option
        for option in calls[0].options
        if all(option in each.options for each in (calls if re.fullmatch(_LEAVES_OUT, option[0]) else current))
    )
    targets = [target for each in calls for target in each.targets] if all(each.targets for each in calls) else []
    inner = {each for each in targets if any(other != each and is_under(each, other) for other in targets)}
    kept = (each for each in targets if each not in inner or unwalked(each))
    return Call(calls[0].invocation, options, tuple(dict.fromkeys(kept)))


def _is_kept(flag: str, flags: Flags) -> bool:
    return bool(re.fullmatch(flags.kept, flag)) and not re.fullmatch(flags.dropped, flag)


def _is_unknown(*words: str) -> bool:
    return any(re.search(r"\$[\w({@*]|^\$|\{\{", word) for word in words)


def _pairs(job: Job, folder: str, words: list[str], valued: str) -> Iterator[tuple[str, list[str]]]:
    """Each flag with its value, and each target with no flag. After an unknown flag, what is no path is its value."""
    while words:
        word = words.pop(0)
        if not word.startswith("-"):
            yield from [("", [word])] if word else ()
        elif word != "--":
            is_open = "=" not in word and bool(words) and not words[0].startswith("-")
            takes = is_open and (re.fullmatch(valued, word) or not _may_be_path(job, folder, words[0]))
            yield word, [words.pop(0)] if takes else []


def _may_be_path(job: Job, folder: str, word: str) -> bool:
    return (
        bool(re.search(r"[*/]|^\$\(", word))
        or exists(job, join(folder, word))
        or exists(job, join(folder, f"src/{word}"))
    )


def exists(job: Job, path: str) -> bool:
    """Whether a file or a folder is in the judged content."""
    start = f"{path}/" if path else ""
    return path in job.tree or bool(job.tree.starting(start))


def _along(job: Job, folder: str | None) -> list[_Reading]:
    known = _readings.setdefault(job.tree, {})
    folders = list(above(f"{job.prefix if folder is None else folder}file"))
    for each in folders:
        if each not in known:
            known[each] = _remembered(job, each)
    return [known[each] for each in folders]


def _remembered(job: Job, folder: str) -> _Reading:
    """The files are parsed again only when one of them has changed."""
    workflows = [] if folder else job.tree.starting(*PIPELINE_STARTS)
    kept: list[Any] = job.cache.load(f"learned-{folder}") or []
    for listed, inputs, rows in kept:
        if listed == workflows and all(_id(job, path) == oid for path, oid in inputs.items()):
            return _Reading([Invocation(*row) for row in rows], inputs)
    reading = _read(job, folder, workflows)
    if all(oid is None or job.lasting_id(path) for path, oid in reading.inputs.items()):
        entry = workflows, reading.inputs, [tuple(each) for each in reading.invocations]
        job.cache.store(f"learned-{folder}", [entry, *kept][:_KEPT_VERSIONS])
    return reading


def _id(job: Job, path: str) -> str | None:
    return job.tree.entry(path)[1] if path in job.tree else None


def _read(job: Job, folder: str, workflows: list[str]) -> _Reading:
    from scorecard.formats.commands import invocations, pipelines

    inputs: dict[str, str | None] = {}

    def read(path: str) -> str | None:
        inputs[path] = _id(job, path)
        if path in job.tree and not job.tree.is_file(path):
            target = join(path, f"../{text_of(job.tree.read(path))}")
            return None if target in inputs else read(target)
        data = job.tree.get(path)
        return None if data is None or len(data) > _MAX_BYTES else text_of(data).replace("\r\n", "\n")

    named = [] if folder else [name for name in pipelines.BY_NAME if read(name)]
    return _Reading(invocations.found_in(read, folder, [*named, *workflows]), inputs)
