"""Values that are assigned to a secret's name."""

import re
from collections.abc import Iterator

from scorecard.checks.secrets import names, values
from scorecard.checks.secrets.credentials import is_login
from scorecard.checks.secrets.kinds import Hit, Kind, Span, expand, regex, table
from scorecard.checks.secrets.names import Holds

_NAME_CHARACTERS = b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.-"
_REACH = 2048
_LONGEST = 300  # Past this a value with no known form is ciphertext or data.
_UUID = rb"(?i)[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"
_EXPRESSION = rb"[\w.:$@]+[(\[<].*[)\]>(,;]$|[$@]?[A-Za-z_]\w*(?:(?:\??\.|::|->)[A-Za-z_]\w*)+[,;)}]*$"
_CODE = (
    ".c", ".cc", ".cjs", ".cpp", ".cs", ".dart", ".go", ".h", ".hpp", ".html", ".java", ".js", ".jsx", ".kt", ".map",
    ".mjs", ".php", ".py", ".pyi", ".rb", ".rs", ".scala", ".svelte", ".swift", ".ts", ".tsx", ".vue",
)  # fmt: skip


def assigned(generic: Kind, path: str, data: bytes) -> Iterator[Span]:
    at = 0
    while match := regex(generic).search(data, at):
        at = match.end(1)  # The value may be a name itself: <add key="DbPassword" value="...">.
        before = data[max(0, at - 80) : at]
        stem = before.rstrip(_NAME_CHARACTERS)
        name = before[len(stem) + stem.endswith(b"\\") :].decode()  # The `n` of an escaped newline is no part of it.
        if not names.holds(name):
            continue
        start = match.start(match.lastindex)
        text = data[start : start + _REACH]
        value = (
            _quoted(text, data[start - 1 : start]) if match.lastindex == 2 else _bare(path, text, stem, data[at:start])
        )
        if span := _judge(Hit(generic, path, data, start, start + len(value)), name):
            yield span


def whole_file(hit: Hit) -> Span | None:
    """A file that holds one value is named for it: master.key, db_password.txt."""
    return _judge(hit, hit.path.rpartition("/")[2].removesuffix(".txt"))


def _quoted(text: bytes, quote: bytes) -> bytes:
    value, closed, _ = text.partition(quote)
    value = value.removesuffix(b"\\").removesuffix(b"\\n").rstrip()
    prose = b" " in value and (len(value) < 60 or value.count(b" ") > 4 or len(set(value)) < 36)
    code = re.fullmatch(rb"[+.,;)\]}].*[.(\[,].*[+.,(\[{:=]|\+[\w$]+\+", value)  # Between two strings, not in one.
    return value if closed and not prose and not code and not re.search(rb"[^ -~]|\\[xu0]", value) else b""


def _bare(path: str, text: bytes, stem: bytes, operator: bytes) -> bytes:
    """A value without quotes ends where its surroundings say: a URL, a connection string, an element or a line."""
    in_code = path.endswith(_CODE)
    inline = in_code or stem.endswith((b"?", b"&", b";", b"{", b",", b"(")) or b">" in operator
    value = re.split(rb"""[^!-~]|["'`\\<;&,(){}\[\]]""" if inline else rb"""[^!-~]|["'`\\]|</""", text, maxsplit=1)[0]
    if text.startswith((b"(", b"["), len(value)) or re.match(_EXPRESSION, value):
        return b""
    # Code quotes its strings, so a bare value there is a variable, unless it is part of a string or a comment.
    in_string = stem.endswith((b";", b"?", b"&")) and text.startswith((b";", b"&", b'"', b"'"), len(value))
    doubtful = operator == b" " or (in_code and not in_string)
    return b"" if doubtful and not re.fullmatch(rb"[\w+/=-]{14,}", value) else value.rstrip(b",;")


def _judge(hit: Hit, name: str) -> Span | None:
    value, holds = hit.text, names.holds(name)
    if len(value) < 8 or not holds or values.is_harmless(value):
        return None
    if re.fullmatch(_UUID, value):
        kind = _named(name, value) or (
            hit.kind if re.search(r"(?i)api.?(?:key|token)|secret$|password", name) else None
        )
        return hit._replace(kind=kind).span() if kind and not values.is_stand_in(value) else None
    if not _is_secret(holds, value, sample=names.is_sample(hit.path)):
        return None
    kind = _named(name, value) or (hit.kind if len(value) <= _LONGEST else None)
    return hit._replace(kind=kind).span() if kind else None


def _is_secret(holds: Holds, value: bytes, *, sample: bool) -> bool:
    """The less a name says, the more its value must. Tests and docs are full of keys and tokens of other sorts."""
    if decoded := len(value) >= 12 and values.text_from_base64(value):
        return is_login(decoded) or (holds >= Holds.KEY and decoded.isalnum() and values.is_random(decoded))
    if not re.search(rb"[A-Za-z]", value):
        return False
    if holds == Holds.PASSWORD:
        return (values.is_random(value) and len(value) >= (12 if sample else 8)) or (not sample and _is_strong(value))
    if holds == Holds.KEY:
        return len(value) >= 16 and values.is_random(value)
    plausible = holds == Holds.TOKEN or value not in (value.lower(), value.upper())
    return plausible and not sample and bool(re.fullmatch(rb"[\w+/-]{20,128}=*", value)) and values.is_random(value)


def _is_strong(value: bytes) -> bool:
    """A password that a person made to meet the usual policy."""
    parts = (rb"[a-z]", rb"[A-Z]", rb"\d", rb"[!@#$%^&*]")
    return (
        all(re.search(part, value) for part in parts)
        and not re.search(rb"[\\\[{(]", value)
        and values.is_chosen_password(value)
    )


def _named(name: str, value: bytes) -> Kind | None:
    words = "_".join(names.split(name))
    for kind, (description, name_pattern, value_pattern) in table()["named"].items():
        if re.search(name_pattern, words) and re.fullmatch(expand(value_pattern).encode(), value):
            return Kind(kind, description)
    return None
