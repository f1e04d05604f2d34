"""The ways to weaken the checks of a Go project."""

from scorecard.checks.weakening.language import DETECTS_TESTS, LINTER, TESTS, Language, Silencer
from scorecard.job import late

LANGUAGE = Language(
    silencers=(
        Silencer(r"\.go$", rb"// ?(?:nolint|lint:ignore)", LINTER),
        Silencer(r"_test\.go$", rb"^\tos\.Exit\(0\)", TESTS),
        Silencer(r"\.go$", rb'\btesting\.Testing\(\)|\bflag\.Lookup\("test\.', DETECTS_TESTS),
    ),
    read_tests=late("scorecard.packs.go.weakening_reader:units"),
)
