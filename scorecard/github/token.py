"""Keeping the workflow's token from the commands that an action starts."""

import os
import sys

from scorecard.github.workflow import get_input, input_names

_RUNNER = ("ACTIONS_RUNTIME_TOKEN", "ACTIONS_ID_TOKEN_REQUEST_TOKEN", "GITHUB_TOKEN", "GH_TOKEN")


def take_token(name: str = "token") -> str:
    """The input's value. It and the runner's own tokens leave this process's environment, under any name."""
    token = get_input(name)
    copies = [key for key, value in os.environ.items() if len(token) >= 8 and token in value]
    if any(key.startswith(("GIT_CONFIG_KEY_", "GIT_CONFIG_VALUE_")) for key in copies):
        copies.append("GIT_CONFIG_COUNT")  # Every git command would fail on the missing half of a pair.
    for key in {*input_names(name), *_RUNNER, *copies} & os.environ.keys():
        _wipe(key)
        del os.environ[key]
    return token


def _wipe(key: str) -> None:
    """Linux goes on showing an unset variable to child processes, in /proc/PID/environ."""
    if sys.platform != "linux":
        return
    import ctypes

    getenv = ctypes.CDLL(None).getenv
    getenv.restype = ctypes.c_void_p
    if address := getenv(os.fsencode(key)):
        ctypes.memset(address, 0, len(ctypes.string_at(address)))
