from tests.support import need

OLD = "pub fn old(x: i32) -> i32 {\n    x + 1\n}\n"
NEW = "pub fn big(x: i32) -> bool {\n    x > 3\n}\n#[test]\nfn t() {\n    assert!(big(9) && !big(1));\n}\n"


def test_cargo_mutants_runs_on_the_changed_lines_of_a_copy(repo):
    need("cargo-mutants")
    manifest = '[package]\nname = "d"\nversion = "0.1.0"\nedition = "2021"\n'
    repo.commit({"crate/Cargo.toml": manifest, "crate/src/lib.rs": OLD})
    repo.stage({"crate/src/lib.rs": OLD + NEW})
    report = repo.analyze("crate", "--staged", "--only", "mutation", "--fail-on", "mutation")
    assert (report.exit, report["mutation"]["killed"]) == (1, 4)
    assert [(f["file"], f["span"]["start_line"], f["symbol"]) for f in report.new] == [("src/lib.rs", 5, "big")]
    assert repo.git("status", "--short") == "M  crate/src/lib.rs"
