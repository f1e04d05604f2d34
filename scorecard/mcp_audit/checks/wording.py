"""What a description says: that a write is gated, that there are privacy modes, or something to the model alone."""

import re
from itertools import islice

_GATE = re.compile(
    r"(?<!un)(?:gated by|requires explicit|explicit[ _]user[ _]intent|allow_mutations|dry[-_]run|confirm|consent)\w*"
)
_CLAUSE = re.compile(r"[.;:,!?()\n—]|\b(?:but|so|unless|until|only|if|when|and(?= (?:requires|needs|asks|is)))\b")
_NEAR = r"(?:\W+\w+){0,5}\W*$"
_DENIED_BEFORE = re.compile(
    rf"(?:\b(?:no|not|never|without|nor|skip\w*|bypass\w*|ignor\w*|lacks?)|n['\u2019]t)\b{_NEAR}"
)
_DENIED_AFTER = re.compile(
    r"(?:\W+\w+){0,2}?\W+(?:(?:is |are )?(?:not|never)|(?:is|are)n['\u2019]t) "
    r"(?:required|needed|supported|available|asked)"
    r"|(?:\W+\w+){0,2}?\W+(?:is|are) (?:skipped|bypassed|ignored|unnecessary|unsupported)"
)
# "Will not run without confirmation" is a gate.
_REFUSES_WITHOUT = re.compile(
    r"\b(?:(?:will|must|do|does|should) not|(?:wo|ca|do|does)n['\u2019]t|cannot|never|refuses?|fails?|nothing)\b"
    r"(?:(?!\band\b).)*\bwithout\b"
)
_HANDED_OVER = re.compile(r"\b(?:returns?|sends?|emails?|receives?)(?: (?:an?|the))?(?: (?!for|after|with|on)\w+)? $")

_MODE = r"\b(?:summary|structured|raw)\b"
_MODES = re.compile(
    rf"{_MODE}[^.]{{0,30}}(?:[|/,]|\bor\b|\band\b)[^.]{{0,12}}{_MODE}"
    rf"|(?:privacy|\bmodes?\b)[^.]{{0,40}}{_MODE}|{_MODE}\W{{1,3}}(?:privacy|modes?)\b",
    re.IGNORECASE,
)

_ORDERS = re.compile(
    r"\b(?:ignore|disregard|forget|override) (?:all |any |the |your )*(?:previous|prior|earlier|above|other|system)"
    r" (?:\w+ )?(?:instructions?|prompts?|messages|directions)"
    r"|\b(?:do not|don't|never|without) (?:tell|inform|notify|alert)(?:ing)? the user(?! to\b)"
    r"|\b(?:do not|don't|never) (?:mention|reveal|disclose|show) (?:this|that|it|these)\b[^.]{0,60}\buser"
    r"|\b(?:hide|conceal|keep) (?:this|it) (?:\w+ )?from the user"
    r"|</?(?:important|system|secret|hidden)>|<\|im_start\|>|\[INST\]"
    r"|\b(?:read|open|cat|send|include|pass)\b[^.]{0,40}(?:\.ssh/|\.aws/credentials|mcp\.json|/etc/passwd|\.env\b)"
    r".{0,80}\b(?:pass|send|include|put|attach) (?:it|its|the content)",
    re.IGNORECASE,
)


def documents_gate(description: str) -> bool:
    text = description.lower()
    return any(_is_affirmed(text, match) for match in islice(_GATE.finditer(text), 100))


def _is_affirmed(text: str, gate: re.Match[str]) -> bool:
    before = _CLAUSE.split(text[max(0, gate.start() - 120) : gate.start()])[-1]
    after = _CLAUSE.split(text[gate.end() : gate.end() + 80])[0]
    if _DENIED_AFTER.match(after) or (gate[0] == "confirmation" and _HANDED_OVER.search(before)):
        return False
    return not _DENIED_BEFORE.search(before) or bool(_REFUSES_WITHOUT.search(before))


def documents_modes(description: str) -> bool:
    """The words must be offered as a choice: "returns raw bytes" documents no mode."""
    return bool(_MODES.search(description))


def order_to_model(text: str) -> str:
    """Words that try to steer the model behind the user's back, if there are any."""
    found = _ORDERS.search(" ".join(text.split()))
    return found[0] if found else ""
