"""The html and a11y rules, on small pages."""

import random

import pytest

from scorecard.checks.a11y import rules
from scorecard.packs.node import a11y as jsx
from scorecard.packs.web import a11y as html
from scorecard.packs.web import markup
from scorecard.packs.web.page import Page

HEAD = '<!doctype html><html lang="en"><head><meta name="viewport" content="width=device-width"><title>T</title>'


def page(body, head=""):
    return f"{HEAD}{head}</head><body><main>\n{body}\n</main></body></html>\n"


def markup_errors(text, path="index.html"):
    data = text if isinstance(text, bytes) else text.encode()
    return [(each.rule.removeprefix("html."), each.line) for each in markup.findings(Page(path, data))]


def barriers(text):
    found = rules.findings(html.markup(Page("index.html", text.encode())))
    return [each.rule.removeprefix("a11y.") for each in found]


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("<ul><li>a<li>b</ul><p>c<p>d<br><table><tr><td>e<td>f</table>", []),
        (
            "<svg><title>t</title><path/><foreignObject><p>a</p></foreignObject><linearGradient></linearGradient></svg>",
            [],
        ),
        ('<script>x = "</div><p>"</script><!-- <div> --><textarea><b></textarea>', []),
        ("<template><tr><td>a</td></tr></template><noscript><p>a</p></noscript>", []),
        ('<a href="?a=1&b=2">R&D</a><select><optgroup label=a><option>a</option></optgroup></select>', []),
        ("<details><summary>a</summary><dl><dt>a</dt><dd><b><i>b</i></b></dd></dl></details><form><p>a</p></form>", []),
        ("<div>\n<span>a\n</div>", [("unclosed", 3)]),
        ("<section>", [("unclosed", 2)]),
        ("<b>\n<i>a</b></i>", [("misnested", 3)]),
        ("a\n</div>", [("misnested", 3)]),
        ("<br></br>", [("misnested", 2)]),
        ("<p>a\n<div>b</div>\n</p>", [("misnested", 4)]),
        ("<a href=a>a\n<a href=b>b</a></a>", [("misnested", 3)]),
        ("<p id=a id=b>", [("parse", 2)]),
        ("<div/>", [("parse", 2)]),
        ("a &nope; b", [("parse", 2)]),
        ("<td>a</td>", [("parse", 2)]),
        ("<form>\n<form></form></form>", [("parse", 3)]),
        ("<table>\n<div>a</div></table>", [("parse", 3)]),
        ('<p class="{{ a | b: "c" }}" {{ more }} {{ most }}>{{ a < b }}</p>', []),
    ],
)
def test_markup(body, expected):
    assert markup_errors(page(body)) == expected


def test_a_whole_page_needs_a_doctype_and_a_viewport():
    assert markup_errors("<html><head><meta name=viewport></head></html>") == [("doctype", 1), ("viewport", 1)]
    assert markup_errors("<h1>About</h1>", "about.html") == [("doctype", 1), ("viewport", 1)]


@pytest.mark.parametrize(
    ("path", "text"),
    [("partials/row.html", "<tr><td>a</td></tr>"), ("a.html", "---\nlayout: a\n---\n<p>a"), ("proof.html", "token: 1")],
)
def test_a_piece_of_a_page_needs_neither(path, text):
    assert markup_errors(text, path) == []


def test_an_expression_may_stand_for_tags():
    assert markup_errors(page("a", head="{{ styles }}")) == []


@pytest.mark.parametrize(
    "code",
    ["<% if (a % 2 < b) { %>", "<?php echo $a ? '<b>' : '' ?>", "{% if a % 2 <b %}", "{# <b> #}", "{{ f({a: 1}) <b }}"],
)
def test_template_code_is_not_markup(code):
    assert markup_errors(page(code)) == []


def test_braces_in_the_text_hide_no_markup():
    assert barriers(page("<p>Type {{ first.</p><img src=a><style>@media print{p{margin:0}}</style>")) == ["img-alt"]
    assert markup_errors(page("{{ f({a: {b: 1}}) <b }} {{{ a <b }}}")) == []


def test_an_included_head_may_hold_the_viewport():
    assert markup_errors("<!doctype html><html>{% include head.html %}<body></body></html>") == []


def test_a_template_with_branches_is_only_advised():
    text = page("{% if a %}<div class=a>{% else %}<div>{% endif %}</div>")
    assert [each.advisory for each in markup.findings(Page("index.html", text.encode()))] == [True]
    text = page("<pre><code>{% if a %}</code></pre><script type=text/template><% a %></script><span>")
    assert [each.advisory for each in markup.findings(Page("index.html", text.encode()))] == [False]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "latin-1"])
@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_how_a_file_is_saved_changes_nothing(encoding, end):
    assert markup_errors(page("<p>café\n<span>").replace("\n", end).encode(encoding)) == [("unclosed", 3)]


def test_balanced_markup_passes_until_one_end_tag_goes():
    chance = random.Random(6)

    def tags(depth):
        for _ in range(chance.randint(1, 3) if depth else 0):
            name = chance.choice(["div", "span", "em", "section", "my-card"])
            yield from (f"<{name}>", *tags(depth - 1), f"</{name}>")

    for _ in range(60):
        written = list(tags(3))
        assert markup_errors(page("".join(written))) == []
        written.pop(chance.choice([index for index, tag in enumerate(written) if "/" in tag]))
        assert markup_errors(page("".join(written)))


@pytest.mark.parametrize(
    ("rule", "bad", "good"),
    [
        ("img-alt", "<img src=a>", '<img src=a alt=""><img src=a role=presentation><div hidden><img src=a></div>'),
        ("img-alt", '<img :src="a">', '<img :alt="a"><img [attr.alt]="a"><img th:alt="a"><img {{ attributes }}>'),
        ("name", '<button @click="a"></button>', '<button x-text="a"></button><a href=a v-bind:aria-label=a></a>'),
        ("duplicate-id", "<p id=a></p><p id=a v-show=b></p>", "<p id=a v-if=b></p><p id=a v-else></p>"),
        ("img-alt", "<input type=image src=a>", "<input type=image src=a alt=Go>"),
        ("label", "<input placeholder=a>", "<label>a <input></label><input type=hidden><input type=submit>"),
        ("label", "<label for=a></label><input id=a>", "<label for=a><img alt=Find></label><input id=a>"),
        ("label", "<label><input><i></i></label>", "<label><input><i>a</i></label>"),
        ("label", "<label for=b>a</label><select id=a></select>", "<select id=a></select><label for=a>a</label>"),
        ("label", "<textarea aria-labelledby=a></textarea>", "<p id=a>a<textarea aria-labelledby=a></textarea>"),
        ("name", '<a href=a><img src=a alt=""></a>', "<a href=a><img src=a alt=Home></a><a id=top></a>"),
        ("name", "<button><i aria-hidden=true>x</i></button>", "<button><svg><title>Close</title></svg></button>"),
        ("heading-order", "<h1>a</h1><div><h3>b</h3></div>", "<h1>a</h1><h2>b</h2><h3>c</h3><h1>d</h1>"),
        ("duplicate-id", "<p id=a><p id=a>", "<p id=a><p id=A><template><p id=a></template>"),
        ("tabindex", "<p tabindex=2>", "<p tabindex=0><p tabindex=-1>"),
        ("autoplay", "<audio autoplay></audio>", "<audio autoplay controls></audio><video autoplay muted></video>"),
        ("contrast", '<p style="color:#777">a', '<p style="color:#767676">a<h1 style="color:#777">large</h1>'),
        ("contrast", '<div style="background:navy"><p>a</div>', '<p style="color:#fff;background:url(a.png)">a'),
        ("contrast", '<p style="color:rgba(0,0,0,.3)">a', '<p style="color:hsl(0 0% 100%);background:black">a'),
        ("contrast", "<style>p{color:#aaa}</style><p>a<p>b", "<style>.a{color:#000} p{color:#aaa}</style><p class=a>a"),
        (
            "contrast",
            '<style>:root{--Ink:#ccc} p{color:var(--Ink)!important}</style><p style="color:#000">a',
            "<style>@media print{p{color:#eee}} p:hover,p::before,p:nope{color:#eee}</style><p>a",
        ),
    ],
)
def test_barriers(rule, bad, good):
    assert barriers(page(bad)) == [rule]
    assert barriers(page(good)) == []


def test_rules_of_the_whole_page():
    assert barriers("<!doctype html><svg><title>a</title></svg>") == ["html-lang", "document-title", "landmark"]
    assert barriers("<!doctype html><html lang=fr><title>a</title><div role=main></div>") == []


def test_a_linked_style_sheet_may_paint_the_background():
    linked = "<link rel=stylesheet href=a.css>"
    assert barriers(page('<p style="color:#fff">a', linked)) == []
    assert barriers(page('<p style="color:#fff;background:#eee">a', linked)) == ["contrast"]


@pytest.mark.parametrize("path", ["a.jsx", "a.tsx"])
@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("<p>Don't <img src={a} /></p>", ["img-alt"]),
        ("<><img alt={a} /><img {...props} /><Image src={a} /></>", []),
        ("<img alt={undefined} />", ["img-alt"]),
        ("<form>{a && <input value={a} />}</form>", ["label"]),
        (
            '<><label htmlFor="a">a</label><input id="a" /><label>{a && <input />}</label><Field><input /></Field></>',
            [],
        ),
        ("<button onClick={a}>{/* later */}</button>", ["name"]),
        ('<><button>{a}</button><a href="/"><Logo /></a></>', []),
        ("<div><h1>a</h1><h3>b</h3></div>", ["heading-order"]),
        ("<div><h1>a</h1><Part /><h3>b</h3></div>", []),
        ('<div><p id="a" /><p id="a" /></div>', ["duplicate-id"]),
        ('<div>{a ? <p id="a" /> : <p id="a" />}</div>', []),
        ("<><p tabIndex={3} /><p tabIndex={-1} /><p tabIndex={a} /></>", ["tabindex"]),
        ('<><video autoPlay={a} /><label htmlFor={b}>b</label><input id="b" /></>', []),
        ("<><video autoPlay controls={false} /><video autoPlay={false} /></>", ["autoplay"]),
        ("<p style={{color: '#999', backgroundColor: 'white'}}>a</p>", ["contrast"]),
        ("<p style={{color: '#999'}}>a</p>", []),
    ],
)
def test_jsx(path, source, expected):
    found = list(rules.findings(jsx.markup(path, f"\ufeff// é\nexport const A = () => {source};\n".encode())))
    assert [(each.rule, each.line) for each in found] == [(f"a11y.{rule}", 2) for rule in expected]
