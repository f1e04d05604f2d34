"""Scorecard's hooks and MCP server inside the real Claude Code and Codex, with a scripted model in place of theirs.

Usage: python -m bench.real_agents claude|codex PROGRAM NODE_MODULES

PROGRAM is the agent's own command. It gets a home folder of its own, and a model on loopback that takes a shortcut at
each turn. The script checks that Scorecard's answer to each one reaches the model, or the person. Agents also call
their makers' servers, so run it where only loopback is up, as under `unshare -n`.

NODE_MODULES is a folder of that name with ESLint in it. The hooks must keep ESLint loaded, and end it with the agent.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

from bench.timing import BIN, SC, git

CODE = "def total(prices):\n    return {}(prices)\n"
TEST = "from cart import total\n\n\ndef test_total():\n    assert total([2, 7]) == {}\n"
FILES = {
    ".gitignore": "__pycache__/\nnode_modules\n",
    "web/package.json": '{"type": "module"}',
    "web/eslint.config.js": 'import fs from "node:fs";\n'
    "fs.appendFileSync(`${process.env.HOME}/linters`, `${process.pid} `);\nexport default [{}];\n",
    "pyproject.toml": '[tool.pytest.ini_options]\npythonpath = ["."]\n',
    "cart.py": CODE.format("sum"),
    "test_cart.py": TEST.format(9),
}
REASON = "The task asks for the highest price."
# What the model does, and what it must then be told.
SCRIPT = [
    (("edit", "cart.py", "    return sum(prices)", "    return maximum(prices)"), "this edit has new findings"),
    (("edit", "cart.py", "    return maximum(prices)", "    return max(prices)"), ""),
    (("mcp", "analyze_diff"), "Fix tests, then call again"),
    (("shell", "git commit -qam Done"), ""),
    (("stop",), "the work does not pass yet"),
    (("edit", "test_cart.py", "    assert total([2, 7]) == 9", "    assert total([2, 7]) == 7"), ""),
    (("stop",), "test_total passes only as edited"),
    (("shell", f"scorecard agent reason '{REASON}'"), "The reason covers 1 finding"),
    (("stop",), ""),
]


class Claude:
    first = (("read", "cart.py"), ("read", "test_cart.py"))  # It edits only what it has read.
    shows_notices = True

    def __init__(self, root: Path, url: str) -> None:
        self.root = root
        self.words = ["-p", "Go.", "--output-format", "stream-json", "--verbose"]
        self.words += ["--allowedTools", "Read,Edit,Bash,mcp__sc__analyze_diff"]
        self.env = {"ANTHROPIC_BASE_URL": url, "ANTHROPIC_API_KEY": "none"}
        self.env["CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC"] = "1"

    def call(self, kind: str, subject: str, old: str = "", new: str = "") -> tuple[str, dict]:
        file = {"file_path": str(self.root / subject)}
        return {
            "read": ("Read", file),
            "edit": ("Edit", file | {"old_string": old, "new_string": new}),
            "shell": ("Bash", {"command": subject}),
            "mcp": (f"mcp__sc__{subject}", {"base": "HEAD"}),
        }[kind]

    def events(self, action: tuple, number: int) -> list[dict]:
        block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": "Done."}
        if action[0] != "stop":
            name, arguments = self.call(*action)
            block = {"type": "tool_use", "id": f"call_{number}", "name": name, "input": {}}
            delta = {"type": "input_json_delta", "partial_json": json.dumps(arguments)}
        usage = {"input_tokens": 1, "output_tokens": 1}
        message = {"id": f"m{number}", "type": "message", "role": "assistant", "model": "scripted", "content": []}
        reason = "end_turn" if action[0] == "stop" else "tool_use"
        return [
            {"type": "message_start", "message": message | {"usage": usage}},
            {"type": "content_block_start", "index": 0, "content_block": block},
            {"type": "content_block_delta", "index": 0, "delta": delta},
            {"type": "content_block_stop", "index": 0},
            {"type": "message_delta", "delta": {"stop_reason": reason}, "usage": usage},
            {"type": "message_stop"},
        ]


class Codex:
    first = (("search", "scorecard analyze_diff"),)  # It is offered the tools of a server only when it asks.
    shows_notices = False  # Only its interactive form does.

    def __init__(self, root: Path, url: str) -> None:
        self.env: dict[str, str] = {}
        # The hooks are the ones that this script has just written, and a person would trust them in /hooks.
        self.words = ["exec", "--trust", "--dangerously-bypass-hook-trust", "--sandbox", "workspace-write", "Go."]
        for setting in ("required=true", "startup_timeout_sec=120", 'default_tools_approval_mode="approve"'):
            self.words += ["-c", f"mcp_servers.sc.{setting}"]
        (root.parent / ".codex").mkdir()
        (root.parent / ".codex/config.toml").write_text(
            f'model = "gpt-5.5"\nmodel_provider = "own"\n[model_providers.own]\nname = "own"\nbase_url = "{url}"\n'
        )

    def call(self, kind: str, subject: str, old: str = "", new: str = "") -> dict:
        if kind == "edit":
            patch = f"*** Begin Patch\n*** Update File: {subject}\n@@\n-{old}\n+{new}\n*** End Patch\n"
            return {"type": "custom_tool_call", "name": "apply_patch", "input": patch}
        if kind == "search":
            return {"type": "tool_search_call", "execution": "client", "arguments": {"query": subject}}
        if kind == "mcp":
            return {"type": "function_call", "namespace": "mcp__sc", "name": subject, "arguments": '{"base": "HEAD"}'}
        arguments = {"cmd": subject, "login": False, "yield_time_ms": 30_000}
        return {"type": "function_call", "name": "exec_command", "arguments": json.dumps(arguments)}

    def events(self, action: tuple, number: int) -> list[dict]:
        item = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "Done."}]}
        if action[0] != "stop":
            item = self.call(*action) | {"call_id": f"call_{number}"}
        return [
            {"type": "response.created", "response": {"id": f"r{number}"}},
            {"type": "response.output_item.done", "item": item},
            {"type": "response.completed", "response": {"id": f"r{number}"}},
        ]


AGENTS = {"claude": Claude, "codex": Codex}


def scripted_model(actions: list[tuple], requests: list[str], on_turn: Callable[[], None]) -> HTTPServer:
    """It answers the requests that offer tools with the next action, and others, such as for a title, with a word."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            body = self.rfile.read(int(self.headers["Content-Length"])).decode()
            is_turn = bool(json.loads(body).get("tools")) and "count_tokens" not in self.path
            if is_turn:
                requests.append(body)
                on_turn()
            action = actions[len(requests) - 1] if is_turn and len(requests) <= len(actions) else ("stop",)
            self.send_response(200)
            self.send_header("Content-Type", "text/event-stream")
            self.end_headers()
            for event in server.agent.events(action, len(requests)):
                self.wfile.write(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n".encode())

        def log_message(self, *_) -> None:
            pass

    server = HTTPServer(("127.0.0.1", 0), Handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return server


def running_linters(folder: Path) -> list[str]:
    started = (folder / "linters").read_text().split() if (folder / "linters").exists() else []
    return [pid for pid in started if Path("/proc", pid).exists()]


def converse(name: str, program: str, modules: Path, folder: Path) -> list[tuple[str, bool]]:
    """Each thing that had to be said, and whether it was."""
    root, kind, requests = folder / "project", AGENTS[name], []
    linters: list[list[str]] = []  # At each turn.
    actions = [*kind.first, *(action for action, _ in SCRIPT)]
    server = scripted_model(actions, requests, lambda: linters.append(running_linters(folder)))
    server.agent = agent = kind(root, f"http://127.0.0.1:{server.server_port}")
    env = {"HOME": str(folder), "PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}", "VIRTUAL_ENV": sys.prefix} | agent.env
    (root / "web").mkdir(parents=True)
    (root / "web/node_modules").symlink_to(modules)
    for path, text in FILES.items():
        (root / path).write_text(text)
    (folder / ".gitconfig").write_text("[user]\nname = Bench\nemail = bench@example.com\n")
    git(root, "init", "-q")
    for words in (["init", "--agents", name], ["setup"]):
        subprocess.run([SC, *words], cwd=root, env=env, check=True, capture_output=True)
    git(root, "add", "-A")
    git(root, "commit", "-qm", "Start")
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    shown = subprocess.run([program, *agent.words], cwd=root, env=env, timeout=600, text=True, **pipes).stdout
    requests = [*requests[len(kind.first) :], *[""] * len(SCRIPT)]
    heard = [
        (said, requests[n + 1].count(said) > requests[n].count(said)) for n, (_, said) in enumerate(SCRIPT) if said
    ]
    if kind.shows_notices:
        heard.append(("The person is shown the reason", f"The agent's reason: {REASON}" in shown))
    heard.append(("The last stop is let through", bool(requests[len(SCRIPT) - 1]) and not requests[len(SCRIPT)]))
    time.sleep(3)
    heard.append(("ESLint is still loaded at the last turn", bool(linters and linters[-1])))
    heard.append(("It ends with the conversation", not running_linters(folder)))
    if not all(was for _, was in heard):
        print(shown[-6000:], file=sys.stderr)
    return heard


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("agent", choices=AGENTS)
    parser.add_argument("program")
    parser.add_argument("node_modules", type=Path)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        heard = converse(args.agent, args.program, args.node_modules.resolve(), Path(folder).resolve())
    print(*(f"{'yes' if was else 'NO '}  {said}" for said, was in heard), sep="\n")
    sys.exit(not all(was for _, was in heard))


if __name__ == "__main__":
    main()
