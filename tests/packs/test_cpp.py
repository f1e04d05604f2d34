import subprocess
from types import SimpleNamespace

import pytest

from scorecard.packs.cpp import PACK
from scorecard.packs.cpp.complexity import functions
from tests.packs.built import answer, branches, places, rules, snapshot
from tests.support import need

HEADER = "#ifndef FEE_H\n#define FEE_H\n#define FEE 5\nint fee(int total);\n#endif\n"
FEE = '#include "fee.h"\n\nint fee(int total) {\n  return total > 100 ? 0 : FEE;\n}\n'
TEST = '#include <assert.h>\n#include "../fee.h"\n\nint main(void) {\n  assert(fee(10) == 5);\n  return 0;\n}\n'
RISKY = "int risky(int n) {\n" + branches("  if (n == #) return #;") + "  return -1;\n}\n"
CMAKE = """\
cmake_minimum_required(VERSION 3.15)
project(shop C)
set(CMAKE_C_FLAGS "-Wall")
option(SHOP_BUILD_TESTS "" OFF)
add_library(fee fee.c)
if(SHOP_BUILD_TESTS)
  enable_testing()
  add_executable(fee_test EXCLUDE_FROM_ALL tests/fee_test.c)
  target_link_libraries(fee_test fee)
  add_test(NAME small COMMAND fee_test)
endif()
"""
# As many are, it is silent about the header, and about the object that the test program needs.
MAKEFILE = """\
CC = gcc
all: fee.o
fee_test: tests/fee_test.c
\t$(CC) -o $@ $< fee.o
tests: fee_test
\t./fee_test
"""
SOURCES = {"fee.h": HEADER, "fee.c": FEE, "tests/fee_test.c": TEST, ".gitignore": "build/\n*.o\nfee_test\n"}


@pytest.fixture(params=["CMakeLists.txt", "Makefile"])
def shop(repo, request):
    need("cmake"), need("gcov")
    repo.commit(SOURCES | {request.param: CMAKE if request.param == "CMakeLists.txt" else MAKEFILE})
    return repo


def test_each_change_gets_its_verdict_on_top_of_the_last_build(shop):
    subprocess.run("cc -c fee.c && cc -o fee_test tests/fee_test.c fee.o", shell=True, cwd=shop.root, check=True)
    before = snapshot(shop.root)
    report = shop.analyze()
    assert (report.exit, report["pack"], report["crap"]["worst"][0]["coverage"]) == (0, "cpp", 1)
    assert snapshot(shop.root) == before

    shop.stage({"fee.c": FEE.replace(": FEE", ": 6")})
    shop.write({"fee.c": FEE})
    assert places(shop.analyze("--staged"), "test.failed") == [("tests/fee_test.c", 5)]

    shop.stage({"fee.c": FEE.replace("> 100", "> limit")})
    report = shop.analyze("--staged")
    assert (places(report, "compile.error"), report.failed_gates) == ([("fee.c", 4)], ["types", "tests"])

    shop.stage({"fee.c": FEE + RISKY})
    assert rules(shop.analyze("--staged")) == {"crap.over_threshold"}

    shop.stage({"fee.h": HEADER.replace("FEE 5", "FEE 6")})
    assert shop.analyze("--staged").failed_gates == ["tests"]

    shop.stage({"fee.h": HEADER, "fee.c": None})
    assert shop.analyze("--staged", "--only", "tests").exit == 1


def test_only_new_clang_tidy_findings_fail(shop):
    need("clang-tidy")
    sloppy = "int old(int n) {\n  if (n) return 1;\n  return 0;\n}\n"
    shop.commit({".clang-tidy": "Checks: '-*,readability-braces-around-statements'\n", "fee.c": FEE + sloppy})
    shop.stage({"fee.c": FEE + sloppy.replace("old", "new").replace("(n)", "(!n)") + sloppy})
    assert places(shop.analyze("--staged", "--only", "lint"), "lint.failed") == [("fee.c", 7)]


def test_a_template_that_nothing_uses_is_untested(repo):
    need("g++")
    makefile = "check:\n\t$(CXX) -o run tests/a.cpp\n\t./run\n"
    files = {"Makefile": makefile, "tests/a.cpp": '#include "../lib.hpp"\nint main() {}\n', "lib.hpp": "#pragma once\n"}
    repo.commit(files)
    repo.stage({"lib.hpp": f"#pragma once\ntemplate <class T>\n{RISKY}#ifdef _WIN32\n{RISKY}#endif\n"})
    assert places(repo.analyze("--staged"), "crap.over_threshold") == [("lib.hpp", 3)]


def test_a_program_that_the_build_lacks_stops_the_run(repo):
    need("make")
    repo.commit({"Makefile": "all: a.c\n\tno-such-generator a.c\n", "a.c": "int a;\n"})
    assert repo.analyze("--only", "types").exit == 2


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("void f() {\n#if A\nif (x) {\n#else\nif (y) {\n#endif\n} }\nvoid g() {}", [("f", 2), ("g", 1)]),
        ("template <class T> void f(T x) requires C<T> { if (x) g(); }", [("f", 2)]),
        ("void k() { if (a and b or c) g(\"} or\", 1'000, '{'); }", [("k", 4)]),
    ],
)
def test_what_lizard_misreads(source, expected):
    job = SimpleNamespace(tree=SimpleNamespace(read=lambda _: source.encode()))
    assert [(each.symbol, each.complexity) for each in functions(job, "a.cpp")] == expected


def test_autotools(repo):
    need("autoreconf")
    script = "AC_INIT([a],[1])\nAM_INIT_AUTOMAKE([foreign subdir-objects])\nAC_PROG_CC\nAC_OUTPUT([Makefile])\n"
    recipe = "check_PROGRAMS = small\nsmall_SOURCES = tests/fee_test.c fee.c\nTESTS = small\n"
    repo.commit(SOURCES | {"configure.ac": script, "Makefile.am": recipe})
    assert repo.analyze()["crap"]["worst"][0]["coverage"] == 1
    repo.stage({"fee.c": FEE.replace(": FEE", ": 6")})
    assert repo.analyze("--staged").failed_gates == ["tests"]


def test_a_test_without_its_program_fails_at_its_declaration(repo):
    need("cmake")
    repo.commit(SOURCES | {"CMakeLists.txt": CMAKE + "add_test(NAME gone COMMAND nothing_here)\n"})
    assert places(repo.analyze("--only", "tests"), "test.failed") == [("CMakeLists.txt", 12)]


def test_a_header_for_another_platform_is_not_scored(repo):
    need("make")
    unit = '#ifdef _WIN32\n#include "windows.h"\n#endif\nint main(void) { return 0; }\n'
    repo.commit({"Makefile": "check:\n\t$(CC) -o run a.c\n\t./run\n", "a.c": unit, "windows.h": RISKY, "new.h": RISKY})
    assert places(repo.analyze(), "crap.over_threshold") == [("new.h", 1)]


def test_the_inputs_of_a_project(repo):
    repo.write({"app/Makefile": "CFLAGS = -I../lib\n", "app/a.c": '#include "../b.h"\n', "b.h": "", "lib/c.h": ""})
    assert {"lib/", "b.h"} <= set(answer(repo, PACK, "inputs", "app/"))


@pytest.mark.parametrize(
    "top", [{"CMakeLists.txt": "cmake_minimum_required(VERSION 3.15)\nproject(shop C)\n"}, {"Makefile": "all: fee.o\n"}]
)
def test_a_folder_of_tests_that_is_a_project_of_its_own_is_run(repo, top):
    need("cmake"), need("gcov")
    apart = "cmake_minimum_required(VERSION 3.15)\nproject(checks C)\nenable_testing()\n"
    apart += "add_executable(fee_test fee_test.c ../fee.c)\nadd_test(NAME small COMMAND fee_test)\n"
    repo.commit(SOURCES | top | {"tests/CMakeLists.txt": apart})
    report = repo.analyze("--only", "tests,crap")
    assert (report.exit, report["tests"]["selected"], report["crap"]["worst"][0]["coverage"]) == (0, 1, 1)
    repo.stage({"fee.c": FEE.replace(": FEE", ": 6")})
    assert places(repo.analyze("--staged", "--only", "tests"), "test.failed") == [("tests/fee_test.c", 5)]
