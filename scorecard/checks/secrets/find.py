"""Where the secrets are in one piece of text."""

import re
from bisect import bisect
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from scorecard.checks.secrets import assignments, credentials, keys, kubernetes, names, values
from scorecard.checks.secrets.kinds import Kind, Span, candidates, regex

_JUDGES: dict[str, Callable[[Kind, bytes, int, int], Iterator[Span]]] = {
    "armored_key": keys.armored_key,
    "bare_key": keys.bare_key,
    "key_parameter": keys.key_parameter,
    "azure_key": credentials.azure_key,
    "command": credentials.command,
    "header": credentials.header,
    "jwt": credentials.jwt,
    "signed_url": credentials.signed_url,
    "url": credentials.url,
}


def find(path: str, data: bytes, team: Sequence[Kind] = ()) -> list[Span]:
    """The secrets in `data`, in order. Of two that overlap, the earlier kind stays."""
    spans: list[Span] = []
    for kind in (*team, *candidates(data)):
        for span in _of_kind(kind, path, data, team):
            at = bisect(spans, span.start, key=lambda other: other.start)
            if all(other.end <= span.start or span.end <= other.start for other in spans[max(0, at - 1) : at + 1]):
                spans.insert(at, span)
    return spans


def _of_kind(kind: Kind, path: str, data: bytes, team: Sequence[Kind]) -> Iterator[Span]:
    if kind.judge == "kubernetes":
        yield from _kubernetes(kind, data, team)
        return
    for match in regex(kind).finditer(data):
        if kind.judge == "assignment":
            yield from assignments.assignment(kind, path, data, match)
        elif kind.judge == "token":
            yield from _token(kind, data, match)
        elif kind.judge == "team":
            yield from _team(kind, data, match)
        elif kind.judge == "encoded":
            yield from _encoded(data, *match.span(), team)
        else:
            yield from _JUDGES[kind.judge](kind, data, *match.span())


def _token(kind: Kind, data: bytes, match: Any) -> Iterator[Span]:
    start, end = match.span(match.re.groups)
    value = data[start:end]
    if _stands_alone(data, *match.span()) and not values.is_placeholder(value) and not _is_words(value):
        yield Span(start, end, kind, value)


def _stands_alone(data: bytes, start: int, end: int) -> bool:
    """A token inside a longer word, or inside a blob of base64, is there by chance."""
    before, after = data[max(0, start - 100) : start], data[end : end + 100]
    escaped = re.search(rb"(?:\\[nrt0]|\\u00\w\w|\\x\w\w|%[0-9A-F]{2}|\[[\d;]*m)\Z", before[-12:])
    if (before[-1:].isalnum() and not escaped) or (after[:1].isalnum() and not data.endswith(b"=", 0, end)):
        return False
    alphabet = rb"[A-Za-z0-9+/]*" if data[start:end].replace(b"+", b"").replace(b"/", b"").isalnum() else rb"[\w-]*"
    blob = (
        re.split(b"(?!%b)" % alphabet[:-1], before[::-1], maxsplit=1)[0]
        + re.split(b"(?!%b)" % alphabet[:-1], after, maxsplit=1)[0]
    )
    return len(blob) < 40 or blob.islower() or not values.is_random(blob)


def _is_words(value: bytes) -> bool:
    """Whether it is an identifier that happens to begin like a token."""
    letters = sum(len(word) for word in re.findall(rb"[A-Za-z][a-z]{2,}|[A-Z]{4,}", value[4:]))
    return letters > 0.7 * len(value[4:]) and values.randomness(value[4:]) < -0.1 * len(value)


def _team(kind: Kind, data: bytes, match: Any) -> Iterator[Span]:
    groups = match.re.groupindex
    start, end = match.span(groups.get(b"secret") or groups.get("secret", 0))
    if start < end:
        yield Span(start, end, kind, data[start:end])


def _encoded(data: bytes, start: int, end: int, team: Sequence[Kind]) -> Iterator[Span]:
    if decoded := values.text_from_base64(data[start:end]):
        for inner in find("", decoded, team)[:1]:
            kind = inner.kind._replace(description=f"{inner.kind.description}, in base64")
            yield Span(start, end, kind, data[start:end])


def _kubernetes(kind: Kind, data: bytes, team: Sequence[Kind]) -> Iterator[Span]:
    for entry in kubernetes.entries(data, regex(kind)):
        if _is_secret_entry(entry.name, entry.decoded.strip()) or find("", entry.decoded, team):
            yield Span(entry.start, entry.end, kind, data[entry.start : entry.end])


def _is_secret_entry(name: str, value: bytes) -> bool:
    """A Secret also holds user names, hosts and certificates."""
    if not re.fullmatch(rb"[\t\r\n -~]*", value):
        return bool(names.holds(name)) and len(set(value)) >= 8
    if len(value.split()) != 1 or values.is_harmless(value):
        return False
    if names.holds(name):
        return values.is_random(value) or values.is_chosen_password(value)
    return len(value) >= 16 and values.is_random(value) and not re.search(r"(?i)id$|user|name|host|pub|url", name)
