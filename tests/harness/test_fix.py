"""`sc harness --fix`."""

import json
import os
import subprocess

import pytest

from scorecard.base.errors import ScError
from scorecard.harness import fix
from scorecard.harness.install.edits import apply
from scorecard.harness.report import grade
from tests.harness.trees import GUIDE, claude_hooks, passed, token, workflow
from tests.support import BIN

PROJECT = {"CLAUDE.md": GUIDE, "pyproject.toml": '[project]\nname = "a"\n', "a.py": "A = 1\n"}
SETTINGS = ".claude/settings.json"


def fixed(repo, files):
    repo.write(files)
    plan = fix.plan(grade(repo.root))
    apply(repo.root, edits_of(plan))
    return plan


def edits_of(plan):
    return [edit for edits in plan.fixes.values() for edit in edits]


def test_it_previews_then_writes_once(repo):
    repo.commit(PROJECT)
    before = passed(grade(repo.root))
    preview = repo.sc("harness", "--fix", "--dry-run").stdout
    assert ("+.env.*" in preview, repo.git("status", "--porcelain")) == (True, "")
    result = repo.sc("harness", "--fix", "--json", stdin=subprocess.DEVNULL)
    assert result.stderr.index("+++ .gitignore") < result.stderr.index("Wrote .gitignore")
    gained = {"HYG-01", "HYG-02", "CI-04", "HKS-01", "HKS-02", "HKS-04", "HKS-05"}
    assert passed(json.loads(result.stdout)) - before == gained
    assert fix.plan(grade(repo.root)) == ({}, [])


@pytest.mark.parametrize(("answers", "written"), [(b"\n\n\n", ""), (b"y\nn\nyes\n", ".claude/ .gitignore")])
def test_it_asks_about_each_fix_at_a_terminal_whose_output_is_piped(repo, answers, written):
    repo.commit(PROJECT)
    ours, theirs = pytest.importorskip("pty").openpty()
    os.write(ours, answers)
    command = [BIN / "sc", "harness", "--fix"]
    with subprocess.Popen(command, cwd=repo.root, stdin=theirs, stderr=theirs, stdout=subprocess.DEVNULL):
        os.close(theirs)
        shown = b""
        while shown.count(b"[y/N]") < 3:
            shown += os.read(ours, 4096)
    os.close(ours)
    assert (b"+.env.*" in shown, repo.git("status", "--porcelain").split()[1::2]) == (True, written.split())


def test_only_the_named_fixes_are_made(repo):
    repo.commit(PROJECT)
    assert repo.sc("harness", "--fix", "--only", "gitignore,typo").returncode == 2
    repo.sc("harness", "--fix", "--only", "git-hook", stdin=subprocess.DEVNULL)
    assert repo.git("status", "--porcelain").split() == ["??", ".githooks/"]


@pytest.mark.parametrize(
    ("files", "hook"),
    [
        ({"build.gradle.kts": "plugins { java }\n"}, ".githooks/pre-commit"),
        ({"package.json": "{}", "pnpm-lock.yaml": "a: 1\n"}, ".githooks/pre-commit"),
        ({"package.json": "{}", ".husky/.gitignore": "_\n"}, ".husky/pre-commit"),
        ({"go.mod": "module a\n", ".pre-commit-config.yaml": "repos: []\n"}, ".pre-commit-config.yaml"),
    ],
)
def test_the_git_hook_goes_in_the_repositorys_own_system(repo, files, hook):
    edits = fixed(repo, files).fixes["git-hook"]
    assert (edits[0].path, b"file://" in edits[0].after, "CI-04" in passed(grade(repo.root))) == (hook, False, True)


def test_ci_that_runs_the_added_hook_runs_tests_and_lint(repo):
    fixed(repo, PROJECT | {".pre-commit-config.yaml": "repos: []\n"} | workflow("pre-commit run --all-files"))
    assert {"CI-02", "CI-03"} <= passed(grade(repo.root))


def test_each_agent_in_use_gets_hooks_that_earn_their_points(repo):
    edits = fixed(repo, {"go.mod": "module a\n", ".cursor/mcp.json": "{}", ".codex/config.toml": ""}).fixes[
        "agent-hooks"
    ]
    assert [edit.path for edit in edits] == [".cursor/hooks.json", ".codex/hooks.json"]
    report = grade(repo.root)
    assert {"HKS-01", "HKS-02", "HKS-04", "HKS-05"} <= passed(report)
    assert not any(check.get("warnings") for check in report["checks"])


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
        ({"CLAUDE.md": GUIDE}, SETTINGS),
        ({"go.mod": "module a\n", ".codex/config.toml": "features.hooks = false\n"}, ".codex/hooks.json"),
        ({"AGENTS.md": GUIDE, "go.mod": "module a\n"}, SETTINGS),
    ],
)
def test_what_does_not_suit_is_left_and_explained(repo, files, untouched):
    plan = fixed(repo, files)
    assert untouched not in [edit.path for edit in edits_of(plan)]
    assert plan.skipped


def test_it_writes_through_no_link_and_over_no_later_edit(repo):
    repo.write({"notes.txt": "mine\n"})
    (repo.root / ".gitignore").symlink_to("notes.txt")
    assert fixed(repo, {}).fixes == {}
    (repo.root / ".gitignore").unlink()
    plan = fix.plan(grade(repo.root))
    repo.write({".gitignore": "mine\n"})
    with pytest.raises(ScError, match="changed after the preview"):
        apply(repo.root, edits_of(plan))
