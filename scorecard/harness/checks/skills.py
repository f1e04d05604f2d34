"""Skills, commands and subagents."""

from collections.abc import Iterator

from scorecard.harness.artifacts import Artifact
from scorecard.harness.checks import CheckResult, every, some
from scorecard.harness.project import GradedRepo

DESCRIPTION_LENGTH = 40
_NAMED_BY_FILE = ("opencode", "copilot")


def run(project: GradedRepo) -> Iterator[tuple[str, CheckResult]]:
    skills = project.of_kind("skill")
    subagents = project.of_kind("subagent")
    yield "SKL-01", some(skills, "skill")
    yield "SKL-02", every(skills, "skill", _identity)
    yield "SKL-03", some(project.of_kind("command"), "command or workflow")
    yield "SKL-04", every(skills, "skill", _description)
    yield "AGT-01", some(subagents, "subagent")
    yield "AGT-02", every(subagents, "subagent", _identity)


def _identity(artifact: Artifact) -> str | None:
    named_by_file = artifact.kind == "subagent" and artifact.tool in _NAMED_BY_FILE
    keys = ("description",) if named_by_file else ("name", "description")
    missing = [f"`{key}`" for key in keys if not artifact.meta.get(key)]
    return f"has no {' or '.join(missing)}" if missing else None


def _description(skill: Artifact) -> str | None:
    length = len(skill.meta.get("description", ""))
    return f"has a description of {length} characters" if length < DESCRIPTION_LENGTH else None
