"""How a Python project's hooks, CI and tasks run its tests."""

import posixpath
from collections.abc import Iterator
from typing import NamedTuple

from scorecard.formats.commands import Invocation
from scorecard.job import Job, learned

# Only the flags that choose tests or change their results. Others may need a plugin or a service that only CI has.
_PYTEST = learned.Flags(
    valued=r"-[mkWpcon]|--(?:ignore(?:-glob)?|deselect|rootdir|cov(?:-\w+)?|junit-?xml|basetemp|ds|dc|doctest-glob|html)",
    kept=r"-[mkWpco]|-[Wp]\S+|--(?:ignore(?:-glob)?|deselect|import-mode|strict(?:-\w+)?|runxfail|doctest-(?:modules|glob)"
    r"|override-ini|config-file|asyncio-mode|ds|dc|no-?migrations|pyargs)",
)
_DJANGO = learned.Flags(
    valued=r"-[pktv]|--(?:settings|pythonpath|pattern|tag|exclude-tag|top-level-directory|testrunner|verbosity)",
    kept=r"-[pkt]|--(?:settings|pythonpath|pattern|tag|exclude-tag|top-level-directory|testrunner)",
)
_DJANGO_PROGRAMS = ("manage.py", "django", "django-admin")
_RUNNERS = ("pytest", "unittest", *_DJANGO_PROGRAMS)
_COVERAGE = learned.Flags(valued="--(?:source|include|omit|rcfile|precision|fail-under)", kept="--.+")
_EXPRESSIONS = ("-k", "-m")
_VARIABLES = ("DJANGO_SETTINGS_MODULE", "DJANGO_CONFIGURATION", "PYTHONWARNINGS")


class TestCommand(NamedTuple):
    runner: str  # "pytest" or "django".
    options: list[str]
    targets: list[str]  # Paths from the project's folder, or Django's labels. Empty for the runner's default.
    env: dict[str, str]
    shown: str


def find(job: Job) -> TestCommand | None:
    """None when no command that starts in the project's folder names a runner."""

    if found := _starts(job, "pytest") + _starts(job, "py.test"):
        calls = [learned.call(job, each, _PYTEST) for each in found]
        # The one that runs the whole suite is shown as the source.
        call = learned.common(sorted(calls, key=lambda each: (each.invocation.is_held, bool(each.targets))))
        is_plain = all(learned.exists(job, each) for each in call.targets) and ("--pyargs",) not in call.options
        options = tuple(option for option in call.options if option[0] not in ("--pyargs", *_EXPRESSIONS))
        call = call._replace(options=(*_any_of(calls), *options), targets=call.targets if is_plain else ())
        return _command(job, "pytest", call, found, "pytest")
    if found := [each for name in _DJANGO_PROGRAMS for each in _starts(job, name, "test")]:
        calls = [learned.call(job, each, _DJANGO, each.args[1:]) for each in found]
        return _command(job, "django", learned.common(calls), found, found[0].program, "test")
    return None


def _any_of(calls: list[learned.Call]) -> Iterator[tuple[str, str]]:
    """Expressions that take each test that some command takes, and none that they all leave out."""
    for flag in _EXPRESSIONS:
        given = list(dict.fromkeys("".join(call.values(flag)[-1:]) for call in calls))
        if all(given):
            yield flag, " or ".join(f"({each})" for each in given) if given[1:] else given[0]


def coverage_flags(job: Job) -> list[str]:
    """pytest-cov's flags."""
    calls = [
        learned.call(job, each, _PYTEST._replace(kept="--cov(?:-config|-fail-under|-branch|-precision)?"))
        for each in _starts(job, "pytest")
    ]
    measuring = [call for call in calls if call.options]
    return learned.common(measuring).words if measuring else []


def coverage_options(job: Job) -> tuple[dict[str, str], dict[str, str]]:
    """The options of `coverage run` and of `coverage report`, by their names in coverage.py's settings.

    A report on several runs together is left out.
    """

    def named(invocation: Invocation, words: tuple[str, ...]) -> dict[str, str]:
        call = learned.call(job, invocation, _COVERAGE, words)
        flags = (option[0].partition("=")[0] for option in call.options)
        return {flag.lstrip("-").replace("-", "_"): call.values(flag)[-1] or "true" for flag in flags}

    runs = (each for name in _RUNNERS for each in _starts(job, name) if each.coverage_run)
    reports = [] if _starts(job, "coverage", "combine") else _starts(job, "coverage", "report")
    options = [named(each, each.args[1:]) for each in reports]
    return (
        next((named(each, each.coverage_run) for each in runs), {}),
        max(options, key=lambda each: ("fail_under" in each, "include" not in each), default={}),
    )


def _starts(job: Job, program: str, *first: str) -> list[Invocation]:
    def fits(each: Invocation) -> bool:
        return each.folder == job.prefix and each.args[: len(first)] == first

    found = learned.checks(job, program, fits, peers=_RUNNERS)
    return [each for each in found if learned.is_main(each) and "--collect-only" not in each.args]


def _command(job: Job, runner: str, call: learned.Call, found: list[Invocation], *start: str) -> TestCommand:
    targets = [posixpath.relpath(each or ".", job.prefix or ".") for each in call.targets]
    shared = [pair for pair in found[0].env if pair[0] in _VARIABLES and all(pair in each.env for each in found)]
    return TestCommand(runner, call.words, targets, dict(shared), call.shown(*start))
