"""Recording on Python 3.11 and older loses no line and fails no test."""

from tests.gate.shop import SHOP, branchy
from tests.projects.opening import judged
from tests.pythons import shared_venv

AFTER_A_THREAD = """\
import threading

from shop.grade import grade, numbers


def test_grade():
    waiting = numbers()
    thread = threading.Thread(target=next, args=[waiting])
    thread.start()
    thread.join()
    del waiting  # It holds the last reference to that thread's tracer.
    assert [grade(n) for n in range(13)] == [*range(12), -1]
"""
UNDER_COVERAGE = """\
import shutil
import subprocess


def test_child(tmp_path):
    (tmp_path / "a.py").write_text("print(1)")
    assert subprocess.check_output(["coverage", "run", "a.py"], cwd=tmp_path) == b"1\\n"
    shutil.copyfile(tmp_path / ".coverage", "data/.coverage.child")
"""


def test_a_function_keeps_its_coverage_after_a_threads_generator_is_freed(repo):
    code = branchy("grade", 12) + "\n\ndef numbers():\n    yield 1\n"
    repo.commit(SHOP | {"src/shop/grade.py": code, "tests/test_grade.py": AFTER_A_THREAD})
    report = judged(repo, only="tests,crap")
    assert (report.exit, report["findings"]) == (0, [])


def test_a_test_may_start_the_projects_own_coverage(repo, tmp_path_factory, monkeypatch):
    # Scorecard's own extension does not fit this Python, so the recorder borrows the project's.
    for name, value in shared_venv(tmp_path_factory, "3.10", "pytest", "coverage==7.13.0").items():
        monkeypatch.setenv(name, value)
    repo.commit(SHOP | {"tests/test_child.py": UNDER_COVERAGE, ".coveragerc": "[run]\ndata_file = data/.coverage\n"})
    report = judged(repo, only="tests")
    assert (report.exit, len(report["runs"])) == (0, 1)  # A test that fails only while recorded is run again.
