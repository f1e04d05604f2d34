"""The secrets gate: which files to scan, what is new, and what was allowed. A value is reported once."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import nullcontext, suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from scorecard.base.errors import ScError
from scorecard.base.model import Finding, Outcome
from scorecard.checks.secrets_report import Occurrence, is_allowed, one_per_value
from scorecard.git.repository import TOOL_FOLDERS
from scorecard.git.tree import Tree
from scorecard.git.unlistable import unlistable
from scorecard.job import Job, config
from scorecard.job.checkout import Side
from scorecard.job.scope import Scope
from scorecard.secrets import disk, packed
from scorecard.secrets.kinds import Kind, team_kinds
from scorecard.secrets.redact import remember
from scorecard.secrets.scan import Secret

_LARGEST_SEARCHED = 4 << 20  # Of a file outside the change, when looking for an allowed copy.


class Scanned(NamedTuple):
    path: str
    secrets: Sequence[Secret] = ()
    problem: Finding | None = None


def check(job: Job) -> Outcome:
    team = team_kinds(job.config["secrets.patterns"])
    if job.change.repository is None:
        job = replace(job, side=Side(_whole_folder(job.change.root)))
    paths = _paths(job)
    with job.runner.waiting() if job.change.mode == "tree" else nullcontext():  # A helper may be scanning already.
        unseen = list(_scope_problems(job, paths))
    files = _scan_all(job.tree, paths, team, job.runner.waiting)
    remember(_open_values(secret for file in files for secret in file.secrets))

    found = [each for file in files for each in _judge(job, file, team)]
    in_history, gaps = _removed_later(job, team, files)
    found += in_history
    allowed = {each.secret.value for each in found if is_allowed(job, each)}
    if job.changed is not None:
        failing = {each.secret.value for each in found if each.status != "existing"} - allowed
        allowed |= _allowed_elsewhere(job, team, failing)
    kept = [each for each in found if each.secret.value not in allowed]
    findings = *one_per_value(job, kept), *gaps, *_problems(job, files, unseen)
    return Outcome(findings=findings, silenced=len(found) - len(kept))


def _whole_folder(root: Path) -> Tree:
    """Outside a repository the other gates leave out hidden and built folders, which hold secrets as well as any."""
    from scorecard.git.ignore import walk

    def is_installed(folder: str) -> bool:
        name = folder.rpartition("/")[2]
        return name in (".git", "node_modules") or name in TOOL_FOLDERS or os.path.exists(root / folder / "pyvenv.cfg")

    return walk(root, is_installed)


def _paths(job: Job) -> list[str]:
    candidates = job.tree if job.changed is None else job.changed
    return [path for path in candidates if job.tree.is_file(path) and _in_scope(job, path)]


def _problems(job: Job, files: Sequence[Scanned], unseen: Sequence[Finding]) -> list[Finding]:
    """What kept the scan from seeing everything. No base excuses it."""
    problems = [*(file.problem for file in files if file.problem), *unseen]
    return [problem._replace(status="new") for problem in problems] if job.change.bases else problems


def _in_scope(job: Job, path: str) -> bool:
    return path.startswith(job.prefix) and not job.scope.hides_secrets(path)


def _scope_problems(job: Job, paths: Sequence[str]) -> Iterator[Finding]:
    repository = job.change.repository if job.tree.folder and job.change.mode == "tree" else None
    for folder in unlistable(repository, job.prefix) if repository else job.tree.unreadable:
        if _in_scope(job, folder):
            yield Finding("secrets.unreadable", folder, "This folder cannot be listed")
    if not paths and not job.change.bases:
        yield Finding("secrets.empty_scope", ".", "No file was left to scan for secrets")


def _scan_all(
    tree: Tree, paths: Sequence[str], team: Sequence[Kind], waiting: disk.Waiting = nullcontext
) -> list[Scanned]:
    """The files that have something to report."""
    results = disk.scan_files(str(tree.folder), paths, team, waiting) if tree.folder else {}
    # What a sparse checkout leaves out is read from git, like every file of a commit or of the index.
    for path in [path for path in results if not tree.on_disk(path)] if tree.folder else paths:
        results[path] = packed.of_bytes(path, tree.read(path), team)
    return [_scanned(path, result) for path, result in sorted(results.items()) if result != packed.CLEAN]


def _scanned(path: str, result: packed.Contents | OSError) -> Scanned:
    if isinstance(result, OSError):
        return Scanned(path, problem=Finding("secrets.unreadable", path, f"Cannot read this file: {result.strerror}"))
    return Scanned(path, result.secrets, Finding(result.gap.rule, path, result.gap.message) if result.gap else None)


def _open_values(secrets: Iterable[Secret]) -> Counter[bytes]:
    return Counter(secret.value for secret in secrets if not secret.silenced)


def _at_bases(job: Job, path: str, team: Sequence[Kind]) -> Counter[bytes]:
    known: Counter[bytes] = Counter()
    for base in job.change.bases:
        origin = job.change.origin(path, base.tree)
        if (
            origin is not None
            and base.tree.is_file(origin)
            and (origin == path or _was_scanned(job, base.tree, origin))
        ):
            known |= _open_values(packed.of_bytes(origin, base.tree.read(origin), team).secrets)
    return known


def _was_scanned(job: Job, base: Tree, path: str) -> bool:
    """Whether neither these settings nor the base's exclude it. A secret that leaves an excluded path is new."""
    settings = base.get(job.change.prefix + config.FILE_NAME)
    with suppress(ScError):
        if settings and Scope(config.parse(settings, config.FILE_NAME), job.change.prefix).hides_secrets(path):
            return False
    return _in_scope(job, path)


def _judge(job: Job, file: Scanned, team: Sequence[Kind]) -> Iterator[Occurrence]:
    known = _at_bases(job, file.path, team) if _open_values(file.secrets) else Counter()
    for secret in file.secrets:
        if secret.silenced or not job.change.bases:
            yield Occurrence(file.path, secret)
        else:
            yield Occurrence(file.path, secret, "existing" if known[secret.value] > 0 else "new")
            known[secret.value] -= 1


def _removed_later(
    job: Job, team: Sequence[Kind], at_head: Sequence[Scanned]
) -> tuple[list[Occurrence], list[Finding]]:
    """The secrets that only the commits of the range hold, and what in those commits could not be scanned.

    Pushing the range publishes them all the same.
    """
    found, gaps = [], []
    seen = {secret.value for file in at_head for secret in file.secrets}
    with_gap = {file.path for file in at_head if file.problem}
    for commit, path, data, parents in job.change.history():
        secrets, gap = packed.of_bytes(path, data, team) if _in_scope(job, path) else packed.CLEAN
        if gap and path not in with_gap:
            with_gap.add(path)
            gaps.append(Finding(gap.rule, path, f"{gap.message}, in commit {commit[:12]}", status="new"))
        if not any(secret.value not in seen and not secret.silenced for secret in secrets):
            continue
        inherited = {secret.value for old in parents for secret in packed.of_bytes(path, old, team).secrets}
        for secret in secrets:
            if not secret.silenced and secret.value not in seen and secret.value not in inherited:
                seen.add(secret.value)
                remember([secret.value])
                found.append(Occurrence(path, secret, "new", commit))
    return found, gaps


def _allowed_elsewhere(job: Job, team: Sequence[Kind], values: set[bytes]) -> set[bytes]:
    """Which of these values has an allowed copy anywhere in the tree, as a whole-tree run would find.

    This reads the tree, so it is asked only about values that would fail.
    """
    starts = {value[:16] for value in values}
    others = (path for path in job.tree if job.tree.is_file(path) and _in_scope(job, path)) if values else ()
    holders = [path for path in others if _holds_any(job.change.root / path, starts)]
    copies = (Occurrence(file.path, secret) for file in _scan_all(job.tree, holders, team) for secret in file.secrets)
    return {copy.secret.value for copy in copies if copy.secret.value in values and is_allowed(job, copy)}


def _holds_any(file: Path, texts: set[bytes]) -> bool:
    """Looks in the work tree, because reading every blob from git is slow, and a partial clone would fetch them."""
    with suppress(OSError):
        if file.is_file() and file.stat().st_size <= _LARGEST_SEARCHED:
            data = file.read_bytes()
            return any(text in data for text in texts)
    return False
