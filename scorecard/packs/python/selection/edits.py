"""Comparing two versions of a Python file statement by statement, to find the contexts that an edit can reach."""

import ast
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from difflib import SequenceMatcher

from scorecard.packs.python.selection import statements
from scorecard.packs.python.syntax import (
    DEFINITIONS,
    FUNCTIONS,
    blocks,
    first_line,
    is_docstring,
    own_lines,
    runs,
    span,
)
from scorecard.selection.record import Lines, union

Function = ast.FunctionDef | ast.AsyncFunctionDef
Classes = tuple[ast.ClassDef, ...]


@dataclass(frozen=True)
class Definition:
    """A statement that runs at import, and was added, removed or given another header."""

    statement: ast.stmt
    classes: Classes  # Those around it, outermost first.
    header_only: bool = False


@dataclass
class Edit:
    reached: dict[int, int] = field(default_factory=dict)  # A line of the new version, and who ran what was there.
    definitions: list[Definition] = field(default_factory=list)
    lines: Lines = field(default_factory=dict)  # The old record, at the new line numbers.
    touched: bool = False  # More than comments and layout changed.


def compare(old: ast.Module, old_text: bytes, new: ast.Module, new_text: bytes, lines: Lines, tests: int) -> Edit:
    comparison = _Comparison(old_text.splitlines(), new_text.splitlines(), lines, tests)
    comparison.at_import(old.body, new.body, ())
    return comparison.edit


class _Comparison:
    def __init__(self, old_text: list[bytes], new_text: list[bytes], lines: Lines, tests: int) -> None:
        self._old_text, self._new_text = old_text, new_text
        self._lines = lines
        self._tests = tests
        self.edit = Edit()

    def at_import(self, old: list[ast.stmt], new: list[ast.stmt], classes: Classes) -> None:
        """A block of a module or a class."""
        for before, after, _ in self._differences(old, new):
            if before and after and _key(before[0]) == _key(after[0]):
                self._pair_at_import(before[0], after[0], classes)
                continue
            for statement in before:
                self._reach(after[0] if after else statement, self._ran_later(statement))
            self.edit.definitions += [Definition(statement, classes) for statement in (*before, *after)]

    def _pair_at_import(self, old: ast.stmt, new: ast.stmt, classes: Classes) -> None:
        same_header = statements.signature(old) == statements.signature(new)
        if isinstance(old, FUNCTIONS) and isinstance(new, FUNCTIONS):
            whole = not same_header or _changes_as_a_whole(old, new)
            if whole:
                self._reach(new, self._ran_later(old))
                self.edit.definitions += [Definition(each, classes, header_only=True) for each in (old, new)]
            self._in_function(old.body, new.body, self._ran_later(old))
            return
        if not same_header:
            self._reach(new, self._ran_later(old))
            self.edit.definitions += [Definition(each, classes) for each in (old, new)]
        inside = (*classes, new) if isinstance(new, ast.ClassDef) else classes
        for old_block, new_block in zip(blocks(old), blocks(new), strict=True):
            self.at_import(old_block, new_block, inside)

    def _in_function(self, old: list[ast.stmt], new: list[ast.stmt], parent: int) -> None:
        """`parent` is all that entered the statement around this block."""
        for before, after, position in self._differences(old, new):
            if before and after and _key(before[0]) == _key(after[0]):
                self._pair_in_function(before[0], after[0], parent)
            elif not all(map(is_docstring, (*before, *after))):
                mask = union(map(self._ran, before)) | self._passed(old, position, parent)
                self._reach((after or before)[0], mask)

    def _pair_in_function(self, old: ast.stmt, new: ast.stmt, parent: int) -> None:
        entered = self._ran(old) if _is_visible(old) else parent
        whole = isinstance(old, FUNCTIONS) and isinstance(new, FUNCTIONS) and _changes_as_a_whole(old, new)
        if whole or statements.signature(old) != statements.signature(new):
            self._reach(new, entered)
        for old_block, new_block in zip(blocks(old), blocks(new), strict=True):
            self._in_function(old_block, new_block, entered)

    def _passed(self, block: list[ast.stmt], position: int, parent: int) -> int:
        """All that came to a point in a block: whatever ran the next statement, or else the last before it."""
        nearest = next(filter(_is_visible, [*block[position:], *reversed(block[:position])]), None)
        return parent if nearest is None else self._ran(nearest)

    def _differences(
        self, old: list[ast.stmt], new: list[ast.stmt]
    ) -> Iterator[tuple[list[ast.stmt], list[ast.stmt], int]]:
        """Runs of statements that differ, and their position in `old`. Twins that differ inside come singly."""
        start, most = 0, min(len(old), len(new))
        while start < most and self._carried(old[start], new[start]):
            start += 1
        end = 0
        while end < most - start and self._carried(old[-1 - end], new[-1 - end]):
            end += 1
        old, new = old[start : len(old) - end], new[start : len(new) - end]
        matcher = SequenceMatcher(None, list(map(_key, old)), list(map(_key, new)), autojunk=False)
        for tag, old_start, old_end, new_start, new_end in matcher.get_opcodes():
            before, after = old[old_start:old_end], new[new_start:new_end]
            if tag != "equal":
                self.edit.touched = True
                yield before, after, start + old_start
                continue
            for one, other in zip(before, after, strict=True):
                if not self._carried(one, other):
                    self._carry_header(one, other)
                    yield [one], [other], -1

    def _carried(self, old: ast.stmt, new: ast.stmt) -> bool:
        """If the two have the very same text, move the record's lines over."""
        before, after = span(old), span(new)
        if (old.col_offset, old.end_col_offset, type(old)) != (new.col_offset, new.end_col_offset, type(new)):
            return False
        if self._old_text[before.start - 1 : before.stop - 1] != self._new_text[after.start - 1 : after.stop - 1]:
            return False
        shift = after.start - before.start
        self._carry((sign * line, sign * (line + shift)) for line in before for sign in (1, -1))
        return True

    def _carry_header(self, old: ast.stmt, new: ast.stmt) -> None:
        before, after = own_lines(old), own_lines(new)
        self._carry([(-first_line(old), -first_line(new)), (-old.lineno, -new.lineno)])
        if [self._old_text[line - 1].strip() for line in before] == [
            self._new_text[line - 1].strip() for line in after
        ]:
            self._carry(zip(before, after, strict=True))
        else:  # Laid out anew: any of its lines may be the one that each context ran.
            self._carry((source, target) for source in before if source in self._lines for target in after)

    def _carry(self, moves: Iterable[tuple[int, int]]) -> None:
        lines = self.edit.lines
        for source, target in moves:
            if source in self._lines:
                lines[target] = lines.get(target, 0) | self._lines[source]

    def _ran(self, statement: ast.stmt) -> int:
        return union(self._lines.get(line, 0) for line in span(statement))

    def _ran_later(self, statement: ast.stmt) -> int:
        """All that ran a statement of a module, or the functions in it, other than by importing the module."""
        mask = union(self._lines.get(sign * line, 0) for line in span(statement) for sign in (1, -1)) & self._tests
        for node in ast.walk(statement):
            if isinstance(node, FUNCTIONS):
                mask |= union(map(self._ran, node.body))
        return mask

    def _reach(self, statement: ast.stmt, mask: int) -> None:
        self.edit.touched = True
        self.edit.reached[statement.lineno] = self.edit.reached.get(statement.lineno, 0) | mask


def _key(statement: ast.stmt) -> str:
    """Twins share a key: definitions by name, other statements by all but the statements inside them."""
    if isinstance(statement, DEFINITIONS):
        return f"{type(statement).__name__} {statement.name}"
    return statements.signature(statement)


def _is_visible(statement: ast.stmt) -> bool:
    """Whether every interpreter reports a line for it."""
    test = getattr(statement, "test", None)
    folded = isinstance(test, ast.Constant | ast.UnaryOp) and not statements.mentioned(ast.walk(test))
    debug = test is not None and statements.last_name(test) == "__debug__"
    return runs(statement) and not (folded or debug or isinstance(statement, ast.Pass))


def _changes_as_a_whole(old: Function, new: Function) -> bool:
    """Some statements change a function even where they never run: a yield, a `global`, a new local name."""
    if not any(map(_is_visible, old.body)):
        return [statements.signature(each) for each in old.body] != [statements.signature(each) for each in new.body]
    if _declarations(old) != _declarations(new):
        return True
    rebound = _locals(old) ^ _locals(new)
    return bool(rebound) and bool((rebound | {"locals", "vars", "eval"}) & _names(old) & _names(new))


def _own_statements(block: list[ast.stmt]) -> Iterator[ast.stmt]:
    for statement in block:
        yield statement
        for inner in [] if isinstance(statement, DEFINITIONS) else blocks(statement):
            yield from _own_statements(inner)


def _declarations(function: Function) -> set[str]:
    found: set[str] = set()
    for statement in _own_statements(function.body):
        if isinstance(statement, ast.Global | ast.Nonlocal):
            found.update(f"{type(statement).__name__} {name}" for name in statement.names)
        elif any(isinstance(node, ast.Yield | ast.YieldFrom) for node in statements.header(statement)):
            found.add("yield")
    return found


def _locals(function: Function) -> set[str]:
    parameters = {node.arg for node in ast.walk(function.args) if isinstance(node, ast.arg)}
    return parameters.union(*map(statements.bound, function.body))


def _names(function: Function) -> set[str]:
    return {node.id for node in ast.walk(function) if isinstance(node, ast.Name)}
