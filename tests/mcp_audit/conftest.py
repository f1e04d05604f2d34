from functools import partial

import pytest

from tests.mcp_audit.kit import Host, Server


@pytest.fixture(autouse=True)
def loopback_is_direct(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1,localhost")


@pytest.fixture
def server(tmp_path):
    return partial(Server, tmp_path)


@pytest.fixture
def host():
    with Host() as started:
        yield started
