"""The protocol's side of `sc-mcp`: each call goes to a worker process, and its lines come back as messages."""

import json
import sys
import time
from contextlib import nullcontext
from typing import Any

import anyio
import mcp_types as types
from jsonschema import Draft202012Validator
from mcp.server.context import ServerRequestContext

from scorecard import packs
from scorecard.agents import protocol, resources
from scorecard.agents.catalog import TOOLS, Json, ServedTool
from scorecard.agents.framing import Wire
from scorecard.engine.worker_client import Spare

_INSTRUCTIONS = (
    'Scorecard judges a change to the project. After editing code, call analyze_diff with {"base": "HEAD"}, fix its '
    "findings, and repeat until the verdict is pass. Weakened tests and loosened settings are reported too."
)
_AS_LIST = {"list_findings": "findings", "doctor": "problems"}  # Their text is the bare list.
_AHEAD = (
    "scorecard.agents.answers",
    "scorecard.git.libgit",
    "scorecard.checks.coverage.gate",
    *(name for pack in packs.ALL for name in pack.ahead),
)


class _Workers:
    def __init__(self) -> None:
        self._spare = Spare("scorecard.agents.worker", {"modules": _AHEAD})
        self._spare.prepare()
        self.turn = anyio.Lock()  # Two runs of one project's tests could fail each other.

    async def ask(self, context: ServerRequestContext[Any], name: str, arguments: Json) -> Json:
        worker, started = self._spare.take(), time.monotonic()
        try:
            await anyio.to_thread.run_sync(worker.ask, {"name": name, "arguments": arguments})
            while message := await anyio.to_thread.run_sync(worker.read, abandon_on_cancel=True):
                if "progress" not in message:
                    return message
                await context.session.report_progress(time.monotonic() - started, None, message["progress"])
            return {"error": "Scorecard stopped without an answer", "fix": "Run `sc analyze` to see why."}
        finally:
            with anyio.CancelScope(shield=True):
                await anyio.to_thread.run_sync(worker.end)
            self._spare.prepare()

    def close(self) -> None:
        self._spare.close()


def _described(name: str, tool: ServedTool) -> types.Tool:
    """A project's tests may do anything, the network included, though Scorecard itself only adds to `.sc/`."""
    hints = types.ToolAnnotations(
        title=tool.title,
        read_only_hint=not tool.runs_code,
        destructive_hint=False,
        idempotent_hint=True,
        open_world_hint=tool.runs_code,
    )
    return types.Tool(
        name=name,
        title=tool.title,
        description=tool.description,
        input_schema=tool.takes,
        output_schema=tool.gives,
        annotations=hints,
    )


def _refusal(name: str, arguments: Json) -> Json | None:
    if name not in TOOLS:
        return {"error": f"there is no tool {name!r}", "fix": f"Call one of: {', '.join(TOOLS)}."}
    for fault in Draft202012Validator(TOOLS[name].takes).iter_errors(arguments):
        fix = f"{name} takes: {', '.join(TOOLS[name].takes['properties'])}."
        return {"error": f"{'.'.join(map(str, fault.path)) or 'arguments'}: {fault.message[:300]}", "fix": fix}
    if "\\u0000" in json.dumps([arguments.get(key) for key in ("path", "paths", "base", "head", "spec_ref")]):
        return {"error": "a path or a ref holds a NUL character", "fix": "Remove it."}
    return None


def _result(name: str, answer: Json) -> types.CallToolResult:
    if "error" in answer:
        return protocol.result(_text(answer), is_error=True)
    data = answer["data"]
    texts = [_text(data[_AS_LIST[name]] if name in _AS_LIST else data)]
    if name in _AS_LIST and "more" in data:
        texts.append(data["more"])
    return protocol.result(*texts, data=data, is_error=answer["is_error"])


def _text(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def serve() -> None:
    workers = _Workers()

    async def call(context: ServerRequestContext[Any], name: str, arguments: Json) -> types.CallToolResult:
        if refusal := _refusal(name, arguments):
            return _result(name, refusal)
        async with workers.turn if TOOLS[name].runs_code else nullcontext():
            return _result(name, await workers.ask(context, name, arguments))

    server = protocol.server(
        "scorecard",
        [_described(name, tool) for name, tool in TOOLS.items()],
        call,
        instructions=_INSTRUCTIONS,
        on_list_resources=resources.listed,
        on_read_resource=resources.read,
    )
    try:
        protocol.over_stdio(server, Wire(sys.stdin.buffer, sys.stdout.buffer))
    finally:
        workers.close()
