"""For the tests of the packs that build."""

import os
from contextlib import ExitStack
from dataclasses import replace

from scorecard.engine.analyze import Request, open_job


def places(report, rule):
    return sorted((each["file"], (each["span"] or {}).get("start_line")) for each in report.new if each["rule"] == rule)


def rules(report):
    return {each["rule"] for each in report.new}


def snapshot(folder):
    """Every file outside .git and .sc, with the time of its last change."""
    found = {}
    for top, children, files in os.walk(folder):
        children[:] = [name for name in children if name not in (".git", ".sc")]
        found |= {os.path.join(top, name): os.lstat(os.path.join(top, name)).st_ctime_ns for name in files}
    return found


def branches(statement, count=10):
    """A function body that is too complex to go untested. `statement` has a place for a number."""
    return "".join(statement.replace("#", str(number)) + "\n" for number in range(count))


def answer(repo, pack, question, prefix, *args):
    """What a pack says of the project in a folder."""
    with ExitStack() as stack:
        job = replace(open_job(Request(path=str(repo.root)), stack), prefix=prefix, pack=pack.name)
        said = getattr(pack, question)(job, *args)
        return said if isinstance(said, bool) else list(said)
