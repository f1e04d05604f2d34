"""The web pack on a repository: links, enforcement and changes."""

import pytest

from tests.projects.opening import judged, places
from tests.web.test_pages import page


def broken(report):
    return [each["evidence"]["target"] for each in report.new if each["rule"] == "links.missing"]


def test_links(repo):
    sound = [
        *("/", "../", "/index.html", "../index.html?a=1#b", "#top", "", "/blog", "caf%C3%A9%20x.png", "café x.png"),
        *("https://a.test/x", "//a.test/x", "mailto:a@a.test", "sms:1", "post", "/dist/app.js", "{{ url }}"),
    ]
    missing = ["gone.html", "/post.html", "Post.html", "../../out.html", "img/"]
    links = "".join(f'<a href="{target}">a</a>\n' for target in sound + missing)
    image = '<img alt="" srcset="caf%C3%A9%20x.png 1x, big.png 2x,data:image/png;base64,AA 3x">'
    based = page('<a href="post.html">a</a>', '<base href="/blog/">')
    repo.commit(
        {"index.html": based, "blog/post.html": page(links + image), "blog/café x.png": "", ".gitignore": "dist/"}
    )
    report = judged(repo)
    assert (report["pack"], report.exit, broken(report)) == ("web", 0, [*missing, "big.png"])
    assert report.new[0]["span"]["start_line"] == len(sound) + 2


def test_a_deleted_file_breaks_the_pages_that_link_to_it(repo):
    index = page('<a href="old.html">a</a>\n<a href="about.html">b</a><span>')
    repo.commit({"index.html": index, "about.html": page("a"), "analyzer.toml": "links.enforce = true"})
    repo.stage({"about.html": None})
    report = judged(repo, staged=True)
    assert (report.exit, places(report["findings"])) == (1, [("links.missing", "index.html", 3)])


def test_only_a_new_error_fails_a_change(repo):
    repo.commit({"index.html": page("<span>")})
    repo.stage({"index.html": page("<p>a</p>\n<span>")})
    assert judged(repo, staged=True).exit == 0
    repo.stage({"index.html": page("</b>\n<span>")})
    repo.write({"index.html": page("mended, but not staged")})
    report = judged(repo, staged=True)
    assert (report.exit, places(report.new)) == (1, [("html.misnested", "index.html", 2)])


@pytest.mark.parametrize(
    ("config", "fail_on", "failed", "status"),
    [
        ("", None, ["html"], 1),
        ("", "secrets", [], 0),
        ("", "a11y,links", ["links", "a11y"], 1),
        ('html.enforce = "off"', "html", [], 0),
        ('html.enforce = "on"', "secrets", ["html"], 0),
        ('html.enforce = "off"\na11y.enforce = true', None, ["a11y"], 1),
        ('html.enforce = "off"\na11y = {enforce = true, disable = ["img-alt"]}', None, [], 0),
    ],
)
def test_enforcement(repo, config, fail_on, failed, status):
    repo.commit({"index.html": page("<span><img src=a.png>"), "analyzer.toml": config})
    report = judged(repo, fail_on=fail_on)
    assert (report.failed_gates, report.exit) == (failed, status)


def test_pages_cannot_be_judged_without_their_parser(repo, monkeypatch):
    monkeypatch.setattr("scorecard.packs.web.parser.find_spec", lambda _: None)
    repo.commit({"index.html": "<!doctype html>"})
    report = judged(repo, only="html")
    assert (report.exit, "pip install turbohtml" in report["findings"][0]["suggested_action"]) == (2, True)
