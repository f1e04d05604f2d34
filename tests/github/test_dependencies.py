import os

import pytest

from scorecard.base.errors import ScError
from scorecard.engine.request import Request
from scorecard.github import dependencies, install

APP = '[project]\nname = "a"\ndependencies = ["six"]\n[project.optional-dependencies]\ntest = []\ngpu = []\n'
GROUPS = "[dependency-groups]\nlint = []\ndocs = []\n"


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"pyproject.toml": "[tool.ruff]\n"}, None),
        ({"pyproject.toml": APP + GROUPS, "uv.lock": ""}, "sync --frozen --extra test --group lint"),
        (
            {"pyproject.toml": APP, "../pyproject.toml": "[tool.uv.workspace]", "../uv.lock": ""},
            "sync --frozen --extra test",
        ),
        ({"pyproject.toml": APP, "../uv.lock": ""}, "pip install -r pyproject.toml --extra test"),
        ({"pyproject.toml": "\ufeff[build-system]\r\n" + APP + GROUPS}, "pip install -e .[test] --group lint"),
        (
            {"requirements.txt": "", "requirements/dev.txt": ""},
            "pip install -r requirements.txt -r requirements/dev.txt",
        ),
        (
            {"pyproject.toml": "[tool.poetry.group.test]", "poetry.lock": ""},
            "tool run poetry install --no-interaction --with test",
        ),
        ({"Pipfile": "", "Pipfile.lock": ""}, "tool run pipenv sync --dev"),
    ],
)
def test_python(repo, files, expected):
    repo.write({f"api/{name}": text for name, text in files.items()})
    commands = dependencies.for_python(repo.root / "api", repo.root, repo.root / "venv")
    assert (" ".join(commands[1].argv[1:]) if commands else None) == expected


@pytest.mark.parametrize(
    ("files", "folder", "expected"),
    [
        ({"web/package-lock.json": ""}, "web", "npm ci"),
        ({"pnpm-lock.yaml": ""}, "", "pnpm@10 pnpm install --frozen-lockfile"),
        ({"web/yarn.lock": "# yarn lockfile v1\n"}, "web", "yarn@1 yarn install --frozen-lockfile"),
        ({"web/yarn.lock": "#\r\n__metadata:\r\n"}, "web", "corepack@0.34 yarn install --immutable"),
        ({"bun.lock": "", "yarn.lock": ""}, "", "bun@1 bun install --frozen-lockfile"),
        ({}, "web", "npm install --no-package-lock"),
    ],
)
def test_node(repo, files, folder, expected):
    repo.write({"web/package.json": '{"devDependencies": {}}', **files})
    (command,) = dependencies.for_node(repo.root / "web", repo.root)
    assert command.folder == repo.root / folder and expected in " ".join((command.npm_package, *command.argv))


def test_a_broken_manifest_is_named(repo):
    repo.write({"pyproject.toml": "[project"})
    with pytest.raises(ScError, match=r"pyproject\.toml cannot be read"):
        dependencies.for_python(repo.root, repo.root, repo.root)


def test_each_project_below_the_folder_gets_an_environment_of_its_own(repo, monkeypatch):
    monkeypatch.setattr(os, "environ", dict(os.environ))
    for folder in ("api", "jobs", "examples/demo"):
        repo.commit({f"{folder}/pyproject.toml": APP, f"{folder}/a.py": "", f"{folder}/tests/test_a.py": ""})
    commands = install.automatic(Request(str(repo.root)), repo.root)
    made = {command.env["VIRTUAL_ENV"] for command in commands}
    assert made == {str(repo.root / name / os.environ["UV_PROJECT_ENVIRONMENT"]) for name in ("api", "jobs")}


def test_one_projects_environment_is_activated_for_the_users_commands(repo, monkeypatch):
    monkeypatch.setattr(os, "environ", dict(os.environ))
    repo.commit({"pyproject.toml": APP, "a.py": ""})
    venv = install.automatic(Request(str(repo.root)), repo.root)[0].argv[-1]
    assert os.environ["VIRTUAL_ENV"] == os.path.dirname(os.get_exec_path()[0]) == venv


def test_a_node_project_below_the_folder_keeps_its_package_manager_on_path(repo, monkeypatch):
    monkeypatch.setattr(os, "environ", dict(os.environ))
    repo.commit({"web/package.json": '{"scripts": {"test": "node --test"}}', "web/a.js": "", "web/pnpm-lock.yaml": ""})
    fetch, use = install.automatic(Request(str(repo.root)), repo.root)
    assert (fetch.argv[-1], use.argv[0], use.folder) == ("pnpm@10", "pnpm", repo.root / "web")
    assert os.get_exec_path()[0] == os.path.join(fetch.argv[3], "node_modules", ".bin")
