"""`sc analyze` on a Python project, from its flags to its exit status."""

import json
import os
import pty
import signal
import subprocess
import time

import pytest

from tests.gate.shop import BROKEN, HARMLESS, PRICE, SHOP, branchy
from tests.pythons import NEW, OLD, make_venv, shared_venv
from tests.secrets import samples
from tests.support import BIN, sc

GRADE = "src/shop/grade.py"


def grade_test(numbers):
    return {
        "tests/test_grade.py": f"from shop.grade import grade\n\n\ndef test_grade():\n    list(map(grade, {numbers}))\n"
    }


@pytest.fixture
def shop(repo):
    repo.commit(SHOP)
    return repo


def test_a_commit_runs_only_what_it_affects(shop):
    whole = shop.analyze()
    assert (whole.exit, whole["tests"]["selected"], whole["git"]["dirty"]) == (0, 2, False)
    assert json.loads((shop.root / ".sc/last-scorecard.json").read_text())["id"] == whole["id"]
    shop.stage({"README.md": "# Other\n"})
    assert shop.analyze("--staged")["runs"] == []
    shop.stage(HARMLESS)
    assert (
        "ran 1 of 2 tests: src/shop/price.py:2 changed" in shop.sc("analyze", "--staged", "--format", "pretty").stdout
    )
    assert shop.analyze("--staged", "--all-tests")["tests"]["selected"] == 2


def test_a_failure_is_printed_with_a_command_that_reruns_it(shop):
    shop.stage(BROKEN)
    result = shop.sc("analyze", "--staged", "--format", "pretty")
    assert result.returncode == 1
    assert "tests/test_price.py:5  test.failed\n  test_total: assert 4 == 3" in result.stdout
    command = result.stdout.partition("rerun: ")[2].splitlines()[0]
    env = os.environ | {"PATH": f"{BIN}:{os.environ['PATH']}", "PYTHONPATH": "src"}
    assert b"1 failed in" in subprocess.run(command, shell=True, cwd=shop.root, env=env, capture_output=True).stdout


def test_scopes_of_a_project_in_a_subfolder(repo):
    base = repo.commit({f"app/{path}": text for path, text in SHOP.items()})
    repo.commit({f"app/{PRICE}": BROKEN[PRICE]})
    repo.write({f"app/{PRICE}": "import os\n" + HARMLESS[PRICE], "listed.txt": "\ufeff# Files\r\nsrc/shop/text.py\r\n"})
    committed = repo.analyze("app", "--diff", base, "--diff-head", "HEAD")
    assert (committed.failed_gates, committed["scope"]["paths"]) == (["tests"], [PRICE])
    assert committed.new[0]["file"] == "tests/test_price.py"
    assert repo.analyze("app", "--diff", base).failed_gates == ["lint"]
    listed = repo.analyze("app", "--paths", "listed.txt")
    assert (listed.exit, listed["scope"]["mode"]) == (0, "paths")


def test_fail_on_chooses_the_exit_status_and_not_the_verdict(shop):
    shop.write({"src/shop/web.py": "import flask\n\nflask.Flask(undefined)\n"})
    result = shop.sc("analyze", "--only", "lint,sca", "--fail-on", "none", "--out", "out/report.json")
    assert (result.returncode, result.stdout[:10]) == (0, "FAIL  lint")
    assert "leaves them out: lint" in result.stderr
    assert shop.analyze("--only", "sca", "--fail-on", "sca").exit == 1


@pytest.mark.parametrize(
    ("args", "config", "says"),
    [
        (["nowhere"], None, "nowhere is not a folder"),
        (["--fail-on", ""], None, "--fail-on is empty"),
        (["--fail-on", "none,lint"], None, "'none', which is not a gate"),
        (["--only", "speed"], None, "'speed', which is not a gate"),
        (["--pack", "cobol"], None, "cobol"),
        (["--budget-seconds", "0"], None, "--budget-seconds"),
        (["--diff"], None, "no earlier commit"),
        (["--diff", "origin/gone"], None, "origin/gone"),
        (["--diff-head", "HEAD"], None, "needs --diff"),
        (["--config", "gone.toml"], None, "gone.toml cannot be read"),
        ([], "[gates\n", "not valid TOML"),
        ([], "[gates]\ncrap_threshold = 'low'\n", "gates.crap_threshold"),
        ([], "[gates]\ncrap_threshold = nan\n", "not a number"),
        ([], "[gates]\nfail_on = []\n", "gates.fail_on"),
        ([], "pack = 'python'".encode("utf-16"), "not UTF-8"),
        ([], "[python]\ninterpreter = 'gone/python'\n", "python.interpreter"),
    ],
)
def test_bad_input_is_exit_2_with_its_cause(shop, args, config, says):
    shop.write({"analyzer.toml": config} if config else {})
    report = shop.analyze(*args)
    assert (report.exit, report["verdict"]) == (2, "fail")
    assert any(says in finding["message"] and finding["suggested_action"] for finding in report["findings"])


def test_the_staged_config_counts_and_unknown_keys_are_named(repo):
    repo.commit(SHOP | {"analyzer.toml": "\ufeff[gates]\r\ncrap_treshold = 99\r\n"})
    repo.stage({"src/shop/old.py": "import os\n"})
    repo.write({"analyzer.toml": "[gates]\nfail_on = ['none']\n"})
    report = repo.analyze("--staged", "--only", "lint")
    assert report.exit == 1
    assert "the nearest is gates.crap_threshold" in report["findings"][0]["message"]


def test_config_init_writes_a_starter_that_is_used_and_never_replaced(shop):
    path = shop.root / sc("config", "path").stdout.strip()
    sc("config", "init")
    path.write_text(path.read_text().replace("# crap_threshold = 30", "crap_threshold = 12"))
    assert "left as it is" in sc("config", "init").stdout
    report = shop.analyze("--only", "secrets")
    assert (report["crap"]["threshold"], report["findings"]) == (12, [])


def test_excluded_generated_and_vendored_files(repo):
    unused = "import os\n"
    skipped = {"vendor/a.py": unused, "src/old/a.py": unused, "src/shop/made.py": "# @generated\n" + unused}
    judged = {"src/shop/prose.py": "# Not @generated.\n" + unused, "build/a.py": unused, "src/shop/build/a.py": unused}
    config = '[scope]\nexclude = ["old/**"]\ninclude_generated = ["build"]\n'
    repo.commit(SHOP | skipped | judged | {"analyzer.toml": config})
    report = repo.analyze("--only", "lint")
    assert {finding["file"] for finding in report["findings"]} == set(judged)
    assert report["generated_files_warning"]["skipped_files"] == ["src/shop/made.py"]


@pytest.mark.parametrize(
    ("change", "status"),
    [
        pytest.param({GRADE: branchy("grade", 8, limit=1)}, "new", id="less of it is covered"),
        pytest.param({GRADE: branchy("grade", 9)}, "new", id="more complex"),
        pytest.param({GRADE: branchy("grade", 8).replace("-1", "-2")}, "existing", id="no worse"),
        pytest.param(
            {GRADE: branchy("grade", 8).replace("def grade", "def grade_it") + "grade = grade_it\n"},
            "existing",
            id="renamed",
        ),
        pytest.param(grade_test([]), "new", id="its test is rewritten"),
    ],
)
def test_crap_fails_only_when_it_gets_worse(repo, change, status):
    repo.commit(SHOP | {GRADE: branchy("grade", 8)} | grade_test([1]))
    repo.stage(change)
    report = repo.analyze("--staged", "--only", "crap")
    assert [(finding["rule"], finding["status"]) for finding in report["findings"]] == [("crap.over_threshold", status)]
    assert report.exit == (status == "new")


def test_crap_counts_a_function_s_own_lines_and_decisions(shop):
    source = """\
class Box:
    def outer(self, x):
        def inner():
            return 1 if x else 2
        try:
            match x:
                case 1:
                    return inner
                case _:  # pragma: no cover
                    raise ValueError
        finally:
            x = None
"""
    test = "from shop.box import Box\n\n\ndef test_box():\n    Box().outer(1)\n"
    shop.write({"src/shop/box.py": source, "tests/test_box.py": test, GRADE: branchy("grade", 14)})
    report = shop.analyze("--only", "crap")
    scores = {row["symbol"]: (row["cc"], row["coverage"]) for row in report["crap"]["worst"]}
    assert (scores["Box.outer"], scores["Box.outer.inner"], scores["grade"]) == ((2, 1), (2, 0), (15, 0))
    assert [finding["rule"] for finding in report["findings"]] == ["complexity.untested", "crap.over_threshold"]


def test_a_project_with_no_tests_is_advised_and_not_scored(repo):
    repo.commit({"requirements.txt": "", "app.py": branchy("grade", 8)})
    report = repo.analyze()
    assert (report.exit, report["crap"]["worst"]) == (0, [])
    assert {gate["id"] for gate in report["gates"] if not gate["pass"]} == {"tests", "crap"}


def test_unittest_needs_no_runner_but_pytest_tests_do(repo):
    case = "import unittest\n\n\nclass It(unittest.TestCase):\n    def test_it(self):\n        self.assertEqual(1, 2)\n"
    repo.commit({".gitignore": ".venv\n", "requirements.txt": "", "tests.py": case})
    make_venv(repo.root / ".venv", OLD)
    assert [(f["file"], f["span"]["start_line"]) for f in repo.analyze("--only", "tests").new] == [("tests.py", 6)]
    repo.write({"tests.py": None, "test_it.py": "def test_it():\n    pass\n"})
    report = repo.analyze("--only", "tests")
    assert (report.exit, report.new[0]["message"][:23]) == (2, "pytest is not installed")


@pytest.mark.parametrize(("version", "failed"), [(OLD, ["types", "tests"]), (NEW, [])])
def test_syntax_is_judged_by_the_project_s_python(shop, tmp_path_factory, version, failed):
    shop.write({PRICE: "type Cents = int\n\n\ndef total[T](prices: list[T]) -> Cents:\n    return sum(prices)\n"})
    report = shop.analyze("--only", "types,tests,crap", env=shared_venv(tmp_path_factory, version, "pytest"))
    assert report.failed_gates == failed
    assert failed or "total" in [row["symbol"] for row in report["crap"]["worst"]]


@pytest.mark.parametrize(
    ("files", "status"),
    [
        pytest.param({"tests/conftest.py": "import gone\n"}, 1, id="conftest cannot load"),
        pytest.param({"tests/test_x.py": "import gone\n"}, 1, id="test file cannot load"),
        pytest.param({"tests/test_x.py": "import os\ndef test_x():\n    os._exit(0)\n"}, 2, id="exits quietly"),
        pytest.param(
            {"tests/test_a.py": "import pytest\ndef test_a():\n    pytest.exit('', 0)\n"}, 2, id="stops early"
        ),
        pytest.param({"pytest.ini": "[pytest]\naddopts = --no-such-flag\n"}, 2, id="bad settings"),
    ],
)
def test_a_suite_that_does_not_run_does_not_pass(shop, files, status):
    shop.write(files)
    assert shop.analyze("--only", "tests").exit == status


def test_children_get_no_git_variables_or_tokens_and_output_holds_no_secret(shop):
    token = samples.token()
    test = """\
import os

def test_env():
    assert not {"GIT_INDEX_FILE", "GITHUB_TOKEN"} & set(os.environ)
    raise ValueError(os.environ["OTHER"])
"""
    shop.write({"tests/test_env.py": test})
    env = {"GIT_INDEX_FILE": ".git/index", "GITHUB_TOKEN": "x", "OTHER": token}
    report = shop.analyze("--only", "tests", env=env)
    assert "ValueError" in report.new[0]["message"]
    assert token not in json.dumps(report)


HANGS = """\
import subprocess, time

def test_hangs():
    child = subprocess.Popen(["sleep", "600"], start_new_session=True)
    open("pid.tmp", "w").write(str(child.pid))
    __import__("os").rename("pid.tmp", "pid")
    time.sleep(600)
"""


def is_alive(pid):
    return (
        subprocess.run(["ps", "-o", "stat=", "-p", pid], capture_output=True, text=True).stdout.strip()[:1] not in "Z"
    )


def test_the_budget_ends_every_process_and_keeps_what_was_learned(shop):
    shop.commit({"tests/test_zz.py": HANGS, "tests/test_yy.py": "import time\ndef test_slow():\n    time.sleep(0.2)\n"})
    report = shop.analyze("--only", "tests", "--budget-seconds", "8")
    assert (report.exit, report["runs"][0]["exit_code"]) == (2, None)
    assert not is_alive((shop.root / "pid").read_text())
    shop.stage({"tests/test_zz.py": None})
    shop.write({"pid": None})
    assert shop.analyze("--staged", "--only", "tests")["tests"]["selected"] == 0


def test_a_terminal_shows_progress_and_a_signal_ends_every_process(shop):
    shop.write({"tests/test_zz.py": HANGS})
    ours, theirs = pty.openpty()
    env = {name: value for name, value in os.environ.items() if name != "CI"} | {"TERM": "xterm"}
    env["VIRTUAL_ENV"] = str(BIN.parent)
    process = subprocess.Popen([BIN / "sc", "analyze", "--only", "tests"], cwd=shop.root, env=env, stderr=theirs)
    seen, deadline = b"", time.monotonic() + 60
    while not (b"tests  " in seen and (shop.root / "pid").exists()) and time.monotonic() < deadline:
        seen += os.read(ours, 4096)
    process.send_signal(signal.SIGTERM)
    assert process.wait() == 130
    assert b"tests  " in seen
    assert not is_alive((shop.root / "pid").read_text())


@pytest.mark.parametrize("harm", ["truncate", "flip", "track"])
def test_a_damaged_or_tracked_cache_is_not_used(shop, harm):
    shop.analyze("--only", "tests")
    for file in (shop.root / ".sc/cache").iterdir():
        data = file.read_bytes()
        file.write_bytes({"truncate": data[:40], "flip": data[:-9] + b"?" + data[-8:], "track": data}[harm])
    if harm == "track":
        shop.git("add", "-f", ".sc/cache")
    shop.stage(HARMLESS)
    assert shop.analyze("--staged", "--only", "tests")["tests"]["reason"] == "no earlier run is on record"


def test_a_run_leaves_nothing_for_git_to_add(repo):
    repo.commit(SHOP | {".gitignore": ""})
    assert repo.analyze(env={"PYTHONDONTWRITEBYTECODE": ""}).exit == 0
    assert repo.git("status", "--porcelain") == ""


def test_settings_that_hide_every_test_do_not_pass(shop):
    shop.stage(BROKEN | {"pyproject.toml": SHOP["pyproject.toml"] + 'addopts = "-k nothing"\n'})
    assert [shop.analyze("--staged", "--only", "tests").exit for _ in range(2)] == [2, 2]
