"""The gate: from a request to a validated report. The CLI, the hook, the Action and the MCP server all call this."""

import json
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace

from scorecard import packs
from scorecard.base import schema
from scorecard.base.errors import EXPLAINED, ScError, explained
from scorecard.base.model import Report
from scorecard.engine import extras, verdict
from scorecard.engine.assemble import Facts, assemble
from scorecard.engine.discover import discover
from scorecard.engine.plan import execute, plan
from scorecard.engine.request import Request, load_config, open_change
from scorecard.job import Job
from scorecard.job.cache import FOLDER, Cache
from scorecard.job.config import gate_list, invalid
from scorecard.job.runner import Runner
from scorecard.job.scope import Scope

__all__ = ["Request", "analyze", "open_job"]


def analyze(request: Request, watch: Callable[[Runner], None] | None = None) -> Report:
    """Whatever stops the run is a finding of an incomplete report. `watch` gets the runner, to follow or cancel."""
    facts = Facts(request)
    with ExitStack() as stack:
        try:
            job = open_job(facts, stack)
            if watch:
                watch(job.runner)
            _judge(facts, job)
        except EXPLAINED as error:
            facts.error = explained(error)
        report = assemble(facts)
        extras.add_sections(facts, report)
        schema.validate_report("report", report)
        if facts.cache:
            facts.cache.save_report(json.dumps(report).encode())
    return report


def open_job(facts: Facts, stack: ExitStack) -> Job:
    """The job for the analyzed folder. `facts` learns each part as it is read, and `stack` closes them."""
    request = facts.request
    change = facts.change = open_change(request)
    stack.callback(change.close)
    tracked = change.repository is not None and change.repository.tracks(f"{change.prefix}{FOLDER}/cache/")
    cache = facts.cache = Cache(change.root / change.prefix / FOLDER, trusted=not tracked)
    stack.callback(cache.close)
    config = facts.config = load_config(request, change, cache)
    if request.fail_on is None:
        facts.fail_on = gate_list(config["gates.fail_on"], f"gates.fail_on in {config.source}")
    else:
        facts.fail_on = gate_list(request.fail_on.split(","), "--fail-on")
    budget = config["budget_seconds"] if request.budget_seconds is None else request.budget_seconds
    if not 0 < budget <= 604800:
        raise invalid(f"--budget-seconds is {budget:g}", "Give a number of seconds above 0, and up to a week.")
    scope = facts.scope = Scope(config, change.prefix)
    runner = facts.runner = Runner(budget, config["tools.image"], change.root)
    stack.callback(runner.close)
    fail_fast = "tests" in facts.fail_on and change.mode != "tree" and not request.all_tests
    return Job(
        change.prefix, change.head, change, config, scope, cache, runner, request.all_tests, fail_fast, packs=packs.ALL
    )


def _judge(facts: Facts, job: Job) -> None:
    request = facts.request
    only = None if request.only is None else gate_list(request.only.split(","), "--only", none_allowed=False)
    job = extras.prepared(facts, job, only)
    if request.shard is not None:
        from scorecard.engine.shards import position

        job = replace(job, shard=position(request.shard))
    if only is None or not {"secrets", "weakening"}.issuperset(only):
        facts.projects = discover(job, request.pack or job.config["pack"])
    if job.shard:
        from scorecard.engine.shards import Share

        facts.share = Share(job, facts.projects, request)
        facts.projects = facts.share.projects
    facts.tasks = plan(job, facts.projects, only) + extras.beside(facts, job, only)
    if not facts.tasks and "mutation" not in (only or ()):
        raise ScError(f"this project has none of the gates {request.only}", "Name other gates, or leave --only out.")
    facts.fail_on = verdict.selected(facts.fail_on, job.config, facts.tasks)
    if facts.share:
        facts.tasks = facts.share.keep(facts.tasks)
    if job.change.repository:
        job.change.repository.head_tree.entries()  # For the report. Read last, it would leave the other cores idle.
    execute(facts.tasks, job.runner, parallel=job.config["engines.parallel"])
    extras.run_last(facts, job, only)
