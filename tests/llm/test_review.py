"""The review against a scripted model on loopback."""

import json
import os
import random
import string
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from scorecard.engine.analyze import Request, analyze
from scorecard.engine.verdict import exit_status
from scorecard.llm import reviewer

TOKEN = "ghp" + "_" + "".join(random.Random(1).choices(string.ascii_letters + string.digits, k=36))
GAP = '{"gaps": [{"item": "tax", "detail": "app.py has none"}], "notes": ["fine otherwise"]}'


def says(content, **more):
    return 200, {}, json.dumps({"choices": [{"message": {"content": content, **more}}]})


def calls(*pairs):
    listed = [{"id": str(n), "function": {"name": name, "arguments": given}} for n, (name, given) in enumerate(pairs)]
    return says(None, tool_calls=listed)


@pytest.fixture
def model():
    release = threading.Event()

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            if self.path == "/api/chat" and not server.is_ollama:
                self.rfile.read(int(self.headers["Content-Length"]))
                self.send_error(404)
                return
            server.asked.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            server.keys.append(self.headers["Authorization"])
            if (reply := server.script.pop(0)) is None:
                release.wait()
                return
            self.send_response(reply[0])
            for header in reply[1].items():
                self.send_header(*header)
            self.end_headers()
            self.wfile.write(reply[2].encode())

        def log_message(self, *args):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.asked, server.keys, server.url = [], [], f"http://127.0.0.1:{server.server_port}/v1"
        server.is_ollama = False
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        release.set()
        server.shutdown()


@pytest.fixture
def review(repo, model, monkeypatch):
    for name in ("LLM_API_KEY", "XAI_API_KEY", "OPENROUTER_API_KEY"):
        monkeypatch.delenv(name, raising=False)
    repo.commit({"pyproject.toml": "", "app.py": "def total():\n    return 1\n", ".env": "PIN=hush-hush\n"})

    def run(*script, settings="", **flags):
        model.script = list(script)
        repo.write({"analyzer.toml": f"[llm]\nendpoint = '{model.url}'\nbase_url = '{model.url}'\n{settings}"})
        flags = {"llm": "on", "intent": "add tax", "only": "sca", "diff": "HEAD"} | flags
        report = analyze(Request(str(repo.root), reviewer=reviewer, **flags))
        assert exit_status(report) == 0
        return report

    return run


def test_a_prompt_that_ollama_would_cut_asks_for_a_larger_context(repo, model, review):
    repo.commit({"long.py": "# An explanation.\n" * 600})
    model.is_ollama = True
    script = calls(("get_file", '{"path": "long.py"}')), (200, {}, json.dumps({"message": {"content": GAP}}))
    assert [each["rule"] for each in review(*script)["findings"]] == ["spec.llm_gap"]
    short, long = model.asked
    assert ("options" in short, long["options"]["num_ctx"], long["truncate"]) == (False, 8192, False)
    assert long["messages"][2]["tool_calls"][0]["function"]["arguments"] == {"path": "long.py"}
    model.is_ollama = False
    assert [each["rule"] for each in review(script[0], says(GAP))["findings"]] == ["spec.llm_gap"]


def test_tools_show_only_tracked_files_without_their_secrets(repo, model, review):
    (repo.root.parent / "outside.txt").write_text("hush-hush")
    (repo.root / "link.txt").symlink_to(repo.root.parent / "outside.txt")
    repo.git("add", "link.txt")
    repo.stage({"app.py": f"def total():\n    return '{TOKEN}'\n", "SPEC.md": f"# Tax\nUse {TOKEN}\n# Other\n"})
    repo.write({"untracked.py": "total('hush-hush')\n"})
    refused = ["../outside.txt", str(repo.root.parent / "outside.txt"), "link.txt", "untracked.py", ".env", ".git/HEAD"]
    asked = [("get_file", json.dumps({"path": path})) for path in refused]
    asked += [
        ("get_span", {"path": "app.py", "start_line": 2, "end_line": 2}),
        ("callers_of", '{"symbol": "app.total"}'),
    ]
    asked += [
        ("spec_section", '{"heading": "tax"}'),
        ("tests_covering", '{"symbol": "total"}'),
        ("get_file", "{"),
        ("rm", "{}"),
    ]
    report = review(calls(*asked), says(GAP), spec="SPEC.md", intent=f"use {TOKEN}")
    answers = [message["content"] for message in model.asked[1]["messages"] if message["role"] == "tool"]
    assert all(answer.startswith("error") for answer in answers[:6] + answers[10:])
    assert answers[6:10] == [
        "2:     return '[redacted]'",
        "app.py:1: def total():",
        "# Tax\nUse [redacted]\n",
        "nothing names it",
    ]
    assert not any(secret in json.dumps([model.asked, report]) for secret in (TOKEN, "hush-hush"))
    assert (report["llm"]["verdict"], report["llm"]["rounds"], report["spec"]["gaps"][0]["name"]) == (
        "gaps found",
        2,
        "tax",
    )
    assert "spec:llm:tax" in [finding["id"] for finding in report["findings"]]


@pytest.mark.parametrize(
    ("script", "settings", "outcome"),
    [
        ([says("So {x} }: ```json\n" + GAP + "``` {", tool_calls=[])], "", "gaps found"),
        ([says("no JSON"), says('{"gaps": []}')], "", "no gaps"),
        ([says("no JSON"), says("{")], "", "JSON form"),
        ([(429, {"Retry-After": "0"}, ""), says(GAP)], "", "gaps found"),
        ([(429, {"Retry-After": "0"}, "slow down")] * 3, "", "429: slow down"),
        ([(400, {}, "no tools"), says(GAP)], "", "gaps found"),
        ([(307, {"Location": "/elsewhere"}, "")], "", "answered 307"),
        ([(200, {}, "<html>")], "", "not a chat completion"),
        ([None], "timeout_seconds = 1.5", "in time"),
        ([calls(("get_file", "{}")), says(GAP)], "max_tool_rounds = 1", "gaps found"),
        ([], "backend = 'openai-compatible'", "OPENROUTER_API_KEY is not set"),
    ],
)
def test_what_a_model_may_do(model, review, script, settings, outcome):
    section = review(*script, settings=settings)["llm"]
    assert outcome in (section.get("verdict") or section["reason"])
    assert len(model.asked) == len(script)


def test_a_reasoning_model_gets_its_own_parameters_and_its_thoughts_back(model, review):
    limit = (400, {}, "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead.")
    warmth = (400, {}, "Unsupported value: 'temperature' does not support 0")
    thought = says(None, tool_calls=[{"id": "1", "function": {"name": "get_file"}}], reasoning_details=[{"data": "x"}])
    assert review(limit, warmth, thought, says(GAP))["llm"]["verdict"] == "gaps found"
    assert model.asked[-1].keys() == {"model", "messages", "tools", "max_completion_tokens"}
    assert model.asked[-1]["messages"][2]["reasoning_details"] == [{"data": "x"}]


def test_a_key_goes_only_where_it_was_meant_to(model, review, monkeypatch):
    monkeypatch.setenv("XAI_API_KEY", "one")
    monkeypatch.setenv("OPENROUTER_API_KEY", "two")
    review(says(GAP))
    review(says(GAP), settings="backend = 'openai-compatible'")
    unasked = review(settings="backend = 'openai-compatible'\nenabled = true", llm=None, only=None)
    assert model.keys == [None, "Bearer two"]
    assert unasked["llm"]["status"] == "skipped"


def test_cursor_works_in_a_masked_copy(repo, review, tmp_path, monkeypatch):
    program = tmp_path / "bin" / "cursor-agent"
    program.parent.mkdir()
    program.write_text(
        f"#!{sys.executable}\nimport json, os, sys\nos.chdir(sys.argv[sys.argv.index('--workspace') + 1])\n"
        "notes = [' '.join(sorted(os.listdir())), str('ghp_' in open('app.py').read()), sys.argv[3]]\n"
        "assert '--model' not in sys.argv\n"
        "print(json.dumps({'result': json.dumps({'gaps': [], 'notes': notes})}))\n"
    )
    program.chmod(0o755)
    monkeypatch.setenv("PATH", f"{program.parent}{os.pathsep}{os.environ['PATH']}")
    repo.stage({"app.py": f"KEY = '{TOKEN}'\n", ".cursor/hooks.json": "{}"})
    assert review(settings="backend = 'cursor'")["llm"]["notes"] == [".scorecard-review.md app.py", "False", "ask"]
