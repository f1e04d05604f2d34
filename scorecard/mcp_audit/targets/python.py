"""Servers that run on Python: a file, a project or a PyPI package."""

import re
import sys
from collections.abc import Sequence
from pathlib import Path

from scorecard.base.errors import ScError
from scorecard.base.files import text_of
from scorecard.base.shapes import obj, seq, string
from scorecard.mcp_audit.model import Json, Target
from scorecard.mcp_audit.targets import cache
from scorecard.mcp_audit.targets.manifests import parse_toml, project_of, read_manifest
from scorecard.mcp_audit.targets.venvs import BIN, canonical, install, interpreter, latest, site

_PACKAGE = re.compile(r"([A-Za-z0-9][\w.-]*)(\[[\w,.-]+\])?(?:(?:==|@)(\d[\w.!+-]*)|@latest)?", re.ASCII)
_INLINE = re.compile(r"(?m)^# /// script\r?\n((?:#(?: .*|\r?)\n)+?)# ///\r?$")
# What an installer's console script does, for a project that is not installed.
_LAUNCH = (
    "import pkgutil, sys; sys.path[:0] = sys.argv[1:3]; sys.argv = sys.argv[3:]; "
    "sys.exit(pkgutil.resolve_name(sys.argv[0])())"
)
_RUN_MODULE = (
    "import runpy, sys; sys.path.insert(0, sys.argv.pop(1)); runpy.run_module(sys.argv.pop(1), None, '__main__')"
)


def _project(folder: Path | None) -> Json:
    manifest = read_manifest(folder / "pyproject.toml") if folder else {}
    return obj(obj(manifest.get("tool")).get("poetry")) | obj(manifest.get("project"))


def from_file(path: Path) -> Target:
    folder = project_of(path, ["pyproject.toml", "setup.py", "requirements.txt"])
    project = _project(folder)
    inline = _INLINE.search(text_of(path.read_bytes()))
    if inline:
        metadata = parse_toml(re.sub(r"(?m)^# ?", "", inline[1]), path)
        python = interpreter(path.parent, list(map(string, seq(metadata.get("dependencies")))), {}, own=False)
    else:
        python = interpreter(folder or path.parent, _dependencies(folder, project), project)
    return _local(project, str(path), (python, str(path)), folder)._replace(cwd=folder or path.parent, source=path)


def from_folder(folder: Path, *, fetched: bool = False) -> Target:
    project = _project(folder)
    scripts = obj(project.get("scripts"))
    python = interpreter(folder, _dependencies(folder, project), project, own=not fetched)
    if scripts:
        entry = string(scripts[_choose(list(scripts), string(project.get("name")))]).partition("[")[0].strip()
        argv: tuple[str, ...] = (python, "-c", _LAUNCH, str(folder / "src"), str(folder), entry)
    else:
        argv = (python, *_plain_entry(folder, string(project.get("name"))))
    return _local(project, str(folder), argv, folder)


def _local(project: Json, path: str, argv: tuple[str, ...], folder: Path | None) -> Target:
    name, version = string(project.get("name")) or path, string(project.get("version"))
    return Target(name, version, argv, cwd=folder, package=folder, source=folder)


def _plain_entry(folder: Path, name: str) -> tuple[str, ...]:
    module = canonical(name).replace("-", "_")
    for base in (folder / "src", folder):
        if module and (base / module / "__main__.py").is_file():
            return "-c", _RUN_MODULE, str(base), module
    for script in ("server.py", "main.py", "__main__.py", "src/server.py"):
        if (folder / script).is_file():
            return (str(folder / script),)
    raise ScError(f"{folder} has no [project.scripts], server.py or main.py", "Give its file, or its command after --.")


def _choose(scripts: Sequence[str], name: str) -> str:
    """Of several commands, the one that is an MCP server."""
    with_mcp = [script for script in scripts if "mcp" in script.lower()]
    for group in (scripts, with_mcp, [s for s in with_mcp or scripts if canonical(s) == canonical(name)]):
        if len(group) == 1:
            return group[0]
    raise ScError(
        f"cannot tell which command of {name} is its server: it has {', '.join(scripts) or 'none'}",
        "Install it, and give its command after --.",
    )


def _dependencies(folder: Path | None, project: Json) -> list[str]:
    declared = project.get("dependencies")
    if isinstance(declared, dict):  # Poetry's constraints are in a syntax of its own.
        return [name + _poetry_range(version) for name, version in declared.items() if name != "python"]
    if declared is None and folder and (folder / "requirements.txt").is_file():
        lines = (
            line.split("#")[0].strip(" \\") for line in text_of((folder / "requirements.txt").read_bytes()).splitlines()
        )
        return [line for line in lines if line[:1].isalnum()]
    return [string(requirement) for requirement in seq(declared)]


def _poetry_range(constraint: object) -> str:
    if obj(constraint).keys() & {"path", "git", "url"}:
        return " @ file:elsewhere"
    version = string(obj(constraint).get("version", constraint))
    if caret := re.fullmatch(r"\^((?:0\.)*\d+)[\d.]*", version):
        return f">={version[1:]},=={caret[1]}.*"
    return f"=={version}" if version[:1].isdigit() else version if version[:1] in "<>=" else ""


def from_registry(spec: str) -> Target:
    match = _PACKAGE.fullmatch(spec)
    if not match or spec.endswith((".whl", ".zip", ".tar.gz")):
        raise ScError(f"`{spec}` is not a PyPI package's name", "Write pypi:NAME or pypi:NAME==VERSION.")
    name, version = canonical(match[1]), match[3] or latest(match[1])
    pinned = f"{name}{match[2] or ''}=={version}"
    venv = cache.installed(f"pypi {pinned} {sys.version}", lambda empty: install([pinned], empty))
    records = [path for path in site(venv).glob("*.dist-info/RECORD") if _owner(path) == name]
    scripts = [
        found
        for path in records
        for found in re.findall(rf"(?m)^(?:\.\./)+{BIN}/([^/,]+),", text_of(path.read_bytes()))
    ]
    return Target(name, version, (str(venv / BIN / _choose(scripts, name)),), cwd=venv, package=venv)


def _owner(record: Path) -> str:
    return canonical(record.parent.name.partition("-")[0])
