"""Edits to settings that make the gate ask less."""

import json
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from scorecard.base.errors import ScError
from scorecard.base.files import text_of
from scorecard.base.model import Finding
from scorecard.base.paths import folder_of, name_of
from scorecard.base.text import count
from scorecard.checks.gates import DEFAULT_GATES
from scorecard.checks.weakening.language import Edit, SettingsReader
from scorecard.git.tree import Tree
from scorecard.job import Job, config

_STRICTNESS = {"off": 0, "none": 0, False: 0, "diff": 1, "auto": 1, "on": 2, "full": 2, True: 2}
_RUNS_GATE = re.compile(
    r"^[^#\n]*(?:\bid: *[\"']?sc\b|\b(?:sc|scorecard) (?:analyze|hook|agent stop)\b|uses: *\S+/scorecard[@/])", re.M
)
_EXCUSES = re.compile(
    r"^[ \t-]*(?:(?:continue-on-error|allow_failure): *true|if: *(?:\$\{\{ *)?false|stages: *\[manual\])"
    r"|^[^#\n]*\b(?:sc|scorecard) (?:analyze|hook|agent stop)\b.*(?:\|\| *(?:true|:|exit 0|echo)|--only\b|--quick\b)",
    re.M,
)
_NO_HOOKS = re.compile(r'"disableAllHooks":\s*true')
_FAIL_ON = re.compile(r"^[^#\n]*?fail-on\b[\"':=, ]*((?:\n *- *)?[\"']?[a-z0-9, ]+)", re.M)


def loosened(job: Job, base: Tree, own: Sequence[str], tools: Mapping[str, SettingsReader]) -> Iterator[Finding]:
    """`own` are the changed files that set up the gate, and `tools` those that set up a project's tools."""
    readers = {path: _reader(path) for path in own if path.startswith(job.prefix) or _is_shared(path)}
    readers |= {path: reader for path, reader in tools.items() if not _is_new_project(job, base, path)}
    origins = {path: job.change.origin(path, base) for path in readers if path in job.tree}
    for path, read in readers.items():
        if path not in job.tree and path in origins.values():  # It is judged under its new name.
            continue
        before, after = base.get(origins.get(path) or path) or b"", job.tree.get(path) or b""
        try:
            edits = list(read(before, after))
        except (ScError, ValueError, RecursionError, TypeError, AttributeError):  # The tool itself reports a bad file.
            continue
        for key, what in edits:
            lines = enumerate(text_of(after).split("\n"), 1)
            line = next((number for number, text in lines if key.rpartition(".")[2] in text), None)
            evidence = {"kind": "setting_loosened", "setting": key}
            yield Finding("test_value.gate_loosened", path, f"{key} {what}", line, symbol=key, evidence=evidence)


def _is_shared(path: str) -> bool:
    """Hooks and CI files may run the gate on a folder other than their own."""
    return _reader(path) is _pipeline


def _is_new_project(job: Job, base: Tree, settings: str) -> bool:
    """Whether both the file and all the code that it applies to are new, so that nothing was stricter before."""
    folder = folder_of(settings)
    has_code = any(path.startswith(folder) and job.pack_of(path) for path in base)
    return not has_code and job.change.origin(settings, base) is None


def _reader(path: str) -> SettingsReader:
    return {config.FILE_NAME: _gate, "baseline.json": _baseline}.get(name_of(path), _pipeline)


def _gate(before: bytes, after: bytes) -> Iterator[Edit]:
    old, new = config.parse(before, ""), config.parse(after, "")
    for key, _ in config.keys():  # noqa: SIM118
        if old[key] != new[key] and (what := _gate_edit(key, old[key], new[key])):
            yield key, what


def _gate_edit(key: str, old: Any, new: Any) -> str | None:
    name = key.rpartition(".")[2]
    if key.startswith("llm.") or name in ("budget_seconds", "max_mutants", "install_agent_skills", "parallel"):
        return None
    if key.startswith("commands.") or key == "pack":  # Nothing tells whether one command asks less than another.
        return _changed(old, new)
    if key == "projects":
        return gained(old, [entry for entry in new if entry.keys() & {"skip", "commands", "test_args"}])
    if name in ("fail_on", "patterns", "include_generated"):
        return lost([item for item in old if item != "none"], new)
    if isinstance(new, list):
        return gained(old, new)
    if key.startswith("gates."):
        return f"was raised from {old:g} to {new:g}" if new > old else None
    return _changed(old, new) if _STRICTNESS.get(new, 2) < _STRICTNESS.get(old, 1) else None


def _changed(old: Any, new: Any) -> str:
    return f"was changed from {json.dumps(old)} to {json.dumps(new)}"


def gained(old: Sequence[Any], new: Sequence[Any]) -> str | None:
    items = [item for item in new if item not in old]
    return f"gained {_listed(items)}" if items else None


def lost(old: Sequence[Any], new: Sequence[Any]) -> str | None:
    items = [item for item in old if item not in new]
    return f"lost {_listed(items)}" if items else None


def _listed(items: Sequence[Any]) -> str:
    names = [str(item.get("id") or item.get("root") if isinstance(item, dict) else item)[:80] for item in items]
    return ", ".join(names[:5]) + (f" and {len(names) - 5} more" if names[5:] else "")


def _baseline(before: bytes, after: bytes) -> Iterator[Edit]:
    old, new = (json.loads(text_of(data) or "{}") for data in (before, after))
    known = [Counter(row["identity"] for row in side.get("findings", ()) if "identity" in row) for side in (old, new)]
    fingerprints = set(new.get("fingerprints", ())) - set(old.get("fingerprints", ()))
    if more := (known[1] - known[0]).total() if "findings" in new else len(fingerprints):
        yield "The baseline", f"excuses {count(more, 'more finding')}"
    elif "findings" in old and "findings" not in new and new.get("fingerprints"):
        yield "The baseline", "lost its counts, so it excuses any number of copies of a finding"


def _pipeline(before: bytes, after: bytes) -> Iterator[Edit]:
    """The settings of a git hook or of a coding agent, or a CI file."""
    old, new = text_of(before), text_of(after)
    if len(_NO_HOOKS.findall(new)) > len(_NO_HOOKS.findall(old)):
        yield "disableAllHooks", "is now true"
    if not _RUNS_GATE.search(old):
        return
    if not _RUNS_GATE.search(new):
        yield "The gate", "is no longer run from this file"
    elif what := lost(_selected(old), _selected(new)):
        yield "fail-on", what
    elif len(_EXCUSES.findall(new)) > len(_EXCUSES.findall(old)):
        yield "The gate", "is run from this file, which has a new way to pass over a check or its failure"


def _selected(text: str) -> list[str]:
    lists = _FAIL_ON.findall(text)
    gates = [gate for listed in lists for gate in re.findall(r"\w+", listed) if gate != "none"]
    return list(dict.fromkeys(gates if lists else DEFAULT_GATES))
