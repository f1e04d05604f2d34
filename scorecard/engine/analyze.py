"""The gate: from a request to a validated report. The CLI, the hook, the Action and the MCP server all call this."""

import json
from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import replace
from functools import partial

from scorecard import packs
from scorecard.base.errors import EXPLAINED, ScError, explained
from scorecard.base.model import Report
from scorecard.checks import gates
from scorecard.engine import in_place, joining, verdict
from scorecard.engine.assemble import assemble
from scorecard.engine.discover import discover
from scorecard.engine.plan import add_tasks, execute
from scorecard.engine.request import Request, load_config, open_change
from scorecard.engine.reuse import Results
from scorecard.engine.state import RunState
from scorecard.job import Job, config
from scorecard.job.cache import FOLDER, Cache
from scorecard.job.config import invalid
from scorecard.job.gate import Plan
from scorecard.job.runner import Runner
from scorecard.job.scope import Scope
from scorecard.secrets import local

__all__ = ["Request", "analyze", "open_job", "stopped"]


def analyze(
    request: Request, watch: Callable[[Runner], None] | None = None, interim: Callable[[Report], None] | None = None
) -> Report:
    """Whatever stops the run is a finding of an incomplete report.

    `watch` gets the runner, to follow or cancel. `interim` gets a report of the gates that have ended, whenever one
    finds something while others still run.
    """
    first = RunState(request)
    with ExitStack() as locks:
        with suppress(_NeedsCopy):
            with suppress(_HasWaited):
                return _analyze(first, watch, interim, locks)
            return _analyze(RunState(request, started=first.started), watch, interim)
        return _analyze(RunState(request, is_repeat=True, started=first.started), watch, interim)


class _HasWaited(Exception):
    """For another run, whose commands may have written files since this one looked."""


class _NeedsCopy(Exception):
    """A test that ran in place may have used a file that the commit lacks."""


def _analyze(
    run: RunState,
    watch: Callable[[Runner], None] | None,
    interim: Callable[[Report], None] | None,
    locks: ExitStack | None = None,
) -> Report:
    """With `locks`, it first joins any other run of the same content."""
    with ExitStack() as stack:
        try:
            plan = _open(run, stack)
            if watch:
                watch(plan.job.runner)
            if locks and joining.join(plan.job, locks, is_watched=run.request.is_watched):
                raise _HasWaited
            _judge(run, plan, partial(_so_far, run, interim) if interim else None)
        except EXPLAINED as error:
            run.error = explained(error)
        report = assemble(run)
        if run.cache:
            run.cache.save_report(json.dumps(report).encode())
    return report


def _so_far(run: RunState, interim: Callable[[Report], None]) -> None:
    ended = [task for task in run.tasks if task.ended]
    if len(ended) < len(run.tasks):
        interim(assemble(replace(run, tasks=ended)))


def stopped(error: ScError) -> Report:
    """The report of a run that could not begin."""
    return assemble(RunState(Request(), error=error))


def open_job(request: Request, stack: ExitStack) -> Job:
    """The job for the analyzed folder. `stack` closes what it holds."""
    job = _open(RunState(request), stack).job
    local.env_files()
    local.team_patterns[:] = job.config["secrets.patterns"]
    return job


def _open(run: RunState, stack: ExitStack) -> Plan:
    """`run` learns each part as it is read, for the report of a run that stops here."""
    request = run.request
    change = run.change = open_change(request)
    stack.callback(change.close)
    if run.is_repeat:
        change.head.choose_copy()
    local.note_later(change.note_env_files)
    tracked = change.repository is not None and change.repository.tracks(f"{change.prefix}{FOLDER}/cache/")
    cache = run.cache = Cache(change.root / change.prefix / FOLDER, trusted=not tracked)
    stack.callback(cache.close)
    run.config = load_config(request, change, cache)
    if (
        change.bases
        and change.prefix + config.FILE_NAME in (change.paths or ())
        and not (request.config or request.agent)
    ):
        from scorecard.engine import base_settings

        run.config = base_settings.held(run.config, change)
    _choose_gates(run)
    budget = run.config["budget_seconds"] if request.budget_seconds is None else request.budget_seconds
    if not 0 < budget <= 604800:
        raise invalid(f"--budget-seconds is {budget:g}", "Give a number of seconds above 0, and up to a week.")
    scope = run.scope = Scope(run.config, change.prefix)
    runner = run.runner = Runner(budget, run.config["image"], change.root)
    stack.callback(runner.close)
    job = Job(change.prefix, change.head, change, run.config, scope, cache, runner, request.all_tests, packs=packs.ALL)
    job = replace(job, only=run.only)
    plan = Plan(job, vars(request), run.fail_on, run.only)
    for gate in run.gates:
        plan.job = gate.prepare(plan) if gate.prepare else plan.job
    run.config, run.fail_on = plan.job.config, plan.fail_on
    return plan


def _choose_gates(run: RunState) -> None:
    request, run.gates = run.request, gates.for_config(run.config)
    if request.fail_on is None:
        listed = run.config.values.get("gates", {}).get("fail_on", gates.DEFAULT_GATES)
        run.fail_on = gates.gate_list(list(listed), f"gates.fail_on in {run.config.source}", run.gates)
    else:
        run.fail_on = gates.gate_list(request.fail_on.split(","), "--fail-on", run.gates)
    if request.only is not None:
        run.only = gates.gate_list(request.only.split(","), "--only", run.gates, none_allowed=False)
    elif request.without:
        run.only = tuple(gate.name for gate in run.gates if not gate.is_advice and gate.name not in request.without)


def _judge(run: RunState, plan: Plan, on_findings: Callable[[], None] | None) -> None:
    request = run.request
    if request.baseline or request.write_baseline:
        from scorecard.engine import baseline

        run.baseline = baseline.wanted(request, plan.job.change)
    if request.shard is not None:
        from scorecard.engine.shards import Share, position

        plan.job = replace(plan.job, shard=position(request.shard))
    job = plan.job
    chosen = [gate for gate in run.gates if run.only is None or gate.name in run.only]
    if any(gate.needs_projects for gate in chosen):
        run.projects = discover(job, request.pack or job.config["pack"])
    if job.shard:
        run.share = Share(job, run.projects, request)
        run.projects = run.share.projects
    plan.projects = run.projects
    in_place.choose(job, run.projects)
    add_tasks(plan, run.gates)
    if not plan.tasks:
        raise ScError(f"this project has none of the gates {request.only}", "Name other gates, or leave --only out.")
    run.fail_on = verdict.selected(run.fail_on, job.config, run.gates, plan.tasks)
    run.tasks = run.share.keep(plan.tasks) if run.share else plan.tasks
    if job.change.repository:
        job.change.repository.head_tree.entries()  # For the report. Read last, it would leave the other cores idle.
    results = Results(job, run.gates)
    execute(run.tasks, job, results, on_findings, is_capped=request.budget_seconds is not None)
    if in_place.may_have_mattered(job, run.projects, run.tasks):
        raise _NeedsCopy
    results.keep(run.tasks)
