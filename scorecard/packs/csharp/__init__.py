"""C#, built by the .NET SDK."""

from scorecard.job import late
from scorecard.job.pack import Pack

PACK = Pack(
    name="csharp",
    markers=("*.sln", "*.slnx", "*.csproj"),
    suffixes=(".cs",),
    checks={
        "compile": late("scorecard.packs.csharp.checks:types"),
        "tests": late("scorecard.packs.csharp.checks:tests"),
        "lint": late("scorecard.job.building:no_linter"),
        "sca": late("scorecard.packs.csharp.imports:check"),
    },
    why=late("scorecard.selection.graph:explain"),
    functions=late("scorecard.packs.csharp.complexity:functions"),
    claims=late("scorecard.packs.csharp.project:claims"),
    includes=late("scorecard.packs.csharp.project:includes"),
    inputs=late("scorecard.packs.csharp.project:inputs"),
    tools=late("scorecard.packs.csharp.project:tools"),
    declarations=late("scorecard.checks.spec.items:in_grammar", grammar="c_sharp", rule="modifier"),
    weakening="scorecard.packs.csharp.weakening",
    fixers="scorecard.packs.csharp.formatters",
    outside=tuple("""global.json Directory.*.props Directory.*.targets .nuget/NuGet""".split()),
)
