"""The comment and the upload, against the loopback server."""

import time

import pytest

from scorecard.github.code_scanning import upload_sarif
from scorecard.github.comment import post_comment
from scorecard.report import gate
from tests.github.server import GitHub
from tests.report.samples import finding, report

MARKER = "<!-- scorecard:gate -->\n"
PERSON = {"login": "octo", "type": "User"}


@pytest.fixture(autouse=True)
def waits(monkeypatch):
    slept = []
    monkeypatch.setattr(time, "sleep", slept.append)
    return slept


@pytest.fixture
def comment(enter, github):
    return lambda body, key="gate": post_comment(enter(), github.token, key, body)


@pytest.fixture
def upload(enter, github):
    return lambda: upload_sarif(enter(), github.token, gate.document(report([finding()])), "scorecard")


def bodies(github):
    return [comment["body"] for comment in github.comments]


def test_one_comment_is_updated_in_place_on_any_page(github, comment):
    for _ in range(230):
        github.add_comment(MARKER + "pasted by someone", PERSON)
    comment("first")
    comment("second")
    comment("another job's", key="gate -->")
    assert set(bodies(github)[:230]) == {MARKER + "pasted by someone"}
    assert bodies(github)[230:] == [MARKER + "second", "<!-- scorecard:gate%20-%2D%3E -->\nanother job's"]


def test_an_unchanged_comment_is_not_written_again(github, comment):
    comment("same")
    comment("same")
    assert [method for method, _ in github.requests] == ["GET", "POST", "GET"]


def test_a_personal_token_finds_its_own_comment(github, comment):
    github.token, github.user = "ghp_" + "person" * 6, PERSON
    github.add_comment(MARKER + "a bot's")
    comment("first")
    comment("second")
    assert bodies(github) == [MARKER + "a bot's", MARKER + "second"]


def test_a_comment_deleted_meanwhile_is_made_again(github, comment):
    github.replies = [(200, [{"id": 5, "body": MARKER, "user": {"type": "Bot"}}], {})]
    comment("back")
    assert bodies(github) == [MARKER + "back"]


def test_a_long_comment_is_cut(github, comment):
    comment("a line of 日本語\n" * 20_000)
    assert bodies(github)[0].endswith("The rest did not fit here.\n")


def test_a_fork_gets_a_warning_and_can_still_upload(github, comment, upload, capsys, waits):
    github.read_only = True
    comment("text")
    upload()
    warning, uploaded = capsys.readouterr().out.splitlines()
    assert warning.startswith("::warning ") and "pull-requests: write" in warning and "fork" in warning
    assert uploaded.startswith("Uploaded") and not any(waits)


@pytest.mark.parametrize(
    ("reply", "seconds"),
    [
        ((429, {}, {"Retry-After": 7}), 7),
        ((403, {}, {"Retry-After": 3}), 3),
        ((403, {"message": "You have exceeded a secondary rate limit."}, {}), 60),
        ((403, {}, {"X-RateLimit-Remaining": 0, "X-RateLimit-Reset": 1}), 1),
        ((502, b"<html>", {}), 1),
    ],
)
def test_it_waits_as_told_and_tries_again(github, comment, waits, reply, seconds):
    github.replies = [reply]
    comment("text")
    assert (waits, bodies(github)) == ([seconds], [MARKER + "text"])


@pytest.mark.parametrize(
    ("replies", "said"),
    [
        ([(403, {}, {"X-RateLimit-Remaining": 0, "X-RateLimit-Reset": 2**33})], "rate limit"),
        ([(429, {}, {})] * 9, "rate limit"),
        ([(500, {}, {})] * 9, "500"),
        ([None, (502, {}, {})], "502"),  # The POST may have worked, so it is not repeated.
        ([(200, b"<html>", {})], "not GitHub's JSON"),
        ([(401, {"message": "Bad credentials"}, {})], "Bad credentials"),
    ],
)
def test_it_gives_up_with_a_warning(github, comment, capsys, waits, replies, said):
    github.replies = list(replies)
    comment("text")
    (line,) = capsys.readouterr().out.splitlines()
    assert line.startswith("::warning ") and said in line and github.token not in line
    assert sum(waits) <= 130 and not github.comments


def test_the_token_follows_no_link_to_another_server(github, comment):
    with GitHub() as other:
        github.replies = [(200, [], {"Link": f'<{other.url}/more>; rel="next"'})]
        comment("text")
        assert other.requests == [] and len(github.comments) == 1


def test_an_upload_is_followed_until_it_is_processed(github, upload, capsys):
    github.processing = [{"processing_status": "pending"}, {"processing_status": "failed", "errors": ["bad region"]}]
    upload()
    (sent,) = github.uploads
    assert (sent["ref"], sent["commit_sha"]) == ("refs/pull/7/merge", "1" * 40)
    assert sent["sarif"]["runs"][0]["results"][0]["ruleId"] == "lint.failed"
    assert "::warning title=Scorecard::The SARIF upload failed" in (out := capsys.readouterr().out)
    assert "bad region" in out


def test_a_refused_upload_names_the_permission(github, upload, capsys):
    github.replies = [(403, {"message": "Resource not accessible by integration"}, {})]
    upload()
    assert "security-events: write" in capsys.readouterr().out
