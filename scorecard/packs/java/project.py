"""What a Java project is made of, and what builds it."""

import re
import sys
from collections.abc import Iterator

from scorecard.base.paths import join, subfolder
from scorecard.git.layout import Layout
from scorecard.job import Job
from scorecard.job.pack import Tool
from scorecard.packs.java.poms import Reactor

JDK = Tool("java", "Install a JDK: `apt install default-jdk-headless` or `brew install openjdk`.")
MAVEN = Tool("mvn", "Install Maven: `apt install maven` or `brew install maven`.")
GRADLE = Tool("gradle", "Commit Gradle's wrapper, or install Gradle 7.1 or later: `brew install gradle`.")

SETTINGS = ("settings.gradle", "settings.gradle.kts")
SCRIPTS = (*SETTINGS, "build.gradle", "build.gradle.kts")


def uses_maven(job: Job) -> bool:
    return f"{job.prefix}pom.xml" in job.tree or not any(job.prefix + name in job.tree for name in SCRIPTS)


def wrapper(job: Job) -> str | None:
    """The project's own launcher, if it can run."""
    name, windows = ("mvnw", ".cmd") if uses_maven(job) else ("gradlew", ".bat")
    name += windows * (sys.platform == "win32")
    return f"./{name}" if job.prefix + name in job.tree else None


def tools(job: Job) -> list[Tool]:
    return [JDK] if wrapper(job) else [JDK, MAVEN if uses_maven(job) else GRADLE]


def includes(job: Job, folder: str) -> bool:
    if uses_maven(job):
        return folder in Reactor(job.tree, job.prefix).modules
    # Gradle takes a folder without settings for a part of the build above it.
    own_build = any(folder + name in job.tree for name in SETTINGS) and not folder.endswith("buildSrc/")
    has_parts = any(job.prefix + name in job.tree for name in SETTINGS) or folder.endswith("buildSrc/")
    return has_parts and not own_build and any(folder + name in job.tree for name in SCRIPTS)


def inputs(job: Job) -> Iterator[str]:
    if uses_maven(job):
        for pom in Reactor(job.tree, job.prefix).modules.values():
            yield pom.folder
            yield from pom.outside
        return
    layout = Layout(job.tree)
    for script in (path for path in job.tree if path.startswith(job.prefix) and path.endswith(SCRIPTS)):
        folder = script[: script.rfind("/") + 1]
        yield f"{folder}src/"  # A resource may be in the language of another project in the same folder.
        for relative in re.findall(r"""["'/](\.\./[^"'$]+)["']""", layout.text(script)):
            yield join(folder, relative) if join(folder, relative) in job.tree else subfolder(folder, relative)


def short_run_env(job: Job) -> dict[str, str]:
    """For a Maven that ends before the JVM's optimizing compiler has repaid its work. The user's options win."""
    return {"MAVEN_OPTS": f"-XX:TieredStopAtLevel=1 {job.runner.env.get('MAVEN_OPTS', '')}".strip()}
