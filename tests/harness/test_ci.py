"""What counts as running tests or a linter in CI."""

import json

import pytest

from tests.harness.trees import check, graded, workflow

TASKS = {
    "Makefile": "RUN = uv run\nall: check\n\ncheck: style unit\n\nstyle:\n\t@$(RUN) ruff check\n\n"
    "unit:\n\t$(RUN) pytest\n\ntest:\n\t@echo soon\n\nloop:\n\t$(MAKE) loop\n\nlint:\n\tpytest\n",
    "justfile": "verify: types\n    cargo build\n\ntypes:\n    mypy .\n",
    "web/package.json": json.dumps({"scripts": {"ci": "npm run a", "a": "vitest", "prea": "tsc", "test": "echo no"}}),
    "package.json": json.dumps({"scripts": {"test": "node run.js", "build": "vite build", "all:a": "eslint ."}}),
    "tox.ini": "[tox]\nenvlist = py3{11,12}\n[testenv]\ncommands =\n  pytest {posargs}\n[testenv:style]\n"
    "commands = flake8\n[testenv:docs]\ncommands = sphinx-build a b\n",
    "noxfile.py": 'def style(session):\n    session.install("pytest")\n    session.run("ruff", "check")\n',
    "Taskfile.yml": "tasks:\n  ci: {deps: [vet]}\n  vet: {cmds: [go vet ./...]}\n",
    "composer.json": json.dumps({"scripts": {"ci": ["@suite"], "suite": "@php vendor/bin/pest"}}),
    ".pre-commit-config.yaml": "repos:\n- repo: a\n  hooks: [{id: ruff}, {id: black}, "
    "{id: slow, entry: pytest, stages: [manual]}]\n",
    "ci/run.sh": "set -e\nbundle exec rspec\n",
    "ci/generate-test-files.sh": "python gen.py\n",
    ".github/actions/a/action.yml": "runs:\n  steps:\n    - run: go test ./...\n",
}
COMMANDS = {
    "": [
        "pip install pytest ruff", "uv tool install ruff", "npm i -D jest eslint", "test -f x", "echo test lint",
        "# pytest", "pytest --version", "NODE_ENV=test npm run build", "docker build -t test .", "mkdir test",
        "mvn -DskipTests package", "./gradlew build -x test", "cargo test --no-run", "make test", "make loop",
        "cd web && npm test", "tox -e docs", "tox -l", "pre-commit install", "pre-commit run black", "ruff format",
        "sh ci/generate-test-files.sh", "cat <<EOF\npytest\nEOF", "uv run --with pytest python a.py",
        "pnpm add -D vitest", "black tests", "npx playwright install", "poetry install --with test,lint",
        "twine upload -r test dist", "ls -l test/", "node deploy.js --stage test", "black test",
        "conda activate test", "conda env create -f test.yml", "kubectl apply -f test.yaml", "helm upgrade test chart",
        "python convert.py test.json", "npm run lint --if-present", "turbo type:tests", "turbo test:types",
        "command -v pytest", "go build ./test", "uv pip show ruff", "npm view jest", "./gradlew testClasses",
        "./gradlew assembleDebugAndroidTest", "go test -c -o a ./cmd", "ruff check --fix-only",
        {"run": "pytest", "if": "false"}, {"name": "lint and test", "uses": "a/b@v1"},
    ],
    "tests": [
        "python -m pytest", "CI=1 xvfb-run -a npx jest", "tox", "tox -e py312", 'tox -e "$ENV"', "bundle exec rspec",
        "./gradlew check", "mvn -B verify", "dotnet test", "npm test", "python manage.py test", "cargo nextest run",
        "make unit", "make lint", "composer ci", "./ci/run.sh", "bash -c 'go test ./...'", "pre-commit run slow",
        "pnpm --filter web test", "pnpm exec nx affected -t test", "docker compose run app pytest", "yarn jest",
        "pip install . && \\\n  pytest", "./gradlew :app:testDebugUnitTest", "cargo +nightly --locked test",
        "bin/rails db:test:prepare test", "npm run test:ci", "coverage run -m unittest", "scripts/run_tests.py",
        "pytest tests/sync", "go test ./internal/update", "poetry run pytest -k add", "cargo test sync", "sbt +test",
        "xvfb-run mvn install", "npm test --if-present", "cmake --build out --target test", "go test ./test",
        "docker build --target test .", "turbo build-and-test", "conda run -n test pytest",
        "docker run --rm -v a:b -e A img pytest -x", "python -m tox", {"uses": "./.github/actions/a"},
    ],
    "lint": [
        "go vet ./...", "uvx ty@0.0.1 check", "just verify", "just", "tox -e style", "nox -s style", "task ci",
        "pre-commit run --all-files", "uvx prek run", "run-s 'all:*'", "vendor/bin/phpstan", "cargo clippy",
        "${PREFIX}mypy a", "dotnet-format --check", "ruff check src/sync", "go vet ./test", "turbo lint:tests",
        "npm run lint:js", {"uses": "pre-commit/action@v3"}, {"uses": "golangci/golangci-lint-action@v6"},
    ],
    "tests lint": [
        "make", "make -j 4 check", "npm --prefix web run ci",
        {"run": "npm run ci", "working-directory": "web"},
    ],
}  # fmt: skip


def runs(report):
    return " ".join(goal for goal, name in (("tests", "CI-02"), ("lint", "CI-03")) if check(report, name)["passed"])


@pytest.mark.parametrize(
    ("command", "goals"), [(c, goals) for goals, group in COMMANDS.items() for c in group], ids=str
)
def test_commands(tmp_path, command, goals):
    assert runs(graded(tmp_path, TASKS | workflow(command))) == goals


@pytest.mark.parametrize(
    "files",
    [
        {".gitlab-ci.yml": ".a: &a [pytest]\nb:\n  script:\n    - *a\n    - !reference [.c, script]\n    - mypy .\n"},
        {".gitlab-ci.yml": "include:\n  - local: /ci/a.yml\n", "ci/a.yml": "a: {script: [pytest, mypy]}"},
        {"azure-pipelines.yml": "steps:\n- bash: mypy\n- task: DotNetCoreCLI@2\n  inputs: {command: test}\n"},
        {".circleci/config.yml": "jobs: {a: {steps: [{run: pytest}, {run: {name: a, command: mypy}}]}}"},
        {"bitbucket-pipelines.yml": "pipelines: {default: [{step: {script: [pytest], after-script: [mypy]}}]}"},
        {"cloudbuild/a.yaml": "steps: [{name: node, entrypoint: npm, args: [test]}, {name: a, script: mypy}]"},
        {".buildkite/pipeline.yml": "steps: [{commands: [pytest, mypy]}]"},
        {"Jenkinsfile": "stage('a') { sh '''\n  pytest\n'''\n bat(label: 'b', script: \"mypy\") }"},
        {
            ".forgejo/workflows/a.yml": "jobs:\n  a:\n    strategy: {matrix: {task: [lint, test]}}\n"
            "    steps:\n      - run: npm run ${{ matrix.task }}\n"
        },
        workflow("./gradlew build") | {"build.gradle": "plugins { id 'checkstyle' }"},
        {".github/workflows/gate.yml": "jobs: {a: {steps: [{uses: OWNER/scorecard/host@v1}]}}"},
        workflow("tox") | {"pyproject.toml": '[tool.tox.env_run_base]\ncommands = [["pytest"], ["mypy", "."]]\n'},
    ],
    ids=lambda files: next(iter(files)),
)
def test_ci_systems(tmp_path, files):
    assert runs(graded(tmp_path, files)) == "tests lint"


@pytest.mark.parametrize(
    ("job", "name", "goals"),
    [
        ("check", "lint", "lint"),
        ("check", "reusable-golangci-lint", "lint"),
        ("check", "static-analysis", "lint"),
        ("check", "pre-commit", "lint"),
        ("lint", "go", "lint"),
        ("check", "run-tests", "tests"),
        ("check", "lint-pr-title", ""),
        ("lint", "markdown", ""),
        ("check", "publish-test-report", ""),
        ("check", "release", ""),
    ],
)
def test_a_workflow_of_another_repository_is_taken_at_its_name(tmp_path, job, name, goals):
    jobs = {job: {"uses": f"team/shared/.github/workflows/{name}.yml@v1"}}
    assert runs(graded(tmp_path, {".github/workflows/ci.yml": json.dumps({"jobs": jobs})})) == goals


def test_evidence_shows_the_chain(tmp_path):
    evidence = check(graded(tmp_path, TASKS | workflow("make check")), "CI-02")["evidence"]
    assert evidence == ".github/workflows/ci.yml: `make check` → `make style unit` → `uv run pytest`"


def test_repeated_aliases_are_read_once(tmp_path):
    lines = ["a0: &a0 [make]", *(f"a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 9)}]" for n in range(1, 30))]
    assert runs(graded(tmp_path, {".gitlab-ci.yml": "\n".join([*lines, "job: {script: *a29}"])})) == ""
