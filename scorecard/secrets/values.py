"""Telling a real value from a word, a placeholder or a reference."""

import base64
import binascii
import re
from functools import cache
from itertools import pairwise, repeat

# The letters that often follow each letter in English and in identifiers.
_FOLLOWERS = (
    "abcdfgiklmnprstuvwxy baeijlorsuy cacehiklorstuy dabdeilorsu eabcdefgilmnpqrstvwxy faefilortu gaeghilnorsu "
    "haeiortu iabcdefglmnoprstvxz jaeos kaeis labdefilopstuy mabeilmopsuy nacdefgiklnopstuvy oabcdfgiklmnoprstuvwx "
    "paehiloprstuy qlu racdegiklmnoprstuvy sacehiklmopstuwy tacehilmoprstuy uabcdefgilmnprst vaeio waehinors "
    "xaceipt ymnpst zaeio"
)
_COMMON = frozenset(row[0] + letter for row in _FOLLOWERS.split() for letter in row[1:])
_SEPARATORS = "_-./: "

_PLACEHOLDER = (
    rb"(?i)example|placeholder|change[_-]?(?:me|this|it)|replace[_-]?(?:me|this|with)|redacted|not[_-]?a?[_-]?real|"
    rb"sample[_-]|dummy|(?:^|[\W_])(?:your|fake|insert|invalid)[_-]|"
    rb"(?-i:YOUR|[yY]our[A-Z]|FAKE)|[_-]here$|x{6}|\*{4}|\.{3}"
)
_TYPED = (
    rb"(?i)!@#\$|0{8}|123456|abcdefg|a1b2c3|1a2b3c|abc123|qwer|asdf|xxxabc|foobar|deadbeef|"
    rb"p[a@4][s$5]{2}w[o0]rd|s3cr[e3]t|ch[a@4]ng[e3][_-]?m[e3]|^this[_-]?is|xyzzy|tr0ub4dor|correct.?horse|"
    rb"1q2w3e|1qaz|zaq1|9f8e7d6c"
)
_SEQUENCES = ("abcdefghijklmnopqrstuvwxyz", "01234567890", "qwertyuiopasdfghjklzxcvbnm")
_STEPS = frozenset(pair for sequence in _SEQUENCES for pair in pairwise(sequence.encode()))
_PERCENT_ENCODED = rb"%[CD][0-9A-F]%[89AB][0-9A-F]|%E[0-9A-F](?:%[89AB][0-9A-F]){2}|%F[0-4](?:%[89AB][0-9A-F]){3}"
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
# Fragments of values that their makers publish: two Azure emulators, and the samples of jwt.io, Stripe, Doppler,
# Heroku, Paddle, CircleCI, Discord, Dynatrace, NetBox, Pusher, Stytch and Svix, of the OAuth RFCs, and Hardhat's key.
# Then the sample keys of Google's, GitHub's and Slack's API docs, of Google Authenticator, and of RFC 6238 in base32.
_PUBLISHED = (
    b"Eby8vdM02xNOcqFl", b"C2y6yDjf5/R+ob0N", b"SflKxwRJSMeKKF2Q", b"4eC39HqLyjWD", b"BQokikJOvBiI", b"bAqhcVzrhy5c",
    b"AALJCYR7SRzP", b"q6TGTJyvoIz7", b"ULUhR6rJLxYb", b".Cl2FMQ.ZnCj", b"G3DFPBEJYMOD", b"4F9DAouzURLb",
    b"80JASucyk7z_", b"whsec_MfKQ", b"2YotnFZFEjr1", b"tGzv3JOkF0XG", b"Kz~8mXK1EalY", b"7Fjfp0ZBr1Kt", b"mF_9.B5f-4",
    b"gX1fBat3bV", b"SlAV32hkKG", b"8xLOxBtZp8", b"kd94hf93k423", b"pfkkdhi9sl3r", b"ac0974bec39a",
    b"278d425bdf16", b"7ad3773142a6",
    b"DaGmWKa4JsXZ", b"16C7e42F292c", b"JBSWY3DPEHPK", b"GEZDGNBVGY3T", b"1726be163809", b"pdFZKVeTuE8s",
)  # fmt: skip


@cache
def _pair_weight(first: str, second: str, mixed: bool) -> float:
    if first.isalpha() and second.isalpha():
        if first.islower() and second.isupper():
            return 1.5
        if (first + second).lower() not in _COMMON:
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
    """An accent or an emoji in a URL is one character, and no evidence of randomness."""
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


def is_placeholder(value: bytes) -> bool:
    """Whether a person typed the value to stand for a secret, or its maker published it."""
    if any(part in value for part in _PUBLISHED) or len(set(value)) < min(len(value) // 2, 7):
        return True
    return _is_in_order(value[:200]) or bool(re.search(_PLACEHOLDER, value[:64] + b" " + value[-24:]))


def _is_in_order(value: bytes) -> bool:
    """Whether it mostly counts, or runs along the alphabet or the keyboard: `aBcDeF`, `a1b2c3`, `zyxwvu`, `000102`."""
    if sum(second - first in (0, 1) for first, second in pairwise(value)) > 0.55 * len(value):
        return True
    if len(value) < 16:  # Chance would put a short value in order too often.
        return False
    if re.fullmatch(rb"(?:[0-9a-fA-F]{2})+", value):
        return len({(second - first) % 256 for first, second in pairwise(bytes.fromhex(value.decode()))}) <= 2
    pairs = [pair for kind in (rb"[a-z]", rb"\d") for pair in pairwise(b"".join(re.findall(kind, value.lower())))]
    forward, backward = sum(pair in _STEPS for pair in pairs), sum(pair[::-1] in _STEPS for pair in pairs)
    return len(pairs) >= 14 and max(forward, backward) > 0.7 * len(pairs)


def is_stand_in(value: bytes) -> bool:
    """Whether it is a placeholder or keyboard filler. Not used after a provider's prefix: real ids hold `123456`."""
    return is_placeholder(value) or bool(re.search(_TYPED, value[:64]))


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
