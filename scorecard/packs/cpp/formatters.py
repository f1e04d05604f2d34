"""The formatter of C and C++."""

import re

from scorecard.base.model import Step
from scorecard.job import Job
from scorecard.job.fixer import WHOLE, Formatter, Missing, Program
from scorecard.job.learned import Call, Flags

_SETTINGS = dict.fromkeys((".clang-format", "_clang-format"), WHOLE)


def _clang_format(job: Job, call: Call) -> Program | Missing:
    """Its output differs between major versions, so a project that names one gets no other."""
    invocation = call.invocation
    major = re.search(r"\d+", invocation.version or invocation.program)
    if major and job.runner.has(name := f"clang-format-{major[0]}"):
        return Program((name,))
    if not job.runner.has("clang-format"):
        return Missing()
    step = Step("format", ("clang-format", "--version"))
    if major and f"version {major[0]}." not in job.runner.start(step, job.home, listed=False).finish(alone=True).stdout:
        return Missing(f"{major[0]}, which {invocation.source} names, is not installed")
    return Program(("clang-format",))


FORMATTERS = (
    Formatter(
        name="clang-format",
        program="clang-format",
        starts=r"clang-format(?:-\d+)?",
        suffixes=(".c", ".cc", ".cpp", ".cxx", ".c++", ".h", ".hh", ".hpp", ".hxx", ".cu", ".cuh"),
        write=("-i",),
        check=("--dry-run", "--Werror"),
        checking=r"-n|--?(?:dry-run|Werror|output-replacements-xml)",
        flags=Flags(valued=r"--?(?:fallback-)?style", kept=r"--?(?:fallback-style|style|sort-includes)"),
        install="Install the project's version of it: `apt install clang-format-N` or `brew install llvm@N`.",
        settings=_SETTINGS | {".clang-format-ignore": WHOLE},
        marks=_SETTINGS,
        find=_clang_format,
    ),
)
