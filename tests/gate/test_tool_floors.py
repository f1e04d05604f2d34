# ruff: noqa: E501
"""Floors that count branches, functions or single files get the verdict of the project's own coverage tool."""

import json
import os
import random
import subprocess
from contextlib import ExitStack

import pytest

from scorecard.engine.analyze import Request, open_job
from scorecard.engine.discover import discover
from scorecard.packs.node import coverage_settings as node
from tests.gate.shop import PRICE, PYPROJECT, SHOP
from tests.packs.test_node import TOOLS, a_test, install, package
from tests.pythons import NEW, OLD, shared_venv
from tests.support import need, seeds
from tests.weakening.changes import job_for

# Every statement is tested, and the way past the `if` is not.
HALF_TESTED = "def total(prices):\n    if prices:\n        prices = list(prices)\n    return sum(prices)\n"
EMPTY_TOO = {"tests/test_empty.py": "from shop.price import total\n\n\ndef test_empty():\n    assert total([]) == 0\n"}


def floors(report):
    return [(row["message"], row.get("status")) for row in report["findings"] if row["engine"] == "coverage"]


def measuring(report):
    """The runs of the whole suite under coverage.py."""
    return [run["command"] for run in report["runs"] if run["engine"] == "coverage" and "pytest" in run["command"]]


def by_branch(floor):
    return PYPROJECT + f'[tool.coverage]\nrun = {{source = ["shop"], branch = true}}\nreport.fail_under = {floor}\n'


@pytest.mark.parametrize(
    ("packages", "settings", "name"),
    [
        (("pytest", "pytest-cov"), PYPROJECT + 'addopts = "--cov=shop --cov-branch --cov-fail-under=100"\n', "--cov-"),
        (("pytest", "pytest-xdist", "coverage"), by_branch(100).replace("testpaths", 'addopts = "-n1"\ntestpaths'), ""),
        (("pytest",), by_branch(100).replace("true", "true, parallel = true"), ""),
    ],
    ids=["pytest-cov", "coverage.py with workers", "ours is lent"],
)
def test_a_python_branch_that_no_test_takes(repo, tmp_path_factory, packages, settings, name):
    env = shared_venv(tmp_path_factory, NEW, *packages)
    repo.commit(SHOP | {"pyproject.toml": settings})
    repo.stage({PRICE: HALF_TESTED})
    report = repo.analyze("--staged", env=env)
    setting = f"{name}fail-under" if name else "fail_under"
    message = f"Coverage of statements and branches is 88%, under the 100% that {setting} asks for"
    assert (report.exit, report.failed_gates, floors(report)) == (1, ["coverage"], [(message, "new")])
    assert repo.analyze("--only", "coverage", env=env).exit == (1 if name else 0)  # As plain pytest does.
    repo.stage(EMPTY_TOO)
    report = repo.analyze("--staged", env=env)
    assert (report.exit, floors(report)) == (0, [])
    assert not measuring(report) or packages == ("pytest",)  # Our tracer fits only our own version of Python.
    assert not list(repo.root.glob(".coverage*"))


def test_a_python_project_under_its_branch_floor_fails_only_by_sinking(repo):
    repo.commit(SHOP | {"pyproject.toml": by_branch(95), PRICE: HALF_TESTED})
    for edit, suites in (("sum(prices, 0)", 2), ("sum(prices, start=0)", 0)):  # The second base is on record.
        repo.stage({PRICE: HALF_TESTED.replace("sum(prices)", edit)})
        report = repo.analyze("--staged")
        assert (report.exit, floors(report)[0][1], len(measuring(report))) == (0, "existing", suites)
        repo.commit()
    repo.stage({PRICE: HALF_TESTED.replace("    if", "    if len(prices):\n        prices = [*prices]\n    if")})
    report = repo.analyze("--staged")
    assert (report.exit, floors(report)[0][1]) == (1, "new")


@pytest.mark.parametrize("branch", ["true", "false"])
def test_code_that_only_a_child_process_runs_counts_as_coverage_py_says(repo, branch):
    child = "import subprocess, sys\n\n\ndef test_child():\n    subprocess.check_call([sys.executable, '-m', 'shop.tool'])\n"
    repo.commit(SHOP | {"pyproject.toml": by_branch(100).replace("true", branch)})
    repo.stage({"src/shop/tool.py": "print(1)\n", "tests/test_child.py": child})
    assert repo.analyze("--staged").failed_gates == ["coverage"]
    repo.stage({"pyproject.toml": by_branch(100).replace("true", f'{branch}, patch = ["subprocess"]')})
    assert repo.analyze("--staged").exit == 0


BY_PYTEST = PYPROJECT + 'pythonpath = ["src"]\naddopts = "--cov=shop"\n[tool.coverage]\nreport.fail_under = 100\n'
EMPTY_CASE = {PRICE: "def total(prices):\n    if not prices:\n        return 0\n    return sum(prices)\n"}
IN_FORK = "    child = multiprocessing.get_context('fork').Process(target=total, args=([],))\n    child.start()\n    child.join()\n"
UNSEEN = {
    "a fork": {"tests/test_empty.py": f"import multiprocessing\nfrom shop.price import total\ndef test_empty():\n    total([1])\n{IN_FORK}"},
    "no_cover": {"tests/test_empty.py": "from shop.price import total\ndef test_empty(no_cover):\n    total([])\n"},
    "a plugin": {"src/shop/early.py": "X = 1\n", "pytest.ini": "[pytest]\npythonpath = src\naddopts = --cov=shop -p shop.early\n", **EMPTY_TOO},
    "vendored code": {"src/shop/vendor/__init__.py": "X = 1\n", **EMPTY_TOO},
}  # fmt: skip


@pytest.mark.parametrize("branch", ["true", "false"])
@pytest.mark.parametrize("what", UNSEEN)
def test_what_coverage_py_does_not_see_tested_is_untested(repo, tmp_path_factory, what, branch):
    env = shared_venv(tmp_path_factory, NEW, "pytest", "pytest-cov")
    repo.commit(SHOP | {"pyproject.toml": BY_PYTEST + f"run.branch = {branch}\n"})
    repo.stage(EMPTY_CASE | UNSEEN[what])
    assert repo.analyze("--staged", "--only", "tests,coverage", env=env).failed_gates == ["coverage"]


def make(run, report=""):
    return {"Makefile": f"test:\n\tcoverage run {run} -m pytest\n\tcoverage report {report}\n"}


FULL = {".coveragerc": "[report]\nfail_under = 100\n"}
FULL_BY_BRANCH = "[run]\nbranch = true\n[report]\nfail_under = 100\n"


@pytest.mark.parametrize(
    ("files", "figure"),
    [
        pytest.param({".coveragerc": FULL_BY_BRANCH}, "93%", id="no source"),
        pytest.param(FULL | make("--branch --source=shop"), "88%", id="options of run"),
        pytest.param(
            make("--branch", "--omit 'tests/*' --precision=1 --fail-under=88"), "87.5%", id="options of report"
        ),
        pytest.param({"cov.ini": FULL_BY_BRANCH} | make("--rcfile=cov.ini"), "93%", id="rcfile"),
        pytest.param({".coveragerc": "[run]\nplugins = covdefaults\n"}, "93%", id="covdefaults"),
    ],
)
def test_where_a_python_branch_floor_is_written(repo, tmp_path_factory, files, figure):
    env = shared_venv(tmp_path_factory, NEW, "pytest", "covdefaults")
    repo.commit(SHOP | files)
    repo.stage({PRICE: HALF_TESTED})
    report = repo.analyze("--staged", "--only", "coverage", env=env)
    ((message, status),) = floors(report)
    assert (report.exit, status) == (1, "new")
    assert f" is {figure}," in message


def test_a_report_on_the_tests_alone_hides_no_new_code(repo):
    repo.commit(SHOP | make("", "--include 'tests/*' --fail-under 100"))
    repo.stage(EMPTY_CASE)
    report = repo.analyze("--staged", "--only", "coverage")
    assert (report.exit, floors(report), PRICE in json.dumps(report["coverage"])) == (0, [], True)


def test_tested_branches_make_up_for_an_untested_statement(repo):
    unused = "\n\ndef unused():\n    return 0\n"  # 7 of 8 statements, and 9 of 10 with the branches.
    repo.commit(SHOP | {"pyproject.toml": by_branch(90)})
    repo.stage({PRICE: HALF_TESTED + unused} | EMPTY_TOO)
    report = repo.analyze("--staged")
    assert (report.exit, floors(report)) == (0, [])


def random_block(rng, depth, in_loop):
    """Lines of a function of `n`."""
    lines = []
    for _ in range(rng.randint(1, 3)):
        test = f"n % {rng.randint(2, 5)} == {rng.randint(0, 2)}"
        heads = rng.choice(
            [
                [f"if {test}:"],
                [f"if {test}:", "else:"],
                [f"if {test}:", f"elif n > {rng.randint(0, 9)}:"],
                [f"if {test}:  # pragma: no cover", "else:"],
                ["for _ in range(n % 3):"],
                ["for _ in range(n % 3):", "else:"],
                ["while (n := n - 2) > 3:"],
                ["try:", "except ValueError:"],
                ["with suppress(ValueError):"],
                ["match n % 3:\n    case 0:", "    case 1:", *rng.choice([[], ["    case _:"]])],
            ]
        )
        if not depth or rng.random() < 0.3:
            lines.append(rng.choice(["n -= 1", f"if {test}: n -= 1", "[n for _ in ()]"]))
            continue
        for head in heads:
            is_loop, indent = head.startswith(("for", "while")), " " * (8 if "case" in head else 4)
            lines += [*head.split("\n"), *(indent + line for line in random_block(rng, depth - 1, in_loop or is_loop))]
    jumps = ["return n", "raise ValueError", *(["break", "continue"] if in_loop else [])]
    return [*lines, rng.choice(jumps)] if depth < 2 and rng.random() < 0.3 else lines


def random_project(rng, parts):
    """`parts` holds what is kept from one version to the next. One of them is made anew."""
    parts.pop(rng.choice(list(parts) or [0]), None)
    source, tests = "from contextlib import suppress\n", "import shop.price\n"
    for n in range(4):
        body = "\n    ".join(parts.setdefault(("body", n), random_block(rng, 2, in_loop=False)))
        body += "\n    " + parts.setdefault(("end", n), rng.choice(["", "n += 1", "return n"]))
        body = body.replace("if n %", rng.choice(["if n %", "if n \\\n%"])) if rng.random() < 0.3 else body
        source += "# Moves the lines.\n" * rng.randint(0, 2) + f"def f{n}(n):\n    {body}\n"
        for case in range(2):
            value = parts.setdefault(("case", n, case), rng.randrange(12))
            tests += (
                f"def test_{n}_{case}():\n    with shop.price.suppress(ValueError):\n        shop.price.f{n}({value})\n"
            )
    return {PRICE: source, "tests/test_price.py": tests}


@pytest.mark.parametrize("seed", seeds(2))
def test_after_any_edits_the_record_gives_the_figure_of_coverage_py(repo, tmp_path_factory, monkeypatch, seed):
    for name, value in shared_venv(tmp_path_factory, (NEW, OLD)[seed % 2], "pytest", "pytest-cov").items():
        monkeypatch.setenv(name, value)
    rng, parts, skipped = random.Random(seed), {}, 0
    repo.commit(SHOP | {"pyproject.toml": by_branch(100)})
    for step in range(6):
        repo.stage(random_project(rng, parts))
        with ExitStack() as stack:
            (project,) = discover(open_job(Request(str(repo.root), staged=True), stack), "")
            with project.job.runner.turn:
                tests = project.pack.checks["tests"](project.job).tests
                tool = project.pack.coverage(project.job).tool_floor
                assert tool.from_record(project.job) == tool.measure(project.job) != [], step
        skipped += tests.total - tests.selected
        repo.commit()
    assert skipped > 9


CALC = "export function add(a, b) {\n  return a + b;\n}\n"
JEST = {"collectCoverage": True, "transform": {}, "coverageThreshold": {"global": {"branches": 100, "lines": 50}}}
VITEST = "export default { test: { coverage: { thresholds: { branches: 100, autoUpdate: true } } } };\n"


@pytest.mark.parametrize(
    ("runner", "tools", "files"),
    [
        ("jest", ["jest"], {"package.json": package(scripts={"test": "jest"}, jest=JEST)}),
        ("vitest", ["vitest"], {"package.json": package(scripts={"test": "vitest"}), "vitest.config.js": VITEST}),
        ("node --test", ["c8"], {"package.json": package(scripts={"test": "c8 --100 node --test"})}),
        (
            "mocha",
            ["c8", "mocha"],
            {
                "package.json": package(scripts={"test": "mocha"}, devDependencies={"c8": "*"}),
                ".c8rc.json": '{"check-coverage": true, "branches": 100, "per-file": true}',
            },
        ),
    ],
)
def test_a_node_branch_that_no_test_takes(repo, runner, tools, files):
    install(repo, *tools)
    if runner == "vitest":
        os.symlink(TOOLS / "@vitest", repo.root / "node_modules" / "@vitest")
    env, only = {"NODE_OPTIONS": "--experimental-vm-modules"}, ("--staged", "--only", "coverage")
    test = a_test(runner, "../src/calc.js", "add", "add(1, 2) === 3")
    repo.commit(files | {".gitignore": "node_modules\n", "src/calc.js": CALC, "test/calc.test.js": test})
    repo.stage({"src/calc.js": CALC.replace("a + b", "a ? a + b : b")})
    report = repo.analyze(*only, env=env)
    ((message, status),) = floors(report)
    assert (report.exit, status, "branches" in message, "100%" in message) == (1, "new", True, True)
    repo.commit()
    repo.stage({"src/calc.js": CALC.replace("a + b", "a ? b + a : b")})
    report = repo.analyze(*only, env=env)
    assert (report.exit, floors(report)[0][1]) == (0, "existing")
    repo.stage({"test/calc.test.js": test.replace("add(1, 2) === 3", "add(1, 2) + add(0, 1) === 4")})
    report = repo.analyze(*only, env=env)
    assert (report.exit, floors(report)) == (0, [])
    assert not (repo.git("diff") or repo.git("ls-files", "--others", "--exclude-standard"))


def script(test, **more):
    return {"package.json": json.dumps({"scripts": {"test": test, **more}, "devDependencies": {"c8": "*", "nyc": "*"}})}


BRANCHES = '{"global":{"branches":100}}'
IN_CI = {".github/workflows/ci.yml": "on: push\njobs:\n  a:\n    steps:\n      - run: npm run check\n"}
NODE_FLOORS = {
    "nyc": script("nyc --check-coverage --branches 100 --report-dir=coverage mocha"),
    "nyc's settings": script("nyc mocha") | {".nycrc.yml": "check-coverage: true\nbranches: 100\nper-file: true\n"},
    "nyc's statements": script("nyc mocha") | {".nycrc": '{"check-coverage": true, "statements": 100}'},
    "a later step": script("nyc --branches 100 mocha", posttest="nyc check-coverage --branches 100"),
    "two runs": script("nyc --silent mocha -g nothing && nyc --silent --no-clean mocha && nyc check-coverage --branches 100 --functions 100"),
    "after a build": script("c8 --100 mocha out", pretest="mkdir -p out && cp test/calc.test.js out"),
    "another script": script("npm run check", check="c8 --100 -o coverage -r text mocha"),
    "CI": script("mocha", check="c8 --100 npm test") | IN_CI,
    "Jest's option": script(f"jest --coverage --coverageThreshold '{BRANCHES}'"),
    "Jest's named file": script("jest --coverage -c unit.json") | {"unit.json": f'{{"coverageThreshold": {BRANCHES}}}'},
    "Jest's statements": script("jest --coverage") | {"jest.config.json": '{"coverageThreshold": {"global": {"statements": 100}}}'},
    "Vitest's option": script("vitest run --globals --coverage --coverage.thresholds.branches=100"),
    "Node's option": script("node --test --experimental-test-coverage --test-coverage-branches=100"),
}  # fmt: skip


@pytest.mark.parametrize("where", NODE_FLOORS)
def test_where_a_node_floor_is_written(repo, where):
    """The plain command passes at the base and fails after the change, and so does the gate."""
    install(repo, "c8", "nyc", "mocha", "jest", "vitest")
    os.symlink(TOOLS / "@vitest", repo.root / "node_modules" / "@vitest")
    env, source = {}, "exports.add = function (a, b) {\n  return a + b;\n};\n"
    test = 'const { add } = require("../src/calc.js");\nit("adds", () => { add(1, 2); });\n'
    if where.startswith("Node"):
        runtime = os.path.dirname(need(f"{TOOLS.parent}-newest/runtime/bin/node"))
        env["PATH"] = os.pathsep.join([runtime, os.environ["PATH"]])
        test = f'const {{ it }} = require("node:test");\n{test}'
    if where.startswith("Vitest"):
        source, test = (
            CALC,
            test.replace('const { add } = require("../src/calc.js")', 'import { add } from "../src/calc.js"'),
        )
    ignored = {".gitignore": "node_modules\nout\ncoverage\n.nyc_output\n"}
    repo.commit(NODE_FLOORS[where] | ignored | {"src/calc.js": source, "test/calc.test.js": test})
    for edit, status in (("return b + a", 0), ("if (!a) return b;\n  return a + b", 1)):
        repo.stage({"src/calc.js": source.replace("return a + b", edit)})
        command = ["npm", "run", "check" if where == "CI" else "test"]
        plain = subprocess.run(command, cwd=repo.root, env=os.environ | env, capture_output=True)
        report = repo.analyze("--staged", "--only", "coverage", env=env)
        assert (plain.returncode, report.exit, len(floors(report))) == (status, status, status)


LINES = '{"coverageThreshold": {"global": {"lines": 90}}}'
MEMBER_FLOORS = {
    "its own": ("jest --coverage", {"packages/a/jest.config.json": LINES, "packages/b/jest.config.json": LINES}),
    "a shared file": ("jest --coverage", {"jest.base.json": LINES} | {f"packages/{name}/jest.config.js": 'module.exports = require("../../jest.base.json");' for name in "ab"}),
    "a shared package": ("jest --coverage", {"packages/rules/package.json": '{"name": "rules"}', "packages/rules/jest-preset.json": LINES} | {f"packages/{name}/jest.config.json": '{"preset": "rules"}' for name in "ab"}),
    "an option": ("c8 --check-coverage --lines 90 mocha a.test.js", {}),
    "settings that extend": ("c8 mocha a.test.js", {"c8.base.json": '{"check-coverage": true, "lines": 90}', "packages/b/.c8rc.json": '{"extends": "../../c8.base.json"}'}),
    "settings above it": ("c8 mocha a.test.js", {".c8rc.json": '{"check-coverage": true, "lines": 90}'}),
}  # fmt: skip


IN_MEMBERS = "npm test --workspaces --if-present"
ADD = "exports.add = function (a, b) {\n  return a + b;\n};\n"


def workspace(repo, script, in_a, in_b, files):
    """Two members that are fully tested, and a staged change that adds untested code to `b`."""
    install(repo, "jest", "c8", "mocha")
    os.symlink("../packages/rules", repo.root / "node_modules" / "rules")
    top = {"workspaces": ["packages/*"], "scripts": {"test": script}}
    files = files | {"package.json": json.dumps(top), ".gitignore": "node_modules\ncoverage\n"}
    for name, command in (("a", in_a), ("b", in_b)):
        files[f"packages/{name}/package.json"] = json.dumps({"name": name, "scripts": {"test": command}})
        files[f"packages/{name}/calc.js"] = ADD
        files[f"packages/{name}/a.test.js"] = 'it("adds", () => { require("./calc.js").add(1, 2); });\n'
    repo.commit(files)
    repo.stage({"packages/b/calc.js": ADD + "exports.sub = function (a, b) {\n  b = -b;\n  return a + b;\n};\n"})


def test_a_floor_in_an_installed_preset(repo):
    workspace(repo, IN_MEMBERS, "jest", "jest --coverage", {"packages/b/jest.config.json": '{"preset": "our-preset"}'})
    repo.write({"node_modules/our-preset/jest-preset.json": LINES})
    assert [status for _, status in floors(repo.analyze("--staged", "--only", "coverage"))] == ["new"]


def test_a_floor_around_all_members(repo):
    own = "c8 --check-coverage --lines 50 mocha a.test.js"
    workspace(repo, f"c8 --check-coverage --lines 90 {IN_MEMBERS}", own, "mocha a.test.js", {})
    ((message, status),) = floors(repo.analyze("--staged", "--only", "coverage"))
    assert (status, "(90%)" in message) == ("new", True)


def test_a_floor_that_the_top_passes_to_its_members(repo):
    floor = """--coverageThreshold='{"global":{"lines":90}}'"""
    workspace(repo, f"{IN_MEMBERS} -- --coverage {floor}", "jest", "jest", {})
    assert [status for _, status in floors(repo.analyze("--staged", "--only", "coverage"))] == ["new"]


def test_a_whole_tree_run_only_warns_of_a_member_that_does_not_measure(repo):
    workspace(repo, IN_MEMBERS, "jest --coverage", "jest", MEMBER_FLOORS["its own"][1])
    report = repo.analyze("--only", "coverage")
    assert (report.exit, len(floors(report))) == (0, 1)


@pytest.mark.parametrize("where", MEMBER_FLOORS)
def test_a_floor_of_a_workspace_member(repo, where):
    command, files = MEMBER_FLOORS[where]
    workspace(repo, IN_MEMBERS, command, command, files)
    plain = subprocess.run(["npm", "test"], cwd=repo.root, capture_output=True)
    report = repo.analyze("--staged", "--only", "coverage")
    ((message, status),) = floors(report)
    assert (plain.returncode, report.exit, status, message.startswith("packages/b: ")) == (1, 1, "new", True)
    assert [run["engine"] for run in report["runs"]].count("coverage") == 2  # Only `b`, here and at the base.
    repo.commit()
    repo.stage({"packages/a/calc.js": ADD.replace("a + b", "b + a")})
    assert repo.analyze("--staged", "--only", "coverage").exit == 0
    assert repo.analyze("--only", "coverage").exit == 1


def test_jest_floors_that_only_its_command_or_its_files_decide(repo):
    install(repo, "jest")
    settings = {"jest.config.json": '{"coverageThreshold": {"global": {"functions": 100}, "./src/a.js": {"lines": 1}}}'}
    files = {"src/a.js": "exports.a = 1;\n", "src/b.js": "exports.b = 1;\n", "a.test.js": 'it("a", () => { require("./src/a"); });\n'}  # fmt: skip
    repo.commit(
        script("jest --coverage --collectCoverageFrom 'src/*.js'") | settings | files | {".gitignore": "node_modules\n"}
    )
    repo.stage({"src/a.js": None, "src/b.js": "exports.b = () => 1;\n", "a.test.js": 'it("a", () => {});\n'})
    (functions, _), (missing, _) = sorted(floors(repo.analyze("--staged", "--only", "coverage")), reverse=True)
    assert ("functions" in functions, missing) == (True, "Coverage data for ./src/a.js was not found")


def test_a_floor_around_another_script_fails_the_tests_and_gets_no_tick(repo):
    install(repo, "c8", "mocha")
    files = {"calc.js": ADD, "test/a.js": 'it("adds", () => { require("../calc.js").add(1, 2); });\n'}
    repo.commit(script("c8 --100 -- npm run unit", unit="mocha") | files | {".gitignore": "node_modules\ncoverage\n"})
    for body, passes in (("b + a", True), ("a ? a + b : b", False)):
        repo.stage({"calc.js": ADD.replace("a + b", body)})
        assert repo.analyze("--staged", "--only", "tests,coverage").exit == (not passes)
        assert [row["pass"] for row in repo.analyze("--staged", "--only", "coverage")["gates"]] == [passes]


def test_a_floor_that_no_tool_measures_gets_no_tick(repo):
    install(repo)
    test = a_test("node --test", "../src/calc.js", "add", "add(1, 2) === 3")
    manifest = package(scripts={"test": "node --test"}, jest=JEST)
    repo.commit({"package.json": manifest, "src/calc.js": CALC, "test/calc.test.js": test})
    (row,) = repo.analyze("--only", "coverage")["gates"]
    assert (row["pass"], row["enforced"], "no coverage tool" in row["reason"]) == (False, False, True)


@pytest.mark.parametrize(
    ("name", "text", "is_by_tool"),
    [
        ("jest.config.js", "{coverageThreshold: {global: {statements: 0, branches: 0}}}", False),
        ("jest.config.js", "{coverageThreshold: {global: {lines: 80, branches: 0}}}", True),
        ("jest.config.js", "{coverageThreshold: {global: {statements: 70}}}", True),
        ("jest.config.js", "{coverageThreshold: {global: {lines: 80, functions: 70}}}", True),
        ("jest.config.js", "{coverageThreshold: {global: {lines: -10}}}", True),
        ("jest.config.js", "{coverageThreshold: {'./src/a.js': {lines: 80}}}", True),
        ("jest.config.js", "{coverageThreshold: shared.floors}", True),
        ("jest.config.js", "{coverageThreshold: null,\n// coverageThreshold: {global: {branches: 1}}\n}", False),
        ("vitest.config.ts", "{coverage: {thresholds: {lines: 0, perFile: false, autoUpdate: true}}}", False),
        ("vitest.config.ts", "merge({coverage: {include: ['a']}}, {coverage: {thresholds: {lines: 80}}})", True),
        ("vitest.config.ts", "{coverage: {thresholds: {lines: 80, perFile: true}}}", True),
        ("vitest.config.ts", "{coverage: {thresholds: {100: true}}}", True),
        ("vitest.config.ts", "{coverage: {include: [...mine], thresholds: {lines: 80}}}", True),
        (".nycrc", '{"check-coverage": true, "lines": 95}', True),
        (".nycrc.yml", "check-coverage: true", True),
        ("nyc.config.js", "module.exports = {checkCoverage: true}", True),
        ("package.json", package(scripts={"test": "c8 --check-coverage false mocha --check-leaks"}), False),
        ("package.json", package(scripts={"test": "jest --coverage", "strict": "c8 --100 jest"}), False),
        (".nycrc", '{"lines": 95, "branches": 90}', False),
    ],
)
def test_which_node_floors_need_the_tool(name, text, is_by_tool):
    assert (node.read(job_for({}, {"src/a.js": "", name: text})).tool_floor is not None) == is_by_tool
