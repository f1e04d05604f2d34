"""The names that the test runner reads from a module by itself: tests, fixtures, hooks and marks."""

import posixpath
import re

from scorecard.packs.python.selection.record import PythonRecord
from scorecard.selection.record import union

_SPECIAL = re.compile(r"pytest.|collect_ignore|set_?[uU]p|tear_?[dD]own|load_tests|__test__")


def tests_named(record: PythonRecord, path: str, name: str) -> int:
    """The tests of a file that are a function of that name, or are in a class of that name."""
    tests = record.names(record.tests_of.get(path, 0), "test")
    return record.mask(f"test:{test}" for test in tests if name in test.partition("[")[0].split("::")[1:])


def fixture_users(record: PythonRecord, path: str, name: str, is_autouse: bool) -> dict[str, int]:
    """By test file: the tests that get a fixture which a conftest, a plugin or a test file gives."""
    files = [path] if record.is_test_file(path) else list(record.tests_of)
    if posixpath.basename(path) == "conftest.py":
        files = [file for file in files if file.startswith(path.removesuffix("conftest.py"))]
    users = -1 if is_autouse else record.users(f"uses:{name}")
    return {file: mask for file in files if (mask := record.tests_of.get(file, 0) & users)}


def readers(record: PythonRecord, path: str, name: str) -> dict[str, int]:
    """By test file: the contexts for which the runner reads a name of a module."""
    found = {}
    if path in record.plugins or record.is_test_file(path):
        found = fixture_users(record, path, *record.fixtures.get(path, {}).get(name, (name, False)))
    if path in record.tests_of:
        is_for_all = _SPECIAL.match(name) or not record.is_test_file(path)  # Doctests see all of a module's names.
        whole = record.bit(f"file:{path}") if is_for_all else 0
        found[path] = union([found.get(path, 0), tests_named(record, path, name), whole])
    return found


def is_hook(record: PythonRecord, path: str, name: str) -> bool:
    """Whether a name can change the run as a whole."""
    folder, file = posixpath.split(path)
    holds_tests = file == "__init__.py" and any(each.startswith(f"{folder}/") for each in record.tests_of)
    return bool(_SPECIAL.match(name)) and (path in record.plugins or holds_tests)
