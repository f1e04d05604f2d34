"""The short cuts that spare a large repository a look at every file give the answers of the long way."""

import random
import time
from contextlib import closing

import pytest

from scorecard.git.entries import differing, patched
from scorecard.git.repository import Repository, locate
from scorecard.git.tree import FILE
from tests.gate.shop import BROKEN, HARMLESS, SHOP
from tests.support import seeds


@pytest.mark.parametrize("seed", seeds(20))
def test_listings_that_were_made_from_each_other_differ_where_plain_ones_do(seed):
    chance = random.Random(seed)

    def changes():
        return [(chance.choice("abcdef"), chance.choice([None, (FILE, "1"), (FILE, "2")])) for _ in range(3)]

    listings = [{"a": (FILE, "1"), "b": (FILE, "1")}, {"b": (FILE, "2")}]
    for _ in range(8):
        listings.append(patched(chance.choice(listings), changes()))
    for old in listings:
        for new in listings:
            assert differing(old, new) == [path for path in "abcdef" if old.get(path) != new.get(path)]


@pytest.mark.parametrize(
    ("made", "counts"),
    [
        ("new.py", True),
        ("src/shop/new.py", True),
        ("src/shop/new/deep/a.py", True),
        ("empty/inner/a.py", True),
        ("logs/a.py", True),
        ("drafts/b.py", True),
        ("drafts/empty/b.py", True),
        ("logs/b.log", False),
        ("src/shop/__pycache__/a.pyc", False),
        (".venv/a.py", False),
    ],
)
def test_a_file_that_is_made_during_a_run_is_noticed(repo, made, counts):
    repo.commit(SHOP | {".gitignore": "*.log\n.venv/\n"})
    repo.write({"logs/a.log": "", "drafts/a.py": "", ".venv/old.py": ""})
    (repo.root / "empty/inner").mkdir(parents=True)
    (repo.root / "drafts/empty").mkdir()
    with closing(Repository(locate(repo.root), look_ahead=True)) as opened:
        assert opened.untracked == {"drafts/a.py"}
        time.sleep(0.02)  # A file's times come from a coarser clock.
        repo.write({made: ""})
        opened.look_for_saves()
        assert opened.any_saved(opened.staged(), ()) == counts


@pytest.mark.parametrize("is_commit_gone", [False, True])
def test_the_record_of_a_large_tree_outlives_the_commit_that_it_was_made_on(repo, is_commit_gone):
    repo.commit(SHOP | {f"data/{number}.csv": "" for number in range(4000)})
    assert repo.analyze("--only", "tests").exit == 0
    repo.stage(HARMLESS)
    repo.git("commit", "-qm", "Sum from nothing", *(["--amend"] if is_commit_gone else []))
    repo.git("reflog", "expire", "--expire=now", "--all")
    repo.git("gc", "-q", "--prune=now")
    repo.stage({"README.md": "# The shop\n"})
    assert repo.analyze("--staged", "--only", "tests")["tests"]["selected"] == 1
    repo.stage(BROKEN)
    assert repo.analyze("--staged", "--only", "tests").failed_gates == ["tests"]
