import json
import os
import random
import tomllib

import pytest

from scorecard.agents.register import register
from scorecard.agents.skills import skill
from scorecard.checks.gates import RULES
from scorecard.cli import explain
from tests.support import BIN, sc

ENTRY = {"command": "/a b/é/sc-mcp", "args": []}


@pytest.fixture
def home(tmp_path):
    (tmp_path / "home").mkdir()
    return tmp_path / "home"


def run(home, *args, **env):
    return sc(*args, env={"HOME": str(home), "USERPROFILE": str(home), "PATH": str(BIN), **env})


def is_kept(before, after):
    remaining = iter(after)
    return all(byte in remaining for byte in before)


@pytest.mark.parametrize(
    "text",
    [
        "{}",
        '\ufeff{\r\n\t"n": 1.10e400,\r\n\t"mcpServers": {\r\n\t\t"other": {"command": "é"}\r\n\t}\r\n}',
        '{"projects": {"x": {"mcpServers": {}}}, "note": "\\"mcpServers\\": {"}\n',
        '{ "a" : [1] , "mcpServers" : { } }',
    ],
)
def test_json_keeps_every_byte(tmp_path, text):
    file = tmp_path / "mcp.json"
    file.write_bytes(text.encode())
    file.chmod(0o600)
    assert [register(file, ENTRY["command"]).state for _ in range(2)] == ["added", "current"]
    assert json.loads(file.read_bytes())["mcpServers"]["sc"] == ENTRY
    assert is_kept(text.encode(), file.read_bytes())
    assert file.stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize("seed", range(20))
def test_any_json_object_gains_only_the_entry(tmp_path, seed):
    chance = random.Random(seed)

    def value(depth):
        keys = chance.sample(["mcpServers", "a", "}", '"', "é"], chance.randrange(4))
        return {key: value(depth - 1) if depth else [1, "{"] for key in keys}

    before, file = value(2), tmp_path / "mcp.json"
    file.write_text(json.dumps(before, indent=chance.choice([None, 0, 4])))
    register(file, ENTRY["command"])
    assert json.loads(file.read_bytes()) == before | {"mcpServers": before.get("mcpServers", {}) | {"sc": ENTRY}}


@pytest.mark.parametrize(
    "text",
    [
        "",
        "# mine\r\nmodel = 'x'",
        "[mcp_servers.a]\ncommand = 'a' # why\n[ui]\nx = 1\n",
        "mcp_servers = { a = { command = 'a' } }\n",
    ],
)
def test_toml_keeps_comments(tmp_path, text):
    file = tmp_path / "config.toml"
    file.write_bytes(text.encode())
    assert register(file, "C:\\sc-mcp").state == "added"
    assert tomllib.loads(file.read_text())["mcp_servers"]["sc"] == {"command": "C:\\sc-mcp", "enabled": True}
    assert is_kept(text.encode(), file.read_bytes())


@pytest.mark.parametrize(
    ("data", "state"),
    [
        (b"{,", "failed"),
        (b"[]", "failed"),
        (b'{"mcpServers": 1}', "failed"),
        (b"\xff\xfe{\0", "failed"),
        (b'{"mcpServers": {"sc": {}}}', "kept"),
    ],
)
def test_a_file_that_cannot_take_the_entry_is_left_alone(tmp_path, data, state):
    (tmp_path / "mcp.json").write_bytes(data)
    assert register(tmp_path / "mcp.json", "sc-mcp").state == state
    assert (tmp_path / "mcp.json").read_bytes() == data


def test_setup_does_the_rest_when_one_file_is_broken(home):
    (home / ".claude.json").write_text("{broken")
    done = run(home, "setup")
    assert done.returncode == 2
    assert f"failed    {home / '.claude.json'}" in done.stdout
    assert os.access(json.loads((home / ".cursor/mcp.json").read_text())["mcpServers"]["sc"]["command"], os.X_OK)
    assert len(list(home.glob(".*/skills/scorecard/SKILL.md"))) == 4
    (home / ".claude.json").unlink()
    assert run(home, "setup").stdout.count("current") == 7
    assert tomllib.loads((home / ".codex/config.toml").read_text())["mcp_servers"]["sc"]["command"].endswith("sc-mcp")


def test_setup_follows_a_folder_that_its_agent_moved(home):
    moved = {"CLAUDE_CONFIG_DIR": str(home / "work"), "CODEX_HOME": str(home / "other")}
    run(home, "setup", **moved)
    run(home, "skills", "install", "--agent", "codex", **moved)
    assert "sc" in json.loads((home / "work/.claude.json").read_text())["mcpServers"]
    assert all((home / name / "skills/scorecard/SKILL.md").is_file() for name in ("work", "other"))
    assert not [*home.glob(".claude*"), *home.glob(".codex")]


def test_an_edited_skill_is_kept_until_forced(home):
    file = home / ".kiro/skills/scorecard/SKILL.md"
    assert (run(home, "skills", "install", "--check").returncode, list(home.iterdir())) == (1, [])
    assert run(home, "skills", "install").returncode == 0
    file.write_text("mine")
    assert "kept" in run(home, "skills", "install", "--agent", "kiro").stdout
    assert file.read_text() == "mine"
    run(home, "skills", "install", "--force")
    assert (file.read_bytes(), run(home, "skills", "install", "--check").returncode) == (skill(), 0)


def test_detected_installs_once_and_can_be_refused(home):
    detected = "skills", "install", "--agent", "detected"
    (home / ".claude").mkdir()
    assert "Nothing was installed" in run(home, *detected, SCORECARD_NO_AGENT_SKILLS="1").stdout
    run(home, *detected)
    assert [file.parts[-4] for file in home.glob(".*/skills/scorecard/SKILL.md")] == [".claude"]
    assert "already done" in run(home, *detected).stdout


def test_explain_knows_every_rule(capsys):
    for name in [*(rule.id for rule in RULES), "secrets.github_token", "mcp.slow", "CTX-01", "crap"]:
        explain.run(type("Arguments", (), {"rule": name}))
        assert name in capsys.readouterr().out
    assert "The nearest is test.failed" in sc("explain", "tests.fail").stderr
