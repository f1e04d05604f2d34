"""What the paths and arguments of `sc test` mean to Vitest, Jest and `node --test`."""

import re

from scorecard.job import Job
from scorecard.job.by_hand import VALUE, ByHand, RunnerFlags
from scorecard.packs.node.commands import NAME_PATTERN, TestCommands
from scorecard.packs.node.recorded.suite import can_record

# The record holds whole files, so a run of some of a file's tests cannot count.
_FLAGS = RunnerFlags(
    harmless=r"--(?:bail(?:=\d+)?|silent|verbose|expand|noStackTrace|hideSkippedTests)",
    uncounted=rf"(?:{NAME_PATTERN}|--test-skip-pattern|--test-?[tT]imeout){VALUE}"
    r"|-i|--(?:test-only|runInBand|no-file-parallelism)",
)


def read(job: Job, asked: ByHand, arguments: list[str]) -> ByHand | None:
    """A number that stood by itself would be taken for a test file."""
    arguments = re.sub(r"--bail\0(?=\d)", "--bail=", "\0".join(arguments)).split("\0") if arguments else []
    is_by_file = not any("::" in path for path in asked.paths)
    return _FLAGS.read(asked, arguments) if is_by_file and can_record(job, TestCommands(job)) else None
