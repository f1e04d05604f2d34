"""The kinds of secret: those of the table, and the team's additions."""

from collections.abc import Iterable, Mapping
from functools import cache
from typing import Any, NamedTuple

import re2

from scorecard.base.errors import ScError
from scorecard.secrets import table
from scorecard.secrets.names import ASSIGNMENT

Patterns = Iterable[Mapping[str, str]]
"""The config's `secrets.patterns`."""

_SHORTHANDS = {r"\A": "[A-Za-z0-9]", r"\H": "[0-9a-f]", r"\U": "[A-Za-z0-9_-]", r"\B": "[A-Za-z0-9+/]"}


class Kind(NamedTuple):
    id: str
    description: str
    pattern: str = ""
    judge: str = "token"


class SecretSpan(NamedTuple):
    """Where a secret lies in a text. `value` is the same however the secret is wrapped or quoted."""

    start: int
    end: int
    kind: Kind
    value: bytes


class Hit(NamedTuple):
    """A place where a kind's pattern matched, before it is judged."""

    kind: Kind
    path: str
    data: bytes
    start: int
    end: int

    @property
    def text(self) -> bytes:
        return self.data[self.start : self.end]

    def before(self, size: int) -> bytes:
        return self.data[max(0, self.start - size) : self.start]

    def after(self, size: int) -> bytes:
        return self.data[self.end : self.end + size]

    def span(self) -> SecretSpan:
        return SecretSpan(self.start, self.end, self.kind, self.text)


def expand(pattern: str) -> str:
    for shorthand, characters in _SHORTHANDS.items():
        pattern = pattern.replace(shorthand, characters)
    return pattern


@cache
def built_in() -> list[Kind]:
    generic = {"generic": ("Password, key or token assigned to a name", ASSIGNMENT, "assignment")}
    rows: dict[str, tuple[str, ...]] = {**table.TOKEN, **table.CONTEXT, **generic, **table.DISGUISE}
    return [Kind(name, *row) for name, row in rows.items()]


def options(*, utf8: bool = False) -> Any:
    chosen = re2.Options()
    chosen.log_errors = False
    chosen.max_mem = 32 << 20
    if not utf8:
        chosen.encoding = re2.Options.Encoding.LATIN1
    return chosen


@cache
def regex(kind: Kind) -> Any:
    if kind.judge == "team":
        return re2.compile(f"(?m){kind.pattern}".encode(), options(utf8=True))
    return re2.compile(expand(kind.pattern).encode(), options())


def team_kinds(patterns: Patterns) -> list[Kind]:
    """Raises ScError for a pattern that cannot be used."""
    return [_team_kind(row["id"], row.get("description", ""), row["regex"]) for row in patterns]


@cache
def _team_kind(name: str, description: str, pattern: str) -> Kind:
    kind = Kind(name, description or f"Secret of the kind {name}", pattern, "team")
    where = f"secrets.patterns: the regex of `{name}`"
    if name in ("unreadable", "partial", "empty_scope", "skipped_object"):
        raise ScError(f"secrets.patterns: the id `{name}` is reserved", "Choose another id.", rule="config.invalid")
    try:
        matches_nothing = regex(kind).search(b"")
    except re2.error as error:
        reason = error.args[0].decode(errors="replace") if isinstance(error.args[0], bytes) else error.args[0]
        fix = "Write it in RE2 syntax, which has no look-around and no back-references."
        raise ScError(f"{where} is invalid: {reason.partition(':')[0]}", fix, rule="config.invalid") from None
    if matches_nothing:
        raise ScError(f"{where} matches empty text", "Make it require a character.", rule="config.invalid")
    return kind
