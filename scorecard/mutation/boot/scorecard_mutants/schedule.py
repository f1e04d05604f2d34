"""Which mutant runs when, and when a run's result can be believed."""

from __future__ import annotations

import json
import os
from collections import deque

from .forks import Fork, Suite, next_finished

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, BinaryIO


class Schedule:
    """A mutant that gets no line in `results` is left to a fresh process."""

    def __init__(self, suite: Suite, results: BinaryIO) -> None:
        self._suite = suite
        self._results = results
        self._killers: dict[tuple[str, str], list[str]] = {}  # By function, the latest first.
        self._sound: dict[tuple[str, ...], bool] = {}  # Whether tests pass in this order without a mutant.
        self._sharers: set[str] = set()

    def run(self, mutants: list[dict[str, Any]]) -> None:
        """Tests that use files, sockets or processes could fail each other, so their mutants run one at a time."""
        known = [mutant for mutant in mutants if all(test in self._suite.items for test in mutant["tests"])]
        cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
        self._drain(self._drain(deque(known), cores), 1)

    def _drain(self, waiting: deque[dict[str, Any]], width: int) -> deque[dict[str, Any]]:
        """Returns the mutants that must run alone."""
        alone: deque[dict[str, Any]] = deque()
        running: list[Fork] = []
        claims: dict[Fork, tuple[dict[str, Any], str]] = {}  # Runs without a mutant, and the result that each checks.
        while waiting or running:
            if waiting and len(running) < width:
                mutant = waiting.popleft()
                tests = self._ordered(mutant)
                if width > 1 and tests[0] in self._sharers:
                    alone.append(mutant)
                else:
                    running.append(Fork(self._suite, mutant, tests))
                continue
            fork = next_finished(running)
            facts = fork.finish()
            mutant, claimed = claims.pop(fork, (fork.mutant or {}, ""))
            if width > 1 and facts.get("shared") and facts["result"] != "survived":
                self._sharers.add(facts["test"])
                alone.append(mutant)
            elif claimed:
                self._sound[tuple(fork.tests)] = facts["result"] == "survived"
                self._blame(mutant, claimed, fork.tests)
            elif control := self._judge(mutant, fork.tests, facts):
                running.append(control)
                claims[control] = mutant, facts["result"]
        return alone

    def _judge(self, mutant: dict[str, Any], tests: list[str], facts: dict[str, Any]) -> Fork | None:
        """A failure is believed once the same tests pass, in that order, with no mutant. That run is returned."""
        result = facts["result"]
        if result == "survived" and not facts.get("spawned"):
            self._write(mutant, result)
        elif result in ("killed", "timeout") and "test" in facts:
            ran = tests[: tests.index(facts["test"]) + 1]
            if tuple(ran) not in self._sound:
                return Fork(self._suite, None, ran)
            self._blame(mutant, result, ran)
        return None

    def _blame(self, mutant: dict[str, Any], result: str, ran: list[str]) -> None:
        if self._sound[tuple(ran)]:
            self._write(mutant, result)
            self._killers.setdefault((mutant["file"], mutant["symbol"]), []).insert(0, ran[-1])

    def _ordered(self, mutant: dict[str, Any]) -> list[str]:
        """A test that killed one mutant of a function is the likeliest to kill the next."""
        reaching = set(mutant["tests"])
        proven = [test for test in self._killers.get((mutant["file"], mutant["symbol"]), ()) if test in reaching]
        proven = [test for test in dict.fromkeys(proven) if self._sound.get((test,), True)]
        return list(dict.fromkeys([*proven, *mutant["tests"]]))

    def _write(self, mutant: dict[str, Any], result: str) -> None:
        self._results.write(json.dumps([mutant["index"], result]).encode() + b"\n")
