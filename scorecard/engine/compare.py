"""Telling new findings from those that the base already has."""

from collections.abc import Iterator, Sequence
from functools import cache, partial

from scorecard.base.errors import ScError
from scorecard.base.model import Finding, Outcome
from scorecard.engine.matching import Matcher
from scorecard.git.line_diff import hunks
from scorecard.git.tree import Tree
from scorecard.job import Check, Job


def with_status(check: Check, job: Job, outcome: Outcome) -> Outcome:
    """Give every finding a status. It is new only when it is new to every base."""
    if not job.change.bases:
        return outcome
    findings = list(outcome.findings)
    for side in job.change.bases:
        undecided = [index for index, finding in enumerate(findings) if finding.status is None]
        origins = {
            file: job.change.origin(file, side.tree) or file for file in {findings[index].file for index in undecided}
        }
        if not undecided or not len(side.tree):
            continue
        try:
            base = job.on_base(side, frozenset(origins.values()))
            before = check(base).findings
        except ScError:
            job.runner.require_time()
            continue  # A base that cannot be judged excuses nothing.
        matcher = Matcher(side.tree, job.tree, origins, partial(_edited, job, side.tree))
        after = [findings[index] for index in undecided]
        matched = set(matcher.match(before, after))
        if len(matched) < len(after):
            matched.update(_hidden_by_syntax(job, base, before, after, matcher))
        for position in matched:
            findings[undecided[position]] = findings[undecided[position]]._replace(status="existing")
    return outcome._replace(findings=tuple(f if f.status else f._replace(status="new") for f in findings))


def _hidden_by_syntax(
    job: Job, base: Job, before: Sequence[Finding], after: Sequence[Finding], matcher: Matcher
) -> Iterator[int]:
    """A tool says nothing else of a file that does not parse. Once it is mended, findings on its old lines are old.

    A type checker that reports only syntax errors has stopped at them, and has said nothing of any file. Since any edit
    can break types elsewhere, that excuses only a change that does nothing but mend. Either way, a finding about a name
    that the change edits is new.
    """
    has_stopped = bool(before) and all(finding.evidence.get("code") == "syntax" for finding in before)
    if has_stopped and not _only_mends(job, base):
        return
    is_mended = cache(lambda path: _broken_lines(base, matcher.origins[path]) and not _broken_lines(job, path))
    for position, finding in enumerate(after):
        is_old_file = matcher.origins[finding.file] in base.tree
        if is_old_file and finding.evidence.get("code") != "syntax" and matcher.is_on_old_line(finding):
            was_unseen = has_stopped or is_mended(finding.file)
            if was_unseen and not matcher.names_an_edit(finding):
                yield position


def _only_mends(job: Job, base: Job) -> bool:
    """Whether each edit of the change rewrites or removes one line at which the base does not parse."""
    for path in job.change.paths or ():
        broken = _broken_lines(base, path)
        if not broken or not job.tree.is_file(path):
            return False
        edits = hunks(base.tree.read(path).splitlines(), job.tree.read(path).splitlines())
        if not all(len(old) == 1 and len(new) <= 1 and old.start in broken for old, new in edits):
            return False
    return True


def _edited(job: Job, base: Tree) -> Iterator[tuple[str, str]]:
    for path in job.change.paths or ():
        if job.tree.is_file(path) and job.pack_of(path) and (origin := job.change.origin(path, base)):
            yield path, origin


def _broken_lines(job: Job, path: str) -> set[int | None]:
    pack = job.pack_of(path)
    errors = pack.syntax(job, [path]) if pack and pack.syntax and job.tree.is_file(path) else ()
    return {error.line for error in errors}
