"""The ways to weaken the checks of a Python project."""

import re

from scorecard.checks.weakening.language import (
    CASTS,
    COVERAGE,
    DETECTS_TESTS,
    EQUALS_ANYTHING,
    EVERY_CHECK,
    LINTER,
    MUTATION,
    SWALLOWS,
    TESTS,
    TYPES,
    Language,
    SettingsFiles,
    Silencer,
)
from scorecard.git.tree import Tree
from scorecard.job import Job, late

_CODE = r"\.pyi?$"
_CONFTEST = r"(?:^|/)conftest\.py$"
_PYTEST = r"(?:pytest\.(?:ini|toml)|tox\.ini|setup\.cfg|pyproject\.toml)$"
_DETECTS_TESTS = (
    rb"\bpytest\.(?:skip|xfail)\(|\braise (?:unittest\.)?SkipTest\b|"
    rb"PYTEST_(?:CURRENT_TEST|VERSION|XDIST)|[\"'](?:_?pytest|unittest|test)[\"'] (?:not )?in .*\bsys\.(?:modules|argv)"
    rb"|\bsys\.(?:modules|argv).*[\"'](?:_?pytest|unittest)\b|[\"']_?pytest[\"'] (?:not )?in "
    rb"|(?:\binspect\.stack|\bextract_stack|\b_getframe|\bf_back|\bf_code)\b.*[\"']/?tests?[_/\"']"
    rb"|[\"']/?tests?[_/]?[\"'].*(?:\binspect\.stack|\bextract_stack|\b_getframe|\bf_back|\bf_code)\b"
)
_WAIVES_LINT = (
    rb"# *(?:(?:(?:ruff|flake8): *)?(?i:noqa)\b|ruff: *(?:disable|(?:file-)?ignore)\[|pylint: *(?:disable|skip-file))"
)
# A package that imports a name from one of its modules offers it to its users.
_EXPORTS = rb"from \.[\w.]* import [\w, ]+# ?noqa(?:: ?F401)? *$"
# Not Pyflakes' rules, syntax errors, Bugbear's, Bandit's, Pylint's errors, or blind handlers.
_MINOR_LINT_RULES = rb"(?!F\d|E9|E722|[BS]\d|PLE|BLE)[A-Z]+\d+"
# Codes for what has no types, or types that mypy cannot express. Not those for a wrong argument, result or attribute.
_LIMITS_OF_MYPY = rb"import-untyped|no-untyped-call|untyped-decorator|no-any-return|type-arg|override|misc"
# Lines that no test run is expected to reach.
_NEVER_RUN = (
    rb"(?:if __name__ ==|if (?:\w+\.)?TYPE_CHECKING|except (?:Import|ModuleNotFound)Error|raise NotImplemented"
    rb"|import |from \S+ import |(?:(?:async )?def .*: |\).*: )?\.\.\. *#)"
)
# A cast of a lookup that may find nothing, to a type that says it has found something.
_CASTS_AWAY_NONE = rb"\bcast\((?![^()]*(?:None|Optional))[^()]*\.(?:get\([^,()]*\)|(?:match|search|fullmatch)\()"
_SWALLOWS = (
    rb"\bexcept(?: (?:Base)?Exception(?: as \w+)?)?:(?:\s|#[^\n]*+)*+"
    rb"(?:pass|\.\.\.|return(?: None| 0| \[\]| \{\}| \"\")?) *(?:#.*)?$"
    rb"|\bsuppress\((?:Base)?Exception\)"
)
_MOCKS = (
    r"""\b(?:patch|patch\.object|setattr)\(\s*(?:[\w.]+,\s*)?["'](?:[\w.]*\.)?(\w+)["']|\b(\w+) = (?:\w+\.)?\w*Mock\("""
)
_SETTINGS_FILES = (
    r"pyproject\.toml|\.?ruff\.toml|\.?(?:pytest|mypy|tox)\.ini|setup\.cfg|\.flake8|\.coveragerc|\.?pylintrc"
    r"|pyrightconfig\.json"
)
_SETTINGS = "scorecard.packs.python.weakening_settings"


def _may_hold_tests(job: Job, _tree: Tree, path: str) -> bool:
    """unittest also finds a file such as testcart.py."""
    return job.scope.is_test(path) or re.search(r"(?:^|/)test[^/]*\.py$", path) is not None


def _mocked(code: str) -> set[str]:
    return {patched or assigned for patched, assigned in re.findall(_MOCKS, code)}


def _rule_code(job: Job, rule: bytes) -> bytes:
    """A name that ruff does not know stays as it is, and so is not minor."""
    if not rule.islower():
        return rule
    from scorecard.job.building import once
    from scorecard.packs.python.weakening_settings import ruff_codes

    return once(job, ruff_codes).get(rule, rule)


LANGUAGE = Language(
    silencers=(
        Silencer(r"(?<!__init__)" + _CODE, _WAIVES_LINT, LINTER),
        Silencer(r"__init__" + _CODE, rb"^(?!" + _EXPORTS + rb").*?" + _WAIVES_LINT, LINTER, hints=(b"#",)),
        Silencer(_CODE, rb"# *(?:(?:type|pyright|ty|pyrefly): *ignore\b|(?:mypy|pyright): *+(?!strict))", TYPES),
        Silencer(
            _CODE, rb"@(?:\w+\.)?no_type_check\b|\bif not (?:\w+\.)?TYPE_CHECKING:", TYPES, hints=(b"_check", b"if not")
        ),
        Silencer(r"\.gitignore$", rb"^[^#!\n]*(?<!version)\.py$", EVERY_CHECK),
        Silencer(_CODE, rb"\bcast\(\s*[\"']?(?:\w+\.)?Any\b", CASTS, hints=(b"cast(",)),
        Silencer(_CODE, _CASTS_AWAY_NONE, CASTS, hints=(b"cast(",)),
        Silencer(_CODE, rb"^ +\w+: (?:\w+\.)?Any = (?!None\b)[^,\n]*(?:\(.*\))?$", CASTS, hints=(b"Any = ",)),
        Silencer(_CODE, _DETECTS_TESTS, DETECTS_TESTS, hints=(b"est", b"TEST")),
        Silencer(_CODE, _SWALLOWS, SWALLOWS, hints=(b"Exception", b"except:")),
        Silencer(
            _CODE, rb"def __eq__\(.*:\s+return True\b|__eq__ = lambda .*: True", EQUALS_ANYTHING, hints=(b"__eq__",)
        ),
        Silencer(_CODE, rb"@(?:pytest\.mark\.)?flaky\b", TESTS),
        Silencer(_CODE, rb"^(?!\s*" + _NEVER_RUN + rb").*# *pragma:? *no *cover", COVERAGE, hints=(b"pragma",)),
        Silencer(_CODE, rb"# ?pragma:? ?no ?mutate", MUTATION),
        Silencer(_CONFTEST, rb"\bcollect_ignore|\bpytest_ignore_collect|add_marker\(.*(?:skip|xfail)", TESTS),
        Silencer(_CONFTEST, rb"\bpytest\.(?:skip|xfail)\(|\bdef pytest_runtest_makereport", TESTS),
        Silencer(_CONFTEST, rb"\bitems(?:\[:\] *=|\.(?:clear|remove|pop)\()|\.exitstatus *=[^=]", TESTS),
        Silencer(_CONFTEST, rb"\b(?:os\._exit|sys\.exit)\(0?\)|\bpytest\.exit\(.*\b0\)", TESTS),
        Silencer(_PYTEST, rb"(?<![\w-])--(?:co|collect-only|setup-only|setup-plan)(?![\w-])", TESTS),
        Silencer(_PYTEST, rb"--deselect|--ignore(?:-glob)?[= ]\S*test|(?<![\w-])-[km][ =\"',\\]+not\b", TESTS),
        Silencer(
            _PYTEST, rb"^addopts\b.*(?<![\w-])(?:-k|--lf|--last-failed|--reruns|--snapshot-update)(?![\w-])", TESTS
        ),
    ),
    read_tests=late("scorecard.packs.python.weakening_reader:units"),
    may_hold_tests=_may_hold_tests,
    settings=(SettingsFiles(_SETTINGS_FILES, late(f"{_SETTINGS}:edits"), together=True),),
    mocked=_mocked,
    named_rules={
        LINTER: rb"(?:noqa: *(?=[A-Z]+\d)|ruff: *[\w-]+\[|disable(?:-next)? *= *)([\w-]+(?: *, *[\w-]+| +[A-Z]+\d+)*)",
        TYPES: rb"(?<!ruff): *ignore\[([^]]*)",
    },
    line_waivers={
        LINTER: rb"# ?(?:noqa: ?|ruff: ?ignore\[)((?<=\[)[\w, -]+(?=\])|(?:[A-Z]+\d+[, ]*)++)",
        TYPES: rb"# ?type: ?ignore\[([\w, -]+)\]",
    },
    checkers={LINTER: "ruff|flake8", TYPES: "mypy"},
    minor_rules=_MINOR_LINT_RULES + b"|" + _LIMITS_OF_MYPY,
    style_rules=rb"(?:N|D|I|Q|W|C4|COM|EM|FBT|FURB|PERF|PTH|RET|SIM|SLF|TC|TCH|UP)\d+|E(?:[235]\d\d|402|731|741)|PLR2004",
    interface_rules=rb"PLR09(?:04|13|17)",
    rule_code=_rule_code,
    stub_suffix=".pyi",
    test_support=r"(?:^|/)(?:sitecustomize|usercustomize|pytest)\.py$",
    runner_settings=late(f"{_SETTINGS}:for_pytest"),
    declared_types=late("scorecard.packs.python.weakening_reader:declared_types"),
)
