"""The one redactor, through which all output passes."""

import json
import os
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from typing import Any
from urllib.parse import quote

from scorecard.base.errors import ScError
from scorecard.secrets import local
from scorecard.secrets.find import find
from scorecard.secrets.kinds import Kind, Patterns, team_kinds
from scorecard.secrets.values import is_random

MASK = b"[redacted]"

# Output shows a value without the name that gave it away, or one line of a key without its header.
_LOOSE = rb"(?<![A-Za-z0-9+/])(?:[A-Za-z0-9+/]{60,}=*|[A-Za-z0-9+][A-Za-z0-9+/]{39}\b)|[A-Za-z0-9]{20,}"
_START = 8
_known: dict[bytes, set[bytes]] = {}  # By their first bytes
_FRAGMENT = 10
_local_values: dict[bytes, bytes] = {}  # Each with what must stand beside a part of it for that to be masked too.


def remember(values: Iterable[bytes]) -> None:
    """Mask these values from now on, wherever they appear."""
    for value in values:
        if len(value) >= _START:
            _known.setdefault(value[:_START], set()).add(value)


def redact(text: str, patterns: Patterns = ()) -> str:
    """The text with each secret masked, and its lines kept. A comment that allows a secret does not unmask it."""
    _learn_local_values()
    data = text.encode("utf-8", "surrogatepass")
    pieces, end = [], 0
    for span in find("", data, team_kinds(patterns) or _project_kinds()):
        pieces += [data[end : span.start], MASK, b"\n" * data.count(b"\n", span.start, span.end)]
        end = span.end
    masked = b"".join([*pieces, data[end:]])
    for value in sorted(_known_in(masked), key=len, reverse=True):
        masked = masked.replace(value, MASK)
    for value, cut in tuple(_local_values.items()):
        masked = _without_fragments(masked, value, cut)
    masked = re.sub(_LOOSE, _mask_if_random, masked)
    return text if masked == data else masked.decode("utf-8", "replace")


def redact_json(value: Any, patterns: Patterns = ()) -> Any:
    """Every string and key of a JSON value. Most hold no secret, which one pass over them all can tell."""
    joined = "\n".join(_strings(value))
    return value if redact(joined, patterns) == joined else _mapped(value, lambda text: redact(text, patterns))


def _strings(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list | tuple):
        for item in value.items() if isinstance(value, dict) else value:
            yield from _strings(item)


def _mapped(value: Any, clean: Callable[[str], str]) -> Any:
    if isinstance(value, str):
        return clean(value)
    if isinstance(value, dict):
        return {_mapped(key, clean): _mapped(item, clean) for key, item in value.items()}
    return [_mapped(item, clean) for item in value] if isinstance(value, list | tuple) else value


def _project_kinds() -> list[Kind]:
    with suppress(ScError):  # That error is itself on its way out through here.
        return team_kinds(local.team_patterns)
    return []


def _learn_local_values() -> None:
    """Each as it is, and as a string literal, a test's id or a URL would show it."""
    for text in local.new_values():
        value = os.fsencode(text)
        literals = (repr(text)[1:-1], ascii(text)[1:-1], repr(value)[2:-1], json.dumps(text)[1:-1])
        remember([value, *map(os.fsencode, (*literals, quote(value, safe="")))])
        if len(value) > _FRAGMENT and b"://" not in value:
            _local_values[value] = b"" if is_random(value) else b"..."


def _without_fragments(text: bytes, value: bytes, cut: bytes) -> bytes:
    """Test runners shorten a long value to its start and its end. Words are masked only beside the mark of a cut."""
    if value[:_FRAGMENT] in text or value[-_FRAGMENT:] in text:
        for size in range(len(value) - 1, _FRAGMENT - 1, -1):
            text = text.replace(value[:size] + cut, MASK + cut).replace(cut + value[-size:], cut + MASK)
    return text


def _known_in(text: bytes) -> list[bytes]:
    """Takes time by the text or by the known values, whichever is less."""
    starts = tuple(_known) if len(_known) < len(text) else {text[at : at + _START] for at in range(len(text))}
    return [value for start in starts for value in tuple(_known.get(start, ())) if value in text]


def _mask_if_random(match: re.Match[bytes]) -> bytes:
    """Hashes and commit ids, which are in one case, stay readable."""
    run = match[0]
    return MASK if run not in (run.lower(), run.upper()) and is_random(run) else run
