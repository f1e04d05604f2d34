"""TRX, the test results of Visual Studio and `dotnet test`."""

from xml.etree.ElementTree import Element

from scorecard.formats import xml
from scorecard.formats.junit import Case

_PASSED = ("Passed", "PassedButRunAborted", "Completed", "Warning")
_SKIPPED = ("NotExecuted", "Inconclusive")


def parse(data: bytes) -> list[Case]:
    top = xml.root(data, "TestRun")
    classes = {
        test.get("id"): method.get("className", "").partition(",")[0]
        for test in top.iterfind("TestDefinitions/UnitTest")
        for method in test.iterfind("TestMethod")
    }
    return [
        case for result in top.iterfind("Results/*") for case in _cases(result, classes.get(result.get("testId"), ""))
    ]


def _cases(result: Element, suite: str) -> list[Case]:
    """A data-driven test holds a result for each row."""
    rows = [case for row in result.iterfind("InnerResults/*") for case in _cases(row, suite)]
    outcome = result.get("outcome", "")
    case = Case(
        result.get("testName", "").removeprefix(f"{suite}."),
        "passed" if outcome in _PASSED else "skipped" if outcome in _SKIPPED else "failed",
        suite,
        message=result.findtext("Output/ErrorInfo/Message", "").strip() or outcome,
        detail=result.findtext("Output/ErrorInfo/StackTrace", "").strip(),
    )
    return rows if any(row.status == case.status for row in rows) else [*rows, case]
