"""The record in words."""

import os
from collections.abc import Iterator
from pathlib import Path

from scorecard.base.errors import ScError
from scorecard.job import Job
from scorecard.packs.python import environment, records
from scorecard.packs.python.impact.record import SESSION, Record, union
from scorecard.packs.python.impact.selection import advance
from scorecard.packs.python.impact.sharing import Sharing, described
from scorecard.packs.python.pytest_command import PytestCommand

_NOUNS = {"read": "reads", "list": "lists", "exists": "looks for", "env": "reads $", "fixture": "uses the fixture"}


def explain(projects: list[Job], subject: str, limit: int | None) -> Iterator[str]:
    job = projects[0]
    name, _, line = subject.rpartition(":") if subject.rpartition(":")[2].isdecimal() else (subject, "", "")
    path = Path(os.path.relpath(os.path.abspath(name.partition("::")[0]), job.change.root)).as_posix()
    path = path if path in job.tree else job.change.prefix + name.partition("::")[0]
    answers = 0
    for project, record in _records(projects):
        if "::" not in name and path in job.tree:
            answers += 1
            yield from _file(record, path, int(line or 0), limit)
        nodes = [node for node in record.names(record.kind("test"), "test") if _is_named(node, subject)]
        if nodes:
            answers += 1
            yield from _tests(project, record, nodes, limit)
    if not answers:
        raise ScError(f"no recorded test or file is named {subject}", "Pass a file, or an id that pytest prints.")


def _records(projects: list[Job]) -> list[tuple[Job, Record]]:
    found = [(project, record) for project in projects if (record := records.load_record(project))]
    if not found:
        raise ScError("no run of this project's Python tests is on record", "Run `sc analyze` first.")
    return found


def _is_named(node: str, subject: str) -> bool:
    plain = node.partition("[")[0]
    return (
        subject in (node, plain)
        or plain.endswith(f"::{subject}")
        or ("::" in subject and node.startswith(f"{subject}::"))
    )


def _limited(lines: list[str], limit: int | None) -> Iterator[str]:
    yield from (f"  {line}" for line in lines[:limit])
    if limit and len(lines) > limit:
        yield f"  and {len(lines) - limit:,} more (--all lists them)"


def _file(record: Record, path: str, line: int, limit: int | None) -> Iterator[str]:
    lines = record.lines(path)
    mask = lines.get(line, 0) if line else union(lines.values()) | record.bit(f"file:{path}")
    inputs = (f"read:{path}", f"exists:{path}", f"list:{path.rpartition('/')[0]}")
    mask |= union(record.inputs[key][0] for key in inputs if key in record.inputs)
    direct = Sharing(record).widened(mask & ~record.kind("import"))
    nodes = record.names(direct, "test")
    place = f"{path}:{line}" if line else path
    yield f"{place} is reached by {len(nodes):,} of {record.kind('test').bit_count():,} tests."
    yield from _limited(nodes, limit)
    if Sharing(record).widened(mask) & record.bit(SESSION):
        yield "It is also used at import or start-up. A change to what runs then can select any test."


def _tests(job: Job, record: Record, nodes: list[str], limit: int | None) -> Iterator[str]:
    python = environment.require(job)
    pending = advance(record.copy(), job, records.facts_for(job, python))
    if record.environment != records.environment_key(job, python, PytestCommand(job, python).arguments):
        pending.everything = "the interpreter, its packages or its settings changed"
    for node in nodes[:limit]:
        bit = record.bit(f"test:{node}")
        last = next((cause for cause, mask in record.causes.items() if mask & bit), None)
        following = pending.everything or next((cause for cause, mask in pending.causes.items() if mask & bit), None)
        yield node
        yield f"  last run: {f'ran: {last}' if last else 'skipped: nothing that it depends on had changed'}"
        yield f"  next run: {f'will run: {following}' if following else 'skipped, with the work tree as it is now'}"
        if len(nodes) == 1:
            yield from _limited(list(_dependencies(record, bit)), limit)
    if limit and len(nodes) > limit:
        yield f"and {len(nodes) - limit:,} more (--all lists them)"


def _dependencies(record: Record, bit: int) -> Iterator[str]:
    for path in sorted(path for path in record.sources if record.source(path).reach & bit):
        count = sum(number > 0 and bool(mask & bit) for number, mask in record.lines(path).items())
        yield f"runs {count} line{'' if count == 1 else 's'} of {path}"
    for key in sorted(key for key, (mask, _) in record.inputs.items() if mask & bit):
        kind, _, subject = key.partition(":")
        if kind == "opaque":
            yield "starts a program that cannot be followed, so any change selects it"
        elif kind in _NOUNS:
            yield f"{_NOUNS[kind]} {subject or '*'}".replace("$ ", "$")
    yield from (f"leaves {described(cell)} changed" for cell, (mask, _) in record.writers.items() if mask & bit)
