"""New comments and options that hide something from a check."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

from scorecard.base.model import Finding, Function
from scorecard.checks.crap.functions import could_fail_crap
from scorecard.checks.weakening import waivers
from scorecard.checks.weakening.language import (
    ASSERTS_NOT_NULL,
    COVERAGE,
    IN_PRODUCT_CODE,
    LINTER,
    TYPES,
    Silencer,
    functions_around,
    languages_of,
    searched_text,
)
from scorecard.git.tree import Tree
from scorecard.job import Job

Mark = tuple[str, bytes, int]
"""What it silences, its line's text and its line's number."""
Marks = dict[str, list[Mark]]  # By path.

_ANALYSIS = "source analysis"  # Only a file that was written by hand can lose it.
_SECRETS = "the secrets scan or CRAP"  # One mark serves both.
_ALLOWS_SECRET = rb"\b(?:sc|gitleaks):allow\b|pragma: ?(?:allow|white)list[ -](?:nextline[ -])?secret"
_GENERATED = rb"^[ \t#/*!<-]*(?:@generated(?![\w-])|Code generated .* DO NOT EDIT\.)"
_OPENS_REGION = re.compile(rb"ignore (?:start|file|next \d)")
_HARMLESS_IN_TESTS = (*IN_PRODUCT_CODE, LINTER, TYPES, COVERAGE)  # Tests do wrong things on purpose.
_IN_ANY_FILE = (
    Silencer("", _ALLOWS_SECRET, _SECRETS, hints=(b":allow", b"pragma:")),
    Silencer("", _GENERATED, _ANALYSIS, hints=(b"generated",)),
)


def added(job: Job, base: Tree, paths: Sequence[str]) -> Iterator[Finding]:
    """Marks are counted over the whole change, so code that moves brings no new ones.

    A secret's mark is new on any line that did not have it, whatever others are taken away.
    """
    after = {path: marks for path in paths if (marks := _marks(job, job.tree, path))}
    if not after:
        return
    before = {path: _marks(job, base, path) for path in paths}
    gained = _gained(job, before, after)
    for path, marks in _unmatched(job, before, after).items():
        fresh: dict[str, list[int]] = {}
        for what, _, number in marks:
            if (what in gained or what == _SECRETS) and (what != _ANALYSIS or path in base):
                fresh.setdefault(what, []).append(number)
        for what, marked in fresh.items():
            if not (numbers := _hiding(job, base, path, what, marked)):
                continue
            more = f" (and on {len(numbers) - 1} more)" if numbers[1:] else ""
            mark = f"A new mark on this line{more} hides something from {what}"
            message = what + more if what in IN_PRODUCT_CODE else mark
            evidence = {"kind": "allow_added", "lines": numbers[:50]}
            yield Finding("test_value.gate_loosened", path, message, numbers[0], evidence=evidence)


def _unmatched(job: Job, before: Marks, after: Marks) -> Marks:
    """The marks that the base lacks. One that stays in its file is matched before one that may have moved."""
    had = {path: Counter(_identity(job, path, mark) for mark in marks) for path, marks in before.items()}

    def without(known: Counter[object], path: str, marks: list[Mark]) -> Iterator[Mark]:
        for mark in marks:
            known[identity := _identity(job, path, mark)] -= 1
            if known[identity] < 0:
                yield mark

    left = {path: list(without(had[path], path, marks)) for path, marks in after.items()}
    gone = Counter(identity for known in had.values() for identity in known.elements())
    return {path: list(without(gone, path, marks)) for path, marks in left.items()}


def _identity(job: Job, path: str, mark: Mark) -> object:
    """A mark that waives the same rules for the same code is the same, however it is written."""
    what, line, _ = mark
    code, rules = waivers.without_comment(line), frozenset(rule for _, rule in _waived_rules(job, {path: [mark]}))
    return (what, code, rules) if code and any(rules) else (what, line)


def _hiding(job: Job, base: Tree, path: str, check: str, numbers: list[int]) -> list[int]:
    """Of the lines that have a new mark, those that may hide something."""
    if check == COVERAGE:
        return numbers if _needs_coverage(job, path, numbers) else []
    if check == ASSERTS_NOT_NULL:
        return [] if _is_usual(job, base, path, check) else numbers
    return list(waivers.not_routine(job, base, path, check, numbers)) if check in (LINTER, TYPES) else numbers


def _gained(job: Job, before: Marks, after: Marks) -> set[str]:
    """The checks that have more marks, or whose marks waive more rules. A mark for every rule may be narrowed."""
    had, has = (Counter(what for marks in side.values() for what, _, _ in marks) for side in (before, after))
    old, new = (Counter(_waived_rules(job, side)) for side in (before, after))
    narrowed = {what for what, rule in old - new if not rule}
    return set(has - had) | ({what for what, _ in new - old} - narrowed)


def _waived_rules(job: Job, side: Marks) -> Iterator[tuple[str, bytes]]:
    """Each check with each rule that one of its marks names. A mark that names none gives an empty name."""
    for path, marks in side.items():
        languages = {what: language for language in languages_of(job, path) for what in language.named_rules}
        for what, line, _ in marks:
            if language := languages.get(what):
                listed = b",".join(re.findall(language.named_rules[what], line))
                yield from ((what, rule) for rule in waivers.rules_in(job, language, what, listed) or [b""])


def _needs_coverage(job: Job, path: str, numbers: Sequence[int]) -> bool:
    """Whether a gate could miss the coverage of the marked lines: the project has a floor, or CRAP could fail there.

    A mark outside any function, or one that opens a region, is taken to reach the whole file.
    """
    from scorecard.checks.format.uses import by_manifest

    pack = job.pack_of(path)
    if pack is None or pack.functions is None or job.config["coverage.new_code"]:
        return True
    [(project, _)] = by_manifest(job, pack, [path])
    if pack.coverage(project).has_floor:
        return True
    functions, lines = list(pack.functions(project, path)), job.tree.read(path).split(b"\n")
    risky = [each for each in functions if could_fail_crap(job, each)]
    for number in numbers:
        around = functions_around(number, functions)
        is_local = around and not _OPENS_REGION.search(lines[number - 1])
        if any(not is_local or _overlap(each, outer) for each in risky for outer in around or [each]):
            return True
    return False


def _is_usual(job: Job, base: Tree, path: str, check: str) -> bool:
    """Whether the code nearby often had this mark already."""
    marks = (what for each in waivers.code_near(job, base, path) for what, _, _ in _marks(job, base, each))
    return sum(what == check for what in marks) >= waivers.PRECEDENTS


def _overlap(one: Function, other: Function) -> bool:
    return one.line <= other.end_line and other.line <= one.end_line


def _marks(job: Job, tree: Tree, path: str) -> list[Mark]:
    data = searched_text(job, tree, path)
    own = [silencer for language in languages_of(job, path) for silencer in language.silencers]
    found = []
    for files, mark, what, hints in (*_IN_ANY_FILE, *own):
        applies = re.search(files, path) and not (what in _HARMLESS_IN_TESTS and job.scope.is_test(path))
        if applies and any(hint in data for hint in hints):
            found += [(what, line, number) for number, line in _matching_lines(mark, data).items()]
    return list(dict.fromkeys(found))  # Two patterns may match one line.


def _matching_lines(pattern: bytes, data: bytes) -> dict[int, bytes]:
    """By number, the lines on which a match starts."""
    numbers, number, position = [], 1, 0
    for match in re.finditer(pattern, data, re.MULTILINE):
        number, position = number + data.count(b"\n", position, match.start()), match.start()
        numbers.append(number)
    lines = data.split(b"\n") if numbers else []
    return {number: lines[number - 1].strip() for number in numbers}
