"""Adding the gate to each hook system. A stand-in for `scorecard` notes how the real hook managers call it."""

import json
import subprocess
import tomllib

import pytest
import yaml

from scorecard.base.errors import ScError
from scorecard.formats import yaml_edit
from scorecard.harness.install import edits, git_hooks, precommit
from scorecard.harness.install.wanted import PATH_KEY, Wanted
from tests.fix.lent import lend
from tests.support import Repo

MINE = "echo mine >> ../calls"
LOCAL = {"id": "mine", "name": "mine", "entry": f"sh -c '{MINE}'", "language": "system", "always_run": True}
YAML = yaml.safe_dump({"repos": [{"repo": "local", "hooks": [LOCAL]}]})
INLINE = ", ".join(f"{key} = {json.dumps(value)}" for key, value in LOCAL.items())
TOML = f'[[repos]]  # Mine\nrepo = "local"\nhooks = [{{ {INLINE} }}]\n'

SYSTEMS = {
    "none": ({}, "", ".git/hooks/pre-commit"),
    "own hook": ({".git/hooks/pre-commit": f"#!/bin/sh\n{MINE}\nexit 0\n"}, "", ".git/hooks/pre-commit"),
    "hooksPath": ({"ci/pre-commit": f"#!/bin/sh\nset -eu\n{MINE}"}, "git config core.hooksPath ci", "ci/pre-commit"),
    "githooks": ({".githooks/pre-commit": f"#!/bin/sh\n{MINE}\n"}, "", ".githooks/pre-commit"),
    "husky": ({".husky/pre-commit": f"{MINE}\n"}, "husky", ".husky/pre-commit"),
    "lefthook": ({"lefthook.yml": f"pre-commit:\n  jobs:\n    - run: {MINE}\n"}, "", "lefthook.yml"),
    "lefthook.toml": ({"lefthook.toml": f'[pre-commit.commands.a]\nrun = "{MINE}"\n'}, "", "lefthook.toml"),
    "pre-commit": ({".pre-commit-config.yaml": YAML}, "", ".pre-commit-config.yaml"),
    "yml": ({".pre-commit-config.yml": YAML}, "", ".pre-commit-config.yml"),
    "prek.toml": ({"prek.toml": TOML, ".pre-commit-config.yaml": "repos: []\n"}, "", "prek.toml"),
    "pyproject": ({"pyproject.toml": TOML.replace("[[", "[[tool.prek.") + "[tool.z]\n"}, "", "pyproject.toml"),
}


def shell(repo, script):
    return subprocess.run(script, shell=True, cwd=repo.root, capture_output=True, text=True)


def installed(repo, files, wanted=Wanted(), before=""):  # noqa: B008
    repo.write(files)
    for name in files:
        (repo.root / name).chmod(0o755)
    shell(repo, before).check_returncode()
    stand_in = repo.root.parent / "stand in"
    stand_in.write_text('#!/bin/sh\necho "$@" $(case $* in *push*) wc -l; esac) >> ../calls\n[ ! -e ../fail ]\n')
    stand_in.chmod(0o755)
    repo.git("config", PATH_KEY, str(stand_in))
    setup = git_hooks.plan(repo.root, wanted)
    edits.apply(repo.root, setup.edits)
    return setup


@pytest.mark.parametrize(("files", "before", "edited"), SYSTEMS.values(), ids=SYSTEMS)
def test_a_commit_runs_the_gate_and_the_users_own_hook(repo, tmp_path, monkeypatch, files, before, edited):
    lend(tmp_path, monkeypatch, "husky", "lefthook")
    setup = installed(repo, files, Wanted("my app", fix=True), before)
    assert setup.edits[0].path == edited
    assert all(str(tmp_path).encode() not in edit.after for edit in setup.edits)
    assert git_hooks.plan(repo.root, Wanted()).edits == []
    shell(repo, f"git add -A; {setup.then}").check_returncode()

    (tmp_path / "fail").touch()
    assert shell(repo, "git commit -m one").returncode == 1
    (tmp_path / "fail").unlink()
    (tmp_path / "calls").unlink()
    assert shell(repo, "git commit --allow-empty -m one").returncode == 0
    assert set((tmp_path / "calls").read_text().splitlines()) == {"hook --fix ./my app", *(["mine"] if files else [])}


@pytest.mark.parametrize(
    "files",
    [
        {".git/hooks/pre-push": "#!/bin/sh\necho mine $(wc -l) >> ../calls\n"},
        {"lefthook.yml": "pre-push:\n  commands: {a: {run: echo mine 1 >> ../calls}}\n"},
    ],
    ids=["script", "lefthook"],
)
def test_the_push_hook_gets_the_refs_and_passes_them_on(repo, tmp_path, monkeypatch, files):
    lend(tmp_path, monkeypatch, "lefthook")
    repo.commit({"a": "a"})
    shell(repo, installed(repo, files, Wanted(quick=True)).then).check_returncode()
    repo.git("push", str(Repo(tmp_path / "remote", "--bare").root), "main")
    assert sorted((tmp_path / "calls").read_text().splitlines()) == ["hook --push 1", "mine 1"]


def test_a_failure_of_the_users_last_command_still_stops_the_commit(repo):
    installed(repo, {".git/hooks/pre-commit": "#!/bin/bash\nfalse\n"})
    assert shell(repo, "git commit --allow-empty -m one").returncode == 1


def test_simple_git_hooks_keeps_its_command_first(repo):
    installed(repo, {"package.json": '{\n\t"simple-git-hooks": {\n\t\t"pre-commit": "npx lint-staged"\n\t}\n}\n'})
    hooks = json.loads((repo.root / "package.json").read_text())["simple-git-hooks"]
    command = Wanted().commands()["pre-commit"]
    assert hooks == {"pre-commit": f"npx lint-staged && {command}", "pre-merge-commit": command}
    assert git_hooks.plan(repo.root, Wanted()).edits == []


@pytest.mark.parametrize(
    ("files", "before", "said"),
    [
        ({".git/hooks/pre-commit": "#!/usr/bin/env python3\n"}, "", "is not a shell script"),
        ({".git/hooks/pre-commit": "#!/bin/sh\n"}, "chmod -x .git/hooks/pre-commit", "is not executable"),
        ({}, "git config --global core.hooksPath ../everyones", "outside this repository"),
        ({"lefthook.yml": "pre-commit: ["}, "", "cannot be edited"),
        ({"prek.toml": "repos = 3"}, "", "is not a pre-commit config"),
    ],
)
def test_what_cannot_be_edited_is_left_and_explained(repo, files, before, said):
    with pytest.raises(ScError, match=said):
        installed(repo, files, before=before)


def test_the_manager_that_git_runs_wins_over_a_leftover_config(repo, tmp_path, monkeypatch):
    lend(tmp_path, monkeypatch)
    files = {".husky/pre-commit": "", ".pre-commit-config.yaml": YAML}
    assert installed(repo, files, before="prek install").system == "pre-commit"


@pytest.mark.parametrize("before", ["", "ci:\n  skip: [mypy]  # Slow\nrepos: []\n", "ci: {autofix_prs: false}\n"])
def test_pre_commit_ci_is_told_to_skip_the_gate(before):
    after = precommit.with_hook(before.encode(), precommit.item_for(Wanted(quick=True)))
    assert yaml.safe_load(after)["ci"]["skip"][-2:] == ["sc-quick", "sc"]


def test_an_inline_toml_list_gets_the_hook():
    item = precommit.entry("sc", ("https://example.com/scorecard", "1"))
    after = precommit.with_hook(b'repos = [{ repo = "builtin", hooks = [] }]  # Keep\n', item, "prek.toml")
    assert (tomllib.loads(after.decode())["repos"][1], b"# Keep" in after) == (item, True)


def test_yaml_is_not_added_to_through_an_alias():
    with pytest.raises(ValueError, match="cannot be added to"):
        yaml_edit.with_added("a: &shared [1]\nb: *shared\n", ["b"], [2])


def test_a_failure_that_set_e_lets_through_still_stops_the_commit(repo):
    installed(repo, {".git/hooks/pre-commit": "#!/bin/sh\nset -e\nfalse && echo lint\n"})
    assert shell(repo, "git commit --allow-empty -m one").returncode == 1


def test_the_gate_runs_in_the_root_when_the_users_hook_changes_folder(repo, tmp_path):
    installed(repo, {".git/hooks/pre-commit": "#!/bin/sh\nset -e\ncd web\ntrue\n", "web/a": ""})
    assert shell(repo, "git commit --allow-empty -m one").returncode == 0
    assert (tmp_path / "calls").read_text() == "hook\n"


def test_simple_git_hooks_comes_back_to_the_root(repo):
    installed(repo, {"package.json": '{"simple-git-hooks": {"pre-commit": "cd web && npm test"}}'})
    hooks = json.loads((repo.root / "package.json").read_text())["simple-git-hooks"]
    assert hooks["pre-commit"] == f"(cd web && npm test) && {Wanted().commands()['pre-commit']}"


def test_a_gate_that_lefthook_runs_only_at_a_push_is_added_for_commits(repo):
    installed(repo, {"lefthook.yml": "pre-push:\n  commands: {a: {run: sc analyze}}\n"})
    assert "scorecard" in yaml.safe_load((repo.root / "lefthook.yml").read_text())["pre-commit"]["commands"]
