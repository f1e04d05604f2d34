"""A Python project's linters and type checkers, run as its own commands run them."""

import shutil
import sqlite3
from importlib.metadata import version

import pytest

from scorecard.formats.commands import invocations
from scorecard.packs.python import own_tests
from tests.agreement.test_reading import workflow
from tests.gate.shop import PYPROJECT, SHOP
from tests.gate.test_tools import TOOLS
from tests.projects import opening
from tests.pythons import NEW, make_venv, shared_venv
from tests.support import BIN

WRONG = "RATE: int = 'high'\n"
UNUSED = "import os\n"
RUFF_HOOK = "repos:\n- repo: https://github.com/astral-sh/ruff-pre-commit\n  rev: v0.1.0\n  hooks: [{id: ruff}]\n"


@pytest.fixture
def judge(repo, tmp_path_factory, monkeypatch):
    """Commits the first files, stages the second, and gives the exit status and the files of what fails."""
    for name, value in shared_venv(tmp_path_factory, NEW, *TOOLS).items():
        monkeypatch.setenv(name, value)

    def run(base, change, only="types,lint"):
        repo.commit(SHOP | base)
        repo.stage(change)
        run.report = opening.judged(repo, staged=True, only=only)
        assert repo.git("diff") == ""
        return run.report.exit, sorted({each["file"] for each in run.report.new if not each.get("advisory")})

    return run


def ci(*commands):
    return workflow(*(f"run: {command}" for command in commands))


def hook(entry, **more):
    keys = "".join(f", {key}: '{value}'" for key, value in more.items())
    return {".pre-commit-config.yaml": f"repos:\n- repo: local\n  hooks: [{{id: a, entry: {entry}{keys}}}]\n"}


A, B, C, SCRIPT = "src/shop/a.py", "tools/b.py", "src/shop/c.py", "bin/deploy"
SHEBANG = "#!/usr/bin/env python3\n"
CASES = {
    "mypy's targets": (ci("mypy src/shop"), {A: WRONG, B: WRONG}, [A]),
    "mypy outside src": (ci("uv run mypy ."), {B: WRONG}, [B]),
    "mypy's flags": ({"Makefile": "check:\n\tmypy --disallow-untyped-defs -p shop\n"}, {A: "def f(): ...\n"}, [A]),
    "files from xargs": (ci("git ls-files '*.py' | xargs mypy"), {B: WRONG}, [B]),
    "runs that must stay apart": (
        ci("for d in api jobs; do mypy $d; done") | {"api/main.py": ""},
        {"jobs/main.py": WRONG, B: WRONG},
        ["jobs/main.py"],
    ),
    "a pipeline's MYPYPATH": (
        workflow("{run: mypy src, env: {MYPYPATH: stubs}}") | {"stubs/vend.pyi": ""},
        {A: "import vend\n"},
        [],
    ),
    "files that ruff's command names": (
        ci(f"ruff check src {B} bin/tool") | {"ruff.toml": 'extend-exclude = ["tools"]\n'},
        {B: "a\n", "bin/tool": "a\n", "tools/c.py": "a\n"},
        ["bin/tool", B],
    ),
    "a broken script": ({}, {SCRIPT: SHEBANG + "def f(\n", "bin/other": "#!/bin/sh\ndef f(\n"}, [SCRIPT]),
    "a script for Python 2": ({}, {SCRIPT: "#!/usr/bin/python2\nprint 'a'\n"}, []),
    "a script that mypy is given": (ci(f"mypy src {SCRIPT}") | {SCRIPT: SHEBANG}, {SCRIPT: SHEBANG + WRONG}, [SCRIPT]),
    "a script named beside its folder": (
        ci(f"ruff check --select F . {SCRIPT}") | {SCRIPT: SHEBANG},
        {SCRIPT: SHEBANG + UNUSED},
        [SCRIPT],
    ),
    "scripts that ruff's settings include": (
        ci("ruff check --select F") | {"ruff.toml": f'extend-include = ["{SCRIPT}"]\n'},
        {SCRIPT: SHEBANG + UNUSED, "bin/other": SHEBANG + UNUSED},
        [SCRIPT],
    ),
    "a script that a hook is given": (hook("ruff check --select F"), {SCRIPT: SHEBANG + UNUSED}, [SCRIPT]),
    "a mended syntax error shows mypy's old errors": (ci("mypy src") | {A: WRONG, C: "def f(\n"}, {C: ""}, []),
    "and excuses no new one": (ci("mypy src") | {A: "", C: "def f(\n"}, {A: WRONG, C: ""}, [A]),
    "nor a break by an edit in another file": (
        ci("mypy src") | {A: "from shop.c import RATE\n\nFEE: int = RATE\n", C: "RATE = 1\n", "src/shop/d.py": "(\n"},
        {C: "RATE = 'a'\n", "src/shop/d.py": ""},
        [A],
    ),
    "or in the mended file": (
        ci("mypy src") | {C: "RATE = 1\nFEE: int = RATE\ndef f(\n"},
        {C: "RATE = 'a'\nFEE: int = RATE\n"},
        [C],
    ),
    "or by stricter settings": (
        ci("mypy src") | {A: "def g(): ...\n", C: "def f(\n"},
        {"mypy.ini": "[mypy]\n[mypy-shop.a]\ndisallow_untyped_defs = true\n", C: ""},
        [A],
    ),
    "scripts that a type checker's hook is given": (
        hook("mypy") | {"bin/old": SHEBANG + WRONG},
        {SCRIPT: SHEBANG + WRONG, "bin/sound": SHEBANG, "bin/old": SHEBANG + WRONG + "print()\n"},
        [SCRIPT],
    ),
    "a hook's files": (hook("mypy", exclude="^src/"), {A: WRONG, B: WRONG}, [B]),
    "a stricter command": (ci("ty check src") | {B: WRONG}, ci("ty check src tools"), [B]),
    "narrower targets are held": (ci("ty check src tools") | {B: ""}, ci("ty check src") | {B: WRONG}, [B]),
    "a dropped step is held": (ci("ruff check --select T201", "pytest"), ci("pytest") | {A: "print()\n"}, [A]),
    "an excused step is held": (ci("ty check src"), ci("ty check src || true") | {A: WRONG}, [A]),
    "a hook may exclude only new files": (
        hook("ruff check") | {B: ""},
        hook("ruff check", exclude="^tools/") | {B: "a\n", "tools/vendored.py": "a\n"},
        [B],
    ),
    "another linter takes over": (ci("flake8"), ci("ruff check --select F") | {A: "a=1\n"}, []),
    "in another file too": (ci("flake8"), ci("pytest") | hook("ruff check --select F") | {A: "a=1\n"}, []),
    "a tool of another kind does not": (ci("ty check src"), ci("ruff check --select F") | {A: WRONG}, [A]),
    "nor does a formatter": (ci("flake8"), ci("ruff format --check") | {A: "a=1\n"}, [A]),
    "a flag may exclude new files": (
        ci("ruff check --select T201 --exclude docs"),
        ci("ruff check --select T201 --exclude=docs,tools/*") | {B: "print()\n"},
        [],
    ),
    "and no others": (
        ci("ruff check --select T201") | {B: ""},
        ci("ruff check --select T201 --exclude tools") | {B: "print()\n"},
        [B],
    ),
    "a command follows its folder": (
        ci("ruff check --config old/r.toml") | {"old/r.toml": ""},
        ci("ruff check --config r.toml") | {"old/r.toml": None, "r.toml": "", A: "RATE = 1\n"},
        [],
    ),
    "the base cannot excuse what other pins break": (
        ci("ty check src") | {A: WRONG, "requirements.txt": "vend==1.0\n"},
        {"requirements.txt": "vend==2.0\n"},
        [A],
    ),
    "outside CI, in the files that use the package": (
        hook("ty check") | {A: "import json\n\nprint(json)\n" + WRONG, B: WRONG, "requirements.txt": "json>=8.0\n"},
        {"requirements.txt": "json>=9.0\n"},
        [A],
    ),
    "an added package breaks nothing old": (
        hook("ty check") | {A: WRONG, "requirements.txt": "vend==1.0\n"},
        {A: "import json\n\nprint(json)\n" + WRONG, "requirements.txt": "vend==1.0\njson==9.0\n"},
        [],
    ),
    "ruff's targets and flags": (ci("ruff check --select T201 --fix tools"), {A: "print()\n", B: "print()\n"}, [B]),
    "ruff's include": ({"ruff.toml": 'include = ["src/**/*.py"]\n'}, {A: UNUSED, B: UNUSED}, [A]),
    "extended settings": (
        {"ruff.toml": 'extend = "a/b.toml"', "a/b.toml": 'extend = "c"', "a/c": "lint.select = ['E9']", B: UNUSED},
        {"a/c": "lint.select = ['F']"},
        [B],
    ),
    "syntax that is too new": (
        {"ruff.toml": 'target-version = "py39"\n'},
        {A: "match 1:\n    case _:\n        pass\n"},
        [A],
    ),
    "a broken stub": ({}, {"src/shop/a.pyi": "def f(\n"}, ["src/shop/a.pyi"]),
    "flake8's excused run": (ci("flake8 . --select=F82 --count", "flake8 --exit-zero"), {A: "a\n", B: UNUSED}, [A]),
    "flake8's exclude flag": (ci("flake8 --extend-exclude tools"), {A: UNUSED, B: UNUSED}, [A]),
    "pylint's ignore": (
        {"pylintrc.toml": '[tool.pylint.main]\nignore = ["tools"]\ndisable = "all"\nenable = "W0611"\n'},
        {A: UNUSED, B: UNUSED},
        [A],
    ),
    "left-over settings": (ci("ruff check --select F") | {".flake8": "[flake8]\n"}, {A: "a=1\n"}, []),
    "ruff only formats": (ci("ruff format --check") | {"ruff.toml": "line-length = 99\n"}, {A: "import shop\n"}, []),
    "an import for a type comment": ({}, {A: "from typing import List\n\nA = []  # type: List[int]\n"}, []),
    "the default linter's opinions": ({}, {A: "import shop.text\nfrom shop import *\n", B: "a\n"}, [B]),
}


@pytest.mark.parametrize(("base", "change", "failing"), CASES.values(), ids=CASES)
def test_the_gate_fails_what_the_projects_commands_fail(judge, base, change, failing):
    assert judge(base, change) == (int(bool(failing)), failing)


def test_a_change_cannot_leave_out_the_test_that_it_breaks(repo):
    narrowed, broken = ci("pytest -k 'not rate' -W error"), {"tests/test_rate.py": "def test_rate():\n    assert 0\n"}
    repo.commit(SHOP | ci("pytest"))
    repo.stage(narrowed | broken)
    report = opening.judged(repo, staged=True, only="tests")
    notes = [each["message"] for each in report["findings"] if each["rule"] == "config.held"]
    assert (report.exit, notes) == (1, ["`pytest` still judges this change, which drops or replaces it"])
    repo.git("reset", "--hard")
    repo.commit(narrowed)
    repo.stage(broken)
    assert opening.judged(repo, staged=True, only="tests").exit == 0


def test_with_no_command_mypy_takes_plain_folders_and_keeps_its_excludes(judge, repo):
    base = {"mypy.ini": "[mypy]\nexclude = ^noxfile\\.py$\n", "app/a.py": "", "app/b.py": "import app.a\n"}
    repo.commit(base)
    repo.stage({"app/a.py": WRONG, "noxfile.py": WRONG, "setup.cfg": ""})
    report = opening.judged(repo, staged=True, only="types")
    assert [(each["file"], each["evidence"]["type_checker"]) for each in report.new] == [("app/a.py", "mypy")]
    repo.commit({"attic/a.py": "print 'a'\n"})  # It stops mypy, which then gets only the packages and modules.
    repo.stage({"top.py": WRONG})
    assert [each["file"] for each in opening.judged(repo, staged=True, only="types").new] == ["top.py"]


def test_basedpyright_keeps_its_baseline_and_its_warnings_count(judge, repo):
    settings = {"pyproject.toml": PYPROJECT + f'[tool.basedpyright]\ninclude = ["{A}"]\n'}
    errors = '{"code": "reportAssignmentType", "range": {"startColumn": 12, "endColumn": 18, "lineCount": 1}}'
    baseline = {".basedpyright/baseline.json": f'{{"files": {{"./{A}": [{errors}]}}}}', A: WRONG}
    repo.commit(SHOP | settings | baseline)
    assert opening.judged(repo, only="types").exit == 0
    assert judge(settings | baseline, {A: "RATE: int = 1\n"}, "types") == (0, [])
    assert judge(settings, {A: UNUSED}, "types") == (1, [A])


def test_pylints_duplicate_code_stays_with_its_modules(judge):
    twin = "def f(a):\n" + "".join(f"    print(a, {number})\n" for number in range(8))
    base = {".pylintrc": "[MAIN]\ndisable=all\nenable=duplicate-code\n", A: twin, "src/shop/b.py": twin}
    assert judge(base, {"tests/z.py": ""}, "lint") == (0, [])
    assert judge(base, {"src/shop/c.py": twin.replace("print", "max"), B: twin.replace("print", "max")})[0] == 1


def test_a_file_that_never_parsed_may_be_moved_but_not_edited(judge):
    old = "print 'a'\n" * 9
    assert judge({"old/a.py": old}, {"old/a.py": None, "attic/a.py": old}) == (0, [])
    assert judge({}, {"attic/a.py": old + "(\n"}) == (1, ["attic/a.py"])
    assert len(judge.report.new) == 1


def test_only_the_pinned_ruff_judges(judge, repo, tmp_path, monkeypatch):
    ours = {"requirements-dev.txt": f"ruff=={version('ruff')}\n", "ruff.toml": ""}
    assert judge(ours, {A: UNUSED}) == (1, [A])
    assert judge({"requirements-dev.txt": "ruff==0.1.0\n"}, {B: UNUSED})[0] == 2
    assert "ruff 0.1.0, which requirements-dev.txt pins, is not installed" in judge.report.new[0]["message"]

    monkeypatch.setenv("PRE_COMMIT_HOME", str(tmp_path))
    hooked = {"requirements-dev.txt": "", ".pre-commit-config.yaml": RUFF_HOOK}
    assert judge(hooked, {"c.py": UNUSED}, "lint") == (0, [])
    assert "is left to the hook in .pre-commit-config.yaml" in judge.report["gates"][0]["reason"]

    installed = tmp_path / "repo/py_env-python3"
    (installed / "lib/python3/site-packages/ruff-0.1.0.dist-info").mkdir(parents=True)
    (installed / "bin").mkdir()
    shutil.copy(BIN / "ruff", installed / "bin")
    with sqlite3.connect(tmp_path / "db.db") as index:
        index.execute("CREATE TABLE repos (repo, ref, path)")
        row = "https://github.com/astral-sh/ruff-pre-commit", "v0.1.0", str(tmp_path / "repo")
        index.execute("INSERT INTO repos VALUES (?, ?, ?)", row)
    assert judge({}, {"d.py": UNUSED}, "lint") == (1, ["d.py"])


def test_doctor_lists_the_formatter_and_other_tools_and_the_hooks_that_they_cover(repo):
    hooks = "repos:\n- repo: local\n  hooks: [{id: tidy, entry: ruff format}, {id: words, entry: codespell}]\n"
    tools = '[[tools]]\nname = "words"\nrun = "no-such-speller src"\n'
    repo.commit(SHOP | {".pre-commit-config.yaml": hooks, "analyzer.toml": tools})
    result = repo.sc("doctor")
    lines = {" ".join(line.split()) for line in result.stdout.splitlines()}
    assert {"runs ruff format (from .pre-commit-config.yaml)", "tidy (in .pre-commit-config.yaml)"} <= lines
    assert "MISSING no-such-speller required → Put it on PATH, or correct the tool words" in lines
    assert (result.returncode, "words (in .pre-commit-config.yaml)" in lines) == (1, False)


def test_an_environment_of_tox_serves_when_the_one_at_hand_lacks_the_packages(repo):
    repo.commit(SHOP | {".gitignore": ".tox/\n"})
    make_venv(repo.root / ".tox/py", NEW)
    (repo.root / ".tox/py/bin/pytest").touch(0o755)
    assert "/.tox/" not in repo.sc("doctor").stdout
    repo.write({"pyproject.toml": PYPROJECT.replace("\n\n", '\ndependencies = ["Not.Here>=1"]\n', 1)})
    make_venv(repo.root / ".tox/typing", NEW)
    (repo.root / ".tox/typing/bin/pytest").touch(0o755)
    repo.write({"tox.ini": "[testenv:lint]\ncommands = flake8\n"})
    shown = repo.sc("doctor").stdout
    assert "/.tox/py/bin/python" in shown
    assert "tox -e lint --notest" in shown


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        (ci("pytest -m 'not slow' -n 4 --cov src -W error tests"), (["-m", "not slow", "-W", "error"], ["tests"])),
        (
            ci("pytest -m a --strict-markers tests", "pytest --strict-markers src"),
            (["--strict-markers"], ["tests", "src"]),
        ),
        (ci("pytest -m 'a and not net'", "pytest -m b -k c"), (["-m", "(a and not net) or (b)"], [])),
        (ci("python manage.py test shop --settings=a --parallel 2"), (["--settings=a"], ["shop"])),
        ({"Makefile": "test-fast:\n\tpytest -m fast\n"}, None),
    ],
)
def test_the_test_runners_words_are_learned(repo, files, expected):
    repo.commit(SHOP | files)
    found = own_tests.find(opening.projects(repo)[0].job)
    assert (found and (found.options, found.targets)) == expected


@pytest.mark.parametrize(
    ("commands", "flags"),
    [
        (["pytest --cov src --cov-report xml --cov-fail-under=90", "pytest"], ["--cov", "src", "--cov-fail-under=90"]),
        (["coverage run --branch -m pytest", "coverage report --fail-under 80"], ["branch=true", "fail_under=80"]),
        (["coverage combine", "coverage report --fail-under 100"], []),
    ],
)
def test_the_floor_for_coverage_is_learned(repo, commands, flags):
    repo.commit(SHOP | ci(*commands))
    job = opening.projects(repo)[0].job
    options = ["=".join(pair) for each in own_tests.coverage_options(job) for pair in each.items()]
    assert own_tests.coverage_flags(job) + options == flags


def test_the_commands_are_read_again_only_when_their_files_change(repo, monkeypatch):
    readings, read = [], invocations.found_in
    monkeypatch.setattr(invocations, "found_in", lambda *args: readings.append(args[1]) or read(*args))
    repo.commit(SHOP | ci("./check.sh") | {"check.sh": "ruff check src", B: UNUSED})
    for files, status, count in [({}, 0, 1), ({A: ""}, 0, 1), ({"check.sh": "ruff check"}, 1, 2)]:
        repo.commit(files)
        assert (opening.judged(repo, only="lint").exit, len(readings)) == (status, count)


@pytest.mark.parametrize("settings", [{}, {"ruff.toml": ""}], ids=["no linter", "its own ruff"])
def test_an_edit_to_a_latin_1_file_finds_nothing_new(repo, settings):
    text = '# -*- coding: latin-1 -*-\nNAME = "é"\n'
    repo.commit({"pyproject.toml": '[project]\nname = "a"\n', "a.py": text.encode("latin-1")} | settings)
    repo.stage({"a.py": f"{text}X = 1\n".encode("latin-1")})
    report = repo.analyze("--staged", "--only", "lint")
    assert (report.exit, report.new) == (0, [])
