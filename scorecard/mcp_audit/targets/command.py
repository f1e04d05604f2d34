"""A server given as a command line, in any language."""

import os
import shlex
import shutil
from collections.abc import Sequence
from pathlib import Path

from scorecard.base.shapes import obj
from scorecard.mcp_audit.model import Target
from scorecard.mcp_audit.targets.manifests import project_of, read_manifest

_SOURCES = (".js", ".mjs", ".cjs", ".ts", ".mts", ".py", ".go", ".jar", ".rb", ".php", ".sh")
_RUN_THE_PROJECT = ("cargo run", "go run .", "go run ./", "npm start", "npm run", "pnpm start", "yarn start", "node .")


def from_command(argv: Sequence[str], cwd: Path | None = None) -> Target:
    folder = cwd or Path.cwd()
    source = _source(argv, folder)
    return Target(shlex.join(argv), argv=tuple(argv), cwd=cwd, package=source and project_of(source), source=source)


def _source(argv: Sequence[str], folder: Path) -> Path | None:
    """The code that the command runs. The current project is never assumed: it may only be using the server."""
    for word in argv:
        if word.endswith(_SOURCES) and os.path.isfile(folder / word):
            return (folder / word).resolve()
    if "-m" in argv[:-1]:
        top = argv[argv.index("-m") + 1].partition(".")[0]
        places = (folder / "src" / top, folder / top, folder / f"{top}.py")
        return next((place for place in places if os.path.exists(place)), None)
    if any(f"{' '.join(argv)} ".startswith(start if start[-1] == "/" else f"{start} ") for start in _RUN_THE_PROJECT):
        return folder
    scripts = obj(obj(read_manifest(folder / "pyproject.toml").get("project")).get("scripts"))
    if any(os.path.basename(word) in scripts for word in argv[:3]):
        return folder
    return _program(argv[0], folder)


def _program(word: str, folder: Path) -> Path | None:
    """A link to a package's script, or a program built inside this project."""
    found = shutil.which(folder / word if os.path.dirname(word) else word)
    if not found or Path(word).stem in ("npx", "npm", "pnpm", "yarn", "tsx", "node", "uvx", "uv"):
        return None
    path = Path(found).resolve()
    built_here = path.is_relative_to(folder.resolve()) and not (path.parent.parent / "pyvenv.cfg").exists()
    return path if path.suffix in _SOURCES or built_here else None
