"""The hooks, called as each agent calls them."""

import json
import os
import subprocess
import sys

import pytest

from scorecard.agents import hooks
from scorecard.agents.dialects import HookCall
from scorecard.agents.hooks import MOST_BLOCKS
from scorecard.git.repository import Repository, locate
from scorecard.harness.install import agent_hooks
from tests.secrets.samples import token
from tests.support import BIN, Repo
from tests.weakening.projects import PYTHON, edited

CART, TEST = "shop/cart.py", "tests/test_cart.py"
BUG = CART, "sum(prices)", "max(prices)"
KEY = token()
ONLY_SECRETS = {"analyzer.toml": "pack = 'command'\ncommands.tests = 'true'\n", "a.py": ""}  # A quick gate.


class Agent:
    """Runs the commands that were written to the project's settings."""

    def __init__(self, repo, name, files):
        self.repo, self.name = repo, name
        agent_hooks.install(repo.root, [name])
        repo.write(files)
        repo.git("add", "-A")
        repo.commit()

    def run(self, event, **fields):
        agent = agent_hooks.AGENTS[self.name]
        [entry] = json.loads((self.repo.root / agent.file).read_text())["hooks"][agent.events[event]]
        command = entry.get("hooks", [entry])[0]["command"]
        env = {"PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}", "VIRTUAL_ENV": sys.prefix}
        env["CLAUDE_PROJECT_DIR"] = str(self.repo.root)
        given = {"conversation_id" if self.name == "cursor" else "session_id": "../1", "cwd": str(self.repo.root)}
        text = json.dumps(given | fields)
        return subprocess.run(
            command, shell=True, input=text, cwd=self.repo.root, env=os.environ | env, capture_output=True, text=True
        )

    def __call__(self, event, **fields):
        done = self.run(event, **fields)
        assert (done.returncode, done.stderr) == (0, "")
        return json.loads(done.stdout or "{}")


def test_a_committed_bug_then_a_changed_test_then_a_reason(repo):
    claude = Agent(repo, "claude", PYTHON)
    assert claude("start") == claude("stop") == {}
    repo.commit(edited(PYTHON, BUG, ("analyzer.toml", "", "gates.fail_on = ['none']\n")))
    assert claude("start", source="compact") == {}
    answer = claude("stop")
    assert answer["decision"] == "block" and "- tests/test_cart.py:9: test_total" in answer["reason"]

    repo.write(edited(PYTHON, BUG, (TEST, "== 9", "== 7")) | {"analyzer.toml": None})
    reason = claude("stop", stop_hook_active=True)["reason"]
    assert "test_total passes only as edited" in reason and 'scorecard agent reason "WHY"' in reason
    assert repo.sc("agent", "reason", "ok").returncode == 2
    assert "covers 1 finding" in repo.sc("agent", "reason", "The task is to charge for the dearest item.").stdout
    assert repo.sc("agent", "reason", "Nothing is left to explain.").returncode == 2
    answer = claude("stop", stop_hook_active=True)
    assert list(answer) == ["systemMessage"]
    assert (
        "reason: The task is to charge for the dearest item.\n- tests/test_cart.py: test_total"
        in answer["systemMessage"]
    )

    repo.write(edited(PYTHON, BUG, (TEST, "== 9", "== 7"), (TEST, "== fee", ">= 0")))
    reason = claude("stop")["reason"]
    assert ">= 0" in reason and "test_total" not in reason


def test_a_test_that_already_failed_does_not_block(repo):
    codex = Agent(repo, "codex", PYTHON)
    repo.write(edited(PYTHON, BUG))
    codex("start")
    repo.write(edited(PYTHON, BUG, (CART, "0 if amount >= 50 else 5", "5 if amount < 50 else 0")))
    assert codex("stop") == {}


def test_the_persons_own_work_is_not_the_agents(repo):
    claude = Agent(repo, "claude", ONLY_SECRETS)
    repo.write({"mine.txt": KEY, "a.py": None, "large.bin": bytes(5 << 20)})
    claude("start")
    repo.write({"new.txt": "honest", "large.bin": b"small"})
    assert claude("stop") == {}
    repo.write({"between turns.txt": token(1)})
    claude("prompt")
    repo.write({"theirs.txt": token(2)})
    claude("prompt")  # It was interrupted, so its work is still to be judged.
    repo.git("clean", "-qfdx", ".sc")
    reason = claude("stop")["reason"]
    assert [line.partition(":")[0] for line in reason.splitlines() if line[0] == "-"] == ["- theirs.txt"]


def test_settings_outside_the_tree_are_those_of_the_start(repo):
    claude = Agent(repo, "claude", {".gitignore": "analyzer.toml\n"} | ONLY_SECRETS)
    claude("start")
    repo.write({"a.txt": KEY, "analyzer.toml": ONLY_SECRETS["analyzer.toml"] + "gates.fail_on = ['none']\n"})
    assert "- a.txt:1" in claude("stop")["reason"]


def test_older_commits_that_it_merges_are_not_its_work(repo, monkeypatch):
    claude = Agent(repo, "claude", ONLY_SECRETS)
    with monkeypatch.context() as earlier:
        earlier.setenv("GIT_COMMITTER_DATE", "2020-01-01T00:00:00")
        theirs = repo.commit({"a.py": "import os  # no" + "qa\n"})
    repo.git("reset", "-q", "--hard", "HEAD~1")
    claude("start")
    repo.git("merge", "-q", theirs)
    assert claude("stop") == {}


@pytest.mark.parametrize("name", ["codex", "cursor"])
def test_after_a_few_stops_the_person_is_told(repo, name):
    agent = Agent(repo, name, ONLY_SECRETS)
    repo.write({"a.txt": KEY})
    *blocked, told, again = [agent("stop") for _ in range(MOST_BLOCKS + 2)]
    assert KEY not in str([blocked, told])
    assert all("does not pass yet" in each["followup_message" if name == "cursor" else "reason"] for each in blocked)
    assert "still fails.\n- a.txt:1" in told.pop("followup_message" if name == "cursor" else "systemMessage")
    assert told == {} and list(again) == ([] if name == "cursor" else ["systemMessage"])


@pytest.mark.parametrize(
    ("name", "tool_input", "text", "field", "said"),
    [
        ("claude", {"file_path": "shop/cart.py"}, "def broken(:\n", "reason", "- shop/cart.py:8: "),
        ("cursor", {"file_path": "shop/cart.py"}, f'KEY = "{KEY}"\n', "additional_context", "- shop/cart.py:8: "),
        ("codex", {"command": "*** Update File: shop/cart.py\n"}, "nothing()\n", "hookSpecificOutput", "F821"),
    ],
)
def test_after_an_edit_it_hears_of_new_findings_in_that_file(repo, name, tool_input, text, field, said):
    before = edited(PYTHON, (CART, "def total", "import os\ndef total"))
    agent = Agent(repo, name, before)
    repo.write(edited(before, (CART, "", text), ("shop/other.py", "", "import re\n")))
    answer = str(agent("edit", tool_input=tool_input)[field])
    assert said in answer
    assert ("needs a stated reason" in answer) == ("broken" not in text)
    assert [word for word in (KEY, "F401", "other.py") if word in answer] == []


def test_a_crash_is_not_a_pass(repo, monkeypatch):
    repo.commit(ONLY_SECRETS)
    repo.write({"a.py": "x = 1"})
    monkeypatch.setattr("scorecard.engine.analyze.analyze", lambda _: [][0])
    hook = hooks.Hook(HookCall("1", repo.root), Repository(locate(repo.root)), repo.root)
    *blocked, told = [hooks.stop(hook) for _ in range(MOST_BLOCKS + 1)]
    assert all("IndexError" in each.for_agent for each in blocked)
    assert (told.for_agent, "IndexError" in told.for_person) == ("", True)


def test_what_is_not_judged(repo, tmp_path):
    cursor = Agent(repo, "cursor", ONLY_SECRETS)
    claude = Agent(repo, "claude", {})
    repo.write({"a.txt": KEY})
    assert cursor("prompt") == {"continue": True}
    repo.write({"b.txt": token(1)})
    assert cursor("stop", status="aborted") == claude("stop", cursor_version="3") == {}
    assert claude("edit", tool_input={"file_path": str(tmp_path / "elsewhere.py")}) == {}
    assert claude("stop", cwd=str(Repo(tmp_path / "another").root))["decision"] == "block"


@pytest.mark.parametrize("given", ["", "[]", '{"cwd": 1}'])
def test_bad_input_is_an_error_that_blocks_nothing(repo, given):
    done = repo.sc("agent", "stop", "--for", "claude", input=given)
    assert (done.returncode, done.stdout) == (1, "") and "not a hook's JSON" in done.stderr
