"""What every language's mutation check needs: the lines to mutate, a copy to do it in, and an outcome."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import replace
from difflib import SequenceMatcher
from typing import Any

from scorecard.base.errors import ScError
from scorecard.base.model import Finding, Outcome
from scorecard.git.tree import lines_of
from scorecard.job import Job, change
from scorecard.job.checkout import Side

KILLED, SURVIVED, TIMEOUT, UNVIABLE = COUNTS = "killed", "survived", "timeout", "unviable"


def targets(job: Job, suffixes: tuple[str, ...]) -> dict[str, set[int] | None]:
    """The files of product code to mutate, each with its changed lines, or None for all of them."""
    if job.config["mutation.mode"] == "full" or job.change.mode == "paths":
        paths = job.sources(suffixes, everything=job.change.mode != "paths")
        return {path: None for path in paths if not job.scope.is_test(path)}
    if not job.change.bases:
        if job.change.repository is None:
            raise ScError("--mutation diff needs a git repository", "Use --mutation full.")
        job = replace(job, change=change.since(job.change.repository, job.change.prefix, change.AUTOMATIC, None))
    found = {path: _changed_lines(job, path) for path in job.sources(suffixes) if not job.scope.is_test(path)}
    return {path: lines for path, lines in found.items() if lines}


def _changed_lines(job: Job, path: str) -> set[int]:
    after = lines_of(job.tree, path)
    changed = set(range(1, len(after) + 1))
    for base in job.change.bases:
        before = lines_of(base.tree, job.change.origin(path, base.tree) or path)
        for _, start, size in SequenceMatcher(None, before, after, autojunk=len(after) > 5000).get_matching_blocks():
            changed.difference_update(range(start + 1, start + size + 1))
    return changed


@contextmanager
def in_copy(job: Job) -> Iterator[Job]:
    """The job in a scratch copy of its own, whose files may be overwritten."""
    side = Side(job.tree, job.change.repository, "mutants")
    with closing(side):
        yield replace(job, side=side)


def not_run(job: Job, why: str, action: str, status: str = "skipped") -> Outcome:
    """A gate that was asked for, and did not run, has not passed."""
    finding = Finding("mutation.not_run", job.prefix.rstrip("/") or ".", f"No mutant was tested: {why}", action=action)
    return Outcome((finding,), section={"status": status})


def tests_fail(job: Job) -> Outcome:
    return not_run(job, "the tests do not pass without one", "Make the tests pass first.")


def over_limit(job: Job, count: int) -> Outcome | None:
    limit = job.config["mutation.max_mutants"]
    if count <= limit or job.config["mutation.mode"] != "diff":
        return None
    why = f"the change has {count:,}, and mutation.max_mutants is {limit:,}"
    return not_run(job, why, "Raise mutation.max_mutants, or make a smaller change.")


def outcome(
    job: Job, counts: Mapping[str, int], survivors: Sequence[Finding], total: int, error: ScError | None
) -> Outcome:
    """What was learned before `error` stopped the run is kept."""
    done = sum(counts.values())
    status = "ran" if total or job.config["mutation.mode"] == "full" else "empty-diff"
    if error:
        status = "partial"
        if _is_out_of_time(job):
            fix = "Raise mutation.budget_seconds (and --budget-seconds, if it was given), or use --mutation diff."
            status, error = "timeout", ScError(f"time ran out after {done:,} of {total:,} mutants", fix)
    seen: Counter[str] = Counter()
    findings = []
    for finding in survivors:
        findings.append(finding._replace(key=str(seen[finding.file])))
        seen[finding.file] += 1
    section: dict[str, Any] = {"status": status, **counts}
    return Outcome(tuple(findings), section=section, error=error)


def _is_out_of_time(job: Job) -> bool:
    try:
        job.runner.require_time()
    except ScError:
        return True
    return False
