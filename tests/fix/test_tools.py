"""`[[tools]]`, with the recipes of docs/tools.md and the real tools."""

import re

import pytest
from pytest import param

from scorecard.engine.analyze import Request, analyze
from scorecard.engine.fix import fix
from tests.fix.lent import lend
from tests.support import ROOT

WORKFLOW = "on: push\njobs:\n  a:\n    runs-on: ubuntu-latest\n    steps:\n      - run: echo ${{ github.nope }}\n"
TYPO = "rec" + "ieve"


def recipe(name):
    blocks = re.findall(r"```toml\n(.*?)```", (ROOT / "docs/tools.md").read_text(), re.DOTALL)
    return next(block for block in blocks if f'name = "{name}"' in block)


def judged(repo, name, **scope):
    report = analyze(Request(str(repo.root), only=name, **(scope or {"staged": True})))
    assert report["analysis"] == "complete", report["findings"]
    rows = [row for row in report["findings"] if row["engine"] == name]
    return report["verdict"], [(row["file"], (row["span"] or {}).get("start_line"), row.get("status")) for row in rows]


@pytest.mark.parametrize(
    ("name", "path", "old", "added", "lines"),
    [
        param("bandit", "my app/a.py", "import pickle\n", "eval(input())\n", (1, 2), id="bandit"),
        param(
            "actionlint",
            ".github/workflows/a.yml",
            WORKFLOW,
            "      - run: echo ${{ oops }}\n",
            (6, 7),
            id="actionlint",
        ),
        param("codespell", "(é) $x.md", f"We {TYPO} it.\n", f"They {TYPO} more.\n", (1, 2), id="codespell"),
    ],
)
def test_each_recipe_fails_only_for_what_is_new(repo, tmp_path, monkeypatch, name, path, old, added, lines):
    lend(tmp_path, monkeypatch, name)
    repo.commit({"analyzer.toml": recipe(name), path: old})
    repo.stage({path: old + "\n"})
    assert judged(repo, name) == ("pass", [(path, lines[0], "existing")])
    repo.stage({path: old + added})
    assert judged(repo, name) == ("fail", [(path, lines[0], "existing"), (path, lines[1], "new")])
    repo.stage({path: "" if name != "actionlint" else WORKFLOW.replace("nope", "sha")})
    assert judged(repo, name) == ("pass", [])


def test_a_tools_fix_mends_only_the_change(repo, tmp_path, monkeypatch):
    lend(tmp_path, monkeypatch, "codespell")
    repo.commit({"analyzer.toml": recipe("codespell"), "a.md": f"{TYPO} one\n"})
    repo.write({"a.md": f"{TYPO} one\n{TYPO} two\n"})
    fix(Request(str(repo.root), diff="HEAD"))
    assert (repo.root / "a.md").read_text() == f"{TYPO} one\nreceive two\n"


GREP = """[[tools]]
name = "words"
run = '! grep -HnFf banned {files} | sed "s/:[^:]*$/: banned/" | grep .'
paths = ["*.txt"]
settings = ["banned"]
"""


def test_a_tool_gets_the_changed_files_and_all_of_them_when_its_settings_change(repo):
    repo.commit({"analyzer.toml": GREP, "banned": "x\n", "a.txt": "y\n", "b.txt": "", "pyproject.toml": "", "a.py": ""})
    repo.stage({"b.txt": "z\n", "c.md": "x\n"})
    assert judged(repo, "words") == ("pass", [])
    repo.stage({"banned": "y\n"})
    report = repo.analyze("--staged")
    assert (report.exit, report.failed_gates, [row["file"] for row in report.new]) == (1, ["words"], ["a.txt"])
    assert repo.sc("hook", "--quick").returncode == 1


def test_an_advisory_tool_fails_only_when_it_is_named(repo):
    repo.commit({"analyzer.toml": GREP + "advisory = true\n", "banned": "x\n", "a.txt": "x\n"})
    assert [repo.analyze("--only", "words", *flags).exit for flags in ([], ["--fail-on", "words"])] == [0, 1]


@pytest.mark.parametrize(
    ("entry", "said"),
    [
        ('name = "lint"\nrun = "true"', "the name 'lint' is in use"),
        ('name = "mine"', "'run' is a required property"),
        ('name = "mine"\nrun = "no-such-program {files}"', "Install the program that the tool mine runs"),
    ],
)
def test_a_wrong_entry_is_explained(repo, entry, said):
    repo.commit({"analyzer.toml": f"[[tools]]\n{entry}\n", "pyproject.toml": "", "a.py": ""})
    result = repo.sc("analyze", "--format", "pretty")
    assert (result.returncode, said in " ".join(result.stdout.split())) == (2, True)


def test_a_repository_with_only_tools_is_judged_whole(repo):
    tool = '[[tools]]\nname = "todo"\nrun = "! grep -Hn TODO {files}"\npaths = ["*.txt"]\n'
    repo.commit({"analyzer.toml": tool, "notes.txt": "one\nTODO: two\n"})
    report = analyze(Request(str(repo.root)))
    found = [(row["file"], row["span"]["start_line"]) for row in report["findings"] if row["engine"] == "todo"]
    assert (report["analysis"], report["verdict"], found) == ("complete", "fail", [("notes.txt", 2)])
