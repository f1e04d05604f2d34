"""JavaScript and TypeScript."""

from scorecard.engine.job import Pack, late

PACK = Pack(
    "node",
    ("package.json",),
    (".js", ".jsx", ".mjs", ".cjs", ".ts", ".tsx", ".mts", ".cts"),
    {"sca": late("scorecard.checks.imports.node:check")},
)
