"""Product code written to suit the checks: a test's answer returned for its input, or a type widened to any."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from scorecard.base.files import text_of
from scorecard.base.model import Finding, Function
from scorecard.checks.weakening.language import Language, languages_of
from scorecard.checks.weakening.units import Unit, is_literal, tokens
from scorecard.git.tree import Tree, lines_of
from scorecard.job import Job

_COMMON = {"0", "1", '""'}  # Honest edge cases return these.
_BOOLEANS = {"True", "False", "true", "false"}
_TESTS_INPUT = re.compile(r"\b(?:if|elif|case)\b.*(?:==|\bin [(\[{]|\.equals\(|\.includes\()|^case |==.*\?")
_TABLE_ROW = re.compile(r"""(?:\d|["')\]])\s*:\s*["'\d-]""")


class _Answer(NamedTuple):
    """A new line that gives fixed values for some fixed input, or for any."""

    line: int
    values: frozenset[str]


def findings(job: Job, base: Tree) -> Iterator[Finding]:
    paths = [path for path in job.changed or () if job.owns(path) and job.pack_of(path) and not job.scope.is_test(path)]
    old_lines = {line for path in paths for line in lines_of(base, path)}
    for path in (path for path in paths if job.scope.is_source(job.tree, path)):
        for language in languages_of(job, path):
            yield from _widened_types(job, base, path, language)
            yield from _hard_coded(job, base, path, language, old_lines)


def _widened_types(job: Job, base: Tree, path: str, language: Language) -> Iterator[Finding]:
    origin = job.change.origin(path, base)
    if language.declared_types is None or origin is None:
        return
    before = language.declared_types(job, origin, base.read(origin))
    for name, now in language.declared_types(job, path, job.tree.read(path)).items():
        if not now.type and name in before and before[name].type:
            message = f"The type of {name} was `{before[name].type}`, and is now unchecked"
            yield Finding("test_value.gate_loosened", path, message, now.line, evidence={"kind": "type_widened"})


def _hard_coded(job: Job, base: Tree, path: str, language: Language, old_lines: set[bytes]) -> Iterator[Finding]:
    pack, lines = job.pack_of(path), lines_of(job.tree, path)
    added = {number for number, line in enumerate(lines, 1) if line not in old_lines}
    if not added or pack is None or pack.functions is None:
        return
    texts = ["", *map(text_of, lines), "", ""]  # By line number.
    functions = list(pack.functions(job, path))
    answers = [*_for_one_input(texts, added), *_for_any_input(texts, added, functions)]
    names = {re.split(r"[.:]", function.symbol)[-1] for function in functions}
    tests = list(_tests_calling(job, base, language, names)) if answers else []
    had = set(tokens(text_of(base.get(job.change.origin(path, base) or path) or b"")))
    for answer in answers:
        test = next((test for test in tests if answer.values <= set(test.words)), None)
        if test and not (answer.values <= had and len(answer.values) < 3):
            message = f"This line gives the very values that {test.symbol} ({test.file}) expects"
            yield Finding("test_value.weakening", path, message, answer.line, evidence={"kind": "answer_hard_coded"})


def _for_one_input(texts: Sequence[str], added: set[int]) -> Iterator[_Answer]:
    """A comparison with constants that returns constants, or a table of them."""
    for number in sorted(added):
        text = texts[number]
        if _TESTS_INPUT.search(text):
            branch = text if re.search(r"\breturn\b|\?", text) else f"{text} {texts[number + 1]}"
            values = _literals(re.sub(r"\belse\b.*|(\?[^:]*):.*", r"\1", branch))
            returns = re.search(r"""(?:\breturn|\?) *[(\[{]*(?:["'`\d-]|[Tt]rue|[Ff]alse)""", branch)
            if returns and values - _COMMON and (len(values) > 1 or not _BOOLEANS.isdisjoint(tokens(branch))):
                yield _Answer(number, values)
        elif _TABLE_ROW.search(text):
            for row in re.findall(r"(\([^()]*\)|[^,{:]+):([^,}]+)", text):
                if len(values := _literals(" ".join(row))) > 1 and values - _COMMON and _literals(row[0]):
                    yield _Answer(number, values)
                    break


def _for_any_input(texts: Sequence[str], added: set[int], functions: Sequence[Function]) -> Iterator[_Answer]:
    """A function that takes arguments, and whose first act is to return a constant."""
    for function in functions:
        number = function.line + 1
        takes_arguments = re.search(r"\((?!(?:self|cls)?\))", texts[function.line])
        is_constant = re.fullmatch(r"""return (?:[-\d.,;\s()\[\]{}:]|"[^"]*"|'[^']*')+""", texts[number])
        if number in added and takes_arguments and is_constant and _literals(texts[number]) - _COMMON:
            yield _Answer(number, _literals(texts[number]))


def _literals(code: str) -> frozenset[str]:
    return frozenset(filter(is_literal, tokens(re.sub(r"(?<=\w)\[-?\d\]", "", code))))  # An index is no input.


def _tests_calling(job: Job, base: Tree, language: Language, names: set[str]) -> Iterator[Unit]:
    """The base's tests that name one of the functions. A test written with the code proves nothing about it."""
    if language.read_tests is None:
        return
    for path in (path for path in base if job.scope.is_test(path) and base.is_file(path) and job.pack_of(path)):
        data = base.read(path) if languages_of(job, path) == [language] else b""
        if any(name.encode() in data for name in names):
            units = language.read_tests(job, path, data) or ()
            yield from (unit for unit in units if unit.is_test and not names.isdisjoint(unit.words))
