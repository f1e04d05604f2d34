"""Guides and rules."""

import re
from collections.abc import Iterator

from scorecard.base.text import count
from scorecard.harness import rules
from scorecard.harness.artifacts import Artifact
from scorecard.harness.checks import CheckResult, every, failure, listed, some
from scorecard.harness.formats import is_filler, says_nothing, uncommented
from scorecard.harness.project import GradedRepo

GUIDE_LINES, RULE_LINES = 20, 500

_README = re.compile(r"readme(?:\.(?:md|markdown|mdx|rst|txt|a?doc|rdoc|org))?", re.I)
_ACTIVATION = {
    "cursor": ("description", "globs", "alwaysApply"),
    "windsurf": ("description", "trigger"),
    "antigravity": ("description", "trigger", "globs"),
    "cline": ("paths",),
    "copilot": ("applyTo",),
}


def run(project: GradedRepo) -> Iterator[tuple[str, CheckResult]]:
    guides = project.of_kind("guide")
    written = [guide for guide in guides if not guide.is_stub and not _is_padding(guide.body)]
    found = project.of_kind("rule")
    real = [rule for rule in found if not rule.is_stub]
    yield "CTX-01", _guide(guides, written)
    yield "CTX-02", _substance(written)
    yield "CTX-03", some(found, "rule, and no guide in a subfolder")
    yield "CTX-04", every(found, "rule", _activation)
    yield "CTX-05", _scoping(real)
    yield "CTX-06", every(found, "rule", _length)
    yield "CTX-07", _readme(project)
    yield "CTX-08", _legacy(project, real)


def _lines(text: str) -> list[str]:
    return [line for line in uncommented(text).split("\n") if line.strip()]


def _is_padding(text: str) -> bool:
    lines = [line.strip() for line in _lines(text) if not line.startswith("#") and not is_filler(line)]
    return len(lines) >= 5 and len(set(lines)) == 1


def _guide(guides: list[Artifact], written: list[Artifact]) -> CheckResult:
    if written:
        return CheckResult(True, listed([guide.label for guide in written]))
    if guides:
        return failure(guides[0], f"{guides[0].label} is a stub: it is empty, a placeholder or one line repeated")
    return CheckResult(False, "No guide")


def _measure(text: str) -> tuple[bool, str]:
    lines = _lines(text)
    distinct = len({re.sub(r"[\W\d]+", "", line.lower()) for line in lines if not is_filler(line)})
    counts = count(len(lines), "non-blank line")
    if len(lines) < GUIDE_LINES:
        return False, counts
    return (True, counts) if distinct >= GUIDE_LINES // 2 else (False, f"{counts}, but most are repeated")


def _substance(guides: list[Artifact]) -> CheckResult:
    if not guides:
        return CheckResult(False, "No guide to inspect")
    first = guides[0]
    if first.text is None:
        return failure(first, f"{first.label} is over 512 KiB, or cannot be read")
    passed, counts = _measure(first.text)
    if passed:
        return CheckResult(True, f"{first.label} has {counts}")
    named = [guide for guide in guides[1:] if guide.shape.rpartition("/")[2] in first.text]
    for guide in [first, *named]:
        paths = rules.with_imports(guide)
        passed, total = _measure("\n".join(guide.files.read(path) or "" for path in paths))
        if passed:
            return CheckResult(True, f"{first.label} leads to {listed([p for p in paths if p != first.path])}: {total}")
    return failure(first, f"{first.label} has {counts}")


def _activation(rule: Artifact) -> str | None:
    keys = () if rules.is_nested_guide(rule) else _ACTIVATION.get(rule.tool, ())
    declared = any(rule.meta.get(key) for key in keys)
    return f"has no {' or '.join(f'`{key}`' for key in keys)}" if keys and not declared else None


def _scoping(found: list[Artifact]) -> CheckResult:
    if not found:
        return CheckResult(False, "No rule to inspect")
    scoped = sum(not rules.is_always_on(rule) for rule in found)
    if scoped or len(found) == 1:
        return CheckResult(
            True, f"{scoped} of {len(found)} not marked always on" if scoped else "There is only one rule"
        )
    return failure(found[0], f"All {len(found)} rules are always on: {listed([rule.label for rule in found])}")


def _length(rule: Artifact) -> str | None:
    if rule.text is None:
        return "is over 512 KiB, or cannot be read"
    lines = rule.text.removesuffix("\n").count("\n") + 1
    return f"has {lines} lines" if lines > RULE_LINES else None


def readmes(project: GradedRepo) -> list[str]:
    return sorted(filter(_README.fullmatch, project.files.folders.get("", [])))


def _readme(project: GradedRepo) -> CheckResult:
    names = readmes(project)
    for name in names:
        text = project.files.read(name)
        if text is None or not says_nothing(text):
            return CheckResult(True, name)
    return (
        CheckResult(False, f"{names[0]} is a stub, with no text", names[0])
        if names
        else CheckResult(False, "No README")
    )


def _legacy(project: GradedRepo, found: list[Artifact]) -> CheckResult:
    legacy = next((artifact for artifact in project.of_kind("legacy") if not artifact.base), None)
    if legacy and not found:
        return failure(legacy, f"{legacy.label} is the only rule file")
    return CheckResult(True, "Scoped rules stand beside .cursorrules" if legacy else "No .cursorrules")
