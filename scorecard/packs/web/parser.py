"""The HTML parser, which an Intel Mac does not get with Scorecard: it has no wheel there."""

from importlib.util import find_spec

from scorecard.base.errors import ScError
from scorecard.base.model import Outcome
from scorecard.job import Check, Job


def required_by(check: Check) -> Check:
    def guarded(job: Job) -> Outcome:
        if find_spec("turbohtml") is None:
            fix = "Run `xcode-select --install`, then `pip install turbohtml` in Scorecard's own environment."
            raise ScError("the checks of web pages need turbohtml, which is not installed", fix)
        return check(job)

    return guarded
