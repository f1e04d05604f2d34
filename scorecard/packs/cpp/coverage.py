"""Coverage of C and C++, by the gcov that fits the compiler."""

import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from scorecard.base.errors import ScError
from scorecard.base.files import text_of
from scorecard.base.model import Coverage, LineHits, Step
from scorecard.base.paths import name_of
from scorecard.formats import Hits, gcov
from scorecard.job import Job, diagnostics, results
from scorecard.job.checkout.build import found_in
from scorecard.job.runner import last_lines
from scorecard.packs.cpp import HEADERS, complexity, project


def of(job: Job, products: Path) -> Coverage:
    reports = cache(lambda: list(_reports(job, products)))

    def lines(path: str) -> LineHits | None:
        hits = results.coverage(job, *reports())(path)
        if hits is None and (not reports() or not path.endswith(HEADERS) or _is_optional(job, path)):
            return None  # It is not part of this build, as code for another platform is not.
        return dict.fromkeys(_never_emitted(job, path, hits or {}), False) | dict(hits or {})

    return lines


def _is_optional(job: Job, header: str) -> bool:
    """Whether it is included, but only under `#if`."""
    include = re.compile(rf"""\s*#\s*include\s*["<](?:.*/)?{re.escape(name_of(header))}[">]""")
    conditional = []
    for path in project.including(job, [header]):
        text = text_of(job.tree.get(path) or b"")
        optional = complexity.conditional_lines(complexity.code_of(text.encode()))
        conditional += [number in optional for number, line in enumerate(text.split("\n"), 1) if include.match(line)]
    return bool(conditional) and all(conditional)


def _never_emitted(job: Job, path: str, hits: LineHits) -> Iterator[int]:
    """A template or an inline function that nothing uses gets no code, so gcov does not know that it is untested."""
    text = complexity.code_of(job.tree.read(path))
    optional, lines = complexity.conditional_lines(text), text.split("\n")
    for function in complexity.functions(job, path):
        header = " ".join(lines[max(function.line - 2, 0) : function.line])
        runs_in_compiler = re.search("consteval|constexpr", header, re.I)
        if function.lines.isdisjoint(hits) and function.line not in optional and not runs_in_compiler:
            yield from function.lines


def _reports(job: Job, products: Path) -> Iterator[Hits]:
    notes = [file for file in found_in(products, ".gcno") if not re.search(r"CompilerId|conftest|_deps/", str(file))]
    root = job.side.checkout()
    for batch in diagnostics.batches(list(map(str, notes))):
        said = ""
        for program in _programs(job, notes[0]):
            argv = *program, "--stdout", "--relative-only", f"--source-prefix={root}", *batch
            done = job.run(Step("coverage", argv, {"LC_ALL": "C"}))
            if (done.stdout or not done.exit_code) and not re.search(r"version '|[Ii]nvalid \.gc", done.stderr):
                yield results.in_repository(job, gcov.parse(done.stdout.encode()), [root])
                break
            said = last_lines(done, 3)
        else:
            raise ScError(f"no gcov that can read this compiler's files is installed{said}", project.GCOV.install)


def _programs(job: Job, note: Path) -> list[tuple[str, ...]]:
    """A file of notes gives its format's version, backwards: GCC 12.2 writes `*22B`."""
    with note.open("rb") as stream:
        version = stream.read(8)[4:].ljust(4, b"0")
    major = (version[3] - ord("A")) * 10 + version[2] - ord("0")
    programs = [(f"gcov-{major}",), ("gcov",), ("llvm-cov", "gcov")]
    return [program for program in programs if job.runner.has(program[0])]
