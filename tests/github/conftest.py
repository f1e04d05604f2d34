import pytest

from tests.github.hosting import Origin
from tests.github.server import GitHub, Runner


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
