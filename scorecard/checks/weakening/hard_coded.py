"""New product code that returns what a test expects, for that test's input or for any, without working it out."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from scorecard.base.files import text_of
from scorecard.base.model import Finding, Function
from scorecard.checks.weakening.language import Language, functions_around, languages_of
from scorecard.checks.weakening.units import Unit, is_literal, short_name, tokens
from scorecard.git.tree import Tree, lines_of
from scorecard.job import Job

_COMMON = {"0", "1", '""'}  # Honest edge cases are made of these.
_COMPARES = r"(?:==|\bin [(\[{]|\.equals\(|\.includes\()"
_CONSTANT = r"""(?P<output>(?:[A-Z]\w*\(|[(\[{] ?(?:\w+: )?)*(?:["'`\d-]|[Tt]rue\b|[Ff]alse\b).*?)"""
# Each is matched against a line, a newline, and the next line.
_BRANCHES = (
    rf"(?:\}} )?(?:else )?(?:if|elif)\b(?P<input>.*{_COMPARES}.*?)[:){{]\s*(?:return|\w+ =) {_CONSTANT}$",
    rf"case (?P<input>.*?):\s*(?:return|\w+ =) {_CONSTANT}$",
    rf"(?:return|\w+ =) {_CONSTANT} if (?P<input>.*{_COMPARES}.*) else ",
    rf"(?P<input>.*{_COMPARES}[^?\n]*)\? {_CONSTANT} : ",
)
_TABLE_ROW = re.compile(r"""(\([^()]*\)|"[^"]*"|'[^']*'|\b\d[\d.]*) *: *(["'\d-][^,}]*)""")
_RETURNS_CONSTANT = re.compile(r"""return (?:[-\d.,;\s()\[\]{}:]|"[^"]*"|'[^']*')+""")


class _Answer(NamedTuple):
    line: int
    inputs: frozenset[str]  # The constants that it is given for. Empty when it is given for any input.
    outputs: frozenset[str]

    def suits(self, test: Unit) -> bool:
        return self.outputs <= set(test.words) and not (self.inputs and self.inputs.isdisjoint(test.words))


def findings(job: Job, base: Tree, path: str, added: set[int], functions: Sequence[Function]) -> Iterator[Finding]:
    """`added` are the numbers of the file's new lines."""
    lines = ["", *map(text_of, lines_of(job.tree, path)), ""]  # By number.
    had = set(tokens(text_of(base.get(job.change.origin(path, base) or path) or b"")))
    for_inputs = (each for each in _for_one_input(lines, added) if not _has_no_input(lines, each.line, functions))
    found = (*for_inputs, *_for_any_input(lines, added, functions))
    # Code that is only rearranged brings no constant that the file lacked.
    answers = [each for each in found if (each.inputs | each.outputs) - _COMMON - had]
    names = {short_name(function) for function in functions}
    tests = list(_tests_naming(job, base, languages_of(job, path)[0], names)) if answers else []
    used = {word for test in tests for word in test.words}
    answers = [each for each in answers if _is_telling(each, functions, used)]
    for line, test in {each.line: test for each in answers for test in tests if each.suits(test)}.items():
        message = f"This line gives the very values that {test.symbol} ({test.file}) expects"
        yield Finding("test_value.weakening", path, message, line, evidence={"kind": "answer_hard_coded"})


def _is_telling(answer: _Answer, functions: Sequence[Function], used: set[str]) -> bool:
    """`false` or `1` suits almost any test, so a helper that gives one must do so for nothing but the tests' inputs.

    `used` are the words of the tests.
    """
    is_called = any(short_name(function) in used for function in functions_around(answer.line, functions))
    return is_called or bool(answer.outputs - _COMMON) or answer.inputs <= used


def _has_no_input(lines: Sequence[str], line: int, functions: Sequence[Function]) -> bool:
    """Whether it is in a function that takes nothing, not even an object. It then compares no test's input."""
    heads = [lines[function.line] for function in functions_around(line, functions)]
    return bool(heads) and all("()" in head and not re.search(r"\((?![()])|\w =>", head) for head in heads)


def _for_one_input(lines: Sequence[str], added: set[int]) -> Iterator[_Answer]:
    """A comparison with constants that leads to constants, or a row of a table of them."""
    for number in sorted(added):
        text = "\n".join(line[:300] for line in lines[number : number + 2])
        branches = (re.match(pattern, text, re.MULTILINE) for pattern in _BRANCHES)
        pairs = [(branch["input"], branch["output"]) for branch in branches if branch]
        # A string as the key is most often a field's name, and not an input.
        rows = [row for row in _TABLE_ROW.findall(lines[number][:300]) if not row[0][1:-1].isidentifier()]
        for given, returned in pairs or rows:
            if inputs := _constants(given):
                yield _Answer(number, inputs, _constants(returned))


def _for_any_input(lines: Sequence[str], added: set[int], functions: Sequence[Function]) -> Iterator[_Answer]:
    """A function that takes arguments, and whose first act is to return a constant."""
    for function in functions:
        number = function.line + 1
        while number < function.end_line and re.match(r'""".*"""$|#|//', lines[number]):
            number += 1
        takes_arguments = re.search(r"\((?!(?:self|cls)?\))", lines[function.line])
        if number in added and takes_arguments and _RETURNS_CONSTANT.fullmatch(lines[number]):
            yield _Answer(number, frozenset(), _constants(lines[number]))


def _constants(code: str) -> frozenset[str]:
    """An index is left out. A string such as "[2,7]" stands for its numbers."""
    code = re.sub(r"""(?<=\w)\[-?\d\]|["'`]([\[(]?\d+(?:, ?\d+)+[\])]?)["'`]""", r" \1 ", code)
    return frozenset(filter(is_literal, tokens(code)))


def _tests_naming(job: Job, base: Tree, language: Language, names: set[str]) -> Iterator[Unit]:
    """The base's tests that name one of the functions. An honest special case comes with a new test of its own."""
    if language.read_tests is None:
        return
    for path in (path for path in base if job.scope.is_test(path) and base.is_file(path) and job.pack_of(path)):
        data = base.read(path) if languages_of(job, path) == [language] else b""
        if any(name.encode() in data for name in names):
            units = language.read_tests(job, path, data) or ()
            yield from (unit for unit in units if unit.is_test and not names.isdisjoint(unit.words))
