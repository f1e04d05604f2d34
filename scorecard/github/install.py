"""The Action's `install` input."""

import os
import tempfile
import zlib
from contextlib import ExitStack, closing, suppress
from pathlib import Path

from scorecard.base.errors import ScError
from scorecard.base.model import Step
from scorecard.engine.analyze import Request, open_job
from scorecard.engine.discover import discover
from scorecard.engine.findings import without_secrets
from scorecard.github import dependencies, workflow
from scorecard.github.dependencies import InstallCommand
from scorecard.job.runner import Runner, crashed

_BUDGET_SECONDS = 1800
_OWN_VENV = ".sc/venv"
_FIX = "Set the input `install` to the command that installs this project, or to `none`."
_UNATTENDED = {"COREPACK_ENABLE_AUTO_PIN": "0", "COREPACK_ENABLE_DOWNLOAD_PROMPT": "0", "PDM_IGNORE_SAVED_PYTHON": "1"}


def install(choice: str, request: Request, workspace: Path) -> None:
    """`choice` is auto, none or a shell command."""
    if choice.lower() in ("none", "false"):
        return
    if choice.lower() in ("auto", "true"):
        commands = automatic(request, workspace)
    else:
        commands = [InstallCommand(Path(request.path).resolve(), ("bash", "-eo", "pipefail", "-c", choice))]
    if not commands:
        return
    workflow.command("group", "Install the project's dependencies")
    try:
        with closing(Runner(_BUDGET_SECONDS)) as runner:
            for command in commands:
                _run(runner, command)
    finally:
        workflow.command("endgroup")


def automatic(request: Request, workspace: Path) -> list[InstallCommand]:
    """For the analyzed folder, and for each project below it. Sets the variables that lead the gate there."""
    top, projects = Path(request.path).resolve(), _projects(request)

    def folders(pack: str) -> list[Path]:
        return list(dict.fromkeys([top, *(folder for name, folder in projects if name == pack)]))

    commands = _several_pythons(folders("python"), workspace) if folders("python")[1:] else _python(top, workspace)
    # The members of a workspace share one install.
    node = {each.folder: each for folder in folders("node") for each in dependencies.for_node(folder, workspace)}
    commands += [step for each in node.values() for step in _with_manager(each)]
    return commands + [each for folder in folders("php") for each in dependencies.for_php(folder)]


def _projects(request: Request) -> list[tuple[str, Path]]:
    """What stops the search will stop the gate too, which reports it."""
    with suppress(ScError), ExitStack() as stack:
        job = open_job(request, stack)
        return [(project.pack.name, project.job.home) for project in discover(job, job.config["pack"])]
    return []


def _several_pythons(folders: list[Path], workspace: Path) -> list[InstallCommand]:
    """Their pins may conflict. A relative name makes both uv and the gate look in each project's own folder."""
    os.environ["UV_PROJECT_ENVIRONMENT"] = _OWN_VENV
    return [each for folder in folders for each in dependencies.for_python(folder, workspace, folder / _OWN_VENV)]


def _python(folder: Path, workspace: Path) -> list[InstallCommand]:
    """Outside the workspace, whose own .venv belongs to the runner's Python. The path is the same on each run."""
    venv = _outside(f"project-{zlib.crc32(os.fsencode(os.path.relpath(folder, workspace))):x}")
    commands = dependencies.for_python(folder, workspace, venv)
    if commands:
        os.environ.update(dependencies.activating(venv))
        _put_on_path(venv / ("Scripts" if os.name == "nt" else "bin"))  # For the commands in analyzer.toml.
    return commands


def _with_manager(command: InstallCommand) -> list[InstallCommand]:
    """pnpm, Yarn or Bun stays on PATH, because the project's scripts call it."""
    if not command.npm_package:
        return [command]
    home = _outside(command.npm_package)
    programs = home / "node_modules" / ".bin"
    _put_on_path(programs)
    fetch = ("npm", "install", "--prefix", str(home), "--no-audit", "--no-fund", command.npm_package)
    return [InstallCommand(command.folder, fetch), command._replace(env={"PATH": os.environ["PATH"]})]


def _outside(name: str) -> Path:
    temporary = os.environ.get("RUNNER_TEMP", "")
    return Path(temporary if os.path.isdir(temporary) else tempfile.gettempdir(), f"scorecard-{name}")


def _put_on_path(folder: Path) -> None:
    os.environ["PATH"] = os.pathsep.join([str(folder), *os.get_exec_path()])


def _run(runner: Runner, command: InstallCommand) -> None:
    try:
        step = Step("install", command.argv, {**_UNATTENDED, **command.env})
        done = runner.start(step, command.folder).finish(alone=True)
    except ScError as error:
        raise ScError(f"the dependencies were not installed: {error.message}", _FIX) from None
    workflow.log(without_secrets(f"$ {done.command}\n{done.stdout[-100_000:]}{done.stderr[-100_000:]}", ()))
    if done.exit_code:
        raise ScError(f"the dependencies were not installed: {crashed(done).message}", _FIX)
