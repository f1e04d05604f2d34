"""The files of a graded repository that hold tests."""

import re
from collections.abc import Iterator

from scorecard.harness.project import GradedRepo, is_fixture

_TEST_ENDINGS = (
    *(f".{kind}.{ending}" for kind in ("test", "spec") for ending in ("js", "jsx", "ts", "tsx", "mjs", "cjs", "mts")),
    "_test.go", "_test.py", "Test.java", "Tests.java", "Test.kt", "_spec.rb", "_test.rb", "Test.php", "Tests.cs",
    "Test.cs", "Tests.swift", "_test.exs", "_test.dart", "_test.cc", "_test.cpp", ".bats",
)  # fmt: skip
_NOT_A_TEST = re.compile(
    r"(?:^|/)(?:\.[^/]*|__init__\.py|conftest\.py|Dockerfile[^/]*|Makefile)$"
    r"|\.(?:mdc?|txt|rst|json|lock|png|jpg|svg|ya?ml|toml|ini|xml|csv|html|sqlite|db|pem|key|crt|snap|[cf]sproj|dist)$"
)
# In these languages a file is named for its class, and a class called Test or SpeedTest may be the product's own.
_NAMED_BY_CLASS = (".php", ".java", ".kt", ".cs", ".swift")
_HOLDS_TESTS = re.compile(
    r"@(?:\w*Test|test)\b|\[(?:Fact|Theory|Test\w*)\b|\bextends \S*TestCase\b"
    r"|^\s*(?:it|test|describe)\(|\b(?:XCTestCase|kotest|\w+Tester \$I)\b",
    re.M,
)
# Product code has these too, as in `testConnection()`, so they count only in a test folder or beside an assertion.
_MAY_HOLD_TESTS = re.compile(r"\bextends \S*Test\b|\bfunc(?:tion)? test\w")
_TEST_FOLDER = re.compile(r"(?:^|/)(?:\w*Tests?|_*tests?_*)/")
_RUST_TEST = re.compile(r"^[ \t]*(?:mod \w+ \{ *)?#\[(?:\w+::)?(?:rs)?test[](]", re.M)


def _is_test(project: GradedRepo, path: str) -> bool:
    if is_fixture(path) or project.is_excluded(path) or not project.has_content(path):
        return False
    return not path.endswith(_NAMED_BY_CLASS) or _holds_tests(path, project.files.read(path) or "")


def _holds_tests(path: str, text: str) -> bool:
    if _HOLDS_TESTS.search(text):
        return True
    return bool(_MAY_HOLD_TESTS.search(text) and (_TEST_FOLDER.search(path) or re.search(r"(?i)assert", text)))


def ending(project: GradedRepo, ending: str) -> Iterator[str]:
    return (path for path in project.files.named(project.files.ending(ending)) if _is_test(project, path))


def in_test_folders(project: GradedRepo) -> Iterator[str]:
    for folder in project.files.folders_named(("test", "tests", "__tests__", "Tests")):
        paths = project.files.below(folder)
        yield from (path for path in paths if not _NOT_A_TEST.search(path) and _is_test(project, path))


def every(project: GradedRepo) -> Iterator[str]:
    files = project.files
    names = [*files.ending(*_TEST_ENDINGS), *(name for name in files.starting("test_") if name.endswith(".py"))]
    yield from (path for path in files.named(names) if _is_test(project, path))
    yield from in_test_folders(project)
    yield from inline_in_rust(project)


def inline_in_rust(project: GradedRepo) -> Iterator[str]:
    sources = project.find(project.files.ending(".rs"))
    yield from (path for path in sources if _RUST_TEST.search(project.files.read(path) or ""))
