"""What `go test -json` says of each test."""

import re
from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime
from typing import Literal

from scorecard.formats.junit import Case
from scorecard.packs.go.module import objects

_STATUS: dict[str, Literal["passed", "failed", "skipped"]] = {"pass": "passed", "fail": "failed", "skip": "skipped"}
_CHATTER = re.compile(r"^\s*(?:=== |--- |FAIL\b|PASS$|ok  |coverage: |exit status ).*\n?", re.MULTILINE)
# Half of all events. They only repeat the one beside them.
_ECHO = re.compile(r'\n\{"Time":"[^"]*","Action":"output",[^\n]*?,"Output":"(?:=== RUN  | *--- PASS:) [^\n]*')


def readable(is_verbose: bool, text: str) -> str:
    """Some lines of `go test -json`, much as plain `go test` prints them."""
    lines = (event.get("Output", "") for event in objects(text))
    plain = re.findall(r"^[^{\n].*\n", text, re.MULTILINE)
    shown = (line for line in lines if is_verbose or not re.match(r"\s*(?:=== |--- (?:PASS|SKIP)|PASS$)", line))
    return "".join([*plain, *shown])


class Events:
    def __init__(self, text: str) -> None:
        self._output: defaultdict[tuple[str, str], list[str]] = defaultdict(list)
        self._ends: dict[tuple[str, str], str] = {}
        self._seconds: dict[tuple[str, str], float] = {}
        self._times: dict[str, str] = {}  # By package: that of its last event.
        built = re.findall(r"^[^{\n].*\n", text, re.MULTILINE)
        for event in objects(_ECHO.sub("", text)):
            key, action = (event.get("Package", ""), event.get("Test", "")), event.get("Action")
            if action == "build-output":
                built.append(event["Output"])
            elif action == "output":
                self._output[key].append(event.get("Output", ""))
            elif action in _STATUS or (action == "run" and key not in self._ends):
                self._ends[key] = "fail" if self._ends.get(key) == "fail" else action
                self._seconds[key] = event.get("Elapsed", 0.0)
                self._times[key[0]] = event.get("Time", "")
        self.built = "".join(built)
        self.passed = {package for (package, test), end in self._ends.items() if not test and end != "fail"}

    def cases(self) -> Iterator[Case]:
        for (package, test), end in self._ends.items():
            # A test that never ended was running when its process died.
            status = _STATUS.get(end) or ("passed" if package in self.passed else "failed")
            yield Case(test, status, package, seconds=self._seconds[package, test])

    def ended_ns(self, package: str) -> int:
        return int(datetime.fromisoformat(self._times[package]).timestamp() * 10**9)

    def excuse(self, packages: set[str]) -> None:
        """These packages have passed another run, whose verdict stands."""
        self.passed |= packages
        self._ends |= {key: "pass" for key, end in self._ends.items() if key[0] in packages and end == "fail"}

    def failures(self) -> Iterator[Case]:
        """The innermost: a parent test, and the package, fail with their child."""
        failing = [case for case in self.cases() if case.status == "failed"]
        parents = {(case.suite, parent) for case in failing if case.name for parent in _parents(case.name)}
        for case in failing:
            if (case.suite, case.name) not in parents:
                # A subtest's panic is printed under its parent.
                own = "".join(self._output[case.suite, case.name])
                outer = "".join(line for name in _parents(case.name) for line in self._output[case.suite, name])
                detail = own + (outer[outer.index("panic: ") :] if case.name and "panic: " in outer else "")
                yield case._replace(message=_CHATTER.sub("", detail).partition("\ngoroutine ")[0], detail=detail)

    def is_unbuilt(self, case: Case) -> bool:
        return not case.name and re.search(r"\[(?:build|setup) failed\]", case.detail) is not None

    def has_ended_in_order(self, package: str) -> bool:
        """Whether its program got to the end of its tests, as one that panics or exits early does not."""
        return package in self.passed or "FAIL\n" in self._output[package, ""]


def _parents(test: str) -> list[str]:
    return ["", *(test[: slash.start()] for slash in re.finditer("/", test))]
