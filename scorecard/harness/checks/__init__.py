"""One module a dimension. Each yields a `CheckResult` for every check of its own, and knows nothing of points."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from scorecard.harness.artifacts import Artifact


class Note(NamedTuple):
    code: str
    message: str
    source: str


class CheckResult(NamedTuple):
    passed: bool
    evidence: str
    path: str | None = None  # The file to open for a failure.
    line: int | None = None
    applicable: bool = True
    warnings: tuple[Note, ...] = ()


def listed(names: Sequence[str], most: int = 3) -> str:
    more = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(names[:most]) + more


def failure(artifact: Artifact, evidence: str, line: int | None = None) -> CheckResult:
    return CheckResult(False, evidence, None if artifact.scope else artifact.path, line)


def some(found: list[Artifact], noun: str) -> CheckResult:
    """Passes when there is one that is not a stub."""
    if real := [artifact.label for artifact in found if not artifact.is_stub]:
        return CheckResult(True, listed(real))
    if found:
        return failure(found[0], f"Only stubs, with no instructions: {listed([stub.label for stub in found])}")
    return CheckResult(False, f"No {noun}")


def every(found: list[Artifact], noun: str, fault: Callable[[Artifact], str | None]) -> CheckResult:
    """Passes when there is something to inspect, and nothing is at fault."""
    if all(artifact.is_stub for artifact in found):
        return CheckResult(False, f"No {noun} to inspect")
    if faults := [(artifact, text) for artifact in found if (text := fault(artifact))]:
        return failure(faults[0][0], listed([f"{artifact.label} {text}" for artifact, text in faults]))
    return CheckResult(True, f"{len(found)} inspected")
