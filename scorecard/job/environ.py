"""The environment that a project's commands get."""

import os
import sys
from collections.abc import Iterable
from pathlib import Path

from scorecard.git.backend import REPOSITORY_VARIABLES

# A test that runs git with a hook's variables set would alter the user's repository.
_GIT = "GIT_CONFIG GIT_CONFIG_PARAMETERS GIT_CONFIG_COUNT GIT_EXEC_PATH GIT_EDITOR GIT_REFLOG_ACTION GIT_AUTHOR_DATE"
_CI = (
    "GITHUB_TOKEN GH_TOKEN GH_ENTERPRISE_TOKEN GITHUB_OUTPUT GITHUB_ENV GITHUB_PATH GITHUB_STATE GITHUB_STEP_SUMMARY "
    "GITLAB_TOKEN CI_JOB_TOKEN CI_BUILD_TOKEN CI_REGISTRY_PASSWORD CI_DEPLOY_PASSWORD CI_DEPENDENCY_PROXY_PASSWORD "
    "CI_REPOSITORY_URL SYSTEM_ACCESSTOKEN BUILDKITE_AGENT_ACCESS_TOKEN"
)
_REMOVED = {*REPOSITORY_VARIABLES, *_GIT.split(), *_CI.split()}
_REMOVED_PREFIXES = (
    "GITHEAD_",
    "ACTIONS_",
    "CI_JOB_JWT",
    "CIRCLE_OIDC_TOKEN",
    "PRE_COMMIT_",
    "PREK_",
    "SCORECARD_",
)


# These run a command only after an install, which would rewrite the user's environment, or point it at a copy.
_NO_INSTALL = {"npm_config_verify_deps_before_run": "false", "pnpm_config_verify_deps_before_run": "false"}
_NO_INSTALL_FROM_COPY = {"UV_NO_SYNC": "1", "PIXI_NO_INSTALL": "true"}


def withhold(names: Iterable[str]) -> None:
    """Keep these variables, which are meant for Scorecard, from every command that it starts from now on."""
    _REMOVED.update(names)


def in_copy(folder: Path) -> dict[str, str]:
    """What a command in a copy gets too. A project with no environment to share may still have one made."""
    places = (each / name for each in (folder, *folder.parents) for name in (".venv", ".pixi"))
    shares = "UV_PROJECT_ENVIRONMENT" in os.environ or any(map(Path.exists, places))
    return _NO_INSTALL_FROM_COPY if shares else {}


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
