"""Values that are assigned to a secret's name."""

import re
from collections.abc import Iterator

from scorecard.secrets import names, stand_ins, table, values
from scorecard.secrets.credentials import is_generated, is_login, is_remote
from scorecard.secrets.kinds import Hit, Kind, SecretSpan, expand, regex
from scorecard.secrets.names import Holds

_NAME_CHARACTERS = b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.-"
_REACH = 2048
_LONGEST = 300  # Past this a value is ciphertext or data, unless its name is that of a long token.
_LONG_TOKEN = r"(?i)aws|(?:access|refresh|session|api|auth).?token$"
_UUID = rb"(?i)[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"
# Under any other name a UUID is an id.
_NAMES_A_CREDENTIAL = r"(?i)(?:api|auth).?(?:key|token)|secret$|password|(?-i:^[A-Z_]+_TOKEN$)"
_EXPRESSION = rb"[\w.:$@]+[(\[<].*[)\]>(,;]$|[$@]?[A-Za-z_]\w*(?:(?:\??\.|::|->)[A-Za-z_]\w*)+[,;)}]*$"
_LABEL = rb"(?i)value|default"  # {name: PASSWORD, value: "..."}
_IN_CLEAR = (b"{noop}", b"{PLAIN}", b"{CLEARTEXT}")  # Where Spring, Dovecot and LDAP would name a hash
_ENTITIES = (b"&quot;", b"&apos;", b"&#3", b"&#x2")  # The value is judged once these are undone.
_OBJECT_NAME = rb"[a-z0-9]+(?:[.-][a-z0-9]+)+"
_LOCKS = (".lock", "-lock.json", "-lock.yaml", ".lockfile", ".sum")  # Packages' names, each beside its hash
CODE = (
    ".c", ".cc", ".cjs", ".cpp", ".cs", ".dart", ".go", ".h", ".hpp", ".html", ".java", ".js", ".jsx", ".kt", ".map",
    ".mjs", ".php", ".py", ".pyi", ".rb", ".rs", ".scala", ".svelte", ".swift", ".ts", ".tsx", ".vue",
    ".erl", ".ex", ".exs", ".hrl", ".hs", ".lua", ".m", ".ml", ".pl", ".pm", ".zig",
)  # fmt: skip


def assigned(generic: Kind, path: str, data: bytes) -> Iterator[SecretSpan]:
    if path.endswith(_LOCKS):
        return
    at = 0
    while match := regex(generic).search(data, at):
        at = match.end(1)  # The value may be a name itself: <add key="DbPassword" value="...">.
        before = data[max(0, at - 80) : at]
        stem = before.rstrip(_NAME_CHARACTERS)
        name = before[len(stem) + stem.endswith(b"\\") :].decode()  # The `n` of an escaped newline is no part of it.
        if stem[-4:].lower() == b"api ":  # Prose and tables spell the name as two words.
            name = f"api_{name}"
        if not names.holds(name):
            continue
        start = match.start(match.lastindex)
        text, operator = data[start : start + _REACH], data[at:start]
        value = _literal(text, stem, operator) if match.lastindex == 2 else _bare(path, text, stem, operator)
        scheme = value.index(b"}") + 1 if value.startswith(_IN_CLEAR) else 0
        if span := _judge(Hit(generic, path, data, start + scheme, start + len(value)), name):
            at = span.end
            yield span


def whole_file(hit: Hit) -> SecretSpan | None:
    """A file that holds one value is named for it: master.key, db_password.txt."""
    return _judge(hit, hit.path.rpartition("/")[2].removesuffix(".txt"))


def _literal(text: bytes, stem: bytes, operator: bytes) -> bytes:
    """`operator` ends with what opens the literal."""
    if operator.startswith(b",") and not stem.endswith((b"{", b"define(")) and not re.search(_LABEL, operator):
        return b""  # Two arguments of a call
    opening = operator[-1:]
    if opening in b"\"'`":
        return _quoted(text, opening)
    # A call, an index or a nested list can begin alike.
    value = re.match(rb"([\w+/=~!@#$%^&*?-]+)[)}\]/|]", text)
    return value[1] if value else b""


def _quoted(text: bytes, quote: bytes) -> bytes:
    value, closed, _ = text.partition(quote)
    value = value.rstrip(b"\\").removesuffix(b"\\n").rstrip()
    prose = b" " in value and (len(value) < 60 or value.count(b" ") > 4 or len(set(value)) < 36)
    code = re.fullmatch(rb"[+.,;)\]}].*[.(\[,].*[+.,(\[{:=]|\+[\w$]+\+", value)  # Between two strings, not in one.
    return value if closed and not prose and not code and not re.search(rb"[^ -~]|\\[xu0]", value) else b""


def _bare(path: str, text: bytes, stem: bytes, operator: bytes) -> bytes:
    """A value without quotes ends where its surroundings say: a URL, a connection string, an element or a line."""
    in_code = path.endswith(CODE)
    inline = in_code or stem.endswith((b"?", b"&", b";", b"{", b",", b"(")) or b">" in operator
    value = re.split(rb"""[^!-~]|["'`\\<;&,(){}\[\]]""" if inline else rb"""[^!-~]|["'`\\]|</""", text, maxsplit=1)[0]
    if text.startswith((b"(", b"["), len(value)) or _is_expression(value) or value.startswith(_ENTITIES):
        return b""
    if (b"\n" in operator or operator.isspace()) and (value.endswith(b":") or b"=" in value.rstrip(b"=")):
        return b""  # The next line or word names something else.
    # Code quotes its strings, so a bare value there is a variable, unless it is part of a string or a comment.
    in_string = stem.endswith((b";", b"?", b"&")) and text.startswith((b";", b"&", b'"', b"'"), len(value))
    value = value.rstrip(b",;")
    doubtful = operator.isspace() or (in_code and not in_string)
    return b"" if doubtful and not re.fullmatch(rb"[\w+/=-]{14,}", value) else value


def _is_expression(value: bytes) -> bool:
    """Whether the value is code, such as a call or an attribute. A key of the form `id.secret` is not."""
    if not re.match(_EXPRESSION, value):
        return False
    return not any(len(part) >= 20 and part.isalnum() and values.is_random(part) for part in value.split(b"."))


def _judge(hit: Hit, name: str) -> SecretSpan | None:
    value = hit.text
    if len(value) > _LONGEST and not _may_be_long(hit, name):
        return None
    if len(value) < 8 or not names.holds(name) or values.is_harmless(value) or _is_published(hit, name):
        return None
    if re.fullmatch(_UUID, value):
        real, generic = not stand_ins.is_stand_in(value), bool(re.search(_NAMES_A_CREDENTIAL, name))
    else:
        real, generic = _is_secret(hit, name) and not _names_a_secret(name, value), True
    kind = real and (_named(name, value) or (generic and hit.kind))
    return hit._replace(kind=kind).span() if kind else None


def _names_a_secret(name: str, value: bytes) -> bool:
    """Whether it is the name of a Kubernetes Secret, as in `existingSecret: pg-7f9c2b`."""
    return bool(re.search(r"(?i)(?:existing|pull|tls).?secret$", name) and re.fullmatch(_OBJECT_NAME, value))


def _may_be_long(hit: Hit, name: str) -> bool:
    sealed = hit.text.startswith((b"AgA", b"AgB", b"AgC", b"AgD"))  # Sealed Secrets keep the plain names.
    return bool(re.search(_LONG_TOKEN, name)) and not sealed


def _is_published(hit: Hit, name: str) -> bool:
    """Whether it is a cipher's test vector, a file's hash, or a key that a site hands to every visitor."""
    if re.search(r"(?i)signing|release.*key", name) and re.fullmatch(rb"[0-9a-fA-F]{16}|[0-9A-F]{40}", hit.text):
        return True  # The id of a PGP key
    if name in ("sentry_key", "sentry_secret") and b"sentry_version" in hit.before(200) + hit.after(200):
        return True  # The keys of a DSN, as an SDK sends them
    if hit.path.endswith("codecov.yml") and hit.before(7) == b"secret:":
        return True  # Codecov has encrypted it.
    if hit.text.startswith(b"django-insecure-"):  # What `startproject` wrote, which matters only outside tests.
        return names.is_sample(hit.path)
    if re.fullmatch(rb"[0-9a-fA-F]{32,}", hit.text):
        vector = names.is_sample(hit.path) and not re.search(r"^[A-Z_]+$|(?i:api|client|token|app|access|jwt)", name)
        of_file = re.search(rb"\w/[\w.-]+\W?: \W?$|(?:image:|FROM) \S+:$", hit.before(100))
        return bool(vector or of_file or (name == "apiKey" and b"indexName" in hit.before(300) + hit.after(300)))
    return hit.text.startswith(b"AIza")  # The kind of its own has judged it.


def _is_secret(hit: Hit, name: str) -> bool:
    """The less a name says, the more its value must. Tests and docs are full of keys and tokens of other sorts."""
    value, holds, sample = hit.text, names.holds(name), names.is_sample(hit.path)
    if decoded := (len(value) >= 12 or value.endswith(b"=")) and values.text_from_base64(value):
        counts = holds >= Holds.KEY or _has_the_form(value, holds, sample=sample)
        return is_login(decoded, hit.path) or (counts and decoded.isalnum() and is_generated(decoded, hit.path))
    if holds == Holds.PASSWORD and not sample and _is_chosen(hit):
        return True
    is_token = name.lower().endswith("token") and value not in (value.lower(), value.upper())  # So it is no hash.
    return _has_the_form(value, holds, sample=sample and not is_token) and is_generated(value, hit.path)


def _has_the_form(value: bytes, holds: Holds, *, sample: bool) -> bool:
    if holds >= Holds.KEY:
        shortest = 16 if holds == Holds.KEY else 12 if sample else 8
        return len(value) >= shortest and value.lower() != value.upper()
    if sample or not re.fullmatch(rb"(?:[a-z]\.)?[\w+/-]{20,128}=*", value):
        return False
    return holds == Holds.TOKEN or (len(value) >= 28 and value not in (value.lower(), value.upper()))


def _is_chosen(hit: Hit) -> bool:
    """A password that a person made: to meet the usual policy, or for a server that the same line names."""
    line = hit.before(300).rpartition(b"\n")[2] + hit.after(300).partition(b"\n")[0]
    server = re.search(rb"(?i)(?:\b(?:server|host|data source)=(?:tcp:)?|jdbc:\w+://)([\w.-]+)", line)
    in_use = values.character_classes(hit.text) == 4 or bool(server and is_remote(server[1]))
    return in_use and not re.search(rb"[\\\[{(]", hit.text) and values.is_chosen_password(hit.text)


def _named(name: str, value: bytes) -> Kind | None:
    words = "_".join(names.split(name))
    for kind, (description, name_pattern, value_pattern) in table.NAMED.items():
        if re.search(name_pattern, words) and re.fullmatch(expand(value_pattern).encode(), value):
            return Kind(kind, description)
    return None
