"""The weakening check on two trees in memory."""

from functools import partial
from pathlib import Path

from scorecard import packs
from scorecard.checks.weakening import check, product_code
from scorecard.git.entries import differing
from scorecard.git.tree import FILE, Tree, blob_id
from scorecard.job import Job
from scorecard.job.cache import Cache
from scorecard.job.change import Change
from scorecard.job.checkout import Side
from scorecard.job.config import Config
from scorecard.job.runner import Runner
from scorecard.job.scope import Scope


def tree_of(files):
    blobs = {blob_id(text.encode()): text.encode() for text in files.values()}
    return Tree({path: (FILE, blob_id(text.encode())) for path, text in files.items()}, blobs.__getitem__)


def job_for(before, after):
    base, head = tree_of(before), tree_of(after)
    change = Change(Path(), "", Side(head), None, (Side(base),), differing(base.entries(), head.entries()))
    return Job(
        "",
        change.head,
        change,
        Config(),
        Scope(Config(), ""),
        Cache(Path(), trusted=False),
        Runner(600),
        packs=packs.ALL,
    )


def weakenings(before, after):
    return check(job_for(before, after)).findings


def in_an_agents_work(before, after):
    """All that is found without running a test."""
    job = job_for(before, after)
    return check(job, partial(product_code.findings, job)).findings


def kinds(before, after):
    return [finding.evidence["kind"] for finding in weakenings(before, after)]
