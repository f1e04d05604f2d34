"""Secret-shaped text, made at run time so that the repository holds none."""

import base64
import random
import re
import string
from re import _parser

from scorecard.secrets.kinds import expand

_LETTERS_AND_DIGITS = string.ascii_letters + string.digits
_ALPHABETS = {
    "a": _LETTERS_AND_DIGITS,
    "b": _LETTERS_AND_DIGITS + "+/",
    "d": string.digits,
    "h": "0123456789abcdef",
    "u": string.ascii_uppercase + "234567",
}
_CATEGORIES = {"CATEGORY_DIGIT": string.digits, "CATEGORY_WORD": _LETTERS_AND_DIGITS, "CATEGORY_SPACE": "\n"}


def fill(template, seed=0):
    """`«a20»` becomes 20 random letters and digits, `«»` nothing, and `⟦text⟧` the text in base64."""
    rng = random.Random(f"{seed}{template}")
    template = template.replace("«uuid»", "«h8»-«h4»-4«h3»-a«h3»-«h12»").replace("«»", "")
    text = re.sub(r"«(\w)(\d+)»", lambda slot: "".join(rng.choices(_ALPHABETS[slot[1]], k=int(slot[2]))), template)
    return re.sub(r"(?s)⟦(.*?)⟧", lambda slot: base64.b64encode(slot[1].encode()).decode(), text)


def token(seed=0):
    return fill("ghp_«a36»", seed)


def pem(line="{}\n", label="RSA PRIVATE KEY"):
    """A private key, with each of its lines put in `line`."""
    lines = [f"-----BEGIN {label}-----", *["«b64»"] * 5, "«b10»==", f"-----END {label}-----"]
    return "".join(line.replace("{}", text) for text in lines)


def matching(pattern, rng):
    """A random text that a pattern of the table of kinds matches."""
    return _generate(_parser.parse(expand(pattern)), rng)


def _generate(nodes, rng):
    return "".join(_node(str(operation), argument, rng) for operation, argument in nodes)


def _node(operation, argument, rng):
    if operation == "LITERAL":
        return chr(argument)
    if operation == "IN":
        return rng.choice("".join(_members(str(kind), value) for kind, value in argument))
    if operation == "BRANCH":
        return _generate(rng.choice(argument[1]), rng)
    if operation == "SUBPATTERN":
        return _generate(argument[3], rng)
    least, most, nodes = argument
    count = 0 if list(nodes) == [(_parser.LITERAL, ord("="))] else min(most, max(least, 3) + 14 * (most > 999))
    return "".join(_generate(nodes, rng) for _ in range(count))


def _members(kind, value):
    if kind == "RANGE":
        return "".join(map(chr, range(value[0], value[1] + 1)))
    return chr(value) if kind == "LITERAL" else _CATEGORIES[str(value)]
