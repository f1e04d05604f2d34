import json
import os
import subprocess
from pathlib import Path

import pytest

from tests.support import need

TOOLS = Path(os.environ.get("SC_TEST_NODE_TOOLS", "/opt/scorecard/node"), "node_modules")
PROGRAMS = {"typescript": "tsc", "@biomejs/biome": "biome"}

CALC = "export function add(a, b) {\n  return a + b;\n}\n"
RISKY = (
    "export function grade(n) {\n"
    + "".join(f"  if (n === {n}) {{\n    return 9;\n  }}\n" for n in range(1, 7))
    + "  return 0;\n}\n"
)
HEADS = {
    "node --test": 'import { test } from "node:test";',
    "vitest": 'import { test } from "vitest";',
    "jest": "",
    "mocha": "const test = it;",
}


def a_test(runner, source, name, claim):
    imports = f'{HEADS[runner]}\nimport assert from "node:assert";\nimport {{ {name} }} from "{source}";\n'
    return f'{imports}\ntest("{name} works", () => {{\n  assert.ok({claim});\n}});\n'


def package(name="shop", **fields):
    return json.dumps({"name": name, "version": "1.0.0", "type": "module", **fields})


def install(repo, *names, tools=TOOLS):
    need("node")
    for name in names:
        program = PROGRAMS.get(name, name)
        need(str(tools / ".bin" / program))
        for link, target in ((name, tools / name), (f".bin/{program}", (tools / ".bin" / program).resolve())):
            (repo.root / "node_modules" / link).parent.mkdir(parents=True, exist_ok=True)
            (repo.root / "node_modules" / link).symlink_to(target)


def places(report, rule):
    return [(f["file"], f["span"] and f["span"]["start_line"]) for f in report.new if f["rule"] == rule]


def files_run(report):
    return {test.partition("::")[0] for cause in report["tests"]["ran"] for test in cause["tests"]}


def shop(repo, runner):
    install(repo, *[runner] * (runner != "node --test"))
    repo.commit(
        {
            ".gitignore": "node_modules\n",
            "package.json": package(scripts={"test": runner}),
            "src/calc.js": CALC,
            "src/app.js": 'import { add } from "./calc.js";\nexport const total = () => add(1, 2);\n',
            "src/text.js": 'export const word = "héllo 😀";\n',
            "test/app.test.js": a_test(runner, "../src/app.js", "total", "total() === 3"),
            "test/text.test.js": a_test(runner, "../src/text.js", "word", "word"),
        }
    )
    return repo


@pytest.mark.parametrize("runner", HEADS)
def test_each_runner(repo, runner):
    shop(repo, runner)
    env = {"NODE_OPTIONS": "--experimental-vm-modules"}
    assert repo.analyze("--only", "tests", env=env).exit == 0
    repo.stage({"src/calc.js": CALC + RISKY})
    report = repo.analyze("--staged", env=env)
    assert (report.failed_gates, places(report, "crap.over_threshold")) == (["crap"], [("src/calc.js", 4)])
    assert {point["symbol"]: point["coverage"] for point in report["crap"]["worst"]} == {"add": 1, "grade": 0}
    if runner != "mocha":
        assert files_run(report) == {"test/app.test.js"}

    repo.stage({"src/calc.js": CALC.replace("+", "-")})
    repo.write({"src/calc.js": CALC})
    report = repo.analyze("--staged", env=env)
    assert (report.failed_gates, places(report, "test.failed")) == (["tests"], [("test/app.test.js", 6)])
    assert repo.git("status", "--porcelain") == "MM src/calc.js"


def test_a_sound_project_passes_and_a_failure_is_not_forgotten(repo):
    shop(repo, "node --test")
    report = repo.analyze()
    assert (report.exit, report.new, report["tests"]["selected"]) == (0, [], 2)
    repo.stage({"src/calc.js": CALC.replace("a + b", "a +* b")})
    report = repo.analyze("--staged")
    assert (places(report, "compile.error"), report.failed_gates) == ([("src/calc.js", 2)], ["types", "tests"])
    repo.commit()
    repo.stage({"src/text.js": 'export const word = "other";\n'})
    assert "tests" in repo.analyze("--diff", "HEAD").failed_gates


def test_a_file_that_no_test_loads_and_a_line_that_only_makes_a_function_are_not_covered(repo):
    shop(repo, "node --test").stage({"src/grade.js": RISKY})
    repo.stage({"src/calc.js": CALC + "export const any = (a) => a.b || a.c || a.d || a.e || a.f || a.g;\n"})
    assert places(repo.analyze("--staged"), "crap.over_threshold") == [("src/calc.js", 4), ("src/grade.js", 1)]


@pytest.mark.parametrize(
    "reads",
    [
        'await import(["..", "src", "calc"].join("/") + ".js").then((m) => m.add(1, 2) === 3)',
        'fs.readFileSync(path.join("src", "calc.js"), "utf8").includes("+")',
    ],
)
def test_a_test_that_reaches_a_file_without_importing_it_runs(repo, reads):
    head = 'import assert from "node:assert";\nimport fs from "node:fs";\nimport path from "node:path";\n'
    shop(repo, "node --test").commit({"test/odd.test.js": f"{head}assert.ok({reads});\n"})
    assert repo.analyze("--only", "tests").exit == 0
    repo.stage({"src/calc.js": CALC.replace("+", "-")})
    assert ("test/odd.test.js", 4) in places(repo.analyze("--staged", "--only", "tests"), "test.failed")


@pytest.mark.parametrize("manager", ["npm", "pnpm", "yarn"])
def test_workspaces_use_the_judged_sources_and_a_build_of_their_own(repo, manager, monkeypatch):
    need("node")
    monkeypatch.setenv("PATH", f"{os.environ['PATH']}{os.pathsep}{TOOLS / '.bin'}")
    need(manager)
    tested = {"test": "node --test"}
    needs = {"calc": "workspace:*" if manager == "pnpm" else "1.0.0"}
    repo.write(
        {
            ".gitignore": "node_modules\ndist\n",
            "package.json": package(private=True, workspaces=["libs/*"], scripts={"test": "npm test --workspaces"}),
            **({"pnpm-workspace.yaml": "packages: [libs/*]\n"} if manager == "pnpm" else {}),
            "libs/calc/package.json": package(
                "calc", main="dist/index.js", scripts={"build": "mkdir -p dist && cp src/* dist"}
            ),
            "libs/calc/src/index.js": CALC,
            "libs/calc/dist/index.js": CALC,
            "libs/app/package.json": package("app", scripts=tested, dependencies=needs),
            "libs/app/app.test.js": a_test("node --test", "calc", "add", "add(1, 2) === 3"),
            "libs/text/package.json": package("text", scripts=tested),
            "libs/text/text.test.js": a_test("node --test", "node:util", "format", "format"),
        }
    )
    quiet = {"npm": ["--no-audit", "--no-update-notifier"], "pnpm": ["--config.update-notifier=false"], "yarn": []}
    subprocess.run([manager, "install", "--offline", *quiet[manager]], cwd=repo.root, check=True, capture_output=True)
    repo.git("add", "-A")
    repo.commit()

    assert repo.analyze("--only", "tests").exit == 0
    repo.stage({"libs/calc/src/index.js": CALC.replace("+", "-")})
    report = repo.analyze("--staged")
    assert (places(report, "test.failed"), files_run(report)) == (
        [("libs/app/app.test.js", 6)],
        {"libs/app/app.test.js"},
    )
    assert (repo.root / "libs/calc/dist/index.js").read_text() == CALC
    repo.stage({"libs/calc/src/index.js": CALC.replace("a + b", "b + a")})
    assert repo.analyze("--staged").exit == 0


def test_only_new_type_errors_fail_and_files_outside_include_are_checked(repo):
    install(repo, "typescript")
    settings = {
        "compilerOptions": {"strict": True, "lib": ["es5"], "types": [], "skipLibCheck": True},
        "include": ["src"],
    }
    repo.commit(
        {
            ".gitignore": "node_modules\n",
            "package.json": package(),
            "tsconfig.json": "// Settings\n" + json.dumps(settings),
            "src/calc.ts": "export const add = (a: number) => a;\nexport const old: string = 1;\n",
            "src/app.ts": 'import { add } from "./calc";\nadd(1);\n',
            "tools/run.ts": 'import { add } from "../src/calc";\n\nadd(2);\n',
        }
    )
    repo.stage(
        {
            "src/calc.ts": "export const add = (a: string) => a;\nexport const old: string = 1;\n",
            "b.js": "let a;\nlet a;\n",
        }
    )
    report = repo.analyze("--staged", "--only", "types")
    assert places(report, "compile.error") == [("b.js", 2), ("src/app.ts", 2), ("tools/run.ts", 3)]
    assert [f["file"] for f in report["findings"] if f["status"] == "existing"] == ["src/calc.ts"]


@pytest.mark.parametrize(
    ("linter", "settings"),
    [
        ("eslint", {"eslint.config.js": 'export default [{ rules: { "no-debugger": "error", "no-var": "warn" } }];\n'}),
        ("@biomejs/biome", {"biome.json": "{}"}),
        ("oxlint", {".oxlintrc.json": '{"rules": {"no-debugger": "error"}}'}),
    ],
)
def test_only_new_lint_fails_and_a_missing_linter_stops_the_run(repo, linter, settings):
    old = "export function old() {\n  debugger;\n}\n"
    repo.commit({".gitignore": "node_modules\n", "package.json": package(), "a b.js": old, **settings})
    repo.stage({"a b.js": old + "export function fresh() {\n  var unused;\n  debugger; // New.\n}\n"})
    report = repo.analyze("--staged", "--only", "lint")
    assert report.exit == 2 and "is not installed" in report["findings"][0]["message"]
    install(repo, linter)
    report = repo.analyze("--staged", "--only", "lint")
    assert (places(report, "lint.failed"), len(report["findings"])) == ([("a b.js", 6)], 2)


@pytest.mark.parametrize(
    ("script", "status"),
    [("vitest", 2), ("no-such-runner | cat; no-such-runner", 2), ("node -e 'process.exit(3)'", 1), ("node -e 0", 0)],
)
def test_a_script_that_fails_or_cannot_start_never_passes(repo, script, status):
    need("node")
    repo.commit({"package.json": package(scripts={"test": script}), "a.js": CALC})
    assert repo.analyze("--only", "tests").exit == status


def test_the_root_config_checks_members_and_references_are_built_in_the_copy(repo):
    install(repo, "typescript")
    options = {"lib": ["es5"], "types": [], "skipLibCheck": True}
    repo.commit(
        {
            ".gitignore": "node_modules\n",
            "package.json": package(workspaces=["libs/*"]),
            "tsconfig.json": json.dumps({"compilerOptions": options, "include": ["libs/loose"]}),
            "libs/loose/package.json": package("loose"),
            "libs/loose/a.ts": "export const a: number = 1;\n",
            "libs/calc/package.json": package("calc"),
            "libs/calc/tsconfig.json": json.dumps({"compilerOptions": options | {"composite": True, "outDir": "dist"}}),
            "libs/calc/index.ts": "export const add = (a: number) => a;\n",
            "libs/app/package.json": package("app"),
            "libs/app/tsconfig.json": json.dumps({"compilerOptions": options, "references": [{"path": "../calc"}]}),
            "libs/app/index.ts": 'import { add } from "../calc";\nadd(1);\n',
        }
    )
    repo.stage(
        {
            "libs/loose/a.ts": "export const a: string = 1;\n",
            "libs/calc/index.ts": "export const add = (a: string) => a;\n",
        }
    )
    report = repo.analyze("--staged", "--only", "types")
    assert places(report, "compile.error") == [("libs/app/index.ts", 2), ("libs/loose/a.ts", 1)]
    assert not (repo.root / "libs/calc/dist").exists()


def test_a_folder_with_a_config_of_its_own_is_checked(repo):
    install(repo, "typescript")
    settings = json.dumps({"compilerOptions": {"lib": ["es5"], "types": [], "skipLibCheck": True}})
    old = "export const old: string = 1;\n"
    repo.commit({".gitignore": "node_modules\n", "package.json": package(), "client/tsconfig.json": settings})
    repo.commit({"client/a.ts": old})
    repo.stage({"client/a.ts": old + "export const fresh: boolean = 1;\n"})
    assert places(repo.analyze("--staged", "--only", "types"), "compile.error") == [("client/a.ts", 2)]


@pytest.mark.parametrize(
    ("linter", "script", "settings"),
    [
        ("eslint", "eslint -c conf/rules.mjs", {"conf/rules.mjs": "export default [{ rules: { 'no-debugger': 2 } }]"}),
        ("standard", "standard", {}),
        ("@biomejs/biome", "biome lint", {"lint-staged.config.js": ""}),
    ],
)
def test_a_linter_that_only_the_test_script_names_finds_what_is_new(repo, linter, script, settings):
    install(repo, linter)
    files = {".gitignore": "node_modules\n", "package.json": package(scripts={"test": script}), "a.js": "debugger\n"}
    repo.commit(files | settings)
    repo.stage({"b.js": "debugger\n", "a.js": "// Old.\ndebugger\n"})
    report = repo.analyze("--staged", "--only", "lint")
    assert (report.exit, places(report, "lint.failed")) == (1, [("b.js", 1)])


def test_a_limit_on_warnings_counts_every_file(repo):
    install(repo, "oxlint")
    script = package(scripts={"test": "oxlint --max-warnings 2 --format ./a.js | cat"})
    settings = {".oxlintrc.json": '{"rules": {"no-debugger": "warn"}}', "package.json": script}
    repo.commit({".gitignore": "node_modules\n", "a.js": "debugger;\n", **settings})
    repo.stage({"b.js": "debugger;\n"})
    assert repo.analyze("--staged", "--only", "lint").exit == 0
    repo.commit()
    repo.stage({"c.js": "debugger;\n"})
    assert places(repo.analyze("--staged", "--only", "lint"), "lint.failed") == [("c.js", 1)]


def test_a_file_that_an_option_of_the_linter_names_is_a_setting(repo):
    install(repo, "oxlint")
    script = package(scripts={"lint": "oxlint -D no-debugger --ignore-path=skipped.txt"})
    repo.commit({".gitignore": "node_modules\n", "package.json": script, "a.js": "debugger;\n", "skipped.txt": "a.js"})
    repo.stage({"skipped.txt": "b.js"})
    assert places(repo.analyze("--staged", "--only", "lint"), "lint.failed") == [("a.js", 1)]


def test_a_member_is_linted_with_its_own_options(repo):
    install(repo, "oxlint")
    repo.write(
        {
            ".gitignore": "node_modules\n",
            "package.json": package(workspaces=["libs/*"]),
            ".oxlintrc.json": '{"rules": {"no-debugger": "warn"}}',
            "libs/strict/package.json": package("strict", scripts={"lint": "oxlint --deny-warnings src"}),
            "libs/strict/src/a.js": "debugger;\n",
            "libs/loose/package.json": package("loose"),
            "libs/loose/a.js": "debugger;\n",
        }
    )
    assert places(repo.analyze("--only", "lint"), "lint.failed") == [("libs/strict/src/a.js", 1)]


@pytest.mark.parametrize("script", ["tsd", "tsd && npm test --workspaces"])
def test_a_check_in_the_test_script_runs_for_a_change_anywhere(repo, script):
    need("node")
    member = package("calc", scripts={"test": "node --test"} if "workspaces" in script else {})
    repo.commit({".gitignore": "node_modules\n", "libs/calc/package.json": member, "libs/calc/index.js": CALC})
    repo.commit({"package.json": package(workspaces=["libs/*"], scripts={"test": script})})
    repo.write({"node_modules/.bin/tsd": "#!/bin/sh\ngrep -q 'a + b' libs/calc/index.js\n"})
    (repo.root / "node_modules/.bin/tsd").chmod(0o755)
    repo.stage({"libs/calc/index.js": f"// Adds.\n{CALC}"})
    report = repo.analyze("--staged", "--only", "tests")
    assert (report.exit, report["gates"][0]["pass"]) == (0, True)
    repo.stage({"libs/calc/index.js": CALC.replace("+", "-")})
    assert repo.analyze("--staged", "--only", "tests").failed_gates == ["tests"]


def test_a_folder_whose_config_has_references_is_built_in_the_copy(repo):
    install(repo, "typescript")
    options = {"lib": ["es5"], "types": [], "skipLibCheck": True}
    repo.commit(
        {
            ".gitignore": "node_modules\n",
            "package.json": package(),
            "common/tsconfig.json": json.dumps({"compilerOptions": options | {"composite": True}}),
            "common/calc.ts": "export const add = (a: number) => a;\n",
            "client/tsconfig.json": json.dumps({"compilerOptions": options, "references": [{"path": "../common"}]}),
        }
    )
    repo.stage({"client/a.ts": 'import { add } from "../common/calc";\nadd("1");\n'})
    assert places(repo.analyze("--staged", "--only", "types"), "compile.error") == [("client/a.ts", 2)]
    assert repo.git("status", "--porcelain") == "A  client/a.ts"


def test_lint_fails_on_syntax_that_its_settings_refuse_and_on_a_stricter_script(repo):
    install(repo, "eslint")
    rules = 'export default [{ files: ["src/*"], languageOptions: { ecmaVersion: 2018 }, rules: { "no-var": 1 } }];\n'
    repo.commit({".gitignore": "node_modules\n", "package.json": package(), "eslint.config.js": rules})
    repo.commit({"src/old.js": "var a;\n"})
    repo.stage(
        {
            "package.json": package(scripts={"lint": "eslint . --max-warnings 0"}),
            "src/modern.js": "a?.b;\n",
            "src/broken.js": "a +* b;\n",
        }
    )
    report = repo.analyze("--staged", "--only", "lint")
    assert places(report, "lint.failed") == [("src/modern.js", 1), ("src/old.js", 1)]


def test_only_new_barriers_in_jsx_count_and_they_fail_when_asked(repo):
    old = 'export const Old = () => <img src="a" />;\n'
    repo.commit({"package.json": package(), "src/page.jsx": old})
    repo.stage({"src/page.jsx": old + "export const New = () => <button />;\n", "src/page.test.tsx": old})
    report = repo.analyze("--staged", "--only", "a11y")
    assert (report.exit, [(f["rule"], f["file"]) for f in report.new]) == (0, [("a11y.name", "src/page.jsx")])
    report = repo.analyze("--staged", "--only", "a11y", "--fail-on", "a11y")
    assert (report.exit, report.failed_gates, places(report, "a11y.name")) == (1, ["a11y"], [("src/page.jsx", 2)])


def test_a_mocked_file_system_does_not_upset_coverage(repo):
    shop(repo, "vitest")
    mocked = 'import { vi } from "vitest";\nvi.mock("node:fs", () => ({}));\n'
    repo.write({"test/app.test.js": mocked + a_test("vitest", "../src/app.js", "total", "total() === 3")})
    report = repo.analyze("--only", "tests,crap")
    assert (report.exit, {point["coverage"] for point in report["crap"]["worst"]}) == (0, {1})


@pytest.mark.parametrize("text", ["", "[]"])
def test_a_manifest_that_npm_cannot_read_fails(repo, text):
    repo.write({"package.json": text, "a.ts": ""})
    assert places(repo.analyze("--only", "types"), "compile.error") == [("package.json", 1)]


def test_a_wrapper_that_hides_vitests_coverage_is_no_pass(repo):
    shop(repo, "vitest")
    manifest = package(scripts={"test": "sh run.sh"}, devDependencies={"vitest": "*"})
    repo.commit({"package.json": manifest, "run.sh": "vitest run\n"})
    repo.stage({"src/calc.js": CALC + "function one() {\n  return 1;\n}\n"})
    assert repo.analyze("--staged", "--only", "tests,crap").exit == 0
    repo.stage({"src/calc.js": CALC + RISKY})
    report = repo.analyze("--staged", "--only", "tests,crap")
    assert report.exit == 2
    assert "gave no coverage for src/calc.js" in str(report["findings"])
    repo.commit(
        {
            "src/calc.js": CALC,
            "package.json": manifest.replace("sh run.sh", r"NODE_OPTIONS=\"$NODE_OPTIONS --no-warnings\" vitest run"),
        }
    )
    repo.stage({"src/calc.js": CALC + RISKY})
    assert repo.analyze("--staged", "--only", "tests,crap").failed_gates == ["crap"]


def test_a_project_that_a_change_does_not_reach_counts_in_the_total(repo):
    shop(repo, "node --test")
    repo.commit({"site/package.json": package("site"), "site/main.js": CALC})
    assert repo.analyze("--only", "tests")["tests"]["total"] == 2
    repo.stage({"site/main.js": CALC + "add(1, 2);\n"})
    report = repo.analyze("--staged", "--only", "tests")
    assert (report["tests"]["selected"], report["tests"]["total"], report["runs"]) == (0, 2, [])
