"""A project's functions, and the same functions at a base."""

import re
from collections.abc import Iterable
from functools import cache, cached_property

from scorecard.base.model import Function
from scorecard.checks.alignment import Alignment, align, words
from scorecard.checks.crap import crap
from scorecard.git.tree import lines_of
from scorecard.job import Job
from scorecard.job.pack import Pack

_WAIVER = re.compile(rb"(?:#|//|/\*|--).*?\bsc:allow\b\W*(?:crap\b\W*)?+\w")
_ABOVE = (b"#", b"//", b"/*", b"*", b"--", b"@", b"[")  # Comments, decorators and attributes.


def sources(job: Job, pack: Pack, *, everything: bool = False) -> list[str]:
    return pack.sources(job, everything) if pack.sources else job.sources(pack.suffixes, everything=everything)


def is_product(job: Job, pack: Pack, path: str) -> bool:
    """Test code is not scored, nor is a folder of scripts, unless scripts are what the pack is made of."""
    return not job.scope.is_test(path) and (pack.sources is not None or not job.scope.is_script(path))


class Functions:
    """Reading a file's functions is slow, so they are kept by its content."""

    def __init__(self, job: Job, pack: Pack) -> None:
        self._job = job
        self._read = pack.functions
        self._name = f"functions-{pack.name}-{job.prefix}.2"
        self._learned = False
        self.words = cache(self._words)
        self.lines = cache(lambda path: lines_of(job.tree, path))

    @cached_property
    def _known(self) -> dict[str, tuple[str, list[tuple[str, int, int, int, frozenset[int], frozenset[int]]]]]:
        return self._job.cache.load(self._name) or {}

    def of(self, path: str) -> list[Function]:
        job = self._job
        if not (self._read and job.tree.is_file(path)):
            return []
        if path not in self._known or self._known[path][0] != job.tree.entry(path)[1]:
            rows = [(f.symbol, f.line, f.end_line, f.complexity, f.lines, f.statements) for f in self._read(job, path)]
            self._known[path], self._learned = (job.lasting_id(path), rows), True
        return [Function(path, *row) for row in self._known[path][1]]

    def keep(self) -> None:
        if self._learned:
            self._job.cache.store(
                self._name, {path: rows for path, rows in self._known.items() if path in self._job.tree}
            )

    def body(self, function: Function) -> dict[int, bytes]:
        lines = self.lines(function.file)
        return {number: lines[number - 1] for number in sorted(function.lines) if number <= len(lines)}

    def _words(self, function: Function) -> list[bytes]:
        return [word for line in self.body(function).values() for word in words(line)]

    def is_waived(self, function: Function) -> bool:
        """By `sc:allow` and a reason, in a comment on its header or just above it."""
        lines, first = self.lines(function.file), function.line - 1
        while first and lines[first - 1].startswith(_ABOVE):
            first -= 1
        header = lines[first : max(min(function.lines, default=0) - 1, function.line)]
        return any(map(_WAIVER.search, header))


class BaseFunctions:
    """Finds a judged function at a base."""

    def __init__(self, job: Job, pack: Pack, head: Functions) -> None:
        self._job, self._pack, self._head = job, pack, head
        self._base = Functions(job, pack)
        self._taken: set[Function | None] = set()
        self.twin = cache(self._twin)

    def _twin(self, function: Function) -> Function | None:
        """The same function: in its file, or else one that the change renamed or moved. None has two successors."""
        origin, text = self._job.change.origin(function.file, self._job.tree), self._head.words(function)
        namesakes = [self._head.words(each) for each in self._head.of(function.file) if each.symbol == function.symbol]
        named = [old for old in (self._base.of(origin) if origin else ()) if old.symbol == function.symbol]
        named = [old for old in named if self._base.words(old) == text or self._base.words(old) not in namesakes]
        named.sort(key=lambda old: (self._base.words(old) != text, abs(old.line - function.line)))
        twin = self._free(named) or self._free(old for old in self._gone if self._base.words(old) == text)
        twin = twin or self._free(old for old in self._gone if self._is_alike(old, function))
        self._taken.add(twin)
        return twin

    def _free(self, functions: Iterable[Function]) -> Function | None:
        return next((function for function in functions if function not in self._taken), None)

    def _is_alike(self, old: Function, function: Function) -> bool:
        """As a function that was moved or renamed, and edited in the same change, is."""
        if old.symbol != function.symbol and abs(old.complexity - function.complexity) > max(2, old.complexity // 5):
            return False
        shared = sum(count for _, _, count in self.alignment(old, function).shared)
        least = 0.6 if old.symbol == function.symbol else 0.8
        return shared >= least * max(len(self._base.words(old)), len(self._head.words(function)))

    def is_same(self, old: Function, function: Function) -> bool:
        """But for its formatting."""
        return self._base.words(old) == self._head.words(function)

    def alignment(self, old: Function, function: Function) -> Alignment:
        return align(self._base.body(old), self._head.body(function))

    @cached_property
    def _gone(self) -> list[Function]:
        paths = sources(self._job, self._pack)
        kept = {(function.file, function.symbol) for path in paths for function in self._head.of(path)}
        return [old for path in paths for old in self._base.of(path) if (old.file, old.symbol) not in kept]


def could_fail_crap(job: Job, function: Function) -> bool:
    """Whether it would be over the threshold with no test."""
    return bool(crap(function.complexity, 0) > job.config["gates.crap_threshold"])
