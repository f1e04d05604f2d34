"""Credentials in URLs, headers and commands. Each judge is given the place where its kind's pattern matched."""

import re
from collections.abc import Iterator
from urllib.parse import unquote_to_bytes

from scorecard.checks.secrets import values
from scorecard.checks.secrets.kinds import Kind, Span

_NOWHERE = (
    rb"(?i)(?:[\w-]*|127\.[\d.]+|0\.0\.0\.0|.*(?:example|localhost|your|my-?host|domain|foo).*|.*\.(?:test|invalid))"
)


def url(kind: Kind, data: bytes, start: int, end: int) -> Iterator[Span]:
    login = data[start:end].rpartition(b"@")[0]
    user, colon, password = login.lstrip(b":/\\").partition(b":")
    written = password if colon else user
    value = unquote_to_bytes(written)
    host = re.split(rb"[^\w.-]", data[end : end + 256])[0]
    if values.is_harmless(value):
        return
    chosen = colon and value != user and values.is_chosen_password(value) and not re.fullmatch(_NOWHERE, host)
    # A Sentry address carries a public key as its user, and a package reference a name.
    named = not colon and (
        b"sentry" in host or not data.endswith((b"http", b"https"), 0, start) or value.islower() and len(value) == 32
    )
    if host and not named and (chosen or values.is_random(value)):
        yield Span(start + len(login) - len(written), start + len(login), kind, written)


def is_login(text: bytes) -> bool:
    """Whether decoded text is `user:password` with a real password."""
    user, _, password = text.partition(b":")
    if values.is_harmless(password):
        return False
    return (
        values.is_random(password)
        or values.is_chosen_password(password)
        or (len(user) >= 20 and values.is_random(user))
    )


def header(kind: Kind, data: bytes, start: int, end: int) -> Iterator[Span]:
    value = data[start:end].rpartition(b" ")[2]
    decoded = values.text_from_base64(value)
    if decoded:
        real = is_login(decoded) if b":" in decoded else values.is_random(decoded)
    else:
        real = len(value) >= 16 and values.is_random(value) and not values.is_harmless(value)
    if real:
        yield Span(end - len(value), end, kind, value)


def command(kind: Kind, data: bytes, start: int, end: int) -> Iterator[Span]:
    value = re.split(rb"""[\s"']|^--user=""", data[start:end])[-1]
    if data.startswith(b"curl", start):
        value = value.partition(b":")[2]
    elif not data.startswith(b" ", end - len(value) - 1) or value.startswith(b"-p"):
        value = value.removeprefix(b"-p")
    if re.search(rb"[A-Za-z]", value) and values.is_random(value) and not values.is_harmless(value):
        yield Span(end - len(value), end, kind, value)


def jwt(kind: Kind, data: bytes, start: int, end: int) -> Iterator[Span]:
    token = data[start:end]
    _, payload, signature = token.split(b".")
    claims = values.from_base64(payload) or b""
    public = re.search(rb'(?i)"role": ?"anon"|supabase-demo|"1234567890"|John Doe|example\.(?:com|org)', claims)
    if not public and not data.endswith(b"pk.", 0, start) and values.is_random(signature):
        yield Span(start, end, kind, token)


def signed_url(kind: Kind, data: bytes, start: int, end: int) -> Iterator[Span]:
    value = data[start:end].partition(b"=")[2]
    if re.search(rb"\bsv=\d", data[max(0, start - 400) : end + 400]) and values.is_random(value):
        yield Span(end - len(value), end, kind, value)


def azure_key(kind: Kind, data: bytes, start: int, end: int) -> Iterator[Span]:
    """Microsoft's newer keys carry their mark after 52 random characters."""
    if (
        start >= 52
        and (key := re.match(rb"[A-Za-z0-9]{84}", data[start - 52 : start + 32]))
        and values.is_random(key[0])
    ):
        yield Span(start - 52, start + 32, kind, key[0])
