"""What the paths and arguments of `sc test` mean to `go test`."""

import re2

from scorecard.job import Job
from scorecard.job.by_hand import VALUE, ByHand, RunnerFlags

_FLAGS = RunnerFlags(
    harmless=r"--?(?:v|failfast|fullpath|count[=\0]1)",
    keyword=r"--?run[=\0]([^\0/]+)",  # With a slash it chooses subtests, which the record does not tell apart.
    uncounted=rf"--?short|--?(?:run|skip|timeout){VALUE}",
)


def read(job: Job, asked: ByHand, arguments: list[str]) -> ByHand | None:
    """The record knows only top-level tests, so a path that names a subtest is left to Go."""
    found = _FLAGS.read(asked, arguments)
    if found is None or any("/" in path.partition("::")[2] for path in found.paths):
        return None
    return found._replace(keywords=found.keywords[-1:]) if all(map(_is_pattern, found.keywords)) else None


def is_wanted(asked: ByHand, file: str, test: str) -> bool:
    return asked.wants(file, test) and all(re2.search(pattern, test) for pattern in asked.keywords)


def _is_pattern(text: str) -> bool:
    options = re2.Options()
    options.log_errors = False
    try:
        re2.compile(text, options)
    except re2.error:
        return False
    return True
