"""A syntax check that takes one process a file, for `php -l` and `bash -n`."""

import os
import re
import shutil
from collections.abc import Sequence

from scorecard.base.model import Finding, Step
from scorecard.job import Job
from scorecard.job.building import output
from scorecard.job.diagnostics import always_new
from scorecard.job.pack import Tool
from scorecard.job.runner import crashed

_SAMPLES = re.compile(r"(?:^|/)(?:_?fixtures?|_files|data|stubs?)/", re.I)


def errors(
    job: Job, tool: Tool, options: Sequence[str], paths: list[str], error: re.Pattern[str]
) -> tuple[Finding, ...]:
    """The program reads each file on its standard input. `error` has the groups line and message.

    A test's samples may be broken on purpose. Content that this program has passed before is not checked again.
    """
    program = shutil.which(tool.name, path=job.runner.env["PATH"])
    name, version = f"syntax-{tool.name}-{job.prefix}", program and (program, os.stat(program).st_mtime_ns, *options)
    stored = job.cache.load(name)
    sound: set[str] = stored[1] if stored and stored[0] == version else set()
    judged = [path for path in paths if not (job.scope.is_test(path) and _SAMPLES.search(path))]
    pending = [path for path in judged if job.tree.entry(path)[1] not in sound]
    findings = []
    for path in pending:
        step = Step("compile", (tool.name, *options), {"LC_ALL": "C"}, tool.install)
        done = job.runner.start(step, job.change.root, listed=path == pending[0]).finish(job.tree.read(path))
        if found := error.search(output(done)):
            finding = Finding("compile.error", path, found["message"], int(found["line"]), evidence={"code": "syntax"})
            findings.append(always_new(job, finding))
        elif done.exit_code:
            raise crashed(done)
        else:
            sound.add(job.lasting_id(path))
    if pending:
        job.cache.store(name, (version, sound & {oid for _, oid in job.tree.entries().values()}))
    return tuple(findings)
