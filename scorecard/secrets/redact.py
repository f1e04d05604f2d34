"""Keeping secrets out of messages, test output and source excerpts."""

import re
from collections.abc import Iterable

from scorecard.secrets.find import find
from scorecard.secrets.kinds import Patterns, team_kinds
from scorecard.secrets.values import is_random

MASK = b"[redacted]"

# Output shows a value without the name that gave it away, or one line of a key without its header.
_LOOSE = rb"(?<![A-Za-z0-9+/])(?:[A-Za-z0-9+/]{60,}=*|[A-Za-z0-9+][A-Za-z0-9+/]{39}\b)|[A-Za-z0-9]{20,}"
_START = 8
_known: dict[bytes, set[bytes]] = {}  # By their first bytes


def remember(values: Iterable[bytes]) -> None:
    """Mask these values from now on, wherever they appear."""
    for value in values:
        if len(value) >= _START:
            _known.setdefault(value[:_START], set()).add(value)


def redact(text: str, patterns: Patterns = ()) -> str:
    """The text with each secret masked, and its lines kept. A comment that allows a secret does not unmask it."""
    data = text.encode("utf-8", "surrogatepass")
    pieces, end = [], 0
    for span in find("", data, team_kinds(patterns)):
        pieces += [data[end : span.start], MASK, b"\n" * data.count(b"\n", span.start, span.end)]
        end = span.end
    masked = b"".join([*pieces, data[end:]])
    for value in sorted(_known_in(masked), key=len, reverse=True):
        masked = masked.replace(value, MASK)
    masked = re.sub(_LOOSE, _mask_if_random, masked)
    return text if masked == data else masked.decode("utf-8", "replace")


def _known_in(text: bytes) -> list[bytes]:
    """Takes time by the text or by the known values, whichever is less."""
    starts = tuple(_known) if len(_known) < len(text) else {text[at : at + _START] for at in range(len(text))}
    return [value for start in starts for value in tuple(_known.get(start, ())) if value in text]


def _mask_if_random(match: re.Match[bytes]) -> bytes:
    """Hashes and commit ids, which are in one case, stay readable."""
    run = match[0]
    return MASK if run not in (run.lower(), run.upper()) and is_random(run) else run
