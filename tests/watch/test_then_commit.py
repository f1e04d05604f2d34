"""Whatever `sc test` or `sc watch` ran before it, the commit fails a change that the full run fails."""

import shutil
import threading
import time

import pytest

from scorecard.cli.watch import stages
from scorecard.engine.analyze import Request, analyze
from scorecard.job.by_hand import ByHand
from scorecard.job.superseded import Superseded
from tests.pythons import NEW, shared_venv

A, B, C = (f"tests/test_{letter}.py" for letter in "abc")
APP = "import functools\nSEEN = []\ndef f():\n    return 1\n@functools.cache\ndef get():\n    return f()\n"
SKIPS_B_WITHOUT_A = """import pytest
def pytest_runtest_setup(item):
    seen = vars(item.session).setdefault('seen', [])
    seen.append(item.name)
    if item.name == 'test_b' and 'test_a' not in seen:
        pytest.skip()
"""


def suite(**bodies):
    return {
        f"tests/test_{name}.py": f"import app, netrc\nfrom unittest import mock\n\n\ndef test_{name}():\n    {body}\n"
        for name, body in bodies.items()
    }


BASE = {".gitignore": "__pycache__/\n", "pytest.ini": "[pytest]\npythonpath = .\n", "app.py": APP}
BASE |= suite(a="pass", b="pass", c="pass")
# What each project has besides that, and the change that breaks it.
BREAKS = {
    "state": (suite(b="assert not app.SEEN"), suite(a="app.SEEN.append(1)")),
    "patch": (
        suite(b="assert netrc.NetrcParseError('a').lineno is None"),
        suite(a="netrc.NetrcParseError.__init__ = lambda self, _: setattr(self, 'lineno', 1)"),
    ),
    "cache": (suite(b="assert app.get() == 1"), suite(a="with mock.patch('app.f', lambda: 2): app.get()")),
    "skip": ({"conftest.py": SKIPS_B_WITHOUT_A} | suite(b="assert app.f() == 1"), {"app.py": APP.replace("1", "2")}),
    "no tests": ({}, dict.fromkeys((A, B, C), "")),
}
HABITS = [
    ("state", [B, A]),
    ("patch", [""]),
    ("patch", [A]),
    ("patch", ["no record", A]),
    ("patch", ["no record", ""]),
    ("patch", ["watch"]),
    ("cache", [C]),
    ("skip", [B, A]),
    ("no tests", [""]),
    ("no tests", ["watch"]),
]


@pytest.fixture(autouse=True)
def _python(tmp_path_factory, monkeypatch):
    for name, value in shared_venv(tmp_path_factory, NEW, "pytest").items():
        monkeypatch.setenv(name, value)


@pytest.mark.parametrize(("kind", "habit"), HABITS, ids=str)
def test_the_commit_fails(repo, kind, habit):
    def request(**flags):
        return Request(str(repo.root), only="tests", **flags)

    repo.commit(BASE | BREAKS[kind][0])
    assert analyze(request())["verdict"] == "pass"
    repo.stage(BREAKS[kind][1])
    for step in habit:
        if step == "no record":
            shutil.rmtree(repo.root / ".sc")
        elif step == "watch":
            assert stages.judge(request(diff="HEAD"), None, analyze, lambda *_: None)["verdict"] == "fail"
        else:
            report = analyze(request(diff="HEAD", by_hand=ByHand(paths=(step,) if step else ())))
            assert report["analysis"] == "complete"
    report = analyze(request(staged=True))
    assert (report["verdict"], report["analysis"]) == ("fail", "complete"), report["tests"]


HOLDS = """import os, signal, time
def test_before():
    time.sleep(0.2)
def test_c():
    if os.path.exists('../hold'):
        {}
        os.remove('../hold')
        time.sleep(100)
"""
READS_STATE = (
    {"app.py": APP + "def is_new():\n    return not SEEN\n"} | suite(a="app.SEEN.append(1)"),
    suite(b="assert app.is_new()"),
)


def verdict_after_cut(repo, end):
    """Of a commit, when a run of the same content was ended while `test_c` held it."""
    hold, done = repo.root / "../hold", threading.Event()

    def cut_short(runner):
        while hold.exists() and not done.wait(0.05):
            pass
        if end == "budget":
            runner.deadline = time.monotonic()
        else:
            runner.supersede(Superseded(time.time_ns(), frozenset(), {}))

    hold.touch()
    request = Request(str(repo.root), only="tests", staged=True)
    report = analyze(request, lambda runner: threading.Thread(target=cut_short, args=(runner,)).start())
    done.set()
    assert report["analysis"] != "complete"
    report = analyze(request)
    assert report["analysis"] == "complete"
    return report["verdict"]


@pytest.mark.parametrize(
    ("case", "end"),
    [(READS_STATE, "save"), (BREAKS["patch"], "budget"), (BREAKS["patch"], "save and kill")],
    ids=["state", "patch", "patch unseen"],
)
def test_the_commit_fails_after_a_run_that_was_cut_short(repo, case, end):
    """The test that passed by itself would have run again with the others, had the run gone on."""
    repo.commit(BASE | case[0])
    assert analyze(Request(str(repo.root), only="tests"))["verdict"] == "pass"
    repo.stage(case[1] | {C: HOLDS.format("signal.signal(2, signal.SIG_IGN)" if "kill" in end else "pass")})
    assert verdict_after_cut(repo, end) == "fail"


@pytest.mark.parametrize("caught", ["ValueError", "KeyboardInterrupt"])
def test_a_test_that_the_budget_interrupted_has_not_passed(repo, caught):
    repo.commit(BASE)
    assert analyze(Request(str(repo.root), only="tests"))["verdict"] == "pass"
    holds = HOLDS.format("pass").replace("def test_c", "def serve")
    repo.stage({C: holds + f"def test_c():\n    try: assert serve()\n    except {caught}: pass\n"})
    assert verdict_after_cut(repo, "budget") == "fail"
