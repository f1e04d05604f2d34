"""A commit's files are worked out from the index, or from another commit's. They must be what git lists."""

import random
import re
import subprocess
from itertools import pairwise

import pytest

from scorecard.base.paths import above
from scorecard.git.cli import GitCli
from scorecard.git.layout import Layout
from scorecard.git.libgit import Libgit
from scorecard.git.line_diff import hunks
from scorecard.git.repository import Repository, locate
from scorecard.git.tree import EXECUTABLE, FILE, SUBMODULE, SYMLINK, Tree

NAMES = ("a", "A", "a.b", "a-", "B", "é")


def files(repo, commit):
    rows = (row.split(None, 3) for row in git(repo, "ls-tree", "-rz", commit).split("\0")[:-1])
    return {path: (int(mode, 8), oid) for mode, _, oid, path in rows}


def git(repo, *words, given=""):
    done = subprocess.run(["git", *words], cwd=repo.root, input=given.encode(), capture_output=True, check=True)
    return done.stdout.decode().strip()


def shuffle_index(repo, chance, blobs):
    """Files come, go, change their kind, and trade places with folders."""
    lines = []
    for _ in range(12):
        path = "/".join(chance.choices(NAMES, k=chance.randint(1, 3)))
        lines.append(
            f"{chance.choice((0, FILE, FILE, EXECUTABLE, SYMLINK, SUBMODULE)):o} {chance.choice(blobs)}\t{path}\n"
        )
    git(repo, "-c", "core.ignoreCase=false", "update-index", "--index-info", given="".join(lines))


@pytest.mark.parametrize(
    "setting",
    [
        "core.fileMode true",
        "core.fileMode false",
        "core.symlinks false",
        "core.ignoreCase true",
        "diff.ignoreSubmodules all",
    ],
)
def test_listings_are_gits_own(repo, setting):
    chance = random.Random(setting)
    git(repo, "config", *setting.split())
    blobs = [git(repo, "hash-object", "-w", "--stdin", given=text) for text in ("", "x", "y")]
    commits = []
    for _ in range(6):
        shuffle_index(repo, chance, blobs)
        ours, staged = Repository(locate(repo.root)), git(repo, "write-tree")
        assert ours.staged().entries() == files(repo, staged)
        for commit in commits:
            assert ours.tree(commit).entries() == files(repo, commit)
        commits.append(git(repo, "commit-tree", "-m", "c", staged))
        git(repo, "update-ref", "HEAD", chance.choice(commits))
    one, other = Libgit(ours.location), GitCli(ours.location)
    for parent, commit in pairwise([None, *commits]):
        assert one.differences(parent, commit) == other.differences(parent, commit)


def test_an_empty_file_that_is_only_intended_is_still_in_the_commit(repo):
    head = repo.commit({"empty": "", "a": "a"})
    repo.git("rm", "--cached", "empty")
    repo.git("add", "-N", "empty")
    assert set(Repository(locate(repo.root)).tree(head)) == {"empty", "a"}


def test_the_group_writable_mode_of_early_git_is_a_plain_file(repo):
    repo.commit({"a": "a"})
    blob = repo.git("rev-parse", "HEAD:a").strip()
    raw = b"100664 a\0" + bytes.fromhex(blob)
    command = ["git", "hash-object", "-w", "-t", "tree", "--literally", "--stdin"]
    tree = subprocess.run(command, cwd=repo.root, input=raw, capture_output=True, check=True).stdout.decode().strip()
    commit = git(repo, "commit-tree", "-m", "c", tree)
    assert Libgit(locate(repo.root)).differences(None, commit) == [("a", None, (FILE, blob))]


def test_hunks_turn_the_old_lines_into_the_new():
    chance = random.Random(1)
    for _ in range(300):
        old, new = (chance.choices([b"", b"a", b"b", b"\0", b"\xff"], k=chance.randint(0, 8)) for _ in range(2))
        made = list(old)
        for removed, added in reversed(list(hunks(old, new))):
            made[removed.start - 1 : removed.stop - 1] = new[added.start - 1 : added.stop - 1]
        assert made == new


def test_searches_of_a_tree_equal_a_look_at_every_path():
    chance = random.Random(1)
    parts = ["a", "a.b", "a-b", "é", ".py", "b.py", "setup.py", "Makefile", "x.d.ts"]
    for _ in range(100):
        paths = {"/".join(chance.choices(parts, k=chance.randint(1, 3))) for _ in range(12)}
        paths = [path for path in paths if not any(other.startswith(f"{path}/") for other in paths)]
        tree = Tree(dict.fromkeys(paths, (FILE, "0")))
        asked = tuple(chance.choice(["", "/"]) + each for each in chance.sample(parts, 2))
        assert tree.ending(*asked) == sorted(path for path in paths if path.endswith(asked))
        asked = tuple(each + chance.choice(["", "/"]) for each in chance.sample(parts, 2))
        assert tree.starting(*asked) == sorted(path for path in paths if path.startswith(asked))
        children = {}
        for path in paths:
            for folder in above(path):
                children.setdefault(folder, set()).add(re.match(r"[^/]+/?", path.removeprefix(folder))[0])
        assert dict(Layout(tree).children) == {folder: sorted(names) for folder, names in children.items()}
        assert "absent/" not in Layout(tree).children
