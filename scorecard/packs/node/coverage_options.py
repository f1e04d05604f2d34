"""The options for coverage that a package's `test` script, hooks and CI give to a runner, to c8 or to nyc."""

import re
from collections.abc import Iterator, Sequence
from itertools import takewhile
from typing import NamedTuple

from scorecard.formats.commands import Invocation
from scorecard.job import Job, learned
from scorecard.packs.node import packages, scripts, written_tests
from scorecard.packs.node.packages import Package
from scorecard.packs.node.scripts import WRAPPERS

Option = tuple[str, ...]  # A flag, and its values.

_STARTS_TESTS = (*scripts.RUNNERS, "tsx", "npm", "pnpm", "yarn", "npx")
_OF_RUNNER = re.compile(r"--(?:coverage.+|collect-?[cC]overage-?[fF]rom|test-coverage-.+)")
_MEASURES = re.compile(r"--(?:coverage(?:\.enabled)?|collect-?[cC]overage|experimental-test-coverage)")
_NAMES_SETTINGS = ("--config", "-c", "--nycrc-path")
_SHAPES_REPORT = re.compile(
    r"-[ors]|--(?:silent|(?:no-)?clean|\S*[rR]eporters?|reports?-?[dD]ir|\S*[dD]irectory|temp-?[dD]ir)"
)
_CHECKS = re.compile(r"--(?:100|check-?[cC]overage)")
_FLOOR_OF_RUNNER = re.compile(r"--(?:coverage[.-]?[tT]hreshold.*|test-coverage-(?:lines|branches|functions))")
_REPEATS = re.compile(r"-[inxe]|--.*(?:clude|[fF]rom|require|extension|[pP]atterns)")


class Start(NamedTuple):
    """One start of a runner, or of c8 or nyc."""

    program: str
    options: list[Option]
    is_in_script: bool  # `npm test` makes it.

    @property
    def has_floor(self) -> bool:
        pattern = _CHECKS if self.program in WRAPPERS else _FLOOR_OF_RUNNER
        return any(pattern.fullmatch(flag) and values != ["false"] for flag, *values in self.options)

    @property
    def measures(self) -> bool:
        is_asked = any(_MEASURES.fullmatch(flag) and values != ["false"] for flag, *values in self.options)
        return self.program in WRAPPERS or is_asked

    @property
    def settings_files(self) -> list[str]:
        return [value for flag, *values in self.options if flag in _NAMES_SETTINGS for value in values[:1]]


def starts(job: Job, package: Package) -> list[Start]:
    def is_here(each: Invocation) -> bool:
        return each.folder == package.folder and written_tests.is_for_a_gate(each) and each.origin != "task"

    found, passed_down = [], _passed_down(job, package)
    for command in scripts.commands(package, "test") or ():
        runner = command.kind if command.kind in scripts.READ else command.program
        found.append(_start(runner, [*command.argv[1:], *passed_down], is_in_script=True))
        if command.wrapper:
            found.append(
                _start(command.wrapper[0], list(map(scripts.unquoted, command.wrapper[1:])), is_in_script=True)
            )
    for program in (*WRAPPERS, "jest", "vitest"):
        written = learned.checks(job, program, is_here, package.folder)
        found += [_start(program, each.args, is_in_script=False) for each in written]
    return [each for each in found if each.program in (*WRAPPERS, *scripts.READ)]


def _passed_down(job: Job, package: Package) -> list[str]:
    """What the script at the top of a workspace adds to its members', as in `npm test -ws -- --coverage`."""
    top = scripts.commands(packages.package_at(job, job.prefix), "test") if package.folder != job.prefix else ()
    fanning = (each.argv for each in top or () if scripts.fans_out(" ".join(each.words)) and "test" in each.argv)
    return [word for words in fanning for word in words[words.index("test") + 1 :]]


def for_measuring(job: Job, package: Package, program: str, own: Sequence[str]) -> list[str]:
    """A program's options for coverage: those among its `own` arguments, and those of each start that has a floor.

    The places and kinds of reports are left out. c8 and nyc would read a flag that is given twice as a list.
    """
    judging = [each for each in starts(job, package) if each.program == program and each.has_floor]
    kept: dict[Option, Option] = {}
    for start in (_start(program, own, is_in_script=True), *judging):
        for option in start.options:
            flag = option[0]
            if (program in WRAPPERS or _OF_RUNNER.fullmatch(flag)) and not _SHAPES_REPORT.fullmatch(flag):
                kept[option if _REPEATS.fullmatch(flag) else (flag,)] = option
    return [word for option in kept.values() for word in _words(option)]


def _words(option: Option) -> Sequence[str]:
    return ["=".join(option)] if len(option) == 2 and option[0].startswith("--") else option


def _start(program: str, arguments: Sequence[str], *, is_in_script: bool) -> Start:
    if program not in WRAPPERS:
        return Start(program, list(_options(arguments)), is_in_script)
    own = ["--check-coverage" if word == "check-coverage" else word for word in arguments]
    before = iter(["", *own])
    own = list(takewhile(lambda word: next(before) in ("--require", "-i") or word not in _STARTS_TESTS, own))
    return Start(program, list(_options(own)), is_in_script)


def _options(words: Sequence[str]) -> Iterator[Option]:
    """Each flag, with the word after it unless that is a flag or the flag takes none."""
    for word, following in zip(words, [*words[1:], "-"], strict=False):
        if word.startswith("-") and word != "--":
            is_switch = _CHECKS.fullmatch(word) or _MEASURES.fullmatch(word) or word in ("--all", "--per-file")
            has_value = following in ("true", "false") or not (is_switch or following.startswith("-"))
            yield tuple(word.split("=", 1)) if "=" in word or not has_value else (word, following)
