"""The reasons that a coding agent has stated for weakening a test or the gate.

A reason covers the findings that the agent had been asked about when it gave it, and no later ones. The file is in
`.sc/`, where an agent's sandbox lets it write.
"""

import hashlib
import json
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from scorecard.base.errors import ScError
from scorecard.base.files import write_atomically
from scorecard.base.model import Finding
from scorecard.job import Job
from scorecard.job.cache import FOLDER

FILE_NAME = "reasons.json"

_UNEXPLAINED = ""
_MOST_KEPT = 2000
_SHORTEST, _LONGEST = 12, 500


def attached(job: Job, findings: Iterable[Finding]) -> Iterator[Finding]:
    """A finding with a reason is only advisory. The others are noted, for the next reason to cover."""
    stated = {key: reason for key, reason in _load(job.home).items() if reason != _UNEXPLAINED}
    asked = {}
    for finding in findings:
        key = _key(job, finding)
        if key in stated:
            evidence = {**finding.evidence, "reason": stated[key]}
            yield finding._replace(evidence=evidence, advisory=True, action="Tell the user of it, and of your reason.")
        else:
            asked[key] = _UNEXPLAINED
            yield finding._replace(action="Undo it and fix the code. If the task needs it, state your reason.")
    with suppress(OSError):  # Stating a reason will say what is wrong with the folder.
        _save(job.home, stated | asked)


def state(folder: Path, reason: str) -> int:
    """Gives the reason to every finding that the last run asked about. Returns their number."""
    reason = " ".join(reason.split())
    if not _SHORTEST <= len(reason) <= _LONGEST:
        fix = f"In {_SHORTEST} to {_LONGEST} characters, say what in the task calls for the change."
        raise ScError(f"the reason has {len(reason)} characters", fix)
    known = _load(folder)
    asked = [key for key, given in known.items() if given == _UNEXPLAINED]
    _save(folder, known | dict.fromkeys(asked, reason))
    return len(asked)


def _key(job: Job, finding: Finding) -> str:
    """The same for a finding while the agent works on, and another once the file's base has moved."""
    base = job.change.bases[0].tree
    version = base.entry(finding.file)[1] if finding.file in base else ""
    parts = [finding.file, version, finding.symbol, finding.message.partition("\n")[0]]
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:24]


def _load(folder: Path) -> dict[str, str]:
    with suppress(OSError, ValueError, AttributeError):
        stored = json.loads((folder / FOLDER / FILE_NAME).read_bytes())
        return {key: reason for key, reason in stored.items() if isinstance(reason, str)}
    return {}


def _save(folder: Path, reasons: dict[str, str]) -> None:
    file = folder / FOLDER / FILE_NAME
    if reasons != _load(folder) and not (file.is_symlink() or file.parent.is_symlink()):
        write_atomically(file, json.dumps(dict(list(reasons.items())[-_MOST_KEPT:])).encode())
