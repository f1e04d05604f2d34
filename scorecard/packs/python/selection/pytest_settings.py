"""The files that may hold pytest's settings, and the part of each that pytest reads."""

import configparser
import posixpath
import tomllib

from scorecard.base.files import text_of
from scorecard.job import Job
from scorecard.selection.inputs import digest

_NAMES = ("pyproject.toml", "setup.cfg", "tox.ini", "pytest.ini", ".pytest.ini", "pytest.toml", ".pytest.toml")


def is_settings(job: Job, path: str) -> bool:
    folder, name = posixpath.split(path)
    return name in _NAMES and job.prefix.startswith(f"{folder}/".lstrip("/"))


def fingerprints(job: Job) -> dict[str, str]:
    return {path: digest(text) for path, text in sections(job).items()}


def sections(job: Job) -> dict[str, str]:
    """By file. Even one with no section for pytest may decide its root folder."""
    folders = [job.prefix[:end] for end in range(len(job.prefix) + 1) if f"/{job.prefix}"[end] == "/"]
    paths = (folder + name for folder in folders for name in _NAMES)
    return {path: _read_by_pytest(path, job.tree.get(path) or b"") for path in paths if path in job.tree}


def _read_by_pytest(path: str, data: bytes) -> str:
    """All of a file that cannot be parsed, since pytest may refuse it."""
    text, name = text_of(data), posixpath.basename(path)
    try:
        if name == "pyproject.toml":
            return repr(tomllib.loads(text).get("tool", {}).get("pytest"))
        if name in ("tox.ini", "setup.cfg"):
            parser = configparser.RawConfigParser()
            parser.read_string(text)
            return repr([parser.items(each) for each in ("pytest", "tool:pytest") if each in parser])
    except (tomllib.TOMLDecodeError, configparser.Error, AttributeError, RecursionError):
        pass
    return text
