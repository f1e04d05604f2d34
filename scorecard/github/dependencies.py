"""The commands that install a project's dependencies, chosen by its lock files and manifests."""

import json
import os
import shutil
import sys
import tomllib
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from scorecard.base.errors import ScError
from scorecard.base.files import text_of
from scorecard.base.shapes import obj

# Extras and groups with these names hold what the gates run. Others may conflict, or be huge.
_FOR_CHECKS = ("dev", "test", "tests", "testing", "lint", "typing", "types")
_REQUIREMENTS = (
    "requirements.txt",
    *(form.format(name) for name in _FOR_CHECKS for form in (
        "requirements-{}.txt", "requirements_{}.txt", "{}-requirements.txt", "{}_requirements.txt",
        "requirements/{}.txt",
    )),
    "tests/requirements.txt",
)  # fmt: skip


class InstallCommand(NamedTuple):
    folder: Path
    argv: tuple[str, ...]
    env: Mapping[str, str] = {}
    npm_package: str = ""  # The one that holds its program.


def for_python(folder: Path, workspace: Path, venv: Path) -> list[InstallCommand]:
    """They make `venv`."""
    project = _manifest(folder / "pyproject.toml")
    words = _locked(folder, workspace, project) or _unlocked(folder, project)
    if not words:
        return []
    uv = shutil.which("uv", path=os.path.dirname(sys.executable)) or "uv"
    # A suite written for unittest is run by pytest too. A locked pytest stays as it is.
    steps = (["venv", "--clear", str(venv)], words, ["pip", "install", "pytest"])
    return [InstallCommand(folder, (uv, *step), activating(venv)) for step in steps]


def activating(venv: Path) -> dict[str, str]:
    return {"VIRTUAL_ENV": str(venv), "UV_PROJECT_ENVIRONMENT": str(venv)}


def _locked(folder: Path, workspace: Path, project: dict[str, Any]) -> list[str]:
    extras = _options("--extra", obj(project, "project", "optional-dependencies"))
    in_workspace = project and any(
        (above / "uv.lock").is_file() and "workspace" in obj(_manifest(above / "pyproject.toml"), "tool", "uv")
        for above in _upwards(folder, workspace)
    )
    if (folder / "uv.lock").is_file() or in_workspace:
        members = ["--all-packages"] if "workspace" in obj(project, "tool", "uv") else []
        return ["sync", "--frozen", *members, *extras, *_options("--group", obj(project, "dependency-groups"))]
    if (folder / "poetry.lock").is_file() or obj(project, "tool", "poetry", "dependencies"):
        named = [*obj(project, "project", "optional-dependencies"), *obj(project, "tool", "poetry", "extras")]
        groups = _options("--with", obj(project, "tool", "poetry", "group"))
        return ["tool", "run", "poetry", "install", "--no-interaction", *_options("--extras", named), *groups]
    plain = {
        "pdm.lock": ["tool", "run", "pdm", "sync"],
        "Pipfile.lock": ["tool", "run", "pipenv", "sync", "--dev"],
        "Pipfile": ["tool", "run", "pipenv", "install", "--dev", "--skip-lock"],
        "pylock.toml": ["pip", "install", "-r", "pylock.toml"],
    }
    return next((words for name, words in plain.items() if (folder / name).is_file()), [])


def _unlocked(folder: Path, project: dict[str, Any]) -> list[str]:
    words = [word for name in _REQUIREMENTS if (folder / name).is_file() for word in ("-r", name)]
    extras = obj(project, "project", "optional-dependencies")
    if "build-system" in project or (folder / "setup.py").is_file():
        # Only the build backend knows a setup.py's extras. uv just warns about those that it lacks.
        wanted = [name for name in _FOR_CHECKS if name in extras or not extras]
        words += ["-e", f".[{','.join(wanted)}]" if wanted else "."]
    elif extras or obj(project, "project").get("dependencies"):
        words += ["-r", "pyproject.toml", *_options("--extra", extras)]
    words += _options("--group", obj(project, "dependency-groups"))
    return ["pip", "install", *words] if words else []


def for_node(folder: Path, workspace: Path) -> list[InstallCommand]:
    if not (folder / "package.json").is_file():
        return []
    for above in _upwards(folder, workspace):  # A workspace keeps one lock file, at its top.
        if (above / "pnpm-lock.yaml").is_file():
            return [InstallCommand(above, ("pnpm", "install", "--frozen-lockfile"), npm_package="pnpm@10")]
        if (above / "bun.lock").is_file() or (above / "bun.lockb").is_file():  # Bun can write a yarn.lock beside it.
            return [InstallCommand(above, ("bun", "install", "--frozen-lockfile"), npm_package="bun@1")]
        if (above / "yarn.lock").is_file():
            return [_yarn(above)]
        if (above / "package-lock.json").is_file() or (above / "npm-shrinkwrap.json").is_file():
            return [InstallCommand(above, ("npm", "ci", "--no-audit", "--no-fund"))]
    if _manifest(folder / "package.json").keys() & {"dependencies", "devDependencies", "workspaces"}:
        return [InstallCommand(folder, ("npm", "install", "--no-package-lock", "--no-audit", "--no-fund"))]
    return []


def for_php(folder: Path) -> list[InstallCommand]:
    """Without Composer there is no PHP either, and the gate says so."""
    wanted = (folder / "composer.json").is_file() and shutil.which("composer")
    return [InstallCommand(folder, ("composer", "install", "--no-interaction", "--no-progress"))] if wanted else []


def _yarn(folder: Path) -> InstallCommand:
    """pnpm switches by itself to the version that package.json names. Yarn 2 and later need Corepack for that."""
    if b"\n__metadata:" in (folder / "yarn.lock").read_bytes():
        return InstallCommand(folder, ("yarn", "install", "--immutable"), npm_package="corepack@0.34")
    return InstallCommand(folder, ("yarn", "install", "--frozen-lockfile"), npm_package="yarn@1")


def _upwards(folder: Path, workspace: Path) -> list[Path]:
    return [folder, *(above for above in folder.parents if above.is_relative_to(workspace))]


def _options(flag: str, names: Iterable[str]) -> list[str]:
    return [word for name in _FOR_CHECKS if name in names for word in (flag, name)]


def _manifest(path: Path) -> dict[str, Any]:
    if not path.is_file():
        return {}
    try:
        return obj((tomllib.loads if path.suffix == ".toml" else json.loads)(text_of(path.read_bytes())))
    except (ValueError, RecursionError) as error:
        raise ScError(f"{path.name} cannot be read: {error}", "Correct the file.") from None
