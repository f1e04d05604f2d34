"""What is read from hooks, pipelines, task runners and scripts."""

import random

import pytest

from scorecard.formats.commands import invocations, pipelines


def workflow(*steps, on="push", job=""):
    listed = "".join(f"      - {step}\n" for step in steps)
    return {".github/workflows/ci.yml": f"on: {on}\njobs:\n  check:\n{job}    steps:\n{listed}"}


def read(files):
    return invocations.found_in(files.get, "", [path for path in files if pipelines.at(path)])


def line(each):
    marks = [f"in {each.folder}" if each.folder else "", each.version, "may fail" if each.may_fail else ""]
    return " ".join(filter(None, [f"{each.origin}:", "|".join([each.program, *each.args]), *marks]))


TOX = """\
[vars]
all = pkg tests
[testenv]
commands = pytest -m "not slow" {posargs}
[testenv:types]
deps = mypy==1.8.0
changedir = {toxinidir}/lib
commands =
    - pylint pkg
    mypy {posargs:{[vars]all}}
"""
NOX = """\
PLACES = ["pkg", "noxfile.py"]
@nox.session
def lint(session):
    session.install("flake8==7.0.0")
    args = session.posargs or PLACES
    session.run("flake8", "--select", "E9", *args, str(extra))
"""
PRE_COMMIT = """\
exclude: ^docs/
repos:
  - repo: https://github.com/astral-sh/ruff-pre-commit
    rev: 0123abc  # frozen: v0.5.1
    hooks: [{id: ruff, args: [--select, "E, F"], files: ^(src|docs)/}]
  - repo: https://github.com/pre-commit/mirrors-mypy
    rev: v1.9.0
    hooks: [{id: mypy, stages: [manual]}]
"""
CASES = {
    "wrappers": (
        workflow(
            "run: uv run --frozen --group dev -p 3.12 python -Im mypy pkg",
            "run: uvx ruff@0.5.0 check .",
            "run: poetry run coverage run --source pkg -m pytest -x",
            "run: pipx run --spec flake8==6.1.0 flake8",
            "run: go run honnef.co/go/tools/cmd/staticcheck@v0.5.1 ./...",
            "run: npx --no-install eslint src",
        ),
        [
            *("ci: mypy|pkg", "ci: ruff|check|. 0.5.0", "ci: pytest|-x", "ci: flake8 6.1.0"),
            *("ci: staticcheck|./... 0.5.1", "ci: eslint|src"),
        ],
    ),
    "excused": (
        workflow("run: mypy a || true", "{run: mypy b, continue-on-error: true}", "run: mypy c || exit 1"),
        ["ci: mypy|a may fail", "ci: mypy|b may fail", "ci: mypy|c"],
    ),
    "a release": (workflow("run: mypy a", on="{push: {tags: ['v*']}}"), ["ci: mypy|a may fail"]),
    "folders": (
        workflow(
            "run: (cd a && mypy .); ruff check", "{run: mypy ., working-directory: b}", "run: uv run --directory c ty"
        ),
        ["ci: mypy|. in a/", "ci: ruff|check", "ci: mypy|. in b/", "ci: ty in c/"],
    ),
    "matrix and variables": (
        workflow(
            '{run: "mypy ${{ env.WHAT }} $WHAT", working-directory: "${{ matrix.at }}"}',
            job="    env: {WHAT: pkg}\n    strategy: {matrix: {at: [a, b]}}\n",
        ),
        ["ci: mypy|pkg|pkg in a/", "ci: mypy|pkg|pkg in b/"],
    ),
    "an action": (
        workflow("{uses: golangci/golangci-lint-action@v8, with: {version: v2.1, args: -E gosec}}"),
        ["ci: golangci-lint|-E|gosec 2.1"],
    ),
    "a script": (
        workflow("run: bash ci/check.sh --strict")
        | {"ci/check.sh": 'cd "$(dirname "$0")/../lib"\nA="x y"\n${PREFIX}bin/mypy $A "$@"\ntest -z "$(gofmt -l .)"'},
        ["ci: dirname|$0", "ci: mypy|x|y|--strict in lib/", "ci: gofmt|-l|. in lib/"],
    ),
    "make": (
        {
            "Makefile": "SRC = a # ours\nSRC += b\n.PHONY: lint\n"
            "lint:\n\tcd x && ruff check\n\t-@pylint a\n\tmypy $(SRC)\n"
        },
        ["task: ruff|check in x/", "task: pylint|a may fail", "task: mypy|a|b"],
    ),
    "just": ({"justfile": 'src := "pkg"\nlint *args:\n  mypy {{src}} {{ args }}\n'}, ["task: mypy|pkg"]),
    "tox": (
        {"tox.ini": TOX},
        [
            *("task: pytest|-m|not slow", "install: mypy 1.8.0"),
            *("task: pylint|pkg in lib/ may fail", "task: mypy|pkg|tests in lib/"),
        ],
    ),
    "tox in TOML": (
        {"tox.toml": '[env.a]\ncommands = [["pytest", "-k", "a b", {replace = "posargs", default = ["t"]}]]\n'},
        ["task: pytest|-k|a b|t"],
    ),
    "nox": ({"noxfile.py": NOX}, ["install: flake8 7.0.0", "task: flake8|--select|E9|pkg|noxfile.py|$UNKNOWN"]),
    "hatch": (
        workflow("run: hatch run +py=3.12 lint:all", "run: hatch run test:pytest -q")
        | {"pyproject.toml": '[tool.hatch.envs.lint.scripts]\ntyping = "mypy {args:src}"\nall = ["typing"]\n'},
        ["ci: mypy|src", "ci: pytest|-q", "task: mypy|src"],
    ),
    "pdm and poe": (
        {
            "pyproject.toml": '[tool.pdm.scripts]\na = {composite = ["mypy x"]}\n'
            '[tool.poe.tasks]\nb = {cmd = "ty check"}\n'
        },
        ["task: ty|check", "task: mypy|x"],
    ),
    "package scripts": (
        workflow("run: pnpm all", "run: npm run lint:js -- --quiet", "run: yarn tsc -b", "run: npm run lint:js -w a")
        | {"package.json": '{"scripts": {"all": "run-p lint:*", "lint:js": "eslint ."}}'},
        ["ci: eslint|.", "ci: eslint|.|--quiet", "ci: tsc|-b", "ci: npm|run|lint:js|-w|a", "task: eslint|."],
    ),
    "pre-commit": (
        {".pre-commit-config.yaml": PRE_COMMIT},
        ["hook: ruff|check|--select|E, F 0.5.1", "task: mypy|--ignore-missing-imports|--scripts-are-modules 1.9.0"],
    ),
    "prek": (
        {"prek.toml": '[[repos]]\nrepo = "local"\nhooks = [{id = "a", entry = "uv run mypy pkg"}]\n'},
        ["hook: mypy|pkg"],
    ),
    "other hooks": (
        {
            "lefthook.yml": "pre-commit:\n  commands:\n    a: {run: 'biome check {staged_files}', root: web}\n",
            "package.json": '{"lint-staged": {"*.ts": ["eslint --fix"]}}',
            ".husky/pre-push": "npx tsc",
        },
        ["hook: biome|check in web/", "hook: eslint|--fix", "ci: tsc"],
    ),
    "a cycle": ({"Makefile": "a: b\n\tmypy x\nb: a\n"}, ["task: mypy|x"]),
}


@pytest.mark.parametrize(("files", "expected"), CASES.values(), ids=CASES)
def test_commands_are_followed_to_their_programs(files, expected):
    assert list(dict.fromkeys(map(line, read(files)))) == expected


@pytest.mark.parametrize(
    ("files", "accepted"),
    [
        ({".pre-commit-config.yaml": PRE_COMMIT}, ["src/a.py", "src/b/c.ts"]),
        (workflow("run: find src/b docs -name '*' | sort | xargs -r wc2"), ["docs/a.py", "src/b/c.ts"]),
        ({"prek.toml": '[[repos]]\nhooks = [{id = "a", types_or = ["ts", "css"]}]'}, ["src/b/c.ts"]),
        (
            {"prek.toml": '[[repos]]\nhooks = [{id = "a", types = ["text"], exclude_types = ["python"]}]'},
            ["src/b/c.ts"],
        ),
        ({".lintstagedrc.json": '{"*.{ts,tsx}": "eslint"}'}, ["src/b/c.ts"]),
        ({".lintstagedrc": '"src/*.py": ruff check'}, ["src/a.py"]),
    ],
)
def test_a_hook_takes_only_the_files_that_its_filters_let_through(files, accepted):
    assert (
        list(
            filter(
                next(each for each in read(files) if each.takes_files).accepts,
                ["a.py", "docs/a.py", "src/a.py", "src/b/c.ts"],
            )
        )
        == accepted
    )


def test_damaged_files_are_read_without_an_error():
    chance, found = random.Random(7), 0
    for _ in range(40):
        for files, _ in CASES.values():
            path, text = chance.choice(list(files.items()))
            start = chance.randrange(len(text))
            noise = chance.choice(["", '"', "'", "(", ")", "$", "{", "\n", "\\", " -- ", "[", "\0", ": ", " cd "])
            found += len(read(files | {path: text[:start] + noise + text[start + chance.randrange(9) :]}))
    assert found > 500
