"""Which linters and type checkers a Python project uses, and how it starts them."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

from scorecard.base.model import Finding
from scorecard.base.paths import above, is_under, join
from scorecard.formats.commands import Invocation
from scorecard.job import Job, learned, versions
from scorecard.job.learned import Call, Flags
from scorecard.job.scope import is_sample
from scorecard.packs.python import programs, settings

LINTERS = ("ruff", "flake8", "pylint")
TYPE_CHECKERS = ("mypy", "pyright", "basedpyright", "ty", "pyrefly")
INTERPRETERS = r"python|python3[\d.]*|uv run --script"
"""What the `#!` line of a Python script names."""

_PYRIGHT = Flags(
    valued=r"-[ptv]|--(?:project|python(?:path|version|platform)|typeshedpath|venvpath|level|baseline\w+)",
    dropped=r"-v|--(?:pythonpath|venvpath|outputjson|stats|verbose|dependencies|writebaseline|baselinemode|gitlab\w+)",
)
_FLAGS = {
    "ruff": Flags(
        valued=r"-o|--(?:config|(?:extend-)?(?:exclude|select|ignore|per-file-ignores)|output-\w+|format|cache-dir)",
        dropped=r"-[noqsv]|--(?:(?:no-)?(?:fix|unsafe-fixes|cache|force-exclude|show-\w+)|exit-non-zero-on-fix|diff|format"
        r"|output-\w+|cache-dir|statistics|quiet|silent|verbose|color)",
    ),
    "flake8": Flags(
        valued=r"--(?:(?:append-)?config|(?:extend-)?exclude|filename|per-file-ignores|output-file|format|app[\w-]+)",
        dropped=r"-[qv]+|--(?:count|statistics|show-source|format|output-file|tee|benchmark|color|quiet|verbose)",
    ),
    "pylint": Flags(
        valued=r"-f|--(?:rcfile|ignore[\w-]*|output[\w-]*|source-roots|load-plugins|init-hook|msg-template)",
        dropped=r"-[frsv][yn]?|--(?:output[\w-]*|reports|score|msg-template|persistent|verbose)",
    ),
    "mypy": Flags(
        valued=r"-[pmO]|--(?:package|module|config(?:-file)?|exclude|cache-dir|\w[\w-]*-report|junit-xml|python-executable)",
        dropped=r"-[vO]|--(?:cache-\w+|no-incremental|install-types|non-interactive|[\w-]+-report|junit-\w+|output|verbose"
        r"|(?:no-)?(?:pretty|color-output|error-summary)|(?:show|hide)-[\w-]+|python-executable)",
    ),
    "pyright": _PYRIGHT,
    "basedpyright": _PYRIGHT,
    "ty": Flags(
        valued=r"-c|--(?:project|python|venv|typeshed|extra-search-path|config(?:-file)?|exclude|baseline|output-format)",
        dropped=r"-[qv]+|--(?:fix|add-ignore|update-baseline|python|venv|output-format|color|quiet|verbose)",
    ),
    "pyrefly": Flags(
        valued=r"-[co]|--(?:config|[\w-]*-(?:path|excludes)|baseline|output(?:-format)?|report-\w+)",
        dropped=r"-[ov]|--(?:output(?:-format)?|report-[\w-]+|(?:update|prune)-baseline|suppress-errors|remove-unused-ignores"
        r"|python-interpreter-path|summar[\w-]+|count-errors|relative-to|color|verbose)",
    ),
}
_NAME_SETTINGS = {
    "ruff": ("--config",),
    "flake8": ("--config", "--append-config"),
    "pylint": ("--rcfile",),
    "mypy": ("--config-file", "--config"),
    "ty": ("--config-file", "--baseline"),
    "pyrefly": ("-c", "--config", "--baseline"),
}
_HAS_SUBCOMMANDS = ("ruff", "ty", "pyrefly")
_OTHER_SUBCOMMAND = re.compile(r"format|clean|rule|config|linter|server|analyze|init|lsp|infer|suppress|report")
_JUDGES_NOTHING = frozenset(
    "--exit-zero --fix-only --add-noqa --show-files --show-settings --watch --verifytypes --createstub".split()
)


class Use(NamedTuple):
    """One way in which the project runs a tool."""

    name: str
    call: Call
    is_required: bool = True  # False when only its settings speak for it, in a project whose commands are known.
    is_learned: bool = False  # A command of the project runs it.

    @property
    def subcommand(self) -> tuple[str, ...]:
        return ("check",) if self.name in _HAS_SUBCOMMANDS else ()

    @property
    def named_settings(self) -> list[str]:
        values = self.call.values(*_NAME_SETTINGS.get(self.name, ("-p", "--project", "--baselinefile")))
        return [join(self.call.folder, value) for value in values if "=" not in value]

    def start(self, job: Job) -> Job:
        """The job, moved to the folder in which the tool starts."""
        return job if self.call.folder == job.prefix else replace(job, prefix=self.call.folder, nested=())

    def program(self, job: Job) -> programs.FoundProgram:
        return programs.find(job, self.name, self.call.invocation)

    def judged(self, job: Job, findings: Iterable[Finding]) -> tuple[Finding, ...]:
        """Other packages can break types. A linter's findings are blamed on them only where CI shows that it passed."""
        is_in_ci = self.is_learned and self.call.invocation.origin == "ci"
        if is_in_ci or self.name in TYPE_CHECKERS:
            findings = versions.blame_packages(job, findings, is_in_ci=is_in_ci)
        return tuple(findings)

    def is_reconfigured(self, job: Job) -> bool:
        """Whether the change touches its settings, its command or its version, or the packages whose types it reads."""
        changed = {path for path in job.change.paths or () if not path.endswith((".py", ".pyi")) or "noxfile" in path}
        if not changed:
            return False
        deleted = (path for path in changed if path not in job.tree and settings.is_settings(path, self.name))
        if any(deleted) or changed.intersection(settings.files(job, self.name, self.named_settings)):
            return True
        if self.name in TYPE_CHECKERS and versions.packages_differ(job):
            return True
        return learned.were_changed(job, self.name) or programs.was_repinned(job, self.name)


def of(job: Job, key: str, names: tuple[str, ...]) -> list[Use]:
    """The tools that the project's commands run. Where they run none, those that have settings.

    `key` is the setting with which the user may choose one.
    """
    chosen = job.config[key]
    names = tuple(name for name in names if chosen in ("auto", name))
    if uses := [Use(name, call, is_learned=True) for name in names for call in _calls(job, name)]:
        return uses
    if chosen != "auto":
        return [Use(name, _by_settings(job, name) or _plain(name, job.prefix, "analyzer.toml")) for name in names]
    calls = ((name, _by_settings(job, name)) for name in names)
    return [Use(name, call, _is_required(job, name)) for name, call in calls if call]


def _is_required(job: Job, name: str) -> bool:
    """Settings for a tool that nothing installs or runs are for an editor, or left over."""
    others = (learned.checks(job, each) for each in ("pytest", *LINTERS, *TYPE_CHECKERS))
    return bool(programs.wanted(job, name).ranges) or not any(each.origin == "ci" for found in others for each in found)


def _plain(name: str, folder: str, source: str) -> Call:
    return Call(Invocation(name, folder=folder, source=source))


def _by_settings(job: Job, name: str) -> Call | None:
    """A workspace may have one type checker's settings for all its members."""
    if name == "ruff" and _only_formats(job):
        return None
    sections = [name]
    if name == "basedpyright" and programs.wanted(job, name).ranges:
        sections.append("pyright")
    for folder in above(f"{job.prefix}file") if name in TYPE_CHECKERS else [job.prefix]:
        for section in sections if folder.startswith(job.change.prefix) else ():
            if source := settings.source(replace(job, prefix=folder), section):
                return _plain(name, folder, source)
    return None


def _only_formats(job: Job) -> bool:
    formats = learned.checks(job, "ruff", lambda each: each.args[:1] == ("format",))
    return bool(formats) and not re.search(r"lint|select|ignore|extend", "".join(settings.texts(job, "ruff")))


def _calls(job: Job, name: str) -> list[Call]:
    def judges(invocation: Invocation) -> bool:
        is_other = name in _HAS_SUBCOMMANDS and _OTHER_SUBCOMMAND.fullmatch("".join(invocation.args[:1]))
        return not is_other and _JUDGES_NOTHING.isdisjoint(invocation.args) and _call(job, invocation) is not None

    peers = LINTERS if name in LINTERS else TYPE_CHECKERS
    calls = [call for each in learned.checks(job, name, judges, peers=peers) if (call := _call(job, each))]
    if name in TYPE_CHECKERS:  # Each run is slow, so a hook's own checker is left out where another does its work.
        others = [call for call in calls if not call.invocation.hook_repository]
        calls = others + [call for call in calls if call not in others and _adds_code(job, call, others)]
    return list(_distinct(job, calls))


def _adds_code(job: Job, hook: Call, others: list[Call]) -> bool:
    """Whether a hook checks a package that no other command does."""
    marks = (path for path in job.tree if path.endswith("/__init__.py") and job.owns(path))
    packages = (path for path in marks if hook.covers(path) and not job.scope.is_test(path) and not is_sample(path))
    return not others or any(not any(call.covers(path) for call in others) for path in packages)


def _call(job: Job, invocation: Invocation) -> Call | None:
    """None when the command names only places outside this project."""
    has_subcommand = invocation.program in _HAS_SUBCOMMANDS and invocation.args[:1] == ("check",)
    call = learned.call(job, invocation, _FLAGS[invocation.program], invocation.args[has_subcommand:])
    targets = [each for target in call.targets for each in _inside(job, call, target)]
    return call._replace(targets=tuple(dict.fromkeys(targets))) if targets or not call.targets else None


def _inside(job: Job, call: Call, target: str) -> list[str]:
    """The part of a target that belongs to this project. pylint also takes a package by its name."""
    if "*" in target:
        glob = call._replace(targets=(target,), invocation=Invocation())
        return [path for path in job.tree if path.endswith((".py", ".pyi")) and job.owns(path) and glob.covers(path)]
    if is_under(job.prefix, target):
        return [job.prefix.rstrip("/")]
    places = (target, join(call.folder, f"src/{target.removeprefix(call.folder)}"))
    return [place for place in places if job.owns(f"{place}/") and learned.exists(job, place)][:1]


def _distinct(job: Job, calls: list[Call]) -> Iterator[Call]:
    """A linter's commands that differ only in their targets run as one. So does a matrix of Python versions."""
    if len({tuple(call.values("--python-version", "--pythonversion")) for call in calls}) > 1:
        kept = [tuple(each for each in call.options if not re.match("--python-?version", each[0])) for call in calls]
        calls = [call._replace(options=options) for call, options in zip(calls, kept, strict=True)]
    groups: dict[object, list[Call]] = {}
    for call in calls:
        own = call.invocation
        filters = (own.files, own.exclude, own.hook_repository) if own.takes_files else bool(call.targets)
        groups.setdefault((call.folder, frozenset(call.options), filters), []).append(call)
    for group in groups.values():
        whole = learned.common(group, lambda path: job.tree.is_file(path) and not path.endswith((".py", ".pyi")))
        is_linter = whole.invocation.program in LINTERS
        if is_linter or any(set(call.targets) >= set(whole.targets) for call in group):
            yield whole
        else:  # Teams check folders apart when two hold a module of one name.
            yield from {call.targets: call for call in group}.values()
