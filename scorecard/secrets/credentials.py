"""Credentials in URLs, headers and commands. Each judge is given a place where its kind's pattern matched."""

import re
import time

from scorecard.secrets import values
from scorecard.secrets.kinds import Hit, SecretSpan
from scorecard.secrets.names import is_sample
from scorecard.secrets.typing_model import is_drawn

# A bare name such as `db` or `localhost` is a container or the developer's own machine.
_NOWHERE = rb"(?i)[\w-]*|127\.[\d.]+|0\.0\.0\.0|.*(?:example|localhost|your|my-?host|foo).*|.*\.(?:test|invalid)"


def is_remote(host: bytes) -> bool:
    return not re.fullmatch(_NOWHERE, host)


def is_generated(value: bytes, path: str) -> bool:
    """Whether it looks random. In tests and docs, people also type such values by hand."""
    return values.is_random(value) and (not is_sample(path) or is_drawn(value))


def url(hit: Hit) -> SecretSpan | None:
    from urllib.parse import unquote_to_bytes

    if inner := re.match(rb".*://[^:/]*:", hit.text):  # What began as a port ran on into a second URL.
        hit = hit._replace(start=hit.start + inner.end())
    value = unquote_to_bytes(hit.text.partition(b";AUTH=")[0])
    if len(value) < 8:
        return None
    host = re.split(rb"[^\w.-]", hit.after(256)[1:])[0]
    if values.is_harmless(value) or re.match(rb"\d+[?#,]|.*(?:\[\^|\(\?)", value):  # A port, or a regex
        return None
    if re.search(rb"://[0-9a-f]{16,32}:\Z", hit.before(36)) and _is_sentry_address(hit):
        return None
    if b"/" in hit.text:  # Far more often a port and a path, as in host:8080/@scope
        path = re.search(rb"(?i)^(?:\d{2,5}|\W*\w*port\W*|%[sdv]|\$\w+|\*)/|://|\?\w+=|[{}]|/[a-z]{4,}/", hit.text)
        return hit.span() if host and not path and is_generated(value, hit.path) and len(value) >= 12 else None
    chosen = values.is_chosen_password(value) and is_remote(host) and not is_sample(hit.path)
    return hit.span() if chosen or is_generated(value, hit.path) else None


def _is_sentry_address(hit: Hit) -> bool:
    """Whether the hit is a key in a DSN of a Sentry host, or of a made-up one. Such a key can only send events."""
    address = re.match(rb":?@([\w.-]+)(?::\d+)?/(?:[\w-]+/)*\d+(?![\w/.-])", hit.after(256))
    is_key = re.fullmatch(rb"[0-9a-f]{16,32}", hit.text)
    return bool(is_key and address and (b"sentry" in address[1] or not is_remote(address[1])))


def dsn(hit: Hit) -> SecretSpan | None:
    login = re.search(rb"""\w:([^\s:"'`]{8,})\Z""", hit.before(200))
    return password(hit._replace(start=hit.start - len(login[1]), end=hit.start)) if login else None


def url_token(hit: Hit) -> SecretSpan | None:
    """A token as a URL's user. The 32 hex digits of a Sentry address are public."""
    public = re.fullmatch(rb"[0-9a-f]{32}", hit.text) and re.match(rb":?@[^/\s]*(?:sentry|/\d+\b)", hit.after(256))
    return hit.span() if not public and not _is_sentry_address(hit) and values.is_random(hit.text) else None


def password(hit: Hit) -> SecretSpan | None:
    return hit.span() if is_generated(hit.text, hit.path) and not values.is_harmless(hit.text) else None


def is_login(text: bytes, path: str) -> bool:
    """Whether decoded text is `user:password` with a real password, or with a key as its user."""
    user, colon, secret = text.partition(b":")
    if not colon or values.is_harmless(secret) or not re.fullmatch(rb"[\w.@$+-]*", user):
        return False
    is_chosen = values.is_chosen_password(secret) and not is_sample(path)
    return is_chosen or is_generated(secret, path) or (len(user) >= 20 and is_generated(user, path))


def header(hit: Hit) -> SecretSpan | None:
    if decoded := values.text_from_base64(hit.text):
        return (
            hit.span()
            if is_login(decoded, hit.path) or (b":" not in decoded and is_generated(decoded, hit.path))
            else None
        )
    return password(hit) if len(hit.text) >= 16 and hit.before(6).lower() != b"basic " else None


def jwt(hit: Hit) -> SecretSpan | None:
    _, payload, signature = hit.text.split(b".")
    claims = values.from_base64(payload) or b""
    public = re.search(rb'"role": ?"anon"|supabase-demo|"John Doe"|"htm":', claims)  # The last is a DPoP proof.
    in_comment = re.match(rb"[ \t]*(?:\*|//|#)", hit.before(400).rpartition(b"\n")[2])
    harmless = public or ((is_sample(hit.path) or in_comment) and _is_spent_or_made_up(claims))
    return hit.span() if values.is_random(signature) and not harmless else None


def _is_spent_or_made_up(claims: bytes) -> bool:
    """A token in use names its issuer, a mailbox or an id."""
    expiry = re.search(rb'"exp": ?(\d{1,12})', claims)
    if expiry and int(expiry[1]) < time.time():
        return True
    if re.fullmatch(rb'\{(?:\s*(?:"(?:iat|nbf|exp)": ?\d+|"iss": ?"[a-z]{1,8}"),?)+\s*\}', claims):
        return True  # Only times, and one word for an issuer: it grants nothing to anyone.
    named = re.findall(rb'(?:"iss": ?"|@)([^"]+)', claims)
    if any(not re.search(rb"(?i)example|localhost|127\.0|test|mock|issuer", name) for name in named):
        return False
    ids = re.findall(rb"[\w-]{12,}", claims)
    return claims.isascii() and claims.endswith(b"}") and not any(map(values.is_random, ids))


def signed_url(hit: Hit) -> SecretSpan | None:
    return password(hit) if re.search(rb"\bsv=\d", hit.before(400) + hit.after(400)) else None


def azure_key(hit: Hit) -> SecretSpan | None:
    """Microsoft's newer keys have 84 characters, with a common mark after 52 and the service's after 76."""
    start = hit.start - (76 if hit.text == b"AZDO" else 52)
    key = hit._replace(start=max(0, start), end=max(0, start + 84))
    return key.span() if re.fullmatch(rb"[A-Za-z0-9]{84}", key.text) and values.is_random(key.text) else None
