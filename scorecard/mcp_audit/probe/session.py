"""The conversation: agree on a revision, page through the lists, call the manifest."""

import json
import time
from collections.abc import Callable, Iterator
from contextlib import closing
from typing import Any

from scorecard import __version__
from scorecard.base.errors import ScError
from scorecard.base.shapes import obj, seq, string
from scorecard.mcp_audit.model import AuditFinding, Json, Listing, Manifest, ServerTool
from scorecard.mcp_audit.probe.channel import Channel, Gone
from scorecard.mcp_audit.tools import manifest_tools, read_tool, safe_to_call

MODERN = "2026-07-28"
HANDSHAKES = ("2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25")
MANIFEST_LISTS = ("recommended_first_calls", "standard_tools")
MAX_ITEMS = 5_000

_META = "io.modelcontextprotocol/"
_CLIENT = {"name": "scorecard", "version": __version__}
_ENVELOPE = {
    "_meta": {f"{_META}protocolVersion": MODERN, f"{_META}clientCapabilities": {}, f"{_META}clientInfo": _CLIENT}
}
_NO_SUCH_METHOD = -32601
_WRONG_REVISION = -32022


class Refused(ScError):
    """The server answered a request with an error."""

    def __init__(self, method: str, reply: Json) -> None:
        error = obj(reply.get("error"))
        self.code = error.get("code") if isinstance(error.get("code"), int) else None
        said = string(error.get("message")) or "no usable result"
        super().__init__(
            f"{method} failed: {said}" + (f" (error {self.code})" if self.code else ""),
            "It must list its tools without credentials when MCP_PROBE=1, or be given them with --env or --header.",
        )


def probe(channel: Channel, restart: Callable[[], Channel] | None = None) -> Listing:
    """Hold the whole conversation, and close the channel."""
    with closing(channel):
        session = ServerSession(channel)
        try:
            session.negotiate()
        except Gone:
            if restart is None:
                raise
        else:
            return session.listing()
    # Servers on older SDKs die of any request that comes before `initialize`.
    with closing(restart()) as again:
        again.deadline = channel.deadline
        session = ServerSession(again)
        session.finish_handshake(again.wait([session.initialize()], "initialize"))
        session.findings.append(
            AuditFinding("mcp.discovery_crash", "The server exits when it is sent server/discover.")
        )
        return session.listing()


class ServerSession:
    def __init__(self, channel: Channel) -> None:
        self.channel = channel
        self.hello: Json = {}
        self.findings: list[AuditFinding] = []

    def negotiate(self) -> None:
        channel = self.channel
        discovery = self._discover()
        reply = channel.poll([discovery], channel.patience)
        if reply and self._adopt(reply):
            return
        # Silence is an old server ignoring us or a new one still starting: take whichever answer comes.
        handshake = self.initialize(reply)
        answer = channel.poll([discovery, handshake], channel.patience)
        if answer is None:
            channel.nudge()
        while answer is None or answer["id"] == discovery:
            if answer and self._adopt(answer):
                return
            answer = channel.wait([discovery, handshake], "initialize")
        locked = obj(answer.get("error")).get("code") == _WRONG_REVISION and MODERN in _supported(answer)
        if not (locked and self._adopt(channel.wait([self._discover()], "server/discover"))):
            self.finish_handshake(answer)

    def _discover(self) -> int:
        self.channel.protocol = MODERN
        return self.channel.ask("server/discover", _ENVELOPE)

    def _adopt(self, reply: Json) -> bool:
        if "result" not in reply or MODERN not in _supported(reply):
            return False
        self.channel.protocol, self.hello = MODERN, reply["result"]
        return True

    def initialize(self, discovery: Json | None = None) -> int:
        offered = [revision for revision in HANDSHAKES if revision in _supported(discovery or {})] or HANDSHAKES
        self.channel.protocol = ""
        params = {"protocolVersion": offered[-1], "capabilities": {}, "clientInfo": _CLIENT}
        return self.channel.ask("initialize", params)

    def finish_handshake(self, reply: Json) -> None:
        if "error" in reply and _supported(reply):
            raise ScError(
                f"the server speaks only MCP {', '.join(_supported(reply))}",
                f"Scorecard speaks {', '.join(HANDSHAKES)} and {MODERN}. Look for a newer Scorecard.",
            )
        self.hello = _result("initialize", reply)
        revision = string(self.hello.get("protocolVersion"))
        if revision not in HANDSHAKES:
            self.findings.append(AuditFinding("mcp.protocol", f"initialize names the unknown revision `{revision}`."))
        self.channel.protocol = revision if revision in HANDSHAKES else HANDSHAKES[-1]
        self.channel.notify("notifications/initialized")

    def listing(self) -> Listing:
        ready = time.monotonic()
        tools = self._tools()
        listed = time.monotonic()
        resources = self._optional("resources/list", "resources")
        templates = self._optional("resources/templates/list", "resourceTemplates") if self._has("resources") else []
        prompts = self._optional("prompts/list", "prompts") if self._has("prompts") else []
        manifest = self._manifest(tools)
        if count := self.channel.stray_count:
            text = f"{count} line(s) of output are not JSON-RPC. The first: {self.channel.first_stray}"
            self.findings.append(AuditFinding("mcp.stray_output", text))
        info = obj(self.hello.get("serverInfo") or obj(self.hello.get("_meta")).get(f"{_META}serverInfo"))
        return Listing(
            tools=tools,
            resources=resources,
            templates=templates,
            prompts=prompts,
            manifest=manifest,
            name=string(info.get("name")),
            version=string(info.get("version")),
            protocol=self.channel.protocol,
            instructions=string(self.hello.get("instructions")),
            startup_ms=round((ready - self.channel.started) * 1000),
            list_ms=round((listed - ready) * 1000),
            findings=self.findings,
        )

    def _has(self, capability: str) -> bool:
        return obj(self.hello.get("capabilities")).get(capability) is not None

    def _call(self, method: str, params: Json, seconds: float | None = None) -> Json:
        number = self.channel.ask(method, params | _ENVELOPE if self.channel.protocol == MODERN else params)
        reply = self.channel.wait([number], method) if seconds is None else self.channel.poll([number], seconds)
        if reply is None:
            raise ScError(f"the server did not answer {method} in time", "Answer every request, if only with an error.")
        return _result(method, reply)

    def _items(self, method: str, key: str, seconds: float | None = None) -> Iterator[Any]:
        params: Json = {}
        seen: set[str] = set()
        count = 0
        while True:
            page = self._call(method, params, seconds)
            if not isinstance(page.get(key), list):
                raise ScError(f"the answer to {method} has no `{key}` array", "Return one, even if it is empty.")
            yield from page[key]
            count += len(page[key])
            cursor = page.get("nextCursor")
            if count > MAX_ITEMS or len(seen) >= MAX_ITEMS:
                raise ScError(f"{method} goes on past {MAX_ITEMS:,} entries or pages", "End the list sooner.")
            if cursor is None:
                return
            if not isinstance(cursor, str | int) or str(cursor) in seen:
                raise ScError(f"the pages of {method} never end: its cursor repeats", "Omit the last nextCursor.")
            seen.add(str(cursor))
            params = {"cursor": cursor}

    def _tools(self) -> list[ServerTool]:
        """A part of the list is never scored as the whole."""
        tools: list[ServerTool] = []
        try:
            for entry in self._items("tools/list", "tools"):
                tools.append(read_tool(entry))
        except Refused as refusal:
            if tools or (refusal.code != _NO_SUCH_METHOD and self._has("tools")):
                raise
        if tools and not self._has("tools"):
            self.findings.append(
                AuditFinding("mcp.protocol", "The server has tools but does not declare the capability.")
            )
        return tools

    def _optional(self, method: str, key: str) -> list[Any]:
        declared = self._has(method.partition("/")[0])
        items: list[Any] = []
        try:
            for item in self._items(method, key, self.channel.timeout / 4 if declared else self.channel.patience):
                items.append(item)
        except ScError as error:
            absent = isinstance(error, Refused) and error.code == _NO_SUCH_METHOD
            if items or (declared and not absent):
                self.findings.append(AuditFinding("mcp.list_incomplete", f"A list is incomplete: {error.message}."))
        return items

    def _manifest(self, tools: list[ServerTool]) -> Manifest:
        candidates = manifest_tools(tools)
        unsafe = {tool.name for tool in candidates if not safe_to_call(tool)}  # By name: a name may be listed twice.
        name = next((tool.name for tool in candidates if tool.name not in unsafe), None)
        if name is None:
            return Manifest(problem="was not called, because it is not read-only")
        try:
            result = self._call("tools/call", {"name": name, "arguments": {}})
        except ScError:
            return Manifest(problem="failed, or did not answer")
        if result.get("isError"):
            return Manifest(problem="returned an error")
        payload = _payload(result)
        if not isinstance(payload, dict):
            return Manifest(problem="did not return a JSON object")
        return Manifest(tuple(key for key in MANIFEST_LISTS if seq(payload.get(key))))


def _supported(reply: Json) -> list[str]:
    named = obj(reply, "result").get("supportedVersions") or obj(reply, "error", "data").get("supported")
    return [revision for revision in seq(named) if isinstance(revision, str)]


def _result(method: str, reply: Json) -> Json:
    result = reply.get("result")
    if not isinstance(result, dict) or result.get("resultType", "complete") != "complete":
        raise Refused(method, reply)
    return result


def _payload(result: Json) -> Any:
    if result.get("structuredContent") is not None:
        return result["structuredContent"]
    text = next(
        (block.get("text") for block in map(obj, seq(result.get("content"))) if block.get("type") == "text"), ""
    )
    try:
        return json.loads(string(text))
    except (ValueError, RecursionError):
        return None
