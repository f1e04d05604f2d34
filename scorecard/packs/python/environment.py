"""The project's own Python environment, which is seldom the one that Scorecard runs in."""

import hashlib
import json
import os
import re
import shlex
import shutil
import sys
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path
from weakref import WeakKeyDictionary

from scorecard.base.errors import ScError
from scorecard.base.files import text_of
from scorecard.base.model import Step
from scorecard.base.paths import above
from scorecard.base.shapes import strings
from scorecard.job import Job
from scorecard.job.config import invalid
from scorecard.job.runner import Runner, crashed
from scorecard.packs.python.boot.scorecard_recorder import ROOT, SOURCES, WORK_TREE

BOOT = Path(__file__).with_name("boot")
"""On PYTHONPATH, it makes an editable install resolve to the scratch copy, and starts the recorder if asked."""

SCRIPTS = "Scripts" if os.name == "nt" else "bin"
_PYTHON = "Scripts/python.exe" if os.name == "nt" else "bin/python"
_LOCAL = (".venv", "venv", "env", ".env", ".conda", ".pixi/envs/default")
_MANAGERS = {
    "poetry.lock": ("poetry", "env", "info", "--path"),
    "poetry.toml": ("poetry", "env", "info", "--path"),
    "Pipfile": ("pipenv", "--venv"),
}
_INSTALL = {
    "uv.lock": "uv sync",
    "poetry.lock": "poetry install",
    "pdm.lock": "pdm install",
    "Pipfile": "pipenv sync -d",
}
_FOR_TESTS = re.compile(r"^(?:py)?[\d.]*(?:-|$)|test")
_PROBE = (
    "import json, site, sys; user = [site.getusersitepackages()] if site.ENABLE_USER_SITE else []; "
    "print(json.dumps([sys.executable, sys.prefix, sys.version, sys.version_info[:2], site.getsitepackages() + user]))"
)

_found: "WeakKeyDictionary[Runner, dict[str, Environment | None]]" = WeakKeyDictionary()


@dataclass(frozen=True)
class Environment:
    """The project's interpreter, and where its packages are."""

    python: str
    prefix: Path
    build: str  # sys.version
    version: tuple[int, int]
    site_packages: tuple[Path, ...]

    def has(self, module: str) -> bool:
        return any((site / module).is_dir() or (site / f"{module}.py").exists() for site in self.site_packages)

    @cached_property
    def distributions(self) -> str:
        """A digest of the interpreter and what is installed. It is the same on another machine and at another path."""
        names = [self.build]
        for site in self.site_packages:
            for name in sorted(os.listdir(site)):
                if name.endswith((".dist-info", ".egg-info", ".egg-link", ".egg", ".pth", ".py")):
                    names.append(_identity(site / name))
        return hashlib.sha256(os.fsencode("\n".join(names))).hexdigest()

    def path(self, job: Job) -> str:
        own = os.path.dirname(self.python)
        return os.pathsep.join(dict.fromkeys([own, *job.runner.env["PATH"].split(os.pathsep)]))

    def variables(self, job: Job) -> dict[str, str]:
        """What activating the environment sets, and what makes imports find the judged code."""
        env = {"PATH": self.path(job)}
        if (self.prefix / "pyvenv.cfg").exists():
            env["VIRTUAL_ENV"] = str(self.prefix)
        paths = [str(_boot(job)), *filter(None, [job.runner.env.get("PYTHONPATH")])]
        if job.side.is_copy:
            env[WORK_TREE] = str(job.change.root)
        elif (git := job.change.repository) and not git.ask(lambda git: git.ignores(f"{job.prefix}__pycache__/a.pyc")):
            env["PYTHONDONTWRITEBYTECODE"] = "1"  # The next `git add` would take what we left.
        sources = os.pathsep.join(str(job.folder / name) for name in self._source_roots(job))
        return env | {"PYTHONPATH": os.pathsep.join(paths), ROOT: str(job.side.checkout()), SOURCES: sources}

    def _source_roots(self, job: Job) -> Iterator[str]:
        """Roots whose package is also installed, since tests must not pass on an old copy; and a `src` layout."""
        for name in ("src", "lib", "python", ""):
            folder = job.folder / name
            if folder.is_dir() and not (folder / "__init__.py").exists():
                packages = [file.parent.name for file in folder.glob("*/__init__.py")]
                modules = [file.stem for file in folder.glob("*.py")] if name else []
                if any(map(self.has, packages)) or (name == "src" and packages + modules and not _imports_src(job)):
                    yield name


def _boot(job: Job) -> Path:
    """A recorder cannot measure its own files, so a Scorecard that judges its own checkout records with a copy."""
    if job.change.root / job.prefix != BOOT.parents[3]:
        return BOOT
    return shutil.copytree(BOOT, job.cache.temporary() / "boot")


def _imports_src(job: Job) -> bool:
    """Some projects use `src` as a package's name."""
    tests = (path for path in job.tree if path.endswith(".py") and job.owns(path) and job.scope.is_test(path))
    return any(re.search(rb"(?:from|import) src\b", job.tree.get(path) or b"") for path in islice(tests, 20))


def _identity(installed: Path) -> str:
    """A package from git or a local wheel can change under one version; an editable one's version says nothing."""
    with suppress(OSError, ValueError, AttributeError):
        if json.loads((installed / "direct_url.json").read_bytes()).get("dir_info", {}).get("editable"):
            entry_points = installed / "entry_points.txt"
            return installed.name.partition("-")[0] + (entry_points.read_text() if entry_points.exists() else "")
        return hashlib.sha256((installed / "RECORD").read_bytes()).hexdigest()
    return re.sub(r"[-_]\d.*", "", installed.name) if installed.name.startswith("__editable__") else installed.name


def find(job: Job) -> Environment | None:
    known = _found.setdefault(job.runner, {})
    if job.prefix not in known:
        python = next(filter(None, _candidates(job)), None)
        known[job.prefix] = _describe(job, python) if python else None
    return known[job.prefix]


def require(job: Job) -> Environment:
    environment = find(job)
    if environment is None:
        raise ScError("no Python interpreter was found for this project", install_hint(job, "pytest"))
    return environment


def install_hint(job: Job, package: str) -> str:
    command = next((command for lock, command in _INSTALL.items() if job.prefix + lock in job.tree), None)
    command = f"`{command}` with {package} among the dependencies" if command else f"`python -m pip install {package}`"
    return f"Run {command} for the project's environment. If that is elsewhere, activate it or set python.interpreter."


def install_command(job: Job, package: str, version: str, *, is_declared: bool) -> str:
    """The project's own way where it declares the package, and else one that puts it in the project's environment."""
    folders = list(above(f"{job.prefix}file"))
    synced = (command for lock, command in _INSTALL.items() if any(folder + lock in job.tree for folder in folders))
    if is_declared and (command := next(synced, None)):
        return "uv sync --all-groups --all-extras" if command == "uv sync" else command
    python, requirement = find(job), f"{package}=={version}" if version else package
    shown = shlex.quote(python.python) if python else "python"
    if python and not python.has("pip"):
        return f"uv pip install --python {shown} {requirement}"
    return f"{shown} -m pip install {requirement}"


def _candidates(job: Job) -> Iterator[str | None]:
    env = job.runner.env
    if chosen := job.config["python.interpreter"]:
        found = shutil.which(job.home / os.path.expanduser(chosen)) or shutil.which(chosen, path=env["PATH"])
        if not found:
            raise invalid(f"python.interpreter is {chosen}, which is not a program", "Correct the path.")
        yield str(found)
    names = [*filter(None, [env.get("UV_PROJECT_ENVIRONMENT")]), *_LOCAL]
    for folder in (job.home, *job.home.parents):
        if folder.is_relative_to(job.change.root):
            yield from (_interpreter(folder / name) for name in names)
    yield _unless_bare(job, _interpreter(env.get("VIRTUAL_ENV")))
    yield _managed(job)
    yield _named_conda(job)
    yield _unless_bare(job, shutil.which("python", path=env["PATH"]) or shutil.which("python3", path=env["PATH"]))
    yield _tested_in(job)


def _unless_bare(job: Job, python: str | None) -> str | None:
    """A Python from outside the project gives way to one of tox, nox or hatch when it lacks the project's packages."""
    if not python or not _tested_in(job):
        return python
    from scorecard.formats.documents import toml_of

    manifest = toml_of(text_of(job.tree.get(f"{job.prefix}pyproject.toml") or b""))
    needed = (
        re.split(r"[^\w.-]", each)[0] for each in strings(manifest, "project", "dependencies", "*") if ";" not in each
    )
    prefix = Path(python).parent.parent
    metadata = [*prefix.glob("lib/*/site-packages/*.dist-info"), *prefix.glob("Lib/site-packages/*.dist-info")]
    installed = {each.name.partition("-")[0].lower().replace(".", "_") for each in metadata}
    return (
        python if _can_test(prefix) and installed >= {re.sub(r"[-.]", "_", each.lower()) for each in needed} else None
    )


def _tested_in(job: Job) -> str | None:
    """An environment for mypy may have pytest too, but not the other packages that the tests need."""
    able = sorted(filter(_can_test, of_task_runners(job)), key=lambda prefix: not _FOR_TESTS.search(prefix.name))
    return _interpreter(able[0]) if able else None


def of_task_runners(job: Job) -> list[Path]:
    """The environments that tox, nox and hatch have made for the project, the newest first."""
    homes = [job.home / name for name in (".tox", ".nox", ".hatch")] + _hatch_homes(job)
    marks = [mark for home in homes for mark in home.glob("*/pyvenv.cfg") if not mark.parent.name.startswith(".")]
    return [mark.parent for mark in sorted(marks, key=lambda mark: -_modified(str(mark)))]


def _hatch_homes(job: Job) -> list[Path]:
    """hatch is slow to say where it keeps a project's environments: in a folder named by a digest of its path."""
    import base64

    env, path = job.runner.env, str(job.home) if sys.platform == "linux" else str(job.home).casefold()
    name = base64.urlsafe_b64encode(hashlib.sha256(os.fsencode(path)).digest()).decode()[:8]
    usual = {"darwin": "~/Library/Application Support", "win32": "~/AppData/Local"}.get(sys.platform, "~/.local/share")
    data = env.get("HATCH_DATA_DIR") or os.path.join(env.get("XDG_DATA_HOME") or os.path.expanduser(usual), "hatch")
    return list(Path(data).glob(f"env/virtual/*/{name}"))


def _can_test(prefix: Path) -> bool:
    return any(shutil.which(name, path=prefix / SCRIPTS) for name in ("pytest", "django-admin"))


def _interpreter(prefix: str | Path | None) -> str | None:
    places = [os.path.join(prefix, name) for name in (_PYTHON, "python.exe")] if prefix else []
    return next(filter(os.path.isfile, places), None)


def _ask(job: Job, *argv: str) -> str | None:
    """The last line that a tool prints about the environment. It is no part of judging, so no report lists it."""
    done = job.runner.start(Step("tests", argv), job.home, listed=False).finish(alone=True)
    if done.exit_code and argv[1] == "-c":
        raise crashed(done, "Repair the project's Python environment, or set python.interpreter.")
    return done.stdout.strip().rpartition("\n")[2] if done.exit_code == 0 else None


def _managed(job: Job) -> str | None:
    """Poetry and Pipenv keep environments outside the project, and are slow to say where."""
    poetry = b"[tool.poetry" in (job.tree.get(job.prefix + "pyproject.toml") or b"")
    for marker, argv in _MANAGERS.items():
        used = job.prefix + marker in job.tree or (poetry and argv[0] == "poetry")
        if used and shutil.which(argv[0], path=job.runner.env["PATH"]):
            prefix, stamp = job.cache.load(f"managed-{job.prefix}") or (None, None)
            if not _interpreter(prefix) or stamp != _managed_stamp(job, prefix):
                prefix = _ask(job, *argv)
                job.cache.store(f"managed-{job.prefix}", (prefix, _managed_stamp(job, prefix)))
            return _interpreter(prefix)
    return None


def _managed_stamp(job: Job, prefix: str | None) -> tuple[str, int, int] | None:
    """`poetry env use` adds a folder beside the environment, or rewrites envs.toml there."""
    folder = os.path.dirname(prefix or "")
    return (str(job.home), _modified(folder), _modified(os.path.join(folder, "envs.toml"))) if prefix else None


def _named_conda(job: Job) -> str | None:
    """The environment that environment.yml names, else the active one."""
    env = job.runner.env
    lines = (job.tree.get(job.prefix + "environment.yml") or b"").decode("utf-8-sig", "replace").splitlines()
    names = [line[5:].partition("#")[0].strip(" '\"") for line in lines if line.startswith("name:")]
    if names and env.get("CONDA_DEFAULT_ENV", "base") == "base":
        with suppress(OSError):
            for prefix in Path(os.path.expanduser("~/.conda/environments.txt")).read_text("utf-8").splitlines():
                if os.path.basename(prefix) == names[0] and _interpreter(prefix):
                    return _interpreter(prefix)
    return None


def _modified(path: str) -> int:
    with suppress(OSError):
        return os.stat(path).st_mtime_ns
    return 0


def _describe(job: Job, python: str) -> Environment:
    with open(python, "rb") as program:
        is_shim = program.read(2) == b"#!"  # pyenv and asdf choose an interpreter on each call.
    key = python, _modified(python), _modified(os.path.join(os.path.dirname(python), "..", "pyvenv.cfg"))
    known_key, answer = job.cache.load(f"python-{job.prefix}") or (None, [])
    if is_shim or known_key != key:
        answer = json.loads(_ask(job, python, "-c", _PROBE) or "")
        job.cache.store(f"python-{job.prefix}", (key, answer))
    executable, prefix, build, (major, minor), sites = answer
    return Environment(executable, Path(prefix), build, (major, minor), tuple(filter(Path.is_dir, map(Path, sites))))
