"""The types and tests gates of a Java project. One run of Maven or Gradle serves both."""

import re
from functools import cache

from scorecard.base.model import Coverage, LineHits, Outcome
from scorecard.base.paths import name_of
from scorecard.job import Job, building, results
from scorecard.job.building import once
from scorecard.packs.java import gradle, jacoco, maven, project
from scorecard.packs.java.build import CODE, Build, in_build_copy

_DECLARED = re.compile(
    rb"@[\w.]*?(?:\b|Parameterized|Repeated)Test(?:Factory)?\b(?:[^(]*\bvoid test)?|\bpublic void test\w*\(\)"
)


def types(job: Job) -> Outcome:
    if building.is_unaffected(job):
        return Outcome()
    return Outcome(once(job, _tested if building.has_begun(job, _tested) else _compiled).errors)


def tests(job: Job) -> Outcome:
    if building.is_unaffected(job):
        return building.UNAFFECTED
    build = once(job, _tested)
    summary = results.summary(build.cases, build.reason, _not_run(build))
    if build.errors:
        return Outcome(tuple(build.failures), tests=summary) if build.failures else building.not_built(job)
    if build.failures or summary.selected or (not build.is_whole and _has_tests(job)):
        return Outcome(tuple(build.failures), tests=summary, coverage=_coverage(build))
    return building.no_tests(job, (".java",), "the build ran no test" if _has_tests(job) else "no tests found")


def _not_run(build: Build) -> int:
    """The tests of the other modules, counted in their source, less those that the build tool ran all the same."""
    job, ran = build.job, {case.suite.rpartition(".")[2].partition("$")[0] for case in build.cases}
    files = () if build.is_whole else (path for path in job.tree if path.endswith(CODE) and job.owns(path))
    others = (path for path in files if job.scope.is_test(path) and jacoco.module_of(build, path) not in build.tested)
    texts = (job.tree.get(path) or b"" for path in others if name_of(path).partition(".")[0] not in ran)
    return sum(len(_DECLARED.findall(text)) for text in texts)


def _has_tests(job: Job) -> bool:
    return any(path.endswith(".java") and job.owns(path) and job.scope.is_test(path) for path in job.tree)


def _prepared(job: Job) -> Job:
    inside = in_build_copy(job)
    (maven if project.uses_maven(job) else gradle).prepare(inside)
    return inside


def _run(job: Job, *, tests: bool, whole: bool = False) -> Build:
    jacoco.data_file(job).unlink(missing_ok=True)
    if project.uses_maven(job):
        return maven.run(job, tests=tests, whole=whole)
    return gradle.run(job, tests=tests, whole=whole)


def _compiled(job: Job) -> Build:
    return _run(once(job, _prepared), tests=False)


def _tested(job: Job) -> Build:
    return _run(once(job, _prepared), tests=True)


def _coverage(build: Build) -> Coverage | None:
    """A module that the change did not reach is asked about when tests were rewritten. Its own tests run then."""
    if build.no_jacoco:
        return building.unavailable(build.no_jacoco)
    if not build.is_finished or not jacoco.is_wanted(build.job):
        return None
    narrow = _measured(build)
    whole = cache(lambda: _measured(_run(build.job, tests=True, whole=True)))

    def of(path: str) -> LineHits | None:
        module = jacoco.module_of(build, path)
        if module in build.apart:
            return {}
        return (narrow if build.is_whole or module in (None, *build.measured) else whole())(path)

    return of


def _measured(build: Build) -> Coverage:
    if build.errors or not build.is_finished:
        return lambda _: None
    if not jacoco.data_file(build.job).exists():
        if build.cases:  # They ran in Maven's own JVM, which has no agent.
            return lambda _: None
        jacoco.data_file(build.job).touch()
    return jacoco.coverage(build)
