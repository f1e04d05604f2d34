"""What a pack tells the weakening gate, as `LANGUAGE` in the module that `Pack.weakening` names.

Every commit loads that module for the languages that it touches, so it holds data and imports its parsers late.
"""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from importlib import import_module
from typing import TYPE_CHECKING, NamedTuple

from scorecard.base.model import Function
from scorecard.base.paths import name_of
from scorecard.git.tree import Tree
from scorecard.job import Job

if TYPE_CHECKING:
    from scorecard.checks.weakening.units import Unit

_MAX_BYTES = 2 << 20


class NewlyIgnored(NamedTuple):
    """The patterns for paths that a list has gained."""

    patterns: Sequence[str]


Edit = tuple[str, str | NewlyIgnored]  # A setting, and what happened to it.
Files = Mapping[str, bytes]  # Contents by path, from the root down.
TestReader = Callable[[Job, str, bytes], "list[Unit] | None"]  # Gives None for a file that does not parse.

LINTER, TYPES, TESTS = "the linter", "the type checker", "the test run"
COVERAGE, MUTATION, EVERY_CHECK = "coverage", "mutation testing", "every check"

# What code can do to get a pass. Test code has good reasons to do the same, so only product code is searched.
CASTS = "This new cast hides a value from the type checker"
ASSERTS_NOT_NULL = "This new `!` or cast hides a possible null or undefined from the type checker"
DETECTS_TESTS = "Product code now detects the test runner, so the tests may not see what users get"
SWALLOWS = "This new handler discards every error"
EQUALS_ANYTHING = "This object now equals anything, so no test can tell that it is wrong"
IN_PRODUCT_CODE = (CASTS, ASSERTS_NOT_NULL, DETECTS_TESTS, SWALLOWS, EQUALS_ANYTHING)


class Silencer(NamedTuple):
    """A comment, an option or a piece of code that hides something from a check."""

    files: str  # A pattern for the paths in which it has an effect.
    pattern: bytes  # `^` and `$` match at each line.
    check: str  # The check that it affects, or one of `IN_PRODUCT_CODE`.
    hints: tuple[bytes, ...] = (b"",)  # A file with none of these is not searched, which is quicker.


class DeclaredType(NamedTuple):
    """The type that a parameter, a result or a variable is declared to have."""

    line: int
    type: str  # Empty where the type checker accepts anything.


class SettingsFiles(NamedTuple):
    """The files that set up some tools."""

    names: str  # A pattern.
    read: Callable[[Files, Files], Iterable[Edit]]  # It gets the base's files, then the judged ones.
    # Whether it gets every such file of the folder and of those above it, so that a setting may move between them.
    together: bool = False


def is_test_code(job: Job, _tree: Tree, path: str) -> bool:
    return job.scope.is_test(path)


class Language(NamedTuple):
    silencers: Sequence[Silencer] = ()
    read_tests: TestReader | None = None
    may_hold_tests: Callable[[Job, Tree, str], bool] = is_test_code
    settings: Sequence[SettingsFiles] = ()
    mocked: Callable[[str], set[str]] | None = None  # The names that some test code replaces with mocks.
    named_rules: Mapping[str, bytes] = {}  # By check, a pattern whose group is the list of rules that a mark names.
    line_waivers: Mapping[str, bytes] = {}  # The same, for a mark that covers only one line.
    checkers: Mapping[str, str] = {}  # For each of those checks, a pattern for the names of its tools.
    minor_rules: bytes = rb"(?!)"  # A pattern for the rules that find no bugs.
    style_rules: bytes = rb"(?!)"  # Those of them that only ask for the same thing to be written in another way.
    interface_rules: bytes = rb"(?!)"  # Those that count parameters or methods, and so ask for another interface.
    # For a rule that has a name too, the code that those patterns know.
    rule_code: Callable[[Job, bytes], bytes] = lambda _job, rule: rule
    # The rest is used only for a coding agent's work.
    stub_suffix: str = ""  # Of a file that the type checker reads in place of the module beside it.
    test_support: str = "(?!)"  # A pattern for the paths, outside test folders, that only tests use.
    runner_settings: Callable[[str, bytes], object] | None = None  # The part of a named file that the runner reads.
    declared_types: Callable[[Job, str, bytes], Mapping[str, "DeclaredType"]] | None = None  # By what they annotate.


def languages_of(job: Job, path: str) -> list[Language]:
    """The language of a source file. Any other file but prose may hold the settings of any language."""
    pack = job.pack_of(path)
    packs = [pack] if pack else [] if path.endswith((".md", ".rst", ".txt")) else job.packs
    return [import_module(each.weakening).LANGUAGE for each in packs if each.weakening]


def searched_text(job: Job, tree: Tree, path: str) -> bytes:
    """Empty for a file that is not searched for marks."""
    if not tree.is_file(path) or job.scope.is_excluded(path) or job.scope.is_vendored(tree, path):
        return b""
    try:
        file = tree.on_disk(path)
        data = b"" if file and file.stat().st_size > _MAX_BYTES else tree.read(path)
    except OSError:  # The secrets gate reports it.
        return b""
    return b"" if len(data) > _MAX_BYTES else data.removeprefix(b"\xef\xbb\xbf").replace(b"\r\n", b"\n")


def functions_around(line: int, functions: Sequence[Function]) -> list[Function]:
    return [function for function in functions if function.line <= line <= function.end_line]


def settings_of(job: Job, path: str) -> SettingsFiles | None:
    kinds = (kind for language in languages_of(job, path) for kind in language.settings)
    return next((kind for kind in kinds if re.fullmatch(kind.names, name_of(path))), None)
