"""Which modules of a build a change needs."""

import re
from collections.abc import Collection

from scorecard.base.paths import name_of
from scorecard.git.layout import Layout
from scorecard.job import Job
from scorecard.selection.graph import AffectedUnits, Reaching, is_unread_prose

_CHECKS_PROSE = r"\*\.(?:md|adoc|rst)|markdown|asciidoc|\brat\b|license-maven|hierynomus"


def choose(
    job: Job, engine: str, modules: Collection[str], reaching: Reaching, code: tuple[str, ...], scripts: tuple[str, ...]
) -> AffectedUnits:
    """`code` and `scripts` are the endings of source files and of build files. Prose that neither names is unused."""

    def reached(path: str) -> Collection[str] | None:
        if (found := reaching(path)) is not None or not is_unread_prose(job, path, code):
            return found
        named = re.compile(rf"{_CHECKS_PROSE}|(?<!/master/)(?<!/main/){re.escape(name_of(path))}", re.I)
        texts = (Layout(job.tree).text(each) for each in job.tree if each.endswith(scripts))
        return None if any(map(named.search, texts)) else ()

    return AffectedUnits(job, engine, modules, reached)
