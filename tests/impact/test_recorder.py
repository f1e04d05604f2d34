"""What the recorder writes. It runs here under its name in the package, so that an outer one can measure it."""

import marshal
import os
import random
import subprocess

import pytest

from scorecard.packs.python.boot.scorecard_recorder import CHILD, JOURNALS, ROOT, RUNNER, WORK_TREE, identity
from scorecard.packs.python.selection import journal
from tests import support
from tests.gate.shop import BROKEN, SHOP
from tests.impact.kinds import PROJECT
from tests.impact.test_narrow import SITE
from tests.pythons import NEW, shared_venv
from tests.support import Repo

NAME = "scorecard.packs.python.boot.scorecard_recorder"
DRIVER = """\
import importlib, os, sys
sys.path.append({checkout!r})
for name in ({child!r}, "PYTEST_XDIST_WORKER"):
    os.environ.pop(name, None)
os.environ.update({env!r})
{prelude}
importlib.import_module({name!r}).start()
{start}
"""
PYTEST = f'import pytest; sys.exit(pytest.main(["-q", "-p", "no:cacheprovider", "-p", "{NAME}.plugin"]))'
DJANGO = 'import runpy; sys.argv[1:] = ["test"]; runpy.run_path(os.path.abspath("manage.py"))'
PLAN = dict(only={}, folders=None, skip_names={}, seconds={}, serial=False, fail_fast=False, values=True)  # noqa: C408
PLAN |= {"by_hand": None}
PLAN |= {name: [] for name in ("skip_files", "skip_tests", "edited", "other_shards", "failed_before", "unchanged")}
ON_PATH = 'sys.path.insert(0, "src")'


@pytest.fixture(scope="module")
def record(tmp_path_factory):
    def run(files, plan=None, prelude=ON_PATH, start=PYTEST, packages=("pytest",), **env):
        python = os.path.join(shared_venv(tmp_path_factory, NEW, *packages)["VIRTUAL_ENV"], "bin", "python")
        project, journals = Repo(tmp_path_factory.mktemp("project")), tmp_path_factory.mktemp("journals")
        project.write(files)
        (journals / "plan").write_bytes(marshal.dumps(PLAN | (plan or {})))
        env |= {ROOT: str(project.root), JOURNALS: str(journals)}
        driver = DRIVER.format(
            checkout=str(support.ROOT), child=CHILD, env=env, name=NAME, prelude=prelude, start=start
        )
        subprocess.run([python, "-c", driver], cwd=project.root, stdin=subprocess.DEVNULL, check=False)
        return journal.read(journals)

    return run


@pytest.fixture(scope="module")
def kinds(record):
    written = record(PROJECT)
    assert written.is_collected and not written.failures
    return written


@pytest.mark.parametrize(
    ("key", "kind"),
    [
        ("read:src/data_edited/d.txt", "data_edited"),
        ("list:src/only_listed", "only_listed"),
        ("exists:src/only_exists/off.md", "only_exists"),
        ("read:src/cat/d.md", "cat"),
        ("opaque", "shell"),
        ("env:V_test_leaks_variable", "test_leaks_variable"),
    ],
)
def test_an_input_is_given_to_the_test_that_took_it(kinds, key, kind):
    assert any(name.startswith(f"test:tests/{kind}/") for name in kinds.inputs[key])


@pytest.mark.parametrize(
    ("cell", "kind"),
    [
        ("name:_one_singleton", "singleton"),
        ("cache:_cache_dict_cache", "dict_cache"),
        ("name:IT_slots_lazy", "slots_lazy"),
    ],
)
def test_changed_state_is_blamed_on_the_test_that_changed_it(kinds, cell, kind):
    blamed = [name for names, cells, _ in kinds.writes if cell in cells for name in names]
    assert blamed == [f"test:tests/{kind}/test_a.py::test_a"]


LEAKS = {
    "import os; os.environ['LEFT'] = '1'": "env:LEFT",
    "open('left.txt', 'w').close()": "file:left.txt",
    "import sys; sys.modules['stand_in'] = object()": "name:stand_in",
    "import logging; logging.getLogger('shop').setLevel(5)": "name:caplog",
    "import colorsys; state.colorsys.ONE_THIRD = 1": "process:the attributes of `colorsys`",
    "state.Thing.__len__ = lambda self: 0": "name:Thing",
    "state.DEEP[-1][0][0].append(1)": "name:DEEP",
}


@pytest.mark.parametrize("width", [1, 150], ids=["small state", "large state"])
def test_each_sort_of_leak_is_seen(record, width):
    state = f"import colorsys\nclass Thing: pass\nDEEP = [[[[0] * 100]] for _ in range({width})]\n"
    tests = "".join(f"def test_{number}():\n    {line}\n" for number, line in enumerate(LEAKS))
    written = record({"src/state.py": state, "test_it.py": f"import state\n{tests}"})
    seen = {(name, cell) for names, cells, _ in written.writes for name in names for cell in cells}
    assert seen >= {(f"test:test_it.py::test_{number}", cell) for number, cell in enumerate(LEAKS.values())}


def test_a_leak_is_not_blamed_on_tests_that_a_look_has_cleared(record):
    """The state is too large for a look after each test, but a wide fixture brings one about."""
    state = "DEEP = [[[[0] * 100_000]] for _ in range(20)]\n"
    tests = "import pytest, state\n@pytest.fixture(scope='module')\ndef wide():\n    return []\n"
    tests += "@pytest.mark.parametrize('n', range(9))\ndef test_early(n):\n    pass\n"
    tests += "def test_leaks(wide):\n    state.DEEP[-1][0][0].append(1)\n"
    written = record({"src/state.py": state, "test_it.py": tests})
    assert [names for names, cells, _ in written.writes if "name:DEEP" in cells] == [["test:test_it.py::test_leaks"]]


def test_a_library_s_name_that_is_filled_and_emptied_again_is_no_leak(record):
    state = "import colorsys\ncolorsys.spare, colorsys.needed = None, 1\n"
    lines = ["spare = 1", "spare = None", "needed = None"]
    tests = "".join(f"def test_{number}():\n    state.colorsys.{line}\n" for number, line in enumerate(lines))
    written = record({"src/state.py": state, "test_it.py": f"import state\n{tests}"})
    assert [names for names, cells, _ in written.writes if "colorsys" in str(cells)] == [["test:test_it.py::test_2"]]


def test_what_pytest_and_sqlite_keep_apart_links_no_tests(record):
    tests = "import sqlite3, warnings, state\n"
    tests += "".join(f"def test_{number}():\n    sqlite3.connect(':memory:').close()\n" for number in range(2))
    written = record({"src/state.py": "import warnings\nwarnings.simplefilter('ignore')\n", "test_it.py": tests})
    assert len(written.tests) == 2
    assert not [cells for names, cells, _ in written.writes if names[0].startswith("test:")]


def test_a_test_is_no_part_of_the_fixture_that_clears_a_cache_around_it(record):
    state = "cache = {}\ndef before():\n    pass\ndef during():\n    pass\ndef after():\n    pass\n"
    tests = "import pytest, state\n@pytest.fixture\ndef fresh():\n    state.cache[1] = state.before()\n    yield\n"
    tests += "    state.cache[1] = state.after()\ndef test_it(fresh):\n    state.during()\n"
    written = record({"src/state.py": state, "test_it.py": tests})
    filling = [
        lines for (path, lines), names in written.groups.items() if path == "src/state.py" and "cache:cache" in names
    ]
    assert set().union(*filling) == {3, 7}


def test_every_line_of_a_long_table_counts_for_its_import(record):
    table = "TABLE = {\n" + "".join(f"    {number}: [],\n" for number in range(900)) + "}\nSIZE = len(TABLE)\n"
    written = record({"src/table.py": table, "test_it.py": "import table\n"})
    [(lines, names)] = [(lines, names) for (path, lines), names in written.groups.items() if path == "src/table.py"]
    assert (set(lines), names) == ({*range(1, 902), 903}, ["import:src/table.py"])


@pytest.mark.parametrize(
    ("files", "place"),
    [
        pytest.param(BROKEN, ("tests/test_price.py", 5), id="assertion"),
        pytest.param({"tests/test_doc.txt": "Text.\n\n>>> 1\n2\n"}, ("tests/test_doc.txt", 3), id="doctest"),
        pytest.param({"tests/test_text.py": "\nimport gone\n"}, ("tests/test_text.py", 2), id="collection"),
        pytest.param({"tests/conftest.py": "\n\n1 / 0\n"}, ("tests/conftest.py", 3), id="conftest"),
    ],
)
def test_a_failure_has_its_file_and_line(record, files, place):
    assert [(failure.file, failure.line) for failure in record(SHOP | files).failures.values()] == [place]


def test_django_s_runner_gives_each_test_what_set_up_its_class(record):
    more = "import unittest\nclass Off(unittest.TestCase):\n    @classmethod\n    def setUpClass(cls):\n        {}\n"
    more += "    def test_it(self):\n        pass\n"
    files = {"shop/test_off.py": more.format("raise unittest.SkipTest"), "shop/test_bad.py": more.format("1 / 0")}
    files |= {"shop/test_gone.py": "import gone\n", "shop/test_left_out.py": "1 / 0\n"}
    plan = {"skip_files": ["shop/test_left_out.py"]}
    written = record(SITE | files, plan, start=DJANGO, packages=("django",), **{RUNNER: "django"})
    assert written.groups["shop/fees.py", (2,)] == ["test:shop/tests.py::Fees::test_paid"]
    assert len(written.inputs["served:shop/templates/page.html"]) == 2
    assert written.contexts["test:shop/test_off.py::Off::test_it"]["skipped"]
    places = sorted((failure.file, failure.line) for failure in written.failures.values())
    assert places == [("shop/test_bad.py", 5), ("shop/test_gone.py", 1)]


def test_the_settings_that_django_s_runner_changes_are_no_test_file_s_doing(record):
    imports = "from django.conf import settings\n"
    files = {"shop/models.py": imports, "shop/test_a.py": "", "shop/test_b.py": imports + "settings.OPEN = True\n"}
    written = record(SITE | files, start=DJANGO, packages=("django",), **{RUNNER: "django"})
    assert [names for names, cells, _ in written.writes if "name:settings" in cells] == [["import:shop/test_b.py"]]


def test_a_copy_s_tests_and_their_children_do_not_import_the_work_tree(record, repo):
    repo.write(SHOP | BROKEN)
    finder = (
        "import importlib.machinery as m\n"
        "class Editable:\n"
        "    def find_spec(name, *_):\n"
        f"        return m.PathFinder.find_spec(name, [{str(repo.root / 'src')!r}])\n"
        "sys.meta_path.append(Editable)"
    )
    child = "import subprocess, sys\ndef test_it():\n    subprocess.run([sys.executable, '-I', '-c', ''], check=True)\n"
    written = record(SHOP | {"tests/test_child.py": child}, prelude=finder, **{WORK_TREE: str(repo.root)})
    assert len(written.tests) == 3 and not written.failures and "opaque" not in written.inputs


def test_lists_are_compared_by_identity():
    chance = random.Random(0)
    for size in (0, 1, 200, 201, 5000):
        items = [[] for _ in range(size)]
        assert identity.same_lists(items, items[:]) and not identity.same_lists(items, [*items, []])
        for position in {0, size - 1, *chance.choices(range(size), k=9)} if size else ():
            assert not identity.same_lists(items, [*items[:position], [], *items[position + 1 :]])
