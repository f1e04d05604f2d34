"""Selection beside the plugins and settings that real projects have."""

import os
import subprocess
import time

import pytest

from tests.gate.shop import BROKEN, HARMLESS, PRICE, PYPROJECT, SHOP
from tests.pythons import NEW, OLD, make_venv, shared_venv, uv
from tests.support import BIN, need

PLUGINS = ("pytest", "pytest-cov", "pytest-xdist", "pytest-randomly", "pytest-asyncio", "pytest-django", "django")
TOTAL = "tests/test_price.py::test_total"
ASYNC = "from shop.price import total\n\n\nasync def test_total():\n    assert total([1, 2]) == 3\n"
DJANGO = {
    "src/shop/settings.py": 'INSTALLED_APPS = ["shop"]\n'
    'DATABASES = {"default": {"ENGINE": "django.db.backends.sqlite3"}}\n',
    "src/shop/models.py": "from django.db import models\n\n\n"
    "class Item(models.Model):\n    price = models.IntegerField()\n",
    "tests/test_price.py": """\
from django.test import TestCase
from shop.models import Item
from shop.price import total


class TestItems(TestCase):
    @classmethod
    def setUpTestData(cls):
        Item.objects.create(price=total([1, 2]))

    def test_one(self):
        assert Item.objects.count() == 1

    def test_total(self):
        assert Item.objects.get().price == 3
""",
}


def ran(report):
    return {test.rpartition("::")[2] for cause in report["tests"]["ran"] for test in cause["tests"]}


def settings(options, more=""):
    return {"pyproject.toml": f'{PYPROJECT}addopts = "{options}"\n{more}\n'}


@pytest.mark.parametrize(
    ("version", "files"),
    [
        pytest.param(OLD, settings("--cov=shop --cov-fail-under=100"), id="cov and random order"),
        pytest.param(NEW, settings("-n 2 --cov=shop"), id="xdist"),
        pytest.param(NEW, settings("--asyncio-mode=auto") | {"tests/test_price.py": ASYNC}, id="asyncio"),
        pytest.param(NEW, settings("", 'DJANGO_SETTINGS_MODULE = "shop.settings"') | DJANGO, id="django"),
    ],
)
def test_a_harmless_edit_runs_a_part_and_a_breaking_one_fails(repo, tmp_path_factory, version, files):
    env = shared_venv(tmp_path_factory, version, *PLUGINS)
    repo.commit(SHOP | files)
    assert repo.analyze("--only", "tests", env=env)["findings"] == []
    repo.stage(HARMLESS)
    report = repo.analyze("--staged", "--only", "tests,crap", env=env)
    assert (report.exit, report["crap"]["worst"][0]["coverage"]) == (0, 1)
    assert "test_total" in ran(report) and "test_shout" not in ran(report)
    repo.stage(BROKEN)
    assert repo.analyze("--staged", "--only", "tests", env=env).exit == 1


def test_a_setting_that_only_django_reads_reaches_every_test(repo, tmp_path_factory):
    env = shared_venv(tmp_path_factory, NEW, *PLUGINS)
    test = "from django.utils import timezone\n\n\ndef test_aware():\n    assert timezone.now().tzinfo\n"
    repo.commit(SHOP | settings("--ds=shop.settings") | {"src/shop/settings.py": "", "tests/test_time.py": test})
    assert repo.analyze("--only", "tests", env=env).exit == 0
    repo.stage({"src/shop/settings.py": "USE_TZ = False\n"})
    assert repo.analyze("--staged", "--only", "tests", env=env).exit == 1


@pytest.mark.parametrize("release", ["pytest==7.0.1", "pytest==8.3.5"])
def test_older_releases_of_pytest(repo, tmp_path_factory, release):
    env = shared_venv(tmp_path_factory, OLD, release)
    repo.commit(SHOP | {"tests/conftest.py": "import pytest\n"})
    assert repo.analyze("--only", "tests", env=env).exit == 0
    repo.stage(
        {"tests/conftest.py": "import pytest\n@pytest.fixture(name='tmp_path')\ndef f():\n    pass\n"} | HARMLESS
    )
    report = repo.analyze("--staged", "--only", "tests", env=env)
    assert (report.exit, ran(report)) == (0, {"test_total"})


def test_doctests_in_modules(repo):
    documented = 'def total(prices):\n    """\n    >>> total([2])\n    2\n    """\n    return sum(prices)\n'
    repo.commit(SHOP | settings("--doctest-modules src") | {PRICE: documented})
    assert repo.analyze("--only", "tests")["tests"]["total"] == 1
    repo.stage({PRICE: documented.replace("    2\n", "    3\n")})
    report = repo.analyze("--staged", "--only", "tests")
    assert [(finding["file"], finding["span"]["start_line"]) for finding in report.new] == [(PRICE, 3)]


def test_a_failure_that_comes_only_from_the_order_does_not_block(repo):
    """The second test relies on an import that only the first file makes."""
    relies = "import xml\nfrom shop.price import total\n\n\ndef test_total():\n    assert xml.dom and total([1]) == 1\n"
    repo.commit(SHOP | {"tests/test_a.py": "import xml.dom\n", "tests/test_price.py": relies})
    repo.analyze("--only", "tests")
    repo.stage(HARMLESS)
    report = repo.analyze("--staged", "--only", "tests")
    assert (report.exit, report["tests"]["reason"]) == (
        0,
        f"the failure of {TOTAL} had to be confirmed in the suite's own order",
    )


def test_a_changed_variable_or_ignored_file_selects_its_readers(repo):
    test = """\
import os

def test_variable():
    assert os.environ.get("MODE") != "bad"

def test_file():
    assert open(".env").read() == "good"
"""
    repo.commit(SHOP | {".gitignore": ".env\n", "tests/test_outside.py": test})
    repo.write({".env": "good"})
    repo.analyze("--only", "tests")
    assert ran(repo.analyze("--staged", "--only", "tests", env={"OTHER": "bad"})) == set()
    assert repo.analyze("--diff", "HEAD", "--only", "tests", env={"MODE": "bad"}).new[0]["symbol"] == "test_variable"
    repo.write({".env": "bad"})
    assert repo.analyze("--diff", "HEAD", "--only", "tests").new[0]["symbol"] == "test_file"


def test_an_upgraded_dependency_runs_everything(repo):
    repo.commit(
        SHOP | {"tests/test_six.py": "import six\n\n\ndef test_six():\n    assert six.__version__ == '1.16.0'\n"}
    )
    make_venv(repo.root / ".venv", NEW, "pytest", "six==1.16.0")
    assert repo.analyze("--only", "tests").exit == 0
    uv("pip", "install", "-p", repo.root / ".venv", "six==1.17.0")
    assert repo.analyze("--diff", "HEAD", "--only", "tests").exit == 1


def test_a_rebuilt_library_selects_the_test_that_loads_it(repo):
    def build(answer):
        source = f"int answer(void) {{ return {answer}; }}".encode()
        subprocess.run([need("cc"), "-shared", "-o", "fast.so", "-xc", "-"], input=source, cwd=repo.root, check=True)

    test = "import ctypes\n\n\ndef test_fast():\n    assert ctypes.CDLL('./fast.so').answer() == 1\n"
    repo.commit(SHOP | {".gitignore": "*.so\n", "tests/test_fast.py": test})
    build(1)
    assert repo.analyze("--only", "tests").exit == 0
    build(2)
    assert repo.analyze("--diff", "HEAD", "--only", "tests").exit == 1


def test_why(repo):
    repo.commit(SHOP)
    assert "Run `sc analyze` first" in repo.sc("why", "test_total").stderr
    repo.analyze("--only", "tests")
    repo.stage(HARMLESS)
    assert "next run: will run: src/shop/price.py:2 changed" in repo.sc("why", "test_total").stdout
    repo.analyze("--staged", "--only", "tests")
    assert "last run: ran: src/shop/price.py:2 changed" in repo.sc("why", "tests/test_price.py::test_total").stdout
    skipped = repo.sc("why", "test_shout").stdout
    assert "last run: skipped" in skipped and "runs 1 line of src/shop/text.py" in skipped
    assert "reached by 1 of 2 tests.\n  tests/test_price.py::test_total" in repo.sc("why", f"{PRICE}:2").stdout
    assert repo.sc("why", "test_gone").returncode == 2


def test_why_lists_what_a_test_takes_and_leaves(repo):
    body = "os.system('exit 0')\n    open('README.md').close()\n    os.environ['LEFT'] = os.environ.get('MODE', '')"
    repo.commit(SHOP | {"tests/test_a.py": f"import os\n\n\ndef test_busy():\n    {body}\n"})
    repo.analyze("--only", "tests")
    told = repo.sc("why", "test_busy").stdout
    for line in ("reads README.md", "reads $MODE", "starts a program that cannot", "leaves the variable LEFT changed"):
        assert line in told


def test_a_test_that_only_the_recorder_upsets_does_not_block(repo):
    fussy = "import os, types\n\n\ndef test_fussy():\n    assert type(os.stat) is types.BuiltinFunctionType\n"
    repo.commit(SHOP | {"tests/test_a.py": fussy})
    assert repo.analyze("--only", "tests").exit == 0
    repo.stage(HARMLESS)
    report = repo.analyze("--staged", "--only", "tests")
    assert (report.exit, ran(report), len(report["runs"])) == (0, {"test_total", "test_fussy"}, 2)
    repo.stage(BROKEN)
    assert "test_total" in [finding["symbol"] for finding in repo.analyze("--staged", "--only", "tests").new]


FINALIZER = """\
import gc, os, types
import pytest

pytestmark = pytest.mark.filterwarnings("error")
HELD = []

class Leaky:
    def __del__(self):
        assert {0}

def test_makes():
    {1}.append(Leaky())

def test_drops():
    {1}.clear()
"""


@pytest.mark.parametrize("holder", ["HELD", "gc.garbage"], ids=["watched", "unwatched"])
@pytest.mark.parametrize(("is_sound", "status"), [("type(os.stat) is types.BuiltinFunctionType", 0), ("False", 1)])
def test_a_finalizer_fails_only_if_it_does_without_the_recorder(repo, holder, is_sound, status):
    repo.commit(SHOP | {"tests/test_z.py": FINALIZER.format(is_sound, holder)})
    assert repo.analyze("--only", "tests").exit == status
    assert repo.analyze("--diff", "HEAD", "--only", "tests").exit == status


def test_a_leak_is_not_forgotten_while_another_test_keeps_failing(repo):
    reader = "from shop import text\n\n\ndef test_reads():\n    assert text.shout('a')\n"
    leaker = "from shop import text\n\n\ndef test_leaks():\n    pass\n"
    repo.commit(SHOP | {"tests/test_x.py": leaker, "tests/test_y.py": reader})
    repo.analyze("--only", "tests")
    repo.stage(BROKEN | {"tests/test_x.py": leaker.replace("pass", "text.shout = None")})
    assert [repo.analyze("--staged", "--only", "tests").exit for _ in range(2)] == [1, 1]
    repo.stage(HARMLESS)
    assert repo.analyze("--staged", "--only", "tests").new[0]["symbol"] == "test_reads"


@pytest.mark.parametrize(
    ("conftest", "change", "status"),
    [
        pytest.param(
            "import pytest\ndef pytest_runtest_setup(item):\n"
            "    if item.name == 'test_shout' and len(item.session.items) < 2:\n        pytest.skip()\n",
            {"src/shop/text.py": "def shout(word):\n    return word\n"},
            1,
            id="skips a test that runs alone",
        ),
        pytest.param(
            "def pytest_sessionfinish(session):\n    session.exitstatus = int(len(session.items) < 2)\n",
            HARMLESS,
            0,
            id="fails a partial run",
        ),
        pytest.param(
            "import subprocess, sys\ndef pytest_configure():\n"
            "    code = 'import shop.text as t; assert t.shout(str()) == str()'\n"
            "    subprocess.run([sys.executable, '-c', code], check=True)\n",
            {"src/shop/text.py": "def shout(word):\n    return word.upper() or None\n"},
            2,
            id="starts a child",
        ),
    ],
)
def test_a_plugin_gets_the_verdict_of_the_full_run(repo, conftest, change, status):
    repo.commit(SHOP | {"conftest.py": conftest})
    assert repo.analyze("--only", "tests").exit == 0
    repo.stage(change)
    assert repo.analyze("--staged", "--only", "tests").exit == status


def test_a_failed_import_has_the_traceback_that_it_would_have_unrecorded(repo):
    test = "def test_depth():\n    try:\n        __import__('gone')\n    except ImportError as error:\n"
    repo.commit(SHOP | {"tests/test_a.py": test + "        assert error.__traceback__.tb_next is None\n"})
    report = repo.analyze("--only", "tests")
    assert (report.exit, len(report["runs"])) == (0, 1)


def test_a_folder_is_listed_where_no_python_code_calls(repo):
    test = """\
import _thread, os, queue

def test_listed():
    found = queue.SimpleQueue()
    _thread.start_new_thread(list, (map(found.put, map(os.listdir, ["."])),))
    assert found.get(timeout=10)
"""
    repo.commit(SHOP | {"tests/test_listed.py": test})
    report = repo.analyze("--only", "tests")
    assert (report.exit, len(report["runs"])) == (0, 1)


def test_mocks_do_not_see_the_recorder(repo):
    test = """\
import os
from unittest import mock

def test_mocked():
    with mock.patch("os.path.join") as join, mock.patch("os.getcwd") as cwd:
        os.stat("README.md")
    assert not join.called and not cwd.called
"""
    repo.commit(SHOP | {"tests/test_mocked.py": test})
    report = repo.analyze("--only", "tests")
    assert (report.exit, len(report["runs"])) == (0, 1)


def test_a_singleton_that_comes_out_the_same_affects_no_reader(repo):
    lazy = "from shop.price import total\n\nIT = []\n\n\ndef get():\n    IT[:] = IT or [total([1])]\n    return IT\n"
    first = "from shop.lazy import get\n\n\ndef test_first():\n    assert get()\n"
    second = "from shop.lazy import get\n\n\ndef test_second():\n    assert get() == [1]\n"
    repo.commit(SHOP | {"src/shop/lazy.py": lazy, "tests/test_price.py": first, "tests/test_second.py": second})
    repo.analyze("--only", "tests")
    repo.stage(HARMLESS)
    assert ran(repo.analyze("--staged", "--only", "tests")) == {"test_first"}
    repo.stage(BROKEN)
    assert repo.analyze("--staged", "--only", "tests").new[0]["symbol"] == "test_second"


@pytest.mark.parametrize(
    ("change", "selected"),
    [
        pytest.param({"pyproject.toml": PYPROJECT.replace("1.0", "1.1")}, 0, id="version"),
        pytest.param({"Makefile": "all:\n", "uv.lock": "", "requirements/dev.txt": ""}, 0, id="other tools"),
        pytest.param(settings("-W error"), 2, id="pytest's section"),
        pytest.param({"pytest.ini": ""}, 2, id="another settings file"),
    ],
)
def test_settings_select_what_reads_them(repo, change, selected):
    repo.commit(SHOP)
    repo.analyze("--only", "tests")
    repo.stage(change)
    report = repo.analyze("--staged", "--only", "tests")
    assert (report.exit, report["tests"]["selected"]) == (0, selected)


def test_a_section_that_a_plugin_reads_reaches_every_test(repo):
    conftest = "import tomllib\nwith open('pyproject.toml', 'rb') as file:\n    assert 'x' not in tomllib.load(file)\n"
    repo.commit(SHOP | {"conftest.py": conftest})
    assert repo.analyze("--only", "tests").exit == 0
    repo.stage({"pyproject.toml": PYPROJECT + "[x]\n"})
    assert repo.analyze("--staged", "--only", "tests").exit == 1


@pytest.mark.parametrize(
    "ending",
    [
        pytest.param("import atexit, os\n    atexit.register(os._exit, 3)", id="exit handler"),
        pytest.param(
            "import ctypes, sys\n    sys.kept = type('C', (), {'__del__': staticmethod(ctypes.CDLL(None).abort)})()",
            id="native crash in the teardown",
        ),
    ],
)
def test_a_partial_run_that_dies_after_its_tests_does_not_pass(repo, ending):
    repo.commit(SHOP)
    repo.analyze("--only", "tests")
    repo.stage({PRICE: f"def total(prices):\n    {ending}\n    return sum(prices)\n"})
    assert repo.analyze("--staged", "--only", "tests").exit == 2


@pytest.mark.parametrize("upset", ["monkeypatch.setattr('os.mkdir', print)", "monkeypatch.setattr('os.environ', {})"])
def test_a_failure_from_the_order_does_not_block_whatever_its_test_does(repo, upset):
    relies = f"import os, xml\nfrom shop.price import total\n\n\ndef test_total(monkeypatch):\n    {upset}\n"
    relies += "    assert total([1]) and xml.dom\n"
    repo.commit(SHOP | {"tests/test_a.py": "import xml.dom\n", "tests/test_price.py": relies})
    repo.analyze("--only", "tests")
    repo.stage(HARMLESS)
    assert repo.analyze("--staged", "--only", "tests").exit == 0


def test_a_new_test_behind_a_linked_folder_is_found(repo):
    repo.write(SHOP | {"common/test_old.py": "def test_old():\n    pass\n"})
    (repo.root / "tests/common").symlink_to("../common")
    repo.git("add", "-A")
    repo.commit()
    repo.analyze("--only", "tests")
    repo.stage({"common/more/test_new.py": "def test_new():\n    assert False\n"})
    assert repo.analyze("--staged", "--only", "tests").exit == 1


def test_a_suite_that_is_nearly_all_affected_runs_once(repo):
    many = "import pytest\nfrom shop import price\n\n\n@pytest.mark.parametrize('n', range(20))\n"
    many += "def test_many(n):\n    time.sleep(0.11)\n    price.SEEN = price.total([n])\n"
    repo.commit(SHOP | {"tests/test_a.py": f"import time\n{many}"})
    repo.analyze("--only", "tests")
    repo.stage(HARMLESS)
    report = repo.analyze("--staged", "--only", "tests")
    assert report["tests"]["reason"].startswith("most of the suite is affected: src/shop/price.py:2 changed")
    assert (report.exit, len(report["runs"])) == (0, 1)


def test_a_program_that_is_not_installed_selects_its_test_once_it_is(repo, tmp_path_factory):
    tools = tmp_path_factory.mktemp("tools")
    env = {"PATH": f"{tools}{os.pathsep}{BIN}{os.pathsep}{os.environ['PATH']}"}
    test = "import contextlib, subprocess\ndef test_tool():\n    with contextlib.suppress(FileNotFoundError):\n"
    repo.commit(SHOP | {"tests/test_a.py": test + "        subprocess.run(['optional-tool'], check=True)\n"})
    repo.analyze("--only", "tests", env=env)
    repo.stage(HARMLESS)
    assert ran(repo.analyze("--staged", "--only", "tests", env=env)) == {"test_total"}
    (tools / "optional-tool").symlink_to(need("false"))
    assert repo.analyze("--diff", "HEAD", "--only", "tests", env=env).new[0]["symbol"] == "test_tool"


def test_a_failing_edit_that_is_undone_at_once_leaves_no_bytecode(repo):
    """Both versions have one size and, as far as Python can tell, one time."""
    env, second = {"PYTHONDONTWRITEBYTECODE": ""}, (time.time() + 3600,) * 2
    repo.commit(SHOP | HARMLESS)
    repo.analyze("--only", "tests", env=env)
    for files, status in ((BROKEN, 1), (HARMLESS, 0)):
        repo.stage(files)
        os.utime(repo.root / PRICE, second)
        assert repo.analyze("--staged", "--only", "tests", env=env).exit == status
