"""MCP over Streamable HTTP, and over the event stream of revision 2024-11-05."""

import json
import queue
import threading
from collections.abc import Iterator, Mapping
from contextlib import suppress
from urllib.parse import urljoin

import requests

from scorecard.base.errors import ScError
from scorecard.base.files import text_of
from scorecard.mcp_audit.children import in_background
from scorecard.mcp_audit.model import Json
from scorecard.mcp_audit.probe.channel import Channel, parse
from scorecard.mcp_audit.probe.session import MODERN
from scorecard.mcp_audit.probe.web import FAILURES, Web, chunks, origin, reason

_FIX = "Give the URL of the MCP endpoint itself, and any credentials with --header."


class Streamable(Channel):
    patience = 3.0

    def __init__(self, url: str, headers: Mapping[str, str], timeout: float) -> None:
        super().__init__(timeout)
        self.url = url
        self.challenge: str | None = None  # The WWW-Authenticate header of a refusal.
        self._web = Web(url, timeout)
        self._headers = dict(headers)
        self._session: dict[str, str] = {}
        self._closed = False
        self._notifying: threading.Thread | None = None

    def send(self, message: Json) -> None:
        thread = in_background(self._post, message, self._headers_for(message), self._notifying)
        if "id" not in message:
            self._notifying = thread

    def close(self) -> None:
        self._closed = True
        if self._session:
            in_background(self._end_session).join(1)

    def _end_session(self) -> None:
        with suppress(*FAILURES), self._web.open("DELETE", self.url, self._headers_for({})):
            pass

    def _headers_for(self, message: Json) -> dict[str, str]:
        headers = {"Accept": "application/json, text/event-stream", "Content-Type": "application/json"}
        if self.protocol:
            headers["MCP-Protocol-Version"] = self.protocol
        if self.protocol == MODERN and "method" in message:
            headers["Mcp-Method"] = message["method"]
            if "name" in message["params"]:
                headers["Mcp-Name"] = message["params"]["name"]
        return self._headers | self._session | headers

    def _post(self, message: Json, headers: Mapping[str, str], after: threading.Thread | None) -> None:
        if after:
            after.join(self.patience)  # No request may overtake notifications/initialized.
        try:
            with self._web.open("POST", self.url, headers, json.dumps(message).encode()) as response:
                if response.status_code == 401:
                    self.challenge = response.headers.get("www-authenticate", "")
                if message.get("method") == "initialize" and "mcp-session-id" in response.headers:
                    self._session = {"Mcp-Session-Id": response.headers["mcp-session-id"]}
                problem = self._read_reply(response, message)
        except FAILURES as error:
            problem = reason(error)
        except ScError as error:
            self.fail(error)
            return
        if problem and "method" in message and "id" in message:
            self.deliver({"id": message["id"], "error": {"message": problem}})

    def _read_reply(self, response: requests.Response, request: Json) -> str:
        """Deliver what the response holds. Returns what is wrong, if the reply was not among it."""
        streamed = "text/event-stream" in response.headers.get("content-type", "")
        bodies = (data for _, data in self._events(response)) if streamed else [b"".join(self._chunks(response))]
        for body in bodies:
            for message in parse(text_of(body)):
                if "error" in message:
                    message["id"] = request.get("id")  # A server that refuses a request may not have read its id.
                self.deliver(message)
                if "method" not in message and message.get("id") == request.get("id"):
                    return ""
        return f"HTTP {response.status_code}, with no JSON-RPC reply"

    def _chunks(self, response: requests.Response) -> Iterator[bytes]:
        for chunk in chunks(response, self.deadline):
            if self._closed:
                return
            self.spend(chunk)
            yield chunk

    def _events(self, response: requests.Response) -> Iterator[tuple[bytes, bytes]]:
        """The name and data of each server-sent event."""
        rest, data, name = bytearray(), bytearray(), b""
        for chunk in self._chunks(response):
            rest += chunk
            if b"\n" not in chunk:
                continue
            *lines, rest = rest.split(b"\n")
            for line in lines:
                field, _, value = bytes(line).rstrip(b"\r").partition(b":")
                if field == b"data":
                    data += value.removeprefix(b" ") + b"\n"
                elif field == b"event":
                    name = value.strip()
                elif not field and not value and data:
                    self.spend(b"")
                    yield name, bytes(data).strip()
                    data, name = bytearray(), b""


class EventStream(Streamable):
    """A GET that names where to post, and then carries every reply."""

    def __init__(self, url: str, headers: Mapping[str, str], timeout: float) -> None:
        super().__init__(url, headers, timeout)
        self._endpoint: queue.SimpleQueue[str] = queue.SimpleQueue()
        in_background(self._listen)
        endpoint = ""
        with suppress(queue.Empty):
            endpoint = self._endpoint.get(timeout=min(timeout, self.patience))
        if not endpoint or origin(endpoint) != origin(url):
            self.close()
            raise ScError("the event stream names no endpoint on its own origin", _FIX)
        self.url = endpoint

    def _listen(self) -> None:
        try:
            with self._web.open("GET", self.url, self._headers | {"Accept": "text/event-stream"}) as response:
                for name, data in self._events(response):
                    if name == b"endpoint":
                        self._endpoint.put(urljoin(response.url, text_of(data)))
                    else:
                        self.receive(data)
        except ScError as error:
            self.fail(error)
        except FAILURES as error:
            self.fail(ScError(f"the event stream broke: {reason(error)}", _FIX))
        self._endpoint.put("")
        self.fail(ScError("the event stream ended before the server had answered", _FIX))

    def _read_reply(self, response: requests.Response, request: Json) -> str:
        return "" if response.ok else f"HTTP {response.status_code}"
