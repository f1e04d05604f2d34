"""The ways to weaken the checks of a Python project."""

import re

from scorecard.checks.weakening.language import COVERAGE, LINTER, MUTATION, TESTS, TYPES, Language, Silencer
from scorecard.git.tree import Tree
from scorecard.job import Job, late

_CODE = r"\.pyi?$"
_CONFTEST = r"(?:^|/)conftest\.py$"
_PYTEST = r"(?:pytest\.(?:ini|toml)|tox\.ini|setup\.cfg|pyproject\.toml)$"


def _may_hold_tests(job: Job, _tree: Tree, path: str) -> bool:
    """unittest also finds a file such as testcart.py."""
    return job.scope.is_test(path) or re.search(r"(?:^|/)test[^/]*\.py$", path) is not None


LANGUAGE = Language(
    silencers=(
        Silencer(_CODE, rb"# ?(?:(?:(?:ruff|flake8): ?)?(?i:noqa)\b|pylint: ?(?:disable|skip-file))", LINTER),
        Silencer(_CODE, rb"# ?(?:(?:type|pyright|ty|pyrefly): ?ignore\b|mypy: ?ignore-errors)", TYPES),
        Silencer(_CODE, rb"# ?pragma:? ?no ?cover", COVERAGE),
        Silencer(_CODE, rb"# ?pragma:? ?no ?mutate", MUTATION),
        Silencer(_CONFTEST, rb"\bcollect_ignore|\bpytest_ignore_collect|add_marker\(.*(?:skip|xfail)", TESTS),
        Silencer(_CONFTEST, rb"\bpytest\.(?:skip|xfail)\(|\bdef pytest_runtest_makereport", TESTS),
        Silencer(_CONFTEST, rb"\bitems(?:\[:\] *=|\.(?:clear|remove|pop)\()|\.exitstatus *=[^=]", TESTS),
        Silencer(_CONFTEST, rb"\b(?:os\._exit|sys\.exit)\(0?\)|\bpytest\.exit\(.*\b0\)", TESTS),
        Silencer(_PYTEST, rb"(?<![\w-])--(?:co|collect-only|setup-only|setup-plan)(?![\w-])", TESTS),
        Silencer(_PYTEST, rb"--deselect|--ignore(?:-glob)?[= ]\S*test|(?<![\w-])-[km][ =\"',]+not\b", TESTS),
    ),
    read_tests=late("scorecard.packs.python.weakening_reader:units"),
    may_hold_tests=_may_hold_tests,
    settings={r"pyproject\.toml|\.?ruff\.toml": late("scorecard.packs.python.weakening_settings:of_toml")},
)
