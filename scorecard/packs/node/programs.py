"""The programs that a Node project has installed."""

import json
import os
import shutil
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from scorecard.base.errors import ScError
from scorecard.base.model import Completed, Step
from scorecard.base.paths import above
from scorecard.job import Job
from scorecard.job.pack import Tool
from scorecard.packs.node import packages, scripts

BOOT = Path(__file__).with_name("boot")
INSTALL_NODE = "Install Node.js from https://nodejs.org, and put `node` on PATH."

_PACKAGE_OF = {"tsc": "typescript", "tsgo": "@typescript/native-preview", "biome": "@biomejs/biome"}
_QUIET = {
    "CI": "true",  # No watch mode, and no snapshot is written.
    # No package manager or package is fetched on the way.
    "COREPACK_ENABLE_NETWORK": "0",
    "COREPACK_ENABLE_AUTO_PIN": "0",
    "npm_config_yes": "false",
    "npm_config_update_notifier": "false",
    "npm_config_manage_package_manager_versions": "false",
    "NPM_CONFIG_MANAGE_PACKAGE_MANAGER_VERSIONS": "false",  # A script's own pnpm gets only this spelling.
    "npm_config_verify_deps_before_run": "false",
}


def search_path(job: Job, folder: str, root: Path) -> str:
    """As a package's scripts have it. Node also looks above the repository."""
    folders = [root / each for each in above(f"{folder}package.json")] + list(job.change.root.parents)
    bins = [path for each in folders if (path := each / "node_modules" / ".bin").is_dir()]
    return os.pathsep.join([*map(str, bins), job.runner.env["PATH"]])


def find(job: Job, folder: str, name: str) -> list[str] | None:
    """The command that starts a program of the package in `folder`."""
    if any((job.change.root / each / ".pnp.cjs").exists() for each in above(f"{folder}package.json")):
        if name == "node":
            return ["yarn", "node"]
        is_own = is_declared(job, folder, name, inherited=False)
        return ["yarn", "run", name] if is_own else ["yarn", "run", "--top-level", name]
    found = shutil.which(name, path=search_path(job, folder, job.side.checkout()))
    return [found] if found else [name] if job.runner.has(name) else None


def require(job: Job, folder: str, name: str) -> list[str]:
    found = find(job, folder, name)
    if found is None:
        raise ScError(f"{name} is not installed", remedy(job, folder, name))
    return found


def remedy(job: Job, folder: str, name: str) -> str:
    manager = packages.manager(job)
    if name in ("node", "npm"):
        return INSTALL_NODE
    if name == manager:
        return f"npm install --global {manager}"
    adds = "npm install --save-dev" if manager == "npm" else f"{manager} add -D"
    return f"{manager} install" if is_declared(job, folder, name) else f"{adds} {_PACKAGE_OF.get(name, name)}"


def is_declared(job: Job, folder: str, name: str, *, inherited: bool = True) -> bool:
    folders = above(f"{folder}package.json") if inherited else [folder]
    return any(_PACKAGE_OF.get(name, name) in packages.package_at(job, each).dependencies for each in folders)


def run(
    job: Job,
    engine: str,
    folder: str,
    argv: Sequence[str],
    env: Mapping[str, str] | None = None,
    redirect: Path = BOOT / "redirect.cjs",
) -> Completed:
    """Run a command in a package's folder. In a copy, Node loads `redirect` first."""
    root = job.side.checkout()
    variables = _QUIET | {"PATH": search_path(job, folder, root)} | dict(env or {})
    if root != job.change.root and not job.runner.image:
        preload = f"--require {json.dumps(str(redirect), ensure_ascii=False)}"
        options = f"{preload} {(job.runner.env | variables).get('NODE_OPTIONS', '')}".strip()
        variables |= {"NODE_OPTIONS": options, "SC_WORK_TREE": str(job.change.root), "SC_COPY": str(root)}
    step = Step(engine, tuple(argv), variables, remedy(job, folder, os.path.basename(argv[0])))
    done = job.runner.start(step, root / folder).finish()
    if done.exit_code == 127 or "Network access disabled by the environment" in done.stderr:
        said = "".join(done.stderr.strip().splitlines()[-1:])
        raise ScError(
            f"{done.command} needs a program that is not installed: {said}", f"{packages.manager(job)} install"
        )
    return done


def tools(job: Job) -> Iterator[Tool]:
    from scorecard.packs.node import compilers, lint
    from scorecard.packs.node.commands import TestCommands

    yield Tool("node", INSTALL_NODE)
    yield Tool(manager := packages.manager(job), remedy(job, job.prefix, manager), required=False)
    for package, listed in TestCommands(job).of.items():
        source = f"{package.folder}package.json" if scripts.has_test_script(package) else "its tests, hooks or CI"
        for command in listed:
            words = (manager, "test") if command.kind == "script" else command.words
            runs = (f"{' '.join(words)}  (from {source})",)
            is_installed = command.kind in ("vitest", "jest")
            yield (
                compilers.tool(job, package.folder, command.kind, runs)
                if is_installed
                else Tool("node", INSTALL_NODE, runs=runs)
            )
    yield from compilers.tools(job)
    yield from lint.tools(job)
