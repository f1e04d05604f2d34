"""Spotless, under Maven or Gradle. The build script says which formatter it runs, and on which files."""

from dataclasses import replace

from scorecard.job import Job
from scorecard.job.fixer import Formatter, Missing, Program
from scorecard.job.learned import Call, Flags

_IN_MAVEN = {"pom.xml": r"(?s)spotless-maven-plugin.*?</plugin>"}
_IN_GRADLE = dict.fromkeys(("build.gradle", "build.gradle.kts"), r"(?s)^[ \t]*spotless\s*\{.*?^\}")


def _build_tool(job: Job, call: Call) -> Program | Missing:
    from scorecard.packs.java import project

    there = replace(job, prefix=call.folder)
    name = "mvn" if project.uses_maven(there) else "gradle"
    program = project.wrapper(there) or (name if job.runner.has(name) else None)
    return Program((program,), project.short_run_env(job)) if program else Missing()


_MAVEN = Formatter(
    name="spotless",
    program="mvn",
    starts=r"mvnw? (?:.* )?spotless:(?:check|apply)",
    suffixes=(".java", ".kt", ".scala", ".groovy"),
    write=("-B", "-q", "spotless:apply"),
    check=None,  # A build writes its own folders, so even a check belongs in the copy.
    checking=r"spotless:check|\S*spotlessCheck",
    flags=Flags(valued=r"(?!)", dropped=r".*"),
    install="Install Maven: `apt install maven` or `brew install maven`.",
    settings=_IN_MAVEN,
    marks=_IN_MAVEN,
    checked_by={"pom.xml": r"(?s)spotless-maven-plugin(?:(?!</plugin>).)*<goal>check</goal>"},
    find=_build_tool,
    is_slow=True,
    names_files=False,
    not_targets=r".*",
)

FORMATTERS = (
    _MAVEN,
    _MAVEN._replace(
        program="gradle",
        starts=r"gradlew? (?:.* )?\S*spotless(?:Check|Apply)",
        write=("--no-daemon", "--console=plain", "-q", "spotlessApply"),
        install="Commit Gradle's wrapper, or install Gradle.",
        settings=_IN_GRADLE,
        marks=_IN_GRADLE,
        # Gradle's `check` runs it unless the script says otherwise.
        checked_by=dict.fromkeys(_IN_GRADLE, r"(?s)\A(?!.*[eE]nforceCheck[ =(]+false).*?spotless"),
    ),
)
