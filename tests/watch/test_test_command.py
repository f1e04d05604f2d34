"""`sc test`, with the real runners."""

import json

import pytest
from pytest import param

from tests.secrets.samples import token
from tests.support import need

PYTHON = {
    ".gitignore": "__pycache__/\n.pytest_cache/\n",
    "pyproject.toml": '[project]\nname = "a"\n[tool.pytest.ini_options]\npythonpath = ["."]\n',
    "app.py": "def one():\n    return 1\n\n\ndef two():\n    return 2\n",
    "tests/test_one.py": "from app import one\n\n\ndef test_one():\n    assert one() == 1\n",
    "tests/test_two.py": "from app import two\n\n\ndef test_two():\n    assert two() == 2\n",
}
GO = {
    "go.mod": "module a\n\ngo 1.21\n",
    "a.go": "package a\n\nfunc One() int {\n\treturn 1\n}\n",
    "a_test.go": 'package a\n\nimport "testing"\n\nfunc TestOne(t *testing.T) {\n\tif One() != 1 {\n\t\tt.Fail()\n}}\n',
}
NODE = {
    "package.json": json.dumps({"name": "a", "type": "module", "scripts": {"test": "node --test"}}),
    "a.js": "export function one() {\n  return 1\n}\n",
    "a.test.js": "import test from 'node:test'\nimport {one} from './a.js'\n"
    "test('is one', () => { if (one() - 1) throw 1 })",
}


@pytest.mark.parametrize(
    ("program", "files", "source", "passed", "failed", "test"),
    [
        param("git", PYTHON, "app.py", "1 passed", "1 failed", "tests/test_one.py::test_one", id="python"),
        param("go", GO, "a.go", "ok  \ta", "--- FAIL: TestOne", "a_test.go", id="go"),
        param("node", NODE, "a.js", "pass 1", "fail 1", "a.test.js", id="node"),
    ],
)
def test_it_shows_the_runners_output_and_counts_at_the_commit(repo, program, files, source, passed, failed, test):
    need(program)
    repo.commit(files)
    assert repo.sc("test", "--all").returncode == 0

    repo.write({source: files[source].replace("return 1", "return 3")})
    for done in (repo.sc("test"), repo.sc("test", test)):
        assert (done.returncode, failed in done.stdout) == (1, True), done.stdout + done.stderr

    repo.write({source: files[source].replace("return 1", "return 2 - 1")})
    done = repo.sc("test")
    assert (done.returncode, passed in done.stdout) == (0, True), done.stdout
    repo.git("add", source)
    report = repo.analyze("--staged")
    assert (report["tests"]["selected"], [run for run in report["runs"] if run["engine"] == "tests"]) == (0, [])


def test_a_narrowed_run_does_not_count_for_the_tests_that_it_left_out(repo):
    repo.commit(PYTHON)
    repo.stage({"app.py": PYTHON["app.py"].replace("return 2", "return 3")})
    done = repo.sc("test", "--", "-k", "one")
    assert (done.returncode, "1 passed, 1 deselected" in done.stdout) == (0, True)
    assert repo.analyze("--staged")["verdict"] == "fail"


def test_the_debugger_gets_the_terminal(repo):
    repo.commit(PYTHON | {"app.py": PYTHON["app.py"].replace("return 2", "return 3")})
    assert "(Pdb) 42" in repo.sc("test", "--", "--pdb", input="p 6 * 7\nq\n").stdout


def test_a_secret_in_the_runners_output_is_masked(repo):
    repo.write(PYTHON | {"tests/test_one.py": f"def test_one():\n    print('{token()}')\n    assert 0\n"})
    done = repo.sc("test")
    assert ("Captured stdout" in done.stdout, token() in done.stdout) == (True, False)


def test_a_runners_flag_must_follow_two_dashes(repo):
    repo.commit(PYTHON)
    done = repo.sc("test", "tests", "-x")
    assert (done.returncode, "sc test -- -x" in done.stderr) == (2, True)
