"""The ways to weaken the checks of a C# project."""

from scorecard.checks.weakening.language import LINTER, Language, Silencer

LANGUAGE = Language(silencers=(Silencer(r"\.cs$", rb"#pragma warning disable|\[SuppressMessage\(", LINTER),))
