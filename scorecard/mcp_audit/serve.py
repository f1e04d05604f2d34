"""The auditor as an MCP server, with one tool."""

import ipaddress
import json
import os
import socket
import sys
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any

import anyio
import mcp_types as types
from mcp.server.lowlevel import Server
from mcp.server.transport_security import TransportSecuritySettings

from scorecard import __version__
from scorecard.agents import protocol
from scorecard.base import processes, schema
from scorecard.base.errors import ScError
from scorecard.mcp_audit import children
from scorecard.mcp_audit.audit import SIDE_BY_SIDE
from scorecard.mcp_audit.model import Json, Options
from scorecard.mcp_audit.render import as_json, headline
from scorecard.mcp_audit.tool import DESCRIPTION, call, input_schema

NAME = "scorecard-mcp-audit"
MAX_BODY = 2**20


def build(options: Options) -> Server[Any]:
    tool = types.Tool(
        name="audit",
        title="Audit an MCP server",
        description=DESCRIPTION,
        input_schema=input_schema(options),
        output_schema=schema.load("mcp"),
        annotations=types.ToolAnnotations(
            title="Audit an MCP server (runs its code)",
            read_only_hint=False,
            destructive_hint=True,
            idempotent_hint=False,
            open_world_hint=True,
        ),
    )
    slots = anyio.CapacityLimiter(SIDE_BY_SIDE)

    async def answer(_context: Any, name: str, arguments: Json) -> types.CallToolResult:
        work = partial(call, name, arguments, options)
        try:
            report = await anyio.to_thread.run_sync(work, abandon_on_cancel=True, limiter=slots)
        except ScError as error:
            return protocol.result(f"{error.message}\n{error.fix}", is_error=True)
        return protocol.result(
            f"{report['target']['displayName']}: {headline(report)}\n\n{as_json(report)}", data=report
        )

    return protocol.server(NAME, [tool], answer)


def over_stdio(options: Options) -> None:
    # The SDK reads stdin in a thread that no signal wakes, so the main thread stays free to take one.
    try:
        children.in_background(protocol.over_stdio, build(options)).join()
    finally:
        processes.end_all()


def over_http(options: Options, host: str, port: int) -> None:
    import uvicorn

    listener = _listen(host, port)
    address, port = listener.getsockname()[:2]
    address = f"[{address}]" if ":" in address else address
    hosts = [f"{name}:*" for name in (address, "127.0.0.1", "localhost", "[::1]")]
    app = build(options).streamable_http_app(
        json_response=True,
        stateless_http=True,
        max_request_body_size=MAX_BODY,
        # A page on another port of this machine is a foreign origin too.
        transport_security=TransportSecuritySettings(
            allowed_hosts=hosts, allowed_origins=[f"http://{name[:-1]}{port}" for name in hosts]
        ),
    )
    print(f"Listening on http://{address}:{port}/mcp", file=sys.stderr, flush=True)
    config = uvicorn.Config(partial(_front, app), interface="asgi3", log_level="warning", timeout_graceful_shutdown=1)
    try:
        uvicorn.Server(config).run([listener])
    finally:
        processes.end_all()


def _listen(host: str, port: int) -> socket.socket:
    try:
        address = ipaddress.ip_address("127.0.0.1" if host == "localhost" else host)
    except ValueError:
        address = None
    if address is None or not address.is_loopback:
        raise ScError(
            f"refusing to listen on {host}: the server has no login, and runs the code that a caller names",
            "Use 127.0.0.1, ::1 or localhost, and put a proxy that authenticates in front of it.",
        )
    try:
        return socket.create_server((str(address), port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise ScError(
            f"cannot listen on port {port}: {os.strerror(error.errno or 0)}", "Choose another with --port."
        ) from None


async def _front(app: Callable[..., Awaitable[None]], scope: Json, receive: Any, send: Any) -> None:
    answer = _own_answer(scope) if scope["type"] == "http" else None
    if answer is None:
        await app(scope, receive, send)
        return
    headers = [(b"content-type", b"application/json"), *([(b"allow", b"POST")] if answer[0] == 405 else [])]
    await send({"type": "http.response.start", "status": answer[0], "headers": headers})
    await send({"type": "http.response.body", "body": json.dumps(answer[1]).encode()})


def _own_answer(scope: Json) -> tuple[int, Json] | None:
    if (scope["method"], scope["path"]) == ("GET", "/health"):
        return 200, {"ok": True, "name": NAME, "version": __version__}
    if scope["path"] != "/mcp":
        return 404, {"error": "Not found. MCP is at POST /mcp."}
    if scope["method"] != "POST":  # MCP asks for 405 from a server that offers no event stream.
        return 405, {"error": "Only POST is served here."}
    if dict(scope["headers"]).get(b"content-encoding", b"identity").lower() != b"identity":
        return 415, {"error": "Send the body uncompressed."}
    return None
