"""`sc action` from end to end, as the runner starts it."""

import os
import shutil
import subprocess
import sys

import pytest

from scorecard.github import owner
from tests.github.hosting import BREAKING, HARMLESS, PROJECT, Origin, pull
from tests.secrets import samples
from tests.support import sc

NO_LEAK = """
import os, pathlib

def test_no_token():
    seen = repr(os.environ)
    parent = pathlib.Path(f"/proc/{os.getppid()}/environ")
    seen += parent.read_bytes().decode("latin-1") if parent.exists() else ""
    assert ("loop" + "back") * 4 not in seen and "GITHUB_OUTPUT" not in os.environ
"""


def test_a_pull_request_fails_and_then_passes(step, tmp_path, github):
    origin = Origin(tmp_path / "mono", {f"api/{name}": text for name, text in PROJECT.items()})
    origin.commit({"api/old.py": "import os\n"})

    failing = pull(step, origin, {"api/shop.py": BREAKING["shop.py"]}, path="api", comment="true")
    assert failing.returncode == 1, failing.stdout
    (error,) = (line for line in failing.stdout.splitlines() if line.startswith("::error"))
    assert error.startswith("::error file=api/tests/test_total.py,line=5,")
    (result,) = github.uploads[0]["sarif"]["runs"][0]["results"]
    assert result["locations"][0]["physicalLocation"]["artifactLocation"]["uri"] == "api/tests/test_total.py"
    assert "FAIL" in github.comments[0]["body"]

    passing = pull(step, origin, {"api/shop.py": HARMLESS["shop.py"]}, path="api", comment="true")
    assert (passing.returncode, passing.report["scope"]["paths"]) == (0, ["shop.py"]), passing.stdout
    assert ["PASS" in comment["body"] for comment in github.comments] == [True]
    assert [upload["ref"] for upload in github.uploads] == ["refs/pull/7/merge"] * 2


def test_the_default_branch_is_judged_whole_and_its_cache_serves_a_pull_request_elsewhere(step, origin, github):
    old = origin.commit({"old.py": "import os\n"})
    whole = step(origin, origin.commit({"README.md": "Hi\n"}), "push", {"before": old})
    assert (whole.returncode, whole.report["scope"]["mode"]) == (1, "tree")
    (upload,) = github.uploads
    assert (upload["ref"], len(upload["sarif"]["runs"][0]["results"])) == ("refs/heads/main", 1)

    def restore(workspace):
        shutil.copytree(whole.workspace / ".sc/cache", workspace / ".sc/cache")
        shutil.rmtree(whole.workspace)

    later = pull(step, origin, BREAKING, before=restore)
    assert (later.returncode, later.report["tests"]["selected"], later.report["tests"]["total"]) == (1, 1, 2)


def test_a_secret_that_a_later_commit_removes_still_fails(step, origin, runner):
    secret = samples.token()
    done = pull(step, origin, {"key.txt": secret + "\n"}, {"key.txt": None}, {"notes.txt": "x\n"})
    assert [finding["rule"] for finding in done.report["findings"]] == ["secrets.github_token"]
    written = "".join(path.read_text(encoding="utf-8") for path in done.workspace.glob("sc-results.*"))
    assert done.returncode == 1 and secret not in done.stdout + runner.summary + written


def test_the_projects_commands_never_see_the_token(step, origin, github):
    install = "env > ../install-env; echo '::error::from the install'"
    env = {"GITHUB_TOKEN": github.token, "MY_HEADER": f"Bearer {github.token}"}
    env |= {"GIT_CONFIG_COUNT": "1", "GIT_CONFIG_KEY_0": "http.extraheader", "GIT_CONFIG_VALUE_0": env["MY_HEADER"]}
    done = pull(step, origin, {"tests/test_env.py": NO_LEAK}, install=install, env=env)
    assert (done.returncode, done.report["tests"]["selected"]) == (0, 3), done.stdout
    assert done.report["scope"]["mode"] == "diff"
    assert github.token not in (done.workspace.parent / "install-env").read_text() and len(github.uploads) == 1
    assert "from the install" in done.stdout and "\n::error" not in done.stdout


def test_pull_request_target_runs_nothing(step, origin, github, tmp_path):
    (tmp_path / "victim").write_text("kept")
    done = pull(
        step,
        origin,
        {"conftest.py": "open('ran', 'w')\n"},
        event="pull_request_target",
        install="touch ran",
        before=lambda workspace: (workspace / "sc-results.md").symlink_to(tmp_path / "victim"),
    )
    assert done.returncode == 2 and "on: pull_request" in done.stdout
    assert not (done.workspace / "ran").exists() and github.requests == []
    assert (tmp_path / "victim").read_text() == "kept"


@pytest.mark.parametrize(
    ("inputs", "said"),
    [({"install": "echo no such package; exit 3"}, "no such package"), ({"path": "nope"}, "not a folder")],
)
def test_a_run_that_cannot_finish_fails_and_closes_no_alert(step, origin, github, inputs, said):
    done = step(origin, origin.first, "push", **inputs)
    assert (done.returncode, done.report["analysis"], github.uploads) == (2, "incomplete", [])
    assert any(line.startswith("::error") and said in line for line in done.stdout.splitlines())


def test_a_push_to_a_branch_uploads_no_partial_result(step, origin, github):
    (head,) = origin.branch({"README.md": "Hi\n"})
    done = step(origin, head, "push", {"before": origin.first}, ref="refs/heads/topic")
    assert (done.returncode, done.report["scope"]["mode"], github.uploads) == (0, "diff", [])


@pytest.mark.skipif(sys.platform == "win32" or os.geteuid() != 0, reason="only root can work on another's files")
def test_root_leaves_the_workspace_to_its_owner(step, origin):
    done = pull(step, origin, HARMLESS, before=lambda path: subprocess.run(["chown", "-R", "1001", path], check=True))
    assert (done.returncode, done.report["scope"]["mode"]) == (0, "diff"), done.stdout
    assert {path.lstat().st_uid for path in done.workspace.rglob("*")} == {1001}


@pytest.mark.skipif(sys.platform == "win32" or os.geteuid() != 0, reason="only root can work on another's files")
def test_root_leaves_the_runners_temporary_folder_to_its_owner(tmp_path, monkeypatch):
    for name in ("work", "temp"):
        (tmp_path / name).mkdir()
        os.chown(tmp_path / name, 1001, 1001)
    monkeypatch.setenv("RUNNER_TEMP", str(tmp_path / "temp"))
    with owner.borrowed(tmp_path / "work"):
        (tmp_path / "temp/venv/bin").mkdir(parents=True)
    assert [path.stat().st_uid for path in (tmp_path / "temp").rglob("*")] == [1001, 1001]


def test_a_link_named_like_a_result_hides_nothing(step, origin):
    origin.branch({"bad.py": "import os\n"})
    origin.git("switch", "-q", "topic")
    (origin.root / "sc-results.md").symlink_to("bad.py")
    origin.git("add", "sc-results.md")
    origin.commit()
    merge, payload = origin.pull_request()
    done = step(origin, merge, "pull_request", payload)
    assert (done.returncode, [finding["file"] for finding in done.report["findings"]]) == (1, ["bad.py"])
    assert (done.workspace / "bad.py").read_text() == "import os\n"


def test_a_checkout_of_the_head_is_uploaded_as_the_head(step, origin, github):
    (head,) = origin.branch({"README.md": "Hi\n"})
    merge, payload = origin.pull_request()
    assert step(origin, head, "pull_request", payload, env={"GITHUB_SHA": merge}).returncode == 0
    assert [(upload["ref"], upload["commit_sha"]) for upload in github.uploads] == [("refs/pull/7/head", head)]


def test_history_that_is_out_of_reach_is_named_beside_the_verdict(step, origin, runner, github):
    def two_deep_and_cut_off(workspace):
        for words in (["fetch", "-q", "--depth=2", "origin", "refs/pull/7/merge"], ["remote", "remove", "origin"]):
            subprocess.run(["git", *words], cwd=workspace, check=True)

    done = pull(step, origin, {"a.txt": "1\n"}, {"a.txt": "2\n"}, before=two_deep_and_cut_off, comment="true")
    assert (done.returncode, done.report["scope"]["mode"]) == (0, "diff")
    assert all("not scanned for secrets" in text for text in (runner.summary, github.comments[0]["body"]))


def test_the_spec_and_mutation_inputs(step, origin, runner):
    origin.commit({"SPEC.md": "It needs `lib/missing.py`.\n"})
    untested = {"shop.py": PROJECT["shop.py"].replace("sum(prices)", "sum(prices) if len(prices) < 9 else 0")}
    done = pull(step, origin, untested, spec="SPEC.md", mutation="diff", **{"fail-on": "spec,mutation"})
    failed = [gate["id"] for gate in done.report["gates"] if not gate["pass"]]
    assert (done.returncode, sorted(failed)) == (1, ["mutation", "spec"]), done.stdout
    assert "missing.py" in runner.summary and "| Killed | Survived |" in runner.summary

    main = step(origin, origin.commit(untested), "push", mutation="diff")
    assert (main.report["analysis"], main.report["mutation"]) == ("complete", done.report["mutation"]), main.stdout


def test_a_baseline_lets_the_default_branch_pass_and_keeps_its_alerts(step, origin, runner, github):
    origin.commit({"old.py": "import os\n"})
    sc("analyze", "--only", "lint", "--write-baseline", cwd=origin.root)
    origin.git("add", "-f", ".sc/baseline.json")
    done = step(origin, origin.commit(), "push", baseline="true")
    assert done.returncode == 0 and "::error" not in done.stdout, done.stdout
    assert "FAIL (all in the baseline)" in runner.summary and "The baseline already has 1 finding." in runner.summary
    assert len(github.uploads[0]["sarif"]["runs"][0]["results"]) == 1
