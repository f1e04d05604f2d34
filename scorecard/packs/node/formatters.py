"""The formatters of a Node project, and its linters' safe fixes."""

from collections.abc import Iterator

from scorecard.job import Job
from scorecard.job.fixer import WHOLE, Fixer, Formatter, Missing, Program, at_pinned_version
from scorecard.job.learned import Call, Flags

_CODE = (".js", ".jsx", ".mjs", ".cjs", ".ts", ".tsx", ".mts", ".cts")
_DATA = (".json", ".jsonc", ".css", ".graphql", ".gql")
_PAGES = (".vue", ".svelte", ".astro")
_EVERY = (*_CODE, *_DATA, *_PAGES, ".json5", ".scss", ".less", ".html", ".md", ".mdx", ".yaml", ".yml", ".hbs")
# The rarer names that Prettier knows.
_RARE = (".markdown", ".htm", ".handlebars", ".mjml", ".pcss", ".postcss", ".webmanifest", ".geojson", ".cff")
_RC_FILES = tuple(f".{tool}rc" for tool in "babel prettier eslint stylelint lintstaged release swc jshint".split())

_PRETTIER_FILES = (
    ".prettierrc",
    *(f".prettierrc.{suffix}" for suffix in "json json5 yaml yml toml js cjs mjs ts cts mts".split()),
    *(f"prettier.config.{suffix}" for suffix in "js cjs mjs ts cts mts".split()),
)
_PRETTIER = dict.fromkeys(_PRETTIER_FILES, WHOLE)
_BIOME_FILES = ("biome.json", "biome.jsonc")
_OXFMT = dict.fromkeys((".oxfmtrc.json", ".oxfmtrc.jsonc"), WHOLE)
_DPRINT = dict.fromkeys(("dprint.json", ".dprint.json", "dprint.jsonc", ".dprint.jsonc"), WHOLE)
_INSTALL = "Install the project's dependencies, with {} among them."

LINTED = (*_CODE, *_DATA, *_PAGES)
_FIX_OPTIONS = {
    "eslint": ("--fix",),
    "biome": ("--write", "--no-errors-on-unmatched"),
    "oxlint": ("--fix",),
    "xo": ("--fix",),
    "standard": ("--fix",),
}
_NAME_THEIR_FIXES = ("eslint", "xo")  # Their reports say which findings `--fix` would mend.


def _installed(job: Job, call: Call) -> Program | Missing:
    from scorecard.packs.node import programs

    found = programs.find(job, job.prefix, call.invocation.program)
    return at_pinned_version(job, call, tuple(found)) if found else Missing()


def _pins(package: str) -> dict[str, str]:
    return {
        "package.json": rf'"{package}"\s*:\s*"\W*\d[^"]*"',
        "package-lock.json": rf'"node_modules/{package}": \{{\s*"version": .*',
        "pnpm-lock.yaml": rf"^  ['/]?{package}[@/]\d[\w.]*",
        "yarn.lock": rf'^"?{package}@.*\n  version.*',
        "bun.lock": rf'"{package}@\d[\w.]*',
    }


FORMATTERS = (
    Formatter(
        name="biome",
        program="biome",
        starts=r"biome (?:format|check|ci)(?!.* --formatter-enabled=false)",
        suffixes=(*_CODE, *_DATA, *_PAGES),
        write=("format", "--write", "--no-errors-on-unmatched", "--files-ignore-unknown=true", "--colors=off"),
        check=("format", "--no-errors-on-unmatched", "--files-ignore-unknown=true"),
        checking="ci|check|format",
        fixing="--write|--fix|--apply.*",
        flags=Flags(valued="--config-path", kept=r"--(?:config-path|[\w-]*(?:indent|line|quote|semi|trailing)\S*)"),
        install=_INSTALL.format("@biomejs/biome"),
        pins=_pins("@biomejs/biome"),
        settings=dict.fromkeys((*_BIOME_FILES, ".editorconfig"), WHOLE),
        marks=dict.fromkeys(_BIOME_FILES, r'"formatter"\s*:\s*\{(?![^}]*"enabled"\s*:\s*false)'),
        find=_installed,
    ),
    Formatter(
        name="prettier",
        program="prettier",
        suffixes=(*_EVERY, *_RARE, *_RC_FILES),
        interpreters=r"node|deno|bun|tsx|ts-node|zx",
        write=("--write", "--ignore-unknown", "--no-color"),
        check=("--check", "--ignore-unknown"),
        checking=r"-u?[cl]u?|--check|--list-different",
        fixing="-w|--write",
        flags=Flags(
            valued=r"--(?:config|ignore-path|plugin|parser|log-?level|cache-(?:location|strategy)|\w+-(?:width|comma))",
            dropped=r"-[clwu]+|--(?:check|write|list-different|ignore-unknown|cache.*|log-?level|(?:no-)?color)",
        ),
        install=_INSTALL.format("prettier"),
        pins=_pins("prettier"),
        settings=_PRETTIER
        | dict.fromkeys((".prettierignore", ".editorconfig"), WHOLE)
        | {"package.json": r'(?s:"prettier"\s*:\s*\{.*)|^\s*"[\w@/-]*prettier[\w/-]*"\s*:\s*"[^"]*"'},
        is_slow=True,
        marks=_PRETTIER | {"package.json": r'"prettier"\s*:\s*[{"]'},
        find=_installed,
    ),
    Formatter(
        name="oxfmt",
        program="oxfmt",
        suffixes=_EVERY,
        write=("--no-error-on-unmatched-pattern",),
        check=("--check", "--no-error-on-unmatched-pattern"),
        checking="--check|--list-different",
        flags=Flags(valued=r"-c|--(?:config|ignore-path)", kept="-c|--config|--ignore-path"),
        install=_INSTALL.format("oxfmt"),
        pins=_pins("oxfmt"),
        settings=_OXFMT | dict.fromkeys((".prettierignore", ".editorconfig"), WHOLE),
        marks=_OXFMT,
        find=_installed,
    ),
    Formatter(
        name="dprint",
        program="dprint",
        starts=r"dprint (?:check|fmt)",
        suffixes=(*_EVERY, ".toml"),
        write=("fmt", "--allow-no-files", "--incremental=false"),
        check=("check", "--allow-no-files"),
        checking="check",
        flags=Flags(valued=r"-c|--config", kept="-c|--config"),
        install=_INSTALL.format("dprint"),
        pins=_pins("dprint"),
        settings=_DPRINT,
        marks=_DPRINT,
        find=_installed,
    ),
)


def linters(job: Job, paths: list[str]) -> Iterator[Fixer]:
    from scorecard.packs.node import lint, programs
    from scorecard.packs.node import linters as configured

    for linter in configured.of(job, job.prefix):
        own = [path for path in paths if path.endswith(lint.suffixes(linter.name)) and linter.covers(path)]
        if own and (program := programs.find(job, job.prefix, linter.name)):
            command = (*program, *linter.options, *_FIX_OPTIONS[linter.name])
            fixer = Fixer(f"{linter.name} --fix", linter.folder, command, own, dict(linter.env), ok_exits=(0, 1))
            yield fixer._replace(linted_as=linter.name) if linter.name in _NAME_THEIR_FIXES else fixer
