"""A partial run of Vitest, Jest or `node --test` fails the tests that a full run fails."""

import json
import os
import random
import subprocess

import pytest

from scorecard.packs.node.programs import BOOT
from tests.packs.edits import SEEDS, Edit, analyze_edited, failures, rounds, selected
from tests.packs.test_node import HEADS, TOOLS, a_test, files_run, install, package
from tests.support import need

ESM = {"NODE_OPTIONS": "--experimental-vm-modules"}
SOURCES = {
    "src/index.js": """export * from "./sums.js";
export * from "./shapes.js";
export { inner as renamed, default as first } from "./other.js";
export * as spaced from "./spaced.js";
import "./effects.js";
""",
    "src/sums.js": """import { RATE } from "./rates.js";

// Adds one.
export function plain(n) {
  return n + 1;
}
export const taxed = (n) => n * RATE;
export const curried = (a) => (b) => a + b + 100;
export function nested() {
  const unused = () => 0;
  return [1].map((n) => {
    return n + 200;
  })[0];
}
export function byDefault(n = 300) {
  return n;
}
export function empty() {}
export const parsed = () => parseInt("7");
export async function later() {
  await null;
  return "é😀".length && 400;
}
""",
    "src/rates.js": "\ufeffconst BASE = 2;\r\nexport const RATE = BASE * 2;\r\n",
    "src/shapes.js": """class Base {
  sides() {
    return 500;
  }
}
export class Square extends Base {
  get area() {
    return 600;
  }
}
export class Money {}
""",
    "src/other.js": "export const inner = 700;\nexport const spare = 701;\nexport default { size: 800 };\n",
    "src/spaced.js": "export const one = 1;\n",
    "src/effects.js": "globalThis.ready = true;\n",
    "src/common.cjs": "const SIZE = 900;\nexports.size = () => SIZE;\n",
    "src/lone.js": "export const lone = 1;\n",
    "src/child.cjs": "process.stdout.write('1');\n",
    "data/a.txt": "a",
    "samples/one.txt": "",
    "README.md": "Shop\n",
    "node_modules/kit/package.json": json.dumps({"name": "kit", "version": "1.0.0", "dependencies": {"deep": "1"}}),
    "node_modules/kit/index.js": "exports.n = require('deep') + require('fs').existsSync('kit.json');\n",
    "node_modules/deep/package.json": json.dumps({"name": "deep", "version": "1.0.0"}),
    "node_modules/deep/index.js": "module.exports = 1;\n",
}
INDEX = '"../src/index.js"'
FS = 'import fs from "node:fs";'
CLAIMS = {
    "plain": (f"import {{ plain }} from {INDEX};", "plain(1) === 2"),
    "taxed": (f"import * as all from {INDEX};", "all.taxed(1) === 4"),
    "curried": (f"import {{ curried }} from {INDEX};", "curried(1)(1) === 102"),
    "nested": (f"import {{ nested, byDefault }} from {INDEX};", "nested() === 201"),
    "default": (f"import {{ byDefault }} from {INDEX};", "byDefault() === 300"),
    "empty": ('import { empty } from "../src/sums.js";', "!empty()"),
    "parsed": (f"import {{ parsed }} from {INDEX};", "parsed() === 7"),
    "later": (f"import {{ later }} from {INDEX};", "(await later()) === 400"),
    "sides": (f"import {{ Square }} from {INDEX};", "new Square().sides() === 500"),
    "money": (f"import {{ Money }} from {INDEX};", '`${new Money()}`.includes("object")'),
    "renamed": (f"import {{ renamed }} from {INDEX};", "renamed === 700"),
    "first": (f"import {{ first }} from {INDEX};", "first.size === 800"),
    "spaced": (f"import {{ spaced }} from {INDEX};", "Object.keys(spaced).length === 1"),
    "common": ('import common from "../src/common.cjs";', "common.size() === 900"),
    "lone": ("", '(await import(`../src/${"lone"}.js`)).lone === 1'),
    "read": (FS, 'fs.readFileSync("data/a.txt", "utf8") === "a" && !fs.existsSync("data/b.txt")'),
    "list": (FS, 'fs.readdirSync("samples").length === 1'),
    "child": ('import { execSync } from "node:child_process";', 'execSync("node src/child.cjs") == "1"'),
    "kit": ('import kit from "kit";', "kit.n === 1 && !process.env.SHOP_CLOSED"),
    "apart": (f"import {INDEX};", "globalThis.ready"),
}
BREAKING = {
    "plain": Edit("src/sums.js", "n + 1", "n + 2"),
    "taxed": Edit("src/rates.js", "BASE = 2", "BASE = 3"),
    "curried": Edit("src/sums.js", "100", "101"),
    "nested": Edit("src/sums.js", "200", "201"),
    "default": Edit("src/sums.js", "300", "301"),
    "later": Edit("src/sums.js", "400", "401"),
    "parsed": Edit("src/sums.js", "export const parsed", "const parseInt = () => 0;\nexport const parsed"),
    "sides": Edit("src/shapes.js", "500", "501"),
    "money": Edit("src/shapes.js", "Money {}", 'Money {\n  toString() {\n    return "some";\n  }\n}'),
    "renamed": Edit("src/index.js", "inner as", "spare as"),
    "first": Edit("src/other.js", "800", "801"),
    "spaced": Edit("src/spaced.js", "1;", "1;\nexport const two = 2;"),
    "common": Edit("src/common.cjs", "900", "901"),
    "lone": Edit("src/lone.js", "1", "2"),
    "child": Edit("src/child.cjs", "1", "2"),
    "read": Edit("data/b.txt", "", "b"),
    "list": Edit("samples/two.txt", "", ""),
}


def shop(repo, runner, names):
    install(repo, *([] if runner == "node --test" else [runner]))
    head = f'{HEADS[runner]}\nimport assert from "node:assert";'
    tests = {
        f"test/{name}.test.js": f'{head}\n{CLAIMS[name][0]}\ntest("it", async () => assert.ok({CLAIMS[name][1]}));\n'
        for name in names
    }
    script = {"vitest": "vitest --pool threads", "jest": "jest -i"}.get(runner, runner)
    repo.write(SOURCES | tests | {".gitignore": "node_modules\n"})
    repo.write({"package.json": package(scripts={"test": script}, dependencies={"kit": "1"})})
    repo.git("add", "-A")
    repo.commit()
    report = repo.analyze("--only", "tests", env=ESM)
    assert (report.exit, report["tests"]["total"]) == (0, len(names)), report.new
    return repo


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize(("runner", "size", "count"), [("node --test", 17, 2), ("jest", 8, 1), ("vitest", 8, 1)])
def test_a_partial_run_fails_what_the_full_run_fails(repo, runner, size, count, seed):
    names = random.Random(f"{runner} {seed}").sample(sorted(BREAKING), size)
    shop(repo, runner, [*names, "apart"])
    for edits in rounds([BREAKING[name] for name in names], seed, count):
        report = analyze_edited(repo, edits, env=ESM)
        full = failures(repo.analyze("--only", "tests", env=ESM))
        assert (failures(report), len(full)) == (full, len(edits)), edits
        assert "test/apart.test.js" not in files_run(report), report["tests"]["reason"]


def test_only_what_a_test_used_selects_it(repo):
    shop(repo, "node --test", ["plain", "taxed", "empty", "kit", "apart"])

    def run(*edits, **env):
        report = analyze_edited(repo, edits, env=ESM | env)
        assert report["tests"]["total"] == 5
        return report.exit, {path[5:-8] for path in files_run(report)}

    assert run(Edit("src/sums.js", "// Adds one.", "/* Adds\none. */"), Edit("README.md", "Shop", "A")) == (0, set())
    assert run(Edit("package.json", '"1.0.0"', '"1.0.1"'), Edit("package-lock.json", "", "{}")) == (0, set())
    fresh = Edit("src/fresh.js", "", "export const fresh = () => 1;\n")
    assert len(run(fresh, Edit("src/index.js", "export *", 'export * from "./fresh.js";\nexport *'))[1]) == 1
    assert run(Edit("src/effects.js", "true", "false")) == (1, {"plain", "taxed", "apart"})
    assert run(Edit("src/sums.js", "empty() {}", "empty() { return 1; }"))[0] == 1
    assert run(Edit("src/other.js", "const inner", "const gone"))[0] == 1  # No test uses it, but none can load.
    assert run(Edit("README.md", "Shop", "A"), SHOP_CLOSED="1") == (1, {"kit"})
    assert run(Edit("kit.json", "", "{}")) == (1, {"kit"})
    repo.write({"node_modules/deep/package.json": json.dumps({"name": "deep", "version": "1.0.1"})})
    assert run(Edit("package-lock.json", "", "{}")) == (0, {"kit"})
    report = analyze_edited(repo, [Edit("src/sums.js", "n + 1", "1 + n")], "--only", "tests,crap", env=ESM)
    assert report["tests"]["reason"] == "`plain` changed (src/sums.js:4); the package kit changed"
    covered = {point["symbol"] for point in report["crap"]["worst"] if point["coverage"] == 1}
    assert covered == {"plain", "taxed"}
    assert "runs `plain` (src/sums.js:4)" in repo.sc("why", "test/plain.test.js").stdout
    assert "reached by 1 of 5" in repo.sc("why", "src/sums.js:5").stdout


def test_types_select_nothing_and_deselected_tests_are_counted(repo):
    install(repo, "vitest")
    typed = "interface A { a: 1 }\nexport function add(a: number, b: number): number {\n  return (a as 1) + b;\n}\n"
    test = 'import { test } from "vitest";\nimport { add } from "./a";\ntest("kept", () => void add(1, 2));\n'
    aliased = 'import "./stub.js";\nimport { version } from "kit";\nif (version !== 1) throw new Error();\n'
    files = {
        ".gitignore": "node_modules\n",
        "package.json": package(scripts={"test": "vitest"}, dependencies={"kit": "1"}),
        "vitest.config.js": 'export default { test: { testNamePattern: "kept", globalSetup: "./before",'
        ' alias: { kit: "/stub.js" } } };\n',
        "before.js": 'import { add } from "./b.js";\nexport default () => { if (add()) throw new Error("no"); };\n',
        "b.js": "export const add = () => 0;\n",
        "a.ts": typed,
        "stub.js": "export const version = 1;\nexport const reset = () => {};\n",
        "a.test.ts": f'{test}{aliased}test("hidden", () => {{}});\n',
    }
    repo.commit(files)
    tests = repo.analyze("--only", "tests")["tests"]
    assert (tests["selected"], tests["total"]) == (1, 2)
    assert "leave out 1" in tests["reason"]
    edits = [Edit("a.ts", "a: 1", "a: 2"), Edit("a.ts", "b: number", "b: 2"), Edit("a.ts", "as 1", "as any")]
    report = analyze_edited(repo, edits)
    assert (selected(report), report["runs"]) == (set(), [])
    assert analyze_edited(repo, [Edit("stub.js", "= 1", "= 2")]).exit == 1
    assert analyze_edited(repo, [Edit("b.js", "0", "1")]).exit != 0


def test_coverage_that_is_missing_is_no_pass(repo):
    install(repo, "jest")
    settings = {"transform": {r"\.js$": "./strip.cjs"}}
    repo.commit(
        {
            ".gitignore": "node_modules\n",
            "package.json": json.dumps({"scripts": {"test": "jest"}, "jest": settings}),
            "strip.cjs": "exports.process = (code) => ({ code: `;\\n;\\n${code}` });\n",
            "a.js": "exports.one = () => {\n  return 1;\n};\n",
            "a.test.js": 'const { one } = require("./a");\n\ntest("one", () => {\n  expect(one()).toBe(1);\n});\n',
        }
    )
    report = repo.analyze("--only", "tests,crap")
    assert (report.exit, "gave no coverage" in report.new[0]["message"]) == (2, True)


@pytest.mark.parametrize(
    ("age", "runner"), [("oldest", "vitest"), ("oldest", "jest"), ("newest", "vitest"), ("newest", "node --test")]
)
def test_the_oldest_and_the_newest_runners_are_recorded(repo, age, runner):
    tools = TOOLS.parent.with_name(f"{TOOLS.parent.name}-{age}")
    install(repo, *([] if runner == "node --test" else [runner]), tools=tools / "node_modules")
    runtime = os.path.dirname(need(str(tools / "runtime/bin/node"))) if age == "newest" else ""
    env = ESM | {"PATH": os.pathsep.join(filter(None, [runtime, os.environ["PATH"]]))}
    source = (
        "export function sign(n) {\n  if (n < 0) {\n    return -1;\n  }\n  return 1;\n}\nexport const no = () => 0;\n"
    )
    head = f'{HEADS[runner]}\nimport * as a from "../a.js";\n'
    claims = {"less": "a.sign(-1)", "more": "a.sign(1)", "none": "1"}
    script = {"jest": "jest -i", "node --test": "node --test 'test/**/*.test.js'"}.get(runner, runner)
    repo.commit(
        {".gitignore": "node_modules\n", "package.json": package(scripts={"test": script}), "a.js": source}
        | {f"test/{name}.test.js": f'{head}test("it", () => void {claim});\n' for name, claim in claims.items()}
    )
    report = repo.analyze("--only", "tests,crap", env=env)
    assert {point["symbol"]: point["coverage"] for point in report["crap"]["worst"]} == {"sign": 1, "no": 0}, report.new
    report = analyze_edited(repo, [Edit("a.js", "n < 0", "0 > n")], env=env)
    assert (report.exit, files_run(report)) == (0, {"test/less.test.js", "test/more.test.js"})


def test_without_a_record_imports_choose_and_why_says_so(repo):
    need("node")
    tests = {f"{name}.test.js": f'import "./{name}.js";\n' for name in "ab"}
    files = {"package.json": package(scripts={"test": "node --test"}), "analyzer.toml": "[engines]\ncoverage = false\n"}
    repo.commit(files | tests | {"a.js": "", "b.js": ""})
    repo.stage({"a.js": "export {};\n"})
    assert files_run(repo.analyze("--staged", "--only", "tests")) == {"a.test.js"}
    assert "reached 2 of 4 units.\n  a.js\n  a.test.js" in repo.sc("why", "a.js").stdout
    assert "last run: skipped" in repo.sc("why", "b.test.js").stdout
    repo.stage({"analyzer.toml": None})  # The record must not be confused with what that run kept.
    assert repo.analyze("--only", "tests").exit == 0


def test_what_a_module_reads_while_it_loads_is_followed(repo):
    need("node")
    required = 'import { createRequire } from "node:module";\nconst get = createRequire(import.meta.url);'
    listed = {
        "order": ('import { MODE } from "./app.js";', 'MODE === "dev"'),
        "port": ('import "./server.js";', "true"),
        "size": (FS, 'fs.statSync("logo.txt").size === 1'),
        "version": (required, 'get("./package.json").version === "1.0.0"'),
        "also": (f'{FS}\nimport "./app.js";\nimport "./config.js";', 'fs.readFileSync("logo.txt")'),
    }
    files = {
        "package.json": package(scripts={"test": "node --test"}),
        "env.js": 'process.env.SHOP_MODE = "dev";\n',
        "mode.js": "export const MODE = process.env.SHOP_MODE;\n",
        "app.js": 'import "./env.js";\nexport { MODE } from "./mode.js";\n',
        "config.js": "export const config = { server: { port: 1 } };\n",
        "server.js": 'import { config } from "./config.js";\nexport const PORT = config.server.port;\n',
        "logo.txt": "1",
    }
    tests = {
        f"{name}.test.js": f"{head}\nif (!({claim})) throw new Error();\n" for name, (head, claim) in listed.items()
    }
    repo.commit(files | tests)
    assert repo.analyze("--only", "tests").exit == 0
    edits = [
        Edit("app.js", "", 'export { MODE } from "./mode.js";\nimport "./env.js";\n'),
        Edit("config.js", "server", "http"),
        Edit("logo.txt", "1", "12"),
        Edit("package.json", "1.0.0", "1.0.1"),
    ]
    assert failures(analyze_edited(repo, edits)) == {f"{name}.test.js" for name in listed.keys() - {"also"}}


@pytest.mark.parametrize("runner", ["node --test", "jest", "vitest"])
def test_a_child_that_is_node_is_followed(repo, runner):
    install(repo, *([] if runner == "node --test" else [runner]))
    head = f'{HEADS[runner]}\nimport assert from "node:assert";\nimport cp from "node:child_process";\n'
    claims = {
        "sync": 'cp.execFileSync("node", ["cli.cjs", "one"]) == "1"',
        "nested": 'await new Promise((ok) => cp.execFile("node", ["cli.cjs", "nested"], (_, out) => ok(out))) == "2"',
        "late": 'cp.spawnSync(process.execPath, ["cli.cjs", "late"]).signal',
        "killed": 'cp.spawnSync(process.execPath, ["cli.cjs", "killed"]).signal',
    }
    library = """exports.one = () => process.stdout.write("1");
exports.two = () => process.stdout.write(require("fs").readFileSync("two.txt"));
exports.nested = () => require("child_process").fork("cli.cjs", ["two"]);
exports.late = () => process.on("exit", exports.killed);
exports.killed = () => require("child_process").execSync(`kill -9 ${process.pid}`);
"""
    files = {"cli.cjs": 'require("./lib.cjs")[process.argv[2]]();\n', "lib.cjs": library, "two.txt": "2"}
    files |= {
        f"{name}.test.js": f'{head}test("it", async () => assert.ok({claim}));\n' for name, claim in claims.items()
    }
    script = {"jest": "jest -i --testTimeout 60000", "vitest": "vitest --testTimeout 60000"}.get(runner, runner)
    repo.commit(files | {".gitignore": "node_modules\n", "package.json": package(scripts={"test": script})})
    report = repo.analyze("--only", "tests,crap", env=ESM)
    uncovered = {point["symbol"] for point in report["crap"]["worst"] if not point["coverage"]}
    assert uncovered == {"exports.killed", "exports.late"}, report.new

    report = analyze_edited(repo, [Edit("two.txt", "2", "3")], env=ESM)
    assert (failures(report), files_run(report)) == (
        {"nested.test.js::it"},
        {"nested.test.js", "killed.test.js", "late.test.js"},
    )


def executable(repo, path, text):
    repo.write({path: text})
    (repo.root / path).chmod(0o755)


@pytest.mark.skipif(os.name != "posix", reason="needs a first line that names the interpreter")
def test_a_script_that_starts_node_is_followed_and_so_is_what_tsd_reads(repo):
    need("node")
    executable(repo, "bin/cli", '#!/usr/bin/env node\nrequire("../lib.js").run();\n')
    check = 'process.exitCode = +!require("fs").readFileSync("types/a.d.ts", "utf8").includes("run");'
    executable(
        repo, "node_modules/.bin/tsd", f'#!/usr/bin/env node\nrequire("fs").readFileSync("package.json");{check}'
    )
    repo.commit(
        {
            ".gitignore": "node_modules\n",
            "package.json": json.dumps({"scripts": {"test": "node --test && tsd"}}),
            "lib.js": "exports.run = () => 0;\n",
            "other.js": "",
            "types/a.d.ts": "export function run(): 0;\n",
            "cli.test.js": 'require("child_process").execFileSync("./bin/cli");\n',
        }
    )
    assert repo.analyze("--only", "tests").exit == 0
    assert analyze_edited(repo, [Edit("other.js", "", "1;")])["runs"] == []
    report = analyze_edited(repo, [Edit("lib.js", "=> 0", "=> process.exit(1)")])
    assert (report.exit, files_run(report)) == (1, {"cli.test.js"})
    assert analyze_edited(repo, [Edit("bin/cli", "env node", "env false")]).exit == 1
    assert analyze_edited(repo, [Edit("types/a.d.ts", "run", "walk")]).exit == 1


def test_a_test_of_jest_sees_only_the_scripts_own_arguments(repo):
    install(repo, "jest")
    test = 'test("it", () => expect(process.argv.slice(2)).toEqual(["-i"]));\n'
    manifest = json.dumps({"scripts": {"test": "jest -i"}})
    repo.commit({".gitignore": "node_modules\n", "package.json": manifest, "a.test.js": test})
    assert repo.analyze("--only", "tests").exit == 0


@pytest.mark.parametrize(("target", "builds"), [("src", False), ("dist", True)])
def test_a_package_whose_name_is_mapped_to_its_source_is_not_built(repo, target, builds):
    install(repo, "jest")
    scripts = {"test": "jest", "build": "mkdir -p dist && cp src/* dist"}
    settings = {"moduleNameMapper": {"^shop$": f"<rootDir>/{target}/index.js"}}
    repo.commit(
        {
            ".gitignore": "node_modules\ndist\n",
            "package.json": json.dumps({"name": "shop", "main": "dist/index.js", "scripts": scripts}),
            "jest.config.js": f"module.exports = {json.dumps(settings)};\n",
            "jsconfig.json": json.dumps({"compilerOptions": {"paths": {"shop": ["./src/index.js"]}}}),
            "src/index.js": "exports.one = () => 1;\n",
            "a.test.js": 'test("it", () => expect(require("shop").one()).toBe(1));\n',
        }
    )
    report = repo.analyze("--only", "tests")
    assert (report.exit, "npm run build" in [run["command"] for run in report["runs"]]) == (0, builds)
    assert failures(analyze_edited(repo, [Edit("src/index.js", "1", "2")])) == {"a.test.js::it"}


def test_the_base_is_not_run_for_a_rewritten_test_when_no_function_is_risky(repo):
    need("node")
    files = {"a.js": "export const one = () => 1;\n", "a.test.js": a_test("node --test", "./a.js", "one", "one()")}
    manifest = package(scripts={"test": "node --test"}, dependencies={"kit": "*"})
    repo.write({"node_modules/kit/package.json": package("kit")})
    repo.commit(files | {"package.json": manifest, ".gitignore": "node_modules\n"})
    assert repo.analyze("--only", "tests,crap").exit == 0
    repo.write({"node_modules/kit/package.json": package("kit", version="2.0.0")})  # The base's record is now stale.
    report = analyze_edited(repo, [Edit("a.test.js", "one()", "one() === 1")], "--only", "tests,crap")
    assert (report.exit, len(report["runs"])) == (0, 1)


def test_the_runtime_of_jest_26_is_recorded(tmp_path):
    """It exports its class itself, and gives its source maps as an object."""
    runtime = "module.exports = class { requireModule() {} teardown() {} getSourceMaps() { return {}; } };"
    (tmp_path / "node_modules").mkdir()
    (tmp_path / "node_modules/jest-runtime.js").write_text(runtime)
    run = """const runtime = Object.assign(new (require("jest-runtime"))(), { _testPath: "/a.test.js" });
runtime.requireModule();
require("vm").runInThisContext("1", { filename: "/a.test.js" });
runtime.teardown();"""
    env = {"SC_RECORD": str(tmp_path), "SC_RECORD_ROOT": str(tmp_path), "SC_RECORD_RUNNER": "jest"}
    argv = [need("node"), "--require", BOOT / "recorder.cjs", "-e", run]
    subprocess.run(argv, cwd=tmp_path, env=os.environ | env, check=True)
    assert [json.loads(each.read_text())["test"] for each in tmp_path.glob("*.json")] == ["/a.test.js"]


def test_packages_and_settings_in_a_row(repo):
    """Each step starts from the record that the one before left."""
    need("node")

    def installed(name, value, **fields):
        manifest = json.dumps({"name": name, "version": f"1.0.{len(value)}", **fields})
        return {
            f"node_modules/{name}/package.json": manifest,
            f"node_modules/{name}/index.js": f"module.exports = {value};",
        }

    tests = {
        "test/orm.js": 'if (require("orm") !== 1) throw new Error();',
        "test/driver.js": 'require("driver");',
        "test/optional.js": 'try { require("extra"); process.exitCode = 1; } catch {}',
        "spec/late.js": "",
    }
    pipeline = "on: push\njobs:\n  a:\n    steps:\n      - run: node --test {}\n".format
    repo.write(
        installed("driver", "1") | installed("orm", 'require("dri" + "ver")', peerDependenciesMeta={"driver": {}})
    )
    manifest = json.dumps({"dependencies": {"orm": "1", "driver": "1"}})
    files = {
        ".gitignore": "node_modules\n",
        "package.json": manifest,
        ".github/workflows/ci.yml": pipeline("test/*.js"),
    }
    repo.commit(tests | files)
    steps = [
        ({}, set(), 3),
        (installed("driver", "22"), {"test/orm.js"}, 2),
        (installed("driver", "1") | installed("extra", "1"), {"test/optional.js"}, 1),
        ({"test/optional.js": None, ".github/workflows/ci.yml": pipeline("test/*.js spec/*.js")}, set(), 3),
        ({"spec/late.js": None}, set(), 0),
        ({"spec/late.js": "throw new Error();"}, {"spec/late.js"}, 1),
    ]
    for number, (change, failing, count) in enumerate(steps):
        repo.write(change | {"package-lock.json": json.dumps({"version": f"1.{number}"})})
        repo.git("add", "-A")
        report = repo.analyze("--staged", "--only", "tests")
        assert (failures(report), report["tests"]["selected"]) == (failing, count), change
        repo.commit()


def test_a_change_to_code_cannot_narrow_the_test_script(repo):
    need("node")
    repo.commit(
        {
            "a.test.js": "",
            "b.test.js": 'import "./b.js";',
            "b.js": "",
            "package.json": package(scripts={"test": "node --test"}),
        }
    )
    repo.stage({"b.js": "throw new Error();", "package.json": package(scripts={"test": "node --test a.test.js"})})
    assert failures(repo.analyze("--diff", "HEAD", "--only", "tests")) == {"b.test.js"}


def test_what_an_upgrade_breaks_is_not_excused_by_the_base(repo):
    install(repo, "typescript", "oxlint")
    settings = {"compilerOptions": {"lib": ["es5"], "types": []}}
    pipeline = "on: push\njobs:\n  a:\n    steps:\n      - run: npx tsc --noEmit && npx oxlint -D no-debugger .\n"
    files = {"a.ts": 'import { n } from "kit";\nexport const m: number = n;\n', "b.js": "debugger;\n"}
    files |= {"package.json": package(), "tsconfig.json": json.dumps(settings), ".github/workflows/ci.yml": pipeline}
    repo.commit(files | {".gitignore": "node_modules\n", "package-lock.json": '{"version": "1.0"}'})
    repo.write({"node_modules/kit/index.d.ts": "export const n: string;\n"})
    repo.stage({"package-lock.json": '{"version": "2.0"}'})
    assert {each["file"] for each in repo.analyze("--staged", "--only", "types,lint").new} == {"a.ts", "b.js"}


def test_a_test_whose_types_vitest_checks_runs_for_a_change_of_types(repo):
    install(repo, "vitest", "typescript")
    options = {"strict": True, "skipLibCheck": True, "module": "preserve", "types": [], "lib": ["es2020"]}
    repo.commit(
        {
            ".gitignore": "node_modules\n",
            "package.json": package(scripts={"test": "vitest"}),
            "tsconfig.json": json.dumps({"compilerOptions": options}),
            "vitest.config.js": 'export default { test: { typecheck: { enabled: true, include: ["*.test.ts"] } } };\n',
            "a.ts": "export const one = (): 1 => 1;\n",
            "a.test.ts": 'import { test } from "vitest";\nimport { one } from "./a";\n'
            'test("it", () => void (one() satisfies 1));\n',
        }
    )
    assert repo.analyze("--only", "tests").exit == 0
    assert analyze_edited(repo, [Edit("a.ts", "(): 1", "(): number")]).exit == 1


@pytest.mark.parametrize("script", ["vitest run ./unit/ --pool threads", "jest -i unit"])
def test_a_script_that_names_a_folder_is_given_files_inside_it(repo, script):
    install(repo, runner := script.split()[0])
    claims = {"unit/a": "1 === 1", "unit/b": "true", "slow/c": "false"}
    tests = {f"{name}.test.js": a_test(runner, "../a.js", "one", claim) for name, claim in claims.items()}
    files = {".gitignore": "node_modules\n", "a.js": "export const one = 1;\n"}
    repo.commit(files | tests | {"package.json": package(scripts={"test": script})})
    assert repo.analyze("--only", "tests", env=ESM).exit == 0
    report = analyze_edited(repo, [Edit("unit/a.test.js", "1 === 1", "1 === 2")], env=ESM)
    assert (report.exit, files_run(report)) == (1, {"unit/a.test.js"})
    assert analyze_edited(repo, [Edit("slow/d.test.js", "", tests["slow/c.test.js"])], env=ESM).exit == 0


def test_files_that_are_not_isolated_run_together(repo):
    install(repo, "vitest")
    head, script = 'import { expect, test } from "vitest";\n', "vitest --no-file-parallelism --no-isolate"
    first = head + 'test("a", () => { globalThis.leak = 1; });\n' + "//\n" * 200
    repo.commit({".gitignore": "node_modules\n", "package.json": package(scripts={"test": script}), "a.test.js": first})
    assert repo.analyze("--only", "tests").exit == 0
    repo.stage({"b.test.js": head + 'test("b", () => { expect(globalThis.leak ?? 0).toBeLessThan(2); });\n'})
    report = repo.analyze("--staged", "--only", "tests")
    assert (report["tests"]["selected"], "not isolated" in report["tests"]["reason"]) == (2, True)


def test_a_test_that_node_runs_by_itself_needs_no_compiler_or_its_settings(repo):
    need("node")
    repo.write({"node_modules/typescript/package.json": '{"name": "typescript", "version": "1"}'})
    repo.write({"node_modules/typescript/index.js": "exports.a = 1;"})
    hidden = 'const load = require("node:module").createRequire(__filename);\nload("type" + "script");\n'
    files = {"bare.test.js": "1;", "hidden.test.js": hidden, "tsconfig.json": "{}", ".gitignore": "node_modules\n"}
    manifest = json.dumps({"scripts": {"test": "node --test"}, "devDependencies": {"typescript": "*"}})
    repo.commit(files | {"package.json": manifest})
    assert repo.analyze("--only", "tests").exit == 0
    assert files_run(analyze_edited(repo, [Edit("tsconfig.json", "{}", "{ }")])) == {"hidden.test.js"}
    repo.write({"node_modules/typescript/package.json": '{"name": "typescript", "version": "2"}'})
    assert files_run(analyze_edited(repo, [Edit("package-lock.json", "", "{}")])) == {"hidden.test.js"}
