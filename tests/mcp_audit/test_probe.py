import json
import os
import signal
import subprocess
import sys

import pytest

from scorecard.base.errors import ScError
from scorecard.mcp_audit.redaction import Redactor
from tests.mcp_audit.kit import rules, scores, tool
from tests.secrets import samples
from tests.support import BIN, sc

TOOLS = [tool("a_get"), tool("a_delete"), tool("Bad Name")]
FULL = {"recommended_first_calls": ["private-payload"], "standard_tools": ["b"]}


@pytest.mark.parametrize(
    ("script", "revision"),
    [
        ({"revision": "2024-11-05"}, "2024-11-05"),
        ({"page": 1}, "2025-11-25"),
        ({"modern": True, "page": 1}, "2026-07-28"),
        ({"modern": True, "start": "time.sleep(1.2)"}, "2026-07-28"),
        ({"replies": {"server/discover": None}}, "2025-11-25"),
        ({"replies": {"server/discover": {"result": {"supportedVersions": ["2025-11-25"]}}}}, "2025-11-25"),
        ({"on": {"server/discover": "sys.exit(1)"}}, "2025-11-25"),
        # Older Python SDKs crash at once, but exit only when a further line wakes their reader.
        ({"on": {"server/discover": "input(); input(); sys.exit(1)"}}, "2025-11-25"),
    ],
)
def test_every_kind_of_server_is_read_whole(server, script, revision):
    started = server(tools=TOOLS, resources=[{}] * 3, **script)
    report = started.audit()
    assert started.methods[0] == "server/discover"
    assert report["server"].items() >= {"protocolVersion": revision, "tools": 3, "resources": 3}.items()
    assert (report["totalScore"], report["target"]["serverName"]) == (30, "demo")


def test_a_server_without_tools(server):
    report = server(resources=[{}]).audit()
    assert (report["totalScore"], rules(report)) == (5, set())


def test_a_request_from_the_server_is_answered(server):
    ask = (
        """print('{"jsonrpc":"2.0","id":3,"method":"ping"}', flush=True); assert json.loads(input())["result"] == {}"""
    )
    assert server(tools=TOOLS, on={"tools/list": ask}).audit()["server"]["tools"] == 3


@pytest.mark.parametrize("start", ["print('Starting up')", "print('Starting up', end='')", "print('{\"level\": 1}')"])
def test_stray_output(server, start):
    assert rules(server(tools=[tool()], start=start).audit()) == {"mcp.stray_output"}


def text(content, **more):
    return {"result": {"content": [{"type": "text", "text": content}], **more}}


@pytest.mark.parametrize(
    ("reply", "score"),
    [
        (text(json.dumps(FULL)), 10),
        (text("", structuredContent=FULL), 10),
        (text(json.dumps(FULL | {"standard_tools": []})), 7),
        (text("{}"), 3),
        (text("prose"), 3),
        (text(json.dumps(FULL), isError=True), 3),
        ({"error": {"code": 1, "message": "private-payload"}}, 3),
    ],
)
def test_manifest(server, reply, score):
    started = server(tools=[tool(), tool("a_agent_manifest", readOnlyHint=True)], replies={"tools/call": reply})
    report = started.audit()
    assert scores(report)["agent_manifest"] == score
    assert [entry["params"]["name"] for entry in started.log if entry.get("method") == "tools/call"] == [
        "a_agent_manifest"
    ]
    assert "private-payload" not in json.dumps(report)


@pytest.mark.parametrize(
    "tools",
    [
        [tool("agent_manifest", destructiveHint=True)],
        [tool("agent_manifest", readOnlyHint=False)],
        [tool("reset_agent_manifest", readOnlyHint=True)],
        [tool("agent_manifest", readOnlyHint=True), tool("agent_manifest", destructiveHint=True)],
    ],
)
def test_a_manifest_that_may_write_is_not_called(server, tools):
    started = server(tools=tools)
    assert scores(started.audit())["agent_manifest"] == 3
    assert "tools/call" not in started.methods


NEW_CURSOR = "script['replies'] = {request['method']: {'result': {'tools': [], 'resources': [{}], 'nextCursor': str(request['id'])}}}"  # noqa: E501
SECOND_FAILS = "if request['params']: script['replies'] = {'tools/list': {'error': {'code': -32601}}}"


@pytest.mark.parametrize(
    ("script", "timeout", "says"),
    [
        ({"start": "import signal; signal.signal(15, signal.SIG_IGN); time.sleep(99)"}, 1, "limit of 1 s"),
        ({"start": "while True: print('x' * 999, file=sys.stderr)"}, 1, "limit of 1 s"),
        ({"start": "sys.exit('no database')"}, 30, "status 1 .*no database"),
        ({"start": "os.close(1); time.sleep(99)"}, 30, "closed its stdout"),
        ({"start": "while True: print('x')"}, 30, "flooded"),
        ({"start": "while True: print('x' * 99999, end='')"}, 30, "flooded"),
        ({"start": """while True: print('{"jsonrpc":"2.0","id":1,"method":"ping"}')"""}, 30, "flooded"),
        ({"start": "print([[]] * 999999, flush=True)"}, 30, "flooded"),
        ({"start": "print('[' * 500000, flush=True)"}, 30, "nested too deeply"),
        ({"on": {"tools/list": "sys.exit(3)"}}, 30, "status 3"),
        ({"on": {"tools/list": NEW_CURSOR}}, 60, "goes on past"),
        ({"replies": {"tools/list": {"result": {"tools": [], "nextCursor": "a"}}}}, 30, "never end"),
        ({"replies": {"tools/list": {"result": {}}}}, 30, "no `tools` array"),
        ({"replies": {"tools/list": {"error": {"code": 1, "message": "log in"}}}}, 30, "log in"),
        ({"page": 1, "on": {"tools/list": SECOND_FAILS}}, 30, "tools/list failed"),
        (
            {"replies": {"initialize": {"error": {"code": -32022, "data": {"supported": ["2031"]}}}}},
            30,
            "only MCP 2031",
        ),
    ],
)
def test_a_broken_server_is_an_error_and_is_ended(server, script, timeout, says):
    started = server(tools=TOOLS, **script)
    with pytest.raises(ScError, match=f"(?s){says}"):
        started.audit(timeout=timeout)
    assert started.left_running == []


TRACEBACK = 'Traceback (most recent call last):\n  File "s.py", line 1\n    raise error\n'
NODE = "throw err;\n^\n\n{}\n    at main (s.js:1)\n" + "  key: 1,\n" * 20 + "}}\n\nNode.js v20.1.0"


@pytest.mark.parametrize(
    ("stderr", "cause", "remedy"),
    [
        (TRACEBACK + "{}", "ZeroDivisionError: division by zero", "Correct that error"),
        (TRACEBACK + "{}", "ModuleNotFoundError: No module named 'mcp'", "install its dependencies"),
        (TRACEBACK + "{}", "ImportError: cannot import name 'Server' from 'mcp'", "versions that it supports"),
        (TRACEBACK + "{}", "KeyError: 'SHOP_URL'", "--env SHOP_URL"),
        (NODE, "TypeError: Cannot read properties of undefined", "Correct that error"),
        (NODE, "Error [ERR_MODULE_NOT_FOUND]: Cannot find package 'zod'", "install its dependencies"),
        ("{}\n\ngoroutine 1 [running]:\nmain.main()\nexit status 2", "panic: nil map", "Correct that error"),
        ("Starting\n{}\nBye", "MAPS_API_KEY environment variable is not set", "--env MAPS_API_KEY"),
        ("{}", "Usage: server FOLDER", "arguments after --"),
    ],
)
def test_a_crash_at_the_start_leads_with_its_own_error(server, stderr, cause, remedy):
    with pytest.raises(ScError) as raised:
        server(start=f"sys.exit({stderr.format(cause)!r})").audit()
    assert raised.value.message.splitlines()[0].endswith(f": {cause}")
    assert remedy in raised.value.fix


def test_endless_resources_are_a_finding(server):
    endless = {"resources/list": {"result": {"resources": [{}], "nextCursor": "a"}}}
    assert rules(server(tools=[tool()], resources=[], replies=endless).audit()) == {"mcp.list_incomplete"}


DETACH = """import subprocess
child = subprocess.Popen([sys.executable, '-c', 'import time; time.sleep(99)'], start_new_session=True)
print(json.dumps({'pid': child.pid}), file=log)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux hands orphans over")
@pytest.mark.parametrize(("then", "status"), [("", 0), ("sys.exit(4)", 1)])
def test_a_detached_child_is_ended(server, then, status):
    started = server(tools=TOOLS, start=DETACH + then)
    assert sc("mcp", "--", *started.argv).returncode == status
    assert started.left_running == []


def test_sigterm_ends_every_server_of_a_comparison(server, tmp_path):
    servers = [server(tools=[], on={"tools/list": "time.sleep(99)"}) for _ in range(2)]
    config = {str(n): {"command": one.argv[0], "args": one.argv[1:]} for n, one in enumerate(servers)}
    (tmp_path / "mcp.json").write_text(json.dumps({"mcpServers": config}))
    with subprocess.Popen([BIN / "sc", "mcp", "compare", tmp_path / "mcp.json"], stderr=subprocess.PIPE) as process:
        for one in servers:  # Neither ever answers, so both are asked only if they run side by side.
            one.wait_for("tools/list")
        process.send_signal(signal.SIGTERM)
        assert process.wait(20) == 130
    assert [one.left_running for one in servers] == [[], []]


def test_the_environment_is_an_allowlist(server, monkeypatch):
    for name, value in {"MY_KEY": "x", "NODE_OPTIONS": "x", "SSH_AUTH_SOCK": "x", "TERM": "() { x; }"}.items():
        monkeypatch.setenv(name, value)
    started = server(tools=[])
    started.audit(env={"GIVEN": "1"})
    env = started.log[0]["env"]
    allowed = {"HOME", "LOGNAME", "PATH", "SHELL", "USER", "LC_CTYPE", "__CF_USER_TEXT_ENCODING"}  # Python adds two.
    if "SCORECARD_ROOT" in os.environ:  # Under our own gate, the recorder follows Python children.
        allowed |= {name for name in env if name.startswith("SCORECARD_")} | {"PYTHONPATH"}
    assert {name: env[name] for name in env.keys() - allowed} == {"MCP_PROBE": "1", "GIVEN": "1"}
    assert env["PATH"] == os.environ["PATH"]


@pytest.mark.parametrize(
    "form",
    [
        '"api_key": "{} and more"', '{{\\"apiKey\\":\\"{}\\"}}', "MY_API_KEY={}", "accessToken: Bearer {}",
        "Customer-Id = {}", "email: {}", "phone=+1 555 0{}", "api_key=a&{}", "http://127.0.0.1/mcp?a=1&key={}", "postgres://me:{}@db/x",
        "run --client-secret {}", "Authorization: Basic {}",
    ],
)  # fmt: skip
def test_redaction(form):
    shown = Redactor().text(form.format("s3cr3t"))
    assert "s3cr3t" not in shown
    assert "[REDACTED]" in shown


def test_a_made_up_credential_does_not_damage_the_report(server):
    report = server(tools=[tool()]).audit(env={"A_KEY": "test", "B_KEY": "warning", "C_KEY": "schema"})
    assert {"smoke_test", "schema_validity"} <= scores(report).keys()


def test_no_secret_reaches_a_report_or_an_error(server):
    token = samples.token()
    leak = f"print('MY_API_KEY=one1 {token} \\x1b[2J', os.environ['DB_PASS'], file=sys.%s)"
    given = {"env": {"DB_PASS": "two222"}}
    report = server(tools=[tool("api_key=three3")], name="x access_token=four4", start=leak % "stdout").audit(**given)
    with pytest.raises(ScError) as raised:
        server(start=leak % "stderr" + "; sys.exit(1)").audit(**given)
    for shown in (str(report), raised.value.message):
        assert "MY_API_KEY=[REDACTED]" in shown
        assert [secret for secret in ("one1", "two222", "three3", "four4", token, "\x1b") if secret in shown] == []
