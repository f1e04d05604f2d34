"""The environment that a project's commands get."""

import os
import re
import sys
from collections.abc import Iterable, Mapping
from pathlib import Path

from scorecard.git.backend import PATHSPEC_VARIABLES, REPOSITORY_VARIABLES

# A test that runs git with a hook's variables set would alter the user's repository.
_GIT = "GIT_CONFIG GIT_CONFIG_PARAMETERS GIT_CONFIG_COUNT GIT_EXEC_PATH GIT_EDITOR GIT_REFLOG_ACTION GIT_AUTHOR_DATE"
_CI = (
    "GITHUB_TOKEN GH_TOKEN GH_ENTERPRISE_TOKEN GITHUB_OUTPUT GITHUB_ENV GITHUB_PATH GITHUB_STATE GITHUB_STEP_SUMMARY "
    "GITLAB_TOKEN CI_JOB_TOKEN CI_BUILD_TOKEN CI_REGISTRY_PASSWORD CI_DEPLOY_PASSWORD CI_DEPENDENCY_PROXY_PASSWORD "
    "CI_REPOSITORY_URL SYSTEM_ACCESSTOKEN BUILDKITE_AGENT_ACCESS_TOKEN"
)
_REMOVED = {*REPOSITORY_VARIABLES, *PATHSPEC_VARIABLES, *_GIT.split(), *_CI.split()}
_REMOVED_PREFIXES = (
    "GITHEAD_",
    "ACTIONS_",
    "CI_JOB_JWT",
    "CIRCLE_OIDC_TOKEN",
    "PRE_COMMIT_",
    "PREK_",
    "SCORECARD_",
    "PYTEST_XDIST_WORKER",  # When a test starts us. The project's pytest would take itself for a worker.
)


# These run a command only after an install, which would rewrite the user's environment, or point it at a copy.
_NO_INSTALL = {"npm_config_verify_deps_before_run": "false", "pnpm_config_verify_deps_before_run": "false"}
_NO_INSTALL_FROM_COPY = {"UV_NO_SYNC": "1", "PIXI_NO_INSTALL": "true"}
# These name tools' homes, caches and environments, which CI often keeps inside the checkout.
_SHARED = re.compile(r"CACHE|HOME$|PREFIX|TE?MP|_ENV$|^(?:UV|CONDA|PIXI)_|^GO(?:PATH|ROOT|BIN)$", re.IGNORECASE)


def withhold(names: Iterable[str]) -> None:
    """Keep these variables, which are meant for Scorecard, from every command that it starts from now on."""
    _REMOVED.update(names)


def in_copy(inherited: Mapping[str, str], folder: Path, user: Path, copy: Path) -> dict[str, str]:
    """What changes for a command that runs in `folder`, in a copy of `user`."""
    env = {name: with_paths_moved(value, user, copy) for name, value in inherited.items() if not _SHARED.search(name)}
    places = (each / name for each in (folder, *folder.parents) for name in (".venv", ".pixi"))
    if "UV_PROJECT_ENVIRONMENT" in inherited or any(map(Path.exists, places)):  # Else one may still be made.
        env |= _NO_INSTALL_FROM_COPY
    return env


def with_paths_moved(text: str, user: Path, copy: Path) -> str:
    """Each path into the user's folder leads into the copy instead, unless it is that of an environment's programs."""

    def moved(found: re.Match[str]) -> str:
        is_installed = os.path.exists(os.path.join(os.path.dirname(found[0]), "pyvenv.cfg"))
        return found[0] if is_installed else f"{copy}{found[1] or ''}"

    return re.sub(rf"""(?<![\w.-]){re.escape(str(user))}([/\\][^\s:;,"']*)?(?![^\s:;,"'])""", moved, text)


def for_children() -> dict[str, str]:
    """Ours, without git's variables, CI tokens or the hook's own virtual environment."""
    env = {
        name: value
        for name, value in os.environ.items()
        if name not in _REMOVED and not name.startswith(_REMOVED_PREFIXES)
    }
    unwanted = {os.environ.get("GIT_EXEC_PATH")}
    if _in_hook_environment():
        scripts = os.path.join(env.pop("VIRTUAL_ENV", sys.prefix), "Scripts" if os.name == "nt" else "bin")
        unwanted |= {os.path.dirname(sys.executable), scripts}
    env["PATH"] = os.pathsep.join(part for part in os.get_exec_path() if part not in unwanted)
    return env | _NO_INSTALL


def _in_hook_environment() -> bool:
    """pre-commit builds `py_env-VERSION`, and prek `hooks/python-ID`; a `language: system` hook has neither."""
    prefix = Path(sys.prefix)
    built = prefix.name.startswith("py_env-") or (prefix.parent.name == "hooks" and prefix.name.startswith("python-"))
    return built and "PRE_COMMIT" in os.environ
