"""Go."""

from scorecard.job import late
from scorecard.job.pack import Pack

PACK = Pack(
    name="go",
    markers=("go.mod",),
    suffixes=(".go",),
    companions=("go.sum",),
    checks={
        "compile": late("scorecard.packs.go.types:check"),
        "tests": late("scorecard.packs.go.tests:check"),
        "lint": late("scorecard.packs.go.lint:check"),
        "sca": late("scorecard.packs.go.imports:check"),
    },
    functions=late("scorecard.packs.go.complexity:functions"),
    inputs=late("scorecard.packs.go.project:inputs"),
    tools=late("scorecard.packs.go.project:tools"),
    declarations=late("scorecard.checks.spec.items:in_grammar", grammar="go", rule="capital"),
    by_hand="scorecard.packs.go.by_hand",
    plain_tests=late("scorecard.packs.go.tests:plain"),
    why=late("scorecard.packs.go.tests:explain"),
    weakening="scorecard.packs.go.weakening",
    fixers="scorecard.packs.go.formatters",
    outside=tuple("""go.work .golangci.* .config/go/env""".split()),
)
