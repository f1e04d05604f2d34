import pytest

from tests.weakening.changes import weakenings

ALLOW = "sc" + ":allow"
HIDES = "A new mark on this line hides something from "
EXCUSED = "The gate is run from this file, which has a new way to pass over a check or its failure"
HOOK = "repos:\n- repo: x\n  hooks:\n  - id: sc\n"


@pytest.mark.parametrize(
    ("path", "before", "after", "said"),
    [
        ("analyzer.toml", None, "[gates]\ncrap_threshold = 99", ["gates.crap_threshold was raised from 30 to 99"]),
        ("analyzer.toml", "[gates]\ncrap_threshold = 10", None, ["gates.crap_threshold was raised from 10 to 30"]),
        (
            "analyzer.toml",
            "",
            "[gates]\ncrap_threshold = 10\nfail_on = ['types','tests','crap','secrets','lint','sca']",
            [],
        ),
        ("analyzer.toml", "", "gates.fail_on = ['types', 'crap', 'secrets']", ["gates.fail_on lost tests, lint"]),
        ("analyzer.toml", "scope.exclude = ['a']", "scope.exclude = ['a', 'src']", ["scope.exclude gained src"]),
        ("analyzer.toml", "scope.exclude = ['a']", "budget_seconds = 500", []),
        ("analyzer.toml", "", "engines.coverage = false", ["engines.coverage was changed from true to false"]),
        ("analyzer.toml", "", "python.linter = 'none'", ['python.linter was changed from "auto" to "none"']),
        ("analyzer.toml", "", "python.linter = 'ruff'\nmutation.mode = 'diff'", []),
        ("analyzer.toml", "", "commands.tests = 'true'", ['commands.tests was changed from null to "true"']),
        ("analyzer.toml", "", "[[projects]]\nroot = 'api'\nskip = true", ["projects gained api"]),
        ("analyzer.toml", "", "not toml", []),
        ("pyproject.toml", "[tool.ruff]", "[tool.ruff]\nlint.ignore = ['F401']", ["ruff.lint.ignore gained F401"]),
        ("pyproject.toml", "tool.mypy.strict = true", "tool.mypy.strict = false", ["mypy.strict is now false"]),
        ("pyproject.toml", "tool.ruff.lint.select = ['E4']", "tool.ruff.lint.select = ['E']", []),
        (".pre-commit-config.yaml", HOOK, "repos: []", ["The gate is no longer run from this file"]),
        (
            ".pre-commit-config.yaml",
            HOOK,
            HOOK + "    args: [--fail-on, 'types,tests,crap']",
            ["fail-on lost secrets, lint"],
        ),
        (".pre-commit-config.yaml", HOOK, HOOK + "  - id: other\n", []),
        (
            ".sc/baseline.json",
            '{"fingerprints": []}',
            '{"fingerprints": ["a"]}',
            ["The baseline excuses 1 more finding"],
        ),
        (
            "a.py",
            "x = 1",
            f"x = 1  # {ALLOW}",
            ["A new mark on this line hides something from the secrets scan or CRAP"],
        ),
        ("a.py", "import a", "import a  # no" + "qa", ["A new mark on this line hides something from the linter"]),
        ("a.py", f"x = 1  # {ALLOW}", f"\nx = 1  # {ALLOW}", []),
        ("a.py", f"x = 1  # {ALLOW}", f"y = 2  # {ALLOW}", [HIDES + "the secrets scan or CRAP"]),
        ("pyproject.toml", "[project]", "[project]\n[tool.ruff.lint]\nignore = ['F']", ["ruff.lint.ignore gained F"]),
        ("ruff.toml", "", "extend-exclude = ['src']", ["ruff.extend-exclude gained src"]),
        ("ruff.toml", None, "lint.ignore = ['F']", []),
        ("conftest.py", "", "items[:] = []", [HIDES + "the test run"]),
        ("conftest.py", "", "session.exitstatus = 0", [HIDES + "the test run"]),
        ("pytest.ini", "", "addopts = --collect-only", [HIDES + "the test run"]),
        ("pytest.ini", "", "addopts = --cov --color=yes", []),
        ("a_test.go", "", "func TestMain(m *testing.M) {\n\tos.Exit(0)\n}", [HIDES + "the test run"]),
        ("Cargo.toml", "", "[lib]\ntest = false", [HIDES + "the test run"]),
        ("build.gradle", "", "test { ignoreFailures = true }", [HIDES + "the test run"]),
        ("tsconfig.json", "", '{"strict": false}', ["strict is now false"]),
        (".gitlab-ci.yml", "- sc analyze", "- sc analyze || true", [EXCUSED]),
        (".github/workflows/a.yml", "- run: sc analyze", "- run: sc analyze\n  continue-on-error: true", [EXCUSED]),
        (
            ".sc/baseline.json",
            '{"fingerprints": ["a"], "findings": []}',
            '{"fingerprints": ["a"]}',
            ["The baseline lost its counts, so it excuses any number of copies of a finding"],
        ),
        ("a.py", "", "# @generated", ["A new mark on this line hides something from source analysis"]),
        ("a.py", None, "# @generated", []),
        ("package.json", "", '{"test": "jest || true"}', ["A new mark on this line hides something from the test run"]),
        ("a.ts", "", "// @ts-nocheck", ["A new mark on this line hides something from the type checker"]),
        ("pytest.ini", "", "addopts = --deselect t.py", ["A new mark on this line hides something from the test run"]),
    ],
)
def test_a_setting(path, before, after, said):
    sides = [{} if text is None else {path: text} for text in (before, after)]
    assert [finding.message for finding in weakenings(*sides)] == said


def test_new_settings_for_old_code_can_loosen_the_defaults():
    [finding] = weakenings({"a.py": ""}, {"a.py": "", "ruff.toml": "lint.ignore = ['F']"})
    assert finding.message == "ruff.lint.ignore gained F"


def test_it_advises_until_it_is_enforced_and_cannot_switch_itself_off(repo):
    test = "def test_a():\n    assert len([1, 1]) == 2\n"
    repo.commit({"pyproject.toml": "", "test_a.py": test})
    repo.stage({"test_a.py": test.replace("== 2", "> 0")})
    report = repo.analyze("--staged")
    [finding] = report.new
    assert (report.exit, report["verdict"], report["test_value"]["weakening"]["findings"]) == (0, "pass", 1)
    assert (finding["id"], finding["disposition"]) == ("test_value:weakening:test_a.py:0", "ask")
    assert finding["evidence"] == {"kind": "assert_loosened", "verification": "unverified"}
    repo.commit({"test_a.py": test, "analyzer.toml": "gates.fail_on = ['weakening']"})
    repo.stage({"analyzer.toml": "gates.fail_on = ['none']", "a.py": ""})
    assert repo.analyze("--staged", "--only", "weakening").exit == 1
    assert repo.analyze("--staged", "--only", "weakening", "--fail-on", "none").exit == 0
