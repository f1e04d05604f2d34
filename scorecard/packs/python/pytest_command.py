"""A project's test files, and what pytest needs to run them."""

import importlib.util
import os
import re
from collections.abc import Iterable

from scorecard.base.errors import ScError
from scorecard.job import Job
from scorecard.packs.python import environment, settings
from scorecard.packs.python.environment import Environment

_TEST_FILE = re.compile(r"(?:^|/)(?:test[^/]*|[^/]*_test)\.py$")
_PYTEST_FILE = re.compile(r"(?:^|/)test_[^/]*$|_test\.py$")
# A unittest suite needs no runner installed, so it borrows ours.
_FOR_UNITTEST = ("pytest", "_pytest", "pluggy", "iniconfig", "packaging", "pygments", "py")


def test_files(job: Job) -> list[str]:
    """unittest also finds tests.py and testfoo.py, which count when they hold a TestCase."""
    own = (path for path in job.tree if path.endswith(".py") and _TEST_FILE.search(path) and job.owns(path))
    return [
        path
        for path in own
        if not job.scope.is_vendored(job.tree, path)
        and (_PYTEST_FILE.search(path) or re.search(rb"class \w+\(.*TestCase", job.tree.get(path) or b""))
    ]


def has_tests(job: Job) -> bool:
    return bool(job.test_args or settings.configures(job, "pytest") or test_files(job))


def has_pytest_style(job: Job) -> bool:
    """Whether any test needs pytest."""
    texts = [job.tree.get(path) or b"" for path in test_files(job)]
    return any(re.search(rb"(?m)^(?:import pytest|from pytest|(?:async )?def test)", text) for text in texts)


def arguments(job: Job) -> list[str]:
    """What keeps pytest to this project, and lets it find all that unittest would."""
    words = [f"--ignore={folder.removeprefix(job.prefix)}" for folder in job.nested if folder not in job.samples]
    if not settings.configures(job, "pytest") and not all(map(_PYTEST_FILE.search, test_files(job))):
        words += ["-o", "python_files=test*.py *_test.py"]
    return words


def variables(job: Job, python: Environment) -> dict[str, str]:
    env = python.variables(job)
    if not python.has("pytest") and is_unittest_only(job):
        lend(job, env, _FOR_UNITTEST)
    return env


def missing(job: Job) -> ScError:
    python = environment.require(job).python
    return ScError(f"pytest is not installed for {python}", environment.install_hint(job, "pytest"))


def is_unittest_only(job: Job) -> bool:
    texts = [job.tree.get(path) or b"" for path in test_files(job)]
    uses_pytest = settings.configures(job, "pytest") or any(b"pytest" in text for text in texts)
    return not uses_pytest and any(b"TestCase" in text for text in texts)


def own_package(name: str) -> str:
    spec = importlib.util.find_spec(name)
    origin = spec.origin if spec and spec.origin else ""
    return os.path.dirname(origin) if origin.endswith("__init__.py") else origin


def lend(job: Job, env: dict[str, str], names: Iterable[str]) -> None:
    """Put some packages of our environment on the path in `env`, and no others."""
    folder = job.cache.temporary()
    for package in filter(None, map(own_package, names)):
        (folder / os.path.basename(package)).symlink_to(package, target_is_directory=os.path.isdir(package))
    env["PYTHONPATH"] += os.pathsep + str(folder)
