"""The CI pipelines of a graded repository."""

from scorecard.formats.commands import pipelines
from scorecard.harness.project import GradedRepo
from scorecard.harness.walk import shallowest


def find_pipelines(project: GradedRepo) -> list[pipelines.Pipeline]:
    files = project.files
    paths = set(project.find(pipelines.BY_NAME))
    for folder in filter(project.owns, files.folders_named(pipelines.BY_FOLDER)):
        paths.update(path for path in files.below(folder) if pipelines.at(path) and project.has_content(path))
    return list(filter(None, map(pipelines.at, shallowest(paths))))
