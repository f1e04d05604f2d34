"""What the packs that build have in common: their copies, their optional linters, and what reaches them."""

import os
from contextlib import ExitStack

import pytest

from scorecard.base.errors import ScError
from scorecard.base.model import Step
from scorecard.engine.analyze import Request, open_job
from scorecard.engine.discover import discover
from scorecard.job.checkout.build import BuildCopy
from scorecard.job.checkout.copies import listing, remove
from tests.support import need

MAIN = "int main(void) { return 0; }\n"
GENERATED = "project(shop C)\nadd_custom_command(OUTPUT table.h COMMAND python3 ${CMAKE_SOURCE_DIR}/tools/table.py)\n"
NATIVE = {"a.c": MAIN, "b.c": MAIN, "c.c": MAIN, "pyproject.toml": "", "tools/table.py": "", "tools/release.py": ""}
GRADLE = {"build.gradle": "", "src/main/java/A.java": "class A {}\n", "package.json": "{}", "web/app.js": "1;\n"}


@pytest.fixture
def opened(repo):
    with ExitStack() as stack:
        yield lambda **flags: open_job(Request(path=str(repo.root), **flags), stack)


def test_remove_deletes_read_only_folders_and_follows_no_link(tmp_path):
    (kept := tmp_path / "kept").mkdir()
    (kept / "file").touch()
    (inner := tmp_path / "gone" / "inner").mkdir(parents=True)
    (inner / "link").symlink_to(kept)
    for folder, mode in ((kept, 0o555), (inner, 0), (inner.parent, 0o555)):
        folder.chmod(mode)
    remove(inner.parent)
    assert (os.listdir(tmp_path).count("gone"), os.listdir(kept), kept.stat().st_mode & 0o777) == (0, ["file"], 0o555)
    assert [item.name for item in listing(kept)] == ["file"]
    assert os.access(kept, os.W_OK)


def test_an_ignored_folder_that_cannot_be_read_stops_no_copy(repo, opened):
    repo.commit({".gitignore": "db/\n", "a.c": MAIN})
    (locked := repo.root / "db" / "data").mkdir(parents=True)
    (repo.root / "db" / "seed").touch()
    locked.chmod(0)
    (repo.root / "a.c").write_text("unstaged")
    job = opened(staged=True)
    copy = BuildCopy(job, lambda _: False)
    try:
        copy.update(keep=lambda _: False)
        assert [(side.checkout() / "a.c").read_text() for side in (job.side, copy)] == [MAIN, MAIN]
    finally:
        locked.chmod(0o755)


HOOK = "repos:\n- repo: local\n  hooks:\n  - {id: a, name: a, entry: shellcheck, language: system}\n"


@pytest.mark.parametrize(
    ("linter", "files", "stops"),
    [
        ("phpstan", {"composer.json": "{}", "phpstan.neon": "", "src/A.php": "<?php\n"}, True),
        ("clang-tidy", {"CMakeLists.txt": "project(shop C)\n", ".clang-tidy": "", "a.c": MAIN}, True),
        ("clang-tidy", {"CMakeLists.txt": "project(shop C)\n", "compile_commands.json": "[]", "a.c": MAIN}, False),
        ("shellcheck", {"run.sh": "echo 1\n"}, False),
        ("shellcheck", {"run.sh": "echo 1\n", ".shellcheckrc": ""}, True),
        ("shellcheck", {"run.sh": "echo 1\n", "Makefile": "lint:\n\tshellcheck run.sh\n"}, True),
        ("shellcheck", {"run.sh": "echo 1\n", ".shellcheckrc": "", ".pre-commit-config.yaml": HOOK}, False),
    ],
)
def test_a_missing_linter_stops_the_run_if_the_project_uses_it_and_no_hook_does(repo, opened, linter, files, stops):
    repo.commit(files)
    [project] = discover(opened(), "")
    project.job.runner.env["PATH"] = str(repo.root)
    if stops:
        with pytest.raises(ScError, match=f"{linter} is not installed"):
            project.pack.checks["lint"](project.job)
    else:
        assert project.pack.checks["lint"](project.job).absent.startswith(f"{linter} is not installed")
    assert [tool.required for tool in project.pack.tools(project.job) if tool.name.endswith(linter)] == [stops]


def test_a_command_is_shown_with_all_its_options(opened, repo):
    repo.commit({"run": "#!/bin/sh\n"})
    (repo.root / "run").chmod(0o755)
    job, options = opened(), [f"-D{number}" for number in range(30)]
    with job.runner.turn:
        done = job.run(Step("tests", ("./run", *options, "a", "b", "c")))
    assert done.command == f"./run {' '.join(options)} a (and 2 more arguments)"


@pytest.mark.parametrize(
    ("files", "edited", "reached"),
    [
        (NATIVE | {"CMakeLists.txt": GENERATED}, "tools/table.py", {"cpp", "python"}),
        (NATIVE | {"Makefile": "check:\n\t$(CC) a.c && pytest tools/*.py\n"}, "tools/table.py", {"cpp", "python"}),
        (NATIVE | {"CMakeLists.txt": "project(shop C)\n"}, "tools/table.py", {"python"}),
        (GRADLE, "src/main/resources/rules.js", {"java", "node"}),
    ],
)
def test_a_build_is_reached_through_its_files_in_another_language(repo, opened, files, edited, reached):
    repo.commit(files | {edited: ""})
    (repo.root / edited).write_text("1\n")
    assert {each.pack.name for each in discover(opened(diff="HEAD"), "") if each.reached} == reached


@pytest.mark.parametrize(
    ("line", "roots"),
    [("", [".", "uploader"]), ("add_subdirectory(uploader)", ["."]), ("add_subdirectory(${part})", ["."])],
)
def test_a_cmake_project_that_the_outer_build_leaves_out_is_its_own(repo, opened, line, roots):
    whole = "cmake_minimum_required(VERSION 3.21)\nproject(shop C)\n"
    repo.commit({"CMakeLists.txt": whole + line, "a.c": MAIN, "uploader/CMakeLists.txt": whole, "uploader/b.c": MAIN})
    assert [each.root for each in discover(opened(), "")] == roots


def test_a_build_sees_a_change_to_an_ignored_file_in_a_hidden_folder(repo):
    need("cmake"), need("cc")
    lists = "cmake_minimum_required(VERSION 3.21)\nproject(shop C)\nenable_testing()\n"
    lists += "add_executable(check check.c)\nadd_test(NAME rate COMMAND check)\n"
    check = '#include ".gen/rate.def"\nint main(void) { return RATE; }\n'
    repo.commit({".gitignore": ".gen/\n", "CMakeLists.txt": lists, "check.c": check})
    for status in (0, 1):
        repo.write({".gen/rate.def": f"#define RATE {status}\n"})
        assert repo.analyze("--only", "tests").exit == status


def test_data_that_a_cmake_step_copies_is_never_stale(repo):
    need("cmake"), need("cc")
    lists = """\
cmake_minimum_required(VERSION 3.21)
project(shop C)
enable_testing()
add_executable(check check.c)
add_custom_command(TARGET check POST_BUILD COMMAND ${CMAKE_COMMAND} -E copy_directory ${CMAKE_SOURCE_DIR}/data .)
add_test(NAME rate COMMAND check)
"""
    check = '#include <stdio.h>\nint main(void) { return fgetc(fopen("rate", "r")) != \'5\'; }\n'
    repo.commit({"CMakeLists.txt": lists, "check.c": check, "data/rate": "5"})
    assert repo.analyze("--only", "tests").exit == 0
    (repo.root / "data" / "rate").write_text("6")
    assert repo.analyze("--only", "tests", "--diff", "HEAD").exit == 1
