"""A failure as the journal holds it: what to rerun, its file and line, and what went wrong."""

from __future__ import annotations

import os
import re
import traceback

from . import paths

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    Failure = tuple[str, str, int, str]

_LINES = 8


def failing_line(item: Any, excinfo: Any) -> int:
    """The test's own line that failed, even when the error came from deeper down."""
    file = str(getattr(item, "path", None) or item.fspath)
    error = excinfo.value if excinfo else None
    first = (getattr(error, "failures", None) or [error])[0]
    if hasattr(first, "example") and first.test.lineno is not None:  # A doctest.
        return int(first.test.lineno + first.example.lineno + 1)
    frames = traceback.walk_tb(excinfo.tb) if excinfo else ()
    lines = [line for frame, line in frames if frame.f_code.co_filename == file]
    return lines[0] if lines else int(item.location[1] or 0) + 1


def of_test(report: Any, config: Any) -> Failure:
    file, line = getattr(report, "scorecard_place", None) or (_file(report, config), (report.location[1] or 0) + 1)
    crash = getattr(report.longrepr, "reprcrash", None)
    text = "\n".join(crash.message.splitlines()[:_LINES]) if crash else _errors(report.longreprtext)
    return report.nodeid, file, line, text if report.when == "call" else f"in {report.when}: {text}"


def of_collection(report: Any, config: Any) -> Failure:
    file, text = _file(report, config), report.longreprtext
    line = re.search(re.escape(os.path.basename(file)) + r'(?::|", line )(\d+)', text)
    return report.nodeid, file, int(line[1]) if line else 1, f"cannot be collected: {_errors(text)}"


def of_conftest(failure: Any) -> Failure:
    error = failure.__cause__ or failure
    lines = [
        line for frame, line in traceback.walk_tb(error.__traceback__) if frame.f_code.co_filename == str(failure.path)
    ]
    text = traceback.format_exception_only(type(error), error)[-1].strip()
    return "", paths.in_project(str(failure.path)) or ".", lines[0] if lines else 1, f"cannot be loaded: {text}"


def of_traceback(test: str, file: str, text: str, prefix: str = "") -> Failure:
    """From the text that unittest keeps."""
    line = re.search(re.escape(os.path.basename(file)) + r'", line (\d+)', text)
    last = text.rpartition("Traceback (most recent call last):\n")[2].splitlines()
    start = next((index for index, each in enumerate(last) if not each.startswith(" ")), 0)
    return test, file, int(line[1]) if line else 1, prefix + "\n".join(last[start : start + _LINES]).strip()


def _file(report: Any, config: Any) -> str:
    return paths.in_project(os.path.join(str(config.rootpath), report.nodeid.partition("::")[0])) or "."


def _errors(text: str) -> str:
    lines = [line for line in text.splitlines() if line.strip()]
    marked = [line[1:].strip() for line in lines if line.startswith("E  ")]
    return "\n".join((marked or lines)[-_LINES:])
