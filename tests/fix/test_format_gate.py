"""The `format` gate, with the real formatters."""

import json
from contextlib import ExitStack

import pytest
from pytest import param

from scorecard.checks.format import uses
from scorecard.engine.analyze import Request, analyze, open_job
from scorecard.engine.fix import fix
from tests.fix.lent import lend
from tests.support import need

CI = ".github/workflows/ci.yml"


def ci(*commands):
    steps = "".join(f"      - run: {json.dumps(command)}\n" for command in commands)
    return {CI: f"on: push\njobs:\n  check:\n    runs-on: ubuntu-latest\n    steps:\n{steps}"}


def scripts(**named):
    return {"package.json": json.dumps({"name": "a", "scripts": named}, indent=2) + "\n"}


RUFF = {"pyproject.toml": '[project]\nname = "a"\n'} | ci("ruff format --check .")


def judged(repo, **scope):
    """The gate's row, and the file and line of each finding that is not old."""
    report = analyze(Request(str(repo.root), only="format", **(scope or {"staged": True})))
    assert report["analysis"] == "complete", report["findings"]
    new = [row for row in report["findings"] if row.get("status") != "existing" and row["engine"] == "format"]
    gate = report["gates"][0]
    state = "pass" if gate["pass"] else "fail" if gate["enforced"] else "advisory"
    return state, [(row["file"], (row["span"] or {}).get("start_line")) for row in new]


PYTHON = "a.py", "x = [ 1,2 ]\n", "x = [1, 2]\n"
SCRIPT = "a.js", "let  x=1\n", "let x = 1;\n"
GO = "a.go", "package a\nvar  X=1\n", "package a\n\nvar X = 1\n"
CRATE = {"Cargo.toml": '[package]\nname = "a"\nversion = "0.1.0"\nedition = "2021"\n'}

FORMATTERS = [
    param("ruff", RUFF, *PYTHON, id="ruff"),
    param("black", ci("black -S --check ."), "a.py", "x = [ 'a' ]\n", "x = ['a']\n", id="black"),
    param("isort", ci("isort -c ."), "a.py", "import sys\nimport os\n", "import os\nimport sys\n", id="isort"),
    param("prettier", scripts(lint="prettier -c ."), *SCRIPT, id="prettier"),
    param("biome", scripts(check="biome format ."), *SCRIPT, id="biome"),
    param("gofmt", ci('test -z "$(gofmt -l .)"'), *GO, id="gofmt"),
    param("gofumpt", {"Makefile": "lint:\n\tgofumpt -d .\n"}, *GO, id="gofumpt"),
    param(
        "cargo-fmt",
        CRATE | ci("cargo fmt --all -- --check"),
        *("src/lib.rs", "pub async fn a( ){}\n", "pub async fn a() {}\n"),
        id="rustfmt",
    ),
    param("clang-format", ci("clang-format -n --Werror *.c"), "a.c", "int  x=1;\n", "int x = 1;\n", id="clang-format"),
    param("shfmt", ci("shfmt -i 2 -d ."), "a.sh", "f() {\n:\n}\n", "f() {\n  :\n}\n", id="shfmt"),
    param(
        "dotnet",
        ci("dotnet format whitespace --folder --verify-no-changes"),
        *("A.cs", "class  A { }\n", "class A { }\n"),
        id="dotnet",
    ),
]


@pytest.mark.parametrize(("program", "files", "path", "untidy", "tidy"), FORMATTERS)
def test_each_formatter_fails_the_change_and_mends_it(repo, tmp_path, monkeypatch, program, files, path, untidy, tidy):
    if program in ("black", "isort", "prettier", "biome", "gofumpt"):
        lend(tmp_path, monkeypatch, program)
    else:
        need(program)
    repo.commit(files)
    repo.stage({path: untidy})
    state, found = judged(repo)
    assert (state, [file for file, _ in found], repo.git("status", "--short", "--ignored", "-uall", ":!.sc")) == (
        "fail",
        [path],
        f"A  {path}",
    )
    assert [each.path for each in fix(Request(str(repo.root), staged=True)).files] == [path]
    assert ((repo.root / path).read_text(), repo.git("diff")) == (tidy, "")
    if program != "dotnet":  # It takes seconds to start.
        assert judged(repo) == ("pass", [])


OLD = "a  = 1\nb = 2\nc = 3\nd  = 4\n"


@pytest.mark.parametrize(
    ("before", "after", "new"),
    [
        param(OLD, OLD.replace("2", "20"), [], id="a tidy edit among untidy lines"),
        param(OLD, "z = 0\n\n" + OLD, [], id="old lines move down"),
        param(OLD, OLD.replace("b = 2", "b  = 2"), [2], id="an untidy line next to an old one"),
        param(OLD, OLD.replace("4", "40"), [4], id="an edited line stays untidy"),
        param(
            "def f():\n    a = 1\ndef g(): ...\n", "def f():\n    a = 2\ndef g(): ...\n", [], id="old lack of blanks"
        ),
        param("a = 1\n", "a = 1\ndef f(): ...\n", [2], id="new lack of blanks"),
        param("x = [\n    1,\n    2,\n]\n", "x = [\n    1,\n    2\n]\n", [1], id="an edit changes the lines around it"),
        param("import a\n\n\ndef f(): ...\n", "import a\n\n\n\ndef f(): ...\n", [4], id="a blank line too many"),
        param("a = 1\n\n\nclass A: ...\n\n\nb = 2\n", "a = 1\n\n\n\n\nb = 2\n", [4], id="a deletion leaves a gap"),
        param("a = 1\n", "a = 1", [1], id="the last newline goes"),
        param("\ufeffa  = 1\r\nb = 2\r\n", "\ufeffa  = 1\r\nb = 20\r\n", [], id="a byte order mark and CRLF"),
        param("a = (\n", "b = 1\na = (\n", [], id="it never parsed"),
        param("a = 1\n", "a = 1\nb = )\n", [2], id="it no longer parses"),
    ],
)
def test_only_what_the_change_left_unformatted_fails(repo, before, after, new):
    repo.commit(RUFF | {"a.py": before})
    repo.stage({"a.py": after})
    assert judged(repo) == ("fail" if new else "pass", [("a.py", line) for line in new])


def test_a_renamed_file_keeps_its_old_findings_and_the_whole_tree_counts_them(repo):
    repo.commit(RUFF | {"a.py": OLD})
    repo.stage({"a.py": None, "b.py": OLD})
    assert (judged(repo), judged(repo, diff=None)) == (("pass", []), ("fail", [("b.py", 1)]))


def test_new_settings_judge_the_files_that_the_change_left_alone(repo):
    repo.commit(RUFF | {"a.py": 'x = "a"\n'})
    repo.stage({"pyproject.toml": RUFF["pyproject.toml"] + '[tool.ruff.format]\nquote-style = "single"\n'})
    assert judged(repo) == ("fail", [("a.py", 1)])


def test_new_options_in_ci_judge_every_file(repo):
    repo.commit(RUFF | {"a.py": "x = [1000, 2000, 3000]\n"})
    repo.stage(ci("ruff format --check --line-length 20 ."))
    assert judged(repo) == ("fail", [("a.py", 1)])


def test_a_new_version_judges_every_file(repo, tmp_path, monkeypatch):
    lend(tmp_path, monkeypatch, "prettier")
    manifest = '{ "scripts": { "lint": "prettier -c src" }, "devDependencies": { "prettier": "^2" } }'
    repo.commit({"package.json": manifest, "src/a.js": SCRIPT[1]})
    repo.stage({"package.json": manifest.replace("^2", "^3")})
    assert judged(repo) == ("fail", [("src/a.js", 1)])


def test_another_version_than_a_hooks_is_left_to_that_hook(repo):
    need("shfmt")
    hook = "repos: [{repo: 'https://example.com/pre-commit-shfmt', rev: v2.0.0, hooks: [{id: shfmt}]}]"
    repo.commit({".pre-commit-config.yaml": hook})
    repo.stage({"a.sh": "a  b\n"})
    assert judged(repo) == ("advisory", [])


@pytest.mark.parametrize(
    ("files", "command", "paths"),
    [
        param({"pint.json": '{"notPath": ["b.php"]}'}, "pint", ["a.php", "app/c.php"], id="Pint"),
        param({"pint.json": '{"in": ["app"]}', "app/.a.php": ""}, "pint", ["app/c.php"], id="Pint in one folder"),
        param(
            {".php-cs-fixer.dist.php": ""} | ci("vendor/bin/php-cs-fixer check --diff"),
            "php-cs-fixer fix --using-cache=no --no-interaction "
            "--config=.php-cs-fixer.dist.php --path-mode=intersection",
            ["a.blade.php", "a.php", "app/c.php", "b.php"],
            id="PHP-CS-Fixer",
        ),
    ],
)
def test_php_formatters_get_the_documented_arguments(repo, files, command, paths):
    """The programs themselves cannot be installed for the tests."""
    repo.commit(files | {".gitignore": "vendor\n", "composer.json": "{}"})
    repo.write(dict.fromkeys(["a.php", "b.php", "app/c.php", "a.blade.php", f"vendor/bin/{command.split()[0]}"], ""))
    with ExitStack() as stack:
        [use] = uses.find(open_job(Request(str(repo.root), diff="HEAD"), stack))
        assert (" ".join(use.fixer(()).command), use.paths) == (f"php {repo.root}/vendor/bin/{command}", paths)


HOOK = "repos:\n- repo: local\n  hooks:\n  - {id: f, name: f, language: system, entry: ruff format, exclude: ^old/}\n"


@pytest.mark.parametrize(
    ("files", "path", "state", "is_found"),
    [
        param({"ruff.toml": "line-length = 99\n"}, "a.py", "advisory", False, id="ruff only lints"),
        param({"ruff.toml": "[format]\n"}, "a.py", "advisory", True, id="settings, and no check"),
        param({"Makefile": "fmt:\n\truff format .\n"}, "a.py", "advisory", True, id="a task that only writes"),
        param(ci("ruff format --check . || true"), "a.py", "advisory", True, id="a check that may fail"),
        param(ci("ruff format .", "git diff --exit-code"), "a.py", "fail", True, id="CI writes, then asks git"),
        param({"analyzer.toml": '[format]\nuse = ["ruff"]\n'}, "a.py", "fail", True, id="named in the config"),
        param(RUFF | {"analyzer.toml": 'format.enforce = "off"\n'}, "a.py", "advisory", False, id="off"),
        param({".pre-commit-config.yaml": HOOK}, "a.py", "fail", True, id="a hook"),
        param({".pre-commit-config.yaml": HOOK}, "old/a.py", "advisory", False, id="the hook's exclusion"),
        param(
            ci("ruff format --check src") | {"src/b.py": ""}, "docs/a.py", "advisory", False, id="outside the targets"
        ),
        param(RUFF | {"ruff.toml": 'exclude = ["old"]\n'}, "old/a.py", "pass", False, id="ruff's exclusion"),
        param(RUFF, ".github/a.py", "fail", True, id="a hidden folder"),
        param(
            ci("black --check .") | {"pyproject.toml": '[tool.black]\nextend-exclude = "^/old/"\n'},
            *("old/a.py", "advisory", False),
            id="Black's exclusion",
        ),
    ],
)
def test_the_gate_is_enforced_where_the_project_checks(repo, tmp_path, monkeypatch, files, path, state, is_found):
    lend(tmp_path, monkeypatch, "black")
    repo.commit(files)
    repo.stage({path: PYTHON[1]})
    assert judged(repo) == (state, [(path, 1)] if is_found else [])


def test_a_task_that_lists_what_it_rewrites_is_no_check(repo):
    need("gofmt")
    repo.commit({"Makefile": "fmt:\n\tgofmt -w -l .\n"})
    repo.stage({"a.go": GO[1]})
    assert judged(repo)[0] == "advisory"


def test_a_scripts_globs_and_prettiers_ignore_file_choose_the_files(repo, tmp_path, monkeypatch):
    lend(tmp_path, monkeypatch, "prettier")
    repo.commit(scripts(lint='prettier -c "src/**/*.{js,ts}" "!src/old/**"') | {".prettierignore": "src/c.js\n"})
    repo.stage(dict.fromkeys(["a.js", "src/(x)/a.ts", "src/c.js", "src/old/a.js"], SCRIPT[1]) | {"src/a.md": "*  a\n"})
    assert judged(repo) == ("fail", [("src/(x)/a.ts", 1)])


def test_line_endings_that_git_converts_are_no_finding(repo, tmp_path, monkeypatch):
    lend(tmp_path, monkeypatch, "prettier")
    repo.commit(scripts(lint="prettier -c .") | {".gitattributes": "a.js text eol=crlf\n", "b.js": SCRIPT[2]})
    repo.write(dict.fromkeys(["a.js", "b.js"], SCRIPT[2].replace("\n", "\r\n")))
    assert judged(repo, diff="HEAD") == ("fail", [("b.js", 1)])


def test_a_project_with_no_formatter_has_no_such_gate(repo):
    repo.commit({"pyproject.toml": '[project]\nname = "a"\n', "b.py": ""})
    repo.stage({"a.py": PYTHON[1]})
    report = repo.analyze("--staged")
    assert (report.exit, "format" in [gate["id"] for gate in report["gates"]]) == (0, False)


def test_a_missing_formatter_that_the_project_checks_with_stops_the_run(repo):
    repo.commit(scripts(lint="prettier -c ."))
    repo.stage({"a.js": SCRIPT[1]})
    result = repo.sc("analyze", "--staged", "--only", "format", "--format", "pretty")
    assert (result.returncode, "prettier is not installed" in result.stdout) == (2, True)


def test_the_default_run_fails_and_sarif_carries_the_fix(repo):
    repo.commit(RUFF | {"b.py": ""})
    repo.stage({"a.py": "é  = 1\nb = 2\nc  = 3"})
    result = repo.sc("analyze", "--staged", "--format", "sarif")
    [found] = [each for each in json.loads(result.stdout)["runs"][0]["results"] if "format" in each["ruleId"]]
    edits = found["fixes"][0]["artifactChanges"][0]["replacements"]
    assert result.returncode == 1
    assert [(*each["deletedRegion"].values(), each["insertedContent"]["text"]) for each in edits] == [
        (1, 1, 2, 1, "é = 1\n"),
        (3, 1, 3, 7, "c = 3\n"),
    ]


@pytest.mark.parametrize(
    ("program", "settings"),
    [("ruff format", '[tool.ruff]\ninclude = ["src/**/*.py"]\n'), ("black", "[tool.black]\ninclude = '/src/'\n")],
)
def test_a_file_that_include_leaves_out_is_not_judged(repo, tmp_path, monkeypatch, program, settings):
    lend(tmp_path, monkeypatch, "black")
    repo.commit({"pyproject.toml": settings} | ci(f"{program} --check ."))
    repo.stage({"tools/b.py": "x=1\n", "src/a.py": "x=1\n"})
    assert judged(repo) == ("fail", [("src/a.py", 1)])


def test_ruff_formats_the_python_blocks_of_markdown(repo):
    repo.commit(RUFF)
    repo.stage({"README.md": "# A\n\n```python\nx=1\n```\n", "NEWS.md": "#  B\n"})
    assert judged(repo) == ("fail", [("README.md", 4)])


def test_prettier_takes_rc_files_and_scripts_without_a_suffix(repo, tmp_path, monkeypatch):
    lend(tmp_path, monkeypatch, "prettier")
    repo.commit(scripts(lint="prettier --check ."))
    repo.stage({".babelrc": '{"a":1}\n', "bin/cli": "#!/usr/bin/env node\nlet  x=1\n", "bin/run": "#!/bin/sh\n:  \n"})
    assert judged(repo) == ("fail", [(".babelrc", 1), ("bin/cli", 2)])
