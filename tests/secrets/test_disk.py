import io
import os
import pickle

import pytest

from scorecard.secrets import disk, helpers
from scorecard.secrets.kinds import team_kinds
from tests.secrets.samples import token

TEAM = team_kinds([{"id": "acme", "regex": "acme-[0-9]"}])


@pytest.fixture
def tree(tmp_path, monkeypatch):
    """Each of its files holds a token, so that none can be lost unseen."""
    monkeypatch.setattr(disk, "_FILES_WORTH_A_PROCESS", 10)
    monkeypatch.setattr(disk, "_BATCH", 4)
    monkeypatch.setattr(helpers, "cores", lambda: 2)
    paths = [f"{folder}/é {number}" for folder in ("a", "a.b", "node_modules") for number in range(15)]
    for path in paths:
        (tmp_path / path).parent.mkdir(exist_ok=True)
        (tmp_path / path).write_text(f"{token(path)} acme-1")
    return os.path.realpath(tmp_path), paths


def test_a_helper_that_started_ahead_gives_what_was_asked_and_no_more(tree, tmp_path, monkeypatch):
    folder, paths = tree
    (tmp_path / ".git").mkdir()
    (tmp_path / ".git/index").write_bytes(b"x" * 300_000)
    (tmp_path / "a/ignored").write_text(token())
    (tmp_path / "sitecustomize.py").write_text("print('BIG news', end='')")
    monkeypatch.setenv("PYTHONPATH", folder)
    helpers.start_ahead(folder)
    (helper,) = helpers.take(0)
    assert helper.ask((folder, paths, ())) == disk._scan_here(folder, paths, ())
    helper.close()


def test_what_a_failed_helper_took_is_scanned_all_the_same(tree, monkeypatch):
    monkeypatch.setattr(helpers.Helper, "ask", lambda *_: pickle.loads(b""))
    assert sorted(disk.scan_files(*tree, ())) == sorted(tree[1])


@pytest.mark.parametrize("team", [(), TEAM])
def test_a_guess_stands_only_for_the_rules_that_it_used(tree, monkeypatch, team):
    folder, paths = tree
    guess = disk._scan_ahead
    monkeypatch.setattr(disk, "_scan_ahead", lambda folder, _: guess(folder, lambda: False))
    disk.serve(io.BytesIO(pickle.dumps((folder, paths, team))), answers := io.BytesIO(), folder)
    assert pickle.loads(answers.getvalue().removeprefix(b"\nanswer\n")) == disk._scan_here(folder, paths, team)


def test_guesses_follow_the_order_of_paths(tree):
    folder, paths = tree
    assert list(disk._likely_files(folder, "")) == sorted(paths)[:30]
