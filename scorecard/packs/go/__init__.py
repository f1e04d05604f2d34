"""Go."""

from scorecard.engine.job import Pack, late

PACK = Pack(
    name="go",
    markers=("go.mod",),
    suffixes=(".go",),
    checks={
        "compile": late("scorecard.packs.go.build:check"),
        "tests": late("scorecard.packs.go.tests:check"),
        "lint": late("scorecard.packs.go.lint:check"),
        "sca": late("scorecard.checks.imports.go:check"),
    },
    functions=late("scorecard.checks.complexity.go:functions"),
    inputs=late("scorecard.packs.go.project:inputs"),
    tools=late("scorecard.packs.go.project:tools"),
)
