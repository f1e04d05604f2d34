"""Build the Action's image with buildah, and run a failing and a passing pull request through it.

Run it as root, in the development environment: python -m scripts.try_image [BUILDAH BUILD OPTIONS]
Where no registry is in reach, run scripts/debian-base.sh and pass --build-arg BASE=localhost/scorecard-base.
Each -v or --volume, such as a CA bundle for pip, is also mounted when the image runs.
"""

import argparse
import json
import subprocess
import tempfile
from pathlib import Path

from tests.github.hosting import BREAKING, HARMLESS, PROJECT, Origin
from tests.github.server import GitHub, Runner
from tests.support import ROOT

IMAGE = "localhost/scorecard-action"
RUNNER_UID = 1001
FILES = PROJECT | {
    "requirements.txt": "six\n",
    "tests/test_six.py": "import six\n\n\ndef test_six():\n    assert six.PY3\n",
}


def buildah(*args):
    return subprocess.run(["buildah", *args], check=True, stdout=subprocess.PIPE, text=True).stdout.strip()


def run_step(workspace, folder, env, options):
    """As the runner does: the image's own entry point, as root, with the workspace at /github/workspace."""
    entrypoint = json.loads(buildah("inspect", "--type=image", IMAGE))["OCIv1"]["config"]["Entrypoint"]
    options = [*options, f"--volume={workspace}:/github/workspace", f"--volume={folder}:{folder}"]
    options += [f"--env={name}={value}" for name, value in env.items()]
    container = buildah("from", "--pull-never", IMAGE)
    try:
        command = ["buildah", "run", "--network=host", "--workingdir=/github/workspace", *options, container]
        return subprocess.run([*command, "--", *entrypoint]).returncode
    finally:
        buildah("rm", container)


def try_pull_request(folder, github, origin, change, options):
    origin.branch(change)
    merge, payload = origin.pull_request()
    workspace = origin.checkout(Path(tempfile.mkdtemp(dir=folder)), merge).root
    runner = Runner(folder / "runner", github)
    inputs = {"install": "auto", "comment": "true", "fail-on": "tests,lint"}
    env = runner.env("/github/workspace", payload=payload, sha=merge, inputs=inputs) | {"HOME": "/github/home"}
    subprocess.run(["chown", "-R", f"{RUNNER_UID}:{RUNNER_UID}", folder], check=True)
    status = run_step(workspace, folder, env, options)
    subprocess.run(["chown", "-R", "0:0", origin.root], check=True)
    report = json.loads((workspace / runner.outputs["report-file"]).read_bytes())
    assert report["fail_on"] == ["tests", "lint"], "an input with a hyphen was lost"
    assert report["scope"]["paths"] == ["shop.py"], report["scope"]
    assert [path for path in workspace.rglob("*") if path.lstat().st_uid != RUNNER_UID] == []
    assert report["verdict"].upper() in runner.summary
    return status, runner.outputs["verdict"], [finding["rule"] for finding in report["findings"]]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("-v", "--volume", action="append", default=[])
    parser.add_argument("--env", action="append", default=[], help="NAME=VALUE, for when the image runs")
    args, build_options = parser.parse_known_args()
    volumes = [f"--volume={volume}" for volume in args.volume]
    subprocess.run(["buildah", "build", "--layers", *volumes, *build_options, "--tag", IMAGE, ROOT], check=True)
    options = [*volumes, *(f"--env={pair}" for pair in args.env)]
    with tempfile.TemporaryDirectory() as name, GitHub() as github:
        folder = Path(name)
        origin = Origin(folder / "origin", FILES)
        assert try_pull_request(folder, github, origin, BREAKING, options) == (1, "fail", ["test.failed"])
        assert try_pull_request(folder, github, origin, HARMLESS, options) == (0, "pass", [])
        assert ["PASS" in comment["body"] for comment in github.comments] == [True]
        assert len(github.uploads) == 2
    print("The image failed the breaking pull request, and passed the harmless one.")


if __name__ == "__main__":
    main()
