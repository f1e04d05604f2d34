"""The tests gate of a shell project: Bats."""

import re
from collections.abc import Iterator

from scorecard.base.model import Finding, Outcome, Step
from scorecard.formats.junit import Case
from scorecard.job import Job, building, diagnostics, results
from scorecard.job.runner import crashed
from scorecard.packs.bash import coverage, scripts

_RESULT = re.compile(r"^(not )?ok \d+ (.*?)( # skip.*)?(?: # timeout.*)?$((?:\n#.*)*)", re.M)
_PLACE = re.compile(r"in test file (.+?), line (\d+)\)")


def check(job: Job) -> Outcome:
    if building.is_unaffected(job):
        return building.UNAFFECTED
    if not (suites := scripts.suites(job)):
        return building.no_tests(job, (".bats",))
    program = scripts.own_bats(job) or "bats"
    argv = program, "--tap", *job.test_args, *diagnostics.arguments(job, suites)
    step = Step("tests", argv, install=scripts.BATS.install)
    done = job.run(step)
    cases = list(_cases(done.stdout))
    if not (plan := re.search(r"^1\.\.(\d+)$", done.stdout, re.M)):
        raise crashed(done)
    findings = [_failure(job, case, program) for case in cases if case.status == "failed"]
    if not findings and (done.exit_code or len(cases) != int(plan[1])):
        findings = [diagnostics.failed(job, "test.failed", done)]
    summary = results.summary(cases, "the whole suite")
    if not findings and not summary.selected:
        return building.no_tests(job, (".bats",), "bats ran no test")
    return Outcome(tuple(findings), tests=summary, coverage=coverage.measured_later(job, step))


def _cases(tap: str) -> Iterator[Case]:
    for fails, name, skip, comments in _RESULT.findall(tap):
        said = re.sub(r"\n# ?", "\n", comments).strip()
        place = _PLACE.search(said)
        yield Case(
            name,
            "failed" if fails else "skipped" if skip else "passed",
            file=place[1] if place else "",
            line=int(place[2]) if place else None,
            message=said[place.end() :].strip() if place else said,
        )


def _failure(job: Job, case: Case, program: str) -> Finding:
    exactly = re.sub(r"([\\^$.|?*+()\[\]{}])", r"\\\1", case.name)
    files = [case.file] if case.file else diagnostics.arguments(job, scripts.suites(job))
    return results.failure(job, case, [program, "--filter", f"^{exactly}$", *files])
