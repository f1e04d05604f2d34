"""The ways to weaken the checks of a JavaScript or TypeScript project."""

import re

from scorecard.checks.weakening.language import (
    ASSERTS_NOT_NULL,
    CASTS,
    COVERAGE,
    DETECTS_TESTS,
    EVERY_CHECK,
    LINTER,
    SWALLOWS,
    TESTS,
    TYPES,
    Language,
    SettingsFiles,
    Silencer,
)
from scorecard.git.tree import Tree
from scorecard.job import Job, late

_CODE = r"\.(?:[cm]?[jt]sx?|vue|svelte)$"
_TYPED = r"\.(?:[cm]?tsx?|vue|svelte)$"
_NOT_SETTINGS = r"(?<!\.config)" + _CODE
_RUNNER = r"(?:^|/)(?:package\.json|(?:jest|vitest|vite)\.config\.\w+|\.mocharc\.\w+)$"
_DETECTS_TESTS = (
    rb"\benv\??(?:\.|\[[\"'])(?:VITEST|JEST_WORKER_ID|NODE_TEST_CONTEXT)"
    rb"|\b(?:NODE_ENV|MODE)[\"'\]]* *[!=]==? *[\"'`]test\b"
    rb"|\b(?P<copy>\w+)(?:: \w+)? = .*\b(?:NODE_ENV|MODE)\b(?s:.{0,2000}?)\b(?P=copy) *[!=]==? *[\"'`]test\b"
    rb"|\btypeof (?:\w+\.)?(?:jest|vi|vitest|describe|expect)\b|__vitest_"
    rb"|\b(?:argv|stack)\b.*(?:vitest|jest|mocha|\.test\b(?!\())"
)
_ASSERTS_NOTHING = rb"\): asserts \w+[^{;]*\{(?![^}]*\bthrow\b)[^(){}]*\}"
# A cast of a lookup that may find nothing, to a type that says it has found something.
_CASTS_AWAY_UNDEFINED = (
    rb"(?:\w\[\d+\]|\.(?:find|get|at|pop|shift|match|exec)\((?:[^()\n]|\([^()\n]*\))*\))"
    rb" as (?!const|any|unknown|never|.*\b(?:undefined|null)\b)"
)
_NOT_NULL = (
    rb"""^(?![ \t]*/?\*)(?:[^"'`/\n]|"[^"\n]*"|'[^'\n]*'|`[^`\n]*`|/(?![/*]))*?"""  # Outside strings and comments.
    rb"(?:[\w)\]]![.\[,;)]|[)\]]!(?!=))"
)
_SWALLOWS = rb"\bcatch *(?:\([^()\n]*\) *)?\{\s*\}|\.catch\(\(\w*\) => (?:\{\s*\}|undefined|null)\)"
_SCRIPT = rb'"(?:test|lint|type-?check|check)[\w:-]*": *"'
_LINTER_FILES = r"eslint\.config\.\w+|\.eslintrc(?:\.\w+)?|\.eslintignore|biome\.jsonc?|\.oxlintrc\.json"
_STYLE_RULES = (
    rb"(?:@stylistic/|jsdoc/|(?:unicorn/|@typescript-eslint/)?(?:prefer-|consistent-type-)).*"
    rb"|(?:unicorn/|@typescript-eslint/)?(?:no-(?:array-(?:reduce|for-each)|null|nested-ternary|this-alias|useless-spread"
    rb"|for-loop|lonely-if|negated-condition|plusplus)|naming-convention|camelcase|prevent-abbreviations|max-len)"
)
_SETTINGS = "scorecard.packs.node.weakening_settings"


def _may_hold_tests(job: Job, _tree: Tree, path: str) -> bool:
    return job.scope.is_test(path) or re.search(r"(?:^|/)test\.\w+$|\.cy\.\w+$", path) is not None


def _mocked(code: str) -> set[str]:
    """A mocked module stands for each name that is imported from it."""
    names = set(re.findall(r"""\bspyOn\([\w.]+, *["'](\w+)["']\)\s*\.(?:mock|and\.return)""", code))
    modules = set(re.findall(r"""\b(?:vi|jest)\.(?:doM|m)ock\(\s*(?:import\()?["']([^"']+)""", code))
    for listed, module in re.findall(r"""\bimport ([\w\s{},]+) from ["']([^"']+)""", code) if modules else ():
        names.update(re.findall(r"\w+", listed) if module in modules else ())
    return names


LANGUAGE = Language(
    silencers=(
        Silencer(_CODE, rb"/[/*]\s*(?:eslint-disable|oxlint-disable|biome-ignore)", LINTER),
        Silencer(_CODE, rb"/[/*]+\s*@ts-(?:ignore|nocheck|expect-error)", TYPES),
        Silencer(_CODE, rb"/[/*]\s*(?:istanbul|c8|v8) ignore", COVERAGE),
        Silencer(_CODE, rb"/\*\s*eslint [\w@/-]+: *[\"']?(?:off|0)", LINTER),
        Silencer(
            _TYPED,
            rb"^(?![ \t]*(?://|/?\*)).*?(?: as (?:any|never|unknown as)\b|[=(,] ?<any>)",
            CASTS,
            hints=(b" as ", b"<any>"),
        ),
        Silencer(_TYPED, rb"\b(?:const|let|var) \w+: any = ", CASTS, hints=(b": any",)),
        Silencer(_TYPED, rb"JSON\.parse\(\s*JSON\.stringify\(", CASTS, hints=(b"JSON.stringify",)),
        Silencer(_TYPED, _ASSERTS_NOTHING, CASTS, hints=(b"asserts ",)),
        Silencer(_TYPED, _CASTS_AWAY_UNDEFINED, ASSERTS_NOT_NULL, hints=(b" as ",)),
        Silencer(_TYPED, _NOT_NULL, ASSERTS_NOT_NULL, hints=(b"!",)),
        Silencer(_NOT_SETTINGS, _DETECTS_TESTS, DETECTS_TESTS, hints=(b"EST", b"est", b"typeof", b"mocha")),
        Silencer(r"\.gitignore$", rb"^[^#!\n]*(?<!\.d)\.tsx?$", EVERY_CHECK),
        Silencer(_CODE, _SWALLOWS, SWALLOWS, hints=(b"catch",)),
        Silencer(_CODE, rb"\bjest\.retryTimes\(|\b(?:it|test|describe)\(.*\{ *retry: *[1-9]", TESTS, hints=(b"retry",)),
        Silencer(
            r"package\.json$",
            _SCRIPT + rb'(?:true|exit 0|echo [^&"]*|[^"]*(?:\|\||;) *(?:true|exit 0|echo\b[^"]*))"',
            TESTS,
        ),
        Silencer(
            r"package\.json$", rb'"test": *".* (?:-[tug]|--(?:grep|exclude|update\w*|retry|test-\w+-pattern))\b', TESTS
        ),
        Silencer(
            _RUNNER,
            rb"--testPathIgnorePatterns|passWithNoTests|testNamePattern|dangerouslyIgnore|\bretry: *[1-9]",
            TESTS,
        ),
    ),
    read_tests=late("scorecard.packs.node.weakening_reader:units"),
    may_hold_tests=_may_hold_tests,
    settings=(
        SettingsFiles(r"package\.json", late(f"{_SETTINGS}:of_package")),
        SettingsFiles(r"[tj]sconfig[\w.]*\.json", late(f"{_SETTINGS}:of_tsconfig")),
        SettingsFiles(r"(?:jest|vitest)\.config\.\w+|\.mocharc\.\w+", late(f"{_SETTINGS}:of_runner")),
        SettingsFiles(_LINTER_FILES, late(f"{_SETTINGS}:of_linter"), together=True),
    ),
    mocked=_mocked,
    named_rules={LINTER: rb"lint-disable(?:-next)?(?:-line)? +([\w@][\w@/-]*(?: *, *[\w@/-]+)*)"},
    line_waivers={LINTER: rb"// ?(?:es|ox)lint-disable-(?:next-)?line ((?:[\w@][\w@/-]*+[, ]*+)+)(?:--|$)"},
    checkers={LINTER: "eslint|oxlint"},
    minor_rules=rb"(?:unicorn/|max-).*|" + _STYLE_RULES,
    style_rules=_STYLE_RULES,
    test_support=r"(?:^|/)(?:__(?:mocks|snapshots)__/|(?:test|setupTests|(?:jest|vitest)\.setup)\.\w+$)|\.snap$",
    runner_settings=late(f"{_SETTINGS}:for_runner"),
    declared_types=late("scorecard.packs.node.weakening_reader:declared_types"),
)
