"""Servers for the audit's tests: on stdio, and on loopback."""

import json
import os
import shutil
import sys
import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from scorecard.mcp_audit.audit import audit
from scorecard.mcp_audit.model import Options, Target
from scorecard.mcp_audit.report import build
from scorecard.mcp_audit.targets.saved import read_listing
from tests.mcp_audit.scripted_server import answer

SCRIPTED = Path(__file__).with_name("scripted_server.py")
LONG = "Looks up one record by its identifier and returns every field that it has."


def tool(name="a_get", description=LONG, properties=None, schema=None, **hints):
    schema = {"type": "object", "properties": properties or {}} if schema is None else schema
    return {"name": name, "description": description, "inputSchema": schema, "annotations": hints}


def judge(*tools, **lists):
    return build(Target("demo"), Options(), read_listing({"tools": list(tools), **lists}))


def scores(report):
    return {check["id"]: check["score"] for check in report["checks"]}


def rules(report):
    return {finding["id"] for finding in report["findings"] if finding["severity"] != "info"}


def is_running(pid):
    """A killed process takes a moment to go, and stays a zombie until its parent asks."""
    for _ in range(100):
        try:
            os.kill(pid, 0)
        except ProcessLookupError:
            return False
        with suppress(OSError):
            if Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] == "Z":
                return False
        time.sleep(0.02)
    return True


class Server:
    def __init__(self, folder, **script):
        self.file = folder / f"script-{os.urandom(4).hex()}.json"
        self.file.write_text(json.dumps(script))
        # A copy, or the audit would credit the server with this project's tests.
        self.argv = (sys.executable, "-S", str(shutil.copy(SCRIPTED, folder)), str(self.file))

    def audit(self, **options):
        return audit("", Options(args=self.argv, **options)).report

    @property
    def log(self):
        path = Path(f"{self.file}.log")
        return [json.loads(line) for line in path.read_text().splitlines()] if path.exists() else []

    @property
    def methods(self):
        return [entry["method"] for entry in self.log if "method" in entry]

    @property
    def left_running(self):
        pids = [entry["pid"] for entry in self.log if "pid" in entry]
        assert pids
        return [pid for pid in pids if is_running(pid)]

    def wait_for(self, method):
        for _ in range(1500):
            if method in self.methods:
                return
            time.sleep(0.02)
        raise AssertionError(f"{method} never came")


class Handler(BaseHTTPRequestHandler):
    def handle_any(self):
        length = int(self.headers.get("content-length", 0))
        self.message = json.loads(self.rfile.read(length)) if length else None
        host = self.server
        host.requests.append((self.command, self.path, self.headers, self.message))
        route = host.routes.get(f"{self.command} {self.path}", host.routes.get(self.path, host.fallback))
        with suppress(OSError):
            reply = route(self) if callable(route) else route
            if reply is not None:
                self.reply(*reply if isinstance(reply, tuple) else (200, reply))

    do_GET = do_POST = do_DELETE = handle_any

    def do_HEAD(self):
        self.reply(200)

    def reply(self, status, body="", headers=None):
        self.send_response(status)
        for name, value in (headers or {}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(
            body if isinstance(body, bytes) else (body if isinstance(body, str) else json.dumps(body)).encode()
        )

    def log_message(self, *args):
        pass


class Host(ThreadingHTTPServer):
    """A route is a body, (status, body, headers), or a function of the request. None drops the connection."""

    request_queue_size = 64

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.routes, self.fallback, self.requests = {}, (404, "not found"), []
        self.stopping = threading.Event()
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def __exit__(self, *error):
        self.stopping.set()
        self.shutdown()
        self.server_close()

    def audit(self, path="", site=True, **options):
        return audit(self.url + path, Options(site=site, **options)).report


def endpoint(**script):
    def post(request):
        if "id" not in request.message:
            return 202, ""
        return {"jsonrpc": "2.0", "id": request.message["id"], **answer(script, request.message)}

    return post
