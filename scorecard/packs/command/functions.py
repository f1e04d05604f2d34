"""A file's functions: from the pack of its language, or else from lizard."""

import posixpath
from collections.abc import Iterable

from scorecard.base.files import text_of
from scorecard.base.model import Function
from scorecard.checks.complexity import counted, with_own_lines
from scorecard.job import Job


def functions(job: Job, path: str) -> Iterable[Function]:
    if (pack := job.pack_of(path)) and pack.functions:
        return pack.functions(job, path)
    spans = counted.spans(text_of(job.tree.read(path)), posixpath.splitext(path)[1])
    # Interpreters count the line that defines a function as run, whether or not it is ever called.
    return with_own_lines(path, (span._replace(body=span.body[1:] or span.body) for span in spans))
