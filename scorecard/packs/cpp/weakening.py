"""The ways to weaken the checks of a C or C++ project."""

from scorecard.checks.weakening.language import LINTER, Language, Silencer

LANGUAGE = Language(silencers=(Silencer(r"\.(?:c|cc|cpp|h|hpp)$", rb"NOLINT", LINTER),))
