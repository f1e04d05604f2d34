"""C#, built by the .NET SDK."""

from scorecard.engine.job import Pack, late

PACK = Pack(
    name="csharp",
    markers=("*.sln", "*.slnx", "*.csproj"),
    suffixes=(".cs",),
    checks={
        "compile": late("scorecard.packs.csharp.checks:types"),
        "tests": late("scorecard.packs.csharp.checks:tests"),
        "lint": late("scorecard.packs.building:no_linter"),
        "sca": late("scorecard.checks.imports.csharp:check"),
    },
    functions=late("scorecard.checks.complexity.csharp:functions"),
    claims=late("scorecard.packs.csharp.project:claims"),
    includes=late("scorecard.packs.csharp.project:includes"),
    inputs=late("scorecard.packs.csharp.project:inputs"),
    tools=late("scorecard.packs.csharp.project:tools"),
)
