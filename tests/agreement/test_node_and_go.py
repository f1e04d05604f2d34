"""The linters and compilers of Node and Go projects, run as their own commands run them."""

import json
import os
import shutil

import pytest

from tests.agreement.test_python import ci
from tests.packs.test_node import install, package
from tests.projects import opening
from tests.support import need

BAD = "debugger;\n"
RULES = "export default [{ rules: { 'no-debugger': 2 } }];\n"
WRONG = "export const rate: number = 'high';\n"
CHECK = (
    "import fs from 'node:fs';\nif (fs.readFileSync('a.css', 'utf8')) { console.log('a.css: bad'); process.exit(1); }"
)


def judged(repo, base, change, only):
    repo.commit({".gitignore": "node_modules\n", **base})
    repo.stage(change)
    report = opening.judged(repo, staged=True, only=only)
    assert repo.git("status", "--porcelain", "--", *(f":!{path}" for path in change)) == ""
    return report


def failing(report):
    return report.exit, sorted({each["file"] for each in report.new})


def scripts(**listed):
    return {"package.json": package(scripts=listed)}


def tsconfig(name, *include):
    return {name: json.dumps({"include": include, "compilerOptions": {"lib": ["es5"], "types": []}})}


LINT = {
    "CI's command": (scripts() | ci("npx oxlint -D no-debugger src"), {"src/a.js": BAD, "b.js": BAD}, ["src/a.js"]),
    "a script of any name that CI runs": (
        scripts(style="oxlint --fix -D no-debugger 'lib/**/*.{js,ts}'") | ci("npm run style"),
        {"lib/a/b.js": BAD, "lib/c.mjs": BAD},
        ["lib/a/b.js"],
    ),
    "a hook and a script": (
        scripts(lint="oxlint -D no-debugger src") | {".lintstagedrc": '{"*.ts": "oxlint -D no-debugger"}'},
        {"src/a.js": BAD, "b.ts": BAD, "c.js": BAD},
        ["b.ts", "src/a.js"],
    ),
    "a stricter command": (scripts() | ci("oxlint") | {"a.js": BAD}, ci("oxlint -D no-debugger"), ["a.js"]),
    "extended settings": (
        scripts() | {".oxlintrc.json": '{"extends": ["./c/base.json"]}', "c/base.json": "{}", "a.js": BAD},
        {"c/base.json": '{"rules": {"no-debugger": "error"}}'},
        ["a.js"],
    ),
    "another step of the script": (
        scripts(lint="oxlint && node check.js") | {"check.js": CHECK, "a.css": ""},
        {"a.css": "a"},
        ["package.json"],
    ),
    "a step that failed before": (scripts(lint="node check.js") | {"check.js": CHECK, "a.css": "a"}, {"b.js": ""}, []),
    "a linter in another folder": (
        scripts(lint="cd app && oxlint -D no-debugger") | {"app/a.js": ""},
        {"app/a.js": BAD},
        ["package.json"],
    ),
    "a script for the shell": (
        scripts(lint="oxlint | cat; node check.js") | {"check.js": CHECK, "a.css": ""},
        {"a.css": "a"},
        ["package.json"],
    ),
}


@pytest.mark.parametrize(("base", "change", "files"), LINT.values(), ids=LINT)
def test_lint_fails_what_the_projects_commands_fail(repo, base, change, files):
    install(repo, "oxlint")
    assert failing(judged(repo, base, change, "lint")) == (int(bool(files)), files)


def test_rules_that_read_imports_lint_a_files_importers_and_not_what_only_names_it(repo):
    install(repo, "oxlint")
    users = {"b.js": "import './a.js';\n", "build.js": "import fs from 'fs';\nfs.statSync('./a.js');\n"}
    base = scripts() | {".oxlintrc.json": '{"rules": {"import/no-cycle": "error"}}', "a.js": ""} | users
    (run,) = judged(repo, base, {"a.js": "export const a = 1;\n"}, "lint")["runs"]
    assert run["command"].endswith(" ./a.js ./b.js")


@pytest.mark.parametrize("step", ["node tidy.js --write", "ruff check --fix", "remark . -qfo", "git stash"])
def test_a_step_that_may_edit_files_is_named_and_not_run(repo, step):
    need("node")
    report = judged(repo, scripts(lint=step), {"a.js": ""}, "lint")
    assert (report.exit, report["runs"]) == (0, [])
    assert report["gates"][0]["reason"] == f"`{step}` in package.json is not run, as it may edit files"


def test_eslint_takes_the_files_that_its_settings_and_its_command_add(repo):
    install(repo, "eslint")
    rules = RULES.replace("{ rules", "{ files: ['**/*.{js,gs}', 'bin/cli'], rules")
    base = scripts(lint="eslint . bin/cli") | {"eslint.config.js": rules, "bin/cli": ""}
    assert failing(judged(repo, base, {"a.gs": BAD, "bin/cli": BAD, "b.md": BAD}, "lint")) == (1, ["a.gs", "bin/cli"])


def test_a_package_of_shared_settings_judges_its_users_again(repo):
    install(repo, "eslint")
    (repo.root / "node_modules/rules").symlink_to("../libs/rules")
    base = {
        "package.json": package(workspaces=["libs/*"]),
        "libs/rules/package.json": package("rules", exports="./index.js"),
        "libs/rules/index.js": "export default [{}];\n",
        "libs/web/package.json": package("web", scripts={"lint": "eslint ."}, devDependencies={"rules": "*"}),
        "libs/web/eslint.config.js": "export { default } from 'rules';\n",
        "libs/web/a.js": BAD,
    }
    assert failing(judged(repo, base, {"libs/rules/index.js": RULES}, "lint")) == (1, ["libs/web/a.js"])


def test_a_missing_linter_stops_the_run_unless_a_hook_runs_it_and_hides_no_finding(repo):
    install(repo, "oxlint")
    base = scripts(lint="eslint . && oxlint -D no-debugger") | {"eslint.config.js": RULES}
    assert failing(judged(repo, base, {"a.js": BAD}, "lint")) == (2, [".", "a.js"])
    report = judged(repo, {".lintstagedrc": '{"*.js": "eslint"}'}, {"b.js": ""}, "lint")
    assert report.exit == 0 and "is left to the hook in .lintstagedrc" in report["gates"][0]["reason"]


TYPES = {
    "a config of its own": (
        scripts(typecheck="tsc -p tsconfig.test.json") | tsconfig("tsconfig.test.json", "src", "test"),
        {"test/a.ts": WRONG},
        ["test/a.ts"],
    ),
    "a file that it leaves out": (scripts() | ci("npx tsc --noEmit"), {"tools/a.ts": WRONG, "src/b.ts": ""}, []),
    "settings for an editor": (scripts() | ci("npx tape test.js"), {"src/b.ts": WRONG}, []),
    "its flags": (scripts(check="tsc --noUnusedParameters"), {"src/b.ts": "export function f(a: 1) {}"}, ["src/b.ts"]),
}


@pytest.mark.parametrize(("base", "change", "files"), TYPES.values(), ids=TYPES)
def test_types_fail_what_the_projects_commands_fail(repo, base, change, files):
    install(repo, "typescript")
    base |= tsconfig("tsconfig.json", "src") | {"src/a.ts": "export {};\n"}
    assert failing(judged(repo, base, change, "types")) == (int(bool(files)), files)


def test_an_old_error_that_names_an_installed_file_stays_old(repo):
    install(repo, "typescript")
    repo.write({"node_modules/bare/index.js": ""})
    base = scripts(check="tsc --noImplicitAny") | tsconfig("tsconfig.json", "src")
    base["src/a.ts"] = "import bare from 'bare';\n"
    report = judged(repo, base, {"src/b.ts": "export {};\n"}, "types")
    assert (report.exit, [each["status"] for each in report["findings"]]) == (0, ["existing"])


def test_tests_of_types_that_only_ci_runs_count(repo):
    need("node")
    repo.write({"node_modules/.bin/tsd": "#!/bin/sh\ngrep -q number index.d.ts\n"})
    (repo.root / "node_modules/.bin/tsd").chmod(0o755)
    manifest = package(scripts={"test": "node --test", "test:types": "tsd"}, devDependencies={"tsd": "*"})
    base = {"package.json": manifest, "a.test.js": "", "index.d.ts": "export const a: number;\n"}
    change = {"index.d.ts": "export const a: string;\n"}
    assert judged(repo, base | ci("npm test", "npm run test:types"), change, "tests").failed_gates == ["tests"]


MODULE = {"go.mod": "module example.com/a\n\ngo 1.21\n", "a.go": "package a\n"}
ASSIGNS = "package a\n\nfunc Old(a int) {\n\ta = a\n}\n"


def test_go_vet_takes_the_projects_tags_and_targets(repo):
    need("go")
    base = MODULE | {"Makefile": "vet:\n\tgo vet -tags extra ./b/...\n"}
    change = {"b/b.go": "package a\n", "b/c.go": "//go:build extra\n\n" + ASSIGNS, "a.go": ASSIGNS}
    assert failing(judged(repo, base, change, "lint")) == (1, ["b/c.go"])


def test_golangci_lint_starts_once_when_the_last_commit_saw_the_base(repo):
    need("golangci-lint")
    base = MODULE | ci("golangci-lint run --default none -E govet --fix")
    assert failing(judged(repo, base, {"a.go": ASSIGNS}, "lint")) == (1, ["a.go"])
    report = judged(repo, {}, {"b.go": "package a\n"}, "lint")
    assert (report.exit, len(report["findings"])) == (0, 1)
    assert sum(run["command"].startswith("golangci-lint") for run in report["runs"]) == 1


def test_golangci_lint_must_be_there_and_fit_its_settings(repo, tmp_path):
    need("golangci-lint")
    repo.commit(MODULE | {".golangci.yml": "linters:\n  enable: [govet]\n"})
    result = repo.sc("doctor")
    assert result.returncode == 1
    assert "golangci-lint 2 is installed, and cannot read .golangci.yml, which is for version 1" in result.stdout
    assert "go install github.com/golangci/golangci-lint/cmd/golangci-lint@v1" in result.stdout
    for name in ("go", "git"):
        (tmp_path / name).symlink_to(shutil.which(name))
    report = repo.analyze("--only", "lint", env={"PATH": str(tmp_path), "GOBIN": os.devnull})
    assert (report.exit, report["findings"][0]["message"]) == (2, "golangci-lint is not installed")


def test_a_golangci_lint_that_was_built_without_a_tag_is_known_by_its_flags(repo):
    need("go")
    repo.commit(MODULE | {".golangci.yml": 'version: "2"\n', ".gitignore": "bin/\n"})
    said = "golangci-lint has version v0.0.0-20250504181027-9cef090114fa built with go1.24.2"
    repo.write({"bin/golangci-lint": f'#!/bin/sh\n[ "$1" = run ] && echo --output.json.path || echo {said}\n'})
    (repo.root / "bin/golangci-lint").chmod(0o755)
    assert repo.sc("doctor").returncode == 0


def test_doctor_says_what_will_run_and_which_hooks_that_covers(repo):
    install(repo, "oxlint")
    hooks = {".lintstagedrc": '{"*.js": "oxlint", "*.md": "cspell"}'}
    repo.commit(scripts(lint="oxlint -D no-debugger --format unix src") | hooks | {"src/a.js": ""})
    lines = [" ".join(line.split()) for line in repo.sc("doctor").stdout.splitlines()]
    assert {"runs oxlint -D no-debugger src (from package.json)", "*.js: oxlint (in .lintstagedrc)"} <= set(lines)
    assert "cspell" not in "".join(lines)


def test_a_node_script_with_no_suffix_must_parse(repo):
    need("node")
    change = {
        "bin/broken": "#!/usr/bin/env node\r\nconst = 1;\r\n",
        "bin/sound": "#!/usr/bin/env node\nconsole.log(1);\n",
        "bin/typed": "#!/usr/bin/env ts-node\nconst rate: number = 1;\n",
    }
    assert failing(judged(repo, scripts() | {"a.js": ""}, change, "types")) == (1, ["bin/broken"])
