import json
import queue
import re
import socket
import threading

import pytest
import uvicorn
from mcp.server.mcpserver import MCPServer

from scorecard.base.errors import ScError
from scorecard.mcp_audit.audit import audit
from scorecard.mcp_audit.checks import hosted
from scorecard.mcp_audit.gate import Thresholds, with_baseline
from scorecard.mcp_audit.model import Options, Target
from scorecard.mcp_audit.probe.site import visit
from scorecard.mcp_audit.probe.web import Web, is_loopback
from tests.mcp_audit.kit import Host, endpoint, rules, scores, tool

RESOURCE, ISSUER = "/.well-known/oauth-protected-resource", "/.well-known/oauth-authorization-server"
STREAM = {"Content-Type": "text/event-stream"}


def test_a_complete_site(host):
    names = "Strict-Transport-Security Content-Security-Policy X-Content-Type-Options Referrer-Policy X-Frame-Options"

    def root(request):
        kind = "text/markdown" if request.headers["accept"] == "text/markdown" else "text/html"
        page = """<html><script type="application/ld+json"></script><meta property='og:title'>"""
        return 200, page, dict.fromkeys(names.split(), "x") | {"Content-Type": kind}

    host.routes = {
        "GET /": root,
        "POST /mcp": endpoint(tools=[tool(readOnlyHint=True)]),
        ISSUER: {"issuer": host.url},
        "/llms.txt": (302, "", {"Location": "/moved.txt"}),
        "/moved.txt": "# Demo\n\nA server that looks up records.",
        "/.well-known/mcp/server-card.json": {"serverInfo": {"name": "demo"}},
        "/.well-known/agent-skills/index.json": {"skills": []},
        "/.well-known/api-catalog": {"linkset": []},
        "/robots.txt": "User-agent: GPTBot\nContent-Signal: search=yes",
        "/sitemap.xml": "<?xml version='1.0'?><urlset/>",
    }
    report = host.audit("/")
    assert {name: score for name, score in scores(report).items() if score != 10} == {"web_https": 0}
    assert (report["totalScore"], report["mode"], report["target"]["displayName"]) == (92, "web", host.url)
    assert (report["server"]["tools"], report["toolAudit"]["totalScore"]) == (1, 56)
    assert [len(host.audit(profile=one)["checks"]) for one in ("security", "agent-ready", "quality")] == [6, 6, 12]
    site = visit(Target("", url=host.url), 30)[0]._replace(url="https://127.0.0.1")
    assert hosted.https(site).score == 0  # It ended on plain HTTP.
    assert hosted.https(site._replace(pages={"root": site.pages["root"]._replace(url=site.url)})).score == 10


@pytest.mark.parametrize(
    "everywhere",
    [
        (404, "no"),
        "<!DOCTYPE html><html>auth.md GPTBot\nKEY=1 [core]</html>",
        lambda request: {"status": "ok", "path": request.path},
    ],
)
def test_one_answer_on_every_path_earns_nothing(host, everywhere):
    host.fallback = everywhere
    report = host.audit()
    assert (report["totalScore"], rules(report)) == (19, {"mcp.not_listed"})


def test_a_server_on_loopback_is_judged_by_its_tools(host):
    host.routes = {"POST /mcp": endpoint(tools=[tool(readOnlyHint=True)]), "POST /locked": (401, "")}
    report = host.audit("/mcp", site=False)
    assert (report["mode"], report["totalScore"], report["quality"]["score"]) == ("stdio", 56, 100)
    assert {path for _, path, *_ in host.requests} == {"/mcp"}
    assert "sitemap" not in json.dumps(report)
    assert not with_baseline(report, host.audit("/mcp"))["baseline"]["regressed"]
    with pytest.raises(ScError, match=r"could not be listed: .*401"):
        host.audit("/locked", site=False)


def test_which_urls_are_loopback():
    local = ["localhost:3000", "127.0.0.2", "[::1]:80", "0.0.0.0", "app.localhost", "LOCALHOST."]
    public = ["localhost.example.com", "127.0.0.1.example.com", "localhost@example.com", "192.0.2.1"]
    assert [name for name in local + public if is_loopback(f"http://{name}/mcp")] == local


def test_a_gate_on_findings_needs_the_tools(host):
    host.routes = {"POST /locked": (401, ""), "POST /open": endpoint(tools=[tool()])}
    locked, listed = host.audit("/locked"), host.audit("/open")
    assert "could not be listed" in Thresholds(fail_on="error").failures(locked)[0]
    assert Thresholds().failures(locked) == Thresholds(fail_on="error").failures(listed) == []


def echo_origin(request):
    allow = {
        "Access-Control-Allow-Origin": request.headers.get("origin", ""),
        "Access-Control-Allow-Credentials": "true",
    }
    return 200, "", allow


@pytest.mark.parametrize(
    ("routes", "expected"),
    [
        ({"/.env": "A=1\n"}, {"web_exposed_paths": 0}),
        ({"/.git/config": "[core]\n"}, {"web_exposed_paths": 0}),
        ({"/.env": None}, {"web_exposed_paths": 5}),
        ({"/": echo_origin}, {"web_cors_posture": 2}),
        ({"/": (403, "", {"X-Frame-Options": "DENY"})}, {"web_security_headers": 2}),
        ({"/": (200, "", {"Access-Control-Allow-Origin": "*"})}, {"web_cors_posture": 10}),
        ({"/auth.md": "# auth.md"}, {"web_auth_posture": 10, "web_oauth_discovery": 7}),
        ({RESOURCE: {"resource": "x"}}, {"web_auth_posture": 3, "web_oauth_discovery": 0}),
        ({"/.well-known/mcp/server-card.json": {}}, {"web_mcp_server_card": 5}),
        ({"/robots.txt": "User-agent: *"}, {"web_robots_signals": 4}),
        ({"/llms.txt": "short"}, {"web_llms_txt": 0}),
        ({"/llms.txt": (302, "a body that is long enough to count", {"Location": "/llms.txt"})}, {"web_llms_txt": 0}),
    ],
)  # fmt: skip
def test_single_checks(host, routes, expected):
    host.routes = routes
    assert scores(host.audit()).items() >= expected.items()


@pytest.mark.parametrize(
    ("where", "named", "metadata", "issuer", "score"),
    [
        (f"{RESOURCE}/mcp", False, f"{ISSUER}/tenant", "/tenant", 10),
        ("/elsewhere", True, "/tenant/.well-known/openid-configuration", "/tenant", 10),
        (RESOURCE, False, f"{ISSUER}/tenant", "/other", 5),
    ],
)
def test_oauth_discovery(host, where, named, metadata, issuer, score):
    with Host() as login:
        login.routes[metadata] = {"issuer": login.url + issuer}
        challenge = f'Bearer resource_metadata="{host.url}{where}"' if named else "Bearer"
        host.routes = {
            "/mcp": (401, "", {"WWW-Authenticate": challenge}),
            where: {"authorization_servers": [f"{login.url}/tenant"]},
        }
        report = host.audit("/mcp")
    assert scores(report).items() >= {"web_auth_posture": 10, "web_oauth_discovery": score}.items()
    assert "401" in report["findings"][0]["message"]


def test_a_host_that_drops_every_connection_is_an_error(host):
    host.fallback = None
    with pytest.raises(ScError, match="did not answer") as raised:
        host.audit("/mcp?api_key=hunter2")
    assert "hunter2" not in raised.value.message


@pytest.mark.parametrize(
    ("chunk", "pause", "timeout", "says"), [(b":", 0.1, 1, "time|limit"), (b"x" * 2**16, 0, 30, "flooded")]
)
def test_endless_bodies_end(host, chunk, pause, timeout, says):
    def endless(request):
        request.reply(200)
        while not host.stopping.wait(pause):
            request.wfile.write(chunk)

    host.routes = {"POST /mcp": endless, "/.well-known/api-catalog": endless}
    report = host.audit("/mcp", timeout=timeout)
    assert (report["totalScore"], rules(report)) == (19, {"mcp.not_listed"})
    assert re.search(says, report["findings"][0]["message"])


def test_a_session_with_streamed_replies(host):
    plain = endpoint(tools=[tool("a_x"), tool("a_y")], page=1, revision="2025-06-18")

    def post(request):
        if request.message["method"] != "initialize" and request.headers["mcp-session-id"] != "s1":
            return 400, {"jsonrpc": "2.0", "id": None, "error": {"code": -32000, "message": "no session"}}
        data = json.dumps(plain(request), indent=1).replace("\n", "\r\ndata: ")
        return 200, f": hello\r\n\r\ndata: {data}\r\n\r\n", STREAM | {"Mcp-Session-Id": "s1"}

    host.routes["POST /mcp"] = post
    assert host.audit("/mcp")["server"]["tools"] == 2
    [ending] = [headers for method, _, headers, _ in host.requests if method == "DELETE"]
    assert (ending["mcp-session-id"], ending["mcp-protocol-version"]) == ("s1", "2025-06-18")


def test_the_event_stream_of_2024(host):
    replies, plain = queue.Queue(), endpoint(tools=[tool()], revision="2024-11-05")

    def stream(request):
        request.reply(200, "event: endpoint\ndata: /messages?s=1\n\n", STREAM)
        while reply := replies.get():
            request.wfile.write(f"event: message\ndata: {json.dumps(reply)}\n\n".encode())

    def post(request):
        if "id" in request.message:
            replies.put(plain(request))
        return 202, ""

    host.routes = {"GET /sse": stream, "POST /messages?s=1": post}
    try:
        assert host.audit("/sse")["server"].items() >= {"tools": 1, "protocolVersion": "2024-11-05"}.items()
    finally:
        replies.put(None)


@pytest.mark.parametrize(("app", "path"), [("streamable_http_app", "/mcp"), ("sse_app", "/sse")])
def test_the_sdk_s_own_servers(app, path):
    server = MCPServer("real")

    @server.tool()
    def real_agent_manifest() -> dict[str, list[str]]:
        return {"recommended_first_calls": ["a"], "standard_tools": ["b"]}

    web = uvicorn.Server(uvicorn.Config(getattr(server, app)(), log_level="critical", timeout_graceful_shutdown=0))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        thread = threading.Thread(target=web.run, args=([listener],))
        thread.start()
        try:
            report = audit(f"http://127.0.0.1:{listener.getsockname()[1]}{path}", Options()).report
        finally:
            web.should_exit = True
            thread.join()
    assert (report["target"]["serverName"], scores(report)["agent_manifest"]) == ("real", 10)


def test_credentials_go_only_to_the_endpoint(host, tmp_path, monkeypatch):
    (tmp_path / "netrc").write_text("default login me password hunter2")
    monkeypatch.setenv("NETRC", str(tmp_path / "netrc"))
    with Host() as other:
        host.routes["/mcp"] = (307, "", {"Location": f"{other.url}/mcp"})
        host.audit("/mcp", headers={"Authorization": "Bearer abc"})
    assert other.requests == []
    sent = {(path, headers["authorization"]) for _, path, headers, _ in host.requests if headers["authorization"]}
    assert sent == {("/mcp", "Bearer abc")}


def test_a_public_server_cannot_redirect_to_a_private_address(host, monkeypatch):
    monkeypatch.setattr(Web, "is_internal", lambda self: False)
    with Host() as private:
        host.routes["/llms.txt"] = (302, "", {"Location": private.url})
        host.routes[RESOURCE] = {"authorization_servers": [private.url]}
        host.audit()
    assert private.requests == []


def test_tools_that_can_no_longer_be_listed_are_a_regression(host):
    host.routes["POST /mcp"] = endpoint(tools=[tool()], modern=True)
    before = host.audit("/mcp")
    host.routes.clear()
    assert with_baseline(host.audit("/mcp"), before)["baseline"]["regressed"]
