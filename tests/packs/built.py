"""For the tests of the packs that build."""

import os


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
