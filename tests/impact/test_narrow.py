"""Everyday changes run only the tests near them, and the reason names the cause."""

import shutil

import pytest

from tests.impact.test_plugins import ran
from tests.pythons import NEW, make_venv, shared_venv, uv
from tests.support import Repo

PEN = '''\
import os

from depot.units import scale


class Pen:
    """Draws lines."""

    colour: str = "black"

    def __init__(self, width):
        """Make a pen."""
        self.width = scale(width)

    def stroke(self, times: int = 1):
        return "-" * self.width * times


DEFAULT = Pen(2)
DEBUG = "DEPOT_DEBUG" in dict(os.environ)
'''
DEPOT = {
    ".gitignore": "__pycache__/\n.venv/\n",
    "pytest.ini": "[pytest]\npythonpath = .\n",
    "tox.ini": "[tox]\nenvlist = py312\n",
    "depot/__init__.py": "from depot.pen import DEFAULT\n",
    "depot/pen.py": PEN,
    "depot/units.py": "def scale(n):\n    return n * 1\n\n\ndef double(n):\n    return n * 2\n",
    "tests/conftest.py": "import depot\n",
    "tests/test_pen.py": "from depot.pen import DEFAULT\n\n\ndef test_stroke():\n    assert DEFAULT.stroke()\n",
    "tests/test_units.py": "from depot.units import double\n\n\ndef test_double():\n    assert double(1) == 2\n",
}
FIXTURE = "import depot\nimport pytest\n\n\n@pytest.fixture\ndef unused():\n    return 1\n"


def edit(path, old, new):
    assert old in DEPOT[path]
    return {path: DEPOT[path].replace(old, new, 1)}


def pen(old, new):
    return edit("depot/pen.py", old, new)


@pytest.fixture(scope="module")
def depot(tmp_path_factory):
    repo, env = Repo(tmp_path_factory.mktemp("depot")), shared_venv(tmp_path_factory, NEW, "pytest")
    env |= {"PYTEST_CURRENT_TEST": "", "NO_COLOR": "1"}
    repo.git("config", "user.name", "Test")
    repo.git("config", "user.email", "test@example.com")
    repo.commit(DEPOT)
    assert repo.analyze("--only", "tests", env=env).exit == 0
    return repo, env


@pytest.mark.parametrize(
    ("change", "variables", "tests", "reason"),
    [
        (pen("Make a", "Makes a"), {}, set(), "no test depends"),
        (pen("times: int", "times: float"), {}, set(), "an annotation of `Pen.stroke` changed"),
        (pen("    def stroke", "    def _help(self): ...\n    def stroke"), {}, set(), "`Pen._help` was added"),
        (pen("import os", "import logging, os\nlog = logging.getLogger()"), {}, set(), "`log` was added"),
        (pen('"black"', '"red"'), {}, {"test_stroke"}, "`Pen.colour` changed"),
        (edit("depot/units.py", "n * 1", "n + 0"), {}, set(), "depot/units.py:2 changed, in `scale`"),
        (edit("depot/units.py", "n * 1", "n * 3"), {}, {"test_stroke"}, "gave `DEFAULT` of depot/pen.py another value"),
        ({"tests/conftest.py": FIXTURE}, {}, set(), "`unused` was added"),
        ({"compose.yml": "", ".env.example": "", "tox.ini": "[tox]\n"}, {}, set(), "no test depends"),
        ({"sample/pen.py": "x = 1\n"}, {}, set(), "no test depends"),
        ({}, {"LANG": "de_DE.UTF-8", "GPG_TTY": "/dev/pts/9"}, set(), "no test depends"),
        ({}, {"OTHER": "1"}, set(), "the variable OTHER changed"),
        ({}, {"TZ": "Asia/Tokyo"}, {"test_stroke", "test_double"}, "the variable TZ changed"),
    ],
)  # fmt: skip
def test_a_change_selects_only_what_it_reaches(depot, tmp_path, change, variables, tests, reason):
    first, env = depot
    repo = Repo(shutil.copytree(first.root, tmp_path / "copy", ignore=shutil.ignore_patterns("__pycache__")))
    repo.stage(change | {"NOTES.md": "x"})
    report = repo.analyze("--staged", "--only", "tests", env=env | variables)
    assert (report.exit, ran(report)) == (0, tests), report["tests"]["reason"]
    assert reason in report["tests"]["reason"]


def test_content_that_was_judged_starts_nothing_on_any_branch(repo):
    repo.commit(DEPOT | {"tests/test_shell.py": "import os\n\n\ndef test_shell():\n    os.system('exit 0')\n"})
    repo.analyze("--only", "tests")
    repo.git("switch", "-qc", "work")
    for factor in range(3, 6):
        repo.stage(edit("depot/units.py", "n * 1", f"n * {factor}"))
        assert "test_shell" in ran(repo.analyze("--staged", "--only", "tests"))
        repo.commit()
    assert repo.analyze("--diff", "main", "--only", "tests")["runs"] == []
    repo.git("switch", "-q", "main")
    assert repo.analyze("--staged", "--only", "tests")["runs"] == []


DESCRIBES = """\
import inspect

from depot.pen import Pen


def describe(function):
    return str(inspect.signature(function))


OPAQUE = iter([1])
TEXT = describe({})
"""


@pytest.mark.parametrize(("described", "status", "tests"), [("describe", 0, set()), ("Pen.stroke", 1, {"test_text"})])
def test_an_import_that_reads_signatures_counts_only_if_it_can_get_the_class(repo, described, status, tests):
    test = "from depot import usage\n\n\ndef test_text():\n    assert usage.OPAQUE and 'float' not in usage.TEXT\n"
    repo.commit(DEPOT | {"depot/usage.py": DESCRIBES.format(described), "tests/test_usage.py": test})
    assert repo.analyze("--only", "tests").exit == 0
    repo.stage(pen("times: int", "times: float"))
    report = repo.analyze("--staged", "--only", "tests")
    assert (report.exit, ran(report)) == (status, tests), report["tests"]["reason"]


def test_a_large_group_of_commands_is_compared_by_its_members(repo, tmp_path_factory):
    env = shared_venv(tmp_path_factory, NEW, "pytest", "click")
    options = "".join(f"@click.option('--o{number}')\n" for number in range(10))
    cli = "import click\nfrom depot.units import scale\n\n\n@click.group()\ndef cli(): ...\n"
    cli += "".join(f"@cli.command()\n{options}def c{number}(**_): ...\n" for number in range(20))
    cli += "@cli.command()\n@click.option('--width', default=scale(1))\ndef draw(width): ...\n"
    test = "from depot import tool\n\n\ndef test_draw():\n    assert tool.draw.params[0].default == 1\n"
    repo.commit(DEPOT | {"depot/tool.py": cli, "tests/test_cli.py": test})
    assert repo.analyze("--only", "tests", env=env).exit == 0
    for factor, status, tests in (("+ 0", 0, set()), ("* 3", 1, {"test_draw", "test_stroke"})):
        repo.stage(edit("depot/units.py", "* 1", factor))
        report = repo.analyze("--staged", "--only", "tests", env=env)
        assert (report.exit, ran(report)) == (status, tests), report["tests"]["reason"]


HASHING = """\
import os, subprocess, sys

from depot.units import SEEN, double


def test_fills():
    SEEN.append(hash("pen") + double(0))


def test_reads():
    assert len(SEEN) == 1


def test_children_hash_in_their_own_ways():
    hashes = {subprocess.check_output([sys.executable, "-c", "print(hash('pen'))"]) for _ in range(2)}
    assert len(hashes) == 2 and "PYTHONHASHSEED" not in os.environ
"""


def test_state_that_holds_a_hash_is_compared_between_runs(repo, monkeypatch):
    monkeypatch.delenv("PYTHONHASHSEED", raising=False)
    units = DEPOT["depot/units.py"] + "\n\nSEEN = []\n"
    repo.commit(DEPOT | {"depot/units.py": units, "tests/test_hashing.py": HASHING})
    assert repo.analyze("--only", "tests").exit == 0
    repo.stage({"depot/units.py": units.replace("n * 2", "n + n")})
    assert ran(repo.analyze("--staged", "--only", "tests")) == {"test_fills", "test_double"}


def test_a_seed_under_which_a_test_fails_is_given_up(repo, monkeypatch):
    monkeypatch.delenv("PYTHONHASHSEED", raising=False)
    first, unlucky = (str(repo.root.parent / name) for name in ("first", "unlucky"))
    test = f"""\
import os

from depot.units import double


def test_order():
    assert double(1) == 2
    if os.path.exists({unlucky!r}):
        assert not os.path.exists({unlucky!r} + f"/{{hash('pen')}}")
    else:
        os.makedirs({first!r} + f"/{{hash('pen')}}")
"""
    repo.commit(DEPOT | {"tests/test_order.py": test})
    assert repo.analyze("--only", "tests").exit == 0
    shutil.move(first, unlucky)
    for body, is_flaky in (("n + n", True), ("2 * n", False)):
        repo.stage(edit("depot/units.py", "n * 2", body))
        report = repo.analyze("--staged", "--only", "tests")
        assert (report.exit, any("flaky" in each["rule"] for each in report["findings"])) == (0, is_flaky)


def test_only_a_package_that_was_sought_matters(repo):
    test = "import importlib.util\n\n\ndef test_alone():\n    assert not importlib.util.find_spec('six')\n"
    repo.commit(DEPOT | {"tests/test_six.py": test})
    make_venv(repo.root / ".venv", NEW, "pytest")
    repo.analyze("--only", "tests")
    uv("pip", "install", "-p", repo.root / ".venv", "idna")
    assert repo.analyze("--staged", "--only", "tests")["runs"] == []
    uv("pip", "install", "-p", repo.root / ".venv", "six")
    report = repo.analyze("--diff", "HEAD", "--only", "tests")
    assert report.exit == 1 and "the package six was added" in report["tests"]["reason"]


SITE = {
    ".gitignore": "__pycache__/\n",
    "requirements.txt": "django\n",
    "manage.py": "import os, sys\nfrom django.core.management import execute_from_command_line\n"
    "os.environ.setdefault('DJANGO_SETTINGS_MODULE', 'shop.settings')\nexecute_from_command_line(sys.argv)\n",
    "shop/__init__.py": "",
    "shop/settings.py": "INSTALLED_APPS = ['shop']\nDATABASES = {'default': {'ENGINE': 'django.db.backends.sqlite3'}}\n"
    "TEMPLATES = [{'BACKEND': 'django.template.backends.django.DjangoTemplates', 'APP_DIRS': True}]\n",
    "shop/fees.py": "def fee(kg):\n    return kg * 2\n",
    "shop/templates/page.html": "one two",
    "shop/tests.py": """\
from django.template.loader import render_to_string
from django.test import SimpleTestCase, TestCase

from shop.fees import fee

PAGE = "pa" + "ge.html"


class Fees(TestCase):
    @classmethod
    def setUpTestData(cls):
        cls.paid = fee(3)

    def test_paid(self):
        self.assertEqual(self.paid, 6)


class Pages(SimpleTestCase):
    def test_first(self):
        self.assertIn("one", render_to_string(PAGE))

    def test_second(self):
        self.assertIn("two", render_to_string(PAGE))
""",
}


def test_django_s_own_runner(repo, tmp_path_factory):
    env = shared_venv(tmp_path_factory, NEW, "django")
    repo.commit(SITE)
    assert repo.analyze("--only", "tests", env=env)["tests"]["total"] == 3
    repo.stage({"shop/fees.py": "def fee(kg):\n    return kg + kg\n"})
    report = repo.analyze("--staged", "--only", "tests,crap", env=env)
    assert (report.exit, ran(report), report["crap"]["worst"][0]["coverage"]) == (0, {"test_paid"}, 1)
    repo.stage({"shop/templates/page.html": "one"})
    report = repo.analyze("--staged", "--only", "tests", env=env)
    ((file, line, command),) = [(f["file"], f["span"]["start_line"], f["evidence"]["command"]) for f in report.new]
    assert (file, line) == ("shop/tests.py", 23) and command.endswith("shop.tests.Pages.test_second")
    assert ran(report) == {"test_first", "test_second"}


def test_a_row_left_behind_a_shared_engine(repo, tmp_path_factory):
    env = shared_venv(tmp_path_factory, NEW, "pytest", "sqlalchemy", "syrupy")
    engine = "import sqlalchemy\nENGINE = sqlalchemy.create_engine('sqlite://')\n"
    engine += "def run(sql):\n    with ENGINE.begin() as db:\n        return db.exec_driver_sql(sql).rowcount\n"
    test = "from depot.db import run\n\n\ndef test_{}():\n    assert run({!r}) == {}\n"
    files = {
        "depot/db.py": engine + "run('create table t (x)')\n",
        "tests/test_z.py": test.format("z", "delete from t", 0),
    }
    repo.commit(DEPOT | files)
    assert repo.analyze("--only", "tests", env=env).exit == 0
    repo.stage({"tests/test_a.py": test.format("a", "insert into t values (1)", 1)})
    assert [each["symbol"] for each in repo.analyze("--staged", "--only", "tests", env=env).new] == ["test_z"]


def test_a_snapshot_that_no_test_asks_for_any_more_fails(repo, tmp_path_factory):
    env = shared_venv(tmp_path_factory, NEW, "pytest", "sqlalchemy", "syrupy")
    test = "def test_it(snapshot):\n    assert 1 == snapshot\n"
    stored = "# serializer version: 1\n# name: test_it\n  1\n# ---\n# name: test_it.1\n  1\n# ---\n"
    repo.commit(
        DEPOT | {"tests/test_s.py": test + "    assert 1 == snapshot\n", "tests/__snapshots__/test_s.ambr": stored}
    )
    assert repo.analyze("--only", "tests", env=env).exit == 0
    repo.stage({"tests/test_s.py": test})
    report = repo.analyze("--staged", "--only", "tests", env=env)
    assert report.exit == 1 and "1 snapshot unused" in report.new[0]["message"]


def test_a_flaky_test_is_named_and_does_not_block(repo, tmp_path):
    flag = str(tmp_path / "armed")
    test = "import os\nfrom depot.units import double\n\n\ndef test_flaky():\n    double(1)\n"
    test += f"    if os.path.exists({flag!r}):\n"
    repo.commit(DEPOT | {"tests/test_a.py": test + f"        os.remove({flag!r})\n        assert False\n"})
    repo.analyze("--only", "tests")
    (tmp_path / "armed").touch()
    repo.stage(edit("depot/units.py", "n * 2", "n + n"))
    report = repo.analyze("--staged", "--only", "tests")
    assert (report.exit, [each["rule"] for each in report["findings"]]) == (0, ["test.flaky"])


def test_a_test_that_leaves_the_same_state_selects_no_reader_although_its_file_and_a_class_change(repo):
    store = "SEEN = []\n\n\nclass Other:\n    size = 1\n\n\ndef note(n):\n    SEEN.append(n)\n"
    writer = "from store import note\n\n\ndef test_note():\n    note(1)\n"
    reader = "from store import SEEN\n\n\ndef test_seen():\n    assert SEEN == [1]\n"
    repo.stage({".gitignore": "__pycache__\n", "pytest.ini": "[pytest]\n"})
    repo.commit({"store.py": store, "test_a.py": writer, "test_b.py": reader})
    assert repo.analyze("--only", "tests").exit == 0
    edited = store.replace("size = 1", "size = 2").replace("append(n)", "extend([n])")
    repo.stage({"store.py": edited, "test_a.py": writer + "\n\ndef test_new():\n    assert note\n"})
    report = repo.analyze("--staged", "--only", "tests")
    assert (report.exit, report["tests"]["selected"], report["tests"]["total"]) == (0, 2, 3)


def test_reading_a_value_for_the_record_is_no_change_of_state(repo):
    table = "from collections import OrderedDict\n\nTABLE = OrderedDict(a=1)\n"
    test = "from depot.table import TABLE\n\n\ndef test_table():\n    assert TABLE['a']\n"
    package = "from depot import table\n\nVERSION = '{}'.title()\n"
    repo.commit(DEPOT | {"depot/table.py": table, "tests/test_table.py": test, "depot/__init__.py": package.format(1)})
    repo.analyze("--only", "tests")
    repo.stage({"depot/__init__.py": package.format(2)})
    report = repo.analyze("--staged", "--only", "tests")
    assert (report.exit, ran(report)) == (0, set()), report["tests"]["reason"]


def test_a_search_for_modules_does_not_depend_on_what_else_a_subfolder_holds(repo):
    test = "import pkgutil\n\n\ndef test_plugins():\n    assert len(list(pkgutil.iter_modules(['.']))) == 1\n"
    repo.commit(DEPOT | {"tests/test_plugins.py": test, "site/a.html": ""})
    assert repo.analyze("--only", "tests").exit == 0
    repo.stage({"site/b.html": ""})
    assert repo.analyze("--staged", "--only", "tests")["runs"] == []


def test_a_module_is_not_blamed_for_what_earlier_imports_have_done(repo):
    files = {
        "depot/table.py": "ROWS = []\n",
        "depot/late.py": "NAME = 'a'.title()\nOTHER = 1\n",
        "tests/test_a.py": "from depot.table import ROWS\n\nROWS.append(1)\n" + DEPOT["tests/test_units.py"],
        "tests/test_b.py": "from depot import late\n\n\ndef test_b():\n    assert late.OTHER\n",
        "tests/test_c.py": "from depot.table import ROWS\n\n\ndef test_c():\n    assert ROWS is not None\n",
    }
    repo.commit(DEPOT | files)
    assert repo.analyze("--only", "tests").exit == 0
    edits = {"depot/late.py": ("'a'", "'b'"), "depot/units.py": ("n * 2", "2 * n")}
    repo.stage({path: (DEPOT | files)[path].replace(*change) for path, change in edits.items()})
    report = repo.analyze("--staged", "--only", "tests")
    assert (report.exit, ran(report)) == (0, {"test_double"}), report["tests"]["reason"]
