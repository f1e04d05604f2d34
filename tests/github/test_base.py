"""Finding the base from a checkout that is one commit deep."""

import base64
import os

import pytest

from scorecard.base.errors import ScError
from scorecard.github.base import find_base
from tests.support import Repo


@pytest.fixture
def base_of(origin, enter, tmp_path):
    def find(commit, event, payload=None, *, wanted="", depth=1, **options):
        find.clone = origin.checkout(tmp_path / f"clone {len(os.listdir(tmp_path))}", commit, depth)
        return find_base(enter(event, payload, **{"sha": commit, **options}), "", find.clone.root, wanted).commit

    return find


def test_a_pull_request_is_compared_with_the_merges_first_parent(origin, base_of):
    commits = origin.branch({"a": "1"}, {"a": "2"}, {"a": "3"})
    main = [origin.commit() for _ in range(40)][-1]  # The fork point is deeper than the first fetch.
    merge, payload = origin.pull_request()
    origin.commit()
    assert base_of(merge, "pull_request", payload) == main
    assert set(base_of.clone.git("rev-list", f"{main}..HEAD").split()) == {merge, *commits}


def test_a_checkout_of_the_pull_requests_head_meets_the_base_branch(origin, base_of):
    origin.branch({"a": "1"})
    merged = origin.commit({"b": "1"})
    origin.git("switch", "-q", "topic")
    origin.git("merge", "-q", "--no-edit", "main")  # The head has two parents, like GitHub's own merge.
    origin.git("switch", "-q", "main")
    origin.commit({"b": "2"})
    merge, payload = origin.pull_request()
    base = base_of(payload["pull_request"]["head"]["sha"], "pull_request", payload, sha=merge)
    assert base_of.clone.git("merge-base", base, "HEAD") == merged


def test_pushes(origin, base_of):
    (dropped,) = origin.branch({"a": "0"})
    one, _, three = origin.branch({"a": "1"}, {"a": "2"}, {"a": "3"})
    main = origin.commit({"b": "1"})
    for before, ref, expected in [
        (one, "refs/heads/topic", one),
        ("0" * 40, "refs/heads/topic", main),  # A new branch.
        (dropped, "refs/heads/topic", main),  # A forced push.
        ("f" * 40, "refs/heads/topic", main),  # A forced push whose old tip is gone.
        (one, "refs/heads/main", None),
        (one, "refs/tags/v1", None),
    ]:
        assert base_of(three, "push", {"before": before}, ref=ref) == expected, (before, ref)


def test_a_merge_queue_and_other_events(origin, base_of):
    _, head = origin.branch({"a": "1"}, {"a": "2"})
    assert base_of(head, "merge_group", {"merge_group": {"base_sha": origin.first}}) == origin.first
    assert base_of(head, "schedule") is None


def test_a_base_that_leaves_nothing_to_judge_gives_the_whole_tree(origin, base_of):
    assert base_of(origin.first, "push", {"before": "0" * 40}, ref="refs/heads/new") is None
    assert base_of(origin.first, "push", wanted="origin/main") is None


def test_the_diff_input(origin, base_of):
    one, _, three = origin.branch({"a": "1"}, {"a": "2"}, {"a": "3"})
    origin.git("tag", "-a", "-m", "v1", "v1", one)
    for wanted, expected in [("origin/main", origin.first), ("v1", one), (one, one), ("HEAD~2", one), ("none", None)]:
        assert base_of(three, "push", wanted=wanted) == expected, wanted
    for wanted in ("nope", "--all", "main:refs/heads/made"):
        with pytest.raises(ScError, match="cannot compare with"):
            base_of(three, "push", wanted=wanted)
        assert base_of.clone.git("for-each-ref", "refs/heads") == ""


def test_a_full_clone_stays_full(origin, base_of):
    (head,) = origin.branch({"a": "1"})
    main = origin.commit({"b": "1"})
    assert base_of(head, "push", ref="refs/heads/topic", depth=0) == main
    assert base_of.clone.git("rev-parse", "--is-shallow-repository") == "false"


def test_a_partial_clone_gets_the_changes_files_while_the_token_is_at_hand(origin, enter, tmp_path):
    origin.git("config", "uploadpack.allowFilter", "true")
    added, _ = origin.branch({"a": "passing"}, {"a": None, "shop.py": ""})
    merge, payload = origin.pull_request()
    clone = Repo(tmp_path / "clone")
    clone.git("remote", "add", "origin", origin.root.as_uri())
    clone.git("fetch", "-q", "--depth=1", "--filter=blob:none", "origin", merge)
    clone.git("switch", "-q", "--detach", merge)
    base = find_base(enter(payload=payload, sha=merge), "", clone.root).commit
    clone.git("remote", "set-url", "origin", str(tmp_path / "gone"))
    assert clone.git("show", f"{added}:a") == "passing" and "def total" in clone.git("show", f"{base}:shop.py")


def test_without_the_history_the_whole_tree_is_judged(origin, enter, tmp_path, capsys):
    origin.branch({"a": "1"})
    merge, payload = origin.pull_request()
    clone = origin.checkout(tmp_path / "clone", merge)
    clone.git("remote", "set-url", "origin", str(tmp_path / "gone"))
    assert find_base(enter(payload=payload, sha=merge), "", clone.root).commit is None
    assert "fetch-depth: 0" in capsys.readouterr().out


def test_the_fetch_carries_the_token_and_leaves_it_nowhere(origin, enter, github, tmp_path):
    origin.branch({"a": "1"})
    merge, payload = origin.pull_request()
    clone = origin.checkout(tmp_path / "clone", merge)
    clone.git("remote", "set-url", "origin", f"{github.url}/octo/demo")
    sent = []
    github.answer = lambda method, target, headers, body: sent.append(headers["Authorization"]) or (404, {}, {})
    find_base(enter(payload=payload, sha=merge), github.token, clone.root)
    secret = base64.b64encode(f"x-access-token:{github.token}".encode()).decode()
    assert sent == [f"basic {secret}"] and secret not in clone.git("config", "--list")
