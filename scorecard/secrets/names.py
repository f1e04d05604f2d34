"""Which names hold secrets, and the ways that code and config give a name a value."""

import re
from enum import IntEnum
from functools import lru_cache

_NOUN = (
    "keys?|secret|tokens?|pass(?:word|wd|phrase)?|pwd|"
    "(?:[_.]|bind|root)pw|[_.]pat|psk|credentials?|creds|auth|authorization"
)
_SUFFIX = "value|base|prod|production|live|staging|dev|hex|b64|base64|str|string|old|new|v?[0-9]+"
_QUALIFIED = "(?:password|secret|token|api_key)_[a-z]+"  # TOKEN_STRIPE
_QUOTE = r"""\\*["'`]"""
_CLOSE = rf"(?:{_QUOTE})?"
_TYPE = r"(?: ?: ?&?(?:'static )?[A-Za-z][\w.\[\]?]*(?: \| None)?| string| As String|\[\d*\]| \{ get;[a-z; ]*\})?"
_OPERATOR = r"(?:[:?]|\|\||\?\?)?=|:|=>|<-|===?|!==?"
_BEFORE_QUOTED = (
    rf"{_CLOSE}\]?{_TYPE}[ \t]*(?:{_OPERATOR})\s*(?:[\w.\[\]:]{{0,40}}[(\[]\s*)?",  # name = f("v")
    rf"(?:{_QUOTE}[\])]?)? ?(?:\|\||\?\?|\?:| or|\{{) ?",  # env.NAME || "v"
    rf"{_QUOTE},\s*(?:default ?= ?)?",  # getenv("NAME", "v")
    r", ?",  # Erlang: {name, "v"}, -define(NAME, "v")
    r" +\| +",  # A table's next cell
    r"\(|[ \t]+",  # setName("v"), #define NAME "v"
)
_BEFORE_ANY = (
    rf"{_CLOSE}[ \t]*(?:[:?]?=|:-?)[ \t]*(?:[|>]-?\r?\n[ \t]+|&[\w-]+ |!!str )?",  # NAME=v, ${NAME:-v}, YAML
    rf"{_CLOSE}(?:,\s*|\s+){_CLOSE}(?i:value|default){_CLOSE} ?[:=] ?",  # A name beside its value
    rf"{_CLOSE}>(?:\s*<(?:string|value)>|<!\[CDATA\[)?|</key>\s*<string>",  # XML
    r'"\s*\{[^{}]*default\s*= ',  # A Terraform variable
    r":\r?\n[ \t]*(?:- | )",  # YAML, on the next line
    r"=\{",  # ODBC
    r"[ \t]",  # ENV NAME v, --name v
)
_OPEN = (
    rf"(?:[bruLN@#]|r#|<<)?(?:{_QUOTE}|\"\"\"|''')",
    r"\[=*\[",  # Lua
    r"(?:qq?|%[qQ]|~[sS])[({\[/|]",  # Perl, Ruby, Elixir
    r'R"\(',  # C++
    r"\$'",  # Bash
)
_QUOTED = r"[!#-&(-\[\]-_a-~]"
_BARE = r"[A-Za-z0-9_+/.~!@#$%^&*?=|:-]"
_ANY = r"[!#-&(-+\--:<-~]"  # After a tight `=`, as in an env file.
_UNLIKE_A_WORD = (
    r"(?:[0-9][A-Za-z]|[A-Za-z][0-9]|[a-z][A-Z][a-z]?[A-Z]|[A-Z][A-Z][a-z][a-z]?[A-Z]|[A-Za-z][!@#^&*][A-Za-z0-9]|"
    r"(?i:[jqvz][b-df-hj-np-tv-xz]))"
)

ASSIGNMENT = (
    rf"((?i:(?:{_NOUN})(?:[_.-]?(?:{_SUFFIX}))?|{_QUALIFIED}))"
    rf"(?:(?:{'|'.join(_BEFORE_QUOTED + _BEFORE_ANY)})"
    rf"(?:{'|'.join(reversed(_OPEN))})({_QUOTED}{{0,24}}{_UNLIKE_A_WORD})"
    rf"|(?:{'|'.join(_BEFORE_ANY)})({_BARE}{{0,24}}{_UNLIKE_A_WORD})"
    rf"|=({_ANY}{{0,24}}{_UNLIKE_A_WORD}))"
)
"""RE2. The groups are the end of the name, then the start of a quoted value or of a bare one."""


class Holds(IntEnum):
    """What a name says of its value."""

    NOTHING = 0
    PERHAPS = 1  # `key` has many other meanings.
    TOKEN = 2  # So have `token` and `weather_key`, but a hash is seldom one of them.
    KEY = 3
    PASSWORD = 4


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


_PUBLIC = _words(
    "public pub publishable anon site trusted example sample fake dummy mock invalid encrypted hashed sealed"
)
_PASSWORDS = ("password", "passwd", "passphrase", "pwd", "pass", "pw", "bindpw", "rootpw")
_KEY_OWNERS = _words(
    "api access secret private priv auth signing sign encryption encrypt master app application client consumer "
    "license licence subscription service account admin shared session jwt hmac aes crypto deploy server "
    "storage webhook integration role preshared developer functions"
)
_TOKEN_OWNERS = _KEY_OWNERS | _words("refresh bearer bot oauth personal security registry upload")
_NOT_CREDENTIALS = _words(
    "page next prev previous continuation pagination cursor sync resume marker idempotency idempotence request "
    "authenticity csrf xsrf cancel cancellation change lock cache partition sort row primary foreign object "
    "index hash range routing gpg pgp host ssh verify verification translation message msg label data dedup "
    "unique lookup map design start end last first bos eos unk pad key search docsearch commit file project "
    "contract content asset blob s3 item node record entity event query resource image recv receive socket trace "
    "fingerprint checksum digest"
)
_ABOUT_A_SECRET = _words(
    "id ids hash hashed digest salt sha name arn file path url uri version ref type address mint alphabet chars "
    "characters charset pattern regex prefix suffix fingerprint encrypted enc ciphertext nonce iv signature etag "
    "checksum header field label program account contract"
)
_SAMPLE = (
    r"(?i:(?:^|[/_.-])(?:tests?|specs?|testdata|testing|fixtures?|mocks?|docs?|examples?|samples?|snapshots?)"
    r"(?:[/_.-]|$))|Tests?[./]|(?:^|/)t/|\.(?:mdx?|rst|adoc|snap|t)$|README"
)


@lru_cache(64)
def is_sample(path: str) -> bool:
    """Whether the file is a test or a document. Weak evidence does not count there; a provider's token does."""
    return bool(re.search(_SAMPLE, path))


def split(name: str) -> list[str]:
    return [word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+", name)]


@lru_cache(4096)
def holds(name: str) -> Holds:
    words = split(re.sub(rf"(?i)^m_|(?<=[a-z])[_.-]?(?:{_SUFFIX})$", "", name))
    if not words or _PUBLIC.intersection(words[-3:]):
        return Holds.NOTHING
    noun, owner = re.sub(r"(key|token)s$", r"\1", words[-1]), "".join(words[-2:-1])
    if owner in ("password", "secret", "token", "key") and noun not in ("key", "token", "secret", *_PASSWORDS):
        return Holds.NOTHING if noun in _ABOUT_A_SECRET else Holds.PERHAPS
    if noun.endswith(_PASSWORDS[:4]) or noun in (*_PASSWORDS, "requirepass", "dbpass", "storepass", "keypass"):
        return Holds.TOKEN if owner == "encoded" else Holds.PASSWORD  # Mostly a hash
    if noun.endswith(("secret", "credential", "credentials")) or noun in ("creds", "psk", "pat"):
        return Holds.KEY
    if noun in ("auth", "authorization", "masterauth"):
        return Holds.PERHAPS
    if name.endswith(("PROJECT_TOKEN", "SOCKET_TOKEN", "TRACE_TOKEN")):  # In the environment these are credentials.
        return Holds.TOKEN
    return _key_or_token(noun, owner, shouted=name.isupper())


def _key_or_token(noun: str, owner: str, *, shouted: bool) -> Holds:
    for ending, owners in (("key", _KEY_OWNERS), ("token", _TOKEN_OWNERS)):
        if noun.endswith(ending):
            joined = noun.removesuffix(ending)
            if (joined or owner) in owners or joined.endswith("api"):
                return Holds.KEY
            if (joined or owner) in _NOT_CREDENTIALS or (joined and ending == "key"):  # monkey, hotkey
                return Holds.NOTHING
            if shouted and owner:
                return Holds.KEY
            return Holds.TOKEN if shouted or owner or ending == "token" else Holds.PERHAPS
    return Holds.NOTHING
