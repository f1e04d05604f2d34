"""Where the secrets are in one piece of text."""

import re
from bisect import bisect
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from scorecard.checks.secrets import assignments, credentials, keys, kubernetes, tokens, values
from scorecard.checks.secrets.kinds import Hit, Kind, Span, candidates, regex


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
    if kind.judge == "assignment":
        return assignments.assigned(kind, path, data)
    if kind.judge == "kubernetes":
        return kubernetes.secrets(kind, data, lambda decoded: bool(find("", decoded, team)))
    return filter(None, (_judge(kind, path, data, match, team) for match in regex(kind).finditer(data)))


def _judge(kind: Kind, path: str, data: bytes, match: Any, team: Sequence[Kind]) -> Span | None:
    if kind.judge == "team":
        hit = Hit(kind, path, data, *match.span(match.re.groupindex.get(b"secret", 0)))
        return hit.span() if hit.text else None
    hit = Hit(kind, path, data, *match.span(match.lastindex or 0))
    if kind.judge == "token":
        return tokens.token(hit, Hit(kind, path, data, *match.span()))
    return _encoded(hit, team) if kind.judge == "encoded" else _JUDGES[kind.judge](hit)


def _encoded(hit: Hit, team: Sequence[Kind]) -> Span | None:
    text = re.sub(rb"\s", b"", hit.text)
    inner = find("", values.from_base64(text[: len(text) - (len(text) % 4 == 1)]) or b"", team)
    if not inner:
        return None
    kind = inner[0].kind._replace(description=f"{inner[0].kind.description}, in base64")
    return Span(hit.start, hit.end, kind, text)


_JUDGES: dict[str, Callable[[Hit], Span | None]] = {
    "armored_key": keys.armored_key,
    "bare_key": keys.bare_key,
    "binary_key": keys.binary_key,
    "key_parameter": keys.key_parameter,
    "azure_key": credentials.azure_key,
    "dsn": credentials.dsn,
    "header": credentials.header,
    "jwt": credentials.jwt,
    "password": credentials.password,
    "signed_url": credentials.signed_url,
    "url": credentials.url,
    "url_token": credentials.url_token,
    "whole_file": assignments.whole_file,
}
