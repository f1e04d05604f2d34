"""`sc doctor`, and the command that runs a missing tool in an image. A script stands in for Docker."""

import json
import os
import sys
from itertools import pairwise

import pytest

from scorecard.base.errors import ScError
from scorecard.base.model import Step
from scorecard.job.runner import Runner

DOCKER = """#!{python}
import json, os, sys
words = sys.argv[1:]
print(json.dumps(words), file=open("{folder}/calls", "a"))
if words[0] == "run":
    command = words[words.index("scorecard-tools") + 1 :]
    os.execvpe(command[0], command, os.environ | {{"PATH": "{folder}/image:" + os.defpath}})
sys.exit(words[0] == "image" and words[-1] != "scorecard-tools")
"""


@pytest.fixture
def docker(tmp_path, monkeypatch):
    """Returns the calls so far. The image holds the program `rare`."""
    scripts = {
        "host/docker": DOCKER.format(python=sys.executable, folder=tmp_path),
        "image/rare": '#!/bin/sh\necho "$FLAVOUR $1"; sleep "${2:-0}"\n',
    }
    for name, text in scripts.items():
        (tmp_path / name).parent.mkdir()
        (tmp_path / name).write_text(text)
        (tmp_path / name).chmod(0o755)
    (tmp_path / "calls").touch()
    monkeypatch.setenv("PATH", f"{tmp_path / 'host'}{os.pathsep}{os.environ['PATH']}")
    return lambda: [json.loads(line) for line in (tmp_path / "calls").read_text().splitlines()]


def run(folder, *argv, image="scorecard-tools", budget=60):
    runner = Runner(budget, image, folder)
    with runner.turn:
        try:
            return runner.start(Step("lint", argv, {"FLAVOUR": "mint"}), folder).finish()
        finally:
            runner.close()


def test_a_missing_tool_runs_in_the_image(docker, tmp_path):
    folder = tmp_path / "my, project"
    folder.mkdir()
    assert (run(folder, "true").exit_code, docker()) == (0, [])
    assert run(folder, "rare", "a b").stdout == "mint a b\n"
    words = docker()[-1]
    assert {"--rm", "--pull=never", "--network=host"} <= set(words)
    assert {
        ("--user", f"{os.getuid()}:{os.getgid()}"),
        ("--workdir", str(folder)),
        ("--mount", f'type=bind,"source={folder}","target={folder}"'),
        ("--env", "FLAVOUR"),
    } <= set(pairwise(words))


@pytest.mark.parametrize(
    ("program", "image", "says"),
    [
        ("rare", "", "rare is not installed$"),
        ("rare", "other", "no such local image"),
        ("rarer", "scorecard-tools", "rarer is not installed$"),
    ],
)
def test_what_is_missing_is_named(docker, tmp_path, program, image, says):
    with pytest.raises(ScError, match=says):
        run(tmp_path, program, image=image)


def test_a_timeout_ends_the_container(docker, tmp_path):
    with pytest.raises(ScError, match="was ended"):
        run(tmp_path, "rare", "a", "60", budget=2)
    started, ended = docker()[-2:]
    assert ended == ["kill", started[started.index("--name") + 1]]


def test_doctor_and_the_gate_agree_on_the_image(docker, repo):
    config = '[[projects]]\nroot = "b"\ncommands.lint = "A=1 rare"\n'
    files = {"a/pyproject.toml": "", "a/test_a.py": "", "b/a": "", "examples/x/go.mod": "", "examples/x/a.go": ""}
    repo.commit(files | {"analyzer.toml": config})
    result = repo.sc("doctor")
    lines = [" ".join(line.split()) for line in result.stdout.splitlines()]
    assert result.returncode == 1
    assert {"a (python)", "ok pytest required found", "b (command)"} <= set(lines)
    assert "MISSING rare required → Put it on PATH, or correct commands.lint" in lines
    assert "examples/x (go) is left out" in result.stdout
    repo.commit({"analyzer.toml": f'tools.image = "scorecard-tools"\n{config}'})
    result = repo.sc("doctor")
    assert (result.returncode, "in the image scorecard-tools" in result.stdout) == (0, True)
    assert repo.analyze("--only", "lint").exit == 0


def test_doctor_with_no_project(repo):
    repo.commit({"a.txt": ""})
    assert repo.sc("doctor").returncode == 2
