"""Finding a Python project's tool at the version that the project pins."""

import os
import re
import shlex
import shutil
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path
from typing import NamedTuple

from scorecard.base.files import text_of
from scorecard.base.model import Outcome
from scorecard.base.paths import above
from scorecard.formats.commands import Invocation
from scorecard.job import Job, learned, versions
from scorecard.packs.python import environment

_MANIFESTS = ("pyproject.toml", "setup.cfg", "setup.py", "Pipfile", "environment.yml", "hatch.toml")
_LOCKS = ("uv.lock", "poetry.lock", "pdm.lock", "pylock.toml")
_REQUIREMENTS = re.compile(r"(?:[^/]*requirements[^/]*|requirements/[^/]+)\.(?:txt|in|lock)")


class FoundProgram(NamedTuple):
    name: str
    path: str | None  # None when there is no copy of a fitting version.
    version: str = ""
    install: str = ""  # The command that installs it.
    why: str = "is not installed"  # Follows its name, when there is no path.
    problem: str = ""  # How the copy that will run differs from the pinned one.
    sees_packages: bool = False  # Its own environment was made for this project.


class WantedVersions(NamedTuple):
    ranges: list[str]  # From the manifests. An empty one admits every version.
    exact: dict[str, str]  # Each pinned version, with the file that pins it.


def find(job: Job, name: str, invocation: Invocation | None = None) -> FoundProgram:
    """The first fitting copy: the project's own, one that pre-commit or a task runner made, one on PATH, or ours."""
    asked = wanted(job, name)
    if invocation and not invocation.hook_repository and name != "ruff":  # A hook's pin is for the hook's own run.
        hooks = {each.version for each in learned.invocations(job, name) if each.hook_repository}
        own = {pin: path for pin, path in asked.exact.items() if pin not in hooks or path in declaring_files(job)}
        asked = asked._replace(exact=own)
    pin, source = next(iter(asked.exact.items()), ("", ""))
    install = _task_install(job, invocation) or environment.install_command(
        job, name, pin, is_declared=bool(asked.ranges)
    )
    other = ""
    for path, is_own, is_main in _copies(job, name, invocation):
        version = _version(job, name, path) if asked.exact or any(asked.ranges) else ""
        is_pinned = any(versions.same_series(version, each) for each in asked.exact)
        # A lock file or a hook may pin one version, while the manifest lets the environment have another.
        may_float = (is_main and asked.ranges) or not asked.exact
        if is_pinned or not version or (may_float and _admits(asked.ranges, version)):
            problem = f"this is {name} {version}, and {source} pins {pin}" if pin and version and not is_pinned else ""
            return FoundProgram(name, path, version, install, problem=problem, sees_packages=is_own)
        other = other or version
    needs = f"{pin}, which {source} pins," if pin else ",".join(asked.ranges[:1])
    return FoundProgram(
        name, None, pin, install, f"{needs} is not installed (only {other} is)" if other else "is not installed"
    )


def _task_install(job: Job, invocation: Invocation | None) -> str:
    """The command that makes the environment of tox or nox in which the project runs a tool.

    Only for someone who works in such environments: in one of their own, the tool is quicker to add.
    """
    python = environment.find(job)
    task = next(filter(None, reversed(invocation.tasks)), "") if invocation else ""
    if not (invocation and task and python and python.prefix in environment.of_task_runners(job)):
        return ""
    commands = {".tox": "tox -e {} --notest", ".nox": "nox -s {} --install-only"}
    runner = python.prefix.parent.name
    is_its_task = runner[1:] in invocation.source and task != "testenv"
    return commands.get(runner, "").format(shlex.quote(task)) if is_its_task else ""


def lacking(job: Job, gate: str, program: FoundProgram, off: str = "") -> Outcome:
    return learned.lacks(job, gate, program.name, program.install, off=off, why=program.why)


def wanted(job: Job, name: str) -> WantedVersions:
    """What the manifests, the lock files and the commands ask for."""
    requirement = re.compile(
        rf"""(?:^[ \t]*(?:- )?|["']){name}(?:\[[^]\n]*\])?[ \t]*(?:((?:(?:[<>~!=]=|[<>])[ \t]*[\d.*a-z]+[ \t,]*)*)"""
        rf"""(?:["';#\\\r]|$)|=[ \t]*["{{])""",
        re.MULTILINE,
    )
    ranges: list[str] = []
    exact: dict[str, str] = {}
    for path in declaring_files(job):
        data = job.tree.get(path) or b""
        if path.endswith(_LOCKS):
            locked = re.findall(rb'\nname = "%b"\r?\nversion = "([^"]+)"' % name.encode(), data)
            exact |= {version.decode(errors="replace"): path for version in locked}
        elif name.encode() in data:
            found = [each.replace(" ", "").rstrip(",") for each in requirement.findall(text_of(data))]
            exact |= {each[2:]: path for each in found if re.fullmatch(r"==[\w.]+", each)}
            ranges += found
    return WantedVersions(
        ranges, exact | {key: path for key, path in learned.pins(job, name).items() if key not in exact}
    )


def declaring_files(job: Job) -> list[str]:
    folders = list(above(f"{job.prefix}file"))
    listed = [path for path in job.tree if "requirements" in path]
    lists = [
        path for at in folders for path in listed if path.startswith(at) and _REQUIREMENTS.fullmatch(path, len(at))
    ]
    return [path for at in folders for name in (*_MANIFESTS, *_LOCKS) if (path := at + name) in job.tree] + lists


def was_repinned(job: Job, name: str) -> bool:
    if set(declaring_files(job)).isdisjoint(job.change.paths or ()):
        return False
    return len({frozenset(wanted(job.on_base(side), name).exact) for side in (job.change.head, *job.change.bases)}) > 1


def _admits(ranges: list[str], version: str) -> bool:
    if not ranges or "" in ranges:
        return True
    from packaging.specifiers import SpecifierSet

    try:
        return any(SpecifierSet(each).contains(version, prereleases=True) for each in ranges)
    except ValueError:  # Not a range, or not a version.
        return True


def _copies(job: Job, name: str, invocation: Invocation | None) -> Iterator[tuple[str, bool, bool]]:
    """Each copy, whether its environment is one of the project's, and whether that is the main one."""
    python = environment.find(job)
    if invocation and (path := _hook_copy(invocation)):
        yield path, True, False
    if python and (path := shutil.which(name, path=os.path.dirname(python.python))):
        yield path, True, True
    for prefix in environment.of_task_runners(job):
        if path := shutil.which(name, path=prefix / environment.SCRIPTS):
            yield path, True, False
    if name == "ruff":  # Other tools need the packages of the environment that they run in.
        hooks = (_hook_copy(each) for each in learned.invocations(job, name))
        yield from ((path, True, False) for path in hooks if path)
    path = shutil.which(name, path=job.runner.env["PATH"])
    # pyenv and asdf keep a shim for a tool that only another Python has.
    if path and ("shims" not in Path(path).parts or (python and python.has(name))):
        yield path, False, False
    if name == "ruff":
        yield own_ruff(), False, False


def own_ruff() -> str:
    from ruff.__main__ import find_ruff_bin  # type: ignore[import-untyped,unused-ignore]

    return str(find_ruff_bin())


def _hook_copy(hook: Invocation) -> str | None:
    """The copy that pre-commit has installed for a hook."""
    env = os.environ
    caches = env.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    index = Path(env.get("PRE_COMMIT_HOME") or os.path.join(caches, "pre-commit"), "db.db").absolute()
    if not hook.hook_repository or not index.is_file():
        return None
    import sqlite3

    address, revision, *packages = hook.hook_repository
    key = f"{address}:{','.join(packages)}" if packages else address
    with suppress(sqlite3.Error), closing(sqlite3.connect(f"{index.as_uri()}?mode=ro", uri=True)) as database:
        for (folder,) in database.execute("SELECT path FROM repos WHERE repo = ? AND ref = ?", (key, revision or "1")):
            places = Path(folder).glob(f"py_env-*/{environment.SCRIPTS}")
            return shutil.which(hook.program, path=os.pathsep.join(map(str, places)))
    return None


def _version(job: Job, name: str, path: str) -> str:
    """From the package's metadata where that lies beside the program, which spares starting it."""
    prefix = Path(os.path.realpath(path)).parents[1]
    for pattern in ("lib/*/site-packages", "Lib/site-packages"):
        for metadata in prefix.glob(f"{pattern}/{name}-[0-9]*.dist-info"):
            return metadata.name.removesuffix(".dist-info").rpartition("-")[2]
    return versions.of(job, path)
