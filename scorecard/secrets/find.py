"""Where the secrets are in one piece of text."""

import re
import zlib
from bisect import bisect
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

from scorecard.secrets import assignments, credentials, disguised, keys, kubernetes, tokens, values
from scorecard.secrets.kinds import Hit, Kind, SecretSpan, regex
from scorecard.secrets.sieve import candidates

_MOST_GROWTH = 50  # Of gzip in base64. Text seldom packs to less than a tenth.
_REREAD: dict[str, Callable[[Kind, str, bytes, disguised.Finder], Iterable[SecretSpan]]] = {
    "joined": disguised.joined,
    "adjacent": disguised.adjacent,
    "escaped": disguised.escaped,
}


def find(path: str, data: bytes, team: Sequence[Kind] = (), within: tuple[str, ...] = ()) -> list[SecretSpan]:
    """The secrets in `data`, in order. Of two that overlap, the earlier kind stays.

    `within` names the judges that decoded `data` from another text.
    """
    spans: list[SecretSpan] = []
    for kind in (*team, *candidates(data)):
        for span in _of_kind(kind, path, data, team, within):
            at = bisect(spans, span.start, key=lambda other: other.start)
            if all(other.end <= span.start or span.end <= other.start for other in spans[max(0, at - 1) : at + 1]):
                spans.insert(at, span)
    return spans


def _of_kind(kind: Kind, path: str, data: bytes, team: Sequence[Kind], within: tuple[str, ...]) -> Iterable[SecretSpan]:
    if kind.judge == "assignment":
        return assignments.assigned(kind, path, data)
    if kind.judge in _REREAD:
        again = partial(find, path, team=team, within=(*within, kind.judge))
        return () if kind.judge in within else _REREAD[kind.judge](kind, path, data, again)
    decoded = partial(_in_decoded, team, (*within, kind.judge))
    if kind.judge == "kubernetes":
        return kubernetes.secrets(kind, data, lambda text: bool(decoded(text)))
    return filter(None, (_judge(kind, path, data, match, decoded) for match in regex(kind).finditer(data)))


def _in_decoded(team: Sequence[Kind], within: tuple[str, ...], data: bytes) -> list[SecretSpan]:
    if data.startswith(b"\x1f\x8b") and "gzip" not in within:
        with suppress(zlib.error):
            data, within = zlib.decompressobj(31).decompress(data, _MOST_GROWTH * len(data)), (*within, "gzip")
    return find("", data, team, within)


def _judge(kind: Kind, path: str, data: bytes, match: Any, decoded: disguised.Finder) -> SecretSpan | None:
    if kind.judge == "team":
        hit = Hit(kind, path, data, *match.span(match.re.groupindex.get(b"secret", 0)))
        return hit.span() if hit.text else None
    hit = Hit(kind, path, data, *match.span(match.lastindex or 0))
    if kind.judge == "token":
        return tokens.token(hit, Hit(kind, path, data, *match.span()))
    return _encoded(hit, decoded) if kind.judge == "encoded" else _JUDGES[kind.judge](hit)


def _encoded(hit: Hit, decoded: disguised.Finder) -> SecretSpan | None:
    text = re.sub(rb"\s", b"", hit.text)
    inner = decoded(values.from_base64(text[: len(text) - (len(text) % 4 == 1)]) or b"")
    if not inner:
        return None
    kind = inner[0].kind._replace(description=f"{inner[0].kind.description}, in base64")
    return SecretSpan(hit.start, hit.end, kind, text)


_JUDGES: dict[str, Callable[[Hit], SecretSpan | None]] = {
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
