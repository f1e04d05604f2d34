"""Which package-level variables each test left changed, from the comparisons of `boot/state.go.txt`."""

import os
from collections.abc import Iterator
from functools import cache

from scorecard.packs.go.code import ENVIRONMENT, GoPackage, ModuleCode
from scorecard.selection.regions import Trace


class WatchedState:
    def __init__(self, code: ModuleCode) -> None:
        self._code = code
        self._variables = {"environment": ENVIRONMENT}  # Each as `FOLDER#NAME`, by the recorder's name for it.
        self._files: dict[str, tuple[GoPackage, str]] = {}  # By the path under which Go builds each.
        self._maker = cache(self._maker_of_closure)

    def watch(self, name: str, package: GoPackage, path: str, built: str) -> None:
        """`name` is the one that the file's probes are registered under."""
        self._files[built] = package, path
        for variable in self._code.outlines[path].package_variables:
            self._variables[f"{name}.{variable}"] = f"{package.folder}#{variable}"

    def add_writes(self, events: list[str], traces: dict[str, Trace]) -> None:
        """The source tells what a test may write. Where the recorder could compare values, that tells what it left."""
        watched, compared = self._variables, set(self._variables.values())
        possible = {test: _take(trace, "may write:") for test, trace in traces.items()}
        assigned = {test: _take(trace, "assigns:") for test, trace in traces.items()}
        for tests, marks in _comparisons(events):
            unknown, changed = ({watched[mark[1:]] for mark in marks or () if mark[0] == sign} for sign in "?!")
            closures = [mark[1:].split(",") for mark in marks or () if mark[0] == "~"]
            makers = {(watched[name], self._maker(line, file)) for name, line, file in closures}
            unknown |= {name for name, key in makers if key is None}
            same = compared - unknown if marks is not None else set()
            for test in tests & traces.keys():
                # Tests that run together also see what one sets and then puts back.
                written = possible[test] - same | changed | (assigned[test] if len(tests) > 1 else set())
                # Only the declaration that made a closure can reach what it has captured.
                written |= {name for name, key in makers if key in traces[test].points}
                traces[test].inputs.update(f"writes:{name}" for name in written)

    def _maker_of_closure(self, line: str, file: str) -> str | None:
        """The key of the declaration that holds its code. None for a method value, and for code without probes."""
        if not (place := self._files.get(os.path.normpath(os.fsdecode(bytes.fromhex(file))))):
            return None
        package, path = place
        around = (each for each in self._code.outlines[path].declarations if each.line <= int(line) <= each.end_line)
        return next((package.keys[path, each.first_probe] for each in around if each.probes), None)


def _take(trace: Trace, start: str) -> set[str]:
    """Removes the inputs of one kind, and gives their subjects."""
    keys = {key for key in trace.inputs if key.startswith(start)}
    trace.inputs -= keys
    return {key.removeprefix(start) for key in keys}


def _comparisons(events: list[str]) -> Iterator[tuple[set[str], list[str] | None]]:
    """The marks of each comparison, with the tests that ran since the one before. None if it cannot clear them.

    That is so when a helper has paused a test unseen. The tests after it then run one by one under a single comparison,
    and one may undo what another left.
    """
    tests: set[str] = set()
    earlier: set[str] = set()
    for event, *words in map(str.split, events):
        if event == "begin":
            tests.update(words)
        elif event == "left":
            yield tests, words
            if len(tests) > 1 and not tests <= earlier:
                yield tests, None
            earlier |= tests
            tests = set()
    yield tests, None
