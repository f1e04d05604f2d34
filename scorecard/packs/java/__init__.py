"""Java, built by Maven or Gradle."""

from scorecard.engine.job import Pack, late

PACK = Pack(
    name="java",
    markers=("pom.xml", "build.gradle", "build.gradle.kts", "settings.gradle", "settings.gradle.kts"),
    suffixes=(".java",),
    checks={
        "compile": late("scorecard.packs.java.checks:types"),
        "tests": late("scorecard.packs.java.checks:tests"),
        "lint": late("scorecard.packs.building:no_linter"),
        "sca": late("scorecard.checks.imports.java:check"),
    },
    functions=late("scorecard.checks.complexity.java:functions"),
    includes=late("scorecard.packs.java.project:includes"),
    inputs=late("scorecard.packs.java.project:inputs"),
    tools=late("scorecard.packs.java.project:tools"),
)
