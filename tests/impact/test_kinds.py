import re
import shutil

import pytest

from tests.impact.kinds import KINDS, PROJECT
from tests.pythons import NEW, OLD, shared_venv
from tests.support import Repo

# The older interpreter differs only in how it traces, so it gets the kinds where that matters.
TRACED = ("thread", "child", "forked", "lru_helper", "dict_cache", "new_else", "empty_body", "class_setup", "constant")
CASES = [(NEW, kind) for kind in KINDS] + [(OLD, kind) for kind in KINDS if kind.name in TRACED]


@pytest.fixture(scope="module")
def recorded():
    return {}


@pytest.fixture
def warm(recorded, tmp_path, tmp_path_factory):
    """A copy, at another path, of the project after one full run."""

    def copy(version):
        env = shared_venv(tmp_path_factory, version, "pytest") | {"PYTHONDONTWRITEBYTECODE": ""}
        if version not in recorded:
            first = Repo(tmp_path_factory.mktemp("kinds"))
            first.commit(PROJECT)
            assert first.analyze("--only", "tests", env=env)["findings"] == []
            recorded[version] = first
        shutil.copytree(recorded[version].root, tmp_path / "copy", ignore=shutil.ignore_patterns("__pycache__"))
        return Repo(tmp_path / "copy"), env

    return copy


@pytest.mark.parametrize(("version", "kind"), CASES, ids=lambda value: getattr(value, "name", value))
def test_a_breaking_change_is_caught(warm, version, kind):
    repo, env = warm(version)
    repo.stage(kind.change())
    report = repo.analyze("--staged", "--only", "tests", env=env)
    assert report.exit == 1, report["tests"]
    assert not kind.located or any(finding["file"].startswith(f"tests/{kind.name}/") for finding in report["findings"])
    if kind.narrow:
        assert not re.search("every test|any test", report["tests"]["reason"])


def test_a_docs_edit_runs_only_tests_with_children_that_cannot_be_followed(warm):
    repo, env = warm(NEW)
    repo.stage({"README.md": "# Other\n"})
    ran = repo.analyze("--staged", "--only", "tests", env=env)["tests"]["ran"]
    kinds = {test.split("/")[1] for cause in ran for test in cause["tests"]}
    assert kinds - {"forked_pool"} == {"shell", "child_isolated"}  # A pool's worker may report before it is killed.
