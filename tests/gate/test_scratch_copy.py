"""The judged content is what would be committed, wherever the project's environment points."""

import os
import random

import pytest

from scorecard.engine.request import Request, open_change
from tests.gate.shop import BROKEN, HARMLESS, PYPROJECT, SHOP, SOUND
from tests.pythons import NEW, OLD, make_venv

CHILD = """\
import subprocess, sys

def test_in_an_isolated_child():
    code = "from shop.price import total; assert total([1, 2]) == 3"
    subprocess.run([sys.executable, "-I", "-c", code], env={}, check=True, cwd="/")
"""
BY_FINDER = '\n[tool.setuptools]\npackages = ["shop"]\npackage-dir = {shop = "code/impl"}\n'
BY_PATH = '\n[tool.setuptools.packages.find]\nwhere = ["code"]\n'


@pytest.mark.parametrize(
    ("version", "folder", "settings", "install"),
    [
        pytest.param(OLD, "code/shop", BY_PATH, "-e.", id="editable by path"),
        pytest.param(NEW, "code/impl", BY_FINDER, "-e.", id="editable by finder"),
        pytest.param(NEW, "src/shop", "", ".", id="an installed copy"),
    ],
)
def test_imports_resolve_to_the_index(repo, version, folder, settings, install):
    def placed(files):
        return {path.replace("src/shop", folder): text for path, text in files.items()}

    repo.commit(placed(SHOP) | {"pyproject.toml": PYPROJECT + settings, "tests/test_child.py": CHILD})
    make_venv(repo.root / ".venv", version, "pytest", install, cwd=repo.root)
    repo.stage(placed(BROKEN))
    repo.write(placed(SOUND))
    report = repo.analyze("--staged", "--only", "tests", "--all-tests")
    assert [finding["symbol"] for finding in report["findings"]] == ["test_in_an_isolated_child", "test_total"]
    repo.stage(placed(HARMLESS))
    repo.write(placed(BROKEN))
    assert repo.analyze("--staged", "--only", "tests").exit == 0


def test_ignored_files_and_history_are_reachable_and_untracked_files_are_not(repo):
    test = """\
import os, subprocess

def test_surroundings():
    assert open("data/local.cfg").read() == "mine" and not os.path.exists("untracked.txt")
    assert subprocess.check_output(["git", "describe", "--tags"]) == b"v1\\n"
    subprocess.run("git commit -q --allow-empty -m stray; git tag stray", shell=True, check=True)
"""
    head = repo.commit(SHOP | {".gitignore": "*.cfg\n"})
    repo.git("tag", "v1")
    repo.stage({"tests/test_surroundings.py": test})
    repo.write({"data/local.cfg": "mine", "untracked.txt": "x"})
    assert repo.analyze("--staged", "--only", "tests")["findings"] == []
    assert (repo.git("rev-parse", "HEAD"), repo.git("tag")) == (head, "v1")


@pytest.mark.parametrize("seed", range(3))
def test_the_copy_equals_the_index_whatever_was_done_to_it(repo, seed):
    chance = random.Random(seed)
    repo.commit({"kept": "x"})
    for _ in range(8):
        repo.git("rm", "-rqf", "--ignore-unmatch", "a", "b")
        wanted = {top if chance.random() < 0.4 else f"{top}/{chance.choice('xy')}": chance.choice("12") for top in "ab"}
        repo.stage(wanted)
        repo.write({"untracked": "x"})
        change = open_change(Request(path=str(repo.root), staged=True))
        folder = change.head.checkout()
        files = [file for file in folder.rglob("*") if file.is_file() and ".git" not in file.parts]
        assert {file.relative_to(folder).as_posix(): file.read_text() for file in files} == wanted | {"kept": "x"}
        victim = chance.choice(files)
        times = victim.stat()
        victim.write_text("9")
        os.utime(victim, ns=(times.st_atime_ns, times.st_mtime_ns))
        (folder / "stray").write_text("x")
        change.close()


def test_a_sparse_checkout_is_judged_whole(repo):
    repo.commit(SHOP)
    repo.git("sparse-checkout", "set", "tests")
    report = repo.analyze()
    assert (report["findings"], report["tests"]["selected"]) == ([], 2)
