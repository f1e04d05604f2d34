import os

import pytest

from scorecard.harness.homes import MOVED_BY
from tests.support import Repo

# The tests of these folders and files are quick, and need only Python and git.
QUICK = """baseline/ formats/ harness/ imports/ innocent/ llm/ secrets/ spec/ web/ test_design.py gate/test_coverage.py
    gate/test_held.py gate/test_matching.py gate/test_reuse.py projects/test_discovery.py report/test_alerts.py
    report/test_formats.py report/test_markdown.py weakening/test_tests.py""".split()
BUT_NOT = ("imports/test_robustness.py", "innocent/test_failures.py")


@pytest.hookimpl(tryfirst=True)  # Before `-m` selects.
def pytest_collection_modifyitems(items):
    for item in items:
        name = item.nodeid.removeprefix("tests/")
        is_quick = name.startswith(tuple(QUICK)) and not name.startswith(BUT_NOT)
        item.add_marker("quick" if is_quick else "slow")


@pytest.fixture(autouse=True)
def own_home(tmp_path_factory, monkeypatch):
    """Keep the user's config, git settings and CI variables out of every test."""
    home = tmp_path_factory.mktemp("user")
    (home / "gitconfig").write_text(
        "[user]\nname = Test\nemail = test@example.com\n[init]\ndefaultBranch = main\n[commit]\ngpgsign = false\n"
    )
    for name in [
        name for name in os.environ if name.startswith(("GIT_", "GITHUB_", "PRE_COMMIT", "INPUT_", *MOVED_BY.values()))
    ]:
        if name != "GIT_SSL_CAINFO":
            monkeypatch.delenv(name)
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(home / "gitconfig"))
    monkeypatch.setenv("XDG_CONFIG_HOME", str(home / "config"))
    monkeypatch.setenv("XDG_CACHE_HOME", str(home / "cache"))
    monkeypatch.setenv("NO_COLOR", "1")


@pytest.fixture
def repo(tmp_path):
    return Repo(tmp_path / "my répo")
