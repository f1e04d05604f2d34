"""The ways to weaken the checks of a JavaScript or TypeScript project."""

import re

from scorecard.checks.weakening.language import COVERAGE, LINTER, TESTS, TYPES, Language, Silencer
from scorecard.git.tree import Tree
from scorecard.job import Job, late

_CODE = r"\.(?:[cm]?[jt]sx?|vue|svelte)$"
_TSCONFIG = r"tsconfig[\w.]*\.json$"
_RUNNER = r"(?:package\.json|(?:jest|vitest)\.config\.\w+)$"


def _may_hold_tests(job: Job, _tree: Tree, path: str) -> bool:
    return job.scope.is_test(path) or re.search(r"(?:^|/)test\.\w+$|\.cy\.\w+$", path) is not None


LANGUAGE = Language(
    silencers=(
        Silencer(_CODE, rb"/[/*] ?(?:eslint-disable|oxlint-disable|biome-ignore)", LINTER),
        Silencer(_CODE, rb"/[/*] ?@ts-(?:ignore|nocheck|expect-error)", TYPES),
        Silencer(_CODE, rb"/[/*] ?(?:istanbul|c8|v8) ignore", COVERAGE),
        Silencer(_TSCONFIG, rb'"(?:strict\w*|noImplicitAny|checkJs)": *false|"noCheck": *true', TYPES),
        Silencer(r"package\.json$", rb'"test": *"(?:true|exit 0|echo [^&"]*|[^"]*\|\| *(?:true|exit 0))"', TESTS),
        Silencer(_RUNNER, rb"testPathIgnorePatterns|--passWithNoTests", TESTS),
    ),
    read_tests=late("scorecard.packs.node.weakening_reader:units"),
    may_hold_tests=_may_hold_tests,
)
