"""Markdown, as a CommonMark parser with GitHub's tables reads it."""

import html
import random
import re

import pytest
from markdown_it import MarkdownIt

from scorecard.report import formats, gate, markdown
from scorecard.report.document import Code, Document, Item, Section
from tests.report.samples import MARKUP, finding, many, report, scored

to_html = MarkdownIt("commonmark").enable(["table", "strikethrough"]).render


def tags(text):
    return [tag for tag in re.findall(r"</?([\w!-]+)", to_html(text)) if tag != "code"]


def words(text):
    shown = html.unescape(re.sub("<[^>]+>", "", to_html(text)))
    return " ".join(re.sub("[`\u2060]", "", shown).split())


def everywhere(text):
    item = Item(text, f"{text}\n{text}", path=text, line=1, symbol=text, fix=text)
    sections = [Section(text, text, (text, text), [(text, Code(text))], [text, Code(text)], fold) for fold in (0, 1)]
    document = Document("sc", text, text, "bad", text, [(text, text)], sections, [item])
    return markdown.render(document, link="http://127.0.0.1/blob/1/")


@pytest.mark.parametrize("text", MARKUP)
def test_users_text_stays_text(text):
    assert tags(everywhere(text)) == tags(everywhere("plain"))
    assert words(markdown.escape(text)) == text.replace("`", "").strip()


def test_random_punctuation_never_changes_the_structure():
    chance, plain = random.Random(5), tags(everywhere("plain"))
    pieces = [*"\\`*_[]()<>|~#&!-+=:.1 a", "``", "<b>", "12. ", "---", "\t", "\r", "\u2028"]
    for _ in range(400):
        text = "".join(chance.choices(pieces, k=chance.randint(1, 8))) + "x"
        text = text[::-1] if chance.random() < 0.5 else text
        assert tags(everywhere(text)) == plain, repr(text)


@pytest.mark.parametrize("text", ["@octocat", "#12", "GH-12", "http://127.0.0.1", "www.example.com", ":tada:"])
def test_a_comment_notifies_and_links_nobody(text):
    assert text not in markdown.escape(f"see {text}") and words(markdown.escape(f"see {text}")) == f"see {text}"


def test_the_gates_report():
    found = [finding(status="existing", message="Old"), finding("test.failed", message="assert 1 == 2\nE detail")]
    text = formats.render(report(found, [scored("total", 9, 0.0)], fail_on=[]), "md")
    assert text.startswith("## ❌ Scorecard: FAIL\n\n1 gate failed: tests. 1 finding to fix. The base already has 1")
    assert "| tests | ❌ FAIL |" in text and "| lint | ✅ pass |" in text
    assert text.index("Blocking findings") < text.index("assert 1 == 2") < text.index("<details>") < text.index("Old")
    assert "| `total` | `src/a.py:9` | 9 | 0% | ❌ 90.0 |" in text and "3 of 412 tests ran" in text


@pytest.mark.parametrize(
    ("more", "headline"),
    [
        ({}, "✅ Scorecard: PASS"),
        ({"analysis": "incomplete", "verdict": "fail"}, "❌ Scorecard: FAIL (incomplete)"),
        ({"gates": [{"id": "sca", "pass": False, "enforced": False}]}, "⚠️ Scorecard: REPORT ONLY"),
    ],
)
def test_headline(more, headline):
    assert formats.render(report(**more), "md").startswith(f"## {headline}\n")


def test_projects_mutation_and_the_review_are_shown_when_they_ran():
    projects = [
        {"root": root, "pack": "python", "affected": root == "api", "timings": {}, "test_timings": {}}
        for root in ("api", "web")
    ]
    mutation = {"status": "partial", "score": 0.75, "killed": 3, "survived": 1, "timeout": 0, "unviable": 2}
    review = {"status": "ran", "model": "m", "verdict": "no gaps", "notes": ["<b>Fine"]}
    shown = words(formats.render(report(projects=projects, mutation=mutation, llm=review), "md"))
    for part in ("1 of 2 projects judged", "web python no", "Not every mutant", "3 1 0 2 75%", "m: no gaps <b>Fine"):
        assert part in shown
    assert "Mutation" not in formats.render(report(), "md")


def test_a_limit_drops_the_least_urgent_and_says_so():
    document = gate.document(report([*many(3000), finding("secrets.github_token", "last.py")]))
    text = markdown.render(document, limit=20_000)
    assert 10_000 < len(text.encode()) <= 20_000 and "last.py" in text
    left = int(re.search(r"([\d,]+) more findings", text)[1].replace(",", ""))
    assert left + text.count("\n- `") == 3001


def test_places_link_to_the_commit():
    made = report([finding(file="a (b).py")], git={"head": None, "dirty": False, "prefix": "my api/"})
    text = markdown.render(gate.document(made), link="http://127.0.0.1/blob/1/")
    assert '<a href="http://127.0.0.1/blob/1/my%20api/a%20%28b%29.py#L3">' in to_html(text)
