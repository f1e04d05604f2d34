"""The CI pipelines of a graded repository."""

import re
from collections.abc import Iterator

from scorecard.base.shapes import obj, string
from scorecard.formats.commands import pipelines
from scorecard.formats.documents import yaml_of
from scorecard.harness.project import GradedRepo
from scorecard.harness.runs import Goal
from scorecard.harness.walk import shallowest

_OTHER_REPOSITORY = re.compile(r"([\w.-]+/[\w.-]+/\.\w+/workflows/([\w.-]+)\.ya?ml)@")
_NOT_ABOUT_CODE = re.compile(
    r"(?:^|[_.-])(?:pr|pull|titles?|commits?|markdown|md|docs?|ya?ml|workflows|actions?|links?|changelog)(?:$|[_.-])"
)


def find_pipelines(project: GradedRepo) -> list[pipelines.Pipeline]:
    files = project.files
    paths = set(project.find(pipelines.BY_NAME))
    for folder in filter(project.owns, files.folders_named(pipelines.BY_FOLDER)):
        paths.update(path for path in files.below(folder) if pipelines.at(path) and project.has_content(path))
    return list(filter(None, map(pipelines.at, shallowest(paths))))


def called_workflows(project: GradedRepo, pipeline: pipelines.Pipeline, goal: Goal) -> Iterator[str]:
    """The reusable workflows of other repositories whose name, or whose job's name, says that they meet the goal."""
    text = project.files.read(pipeline.path) or ""
    jobs = obj(yaml_of(text), "jobs") if "/workflows/" in text else {}
    for job_name, job in jobs.items():
        called = _OTHER_REPOSITORY.match(string(obj(job).get("uses")))
        if called and job.get("if") not in ("false", "${{ false }}"):
            names = called[2].lower(), job_name.lower()
            if any(map(goal.names_workflow, names)) and not _NOT_ABOUT_CODE.search(
                "_".join(names).replace("pre-commit", "")
            ):
                yield called[1]
