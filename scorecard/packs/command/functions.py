"""A file's functions: from the pack of its language, or else from lizard."""

import posixpath
from collections.abc import Iterable

from scorecard import packs
from scorecard.checks.complexity import counted, with_own_lines
from scorecard.engine.job import Job
from scorecard.files import text_of
from scorecard.model import Function


def functions(job: Job, path: str) -> Iterable[Function]:
    for pack in packs.ALL:
        if pack.markers and pack.functions and path.endswith(pack.suffixes):
            return pack.functions(job, path)
    spans = counted.spans(text_of(job.tree.read(path)), posixpath.splitext(path)[1])
    # Interpreters count the line that defines a function as run, whether or not it is ever called.
    return with_own_lines(path, (span._replace(body=span.body[1:] or span.body) for span in spans))
