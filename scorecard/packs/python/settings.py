"""Which tools a Python project has settings for, and where their programs are."""

import os
import re
import shutil
from collections.abc import Iterator

from scorecard.base.errors import ScError
from scorecard.base.files import text_of
from scorecard.job import Job
from scorecard.packs.python.environment import Environment

_SHARED = ("pyproject.toml", "setup.cfg", "tox.ini")
_OWN_FILES = {
    "pytest": ("pytest.ini", ".pytest.ini", "pytest.toml", ".pytest.toml"),
    "mypy": ("mypy.ini", ".mypy.ini"),
    "pyright": ("pyrightconfig.json",),
    "basedpyright": (),
    "ty": ("ty.toml",),
    "pyrefly": ("pyrefly.toml",),
    "ruff": ("ruff.toml", ".ruff.toml"),
    "flake8": (".flake8",),
    "pylint": (".pylintrc", "pylintrc", ".pylintrc.toml", "pylintrc.toml"),
}


def is_settings(path: str, tool: str) -> bool:
    return path.rpartition("/")[2] in (*_SHARED, *_OWN_FILES[tool])


def texts(job: Job, tool: str) -> Iterator[str]:
    """The tool's settings: its own files, and its sections of shared ones. Only ruff and pytest look upward."""
    section = re.compile(rf"^[ \t]*\[+\s*(?:tool[.:])?{tool}(?:\s*\]|[.-]).*?(?=^\[|\Z)", re.MULTILINE | re.DOTALL)
    prefix = job.prefix
    while True:
        for name in (*_OWN_FILES[tool], *_SHARED):
            data = job.tree.get(prefix + name)
            if data is not None:
                text = _text(prefix + name, data)
                yield from section.findall(text) if name in _SHARED else [text]
        if not prefix or tool not in ("ruff", "pytest"):
            return
        prefix = parent(prefix)


def _text(path: str, data: bytes) -> str:
    if b"\0" in data[:64]:
        raise ScError(f"{path} is not UTF-8, so no tool can read its settings", "Save it as UTF-8.")
    return text_of(data)


def parent(prefix: str) -> str:
    return prefix[: prefix.rstrip("/").rfind("/") + 1]


def configures(job: Job, tool: str) -> bool:
    return next(texts(job, tool), None) is not None


def program(job: Job, python: Environment | None, tool: str) -> str | None:
    """The environment's own copy, else one on PATH."""
    folders = [os.path.dirname(python.python)] if python else []
    found = shutil.which(tool, path=os.pathsep.join([*folders, job.runner.env["PATH"]]))
    if found and "shims" in os.path.dirname(found).split(os.sep) and not (python and python.has(tool)):
        return None  # pyenv and asdf keep a shim for a tool that only another Python has.
    return found
