"""Shell scripts."""

from scorecard.engine.job import Pack, late

PACK = Pack(
    name="bash",
    markers=("*.sh", "*.bash", "*.bats"),
    suffixes=(".sh", ".bash"),
    checks={
        "compile": late("scorecard.packs.bash.scripts:types"),
        "tests": late("scorecard.packs.bash.tests:check"),
        "lint": late("scorecard.packs.bash.scripts:lint"),
    },
    functions=late("scorecard.checks.complexity.bash:functions"),
    tools=late("scorecard.packs.bash.scripts:tools"),
    fallback=True,
    loose_folders=("", "bin", "scripts", "lib", "libexec", "src", "test", "tests"),
    sources=late("scorecard.packs.bash.scripts:scripts"),
)
