import json
import os
import re
import shlex
import subprocess
from contextlib import contextmanager

import anyio
import pytest
import requests
import yaml

from mcp import Client, StdioServerParameters
from scorecard.base import processes, schema
from scorecard.cli import main
from tests.github.server import GitHub, Runner
from tests.mcp_audit.kit import rules, tool
from tests.support import BIN, ROOT, sc


@pytest.fixture
def lists(tmp_path, monkeypatch):
    """good.json scores 50, and poor.json 10."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "good.json").write_text(json.dumps([tool(readOnlyHint=True)]))
    (tmp_path / "poor.json").write_text(
        json.dumps([tool("<script>delete|`x\n::error::", "", readOnlyHint=False) | {"inputSchema": 1}])
    )
    return tmp_path


@pytest.fixture
def run(lists, capsys, monkeypatch):
    """`sc mcp` in this process, which must keep its own signal handlers and children."""
    monkeypatch.setattr(processes, "adopt_orphans", lambda: None)
    monkeypatch.setattr("signal.signal", lambda *_: None)

    def call(*words):
        try:
            status = main(["mcp", *words])
        except SystemExit as exit:
            status = exit.code
        return status, *capsys.readouterr()

    return call


@pytest.mark.parametrize(
    ("words", "status", "says"),
    [
        ("good.json --min-score 50", 0, "[PASS] Schema validity (10/10)"),
        ("--min-score 51 good.json", 1, "Score: 50/100, grade F"),
        ("good.json --profile quality --min-score 67", 0, "67/100, grade D"),
        ("good.json --json --badge", 0, "[![mcp-scorecard: F](https://img.shields.io/badge/mcp--scorecard-50%2F100%20(F)-red)]"),
        ("good.json --fail-on warning", 0, "mcp.token_cost"),
        ("poor.json --fail-on error", 1, "findings of mcp.invalid_name"),
        ("poor.json --html", 0, "&lt;script&gt;"),
        ("gone.json", 1, "does not exist"),
        ("good.json --baseline gone.json", 1, "cannot read"),
        ("good.json --baseline poor.json", 1, "is not a report"),
        ("good.json -- extra", 1, "takes no arguments"),
        ("--help", 0, "RUNS THE TARGET'S CODE"),
        ("", 2, "give a target"),
        ("good.json poor.json", 2, "give one target"),
        ("good.json --what", 2, "unrecognized"),
        ("good.json --min-score high", 2, "invalid int"),
        ("good.json --timeout nan", 2, "is not from"),
        ("good.json --header nocolon", 2, "cannot be read"),
        ("good.json --env NOT_SET_ANYWHERE", 2, "has no value"),
        ("good.json --fail-on-regression", 2, "needs --baseline"),
        ("compare good.json", 2, "two targets"),
        ("compare poor.json good.json", 0, "| 1 | `good.json` | 100/100 (A) | 50/100 (F) |\n| 2 | `poor.json` |"),
        ("good.json --min-quality 100", 0, "Quality: 100/100, grade A"),
        ("poor.json --min-quality 50", 1, "the quality score, 1, is under 50"),
        ("good.json --min-quality 101", 2, "is not from"),
        ("compare poor.json --min-score 20 good.json", 1, "poor.json: the score, 10, is under 20"),
        ("compare gone.json good.json", 1, "| 2 | `gone.json` | failed |"),
        ("compare good.json poor.json --json", 0, '"subject": "good.json"'),
        ("""call audit --json '{"target": "good.json"}'""", 0, '"totalScore": 50'),
        ("call audit --json '{}'", 1, "arguments are wrong"),
        ("call audit --json {", 1, "needs a tool and its JSON"),
        ("serve --http --host not-loopback", 2, "refusing to listen"),
    ],
)  # fmt: skip
def test_command_line(run, words, status, says):
    code, out, err = run(*shlex.split(words))
    assert (code, says in out + err) == (status, True), out + err


def test_words_after_the_dashes_are_the_server_s(run, server):
    started = server(tools=[tool()])
    status, out, _ = run("--json", "--env", "A=b=c", "--", *started.argv, "--html", "--", "serve")
    schema.validate_report("mcp", json.loads(out))
    assert (status, started.log[0]["argv"], started.log[0]["env"]["A"]) == (0, ["--html", "--", "serve"], "b=c")


def test_a_regression_fails_only_with_the_flag(run, lists):
    (lists / "old.json").write_text(run("good.json", "--json")[1])
    status, out, _ = run("poor.json", "--baseline", "old.json")
    assert status == 0
    assert "from 50 to 10 (-40)" in out
    assert "[BREAKING] `a_get` was removed." in out
    assert run("poor.json", "--baseline", "old.json", "--fail-on-regression", "--badge")[0] == 1
    assert run("good.json", "--baseline", "old.json", "--fail-on-regression", "--profile", "security")[0] == 0


def test_sarif(run):
    results = json.loads(run("poor.json", "--sarif")[1])["runs"][0]["results"]
    assert {"mcp.invalid_name", "mcp.mutation_gating"} <= {result["ruleId"] for result in results}
    assert {result["locations"][0]["physicalLocation"]["artifactLocation"]["uri"] for result in results} == {
        "poor.json"
    }


def test_serve_over_stdio(lists, server):
    started = server(tools=[tool()])
    (lists / "mcp.json").write_text(json.dumps({"servers": {"a": {"command": list(started.argv)}}}))
    refused = [{"target": "", "args": list(started.argv)}, {"target": "mcp.json"}, {"target": started.argv[0]}]

    async def talk():
        async with Client(StdioServerParameters(command=str(BIN / "sc"), args=["mcp", "serve"], cwd=lists)) as client:
            [listed] = (await client.list_tools()).tools
            return listed, [await client.call_tool("audit", one) for one in [{"target": "good.json"}, *refused]]

    listed, (good, *others) = anyio.run(talk)
    assert (listed.annotations.read_only_hint, listed.annotations.destructive_hint) == (False, True)
    summary, _, body = good.content[0].text.partition("\n\n")
    assert (summary, json.loads(body)) == (
        "good.json: quality 100/100 (A), conventions 50/100 (F)",
        good.structured_content,
    )
    assert all(result.is_error and "--allow-commands" in result.content[0].text for result in others)
    assert started.log == []


@contextmanager
def serving(*flags, **env):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen([BIN / "sc", "mcp", "serve", *flags], env=os.environ | env, text=True, **pipes) as process:
        try:
            yield process
        finally:
            process.kill()


def call_of(argv):
    params = {"name": "audit", "arguments": {"target": "", "args": argv}}
    return {"jsonrpc": "2.0", "id": 2, "method": "tools/call", "params": params}


@pytest.mark.parametrize("stop", ["signal", "end of input"])
def test_serve_stops_in_the_middle_of_an_audit(server, stop):
    hung = server(tools=[], on={"tools/list": "time.sleep(99)"})
    hello = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "t", "version": "1"}}
    with serving("--allow-commands") as process:
        for message in (
            {"id": 1, "method": "initialize", "params": hello},
            {"method": "notifications/initialized"},
            call_of(hung.argv),
        ):
            print(json.dumps({"jsonrpc": "2.0", **message}), file=process.stdin, flush=True)
        hung.wait_for("tools/list")
        process.terminate() if stop == "signal" else process.stdin.close()
        assert process.wait(20) == (130 if stop == "signal" else 0)
        assert "Traceback" not in process.stderr.read()
    assert hung.left_running == []


def test_serve_over_http(server):
    with serving("--allow-commands", MCP_SCORECARD_TRANSPORT="http", MCP_SCORECARD_PORT="0") as process:
        home = re.search(r"http://127\.0\.0\.1:\d+", process.stderr.readline())[0]

        def post(body, **headers):
            usual = {"Accept": "application/json, text/event-stream", "Content-Type": "application/json"}
            return requests.post(f"{home}/mcp", data=body, headers=usual | headers, timeout=60)

        body = json.dumps(call_of(server(tools=[tool()]).argv))
        assert post(body, Origin=home).json()["result"]["structuredContent"]["server"]["tools"] == 1
        assert requests.get(f"{home}/health", timeout=60).json()["ok"] is True
        assert requests.get(f"{home}/other", timeout=60).status_code == 404
        assert [post(body, Origin=page).status_code for page in ("https://page.test", "http://localhost:1")] == [
            403
        ] * 2
        assert post(body, Host="rebound.test").status_code == 421
        assert post("{").status_code == 400
        assert post(" " * (2**20 + 1)).status_code == 413
        assert post(body, **{"Content-Encoding": "gzip"}).status_code == 415
        own = json.loads(sc("mcp", f"{home}/mcp", "--json").stdout)
        assert (own["server"]["tools"], rules(own) - {"mcp.slow"}) == (1, set())
        process.terminate()
        assert process.wait(20) == 130


def run_action(workspace, event="pull_request", **inputs):
    """The audit step of mcp/action.yml, as the runner would run it."""
    action = yaml.safe_load((ROOT / "mcp/action.yml").read_text())
    step = action["runs"]["steps"][-1]
    with GitHub() as github:
        runner = Runner(workspace / "runner", github)
        given = {name: spec.get("default", "") for name, spec in action["inputs"].items()} | {"token": github.token}
        values = {f"inputs.{name}": value for name, value in (given | inputs).items()}
        values["steps.install.outputs.sc"] = str(BIN / "sc")
        assert len(values) == len(step["env"])
        env = runner.env(workspace, event) | {name: values[text.strip("${} ")] for name, text in step["env"].items()}
        done = subprocess.run(["bash", "-c", step["run"]], env=os.environ | env, capture_output=True, text=True)
    assert done.stderr == ""
    assert runner.outputs.keys() in (action["outputs"].keys(), set())
    return done, runner, github


def test_the_action_fails_under_80(lists):
    done, runner, github = run_action(lists, target="poor.json")
    assert (done.returncode, runner.outputs) == (1, {"quality": "1", "score": "10", "grade": "F", "passed": "false"})
    assert "10/100 (F)" in runner.summary
    assert "\n::error::" not in done.stdout
    assert not github.comments


def test_the_action_can_gate_on_quality_alone(lists):
    assert [
        run_action(lists, target=name, **{"min-quality": "90"})[0].returncode for name in ("good.json", "poor.json")
    ] == [0, 1]


def test_the_action_with_every_input(lists, server):
    started = server(tools=[tool()])
    inputs = {
        "min-score": "40",
        "upload-sarif": "true",
        "comment": "true",
        "report": "out/mcp.json",
        "env": "A=1\n\nB=2",
    }
    done, runner, github = run_action(lists, args=shlex.join(started.argv), **inputs)
    assert (done.returncode, len(github.comments), len(github.uploads)) == (0, 1, 1)
    assert json.loads((lists / "out/mcp.json").read_text())["totalScore"] == int(runner.outputs["score"])
    assert (started.log[0]["env"]["B"], github.token in str(started.log)) == ("2", False)
    done, _, _ = run_action(lists, target="poor.json", baseline="out/mcp.json", **{"min-score": "0"})
    assert (done.returncode, "regressed" in done.stdout) == (1, True)


def test_the_action_refuses_pull_request_target(lists, server):
    started = server(tools=[])
    done, _, _ = run_action(lists, "pull_request_target", args=shlex.join(started.argv))
    assert (done.returncode, started.log) == (1, [])
