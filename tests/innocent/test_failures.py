"""Which failing tests block a change."""

import pytest

from scorecard.job.checkout import homes
from scorecard.report import terminal
from tests.gate.shop import BROKEN, HARMLESS, SHOP, SOUND
from tests.projects.opening import judged

OLD = {"tests/test_a_old.py": "def test_old():\n    assert 1 == 2\n"}


def statuses(report):
    return [(row["symbol"], row["status"]) for row in report["findings"] if row["rule"] == "test.failed"]


def test_a_test_that_already_fails_blocks_a_push_and_no_commit(repo):
    repo.commit(SHOP | OLD)
    repo.stage(HARMLESS)
    report = judged(repo, staged=True, only="tests")
    assert (report.exit, statuses(report)) == (0, [("test_old", "existing")])
    assert "1 test already failing at the base: tests/test_a_old.py::test_old" in terminal.render(report)
    assert judged(repo, diff="HEAD", only="tests").exit == 1
    repo.commit()
    repo.stage(SOUND)
    report = judged(repo, staged=True, only="tests")
    assert report.exit == 0
    assert len(report["runs"]) <= 2  # With and without the recorder. The last commit showed how the base fails.


def test_a_run_that_repeats_a_failure_never_waits_for_its_own_copy(repo, monkeypatch):
    reserved, reserve = [], homes.reserve
    monkeypatch.setattr(homes, "reserve", lambda root, name, stack: reserved.append(name) or reserve(root, name, stack))
    repo.commit(SHOP)
    repo.stage(BROKEN)
    assert judged(repo, staged=True, only="tests").exit == 1
    assert reserved.count("again") == 1


def test_the_base_cannot_excuse_a_failure_when_the_change_asks_for_other_packages(repo):
    repo.commit(SHOP | OLD | {"requirements.txt": "vend>=1\n"})
    repo.stage({"requirements.txt": "vend>=2\n"})
    assert statuses(judged(repo, staged=True, only="tests")) == [("test_old", "new")]


def test_an_old_failure_hides_no_new_one(repo):
    many = "import pytest\n\n\n@pytest.mark.parametrize('n', range(80))\ndef test_n(n):\n    assert n < 80\n"
    repo.commit(SHOP | OLD | {"tests/test_many.py": many})
    repo.stage(BROKEN)
    for _ in range(2):
        report = judged(repo, staged=True, only="tests")
        assert (report.exit, dict(statuses(report))["test_total"]) == (1, "new")


def test_failing_in_another_way_is_new_and_moving_is_not(repo):
    sets = "def test_sets():\n    assert set('abcd') == set('wxyz')\n"
    port = "from shop.text import PORT\n\n\ndef test_port():\n    assert PORT == 'db:1'\n"
    repo.commit(SHOP | {"tests/test_sets.py": sets, "tests/test_port.py": port, "src/shop/text.py": "PORT = 'db:2'\n"})
    repo.commit({"tests/test_text.py": None})
    repo.git("mv", "tests/test_sets.py", "tests/test_moved.py")
    repo.stage({"src/shop/text.py": "PORT = 'db:3'\n"})
    report = judged(repo, staged=True, only="tests", all_tests=True)
    assert statuses(report) == [("test_sets", "existing"), ("test_port", "new")]


@pytest.mark.parametrize(("change", "status"), [(HARMLESS, "new"), ({"README.md": "# A\n"}, "existing")])
def test_code_whose_tests_cannot_run_has_not_passed(repo, change, status):
    database = (
        "import pytest\n\n\n@pytest.fixture\ndef db():\n    raise OSError('server closed the socket unexpectedly')\n"
    )
    test = SHOP["tests/test_price.py"].replace("test_total()", "test_total(db)")
    repo.commit(SHOP | {"tests/conftest.py": database, "tests/test_price.py": test})
    repo.stage(change)
    assert statuses(judged(repo, staged=True, only="tests")) == [("test_total", status)]


def test_a_project_that_loses_its_tests_fails_and_one_that_had_none_does_not(repo):
    repo.commit(SHOP)
    for name in ("price", "text"):
        repo.git("mv", f"tests/test_{name}.py", f"tests/{name}_checks.py")
    judged(repo, only="tests")  # A whole-tree run has no base to miss them by, and must not answer for the change.
    report = judged(repo, staged=True, only="tests")
    assert (report.exit, [row["rule"] for row in report.new]) == (1, ["test.none_left"])
    repo.commit()
    repo.stage(HARMLESS)
    assert judged(repo, staged=True, only="tests").exit == 0


def test_a_first_commit_needs_no_project_until_it_has_code(repo):
    repo.stage({"README.md": "# A\n"})
    assert judged(repo, staged=True).exit == 0
    repo.stage({"a.rb": "puts 1\n"})
    assert judged(repo, staged=True).exit == 2
