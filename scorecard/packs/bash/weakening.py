"""The ways to weaken the checks of a shell project."""

from scorecard.checks.weakening.language import LINTER, Language, Silencer

LANGUAGE = Language(silencers=(Silencer(r"\.sh$", rb"shellcheck disable", LINTER),))
