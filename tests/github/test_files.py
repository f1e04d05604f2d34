"""action.yml, the composite action, the workflows and the Dockerfile agree with each other and with the code."""

import re
import subprocess

import yaml

from scorecard import __version__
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


def test_the_last_stage_is_the_actions():
    last = (ROOT / "Dockerfile").read_text(encoding="utf-8").rpartition("\nFROM ")[2]
    assert re.findall(r"^[A-Z]+ .*", last, re.MULTILINE) == ['ENTRYPOINT ["/opt/sc/bin/sc", "action"]']


def test_the_workflows_pass_actionlint_with_our_own_actions(repo):
    """The examples are pointed at a local copy of the actions, so that their inputs are checked too."""
    for name in ("action.yml", "host/action.yml", "Dockerfile"):
        repo.write({name: (ROOT / name).read_bytes()})
    for path in [*ROOT.glob("examples/github-*.yml"), *ROOT.glob(".github/workflows/*.yml")]:
        text = re.sub(rf"OWNER/scorecard/?(\w*)@v{__version__}", r"./\1", path.read_text(encoding="utf-8"))
        assert "OWNER/" not in text, f"{path.name} names another version"
        repo.write({f".github/workflows/{path.name}": text})
    done = subprocess.run([need("actionlint")], cwd=repo.root, capture_output=True, text=True)
    assert (done.returncode, done.stdout + done.stderr) == (0, "")
