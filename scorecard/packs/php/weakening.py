"""The ways to weaken the checks of a PHP project."""

from scorecard.checks.weakening.language import LINTER, Language, Silencer

LANGUAGE = Language(silencers=(Silencer(r"\.php$", rb"@phpstan-ignore", LINTER),))
