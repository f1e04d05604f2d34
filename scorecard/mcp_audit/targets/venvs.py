"""Python environments to run a server in. Only wheels are installed: they run no script."""

import json
import os
import re
import shutil
import sys
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path

from scorecard.base.errors import ScError
from scorecard.base.files import text_of
from scorecard.base.shapes import obj, string
from scorecard.mcp_audit import children
from scorecard.mcp_audit.model import Json
from scorecard.mcp_audit.targets import cache
from scorecard.mcp_audit.targets.manifests import read_manifest

BIN, _EXE = ("Scripts", ".exe") if os.name == "nt" else ("bin", "")
_OWN_VENV = "Make a .venv in the project, or give its command after --."


def canonical(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower()


def _python_in(venv: Path) -> str:
    return str(venv / BIN / f"python{_EXE}")


def site(venv: Path) -> Path:
    return next(venv.glob("lib/*/site-packages"), venv / "Lib" / "site-packages")


def interpreter(folder: Path, requirements: Sequence[str], project: Json, *, own: bool = True) -> str:
    """The project's own environment; else the active one, if it has what is needed; else one in the cache."""
    for venv in [folder / name for name in (".venv", "venv") if own]:
        if (venv / "pyvenv.cfg").is_file():
            return _python_in(venv)
    active = Path(os.environ.get("VIRTUAL_ENV") or sys.prefix)
    if requirements:
        if _satisfies(active, requirements) and os.path.exists(_python_in(active)):
            return _python_in(active)
        if _has_own_sources(folder) or any("@" in need.partition(";")[0] for need in requirements):
            raise ScError("some dependencies come from a path, a URL or an index of the project's own", _OWN_VENV)
        key = json.dumps([sys.version, sorted(requirements), project.get("name"), project.get("version")], default=str)
        return _python_in(cache.installed(key, lambda venv: _install_for(project, requirements, venv)))
    if "VIRTUAL_ENV" in os.environ and os.path.exists(_python_in(active)):
        return _python_in(active)
    return sys.executable if find_spec("mcp") else shutil.which("python3") or sys.executable


def _satisfies(venv: Path, requirements: Sequence[str]) -> bool:
    from packaging.requirements import InvalidRequirement, Requirement

    stems = (path.stem.partition("-") for path in site(venv).glob("*.dist-info"))
    present = {canonical(name): version for name, _, version in stems}
    try:
        needs = [need for need in map(Requirement, requirements) if not need.marker or need.marker.evaluate()]
    except InvalidRequirement as error:
        raise ScError(f"a dependency cannot be read: {error}", _OWN_VENV) from None
    return all(
        canonical(need.name) in present and need.specifier.contains(present[canonical(need.name)], prereleases=True)
        for need in needs
    )


def _has_own_sources(folder: Path) -> bool:
    """Whether dependencies come from elsewhere than PyPI, where the same name may be a stranger's package."""
    for above in [folder, *folder.parents][:4]:
        tools = obj(read_manifest(above / "pyproject.toml").get("tool"))
        uv = obj(tools.get("uv"))
        if (above == folder or "workspace" in uv) and uv.keys() & {"sources", "index", "index-url", "extra-index-url"}:
            return True
        if above == folder and any("source" in obj(tools.get(name)) for name in ("poetry", "pdm")):
            return True
    listed = folder / "requirements.txt"
    return listed.is_file() and bool(re.search(r"(?m)^(?:-(?!-hash|e \.\s*$)|\.)", text_of(listed.read_bytes())))


def _installer() -> tuple[str, ...]:
    if uv := shutil.which("uv") or shutil.which("uv", path=os.path.dirname(sys.executable)):
        return uv, "pip"
    if find_spec("pip"):
        return sys.executable, "-I", "-m", "pip", "--disable-pip-version-check"
    raise ScError("neither uv nor pip is there to install with", "Install uv, or give the server's command after --.")


def install(requirements: Sequence[str], venv: Path) -> None:
    doing, installer = f"install {', '.join(requirements)}", _installer()
    children.run([sys.executable, "-I", "-m", "venv", "--without-pip", str(venv)], venv, doing)
    into = ("--python", _python_in(venv))
    verb = ("install", *into, "--compile-bytecode") if installer[-1] == "pip" else (*into, "install")
    children.run([*installer, *verb, "--only-binary", ":all:", "--", *requirements], venv, doing)


def _install_for(project: Json, requirements: Sequence[str], venv: Path) -> None:
    install(requirements, venv)
    # Servers ask importlib.metadata for their own version.
    name, version = canonical(string(project.get("name"))), string(project.get("version")) or "0"
    if re.fullmatch(r"[a-z0-9-]+", name):
        info = site(venv) / f"{name.replace('-', '_')}-0.dist-info"
        info.mkdir(exist_ok=True)
        (info / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n", encoding="utf-8")


def latest(name: str) -> str:
    installer, doing = _installer(), f"find {name} on PyPI"
    flags = ("--no-deps", "--only-binary", ":all:")
    if installer[-1] == "pip":
        argv = [*installer, "compile", *flags, "--python", sys.executable, "--no-header", "--no-annotate", "-"]
        return children.run(argv, cache.root(), doing, stdin=name).split("==")[-1].strip()
    argv = [*installer, "install", "--quiet", *flags, "--dry-run", "--ignore-installed", "--report", "-", name]
    return str(json.loads(children.run(argv, cache.root(), doing))["install"][0]["metadata"]["version"])
