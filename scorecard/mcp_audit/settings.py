"""Variables and headers that the user passes to a server. A message here never repeats a value."""

import os
import re
from collections.abc import Iterable

from scorecard.base.errors import ScError


def parse_env(items: Iterable[str]) -> dict[str, str]:
    env = {}
    for name, equals, value in (item.partition("=") for item in items):
        if not name or not (equals or name in os.environ):
            raise ScError("a variable for the server has no value", "Write NAME=VALUE, or the NAME of one that is set.")
        env[name] = value if equals else os.environ[name]
    return env


def parse_headers(items: Iterable[str]) -> dict[str, str]:
    headers = {}
    for item in items:
        match = re.fullmatch(r"([\w-]+):\s*([ -~]*)", item.strip(), re.ASCII)
        if not match:
            raise ScError("a header for the server cannot be read", "Write it as `Name: value`, in ASCII.")
        headers[match[1]] = match[2]
    return headers
