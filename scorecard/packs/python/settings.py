"""The settings that a Python project has for its tools."""

import re
from collections.abc import Iterator
from typing import Any

from scorecard.base.errors import ScError
from scorecard.base.files import text_of
from scorecard.base.paths import above, folder_of, join, name_of
from scorecard.base.shapes import obj
from scorecard.job import Job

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
_EXTENDS = re.compile(rb"""(?m)(?:^|[{,])[ \t]*"?extends?"?\s*[=:]\s*["']([^"'\n]+)""")


def is_settings(path: str, tool: str) -> bool:
    return name_of(path) in (*_SHARED, *_OWN_FILES[tool.replace("basedpyright", "pyright")])


def files(job: Job, tool: str, named: list[str]) -> list[str]:
    """The files that may hold its settings in and above the project, the `named` ones, and all that these extend."""
    ends = (*_SHARED, *_OWN_FILES[tool], *_OWN_FILES["pyright"])
    listed = job.tree.ending(*ends)
    near = (path for path in listed if path.startswith(job.prefix) or job.prefix.startswith(folder_of(path)))
    found = [*named, *(path for path in near if is_settings(path, tool))]
    for path in found:
        extended = (join(folder_of(path), text_of(each)) for each in _EXTENDS.findall(job.tree.get(path) or b""))
        found += [each for each in extended if each not in found]
    return found


def texts(job: Job, tool: str) -> Iterator[str]:
    """The tool's settings: its own files, and its sections of shared ones. Only ruff and pytest look upward."""
    return (text for _, text in _sections(job, tool))


def _sections(job: Job, tool: str) -> Iterator[tuple[str, str]]:
    for folder in above(f"{job.prefix}file") if tool in ("ruff", "pytest") else [job.prefix]:
        for name in (*_OWN_FILES[tool], *_SHARED):
            if text := _text(job, folder + name):
                yield from ((folder + name, each) for each in (_parts(text, tool) if name in _SHARED else [text]))
            elif folder + name in job.tree and name not in _SHARED:
                yield folder + name, ""


def _parts(text: str, tool: str) -> list[str]:
    pattern = rf"(?ms)^[ \t]*\[+\s*(?:tool[.:])?{tool}(?:\s*\]|[.-]).*?(?=^\[|\Z)"
    return re.findall(pattern, text) if tool in text else []  # Most tools are absent, and their patterns cost time.


def _text(job: Job, path: str) -> str:
    data = job.tree.get(path) or b""
    if b"\0" in data[:64]:
        raise ScError(f"{path} is not UTF-8, so no tool can read its settings", "Save it as UTF-8.")
    return text_of(data)


def source(job: Job, tool: str) -> str | None:
    """The file that the tool takes its settings from."""
    return next((path for path, _ in _sections(job, tool)), None)


def configures(job: Job, tool: str) -> bool:
    return source(job, tool) is not None


def values(job: Job, tool: str, named: list[str]) -> dict[str, Any]:
    """The keys of the file that a flag names, or else of the usual one, with `_` for `-`. A tool reports a bad file."""
    import configparser

    from scorecard.formats.documents import json_of, toml_of

    path = named[-1] if named else source(job, tool) or ""
    text = _text(job, path)
    if path.endswith((".toml", ".json")):
        document = toml_of(text) if path.endswith(".toml") else json_of(text, comments=True)
        top = obj(document, "tool", tool) if "tool" in obj(document) else obj(document)
        tables = [top, *(map(obj, top.values()) if tool == "pylint" else ())]
    else:
        parser = configparser.ConfigParser(interpolation=None, strict=False, allow_no_value=True)
        try:
            parser.read_string(text)
        except (configparser.Error, AttributeError):
            return {}
        is_whole = tool == "pylint" and name_of(path) not in _SHARED
        tables = [dict(table) for name, table in parser.items() if is_whole or name.partition(".")[0] == tool]
    return {key.replace("-", "_"): value for table in tables for key, value in table.items()}
