"""What compilers, linkers and test programs print."""

import re
from collections.abc import Collection
from itertools import takewhile

from scorecard.base.model import Finding
from scorecard.formats.junit import Case
from scorecard.job import Job
from scorecard.job.building import compile_errors
from scorecard.job.diagnostics import repository_path

_FILE = r"(?P<file>(?:[A-Z]:)?[^\s:][^\n:]*)"
_ERRORS = (
    re.compile(rf"^{_FILE}:(?P<line>\d+):(?:(?P<column>\d+):)? (?:fatal )?error: (?P<message>.*)", re.M),
    re.compile(
        rf"^ *{_FILE}\((?P<line>\d+)(?:,(?P<column>\d+))?\): (?:fatal )?error (?P<code>\w+): (?P<message>.*)", re.M
    ),
    # An error inside a library's template belongs to the line that asked for it.
    re.compile(
        rf"^{_FILE}:(?P<line>\d+):(?P<column>\d+): +required from here\n(?:.*\n)*?.* error: (?P<message>.*)", re.M
    ),
    re.compile(rf"^(?:\S*ld: )?{_FILE}:(?P<line>\d+):\S* (?P<message>(?:undefined ref|multiple def).*)", re.M),
    re.compile(rf"^{_FILE}:(?P<line>\d+): \*\*\* (?P<message>.*)", re.M),
)
_SPOKEN = re.compile(r"^.*(?:\berror\b|undefined reference|multiple definition|No rule to make).*", re.M | re.I)
_PLACE = re.compile(r"(?:^|(?<=[\s(\[]))((?:/[^\n:(]*|[^\s:(\[]+)\.(?:c|cc|cpp|cxx|h|hh|hpp))[:(](\d+)", re.M)
_FAILS = re.compile(r"fail|assert|error|expected|abort", re.I)


def errors(job: Job, text: str, starts: Collection[str]) -> tuple[Finding, ...]:
    """`starts` are the folders in which compilers ran."""
    return next(filter(None, (compile_errors(job, pattern, text, starts) for pattern in _ERRORS)), ())


def gist(text: str) -> str:
    return "\n".join(list(dict.fromkeys(_SPOKEN.findall(text)))[:6])


def at_failing_line(job: Job, case: Case, starts: Collection[str]) -> Case:
    """The first line of a test program's output that speaks of a failure and names a place in the project."""
    lines = case.detail.splitlines()
    for number, line in enumerate(lines):
        place = None if re.search(r":(?:PASS|IGNORE)\b", line) else _PLACE.search(line)
        if place and _FAILS.search(line.replace(place[0], "")) and (path := _find(job, place[1], starts)):
            said = "\n".join([line, *takewhile(_explains, lines[number + 1 : number + 6])])
            return case._replace(file=str(job.side.checkout() / path), line=int(place[2]), message=said, detail="")
    return case._replace(message="\n".join([case.message, *lines[-8:]]).strip(), detail="")


def _explains(line: str) -> bool:
    """Whether a line after a failure still belongs to it."""
    return not (_PLACE.search(line) or line.startswith(("[", "make", "---", "===")))


def _find(job: Job, shown: str, starts: Collection[str]) -> str | None:
    """Some frameworks print only a file's name."""
    fits = {path for start in starts if (path := repository_path(job, shown, start))}
    fits = fits or {path for path in job.tree if job.owns(path) and path.endswith(f"/{shown}")}
    return fits.pop() if len(fits) == 1 else None
