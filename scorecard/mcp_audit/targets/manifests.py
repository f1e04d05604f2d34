"""Reading the JSON and TOML files that describe a server."""

import json
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from scorecard.base.errors import ScError
from scorecard.base.files import text_of
from scorecard.base.shapes import obj
from scorecard.formats import jsonc
from scorecard.mcp_audit.model import Json

MAX_FILE = 32 * 2**20
MARKERS = (
    "package.json", "pyproject.toml", "setup.py", "go.mod", "Cargo.toml", "pom.xml", "build.gradle", "build.gradle.kts",
)  # fmt: skip


def _read(path: Path) -> str:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_FILE + 1)
    except OSError as error:
        raise ScError(f"cannot read {path}: {error.strerror}", "Check the path.") from None
    if len(data) > MAX_FILE:
        raise ScError(f"{path} is over {MAX_FILE >> 20} MiB", "Give a smaller file.")
    # PowerShell's `>` writes UTF-16.
    return text_of(data) if path.suffix == ".toml" else data.decode(json.detect_encoding(data), "replace")


def read_json(path: Path) -> Any:
    try:
        return json.loads(jsonc.as_json(_read(path)))
    except (ValueError, RecursionError) as error:
        raise ScError(f"{path} is not valid JSON: {error}", "Correct the file.") from None


def parse_toml(text: str, path: Path) -> Json:
    import tomllib

    try:
        return tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        raise ScError(f"{path} is not valid TOML: {error}", "Correct the file.") from None


def read_manifest(path: Path) -> Json:
    """Empty if the file is not there."""
    if not path.is_file():
        return {}
    return parse_toml(_read(path), path) if path.suffix == ".toml" else obj(read_json(path))


def project_of(path: Path, markers: Sequence[str] = MARKERS) -> Path | None:
    """The nearest folder with a manifest, within six levels and one repository."""
    for folder in [path, *path.parents][:7]:
        # A package.json that only sets "type", as dist/ folders have, marks no project.
        found = [name for name in markers if (folder / name).is_file()]
        if found and not (found == ["package.json"] and read_manifest(folder / found[0]).keys() == {"type"}):
            return folder
        if os.path.exists(folder / ".git") or folder.name in ("node_modules", "site-packages"):
            break
    return None
