"""JUnit XML, in the dialects of Surefire, Gradle, pytest, PHPUnit, CTest, bats and the JavaScript runners."""

from collections.abc import Iterator
from typing import Literal, NamedTuple
from xml.etree.ElementTree import Element

from scorecard.formats import xml


class Case(NamedTuple):
    name: str
    status: Literal["passed", "failed", "skipped"]
    suite: str = ""  # Its class, module or file, as the runner names it.
    file: str = ""
    line: int | None = None
    message: str = ""
    detail: str = ""  # The failure's stack trace or output.
    seconds: float = 0.0


def parse(data: bytes) -> list[Case]:
    cases: list[Case] = []
    pending = [(xml.root(data, "testsuites", "testsuite"), "")]
    for suite, inherited in pending:
        file = suite.get("file") or suite.get("filepath") or inherited
        cases += _cases(suite, file)
        pending += [(child, file) for child in suite if child.tag in ("testsuite", "testsuites")]
    return cases


def _cases(suite: Element, file: str) -> Iterator[Case]:
    name = suite.get("name", "")
    yield from (_case(element, name, file) for element in suite.iterfind("testcase"))
    if _problem(suite) is not None:  # The suite could not be loaded or set up.
        yield _case(suite, name, file)


def _problem(element: Element) -> Element | None:
    return next((child for child in element if child.tag in ("failure", "error")), None)


def _case(element: Element, suite: str, file: str) -> Case:
    line = element.get("line", "")
    skipped = element.find("skipped") is not None or element.get("status") in ("disabled", "notrun", "skipped")
    case = Case(
        element.get("name", ""),
        "skipped" if skipped else "passed",
        element.get("classname") or suite,
        element.get("file") or file,
        int(line) if line.isdecimal() else None,
        seconds=_seconds(element.get("time", "")),
    )
    problem = _problem(element)
    if problem is None:
        return case._replace(status="failed") if element.get("status") in ("fail", "failed") else case
    detail = "".join(problem.itertext()).strip() or element.findtext("system-out", "").strip()
    return case._replace(status="failed", message=problem.get("message", "").strip(), detail=detail)


def _seconds(text: str) -> float:
    try:
        return float(text.replace(",", ""))
    except ValueError:
        return 0.0
