"""The ways to weaken the checks of a Rust project."""

import re

from scorecard.checks.weakening.language import DETECTS_TESTS, LINTER, MUTATION, TESTS, Language, Silencer
from scorecard.git.tree import Tree
from scorecard.job import Job, late


def _may_hold_tests(_job: Job, tree: Tree, path: str) -> bool:
    """Tests may be in any source file."""
    return re.search(rb"#\[[^\]\n]*test|#\[quickcheck|\bmod \w*test\w*;", tree.read(path)) is not None


LANGUAGE = Language(
    silencers=(
        Silencer(r"\.rs$", rb"#!?\[(?:allow|expect)\(", LINTER),
        Silencer(r"\.rs$", rb"mutants::skip", MUTATION),
        Silencer(r"\.rs$", rb"cfg!\((?:not\()?test\)|#\[cfg\(not\(test\)\)\]", DETECTS_TESTS),
        Silencer(r"Cargo\.toml$", rb"^(?:test|doctest|autotests) *= *false", TESTS),
    ),
    read_tests=late("scorecard.packs.rust.weakening_reader:units"),
    may_hold_tests=_may_hold_tests,
)
