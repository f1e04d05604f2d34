import ast

import pytest

from scorecard.packs.python.mutation.boot.scorecard_mutants.swap import edited
from scorecard.packs.python.mutation.operators import mutants
from tests.support import ROOT

PROJECT = {"pyproject.toml": "[tool.pytest.ini_options]\npythonpath = ['.']\n", ".gitignore": "__pycache__\n"}


def survivors(report):
    return sorted(f["evidence"]["summary"] for f in report.new if f["rule"] == "mutation.survivor")


def mutate(repo, mode, *args):
    return repo.analyze("--only", "mutation", "--mutation", mode, "--fail-on", "mutation", *args)


@pytest.mark.parametrize(
    ("body", "made"),
    [
        ("if a < b: pass", ["`a < b` becomes `a <= b`", "`a < b` becomes `a >= b`"]),
        ("x: A | B = a and b", ["`a and b` becomes `a or b`"]),
        ("x += 1", ["`x += 1` becomes `x -= 1`", "`1` becomes `2`"]),
        ("return 'é'", ["`return 'é'` becomes `return None`"]),
        ("save(\n  a)", ["`save(a)` is removed"]),
        ("raise E(a + 1)", ["`raise E(a + 1)` is removed"]),
        ("log.info(a + 1)", []),
        ("if a:  # pragma: no " + "mutate\n  return 1", []),
    ],
)
def test_operators(body, made):
    source = f"LIMIT = 1\ndef f():\n {body}\n"
    assert [mutant.summary for mutant in mutants(ast.parse(source), source.split("\n"))] == made


def test_every_mutant_of_real_code_is_other_python_on_the_same_lines():
    source = (ROOT / "scorecard/base/processes.py").read_bytes()
    tree = ast.parse(source)
    found = list(mutants(tree, source.decode().split("\n")))
    assert len(found) > 20
    for mutant in found:
        changed = edited(source, mutant.start, mutant.end, mutant.text)
        assert ast.dump(ast.parse(changed)) != ast.dump(tree)
        assert changed.count(b"\n") == source.count(b"\n")


def test_only_changed_lines_are_mutated_and_the_users_files_stay(repo):
    old = "\ufeffdef old(x):\r\n    return x + 1\r\n"
    test = "from app import *\n\ndef test_adult():\n    assert adult(30) and not adult(3)\n"
    repo.commit(PROJECT | {"app.py": old})
    repo.write({"app.py": old + "def adult(âge):\r\n    return âge >= 18\r\n", "test_app.py": test})
    stamp = (repo.root / "app.py").stat().st_ctime_ns
    report = mutate(repo, "diff", "--diff", "HEAD")
    assert (report.exit, survivors(report)) == (1, ["`18` becomes `19`", "`âge >= 18` becomes `âge > 18`"])
    assert report["mutation"] == {
        "status": "ran",
        "score": 0.5,
        "killed": 2,
        "survived": 2,
        "timeout": 0,
        "unviable": 0,
    }
    assert (repo.root / "app.py").stat().st_ctime_ns == stamp
    repo.write({"test_app.py": test.replace("30", "18")})
    assert mutate(repo, "diff", "--diff", "HEAD").exit == 0


HARD = {
    "app.py": """\
import functools

def double(x):
    return x * 2

TABLE = double(4)

def logged(f):
    @functools.wraps(f)
    def wrapper(x):
        return f(x) + 10
    return wrapper

class Base:
    def size(self):
        return 3

class Box(Base):
    __side = 2
    def size(self):
        return super().size() * self.__side

def count(n):
    while n != 0:
        n -= 1

def unchecked(x):
    return x - 7

def unused():
    return True
""",
    "lazy.py": "def late():\n    return 5\n",
    "tool.py": "def main():\n    return 6\n",
    "test_app.py": """\
import subprocess, sys
import app

same = app.logged(abs)
seen = []

def test_at_import():
    assert app.TABLE == 8

def test_closure_and_class():
    assert (same(1), app.Box().size()) == (11, 6)

def test_loop():
    app.count(3)

def test_lazy_import():
    import lazy
    assert lazy.late() == 5

def test_child():
    assert subprocess.check_output([sys.executable, "-c", "import tool; print(tool.main())"]).strip() == b"6"

def test_first():
    sys.prepared = True

def test_needs_the_first():
    assert sys.prepared
    app.unchecked(1)
""",
}


def test_mutants_that_a_swap_in_memory_could_misjudge(repo):
    repo.commit(PROJECT | HARD)
    report = mutate(repo, "full")
    assert {finding["symbol"] for finding in report.new} == {"unchecked", "unused", "count"}
    assert sum(finding["symbol"] == "unchecked" for finding in report.new) == 3
    assert report["mutation"]["timeout"] >= 1
    assert "No test runs this line" in report.new[-1]["message"]


def test_a_test_that_needs_another_kills_nothing_by_running_first(repo):
    tests = (
        "import sys, time, app\n\ndef test_quick():\n    sys.ready = app.f(1)\n\n"
        "def test_slow():\n    time.sleep(0.05)\n    assert sys.ready and app.f(1)[0] == 1\n"
    )
    repo.commit(PROJECT | {"app.py": "def f(x):\n    first = 1\n    return first, 5\n", "test_app.py": tests})
    assert survivors(mutate(repo, "full")) == ["`5` becomes `6`"]


@pytest.mark.parametrize(
    ("files", "said"),
    [
        ({"a.py": "def f(x):\n    return x + 1\n", "analyzer.toml": "mutation.max_mutants = 2"}, "max_mutants is 2"),
        (
            {"a.py": "def f():\n    return 1\n", "test_a.py": "def test_a():\n    assert 0\n"},
            "tests do not pass",
        ),
        ({"pyproject.toml": None, "go.mod": "module a\n", "a.go": "package a\n"}, "the go pack has no mutation"),
    ],
)
def test_a_run_that_tests_no_mutant_is_no_pass(repo, files, said):
    repo.commit(PROJECT)
    repo.stage(files)
    report = mutate(repo, "diff", "--staged")
    assert report.exit != 0
    assert any(said in finding["message"] for finding in report.new)
