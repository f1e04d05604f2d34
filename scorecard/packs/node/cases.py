"""What test runners say of each test."""

import json
import re
from collections.abc import Iterator
from typing import Literal
from urllib.parse import unquote

from scorecard.formats.junit import Case
from scorecard.model import Completed
from scorecard.packs.diagnostics import COLOUR

_STATUS: dict[str, Literal["passed", "failed", "skipped"]] = {"passed": "passed", "failed": "failed"}
_MOCHA_FAILURE = re.compile(r"^  \d+\) ((?:.+\n)*?.+):\n\n?((?:(?!  \d+\) ).*\n)*)", re.MULTILINE)


def of_jest(data: bytes) -> Iterator[Case]:
    """Jest's JSON, which Vitest writes too."""
    for file in json.loads(data).get("testResults", ()):
        tests = file["assertionResults"]
        for test in tests:
            status = _STATUS.get(test["status"], "skipped")
            detail, line = (
                COLOUR.sub("", "\n".join(test.get("failureMessages") or ())),
                (test.get("location") or {}).get("line"),
            )
            name = " ".join(filter(None, (*test["ancestorTitles"], test["title"])))
            yield Case(name, status, file["name"], file["name"], line, without_stack(detail), detail)
        if file["status"] == "failed" and not any(test["status"] == "failed" for test in tests):
            detail = COLOUR.sub("", file.get("message") or "a hook failed, or the file could not be loaded")
            yield Case("", "failed", file["name"], file["name"], None, without_stack(detail), detail)


def of_node(data: bytes) -> Iterator[Case]:
    for row in map(json.loads, data.splitlines()):
        file = row["file"]
        whole = file.endswith(row["name"])  # The file failed to load, or has no test in it.
        message = without_stack(row["detail"]) if whole and row["detail"] else row["message"]
        yield Case(
            "" if whole else row["name"], row["status"], file, file, row["line"], message, unquote(row["detail"])
        )


def printed(done: Completed) -> Iterator[Case]:
    """What can be told from the text of Mocha and its like."""
    text = COLOUR.sub("", f"{done.stdout}\n")
    yield from (Case(name, "passed") for name in re.findall(r"^\s*(?:[✔✓]|ok \d+(?: -)?) (.+)", text, re.MULTILINE))
    summary = re.split(r"^  \d+ failing$", text, flags=re.MULTILINE)[1:] if done.exit_code else []
    for name, detail in _MOCHA_FAILURE.findall("".join(summary)):
        yield Case(" ".join(name.split()), "failed", message=without_stack(detail), detail=unquote(detail))


def without_stack(text: str) -> str:
    return "\n".join(line.strip() for line in text.splitlines() if line.strip() and not re.match(r"\s+at ", line))
