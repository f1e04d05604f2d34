"""Servers that run on Python: a file, a project or a PyPI package. Only wheels are installed: they run no script."""

import json
import os
import re
import shutil
import sys
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path

from scorecard.errors import ScError
from scorecard.files import text_of
from scorecard.mcp_audit import children
from scorecard.mcp_audit.model import Json, Target, obj, seq, string
from scorecard.mcp_audit.targets import cache
from scorecard.mcp_audit.targets.manifests import parse_toml, project_of, read_manifest

_PACKAGE = re.compile(r"([A-Za-z0-9][\w.-]*)(\[[\w,.-]+\])?(?:(?:==|@)(\d[\w.!+-]*)|@latest)?", re.ASCII)
_INLINE = re.compile(r"(?m)^# /// script\r?\n((?:#(?: .*|\r?)\n)+?)# ///\r?$")
_BIN, _EXE = ("Scripts", ".exe") if os.name == "nt" else ("bin", "")
# What an installer's console script does, for a project that is not installed.
_LAUNCH = (
    "import pkgutil, sys; sys.path[:0] = sys.argv[1:3]; sys.argv = sys.argv[3:]; "
    "sys.exit(pkgutil.resolve_name(sys.argv[0])())"
)


def _canonical(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower()


def _python_in(venv: Path) -> str:
    return str(venv / _BIN / f"python{_EXE}")


def _project(folder: Path | None) -> Json:
    manifest = read_manifest(folder / "pyproject.toml") if folder else {}
    return obj(obj(manifest.get("tool")).get("poetry")) | obj(manifest.get("project"))


def from_file(path: Path) -> Target:
    folder = project_of(path, ["pyproject.toml", "setup.py", "requirements.txt"])
    project = _project(folder)
    inline = _INLINE.search(text_of(path.read_bytes()))
    if inline:
        metadata = parse_toml(re.sub(r"(?m)^# ?", "", inline[1]), path)
        python = _interpreter(None, seq(metadata.get("dependencies")), {})
    else:
        python = _interpreter(folder or path.parent, _dependencies(folder, project), project)
    return _local(project, str(path), (python, str(path)), folder)._replace(cwd=folder or path.parent, source=path)


def from_folder(folder: Path, *, fetched: bool = False) -> Target:
    project = _project(folder)
    scripts = obj(project.get("scripts"))
    python = _interpreter(None if fetched else folder, _dependencies(folder, project), project)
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
    module = _canonical(name).replace("-", "_")
    for base in (folder / "src", folder):
        if module and (base / module / "__main__.py").is_file():
            run = "import runpy, sys; sys.path.insert(0, sys.argv.pop(1)); runpy.run_module(sys.argv.pop(1), None, '__main__')"  # noqa: E501
            return "-c", run, str(base), module
    for script in ("server.py", "main.py", "__main__.py", "src/server.py"):
        if (folder / script).is_file():
            return (str(folder / script),)
    raise ScError(f"{folder} has no [project.scripts], server.py or main.py", "Give its file, or its command after --.")


def _choose(scripts: Sequence[str], name: str) -> str:
    """Of several commands, the one that is an MCP server."""
    with_mcp = [script for script in scripts if "mcp" in script.lower()]
    for group in (scripts, with_mcp, [s for s in with_mcp or scripts if _canonical(s) == _canonical(name)]):
        if len(group) == 1:
            return group[0]
    raise ScError(
        f"cannot tell which command of {name} is its server: it has {', '.join(scripts) or 'none'}",
        "Install it, and give its command after --.",
    )


def _dependencies(folder: Path | None, project: Json) -> list[str]:
    declared = project.get("dependencies")
    if isinstance(declared, dict):  # Poetry's constraints are in a syntax of its own.
        return [name + _poetry_range(string(version)) for name, version in declared.items() if name != "python"]
    if declared is None and folder and (folder / "requirements.txt").is_file():
        lines = (
            line.split("#")[0].strip(" \\") for line in text_of((folder / "requirements.txt").read_bytes()).splitlines()
        )
        return [line for line in lines if line[:1].isalnum()]
    return [string(requirement) for requirement in seq(declared)]


def _poetry_range(version: str) -> str:
    if caret := re.fullmatch(r"\^((?:0\.)*\d+)[\d.]*", version):
        return f">={version[1:]},=={caret[1]}.*"
    return f"=={version}" if version[:1].isdigit() else version if version[:1] in "<>=" else ""


def _interpreter(folder: Path | None, requirements: Sequence[str], project: Json) -> str:
    """The project's own environment; else the active one, if it has what is needed; else one in the cache."""
    for venv in [folder / name for name in (".venv", "venv") if folder]:
        if (venv / "pyvenv.cfg").is_file():
            return _python_in(venv)
    active = Path(os.environ.get("VIRTUAL_ENV") or sys.prefix)
    if requirements:
        if _satisfies(active, requirements) and os.path.exists(_python_in(active)):
            return _python_in(active)
        key = json.dumps([sys.version, sorted(requirements), project.get("name"), project.get("version")], default=str)
        return _python_in(cache.installed(key, lambda venv: _install_for(project, requirements, venv)))
    if "VIRTUAL_ENV" in os.environ and os.path.exists(_python_in(active)):
        return _python_in(active)
    return sys.executable if find_spec("mcp") else shutil.which("python3") or sys.executable


def _site(venv: Path) -> Path:
    return next(venv.glob("lib/*/site-packages"), venv / "Lib" / "site-packages")


def _satisfies(venv: Path, requirements: Sequence[str]) -> bool:
    from packaging.requirements import InvalidRequirement, Requirement

    stems = (path.stem.partition("-") for path in _site(venv).glob("*.dist-info"))
    present = {_canonical(name): version for name, _, version in stems}
    try:
        needs = [need for need in map(Requirement, requirements) if not need.marker or need.marker.evaluate()]
    except InvalidRequirement as error:
        raise ScError(f"a dependency cannot be read: {error}", "Correct it, or make a .venv in the project.") from None
    if direct := [need.name for need in needs if need.url]:
        raise ScError(f"{direct[0]} comes from a URL, and may have to be built", "Make a .venv in the project.")
    return all(
        _canonical(need.name) in present and need.specifier.contains(present[_canonical(need.name)], prereleases=True)
        for need in needs
    )


def _installer() -> tuple[str, ...]:
    if uv := shutil.which("uv") or shutil.which("uv", path=os.path.dirname(sys.executable)):
        return uv, "pip"
    if find_spec("pip"):
        return sys.executable, "-I", "-m", "pip", "--disable-pip-version-check"
    raise ScError("neither uv nor pip is there to install with", "Install uv, or give the server's command after --.")


def _install(requirements: Sequence[str], venv: Path) -> None:
    doing, installer = f"install {', '.join(requirements)}", _installer()
    children.run([sys.executable, "-I", "-m", "venv", "--without-pip", str(venv)], venv, doing)
    into = ("--python", _python_in(venv))
    verb = ("install", *into, "--compile-bytecode") if installer[-1] == "pip" else (*into, "install")
    children.run([*installer, *verb, "--only-binary", ":all:", "--", *requirements], venv, doing)


def _install_for(project: Json, requirements: Sequence[str], venv: Path) -> None:
    _install(requirements, venv)
    # Servers ask importlib.metadata for their own version.
    name, version = _canonical(string(project.get("name"))), string(project.get("version")) or "0"
    if re.fullmatch(r"[a-z0-9-]+", name):
        info = _site(venv) / f"{name.replace('-', '_')}-0.dist-info"
        info.mkdir(exist_ok=True)
        (info / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n", encoding="utf-8")


def _latest(name: str) -> str:
    installer, doing = _installer(), f"find {name} on PyPI"
    flags = ("--quiet", "--no-deps", "--only-binary", ":all:")
    if installer[-1] == "pip":
        argv = [*installer, "compile", *flags, "--python", sys.executable, "--no-header", "--no-annotate", "-"]
        return (
            children.run([a for a in argv if a != "--quiet"], cache.root(), doing, stdin=name).split("==")[-1].strip()
        )
    argv = [*installer, "install", *flags, "--dry-run", "--ignore-installed", "--report", "-", name]
    return str(json.loads(children.run(argv, cache.root(), doing))["install"][0]["metadata"]["version"])


def from_registry(spec: str) -> Target:
    match = _PACKAGE.fullmatch(spec)
    if not match or spec.endswith((".whl", ".zip", ".tar.gz")):
        raise ScError(f"`{spec}` is not a PyPI package's name", "Write pypi:NAME or pypi:NAME==VERSION.")
    name, version = _canonical(match[1]), match[3] or _latest(match[1])
    pinned = f"{name}{match[2] or ''}=={version}"
    venv = cache.installed(f"pypi {pinned} {sys.version}", lambda empty: _install([pinned], empty))
    records = [path for path in _site(venv).glob("*.dist-info/RECORD") if _owner(path) == name]
    scripts = [
        found
        for path in records
        for found in re.findall(rf"(?m)^(?:\.\./)+{_BIN}/([^/,]+),", text_of(path.read_bytes()))
    ]
    return Target(name, version, (str(venv / _BIN / _choose(scripts, name)),), cwd=venv, package=venv)


def _owner(record: Path) -> str:
    return _canonical(record.parent.name.partition("-")[0])
