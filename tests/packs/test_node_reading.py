"""What the node, go and rust packs read without running a tool."""

import json

import pytest

from scorecard.base.model import Completed
from scorecard.checks.complexity import parsed, with_own_lines
from scorecard.formats import v8
from scorecard.packs.go import complexity as go
from scorecard.packs.node import cases, scripts
from scorecard.packs.node import complexity as javascript
from scorecard.packs.node.packages import Package
from scorecard.packs.rust import complexity as rust
from scorecard.syntax import treesitter


def found(module, grammar, source):
    spans = parsed.spans(module.SYNTAX, grammar, treesitter.parse(grammar, source.encode()))
    return [(each.symbol, each.complexity) for each in with_own_lines("file", spans)]


@pytest.mark.parametrize(
    ("module", "grammar", "source", "expected"),
    [
        (
            javascript,
            "tsx",
            "function C() { return <p>Don't</p> }\nfunction D() { return a ? <p>It's</p> : b }",
            [("C", 1), ("D", 2)],
        ),
        (javascript, "tsx", "const C = memo((p) => p.a ?? p.b)", [("C", 2)]),
        (javascript, "typescript", "function f<T>() { type U = T extends string ? 1 : 2 }", [("f", 1)]),
        (javascript, "javascript", "class A { m() { switch (a) { case 1: case 2: default: } } }", [("A.m", 3)]),
        (
            javascript,
            "javascript",
            "app.get('/a', () => 1)\napp.get('/b', () => a || b)",
            [("app.get('/a')", 1), ("app.get('/b')", 2)],
        ),
        (go, "go", "package a\nfunc (a *A[T]) S() { if a && b {} }\nfunc (B) S() {}", [("A.S", 3), ("B.S", 1)]),
        (rust, "rust", "impl<T> A<T> { fn new(x: &&str) where T: ?Sized { || 1; } }", [("A::new", 1)]),
        (rust, "rust", "mod m { fn f() { match x? { 1 => 1, 2 if a => 2, _ => 3 } } }", [("m::f", 5)]),
        (
            rust,
            "rust",
            "#[cfg(test)]\nmod t { fn a() {} }\n#[tokio::test]\nfn b() {}\n#[cfg(not(test))]\nfn c() {}",
            [("c", 1)],
        ),
    ],
)
def test_functions(module, grammar, source, expected):
    assert found(module, grammar, source) == expected


def test_a_function_owns_neither_its_header_nor_the_body_of_one_inside_it():
    source = b"const f = (xs) => {\n  xs.each(function g(x) {\n    use(x);\n  });\n  return 1;\n};\n"
    spans = parsed.spans(javascript.SYNTAX, *javascript.parse("a.js", source))
    assert {each.symbol: sorted(each.lines) for each in with_own_lines("a.js", spans)} == {"f": [2, 4, 5], "f.g": [3]}


@pytest.mark.parametrize(
    ("listed", "kinds"),
    [
        ({"test": 'echo "Error: no test specified" && exit 1'}, []),
        ({"test": "cross-env TZ=UTC c8 -r text mocha 'test/**/*.js'"}, ["runner"]),
        ({"test": "pnpm lint && vitest run", "lint": "eslint . && prettier -c src"}, ["vitest"]),
        ({"test": "oxfmt --check src && tsgo --noEmit && pnpm vitest run"}, ["vitest"]),
        ({"test": "node --test", "pretest": "npm run build", "build": "tsc"}, ["any", "node"]),
        ({"test": "node --experimental-vm-modules node_modules/jest/bin/jest.js"}, ["jest"]),
        ({"test": "jest || true"}, ["script"]),
        ({"test": "cd app && jest"}, ["script"]),
        ({"test": "npm test"}, ["script"]),
        ({"test": "xo && tsd"}, ["check"]),
        ({"test": "echo none && exit 0"}, []),
        ({"test": "yarn jest && nyc check-coverage", "posttest": "npx npm@'>= 10' audit --production"}, ["jest"]),
        ({"test": "run-s -s lint test:*", "lint": "eslint .", "test:a": "jest", "test:a:watch": "ava"}, ["jest"]),
        ({"test": "run-p --race serve unit", "serve": "vite", "unit": "jest"}, ["any"]),
        ({"test": "pnpm run /^test:/", "test:a": "vitest", "test:b": "tsd"}, ["vitest", "check"]),
        ({"test": "npm run s0", **{f"s{n}": f"npm run s{n + 1} && npm run s{n + 1}" for n in range(15)}}, ["script"]),
    ],
)
def test_scripts(listed, kinds):
    assert [each.kind for each in scripts.test_commands(Package("", {"scripts": listed}))] == kinds


AVA = """
  ✔ adds
  ✘ [fail]: cart \u203a totals Error thrown in test
  ✘ [fail]: rounds
  ─

  cart \u203a totals

  Error thrown in test:

  \u203a file://test/cart.js:9:4



  rounds

  test.js:3

   3:   t.is(round(1.5), 2);

  Values differ

  ─

  2 tests failed
"""
TAP = """# sums
ok 1 adds
not ok 2 later # TODO
not ok 3 is equal
  ---
    expected: 2
    at: Test.run (/shop/test.js:3:4)
  ...
"""


@pytest.mark.parametrize(
    ("text", "failures"),
    [
        (AVA, [("cart \u203a totals", "Error thrown in test:", True), ("rounds", "Values differ", True)]),
        (TAP.replace("\n", "\r\n"), [("sums is equal", "expected: 2", True)]),
    ],
)
def test_what_ava_and_tap_print(text, failures):
    passed, *failed = cases.printed(Completed("test", 1, text, ""))
    assert (passed.name, passed.status) == ("adds", "passed")
    assert [(each.name, each.message, ".js:" in each.detail) for each in failed] == failures


@pytest.mark.parametrize(
    ("out", "err", "first"),
    [
        (
            " \x1b[32m✓\x1b[39m adds\n Tests  1 failed\n",
            " FAIL  a.test.js > sums\nError: no\n",
            "FAIL  a.test.js > sums",
        ),
        ("", "PASS a.test.js\n  ● Console\n  ● sums\n" + "text\n" * 20, "● sums"),
        ("npm warn config\n✓ adds\nToo large by 2 kB\n", "", "Too large by 2 kB"),
    ],
)
def test_the_failure_of_an_unknown_script_starts_with_what_failed(out, err, first):
    assert cases.why_failed(Completed("test", 1, out, err)).splitlines()[0] == first


def test_v8_ranges_through_a_source_map():
    ranges = [{"startOffset": 0, "endOffset": 12, "count": 1}, {"startOffset": 4, "endOffset": 7, "count": 0}]
    script = {"scriptId": "1", "url": "file:///dist/a.js", "functions": [{"ranges": ranges}]}
    mapped = {"lineLengths": [3, 3, 3], "data": {"sources": ["../src/a%20b.ts"], "mappings": "AAAA;AAgBA;AAfA"}}
    report = json.dumps({"result": [script], "source-map-cache": {script["url"]: mapped}}).encode()
    reader = v8.CoverageSum(bool, bool, str)
    reader.add(report)
    assert reader.hits["/src/a b.ts"] == {1: True, 17: False, 2: True}
    reader.add(report.replace(b'"count": 0', b'"count": 2'))
    reader.add(report)
    assert reader.hits["/src/a b.ts"] == {1: True, 17: True, 2: True}
    with pytest.raises(ValueError, match="V8"):
        reader.add(b"{}")
