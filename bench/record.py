"""The size of a large suite's record, and the time to select from it.

    python bench/record.py CHECKOUT PACKAGE_FOLDER

Run `sc analyze` in the checkout first. No test runs here: the time is that of loading the record, comparing it with
an edited tree, and making pytest's plan.
"""

import statistics
import sys
import time
from contextlib import ExitStack
from itertools import islice
from pathlib import Path

from edits import seeded

from scorecard.engine.analyze import Request, open_job
from scorecard.engine.discover import discover
from scorecard.packs.python import environment, records
from scorecard.packs.python.selection.changes import advance
from scorecard.packs.python.selection.plans import Part
from scorecard.packs.python.selection.record import PythonRecord
from scorecard.packs.python.selection.sharing import Sharing
from scorecard.selection.store import Store


def select(root):
    with ExitStack() as stack:
        job = discover(open_job(Request(path=str(root), diff="HEAD"), stack), "python")[0].job
        inputs = records.fingerprints(job, environment.require(job))
        started = time.perf_counter()
        record = Store(job, PythonRecord).newest()
        selection = advance(record, job, inputs)
        running = selection.mask
        for _, more in Sharing(record).needed(running, 0):
            running |= more
        Part(record, running, selection).plan()
        return time.perf_counter() - started, record.kind("test").bit_count()


def main(root, package):
    times = []
    for edit in islice(seeded(root, package, 1), 30):
        before = (root / edit.path).read_bytes()
        edit.apply(root)
        try:
            seconds, total = select(root)
        finally:
            (root / edit.path).write_bytes(before)
        times.append(seconds)
    size = (root / ".sc/cache/tests-python--0").stat().st_size / 1e6
    print(
        f"{total:,} tests, {size:.1f} MB; selection: median {statistics.median(times):.2f} s, worst {max(times):.2f} s"
    )


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve(), sys.argv[2])
