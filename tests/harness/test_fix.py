"""`sc harness --fix`."""

import json
import os
import subprocess

import pytest

from scorecard.base.errors import ScError
from scorecard.harness import fix
from scorecard.harness.report import grade
from tests.harness.trees import GUIDE, claude_hooks, passed, token
from tests.support import BIN, need

PROJECT = {"CLAUDE.md": GUIDE, "pyproject.toml": '[project]\nname = "a"\n', "a.py": "A = 1\n"}
SETTINGS = ".claude/settings.json"


def fixed(repo, files):
    repo.write(files)
    plan = fix.plan(grade(repo.root))
    fix.apply(repo.root, plan.edits)
    return plan


def test_it_previews_then_writes_once(repo):
    repo.commit(PROJECT)
    before = passed(grade(repo.root))
    preview = repo.sc("harness", "--fix", "--dry-run").stdout
    assert ("+.env.*" in preview, repo.git("status", "--porcelain")) == (True, "")
    result = repo.sc("harness", "--fix", "--json", stdin=subprocess.DEVNULL)
    assert result.stderr.index("+++ .gitignore") < result.stderr.index("Wrote .gitignore")
    gained = {"HYG-01", "HYG-02", "CI-04", "HKS-01", "HKS-02", "HKS-04", "HKS-05"}
    assert passed(json.loads(result.stdout)) - before == gained
    assert fix.plan(grade(repo.root)) == ([], [])


@pytest.mark.parametrize(("answer", "written"), [(b"\n", False), (b"y\n", True)])
def test_it_asks_at_a_terminal_whose_output_is_piped(repo, answer, written):
    ours, theirs = pytest.importorskip("pty").openpty()
    os.write(ours, answer)
    command = [BIN / "sc", "harness", "--fix"]
    subprocess.run(command, cwd=repo.root, stdin=theirs, stderr=theirs, stdout=subprocess.PIPE, check=True)
    os.close(theirs)
    shown = b""
    while b"[y/N]" not in shown:
        shown += os.read(ours, 4096)
    os.close(ours)
    assert (b"+.env.*" in shown, (repo.root / ".gitignore").exists()) == (True, written)


def test_ignore_rules_are_added_after_the_users_and_keep_their_exceptions(repo):
    mine = b"\xef\xbb\xbf# caf\xe9\r\n.env\r\n!.env.test"
    fixed(repo, {".gitignore": mine, ".env.production": "A=1", ".env.test": "A=1", ".env.sample": "A="})
    assert (
        repo.root / ".gitignore"
    ).read_bytes() == mine + b"\r\n.env.*\r\n!.env.example\r\n!.env.sample\r\n!.env.test\r\n"
    assert repo.git("ls-files", "--others", "--exclude-standard").split() == [".env.sample", ".env.test", ".gitignore"]


@pytest.mark.parametrize(
    "text",
    [
        "{}",
        '\ufeff{\r\n\t"env": {"hooks": {}, "A": "é"}\r\n}\r\n',
        claude_hooks(PreToolUse="guard"),
        claude_hooks(Stop="true"),
        json.dumps({"env": {"A": token()}, "hooks": {"Stop": []}}, indent=4),
    ],
    ids=["empty", "Windows", "other event", "same event", "with a token"],
)
def test_the_agent_hook_only_adds(repo, text):
    fixed(repo, PROJECT | {SETTINGS: text})
    after = iter((repo.root / SETTINGS).read_bytes().decode())
    assert all(character in after for character in text)
    assert "HKS-04" in passed(grade(repo.root))


def test_the_preview_shows_no_credential(repo):
    repo.write(PROJECT | {SETTINGS: json.dumps({"env": {"A": token()}})})
    output = repo.sc("harness", "--fix", "--dry-run").stdout
    assert (f"+++ {SETTINGS}" in output, token() in output) == (True, False)


@pytest.mark.parametrize(
    ("files", "untouched"),
    [
        (PROJECT | {SETTINGS: "{"}, SETTINGS),
        (PROJECT | {SETTINGS: '{"hooks": []}'}, SETTINGS),
        (PROJECT | {SETTINGS: '{"disableAllHooks": true}'}, SETTINGS),
        (PROJECT | {".pre-commit-config.yaml": "repos: ["}, ".pre-commit-config.yaml"),
        (PROJECT | {".husky/pre-commit": ""}, ".pre-commit-config.yaml"),
        ({"CLAUDE.md": GUIDE}, SETTINGS),
        ({"go.mod": "module a\n", ".codex/config.toml": "features.hooks = false\n"}, ".codex/hooks.json"),
        ({"AGENTS.md": GUIDE, "go.mod": "module a\n"}, SETTINGS),
    ],
)
def test_what_does_not_suit_is_left_and_explained(repo, files, untouched):
    plan = fixed(repo, files)
    assert untouched not in [edit.path for edit in plan.edits]
    assert plan.skipped


def test_it_writes_through_no_link_and_over_no_later_edit(repo):
    repo.write({"notes.txt": "mine\n"})
    (repo.root / ".gitignore").symlink_to("notes.txt")
    assert fixed(repo, {}).edits == []
    (repo.root / ".gitignore").unlink()
    plan = fix.plan(grade(repo.root))
    repo.write({".gitignore": "mine\n"})
    with pytest.raises(ScError, match="changed after the preview"):
        fix.apply(repo.root, plan.edits)


def test_the_agent_hook_runs_the_gate(repo):
    def stop(again):
        env = os.environ | {"PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}"}
        event = json.dumps({"stop_hook_active": again})
        command = [need("sh"), "-c", fix.STOP_HOOK]
        return subprocess.run(command, input=event, cwd=repo.root, env=env, capture_output=True, text=True)

    repo.commit(PROJECT)
    assert stop(False).returncode == 0
    repo.write({"a.py": f"A = '{token()}'\n"})
    blocked = stop(False)
    assert (blocked.returncode, "a.py" in blocked.stderr, stop(True).returncode) == (2, True, 0)
