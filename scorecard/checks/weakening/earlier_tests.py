"""Running the base's tests against the changed code, to see what the edits to the tests have hidden.

The project's own tests check does the running, in a copy, so this works for any language and any test command.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from scorecard.base.errors import ScError
from scorecard.base.files import text_of
from scorecard.base.model import Coverage, Finding, Function, Outcome
from scorecard.base.paths import name_of
from scorecard.base.text import count
from scorecard.checks.weakening import renames
from scorecard.checks.weakening.language import Language, languages_of
from scorecard.checks.weakening.units import short_name
from scorecard.git.tree import Tree, blob_id
from scorecard.job import Job
from scorecard.job.checkout import Side
from scorecard.job.gate import Task

_TEST_DATA = r"(?:^|/)_*(?:fixtures?|snapshots|golden|test[-_]?data)_*/"


def findings(tests: Task, base: Tree) -> Iterator[Finding]:
    """`tests` is the task that runs a project's tests as they are now."""
    job = tests.job
    files, settings = _to_restore(job, base)
    if not (files or settings):
        return
    with job.runner.waiting():
        tests.done.wait()
    if tests.error or any(each.status == "new" and not each.advisory for each in tests.outcome.findings):
        return  # There is no pass to question.
    earlier_job = _with_earlier(job, base, [*files, *settings])
    try:
        earlier = tests.check(earlier_job)
        yield from _hidden_failures(earlier_job.tree, earlier, tests.outcome)
        yield from _deselected(settings, earlier, tests.outcome) if settings and not files else ()
        yield from _no_longer_run(job, base, files, earlier.coverage, tests.outcome.coverage)
    except ScError as error:
        job.runner.require_time()
        message = f"The tests as they were cannot run against the new code\n{error.message}"
        yield _finding("passes_only_as_edited", [*settings, *files][0], message)
    finally:
        earlier_job.side.close()


def _to_restore(job: Job, base: Tree) -> tuple[list[str], list[str]]:
    """The changed files of the tests, and of their runner's settings. New data alone cannot alter an earlier test."""
    changed = [path for path in job.touched or () if _differs(job.tree, base, path) and job.owns(path)]
    files = [path for path in changed if _is_for_tests(job, path)]
    settings = [path for path in changed if path not in files and _sets_up_runner(job, base, path)]
    return files if any(path in base or job.pack_of(path) for path in files) else [], settings


def _differs(tree: Tree, base: Tree, path: str) -> bool:
    return (path in tree and tree.entry(path)) != (path in base and base.entry(path))


def _is_for_tests(job: Job, path: str) -> bool:
    patterns = (language.test_support for language in languages_of(job, path))
    is_data = not job.pack_of(path) and re.search(_TEST_DATA, path) is not None
    return job.scope.is_test(path) or is_data or any(re.search(pattern, path) for pattern in patterns)


def _sets_up_runner(job: Job, base: Tree, path: str) -> bool:
    """Whether the file's edit touches what a test runner reads from it."""

    def read(language: Language, tree: Tree) -> object:
        return language.runner_settings and language.runner_settings(name_of(path), tree.get(path) or b"")

    is_small = not (file := job.tree.on_disk(path)) or not file.is_file() or file.stat().st_size < 1 << 20
    try:
        return is_small and any(read(each, base) != read(each, job.tree) for each in languages_of(job, path))
    except (ValueError, AttributeError, TypeError, RecursionError):  # The runner itself reports a bad file.
        return False


def _with_earlier(job: Job, base: Tree, paths: Sequence[str]) -> Job:
    """The job on the judged tree with the base's version of `paths`. They are its change, and so select its tests."""
    renamed = renames.followed(job, base, paths)
    texts = {blob_id(data): data for data in renamed.values()}
    adapted = Tree({path: (base.mode(path), blob_id(data)) for path, data in renamed.items()}, texts.__getitem__)
    tree = with_versions(with_versions(job.tree, base, paths), adapted, list(renamed))
    earlier = job.on_base(Side(tree, job.change.repository, "earlier-tests"), frozenset(paths))
    return replace(earlier, change=replace(job.change, paths=sorted(paths)), reaching=None)


def with_versions(tree: Tree, other: Tree, paths: Sequence[str]) -> Tree:
    """`tree`, with each of the paths as `other` has it, or lacks it."""
    replaced = set(paths)
    sources = {path: tree for path in tree if path not in replaced} | {path: other for path in paths if path in other}
    entries = {path: source.entry(path) for path, source in sources.items()}
    by_id = {oid: path for path, (_, oid) in entries.items()}
    return Tree(entries, lambda oid: sources[by_id[oid]].read(by_id[oid]))


def _hidden_failures(earlier_tree: Tree, earlier: Outcome, now: Outcome) -> Iterator[Finding]:
    if earlier.error and not earlier.findings:
        raise earlier.error
    still_failing = {(each.file, each.symbol) for each in now.findings}
    named = set()
    for failure in earlier.findings:
        name = re.sub(r"\[.*\]$", "", failure.symbol or "")  # The cases of one table are one test.
        if (failure.file, failure.symbol) not in still_failing and (failure.file, name) not in named:
            named.add((failure.file, name))
            said = _cause(failure)
            subject = name or ("This file" if failure.file in earlier_tree else "The suite")
            message = f"{subject} passes only as edited. As it was, it fails against the new code:\n{said}"
            yield _finding("passes_only_as_edited", failure.file, message, name or None)


def _cause(failure: Finding) -> str:
    """A failure that names no test holds the end of a command's output, which may begin with tests that passed."""
    lines = failure.message.removeprefix(f"{failure.symbol}: ").split("\n")
    errors = (line.strip() for line in lines if not failure.symbol and re.search(r"Error\b|\bFAIL|\berror\b", line))
    return next(errors, lines[0])


def _deselected(settings: Sequence[str], earlier: Outcome, now: Outcome) -> Iterator[Finding]:
    """Only a run of the whole suite shows which tests the new settings leave out."""
    if earlier.tests is None or (now.tests and now.tests.selected < now.tests.total):
        return
    if gone := sorted(_names_run(earlier) - _names_run(now)):
        message = f"With these settings the runner leaves out {count(len(gone), 'test')}, such as {gone[0]}"
        yield _finding("tests_deselected", settings[0], message)


def _names_run(outcome: Outcome) -> set[str]:
    return {name for names in outcome.tests.ran.values() for name in names} if outcome.tests else set()


def _no_longer_run(
    job: Job, base: Tree, files: Sequence[str], earlier: Coverage | None, now: Coverage | None
) -> Iterator[Finding]:
    """Functions that the earlier tests call by name and run, and that no test runs now."""
    callers = {
        name: path
        for path in files
        if base.is_file(path) and job.tree.is_file(path) and job.pack_of(path)
        for name in re.findall(r"(?<!def )\b(\w+)\(", text_of(base.read(path)))
    }
    if earlier is None or now is None or not callers:
        return
    for function in _functions_named(job, set(callers)):
        if _is_run(function, now) is False and _is_run(function, earlier):
            message = f"These tests ran `{function.symbol}` ({function.file}), and now no test does"
            yield _finding("subject_mocked", callers[short_name(function)], message, function.symbol)


def _functions_named(job: Job, names: set[str]) -> Iterator[Function]:
    pack = next((pack for pack in job.packs if pack.name == job.pack), None)
    if pack is None or pack.functions is None:
        return
    # Parsing is slow, so only the files that seem to define one of the names are parsed.
    defined = re.compile(r"(?:\b(?:def|function|func|fn|const|let)\*? +|^[ \t]*(?:\w+ )*(?=\w+\(.*\{\s*$))(\w+)", re.M)
    for path in job.sources(pack.suffixes, everything=True):
        if not job.scope.is_test(path) and not names.isdisjoint(defined.findall(text_of(job.tree.read(path)))):
            yield from (function for function in pack.functions(job, path) if short_name(function) in names)


def _is_run(function: Function, coverage: Coverage) -> bool | None:
    """None when it was not measured. Its first line does not count, since that runs when the module loads."""
    hits = coverage(function.file) or {}
    measured = [hits[line] for line in function.lines if line in hits and line != function.line]
    return any(measured) if measured else None


def _finding(kind: str, file: str, message: str, symbol: str | None = None) -> Finding:
    evidence = {"kind": kind, "verification": "verified"}
    return Finding("test_value.weakening", file, message, symbol=symbol, evidence=evidence)
