"""Which checks run on which project, and running them side by side."""

import os
import threading
import time
from collections.abc import Callable, Sequence
from functools import partial

from scorecard.base import interrupts, schema
from scorecard.base.errors import EXPLAINED, explained
from scorecard.base.model import Outcome
from scorecard.checks.gates import of_engine
from scorecard.engine.reuse import Results
from scorecard.job import Job
from scorecard.job.checkout import remedies
from scorecard.job.gate import Gate, Plan, Task
from scorecard.job.runner import Runner


def add_tasks(plan: Plan, gates: Sequence[Gate]) -> None:
    for gate in gates:
        if plan.only is None or gate.name in plan.only or gate.is_advice:
            if gate.check:
                plan.tasks.append(Task(gate.engine, plan.job, gate.check))
            else:
                with plan.job.runner.turn:  # A gate may ask a tool which files it takes.
                    plan.tasks += list(gate.tasks(plan) if gate.tasks else plan.pack_tasks(gate.engine))
    plan.tasks.sort(key=lambda task: of_engine(task.engine).start_order)


def execute(
    tasks: list[Task], job: Job, results: Results, on_findings: Callable[[], None] | None, *, is_capped: bool
) -> None:
    """Gates with a clock of their own run last, in turn. `is_capped` holds them to the run's clock too."""
    runner, cap = job.runner, job.runner.deadline if is_capped else float("inf")
    by_clock: dict[str, list[Task]] = {"": []}
    for task in tasks:
        by_clock.setdefault(of_engine(task.engine).own_clock, []).append(task)
    for clock, own in by_clock.items():
        if clock:
            runner.deadline = min(time.monotonic() + job.config[clock], cap)
        most = max(6, os.cpu_count() or 1) if job.config["engines.parallel"] and not clock else 1
        _side_by_side(own, runner, partial(_perform, results, on_findings), most, partial(_prepare_end, results, own))


def _prepare_end(results: Results, tasks: list[Task]) -> None:
    schema.acceptor("report")
    results.prepare(tasks)


def _side_by_side(
    tasks: list[Task], runner: Runner, perform: Callable[[Task], None], most: int, meanwhile: Callable[[], None]
) -> None:
    """Each task starts when those before it are done or waiting, so it may wait only for an earlier one."""
    faults: list[BaseException] = []
    slots = threading.Semaphore(most)

    def in_thread(task: Task) -> None:
        try:
            perform(task)
        except BaseException as fault:
            faults.append(fault)
        finally:
            task.done.set()
            runner.turn.release()
            slots.release()

    for task in tasks:
        interrupts.wait(slots.acquire)
        interrupts.wait(runner.turn.acquire)
        threading.Thread(target=in_thread, args=(task,), daemon=True).start()
    with runner.turn:
        meanwhile()
    for task in tasks:
        interrupts.wait(task.done.wait)
    if faults:
        raise faults[0]


def _perform(results: Results, on_findings: Callable[[], None] | None, task: Task) -> None:
    started = time.monotonic()
    try:
        known = results.find(task)
        task.outcome, task.is_reused = known or _judged(task), known is not None
        task.error = task.outcome.error
    except EXPLAINED as error:
        task.error = remedies.in_error(task.job.side, explained(error))
    task.ended = time.monotonic()
    task.seconds = task.ended - max(started, task.after.ended if task.after else 0)
    if on_findings and task.outcome.findings:
        on_findings()


def _judged(task: Task) -> Outcome:
    outcome = task.check(task.job)
    if task.compares and outcome.findings:
        from scorecard.engine.compare import with_status

        outcome = with_status(task.check, task.job, outcome)
    return remedies.in_outcome(task.job.side, outcome)
