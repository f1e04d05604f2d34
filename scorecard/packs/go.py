"""Go."""

from scorecard.engine.job import Pack, late

PACK = Pack("go", ("go.mod",), (".go",), {"sca": late("scorecard.checks.imports.go:check")})
