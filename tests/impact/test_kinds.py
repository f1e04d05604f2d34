import re
import shutil

import pytest

from scorecard.engine.analyze import Request, analyze
from scorecard.job.by_hand import ByHand
from tests.impact.kinds import KINDS, PROJECT
from tests.pythons import NEW, OLD, shared_venv
from tests.support import Repo

# The older interpreter differs only in how it traces, so it gets the kinds where that matters.
TRACED = ("thread", "child", "forked", "lru_helper", "dict_cache", "new_else", "empty_body", "class_setup", "constant")
CASES = [(NEW, kind) for kind in KINDS] + [(OLD, kind) for kind in KINDS if kind.name in TRACED]
# These also go through the runs that confirm a failure at a commit, which cost far more than finding it.
CONFIRMED = ("constant", "counter", "test_leaks_global", "unused_but_raises")


@pytest.fixture(scope="module")
def recorded():
    return {}


@pytest.fixture
def warm(recorded, tmp_path, tmp_path_factory, monkeypatch):
    """A copy, at another path, of the project after one full run."""

    def copy(version):
        env = shared_venv(tmp_path_factory, version, "pytest") | {"PYTHONDONTWRITEBYTECODE": ""}
        for name, value in env.items():
            monkeypatch.setenv(name, value)
        if version not in recorded:
            first = Repo(tmp_path_factory.mktemp("kinds"))
            first.commit(PROJECT)
            assert analyze(Request(path=str(first.root), only="tests"))["findings"] == []
            recorded[version] = first
        shutil.copytree(recorded[version].root, tmp_path / "copy", ignore=shutil.ignore_patterns("__pycache__"))
        return Repo(tmp_path / "copy")

    return copy


def staged(repo, *, confirms=False):
    return analyze(Request(path=str(repo.root), staged=True, only="tests", by_hand=None if confirms else ByHand()))


@pytest.mark.parametrize(("version", "kind"), CASES, ids=lambda value: getattr(value, "name", value))
def test_a_breaking_change_is_caught(warm, version, kind):
    repo = warm(version)
    repo.stage(kind.change())
    report = staged(repo, confirms=version == NEW and kind.name in CONFIRMED)
    failed = [finding["file"] for finding in report["findings"] if finding["rule"] == "test.failed"]
    assert any(file.startswith(f"tests/{kind.name}/" if kind.located else "") for file in failed), report["tests"]
    if kind.narrow:
        assert not re.search("every test|any test", report["tests"]["reason"])


def test_a_docs_edit_runs_only_tests_with_children_that_cannot_be_followed(warm):
    repo = warm(NEW)
    repo.stage({"README.md": "# Other\n"})
    kinds = {test.split("/")[1] for cause in staged(repo)["tests"]["ran"] for test in cause["tests"]}
    assert kinds - {"forked_pool"} == {"shell", "child_isolated"}  # A pool's worker may report before it is killed.


def test_what_a_class_sets_up_and_puts_back_links_no_other_test(warm):
    repo = warm(NEW)
    repo.stage(
        {"tests/class_stops_cleaning_up/test_b.py": PROJECT["tests/class_stops_cleaning_up/test_b.py"] + "    1 + 1\n"}
    )
    ran = [test for cause in staged(repo)["tests"]["ran"] for test in cause["tests"] if "class_stops" in test]
    assert ran == ["tests/class_stops_cleaning_up/test_b.py::test_it"]
