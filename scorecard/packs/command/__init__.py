"""A project in any language, whose checks are all the user's own commands."""

from scorecard.job import late
from scorecard.job.pack import Pack

_SUFFIXES = """.py .js .jsx .mjs .cjs .ts .tsx .go .rs .java .cs .php .c .cc .cpp .cxx .sh .bash
    .rb .swift .kt .kts .scala .lua .zig .erl .pl .pm .f90 .sol .gd"""

PACK = Pack(
    name="command",
    markers=(),
    suffixes=tuple(_SUFFIXES.split()),
    checks={},
    functions=late("scorecard.packs.command.functions:functions"),
)
