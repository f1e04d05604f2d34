"""Whatever `sc test` or `sc watch` ran before it, the commit fails a change that the full run fails."""

import shutil

import pytest

from scorecard.cli.watch import stages
from scorecard.engine.analyze import Request, analyze
from scorecard.job.by_hand import ByHand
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


@pytest.mark.parametrize(("kind", "habit"), HABITS, ids=str)
def test_the_commit_fails(repo, tmp_path_factory, monkeypatch, kind, habit):
    for name, value in shared_venv(tmp_path_factory, NEW, "pytest").items():
        monkeypatch.setenv(name, value)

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
            analyze(request(diff="HEAD", by_hand=ByHand(paths=(step,) if step else ())))
    report = analyze(request(staged=True))
    assert (report["verdict"], report["analysis"]) == ("fail", "complete"), report["tests"]
