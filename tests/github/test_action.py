"""`sc action` from end to end, as the runner starts it."""

import json
import os
import shutil
import subprocess
import sys

import pytest

from tests.github.hosting import BREAKING, HARMLESS, PROJECT, Origin
from tests.support import sc

NO_LEAK = """
import os, pathlib

def test_no_token():
    seen = repr(os.environ)
    parent = pathlib.Path(f"/proc/{os.getppid()}/environ")
    seen += parent.read_bytes().decode("latin-1") if parent.exists() else ""
    assert ("loop" + "back") * 4 not in seen and "GITHUB_OUTPUT" not in os.environ
"""


@pytest.fixture
def step(runner, tmp_path):
    def run(origin, commit, event, payload=None, *, before=None, env=None, ref=None, **inputs):
        workspace = origin.checkout(tmp_path / f"work {len(os.listdir(tmp_path))}", commit).root
        if before:
            before(workspace)
        variables = runner.env(workspace, event, payload, sha=commit, ref=ref, inputs=inputs) | (env or {})
        done = sc("action", cwd=workspace, env=variables)
        done.workspace = workspace
        done.report = json.loads((workspace / runner.outputs["report-file"]).read_bytes())
        assert runner.outputs["verdict"] == done.report["verdict"] and done.report["verdict"].upper() in runner.summary
        assert all((workspace / f"sc-results.{suffix}").stat().st_size for suffix in ("md", "sarif", "html"))
        return done

    return run


def pull(step, origin, *changes, event="pull_request", **options):
    origin.branch(*changes)
    merge, payload = origin.pull_request()
    return step(origin, merge, event, payload, **options)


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
    secret = "ghp_" + "Zq8Lm3Vx7Rt1" + "Kc5Wn9Hb2Jd6" + "Fs4Yg0Pe8Ua3"
    done = pull(step, origin, {"key.txt": secret + "\n"}, {"key.txt": None}, {"notes.txt": "x\n"})
    assert [finding["rule"] for finding in done.report["findings"]] == ["secrets.github_token"]
    written = "".join(path.read_text(encoding="utf-8") for path in done.workspace.glob("sc-results.*"))
    assert done.returncode == 1 and secret not in done.stdout + runner.summary + written


def test_the_projects_commands_never_see_the_token(step, origin, github):
    install = "env > ../install-env; echo '::error::from the install'"
    env = {"GITHUB_TOKEN": github.token, "MY_HEADER": f"Bearer {github.token}"}
    done = pull(step, origin, {"tests/test_env.py": NO_LEAK}, install=install, env=env)
    assert (done.returncode, done.report["tests"]["selected"]) == (0, 3), done.stdout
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
