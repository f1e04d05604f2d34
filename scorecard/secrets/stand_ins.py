"""Values that a person typed to stand for a secret, and examples that their makers published."""

import re
from functools import cache
from itertools import groupby, pairwise

from scorecard.secrets import table

_PLACEHOLDER = (
    rb"(?i)example|placeholder|change[_-]?(?:me|this|it)|replace[_-]?(?:me|this|with)|redacted|not[_-]?a?[_-]?real|"
    rb"sample[_-]|dummy|random_?(?:chars|string)|(?:^|[\W_])(?:your|fake|insert|invalid)[_-]|"
    rb"(?-i:YOUR|[yY]our[A-Z]|FAKE|([b-zB-Z])\1{5})|[_-]here$|x{6}|\*{4}|\.{3}|[_-]1234?[_-]"
)
_TYPED = (
    rb"(?i)!@#\$|0{8}|123456|abcdefg|a1b2c3|1a2b3c|abc123|qwer|asdf|xxxabc|foobar|deadbeef|"
    rb"p(?:[a@4][s$5]{2})?w[o0]rd|s3cr[e3]t|ch[a@4]ng[e3][_-]?m[e3]|^this[_-]?is|xyzzy|tr0ub4dor|correct.?horse|"
    rb"1q2w3e|1qaz|zaq1|9f8e7d6c"
)
_SPOILT_UUID = rb"(?=(?:[0-9a-f-]*[g-z]){1,2}[0-9a-f-]*$)\w{8}(?:-\w{4,5}){3}-\w{12}"  # A letter or two were changed.
_SEQUENCES = ("abcdefghijklmnopqrstuvwxyz", "01234567890", "qwertyuiopasdfghjklzxcvbnm")
STEPS = frozenset(pair for sequence in _SEQUENCES for pair in pairwise(sequence.encode()))
HOME_ROW = b"asdfghjkl"


def is_placeholder(value: bytes) -> bool:
    """Whether a person typed the value to stand for a secret, or its maker published it."""
    if is_published(value) or len(set(value)) < min(len(value) // 2, 7):
        return True
    if re.search(_PLACEHOLDER, value[:64] + b" " + value[-24:]) or _is_in_order(value[:200]):
        return True
    if re.fullmatch(_SPOILT_UUID, value):
        return True
    body = re.sub(rb"(?<![^\W_])\d{8,}[\W_]", b"", value[:200])  # A token may hold the number of its account.
    return _is_mostly_runs(body) or _repeats(body) or is_mashed(body)


def is_stand_in(value: bytes) -> bool:
    """Whether it is a placeholder or keyboard filler. Not used after a provider's prefix: real ids hold `123456`."""
    return is_placeholder(value) or bool(re.search(_TYPED, value[:64]))


def is_published(value: bytes) -> bool:
    return any(part in value for part in _published())


@cache
def _published() -> list[bytes]:
    return [part.encode() for parts in table.PUBLISHED.values() for part in parts.split()]


def _is_in_order(value: bytes) -> bool:
    """Whether it mostly counts, or runs along the alphabet or the keyboard: `aBcDeF`, `a1b2c3`, `zyxwvu`, `000102`."""
    if sum(second - first in (0, 1) for first, second in pairwise(value)) > 0.55 * len(value):
        return True
    if len(value) < 16:  # Chance would put a short value in order too often.
        return False
    if re.fullmatch(rb"(?:[0-9a-fA-F]{2})+", value):
        return len({(second - first) % 256 for first, second in pairwise(bytes.fromhex(value.decode()))}) <= 2
    pairs = [pair for kind in (rb"[a-z]", rb"\d") for pair in pairwise(b"".join(re.findall(kind, value.lower())))]
    forward, backward = sum(pair in STEPS for pair in pairs), sum(pair[::-1] in STEPS for pair in pairs)
    return len(pairs) >= 14 and max(forward, backward) > 0.7 * len(pairs)


def _is_mostly_runs(value: bytes) -> bool:
    """Whether short runs such as `abc`, `123` and `987` make up half of it, and leave too little for a secret."""
    directions = ((pair in STEPS) - (pair[::-1] in STEPS) for pair in pairwise(value.lower()))
    lengths = (len(list(steps)) + 1 for direction, steps in groupby(directions) if direction)
    in_runs = sum(length for length in lengths if length >= 3)
    return in_runs >= 11 and len(value) - in_runs <= min(in_runs, 19)


def _repeats(value: bytes) -> bool:
    """Whether most of it is one short piece, three times or more, or all of it one piece twice."""
    if value[: len(value) // 2] * 2 == value:
        return True
    repeated = re.search(rb"(.{3,12}?)\1{2,}", value)
    return repeated is not None and len(value) - len(repeated[0]) < min(len(repeated[0]), 12)


def is_mashed(value: bytes) -> bool:
    """Whether fingers drummed it on the keyboard's home row, as in `lsdkfj23lksdjf`.

    Nine letters of 26 are in that row. The limit lets chance do the same for about one value in 10,000.
    """
    letters = re.sub(rb"[^a-z]", b"", value)
    if value != value.lower() or not re.search(rb"[g-z]", value[-12:]):
        return False  # A generator's mixed case, or hex
    at_home = sum(letter in HOME_ROW for letter in letters)
    return 0.87 * at_home - 1.25 * (len(letters) - at_home) > 7
