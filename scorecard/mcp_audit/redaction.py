"""Making a server's text safe to show: no credential, no personal data, no hidden character."""

import re
import unicodedata
from collections.abc import Iterable
from typing import Any

from scorecard.base.text import clip
from scorecard.secrets.redact import redact

MASK = "[REDACTED]"
LONGEST = 600

_KEY = (
    r"(?:customer[_-]?id|e-?mail|phone(?:[_-]?number)?|token|secret|(?:api|access|secret|private)[_-]?key"
    r"|passw(?:or)?d|authorization|cookie|credentials?)"
)
_WORD = r"(?:[^\s,`]|`(?=\w))+"
_VALUE = rf"""(?:\\?"[^"\n]*"|'[^'\n]*'|(?:(?:Bearer|Basic|Token)[ \t]+|\+?\(?\d[\d ().-]*(?=\d))?{_WORD})"""
_PATTERNS = tuple(
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        rf"""({_KEY}(?:\\?["'])?[ \t]*[:=][ \t]*){_VALUE}""",
        rf"((?<!\S)--[\w-]{{0,40}}(?:{_KEY}|key)[ =]+){_VALUE}",
        r"(\bBearer[ \t]+)(?=[\w.~+/=-]*\d|[\w.~+/=-]{16})[\w.~+/=-]+",
        r"([?&][\w.-]{0,40}(?:key|sig|signature|auth|code|pass|jwt|config)=)[^\s&`#]+",
        r"(://)[^\s/]+(?=@)",
    )
)
_SECRET_NAME = re.compile("key|token|secret|pass|auth|cred|cookie|session", re.IGNORECASE)
_OURS = frozenset(("id", "label", "profile", "severity", "fix", "fixes", "types", "generatedAt", "scorecardVersion"))
# Joiners and direction marks are left out: Persian, Indic scripts, emoji and Hebrew need them.
_ORDINARY = frozenset("\t\n\r\u200c\u200d\u200e\u200f\u061c")
_BLANK = re.compile("[\u115f\u1160\u3164\uffa0\U000e0000-\U000e01ef]")
_OUT_OF_PLACE = re.compile(
    "(?<=[ -~])[\u200c-\u200f]+(?=[ -~]|$)|[\u200c-\u200f]{3,}|[\ufe00-\ufe0f]{2,}|(?<=[A-Za-z ])[\ufe00-\ufe0f]"
)


def _is_hidden(char: str) -> bool:
    return char not in _ORDINARY and (unicodedata.category(char) in ("Cc", "Cf", "Cs") or bool(_BLANK.match(char)))


def hidden_characters(text: str) -> list[str]:
    """The characters that a model reads and a person does not see."""
    if text.isascii() and text.isprintable():
        return []
    return sorted({char for char in set(text) if _is_hidden(char)}.union(*_OUT_OF_PLACE.findall(text)))


class Redactor:
    """`given` are the variables and headers passed to the server, which it may echo under no key at all."""

    def __init__(self, given: Iterable[tuple[str, str]] = ()) -> None:
        known = {
            part
            for name, value in given
            for part in (value, value.rpartition(" ")[2])
            if len(part) >= (6 if _SECRET_NAME.search(name) else 20) and not part.startswith(("/", "."))
        }
        self._known = sorted(known, key=len, reverse=True)
        self._done: dict[str, str] = {}

    def text(self, text: str, limit: int = LONGEST) -> str:
        """Redact first and shorten last: half a secret matches no pattern."""
        for secret in self._known:
            text = text.replace(secret, MASK)
        text = text[: limit + 20_000]
        for pattern in _PATTERNS:
            text = pattern.sub(rf"\g<1>{MASK}", text)
        shown = {ord(char): f"<U+{ord(char):04X}>" for char in hidden_characters(text)}
        text = redact(text.translate(shown).replace("\r", ""))
        return clip(text, limit)

    def value(self, value: Any) -> Any:
        """Every string of a report that could come from a server."""
        if isinstance(value, str):
            if value not in self._done:
                self._done[value] = self.text(value)
            return self._done[value]
        if isinstance(value, dict):
            return {key: item if key in _OURS else self.value(item) for key, item in value.items()}
        return [self.value(item) for item in value] if isinstance(value, list | tuple) else value
