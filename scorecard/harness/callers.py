"""The scripts, tasks, hooks and pipelines of a graded repository that run a program."""

import re
from collections.abc import Iterator
from itertools import chain, islice

from scorecard.base.shapes import obj
from scorecard.formats.commands.tasks import PRE_COMMIT_CONFIGS
from scorecard.formats.documents import strings
from scorecard.harness.pipelines import find_pipelines
from scorecard.harness.project import GradedRepo

_PYTHON_TASKS = re.compile(r"^\[tool\.(?:tox|poe|taskipy|[^]\n]*\b(?:scripts|tasks))\b.*(?:\n(?!\[).*)*", re.M)
_NOT_A_CALL = re.compile(
    r"^[ \t]*(?:#|(?:- )?name:)|\b(?:install|add|require)\b"
    r"|^[ \t@-]*(?:run: *)?(?:echo|printf|rm|mkdir)\b[^|`(]*$"
)
_TOX_DEPENDENCIES = re.compile(r"^[ \t]*deps *=.*(?:\n[ \t]+(?!\w+ *=[^=]).*)*", re.M)
_COMMAND_FILES = (
    "Makefile", "makefile", "GNUmakefile", "justfile", "Justfile", "Taskfile.yml", "Taskfile.yaml", "tox.ini",
    "tox.toml", "noxfile.py", "tasks.py", "mise.toml", "lefthook.yml", ".lefthook.yml", "prek.toml", "grumphp.yml",
    "captainhook.json", "task-runner.json", ".lintstagedrc", ".lintstagedrc.json", "pre-commit", "pre-push",
    *PRE_COMMIT_CONFIGS,
)  # fmt: skip


def files_that_run(project: GradedRepo, program: str) -> Iterator[str]:
    """The scripts, tasks, hooks and pipelines that name a program, other than to install it or to print its name."""
    call = re.compile(rf"(?<![\w.-]){program}(?![\w/-])")
    for path, text in _command_texts(project):
        commands = re.split(r"\n|&&|;", _TOX_DEPENDENCIES.sub("", text)) if call.search(text) else ()
        if any(call.search(command) and not _NOT_A_CALL.search(command) for command in commands):
            yield path


def _command_texts(project: GradedRepo) -> Iterator[tuple[str, str]]:
    for path in project.find(("package.json", "composer.json")):
        tables = (obj(project.json(path), key) for key in ("scripts", "lint-staged", "simple-git-hooks"))
        yield path, "\n".join(line for table in tables for value in table.values() for line in strings(value))
    for path in project.find(["pyproject.toml"]):
        yield path, "\n".join(_PYTHON_TASKS.findall(project.files.read(path) or ""))
    scripts = [path for folder in ("scripts", "bin") for path in islice(project.files.below(folder), 100)]
    pipeline_files = (pipeline.path for pipeline in find_pipelines(project))
    for path in chain(
        project.find(_COMMAND_FILES), pipeline_files, project.find(project.files.ending(".sh", ".ps1")), scripts
    ):
        yield path, project.files.read(path) or ""
