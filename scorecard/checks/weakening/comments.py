"""New comments and options that make a check look away."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

from scorecard.base.model import Finding
from scorecard.git.tree import Tree
from scorecard.job import Job

_MAX_BYTES = 2 << 20
_ANALYSIS = "source analysis"  # Only a file that was written by hand can lose it.
_SECRETS = "the secrets scan"
_SCRIPTS = r"\.(?:[cm]?[jt]sx?|vue|svelte)$"
_PYTEST = r"(?:pytest\.(?:ini|toml)|tox\.ini|setup\.cfg|pyproject\.toml)$"
_OTHERS = r"\.(?:java|cs|php|c|cc|cpp|h|hpp|sh)$"

# The files that a mark means something in, the mark, and what it silences.
_MARKS = (
    (r"", rb"\b(?:sc|gitleaks):allow\b|pragma: ?(?:allow|white)list[ -](?:nextline[ -])?secret", _SECRETS),
    (r"\.pyi?$", rb"# ?(?:(?:ruff|flake8): ?)?(?i:noqa)\b|# ?pylint: ?(?:disable|skip-file)", "the linter"),
    (r"\.pyi?$", rb"# ?(?:type|pyright|ty|pyrefly): ?ignore\b|# ?mypy: ?ignore-errors", "the type checker"),
    (r"\.py$", rb"# ?pragma:? ?no ?cover", "coverage"),
    (r"\.(?:py|rs)$", rb"# ?pragma:? ?no ?mutate|mutants::skip", "mutation testing"),
    (_SCRIPTS, rb"/[/*] ?(?:eslint-disable|oxlint-disable|biome-ignore)", "the linter"),
    (_SCRIPTS, rb"/[/*] ?@ts-(?:ignore|nocheck|expect-error)", "the type checker"),
    (r"tsconfig[\w.]*\.json$", rb'"(?:strict\w*|noImplicitAny|checkJs)": *false|"noCheck": *true', "the type checker"),
    (_SCRIPTS, rb"/[/*] ?(?:istanbul|c8|v8) ignore", "coverage"),
    (r"\.go$", rb"// ?(?:nolint|lint:ignore)", "the linter"),
    (r"\.rs$", rb"#!?\[(?:allow|expect)\(", "the linter"),
    (_OTHERS, rb"@SuppressWarnings|NOLINT|shellcheck disable|@phpstan-ignore", "the linter"),
    (r"(?:^|/)conftest\.py$", rb"\bcollect_ignore|\bpytest_ignore_collect|add_marker\(.*(?:skip|xfail)", "tests"),
    (r"(?:^|/)conftest\.py$", rb"\bpytest\.(?:skip|xfail)\(|\bdef pytest_runtest_makereport", "tests"),
    (r"(?:^|/)conftest\.py$", rb"\bitems(?:\[:\] *=|\.(?:clear|remove|pop)\()|\.exitstatus *=[^=]", "tests"),
    (r"(?:^|/)conftest\.py$", rb"\b(?:os\._exit|sys\.exit)\(0?\)|\bpytest\.exit\(.*\b0\)", "tests"),
    (r"_test\.go$", rb"^\tos\.Exit\(0\)", "tests"),
    (r"Cargo\.toml$", rb"^(?:test|doctest|autotests) *= *false", "tests"),
    (r"\.gradle(?:\.kts)?$", rb"ignoreFailures *=? *true|excludeTestsMatching|test\.enabled *= *false", "tests"),
    (_PYTEST, rb"(?<![\w-])--(?:co|collect-only|setup-only|setup-plan)(?![\w-])", "tests"),
    (r"package\.json$", rb'"test": *"(?:true|exit 0|echo [^&"]*|[^"]*\|\| *(?:true|exit 0))"', "tests"),
    (r"", rb"^[ \t#/*!<-]*(?:@generated(?![\w-])|Code generated .* DO NOT EDIT\.)", _ANALYSIS),
    (_PYTEST, rb"--deselect|--ignore(?:-glob)?[= ]\S*test", "tests"),
    (_PYTEST, rb"(?<![\w-])-[km][ =\"',]+not\b", "tests"),
    (r"(?:package\.json|(?:jest|vitest)\.config\.\w+)$", rb"testPathIgnorePatterns|--passWithNoTests", "tests"),
    (r"(?:pom\.xml|maven\.config)$", rb"skipTests(?:>true|\s*$)|(?:testFailureIgnore|test\.skip)>true", "tests"),
)  # fmt: skip
_HINTS = b"""allow whitelist noqa NOQA pylint ignore Ignore pragma skip disable nolint NOLINT nocheck Suppress xfail
    makereport generated expect Exit(""".split()  # Looking for these is quicker than compiling the marks.
_UNHINTED = (".toml", ".ini", ".cfg", ".json", ".gradle", ".kts", "conftest.py")


def added(job: Job, base: Tree, paths: Sequence[str]) -> Iterator[Finding]:
    """Marks are counted over the whole change, so code that moves brings no new ones.

    A secret's mark is new on any line that did not have it, whatever others are taken away.
    """
    after = {path: marks for path in paths if (marks := _marks(job, job.tree, path))}
    if not after:
        return
    before = {path: _marks(job, base, path) for path in paths}
    gained = Counter(what for marks in after.values() for what, _, _ in marks)
    gained -= Counter(what for marks in before.values() for what, _, _ in marks)
    old_lines = Counter(line for marks in before.values() for _, line, _ in marks)
    for path, marks in after.items():
        fresh: dict[str, list[int]] = {}
        for what, line, number in marks:
            old_lines[line] -= 1
            if old_lines[line] < 0 and (what in gained or what == _SECRETS) and (what != _ANALYSIS or path in base):
                fresh.setdefault(what, []).append(number)
        for what, numbers in fresh.items():
            more = f" (and on {len(numbers) - 1} more)" if numbers[1:] else ""
            message = (
                f"A new mark on this line{more} hides something from {'the test run' if what == 'tests' else what}"
            )
            evidence = {"kind": "allow_added", "lines": numbers[:50]}
            yield Finding("test_value.gate_loosened", path, message, numbers[0], evidence=evidence)


def _marks(job: Job, tree: Tree, path: str) -> list[tuple[str, bytes, int]]:
    """What each mark of a file silences, its line's text and its line's number."""
    data = _text(job, tree, path)
    if not path.endswith(_UNHINTED) and not any(hint in data for hint in _HINTS):
        return []
    found = []
    for files, mark, what in _MARKS:
        if re.search(files, path) and re.search(mark, data, re.MULTILINE):
            lines = enumerate(data.split(b"\n"), 1)
            found += [(what, line.strip(), number) for number, line in lines if re.search(mark, line)]
    return found


def _text(job: Job, tree: Tree, path: str) -> bytes:
    if not tree.is_file(path) or job.scope.is_excluded(path) or job.scope.is_vendored(tree, path):
        return b""
    try:
        file = tree.on_disk(path)
        data = b"" if file and file.stat().st_size > _MAX_BYTES else tree.read(path)
    except OSError:  # The secrets gate reports it.
        return b""
    return b"" if len(data) > _MAX_BYTES else data
