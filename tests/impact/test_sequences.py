"""Each verdict rests on the record that earlier runs left: of other commits, branches and environments."""

import pytest

from tests.impact.test_plugins import ran
from tests.pythons import NEW, make_venv

FILES = {
    ".gitignore": "__pycache__/\n.venv/\n",
    "pytest.ini": "[pytest]\npythonpath = .\n",
    "shop/__init__.py": "",
    "shop/rates.py": "def rate():\n    return 1\n",
    "shop/fees.py": "def fee():\n    return 1\n",
    "shop/seen.py": "SEEN = []\n",
    "tests/conftest.py": "import pytest\n\nfrom shop import fees\n\n\n"
    "@pytest.fixture(scope='session')\ndef paid():\n    return fees.fee()\n",
    "tests/test_a.py": "def test_first(paid):\n    assert paid\n",
    "tests/test_b.py": "def test_second(paid):\n    assert paid == 1\n",
    "tests/test_c.py": "from shop.seen import SEEN\n\n\ndef test_third():\n    pass\n",
}


def judge(repo, files, **env):
    """The tests that failed, and those that ran."""
    repo.stage(files)
    report = repo.analyze("--staged", "--only", "tests", env=env)
    assert report.exit == bool(report.new), report["findings"]
    return {finding["symbol"] for finding in report.new}, ran(report)


def start(repo, files):
    repo.commit(files)
    assert repo.analyze("--only", "tests").exit == 0


def test_what_a_partial_run_learns_holds_for_later_commits_and_other_branches(repo):
    start(repo, FILES)
    repo.git("switch", "-qc", "work")
    uses_rate = "from shop.rates import rate\n\n\ndef fee():\n    return rate()\n"
    assert judge(repo, {"shop/fees.py": uses_rate}) == (set(), {"test_first", "test_second"})
    repo.commit()
    reads = FILES["tests/test_c.py"].replace("pass", "assert not SEEN")
    assert judge(repo, {"tests/test_c.py": reads}) == (set(), {"test_third"})
    repo.commit({"shop/rates.py": "\n\n" + FILES["shop/rates.py"]})  # Not judged, as with --no-verify.

    repo.git("switch", "-q", "main")
    assert judge(repo, {"shop/rates.py": "def rate():\n    return 2\n"}) == (set(), set())
    repo.commit()

    repo.git("switch", "-q", "work")
    leaks = "from shop.seen import SEEN\n\n\ndef rate():\n    SEEN.append(1)\n    return 1\n"
    assert judge(repo, {"shop/rates.py": leaks})[0] == {"test_third"}
    assert judge(repo, {"shop/rates.py": "def rate():\n    return 2\n"})[0] == {"test_second"}


def test_files_that_register_at_import_are_loaded_together_once_each_is_known(repo):
    def registers(name):
        return {
            f"shop/{name}.py": "from shop.seen import SEEN\n\nSEEN.append(1)\n",
            f"tests/test_{name}.py": f"import shop.{name}\n\n\ndef test_{name}():\n    pass\n",
        }

    def allows_under(count):
        return {
            "tests/test_c.py": FILES["tests/test_c.py"].replace(
                "pass", f"limit = {count}\n    assert len(SEEN) < limit"
            )
        }

    start(repo, FILES | allows_under(5) | registers("x"))
    for files in (allows_under(4), registers("y")):
        assert judge(repo, files)[0] == set()
        repo.commit()
    assert judge(repo, allows_under(3)) == (set(), {"test_third"})
    assert judge(repo, allows_under(2))[0] == {"test_third"}


def test_a_test_that_fails_only_after_another_fails_the_second_try_too(repo):
    victim = "def test_b():\n    assert __import__('netrc').NetrcParseError('a').lineno is None\n"
    start(repo, {"pytest.ini": "", "test_a.py": "def test_a():\n    pass\n", "test_b.py": victim})
    patch = "__import__('netrc').NetrcParseError.__init__ = lambda error, _: setattr(error, 'lineno', 1)"
    for _ in range(2):
        assert judge(repo, {"test_a.py": f"def test_a():\n    {patch}\n"})[0] == {"test_b"}


def test_a_run_of_every_test_also_imports_the_files_that_hold_none(repo):
    test = "import sys, app\n\n\ndef test_b():\n    assert app.one() and 'colorsys' in sys.modules\n"
    files = {"pytest.ini": "", "test_a.py": "import colorsys\n", "test_b.py": test}
    start(repo, files | {"app.py": "def one():\n    return 1\n"})
    assert judge(repo, {"app.py": "def one():\n    return 2\n"}) == (set(), {"test_b"})


def test_a_terminal_s_variable_counts_when_it_is_read_from_a_copy_of_all(repo):
    test = "import os\n\n\ndef test_wide():\n    assert dict(os.environ).get('KITTY_COLUMNS') != '1'\n"
    start(repo, {"pytest.ini": "", "test_a.py": test})
    assert judge(repo, {"NOTES.md": "x"}, KITTY_PID="1") == (set(), set())
    assert repo.analyze("--diff", "HEAD", "--only", "tests", env={"KITTY_COLUMNS": "1"}).exit == 1


def test_an_editable_package_s_version_selects_the_tests_that_ask_for_it(repo):
    test = "from importlib.metadata import version\n\n\ndef test_version():\n    assert version('shop') == '1'\n"
    (site,) = make_venv(repo.root / ".venv", NEW, "pytest").glob("lib/*/site-packages")
    installed = site / "shop-1.dist-info"
    installed.mkdir()
    (installed / "direct_url.json").write_text('{"dir_info": {"editable": true}}')
    (installed / "METADATA").write_text("Name: shop\nVersion: 1\n")
    start(repo, FILES | {"tests/test_version.py": test})
    (installed / "METADATA").write_text("Name: shop\nVersion: 2\n")
    installed.rename(site / "shop-2.dist-info")
    repo.stage({"NOTES.md": "x"})
    report = repo.analyze("--diff", "HEAD", "--only", "tests")
    assert [finding["symbol"] for finding in report.new] == ["test_version"]


@pytest.mark.parametrize(
    ("test", "change"),
    [
        ("open('log.toml', 'a').write(open('log.toml').read())", {"NOTES.md": "x"}),
        ("assert 'log' + '.json'", {"web/src/settings.json": "[]"}),
    ],
    ids=["a test rewrites a tracked file", "a folder that no code names"],
)
def test_an_unrelated_commit_runs_nothing(repo, test, change):
    start(
        repo,
        {
            "pytest.ini": "",
            "test_a.py": f"def test_it():\n    {test}\n",
            "log.toml": "#\n",
            "web/src/settings.json": "{}",
        },
    )
    repo.git("checkout", "-q", ".")
    assert judge(repo, change) == (set(), set())
