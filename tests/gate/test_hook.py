"""Real commits, merges and pushes under the real pre-commit and prek."""

import os
import shutil
import subprocess

import pytest
import yaml

from scorecard.base.errors import ScError
from scorecard.harness.install import precommit
from tests.gate.shop import BROKEN, HARMLESS, SHOP, SOUND
from tests.pythons import UV_CACHE, shared_venv
from tests.support import BIN, ROOT, Repo, need

CONFIG = ".pre-commit-config.yaml"


@pytest.fixture
def published(tmp_path):
    """This checkout as a repository that a hook manager can install from."""
    source = Repo(tmp_path / "scorecard")
    for name in ("scorecard", "schemas"):
        shutil.copytree(ROOT / name, source.root / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE", ".pre-commit-hooks.yaml"):
        shutil.copy(ROOT / name, source.root)
    source.git("add", "-A")
    return str(source.root), source.commit()


@pytest.mark.parametrize("manager", ["pre-commit", "prek"])
def test_each_stage_gets_the_right_scope(repo, published, tmp_path, tmp_path_factory, manager):
    homes = {"PRE_COMMIT_HOME": str(tmp_path / "home"), "PREK_HOME": str(tmp_path / "home"), "UV_CACHE_DIR": UV_CACHE}
    project = shared_venv(tmp_path_factory, "3.13", "pytest")
    env = os.environ | homes | project | {"PATH": f"{project['PATH']}{os.pathsep}{BIN}", "PIP_NO_COMPILE": "0"}

    def run(script):
        done = subprocess.run(script, shell=True, cwd=repo.root, env=env, capture_output=True, text=True)
        return done.returncode, done.stdout + done.stderr

    needs_its_own = f"import sys\n\n\ndef test_own():\n    assert sys.prefix == {project['VIRTUAL_ENV']!r}\n"
    repo.commit(SHOP | {"src/shop/old.py": "import os\n", "tests/test_own.py": needs_its_own})
    repo.sc("init", "--repo", published[0], "--rev", published[1], "--no-run")
    repo.git("add", CONFIG)
    repo.commit()
    Repo(tmp_path / "remote", "--bare")
    repo.git("remote", "add", "origin", str(tmp_path / "remote"))
    repo.git("push", "-q", "origin", "main")
    assert run(f"{need(manager)} install -t pre-commit -t pre-merge-commit -t pre-push")[0] == 0

    repo.stage({"README.md": "Staged, yet every file is judged.\n"})
    status, output = run(f"{manager} run --all-files")
    assert status == 1 and "whole tree" in output and "F401" in output, output

    repo.write(BROKEN)
    status, output = run("git commit -am broken")
    assert status == 1 and "test_total" in output, output
    repo.stage(HARMLESS)
    repo.write(BROKEN)
    status, output = run("git commit -m harmless && git checkout -q .")
    assert status == 0 and "ran 1 of 3 tests" in output, output

    repo.git("switch", "-qc", "topic")
    repo.commit(BROKEN)
    repo.git("switch", "-q", "main")
    for command in (
        f"{manager} run --from-ref main --to-ref topic",
        "git push origin topic",
        "git merge --no-ff topic",
    ):
        status, output = run(command)
        assert status != 0 and "test_total" in output, output
    repo.stage(SOUND)
    assert run("git commit -m merged")[0] == 0


def test_the_quick_hook_runs_no_test(repo):
    repo.commit(SHOP)
    repo.stage(BROKEN)
    assert [repo.sc("hook", *flags).returncode for flags in (["--quick"], [])] == [0, 1]


def test_a_first_push_judges_the_whole_pushed_commit(repo):
    pushed = repo.commit(SHOP | BROKEN)
    repo.commit(SOUND)
    result = repo.sc("hook", env={"PRE_COMMIT_TO_REF": pushed})
    assert result.returncode == 1 and "test_total" in result.stdout


OTHER = "repo: local\n{0}  hooks:\n{0}  - {{id: other, name: é, entry: x, language: system}}"


@pytest.mark.parametrize(
    "before",
    [
        "",
        "# Only a comment",
        "repos:\n",
        "repos: []  # None yet\nfail_fast: true\n",
        f"repos:\n- {OTHER.format('')}  # Keep\n\n# About CI\nci:\n  autofix_prs: false\n",
        f"\ufeffrepos:\n    - {OTHER.format('    ')}".replace("\n", "\r\n"),
        "repos: [{repo: meta, hooks: [{id: identity}]}]\n",
    ],
)
def test_init_keeps_what_is_there(before):
    item = precommit.entry("sc", ("https://example.com/scorecard", "1.0"))
    after = precommit.with_hook(before.encode(), item)
    assert yaml.safe_load(after)["repos"][-1] == item
    remaining = iter(after.decode())
    assert all(character in remaining for character in before.replace(" []", ""))
    assert precommit.with_hook(after, item) == after


@pytest.mark.parametrize("before", ["repos: [", "- a list", "repos: 3"])
def test_init_refuses_a_file_that_it_cannot_edit(before):
    with pytest.raises(ScError, match="is not a pre-commit config"):
        precommit.with_hook(before.encode(), precommit.entry("sc", None))


def test_init_writes_a_config_that_pre_commit_accepts(repo):
    repo.commit({"app/pyproject.toml": ""})
    assert repo.sc("init", "app", "--quick", "--hooks", "pre-commit").returncode == 0
    subprocess.run([need("pre-commit"), "validate-config", CONFIG], cwd=repo.root, check=True)
    hooks = yaml.safe_load((repo.root / CONFIG).read_text())["repos"][0]["hooks"]
    assert [(hook["id"], hook["stages"][0], hook["args"]) for hook in hooks] == [
        ("sc-quick", "pre-commit", ["./app"]),
        ("sc", "pre-push", ["./app"]),
    ]


def test_init_with_no_hook_system_ends_with_a_first_run_and_needs_no_path(repo):
    repo.commit(SHOP | {"analyzer.toml": f'python.interpreter = "{BIN / "python"}"\nformat.use = ["ruff"]\n'})
    result = repo.sc("init", "--fix")
    assert (result.returncode, "What will run" in result.stdout, "whole tree" in result.stdout) == (0, True, True)

    def commit(files):
        repo.stage(files)
        env = os.environ | {"PATH": os.path.dirname(need("git"))}  # As a GUI client has it.
        return subprocess.run(["git", "commit", "-m", "Edit"], cwd=repo.root, env=env, capture_output=True).returncode

    assert (commit({"new.py": "a  = 1\n"}), repo.git("show", "HEAD:new.py"), commit(BROKEN)) == (0, "a = 1", 1)


def test_init_says_when_it_writes_a_local_path_into_a_shared_file(repo, tmp_path):
    result = repo.sc("init", "--repo", tmp_path, "--rev", "main", "--no-run")
    assert "is a path on this machine" in result.stdout


def test_a_plain_push_hook_judges_the_commits_that_the_remote_lacks(repo, tmp_path):
    def pushing(commit, remote="0" * 40):
        line = f"refs/heads/a {commit} refs/heads/a {remote}\n"
        return repo.sc("hook", "--push", "--only", "lint", input=line).returncode

    old = repo.commit(SHOP | {"src/shop/old.py": "import os\n"})
    assert (pushing(old), pushing("0" * 40, old)) == (1, 0)
    repo.git("update-ref", "refs/remotes/origin/main", old)
    sound, faulty = repo.commit(HARMLESS), repo.commit({"src/shop/new.py": "import re\n"})
    assert (pushing(old), pushing(sound), pushing(faulty, "1" * 40), pushing(faulty, sound)) == (0, 0, 1, 1)


@pytest.mark.parametrize(("flag", "is_whole"), [("--all", True), ("-a", True), ("--files=a", True), ("-v", False)])
def test_any_spelling_of_all_files_judges_the_whole_tree(repo, flag, is_whole):
    repo.commit(SHOP)
    repo.stage(HARMLESS)
    script = f'"{BIN / "sc"}" hook --only lint; exit'
    output = subprocess.run(["sh", "-c", script, flag], cwd=repo.root, capture_output=True, text=True).stdout
    assert ("whole tree" in output) == is_whole
