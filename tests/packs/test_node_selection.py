"""Which tests a change selects, and how their runner is started."""

import json
from contextlib import ExitStack

import pytest
from pytest import param

from scorecard.engine.analyze import Request, open_job
from scorecard.packs.node import graph, programs, scripts, written_tests
from scorecard.packs.node.packages import Package, package_at
from scorecard.packs.node.runners import RunnerStart
from tests.packs.test_node import CALC, a_test, install, package, places, shop
from tests.support import need

WORKSPACE = {
    "package.json": package(workspaces=["libs/*"]),
    "libs/app/package.json": package("app", dependencies={"kit": "1"}),
}
DIRECT = {"src/domain/user.js": "", "a.test.js": 'import "./src/domain/user.js"'}


@pytest.fixture
def opened(repo):
    with ExitStack() as stack:

        def job_of(files):
            repo.commit({"package.json": package(), **files})
            return open_job(Request(path=str(repo.root)), stack)

        yield job_of


def aliased(specifier, **files):
    return DIRECT | {"b.test.js": f'import "{specifier}"', "lib/people.js": ""} | files


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        param(aliased("node:fs"), ["a.test.js"], id="not imported"),
        param(aliased("domain/user"), ["a.test.js", "b.test.js"], id="a folder named as a built-in"),
        param(
            aliased("domain/user") | {"package.json": package(dependencies={"domain": "1"})},
            ["a.test.js", "b.test.js"],
            id="a folder named as a package",
        ),
        param(
            aliased("@org/people")
            | {"tsconfig.json": json.dumps({"compilerOptions": {"paths": {"@org/people": ["src/domain/user.js"]}}})},
            ["a.test.js", "b.test.js"],
            id="paths",
        ),
        param(
            aliased("#people") | {"package.json": package(imports={"#people": {"node": "./src/domain/user.js"}})},
            ["a.test.js", "b.test.js"],
            id="imports",
        ),
    ],
)
def test_an_alias_leads_to_its_file(opened, files, expected):
    assert sorted(filter(graph.is_test_file, graph.Graph(opened(files)).users("src/domain/user.js"))) == expected


@pytest.mark.parametrize(
    "fields",
    [
        {"jest": {"setupFiles": ["<rootDir>/test/setup.js"]}},
        {"scripts": {"test": "node --import ./test/setup.js --test"}},
    ],
)
def test_what_a_setup_file_among_the_tests_loads_affects_every_test(opened, fields):
    files = DIRECT | {"package.json": package(**fields), "test/setup.js": 'import "../src/domain/user.js"'}
    assert graph.Graph(opened(files)).users("src/domain/user.js") is None


@pytest.mark.parametrize(
    ("folder", "fields", "path", "specifier", "selected"),
    [
        ("kit", {}, "test/help.js", "kit", False),
        ("kit", {}, "test/help.js", "kit/test/help.js", True),
        ("kit", {"exports": {"./fake": "./test/help.js"}}, "test/help.js", "kit/fake", True),
        ("test", {}, "index.js", "kit", True),
    ],
)
def test_test_code_that_another_package_loads_selects_it(opened, folder, fields, path, specifier, selected):
    kit = {f"libs/{folder}/package.json": package("kit", **fields), f"libs/{folder}/{path}": ""}
    job = opened(WORKSPACE | kit | {"libs/app/a.test.js": f'import "{specifier}"'})
    assert ("libs/app/a.test.js" in graph.Graph(job).users(f"libs/{folder}/{path}")) == selected


@pytest.mark.parametrize(
    ("path", "source", "script", "is_read"),
    [
        ("content/posts/a.md", '"other"', "jest", False),
        ("lib/core/README.md", 'import "./core"', "jest", False),
        ("LICENSE", '""; "a/"', "jest", False),
        ("content/posts/a.md", 'list("content/posts")', "jest", True),
        ("content/posts/a.md", "read(`${folder}/${name}.md`)", "jest", True),
        ("content/posts/a.md", 'glob("**/*.{md,mdx}")', "jest", True),
        ("content/posts/a.md", 'glob("content/**")', "jest", True),
        ("README.md", "", "prettier --check . && jest", False),  # The format gate does that.
        ("README.md", "", "markdownlint . && jest", True),
    ],
)
def test_prose_is_skipped_only_when_nothing_reads_it(opened, path, source, script, is_read):
    job = opened({"package.json": package(scripts={"test": script}), "a.test.js": source, path: ""})
    assert graph.Graph(job).users(path) == (None if is_read else set())


@pytest.mark.parametrize(
    ("script", "kinds"),
    [
        ("pnpm -r test", []),
        ("turbo run build test", []),
        ("npm test --workspaces || exit 1", []),
        ("pnpm -r test:unit", ["any"]),
        ("ts-mocha -r ./env.js", ["any"]),
        ("mocha -r ./env.js $(find spec)", ["script"]),
    ],
)
def test_only_a_script_that_starts_the_members_tests_is_left_out(script, kinds):
    root = Package("", {"scripts": {"test": script}})
    assert [each.kind for each in scripts.test_commands(root, has_members=True)] == kinds


@pytest.mark.parametrize(
    ("script", "kept"),
    [
        ("jest --collectCoverageFrom 'src/**' unit", "jest unit"),
        ("jest --coverageReporters text lcov --bail", "jest --bail"),
        ("""jest --coverageThreshold='{"global": {}}' --watchAll false""", "jest"),
        ("vitest --coverage.all --typecheck", "vitest --typecheck"),
        ("vitest --coverage unit", "vitest unit"),
        ("npx --no-install jest", "jest"),
        ("npx --offline jest", "npx --offline jest"),
        ("node --test --test-coverage-lines 80 a.js", "node --test a.js"),
    ],
)
def test_an_option_that_is_left_out_takes_its_values_along(opened, script, kept):
    root = Package("", {"scripts": {"test": script}})
    assert RunnerStart(opened({}), root, scripts.test_commands(root)[0], None, None)._words() == kept.split()


def test_doctor_requires_the_runner_and_the_linter(opened):
    job = opened({"package.json": package(scripts={"test": "jest"}), "eslint.config.js": ""})
    required = {tool.name.rpartition("/")[2]: tool.required for tool in programs.tools(job)}
    assert required == {"node": True, "npm": False, "jest": True, "eslint": True}


@pytest.mark.parametrize(
    ("runner", "settings"),
    [("jest", '{ testMatch: ["**/no.js"] }'), ("vitest", '{ test: { include: ["no.js"] } }')],
)
def test_settings_that_hide_every_test_fail(repo, runner, settings):
    shop(repo, runner).stage({f"{runner}.config.js": f"export default {settings};\n"})
    report = repo.analyze("--staged", "--only", "tests")
    assert (report.exit, report.failed_gates) == (1, ["tests"])


def test_an_entry_point_that_loads_the_build_gets_a_fresh_one(repo):
    need("npm")
    repo.commit(
        {
            ".gitignore": "dist\n",
            "package.json": package(scripts={"test": "node --test", "build": "mkdir -p dist && cp src/* dist"}),
            "index.js": 'export * from "./dist/calc.js";\n',
            "src/calc.js": CALC,
            "a.test.js": a_test("node --test", "./index.js", "add", "add(1, 2) === 3"),
        }
    )
    repo.write({"dist/calc.js": CALC})
    repo.stage({"src/calc.js": CALC.replace("+", "-")})
    assert places(repo.analyze("--staged", "--only", "tests"), "test.failed") == [("a.test.js", 6)]


def test_what_nyc_loads_first_is_still_loaded(repo):
    install(repo, "mocha")
    repo.commit(
        {
            ".gitignore": "node_modules\n",
            "package.json": package(scripts={"test": "nyc --require ./a.cjs mocha"}),
            ".nycrc": '{"require": ["./b.cjs"]}',
            "a.cjs": "globalThis.a = 1;\n",
            "b.cjs": "globalThis.b = 1;\n",
            "test/a.js": 'it("has both", () => a + b);\n',
        }
    )
    report = repo.analyze("--only", "tests")
    assert (report.exit, report["tests"]["selected"]) == (0, 1)


def test_the_base_holds_a_script_that_leaves_out_its_tests(repo):
    kept = [
        ("node --test", "node --test test/*.test.js"),  # It leaves out only a file that the change adds.
        ("vitest run", "vitest run --exclude e2e/**"),
        ("node --test", "node --import tsx --test"),
        ("jest", "vitest run"),
        ("vitest run", "vitest run --pool forks"),
    ]
    held = [
        ("node --test test/*.test.js", "node --test test/b.test.js"),
        ("vitest run", "vitest run unit"),
        ("vitest run", "vitest run --silent test/b"),
        ("vitest run", "vitest run --exclude=test/a*"),
        ("node --test", "node --test --test-name-pattern=x"),
        ("jest", "jest || true"),
        ("jest", "echo none"),
        ("jest && node --test", "jest"),
    ]

    def manifests(side):
        scripted = (package(scripts={"test": each[side]}, devDependencies={"jest": "1"}) for each in (*kept, *held))
        return {f"{number}/package.json": text for number, text in enumerate(scripted)}

    repo.commit(
        manifests(0)
        | {path.replace("package.json", f"test/{name}.test.js"): "" for path in manifests(0) for name in "ab"}
    )
    repo.stage(manifests(1) | {"0/test/fixtures/crash.js": "", "1/e2e/a.spec.js": ""})
    with ExitStack() as stack:
        job = open_job(Request(path=str(repo.root), staged=True), stack)
        for number, (old, new) in enumerate((*kept, *held)):
            found = written_tests.commands(job, package_at(job, f"{number}/"), has_members=False, inherited=False)
            assert " && ".join(" ".join(each.words) for each in found) == (new if (old, new) in kept else old)
