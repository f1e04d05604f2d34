"""The secrets gate: which files to scan, what is new, and what was allowed."""

import hashlib
import os
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import nullcontext
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from scorecard.base.fingerprint import fingerprint
from scorecard.base.model import Finding, Outcome
from scorecard.git.repository import TOOL_FOLDERS
from scorecard.git.tree import Tree
from scorecard.git.unlistable import unlistable
from scorecard.job import Job
from scorecard.job.checkout import Side
from scorecard.secrets import disk, packed
from scorecard.secrets.kinds import Kind, team_kinds
from scorecard.secrets.redact import redact, remember
from scorecard.secrets.scan import Secret
from scorecard.secrets.values import randomness

_IN_COMMIT = " is in commit "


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
    secrets = [secret for file in files for secret in file.secrets]
    remember(_open_values(secrets))

    findings = [finding for file in files for finding in _judge(job, file, team)]
    findings += _removed_later(job, team, files)
    kept = [finding for finding in findings if not _is_allowed(job, finding)]
    silenced = len(findings) - len(kept) + sum(secret.silenced for secret in secrets)
    return Outcome(findings=(*kept, *_problems(job, files, unseen)), silenced=silenced)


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
    return [replace(problem, status="new") for problem in problems] if job.change.bases else problems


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
        if origin is not None and base.tree.is_file(origin):
            known |= _open_values(packed.of_bytes(origin, base.tree.read(origin), team).secrets)
    return known


def _judge(job: Job, file: Scanned, team: Sequence[Kind]) -> Iterator[Finding]:
    secrets = [secret for secret in file.secrets if not secret.silenced]
    known = _at_bases(job, file.path, team) if secrets else Counter()
    for secret in secrets:
        finding = _finding(file.path, secret)
        if job.change.bases:
            finding = replace(finding, status="existing" if known[secret.value] > 0 else "new")
            known[secret.value] -= 1
        yield finding


def _removed_later(job: Job, team: Sequence[Kind], at_head: Sequence[Scanned]) -> Iterator[Finding]:
    """Secrets that only the commits of the range hold. Pushing the range publishes them all the same."""
    seen = {secret.value for file in at_head for secret in file.secrets}
    with_gap = {file.path for file in at_head if file.problem}
    for commit, path, data, parents in job.change.history():
        secrets, gap = packed.of_bytes(path, data, team) if _in_scope(job, path) else packed.CLEAN
        if gap and path not in with_gap:
            with_gap.add(path)
            yield Finding(gap.rule, path, f"{gap.message}, in commit {commit[:12]}", status="new")
        if not any(secret.value not in seen and not secret.silenced for secret in secrets):
            continue
        inherited = {secret.value for old in parents for secret in packed.of_bytes(path, old, team).secrets}
        for secret in secrets:
            if not secret.silenced and secret.value not in seen and secret.value not in inherited:
                seen.add(secret.value)
                remember([secret.value])
                yield _in_commit(_finding(path, secret), commit)


def _finding(path: str, secret: Secret) -> Finding:
    message = f"{secret.description} (mark {_mark(secret.value)})"
    if secret.member is None:
        return Finding(secret.rule, path, message, secret.line, secret.column, evidence={"rule": secret.rule})
    member = redact(secret.member)
    evidence = {"rule": secret.rule, "member": member, "member_line": secret.line}
    return Finding(secret.rule, path, f"{message} inside {member or 'this archive'}", evidence=evidence)


def _in_commit(finding: Finding, commit: str) -> Finding:
    return replace(
        finding,
        message=f"{finding.message}{_IN_COMMIT}{commit[:12]}, though a later change removes it",
        evidence={**finding.evidence, "commit": commit},
        action="Revoke it, and rewrite the commits so that none holds it. If it is not a secret, add its "
        "fingerprint to secrets.allow.",
        status="new",
    )


@lru_cache(1024)
def _mark(value: bytes) -> str:
    """Tells one value from another, so that allowing a fingerprint allows only that value.

    A value that could be guessed gets a slow hash, cut so short that one guess in 65,536 matches it.
    """
    if randomness(value) >= 20 and len(value) >= 16:
        return hashlib.sha256(b"scorecard-secret\0" + value).hexdigest()[:8]
    return hashlib.scrypt(value, salt=b"scorecard-secret", n=2048, r=8, p=1, dklen=2).hex()


def _is_allowed(job: Job, finding: Finding) -> bool:
    """What is allowed in a file is also allowed in that file's history."""
    allowed = job.config["secrets.allow"]
    if not allowed:
        return False
    path = finding.file.removeprefix(job.change.prefix)
    messages = finding.message, finding.message.partition(_IN_COMMIT)[0]
    return any(fingerprint(finding.rule, path, None, message) in allowed for message in messages)
