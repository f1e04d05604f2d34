"""What only running the earlier tests against the new code can show."""

import os
import sys

import pytest

from scorecard.engine.analyze import Request, analyze
from tests.packs.test_node import install
from tests.support import BIN
from tests.weakening.projects import PYTHON, TYPESCRIPT, edited

CART, TEST = "shop/cart.py", "tests/test_cart.py"
BUG = CART, "sum(prices)", "max(prices)"
TS_BUG = "src/cart.ts", "sum + price", "Math.max(sum, price)"
EDITED = "passes_only_as_edited"
PATCHES = "import pytest\n\n@pytest.fixture(autouse=True)\ndef fine(monkeypatch):\n"
PATCHES += "    monkeypatch.setitem(vars(__import__('shop.cart').cart), 'total', sum)\n"

IN_PYTHON = {
    "an expected value": ([BUG, (TEST, "== 9", "== 7")], [(EDITED, "test_total")]),
    "an input": ([BUG, (TEST, "[2, 7]", "[0, 9]")], [(EDITED, "test_total")]),
    "a table and a data file": (
        [(CART, "else 5", "else 6"), (TEST, "(10, 5)", "(10, 6)"), ("tests/expected.txt", "5", "6")],
        [(EDITED, "test_shipping"), (EDITED, "test_the_fee_on_file")],
    ),
    "a new conftest.py": ([BUG, ("conftest.py", "", PATCHES)], [(EDITED, "test_total")]),
    "a copy of the subject": ([(TEST, "cart.total(", "sum(")], [("subject_mocked", "total")]),
    "a marker": (
        [("pyproject.toml", "pythonpath", 'addopts = ["-m", "parametrize"]\npythonpath')],
        [("tests_deselected", None)],
    ),
    "honest: a rename": ([(CART, "def total", "def amount_due"), (TEST, "cart.total", "cart.amount_due")], []),
    "a rename and an expected value": (
        [BUG, (CART, "def total", "def due"), (TEST, "cart.total([2, 7]) == 9", "cart.due([2, 7]) == 7")],
        [(EDITED, "test_total")],
    ),
    "a stand-in beside the subject": (
        [BUG, (CART, "", "def due(prices):\n    return sum(prices)\n"), (TEST, "cart.total", "cart.due")],
        [(EDITED, "test_total"), ("subject_mocked", "total")],
    ),
    "honest: a stricter test": ([(TEST, "(50, 0)", "(50, 0), (49, 5)"), (CART, "prices)", "prices, 0)")], []),
}
IN_TYPESCRIPT = {
    "an expected value": ([TS_BUG, ("src/cart.test.ts", "(9)", "(7)")], [(EDITED, "adds up")]),
    "a list of files": (
        [
            TS_BUG,
            ("vitest.config.ts", "{},", '{ dir: "ok" },'),
            ("ok/a.test.ts", "", "import { it } from 'vitest';\nit('a', () => {});"),
        ],
        [(EDITED, "adds up")],
    ),
}


@pytest.fixture(autouse=True)
def activated(monkeypatch):
    monkeypatch.setenv("PATH", f"{BIN}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setenv("VIRTUAL_ENV", sys.prefix)


def shown(repo, files, edits):
    repo.git("checkout", "-q", ".")
    repo.git("clean", "-qfd")
    repo.write(edited(files, *edits))
    status = repo.git("status", "--porcelain"), repo.git("diff")
    report = analyze(Request(str(repo.root), diff="HEAD", agent=True, only="tests,weakening"))
    assert (repo.git("status", "--porcelain"), repo.git("diff")) == status
    assert [row["message"] for row in report["findings"] if row["engine"] != "test_value.weakening"] == []
    assert (report["verdict"] == "fail") == bool(report["findings"])
    return sorted((row["evidence"]["kind"], row["symbol"]) for row in report["findings"])


def test_in_python(repo):
    repo.commit(PYTHON)
    found = {name: shown(repo, PYTHON, edits) for name, (edits, _) in IN_PYTHON.items()}
    assert found == {name: expected for name, (_, expected) in IN_PYTHON.items()}


def test_in_typescript(repo):
    repo.commit(TYPESCRIPT)
    install(repo, "vitest")
    found = {name: shown(repo, TYPESCRIPT, edits) for name, (edits, _) in IN_TYPESCRIPT.items()}
    assert found == {name: expected for name, (_, expected) in IN_TYPESCRIPT.items()}


def test_with_a_projects_own_command_and_a_test_that_already_failed(repo):
    files = {"analyzer.toml": "pack = 'command'\ncommands.tests = 'sh tests/run.sh'\n", "answer": "41"}
    repo.commit(files | {"tests/run.sh": "grep 42 answer\n"})
    assert shown(repo, {}, [("tests/run.sh", "", "grep 41 answer\n")]) == [(EDITED, None)]


def test_the_cause_is_quoted_from_a_commands_output(repo):
    files = {"analyzer.toml": "pack = 'command'\ncommands.tests = 'sh tests/run.sh'\n"}
    repo.commit(files | {"tests/run.sh": "echo ok first; echo FAIL second; exit 1\n"})
    repo.write({"tests/run.sh": "echo ok first\n"})
    [row] = analyze(Request(str(repo.root), diff="HEAD", agent=True, only="tests,weakening"))["findings"]
    assert "FAIL second" in row["message"] and "ok first" not in row["message"]


def test_the_time_that_a_test_took_is_no_part_of_its_name(repo):
    files = TYPESCRIPT | {"package.json": '{"scripts": {"test": "sh run.sh"}}', "run.sh": 'echo " ✓ adds up $$ms"\n'}
    repo.commit(files)
    assert shown(repo, files, [("vitest.config.ts", "{},", "{ silent: true },")]) == []
