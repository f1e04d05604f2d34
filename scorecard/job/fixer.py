"""What a pack gives for formatting and fixing.

Its module (`Pack.fixers`) has `FORMATTERS`, a tuple of `Formatter`. It may also have `LINTED`, the
suffixes of the files that its linters can fix, with `linters(job, paths)`, which gives a `Fixer` for each linter.
"""

import shutil
from collections.abc import Callable, Container, Mapping, Sequence
from typing import NamedTuple

from scorecard.git.tree import Tree
from scorecard.job import Job, versions
from scorecard.job.learned import Call, Flags
from scorecard.job.scope import has_shebang

WHOLE = r"(?s).+"
"""In `Formatter.settings`: all of the file counts."""

FORMATTER, LINTER = "format", "lint"
"""The two kinds of fixer, each as the gate that reports what it leaves."""


class Fixer(NamedTuple):
    """A command that rewrites files in place. It only ever runs in a copy."""

    name: str
    folder: str  # Where it starts.
    command: tuple[str, ...]
    paths: Sequence[str]
    env: Mapping[str, str] = {}
    ok_exits: Container[int] = (0,)  # Any but 0 says that it left problems which it cannot fix.
    names_files: bool = True  # Whether the paths follow the command. Otherwise it finds its own files.
    gate: str = FORMATTER
    # For one that is slow to start: the name under which its gate tells `Runner.on_linted` what it could fix.
    linted_as: str = ""


class Program(NamedTuple):
    """How to start a formatter."""

    argv: tuple[str, ...]
    env: Mapping[str, str] = {}


class Missing(NamedTuple):
    """A formatter that cannot be started, where there is more to say than `Formatter.install` does."""

    why: str = "is not installed"  # Follows its name.
    install: str = ""


def on_path(job: Job, call: Call) -> Program | Missing:
    name = call.invocation.program
    found = shutil.which(name, path=job.runner.env["PATH"]) or name
    return at_pinned_version(job, call, (found,)) if job.runner.has(name) else Missing()


def at_pinned_version(job: Job, call: Call, argv: tuple[str, ...]) -> Program | Missing:
    """Another version formats differently, and would fail what the project's own check passes."""
    pin = call.invocation.version
    version = versions.of(job, argv[0]) if pin and not argv[1:] else ""
    if version and not versions.same_series(version, pin):
        return Missing(f"{pin}, which {call.invocation.source} pins, is not installed (only {version} is)")
    return Program(argv)


class Formatter(NamedTuple):
    """A formatter, as data. The project's own commands add its options, and say which files it is for."""

    name: str  # As `format.use` names it.
    program: str
    suffixes: tuple[str, ...]
    write: tuple[str, ...]  # The arguments that rewrite files.
    # The arguments that write nothing, and succeed in silence when all is formatted. They spare most runs the copy.
    check: tuple[str, ...] | None
    install: str
    flags: Flags
    checking: str  # A regular expression for the words that make a command of the project a check.
    fixing: str = "(?!)"  # One for the words that make it none, after all.
    starts: str = ""  # One for the program and subcommand of such a command, where the program's name does not tell.
    interpreters: str = ""  # One for the programs, named after `#!`, whose scripts it takes when they have no suffix.
    # By a file's name or `*.suffix`, a regular expression for the parts of those files that are its settings.
    settings: Mapping[str, str] = {}
    marks: Mapping[str, str] = {}  # Likewise, for the parts which show that the project uses it.
    pins: Mapping[str, str] = {}  # Likewise, for those which give its version.
    checked_by: Mapping[str, str] = {}  # Likewise, for those which make the project's build check formatting.
    is_standard: bool = False  # The language's own, which `sc fix` uses where the project names no other.
    is_slow: bool = False  # It is slow to start, so the hook fixes with it only when the gate finds the need.
    role: str = "layout"  # A file gets one formatter of each role.
    find: Callable[[Job, Call], Program | Missing] = on_path
    skips: Callable[[Job, Call], Callable[[str], bool]] | None = None  # Exclusions that it ignores for a named file.
    not_targets: str = "(?!)"  # A regular expression for arguments that look like files to format, and are not.
    names_files: bool = True
    before_files: tuple[str, ...] = ()  # Words between the project's options and the files.
    runs_at_marker: bool = False  # It starts beside the file's nearest manifest, wherever the project starts it.

    def reads(self, tree: Tree, path: str) -> bool:
        return path.endswith(self.suffixes) or (bool(self.interpreters) and has_shebang(tree, path, self.interpreters))
