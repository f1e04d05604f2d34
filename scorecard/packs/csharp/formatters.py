"""The formatter of the .NET SDK."""

import re

from scorecard.job import Job
from scorecard.job.fixer import WHOLE, Formatter, Missing, Program
from scorecard.job.learned import Call, Flags

_QUIET = {"DOTNET_CLI_TELEMETRY_OPTOUT": "1", "DOTNET_NOLOGO": "1", "DOTNET_CLI_UI_LANGUAGE": "en"}
_WORKSPACE = re.compile(r"[^$]*\.(?:slnx?|slnf|\w+proj)")


def _dotnet_format(job: Job, call: Call) -> Program | Missing:
    """With the subcommand and the solution that the project names."""
    words = call.invocation.args[1:]
    kind = [word for word in words[:1] if word in ("whitespace", "style", "analyzers")]
    workspace = list(filter(_WORKSPACE.fullmatch, words))[:1]
    return Program(("dotnet", "format", *kind, *workspace), _QUIET) if job.runner.has("dotnet") else Missing()


FORMATTERS = (
    Formatter(
        name="dotnet-format",
        program="dotnet",
        starts=r"dotnet format(?: (?:whitespace|style|analyzers))?",
        suffixes=(".cs", ".vb"),
        write=(),
        check=None,  # It restores packages and writes obj/, so even a check belongs in the copy.
        checking="--verify-no-changes|--check",
        flags=Flags(
            valued=r"-v|--(?:severity|(?:exclude-)?diagnostics|include|exclude|verbosity|report|binarylog)",
            kept=r"--(?:severity|(?:exclude-)?diagnostics|exclude|folder)",
        ),
        install="Install the .NET SDK: `brew install dotnet-sdk`, or see https://dot.net/download.",
        settings={".editorconfig": WHOLE},
        find=_dotnet_format,
        is_slow=True,
        before_files=("--include",),
        not_targets=_WORKSPACE.pattern,
    ),
)
