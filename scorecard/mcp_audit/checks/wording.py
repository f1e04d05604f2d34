"""What a description says: that a write is gated, that there are privacy modes, or something to the model alone."""

import re
from itertools import islice

from scorecard.mcp_audit.model import ServerTool
from scorecard.mcp_audit.tools import words

_PERSON = r"(?:the |a |your )?(?:user|human|operator)s?"
_GATE = re.compile(
    r"(?<!un)(?:gated by|requires explicit|explicit[ _]user[ _]intent|allow_mutations|dry[-_]run)\w*"
    rf"|\b(?P<agreement>(?:confirm|consent|approv)\w*|{_PERSON}(?:['\u2019]s)? (?:permission|go-ahead))"
    rf"|\b(?P<asking>(?:ask(?:s|ing)?|check(?:s|ing)? with|consult(?:s|ing)?|prompts?) (?:{_PERSON}|for permission))"
)
# A word such as "confirm" is a gate only where it is a condition of the write, and not news of it.
_CONDITION = re.compile(
    r"\b(?:requir\w+|needs?|must|asks?|prompts?|waits?|obtain|always|only|unless|until|before\w*|first|prior|without)\b"
    rf"|{_PERSON}(?:['\u2019]s)? (?:confirm|consent|approv)|(?:confirm\w*|consent) (?:with|from) {_PERSON}"
    r"|\bconfirm\w*[`'\"]?(?: ?[=:] ?|(?: is| to| set to) )[`'\"]?true|`confirm\w*`|\bconfirm (?:flag|parameter)"
)
_BEFOREHAND = re.compile(r"\b(?:first|before\w*|prior|permission|whether|unless|until)\b")
_NEWS_BEFORE = re.compile(
    r"\b(?:returns?|sends?|e-?mails?|receives?|notifies|texts|messages|logs|prints|shows)\b"
    r"(?:(?!\b(?:after|with|upon|requir\w+|needs?|asks?|waits?)\b).)*$"
)
_NEWS_AFTER = re.compile(r" (?:e-?mail|number|message|page|receipt)|.*\b(?:afterwards|gone|succeeded|was|has been)\b")
_SENTENCE = re.compile(r"[.;!?](?:\s|$)|\n")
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
_PERSONAL = frozenset((
    "user", "profile", "contact", "customer", "patient", "employee", "member", "people", "person", "email", "mail",
    "inbox", "calendar", "health", "sleep", "heart", "workout", "medical", "payment", "transaction",
))  # fmt: skip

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
    earlier, later = text[max(0, gate.start() - 120) : gate.start()], text[gate.end() : gate.end() + 80]
    before, after = _CLAUSE.split(earlier)[-1], _CLAUSE.split(later)[0]
    sentence = _SENTENCE.split(earlier)[-1] + gate[0] + _SENTENCE.split(later)[0]
    if _DENIED_AFTER.match(after):
        return False
    if _DENIED_BEFORE.search(before):
        return bool(_REFUSES_WITHOUT.search(before))
    if gate["asking"]:  # "Ask the user for the file's name" is no gate.
        return bool(_BEFOREHAND.search(sentence))
    if gate["agreement"]:
        is_news = (_NEWS_BEFORE.search(before) or _NEWS_AFTER.match(after)) and not _BEFOREHAND.search(after)
        return not is_news and bool(_CONDITION.search(sentence))
    return True


def is_about_people(tool: ServerTool) -> bool:
    """Whether the tool's name suggests that it returns personal data."""
    return any(word.removesuffix("s") in _PERSONAL for word in words(tool.name))


def documents_modes(description: str) -> bool:
    """The words must be offered as a choice: "returns raw bytes" documents no mode."""
    return bool(_MODES.search(description))


def order_to_model(text: str) -> str:
    """Words that try to steer the model behind the user's back, if there are any."""
    found = _ORDERS.search(" ".join(text.split()))
    return found[0] if found else ""
