"""JavaScript and TypeScript."""

from scorecard.job import late
from scorecard.job.pack import KeptLinter, Pack

SUFFIXES = (".js", ".jsx", ".mjs", ".cjs", ".ts", ".tsx", ".mts", ".cts")

PACK = Pack(
    name="node",
    markers=("package.json",),
    suffixes=SUFFIXES,
    companions=("package-lock.json", "yarn.lock", "pnpm-lock.yaml", "bun.lock", "tsconfig.json"),
    checks={
        "compile": late("scorecard.packs.node.types:check"),
        "tests": late("scorecard.packs.node.tests:check"),
        "lint": late("scorecard.packs.node.lint:check"),
        "sca": late("scorecard.packs.node.imports:check"),
        "a11y": late("scorecard.packs.node.a11y:check"),
    },
    runs_with_type_errors=True,
    functions=late("scorecard.packs.node.complexity:functions"),
    includes=late("scorecard.packs.node.packages:includes"),
    inputs=late("scorecard.packs.node.packages:inputs"),
    tools=late("scorecard.packs.node.programs:tools"),
    declarations=late("scorecard.packs.node.declarations:declared"),
    coverage=late("scorecard.packs.node.coverage_settings:read"),
    by_hand="scorecard.packs.node.by_hand",
    warm="scorecard.packs.node.warm",
    plain_tests=late("scorecard.packs.node.runners:plain"),
    why=late("scorecard.packs.node.tests:explain"),
    syntax=late("scorecard.packs.node.syntax:errors"),
    kept_linter=KeptLinter("node_modules/.bin/eslint", late("scorecard.packs.node.lint:rehearse")),
    weakening="scorecard.packs.node.weakening",
    fixers="scorecard.packs.node.formatters",
    outside=tuple(
        """package.json node_modules tsconfig.json .npmrc .nvmrc .eslintrc*
        eslint.config.* .prettierrc* .volta/tools/user""".split()
    ),
)
