"""A Node or Go run that a save or the budget ends keeps what had passed, and no more."""

import json
import os
import time

import pytest

from tests.packs.test_node import HEADS, TOOLS, install, package
from tests.support import need
from tests.watch.test_watch import wait_for, watching

ONE_AT_A_TIME = {
    "vitest": "vitest --no-file-parallelism",
    "jest": "jest --runInBand",
    "node --test": "node --test --test-concurrency=1",
}
JS = "export function one() {\n  return 1;\n}\nexport function two() {\n  return 'slow';\n}\n"
GO = 'package app\n\nfunc One() int {\n\treturn 1\n}\n\nfunc Two() string {\n\treturn "slow"\n}\n'


def node_project(repo, runner, tools):
    """Four test files. Jest and Vitest start with the longest, and Node with the first by name."""
    install(repo, *[runner] * (runner != "node --test"), tools=tools)
    head = f'{HEADS[runner]}\nimport assert from "node:assert";\nimport fs from "node:fs";\n'
    head += 'import { one, two } from "../app.js";\n'
    bodies = {
        "A": "assert.ok(one() === 1);",
        "a": "assert.ok(one() === 1);",
        "b": "if (two() === 'slow') await new Promise((end) => setTimeout(end, 60000));",
        "c": "assert.ok(!fs.existsSync('../broken'));",
    }
    files = {"package.json": package(scripts={"test": ONE_AT_A_TIME[runner]}), ".gitignore": "node_modules\n"}
    for at, (name, body) in enumerate(bodies.items()):
        limit = "" if runner == "node --test" else ", 90000"
        test = f'test("{name}", async () => {{\n  fs.appendFileSync("../runs", "{name}");\n  {body}\n}}{limit});\n'
        files[f"test/{at}.test.js"] = head + test + "//\n" * 100 * (3 - at)
    repo.commit(files)
    return "app.js", JS


def go_project(repo):
    need("go")
    bodies = {
        "a": "if app.One() != 1 {\n\t\tt.Fail()\n\t}",
        "b": 'if app.Two() == "slow" {\n\t\ttime.Sleep(time.Minute)\n\t}',
        "c": 'if _, missing := os.Stat("../../broken"); missing == nil || app.Two() == "" {\n\t\tt.Fail()\n\t}',
    }
    files = {"go.mod": "module example.com/app\n\ngo 1.18\n"}
    for name, body in bodies.items():
        log = (
            f'log, _ := syscall.Open("../../runs", os.O_WRONLY|os.O_APPEND, 0)\n\tsyscall.Write(log, []byte("{name}"))'
        )
        imports = "".join(f'import "{each}"\n' for each in ("os", "syscall", "testing", "time", "example.com/app"))
        test = f"var _ = time.Minute\n\nfunc Test_{name}(t *testing.T) {{\n\t{log}\n\t{body}\n}}\n"
        files[f"{name}/{name}_test.go"] = f"package {name}\n\n{imports}\n{test}"
    repo.commit(files)
    return "app.go", GO


def project(repo, monkeypatch, runner, release=""):
    monkeypatch.setenv("NODE_OPTIONS", "--experimental-vm-modules")
    monkeypatch.setenv("GOFLAGS", "-p=1")
    if release == "-newest":
        runtime = os.path.dirname(need(f"{TOOLS.parent}-newest/runtime/bin/node"))
        monkeypatch.setenv("PATH", os.pathsep.join([runtime, os.environ["PATH"]]))
    tools = TOOLS.parent.with_name(TOOLS.parent.name + release) / "node_modules"
    path, source = go_project(repo) if runner == "go" else node_project(repo, runner, tools)
    repo.write({path: source, "../runs": ""})
    return path, source, repo.root / "../runs"


@pytest.mark.parametrize(
    ("runner", "release", "fault"),
    [
        *((runner, "", None) for runner in ("go", *ONE_AT_A_TIME)),
        *((runner, "-newest", "in a test that had not run") for runner in ONE_AT_A_TIME),
        ("go", "", "in what had passed"),
        ("vitest", "", "in what had passed"),
    ],
)
def test_a_superseded_run_keeps_what_had_passed(repo, monkeypatch, runner, release, fault):
    path, source, runs = project(repo, monkeypatch, runner, release)
    with watching(repo, "--format", "json", "--only", "tests") as (_, read):
        wait_for(lambda: "b" in runs.read_text())
        time.sleep(1.5)
        if fault == "in a test that had not run":
            repo.write({"../broken": ""})
        source = source.replace("return 1", "return 0") if fault == "in what had passed" else source
        repo.write({path: source.replace("slow", "quick")})
        report = json.loads(read())
    assert report["verdict"] == ("fail" if fault else "pass")
    if fault != "in what had passed":
        # In Node, one of the two that passed runs again, to show that the saved module still loads.
        expected = (1, 3) if runner == "go" else (3, 4)
        assert (runs.read_text().lower().count("a"), report["tests"]["total"]) == expected, report["tests"]


def test_a_run_that_the_budget_ends_keeps_what_had_passed(repo, monkeypatch):
    path, source, runs = project(repo, monkeypatch, "node --test")
    assert repo.analyze("--diff", "HEAD", "--only", "tests", "--budget-seconds", "8").exit == 2
    repo.write({path: source.replace("slow", "quick")})
    assert repo.analyze("--diff", "HEAD", "--only", "tests").exit == 0
    assert runs.read_text().lower() == "aababc"


def test_nothing_is_kept_once_jest_has_failed_outside_a_test(repo, monkeypatch):
    path, source, runs = project(repo, monkeypatch, "jest")
    late = 'import { setTimeout } from "node:timers";\nsetTimeout(() => console.log("late"), 400);\n'
    repo.write({"test/1.test.js": (repo.root / "test/1.test.js").read_text() + late})
    with watching(repo, "--format", "json", "--only", "tests") as (_, read):
        wait_for(lambda: "b" in runs.read_text())
        time.sleep(1.5)
        repo.write({path: source.replace("slow", "quick")})
        assert json.loads(read())["tests"]["selected"] >= 4
