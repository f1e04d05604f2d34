import os
import shutil
from contextlib import ExitStack

import pytest

from scorecard.engine.analyze import Request, open_job
from scorecard.packs.rust import libtest, perf, workspace
from tests.support import need

CALC = "pub fn add(a: i32, b: i32) -> i32 {\n    a + b\n}\n"
RISKY = (
    "\npub fn grade(n: i32) -> i32 {\n"
    + "".join(f"    if n == {n} {{\n        return 9;\n    }}\n" for n in range(1, 7))
    + "    0\n}\n"
)
GRADE_TEST = "\n#[test]\nfn grades() {\n    for n in 0..7 {\n        grade(n);\n    }\n}\n"
APP = """pub fn total() -> i32 {
    calc::add(1, 2)
}

#[cfg(test)]
mod tests {
    #[test]
    fn totals() {
        assert_eq!(super::total(), 3);
    }
}
"""
TEXT = """/// ```
/// assert_eq!(text::word(), "hello");
/// ```
pub fn word() -> &'static str {
    include_str!("word.txt")
}
"""


def manifest(name, more=""):
    return f'[package]\nname = "{name}"\nversion = "0.1.0"\nedition = "2021"\n{more}'


FILES = {
    "Cargo.toml": '[workspace]\nmembers = ["crates/*"]\nresolver = "2"\n',
    "crates/calc/Cargo.toml": manifest("calc", "[features]\nwide = []\n"),
    "crates/calc/src/lib.rs": CALC,
    "crates/app/Cargo.toml": manifest("app", '[dependencies]\ncalc = { path = "../calc" }\n'),
    "crates/app/src/lib.rs": APP,
    "crates/text/Cargo.toml": manifest("text"),
    "crates/text/src/lib.rs": TEXT,
    "crates/text/src/word.txt": "hello",
}


@pytest.fixture
def shop(repo):
    need("cargo")
    need("cargo-llvm-cov")
    repo.commit(FILES)
    return repo


def places(report, rule):
    return [(f["file"], f["span"] and f["span"]["start_line"]) for f in report.new if f["rule"] == rule]


def crates(report):
    return {test.partition("::")[0] for cause in report["tests"]["ran"] for test in cause["tests"]}


def test_a_sound_workspace_passes_and_a_staged_edit_breaks_a_dependent(shop):
    report = shop.analyze()
    assert (report.exit, report.new, crates(report)) == (0, [], {"app", "text"})
    assert {point["symbol"]: point["coverage"] for point in report["crap"]["worst"]} == {
        "add": 1,
        "total": 1,
        "word": 1,
    }
    assert shop.git("status", "--porcelain") == ""

    shop.stage({"crates/calc/src/lib.rs": CALC.replace("+", "-")})
    shop.write({"crates/calc/src/lib.rs": CALC})
    report = shop.analyze("--staged")
    assert (report.exit, places(report, "test.failed"), crates(report)) == (1, [("crates/app/src/lib.rs", 9)], {"app"})
    assert report.new[0]["evidence"]["command"].endswith("cargo test -p app -- --exact tests::totals")

    shop.commit()
    shop.stage({"crates/text/src/word.txt": "other"})
    os.utime(shop.root / "crates/text/src/word.txt", (0, 0))
    report = shop.analyze("--staged", "--only", "tests")
    failed = {row["file"]: row["status"] for row in report["findings"]}
    assert failed == {"crates/app/src/lib.rs": "existing", "crates/text/src/lib.rs": "new"}
    shop.commit()
    shop.stage({"README.md": "Shop\n"})
    assert [row["status"] for row in shop.analyze("--staged", "--only", "tests")["findings"]] == ["existing"] * 2


def test_build_errors_are_located(shop):
    shop.stage({"crates/calc/src/lib.rs": CALC.replace("add", "sum")})
    report = shop.analyze("--staged")
    assert (places(report, "compile.error"), report.failed_gates) == (
        [("crates/app/src/lib.rs", 2)],
        ["types", "tests"],
    )
    shop.stage({"crates/text/Cargo.toml": manifest("text", "[dependencies\n")})
    assert places(shop.analyze("--staged", "--only", "types"), "compile.error") == [("crates/text/Cargo.toml", 5)]


def test_an_untested_function_fails_crap_and_so_does_deleting_its_inline_test(shop):
    shop.stage({"crates/calc/src/lib.rs": CALC + RISKY})
    assert places(shop.analyze("--staged", "--only", "crap"), "crap.over_threshold") == [("crates/calc/src/lib.rs", 5)]
    shop.commit({"crates/calc/src/lib.rs": CALC + RISKY + GRADE_TEST})
    shop.stage({"crates/calc/src/lib.rs": CALC + RISKY})
    assert places(shop.analyze("--staged", "--only", "crap"), "crap.over_threshold") == [("crates/calc/src/lib.rs", 5)]


def test_a_crate_has_the_features_that_its_siblings_turn_on_and_a_crash_fails(shop):
    shop.commit(
        {
            "crates/text/Cargo.toml": manifest(
                "text", '[dependencies]\ncalc = { path = "../calc", features = ["wide"] }\n'
            )
        }
    )
    shop.stage(
        {"crates/calc/tests/wide.rs": '#[cfg(feature = "wide")]\n#[test]\nfn dies() {\n    std::process::abort();\n}\n'}
    )
    report = shop.analyze("--staged", "--only", "tests")
    assert places(report, "test.failed") == [("crates/calc/tests/wide.rs", None)]
    assert crates(report) == {"calc"}


def test_an_old_clippy_error_hides_no_new_one_in_a_dependent(shop):
    bad = "\npub fn same(a: i32) -> bool {\n    a == a\n}\n"
    shop.commit({"crates/calc/src/lib.rs": CALC + bad})
    shop.stage({"crates/app/src/lib.rs": "pub fn warns(b: i32) -> bool {\n    return b != b;\n}\n"})
    assert places(shop.analyze("--staged", "--only", "lint"), "lint.failed") == [("crates/app/src/lib.rs", 2)]
    shop.commit()
    shop.stage({"crates/calc/src/lib.rs": CALC + bad + bad.replace("same", "again")})
    report = shop.analyze("--staged", "--only", "lint")
    assert (len(report.new), len(report["findings"])) == (1, 3)
    assert sum(" metadata " in run["command"] for run in report["runs"]) == 1  # The base is known from its own run.
    shop.commit(
        {
            "crates/calc/src/lib.rs": CALC,
            "analyzer.toml": '[commands]\nlint = "cargo clippy --workspace -- -D warnings"\n',
        }
    )
    keys = {f["evidence"]["code"] for f in shop.analyze("--only", "lint").new}
    assert keys == {"clippy::eq_op", "clippy::needless_return"}


def test_clippy_runs_as_the_project_runs_it_and_its_pass_stands_for_the_check(repo):
    need("cargo")
    manifest = '[package]\nname = "shop"\nversion = "0.1.0"\nedition = "2021"\n'
    workflow = "on: push\njobs:\n  lint:\n    steps:\n    - run: cargo clippy -- -D warnings\n"
    repo.commit({"Cargo.toml": manifest, "src/lib.rs": "", ".github/workflows/ci.yml": workflow})
    repo.stage({"src/lib.rs": "pub fn one() -> u8 {\n    1\n}\n"})
    report = repo.analyze("--staged", "--only", "types,lint")
    assert (report.exit, [run["command"].split()[1] for run in report["runs"]]) == (0, ["metadata", "clippy"])
    repo.stage({"src/lib.rs": "pub fn one() -> u8 {\n    return 1;\n}\n"})
    report = repo.analyze("--staged", "--only", "types,lint")
    assert (report.failed_gates, places(report, "lint.failed")) == (["lint"], [("src/lib.rs", 2)])


def test_a_crate_with_no_test_target_is_not_built_for_tests(repo):
    need("cargo")
    manifest = '[package]\nname = "fuzz"\nversion = "0.1.0"\n\n[[bin]]\nname = "a"\npath = "a.rs"\ntest = false\n'
    repo.commit({"Cargo.toml": manifest, "a.rs": "fn main() {}\n"})
    report = repo.analyze("--only", "tests")
    assert (report.exit, [run["command"].split()[1] for run in report["runs"]]) == (0, ["metadata"])


def test_a_missing_toolchain_stops_the_run(shop):
    need("rustup")
    shop.stage({"analyzer.toml": 'toolchain = "1.1.0"\n'})
    report = shop.analyze("--only", "types")
    assert (report.exit, report.new[0]["suggested_action"]) == (2, "rustup toolchain install 1.1.0")


def test_without_the_coverage_tool_the_tests_still_judge(shop, tmp_path):
    shop.write({"tools/cargo-llvm-cov": "#!/bin/sh\nexit 101\n"})
    (shop.root / "tools/cargo-llvm-cov").chmod(0o755)
    # Cargo looks in its own folder first, unless that is on PATH.
    path = os.pathsep.join([str(shop.root / "tools"), os.path.dirname(shutil.which("cargo")), os.environ["PATH"]])
    report = shop.analyze("--only", "tests,crap", env={"PATH": path})
    assert (report.exit, [f["rule"] for f in report.new], report["tests"]["selected"]) == (0, ["coverage.missing"], 2)
    assert not next(gate for gate in report["gates"] if gate["id"] == "crap")["pass"]


def test_a_crate_whose_tests_start_a_program_is_selected_with_it(shop):
    shop.commit(
        {
            "README.md": "Shop\n",
            "crates/app/src/main.rs": '#![doc = include_str!(env!("CARGO_PKG_README"))]\nfn main() {}\n',
            "crates/text/tests/run.rs": '#[test]\nfn runs() {\n    Command::new(env!("CARGO")).arg("run");\n}\n',
        }
    )
    with ExitStack() as stack:
        job = open_job(Request(path=str(shop.root)), stack)
        stack.enter_context(job.runner.turn)
        reaching = workspace.Workspace(job).reaching
        assert reaching("crates/calc/src/lib.rs") == {"calc", "app", "text"}
        assert (reaching("crates/text/src/lib.rs"), reaching("README.md")) == ({"text"}, None)


def test_perf_hints():
    source = b"""
fn once(rows: Vec<Row>) { for row in rows.clone() { drop(row); } }
fn often(rows: &[Row]) {
    for row in rows {
        while row.more() {
            keep(row.clone());
        }
    }
}
#[cfg(test)]
mod tests { fn slow() { loop { loop {} } } }
"""
    found = [(hint.rule, hint.symbol, hint.line) for hint in perf.hints("a.rs", source)]
    assert found == [("perf.nested_loop", "often", 5), ("perf.clone_in_loop", "often", 6)]


def test_the_exit_status_decides_and_not_what_a_test_prints():
    printed = "test inner ... FAILED\nfailures:\n    inner\n\ntest result: FAILED\ntest outer ... ok\n"
    assert [case.status for case in libtest.cases(libtest.TestProgram("a", "", printed, False))] == ["passed"]
    assert [case.status for case in libtest.cases(libtest.TestProgram("a", "", "own harness\n", True))] == ["failed"]


def test_mending_a_library_is_not_blamed_for_what_clippy_then_reaches(repo):
    need("cargo")
    bad = "pub fn same(a: i32) -> bool {\n    a == a\n}\n"
    files = {"src/lib.rs": CALC + bad, "benches/old.rs": "#![feature(test)]\n", "tests/old.rs": bad}
    loose = files["tests/loose.rs"] = "pub fn one() -> i32 {\n    return 1;\n}\n"
    settings = '[commands]\nlint = "cargo clippy --tests --benches"\n'
    repo.commit(files | {"Cargo.toml": manifest("shop"), "analyzer.toml": settings})
    assert len(repo.analyze("--only", "lint").new) == 1
    repo.stage({"src/lib.rs": CALC, "tests/new.rs": bad.replace("a ==", "b !=").replace("a", "b")})
    assert places(repo.analyze("--staged", "--only", "lint"), "lint.failed") == [("tests/new.rs", 2)]
    repo.stage({"tests/new.rs": "", "tests/loose.rs": "#![deny(clippy::needless_return)]\n" + loose})
    assert ("tests/loose.rs", 3) in places(repo.analyze("--staged", "--only", "lint"), "lint.failed")
    repo.stage({"tests/loose.rs": None})
    repo.stage({"benches/old.rs": None, "tests/old.rs": None, "tests/new.rs": None, "tests/it.rs": ""})
    report = repo.analyze("--staged", "--only", "types,lint")
    assert (report.exit, [run["command"].split()[1] for run in report["runs"]]) == (0, ["metadata", "clippy"])
    repo.stage({"src/main.rs": '#[cfg(not(test))]\nconst A: u8 = "";\nfn main() {}\n', "tests/it.rs": None})
    assert "types" in repo.analyze("--staged", "--only", "types,lint").failed_gates
