import pytest

from scorecard.base.errors import ScError
from scorecard.packs.go import imports as go
from scorecard.packs.rust import imports as rust
from tests.imports.judging import judge


def source(*names):
    return "package a\nimport (" + "; ".join(f'_ "{name}"' for name in names) + ')\nvar x = "not.an/import"'


MODULE = "\ufeffmodule shop\r\ngo 1.23\r\nrequire (\r\n a.io/b v1.0.0 // indirect\r\n // a.io/c v1.0.0\r\n)\r\n"
OTHER = {"x/go.mod": "module a.io/x", "x/x.go": "", "a.go": source("a.io/x")}
GO = {
    "fine": ({"a.go": source("net/http", "C", "a.io/b/c", "shop/b"), "b/b.go": ""}, []),
    "comment": ({"a.go": '// import "a.io/d"\n' + source("a.io/c")}, ["a.io/c:3 unresolved"]),
    "longer name": ({"a.go": source("a.io/bb", "a.io/b/v2")}, ["a.io/b/v2:2 unresolved", "a.io/bb:2 unresolved"]),
    "made up": ({"a.go": source("encoding/yaml", "shop/c")}, ["encoding/yaml:2 missing", "shop/c:2 missing"]),
    "go.sum": ({"a.go": source("a.io/c/d"), "go.sum": "a.io/c v1.0.0 h1:a"}, ["a.io/c/d:2 undeclared"]),
    "not built": ({"a.go": "//go:build ignore\n" + source("a.io/c"), "testdata/a.go": source("a.io/c")}, []),
    "nested module": (OTHER, ["a.io/x:2 undeclared"]),
    "workspace": (OTHER | {"go.work": "use (\n.\n./x\n)"}, []),
}
CRATE = '[package]\nname = "my-shop"\nedition = "2021"\n[dependencies]\nmd-5 = "1"\nblip = "1"\n'
RAND = ["rand:1 undeclared"]
RUST = {
    "path": ({"src/lib.rs": "fn f() { ::rand::random(); u8::MAX; x.parse::<u8>(); self::tokio::b() }"}, RAND),
    "group": ({"src/lib.rs": "use {std::io::{self, Read}, rand::Rng}; fn f() { io::stdin(); }"}, RAND),
    "same name": ({"src/lib.rs": "use anyhow::anyhow;"}, ["anyhow:1 undeclared"]),
    "unknown": ({"src/lib.rs": "\nextern crate zorb;"}, ["zorb:2 unresolved"]),
    "unknown path": ({"src/lib.rs": "#[case::a] fn f() { m!(dsl::a); zorb::run(); }"}, ["zorb:1 unresolved"]),
    "prose": ({"src/lib.rs": '/* /* */ use a::b; */ const A: char = \'"\'; f(r#"" use rand::a;"#);'}, []),
    "template": ({"src/lib.rs": "fn f() { quote! { rand::a() }; } m! { use rand::b; }"}, RAND),
    "library names": ({"tests/a.rs": "use md5::Md5; use my_shop::A;"}, []),
    "parent's glob": ({"src/lib.rs": "mod a; mod log;", "src/a.rs": "use super::*; use log::A; use rand::B;"}, RAND),
    "no glob": ({"src/lib.rs": "mod a; mod rand;", "src/a.rs": "use rand::A;"}, RAND),
    "foreign glob": ({"src/lib.rs": "use blip::*; use zorb::A; use rand::B;"}, RAND),
    "target": (
        {"Cargo.toml": CRATE + "[target.'cfg(unix)'.dev-dependencies]\nrand = '1'", "src/lib.rs": "use rand::A;"},
        [],
    ),
    "sibling": (
        {
            "Cargo.toml": "[workspace.dependencies]\nrand = '1'",
            "a/Cargo.toml": CRATE + "rand.workspace = true",
            "a/src/lib.rs": "use rand::A;",
            "b/Cargo.toml": CRATE,
            "b/src/lib.rs": "use rand::A;",
        },
        RAND,
    ),
    "path dependency": (
        {
            "Cargo.toml": CRATE + "b = {path = 'b'}",
            "b/Cargo.toml": "[package]\nname = 'b'\n[lib]\nname = 'bee'",
            "src/lib.rs": "use bee::A;",
        },
        [],
    ),
    "made by a derive": ({"src/lib.rs": "#[derive(Builder)] struct MyApp {} use my_app_builder::A;"}, []),
    "plain derive": ({"src/lib.rs": "#[derive(Debug)] struct Zorb {} use zorb::A;"}, ["zorb:1 unresolved"]),
    "clap's derive": ({"src/lib.rs": "#[derive(Parser)] struct Zorb {} use zorb::A;"}, ["zorb:1 unresolved"]),
    "module in a comment": ({"src/lib.rs": "use zorb::A; // mod zorb {}"}, ["zorb:1 unresolved"]),
    "made by a macro": ({"src/lib.rs": "use check::A;", "src/m.rs": "macro_rules! m { () => { mod check {} } }"}, []),
    "fork": ({"Cargo.toml": CRATE + "our-zorb-tar = '1'", "src/lib.rs": "use zorb_tar::A;"}, []),
    "crate's glob": ({"src/lib.rs": "mod a; mod log;", "src/a.rs": "use crate::*; use log::A; use rand::B;"}, RAND),
    "module's glob": (
        {"src/lib.rs": "mod a; use a::*; use log::A; use rand::B;", "src/a.rs": "pub mod log {}"},
        RAND,
    ),
    "compile-fail input": ({"tests/ui/a.rs": "use zorb::A;"}, []),
}


@pytest.mark.parametrize(("files", "expected"), GO.values(), ids=GO)
def test_go(repo, files, expected):
    assert judge(repo, go.check, {"go.mod": MODULE} | files) == expected


def test_a_downloaded_go_module_shows_which_packages_it_has(repo, tmp_path, monkeypatch):
    (tmp_path / "cache/a.io/b@v1.0.0/c").mkdir(parents=True)
    monkeypatch.setenv("GOMODCACHE", str(tmp_path / "cache"))
    assert judge(repo, go.check, {"go.mod": MODULE, "a.go": source("a.io/b/c", "a.io/b/d")}) == [
        "a.io/b/d:2 unresolved"
    ]


@pytest.mark.parametrize(("files", "expected"), RUST.values(), ids=RUST)
def test_rust(repo, files, expected):
    assert judge(repo, rust.check, {"Cargo.toml": CRATE} | files) == expected


def test_a_downloaded_crate_gives_its_library_name(repo, tmp_path, monkeypatch):
    folder = tmp_path / "cargo/registry/src/index/blip-1.0.0"
    folder.mkdir(parents=True)
    (folder / "Cargo.toml").write_text("[lib]\nname = 'zorb'")
    monkeypatch.setenv("CARGO_HOME", str(tmp_path / "cargo"))
    assert judge(repo, rust.check, {"Cargo.toml": CRATE, "src/lib.rs": "use zorb::A;"}) == []


@pytest.mark.parametrize(("check", "name"), [(go.check, "go.mod"), (rust.check, "Cargo.toml")])
def test_a_broken_manifest_is_named(repo, check, name):
    with pytest.raises(ScError, match=name):
        judge(repo, check, {name: "require (", "a.go": "", "a.rs": ""})
