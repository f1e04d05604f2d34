"""Rust."""

from scorecard.engine.job import Pack, late

PACK = Pack("rust", ("Cargo.toml",), (".rs",), {"sca": late("scorecard.checks.imports.rust:check")})
