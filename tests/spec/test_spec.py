import pytest

from scorecard.checks.spec import mentions
from tests.weakening.changes import job_for


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ("The type of the result is a class of errors. A function that returns. The const keyword.", []),
        ("Each trait is an enum of sorts; the struct for it, and the type This needs", []),
        ("It has type `str`, or type String. Set Content-Type Header. See prototype Foo.", []),
        ("# Return type Annotations\nClass Hierarchy\nWe record Events", []),
        ("Add fn parse and struct Config, with type Id.", ["fn parse", "struct Config", "type Id"]),
        (
            "The function `load` and `class Cart`; function add_item, method total()",
            ["function load", "class Cart", "function add_item", "method total"],
        ),
        ("`pub const fn limit` and `func (c *Cart) Total` and `fn Cart::new`", ["fn limit", "func Total", "fn new"]),
        ("```js\nconst cart = make();\nexport function total() {}\n// the type of it\n```", ["function total"]),
    ],
)
def test_items_in_text(text, named):
    assert [" ".join(item) for item in mentions.items(text)] == named


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ("See `src/a.py`, (lib/b.rs) and ./c/d.go.", ["src/a.py", "lib/b.rs", "c/d.go"]),
        (
            "[guide](docs/é.md#top), **src/x.ts**, src/a.py:12, a/b.py::f",
            ["docs/é.md", "src/x.ts", "src/a.py", "a/b.py"],
        ),
        ("and/or. HTTP/1.1 https://x.org/a.html github.com/a/b.git /etc/x.conf ~/a/b.c <dir>/a.py Node.js/Deno.js", []),
    ],
)
def test_files_in_text(text, named):
    assert list(mentions.files(text)) == named


@pytest.mark.parametrize(
    ("path", "source", "public", "hidden"),
    [
        (
            "a.py",
            "LIMIT = 1\nclass C(Enum):\n def m(self):\n  def inner(): ...\ndef _p(): ...\n# def gone",
            "const LIMIT,enum C,def m",
            "def _p,def inner,def gone,class m",
        ),
        (
            "a.ts",
            "export const f = () => 1; export interface I {} export type T = 1;"
            "function g() {} function h() {}\n"
            "export { h }; export abstract class C { m() {} private p() {} }",
            "function f,interface I,type T,function h,class C,method m",
            "function g,method p",
        ),
        (
            "a.js",
            "function f() {} function g() {} exports.k = () => 1; module.exports = { f };",
            "function f,function k",
            "function g",
        ),
        (
            "a.go",
            "package a\nconst (A = 1)\ntype S struct{}\ntype I interface{ M() }\nfunc (s S) F() {}\nfunc g() {}",
            "const A,struct S,interface I,func F,func M",
            "func g,struct I",
        ),
        (
            "a.rs",
            "pub struct S; pub(crate) fn c() {} pub trait T { fn t(); } "
            "impl S { pub fn m() {} fn p() {} }\n/// x\npub const K: u8 = 1; pub enum E {}",
            "struct S,trait T,fn t,fn m,const K,enum E",
            "fn c,fn p,enum S",
        ),
        (
            "A.java",
            "public class A { public static final int K = 1; @X public int m() { return 1; } "
            "int p() { return 1; } public interface I { void i(); } }",
            "class A,const K,method m,interface I,method i",
            "method p",
        ),
        (
            "A.cs",
            "namespace N { public class A { public const int K = 1; public int M() => 1; int P() => 1; } }",
            "class A,const K,method M",
            "method P",
        ),
        (
            "a.php",
            "<?php class A { const K = 1; public function m() {} private function p() {} } function f() {}",
            "class A,const K,method m,function f",
            "method p",
        ),
        (
            "a.c",
            "struct S { int a; };\n#define K 1\nint f(void) { return 1; }\nstatic int g(void) { return 1; }",
            "struct S,const K,function f",
            "function g",
        ),
        ("a.sh", "f() { echo; }\n", "function f", "function g"),
    ],
)
def test_public_items(path, source, public, hidden):
    job = job_for({}, {path: source})
    declared = list(job.pack_of(path).declarations(job, path))

    def exists(text):
        item = mentions.NamedItem(*text.split())
        return any(each.name == item.name and item.kind in each.kinds and each.is_public for each in declared)

    assert list(filter(exists, f"{public},{hidden}".split(","))) == public.split(",")


def test_the_gate(repo):
    spec = "\ufeffIn `app/cart.py`, the type of `def total`.\r\nAlso app/tax.py with `class Tax`.\r\n"
    repo.commit({"pyproject.toml": "", "app/cart.py": "def total():\n    return 1\n", "my spec.md": spec})
    report = repo.analyze("--only", "spec", "--spec", "my spec.md")
    assert (report.exit, report["verdict"]) == (0, "fail")
    assert {(f["id"], f["span"]["start_line"]) for f in report.new} == {
        ("spec:file:app/tax.py", 2),
        ("spec:item:class_Tax", 2),
    }
    assert [gap["kind"] for gap in report["spec"]["gaps"]] == ["file", "item"]
    repo.stage({"app/tax.py": "class Tax: ...\n"})
    assert repo.analyze("--staged", "--only", "spec", "--spec", "my spec.md", "--fail-on", "spec")["verdict"] == "pass"


def test_a_missing_spec_is_no_pass(repo):
    repo.commit({"pyproject.toml": "", "a.py": ""})
    assert repo.analyze("--fail-on", "spec").exit == 1
    assert repo.analyze("--only", "spec", "--spec", "none.md").exit == 2
