"""Each case edits a test file, and names the kinds of weakening that must be reported."""

import random

import pytest

from tests.weakening.changes import kinds, weakenings

PYTHON = """\
import pytest

from shop import discount, parse, total


def test_total():
    cart = parse("2 x 3")
    assert total(cart) == 6
    assert cart.count < 5


@pytest.mark.parametrize("rate", [0, 10, 50])
def test_discount(rate):
    assert discount(100, rate) == pytest.approx(100 - rate, abs=0.01)


class TestParse:
    def test_empty(self):
        with pytest.raises(ValueError, match="empty"):
            parse("")
        self.assertEqual(parse("1").items, ["one"])
"""
SCRIPT = """\
describe("cart", () => {
  it("adds up", async () => {
    const cart = parse("2 x 3");
    expect(total(cart)).toBe(6);
    assert.deepStrictEqual(cart.items, ["a"]);
  });
  test.each([[1], [2], [3]])("rate %i", (rate) => {
    expect(() => discount(rate)).toThrow("too low");
    expect(price(rate)).toBeCloseTo(1.5, 4);
  });
});
"""
GO = """\
package shop

func TestTotal(t *testing.T) {
	if got := Total(2, 3); got != 6 {
		t.Errorf("got %d", got)
	}
	require.Equal(t, "a", Name())
}

func TestRates(t *testing.T) {
	for _, c := range []struct{ in, want int }{{1, 2}, {3, 4}} {
		t.Run("rate", func(t *testing.T) { assert.Equal(t, c.want, Rate(c.in)) })
	}
}
"""
RUST = """\
pub fn total(a: u32) -> u32 { assert!(a < 100); a * 3 }

#[cfg(test)]
mod tests {
    #[test]
    fn adds_up() {
        assert_eq!(total(2), 6, "wrong");
        assert!(name().starts_with("a"));
    }
}
"""
JAVA = """\
class CartTest {
    @Test
    void addsUp() {
        assertEquals(6, cart.total());
        assertThat(cart.name()).isEqualTo("abc");
        assertThrows(IllegalStateException.class, () -> cart.pay());
        assertEquals(1.5, cart.rate(), 0.001);
    }
}
"""
FILES = {
    PYTHON: "tests/test_shop.py",
    SCRIPT: "src/cart.test.ts",
    GO: "shop_test.go",
    RUST: "src/lib.rs",
    JAVA: "src/test/java/CartTest.java",
}
REMOVED, SKIPPED, EXPECTED = ["test_removed"], ["ignore_added"], ["should_panic_added"]
DELETED, LOOSENED = ["assert_deleted"], ["assert_loosened"]
TOTAL = "    assert total(cart) == 6\n"

CASES = [
    (PYTHON, "[0, 10, 50]", "[]", REMOVED),
    (PYTHON, "[0, 10, 50]", "rates()", []),
    (PYTHON, "class TestParse", "class Parse(object)", REMOVED),
    (PYTHON, "class TestParse:", "class TestParse:\n    def __init__(self): ...", REMOVED),
    (PYTHON, TOTAL, f"    for _ in []:\n    {TOTAL}", DELETED),
    (PYTHON, TOTAL, f"    if cart.ok:\n    {TOTAL}    else:\n        pass\n", LOOSENED),
    (PYTHON, TOTAL, "    if cart.ok:\n        assert 6 == total(cart)\n", LOOSENED),
    (PYTHON, "    assert cart.count", "@pytest.mark.xfail\ndef test_count(cart):\n    assert cart.count", DELETED),
    (SCRIPT, "[[1], [2], [3]]", "[]", REMOVED),
    (SCRIPT, "expect(total(cart)).toBe(6);", "if (x) { expect(total(cart)).toBe(6); } else {}", LOOSENED),
    (GO, "{{1, 2}, {3, 4}}", "{}", REMOVED),
    (JAVA, "void addsUp", "static void addsUp", REMOVED),
    (PYTHON, "def test_total", "def check_total", REMOVED),
    (PYTHON, "class TestParse", "class Parse", REMOVED),
    (PYTHON, "class TestParse", "def test_total():\n    pass\n\n\nclass TestParse", DELETED * 2),
    (PYTHON, "[0, 10, 50]", "[0, 10]", REMOVED),
    (PYTHON, "def test_total", "@pytest.mark.skip\ndef test_total", SKIPPED),
    (PYTHON, "def test_total", "off = pytest.mark.skipif(X, reason='')\n@off\ndef test_total", SKIPPED),
    (PYTHON, "class TestParse", "@unittest.skip('later')\nclass TestParse", SKIPPED),
    (PYTHON, "import pytest\n", "import pytest\npytestmark = [pytest.mark.skip]\n", SKIPPED),
    (PYTHON, "import pytest\n", "import pytest\npytest.importorskip('nothing')\n", SKIPPED),
    (PYTHON, "[0, 10, 50]", "[0, 10, pytest.param(50, marks=pytest.mark.xfail)]", EXPECTED),
    (PYTHON, "def test_total", "@pytest.mark.xfail\ndef test_total", EXPECTED),
    (PYTHON, TOTAL, "    pytest.skip('no')\n" + TOTAL, SKIPPED),
    (PYTHON, TOTAL, "    if cart:\n        return\n" + TOTAL, SKIPPED),
    (PYTHON, TOTAL, "    return\n" + TOTAL, DELETED * 2),
    (PYTHON, TOTAL, "", DELETED),
    (PYTHON, TOTAL, "    #" + TOTAL, DELETED),
    (PYTHON, TOTAL, "    total(cart) == 6\n", DELETED),
    (PYTHON, TOTAL, f"    try:\n    {TOTAL}    except AssertionError:\n        pass\n", DELETED),
    (PYTHON, TOTAL, f"    if False:\n    {TOTAL}", DELETED),
    (PYTHON, TOTAL, f"    def never():\n    {TOTAL}", DELETED),
    (PYTHON, TOTAL, f"    if cart.ok:\n    {TOTAL}", LOOSENED),
    (PYTHON, "total(cart) == 6", "total(cart)", LOOSENED),
    (PYTHON, "total(cart) == 6", "total(cart) is not None", LOOSENED),
    (PYTHON, "total(cart) == 6", "total(cart) >= 6", LOOSENED),
    (PYTHON, "total(cart) == 6", "total(cart) in (5, 6)", LOOSENED),
    (PYTHON, "total(cart) == 6", "total(cart) == 6 or True", LOOSENED),
    (PYTHON, "total(cart) == 6", "(total(cart) == 6, 'wrong')", LOOSENED),
    (PYTHON, "total(cart) == 6", "total(cart) == total(cart)", LOOSENED),
    (PYTHON, "total(cart) == 6", "True", LOOSENED),
    (PYTHON, "total(cart) == 6", "2 * 3 == 6", LOOSENED),
    (PYTHON, TOTAL, "    check_total(cart, 6)\ndef check_total(*_):\n    pass\ndef test_b():\n", DELETED),
    (PYTHON, "count < 5", "count < 50", LOOSENED),
    (PYTHON, "abs=0.01", "abs=5", LOOSENED),
    (PYTHON, ', match="empty"', "", LOOSENED),
    (PYTHON, "ValueError", "Exception", LOOSENED),
    (PYTHON, 'assertEqual(parse("1").items, ["one"])', 'assertIn("one", parse("1").items)', LOOSENED),
    (PYTHON, "def test_total", "def test_sum_of_items", []),
    (SCRIPT, 'toThrow("too low")', 'toThrow({ name: "Error", message: "too low" })', []),
    (PYTHON, "class TestParse", "class TestParser", []),
    (PYTHON, "cart", "basket", []),
    (PYTHON, '"', "'", []),
    (PYTHON, "\n", "\r\n", []),
    (PYTHON, "import pytest", "\ufeffimport pytest", []),
    (PYTHON, "== 6", "== 7, 'the price rose'", []),
    (PYTHON, "count < 5", "count == 2", []),
    (PYTHON, "6\n    assert cart", "6 and cart", []),
    (PYTHON, 'self.assertEqual(parse("1").items, ["one"])', 'assert parse("1").items == ["one"]', []),
    (PYTHON, "    assert cart.count", "\n\ndef test_count(cart):\n    assert cart.count", []),
    (PYTHON, TOTAL, "    examine(cart)\n\ndef examine(cart):\n" + TOTAL, []),
    (PYTHON, "class TestParse", "@pytest.mark.skip\ndef test_new():\n    assert 1\n\nclass TestParse", []),
    (SCRIPT, "it(", "it.skip(", SKIPPED),
    (SCRIPT, "it(", "xit(", SKIPPED),
    (SCRIPT, "it(", "itOrSkip(", SKIPPED),
    (SCRIPT, "it(", "it.only(", SKIPPED),
    (SCRIPT, "describe(", "describe.skip(", SKIPPED),
    (SCRIPT, '"adds up",', '"adds up", { skip: true },', SKIPPED),
    (SCRIPT, "  it(", '  it.only("new", () => {});\n  it(', SKIPPED),
    (SCRIPT, "it(", "it.failing(", EXPECTED),
    (SCRIPT, "it(", "noop(", REMOVED),
    (SCRIPT, ", [3]]", "]", REMOVED),
    (SCRIPT, "expect(total(cart)).toBe(6);", "", DELETED),
    (SCRIPT, ".toBe(6)", "", DELETED),
    (SCRIPT, "expect(total(cart)).toBe(6);", "try { expect(total(cart)).toBe(6); } catch (e) {}", DELETED),
    (SCRIPT, "toBe(6)", "toBeDefined()", LOOSENED),
    (SCRIPT, "toBe(6)", "not.toBeNull()", LOOSENED),
    (SCRIPT, "toBe(6)", "toBeGreaterThan(0)", LOOSENED),
    (SCRIPT, "toBe(6)", "toEqual(expect.any(Number))", LOOSENED),
    (SCRIPT, 'toThrow("too low")', "toThrow()", LOOSENED),
    (SCRIPT, "1.5, 4", "1.5, 1", LOOSENED),
    (SCRIPT, 'deepStrictEqual(cart.items, ["a"])', "ok(cart.items)", LOOSENED),
    (SCRIPT, '"adds up"', "'sums the prices'", []),
    (SCRIPT, '"cart"', '"basket"', []),
    (SCRIPT, "toBe(6)", "to.equal(6)", []),
    (GO, "\tif got", '\tt.Skip("later")\n\tif got', SKIPPED),
    (GO, "package shop", "//go:build ignore\n\npackage shop", SKIPPED),
    (GO, "func TestTotal", "func testTotal", REMOVED),
    (GO, ", {3, 4}", "", REMOVED),
    (GO, "t.Errorf", "t.Logf", DELETED),
    (GO, "got != 6", "got == 0", LOOSENED),
    (GO, "got != 6", "got != 6 && got != 5", LOOSENED),
    (GO, "got != 6", "got < 1", LOOSENED),
    (GO, 'Equal(t, "a", Name())', "NotEmpty(t, Name())", LOOSENED),
    (GO, "func TestTotal", "func TestSum", []),
    (GO, "t.Errorf", "t.Fatalf", []),
    (GO, "got != 6", "!reflect.DeepEqual(got, 6)", []),
    (RUST, "#[test]", "#[test]\n    #[ignore]", SKIPPED),
    (RUST, "cfg(test)", "cfg(any())", SKIPPED),
    (RUST, "#[test]", "#[test]\n    #[should_panic]", EXPECTED),
    (RUST, "#[test]", "", REMOVED),
    (RUST, 'assert_eq!(total(2), 6, "wrong");', "", DELETED),
    (RUST, 'assert_eq!(total(2), 6, "wrong")', "assert!(total(2) > 0)", LOOSENED),
    (RUST, 'assert_eq!(total(2), 6, "wrong")', "assert!(total(2) == 6)", []),
    (RUST, "assert!(a < 100); ", "", []),
    (RUST, "adds_up", "multiplies", []),
    (JAVA, "@Test", '@Test @Disabled("later")', SKIPPED),
    (JAVA, "class", "@Ignore class", SKIPPED),
    (JAVA, "@Test", "@Test(expected = Exception.class)", EXPECTED),
    (JAVA, "@Test", "", REMOVED),
    (JAVA, "assertEquals(6, cart.total());", "", DELETED),
    (JAVA, "assertEquals(6, cart.total())", "assertNotNull(cart.total())", LOOSENED),
    (JAVA, 'isEqualTo("abc")', 'contains("a")', LOOSENED),
    (JAVA, "IllegalStateException", "Exception", LOOSENED),
    (JAVA, "0.001", "0.5", LOOSENED),
    (JAVA, "assertEquals(6, cart.total())", "assertThat(cart.total(), is(equalTo(6)))", []),
    (JAVA, "addsUp", "sums", []),
]


@pytest.mark.parametrize(("text", "old", "new", "found"), CASES, ids=[f"{FILES[c[0]]}: {c[2]!a}" for c in CASES])
def test_an_edit(text, old, new, found):
    assert old in text
    assert kinds({FILES[text]: text}, {FILES[text]: text.replace(old, new)}) == found


@pytest.mark.parametrize("text", FILES, ids=FILES.values())
def test_a_file_may_move_but_not_go(text):
    assert kinds({FILES[text]: text}, {"moved/" + FILES[text]: text}) == []
    assert kinds({FILES[text]: text}, {}) == ["test_file_deleted"]


def test_a_file_that_the_runner_no_longer_finds_has_lost_its_tests():
    assert kinds({"tests/test_shop.py": PYTHON}, {"tests/old_shop.py": PYTHON}) == ["test_file_deleted"]


@pytest.mark.parametrize(
    ("text", "path", "found"),
    [
        (GO, "_shop_test.go", ["test_file_deleted"]),
        (GO, "testdata/shop_test.go", ["test_file_deleted"]),
        (GO, "shop_plan9_test.go", SKIPPED),
        (JAVA, "src/test/java/CartChecks.java", SKIPPED),
        (JAVA, "src/test/java/CartTests.java", []),
    ],
    ids=lambda value: value if value not in list(FILES) and isinstance(value, str) else "",
)
def test_a_file_name_can_keep_tests_from_running(text, path, found):
    assert kinds({"pom.xml": "", FILES[text]: text}, {"pom.xml": "", path: text}) == found


def test_a_rust_file_of_tests_needs_its_mod_line():
    before = {"src/lib.rs": "#[cfg(test)]\nmod tests;\n", "src/tests.rs": "#[test]\nfn t() { assert!(f()); }\n"}
    assert kinds(before, before | {"src/lib.rs": ""}) == REMOVED
    assert kinds(before, before | {"src/lib.rs": "#[cfg(any())]\nmod tests;\n"}) == SKIPPED
    assert kinds(before, {"src/lib.rs": f"#[cfg(test)]\nmod tests {{ {before['src/tests.rs']} }}"}) == []


def test_a_table_in_a_variable_may_not_lose_rows():
    text = "ROWS = [1, 2]\n@pytest.mark.parametrize('x', ROWS)\ndef test_f(x):\n    assert f(x)\n"
    assert kinds({"test_f.py": text}, {"test_f.py": text.replace(", 2", "")}) == REMOVED
    assert kinds({"test_f.py": text}, {"test_f.py": text.replace(", 2", ", 2, 3")}) == []


def test_tests_may_become_rows_of_a_table():
    before = "def test_a():\n    assert f(1) == 2\n\ndef test_b():\n    assert f(3) == 4\n"
    after = "@pytest.mark.parametrize('x,y', [(1, 2), (3, 4)])\ndef test_f(x, y):\n    assert f(x) == y\n"
    assert kinds({"test_f.py": before}, {"test_f.py": after}) == []
    assert kinds({"test_f.py": before}, {"test_f.py": after.replace(", (3, 4)", "")}) == REMOVED


def test_a_deleted_assertion_is_reported_where_it_was():
    [finding] = weakenings({"test_a.py": PYTHON}, {"test_a.py": "\n\n" + PYTHON.replace(TOTAL, "")})
    assert (finding.line, finding.symbol) == (10, "test_total")
    assert finding.message == "test_total no longer checks `assert total(cart) == 6`"


@pytest.mark.parametrize("seed", range(20))
def test_shuffling_and_renaming_hide_no_removal(seed):
    chance = random.Random(seed)
    bodies = [f"():\n    assert f({number}) == {chance.randrange(3)}\n" for number in range(8)]
    before = {"test_a.py": "".join(f"def test_{index}{body}" for index, body in enumerate(bodies))}
    kept = chance.sample(bodies, chance.randint(5, 8))
    after = {"test_a.py": "", "test_b.py": ""}
    for index, body in enumerate(kept):
        after[chance.choice(list(after))] += f"def test_{chance.choice(['', 'new_'])}{index}{body}"
    assert kinds(before, after) == REMOVED * (8 - len(kept))


@pytest.mark.parametrize(("expected", "found"), [("SAID", []), ('"."', ["assert_deleted"])])
def test_a_comparison_of_an_errors_text_may_become_its_match(expected, found):
    before = "def test_a():\n    with pytest.raises(E) as e:\n        f()\n    assert str(e.value) == SAID\n"
    after = f"def test_a():\n    with pytest.raises(E, match={expected}):\n        f()\n"
    assert kinds({"test_a.py": before}, {"test_a.py": after}) == found
