"""What every language's reader makes of a test file."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from scorecard.base.model import Function

SKIP, MAY_SKIP, EXPECT_FAILURE, FOCUS = "skip", "may_skip", "expect_failure", "focus"

_TOKEN = re.compile(
    r""""(?:\\.|[^"\\])*+"|'(?:\\.|[^'\\\n])*+'|`[^`]*`|\d[\w.]*(?:(?<=[eE])[-+]\d+)?|\w+|[=!]==|[=!<>]=|&&|\|\||[-=]>|\S"""
)


def tokens(text: str) -> tuple[str, ...]:
    """Code without what a formatter changes: spaces, the kind of quote, and trailing commas."""
    words = [f'"{word[1:-1]}"' if word[0] in "'`" and word[1:] else word for word in _TOKEN.findall(text)]
    return tuple(
        word for word, then in zip(words, [*words[1:], ""], strict=False) if word != "," or then not in (")", "]", "}")
    )


def is_literal(token: str) -> bool:
    return token[0] == '"' or token[0].isdigit()


def short_name(function: Function) -> str:
    """The name that a test calls it by."""
    return re.split(r"[.:]", function.symbol)[-1]


class Mark(NamedTuple):
    kind: str
    line: int


class Assertion(NamedTuple):
    """`verb` is the function or matcher that asserts; `arguments` are source texts, without any message."""

    verb: str
    arguments: tuple[str, ...]
    line: int
    text: str
    conditional: bool = False  # It is in an `if` that has no `else`.

    @property
    def words(self) -> tuple[str, ...]:
        return tokens(f"{self.verb} {' , '.join(self.arguments)}")


class Body(NamedTuple):
    assertions: Sequence[Assertion] = ()
    marks: Sequence[Mark] = ()
    cases: int = 0  # Distinct rows of its table of cases.


@dataclass(eq=False)
class Unit:
    """A test, or another function of a test file. Its body is read only if it changed."""

    file: str
    scope: str  # Its class, module or suite.
    name: str
    line: int
    text: str
    is_test: bool  # The runner would collect it.
    inherited: Sequence[Mark]  # From its file, class or suite.
    read: Callable[[], Body]

    @cached_property
    def body(self) -> Body:
        return self.read()

    @cached_property
    def words(self) -> tuple[str, ...]:
        """Its code, whatever it is called."""
        return tokens(self.text.replace(self.name, "_", 1))

    @property
    def symbol(self) -> str:
        return f"{self.scope}.{self.name}" if self.scope else self.name

    @property
    def marks(self) -> list[Mark]:
        return [*self.inherited, *self.body.marks]

    @property
    def mark_kinds(self) -> list[str]:
        return [mark.kind for mark in self.marks]
