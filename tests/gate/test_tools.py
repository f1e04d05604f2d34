"""The project's own linters, type checkers and environment managers."""

import os
import shutil
import subprocess

import pytest

from tests.gate.shop import BROKEN, PYPROJECT, SHOP
from tests.pythons import NEW, interpreter, make_venv, shared_venv
from tests.support import need

TOOLS = ("mypy", "basedpyright", "ty", "pyrefly", "flake8", "pylint", "poetry")
RATE = "def rate(country: str) -> int:\n    return len(country)\n"
BILL = "from shop.tax import rate\n\nOLD: int = 'wrong'\n\n\ndef bill() -> int:\n    return rate('NL')\n"


@pytest.fixture
def tools(tmp_path_factory):
    return shared_venv(tmp_path_factory, NEW, *TOOLS)


@pytest.mark.parametrize(
    "settings",
    [
        "[tool.mypy]\n",
        '[tool.basedpyright]\ntypeCheckingMode = "basic"\ninclude = ["src"]\n',
        "[tool.ty]\n",
        "[tool.pyrefly]\n",
    ],
    ids=lambda text: text[6 : text.index("]")],
)
def test_a_type_checker_finds_a_broken_caller_and_excuses_an_old_error(repo, tools, settings):
    repo.commit(SHOP | {"pyproject.toml": PYPROJECT + settings, "src/shop/tax.py": RATE, "src/shop/bill.py": BILL})
    repo.stage({"src/shop/tax.py": RATE.replace("str)", "str, year: int)")})
    repo.write({"src/shop/tax.py": RATE})
    report = repo.analyze("--staged", "--only", "types", env=tools)
    found = [(finding["file"], finding["span"]["start_line"], finding["status"]) for finding in report["findings"]]
    assert found == [("src/shop/bill.py", 3, "existing"), ("src/shop/bill.py", 7, "new")]


def test_mypy_sees_an_edit_of_the_same_size_and_time(repo, tools):
    repo.commit(SHOP | {"mypy.ini": "[mypy]\n", "src/shop/tax.py": "RATE: int = 100\n"})
    file = repo.root / "src/shop/tax.py"
    times = file.stat()
    assert repo.analyze("--only", "types", env=tools).exit == 0
    repo.stage({"src/shop/tax.py": None})
    repo.stage({"src/shop/tax.py": "RATE: int = '1'\n"})
    os.utime(file, ns=(times.st_atime_ns, times.st_mtime_ns))
    assert repo.analyze("--only", "types", env=tools).exit == 1


@pytest.mark.parametrize(
    ("settings", "code"),
    [
        ({}, "F401"),
        ({"ruff.toml": 'fix = true\nexclude = ["src/shop/skip"]\n[lint]\nselect = ["F"]\n'}, "F401"),
        ({".flake8": "[flake8]\nexclude = src/shop/skip\n"}, "F401"),
        ({".pylintrc": "[MAIN]\nignore-paths=src/shop/skip\ndisable=all\nenable=unused-import\n"}, "unused-import"),
    ],
    ids=["default", "ruff", "flake8", "pylint"],
)
def test_a_linter_gives_one_finding_for_each_message(repo, tools, settings, code):
    repo.commit(SHOP | settings | {"src/shop/é a.py": "import os\n"})
    repo.stage(
        {"src/shop/é a.py": "import sys\nimport os\n"} | ({"src/shop/skip/a.py": "import os\n"} if settings else {})
    )
    report = repo.analyze("--staged", "--only", "lint", env=tools)
    assert [(f["evidence"]["code"], f["status"]) for f in report["findings"]] == [(code, "new"), (code, "existing")]
    assert repo.git("diff") == ""


def test_a_tool_that_is_not_installed_never_looks_green(repo):
    repo.commit(SHOP | {"ty.toml": "", ".flake8": ""})
    make_venv(repo.root / ".venv", NEW)
    env = {"PATH": os.path.dirname(need("git"))}
    report = repo.analyze("--only", "types,lint", env=env)
    assert (report.exit, [gate["pass"] for gate in report["gates"]]) == (2, [False, False])
    remedies = "".join(each["suggested_action"] for each in report["findings"])
    assert f"uv pip install --python '{repo.root}/.venv/bin/python' flake8" in remedies
    assert 'set `type_checker = "none"` under [python]' in remedies
    repo.write({"analyzer.toml": '[python]\ntype_checker = "none"\nlinter = "none"\n'})
    assert repo.analyze("--only", "types,lint", env=env).exit == 0


def test_poetry_s_environment_is_found_outside_the_project(repo, tools, tmp_path):
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/poetry").symlink_to(shutil.which("poetry", path=tools["PATH"]))
    path = os.pathsep.join([str(tmp_path / "bin"), os.path.dirname(interpreter(NEW)), os.path.dirname(need("git"))])
    env = {"PATH": path, "VIRTUAL_ENV": "", "POETRY_VIRTUALENVS_PATH": str(tmp_path / "envs")}
    repo.commit(SHOP | BROKEN | {"pyproject.toml": PYPROJECT + "[tool.poetry]\n"})
    subprocess.run(["poetry", "env", "use", interpreter(NEW)], cwd=repo.root, env=os.environ | env, check=True)
    report = repo.analyze("--only", "tests", env=env)
    assert f"pytest is not installed for {tmp_path / 'envs'}" in report.new[0]["message"]


def test_a_workspace_s_type_checker_serves_its_members(repo, tools):
    member = {f"libs/shop/{path}": text for path, text in (SHOP | {"src/shop/tax.py": RATE}).items()}
    repo.commit(member | {"pyproject.toml": "[tool.mypy]\nstrict = true\n"})
    repo.stage({"libs/shop/src/shop/tax.py": RATE.replace("-> int", "-> str")})
    assert [f["file"] for f in repo.analyze("--staged", "--only", "types", env=tools).new] == [
        "libs/shop/src/shop/tax.py"
    ]


def test_a_type_checker_that_crashes_stops_the_run(repo, tools):
    repo.commit(SHOP | {"mypy.ini": "[mypy]\nplugins = gone\n"})
    assert repo.analyze("--only", "types", env=tools).exit == 2
    make_venv(repo.root / ".venv", NEW)
    report = repo.analyze("--only", "types", env=tools)
    assert report.exit == 2 and "mypy on PATH cannot check this project" in report["findings"][0]["message"]


def test_settings_saved_as_utf_16_are_refused_by_name(repo):
    repo.commit(SHOP | {"setup.cfg": "[flake8]\nmax-line-length = 9\n".encode("utf-16")})
    report = repo.analyze("--only", "lint")
    assert report.exit == 2 and "setup.cfg is not UTF-8" in report["findings"][0]["message"]


@pytest.mark.parametrize("closed", [1, 2])
def test_a_closed_output_does_not_change_the_exit_status(repo, closed):
    repo.commit(SHOP)
    assert repo.sc("analyze", "--only", "lint", preexec_fn=lambda: os.close(closed)).returncode == 0
