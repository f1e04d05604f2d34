"""The types gate of a PHP project: `php -l`."""

import re

from scorecard.base.model import Finding, Outcome
from scorecard.checks import syntax_command
from scorecard.job import Job
from scorecard.packs.php.project import PHP

_ERROR = re.compile(r"(?:Parse|Fatal) error: +(?P<message>.*) in (?:Standard input code|-) on line (?P<line>\d+)")
_OPTIONS = ("-d", "display_errors=1", "-d", "log_errors=0", "-d", "html_errors=0", "-d", "error_reporting=-1", "-l")


def check(job: Job) -> Outcome:
    return Outcome(errors(job, job.parseable((".php",))))


def errors(job: Job, paths: list[str]) -> tuple[Finding, ...]:
    return syntax_command.errors(job, PHP, _OPTIONS, paths, _ERROR)
