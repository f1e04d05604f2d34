"""action.yml, the composite action, the workflows and the Dockerfile agree with each other and with the code."""

import re
import subprocess

import pytest
import yaml

from tests.support import ROOT, need

DOCKER, HOST = (yaml.safe_load((ROOT / name).read_bytes()) for name in ("action.yml", "host/action.yml"))
WITHOUT_EFFECT = {"version", "build-from-source"}


def test_both_actions_declare_and_pass_the_inputs_that_the_code_reads():
    sources = ("cli/action.py", "github/inputs.py")
    code = "".join((ROOT / "scorecard" / name).read_text(encoding="utf-8") for name in sources)
    read = {"token", *re.findall(r'get_(?:input|flag|choice)\("([\w-]+)"', code)}
    assert DOCKER["inputs"].keys() == HOST["inputs"].keys() == read | WITHOUT_EFFECT
    assert DOCKER["outputs"].keys() == HOST["outputs"].keys() == {"verdict", "sarif-file", "report-file"}
    passed = {name: value for name, value in HOST["runs"]["steps"][1]["env"].items() if name != "SC"}
    assert passed == {f"INPUT_{name.upper().replace('-', '_')}": f"${{{{ inputs.{name} }}}}" for name in read}
    assert not any("${{" in step.get("run", "") for step in HOST["runs"]["steps"])


def test_the_actions_image_has_one_stage():
    text = (ROOT / "Dockerfile").read_text(encoding="utf-8")
    assert re.findall(r"^(?:FROM|ENTRYPOINT|WORKDIR|USER) .*", text, re.MULTILINE) == [
        "FROM ${BASE}",
        'ENTRYPOINT ["/opt/sc/bin/sc", "action"]',
    ]


def test_our_actions_name_others_by_commit():
    """An organization that requires that of its workflows requires it of the actions in them too."""
    for path in ROOT.glob("*/action.yml"):
        used = [step["uses"] for step in yaml.safe_load(path.read_bytes())["runs"].get("steps", ()) if "uses" in step]
        assert all(re.fullmatch(r".+@[0-9a-f]{40}", each) for each in used), path


@pytest.mark.parametrize(
    ("category", "folder", "index", "name"),
    [("", ".", "", ""), ("", "apps/web", "0", "-apps-web-0"), ("py:3.13\nx=", "api", "", "-py-3.13-x-")],
)
def test_each_job_of_a_matrix_has_an_artifact_of_its_own(tmp_path, category, folder, index, name):
    env = {"CATEGORY": category, "FOLDER": folder, "INDEX": index, "GITHUB_OUTPUT": str(tmp_path / "out")}
    subprocess.run([need("bash"), "-ec", HOST["runs"]["steps"][2]["run"]], env=env, check=True)
    assert (tmp_path / "out").read_text() == f"name=scorecard-report{name}\n"


@pytest.mark.parametrize(("target", "base", "flags"), [("", "", ""), ("", "b", "--diff b "), ("t", "b", "--diff t ")])
def test_gitlab_compares_with_what_the_pipeline_has_merged(target, base, flags):
    script = yaml.safe_load((ROOT / "examples/gitlab-ci.yml").read_bytes())["scorecard"]["script"]
    env = {"CI_MERGE_REQUEST_TARGET_BRANCH_SHA": target, "CI_MERGE_REQUEST_DIFF_BASE_SHA": base}
    said = subprocess.check_output([need("bash"), "-ec", "\n".join(['sc() { echo "$@"; }', *script])], env=env)
    assert said.decode().startswith(f"analyze {flags}--format")


def test_the_workflows_pass_actionlint_with_our_own_actions(repo):
    """The examples are pointed at a local copy of the actions, so that their inputs are checked too."""
    for name in ("action.yml", "host/action.yml", "Dockerfile"):
        repo.write({name: (ROOT / name).read_bytes()})
    for path in [*ROOT.glob("examples/github-*.yml"), *ROOT.glob(".github/workflows/*.yml")]:
        text = re.sub(r"OWNER/scorecard/?(\w*)@main", r"./\1", path.read_text(encoding="utf-8"))
        assert "OWNER/" not in text, f"{path.name} names another version"
        repo.write({f".github/workflows/{path.name}": text})
    done = subprocess.run([need("actionlint")], cwd=repo.root, capture_output=True, text=True)
    assert (done.returncode, done.stdout + done.stderr) == (0, "")
