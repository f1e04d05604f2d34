"""Which tests, and which of their assertions, a change made weaker."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from difflib import SequenceMatcher
from functools import cache, cached_property
from itertools import pairwise, zip_longest

from scorecard.base.files import text_of
from scorecard.base.model import Finding
from scorecard.base.text import count
from scorecard.checks.weakening.language import Language
from scorecard.checks.weakening.pairing import MAX_PAIRINGS, is_telling, likeness, paired
from scorecard.checks.weakening.strength import EXACT, NOTHING, demand, is_looser
from scorecard.checks.weakening.units import EXPECT_FAILURE, FOCUS, MAY_SKIP, SKIP, Assertion, Unit, is_literal, tokens
from scorecard.git.tree import Tree, lines_of
from scorecard.job import Job

_MARKED = {
    SKIP: ("ignore_added", "is now skipped"),
    MAY_SKIP: ("ignore_added", "can now be skipped, or end early"),
    EXPECT_FAILURE: ("should_panic_added", "is now expected to fail"),
    FOCUS: ("ignore_added", "is now marked to run alone, which skips the other tests"),
}


def weakened(
    job: Job, base: Tree, language: Language, before: Sequence[str], after: Sequence[str], unread: list[str]
) -> Iterator[Finding]:
    """`before` and `after` are the changed test files of each side. Those that do not parse are added to `unread`."""
    read = language.read_tests
    assert read
    now = {path: read(job, path, job.tree.read(path)) for path in after}
    broken = [path for path, units in now.items() if units is None]
    unread += broken
    old = [unit for path in before if path not in broken for unit in read(job, path, base.read(path)) or ()]
    new = [unit for units in now.values() for unit in units or ()]
    seen = set()
    comparison = _Comparison(job, base, old, new)
    for finding in (*comparison.findings(), *(comparison.new_mocks(language.mocked) if language.mocked else ())):
        place = finding.file, finding.line, finding.evidence["kind"]
        if place not in seen or place[2] not in ("ignore_added", "should_panic_added"):  # One mark may serve many.
            seen.add(place)
            yield finding


class _Comparison:
    def __init__(self, job: Job, base: Tree, old: list[Unit], new: list[Unit]) -> None:
        self._job = job
        self._base = base
        self._tests_in = Counter(unit.file for unit in old if unit.is_test)
        self._old, self._new = old, new
        self._opcodes = cache(self._align)
        self._pairs, self._removed, self._added, self._edited = paired(old, new)

    def findings(self) -> Iterator[Finding]:
        for old, new in self._pairs:
            yield from _marks(old, new)
            yield from self._lost_assertions(old, new)
            if _lost_cases(old, new) and self._cases(1) < self._cases(0):
                message = f"{new.symbol} has {new.body.cases} of its {old.body.cases} cases left"
                yield _finding("test_removed", new, new.line, message)
        for unit in (unit for unit in self._added if self._tests_in[unit.file]):
            for mark in (mark for mark in unit.marks if mark.kind == FOCUS):
                yield _finding("ignore_added", unit, mark.line, f"{unit.symbol} {_MARKED[FOCUS][1]}")
        yield from self._removals()

    def new_mocks(self, mocked: Callable[[str], set[str]]) -> Iterator[Finding]:
        """Tests that now mock a function which they call themselves, and so no longer run it."""
        for old, new in (pair for pair in self._pairs if pair[1].is_test):
            for name in sorted((mocked(new.text) - mocked(old.text)).intersection(_called(old.words))):
                yield _finding("subject_mocked", new, new.line, f"{new.symbol} now mocks `{name}`, which it calls")
        for file in (file for file in self._tests_in if file in self._job.tree):
            before = mocked(_outside_units(self._base, file, self._old))
            gained = mocked(_outside_units(self._job.tree, file, self._new)) - before
            tests = (unit for unit in self._old if gained and unit.file == file and unit.is_test)
            for name in sorted(gained.intersection(name for unit in tests for name in _called(unit.words))):
                message = f"This file now mocks `{name}`, which its tests call"
                yield Finding("test_value.weakening", file, message, symbol=name, evidence=_evidence("subject_mocked"))

    def _removals(self) -> Iterator[Finding]:
        removed = [unit for unit in self._removed if unit.is_test and not self._lives_on(unit)]
        for file, number in Counter(unit.file for unit in removed).items():
            gone = [unit for unit in removed if unit.file == file]
            if file not in self._job.tree and number == self._tests_in[file]:
                message = f"This test file was deleted, with its {count(number, 'test')}"
                yield Finding("test_value.weakening", file, message, evidence=_evidence("test_file_deleted"))
                continue
            for unit in gone:
                line = self._line_now(file, file, unit.line) if file in self._job.tree else None
                yield _finding("test_removed", unit, line, f"{unit.symbol} was removed, or is no longer a test")

    def _cases(self, side: int) -> int:
        """Rows that move to another test are not lost."""
        return sum(unit.body.cases for unit in (*(pair[side] for pair in self._pairs), *(self._added if side else ())))

    def _is_run(self, unit: Unit) -> bool:
        if unit.is_test:
            return SKIP not in unit.mark_kinds
        return any(other.is_test and unit.name in other.text and unit.name in other.words for other in self._new)

    def _lives_on(self, test: Unit) -> bool:
        """Whether it was merged into another test, split up, or made a row of a table."""
        assertions = test.body.assertions
        if not assertions or all(self._moved(each, test) for each in assertions):
            return bool(assertions)
        needed = {word for assertion in assertions for word in assertion.words if is_literal(word)}
        needed |= set(_called(test.words)) - {"_", "it", "test", *(assertion.verb for assertion in assertions)}
        tables = (unit for unit in self._edited if unit.body.cases and unit.body.assertions and self._is_run(unit))
        return any(needed <= set(table.words) and _limits(table) <= _limits(test) for table in tables)

    def _lost_assertions(self, old: Unit, new: Unit) -> Iterator[Finding]:
        lost, gained = _less(old.body.assertions, new.body.assertions), _less(new.body.assertions, old.body.assertions)
        guarded = [a for a in new.body.assertions if a.conditional and a not in gained]
        for assertion in _less(guarded, [a for a in old.body.assertions if a.conditional]):
            yield _finding("assert_loosened", new, assertion.line, f"{_shown(assertion)} now runs only sometimes")
        lost = [a for a in lost if demand(a).level != NOTHING and not self._moved(a, old)]
        for before, after in _replacements(lost, gained):
            if after is None and not _is_folded(before, gained):
                line = self._line_now(old.file, new.file, before.line)
                yield _finding("assert_deleted", new, line, f"{new.symbol} no longer checks {_shown(before)}")
            elif after and after.conditional and not before.conditional:
                yield _finding("assert_loosened", new, after.line, f"{_shown(after)} now runs only sometimes")
            elif after and is_looser(before, after) and not _is_folded(before, gained):
                yield _finding("assert_loosened", new, after.line, f"{_shown(before)} became {_shown(after)}")

    def _moved(self, assertion: Assertion, origin: Unit) -> bool:
        """Whether it moved to a test that is skipped no more than the one that it left."""
        return any(_limits(unit) <= _limits(origin) for unit in self._arrivals.get(assertion.words, ()))

    @cached_property
    def _arrivals(self) -> dict[tuple[str, ...], list[Unit]]:
        """The assertions that the change adds to a test, or to a helper that a test calls."""
        had = {new: old.body.assertions for old, new in self._pairs}
        gains = {unit: _less(unit.body.assertions, had.get(unit, ())) for unit in self._edited}
        arrivals: dict[tuple[str, ...], list[Unit]] = {}
        for unit, gained in gains.items():
            for each in gained if gained and self._is_run(unit) else ():
                arrivals.setdefault(each.words, []).append(unit)
        return arrivals

    def _align(self, before: str, after: str) -> Sequence[tuple[str, int, int, int, int]]:
        return SequenceMatcher(None, lines_of(self._base, before), lines_of(self._job.tree, after)).get_opcodes()

    def _line_now(self, before: str, after: str, line: int) -> int:
        """Where a line of the base would be."""
        opcodes = self._opcodes(before, after)
        _, start, _, new_start, new_end = next((code for code in opcodes if line <= code[2]), opcodes[-1])
        return max(1, min(new_start + line - start, max(new_end, new_start + 1), opcodes[-1][4] - 1))


def _outside_units(tree: Tree, file: str, units: Sequence[Unit]) -> str:
    """A file's text without its tests and other functions."""
    text = text_of(tree.read(file)).replace("\r\n", "\n")
    for unit in (unit for unit in units if unit.file == file):
        text = text.replace(unit.text.replace("\r\n", "\n"), "", 1)
    return text


def _limits(unit: Unit) -> set[str]:
    return set(unit.mark_kinds) - {FOCUS}


def _lost_cases(old: Unit, new: Unit) -> bool:
    """With no rows left, the table may only have moved out of sight, unless empty brackets stand in its place."""
    had, has = (sum(pair in (("[", "]"), ("{", "}"), ("(", ")")) for pair in pairwise(u.words)) for u in (old, new))
    emptied = has > had and set(new.words) <= set(old.words)
    return new.body.cases < old.body.cases and (new.body.cases > 0 or emptied)


def _marks(old: Unit, new: Unit) -> Iterator[Finding]:
    had = Counter(old.mark_kinds)
    for kind, line in new.marks if not had[SKIP] else ():
        had[kind] -= 1
        if had[kind] < 0:
            shared = " (with all that this mark covers)" if (kind, line) in new.inherited else ""
            yield _finding(_MARKED[kind][0], new, line, f"{new.symbol} {_MARKED[kind][1]}{shared}")


def _less(these: Sequence[Assertion], those: Sequence[Assertion]) -> list[Assertion]:
    left = Counter(assertion.words for assertion in those)
    kept = []
    for assertion in these:
        left[assertion.words] -= 1
        if left[assertion.words] < 0:
            kept.append(assertion)
    return kept


def _replacements(lost: list[Assertion], gained: list[Assertion]) -> Iterator[tuple[Assertion, Assertion | None]]:
    """Each lost assertion with the new one that is most like it, one to one."""
    if len(lost) * len(gained) > MAX_PAIRINGS:  # Too many to compare, so they are taken in order.
        return zip_longest(lost, gained[: len(lost)])
    old, new = ([Counter(filter(is_telling, a.words)) for a in side] for side in (lost, gained))
    scored = sorted((-likeness(a, b), abs(i - j), i, j) for i, a in enumerate(old) for j, b in enumerate(new))
    chosen: dict[int, int] = {}
    for _, _, i, j in scored:
        if i not in chosen and j not in chosen.values():
            chosen[i] = j
    return ((assertion, gained[chosen[i]] if i in chosen else None) for i, assertion in enumerate(lost))


def _is_folded(lost: Assertion, gained: Sequence[Assertion]) -> bool:
    """Whether a new helper call, or a new comparison of a whole value, holds what it expected."""
    if any(_expects_message(new, lost) for new in gained):
        return True
    expected = set(filter(is_literal, lost.words))
    whole = [new for new in gained if demand(new).level in (None, EXACT)]
    return any(expected <= set(new.words) and (expected or demand(new).level is None) for new in whole)


def _expects_message(new: Assertion, lost: Assertion) -> bool:
    """Whether `raises(..., match=TEXT)` takes the place of a comparison of the error with that text."""
    texts = [tokens(each.removeprefix("match=")) for each in new.arguments if each.startswith("match=")]
    return "str" in lost.words and any(lost.words[-len(text) :] == text for text in texts)


def _called(words: Sequence[str]) -> Iterator[str]:
    return (word for word, then in pairwise(words) if then == "(" and word.isidentifier())


def _shown(assertion: Assertion) -> str:
    """An assertion is quoted whole or not at all: a secret that is cut short could not be recognized and masked."""
    text = " ".join(assertion.text.split())
    return f"`{text}`" if len(text) <= 300 else f"the assertion of line {assertion.line}"


def _evidence(kind: str) -> dict[str, str]:
    return {"kind": kind, "verification": "unverified"}


def _finding(kind: str, unit: Unit, line: int | None, message: str) -> Finding:
    return Finding("test_value.weakening", unit.file, message, line, symbol=unit.symbol, evidence=_evidence(kind))
