"""Pairing the findings of two sides one to one, through renames, moves and formatting."""

import os
import re
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Sequence
from functools import cache, cached_property
from itertools import takewhile

from scorecard.base.model import Finding
from scorecard.checks.alignment import align, replaced_words, words
from scorecard.git.line_diff import hunks
from scorecard.git.tree import Tree, lines_of

_MOST_FILES = 500  # That are read for renamed names.
_DEFINED = re.compile(rb"\b(?:def|class|func|fn|function|interface|type|struct|enum|const|let|var) (\w+)|^(\w+) *:?=")


_DEFINITION = re.compile(rb"(?:\w+ )*(?:def|class|func|fn|function) [^(:{]*")


def _kind(finding: Finding, message: str) -> Hashable:
    """Figures in a message (a line number, a length) change when nothing else does."""
    return finding.rule, finding.key, re.sub(r"\b\d+\b", "0", message)


def _moved_names(old: str, new: str) -> dict[str, str]:
    """How messages name a file: by any ending of its path, with or without its suffix, or as a dotted module."""
    names: dict[str, str] = {}
    old_parts, new_parts = old.split("/"), new.split("/")
    shared = len(list(takewhile(bool, map(str.__eq__, old_parts, new_parts))))
    for cut in [*range(shared + 1), -1]:
        before, after = "/".join(old_parts[cut:]), "/".join(new_parts[cut:])
        stems = os.path.splitext(before)[0], os.path.splitext(after)[0]
        names |= {before: after, stems[0]: stems[1], stems[0].replace("/", "."): stems[1].replace("/", ".")}
    return {before: after for before, after in names.items() if before}


class Matcher:
    """Pairs findings one to one, surest evidence first."""

    def __init__(
        self, base: Tree, head: Tree, origins: dict[str, str], changed: Callable[[], Iterable[tuple[str, str]]] = tuple
    ) -> None:
        """`origins` gives each judged file's path at the base, and `changed` that of each edited or moved file."""
        self._changed = changed
        self._reflowed = cache(self._reflow)
        self.origins = origins
        self._old_lines = cache(lambda path: lines_of(base, path))
        self._new_lines = cache(lambda path: lines_of(head, path))
        self._old_texts = cache(lambda path: set(self._old_lines(path)))
        self._anchors = cache(self._align)
        self._definitions = cache(self._last_definitions)
        self._judged_as = {old: new for new, old in origins.items()}

    def match(self, before: Sequence[Finding], after: Sequence[Finding]) -> list[int]:
        """The positions in `after` of the findings that `before` has too."""
        old, new = dict(enumerate(before)), dict(enumerate(after))
        passes = self._place, self._text_in_file, self._formatted, self._text, self._named
        new_kinds = [_kind(finding, finding.message) for finding in after] if old else []
        for reworded in (str, self._renamed):
            if not (old and new):
                break
            old_kinds = {index: _kind(finding, reworded(finding.message)) for index, finding in old.items()}
            for key in passes:
                waiting: dict[Hashable, list[int]] = {}
                kinds = {new_kinds[index] for index in new}
                for index in [index for index in old if new and old_kinds[index] in kinds]:
                    waiting.setdefault((old_kinds[index], key(old[index], old=True)), []).append(index)
                for index in list(new) if waiting else ():
                    if twins := waiting.get((new_kinds[index], key(new[index], old=False))):
                        del old[twins.pop()], new[index]
        return [index for index in range(len(after)) if index not in new]

    def is_on_old_line(self, finding: Finding) -> bool:
        is_old_text = self._text(finding, old=False) in self._old_texts(self.origins[finding.file])  # Quicker to tell.
        return is_old_text and self._anchors(finding.file)[1].get(finding.line or 0, 0) > 0

    def names_an_edit(self, finding: Finding) -> bool:
        """Whether its message quotes a word of a line that the change adds or removes."""
        quoted = " ".join(re.findall(r"[`'\"]([\w.]+)[`'\"]", finding.message))
        return not self._edited_words.isdisjoint(re.findall(rb"\w+", quoted.encode(errors="replace")))

    @cached_property
    def _edited_words(self) -> set[bytes]:
        pairs = ((self._old_lines(origin), self._new_lines(path)) for path, origin in self._changed())
        return {word for before, after in pairs for line in {*before} ^ {*after} for word in words(line)}

    def _renamed(self, message: str) -> str:
        """A base's message as it would read after the change's renamings."""
        pattern, names = self._renamings
        return pattern.sub(lambda found: names[found[0]], message) if names else message

    @cached_property
    def _renamings(self) -> tuple[re.Pattern[str], dict[str, str]]:
        """Files that moved, and the names that a changed file defined and now calls otherwise."""
        names: dict[str, str] = {}
        for path, origin in list(self._changed())[:_MOST_FILES]:
            before, after = (dict(enumerate(lines)) for lines in (self._old_lines(origin), self._new_lines(path)))
            remaining = {word for line in after.values() for word in words(line)}
            defined = {b"".join(found) for line in before.values() for found in _DEFINED.findall(line)}
            replaced = replaced_words(before, after)
            swaps = Counter(old for old, _ in replaced)
            for old, new in replaced:
                if swaps[old] == 1 and old not in remaining and old in defined:
                    names[old.decode()] = new.decode(errors="replace")
            if path != origin:
                names |= _moved_names(origin, path)
        choices = "|".join(map(re.escape, sorted(names, key=len, reverse=True)))
        return re.compile(rf"(?<!\w)(?:{choices})(?!\w)"), names

    def _formatted(self, finding: Finding, *, old: bool) -> Hashable:
        """Lines that share words, through any splitting and joining, have the same number."""
        path = self._judged_as.get(finding.file) if old else finding.file
        return (path, self._reflowed(path).get((old, finding.line)) or object()) if path else object()

    def _reflow(self, path: str) -> dict[tuple[bool, int | None], int]:
        before, after = self._old_lines(self.origins[path]), self._new_lines(path)
        numbers: dict[tuple[bool, int | None], int] = {}
        for old, new, _ in align(dict(enumerate(before, 1)), dict(enumerate(after, 1))).shared:
            numbers[True, old] = numbers[False, new] = numbers.get((True, old)) or numbers.get((False, new)) or old
        return numbers

    def _named(self, finding: Finding, *, old: bool) -> Hashable:
        """A message that quotes a name is about that name, wherever it now stands under the same definition."""
        if not re.search(r"[`'\"]", finding.message):
            return object()
        under = self._definitions(finding.file, old)
        line = len(under) - 1 if finding.line is None else min(finding.line, len(under) - 1)
        return finding.file if old else self.origins[finding.file], under[line]

    def _last_definitions(self, path: str, old: bool) -> list[bytes | None]:
        """By line number, the last definition that starts at or above it."""
        found: list[bytes | None] = [None]
        for match in map(_DEFINITION.match, (self._old_lines if old else self._new_lines)(path)):
            found.append(match[0] if match else found[-1])
        return found

    def _text_in_file(self, finding: Finding, *, old: bool) -> Hashable:
        return finding.file if old else self.origins[finding.file], self._text(finding, old=old)

    def _text(self, finding: Finding, *, old: bool) -> Hashable:
        """Its line's text, which it keeps when it moves to another file."""
        lines = (self._old_lines if old else self._new_lines)(finding.file)
        return lines[finding.line - 1] if finding.line and finding.line <= len(lines) else object()

    def _place(self, finding: Finding, *, old: bool) -> Hashable:
        """The same line, or the same hunk."""
        path = self._judged_as.get(finding.file) if old else finding.file
        if path is None or finding.line is None:
            return path, None
        return path, self._anchors(path)[not old].get(finding.line, finding.line)

    def _align(self, path: str) -> tuple[dict[int, int], dict[int, int]]:
        """For each side, a number for each line that its twin, or the rest of its hunk, shares."""
        before, after = self._old_lines(self.origins[path]), self._new_lines(path)
        old: dict[int, int] = {}
        new: dict[int, int] = {}
        old_next = new_next = 1
        ends = range(len(before) + 1, len(before) + 1), range(len(after) + 1, len(after) + 1)
        for number, (removed, added) in enumerate([*hunks(before, after), ends], 1):
            new.update(zip(range(new_next, added.start), range(old_next, removed.start), strict=True))
            old.update(dict.fromkeys(removed, -number))
            new.update(dict.fromkeys(added, -number))
            old_next, new_next = removed.stop, added.stop
        return old, new
