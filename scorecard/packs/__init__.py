"""One module a language: markers, commands and manifests. A pack starts no process and decides no verdict."""

from scorecard.job.pack import Pack
from scorecard.packs import bash, command, cpp, csharp, go, java, node, php, python, rust, web

ALL: tuple[Pack, ...] = tuple(
    module.PACK for module in (python, node, go, rust, java, csharp, php, cpp, web, bash, command)
)
"""Where two packs that have no manifest fit one folder, the earlier one takes it."""
