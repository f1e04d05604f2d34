"""Comparing two versions of a Python file statement by statement, to find the contexts that an edit can reach."""

import ast
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from difflib import SequenceMatcher
from enum import Enum
from typing import NamedTuple

from scorecard.packs.python.boot.scorecard_recorder import arcs
from scorecard.packs.python.selection import statements
from scorecard.packs.python.selection.statements import Classes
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


class StatementChange(Enum):
    """What became of a statement that runs at import, in the words of a cause."""

    ADDED = "{} was added"
    REMOVED = "{} was removed"
    CHANGED = "{} changed"
    SIGNATURE = "the signature of {} changed"  # Or its generator status, or which of its names are local.
    ANNOTATIONS = "an annotation of {} changed"
    DOCSTRING = "the docstring of {} changed"


class Definition(NamedTuple):
    """A changed statement that runs at import. Of a removed one, both versions are the old."""

    change: StatementChange
    old: ast.stmt
    new: ast.stmt
    classes: Classes

    @property
    def name(self) -> str:
        """Its qualified name, or an empty string when it binds none."""
        own = sorted(statements.bound(self.new))[:1]
        return ".".join([*(each.name for each in self.classes), *own])


@dataclass
class Edit:
    """What the change of one file reaches."""

    reached: dict[int, int] = field(default_factory=dict)  # A line of the new version, and who ran what was there.
    definitions: list[Definition] = field(default_factory=list)
    lines: Lines = field(default_factory=dict)  # The old record, at the new line numbers.
    touched: bool = False  # More than comments and layout changed.


def compare(old: ast.Module, old_text: bytes, new: ast.Module, new_text: bytes, lines: Lines, tests: int) -> Edit:
    comparison = _Comparison(old_text.splitlines(), new_text.splitlines(), lines, tests)
    comparison.at_import(old.body, new.body, ())
    comparison.carry_arcs()
    return comparison.edit


class _Comparison:
    def __init__(self, old_text: list[bytes], new_text: list[bytes], lines: Lines, tests: int) -> None:
        self._old_text, self._new_text = old_text, new_text
        self._lines = lines
        self._tests = tests
        self._moves: dict[int, int] = {}
        self.edit = Edit()

    def at_import(self, old: list[ast.stmt], new: list[ast.stmt], classes: Classes) -> None:
        """A block of a module or a class."""
        for before, after, _ in self._differences(old, new):
            if before and after and _key(before[0]) == _key(after[0]):
                self._pair_at_import(before[0], after[0], classes)
                continue
            for statement in before:
                self._reach(after[0] if after else statement, self._ran_later(statement))
            kept = set().union(*map(statements.bound, before)) & set().union(*map(statements.bound, after))
            for change, side in ((StatementChange.ADDED, after), (StatementChange.REMOVED, before)):
                for each in side:
                    is_rebound = change is StatementChange.ADDED and not kept.isdisjoint(statements.bound(each))
                    kind = (
                        StatementChange.DOCSTRING
                        if is_docstring(each)
                        else StatementChange.CHANGED
                        if is_rebound
                        else change
                    )
                    self.edit.definitions.append(Definition(kind, each, each, classes))

    def _pair_at_import(self, old: ast.stmt, new: ast.stmt, classes: Classes) -> None:
        changes = list(_changes(old, new))
        self.edit.touched = self.edit.touched or bool(changes)
        self.edit.definitions += [Definition(change, old, new, classes) for change in changes]
        if StatementChange.CHANGED in changes or StatementChange.SIGNATURE in changes:
            self._reach(new, self._ran_later(old))
        if isinstance(old, FUNCTIONS) and isinstance(new, FUNCTIONS):
            self._in_function(old.body, new.body, self._ran_later(old))
            return
        inside = (*classes, new) if isinstance(new, ast.ClassDef) else classes
        for old_block, new_block in zip(blocks(old), blocks(new), strict=True):
            ran = union(map(self._ran, old_block))
            if isinstance(old, ast.If) and not changes and any(map(_is_visible, old_block)) and not ran & ~self._tests:
                self._in_function(old_block, new_block, ran)  # No import enters it: `if TYPE_CHECKING`, or a script's.
            else:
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
        if statements.signature(old) != statements.signature(new):
            self._reach(new, entered)
        elif isinstance(old, FUNCTIONS) and isinstance(new, FUNCTIONS) and _changes_as_a_whole(old, new):
            are_callers_known = any(map(_is_visible, old.body)) and _declarations(old) == _declarations(new)
            self._reach(new, union(map(self._ran, old.body)) if are_callers_known else entered)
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
            self._moves.setdefault(source, target)
            if source in self._lines:
                lines[target] = lines.get(target, 0) | self._lines[source]

    def carry_arcs(self) -> None:
        """An arc stands if both of its ends do. -1 is the end of the module too, wherever line 1 has gone."""
        moved = []
        for number in filter(arcs.is_arc, self._lines):
            start, end = arcs.ends_of(number)
            ends = {self._moves.get(end), -1 if end == -1 else None}
            if start in self._moves:
                moved += [(number, arcs.number_of(self._moves[start], each)) for each in ends if each is not None]
        self._carry(moved)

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
    return statements.unannotated(statement)


def _changes(old: ast.stmt, new: ast.stmt) -> Iterator[StatementChange]:
    """How twins that run at import differ, apart from the statements inside them."""
    if isinstance(old, FUNCTIONS) and isinstance(new, FUNCTIONS):
        decorated = statements.described(old.decorator_list) != statements.described(new.decorator_list)
        whole = _changes_as_a_whole(old, new)
        if decorated or (whole and not any(map(_is_visible, old.body))):  # Nothing tells who called an empty one.
            yield StatementChange.CHANGED
        elif whole or statements.unannotated(old) != statements.unannotated(new):
            yield StatementChange.SIGNATURE
        elif statements.described(old) != statements.described(new):
            yield StatementChange.ANNOTATIONS
        if statements.docstring(old) != statements.docstring(new):
            yield StatementChange.DOCSTRING
    elif statements.described(old) != statements.described(new):
        yield StatementChange.ANNOTATIONS if isinstance(new, ast.AnnAssign) else StatementChange.CHANGED


def _is_visible(statement: ast.stmt) -> bool:
    """Whether every interpreter reports a line for it."""
    test = getattr(statement, "test", None)
    folded = isinstance(test, ast.Constant | ast.UnaryOp) and not statements.mentioned(ast.walk(test))
    debug = test is not None and statements.last_name(test) == "__debug__"
    return runs(statement) and not (folded or debug or isinstance(statement, ast.Pass))


def _changes_as_a_whole(old: Function, new: Function) -> bool:
    """Some statements change a function even where they never run: a yield, a `global`, a new local name."""
    if not any(map(_is_visible, old.body)):
        before, after = ([ast.dump(each) for each in side.body if not is_docstring(each)] for side in (old, new))
        return before != after
    if _declarations(old) != _declarations(new):
        return True
    rebound = _locals(old) ^ _locals(new)
    return bool(rebound) and bool((rebound | {"locals", "vars", "eval"}) & _names(old) & _names(new))


def _declarations(function: Function) -> set[str]:
    found: set[str] = set()
    for statement in statements.in_scope(function.body):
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
