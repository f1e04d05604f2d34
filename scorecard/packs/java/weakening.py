"""The ways to weaken the checks of a Java project."""

from scorecard.checks.weakening.language import LINTER, TESTS, Language, Silencer
from scorecard.job import late

_GRADLE = r"\.gradle(?:\.kts)?$"
_MAVEN = r"(?:pom\.xml|maven\.config)$"

LANGUAGE = Language(
    silencers=(
        Silencer(r"\.java$", rb"@SuppressWarnings", LINTER),
        Silencer(_GRADLE, rb"ignoreFailures *=? *true|excludeTestsMatching|test\.enabled *= *false", TESTS),
        Silencer(_MAVEN, rb"skipTests(?:>true|\s*$)|(?:testFailureIgnore|test\.skip)>true", TESTS),
    ),
    read_tests=late("scorecard.packs.java.weakening_reader:units"),
)
