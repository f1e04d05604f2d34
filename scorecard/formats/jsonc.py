"""JSON as editors allow it in their config files: with comments and trailing commas."""

import json
import re
from typing import Any

_STRING = r'("[^"\\\n]*+(?:\\.[^"\\\n]*+)*+"?)'
_COMMENT = rf"{_STRING}|//[^\r\n]*|/\*[\s\S]*?(?:\*/|\Z)"
_LAST_COMMA = rf"{_STRING}|,(?=\s*+[}}\]])"


def as_json(text: str) -> str:
    """The same text without them. Line numbers stay, for the parser's messages."""
    uncommented = re.sub(_COMMENT, lambda match: match[1] or " " + "\n" * match[0].count("\n"), text)
    return re.sub(_LAST_COMMA, r"\1", uncommented)


def json_with_comments(text: str) -> Any:
    """JSON as tsconfig.json has it: with comments and trailing commas."""
    return json.loads(as_json(text).rstrip() or "{}")
