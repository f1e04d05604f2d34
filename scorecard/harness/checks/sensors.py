"""Tests, linters, type checkers and formatters, in any project of the repository."""

import re
from collections.abc import Iterator
from itertools import chain, islice
from typing import NamedTuple

from scorecard.base.paths import with_each_choice
from scorecard.base.shapes import obj
from scorecard.formats.commands import pipelines, shell
from scorecard.formats.commands.tasks import PRE_COMMIT_CONFIGS, pre_commit_hooks
from scorecard.formats.documents import strings
from scorecard.harness import written_tests
from scorecard.harness.callers import files_that_run
from scorecard.harness.checks import CheckResult
from scorecard.harness.pipelines import find_pipelines
from scorecard.harness.project import GradedRepo


class Sensor(NamedTuple):
    files: str  # Names. `{a,b}` stands for each of a and b.
    packages: str  # Dependencies in package.json and composer.json.
    python: str  # A pattern of names: tables and dependencies in pyproject.toml, sections in setup.cfg and tox.ini.
    mentions: dict[str, str]  # Patterns to find in the files of some names, or of an ending.
    hooks: str = ""  # A pattern of the ids of pinned pre-commit hooks.
    must_run: bool = False  # A dependency that has no settings counts only if some command runs it.


_JS = "{js,cjs,mjs,ts,cts,mts}"
_GRADLE = "build.gradle{,.kts}"
_DOTNET = "*.csproj *.fsproj Directory.Build.props"
_RAILS = re.compile(r"""^[ \t]*gem +["']rails["']""", re.M)
_NODE_TEST = re.compile(r"\b(?:node|tsx)\b.{0,200} --test\b")

TESTS = Sensor(
    f"{{vitest,jest,playwright,cypress}}.config.{_JS} pytest.{{ini,toml}} tox.{{ini,toml}} pom.xml {_GRADLE} .rspec "
    "phpunit.xml{,.dist} phpunit.dist.xml {p,P}est.php {codeception,behat}.yml{,.dist} {test,spec,rails}_helper.rb "
    "test_helper.exs conftest.py",
    "vitest jest mocha ava @playwright/test phpunit/phpunit pestphp/pest codeception/codeception behat/behat",
    "pytest|tox",
    {
        "Gemfile": r"""^[ \t]*gem +["'](rspec[\w-]*|minitest)["']""",
        _DOTNET: r'(?i)"(Microsoft\.NET\.Test\.Sdk|xunit|nunit|mstest|tunit)\b',
        "CMakeLists.txt": r"^[ \t]*(enable_testing|include\s*\(CTest)",
        "Package.swift": r"\.(testTarget)\(",
        "pubspec.yaml": r"^ +((?:flutter_)?test):",
    },
)
LINTER = Sensor(
    f".eslintrc{{,.json,.js,.cjs,.yml,.yaml}} eslint.config.{_JS} biome.json{{,c}} .oxlintrc.json {{,.}}ruff.toml "
    ".flake8 {,.}pylintrc .golangci.{yml,yaml,toml,json} staticcheck.conf {,.}clippy.toml .rubocop.yml .standard.yml "
    "checkstyle.xml detekt.yml {,.}phpcs.xml{,.dist} ecs.php rector.php .clang-tidy .swiftlint.yml .shellcheckrc "
    "phpstan.neon{,.dist} phpstan.dist.neon analysis_options.yaml .credo.exs",
    "eslint @biomejs/biome oxlint xo standard squizlabs/php_codesniffer symplify/easy-coding-standard rector/rector "
    "phpstan/phpstan",
    "ruff|flake8|pylint",
    {
        "package.json": r'"(eslintConfig|xo|standard)"\s*:\s*\{',
        "Cargo.toml": r"^\[(?:workspace\.)?lints\.(clippy)\]",
        # A plugin, not a library of annotations. Maven runs one only where it has an execution, or is called.
        _GRADLE: r"^(?!.*(?:apply\W+false|annotation|//)).*\b(checkstyle|spotbugs|detekt|ktlint|errorprone)\b",
        "pom.xml": r"(?s)\b(checkstyle|spotbugs|detekt|ktlint)-(?:maven-)?plugin"
        r"(?:(?!</plugin>).)*<(?:execution|config)|(error_prone_core)",
        _DOTNET: r"(EnforceCodeStyleInBuild(?=>true)|AnalysisMode|AnalysisLevel|StyleCop|SonarAnalyzer|Roslynator"
        r"|NetAnalyzers|Meziantou\.Analyzer)",
    },
    "ruff|ruff-check|flake8|pylint|eslint|golangci-lint.*|clippy|rubocop|shellcheck",
    must_run=True,
)
TYPES = Sensor(
    f"tsconfig.json go.mod Cargo.toml pom.xml {_GRADLE} {{,.}}mypy.ini pyrightconfig.json ty.toml pyrefly.toml "
    "phpstan.neon{,.dist} phpstan.dist.neon psalm.xml{,.dist} Steepfile Package.swift pubspec.yaml build.sbt "
    "*.csproj *.fsproj *.sln tsconfig.*",
    "phpstan/phpstan larastan/larastan vimeo/psalm",
    "mypy|pyright|basedpyright|ty|pyrefly",
    {},
    "mypy|pyright|ty",
    must_run=True,
)
FORMATTER = Sensor(
    f".prettierrc{{,.json,.json5,.yml,.yaml,.js,.cjs,.mjs,.toml}} prettier.config.{_JS} biome.json{{,c}} go.mod "
    "Cargo.toml {,.}ruff.toml {,.}dprint.json .oxfmtrc.json pint.json .php-cs-fixer{,.dist}.php .php_cs{,.dist} "
    ".clang-format .csharpierrc{,.json,.yaml} .scalafmt.conf .swift{,-}format .formatter.exs .standard.yml "
    "pubspec.yaml",
    "prettier @biomejs/biome oxfmt dprint laravel/pint friendsofphp/php-cs-fixer",
    "black|ruff|yapf",
    {
        "package.json": r'^[ \t]*"(prettier)"\s*:',
        f"pom.xml {_GRADLE}": r"\b(spotless|ktlint|ktfmt|google-java-format)",
        ".editorconfig": r"^(csharp_(?:new_line|indent|space))",
        ".rubocop.yml": r"^(Layout/\w+):|(rubocop-rails-omakase)",
    },
    "black|ruff-format|prettier|clang-format|shfmt",
)

_PROGRAMS = {
    "squizlabs/php_codesniffer": "phpcs",
    "symplify/easy-coding-standard": "ecs",
    "larastan/larastan": "phpstan",
}


def run(project: GradedRepo) -> Iterator[tuple[str, CheckResult]]:
    runners = chain(_test_scripts(project), _signs(project, TESTS), _built_in_tests(project))
    yield "SNS-01", _first(runners, "No test runner")
    yield "SNS-02", _first(chain(_signs(project, LINTER), _maven_linters(project)), "No linter")
    yield "SNS-03", _first(chain(_signs(project, TYPES), _sorbet(project)), "No type checker")
    yield (
        "SNS-04",
        _first(chain(_signs(project, FORMATTER), _prettier_key(project), _dotnet_format(project)), "No formatter"),
    )
    yield "SNS-05", _first(written_tests.every(project), "No test file with code in it")


def _first(evidence: Iterator[str], absent: str) -> CheckResult:
    found = next(evidence, None)
    return CheckResult(found is not None, found or absent)


def _names(project: GradedRepo, patterns: str) -> Iterator[str]:
    for pattern in chain.from_iterable(map(with_each_choice, patterns.split())):
        if pattern.startswith("*"):
            yield from project.files.ending(pattern[1:])
        elif pattern.endswith("*"):
            yield from (name for name in project.files.starting(pattern[:-1]) if name.endswith(".json"))
        else:
            yield pattern


def _signs(project: GradedRepo, sensor: Sensor) -> Iterator[str]:
    """Evidence at the root comes before evidence in a subproject."""
    deeper = []
    for source in (_configs, _packages, _mentions, _hooks):
        for path, sign in islice(source(project, sensor), 1):
            text = f"{sign} in {path}" if sign else path
            if "/" in path:
                deeper.append((path.count("/"), text))
            else:
                yield text
    yield from (text for _, text in sorted(deeper))


def _configs(project: GradedRepo, sensor: Sensor) -> Iterator[tuple[str, str]]:
    for patterns in (re.sub(r"\S*\*\S*", "", sensor.files), " ".join(re.findall(r"\S*\*\S*", sensor.files))):
        yield from ((path, "") for path in project.find(_names(project, patterns)))


def _packages(project: GradedRepo, sensor: Sensor) -> Iterator[tuple[str, str]]:
    for path in project.find(("package.json", "composer.json")):
        for group in ("dependencies", "devDependencies", "require", "require-dev"):
            names = (name for name in sensor.packages.split() if name in obj(project.json(path).get(group)))
            yield from ((path, name) for name in names if _counts(project, sensor, name))


def _counts(project: GradedRepo, sensor: Sensor, dependency: str) -> bool:
    program = _PROGRAMS.get(dependency, dependency.rpartition("/")[2])
    return not sensor.must_run or any(files_that_run(project, re.escape(program)))


def _dotnet_format(project: GradedRepo) -> Iterator[str]:
    """It comes with the SDK and needs no settings, so only its use shows it."""
    if project.files.ending(".csproj", ".vbproj", ".sln", ".slnx"):
        yield from (f"dotnet format in {path}" for path in files_that_run(project, "dotnet[ -](?:format|csharpier)"))


def _maven_linters(project: GradedRepo) -> Iterator[str]:
    if any(project.find(["pom.xml"])):
        yield from (f"a linter's goal in {path}" for path in files_that_run(project, "(?:checkstyle|spotbugs):check"))


def _sorbet(project: GradedRepo) -> Iterator[str]:
    if any("sorbet" in (project.files.read(path) or "") for path in project.find(["Gemfile"])):
        yield from filter(project.has_content, ["sorbet/config"])
        yield from (f"srb in {path}" for path in files_that_run(project, "srb"))


def _mentions(project: GradedRepo, sensor: Sensor) -> Iterator[tuple[str, str]]:
    table = rf"^[ \t]*\[tool\.({sensor.python})[].]"
    dependency = rf"""^[^#\n]*?[\s[,]["']({sensor.python})\s*[<>=~;["']"""
    for path in project.find(["pyproject.toml"]):
        text = project.files.read(path) or ""
        declared = (name for name in re.findall(dependency, text, re.M) if _counts(project, sensor, name))
        yield from ((path, name) for name in chain(re.findall(table, text, re.M), declared))
    sections = {"setup.cfg tox.ini": rf"^\[(?:tool:)?({sensor.python})\]"}
    for names, pattern in (sections | sensor.mentions).items():
        for path in project.find(_names(project, names)):
            if match := re.search(pattern, project.files.read(path) or "", re.M):
                yield path, match[match.lastindex or 0]


def _hooks(project: GradedRepo, sensor: Sensor) -> Iterator[tuple[str, str]]:
    """A pinned hook brings its tool. A local one only calls what something else must set up."""
    for path in project.find(PRE_COMMIT_CONFIGS) if sensor.hooks else ():
        for hook in pre_commit_hooks(project.files.read(path)):
            if hook["repo"] != "local" and re.fullmatch(sensor.hooks, hook["id"]):
                yield path, hook["id"]


def _prettier_key(project: GradedRepo) -> Iterator[str]:
    return (f"prettier in {path}" for path in project.find(["package.json"]) if "prettier" in project.json(path))


def _test_scripts(project: GradedRepo) -> Iterator[str]:
    for path in project.find(["package.json"]):
        for name, value in obj(project.json(path).get("scripts")).items():
            script = "".join(strings(value))
            if (name == "test" and not shell.does_nothing(script)) or _NODE_TEST.search(script):
                yield f"The script `{name}` in {path}"


def _built_in_tests(project: GradedRepo) -> Iterator[str]:
    yield from (f"go test: {path}" for path in written_tests.ending(project, "_test.go"))
    if any(project.find(["Cargo.toml"])):
        integration = (path for path in written_tests.in_test_folders(project) if path.endswith(".rs"))
        yield from (f"cargo test: {path}" for path in chain(integration, written_tests.inline_in_rust(project)))
    gemfiles = (project.files.read(path) or "" for path in project.find(["Gemfile"]))
    if "bin/rails" in project.files or "config/application.rb" in project.files or any(map(_RAILS.search, gemfiles)):
        yield from (f"rails test: {path}" for path in written_tests.ending(project, "_test.rb"))
    for pipeline in find_pipelines(project):
        if any(_NODE_TEST.search(step.script) for step in pipelines.steps(project.files.read, pipeline)):
            yield f"node --test in {pipeline.path}"
