"""Telling a real value from a word or a reference."""

import base64
import binascii
import re
from functools import cache
from itertools import repeat

from scorecard.secrets.stand_ins import is_stand_in

# The letters that often follow each letter in English and in identifiers.
_FOLLOWERS = (
    "abcdfgiklmnprstuvwxy baeijlorsuy cacehiklorstuy dabdeilorsu eabcdefgilmnpqrstvwxy faefilortu gaeghilnorsu "
    "haeiortu iabcdefglmnoprstvxz jaeos kaeis labdefilopstuy mabeilmopsuy nacdefgiklnopstuvy oabcdfgiklmnoprstuvwx "
    "paehiloprstuy qlu racdegiklmnoprstuvy sacehiklmopstuwy tacehilmoprstuy uabcdefgilmnprst vaeio waehinors "
    "xaceipt ymnpst zaeio"
)
COMMON_PAIRS = frozenset(row[0] + letter for row in _FOLLOWERS.split() for letter in row[1:])
_SEPARATORS = "_-./: "

_PERCENT_ENCODED = (
    rb"%[CD][0-9A-F]%[89AB][0-9A-F]|%E[0-9A-F](?:%[89AB][0-9A-F]){2}|%F[0-4](?:%[89AB][0-9A-F]){3}|%25[2-7][0-9A-F]"
)
_REFERENCE = (
    rb"^(?:\$[A-Za-z_][A-Za-z_]*\d?$|\$[A-Z_0-9]+$|\$env:|\$\(|%\w+%$|%\(|<.*>$|\{.*\}$|\[.*\]$|@\w+@$|__\w+__$|\$\d+$)"
    rb"|[$#]\{[\w.:-]+\}|^[$#]\{|\{\{|\{[a-z_]+\}|^<[%?]"
)
_NOT_PLAIN = (
    rb"^(?:[\w.@-]+:(?=\$\w+\$|\{SHA\}))?"  # The user of an htpasswd line
    rb"(?:\$(?:2[abxy]?|[156y]|apr1|argon2\w*|scrypt|pbkdf2[\w-]*|P|H|S)\$|(?:pbkdf2|argon2|bcrypt|scrypt)[\w:]*\$|"
    rb"(?:sha|md)\d+[-:=$]|SCRAM-|\{[\w@-]*\}|\{S?SHA|PB[EK]\w*With|Hmac(?:SHA|MD)|"
    rb"ENC[\[(]|\$ANSIBLE|vault:|encrypted:|AQIC|[a-z][a-z0-9+]*://|arn:|urn:|data:|magnet:|"
    rb"pk_(?:live|test)_|pk\.eyJ|phc_|sb_publishable_|6L[\w-]{6}AAAA|ssh-|AAAA[BCE]|age1|LS0tLS1CRUdJTi|MII|MFkw|"
    rb"0x[0-9a-fA-F]{40}$|(?:~|\.\.?)?/[a-z0-9_.-]+(?:/[\w.-]+)*$|eyJ[\w-]+\.)"
)
_REGEX = rb"\(\?[:=!<P]|\[\^?(?:a-z|A-Z|0-9)|\{\d+,\d*\}|\\[dws][+*{]"


@cache
def _pair_weight(first: str, second: str, mixed: bool) -> float:
    if first.isalpha() and second.isalpha():
        if first.islower() and second.isupper():
            return 1.5
        if (first + second).lower() not in COMMON_PAIRS:
            return 2.5
        return 0.5 if mixed and second.isupper() else -1.3
    if first.isalnum() and second.isalnum():
        return 0.2 if first.isdigit() == second.isdigit() else 2.5
    if second in _SEPARATORS:
        return -1.5
    return 0 if second.isalnum() else 1.5


def randomness(value: bytes) -> float:
    """Roughly, the bits of evidence that a generator made this value and not a person. Words score below zero."""
    text = value[:200].decode("latin-1")
    return sum(map(_pair_weight, text, text[1:], repeat(not text.isupper())))


def character_classes(value: bytes) -> int:
    """How many of lower case, upper case, digits and symbols it has."""
    return sum(bool(re.search(kind, value)) for kind in (rb"[a-z]", rb"[A-Z]", rb"\d", rb"[!@#$%^&*?]"))


def _without_url_escapes(value: bytes) -> bytes:
    """An accent or an emoji in a URL is one character, and no evidence of randomness. Nor is an escaped escape."""
    return re.sub(_PERCENT_ENCODED, b"", value) if b"%" in value else value


def is_random(value: bytes) -> bool:
    if not value.isascii():  # Words of another language
        return False
    value = _without_url_escapes(value)
    size = min(len(value), 200)
    if re.fullmatch(rb"(?=.*\d)(?=.*[a-f])[0-9a-f]{20,}", value.lower()):  # Hex spells words by chance.
        return not is_stand_in(value)
    varied = character_classes(value) >= 3
    needed = max(4.0, 0.25 * size) if varied else max(7.0, min(0.45 * size, 6 + 0.25 * size))
    return randomness(value) >= needed and not is_stand_in(value)


def is_reference(value: bytes) -> bool:
    """Whether the value names a variable, or is filled in by a template."""
    return bool(re.search(_REFERENCE, value))


def is_harmless(value: bytes) -> bool:
    """Whether the value is a reference, a hash, ciphertext, an address, a regex or a public key."""
    return is_reference(value) or bool(re.match(_NOT_PLAIN, value) or re.search(_REGEX, value))


def is_chosen_password(value: bytes) -> bool:
    """Whether a person could have chosen it for real use. `postgres` and `s3cret` stand in for passwords."""
    if re.search(rb"(?i)p[a@4][s$5]{2}|pwd|s[e3]cr[e3]t|t[e3]st|token|hunter2|user|admin|1234", value):
        return False
    value = _without_url_escapes(value)
    mixed = len(value) >= 8 and value.isascii() and character_classes(value) >= 2 and re.search(rb"\d", value)
    return bool(mixed or re.fullmatch(rb"[a-z]{16,}", value)) and not is_stand_in(value)


def from_base64(value: bytes) -> bytes | None:
    body = value.rstrip(b"=")
    try:
        return base64.b64decode(body + b"=" * (-len(body) % 4), b"-_", validate=True)
    except binascii.Error:
        return None


def text_from_base64(value: bytes) -> bytes | None:
    """The printable text that the value encodes, if it does."""
    decoded = from_base64(value)
    return decoded.strip() if decoded and re.fullmatch(rb"[\t\r\n -~]+", decoded) else None
