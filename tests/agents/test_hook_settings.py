"""What `sc init --agents` writes."""

import json

import pytest

from scorecard.base.errors import ScError
from scorecard.harness.install.agent_hooks import AGENTS, chosen, install, with_hooks

THEIRS = '\ufeff{\r\n\t"model": "é",\r\n\t"hooks": {"Stop": [{"hooks": [{"command": "mine"}]}], "stop": []}\r\n}\r\n'


def test_each_agent_gets_its_own_format():
    claude, cursor, codex = (json.loads(with_hooks(name, b"")) for name in ("claude", "cursor", "codex"))
    events = ["SessionStart", "UserPromptSubmit", "PostToolUse", "Stop", "SessionEnd"]
    assert list(claude["hooks"]) == list(codex["hooks"]) == events
    assert claude["hooks"]["Stop"] == [
        {"hooks": [{"type": "command", "command": "scorecard agent stop --for claude", "timeout": 1800}]}
    ]
    assert codex["hooks"]["PostToolUse"][0]["matcher"] == "apply_patch"
    assert (cursor["version"], list(cursor["hooks"])) == (
        1,
        ["sessionStart", "beforeSubmitPrompt", "postToolUse", "stop", "sessionEnd"],
    )
    assert cursor["hooks"]["stop"] == [{"command": "scorecard agent stop --for cursor", "timeout": 1800}]


@pytest.mark.parametrize("name", AGENTS)
def test_all_that_was_there_stays_and_a_second_run_adds_nothing(name):
    after = with_hooks(name, THEIRS.encode())
    remaining = iter(after.decode())
    assert all(character in remaining for character in THEIRS)
    assert {"hooks": [{"command": "mine"}]} in json.loads(after)["hooks"]["Stop"]
    assert after.count(b"\n") == after.count(b"\r\n")
    launched = after.replace(b"scorecard agent", b"uv run sc agent")
    assert (with_hooks(name, after), with_hooks(name, launched)) == (after, launched)


def test_each_folder_gets_hooks_of_its_own():
    both = json.loads(with_hooks("cursor", with_hooks("cursor", b"", "my api/")))
    assert [each["command"].partition("cursor")[2] for each in both["hooks"]["stop"]] == ["", " --folder './my api/'"]


@pytest.mark.parametrize("text", [b"{", b"[]", b'{"hooks": []}', b'{"hooks": {"Stop": {}}}', b"\xff\xfe{\0}\0"])
def test_a_file_that_cannot_be_read_stops_all_writing(tmp_path, text):
    (tmp_path / ".codex").mkdir()
    (tmp_path / ".codex/hooks.json").write_bytes(text)
    with pytest.raises(ScError, match=r"\.codex/hooks\.json is not JSON"):
        install(tmp_path, ["claude", "codex"])
    assert [path.read_bytes() for path in tmp_path.rglob("*.json")] == [text]


def test_the_list_of_agents():
    assert chosen("Claude, codex,claude") == ["claude", "codex"]
    with pytest.raises(ScError, match="'copilot'"):
        chosen("claude,copilot")
