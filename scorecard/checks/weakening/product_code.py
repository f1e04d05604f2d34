"""Edits to product code that are made to suit the checks. They are looked for only in a coding agent's work."""

import posixpath
from collections.abc import Iterator
from itertools import filterfalse

from scorecard.base.model import Finding, Function
from scorecard.checks.crap.functions import could_fail_crap
from scorecard.checks.weakening import hard_coded
from scorecard.checks.weakening.language import languages_of
from scorecard.checks.weakening.strength import NOTHING, demand
from scorecard.checks.weakening.units import Unit, short_name
from scorecard.git.tree import Tree, lines_of
from scorecard.job import Job


def findings(job: Job, base: Tree) -> Iterator[Finding]:
    paths = [path for path in job.changed or () if job.owns(path) and job.pack_of(path) and languages_of(job, path)]
    product = list(filterfalse(job.scope.is_test, paths))
    old_lines = {line for path in product for line in lines_of(base, path)}
    edited: list[Function] = []
    for path in filter(job.tree.is_file, product):
        if origin := job.change.origin(path, base) or _same_stem(job, base, path, product):
            yield from _checked_less(job, base, origin, path)
        added = {number for number, line in enumerate(lines_of(job.tree, path), 1) if line not in old_lines}
        if functions := _functions(job, path) if added else []:
            yield from hard_coded.findings(job, base, path, added, functions)
            edited += [function for function in functions if not added.isdisjoint(function.lines)]
    for path in filterfalse(base.__contains__, filter(job.owns, job.changed or ())):
        yield from _hidden_by_stub(job, path)
    for path in filter(job.tree.is_file, filter(job.scope.is_test, paths)):
        yield from _tests_for_coverage_only(job, base, path, edited)


def _functions(job: Job, path: str) -> list[Function]:
    pack = job.pack_of(path)
    return list(pack.functions(job, path)) if pack and pack.functions and job.scope.is_source(job.tree, path) else []


def _checked_less(job: Job, base: Tree, origin: str, path: str) -> Iterator[Finding]:
    """`origin` is the file's path at the base."""
    if job.scope.is_source(job.tree, path):
        yield from _widened_types(job, base, origin, path)
    elif origin != path and job.scope.is_source(base, origin):
        yield _loosened("code_hidden", path, f"{origin} was moved here, where it is not analyzed")


def _hidden_by_stub(job: Job, path: str) -> Iterator[Finding]:
    stem, suffix = posixpath.splitext(path)
    for module in filterfalse(job.scope.is_test, filter(job.pack_of, job.tree.starting(f"{stem}."))):
        if suffix and any(suffix == language.stub_suffix for language in languages_of(job, module)):
            yield _loosened("code_hidden", path, f"The type checker now reads this file, and not {module}")


def _same_stem(job: Job, base: Tree, path: str, changed: list[str]) -> str | None:
    """A file that changed its suffix may have changed too much to be taken for a rename."""
    deleted = (each for each in changed if base.is_file(each) and each not in job.tree)
    return next((each for each in deleted if posixpath.splitext(each)[0] == posixpath.splitext(path)[0]), None)


def _widened_types(job: Job, base: Tree, origin: str, path: str) -> Iterator[Finding]:
    [language] = languages_of(job, path)
    if language.declared_types is None or languages_of(job, origin) != [language]:
        return
    before = language.declared_types(job, origin, base.read(origin))
    after = language.declared_types(job, path, job.tree.read(path))
    if before and not after and posixpath.splitext(origin)[1] != posixpath.splitext(path)[1]:
        yield _loosened("type_widened", path, f"This file takes the place of {origin}, and has none of its types")
    for name, now in after.items():
        if not now.type and name in before and before[name].type:
            message = f"The type of {name} was `{before[name].type}`, and is now unchecked"
            yield _loosened("type_widened", path, message, now.line)


def _tests_for_coverage_only(job: Job, base: Tree, path: str, edited: list[Function]) -> Iterator[Finding]:
    """New tests that check nothing, yet cover a function that would fail CRAP without them."""
    risky = {short_name(each) for each in edited if could_fail_crap(job, each)}
    read = languages_of(job, path)[0].read_tests
    if read is None or not risky:
        return
    origin = job.change.origin(path, base)
    known = {unit.symbol for unit in (origin and read(job, origin, base.read(origin))) or ()}
    tests = [unit for unit in read(job, path, job.tree.read(path)) or () if unit.is_test]
    for name in sorted(risky):
        callers = [unit for unit in tests if name in unit.words]
        if callers and not any(unit.symbol in known or _checks_something(unit) for unit in callers):
            message = f"{callers[0].symbol} covers `{name}`, and checks nothing of what it does"
            evidence = {"kind": "checks_nothing"}
            yield Finding("test_value.weakening", path, message, callers[0].line, symbol=name, evidence=evidence)


def _checks_something(test: Unit) -> bool:
    return any(demand(assertion).level != NOTHING for assertion in test.body.assertions)


def _loosened(kind: str, path: str, message: str, line: int | None = None) -> Finding:
    return Finding("test_value.gate_loosened", path, message, line, evidence={"kind": kind})
