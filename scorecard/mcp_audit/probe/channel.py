"""JSON-RPC over any transport, within one time limit and one size limit."""

import json
import queue
import time
from abc import ABC, abstractmethod
from collections.abc import Collection
from typing import Any

from scorecard.base.errors import ScError
from scorecard.base.files import text_of
from scorecard.mcp_audit.model import Json

MAX_BYTES = 16 * 2**20
MAX_MESSAGES = 50_000
MAX_VALUES = 1_000_000
MAX_ANSWERS = 100


class Gone(ScError):
    """The server closed the connection or exited."""


class Channel(ABC):
    """A transport calls `receive` and `fail` from its own threads; the conversation runs in the caller's."""

    patience = 1.0
    """Seconds to wait for the answer to a question that the server may be free to ignore."""

    def __init__(self, timeout: float) -> None:
        self.timeout = timeout
        self.started = time.monotonic()
        self.deadline = self.started + timeout
        self.protocol = ""
        self.stray_count = 0
        self.first_stray = ""
        self._inbox: queue.SimpleQueue[Json | ScError] = queue.SimpleQueue()
        self._replies: dict[int, Json] = {}
        self._failure: ScError | None = None
        self._last_id = self._bytes = self._messages = self._values = self._answers = 0

    @abstractmethod
    def send(self, message: Json) -> None:
        """Send without blocking."""

    @abstractmethod
    def close(self) -> None: ...

    def nudge(self) -> None:  # noqa: B027 (only stdio needs it)
        """Called once, when the handshake is slow to be answered."""

    def clues(self) -> str:
        """What else the server said, to explain a failure."""
        return f"\nIt sent text that is not JSON-RPC: {self.first_stray}" if self.stray_count else ""

    def ask(self, method: str, params: Json) -> int:
        self._last_id += 1
        self.send({"jsonrpc": "2.0", "id": self._last_id, "method": method, "params": params})
        return self._last_id

    def notify(self, method: str) -> None:
        self.send({"jsonrpc": "2.0", "method": method})

    def poll(self, ids: Collection[int], seconds: float) -> Json | None:
        """The first reply to any of `ids`, or None if none comes in time."""
        until = min(self.deadline, time.monotonic() + seconds)
        while not (ready := [number for number in ids if number in self._replies]):
            if self._failure:
                raise self._failure
            left = until - time.monotonic()
            if left <= 0:
                return None
            try:
                self._take(self._inbox.get(timeout=min(left, 1)))  # Windows delivers Ctrl-C only between waits.
            except queue.Empty:
                continue
        return self._replies.pop(ready[0])

    def wait(self, ids: Collection[int], what: str) -> Json:
        reply = self.poll(ids, self.timeout)
        if reply is None:
            raise ScError(
                f"the server had not answered {what} when the limit of {self.timeout:g} s ran out{self.clues()}",
                "Check that it speaks MCP and needs no login to list its tools. If it is only slow, raise --timeout.",
            )
        return reply

    def _take(self, message: Json | ScError) -> None:
        if isinstance(message, ScError):
            self._failure = message
        elif "method" in message:
            self._answer(message)
        elif type(message["id"]) is int and 0 < message["id"] <= self._last_id:
            self._replies[message["id"]] = message

    def _answer(self, request: Json) -> None:
        """A server may wait for the answer to its own request before it answers ours."""
        self._answers += 1
        if self._answers <= MAX_ANSWERS and isinstance(request["id"], int | str):
            refusal = {"error": {"code": -32601, "message": "Method not found"}}
            answer: Json = {"result": {}} if request["method"] == "ping" else refusal
            self.send({"jsonrpc": "2.0", "id": request["id"], **answer})

    def fail(self, error: ScError) -> None:
        self._inbox.put(error)

    def spend(self, data: bytes) -> None:
        """Count what the server sent, before it is parsed. Parsed, `[],` takes twenty times its size."""
        self._bytes += len(data)
        self._messages += 1
        self._values += sum(map(data.count, (b",", b"[", b"{")))
        for used, limit, unit in (
            (self._bytes, MAX_BYTES, "bytes"),
            (self._messages, MAX_MESSAGES, "lines"),
            (self._values, MAX_VALUES, "JSON values"),
        ):
            if used > limit:
                raise ScError(
                    f"the server flooded us with over {limit:,} {unit}{self.clues()}",
                    "Send logs to stderr, and keep the lists to a size that a client can load.",
                )

    def receive(self, data: bytes) -> None:
        text = text_of(data).strip()
        messages = parse(text)
        if text and not messages:
            self.stray_count += 1
            self.first_stray = self.first_stray or text[:2000]
            # Text printed without a newline runs into the next message.
            messages = parse(text[text.index("{") :]) if "{" in text[1:] else []
        for message in messages:
            self.deliver(message)

    def deliver(self, message: Json) -> None:
        if "id" in message:
            self._inbox.put(message)


def parse(text: str) -> list[Json]:
    """The JSON-RPC messages in a text: one, a batch, or none."""
    try:
        value: Any = json.loads(text)
    except ValueError:
        return []
    except RecursionError:
        raise ScError("the server sent JSON that is nested too deeply to read", "Flatten the tool's schema.") from None
    return [item for item in (value if isinstance(value, list) else [value]) if _is_message(item)]


def _is_message(item: Any) -> bool:
    return isinstance(item, dict) and ("jsonrpc" in item or ("id" in item and ("result" in item or "error" in item)))
