"""Saying so when a failure may come from what the judged content lacks, and the user's folder has."""

import re
import shlex

from scorecard.base.errors import ScError
from scorecard.base.model import Finding, Outcome
from scorecard.base.paths import name_of
from scorecard.job.checkout import Side

LIMIT_VARIABLE = "SCORECARD_COPY_LIMIT_MB"

_SHOWN = 5
_ANY_FILE_CAN_CAUSE = ("test.", "compile.", "command.")


def in_outcome(side: Side, outcome: Outcome) -> Outcome:
    if not (outcome.findings or outcome.error) or not (side.is_copy or side.too_large):
        return outcome
    findings = tuple(_in_finding(side, finding) for finding in outcome.findings)
    return outcome._replace(findings=findings, error=outcome.error and in_error(side, outcome.error))


def in_error(side: Side, error: ScError) -> ScError:
    remedy = _remedy(side, error.message, always=True)
    return ScError(error.message, f"{error.fix} {remedy}", rule=error.rule, file=error.file) if remedy else error


def _in_finding(side: Side, finding: Finding) -> Finding:
    if finding.advisory or finding.status == "existing" or finding.rule.startswith(("secret", "crap", "format")):
        return finding
    remedy = _remedy(side, finding.message, always=finding.rule.startswith(_ANY_FILE_CAN_CAUSE))
    return finding._replace(action=f"{remedy} {finding.action or ''}".strip()) if remedy else finding


def _remedy(side: Side, message: str, *, always: bool) -> str:
    """The files that the message names come first. With `always`, any of them may be the cause."""
    unstaged = side.uncommitted if not side.tree.commit and side.is_copy else []
    folders = {path: f"{path}.gitkeep" for path in unstaged if path.endswith("/")}  # Git holds no empty folder.
    words = set(re.findall(r"\w[\w-]*", message)) if unstaged else set()
    suspects = [path for path in unstaged[:2000] if _stem(path) in words] or [
        path for path in unstaged if always and path not in folders
    ]
    suspects = [folders.get(path, path) for path in suspects]
    sentences = []
    if suspects:
        more = f" (and {len(suspects) - _SHOWN} more)" if len(suspects) > _SHOWN else ""
        command = shlex.join(f"./{path}" if path.startswith("-") else path for path in suspects[:_SHOWN])
        sentences.append(f"Only what is staged was judged. If the commit needs more, run `git add {command}`{more}.")
    if always and side.too_large:
        names = ", ".join(sorted(set(side.too_large))[:_SHOWN])
        sentences.append(f"This ran in a copy without {names}: too large to copy. If needed, raise {LIMIT_VARIABLE}.")
    return " ".join(sentences)


def _stem(path: str) -> str:
    """What a message would call the file: a package goes by its folder's name."""
    stem = name_of(path.rstrip("/")).lstrip(".").partition(".")[0]
    return name_of(path.rpartition("/")[0]) if stem in ("__init__", "index", "mod") else stem
