"""Which mutant runs when, and when a run's result can be believed."""

from __future__ import annotations

import json
import os
from collections import deque

from .forks import Fork, ForkedSuite, next_finished

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, BinaryIO


class Schedule:
    """A mutant that gets no line in `results` is left to a fresh process."""

    def __init__(self, suite: ForkedSuite, results: BinaryIO) -> None:
        self._suite = suite
        self._results = results
        self._killers: dict[tuple[str, str], list[str]] = {}  # By function, the latest first.
        self._sound: dict[tuple[str, ...], bool] = {}  # Whether tests pass in this order without a mutant.
        self._sharers: set[str] = set()
        self._running: list[Fork] = []
        self._claims: dict[Fork, tuple[dict[str, Any], str]] = {}  # Runs without a mutant, and the result to check.
        self._alone: deque[dict[str, Any]] = deque()

    def run(self, mutants: list[dict[str, Any]]) -> None:
        """Tests that use files, sockets or processes could fail each other, so their mutants run one at a time."""
        known = [mutant for mutant in mutants if self._suite.items.keys() >= set(mutant["tests"])]
        cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
        self._drain(deque(known), cores)
        self._drain(self._alone, 1)

    def _drain(self, waiting: deque[dict[str, Any]], width: int) -> None:
        while waiting or self._running:
            if waiting and len(self._running) < width:
                self._start(waiting.popleft(), crowded=width > 1)
            else:
                self._collect(next_finished(self._running), crowded=width > 1)

    def _start(self, mutant: dict[str, Any], crowded: bool) -> None:
        tests = self._ordered(mutant)
        if crowded and tests[0] in self._sharers:
            self._alone.append(mutant)
        else:
            self._running.append(Fork(self._suite, mutant, tests))

    def _collect(self, fork: Fork, crowded: bool) -> None:
        facts = fork.finish()
        mutant, claimed = self._claims.pop(fork, (fork.mutant or {}, ""))
        if crowded and _may_have_collided(facts):
            self._sharers.add(facts["test"])
            self._alone.append(mutant)
        elif claimed:
            self._sound[tuple(fork.tests)] = facts["result"] == "survived"
            self._blame(mutant, claimed, fork.tests)
        else:
            self._judge(mutant, fork.tests, facts)

    def _judge(self, mutant: dict[str, Any], tests: list[str], facts: dict[str, Any]) -> None:
        result = facts["result"]
        if result == "survived" and not facts.get("spawned"):
            self._write(mutant, result)
        elif result in ("killed", "timeout") and "test" in facts:
            self._confirm(mutant, result, tests[: tests.index(facts["test"]) + 1])

    def _confirm(self, mutant: dict[str, Any], result: str, ran: list[str]) -> None:
        """A failure is believed once the same tests pass, in that order, with no mutant."""
        if tuple(ran) in self._sound:
            self._blame(mutant, result, ran)
        else:
            control = Fork(self._suite, None, ran)
            self._running.append(control)
            self._claims[control] = mutant, result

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


def _may_have_collided(facts: dict[str, Any]) -> bool:
    return bool(facts.get("shared")) and facts["result"] != "survived"
