"""`sc test`, with the real runners."""

import json
import os
import subprocess
from functools import partial

import pytest
from pytest import param

from tests.packs.test_node import CALC, shop
from tests.pythons import NEW, shared_venv
from tests.secrets.samples import token
from tests.support import BIN, need, sc

PYTHON = {
    ".gitignore": "__pycache__/\n.pytest_cache/\n",
    "pyproject.toml": '[project]\nname = "a"\n[tool.pytest.ini_options]\npythonpath = ["."]\n',
    "app.py": "def one():\n    return 1\n\n\ndef two():\n    return 2\n",
    "tests/test_one.py": "from app import one\n\n\ndef test_one():\n    assert one() == 1\n",
    "tests/test_two.py": "from app import two\n\n\ndef test_two():\n    assert two() == 2\n",
}
DJANGO = {
    ".gitignore": "__pycache__/\n",
    "requirements.txt": "django\n",
    "manage.py": "import os, sys\nfrom django.core.management import execute_from_command_line\n"
    "os.environ['DJANGO_SETTINGS_MODULE'] = 'settings'\nexecute_from_command_line(sys.argv)\n",
    "settings.py": "SECRET_KEY = 'x'\n",
    "app.py": PYTHON["app.py"],
    "tests/__init__.py": "",
    **{
        f"tests/test_{name}.py": f"from unittest import TestCase\nimport app\n\n\nclass T(TestCase):\n"
        f"    def test_{name}(self):\n        self.assertEqual(app.{name}(), {value})\n"
        for name, value in (("one", 1), ("two", 2))
    },
}
GO = {
    "go.mod": "module a\n\ngo 1.21\n",
    "a.go": "package a\n\nfunc One() int {\n\treturn 1\n}\n\nfunc Two() int {\n\treturn 2\n}\n",
    **{
        f"{name.lower()}_test.go": f'package a\n\nimport "testing"\n\nfunc Test{name}(t *testing.T) {{\n'
        f"\tif {name}() != {value} {{\n\t\tt.Fail()\n\t}}\n}}\n"
        for name, value in (("One", 1), ("Two", 2))
    },
}
NODE = {
    "package.json": json.dumps({"name": "a", "type": "module", "scripts": {"test": "node --test"}}),
    "a.js": "export function one() {\n  return 1\n}\nexport function two() {\n  return 2\n}\n",
    **{
        f"{name}.test.js": f"import test from 'node:test'\nimport {{{name}}} from './a.js'\n"
        f"test('is {name}', () => {{ if ({name}() - {value}) throw 1 }})"
        for name, value in (("one", 1), ("two", 2))
    },
}


def said(done):
    return done.stdout + done.stderr


def at_commit(repo):
    """The verdict, and the tests that the commit had to run."""
    repo.git("add", "-A")
    report = repo.analyze("--staged", "--only", "tests")
    return report["verdict"], [test for cause in report["tests"]["ran"] for test in cause["tests"]]


@pytest.mark.parametrize(
    ("program", "files", "source", "first", "by_name", "passed", "failed"),
    [
        param("git", PYTHON, "app.py", "tests/test_one.py::test_one", ["-x", "-k", "one"], "1 passed", "1 failed"),
        param("git", DJANGO, "app.py", "tests.test_one.T", ["--failfast", "-k", "one"], "Ran 1 test", "FAILED"),
        param("go", GO, "a.go", "one_test.go", ["-v", "-run", "One"], "ok  \ta", "--- FAIL: TestTwo"),
        param("node", NODE, "a.js", "one.test.js", ["--test-name-pattern=one"], "pass 1", "fail 1"),
    ],
    ids=["pytest", "django", "go", "node"],
)
def test_what_it_ran_counts_at_the_commit_and_nothing_else(
    repo, tmp_path_factory, program, files, source, first, by_name, passed, failed
):
    need(program)
    if files is DJANGO:
        repo.sc = partial(sc, cwd=repo.root, env=shared_venv(tmp_path_factory, NEW, "django"))
    repo.commit(files)
    assert repo.sc("test", "--all").returncode == 0

    edited = files[source].replace("return 1", "return 4 - 3")
    repo.write({source: edited.replace("return 2", "return 3")})
    for words in (["--", *by_name], ["--all", first]):
        done = repo.sc("test", *words)
        assert (done.returncode, passed in done.stdout) == (0, True), said(done)
    assert "needs to run" in repo.sc("test", first).stdout
    done = repo.sc("test")
    assert (done.returncode, failed in done.stdout) == (1, True), said(done)

    repo.write({source: files[source].replace("return 1", "return 6 - 5").replace("return 2", "return 6 - 4")})
    assert repo.sc("test", first).returncode == 0
    verdict, ran = at_commit(repo)
    assert verdict == "pass" and any("two" in test.lower() for test in ran)
    assert program == "go" or len(ran) == 1  # Go runs a package whole after one of its tests has failed.


def test_with_no_record_it_runs_only_what_was_asked_for_from_any_folder(repo):
    repo.commit(PYTHON)
    repo.write({"app.py": PYTHON["app.py"].replace("return 2", "return 3")})
    done = sc("test", "test_one.py", cwd=repo.root / "tests")
    assert (done.returncode, "1 passed" in done.stdout) == (0, True), said(done)
    assert at_commit(repo)[0] == "fail"


def test_a_test_that_ran_without_the_one_that_upsets_it_does_not_count(repo):
    sets = "import app\n\n\ndef test_one():\n    app.SEEN.append(1)\n"
    reads = "import app\n\n\ndef test_two():\n    assert len(app.SEEN) < 2\n"
    repo.commit(PYTHON | {"app.py": "SEEN = []\n", "tests/test_one.py": sets, "tests/test_two.py": reads})
    repo.sc("test")
    repo.write({"tests/test_two.py": reads.replace("< 2", "< 1")})
    assert repo.sc("test", "--", "-k", "two").returncode == 0
    assert at_commit(repo)[0] == "fail"


@pytest.mark.parametrize(
    ("body", "arguments", "typed"),
    [
        param("import warnings; warnings.warn('old')", ["-W", "ignore"], "", id="an argument of any kind"),
        param("import sys; sys.stdin.read()", ["-s"], "", id="no capture"),
        param("x = [0]; breakpoint(); assert x[0]", ["--pdb"], "x[0] = 1\nc\n", id="mended in the debugger"),
    ],
)
def test_a_pass_that_an_argument_brought_about_does_not_count(repo, body, arguments, typed):
    repo.commit(PYTHON | {"pyproject.toml": PYTHON["pyproject.toml"] + "filterwarnings = ['error']\n"})
    repo.write({"tests/test_one.py": f"def test_one():\n    {body.replace('; ', chr(10) + '    ')}\n"})
    done = repo.sc("test", "--", *arguments, input=typed)
    assert done.returncode == 0, said(done)
    assert at_commit(repo)[0] == "fail"


def test_the_debugger_gets_the_terminal_and_a_run_that_never_needs_it_counts(repo):
    repo.commit(PYTHON)
    assert repo.sc("test", "--", "--pdb", input="").returncode == 0
    repo.write({"app.py": PYTHON["app.py"].replace("return 2", "return 3")})
    ours, theirs = os.openpty()
    env = os.environ | {"PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}", "TERM": "xterm"}
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
    with subprocess.Popen([BIN / "sc", "test", "--", "--pdb"], cwd=repo.root, env=env, **streams) as process:
        os.close(theirs)
        seen = b""
        for awaited, typed in ((b"(Pdb) ", b"p 6 * 7\n"), (b"42", b"q\n"), (b"FAIL", b"")):
            while awaited not in seen:
                seen += os.read(ours, 4096)
            os.write(ours, typed)
    os.close(ours)
    assert (process.returncode, b"test_one.py" in seen) == (1, False)


def test_a_broken_file_outside_the_paths_does_not_stop_the_run(repo):
    repo.commit(PYTHON | {"tests/test_two.py": "def test_two(:\n"})
    done = repo.sc("test", "tests/test_one.py")
    assert (done.returncode, "1 passed" in done.stdout) == (0, True), said(done)


@pytest.mark.parametrize("arguments", [[], ["--", "-p", "no:doctest", "--color=yes"]])
def test_a_secret_in_the_runners_output_is_masked(repo, arguments):
    repo.write(PYTHON | {"tests/test_one.py": f"def test_one():\n    print('\\x1b[1m{token()}')\n    assert 0\n"})
    done = repo.sc("test", *arguments)
    assert ("Captured stdout" in done.stdout, token() in done.stdout) == (True, False), said(done)


def test_mistakes_are_named(repo):
    repo.commit(PYTHON)
    for words, status, message in (
        (["tests", "-x"], 2, "sc test -- -x"),
        (["test"], 2, "test is not a file or a folder"),
        (["tests/test_one.py::test_won"], 4, "not found"),
        (["--all", "--", "-k", "three"], 2, "no test matches"),
    ):
        done = repo.sc("test", *words)
        assert (done.returncode, message in said(done)) == (status, True), said(done)


@pytest.mark.parametrize(
    ("words", "status"),
    [
        param(["tests/test_one.py::T::test_o"], 4, id="the start of a name"),
        param(["tests/test_one.py::test_one"], 2, id="a method without its class"),
        param(["tests/test_one.py::T::test_one[1]"], 2, id="a parameter that it lacks"),
        param(["--", "-k", "tset_one"], 2, id="a keyword"),
        param(["--", "-k", "two"], 0, id="a test that nothing affects"),
    ],
)
def test_a_name_that_no_test_has_does_not_pass(repo, words, status):
    repo.commit(PYTHON | {"tests/test_one.py": DJANGO["tests/test_one.py"]})
    repo.sc("test", "--all")
    repo.write({"app.py": PYTHON["app.py"].replace("return 1", "return 3")})
    done = repo.sc("test", *words)
    assert (done.returncode, "1 passed" in done.stdout) == (status, False), said(done)


def test_the_command_that_reruns_a_failure_has_one_pattern(repo):
    shop(repo, "vitest").write({"src/calc.js": CALC.replace("a + b", "a - b")})
    [rerun] = [line for line in repo.sc("test", "--", "-t", "tot").stdout.splitlines() if "rerun:" in line]
    assert rerun.endswith("vitest run test/app.test.js -t 'total works'")
