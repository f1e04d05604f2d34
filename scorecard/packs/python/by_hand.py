"""What the paths and arguments of `sc test` mean to pytest, and to Django's runner."""

import os
import re

from scorecard.job import Job
from scorecard.job.by_hand import VALUE, ByHand, RunnerFlags
from scorecard.packs.python import environment, runners

_KEYWORD = r"-k[=\0]?([^\0]+)"
_PYTEST = RunnerFlags(
    harmless=r"-[xvql]+|-r\0?[a-zA-Z]+|--(?:exitfirst|verbose|quiet|(?:no-)?showlocals|full-trace|no-header|no-summary"
    rf"|disable-warnings|no-cov|pdb)|--(?:maxfail|tb|color|durations(?:-min)?|show-capture|code-highlight){VALUE}",
    keyword=_KEYWORD,
    uncounted=rf"-[xvqls]+|--trace|--(?:capture|pdbcls|log-cli-level|log-level){VALUE}",
)
_DJANGO = RunnerFlags(
    harmless=rf"--(?:failfast|timing|no-?input)|-v\0?[0-3]|--(?:verbosity|durations){VALUE}",
    keyword=_KEYWORD,
    uncounted=r"-[bd]|--(?:pdb|keepdb|buffer|debug-sql|no-color|force-color)",
)
_DEBUGS = ("--pdb", "--trace")


def read(job: Job, asked: ByHand, arguments: list[str]) -> ByHand | None:
    is_django = isinstance(runners.of(job, environment.require(job)), runners.Django)
    found = (_DJANGO if is_django else _PYTEST).read(asked, arguments)
    if found is None or not any(word in _DEBUGS for word in found.arguments):
        return found
    return found._replace(terminal=os.dup(0)) if os.name == "posix" else None


def is_on_record(job: Job, asked: ByHand) -> bool:
    """Whether a known test has the name that was asked for. A keyword that is more than a word may match any."""
    from scorecard.packs.python.selection.record import PythonRecord
    from scorecard.selection.store import Store

    record = Store(job, PythonRecord).newest() or PythonRecord()
    words = [word.lower() for word in asked.keywords if re.fullmatch(r"\w+", word)] or [""]
    named = ((file, test) for file, tests in record.tests_of.items() for test in record.names(tests, "test"))
    wanted = (test.lower() for file, test in named if asked.wants(file, test.partition("::")[2]))
    return any(word in test for test in wanted for word in words)


def path_of(job: Job, label: str) -> str | None:
    """The file and test that one of Django's dotted labels names, such as `shop.tests.CartTest.test_total`."""
    parts = label.split(".")
    for count in range(len(parts), 0, -1):
        module = job.prefix + "/".join(parts[:count])
        if f"{module}.py" in job.tree:
            return "::".join([f"{module}.py", *parts[count:]])
    package = job.prefix + "/".join(parts)
    return package if f"{package}/__init__.py" in job.tree else None
