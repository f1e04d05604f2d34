"""What test runners say of each test."""

import json
import re
from collections.abc import Iterable, Iterator
from typing import Any, Literal
from urllib.parse import unquote

from scorecard.base.model import Completed
from scorecard.formats.junit import Case
from scorecard.job.diagnostics import COLOUR

_STATUS: dict[str, Literal["passed", "failed", "skipped"]] = {"passed": "passed", "failed": "failed"}
_PASS = re.compile(r"^\s*(?:[✔✓]|ok \d+(?: -)?) (.+?)(?: \(?[\d.]+ ?m?s\)?)?$", re.MULTILINE)  # Less the test's time.
_MOCHA_FAILURE = re.compile(r"^  \d+\) ((?:.+\n)*?.+):\n\n?((?:(?!  \d+\) ).*\n)*)", re.MULTILINE)
_TAP_FAILURE = re.compile(r"^# (.+)|^not ok \d+(?: -)? ?(.*)((?:\n  .*)*)", re.MULTILINE)
_NO_FAILURE = re.compile(r"[✔✓] |PASS |ok \d|npm warn ")
_FAILURE_HEADING = re.compile(r"FAIL |● (?!Console$)")  # As Vitest and Jest print it.
_AVA_FAILURE = re.compile(r"^  [✘✖\xd7] (?:\[fail\]: )?(.+)", re.MULTILINE)


def of_jest(data: bytes) -> Iterator[Case]:
    """Jest's JSON, which Vitest writes too."""
    return of_jest_files(json.loads(data).get("testResults", ()))


def of_jest_files(files: Iterable[dict[str, Any]]) -> Iterator[Case]:
    for file in files:
        tests = file["assertionResults"]
        for test in tests:
            status = _STATUS.get(test["status"], "skipped")
            detail, line = (
                COLOUR.sub("", "\n".join(test.get("failureMessages") or ())),
                (test.get("location") or {}).get("line"),
            )
            name = " ".join(filter(None, (*test["ancestorTitles"], test["title"])))
            seconds = (test.get("duration") or 0) / 1000
            yield Case(name, status, file["name"], file["name"], line, without_stack(detail), detail, seconds)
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
    """What can be told from the text of Mocha, AVA and the runners that print TAP."""
    text = COLOUR.sub("", f"{done.stdout}\n").replace("\r\n", "\n")
    yield from (Case(name, "passed") for name in _PASS.findall(text))
    if done.exit_code:
        yield from (*_of_mocha(text), *_of_ava(text), *_of_tap(text))


def _of_ava(text: str) -> Iterator[Case]:
    """A line for each failure, which may go on after its title. Then, between two rules, each title and its details."""
    listed, _, details = text.partition("\n  ─\n")
    failed = _AVA_FAILURE.findall(listed)
    parts = re.split(r"(?:\A\n|\n\n\n\n)  (\S.*)\n", details.partition("\n  ─\n")[0])
    for title, detail in zip(parts[1::2], parts[2::2], strict=True):
        if any(line.startswith(title) for line in failed):
            said = re.sub(r"(?m)^(?: +\d+:.*|  \u203a .*|  \S+:\d+)$", "", detail)  # Without the source and the stack.
            yield Case(title, "failed", message=without_stack(said), detail=unquote(detail))


def _of_tap(text: str) -> Iterator[Case]:
    """tape numbers assertions, and names their test in a comment before them."""
    test = ""
    for comment, name, detail in _TAP_FAILURE.findall(text):
        test = comment.removeprefix("Subtest: ") or test
        if not comment and not re.search(r"(?i)# (?:todo|skip)", name):
            said = re.sub(r"(?ms)^ +(?:---$|\.\.\.$|(?:at|stack):.*)", "", detail)
            yield Case(
                " ".join(dict.fromkeys(filter(None, (test, name)))),
                "failed",
                message=without_stack(said),
                detail=unquote(detail),
            )


def _of_mocha(text: str) -> Iterator[Case]:
    summary = re.split(r"^  \d+ failing$", text, flags=re.MULTILINE)[1:]
    for name, detail in _MOCHA_FAILURE.findall("".join(summary)):
        yield Case(" ".join(name.split()), "failed", message=without_stack(detail), detail=unquote(detail))


def why_failed(done: Completed) -> str:
    """For a command whose tests cannot be told apart: its first failure, if one is marked, and how its output ends."""
    outputs = [
        [line for line in without_stack(COLOUR.sub("", text)).splitlines() if not _NO_FAILURE.match(line)]
        for text in (done.stdout, done.stderr)
    ]
    for lines in outputs:
        if starts := [at for at, line in enumerate(lines) if _FAILURE_HEADING.match(line)]:
            more = [f"({len(starts) - 1} more failures are marked)"] if len(starts) > 1 else []
            return "\n".join([*lines[starts[0] :][:4], *more, *outputs[0][-4:], *outputs[1][-3:]])
    return "\n".join(line for lines in outputs for line in lines[-6:])


def without_stack(text: str) -> str:
    return "\n".join(line.strip() for line in text.splitlines() if line.strip() and not re.match(r"\s+at ", line))
