"""Random values that are assigned to a secret's name."""

import re
from collections.abc import Iterator
from typing import Any

from scorecard.checks.secrets import names, values
from scorecard.checks.secrets.credentials import is_login
from scorecard.checks.secrets.kinds import Kind, Span, expand, table
from scorecard.checks.secrets.names import Holds

_NAME_CHARACTERS = b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.-"
_LONGEST = 2048
_UUID = rb"(?i)[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"
_CODE = (
    ".c", ".cc", ".cpp", ".cs", ".dart", ".go", ".h", ".hpp", ".java", ".js", ".jsx", ".kt", ".map", ".mjs", ".cjs",
    ".php", ".py", ".pyi", ".rb", ".rs", ".scala", ".swift", ".ts", ".tsx", ".vue",
)  # fmt: skip


def assignment(kind: Kind, path: str, data: bytes, match: Any) -> Iterator[Span]:
    name_end = match.end(1)
    before = data[max(0, name_end - 80) : name_end]
    stem = before.rstrip(_NAME_CHARACTERS)
    name = before[len(stem) + stem.endswith(b"\\") :].decode()  # The `n` of an escaped newline is no part of it.
    holds = names.holds(name)
    if not holds:
        return
    quoted = match.start(2) >= 0
    start = match.start(2 if quoted else 3)
    value = _quoted(data, start) if quoted else _bare(path, data, start, stem, data[name_end:start])
    if len(value) >= 8 and not values.is_harmless(value) and (found := _kind_of(kind, name, holds, value)):
        yield Span(start, start + len(value), found, value)


def _quoted(data: bytes, start: int) -> bytes:
    text, quote = data[start : start + _LONGEST], data[start - 1 : start]
    value, closed, _ = text.partition(quote)
    value = value.removesuffix(b"\\").removesuffix(b"\\n").strip()
    return value if closed and not re.search(rb"[^!-~]|\\[xu0]", value) else b""


def _bare(path: str, data: bytes, start: int, stem: bytes, operator: bytes) -> bytes:
    """A value without quotes ends where its surroundings say: a URL, a connection string, an element or a line."""
    if operator == b" " and not re.search(rb"(?:^|\n|ENV |ARG |set |setenv |login \S+ )[ \t]*$| $", stem):
        return b""
    if path.endswith(_CODE) and b" " in operator and not re.search(rb"(?:#|//|\*)[^\n]*$", stem):
        return b""  # Code quotes its strings. What is left is an expression.
    inline = path.endswith(_CODE) or stem.endswith((b"?", b"&", b";", b"{", b",", b"(")) or b">" in operator
    stop = rb"""[^!-~]|["'`\\<;&,(){}\[\]]""" if inline else rb"""[^!-~]|["'`\\]|</"""
    text = data[start : start + _LONGEST]
    value = re.split(stop, text, maxsplit=1)[0]
    if text.startswith((b"(", b"["), len(value)) or re.match(
        rb"[\w.:$]+[(\[<].*[)\]>(,;]$|[\w$]+(?:\.[\w$]+)+[,;)]", value
    ):
        return b""
    return value.rstrip(b",;")


def _kind_of(generic: Kind, name: str, holds: Holds, value: bytes) -> Kind | None:
    if re.fullmatch(_UUID, value):
        if values.is_placeholder(value):
            return None
        credential = re.search(r"(?i)api.?(?:key|token)|secret$|password|auth.?token", name)
        return _named(name, value) or (generic if credential else None)
    return (_named(name, value) or generic) if is_secret(holds, value) else None


def is_secret(holds: Holds, value: bytes) -> bool:
    """Whether a value is random enough for what its name says."""
    if decoded := len(value) >= 12 and values.text_from_base64(value):
        return is_login(decoded) or (holds > Holds.PERHAPS and b" " not in decoded and values.is_random(decoded))
    if holds == Holds.PERHAPS:
        mixed = all(re.search(kind, value) for kind in (rb"[a-z]", rb"[A-Z]"))
        return mixed and bool(re.fullmatch(rb"[\w+/-]{20,128}=*", value)) and values.is_random(value)
    shortest = 8 if holds == Holds.PASSWORD else 16
    return len(value) >= shortest and bool(re.search(rb"[A-Za-z]", value)) and values.is_random(value)


def _named(name: str, value: bytes) -> Kind | None:
    words = "_".join(names.split(name))
    for kind, (description, name_pattern, value_pattern) in table()["named"].items():
        if re.search(name_pattern, words) and re.fullmatch(expand(value_pattern).encode(), value):
            return Kind(kind, description)
    return None
