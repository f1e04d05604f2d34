"""The environment that a project's commands get."""

import os
import sys
from pathlib import Path

# What `git rev-parse --local-env-vars` lists. A test that runs git with these set would alter the user's repository.
_GIT = (
    "GIT_ALTERNATE_OBJECT_DIRECTORIES GIT_CONFIG GIT_CONFIG_PARAMETERS GIT_CONFIG_COUNT GIT_OBJECT_DIRECTORY GIT_DIR "
    "GIT_WORK_TREE GIT_IMPLICIT_WORK_TREE GIT_GRAFT_FILE GIT_INDEX_FILE GIT_NO_REPLACE_OBJECTS GIT_REPLACE_REF_BASE "
    "GIT_PREFIX GIT_INTERNAL_SUPER_PREFIX GIT_SHALLOW_FILE GIT_COMMON_DIR GIT_NAMESPACE GIT_EXEC_PATH GIT_EDITOR "
    "GIT_REFLOG_ACTION GIT_AUTHOR_DATE"
)
_CI = (
    "GITHUB_TOKEN GH_TOKEN GH_ENTERPRISE_TOKEN GITHUB_OUTPUT GITHUB_ENV GITHUB_PATH GITHUB_STATE GITHUB_STEP_SUMMARY "
    "GITLAB_TOKEN CI_JOB_TOKEN CI_BUILD_TOKEN CI_REGISTRY_PASSWORD CI_DEPLOY_PASSWORD CI_DEPENDENCY_PROXY_PASSWORD "
    "CI_REPOSITORY_URL SYSTEM_ACCESSTOKEN BUILDKITE_AGENT_ACCESS_TOKEN"
)
_REMOVED = frozenset(f"{_GIT} {_CI}".split())
_REMOVED_PREFIXES = (
    "GITHEAD_",
    "INPUT_",
    "ACTIONS_",
    "CI_JOB_JWT",
    "CIRCLE_OIDC_TOKEN",
    "PRE_COMMIT_",
    "PREK_",
    "SCORECARD_",
)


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
    return env


def _in_hook_environment() -> bool:
    """pre-commit builds `py_env-VERSION`, and prek `hooks/python-ID`; a `language: system` hook has neither."""
    prefix = Path(sys.prefix)
    built = prefix.name.startswith("py_env-") or (prefix.parent.name == "hooks" and prefix.name.startswith("python-"))
    return built and "PRE_COMMIT" in os.environ
