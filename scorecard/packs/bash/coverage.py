"""Coverage of shell scripts, by kcov or else by Bash's own trace.

Either can change what a script does, so the suite runs a second time for it, and only when CRAP asks.
"""

import os
import shlex
from functools import cache

from scorecard.base.errors import ScError
from scorecard.base.model import Coverage, LineHits, Step
from scorecard.checks.complexity import parsed
from scorecard.checks.crap import crap
from scorecard.checks.failures import in_copy
from scorecard.formats import Hits, cobertura, record
from scorecard.job import Job, results
from scorecard.job.checkout.build import found_in
from scorecard.job.runner import crashed
from scorecard.packs.bash import scripts
from scorecard.packs.bash.complexity import functions
from scorecard.syntax import treesitter

# Every Bash that is not interactive reads $BASH_ENV first. The trace goes to a descriptor that scripts do not use.
_TRACER = """\
case $0 in */bats | */bats-preprocess | */bats-format-* | */bats-exec-suite) ;; *)
  exec 187>>{trace}
  if [ "$((BASH_VERSINFO[0] * 100 + BASH_VERSINFO[1]))" -lt {oldest} ]; then echo "too old: $BASH" >&187; else
    BASH_XTRACEFD=187 PS4=$'+\\x1f${{PWD-}}\\x1f${{BASH_SOURCE-}}\\x1f${{LINENO}}\\x1f'
    set -x
  fi ;;
esac
"""
_OLDEST = 401  # Before 4.1 there is no BASH_XTRACEFD, and the trace would go into the output that tests check.
_SPANNING = ("command", "declaration_command", "variable_assignment")
_COMMANDS = "[(command) (declaration_command) (unset_command) (test_command) (variable_assignment)] @command"


def measured_later(job: Job, step: Step) -> Coverage:
    step = step._replace(engine="coverage")
    job = in_copy(job)
    reported = cache(lambda: results.coverage(job, *_kcov(job, step), unloaded_is_zero=True))
    traced = cache(lambda: _trace(job, step))

    def of(path: str) -> LineHits | None:
        if job.changed is not None and job.focus is None and _cannot_fail(job, path):
            return {}
        hits = reported()(path) if job.runner.has("kcov") else _lines(job, path, traced())
        unseen = scripts.shell_of(job, path) in (b"sh", b"dash") and not any((hits or {}).values())
        return None if unseen else hits  # Both see only what Bash runs.

    return of


def _cannot_fail(job: Job, path: str) -> bool:
    """Whether each function would pass with no coverage at all."""
    worst = max((function.complexity for function in functions(job, path)), default=1)
    return bool(crap(worst, 0) <= job.config["gates.crap_threshold"] and worst < job.config["gates.new_fn_untested_cc"])


def _kcov(job: Job, step: Step) -> list[Hits]:
    folder = job.cache.temporary()
    # It would otherwise read every script beside Bats, which is all of /usr/bin.
    options = f"--include-path={job.folder}", str(folder)
    done = job.run(step._replace(argv=("kcov", "--bash-dont-parse-binary-dir", *options, *step.argv)))
    if not (reports := found_in(folder, "cobertura.xml")):
        raise crashed(done)
    parts = (results.read(report, cobertura.parse) for report in reports)
    return [results.in_repository(job, lines, starts or [""]) for lines, starts in parts]


def _trace(job: Job, step: Step) -> Hits:
    folder = job.cache.temporary()
    (folder / "tracer").write_bytes(
        os.fsencode(_TRACER.format(trace=shlex.quote((folder / "trace").as_posix()), oldest=_OLDEST))
    )
    (folder / "trace").touch()
    job.run(step._replace(env={"BASH_ENV": str(folder / "tracer")}))
    with (folder / "trace").open("rb") as trace:
        places = {tuple(row.split(b"\x1f")[1:4]) if row.startswith(b"+") else (row,) for row in trace}
    if old := next((place[0] for place in places if len(place) == 1 and place[0].startswith(b"too old: ")), None):
        message = f"coverage needs Bash 4.1, and the tests start an older one: {os.fsdecode(old[9:].strip())}"
        fix = "Run `brew install bash` and start scripts with `#!/usr/bin/env bash`, or set engines.coverage = false."
        raise ScError(message, fix)
    hits: Hits = {}
    for start, file, line in (place for place in places if len(place) == 3 and place[2].isdigit()):
        # A script that was named by a relative path may have changed its folder since.
        known = (os.path.join(top, os.fsdecode(file)) for top in (os.fsdecode(start), job.folder))
        record(hits, next(filter(os.path.isfile, known), ""), int(line), True)
    return results.in_repository(job, hits)


def _lines(job: Job, path: str, traced: Hits) -> LineHits | None:
    """A command counts once, on its first line. Bash numbers one that spans lines by any of them."""
    reached = traced.get(path, {})
    hits: Hits = {path: {}}
    root = treesitter.parse("bash", job.tree.read(path), path)
    for node in parsed.captures("bash", _COMMANDS, root).get("command", ()):
        whole = [each for each in treesitter.outwards(node) if each.type in _SPANNING or each == node][-1]
        lines = range(whole.start_point.row + 1, whole.end_point.row + 2)
        record(hits, path, node.start_point.row + 1, any(line in reached for line in lines))
    return hits[path]
