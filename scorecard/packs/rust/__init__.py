"""Rust."""

from scorecard.engine.job import Pack, late

PACK = Pack(
    name="rust",
    markers=("Cargo.toml",),
    suffixes=(".rs",),
    checks={
        "compile": late("scorecard.packs.rust.compiler:check"),
        "tests": late("scorecard.packs.rust.tests:check"),
        "lint": late("scorecard.packs.rust.compiler:lint"),
        "sca": late("scorecard.checks.imports.rust:check"),
        "mutation": late("scorecard.mutation.rust:check"),
        "perf": late("scorecard.packs.rust.perf:check"),
    },
    functions=late("scorecard.checks.complexity.rust:functions"),
    includes=late("scorecard.packs.rust.project:includes"),
    inputs=late("scorecard.packs.rust.project:inputs"),
    tools=late("scorecard.packs.rust.project:tools"),
    own_linter="cargo clippy",
    test_lines=late("scorecard.checks.complexity.rust:test_lines"),
)
