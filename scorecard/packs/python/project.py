"""Where a Python project ends, what it is built from, and its tools."""

import os
import posixpath
import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from fnmatch import fnmatchcase

from scorecard.base.files import text_of
from scorecard.job import Job, learned
from scorecard.job.pack import Tool
from scorecard.job.scope import is_sample
from scorecard.packs.python import environment, settings
from scorecard.selection.mentions import by_file

_MANIFESTS = ("pyproject.toml", "setup.py", "setup.cfg", "Pipfile", "requirements.txt", "requirements-dev.txt")
_PACKAGE = re.compile(r"^\[(?:project|tool\.poetry|metadata)\]", re.MULTILINE)
_NAME = re.compile(r"""\bname\s*=\s*["']?([\w.-]+)""")
_IMPORT = re.compile(rb"\n[ \t]*(?:from[ \t]+(\w+)|import[ \t]+([\w., \t]+))")


def includes(job: Job, folder: str) -> bool:
    """A folder is a project of its own when it is a package that this one's tests do not serve."""
    inner, shown = replace(job, prefix=folder), folder.removeprefix(job.prefix)
    if f"{folder}__init__.py" in job.tree and f"{folder}pyproject.toml" not in job.tree:
        return True
    roots = _test_roots(job)
    named = any(fnmatchcase(shown, "/".join(root.split("/")[: shown.count("/")]) + "/*") for root in roots)
    if is_sample(shown):
        return not _is_package(inner) or any(f"{root}/".startswith(shown) for root in roots)
    if re.search(r"(?:^|/)(?:tests?|spec)/", shown):  # pytest would collect them, so they are part of the suite.
        return not _is_package(inner) or bool(test_files(inner))
    if not _is_package(inner):
        declares = _is_package(job) or job.prefix + "requirements.txt" in job.tree
        return named or (not _configures_pytest(inner) and (declares or _configures_pytest(job)))
    if _configures_pytest(inner):
        return False
    if not any(test_files(inner)):
        return any(not path.startswith(folder) for path in test_files(job))
    return named or (_configures_pytest(job) and not roots)


def _text(job: Job, name: str) -> str:
    return text_of(job.tree.get(job.prefix + name) or b"")


def _is_package(job: Job) -> bool:
    listed = job.prefix + "Pipfile" in job.tree or re.search("setuptools|distutils", _text(job, "setup.py")) is not None
    return listed or any(_PACKAGE.search(_text(job, name)) for name in ("pyproject.toml", "setup.cfg"))


def _pytest_settings(job: Job) -> str:
    """Its own, and not those of a folder above."""
    shared = (_text(job, name) for name in ("pyproject.toml", "setup.cfg", "tox.ini"))
    sections = [found for text in shared for found in re.findall(r"(?ms)^\[(?:tool[.:])?pytest.*?(?=^\[|\Z)", text)]
    return "\n".join([*sections, _text(job, "pytest.ini"), _text(job, "pytest.toml")]).strip()


def _configures_pytest(job: Job) -> bool:
    return bool(_pytest_settings(job)) or job.prefix + "pytest.ini" in job.tree


def _test_roots(job: Job) -> list[str]:
    found = re.search(r"(?m)^testpaths\s*=(\s*\[[^\]]*|.*(?:\n[ \t]+.*)*)", _pytest_settings(job))
    words = re.findall(r"""[^\s,"'\[]+""", re.sub("#.*", "", found[1])) if found else []
    return [root for word in words if (root := posixpath.normpath(word)) != "."]


def test_files(job: Job) -> list[str]:
    from scorecard.packs.python import pytest_command

    return pytest_command.test_files(job)


def inputs(job: Job) -> Iterator[str]:
    """The repository's other packages that it declares or imports, and what its tests were seen to use."""
    sources = [path for path in job.tree if path.endswith(".py")]
    imported = by_file(job, "imports", filter(job.owns, sources), _imports)
    folders = {path[: path.rfind("/") + 1] for path in job.tree if path.rpartition("/")[2] in _MANIFESTS}
    others = folders - {job.prefix}
    declared = set(re.findall(r"[\w.-]+", _normal("\n".join(_text(job, name) for name in _MANIFESTS))))
    for folder in others:
        manifests = (_text(replace(job, prefix=folder), name) for name in _MANIFESTS[:3])
        name = next(filter(None, map(_NAME.search, manifests)), None)
        if name and _normal(name[1]) in declared and not job.owns(folder):
            yield from _package(job, folder)
    yield from _providers(job, sources + [path for path in job.changed or () if path not in job.tree], imported, others)
    yield from _recorded(job)
    yield from _shared_settings(job)


def _shared_settings(job: Job) -> Iterator[str]:
    """The files outside the project that say how it is linted and type-checked, when the change alters that."""
    from scorecard.packs.python import lint, type_checkers

    if all(path.endswith(".py") or job.owns(path) for path in job.changed or ()):
        return
    for use in (*lint.uses(job), *type_checkers.uses(job)):
        if (source := use.call.invocation.source) and use.is_reconfigured(job):
            yield from (
                path for path in (source, *settings.files(job, use.name, use.named_settings)) if not job.owns(path)
            )


def _package(job: Job, folder: str) -> list[str]:
    """A package above this one is named by its manifest: its folder would hold every sibling."""
    return [folder + name for name in _MANIFESTS] if job.prefix.startswith(folder) else [folder]


def _providers(job: Job, sources: list[str], imported: set[str], others: set[str]) -> Iterator[str]:
    """The top-level modules outside the project that bear an imported name."""
    above = {job.prefix[:end] for end in range(len(job.prefix) + 1) if f"/{job.prefix}"[end] == "/"}
    starts = {folder + inner for folder in others | above for inner in ("", "src/")}
    own: set[str] = set()
    found: set[tuple[str, str]] = set()
    for path in sources:
        for start in starts.intersection(path[:end] for end in range(len(path)) if f"/{path}"[end] == "/"):
            entry, slash, _ = path.removeprefix(start).partition("/")
            name = entry.removesuffix(".py")
            if not job.owns(path):
                found.add((name, start + entry + slash))
            elif job.owns(start) and (not slash or f"{start}{entry}/__init__.py" in job.tree or "test" in name):
                own.add(name)
    wanted = imported - own
    return (path for name, path in found if name in wanted and not job.prefix.startswith(path))


def _imports(_: str, data: bytes) -> Iterator[str]:
    for module, listed in _IMPORT.findall(b"\n" + data.removeprefix(b"\xef\xbb\xbf")):
        yield from (re.split(r"[.\s]", part.strip())[0] for part in (module or listed).decode().split(","))


def _normal(text: str) -> str:
    return re.sub(r"[_.]", "-", text.lower())


def _recorded(job: Job) -> Iterator[str]:
    """Shards have caches of their own, and must agree on what a change reaches."""
    from scorecard.packs.python import records

    for path in () if job.shard else records.used_paths(job):
        folder = f"{path.rstrip('/')}/".lstrip("/")
        if not job.owns(folder) and not job.prefix.startswith(folder) and path != ".":
            yield path


def variables(job: Job) -> Mapping[str, str]:
    python = environment.find(job)
    return python.variables(job) if python else {}


def tools(job: Job) -> Iterator[Tool]:
    python = environment.find(job)
    yield Tool(python.python if python else "python", "uv python install")
    if python is None:
        return
    from scorecard.packs.python import lint, own_tests, programs, pytest_command, type_checkers

    if pytest_command.has_tests(job):
        own, needed = own_tests.find(job), not pytest_command.is_unittest_only(job)
        is_declared = bool(programs.wanted(job, "pytest").ranges)
        install = environment.install_command(job, "pytest", "", is_declared=is_declared)
        yield Tool("pytest", install, needed, (python.python, "-c", "import pytest"), (own.shown,) if own else ())
    checkers = [(use, use.program(job)) for use in type_checkers.uses(job)]
    for use, program in checkers + [(use, lint.program_of(job, use)) for use in lint.uses(job)]:
        required = use.is_required and not learned.hook_for(job, use.name)
        runs = (use.call.shown(use.name, *use.subcommand),)
        problem = program.problem if program.path else f"{use.name} {program.why}"
        yield Tool(program.path or os.path.join(python.prefix, use.name), program.install, required, (), runs, problem)
