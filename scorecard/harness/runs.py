"""Whether a shell script runs tests or a linter, followed through task runners and the repository's scripts."""

import re
from itertools import pairwise
from typing import NamedTuple

from scorecard.base.paths import join
from scorecard.formats.commands import shell
from scorecard.formats.commands.calls import arguments, looks_elsewhere, start_folder, task_bodies, task_names
from scorecard.formats.commands.tasks import RUNNERS, Tasks
from scorecard.harness.walk import Files

MAX_DEPTH = 12


class Goal(NamedTuple):
    tools: re.Pattern[str]  # Programs that do it, wherever a wrapper such as `uv run` puts them.
    phrases: re.Pattern[str]  # Whole commands that do it.
    task: re.Pattern[str]  # What a task, a subcommand or a script that does it is called.
    unless: re.Pattern[str]

    def names_task(self, name: str) -> bool:
        return bool(self.task.search(name)) and not _CHORE.search(name)

    def names_workflow(self, name: str) -> bool:
        is_analysis = self is LINT and re.search(r"static[_-]analysis|coding[_-]standards|pre-commit", name)
        return bool(
            is_analysis or self.names_task(name) or any(map(self.tools.fullmatch, [name, *re.split("[_-]", name)]))
        )


_GATE = r"(?:^| )(?:sc|scorecard\)?) (?:analyze|hook)\b(?!.*--only)|^scorecard$"
_GRADLE_CHECK = r"\bgradlew? (?:.* )?(?:\S*:)?(?:check|build)(?: |$)"
TESTS = Goal(
    re.compile(
        r"py\.?test|unittest|nose2|jest|vitest|mocha|ava|karma|jasmine|phpunit|pest|paratest|codecept(?:ion)?|behat"
        r"|rspec|cucumber|gotestsum|ginkgo|ctest|bats|busted|prove|cargo-nextest|vstest\.console",
        re.I,
    ),
    re.compile(
        r"\bnode .*--test\b|\btsx .*--test\b|\bcypress run"
        r"|\bcargo (?:\S+ )*(?:nextest run|tarpaulin|llvm-cov(?! report))"
        r"|\bmvnw? (?:.* )?(?:verify|package|install|deploy)\b|"
        + _GRADLE_CHECK
        + r"|\brake(?: spec|$)|^make (?:check|distcheck)$|^(?:npm|pnpm) (?:t|cit)$|\bsbt (?:.* )?\+test\b"
        r"|^(?:cmake|docker) (?:.* )?(?:--)?build .*--target[ =]test(?: |$)|" + _GATE
    ),
    re.compile(
        # `lint:tests` and `test:types` check the tests without running them.
        r"^(?!(?:.*:)?(?:lint|types?|type-?check|tsc|format|fmt)(?::|$))"
        r".*(?:(?:^(?:run[_-]?|ci[_-])?|:)tests?(?:$|[:_.A-Z-])|(?:[_.-]t|[a-z]T|unitt)ests?(?:\.\w+)?$)"
    ),
    re.compile(
        r"-DskipTests(?!=false)|maven\.test\.skip(?!=false)|-x test\b|--no-run\b|--collect-only|--list\b|--notest"
        r"|\bgo test (?:.* )?-c(?: |$)"
    ),
)
LINT = Goal(
    re.compile(
        r"eslint|biome(?:-check|-lint|-ci)?|oxlint|xo|stylelint|tsc|tsgo|vue-tsc|svelte-check|ruff(?:-check)?|flake8"
        r"|pylint|mypy|(?:based)?pyright|pyrefly|(?:cargo-)?clippy|golangci-lint(?:-full)?|staticcheck|revive|go-vet"
        r"|rubocop|standardrb|phpstan|psalm|php-cs-fixer|rector|phpcs|pint|ecs|checkstyle(?:[:A-Z]\w+)?|detekt"
        r"|ktlint\w*|swiftlint|shellcheck|clang-tidy|cppcheck|luacheck|credo|dialyzer|spotbugs(?:[:A-Z]\w+)?",
    ),
    re.compile(
        r"\bgo vet\b|\bty(?:@\S+)? check\b|^ty$|\bcargo (?:\+\S+ )?check\b|\b(?:dart|flutter) analyze\b|\bdeno check\b"
        r"|\bdotnet[ -]format (?!whitespace)(?:.* )?--(?:verify-no-changes|check)|\bsrb tc\b|" + _GATE
    ),
    re.compile(r"(?:^|[:_.-])(?:lint(?:ing|ers?)?|type-?checks?|check[:-]types)(?:$|[:_.A-Z-])"),
    re.compile(r"\bruff (?:format|clean|rule|config)\b|\bbiome format\b|--init\b|--fix-only\b"),
)

_PATH_PREFIX = re.compile(r"^\$\{\w+\}(?=[a-z])")  # ${PREFIX}mypy
_ONLY_ASKS = re.compile(r"(?:^| )(?:--version|--help)(?: |$)|\b[nt]ox (?:-l|-a|list|config)\b|^command -[vV] ")
# What follows one of these is a package, an environment or a release, and is not run.
_OTHER_VERBS = frozenset({
    "install", "i", "add", "require", "sync", "uninstall", "remove", "update", "upgrade", "pull", "push", "show",
    "view", "info", "ls", "why", "activate", "create", "use", "select", "apply", "deploy",
})  # fmt: skip
_RUNS_TASKS = frozenset({"gradle", "gradlew", "mvn", "mvnw", "sbt", "turbo", "nx", "lerna", "rake", "hatch", "poe"})
_FORMATTERS = frozenset({"black", "isort", "prettier", "gofmt", "rustfmt", "clang-format", "shfmt", "codespell"})
_FLAGS_FIRST = frozenset({"cargo", "go", "bazel", "bazelisk", "dotnet", "swift", "xcodebuild", "deno", "mix", "stack"})
_WRAPPER_WORDS = frozenset({"run", "run-script", "exec", "x", "dlx", "tool", "r"})
_CHORE = re.compile(
    r"(?:^|[:_.-])(?:install|setup|prepare|build(?![_-](?:and[_-])?test\b(?![_-]))|clean|deps|upload|publish|deploy|seed"
    r"|generate|gen|update|create|report|merge|download|compile|list|env|data|db|server)(?:$|[:_.-])"
    r"|(?:^|:)(?:assemble|clean|compile|generate|install|publish)[A-Z]|Classes$"
    r"|\.(?:ya?ml|json|toml|ini|cfg|tfvars|txt|md|csv|xml|html)$"
)


class GoalSearch:
    """Looks for one goal. A result is the chain of commands that leads to it."""

    def __init__(self, files: Files, tasks: Tasks, goal: Goal) -> None:
        self._files = files
        self._tasks = tasks
        self._goal = goal
        self._seen: set[tuple[str, str]] = set()

    def script(self, script: str, folder: str = "", depth: int = 0) -> list[str] | None:
        if depth > MAX_DEPTH or (script, folder) in self._seen:
            return None
        self._seen.add((script, folder))
        for words in shell.commands(script):
            if words[0] in ("cd", "pushd") and len(words) > 1:
                folder = join(folder, words[1])
            elif (chain := self._command(words, folder, depth + 1)) is not None:
                return [" ".join(words), *chain]
        return None

    def _command(self, words: list[str], folder: str, depth: int) -> list[str] | None:
        words = _before_other_verb([_PATH_PREFIX.sub("", words[0]), *words[1:]])
        given = arguments(words)
        names = [shell.program(word) for word in given]
        line = " ".join([shell.program(words[0]), *words[1:]])[:1000]
        if not names or words[0] in shell.NON_RUNNERS or _ONLY_ASKS.search(line) or self._goal.unless.search(line):
            return None
        for word, name in zip(given, names, strict=True):
            if name in RUNNERS:
                return self._runner(name, words[words.index(word) + 1 :], folder, depth)
            if self._goal.tools.fullmatch(name):
                return []
            if (body := self._body(word, folder)) is not None:
                return self._task(name, body, folder, depth)
        return self._plain(words, names, line, folder, depth)

    def _plain(self, words: list[str], names: list[str], line: str, folder: str, depth: int) -> list[str] | None:
        """A command that leads to no task or script of the repository."""
        if any(map(self._is_other_tool, names)):  # In `mypy test`, that is a folder.
            return None
        if self._goal.phrases.search(line) or any(map(self._goal.names_task, _subcommands(words, names))):
            return []
        if self._goal is LINT and re.search(_GRADLE_CHECK, line) and self._gradle_lints(folder):
            return []
        if shell.SHELLS & set(names) or names[0] == "concurrently":
            return next(filter(None, (self.script(word, folder, depth) for word in words if " " in word)), None)
        return None

    def _gradle_lints(self, folder: str) -> bool:
        """These plugins add themselves to `check`."""
        texts = (self._files.read(join(folder, name)) or "" for name in ("build.gradle", "build.gradle.kts"))
        return any(re.search(r"\b(?:checkstyle|spotbugs|detekt|ktlint)\b", text) for text in texts)

    def _body(self, word: str, folder: str) -> str | None:
        """A shell script of the repository."""
        name = word.rpartition("/")[2]
        if name in _RUNS_TASKS or not (name.endswith((".sh", ".bash")) or ("/" in word and "." not in name)):
            return None
        text = self._files.read(join(folder, word))
        return text if text is not None and ("." in name or re.match(r"#!.*sh\b", text)) else None

    def _is_other_tool(self, name: str) -> bool:
        return name in _FORMATTERS or bool((LINT if self._goal is TESTS else TESTS).tools.fullmatch(name))

    def _task(self, name: str, body: str, folder: str, depth: int) -> list[str] | None:
        """A task is taken at its name only when it runs a program that is not known here."""
        if chain := self.script(body, folder, depth):
            return chain
        unknown = (
            words[0] not in shell.NON_RUNNERS
            and not (words[0] in RUNNERS and self._is_defined(words, folder))
            and not any(self._is_other_tool(shell.program(word)) for word in words[:3])
            for words in shell.commands(body)
        )
        return [] if self._goal.names_task(name) and any(unknown) else None

    def _is_defined(self, words: list[str], folder: str) -> bool:
        table = self._tasks.table(words[0], folder) or {}
        return all(name in table and shell.does_nothing(table[name]) for name in task_names(words[0], words[1:]))

    def _runner(self, runner: str, words: list[str], folder: str, depth: int) -> list[str] | None:
        folder = start_folder(words, folder)
        table = None if looks_elsewhere(words) else self._tasks.table(runner, folder)
        for name in task_names(runner, words):
            bodies = list(task_bodies(runner, table or {}, name))
            for body in bodies:
                if (chain := self._task(name, body, folder, depth)) is not None:
                    return chain
            if bodies or (table is not None and "--if-present" in words):
                continue
            if (chain := self._undefined(runner, name, words, folder, depth)) is not None:
                return chain
        return None

    def _undefined(self, runner: str, name: str, words: list[str], folder: str, depth: int) -> list[str] | None:
        """A task whose definition is out of sight, or a package manager that runs a program."""
        if name in _OTHER_VERBS:
            return None
        if self._goal.names_task(name) or self._goal.phrases.search(f"{runner} {name}"):
            return []
        if runner in ("tox", "nox"):
            return (
                [] if self._goal.tools.fullmatch(name) or (self._goal is TESTS and re.match(r"py|\$|$", name)) else None
            )
        return self._command(words, folder, depth + 1) if words and depth < MAX_DEPTH else None


def _before_other_verb(words: list[str]) -> list[str]:
    """`uv pip install pytest` runs no tests, and `pytest -k install` does. A runner's words are its tasks."""
    for word in arguments(words):
        if (name := shell.program(word)) in RUNNERS or name in _RUNS_TASKS:
            break
        if word in _OTHER_VERBS:
            return words[: words.index(word) or 1]
    return words


def _subcommands(words: list[str], names: list[str]) -> list[str]:
    """The words that may name what a command does, as in `go test` and `./gradlew clean test`."""
    if names[0] in ("docker", "podman", "docker-compose") and "run" not in names and "exec" not in names:
        return []
    if _RUNS_TASKS & set(names):
        return [name for word in words for name in word.rpartition("=")[2].split(",") if "/" not in name]
    if names[0] in _FLAGS_FIRST:  # In `go build ./test`, that is a package.
        names = [name for name in names if f"./{name}" not in words or name in words]
    elif not _FLAGS_FIRST & set(names):  # In `deploy --stage test`, that is the flag's value.
        values = {word for before, word in pairwise(words) if before.startswith("--") and before != "--"}
        names = [name for name in names if name not in values or name != "test"]
    return [name for name in names if name not in _WRAPPER_WORDS and name != "tests"][:4]
