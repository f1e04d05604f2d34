"""Shell scripts."""

from scorecard.job import late
from scorecard.job.pack import Pack

PACK = Pack(
    name="bash",
    markers=("*.sh", "*.bash", "*.bats"),
    suffixes=(".sh", ".bash"),
    checks={
        "compile": late("scorecard.packs.bash.scripts:types"),
        "tests": late("scorecard.packs.bash.tests:check"),
        "lint": late("scorecard.packs.bash.scripts:lint"),
    },
    syntax=late("scorecard.packs.bash.scripts:syntax_errors"),
    functions=late("scorecard.packs.bash.complexity:functions"),
    tools=late("scorecard.packs.bash.scripts:tools"),
    fallback=True,
    loose_folders=("", "bin", "scripts", "lib", "libexec", "src", "test", "tests"),
    sources=late("scorecard.packs.bash.scripts:scripts"),
    declarations=late("scorecard.checks.spec.items:in_grammar", grammar="bash", rule="unless hidden"),
    weakening="scorecard.packs.bash.weakening",
    fixers="scorecard.packs.bash.formatters",
    outside=(".shellcheckrc", ".config/shellcheckrc"),
)
