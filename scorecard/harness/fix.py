"""The remedies that need no judgement. Each only adds: to a file, or a new one."""

import difflib
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from scorecard.base.errors import ScError
from scorecard.base.files import text_of, write_atomically
from scorecard.formats.documents import json_of
from scorecard.formats.json_edit import with_added
from scorecard.harness import wording
from scorecard.harness.checks.hygiene import env_files
from scorecard.harness.config import Config
from scorecard.harness.diff import Report, is_complete
from scorecard.harness.hooks import codex_hooks_off
from scorecard.harness.install import precommit
from scorecard.harness.project import GradedRepo
from scorecard.harness.report import open_project
from scorecard.harness.walk import Files

# Exit 2 hands the output back to the agent. The first test lets it stop after one such round.
STOP_HOOK = (
    """grep -Eq '"stop_hook_active": ?true' || """
    """{ cd "$(git rev-parse --show-toplevel)" && scorecard analyze --diff HEAD --format pretty >&2 || exit 2; }"""
)
_HOOK_FILES = {"claude-code": ".claude/settings.json", "codex": ".codex/hooks.json"}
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


class Edit(NamedTuple):
    path: str
    before: bytes | None  # None when the file is new.
    after: bytes
    then: str = ""  # What is left for the user to do.

    @property
    def preview(self) -> list[str]:
        """Without context: the lines around may hold a credential."""
        old, new = (text_of(data or b"").splitlines() for data in (self.before, self.after))
        source = "/dev/null" if self.before is None else self.path
        return list(difflib.unified_diff(old, new, source, self.path, n=0, lineterm=""))


class Plan(NamedTuple):
    edits: list[Edit]
    skipped: list[str]


def plan(report: Report) -> Plan:
    if not is_complete(report):
        raise ScError("an incomplete scan cannot tell what to fix", wording.incomplete(report, "maturity"))
    scan = report["scan"]
    project = open_project(Files(report["root"]), Config(include=scan["includePaths"], exclude=scan["excludePaths"]))
    failed = {check["id"] for check in wording.failed(report)}
    found = Plan([], [])
    remedies = ((_ignore_rules, {"HYG-01", "HYG-02", "HYG-03"}), (_git_hook, {"CI-04"}), (_agent_hook, {"HKS-04"}))
    for remedy, checks in remedies:
        try:
            found.edits.extend(
                edit for edit in (remedy(project) if failed & checks else ()) if edit.after != edit.before
            )
        except ScError as error:
            found.skipped.append(f"{min(failed & checks)}: {error.message}. {error.fix}")
    return found


def apply(root: Path, edits: list[Edit]) -> None:
    for edit in edits:
        if _current(root, edit.path) != edit.before:
            raise ScError(f"{edit.path} changed after the preview, so nothing was written", "Run it again.")
    for edit in edits:
        write_atomically(root / edit.path, edit.after)


def _current(root: Path, path: str) -> bytes | None:
    file = root.resolve() / path
    if file.resolve() != file or (file.exists() and not file.is_file()):
        raise ScError(f"{path} is behind a symlink, or is not a file", "Edit it yourself.")
    data = file.read_bytes() if file.exists() else None
    if data and b"\0" in data:
        raise ScError(f"{path} is not UTF-8 text", "Save it as UTF-8.")
    return data


def _ignore_rules(project: GradedRepo) -> Iterator[Edit]:
    before = _current(Path(project.files.root), ".gitignore")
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
        added = newline * (bool(text) and not text.endswith("\n")) + newline.join(lines) + newline
        then = f"If git tracks {', '.join(exposed)}, run `git rm --cached` on it and replace its credentials."
        yield Edit(".gitignore", before, (before or b"") + added.encode(), then if exposed else "")


def _need_gate(project: GradedRepo) -> Path:
    root = Path(project.files.root)
    if not os.path.exists(root / ".git"):
        raise ScError("this folder is not the top of a git repository", "Run it there to add the hook.")
    if not any(project.find([*_GATED, *project.files.ending(".csproj")])):
        raise ScError("there is no project here for the gate to check", "Add a hook of your own.")
    return root


def _git_hook(project: GradedRepo) -> Iterator[Edit]:
    root = _need_gate(project)
    if project.files.folders_named((".husky", ".githooks")):
        raise ScError("this repository has its own folder of git hooks", "Run `scorecard hook` from its pre-commit.")
    before = _current(root, precommit.FILE_NAME)
    after = precommit.with_hook(before or b"", precommit.entry("sc", precommit.installed_from()))
    yield Edit(precommit.FILE_NAME, before, after, "Run `pre-commit install`.")


def _agent_hook(project: GradedRepo) -> Iterator[Edit]:
    root = _need_gate(project)
    codex = ".codex" in project.files.folders and not codex_hooks_off(project.files, ".codex")
    in_use = {"claude-code": "claude-code" in project.tools, "codex": codex}
    if not any(in_use.values()):
        raise ScError(
            "the repository shows no use of Claude Code, or of Codex with hooks on", "Add a hook for your tool."
        )
    for path in (path for tool, path in _HOOK_FILES.items() if in_use[tool]):
        before = _current(root, path)
        yield Edit(
            path, before, _with_stop_hook(path, before), "Everyone who runs the agent needs `scorecard` on PATH."
        )


def _with_stop_hook(path: str, before: bytes | None) -> bytes:
    """Put in as text, so that the rest of the file stays byte for byte."""
    text = (before or b"").decode("utf-8", "surrogateescape") if (before or b"").strip() else "{}\n"
    settings = json_of(text.removeprefix("\ufeff"))
    if not isinstance(settings, dict) or settings.get("disableAllHooks"):
        raise ScError(f"{path} is not a JSON object, or switches hooks off", "It was left as it is.")
    group = {"hooks": [{"type": "command", "command": STOP_HOOK, "timeout": 600}]}
    try:
        return with_added(text, ("hooks", "Stop"), [group]).encode("utf-8", "surrogateescape")
    except ValueError:
        raise ScError(f"the `hooks` of {path} are not of the usual form", "It was left as it is.") from None
