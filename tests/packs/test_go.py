import os

import pytest

from scorecard.formats import goprofile
from tests.support import need

CALC = "package calc\n\nfunc Add(a, b int) int {\n\treturn a + b\n}\n"
RISKY = (
    "\nfunc Grade(n int) int {\n"
    + "".join(f"\tif n == {n} {{\n\t\treturn {n}\n\t}}\n" for n in range(1, 7))
    + "\treturn 0\n}\n"
)
APP_TEST = """package app

import "testing"

func TestTotal(t *testing.T) {
	t.Run("small sum", func(t *testing.T) {
		if got := Total(); got != 3 {
			t.Errorf("got %d", got)
		}
	})
}
"""
TEXT_TEST = """package text

import (
	"os"
	"testing"
)

func TestWord(t *testing.T) {
	want, _ := os.ReadFile("testdata/want.txt")
	if Word != string(want) {
		t.Fatal("differs")
	}
}
"""
GRADE_TEST = """package app

import (
	"testing"

	"example.com/shop/calc"
)

func TestGrade(t *testing.T) {
	for n := 0; n < 7; n++ {
		calc.Grade(n)
	}
}
"""
FILES = {
    "go.mod": "module example.com/shop\n\ngo 1.21\n",
    "README.md": "Shop\n",
    "calc/calc.go": CALC,
    "app/app.go": 'package app\n\nimport "example.com/shop/calc"\n\nfunc Total() int {\n\treturn calc.Add(1, 2)\n}\n',
    "app/app_test.go": APP_TEST,
    "text/text.go": 'package text\n\nimport _ "embed"\n\n//go:embed word.txt\nvar Word string\n',
    "text/word.txt": "hello",
    "text/testdata/want.txt": "hello",
    "text/text_test.go": TEXT_TEST,
}


@pytest.fixture(scope="session")
def build_cache():
    import subprocess

    return subprocess.run([need("go"), "env", "GOCACHE"], capture_output=True, text=True, check=True).stdout.strip()


@pytest.fixture
def shop(repo, build_cache, monkeypatch):
    monkeypatch.setenv("GOCACHE", build_cache)  # Each test has a cache folder of its own, without the standard library.
    repo.commit(FILES)
    return repo


def places(report, rule):
    return [(f["file"], f["span"] and f["span"]["start_line"]) for f in report.new if f["rule"] == rule]


def suites(report):
    return {test.partition("::")[0].rpartition("/")[2] for cause in report["tests"]["ran"] for test in cause["tests"]}


def test_a_sound_module_passes_and_is_left_as_it_was(shop):
    report = shop.analyze()
    assert (report.exit, report.new, suites(report)) == (0, [], {"app", "text"})
    assert {point["symbol"]: point["coverage"] for point in report["crap"]["worst"]} == {"Add": 1, "Total": 1}
    assert shop.git("status", "--porcelain") == ""
    shop.stage({"README.md": "A shop\n"})
    assert not [run for run in shop.analyze("--staged")["runs"] if " list " not in run["command"]]


def test_the_staged_edit_breaks_a_dependent_and_the_failure_is_not_forgotten(shop):
    assert shop.analyze("--only", "tests").exit == 0
    shop.stage({"calc/calc.go": CALC.replace("+", "-")})
    shop.write({"calc/calc.go": CALC})
    report = shop.analyze("--staged")
    assert (report.exit, places(report, "test.failed"), suites(report)) == (1, [("app/app_test.go", 8)], {"app"})
    assert report.new[0]["evidence"]["command"].endswith("go test ./app -run '^TestTotal$/^small_sum$'")
    shop.commit()
    shop.git("checkout", ".")
    shop.stage({"text/more.go": "package text\n"})
    assert places(shop.analyze("--diff", "HEAD", "--only", "tests"), "test.failed") == [("app/app_test.go", 8)]


@pytest.mark.parametrize("path", ["text/word.txt", "text/testdata/want.txt"])
def test_data_selects_its_package(shop, path):
    assert shop.analyze("--only", "tests").exit == 0
    shop.stage({path: "other"})
    report = shop.analyze("--staged", "--only", "tests")
    assert (places(report, "test.failed"), suites(report)) == ([("text/text_test.go", 11)], {"text"})


def test_a_commit_that_no_run_saw_is_tested_with_the_next_change(shop):
    assert shop.analyze("--staged", "--only", "tests").exit == 0
    shop.commit({"calc/calc.go": CALC.replace("return a + b", 'panic("no")')})
    shop.stage({"text/more.go": "package text\n"})
    assert places(shop.analyze("--diff", "HEAD", "--only", "tests"), "test.failed") == [("app/app_test.go", 7)]


def test_a_build_error_is_located_in_a_file_that_did_not_change(shop):
    shop.stage({"calc/calc.go": CALC.replace("Add", "Sum")})
    report = shop.analyze("--staged")
    assert (report.exit, places(report, "compile.error")) == (1, [("app/app.go", 6)])
    assert report.failed_gates == ["types", "tests"]
    shop.stage({"calc/calc.go": CALC, "fresh/a.go": "pakage fresh\n"})
    assert places(shop.analyze("--staged", "--only", "types"), "compile.error") == [("fresh/a.go", 1)]


def test_crap_counts_the_tests_of_other_packages(shop):
    shop.stage({"calc/calc.go": CALC + RISKY})
    assert places(shop.analyze("--staged", "--only", "crap"), "crap.over_threshold") == [("calc/calc.go", 7)]
    shop.stage({"app/grade_test.go": GRADE_TEST})
    assert shop.analyze("--staged", "--only", "crap").exit == 0
    shop.commit()
    shop.stage({"app/grade_test.go": None})
    assert places(shop.analyze("--staged", "--only", "crap"), "crap.over_threshold") == [("calc/calc.go", 7)]


@pytest.mark.parametrize(
    "settings", [{}, {".golangci.yml": 'version: "2"\nlinters:\n  default: none\n  enable: [govet]\n'}]
)
def test_only_new_lint_fails(shop, settings):
    need("golangci-lint")
    old = "package calc\n\nfunc Old(a int) {\n\ta = a\n}\n"
    shop.commit({"calc/old.go": old, **settings})
    shop.stage({"calc/old.go": old + "\nfunc New(b int) {\n\tb = b\n}\n"})
    report = shop.analyze("--staged", "--only", "lint")
    assert (places(report, "lint.failed"), len(report["findings"])) == ([("calc/old.go", 8)], 2)


def test_the_base_is_not_linted_for_a_package_that_the_last_commit_left_alone(shop):
    old = "package calc\n\nfunc Old(a int) {\n\ta = a\n}\n"
    shop.commit({"calc/old.go": old})
    shop.analyze("--only", "lint")
    shop.stage({"text/more.go": "package text\n"})
    assert shop.analyze("--staged", "--only", "lint").exit == 0
    shop.commit()
    shop.stage({"calc/old.go": old + "\nfunc New(b int) {\n\tb = b\n}\n"})
    report = shop.analyze("--staged", "--only", "lint")
    assert (places(report, "lint.failed"), len(report["findings"]), len(report["runs"])) == ([("calc/old.go", 8)], 2, 1)


def test_a_package_main_may_only_hold_tests(shop):
    tests = 'package main\n\nimport "testing"\n\nfunc TestNothing(t *testing.T) {}\n'
    shop.commit({"tool/a.go": "package main\n", "tool/a_test.go": tests})
    shop.stage({"tool/a.go": "package main\n\nconst n = 1\n"})
    assert shop.analyze("--staged", "--only", "types").exit == 0
    shop.commit({"tool/a.go": "package main\n\nfunc main() {}\n"})
    shop.stage({"tool/a.go": "package main\n"})
    assert [each["rule"] for each in shop.analyze("--staged", "--only", "types").new] == ["compile.failed"]


def test_modules_that_share_packages_compile_in_turn(shop, tmp_path):
    manifest = (
        "module example.com/tool\n\ngo 1.21\n\nrequire example.com/shop v0.0.0\nreplace example.com/shop => ../\n"
    )
    shop.commit({"tool/go.mod": manifest, "tool/a.go": 'package tool\n\nimport _ "example.com/shop/calc"\n'})
    log, go = tmp_path / "log", tmp_path / "bin/go"
    go.parent.mkdir()
    noted = f"[ $1 = build ] && echo begin >> {log} && sleep 0.3 && echo end >> {log}"
    go.write_text(f'#!/bin/sh\n{noted}\nexec {need("go")} "$@"\n')
    go.chmod(0o755)
    assert shop.analyze("--only", "types", env={"PATH": f"{go.parent}:{os.environ['PATH']}"}).exit == 0
    assert log.read_text().split() == ["begin", "end"] * 2
    shop.stage({"app/app_test.go": APP_TEST + "\n"})
    assert len(shop.analyze("--staged", "--only", "types")["runs"]) == 1  # No other module is built from a test.


def test_an_ignored_folder_can_be_embedded_in_the_copy(shop):
    page = 'package text\n\nimport "embed"\n\n//go:embed dist\nvar Page embed.FS\n'
    shop.stage({".gitignore": "dist/\n", "text/page.go": page})
    shop.write({"text/dist/index.html": "<p>", "README.md": "Unstaged\n"})
    assert shop.analyze("--staged", "--only", "types").exit == 0


def test_a_newer_go_is_not_downloaded(shop):
    shop.stage({"go.mod": "module example.com/shop\n\ngo 1.999.0\n"})
    report = shop.analyze("--staged", "--only", "types", env={"GOTOOLCHAIN": "auto"})
    assert report.exit == 2
    assert "version of Go that is not installed" in report.new[0]["message"]


def test_tests_that_read_source_or_start_a_program_are_selected(shop):
    head = 'package {}\n\nimport (\n\t"{}"\n\t"testing"\n)\n\nfunc TestIt(t *testing.T) {{ {} }}\n'
    shop.commit(
        {
            "walk/walk_test.go": head.format("walk", "os", 'os.ReadFile("../calc/calc.go")'),
            "child/child_test.go": head.format("child", "os/exec", 'exec.Command("go", "version").Run()'),
        }
    )
    assert shop.analyze("--only", "tests").exit == 0
    shop.stage({"calc/calc.go": f"// Sums.\n{CALC}"})
    assert suites(shop.analyze("--staged", "--only", "tests")) == {"walk", "child"}


def test_code_that_the_probes_would_break_is_measured_by_go(shop):
    shop.stage({"calc/calc.go": f"{CALC}\nfunc _scEvent() {{}}\n"})
    report = shop.analyze("--only", "tests,crap")
    assert (report.exit, suites(report)) == (0, {"app", "text"})
    assert {point["symbol"]: point["coverage"] for point in report["crap"]["worst"]} == {"Add": 1, "Total": 1}


def test_a_run_that_leaves_no_record_is_not_taken_for_one_that_used_nothing(shop):
    shop.commit({"analyzer.toml": '[go]\ntest_args = ["-exec", "env -u SC_GO_RECORD"]\n'})
    report = shop.analyze("--only", "tests,crap")
    shop.stage({"calc/calc.go": CALC.replace("+", "-")})
    assert places(shop.analyze("--staged", "--only", "tests"), "test.failed") == [("app/app_test.go", 8)]
    assert {point["symbol"]: point["coverage"] for point in report["crap"]["worst"]} == {"Add": 1, "Total": 1}


def test_probes_are_no_data_race(shop):
    need("gcc")
    body = "t.Parallel(); Total()"
    tests = "".join(f"func Test{name}(t *testing.T) {{ {body} }}\n" for name in "AB")
    shop.stage({"analyzer.toml": '[go]\ntest_args = ["-race", "-cover"]\n', "app/app_test.go": APP_TEST + tests})
    report = shop.analyze("--only", "tests")
    assert (report.exit, sum(" test " in run["command"] for run in report["runs"])) == (0, 1)


def test_profile():
    text = b"mode: set\nm/a b.go:3.10,4.5 1 0\nm/a b.go:3.10,4.5 1 1\nm/a b.go:4.5,5.2 1 0\nm/a b.go:9.1,9.3 0 0\n"
    assert goprofile.parse(text) == {"m/a b.go": {3: True, 4: True, 5: False}}
    with pytest.raises(ValueError, match="mode"):
        goprofile.parse(b"")


def test_deleting_the_last_test_leaves_functions_uncovered(repo):
    repo.commit({"go.mod": "module shop\n", "calc.go": CALC + RISKY})
    report = repo.analyze("--only", "tests,crap")
    assert (report.exit, report["gates"][0]["reason"]) == (0, "no tests found")
    repo.commit({"calc_test.go": "package calc\n"})
    repo.stage({"calc_test.go": None, "calc.go": CALC + RISKY + RISKY.replace("func ", "func Other")})
    assert repo.analyze("--staged", "--only", "crap").failed_gates == ["crap"]


def test_coverage_that_was_there_by_chance_is_not_lost_by_a_change(shop, tmp_path):
    """The test reaches the branches only on its first run in each checkout."""
    is_first = f'here, _ := os.Getwd(); os.Mkdir("{tmp_path}/" + strconv.Itoa(len(here)), 0o700) == nil'
    lucky = GRADE_TEST.replace('"testing"', '"os"\n\t"strconv"\n\t"testing"').replace("n < 7", "n < last")
    lucky = lucky.replace("\tfor", f"\tlast := Total() - 2\n\tif {is_first} {{\n\t\tlast = 7\n\t}}\n\tfor")
    failing = {"app/app_test.go": APP_TEST.replace("!= 3", "!= 4")}  # It has no part in that coverage.
    settings = {"analyzer.toml": "[gates]\ncrap_threshold = 9\n"}
    shop.commit({"calc/calc.go": CALC + RISKY, "app/grade_test.go": lucky} | failing | settings)

    def lost(change):
        shop.analyze("--only", "tests,crap")
        shop.stage(change)
        report = shop.analyze("--staged", "--only", "crap")
        shop.git("reset", "-q", "--hard")
        return [each["symbol"] for each in report.new], sum(" test " in run["command"] for run in report["runs"])

    assert lost({"app/app_test.go": APP_TEST}) == ([], 4)
    shop.commit({"app/grade_test.go": GRADE_TEST.replace("n < 7", "n < Total()+4"), "app/app_test.go": None})
    assert lost({"app/grade_test.go": GRADE_TEST.replace("n < 7", "n < 1")}) == (["Grade"], 1)
    assert lost({"app/app.go": FILES["app/app.go"].replace("1, 2", "1, -4")}) == (["Grade"], 7)
