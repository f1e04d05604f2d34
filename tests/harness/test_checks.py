"""Each check's verdict on small trees. In `expected`, `+ID` must pass and `-ID` must fail."""

import json
import random

import pytest
from pytest import param

from tests.harness.trees import (
    COMPLETE,
    GUIDE,
    RULE,
    SCRIPT,
    SKILL,
    SUBAGENT,
    check,
    claude_hooks,
    graded,
    mcp,
    passed,
    token,
    workflow,
)  # fmt: skip

SETTINGS = ".claude/settings.json"
WORD = "".join(random.Random(3).choices("abcdefghjkmnpqrstuvwxyz23456789", k=14))
CODEX = ".codex/config.toml"
INLINE = '[[hooks.PreToolUse]]\n[[hooks.PreToolUse.hooks]]\ntype = "command"\ncommand = "./g.sh"\n'
PSALM = '{"require-dev": {"vimeo/psalm": "^6"}}'
DEV = '[dependency-groups]\ndev = ["mypy", "flake8>=7", "pytest"]\n'
BARE_LOCK = {"package-lock.json": '{"lockfileVersion": 3, "packages": {}}'}
TOOL_A = {"package.json": '{"devDependencies": {"a": "1"}}'}
NEEDS_B = '[project]\ndependencies = ["B_c>=1"]\n'
NPM_CI = {".gitlab-ci.yml": "a:\n  script: [npm ci]\n"}
STRAY_LOCK = {"package.json": "{}", "package-lock.json": '{"lockfileVersion": 3, "packages": {"": {}}}'}
NEEDS_A = {"package.json": '{"dependencies": {"a": "1"}}'}
NO_PACKAGES = '{"packages": [], "packages-dev": []}'
HOOKS_OFF = "[features]\nhooks = false\n"


def cursor_hooks(**events):
    return json.dumps({"version": 1, "hooks": {name: [{"command": command}] for name, command in events.items()}})


def rules(folder, ending, frontmatter):
    return {f"{folder}/{name}{ending}": f"---\n{frontmatter}\n---\nUse UTC.\n" for name in "ab"}


def hook(command, **files):
    return {SETTINGS: claude_hooks(PreToolUse=command), **files}


CONTEXT = [
    param({"AGENTS.md": "# Guide\n\nTODO\n<!-- later -->\n"}, "-CTX-01 -CTX-02", id="placeholder guide"),
    param({"AGENTS.md": "# A\n## B\n" + "Be careful.\n" * 30}, "-CTX-01 -CTX-02", id="one line repeated"),
    param({"AGENTS.md": "# A\n## B\n" + "".join(f"Line {n}\n" for n in range(30))}, "-CTX-02", id="numbered filler"),
    param({"AGENTS.md": "See CLAUDE.md.\n", "CLAUDE.md": GUIDE}, "+CTX-02", id="pointer to another guide"),
    param({"AGENTS.md": "Be brief.\n", "CLAUDE.md": GUIDE}, "+CTX-01 -CTX-02", id="no pointer"),
    param({"AGENTS.md": GUIDE.replace("#", "")}, "+CTX-02", id="no headings"),
    param({"AGENTS.md": "", "CLAUDE.md": GUIDE}, "+CTX-01 +CTX-02", id="empty first guide"),
    param({"CLAUDE.md": "@docs/guide.md\n", "docs/guide.md": GUIDE + "@../CLAUDE.md"}, "+CTX-02", id="import"),
    param({"AGENTS.md": GUIDE + "word " * 120_000}, "+CTX-01 -CTX-02", id="guide over the size limit"),
    param({".github/copilot-instructions.md": GUIDE}, "+CTX-01 +CTX-02 -CTX-03", id="Copilot guide"),
    param({".cursor/rules/api/money.mdc": RULE}, "+CTX-03 +CTX-04", id="rule in a subfolder"),
    param({".cursor/rules/a.mdc": "---\ndescription: x\n---\n"}, "-CTX-03 -CTX-04 -CTX-05 -CTX-06", id="no body"),
    param({".cursor/rules/a.mdc": "---\nglobs: **/*.ts\n---\nUse UTC.\n"}, "+CTX-04", id="globs that YAML refuses"),
    param(rules(".clinerules", ".md", "paths:\n  - src/**"), "+CTX-04", id="block list"),
    param(rules(".clinerules", ".md", "paths: []"), "-CTX-04", id="empty list"),
    param(rules(".github/instructions", ".instructions.md", 'applyTo: "**"'), "+CTX-04 -CTX-05", id="applyTo all"),
    param(rules(".cursor/rules", ".mdc", "alwaysApply: true\nglobs: []"), "-CTX-05", id="always, no globs"),
    param(rules(".windsurf/rules", ".md", "trigger: Always_On"), "+CTX-04 -CTX-05", id="Windsurf always on"),
    param({".claude/rules/a.md": "Use UTC.\n" * 500}, "+CTX-06", id="500 lines"),
    param({".claude/rules/a.md": "Use UTC.\n" * 501}, "-CTX-06", id="501 lines"),
    param({"tests/unit/AGENTS.md": "Mock the clock.\n"}, "+CTX-03", id="guide to the tests"),
    param({".claude/skills/a/AGENTS.md": GUIDE, "skills/b/x/AGENTS.md": GUIDE}, "-CTX-03", id="a skill's material"),
    param({"README.rst": "Billing\n=======\n\nInvoices.\n"}, "+CTX-07", id="README.rst"),
    param({".cursorrules": "Be brief.\n", ".cursor/rules/a.mdc": ""}, "-CTX-08", id="a stub excuses nothing"),
]
SKILLS = [
    param(
        {".claude/skills/build/SKILL.md": SKILL, ".claude/commands/dist/go.md": "Go.\n"}, "+SKL-01 +SKL-03", id="build"
    ),
    param({".claude/skills/a/SKILL.md": SKILL.removesuffix("Tag it.\n")}, "-SKL-01 -SKL-02 -SKL-04", id="no body"),
    param({".codex/skills/a/SKILL.md": SKILL.replace("description: ", "description:\n  ")}, "+SKL-04", id="continued"),
    param(
        {".github/skills/a/SKILL.md": SKILL, ".github/prompts/a.prompt.md": "Go.\n"}, "+SKL-01 +SKL-03", id="Copilot"
    ),
    param({".claude/agents/a.md": SUBAGENT, ".claude/agents/README.md": "Ours.\n"}, "+AGT-02", id="README"),
    param({".claude/agents/README.md": "Ours.\n"}, "-AGT-01", id="only a README"),
    param({".opencode/agents/a.md": "---\ndescription: Sorts.\n---\nSort.\n"}, "+AGT-02", id="OpenCode"),
    param({".claude/agents/a.md": "---\ndescription: Sorts.\n---\nSort.\n"}, "+AGT-01 -AGT-02", id="no name"),
    param({".codex/agents/a.toml": 'name="a"\ndescription="b"\ndeveloper_instructions="Sort."'}, "+AGT-02", id="Codex"),
    param({".cursor-plugin/plugin.json": "{}", "SKILL.md": SKILL, "rules/a.mdc": RULE}, "+SKL-01 +CTX-03", id="plugin"),
    param({".claude/skills/a/SKILL.md": SKILL, ".claude/skills/a/form/SKILL.md": "Fill.\n"}, "+SKL-02", id="template"),
    param({".claude/agents/a.md": SUBAGENT, ".claude/agents/notes/a.md": "Ours.\n"}, "+AGT-02", id="notes"),
    param({"skills/a/SKILL.md": SKILL}, "-SKL-01", id="no plugin manifest"),
]
HOOKS = [
    param({SETTINGS: '{"hooks": {"PreToolUse": []}}'}, "+HKS-01 -HKS-02 -HKS-03 -HKS-05", id="empty event"),
    param({SETTINGS: claude_hooks(PreToolUse="guard")[:-1] + ', "disableAllHooks": true}'}, "-HKS-03", id="disabled"),
    param({SETTINGS: '{"permissions": {}}'}, "-HKS-01", id="settings without hooks"),
    param({SETTINGS: "\ufeff" + claude_hooks(Stop="make lint")}, "+HKS-01 +HKS-04", id="BOM"),
    param(hook("guard") | {".cursor/hooks.json": cursor_hooks(afterFileEdit="fmt")}, "+HKS-03 +HKS-04", id="two tools"),
    param(hook("guard") | {"a/" + SETTINGS: claude_hooks(Stop="a", Setup="b")}, "+HKS-03 -HKS-04", id="nested"),
    param(hook("true"), "-HKS-01 -HKS-02 -HKS-03 -HKS-05", id="no-op"),
    param({SETTINGS: claude_hooks(PreToolUse="echo ok", Stop="make lint")}, "-HKS-03 +HKS-04", id="one no-op"),
    param({SETTINGS: claude_hooks(SessionStart="echo Use UTC")}, "+HKS-01", id="echo into the context"),
    param(hook("echo no >&2; exit 2"), "+HKS-03", id="echo that blocks"),
    param(hook("sh g.sh", **{"g.sh": "#!/bin/sh\nexit 0\n"}), "-HKS-03 -HKS-05", id="idle script"),
    param(hook('"$CLAUDE_PROJECT_DIR"/gone.sh'), "-HKS-05", id="quoted variable"),
    param(hook('bash "$(git rev-parse --show-toplevel)/gone"'), "-HKS-05", id="git's top"),
    param(hook("python3 gone.py"), "-HKS-05", id="script at the root"),
    param(hook("bash -c 'cd tools && ./gone.sh'"), "-HKS-05", id="inner shell"),
    param(hook("cd tools && ./g.sh", **{"tools/g.sh": SCRIPT}), "+HKS-05", id="cd"),
    param(hook('"${CLAUDE_PROJECT_DIR}/my tools/g.sh"', **{"my tools/g.sh": SCRIPT}), "+HKS-05", id="space"),
    param(hook("pwsh .\\tools\\g.ps1", **{"tools/g.ps1": "Test-Path x"}), "+HKS-05", id="backslashes"),
    param(hook("npx @scope/pkg src/ origin/main 2>/dev/null >logs/out.json"), "+HKS-05", id="not scripts"),
    param(hook("node_modules/.bin/x ~/bin/y.sh $HOME/z.sh https://a.example/b.sh"), "+HKS-05", id="elsewhere"),
    param({".codex/hooks.json": claude_hooks(PreToolUse="a", Stop="b")}, "+HKS-02 +HKS-03 +HKS-04", id="Codex"),
    param(
        {".github/hooks/a.json": '{"version": 1, "hooks": {"preToolUse": [{"type": "command", "bash": "./g.sh"}]}}'},
        "+HKS-02 +HKS-03 -HKS-05",
        id="Copilot",
    ),
    param({SETTINGS: '{"hooks": {"Stop": [{"hooks": [{"type": "http"}]}]}}'}, "-HKS-02 -HKS-04", id="no url"),
    param({CODEX: INLINE + "[hooks.state.a]\n"}, "+HKS-01 +HKS-02 +HKS-03 -HKS-05", id="inline in Codex's config"),
    param({CODEX: INLINE, ".codex/hooks.json": claude_hooks(Stop="b")}, "+HKS-03 +HKS-04", id="both Codex files"),
    param({CODEX: HOOKS_OFF, ".codex/hooks.json": claude_hooks(PreToolUse="a")}, "-HKS-03", id="Codex's hooks off"),
    param({CODEX: 'model = "a"\n[hooks.state.a]\n'}, "-HKS-01", id="Codex without hooks"),
]
SENSORS = [
    param(
        {"backend/pyproject.toml": "[tool.pytest]\n[tool.ruff]\n[tool.mypy]\n"}, "+SNS-01 +SNS-02 +SNS-03", id="nested"
    ),
    param({"pyproject.toml": "# [tool.ruff]\n[tool.typos]\n"}, "-SNS-02 -SNS-03", id="comment"),
    param({"ruff.toml": "line-length = 100\n"}, "+SNS-02 +SNS-04", id="ruff.toml"),
    param({"build.gradle.kts": "plugins { java }\n"}, "+SNS-01 +SNS-03 -SNS-02", id="Gradle"),
    param({"tests/A.Tests/A.Tests.csproj": '<PackageReference Include="xunit"/>'}, "+SNS-01 +SNS-03", id=".NET"),
    param({"Gemfile": "gem 'rspec'\n", "spec/a_spec.rb": "it {}\n"}, "+SNS-01 +SNS-05", id="RSpec"),
    param({"bin/rails": "run\n", "test/models/a_test.rb": "class A; end\n"}, "+SNS-01 +SNS-05", id="Rails"),
    param({"api/Gemfile": "gem 'rails'\n", "api/test/a_test.rb": "class A; end\n"}, "+SNS-01", id="nested Rails"),
    param({"Cargo.toml": "[package]\n", "a.rs": "mod t { #[test] fn a() {} }\n"}, "+SNS-05", id="one-line Rust"),
    param({"Cargo.toml": "[package]\n", "src/lib.rs": "#[test]\nfn a() {}\n"}, "+SNS-01 +SNS-05", id="inline Rust"),
    param({"Cargo.toml": "[package]\n", "src/lib.rs": "fn a() {}\n"}, "-SNS-01 -SNS-05", id="Rust, no tests"),
    param({"package.json": '{"scripts": {"test": "echo ok"}}'}, "-SNS-01", id="echo script"),
    param({"package.json": '{"prettier": {}, "devDependencies": {"ava": "6"}}'}, "+SNS-01 +SNS-04", id="package.json"),
    param({"src/Test.php": "<?php\nclass Test { function run() {} }\n"}, "-SNS-05", id="a class called Test"),
    param({"src/SpeedTest.java": "class SpeedTest {}\n", "tests/compose.yml": "a: 1\n"}, "-SNS-05", id="no test in it"),
    param({"tests/bootstrap.php": "<?php\nrequire 'autoload.php';\n"}, "-SNS-05", id="only a bootstrap"),
    param({"src/ATest.php": "<?php\nclass ATest extends TestCase {}\n"}, "+SNS-05", id="PHPUnit"),
    param({"app/Test.php": "<?php\nclass Test { function testLink() {} }\n"}, "-SNS-05", id="it tests a link"),
    param({"src/SpeedTest.php": "<?php\nclass SpeedTest extends AbstractTest {}\n"}, "-SNS-05", id="a product's base"),
    param({"tests/ATest.php": "<?php\nclass ATest extends Base { function testA() {} }\n"}, "+SNS-05", id="own base"),
    param({"ATest.php": "<?php\nclass A { function testA() { $this->assertTrue(a()); } }\n"}, "+SNS-05", id="asserts"),
    param({"composer.json": PSALM, ".gitlab-ci.yml": "a:\n  script:\n  - echo psalm\n"}, "-SNS-03", id="only printed"),
    param({"composer.json": PSALM, "Makefile": "a:\n\t@rm -rf .cache/psalm\n"}, "-SNS-03", id="only cleaned"),
    param({"composer.json": PSALM, "lint.sh": "echo src | xargs psalm\n"}, "+SNS-03", id="after a pipe"),
    param(
        {"pyproject.toml": DEV, "tox.ini": "[testenv]\ndeps =\n    mypy==1\n    flake8\ncommands =\n    flake8\n"},
        "+SNS-02 -SNS-03",
        id="tox installs two and runs one",
    ),
    param({"Gemfile": 'gem "sorbet"\n'}, "-SNS-03", id="idle Sorbet"),
    param({"Gemfile": 'gem "sorbet"\n', "sorbet/config": "--dir=.\n"}, "+SNS-03", id="Sorbet"),
    param({"composer.json": '{"require-dev": {"rector/rector": "2"}}'}, "-SNS-02", id="idle Rector"),
    param({"composer.json": '{"require-dev": {"phpstan/phpstan": "2"}}'}, "-SNS-02 -SNS-03", id="idle PHPStan"),
    param({"phpstan.neon": "parameters: {level: 5}"}, "+SNS-02 +SNS-03", id="PHPStan"),
    param({"build.gradle": "compileOnly 'com.github.spotbugs:spotbugs-annotations:4'"}, "-SNS-02", id="annotations"),
    param({"build.gradle": "id 'io.gitlab.arturbosch.detekt' apply false"}, "-SNS-02", id="a plugin not applied"),
    param({"build.gradle": "plugins { id 'checkstyle' }"}, "+SNS-02", id="a Gradle plugin"),
    param({"pom.xml": "<plugin>maven-checkstyle-plugin</plugin><executions>"}, "-SNS-02", id="idle Maven plugin"),
    param({"pom.xml": "<plugin>spotbugs-maven-plugin\n<executions></plugin>"}, "+SNS-02", id="a Maven plugin"),
    param({"pom.xml": "<project/>", "Makefile": "a:\n\tmvn checkstyle:check\n"}, "+SNS-02", id="a Maven goal"),
    param({"Gemfile": 'gem "sorbet-runtime"\n'}, "-SNS-03", id="Sorbet's runtime checks nothing"),
    param({"ATests.cs": "class ATests { [Fact] void Adds() {} }\n"}, "+SNS-05", id="xUnit"),
    param({"composer.json": PSALM}, "-SNS-03", id="an analyser that never runs"),
    param({"composer.json": PSALM} | workflow("composer require vimeo/psalm"), "-SNS-03", id="only installed"),
    param({"composer.json": PSALM} | workflow("composer install && vendor/bin/psalm"), "+SNS-03", id="run in CI"),
    param({"composer.json": PSALM, "psalm.xml": "<psalm/>"}, "+SNS-03", id="an analyser with settings"),
    param({"package.json": '{"devDependencies": {"xo": "1"}}'}, "-SNS-02", id="a linter that never runs"),
    param(
        {"package.json": '{"devDependencies": {"xo": "1"}, "scripts": {"a": "xo"}}'}, "+SNS-02", id="run by a script"
    ),
    param({"package.json": '{"eslintConfig": {"root": true}}'}, "+SNS-02", id="settings in package.json"),
    param({"pyproject.toml": DEV}, "-SNS-02 -SNS-03 +SNS-01", id="Python's analysers never run"),
    param(
        {"pyproject.toml": DEV + '[tool.poe.tasks]\na = "mypy ."\n', "Makefile": "a:\n\tflake8\n"},
        "+SNS-02 +SNS-03",
        id="tasks",
    ),
    param({"A.csproj": "<Project/>"} | workflow("dotnet format --verify-no-changes"), "+SNS-04", id="dotnet format"),
    param({"A.csproj": "<Project/>"} | workflow("dotnet build"), "-SNS-04", id="no dotnet format"),
    param({"scripts/pre-commit.sh": SCRIPT}, "+CI-04", id="a tracked hook script"),
    param({"tools/git-hooks/pre-push": "make test\n"}, "+CI-04", id="a folder of hooks"),
    param({"scripts/pre-commit": SCRIPT, ".gitignore": "scripts/\n"}, "-CI-04", id="an ignored hook script"),
    param({"hooks/pre-commit": "#!/bin/sh\nexit 0\n", "src/pre-commit.js": "run()\n"}, "-CI-04", id="not hook scripts"),
    param(workflow("node --test"), "+SNS-01 +CI-02", id="node --test"),
    param({"tests/.gitkeep": "x", "tests/__init__.py": "x", "tests/test_a.py": "# later\n"}, "-SNS-05", id="no tests"),
    param({".pre-commit-config.yaml": "repos: [{repo: a, hooks: [{id: black}]}]"}, "+SNS-04 +CI-04", id="pinned hook"),
    param({".pre-commit-config.yaml": "repos: []\n", ".husky/pre-commit": "exit 0\n"}, "-CI-04", id="idle git hooks"),
    param(workflow({"uses": "actions/checkout@v4"}, "echo test lint"), "-CI-01 -CI-02 -CI-03", id="idle pipeline"),
    param({".github/workflows/a.yml": "a: " + "[" * 200_000}, "-CI-01", id="deep YAML"),
]
HYGIENE = [
    param({".gitignore": ".env\n", ".env.production": "A=1\n"}, "+HYG-02 -HYG-03", id="sibling"),
    param({".gitignore": ".envrc\n", ".env": "A=1\n"}, "-HYG-02 -HYG-03", id=".envrc"),
    param({".gitignore": ".env/\n", ".env": "A=1\n"}, "-HYG-02 -HYG-03", id="folder rule"),
    param({".gitignore": ".env\n", "a/.gitignore": "!.env\n", "a/.env": "A=1\n"}, "-HYG-03", id="taken back"),
    param({"a/.gitignore": "*.env\n", "a/.env": "A=1\n", ".env.example": "A=\n"}, "+HYG-03", id="nested rule"),
    param({"tests/fixtures/.env": "A=1\n"}, "+HYG-03", id="fixture"),
    param({"tests/fixtures/.env": f"A={token()}\n"}, "-HYG-03", id="fixture with a token"),
    param({".mcp.json": mcp(headers={"Authorization": f"Bearer {WORD}"})}, "-HYG-04 -HYG-08", id="bearer"),
    param({".mcp.json": mcp(args=[f"postgres://app:{WORD}@db/app"])}, "-HYG-04 -HYG-08", id="URL password"),
    param({".mcp.json": mcp(args=["--api-key", "plain"])}, "+HYG-04 -HYG-08", id="flag"),
    param({".mcp.json": mcp(env={"KEY": "${KEY:-plain}"})}, "-HYG-08", id="default value"),
    param({".mcp.json": mcp(env={"KEY": "${env:KEY}", "TOKEN": "${A:-}", "MAX_TOKENS": 9})}, "+HYG-08", id="variables"),
    param(
        {".mcp.json": mcp(url="postgres://app:${PW}@db", headers={"Authorization": "Bearer ${T}"})}, "+HYG-08", id="ok"
    ),
    param({".mcp.json": "{"}, "+HYG-04 -HYG-08", id="broken"),
    param({".mcp.json": '{"mcpServers": {}}'}, "-HYG-08", id="no server"),
    param({".vscode/mcp.json": '// ours\n{"servers": {"a": {"command": "a"},}}'}, "+HYG-08", id="comments"),
    param({".vscode/mcp.json": '{"servers": {"a": {"command": "a"}, // last\n}}'}, "+HYG-08", id="comma and comment"),
    param({".vscode/mcp.json": mcp(env={"A": token()})}, "-HYG-04", id="VS Code"),
    param({".codex/config.toml": '[mcp_servers.a]\nbearer_token_env_var = "T"\n'}, "+HYG-08", id="Codex"),
    param({"AGENTS.md": f"Use sk-{token()[4:26]}."}, "-HYG-06", id="short key"),
    param({".mcp.json": mcp(env={"A": f"sk_test_{token()[4:28]}"})}, "-HYG-04", id="test-mode key"),
    param({"AGENTS.md": "sk-learn-compatible-estimators-and-transformers sk-" + "x" * 24}, "+HYG-06", id="long words"),
    param({".cursorrules": token()}, "-HYG-06", id=".cursorrules"),
    param({".claude/settings.local.json": json.dumps({"env": {"A": token()}})}, "-HYG-06", id="local settings"),
    param({"AGENTS.md": "word " * 120_000 + token()}, "-HYG-06", id="over the size limit"),
    param({"AGENTS.md": "sk-learn-compatible-estimators ghp" + "_" + "x" * 36}, "+HYG-06", id="look-alikes"),
    param({"LICENSE-MIT": "MIT License\n", "go.mod": "module a\n"}, "+HYG-05 +HYG-07", id="Go without dependencies"),
    param({"license.py": "KEY = 1\n", "LICENSE": "\n"}, "-HYG-05", id="not a license"),
    param(STRAY_LOCK | {"composer.json": PSALM}, "-HYG-07", id="a lockfile of nothing stands for no other"),
    param(STRAY_LOCK | {"composer.json": PSALM, "composer.lock": "{}"}, "+HYG-07", id="beside a real one"),
    param({"pyproject.toml": "", "uv.lock": '[[package]]\nname = "a"\n'}, "-HYG-07", id="it locks only itself"),
    param({"package.json": "{}", "pnpm-lock.yaml": "packages: {a: {resolution: {}}}"}, "+HYG-07", id="a workspace"),
    param(STRAY_LOCK | NEEDS_A, "-HYG-07", id="npm locked nothing"),
    param(NEEDS_A | {"package-lock.json": '{"packages": {"": {}, "node_modules/a": {}}}'}, "+HYG-07", id="npm"),
    param(NEEDS_A | {"yarn.lock": "# yarn lockfile v1\r\n\r\n"}, "-HYG-07", id="Yarn locked nothing"),
    param(NEEDS_A | {"yarn.lock": '# yarn lockfile v1\n\na@1:\n  version "1"\n'}, "+HYG-07", id="Yarn"),
    param(NEEDS_A | {"pnpm-lock.yaml": "v: 9\n\nimporters:\n\n  .: {}\n"}, "-HYG-07", id="pnpm locked nothing"),
    param(NEEDS_A | BARE_LOCK | NPM_CI, "-HYG-07", id="a bare lockfile"),
    param(TOOL_A | BARE_LOCK, "-HYG-07", id="a bare lockfile, and only tools"),
    param(TOOL_A | BARE_LOCK | NPM_CI, "+HYG-07", id="npm ci vouches for it"),
    param({"composer.json": '{"require": {"a/b": "1"}}', "composer.lock": '{"packages": []}'}, "-HYG-07", id="bare"),
    param({"pyproject.toml": NEEDS_B, "uv.lock": "version = 1\n"}, "-HYG-07", id="uv locked nothing"),
    param({"pyproject.toml": NEEDS_B, "uv.lock": '[[package]]\nname = "b-c"\n'}, "+HYG-07", id="uv's spelling"),
    param({"Cargo.toml": '[dependencies]\nb = "1"\n', "Cargo.lock": "version = 4\n"}, "-HYG-07", id="Cargo"),
    param({"Gemfile": 'gem "rake"\n', "Gemfile.lock": "GEM\n  specs:\n"}, "-HYG-07", id="Bundler locked nothing"),
    param({"composer.json": PSALM, "composer.lock": NO_PACKAGES}, "-HYG-07", id="Composer locked nothing"),
    param({"requirements.txt": "flask==3.0.0\nrequests>=2\n"}, "-HYG-07", id="unpinned"),
    param({"requirements.txt": "-r base.txt\n", "base.txt": "a==1 \\\n  --hash=x\n"}, "+HYG-07", id="pinned"),
    param({"Cargo.toml": "[package]", "Cargo.lock": "a", ".gitignore": "*.lock"}, "-HYG-07", id="ignored lockfile"),
]


@pytest.mark.parametrize(("files", "expected"), [*CONTEXT, *SKILLS, *HOOKS, *SENSORS, *HYGIENE])
def test_verdicts(tmp_path, files, expected):
    report = graded(tmp_path, files)
    for word in expected.split():
        assert check(report, word[1:])["passed"] == (word[0] == "+"), check(report, word[1:])["evidence"]
    assert token() not in json.dumps(report)
    assert WORD not in json.dumps(report)


def test_a_project_with_nothing_to_lock_is_not_told_to(tmp_path):
    assert not check(graded(tmp_path, STRAY_LOCK), "HYG-07")["applicable"]


def test_a_complete_harness_earns_everything_however_it_is_saved(tmp_path):
    windows = {name: "\ufeff" + text.replace("\n", "\r\n") for name, text in COMPLETE.items()}
    for folder, files in (("plain", COMPLETE), ("mon dépôt", windows)):
        report = graded(tmp_path / folder, files)
        assert (report["level"]["index"], report["score"]["earned"], report["findings"]) == (4, 108, [])


@pytest.mark.parametrize("folder", ["tests/fixtures/app", "internal/testdata", "examples/app", "{{name}}", "dist"])
def test_fixtures_and_samples_earn_nothing(tmp_path, folder):
    files = {f"{folder}/{name}": text for name, text in COMPLETE.items() if name != "tests/test_bill.py"}
    if folder == "examples/app":
        del files["examples/app/AGENTS.md"]  # That one guides work on the example.
    assert passed(graded(tmp_path / "a", files)) == passed(graded(tmp_path / "b", {}))


def test_empty_files_earn_nothing(tmp_path):
    assert passed(graded(tmp_path / "a", dict.fromkeys(COMPLETE, "\n"))) <= passed(graded(tmp_path / "b", {}))


def test_damaged_files_never_crash(tmp_path):
    chance = random.Random(1)
    extra = {"Makefile": "test:\n\tpytest\n", "tox.ini": "[testenv]\ncommands = pytest\n", "package.json": "{}"}
    shapes = [
        "null",
        "[]",
        "[[1]]",
        '{"hooks": {"Stop": [{"hooks": [{"type": []}]}, 1]}}',
        '{"jobs": {"a": [1]}}',
        "\0'",
    ]
    for number in range(25):
        files = {}
        for name, text in (COMPLETE | extra | workflow("make test; tox; npm run a")).items():
            cut = chance.randrange(len(text))
            files[name] = chance.choice([text, text[:cut], text[cut:], chance.choice(shapes), chance.randbytes(40)])
        assert len(graded(tmp_path / str(number), files)["checks"]) == 36
