"""Which folders are projects, and which of them a change reaches."""

import pytest
from pytest import param

from scorecard.base.errors import ScError
from tests.projects.opening import judged, places, projects


def python(folder, more="", name=None):
    name = name or folder.rstrip("/").rpartition("/")[2] or "top"
    return {
        f"{folder}pyproject.toml": f'[project]\nname = "{name}"\n{more}',
        f"{folder}{name}/__init__.py": "",
        f"{folder}tests/test_{name}.py": "def test_it():\n    pass\n",
    }


def node(folder, source=""):
    return {f"{folder}package.json": "{}", f"{folder}index.js": source}


def go(folder):
    return {f"{folder}go.mod": "module a.test/a\n", f"{folder}a.go": "package a\n"}


def config(text):
    return {"analyzer.toml": text}


def found(repo, **options):
    return [f"{project.root}:{project.pack.name}" for project in projects(repo, **options)]


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        param(python("api/") | node("my app/") | go("tools/x/"), "api:python,my app:node,tools/x:go", id="siblings"),
        param(python("") | node(""), ".:python,.:node", id="two in one folder"),
        param(python("") | node("web/"), ".:python,web:node", id="nested"),
        param(python("") | {"package.json": "{}", "docs/a.js": ""}, ".:python", id="a manifest with no source"),
        param(python("") | {"run.sh": "", "a.html": "", "a.h": "", "Makefile": ""}, ".:python", id="script and header"),
        param(python("") | {"top/static/index.html": ""}, ".:python", id="a page inside a project"),
        param(
            python("")
            | go("examples/a/")
            | node("tests/fixtures/a/")
            | go("tests/a/")
            | node("vendor/a/")
            | node("docs/"),
            ".:python",
            id="samples",
        ),
        param(go("app/") | node("tests/"), "app:go,tests:node", id="tests that nothing holds"),
        param(python("") | {"tools/requirements.txt": "", "tools/a.py": ""}, ".:python", id="a list of requirements"),
        param({"pyproject.toml": "[tool.ruff]"} | python("a/") | python("b/"), "a:python,b:python", id="only settings"),
        param(python("") | python("a/"), ".:python,a:python", id="a package with tests of its own"),
        param(python("") | python("a/") | {"a/tests/test_a.py": None}, ".:python", id="a package that the root tests"),
        param(
            python("", '[tool.pytest.ini_options]\ntestpaths = ["tests", "libs/*/tests"]')
            | python("libs/a/")
            | python("b/"),
            ".:python,b:python",
            id="testpaths",
        ),
        param({"index.html": "", "deploy.sh": ""}, ".:web", id="a site"),
        param({"bin/run.sh": ""}, ".:bash", id="scripts"),
        param({"bin/run": "#!/bin/sh", "test/run.bats": "", "test/a.html": ""}, ".:bash", id="a script with no suffix"),
        param(
            go("api/") | {"site/index.html": "", "site/a/index.html": "", "a.sh": ""},
            "api:go,site:web",
            id="a site beside",
        ),
        param({"pyproject.toml": ""}, ".:python", id="no source yet"),
        param({"a.rb": ""} | config('commands.tests = "true"'), ".:command", id="only commands"),
        param(
            python("") | go("examples/a/") | config('[[projects]]\nroot = "./examples/a/"'),
            ".:python,examples/a:go",
            id="named",
        ),
        param(go("a/") | go("old/b/") | config('[[projects]]\nroot = "old/*"\nskip = true'), "a:go", id="skipped"),
        param(go("a/") | go("old/b/") | config('projects = [{root = "old", skip = true}]'), "a:go", id="skipped below"),
        param(go("a/") | go("b/") | config('scope.exclude = ["b"]'), "a:go", id="excluded"),
    ],
)
def test_projects(repo, files, expected):
    repo.write({path: text for path, text in files.items() if text is not None})
    assert found(repo) == expected.split(",")


def test_a_chosen_pack_leaves_the_others_out(repo):
    repo.write(python("") | node("") | go("a/"))
    assert found(repo, pack="node") == [".:node"]
    assert len(found(repo, pack="multi")) == 3


@pytest.mark.parametrize(
    ("text", "says"),
    [
        ("", "left out: examples/a"),
        ('[[projects]]\nroot = "nope"', "nope, which is no folder"),
        ('[[projects]]\nroot = "../a"', "outside this folder"),
        ('[[projects]]\nroot = "examples"', "no pack matches"),
        ('[[projects]]\nroot = "examples"\npack = "cobol"', "not a pack"),
        ('[[projects]]\npack = "go"', "'root' is a required"),
    ],
)
def test_refusals(repo, text, says):
    repo.write(go("examples/a/") | config(text))
    with pytest.raises(ScError, match=says):
        projects(repo)


def test_settings_go_from_general_to_particular(repo):
    text = """
        toolchain = "stable"
        commands = {test_args = ["-all"], lint = "cargo clippy -- -D warnings"}
        python.test_args = ["-python"]
        projects = [{root = "c*", test_args = ["-c"], toolchain = "1.80", commands.types = "make"}]
    """
    repo.write(go("a/") | python("b/") | python("c/") | config(text))
    settings = [(each.job.test_args, each.job.config["toolchain"], list(each.commands)) for each in projects(repo)]
    assert settings == [(["-all"], "stable", []), (["-python"], "stable", []), (["-c"], "1.80", ["compile"])]


MONOREPO = {
    **python("core/"),
    **python("api/", 'dependencies = ["Core>=1"]'),
    **python("cli/"),
    "cli/cli/main.py": "import os, api.views\n",
    **python("job/"),
    "job/job/load.py": 'DATA = Path(__file__).parents[2] / "shared" / "rates.csv"\n',
    **node("web/", 'import a from "../ui/index";\nreadFileSync(join(__dirname, "..", "shared", "menu.json"));\n'),
    **node("ui/"),
    **go("svc/"),
    **dict.fromkeys(("shared/rates.csv", "shared/menu.json", "proto/a.proto", "README.md", "infra/a.tf"), ""),
    **config('[[projects]]\nroot = "svc"\ndepends_on = ["proto"]'),
}


def test_reach(repo):
    repo.commit(MONOREPO)
    for path, expected in {
        "core/core/__init__.py": "api cli core",
        "api/api/new.py": "api cli",
        "cli/cli/main.py": "cli",
        "core/README.md": "core",
        "ui/other.js": "ui web",
        "web/index.js": "web",
        "shared/rates.csv": "job",
        "shared/menu.json": "web",
        "proto/b.proto": "svc",
        "README.md": "",
        ".github/workflows/ci.yml": "",
        "infra/a.tf": "",
        "uv.lock": "api cli core job",
        "analyzer.toml": "api cli core job svc ui web",
    }.items():
        repo.stage({path: MONOREPO.get(path, "") + "\n"})
        assert [each.root for each in projects(repo, staged=True) if each.reached] == expected.split(), path
        repo.stage({path: MONOREPO.get(path)})


def test_reach_passes_through_packages_that_this_run_does_not_judge(repo):
    repo.commit(MONOREPO)
    repo.stage({"core/core/__init__.py": "X = 1\n"})
    assert [[each.reached for each in projects(repo, folder, staged=True)] for folder in ("cli", "job")] == [
        [True],
        [False],
    ]


def test_a_fixture_with_a_manifest_reaches_the_project_that_holds_it(repo):
    repo.commit(go("a/") | go("a/testdata/x/") | go("b/"))
    repo.stage({"a/testdata/x/a.go": "package x\n"})
    assert [each.root for each in projects(repo, staged=True) if each.reached] == ["a"]


@pytest.mark.parametrize(
    "files", [{"tests/unit/requirements.txt": ""}, {"tests/unit/setup.py": ""}, python("tests/unit/")]
)
def test_a_manifest_among_the_tests_hides_none_of_them(repo, files):
    repo.write({"pyproject.toml": "", "tests/unit/test_a.py": ""} | files)
    assert [(each.root, each.job.nested) for each in projects(repo)] == [(".", ())]


def test_deleting_a_project_reaches_those_that_need_it(repo):
    repo.commit(MONOREPO)
    repo.stage(dict.fromkeys(node("ui/")))
    assert [each.root for each in projects(repo, staged=True) if each.reached] == ["web"]


def test_each_language_in_a_shared_folder_is_reached_by_its_own_files(repo):
    repo.commit(python("") | node("") | go("svc/"))
    for path, expected in {
        "a.py": ["python"],
        "a.js": ["node"],
        "svc/a.json": ["go"],
        "data/a.json": ["python", "node"],
    }.items():
        repo.stage({path: ""})
        assert [each.pack.name for each in projects(repo, staged=True) if each.reached] == expected, path
        repo.stage({path: None})


def test_one_report_judges_each_file_once(repo):
    broken = {"lib/lib/a.py": "import os\n", "lib/tests/test_lib.py": "def test_it():\n    assert 0\n"}
    sample = python("tests/fixtures/bad/") | {"tests/fixtures/bad/bad.py": "def ("}
    sample = {path: text for path, text in sample.items() if "/test_" not in path}  # Plain pytest would collect it.
    repo.commit(python("") | python("lib/") | broken | sample)
    report = repo.analyze()
    assert (report.exit, report["pack"], report["test_selection"], report["tests"]["total"]) == (
        1,
        "multi",
        "multi-pack",
        2,
    )
    assert places(report.new) == [("lint.failed", "lib/lib/a.py", 1), ("test.failed", "lib/tests/test_lib.py", 2)]
    assert [gate["reason"] for gate in report["gates"] if not gate["pass"]] == [
        "lib: 1 failing test",
        "lib: 1 lint finding",
    ]


def test_a_project_that_is_not_reached_needs_no_tool(repo):
    text = '[[projects]]\nroot = "b"\ncommands.tests = "no-such-program"'
    repo.commit({"a/index.html": "", "b/a.rb": ""} | config(text))
    repo.stage({"a/logo.svg": ""})
    report = judged(repo, staged=True)
    assert (report.exit, report["runs"], [each["affected"] for each in report["projects"]]) == (0, [], [True, False])
    repo.stage({"b/a.rb": "1"})
    report = judged(repo, staged=True)
    assert (report.exit, report.new[0]["message"][:3]) == (2, "b: ")


def test_a_member_is_not_failed_by_its_sibling(repo):
    repo.commit(python("a/") | python("b/") | {"a/tests/test_a.py": "assert 0\n"})
    repo.stage({"b/b/__init__.py": "import os\n"})
    report = judged(repo, "a", staged=True)
    assert (report.exit, report["runs"]) == (0, [])
