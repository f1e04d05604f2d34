"""Real virtual environments, for projects under test."""

import os
import shutil
import subprocess
from pathlib import Path

from scorecard.base.locks import held
from tests.support import need

OLD, NEW = "3.11", "3.13"  # One for each of the recorder's two ways of tracing.
UV_CACHE = os.environ.get("UV_CACHE_DIR") or os.path.expanduser("~/.cache/uv")


def interpreter(version):
    installed = sorted(Path.home().glob(f".pyenv/versions/{version}.*/bin/python"))
    return (
        str(installed[-1])
        if installed and "shims" in (shutil.which(f"python{version}") or "shims")
        else need(f"python{version}")
    )


def uv(*args, cwd=None):
    env = os.environ | {"UV_CACHE_DIR": UV_CACHE}
    subprocess.run([need("uv"), "-q", *map(str, args)], check=True, cwd=cwd, env=env)


def make_venv(folder, version, *packages, cwd=None):
    uv("venv", "-p", interpreter(version), folder)
    if packages:
        uv("pip", "install", "--compile-bytecode", "-p", folder, *packages, cwd=cwd)
    return folder


def shared_venv(tmp_path_factory, version, *packages):
    """The variables of an activated environment that is made once, also under xdist."""
    base = tmp_path_factory.getbasetemp()
    folder = (base.parent if "PYTEST_XDIST_WORKER" in os.environ else base) / "-".join(["venv", version, *packages])
    with held(folder.with_name(folder.name + ".lock")):
        if not (folder / "ready").exists():
            make_venv(folder, version, *packages)
            (folder / "ready").touch()
    return {"VIRTUAL_ENV": str(folder), "PATH": f"{folder / 'bin'}{os.pathsep}{os.environ['PATH']}"}
