"""Changes that get a pass by asking less: weaker tests, or a looser gate. Parsers load only when a test changed."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

from scorecard.base.model import Finding, Outcome
from scorecard.checks.weakening import comments
from scorecard.git.tree import Tree
from scorecard.job import Job

_SETTINGS = re.compile(
    r"(?:^|/)(?:analyzer\.toml|pyproject\.toml|\.?ruff\.toml|\.pre-commit-config\.yaml|\.gitlab-ci\.yml"
    r"|\.sc/baseline\.json|\.github/workflows/[^/]+)$"
)


def check(job: Job) -> Outcome:
    """A merge weakens only what all of its parents have."""
    unread: list[str] = []
    first, *others = [list(_against(job, base.tree, unread)) for base in job.change.bases] or [[]]
    kept = [finding for finding in first if all(_identity(finding) in map(_identity, found) for found in others)]
    seen: Counter[str] = Counter()
    findings = []
    for finding in sorted(kept, key=lambda finding: (finding.file, finding.line or 0)):
        findings.append(replace(finding, key=str(seen[finding.file]), status="new"))
        seen[finding.file] += 1
    section = {"status": "partial" if unread else "ran", "findings": len(findings)}
    if unread:
        section["reason"] = f"{unread[0].removeprefix(job.prefix)} does not parse"
    return Outcome(tuple(findings), absent=f"not compared: {section['reason']}" if unread else None, section=section)


def _identity(finding: Finding) -> tuple[str, str | None, str]:
    return finding.file, finding.symbol, finding.evidence["kind"]


def _against(job: Job, base: Tree, unread: list[str]) -> Iterator[Finding]:
    changed = [path for path in job.changed or () if path.startswith(job.prefix)]
    yield from comments.added(job, base, changed)
    if settings := [path for path in job.changed or () if _SETTINGS.search(path)]:
        from scorecard.checks.weakening.settings import loosened

        yield from loosened(job, base, settings)
    by_language: dict[str, list[str]] = {}
    for path in changed:
        if (pack := job.pack_of(path)) and pack.weakening:
            by_language.setdefault(pack.weakening, []).append(path)
    for language, paths in by_language.items():
        if before := [path for path in paths if _may_hold_tests(job, base, path)]:
            from scorecard.checks.weakening.compare import weakened

            after = [path for path in paths if _may_hold_tests(job, job.tree, path)]
            try:
                yield from weakened(job, base, language, before, after, unread)
            except RecursionError:
                unread.append(before[0])


def _may_hold_tests(job: Job, tree: Tree, path: str) -> bool:
    if not tree.is_file(path) or job.scope.is_vendored(tree, path):
        return False
    if path.endswith(".rs"):
        return re.search(rb"#\[[^\]\n]*test|#\[quickcheck|\bmod \w*test\w*;", tree.read(path)) is not None
    return job.scope.is_test(path) or re.search(r"(?:^|/)test[^/]*\.py$|(?:^|/)test\.\w+$|\.cy\.\w+$", path) is not None
