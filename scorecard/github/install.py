"""The Action's `install` input."""

import os
import tempfile
import zlib
from contextlib import closing
from pathlib import Path

from scorecard.engine.findings import without_secrets
from scorecard.engine.process import Runner, crashed
from scorecard.errors import ScError
from scorecard.github import dependencies, workflow
from scorecard.github.dependencies import Command
from scorecard.model import Step

_BUDGET_SECONDS = 1800
_FIX = "Set the input `install` to the command that installs this project, or to `none`."
_UNATTENDED = {"COREPACK_ENABLE_AUTO_PIN": "0", "COREPACK_ENABLE_DOWNLOAD_PROMPT": "0", "PDM_IGNORE_SAVED_PYTHON": "1"}


def install(choice: str, folder: Path, workspace: Path) -> None:
    """`choice` is auto, none or a shell command."""
    if choice.lower() in ("none", "false"):
        return
    if choice.lower() in ("auto", "true"):
        commands = [*_python(folder, workspace), *dependencies.for_node(folder, workspace)]
        commands += dependencies.for_php(folder)
    else:
        commands = [Command(folder, ("bash", "-eo", "pipefail", "-c", choice))]
    if not commands:
        return
    workflow.command("group", "Install the project's dependencies")
    try:
        with closing(Runner(_BUDGET_SECONDS)) as runner:
            for command in commands:
                _run(runner, command)
    finally:
        workflow.command("endgroup")


def _python(folder: Path, workspace: Path) -> list[Command]:
    """Outside the workspace, whose own .venv belongs to the runner's Python. The path is the same on each run."""
    temporary = os.environ.get("RUNNER_TEMP", "")
    home = temporary if os.path.isdir(temporary) else tempfile.gettempdir()
    venv = Path(home, f"scorecard-project-{zlib.crc32(os.fsencode(os.path.relpath(folder, workspace))):x}")
    commands = dependencies.for_python(folder, workspace, venv)
    if commands:
        os.environ.update(VIRTUAL_ENV=str(venv), UV_PROJECT_ENVIRONMENT=str(venv))
    return commands


def _run(runner: Runner, command: Command) -> None:
    try:
        done = runner.start(Step("install", command.argv, _UNATTENDED), command.folder).finish(alone=True)
    except ScError as error:
        raise ScError(f"the dependencies were not installed: {error.message}", _FIX) from None
    workflow.log(without_secrets(f"$ {done.command}\n{done.stdout[-100_000:]}{done.stderr[-100_000:]}", ()))
    if done.exit_code:
        raise ScError(f"the dependencies were not installed: {crashed(done).message}", _FIX)
