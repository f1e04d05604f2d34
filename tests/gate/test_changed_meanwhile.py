"""What changes while the tests run is not vouched for. Here a test makes the edit, once, in the user's place."""

import json

import pytest

from tests.packs.test_node import install

ONCE = 'if (!fs.existsSync("../edited")) { fs.writeFileSync("../edited", ""); %s; }'
MANIFEST = '{"name": "limit", "version": "%s"}'
NEW_FILE = 'fs.writeFileSync("local.json", "")'
CASES = {
    "an ignored file": ('fs.readFileSync(".env", "utf8")', 'fs.writeFileSync(".env", "2")'),
    "a new ignored file": (
        '(() => { try { return fs.readFileSync("local.json"); } catch { return 1; } })()',
        'fs.writeFileSync("local.json", "2")',
    ),
    "an ignored file that appears": ('fs.existsSync("local.json") ? 2 : 1', NEW_FILE),
    "an ignored file that goes": ('fs.existsSync(".env") ? 1 : 2', 'fs.rmSync(".env")'),
    "a file in an ignored folder": ('fs.readFileSync("dist/limit")', 'fs.rmSync("dist/limit")'),
    "a listed folder gains a file": ('fs.readdirSync(".").filter((name) => /^local/.test(name)).length + 1', NEW_FILE),
    "a listed folder loses a file": ('fs.readdirSync(".").includes(".env") ? 1 : 2', 'fs.rmSync(".env")'),
    "a listed folder that is ignored": ('fs.readdirSync("dist").length', 'fs.mkdirSync("dist/more")'),
    "a package": (
        'require("limit")',
        f"""fs.writeFileSync("node_modules/limit/package.json", '{MANIFEST % 2}');"""
        'fs.writeFileSync("node_modules/limit/index.js", "module.exports = 2")',
    ),
    "a file that a program reads": (
        'require("node:child_process").execSync("cat limit.txt")',
        'fs.writeFileSync("limit.txt", "2")',
    ),
}


def project(repo, body):
    install(repo)
    test = f'const fs = require("node:fs");\nrequire("node:test")("limit", () => {{\n  {body}\n}});\n'
    files = {"package.json": json.dumps({"scripts": {"test": "node --test"}}), "limit.txt": "1"}
    installed = {"node_modules/limit/package.json": MANIFEST % 1, "node_modules/limit/index.js": "module.exports = 1"}
    repo.commit(files | {".gitignore": "node_modules\n.env\n*.db\ndist\nlocal.json\n"})
    repo.write(installed | {".env": "1", "dist/limit": "1"})
    repo.stage({"a.test.js": test})


@pytest.mark.parametrize("case", CASES)
def test_an_input_that_changes_after_it_was_read_is_read_again(repo, case):
    read, edit = CASES[case]
    project(repo, f'require("node:assert").equal(String({read}), "1");\n  {ONCE % edit}')
    assert repo.analyze("--staged", "--only", "tests").exit == 0
    if case == "a file that a program reads":
        repo.git("checkout", "limit.txt")
    again = repo.analyze("--staged", "--only", "tests")
    assert (again["tests"]["selected"], again.exit) == (1, case != "a file that a program reads")


@pytest.mark.parametrize(
    ("name", "leftover", "runs"),
    [('"shop.db"', {}, [1, 0]), ('"shop.db"', {"shop.db": "old"}, [1, 1, 0]), ("`dist/${Date.now()}`", {}, [1, 1, 0])],
)
def test_a_file_that_the_tests_write_is_soon_known_to_be_theirs(repo, name, leftover, runs):
    project(repo, f"const name = {name}; fs.writeFileSync(name, String(Date.now())); fs.readFileSync(name);")
    repo.write(leftover)
    for number, selected in enumerate(runs):
        repo.stage({"README.md": str(number)})
        assert repo.analyze("--staged", "--only", "tests")["tests"]["selected"] == selected
