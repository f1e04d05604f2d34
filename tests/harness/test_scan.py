"""Symlinks, unreadable paths, ignore rules, scopes and the config."""

import builtins
import json
import os
import random

import pytest

from scorecard.base.errors import ScError
from scorecard.harness import walk
from scorecard.harness.ignore import Ignore
from scorecard.harness.report import grade
from tests.harness.trees import GUIDE, GUIDED, RULE, SKILL, check, claude_hooks, graded, passed, token, write

CONFIG = ".harness-score.json"


def reasons(report, snapshot="maturity"):
    return [(reason["code"], reason.get("path")) for reason in report["verdicts"][snapshot]["reasons"]]


def test_inside_links_are_followed_and_counted_once(tmp_path):
    write(tmp_path, {"skills/a/SKILL.md": SKILL, "docs/guide.md": GUIDE, ".claude/x": "", ".cursor/x": ""})
    links = {".claude/skills": "../skills", ".cursor/skills": "../skills", "skills/loop": "..", "gone": "nowhere"}
    for link, target in (links | {"AGENTS.md": "docs/guide.md", "self": "self"}).items():
        (tmp_path / link).symlink_to(target)
    os.mkfifo(tmp_path / "CLAUDE.md")
    report = grade(tmp_path)
    assert {"CTX-01", "CTX-02", "SKL-01"} <= passed(report)
    assert (check(report, "SKL-02")["evidence"], reasons(report)) == ("1 inspected", [])


def test_an_outside_link_is_not_read_and_can_be_excluded(tmp_path):
    outside = write(tmp_path / "outside", {"AGENTS.md": GUIDE})
    root = write(tmp_path / "app", {"a.c": ""})
    (root / "bazel-out").symlink_to(outside)
    (root / "node_modules").symlink_to(outside)
    report = grade(root)
    assert (reasons(report), report["truncated"]) == ([("outside-root-symlink", "bazel-out")], True)
    assert "CTX-03" not in passed(report)
    assert reasons(grade(root, exclude=["bazel-out"])) == []
    report = graded(root, {".gitignore": "/bazel-*\n"})
    assert (reasons(report), report["scan"]["ignoredLinks"]) == ([], ["bazel-out"])


def test_an_exclusion_earns_nothing_and_hides_no_credential(tmp_path):
    files = {"old/.env": "A=1", "old/AGENTS.md": f"Use {token()}", CONFIG: '{"scan": {"excludePaths": ["old/"]}}'}
    assert not {"CTX-03", "HYG-03", "HYG-06"} & passed(graded(tmp_path, files))


def test_unreadable_paths_make_the_scan_incomplete(tmp_path, monkeypatch):
    write(tmp_path, {"AGENTS.md": GUIDE, "private/a": "", "unasked.c": ""})

    def refusing(real):  # File modes do not stop root.
        def call(path, *args):
            if os.path.basename(path) in ("AGENTS.md", "private", "unasked.c"):
                raise PermissionError
            return real(path, *args)

        return call

    monkeypatch.setattr(os, "scandir", refusing(os.scandir))
    monkeypatch.setattr(walk, "open", refusing(builtins.open), raising=False)
    assert reasons(grade(tmp_path)) == [("unreadable-directory", "private"), ("unreadable-path", "AGENTS.md")]


def test_a_name_that_is_not_utf8(tmp_path):
    assert "CTX-03" in passed(graded(tmp_path, {os.fsdecode(b"caf\xe9\n/AGENTS.md"): "Read `a/b.py`.\n"}))


def test_a_tool_folder_can_be_the_root(tmp_path):
    assert {"CTX-01", "SKL-01"} <= passed(
        graded(tmp_path / ".claude", {"CLAUDE.md": GUIDE, "skills/a/SKILL.md": SKILL})
    )


def test_a_tracked_env_file_is_exposed_in_spite_of_its_rule(repo):
    repo.commit({"app/.env": "A=1\n"})
    repo.commit({".gitignore": ".env\n"})
    assert "tracked" in check(grade(repo.root), "HYG-03")["evidence"]
    assert "HYG-03" not in passed(grade(repo.root / "app"))
    repo.git("rm", "--cached", "app/.env")
    assert "HYG-03" in passed(grade(repo.root)) & passed(grade(repo.root / "app"))


def test_a_repository_that_git_cannot_read_is_incomplete(tmp_path):
    assert reasons(graded(tmp_path, {".git": "junk", ".gitignore": ".env", ".env": ""})) == [
        ("unreadable-path", ".git")
    ]


def test_ignore_rules_agree_with_git(repo):
    chance = random.Random(5)
    paths = [
        folder + name for folder in ("", "a/", "a/b/", "b/", "b/a/") for name in (".env", ".env.x", "x.env", "[c]")
    ]
    parts = [".env", ".env*", "*.env", ".env.?", "*", "**", "a", "b", "[ab]", "[^a]", "\\[c]", ".env ", ".e*v"]
    repo.write(dict.fromkeys(paths, ""))

    def rule():
        ends = chance.choice(["", "", "!"]) + chance.choice(["", "", "/"]), chance.choice(["", "", "", "/"])
        return "/".join(chance.choices(parts, k=chance.choice([1, 1, 2, 3]))).join(ends)

    for _ in range(120):
        rules = {name: "\n".join(rule() for _ in range(3)) for name in (".gitignore", "a/.gitignore")}
        repo.write(rules)
        kept = repo.git("ls-files", "--others", "--exclude-standard").split("\n")
        ignore = Ignore(walk.Files(str(repo.root)))
        assert {path for path in paths if ignore.matches(path)} == set(paths) - set(kept), rules


@pytest.fixture
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "xdg"))
    return write(tmp_path / "home", {})


def test_user_scope_raises_only_the_effective_score(tmp_path, home):
    write(home, {".codex/AGENTS.md": GUIDE, "Documents/Cline/Rules/a.md": "Use UTC.\n", "dotfiles/a/SKILL.md": SKILL})
    write(home, {"pyproject.toml": "[tool.ruff]\n", ".cursor/notes.md": token(), ".claude/x": ""})
    write(tmp_path / "xdg", {"opencode/agents/a.md": "Sort.\n"})
    (home / ".claude/skills").symlink_to(home / "dotfiles")
    report = graded(tmp_path / "app", {}, scopes=["system", "user"])
    gained = passed(report["effective"]) - passed(report)
    assert gained == {"CTX-01", "CTX-02", "CTX-03", "CTX-05", "CTX-06", "SKL-01", "SKL-02", "SKL-04", "AGT-01"}
    assert passed(report) == passed(grade(tmp_path / "app")) <= passed(report["effective"])
    assert report["scopes"]["effective"] == ["repo", "user", "system"]
    assert report["resolvedRoots"] == [{"scope": "user", "absPath": str(home)}]


def test_user_hooks_may_run_the_projects_scripts(tmp_path, home):
    write(home, {".claude/settings.json": claude_hooks(Stop="$CLAUDE_PROJECT_DIR/check.sh")})
    assert "HKS-05" not in passed(graded(tmp_path / "app", {}, scopes=["user"])["effective"])
    assert "HKS-05" in passed(graded(tmp_path / "app", {"check.sh": "make\n"}, scopes=["user"])["effective"])


@pytest.mark.parametrize(
    ("enabled", "counts"), [(None, True), ({"kit@a": True}, True), ({"kit@a": False}, False), ({}, False)]
)
def test_user_plugins(tmp_path, home, enabled, counts):
    kit = write(tmp_path / "kit", {".claude-plugin/plugin.json": "{}", "skills/a/SKILL.md": SKILL})
    installed = {"plugins": {"kit@a": [{"scope": "user", "installPath": str(kit)}]}}
    write(home, {".claude/plugins/installed_plugins.json": json.dumps(installed)})
    write(home, {".claude/settings.json": json.dumps({"enabledPlugins": enabled})})
    assert ("SKL-01" in passed(graded(tmp_path / "app", {}, scopes=["user"])["effective"])) == counts


def test_user_folders_that_their_agents_moved(tmp_path, home, monkeypatch):
    kit = write(tmp_path / "kit", {".claude-plugin/plugin.json": "{}", "skills/a/SKILL.md": SKILL})
    installed = {"plugins": {"kit@a": [{"scope": "user", "installPath": str(kit)}]}}
    claude = write(tmp_path / "claude", {"plugins/installed_plugins.json": json.dumps(installed)})
    write(home, {".claude/agents/unused.md": SKILL})
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(claude))
    monkeypatch.setenv("CODEX_HOME", str(write(tmp_path / "codex", {"AGENTS.md": GUIDE})))
    earned = passed(graded(tmp_path / "app", {}, scopes=["user"])["effective"])
    assert earned & {"SKL-01", "CTX-01", "AGT-01"} == {"SKL-01", "CTX-01"}


def test_the_project_wins_over_extra_roots_and_a_later_root_over_an_earlier(tmp_path):
    write(tmp_path / "one", {".cursor/rules/money.mdc": "Bare.\n", ".claude/agents/a.md": "Bare.\n"})
    write(tmp_path / "two", {".claude/agents/a.md": SKILL, "pyproject.toml": "[tool.ruff]\n"})
    roots = json.dumps({"extraRoots": [{"id": name, "path": f"../{name}"} for name in ("one", "two")]})
    report = graded(tmp_path / "app", GUIDED | {CONFIG: roots})
    assert passed(report["effective"]) - passed(report) == {"AGT-01", "AGT-02"}
    assert "CTX-04" in passed(report["effective"])


@pytest.mark.parametrize(
    ("files", "reason"),
    [
        (None, ("unreadable-directory", "team:.")),
        ({"a/" * 9 + "x.mdc": RULE}, ("depth-limit", "team:" + "/".join("a" * 9))),
        (dict.fromkeys(map(str, range(5001)), ""), ("file-count-limit", "team:.")),
    ],
    ids=["missing", "deep", "large"],
)
def test_an_overlay_out_of_bounds_spoils_only_the_effective_score(tmp_path, files, reason):
    if files:
        write(tmp_path / "team", files)
    report = graded(tmp_path / "app", {CONFIG: '{"extraRoots": [{"id": "team", "path": "../team"}]}'})
    assert (reasons(report), reasons(report, "effective")) == ([], [reason])


def test_included_paths_open_skipped_folders(tmp_path):
    files = {"build/.gitlab-ci.yml": "a: {script: pytest}", "dist/x/.cursor/rules/a.mdc": RULE, "build/.env": ""}
    paths = ["build/.gitlab-ci.yml", "dist/x/.cursor", "absent"]
    assert {"CI-02", "CTX-03", "HYG-03"} <= passed(
        graded(tmp_path, files | {CONFIG: json.dumps({"scan": {"includePaths": paths}})})
    )


def test_a_rule_wins_over_a_preset(tmp_path):
    report = graded(tmp_path, {CONFIG: '\ufeff{"extends": ["no-hooks"], "rules": {"HKS-03": "error", "CI-04": "off"}}'})
    assert [(row["id"], row["source"]) for row in report["preset"]["resolved"]] == [
        *((f"HKS-0{n}", "extends:no-hooks") for n in (1, 2, 4, 5)),
        ("CI-04", "rules"),
    ]
    assert report["score"]["max"] == 105 - 10 - 3


@pytest.mark.parametrize(
    ("text", "says"),
    [
        ("{", "not valid JSON"),
        ("[" * 100_000, "not valid JSON"),
        ("[]", "type object"),
        ('{"scopes": {"usr": true}}', "usr"),
        ('{"scopes": {"user": 1}}', "scopes.user"),
        ('{"extends": ["none"]}', "no-hooks"),
        ('{"rules": {"CTX-09": "off"}}', "unknown check"),
        ('{"rules": {"CTX-01": "warn"}}', "not supported yet"),
        ('{"rules": {"HYG-06": "off"}}', "cannot be switched off"),
        ('{"scan": {"includePaths": ["../a"]}}', "includePaths"),
        ('{"scan": {"includePaths": ["a/*"]}}', "includePaths"),
        ('{"extraRoots": [{"id": "user", "path": "a"}]}', "extraRoots"),
    ],
    ids=lambda value: value[:40],
)
def test_a_bad_config_is_refused(tmp_path, text, says):
    with pytest.raises(ScError, match=says):
        graded(tmp_path, {CONFIG: text})
