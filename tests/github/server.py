"""A loopback GitHub that gives the documented replies, and a runner's files and variables."""

import base64
import gzip
import json
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

TOKEN = "ghs_" + "loopback" * 4
BOT = {"login": "github-actions[bot]", "type": "Bot"}
REPOSITORY = "/repos/octo/demo"


class GitHub:
    """Use it in a `with`. `replies` holds (status, body, headers) to give before the real ones."""

    def __init__(self):
        self.token, self.user = TOKEN, BOT
        self.comments, self.uploads, self.requests, self.replies = [], [], [], []
        self.read_only = False
        self.processing = [{"processing_status": "complete"}]
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.github = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()

    def add_comment(self, body, user=BOT):
        self.comments.append({"id": 1000 + len(self.comments), "body": body, "user": user})
        return self.comments[-1]

    def answer(self, method, target, headers, body):
        url = urlsplit(target)
        self.requests.append((method, url.path))
        if self.replies and (reply := self.replies.pop(0)):
            return reply
        if headers["Authorization"] != f"Bearer {self.token}":
            return 401, {"message": "Bad credentials"}, {}
        if url.path == "/user" and self.user["type"] == "User":
            return 200, self.user, {}
        route = f"{method} {re.sub(r'/[0-9]+', '/N', url.path.removeprefix(REPOSITORY))}"
        if route == "GET /issues/N/comments":
            return self._page(url)
        if route == "GET /code-scanning/sarifs/N":
            return 200, self.processing.pop(0) if len(self.processing) > 1 else self.processing[0], {}
        if route == "POST /code-scanning/sarifs" and (not self.read_only or body["ref"].startswith("refs/pull/")):
            return self._upload(body)
        if self.read_only:
            return 403, {"message": "Resource not accessible by integration"}, {"x-ratelimit-remaining": "999"}
        return self._comment(route, url, body)

    def _page(self, url):
        query = parse_qs(url.query)
        size, page = min(int(query.get("per_page", [30])[0]), 100), int(query.get("page", [1])[0])
        link = {"Link": f'<{self.url}{url.path}?per_page={size}&page={page + 1}>; rel="next"'}
        return 200, self.comments[(page - 1) * size : page * size], link if page * size < len(self.comments) else {}

    def _comment(self, route, url, body):
        if body and len(body.get("body", "")) > 65536:
            return 422, {"message": "Validation Failed"}, {}
        if route == "POST /issues/N/comments":
            return 201, self.add_comment(body["body"], self.user), {}
        for comment in self.comments:
            if route == "PATCH /issues/comments/N" and url.path.endswith(f"/{comment['id']}"):
                comment["body"] = body["body"]
                return 200, comment, {}
        return 404, {"message": "Not Found"}, {}

    def _upload(self, body):
        packed = base64.b64decode(body["sarif"], validate=True)
        if len(packed) > 10_000_000:
            return 413, {"message": "Payload Too Large"}, {}
        if not (re.fullmatch("[0-9a-f]{40}", body["commit_sha"]) and re.match("refs/(heads|tags|pull)/", body["ref"])):
            return 422, {"message": "Invalid request."}, {}
        self.uploads.append(body | {"sarif": json.loads(gzip.decompress(packed))})
        return 202, {"id": str(len(self.uploads))}, {}


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        sent = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        status, body, headers = self.server.github.answer(
            self.command, self.path, self.headers, json.loads(sent or "0")
        )
        data = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response(status)
        for name, value in {"Content-Type": "application/json", "Content-Length": len(data), **headers}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(data)

    do_POST = do_PATCH = do_GET

    def log_message(self, *_):
        pass


class Runner:
    """What the runner gives a step. Its files go in `folder`, which is outside the workspace."""

    def __init__(self, folder, github):
        self.folder, self.github = folder, github
        folder.mkdir(parents=True, exist_ok=True)

    def env(self, workspace, event="pull_request", payload=None, *, ref=None, sha="1" * 40, inputs=None):
        pull = {"pull_request": {"number": 7}} if event.startswith("pull_request") else {}
        payload = {"repository": {"default_branch": "main"}, **pull, **(payload or {})}
        for name, text in (("event.json", json.dumps(payload)), ("output", ""), ("summary", "")):
            (self.folder / name).write_text(text)
        return {
            "GITHUB_ACTIONS": "true",
            "GITHUB_API_URL": self.github.url,
            "GITHUB_SERVER_URL": self.github.url,
            "GITHUB_REPOSITORY": "octo/demo",
            "GITHUB_RUN_ID": "99",
            "GITHUB_JOB": "gate",
            "GITHUB_EVENT_NAME": event,
            "GITHUB_EVENT_PATH": str(self.folder / "event.json"),
            "GITHUB_OUTPUT": str(self.folder / "output"),
            "GITHUB_STEP_SUMMARY": str(self.folder / "summary"),
            "GITHUB_WORKSPACE": str(workspace),
            "GITHUB_REF": ref or ("refs/pull/7/merge" if pull else "refs/heads/main"),
            "GITHUB_SHA": sha,
            "NO_PROXY": "127.0.0.1",
            "no_proxy": "127.0.0.1",
            **{
                f"INPUT_{name.upper()}": value for name, value in {"token": self.github.token, **(inputs or {})}.items()
            },
        }

    @property
    def summary(self):
        return (self.folder / "summary").read_text(encoding="utf-8")

    @property
    def outputs(self):
        text = (self.folder / "output").read_text(encoding="utf-8")
        found = re.findall(r"^([\w-]+)(?:=([^\n]*)|<<(\w+)\n(.*?)\n\3)$", text, re.MULTILINE | re.DOTALL)
        return {name: line or lines for name, line, _, lines in found}
