"""Ollama's own chat API. Only it can ask for a larger context: the compatible one cuts a long prompt in silence."""

import json
from typing import Any

from scorecard.base.shapes import obj, seq
from scorecard.formats.documents import json_of

_DEFAULT_CONTEXT = 4096
_BYTES_A_TOKEN = 2.5  # Code takes about 3.5. A context that is too large costs only memory.


def context_for(body: dict[str, Any]) -> int | None:
    """The tokens that a request and its reply may need, or None when the default holds them.

    It is a power of two, because each new size loads the model again.
    """
    needed = (
        int(len(json.dumps(body, ensure_ascii=False).encode(errors="replace")) / _BYTES_A_TOKEN) + body["max_tokens"]
    )
    return None if needed <= _DEFAULT_CONTEXT else int(1 << (needed - 1).bit_length())


def request(body: dict[str, Any], context: int) -> dict[str, Any]:
    """A chat completion request in Ollama's form. With `truncate` off, a prompt too long for the model is refused."""
    options = {"num_ctx": context, "num_predict": body["max_tokens"], "temperature": 0}
    extras = {"tools": body.get("tools"), "format": obj(body, "response_format", "json_schema", "schema")}
    fixed = {"model": body["model"], "stream": False, "truncate": False, "options": options}
    return (
        fixed
        | {"messages": list(map(_message, body["messages"]))}
        | {key: each for key, each in extras.items() if each}
    )


def _message(message: dict[str, Any]) -> dict[str, Any]:
    """A tool's arguments are an object here, where the compatible API has them as text."""

    def call(function: dict[str, Any]) -> dict[str, Any]:
        given = function.get("arguments")
        return {"function": function | {"arguments": obj(json_of(given) if isinstance(given, str) else given)}}

    calls = [each | call(obj(each, "function")) for each in seq(message.get("tool_calls"))]
    return message | {"tool_calls": calls} if calls else message
