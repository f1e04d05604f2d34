"""Changes that get a pass by asking less: weaker tests, or a looser gate. Parsers load only when a test changed."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator

from scorecard.base.model import Finding, Outcome
from scorecard.checks.weakening import silencers
from scorecard.checks.weakening.language import Language, languages_of, settings_of
from scorecard.git.tree import Tree
from scorecard.job import Job

_GATE_SETTINGS = re.compile(
    r"(?:^|/)(?:analyzer\.toml|\.pre-commit-config\.yaml|\.gitlab-ci\.yml|\.sc/baseline\.json|\.github/workflows/[^/]+"
    r"|\.husky/[^/]+|\.?lefthook\.ya?ml|\.claude/settings[^/]*\.json|\.(?:cursor|codex)/hooks\.json)$"
)


def check(job: Job, more: Callable[[Tree], Iterable[Finding]] = lambda _: ()) -> Outcome:
    """`more` gives further findings against a base. In a merge, a finding must hold against every parent."""
    unread: list[str] = []
    first, *others = [[*_against(job, base.tree, unread), *more(base.tree)] for base in job.change.bases] or [[]]
    kept = [finding for finding in first if all(_identity(finding) in map(_identity, found) for found in others)]
    seen: Counter[str] = Counter()
    findings = []
    for finding in sorted(kept, key=lambda finding: (finding.file, finding.line or 0)):
        findings.append(finding._replace(key=str(seen[finding.file]), status="new"))
        seen[finding.file] += 1
    section = {"status": "partial" if unread else "ran", "findings": len(findings)}
    if unread:
        section["reason"] = f"{unread[0].removeprefix(job.prefix)} does not parse"
    return Outcome(tuple(findings), absent=f"not compared: {section['reason']}" if unread else None, section=section)


def _identity(finding: Finding) -> tuple[str, str | None, str]:
    return finding.file, finding.symbol, finding.evidence["kind"]


def _against(job: Job, base: Tree, unread: list[str]) -> Iterator[Finding]:
    changed = [path for path in job.changed or () if path.startswith(job.prefix)]
    yield from silencers.added(job, base, changed)
    own = [path for path in job.changed or () if _GATE_SETTINGS.search(path)]
    tools = {path: kind for path in changed if (kind := settings_of(job, path))}
    if own or tools:
        from scorecard.checks.weakening import settings

        yield from settings.loosened(job, base, own, tools)
    by_pack: dict[str, list[str]] = {}
    for path in changed:
        if (pack := job.pack_of(path)) and pack.weakening:
            by_pack.setdefault(pack.name, []).append(path)
    for paths in by_pack.values():
        yield from _weakened_tests(job, base, languages_of(job, paths[0])[0], paths, unread)


def _weakened_tests(job: Job, base: Tree, language: Language, paths: list[str], unread: list[str]) -> Iterator[Finding]:
    def test_files(tree: Tree) -> list[str]:
        written = (path for path in paths if tree.is_file(path) and not job.scope.is_vendored(tree, path))
        return [path for path in written if language.may_hold_tests(job, tree, path)]

    if language.read_tests and (before := test_files(base)):
        from scorecard.checks.weakening.compare import weakened

        try:
            yield from weakened(job, base, language, before, test_files(job.tree), unread)
        except RecursionError:
            unread.append(before[0])
