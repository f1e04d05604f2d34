"""The command, its reports, and the Action."""

import json
import os
import random
import re
import subprocess
from xml.etree import ElementTree

import pytest
import yaml

from scorecard.base import schema
from scorecard.harness import diff, document, score, terminal, worker
from scorecard.harness.catalog import BY_ID, CHECKS
from scorecard.harness.report import grade
from tests.github.server import GitHub, Runner
from tests.harness.trees import COMPLETE, GUIDE, GUIDED, graded, mcp, token, workflow, write
from tests.support import BIN, ROOT, Repo, need, sc


def test_the_command_writes_every_format(tmp_path):
    files = GUIDED | {".mcp.json": mcp(env={"A": token()}), "a <b>|\x1b[2J/AGENTS.md": "See `src/gone.py`.\n"}
    root = write(tmp_path / "app", files | {".harness-score.json": '{"extends": ["no-hooks"]}'})
    flags = [word for name in ("md", "html", "sarif", "badge") for word in (f"--{name}", f"out.{name}")]
    result = sc("harness", "app", "--min-level", "3", *flags, cwd=tmp_path)
    made = {path.suffix[1:]: path.read_text() for path in tmp_path.glob("out.*")} | {"terminal": result.stdout}
    assert (result.returncode, result.stderr.count("below the required L3")) == (1, 1)
    assert result.stdout.startswith("L2 Guided")
    assert result.stdout.index("Cheapest steps to L3") < result.stdout.index("Context & Guides")
    assert "Preset: no-hooks" in result.stdout
    assert "**Preset:** `no-hooks" in made["md"]
    assert "\N{HEAVY MINUS SIGN} off" in made["md"]
    assert not any(token() in text or "\x1b" in text for text in made.values())
    assert "a <b>" not in made["html"]
    badge = ElementTree.fromstring(made["badge"])
    assert [badge.get(key) for key in ("width", "height", "aria-label")] == ["112", "20", "harness: L2"]
    results = {result["ruleId"]: result for result in json.loads(made["sarif"])["runs"][0]["results"]}
    assert results["HYG-04"]["locations"][0]["physicalLocation"]["artifactLocation"]["uri"] == ".mcp.json"
    assert {"SNS-01", "guide.missing_path"} <= results.keys() - {"HKS-01"} == results.keys()
    assert json.loads(sc("harness", root, "--json", "-q").stdout) == grade(root)


def test_an_incomplete_scan_shows_no_level(tmp_path):
    root = write(tmp_path / "app", COMPLETE)
    (root / "out-there").symlink_to(tmp_path)
    result = sc("harness", root, "--md", "-", "--badge", tmp_path / "b.svg")
    assert result.returncode == 2
    assert "out-there" in result.stderr
    assert "L4" not in result.stdout + terminal.render(grade(root))
    badge = ElementTree.parse(tmp_path / "b.svg").getroot()
    assert (badge.get("width"), badge.get("aria-label")) == ("140", "harness: incomplete")


def test_repeated_scopes_add_up(tmp_path):
    result = sc("harness", "--scope", "user", "--scope", "system", "--json", cwd=tmp_path, env={"HOME": str(tmp_path)})
    assert json.loads(result.stdout)["scopes"]["effective"] == ["repo", "user", "system"]


@pytest.mark.parametrize(
    ("args", "says"),
    [
        ("absent", "is not a folder"),
        ("--scope team", "unknown scope"),
        ("--badge old.json/badge.svg", "cannot write"),
        ("--diff old.json", "'tool' is a required property"),
        ("--config absent.json", "cannot read the config"),
        ("--json --md -", "both want standard output"),
    ],
)
def test_bad_use_is_exit_2_and_a_message(tmp_path, args, says):
    result = sc("harness", *args.split(), cwd=write(tmp_path, {"old.json": "{}"}))
    assert (result.returncode, result.stdout) == (2, "")
    assert says in result.stderr


def test_diff(tmp_path):
    root = tmp_path / "app"
    before = graded(root, {"README.md": "Ours.\n"})
    (tmp_path / "old.json").write_text(json.dumps(before), encoding="utf-16")  # As PowerShell's `>` saves it.
    write(root, {"README.md": "", "AGENTS.md": GUIDE, ".mcp.json": mcp()})
    output = json.loads(sc("harness", root, "--json", "--diff", tmp_path / "old.json").stdout)
    changes = output["diff"]
    assert (output["baseline"], changes["level"]["delta"], changes["maturityModelChanged"]) == (before, 1, False)
    assert {row["id"]: row["change"] for row in changes["checksChanged"]} == {
        "CTX-01": "newly-passing",
        "CTX-02": "newly-passing",
        "CTX-07": "newly-failing",
        "HYG-08": "became-applicable",
    }
    assert "L0 → L1" in terminal.render(output["current"], changes)
    assert "newly failing" in document.render(output["current"], "md", changes)
    assert not diff.is_complete({"truncated": True})


def test_the_next_steps_reach_the_next_level():
    chance = random.Random(2)
    for _ in range(300):
        odds = chance.random() ** 0.5
        rows = [
            {"id": c.id, "dimension": c.dimension, "points": c.points, "passed": chance.random() < odds}
            | {"applicable": True, "severity": "off" if chance.random() < 0.1 else "error"}
            for c in CHECKS
        ]
        level = score.level(rows)
        fixed = [row | {"passed": row["passed"] or row["id"] in level["nextSteps"]} for row in rows]
        assert not level["nextSteps"] or score.level(fixed)["index"] > level["index"]
        assert level["nextSteps"] or level["index"] == 4 or level["capped"]


def test_the_first_step_is_a_guide(tmp_path):
    assert graded(tmp_path, {"a.c": "int a;\n"})["level"]["nextSteps"] == ["CTX-01", "CTX-02"]


def test_a_lost_worker_changes_nothing(tmp_path, monkeypatch):
    expected = graded(tmp_path, COMPLETE)
    schema.validate_report("harness", expected)
    monkeypatch.setattr(worker, "_serve", lambda *_: os._exit(1))
    with worker.forked_worker(str(tmp_path)) as lost:
        assert grade(tmp_path, worker=lost) == expected


def test_the_hook_under_pre_commit(repo, tmp_path):
    source = Repo(tmp_path / "published")
    rev = source.commit({".pre-commit-hooks.yaml": (ROOT / ".pre-commit-hooks.yaml").read_text()})
    # `system` spares the install, which the gate's hook is tested with.
    hooks = [{"id": "sc-harness", "language": "system"}]
    config = {"repos": [{"repo": str(source.root), "rev": rev, "hooks": hooks}]}
    env = os.environ | {"PRE_COMMIT_HOME": str(tmp_path / "home"), "PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}"}

    def run(*command):
        return subprocess.run(command, cwd=repo.root, env=env, capture_output=True, text=True)

    repo.stage(GUIDED | {".pre-commit-config.yaml": json.dumps(config)})
    repo.write({".env": "A=1\n"})
    run(need("pre-commit"), "install")
    assert run("git", "commit", "-m", "guided").returncode == 0
    repo.git("rm", "-rq", "AGENTS.md", ".cursor")
    refused = run("git", "commit", "-m", "bare")
    assert (refused.returncode, "below the required L1" in refused.stderr) == (1, True)


def test_the_docs_list_every_check():
    text = (ROOT / "docs/harness-checks.md").read_text(encoding="utf-8")
    listed = re.findall(r'^\| <a id="([a-z]+-\d+)"></a>\S+ \| (\d) \|', text, re.M)
    assert [(name.upper(), int(points)) for name, points in listed] == [(c.id, c.points) for c in BY_ID.values()]


@pytest.fixture
def action(tmp_path):
    """Runs the grading step of harness/action.yml with the environment that the file gives it."""
    manifest = yaml.safe_load((ROOT / "harness/action.yml").read_text())
    step = manifest["runs"]["steps"][-1]
    with GitHub() as github:
        runner = Runner(tmp_path / "runner", github)

        def run(root, payload=None, **given):
            values = {name: spec.get("default", "") for name, spec in manifest["inputs"].items()}
            values |= {"token": github.token} | {name.replace("_", "-"): value for name, value in given.items()}
            inputs = {
                key: values[m[1]] for key, text in step["env"].items() if (m := re.search(r"inputs\.(\S+)", text))
            }
            result = sc(*step["run"].split()[2:], cwd=root, env=runner.env(root, payload=payload) | inputs)
            assert runner.outputs.keys() <= manifest["outputs"].keys()
            return result

        run.runner, run.github = runner, github
        yield run


def test_the_action_publishes_and_keeps_one_comment(repo, action):
    files = GUIDED | workflow("pytest") | {".gitattributes": ".github export-ignore\n"}
    base = repo.commit({f"app/{name}": text for name, text in files.items()})
    repo.commit({"app/AGENTS.md": None, "app/ruff.toml": "line-length = 99\n"})
    payload = {"pull_request": {"number": 7, "base": {"sha": base}}}
    for least, status in (("1", 0), ("3", 1)):
        result = action(repo.root, payload, working_directory="app", comment="true", report="r.md", min_level=least)
        assert result.returncode == status
    assert action.runner.outputs == {
        "level": "2", "level-name": "Guided", "percent": "55", "effective-level": "2", "effective-percent": "55",
    }  # fmt: skip
    (comment,) = action.github.comments
    assert re.findall(r"`(\S+)` \|.*newly (\w+)", comment["body"]) == [
        ("CTX-01", "failing"), ("CTX-02", "failing"), ("SNS-02", "passing"), ("SNS-04", "passing"),
    ]  # fmt: skip
    assert "L2 Guided" in action.runner.summary
    assert repo.git("status", "--porcelain").split() == ["??", "app/harness-badge.svg", "??", "app/r.md"]


def test_the_action_publishes_only_complete_scores(tmp_path, action):
    root = write(tmp_path / "app", GUIDED | {".harness-score.json": '{"extraRoots": [{"id": "a", "path": "absent"}]}'})
    result = action(root, badge="")
    assert (result.returncode, "::warning" in result.stdout) == (0, True)
    assert action.runner.outputs.keys() == {"level", "level-name", "percent"}
    assert action(root, badge="", gate="effective").returncode == 2
    (root / "link").symlink_to(tmp_path)
    assert action(root, comment="true").returncode == 2
    assert (action.runner.outputs, list(action.github.comments), list(root.glob("*.svg"))) == ({}, [], [])
    assert "::error" in action(root, min_level="9").stdout
