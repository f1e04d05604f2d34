"""A file that the user saves while a run is under way spoils no later verdict."""

import os
import time

import pytest

from scorecard.engine.analyze import Request, analyze
from scorecard.engine.verdict import exit_status
from tests.projects.opening import judged
from tests.support import need

LINT = 'pack = "command"\n[commands]\nlint = {run = "sh lint.sh", format = "text"}\n'
BAD = "echo lint.sh:1:1: bad; false"


def while_saving(repo, files, **request):
    def save(_runner):
        time.sleep(0.02)  # A file's clock is coarser than ours.
        repo.write(files)

    return exit_status(analyze(Request(path=str(repo.root), **request), save))


def test_a_copy_holds_what_is_staged(repo):
    repo.commit({"analyzer.toml": LINT, "lint.sh": "true"})
    repo.stage({"lint.sh": BAD})
    repo.write({"untracked": ""})
    assert while_saving(repo, {"lint.sh": ": mended"}, staged=True) == 1
    assert judged(repo, staged=True).exit == 1


def test_functions_are_not_kept_under_the_id_of_other_content(repo):
    tangled = "def f(x):\n" + "".join(f"    if x == {n}:\n        return {n}\n" for n in range(40))
    repo.commit({"pyproject.toml": '[project]\nname = "p"\n', "m.py": tangled, "test_m.py": "def test():\n    pass\n"})
    while_saving(repo, {"m.py": "def f(x):\n    return x\n"}, only="crap")
    repo.write({"m.py": tangled})
    assert judged(repo, only="crap").exit == 1


def test_a_type_error_is_not_kept_as_the_commit_s(repo, monkeypatch):
    monkeypatch.setenv("PATH", os.path.dirname(need("mypy")), prepend=os.pathsep)
    repo.commit({"pyproject.toml": '[project]\nname = "p"\n[tool.mypy]\n', "m.py": "x: int = 1\n"})
    while_saving(repo, {"m.py": "x: int = 'one'\n"}, only="types")
    assert judged(repo, diff="HEAD", only="types").exit == 1


@pytest.mark.parametrize("then", ["true", "git status"], ids=["same index", "refreshed index"])
def test_no_result_is_kept_when_an_unchanged_file_is_saved_and_put_back(repo, then):
    script = f"if rm ../once; then mv setting ../s; echo y > setting; cat ../s > setting; {then}; else {BAD}; fi"
    repo.commit({"analyzer.toml": LINT, "lint.sh": "true", "setting": "x"})
    os.utime(repo.root / "setting", (0, 0))
    repo.stage({"lint.sh": script})
    repo.git("status")
    (repo.root.parent / "once").touch()
    assert [judged(repo, staged=True).exit for _ in range(2)] == [0, 1]


def test_a_save_during_a_later_command_is_noticed_too(repo):
    """The base's linter starts only when the first command has ended."""
    repo.commit({"analyzer.toml": LINT, "lint.sh": f"touch '{repo.root}/setting'", "setting": "x"})
    os.utime(repo.root / "setting", (0, 0))
    repo.stage({"lint.sh": BAD})
    repo.git("status")
    assert [judged(repo, staged=True)["reused"] for _ in range(2)] == [[], []]


def test_a_file_that_appears_after_a_test_has_looked_is_new_to_the_next_run(repo):
    test = "import os\n\n\ndef test_it():\n    assert len(os.listdir('data')) == 1\n"
    repo.commit({".gitignore": "__pycache__/\n", "pytest.ini": "", "test_a.py": test, "data/first.sql": ""})

    def save_at_the_end(runner):
        def finished(process, finished=runner.finished):
            if process.step.engine == "tests" and "pytest" in process.step.argv:
                repo.write({"data/second.sql": ""})
            finished(process)

        runner.finished = finished

    assert exit_status(analyze(Request(path=str(repo.root), only="tests"), save_at_the_end)) == 0
    assert judged(repo, diff="HEAD", only="tests").exit == 1


@pytest.mark.parametrize(
    "files",
    [
        {"analyzer.toml": 'pack = "command"\n[commands]\ntests = "cat data/new.sql"\n'},
        {"pytest.ini": "", "test_a.py": "def test_it():\n    open('data/new.sql').close()\n"},
        {"pytest.ini": "", "test_a.py": "import os\ndef test_it():\n    assert os.listdir('data')[1:]\n"},
    ],
    ids=["command", "read", "listed"],
)
def test_a_pass_that_needed_a_file_made_meanwhile_does_not_serve_a_commit_that_lacks_it(repo, files):
    repo.commit({".gitignore": "__pycache__/\n", "data/first.sql": ""})
    repo.stage(files)

    def save_at_the_start(runner):
        def spawn(*arguments, spawn=runner.spawn, **options):
            repo.write({"data/new.sql": ""})
            return spawn(*arguments, **options)

        runner.spawn = spawn

    assert exit_status(analyze(Request(path=str(repo.root), diff="HEAD", only="tests"), save_at_the_start)) == 0
    assert judged(repo, staged=True, only="tests").exit == 1
