"""The HTML page, in headless Chromium."""

import random
import re

import pytest
from playwright.sync_api import expect, sync_playwright

from scorecard.report import formats, html, plot
from scorecard.report.document import Bar, Code, Document, Item, ResultCell, Section
from tests.report.samples import MARKUP, finding, many, report, scored
from tests.support import need

EXCERPT = {"start_line": 2, "lines": ["def test_total():", "    assert total() == 3"]}
REPORT = report(
    [
        finding(status="existing", file="src/old.py"),
        finding("sca.import_unresolved", message="numpyy could not be resolved", status="new"),
        finding("test.failed", "tests/test_a.py", message="assert 4 == 3\nE where", status="new", excerpt=EXCERPT),
    ],
    [scored("tangle", 12, 0.1), scored("near", 9, 0.3), scored("edge", 5, 0.0), scored("fine", 20, 0.9)],
)
WORST_CONTRAST = """() => {
  const canvas = new OffscreenCanvas(1, 1).getContext("2d", {willReadFrequently: true});
  const light = (layers) => {
    for (const color of layers) { canvas.fillStyle = color; canvas.fillRect(0, 0, 1, 1); }
    const [r, g, b] = [...canvas.getImageData(0, 0, 1, 1).data].map((v) => ((v / 255 + 0.055) / 1.055) ** 2.4);
    return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
  };
  const behind = (e) => (e ? [...behind(e.parentElement), getComputedStyle(e).backgroundColor] : []);
  const texts = [...document.querySelectorAll("body *")].filter(
    (e) => e.checkVisibility() && [...e.childNodes].some((n) => n.nodeType === 3 && n.data.trim()));
  return Math.min(...texts.map((e) => {
    const ratio = light([getComputedStyle(e).color]) / light(behind(e));
    return Math.max(ratio, 1 / ratio);
  }));
}"""


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=need("chromium"), args=["--disable-quic"])


@pytest.fixture
def show(browser, tmp_path):
    """Opens a page from a file, and checks afterwards that it asked for nothing else and raised no error."""
    problems, pages = [], []

    def open_page(source, **options):
        file = tmp_path / "report.html"
        file.write_text(source if isinstance(source, str) else formats.render(source, "html"), encoding="utf-8")
        page = browser.new_page(**options)
        page.on("pageerror", lambda error: problems.append(error))
        page.on("console", lambda message: problems.append(message.text))
        page.on("request", lambda request: request.url == file.as_uri() or problems.append(request.url))
        page.goto(file.as_uri())
        pages.append(page)
        return page

    yield open_page
    for page in pages:
        page.context.close()
    assert problems == []


def test_it_shows_the_verdict_and_why(show):
    page = show(REPORT)
    expect(page.locator("h1")).to_have_text("FAIL")
    expect(page.locator(".gates .bad strong")).to_have_text(["tests"])
    expect(page.locator(".finding .kind")).to_have_text(["blocking", "advisory", "existing"])
    expect(page.locator(".source .hit")).to_have_text("assert total() == 3")
    expect(page.locator("#tests")).to_contain_text("3 of 412 tests ran")
    page.get_by_text("src/a.py changed in").click()
    expect(page.get_by_text("tests/test_a.py::test_total")).to_be_visible()
    expect(page.locator("#time dt")).to_have_text(["tests", "lint"])


def test_it_works_by_keyboard(show):
    page = show(REPORT)
    page.keyboard.type("/NUMPYY src/")
    expect(page.locator("#count")).to_have_text("1 of 3 findings")
    for key in ("Control+a", "Delete", "Tab", "Tab", "Space"):  # Past the rules, to the button for blocking ones.
        page.keyboard.press(key)
    expect(page.locator(".finding .kind")).to_have_text(["advisory", "existing"])
    for key in ("Tab", "Tab", "Tab", "Enter"):
        page.keyboard.press(key)
    expect(page.locator(".finding.advisory .fix")).to_be_hidden()
    for key in ("Tab", "Tab", "ArrowRight"):
        page.keyboard.press(key)
    expect(page.locator("#readout")).to_contain_text("near, src/a.py:9: complexity 9, 30% covered")


def test_ten_thousand_findings_are_drawn_a_page_at_a_time(show):
    made = report(many(10_000))
    page = show(made)
    assert page.evaluate("document.querySelectorAll('*').length") < 2500
    page.locator("#more").click()
    expect(page.locator(".finding")).to_have_count(100)
    expect(page.locator(".finding summary").nth(50)).to_be_focused()
    page.select_option("#rule", "lint.failed")
    lint = sum(each["rule"] == "lint.failed" for each in made["findings"])
    expect(page.locator("#count")).to_have_text(f"{lint:,} of 10,000 findings")
    page.select_option("#rule", "")
    page.fill("#search", "module_9999.py")
    expect(page.locator(".finding")).to_have_count(1)
    page.fill("#search", "no such thing")
    expect(page.locator("#list")).to_have_text("No finding matches.")


@pytest.mark.parametrize(("scheme", "other"), [("light", "dark"), ("dark", "light")])
def test_both_themes_are_legible_on_a_phone(show, scheme, other):
    page = show(REPORT, color_scheme=scheme, viewport={"width": 360, "height": 700})
    red = "+getComputedStyle(document.body).backgroundColor.match(/\\d+/)[0]"
    assert (page.evaluate(red) > 128) == (scheme == "light")
    assert page.evaluate(WORST_CONTRAST) >= 4.5
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    page.get_by_role("button", name=f"Use {other} theme").click()
    assert (page.evaluate(red) > 128) == (other == "light")


def test_users_text_stays_text(show):
    text = " ".join(MARKUP)
    item = Item(text, text, path=text, symbol=text, fix=text, excerpt=(1, [text]), facts=[(text, text)])
    cells = [text, Code(text), ResultCell("bad", text), Bar(0.5, text)]
    section = Section(text, text, [text] * 4, [cells], cells)
    tests = {"total": 1, "selected": 1, "reason": text, "ran": [{"reason": text, "count": 1, "tests": [text]}]}
    shared = html.render(Document("sc", text, text, "bad", text, [(text, text)], [section], [item]))
    for source in (shared, report([finding(file=text, message=text)], [scored(text, 9, 0)], tests=tests)):
        page = show(source)
        assert page.evaluate("[window.ran, document.images.length, document.scripts.length]") == [None, 0, 2]
        expect(page.locator(".place")).to_contain_text(text)


def test_code_inside_a_sentence_of_a_table_takes_no_extra_room(show):
    table = Section("T", columns=("A", "B"), rows=[("Uses `a` here", Code("a"))])
    page = show(html.render(Document("sc", "T", "PASS", "good", sections=[table])))
    inline, whole = (code.bounding_box()["width"] for code in page.locator("td code").all())
    assert inline < 20 < whole


def test_without_scripts_the_findings_are_still_listed(show):
    page = show(REPORT, java_script_enabled=False)
    assert "numpyy could not be resolved" in page.inner_text("#list") and page.is_hidden("#filters")


def test_a_run_that_judged_nothing_still_has_a_page(show):
    stopped = [finding("engine.unavailable", ".", None, "pytest is not installed")]
    nothing = {"total": 0, "selected": 0, "reason": ""}
    page = show(report(stopped, analysis="incomplete", verdict="fail", gates=[], tests=nothing, timings={}, runs=[]))
    expect(page.locator("h1")).to_have_text("FAIL (incomplete)")
    expect(page.locator(".finding.blocking")).to_contain_text("pytest is not installed")
    expect(page.locator("#plot, #scores")).to_have_count(0)


def test_a_dot_is_above_the_curve_exactly_when_it_is_over_the_threshold():
    chance = random.Random(3)
    for _ in range(300):
        threshold, step = chance.choice([5, 15, 30, 30.5, 500]), chance.randrange(51)
        function = scored("f", chance.randint(1, 60), step / 50)
        drawn = plot.plot([function], threshold)
        x, y = map(float, re.findall(r"[\d.]+", drawn.curve.split()[step]))
        (dot,) = drawn.dots
        assert dot.x == x and (dot.y <= y if function["crap"] > threshold else dot.y >= y)
