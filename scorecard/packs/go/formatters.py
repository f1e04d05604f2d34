"""Go's formatters."""

import os

from scorecard.job import Job
from scorecard.job.fixer import Formatter, Missing, Program, on_path
from scorecard.job.learned import Call, Flags

_FLAGS = Flags(valued=r"-(?:r|lang|modpath|local)", dropped=r"-[ldwenx]|-mod")


def _gofmt(job: Job, _: Call) -> Program | Missing:
    """`go fmt` runs gofmt too."""
    return Program(("gofmt",)) if job.runner.has("gofmt") else Missing()


def _installed(job: Job, call: Call) -> Program | Missing:
    """`go install` puts a program in a folder that is often not on PATH. A module may also have it as a tool."""
    name, env = call.invocation.program, job.runner.env
    if f"/{name}\n".encode() in (job.tree.get(f"{job.prefix}go.mod") or b"").replace(b"\r", b""):
        return Program(("go", "tool", name))
    folder = env.get("GOBIN") or os.path.join(env.get("GOPATH") or os.path.expanduser("~/go"), "bin")
    own = os.path.join(folder, name)
    return Program((own,)) if os.path.isfile(own) and not job.runner.has(name) else on_path(job, call)


GOFMT = Formatter(
    name="gofmt",
    program="gofmt",
    starts="gofmt|go fmt",
    suffixes=(".go",),
    write=("-w",),
    check=("-l",),
    checking="-[ld]",
    fixing="-w",
    flags=_FLAGS,
    install="Install Go, and put its `bin` folder on PATH.",
    is_standard=True,
    find=_gofmt,
)

FORMATTERS = (
    GOFMT._replace(
        name="gofumpt",
        program="gofumpt",
        starts="",
        settings={"go.mod": r"^(?:go|module) .*"},
        install="Run `go install mvdan.cc/gofumpt@latest`.",
        is_standard=False,
        find=_installed,
    ),
    GOFMT,
)
