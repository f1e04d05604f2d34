"""Tokens that a prefix or a team's pattern gives away."""

import re

from scorecard.secrets import stand_ins, values
from scorecard.secrets.credentials import is_remote
from scorecard.secrets.kinds import Hit, SecretSpan
from scorecard.secrets.names import is_sample

_ALPHANUMERIC = b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"
_ESCAPE = rb"(?:\\[nrt0]|\\u00\w\w|\\x\w\w|%[0-9A-F]{2}|\[[\d;]*m| -[A-Za-z])\Z"


def token(hit: Hit, whole: Hit) -> SecretSpan | None:
    """`hit` is the secret part of the match, `whole` all of it."""
    if _in_word(whole) or _in_blob(whole) or _is_typed(hit.text) or _is_words(hit.text):
        return None
    if hit.kind.id == "google_api_key" and re.search(rb"(?i)auth_?domain", hit.before(300) + hit.after(300)):
        return None  # The config of a Firebase web app is served to every visitor.
    if hit.text.startswith(b"sntrys_") and is_sample(hit.path) and _is_for_made_up_host(hit.text):
        return None
    return hit.span()


def _is_typed(value: bytes) -> bool:
    """An example's author may put the filler in base64, to give it a token's looks."""
    decoded = values.from_base64(value.rpartition(b"_")[2][:16]) or b""
    return stand_ins.is_placeholder(value) or (decoded.isalpha() and stand_ins.is_mashed(decoded.lower()))


def _is_for_made_up_host(sentry_token: bytes) -> bool:
    """An organization's token holds, in base64, the address of the Sentry that issued it."""
    claims = values.text_from_base64(sentry_token.split(b"_")[1]) or b""
    hosts = re.findall(rb'url": ?"https?://([^/:"]+)', claims)
    return bool(hosts) and not any(map(is_remote, hosts))


def _in_word(hit: Hit) -> bool:
    before, text = hit.before(12), hit.text
    if re.search(rb"[a-z][_-]\Z", before) and re.fullmatch(rb"[a-z]+[_-][0-9a-f]+", text):
        return True  # cache-key-<hash>
    if before[-1:].isalnum() and not re.search(_ESCAPE, before):
        return True
    return hit.after(1).isalnum() and not text.endswith(b"=")


def _in_blob(hit: Hit) -> bool:
    """Enough base64 holds any short prefix by chance."""
    alphabet = _ALPHANUMERIC + (b"_-" if re.search(rb"[_-]", hit.text) else b"+/")
    before, after = hit.before(100), hit.after(100)
    blob = before[len(before.rstrip(alphabet)) :] + after[: len(after) - len(after.lstrip(alphabet))]
    return len(blob) >= 40 and not blob.islower() and values.is_random(blob)


def _is_words(value: bytes) -> bool:
    """Whether it is an identifier that happens to begin like a token."""
    tail = value[4:][-40:]
    return values.randomness(tail) < (0 if len(tail) >= 28 else -0.4 * len(tail))
