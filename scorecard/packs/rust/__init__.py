"""Rust."""

from scorecard.job import late
from scorecard.job.pack import Pack

PACK = Pack(
    name="rust",
    markers=("Cargo.toml",),
    suffixes=(".rs",),
    companions=("Cargo.lock",),
    checks={
        "compile": late("scorecard.packs.rust.compiler:check"),
        "tests": late("scorecard.packs.rust.tests:check"),
        "lint": late("scorecard.packs.rust.compiler:lint"),
        "sca": late("scorecard.packs.rust.imports:check"),
        "mutation": late("scorecard.packs.rust.mutation:check"),
        "perf": late("scorecard.packs.rust.perf:check"),
    },
    why=late("scorecard.selection.graph:explain"),
    functions=late("scorecard.packs.rust.complexity:functions"),
    includes=late("scorecard.packs.rust.project:includes"),
    inputs=late("scorecard.packs.rust.project:inputs"),
    tools=late("scorecard.packs.rust.project:tools"),
    own_linter="cargo clippy",
    test_lines=late("scorecard.packs.rust.complexity:test_lines"),
    declarations=late("scorecard.packs.rust.declarations:declared"),
    weakening="scorecard.packs.rust.weakening",
    fixers="scorecard.packs.rust.formatters",
    outside=tuple(
        """.cargo/config* rust-toolchain* .rustup/settings.toml
        .rustup/toolchains/*/bin .clippy.toml clippy.toml""".split()
    ),
)
