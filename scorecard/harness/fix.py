"""The remedies that need no judgement. Each only adds: to a file, or a new one."""

import os
import re
from collections.abc import Callable, Collection, Iterator
from pathlib import Path
from typing import NamedTuple

from scorecard.base.errors import ScError
from scorecard.base.files import text_of
from scorecard.base.shapes import obj
from scorecard.formats.documents import json_of
from scorecard.harness import wording
from scorecard.harness.checks.hygiene import env_files
from scorecard.harness.config import HarnessConfig
from scorecard.harness.diff import Report, is_complete
from scorecard.harness.hooks import codex_hooks_off
from scorecard.harness.install import agent_hooks, git_hooks, precommit
from scorecard.harness.install.edits import FileEdit, current
from scorecard.harness.install.wanted import Wanted
from scorecard.harness.project import GradedRepo
from scorecard.harness.report import open_project
from scorecard.harness.walk import Files

_PRODUCTS = {
    "package.json": ("node_modules/",),
    "pyproject.toml": ("__pycache__/", ".venv/"),
    "setup.py": ("__pycache__/", ".venv/"),
    "requirements.txt": ("__pycache__/", ".venv/"),
    "Cargo.toml": ("/target/",),
    "pom.xml": ("/target/",),
    "composer.json": ("/vendor/",),
}
_GATED = (*_PRODUCTS, "go.mod", "build.gradle", "build.gradle.kts", "CMakeLists.txt")


class FixPlan(NamedTuple):
    fixes: dict[str, list[FileEdit]]  # By the fix's name.
    skipped: list[str]  # Why each of the others that is needed cannot be made.


def plan(report: Report, only: Collection[str] = ()) -> FixPlan:
    """The fixes for the report's failed checks: all that suit, or those named in `only`."""
    if unknown := [name for name in only if name not in _FIXES]:
        raise ScError(f"--only names {unknown[0]!r}, which is not a fix", f"Choose from {','.join(_FIXES)}.")
    if not is_complete(report):
        raise ScError("an incomplete scan cannot tell what to fix", wording.incomplete(report, "maturity"))
    scan = report["scan"]
    project = open_project(
        Files(report["root"]), HarnessConfig(include=scan["includePaths"], exclude=scan["excludePaths"])
    )
    failed = {check["id"] for check in wording.failed(report)}
    found = FixPlan({}, [])
    for name, (remedy, checks) in _FIXES.items():
        if failed.isdisjoint(checks) or (only and name not in only):
            continue
        try:
            if edits := [edit for edit in remedy(project) if edit.after != edit.before]:
                found.fixes[name] = edits
        except ScError as error:
            found.skipped.append(f"{name}: {error.message}. {error.fix}")
    return found


def _ignore_rules(project: GradedRepo) -> Iterator[FileEdit]:
    before = current(Path(project.files.root), ".gitignore")
    text = text_of(before or b"")
    lines: list[str] = []
    if not project.has_content(".gitignore"):
        lines += dict.fromkeys(line for name, made in _PRODUCTS.items() if name in project.files for line in made)
    exposed = [path for path, state in project.ignore.states(env_files(project)).items() if state == "open"]
    if missing := [rule for rule in (".env", ".env.*") if not project.ignore.matches(rule.replace("*", "production"))]:
        # A later rule wins, so the user's own exceptions are said again.
        kept = re.findall(r"^!.*\.env.*?(?=\r?$)", text, re.M)
        examples = [
            name for name in project.files.starting(".env.") if re.search(r"example|sample|template|dist", name)
        ]
        exceptions = [f"!{name}" for name in sorted({".env.example", *examples}) if name.isprintable()]
        lines += [*missing, *dict.fromkeys([*(exceptions if ".env.*" in missing else ()), *kept])]
    if lines:
        newline = "\r\n" if "\r\n" in text else "\n"
        if text and not text.endswith("\n"):
            lines.insert(0, "")
        added = newline.join(lines) + newline
        then = f"If git tracks {', '.join(exposed)}, run `git rm --cached` on it and replace its credentials."
        yield FileEdit(".gitignore", before, (before or b"") + added.encode(), then if exposed else "")


def _need_gate(project: GradedRepo) -> Path:
    root = Path(project.files.root)
    if not os.path.exists(root / ".git"):
        raise ScError("this folder is not the top of a git repository", "Run it there to add the hook.")
    if not any(project.find([*_GATED, *project.files.ending(".csproj")])):
        raise ScError("there is no project here for the gate to check", "Add a hook of your own.")
    return root


def _git_hook(project: GradedRepo) -> Iterator[FileEdit]:
    """As `sc init` does, except that a repository with no hook system gets a tracked folder, which the team shares."""
    wanted = Wanted(source=precommit.installed_from())
    yield from git_hooks.plan(_need_gate(project), wanted, default="folder").edits


def _agent_hooks(project: GradedRepo) -> Iterator[FileEdit]:
    root = _need_gate(project)
    in_use = {
        "claude": "claude-code" in project.tools,
        "cursor": "cursor" in project.tools,
        "codex": ".codex" in project.files.folders and not codex_hooks_off(project.files, ".codex"),
    }
    if not any(in_use.values()):
        raise ScError(
            "the repository shows no use of Claude Code, Cursor, or Codex with hooks on",
            "Name yours with `sc init --agents`.",
        )
    for name in filter(in_use.get, in_use):
        agent = agent_hooks.AGENTS[name]
        before = current(root, agent.file)
        if obj(json_of(text_of(before or b""))).get("disableAllHooks"):
            raise ScError(f"{agent.file} switches hooks off", "It was left as it is.")
        then = f"Everyone who runs the agent needs `scorecard` on PATH. {agent.next_step}".rstrip()
        yield FileEdit(agent.file, before, agent_hooks.with_hooks(name, before or b""), then)


_FIXES: dict[str, tuple[Callable[[GradedRepo], Iterator[FileEdit]], tuple[str, ...]]] = {
    "gitignore": (_ignore_rules, ("HYG-01", "HYG-02", "HYG-03")),
    "git-hook": (_git_hook, ("CI-04",)),
    "agent-hooks": (_agent_hooks, ("HKS-04",)),
}
