"""Java, built by Maven or Gradle."""

from scorecard.job import late
from scorecard.job.pack import Pack

PACK = Pack(
    name="java",
    markers=("pom.xml", "build.gradle", "build.gradle.kts", "settings.gradle", "settings.gradle.kts"),
    suffixes=(".java",),
    checks={
        "compile": late("scorecard.packs.java.checks:types"),
        "tests": late("scorecard.packs.java.checks:tests"),
        "lint": late("scorecard.job.building:no_linter"),
        "sca": late("scorecard.packs.java.imports:check"),
    },
    why=late("scorecard.selection.graph:explain"),
    functions=late("scorecard.packs.java.complexity:functions"),
    includes=late("scorecard.packs.java.project:includes"),
    inputs=late("scorecard.packs.java.project:inputs"),
    tools=late("scorecard.packs.java.project:tools"),
    declarations=late("scorecard.checks.spec.items:in_grammar", grammar="java", rule="modifier"),
    weakening="scorecard.packs.java.weakening",
    fixers="scorecard.packs.java.formatters",
    outside=tuple(
        """.m2/*.xml .gradle/gradle.properties .gradle/init.*
        .sdkman/candidates/*/current/bin""".split()
    ),
)
