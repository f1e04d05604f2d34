"""sc-mcp through the official client."""

import json
import os
import subprocess
import sys

import anyio
import pytest

from mcp import Client, StdioServerParameters
from scorecard.agents.catalog import TOOLS
from scorecard.base.fingerprint import fingerprint
from tests.support import BIN, sc

PROJECT = {
    "pyproject.toml": "[tool.pytest.ini_options]\npythonpath = ['.']\n",
    "app.py": "def one():\n    return 1\n",
    "json.py": "raise SystemExit('the project shadows the standard library')\n",
    "test_app.py": "import app\n\ndef test_one():\n    assert app.one() == 1\n",
}
PLAIN = {name: text for name, text in PROJECT.items() if name != "json.py"}


def talk(repo, conversation, mode="auto"):
    env = os.environ | {"PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}", "VIRTUAL_ENV": sys.prefix}

    async def main():
        server = StdioServerParameters(command=str(BIN / "sc-mcp"), cwd=repo.root, env=env)
        with anyio.fail_after(200):
            async with Client(server, mode=mode) as client:
                await conversation(client)

    anyio.run(main)


async def data(client, tool, **arguments):
    result = await client.call_tool(tool, arguments)
    assert not result.is_error, result.content
    return result.structured_content


@pytest.mark.parametrize(("mode", "revision"), [("legacy", "2025-11-25"), ("auto", "2026-07-28")])
def test_an_agents_loop(repo, mode, revision):
    repo.commit(PLAIN)
    repo.write({"app.py": "def one():\n    return 2\n"})
    progress = []

    async def heard(seconds, total, message):
        progress.append((seconds, message))

    async def conversation(client):
        assert client.protocol_version == revision
        result = await client.call_tool("analyze_diff", {"base": "HEAD"}, progress_callback=heard)
        report = result.structured_content
        assert json.loads(result.content[0].text) == report
        assert (report["verdict"], report["findings"][0]["id"]) == ("fail", "test:test_app.py:test_one")
        assert result.content[0].text.startswith('{"next":"Fix tests, then call again. Start at test_app.py:4."')
        assert len(result.content[0].text) < 1300
        full = await data(client, "analyze_diff", base="HEAD", full=True)
        assert {"scores", "metrics", "crap", "pack"} <= full.keys() - report.keys()
        assert report["findings"][0]["status"] == "new"
        assert "excerpt" in (await data(client, "explain", finding_id="test:test_app.py:test_one"))["finding"]
        repo.write({"app.py": "def one():\n    return 2 - 1\n"})
        assert (await data(client, "rerun_gate", gate="tests"))["pass"]
        assert (await client.call_tool("list_findings", {"scorecard_id": report["id"]})).is_error

    talk(repo, conversation, mode)
    assert progress == sorted(progress) and any("tests" in message for _, message in progress)


def test_weakening_fails_until_a_reason_is_given_in_a_repository_of_one_commit(repo):
    repo.commit(PLAIN)

    async def conversation(client):
        report = await data(client, "analyze_diff")
        assert (report["verdict"], report["scope"]["mode"], report["tests"]["selected"]) == ("pass", "tree", 1)
        repo.write({name: PLAIN[name].replace("1", "2") for name in ("app.py", "test_app.py")})
        report = await data(client, "analyze_diff", reason="A reason given in advance covers nothing.")
        assert (report["verdict"], '"reason"' in report["next"]) == ("fail", True)
        assert not (await data(client, "rerun_gate", gate="weakening"))["pass"]
        report = await data(client, "analyze_diff", reason="The task is to return two.")
        assert report["verdict"] == "pass" and "The task is to return two.\n- test_app.py" in report["next"]

    talk(repo, conversation)


def test_fix_writes_what_is_safe_and_lists_the_rest(repo):
    repo.commit({"pyproject.toml": "[tool.ruff]\n", "app.py": ""})
    repo.write({"app.py": "import os\n\nmissing()\n"})

    async def conversation(client):
        assert "-import os" in (await data(client, "fix", dry_run=True))["patch"]
        answer = await data(client, "fix")
        assert (answer["fixed"], [row["message"][:4] for row in answer["findings"]]) == (["app.py"], ["F821"])
        assert "import os" not in (repo.root / "app.py").read_text()

    talk(repo, conversation)


def test_an_address_in_a_failure_is_no_part_of_its_fingerprint():
    one, other = (fingerprint("test.failed", "t.py", "t", f"<A object at 0x7f3a{n}c0>") for n in ("12", "ab"))
    assert one == other


def test_pages_baseline_and_wrong_calls(repo):
    repo.commit({"pyproject.toml": "[tool.ruff]\n", "app.py": "".join(f"import m{number}\n" for number in range(30))})

    async def conversation(client):
        report = await data(client, "analyze_paths", paths=["app.py"])
        rest = await client.call_tool("list_findings", json.loads(report["more"].partition("with ")[2]))
        ids = [row["id"] for row in report["findings"] + json.loads(rest.content[0].text)]
        assert (len(report["findings"]), len(set(ids))) == (20, report["findings_total"])
        assert "no tests" in str(await data(client, "doctor"))
        assert (await client.call_tool("compare_to_baseline")).is_error
        repo.sc("analyze", "--write-baseline")
        repo.write({"app.py": "import os\n"})
        compared = await data(client, "compare_to_baseline")
        assert (compared["gates_failing_on_new_findings"], compared["resolved_findings"]) == (["lint"], 60)
        assert (await data(client, "grade_harness"))["failed_checks"]
        first = (await data(client, "sc_agent_manifest"))["recommended_first_calls"]
        assert first == ["analyze_diff", "compare_to_baseline"]
        listed = (await client.list_resources()).resources
        texts = [(await client.read_resource(each.uri)).contents[0].text for each in listed]
        assert ["analyze_diff" in texts[0], "test.failed" in json.loads(texts[1]), "$schema" in texts[2]] == [True] * 3
        repo.git("add", "app.py")
        assert (await data(client, "analyze_diff", staged=True))["scope"]["staged"]
        wrong = [("analyze_diff", {"base": "none"}), ("analyze_paths", {"paths": "a"}), ("explain", {}), ("other", {})]
        assert all([(await client.call_tool(*call)).is_error for call in wrong])

    talk(repo, conversation)


def is_alive(pid):
    state = subprocess.run(["ps", "-o", "stat=", "-p", pid], capture_output=True, text=True).stdout.strip()
    return state[:1] not in ("", "Z")


def test_cancelling_ends_the_tests_and_their_children(repo, tmp_path):
    pids = tmp_path / "pids"
    hang = (
        "import os, subprocess, time\n\ndef test_hang():\n    child = subprocess.Popen(['sleep', '300'])\n"
        f"    open('{pids}.new', 'w').write(f'{{os.getpid()}} {{child.pid}}')\n"
        f"    os.rename('{pids}.new', '{pids}')\n    time.sleep(300)\n"
    )
    repo.commit(PLAIN | {"test_hang.py": hang})

    async def conversation(client):
        async with anyio.create_task_group() as group:
            group.start_soon(client.call_tool, "rerun_gate", {"gate": "tests"})
            while not pids.exists():
                await anyio.sleep(0.05)
            group.cancel_scope.cancel()
        with anyio.fail_after(30):
            while any(map(is_alive, pids.read_text().split())):
                await anyio.sleep(0.05)
        assert (await data(client, "rerun_gate", gate="secrets"))["pass"]

    talk(repo, conversation)


def test_the_oldest_revision_with_headers_in_a_project_that_shadows_our_modules(repo):
    repo.commit(PROJECT)
    hello = {"protocolVersion": "2024-11-05", "capabilities": {}, "clientInfo": {"name": "é", "version": "1"}}
    call = {"name": "rerun_gate", "arguments": {"gate": "secrets"}}
    answers = []
    with subprocess.Popen([BIN / "sc-mcp"], cwd=repo.root, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as server:
        for message in [
            {"id": 1, "method": "initialize", "params": hello},
            {"method": "notifications/initialized"},
            {"id": 2, "method": "tools/call", "params": call},
        ]:
            body = json.dumps({"jsonrpc": "2.0", **message}, indent=1, ensure_ascii=False).encode()
            server.stdin.write(b"Content-Length: %d\r\nContent-Type: application/json\r\n\r\n%b" % (len(body), body))
            server.stdin.flush()
            if "id" in message:
                length = int(server.stdout.readline().removeprefix(b"Content-Length:"))
                assert server.stdout.readline() == b"\r\n"
                answers.append(json.loads(server.stdout.read(length))["result"])
    assert (answers[0]["protocolVersion"], server.returncode) == ("2024-11-05", 0)
    assert json.loads(answers[1]["content"][0]["text"])["pass"]


def test_our_own_audit_finds_no_fault(repo):
    done = sc("mcp", "--json", "--fail-on", "warning", "--", BIN / "sc-mcp", cwd=repo.root)
    report = json.loads(done.stdout)
    # How long it takes to start depends on the machine.
    assert {f["rule"] for f in report["findings"] if f["severity"] != "info"} <= {"mcp.slow"}
    assert all(name in done.stdout for name in TOOLS)


def test_without_the_sdk_it_says_how_to_get_it():
    code = "import sys; sys.modules['mcp'] = None; from scorecard.agents.server import main; sys.exit(main())"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert (done.returncode, "scorecard-gate[mcp]" in done.stderr) == (2, True)
