"""From the places where secrets were found to findings: one for each value, with a remedy that its file can hold."""

import hashlib
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import Any, Literal, NamedTuple

from scorecard.base.fingerprint import fingerprint
from scorecard.base.model import Finding
from scorecard.base.paths import shown_from
from scorecard.base.places import also_at
from scorecard.job import Job
from scorecard.secrets.redact import redact
from scorecard.secrets.scan import Secret, takes_comment
from scorecard.secrets.values import randomness


class Occurrence(NamedTuple):
    """One copy of a secret."""

    path: str
    secret: Secret
    status: Literal["new", "existing"] | None = None
    commit: str = ""  # Set when only this commit of the range holds it.


@lru_cache(1024)
def mark(value: bytes) -> str:
    """Tells one value from another without showing it, so that an allowance covers only that value.

    A value that could be guessed gets a slow hash, cut so short that one guess in 65,536 matches it.
    """
    if randomness(value) >= 20 and len(value) >= 16:
        return hashlib.sha256(b"scorecard-secret\0" + value).hexdigest()[:8]
    return hashlib.scrypt(value, salt=b"scorecard-secret", n=2048, r=8, p=1, dklen=2).hex()


def is_allowed(job: Job, copy: Occurrence) -> bool:
    """By a comment, the value's mark or this copy's fingerprint. What is allowed in a file is so in its history."""
    allowed = job.config["secrets.allow"]
    if copy.secret.silenced or not allowed:
        return copy.secret.silenced
    names = mark(copy.secret.value), _fingerprint(job, copy), _fingerprint(job, copy._replace(commit=""))
    return any(name in allowed for name in names)


def one_per_value(job: Job, copies: Iterable[Occurrence]) -> Iterator[Finding]:
    """Each finding stands at its value's first place. New copies of an existing value are a finding of their own."""
    by_value: dict[tuple[bytes, str | None], list[Occurrence]] = {}
    for copy in copies:
        by_value.setdefault((copy.secret.value, copy.status), []).append(copy)
    for first, *others in by_value.values():
        finding = _finding(first)._replace(action=_remedy(first))
        if others:
            places = [_place(job, copy) for copy in (first, *others)]
            action = f"{also_at(places[1:])} {finding.action}"
            finding = finding._replace(evidence={**finding.evidence, "places": places}, action=action)
        yield finding


def _finding(copy: Occurrence) -> Finding:
    """Stored baselines and allowances hold hashes of these messages, so their wording must not change."""
    secret = copy.secret
    message = f"{secret.description} (mark {mark(secret.value)})"
    evidence: dict[str, Any] = {"rule": secret.rule, "mark": mark(secret.value)}
    if secret.member is not None:
        member = redact(secret.member)
        message += f" inside {member or 'this archive'}"
        evidence |= {"member": member, "member_line": secret.line}
    if copy.commit:
        message += f" is in commit {copy.commit[:12]}, though a later change removes it"
        evidence["commit"] = copy.commit
    line, column = (secret.line, secret.column) if secret.member is None else (None, None)
    return Finding(secret.rule, copy.path, message, line, column, evidence=evidence, status=copy.status)


def _fingerprint(job: Job, copy: Occurrence) -> str:
    return fingerprint(copy.secret.rule, shown_from(copy.path, job.change.prefix), None, _finding(copy).message)


def _place(job: Job, copy: Occurrence) -> dict[str, Any]:
    file = shown_from(copy.path, job.change.prefix)
    finding = _finding(copy)
    place = {"file": file, "line": finding.line, "rule": finding.rule, "message": finding.message}
    return place | {"fingerprint": _fingerprint(job, copy)}


def _remedy(copy: Occurrence) -> str:
    setting = f'add "{mark(copy.secret.value)}" to `allow` under `[secrets]` in analyzer.toml'
    if copy.commit:
        return f"Revoke it, and rewrite the commits so that none holds it. If it is not a secret, {setting}."
    comment = "put `sc:allow` in a comment on its line, or " if takes_comment(copy.path, copy.secret) else ""
    return f"Revoke it, and read it from the environment or a secret store. If it is not a secret, {comment}{setting}."
