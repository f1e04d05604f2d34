"""The `format` gate: the change leaves nothing unformatted that was not so before."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise

from scorecard.base.errors import ScError
from scorecard.base.files import text_of
from scorecard.base.model import Finding, Outcome, Replacement
from scorecard.base.text import count
from scorecard.checks.format import ENGINE, hunks, rewrite
from scorecard.checks.format.hunks import Hunk
from scorecard.checks.format.rewrite import Rewriter
from scorecard.checks.format.uses import FormatterUse
from scorecard.job import Job, learned
from scorecard.job.fixer import Fixer, Missing

_MOST_SHOWN_LINES = 6
_MOST_REPLACED_BYTES = 20_000


def check(found: Sequence[FormatterUse], job: Job) -> Outcome:
    if not found:
        return Outcome(absent="no formatter takes any of the judged files")
    rewriter = Rewriter(job)
    findings: list[Finding] = []
    absent = []
    for use in found:
        try:
            if use.missing:
                absent.append(_without(use, use.missing))
            else:
                findings += (each._replace(advisory=not use.is_enforced) for each in _judged(rewriter, use))
        except ScError as error:
            if use.is_enforced:
                return Outcome(tuple(findings), error=error)
            job.runner.require_time("formatting")  # A run that was cut short must not be kept as the result.
            absent.append(f"{use.formatter.name} could not run: {error.message.splitlines()[0]}")
    if not absent and any(each.advisory and each.status != "existing" for each in findings):
        absent.append("some files are not formatted, but no hook, pipeline or script of the project checks that")
    return Outcome(tuple(findings), absent="; ".join(dict.fromkeys(absent)) or None)


def _without(use: FormatterUse, missing: Missing) -> str:
    """Why the gate is advisory. Raises ScError where the project checks formatting and no other hook does."""
    if not use.is_enforced:
        return f"{use.formatter.name} {missing.why}"
    program, off = use.call.invocation.program, 'format.enforce = "off"'
    return str(learned.lacks(use.job, ENGINE, program, missing.install, off=off, why=missing.why).absent)


def _judged(rewriter: Rewriter, use: FormatterUse) -> list[Finding]:
    """A hook that is waiting to fix hears as early as possible whether there is a need."""
    job, arguments = rewriter.job, use.formatter.check

    def tell(*, has_fix: bool) -> None:
        if job.runner.on_linted:
            job.runner.on_linted(use.formatter.name, dict.fromkeys(use.paths, has_fix))

    if arguments is None:
        found = list(_findings(rewriter, use))
        tell(has_fix=any(each.status != "existing" for each in found))
        return found
    is_formatted = _is_formatted(job, use, arguments)
    tell(has_fix=not is_formatted)
    return [] if is_formatted else list(_findings(rewriter, use))


def _is_formatted(job: Job, use: FormatterUse, arguments: Sequence[str]) -> bool:
    runs = rewrite.start(job, use.fixer(arguments), use.paths)
    # gofmt succeeds in any case, and lists the files.
    return not any(
        done.exit_code or any(line.endswith(use.formatter.suffixes) for line in done.stdout.splitlines())
        for done in runs
    )


def _findings(rewriter: Rewriter, use: FormatterUse) -> Iterator[Finding]:
    job, fixer = rewriter.job, use.fixer(use.formatter.write)
    before = rewrite.read(job, use.paths)
    result = rewriter.run([fixer], before)
    yield from _refusals(rewriter, fixer, result.refused)
    every = {path: hunks.between(before[path], result.texts[path]) for path in before}
    for path, new in (rewriter.new_hunks([fixer], before, every) if use.has_base else every).items():
        old = sorted(set(every[path]).difference(new))
        if new:
            # Some of a file's hunks may not stand without the others. `sc fix` finds that out, and a report cannot.
            edits = () if old else _replacements(before[path], new)
            found = _unformatted(fixer.name, path, before[path], new)
            yield found._replace(status="new" if job.change.bases else None, fix=edits)
        if old:
            yield _unformatted(fixer.name, path, before[path], old)._replace(status="existing")


def _refusals(rewriter: Rewriter, fixer: Fixer, refused: dict[str, str]) -> Iterator[Finding]:
    change, old = rewriter.job.change, set()
    for side in change.bases:
        origins = {path: origin for path in refused if (origin := change.origin(path, side.tree))}
        old |= rewriter.at_base(side, [fixer], origins)[1]
    for path, said in refused.items():
        place = re.search(r"[:(] ?(\d{1,9}):(\d{1,9})", said)
        line, column = map(int, place.groups()) if place else (None, None)
        finding = Finding("format.failed", path, f"{fixer.name} cannot format this file: {said}", line, column)
        yield finding._replace(key=fixer.name, status="existing" if path in old else "new" if change.bases else None)


def _unformatted(name: str, path: str, data: bytes, found: list[Hunk]) -> Finding:
    first, lines = found[0], hunks.split(data)
    places = sum(hunk.start > earlier.end for earlier, hunk in pairwise(found))
    message = f"{name} would change this" + (f", and {count(places, 'more place')} in the file" if places else "")
    wanted = text_of(b"".join(first.lines[:_MOST_SHOWN_LINES])).rstrip()
    evidence = {"formatter": name} | ({"formatted": wanted} if wanted else {})
    line = max(min(first.start + 1, len(lines)), 1)
    return Finding(
        "format.unformatted", path, message, line, end_line=max(first.end, line), evidence=evidence, key=name
    )


def _replacements(data: bytes, found: list[Hunk]) -> tuple[Replacement, ...]:
    """Whole lines. None for a text that is too long for a report, or is not UTF-8."""
    lines = hunks.split(data)
    if sum(len(line) for hunk in found for line in hunk.lines) > _MOST_REPLACED_BYTES:
        return ()
    try:
        return tuple(
            Replacement(*_position(lines, hunk.start), *_position(lines, hunk.end), _text(hunk)) for hunk in found
        )
    except UnicodeDecodeError:
        return ()


def _text(hunk: Hunk) -> str:
    return b"".join(hunk.lines).decode("utf-8-sig")  # Positions do not count a byte order mark.


def _position(lines: list[bytes], index: int) -> tuple[int, int]:
    """Where a line starts. A file with no final newline ends on its last line."""
    if index == len(lines) and lines and not lines[-1].endswith(b"\n"):
        return index, len(lines[-1].decode("utf-8-sig")) + 1
    return index + 1, 1
