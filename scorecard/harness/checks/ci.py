"""Pipelines and git hooks."""

import re
from collections.abc import Callable, Iterator
from functools import cache

from scorecard.base.shapes import obj
from scorecard.formats.commands import pipelines, shell
from scorecard.formats.commands.pipelines import Pipeline, PipelineStep
from scorecard.formats.commands.tasks import PRE_COMMIT_CONFIGS, pre_commit_hooks
from scorecard.harness import runs
from scorecard.harness.checks import CheckResult, listed
from scorecard.harness.pipelines import called_workflows, find_pipelines
from scorecard.harness.project import GradedRepo

_HOOK_PACKAGES = ("husky", "simple-git-hooks", "lint-staged", "lefthook")
_HOOK_CONFIGS = (
    "lefthook.yml", ".lefthook.yml", "lefthook.yaml", ".lefthook.yaml", "lefthook.toml", "prek.toml",
    ".overcommit.yml", "captainhook.json", "grumphp.yml",
)  # fmt: skip
_GIT_HOOKS = ("pre-commit", "pre-push", "commit-msg")
_HOOK_SCRIPTS = [
    f"{prefix}{name}{ending}"
    for name in _GIT_HOOKS
    for prefix in ("", "git-")
    for ending in ("", ".sh", ".bash", ".py", ".rb", ".js", ".mjs", ".php", ".ps1", ".hook", "-hook", "-hook.sh")
]

Steps = Callable[[Pipeline], list[PipelineStep]]


def run(project: GradedRepo) -> Iterator[tuple[str, CheckResult]]:
    found = find_pipelines(project)
    steps = cache(lambda pipeline: pipelines.steps(project.files.read, pipeline))
    yield "CI-01", _pipeline(found, steps)
    yield "CI-02", _runs(project, _likeliest(found, "test"), steps, runs.TESTS, "tests")
    yield "CI-03", _runs(project, _likeliest(found, "lint"), steps, runs.LINT, "a linter or type checker")
    hook = next(_git_hooks(project), None)
    yield "CI-04", CheckResult(hook is not None, hook or "No git hook that runs something")


def _likeliest(found: list[Pipeline], word: str) -> list[Pipeline]:
    """Sort the pipelines so that the one likeliest to do this job is read first, as reading one is slow."""
    usual = re.compile(r"/(?:ci|main|build|checks?|pull.?request|pr)\b[^/]*$", re.I)
    plain = re.compile(rf"/(?:{word}s?|ci|pr)\.ya?ml$")
    return sorted(
        found,
        key=lambda p: (
            bool(p.base),
            not plain.search(p.path),
            word not in p.path,
            not usual.search(p.path),
            len(p.path),
        ),
    )


def _pipeline(found: list[Pipeline], steps: Steps) -> CheckResult:
    for pipeline in _likeliest(found, "test"):
        if any(map(pipelines.does_work, steps(pipeline))):
            return CheckResult(True, pipeline.path + (f" and {len(found) - 1} more" if found[1:] else ""))
    if found:
        return CheckResult(
            False, f"Not valid YAML, or no step does any work: {listed([p.path for p in found])}", found[0].path
        )
    return CheckResult(False, "No pipeline")


def _runs(project: GradedRepo, found: list[Pipeline], steps: Steps, goal: runs.Goal, what: str) -> CheckResult:
    search = runs.GoalSearch(project.files, project.tasks, goal)
    for pipeline in found:
        for step in steps(pipeline):
            if chain := search.script(step.script, step.folder):
                return CheckResult(True, f"{pipeline.path}: " + " → ".join(f"`{_brief(command)}`" for command in chain))
    for pipeline in found:
        for workflow in called_workflows(project, pipeline, goal):
            return CheckResult(True, f"{pipeline.path} calls `{workflow}`, which is taken at its name")
    if found:
        return CheckResult(False, f"No command runs {what} in {listed([p.path for p in found])}", found[0].path)
    return CheckResult(False, "No pipeline to inspect")


def _brief(command: str) -> str:
    """Shorten a command between words, because half of a token would slip past redaction."""
    words = command.replace("`", "").split()
    return " ".join(words[:8]) + (" …" if words[8:] else "")


def _git_hooks(project: GradedRepo) -> Iterator[str]:
    files = project.files
    yield from (path for path in project.find(PRE_COMMIT_CONFIGS) if pre_commit_hooks(files.read(path)))
    yield from project.find(_HOOK_CONFIGS)
    for folder in filter(project.owns, files.folders_named((".husky", ".githooks"))):
        for name in sorted(files.folders.get(files.real(folder), ())):
            script = re.sub(r"^\..*husky\.sh.*", "", files.read(f"{folder}/{name}") or "", flags=re.M)
            if "." not in name and not shell.does_nothing(script):
                yield f"{folder}/{name}"
    yield from (path for path in project.find(_HOOK_SCRIPTS) if _is_shared_hook(project, path))
    manifest = project.json("package.json")
    for name in _HOOK_PACKAGES:
        if manifest.get(name) or name in obj(manifest.get("devDependencies")):
            yield f"{name} in package.json"


def _is_shared_hook(project: GradedRepo, path: str) -> bool:
    """Whether a file with a hook's name is a script that each clone can link or copy into .git/hooks."""
    script = project.files.read(path) or ""
    folder, _, name = path.rpartition("/")
    is_script = script.startswith("#!") or ("hook" in folder.lower() and "." not in name)
    is_managed = re.search(r"husky\.sh|generated by pre", script) or ".husky/" in path  # Judged with its manager.
    return is_script and not is_managed and not shell.does_nothing(script) and not project.ignore.matches(path)
