"""After any series of edits, a partial run gives the verdict and the CRAP scores of a full one."""

import random

import pytest

from tests.impact.generated import Project
from tests.pythons import NEW, OLD, shared_venv
from tests.support import Repo, seeds

SEEDS = seeds(3)


@pytest.mark.parametrize("seed", SEEDS)
def test_partial_runs_agree_with_full_runs(tmp_path, tmp_path_factory, seed):
    env = shared_venv(tmp_path_factory, OLD if seed % 3 == 2 else NEW, "pytest") | {"PYTHONDONTWRITEBYTECODE": "1"}
    project, repo, oracle = Project(random.Random(seed)), Repo(tmp_path / "partial"), Repo(tmp_path / "full")
    oracle.write(project.files())
    project.pin(oracle.root)
    repo.commit(project.files())
    assert repo.analyze("--only", "tests", env=env).exit == 0
    failed, skipped, scored = False, 0, 0
    for step in range(7):
        project.pin(oracle.root) if failed else project.edit()
        repo.stage(project.files())
        oracle.write(project.files())
        partial = repo.analyze("--staged", "--only", "tests,crap", env=env)
        full = oracle.analyze("--only", "tests,crap", env=env)
        failed = "tests" in full.failed_gates
        assert partial.exit != 2 and ("tests" in partial.failed_gates) == failed, (step, partial["tests"])
        if not failed:
            assert [point for point in partial["crap"]["points"] if point not in full["crap"]["points"]] == [], step
            scored += len(partial["crap"]["points"])
        skipped += partial["tests"]["total"] - partial["tests"]["selected"]
        repo.commit()
    assert (skipped and scored) or seed >= 3
