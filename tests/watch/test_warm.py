"""The warm process of `sc watch` gives the verdict and the record of a cold run."""

import itertools
import shutil
import sys
import time
from contextlib import ExitStack, closing

import pytest

from scorecard.base import processes
from scorecard.cli.watch.kept import KeptProcesses
from scorecard.engine.analyze import Request, analyze
from scorecard.job.by_hand import ByHand
from scorecard.job.warm import Session
from scorecard.packs.python.selection.record import PythonRecord
from scorecard.packs.python.warm import Starter
from scorecard.selection.store import Store
from tests.projects.opening import projects
from tests.pythons import NEW, OLD, shared_venv
from tests.watch.test_test_command import DJANGO

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux has the warm process")

LIBRARY = {
    "kit/__init__.py": "import os\nPID = os.getpid()\nFACTOR = 2\nPLUGINS = []\nSTYLE = 'plain'\n"
    "OPTIONS = {}\nTONE = 'plain'\ndef tone():\n    return TONE\n",
    "kit/eager.py": "from kit import OPTIONS\nSTYLE = OPTIONS.get('style', 'plain')\n",
    "kit/toned.py": "from kit import tone\nSTYLE = tone()\n",
    "kit/mode.py": "import os\nMODE = os.environ.get('KIT_MODE', 'plain')\n",
    "kit/styled.py": "from kit import STYLE\n",
    "kit/plugin.py": "import kit\nkit.PLUGINS.append('ours')\n",
    "kit/extra.py": "VALUE = 1\n",
    "kit/old.py": "import warnings\nwarnings.warn('old', DeprecationWarning)\n",
    "kit/local.py": "import os\nNAME = open('name.txt').read() if os.path.exists('name.txt') else 'plain'\n",
    "kit/hooked.py": "try:\n    from kit_hooks import HOOK\nexcept ImportError:\n    HOOK = 'plain'\n",
    "gadget.py": "NAME = 'plain'\n",
}
IMPORTS = (
    "import kit.extra\nVALUE = kit.extra.VALUE\nimport gadget, kit.mode, kit.styled, kit.old, kit.local, kit.hooked\n"
    "import kit.eager, kit.toned\n"
)
APP = IMPORTS + "import kit.plugin\n\n\ndef double(n):\n    return n * kit.FACTOR + 0 * {n}\n"
TEST = """import os
import app, gadget, kit


def test_it():
    with open(os.environ["REPORT"], "w") as file:
        file.write("cold" if kit.PID == os.getpid() else "warm")
    assert (app.double(2), kit.PLUGINS) == (4, ["ours"])
    assert {kit.mode.MODE, kit.styled.STYLE, kit.local.NAME, kit.hooked.HOOK, gadget.NAME} == {"plain"}
    assert kit.eager.STYLE == kit.toned.STYLE == "plain"
"""
SETTINGS = '[project]\nname = "a"\n[tool.pytest.ini_options]\npythonpath = ["."]\n'
PROJECT = {".gitignore": "__pycache__/\n", "pyproject.toml": SETTINGS, "conftest.py": "", "test_it.py": TEST}

# Each fails a cold run, and would pass if the libraries were simply left loaded.
BREAKS = {
    "the project's code": {"app.py": APP.replace("n * kit", "n + n + kit")},
    "a module used before its import": {
        "app.py": APP.replace("import kit.extra\n", "import kit\n") + "import kit.extra\n"
    },
    "a dropped import that registered a plugin": {"app.py": APP.replace("import kit.plugin\n", "")},
    "a variable set before the import": {"conftest.py": "import os\nos.environ['KIT_MODE'] = 'odd'\n"},
    "a library's name set before the import": {"conftest.py": "import kit\nkit.STYLE = 'odd'\n"},
    "a library's options filled before the import": {"conftest.py": "import kit\nkit.OPTIONS['style'] = 'odd'\n"},
    "a name that a library reads through a function": {"conftest.py": "import kit\nkit.TONE = 'odd'\n"},
    "a file that a library reads": {"name.txt": "odd"},
    "a module that a library looks for": {"kit_hooks.py": "HOOK = 'odd'\n"},
    "a module in a library's place": {"gadget.py": "NAME = 'odd'\n"},
    "a warning that is now an error": {"pyproject.toml": SETTINGS + "filterwarnings = ['error']\n"},
    "an edited library": {"../site-packages/kit/__init__.py": LIBRARY["kit/__init__.py"].replace("= 2", "= 3")},
}


class Watched:
    def __init__(self, repo, kept, files, by_hand):
        self._by_hand = by_hand
        self.repo, self._kept, self._files, self._numbers = repo, kept, files, itertools.count()

    def save(self, files=None):
        """The verdict, and whether the tests last ran warm. Each save has code that no run has seen."""
        number = str(next(self._numbers))
        self.repo.write({name: text.replace("{n}", number) for name, text in (self._files | (files or {})).items()})

        def keep(folder, argv, cwd, env):
            self._kept.start(str(folder), argv, str(cwd), env)

        def spawn(argv, **options):
            return Starter(None).spawn(Session(self._kept.home, keep), argv, options) or processes.spawn(
                argv, **options
            )

        request = Request(str(self.repo.root), diff="HEAD", only="tests", by_hand=self._by_hand)
        report = analyze(request, lambda runner: setattr(runner, "spawn", spawn))
        assert report["analysis"] == "complete", report["findings"]
        return report["verdict"], (self.repo.root / "../report").read_text()

    def warm_up(self):
        for _ in range(20):
            verdict, how = self.save()
            assert verdict == "pass"
            if how == "warm":
                return
            self.rest()
        pytest.fail("no run was warm")

    def rest(self):
        """Until the warm process has loaded what it has learned of."""
        time.sleep(0.6)
        deadline = time.monotonic() + 60
        while not any(self._kept.home.glob("*/socket")):
            assert time.monotonic() < deadline, "the warm process has ended"
            time.sleep(0.05)


@pytest.fixture
def watched(repo, tmp_path, tmp_path_factory, monkeypatch):
    def start(version, packages, files, edited, *, is_quick=False):
        """`is_quick` is for the watcher's first run of a save, which confirms no failure."""
        more = {"PYTHONPATH": str(tmp_path / "site-packages"), "REPORT": str(tmp_path / "report")}
        for name, value in (shared_venv(tmp_path_factory, version, *packages.split()) | more).items():
            monkeypatch.setenv(name, value)
        repo.write({f"../site-packages/{name}": text for name, text in LIBRARY.items()})
        repo.commit(files | {name: text.replace("{n}", "-1") for name, text in edited.items()})
        by_hand = ByHand(stops_early=True) if is_quick else None
        return Watched(repo, stack.enter_context(closing(KeptProcesses())), edited, by_hand)

    with ExitStack() as stack:
        yield start


@pytest.mark.parametrize("name", BREAKS)
def test_what_fails_cold_fails_warm(watched, name):
    session = watched(NEW, "pytest", PROJECT, {"app.py": APP})
    session.warm_up()
    assert session.save(BREAKS[name])[0] == "fail"


def test_a_library_goes_with_the_test_file_that_the_settings_now_leave_out(watched):
    files = PROJECT | {"test_a.py": "import kit.plugin\n"}
    session = watched(NEW, "pytest", files, {"app.py": APP.replace("import kit.plugin\n", "")})
    session.warm_up()
    assert session.save({"pyproject.toml": SETTINGS + "addopts = '--ignore=test_a.py'\n"})[0] == "fail"


def test_a_package_with_two_names_is_held(watched):
    session = watched(NEW, "pytest requests", PROJECT, {"app.py": f"import requests\n{APP}"})
    session.warm_up()


def used(repo):
    """What the one test and the whole run depend on."""
    record = Store(projects(repo)[0].job, PythonRecord).newest()
    return set(record.inputs), {path: sorted(record.lines(path)) for path in record.sources}


@pytest.mark.parametrize("version", [OLD, NEW])
def test_the_record_is_that_of_a_cold_run(watched, repo, version, monkeypatch):
    monkeypatch.setenv("PYTHONHASHSEED", "1")  # Ours would go with the cache, and a new one needs a new process.
    session = watched(version, "pytest", PROJECT, {"app.py": APP})
    session.save()
    cold = used(repo)
    session.warm_up()
    shutil.rmtree(repo.root / ".sc")
    assert session.save() == ("pass", "warm")
    assert used(repo) == cold
    assert {"env:KIT_MODE", "package:kit", "package:gadget"} <= cold[0]


def test_djangos_own_runner_runs_warm(watched):
    test = "from unittest import TestCase\n" + TEST.replace("def test_it():", "def check():")
    test += "\n\nclass T(TestCase):\n    def test_it(self):\n        check()\n"
    files = {name: text for name, text in DJANGO.items() if "test_" not in name} | {"tests/test_it.py": test}
    session = watched(NEW, "django", files, {"app.py": APP})
    session.warm_up()
    assert session.save(BREAKS["the project's code"])[0] == "fail"
