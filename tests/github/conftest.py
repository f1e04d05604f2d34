import json
import os

import pytest

from tests.github.hosting import Origin
from tests.github.server import GitHub, Runner
from tests.support import sc


@pytest.fixture
def github():
    with GitHub() as server:
        yield server


@pytest.fixture
def runner(tmp_path, github):
    return Runner(tmp_path / "runner", github)


@pytest.fixture
def origin(tmp_path):
    return Origin(tmp_path / "origin")


@pytest.fixture
def enter(runner, monkeypatch, tmp_path):
    """Gives this process a step's variables, and returns the event."""
    from scorecard.github.event import read_event

    def set_variables(*args, **options):
        for name, value in runner.env(tmp_path, *args, **options).items():
            monkeypatch.setenv(name, value)
        return read_event()

    return set_variables


@pytest.fixture
def step(runner, tmp_path):
    def run(origin, commit, event, payload=None, *, before=None, env=None, ref=None, **inputs):
        workspace = origin.checkout(tmp_path / f"work {len(os.listdir(tmp_path))}", commit).root
        if before:
            before(workspace)
        variables = runner.env(workspace, event, payload, sha=commit, ref=ref, inputs=inputs) | (env or {})
        done = sc("action", cwd=workspace, env=variables)
        done.workspace = workspace
        done.report = json.loads((workspace / runner.outputs["report-file"]).read_bytes())
        assert runner.outputs["verdict"] == done.report["verdict"] and done.report["verdict"].upper() in runner.summary
        assert all((workspace / f"sc-results.{suffix}").stat().st_size for suffix in ("md", "sarif", "html"))
        return done

    return run
