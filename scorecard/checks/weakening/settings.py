"""Edits to settings that make the gate ask less."""

import json
import re
import tomllib
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from scorecard.base.errors import ScError
from scorecard.base.files import text_of
from scorecard.base.model import Finding
from scorecard.base.rules import DEFAULT_GATES
from scorecard.git.tree import Tree
from scorecard.job import Job, config

Edit = tuple[str, str]  # A setting, and what happened to it.

_STRICTNESS = {"off": 0, "none": 0, False: 0, "diff": 1, "auto": 1, "on": 2, "full": 2, True: 2}
_RUNS_GATE = re.compile(
    r"^[^#\n]*(?:\bid: *[\"']?sc\b|\b(?:sc|scorecard) (?:analyze|hook)\b|uses: *\S+/scorecard[@/])", re.M
)
_EXCUSES = re.compile(
    r"^[ \t-]*(?:(?:continue-on-error|allow_failure): *true|if: *(?:\$\{\{ *)?false|stages: *\[manual\])"
    r"|^[^#\n]*\b(?:sc|scorecard) (?:analyze|hook)\b.*(?:\|\| *(?:true|:|exit 0|echo)|--only\b|--quick\b)",
    re.M,
)
_FAIL_ON = re.compile(r"^[^#\n]*?fail-on\b[\"':=, ]*((?:\n *- *)?[\"']?[a-z0-9, ]+)", re.M)


def loosened(job: Job, base: Tree, paths: Sequence[str]) -> Iterator[Finding]:
    for path in paths:
        name = path.rpartition("/")[2]
        if not path.startswith(job.prefix) and not name.endswith((".yml", ".yaml")):
            continue
        before, after = base.get(job.change.origin(path, base) or path), job.tree.get(path)
        if after is None and any(job.change.origin(other, base) == path for other in paths if other in job.tree):
            continue
        try:
            edits = list(_reader(name)(before or b"", after or b""))
        except (ScError, ValueError, RecursionError, TypeError, AttributeError):  # Its own reader says what is wrong.
            continue
        new_project = before is None and name != config.FILE_NAME and _is_new(path.removesuffix(name), base)
        for key, what in () if new_project and name.endswith(".toml") else edits:
            lines = enumerate(text_of(after or b"").split("\n"), 1)
            line = next((number for number, text in lines if key.rpartition(".")[2] in text), None)
            evidence = {"kind": "setting_loosened", "setting": key}
            yield Finding("test_value.gate_loosened", path, f"{key} {what}", line, symbol=key, evidence=evidence)


def _is_new(folder: str, base: Tree) -> bool:
    return not any(path.startswith(folder) and path.endswith(".py") for path in base)


def _reader(name: str) -> Callable[[bytes, bytes], Iterator[Edit]]:
    if name.endswith(".toml"):
        return _gate if name == config.FILE_NAME else _tools
    return _baseline if name == "baseline.json" else _pipeline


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
        return _gained(old, [entry for entry in new if entry.keys() & {"skip", "commands", "test_args"}])
    if name in ("fail_on", "patterns", "include_generated"):
        return _lost([item for item in old if item != "none"], new)
    if isinstance(new, list):
        return _gained(old, new)
    if key.startswith("gates."):
        return f"was raised from {old:g} to {new:g}" if new > old else None
    return _changed(old, new) if _STRICTNESS.get(new, 2) < _STRICTNESS.get(old, 1) else None


def _changed(old: Any, new: Any) -> str:
    return f"was changed from {json.dumps(old)} to {json.dumps(new)}"


def _gained(old: Sequence[Any], new: Sequence[Any]) -> str | None:
    items = [item for item in new if item not in old]
    return f"gained {_listed(items)}" if items else None


def _lost(old: Sequence[Any], new: Sequence[Any]) -> str | None:
    items = [item for item in old if item not in new]
    return f"lost {_listed(items)}" if items else None


def _listed(items: Sequence[Any]) -> str:
    names = [str(item.get("id") or item.get("root") if isinstance(item, dict) else item)[:80] for item in items]
    return ", ".join(names[:5]) + (f" and {len(names) - 5} more" if names[5:] else "")


def _tools(before: bytes, after: bytes) -> Iterator[Edit]:
    """The settings of the tools that the gate runs. With none, a tool has its defaults to lose."""
    old, new = (tomllib.loads(text_of(data)) for data in (before, after))
    shared = not {"tool", "project", "build-system"}.isdisjoint([*old, *new])
    old, new = (side.get("tool", {}) if shared else {"ruff": side} for side in (old, new))
    for tool in ("ruff", "mypy", "pyright", "pytest"):
        was, now = (dict(_flat(side.get(tool, {}), tool)) for side in (old, new))
        for key in sorted(was.keys() | now.keys()):
            if what := _tool_edit(key, was.get(key), now.get(key)):
                yield key, what


def _tool_edit(key: str, old: Any, new: Any) -> str | None:
    if re.search(r"[.-](?:ignores?|exclude|norecursedirs|disable_error_code)\b", key) and isinstance(new, list):
        return _gained(old or [], new)
    if key.endswith(("select", "testpaths")) and isinstance(old, list) and isinstance(new, list):
        return _lost([item for item in old if not item.startswith((*new, "\0"))], new) if "ALL" not in new else None
    if (key.endswith(".strict") and old and not new) or (key.endswith(".ignore_errors") and new and not old):
        return f"is now {json.dumps(bool(new))}"
    return None


def _flat(table: Mapping[str, Any], prefix: str) -> Iterator[tuple[str, Any]]:
    for name, value in table.items():
        yield from _flat(value, f"{prefix}.{name}") if isinstance(value, dict) else [(f"{prefix}.{name}", value)]


def _baseline(before: bytes, after: bytes) -> Iterator[Edit]:
    old, new = (json.loads(text_of(data) or "{}") for data in (before, after))
    known = [Counter(row["identity"] for row in side.get("findings", ()) if "identity" in row) for side in (old, new)]
    fingerprints = set(new.get("fingerprints", ())) - set(old.get("fingerprints", ()))
    if gained := (known[1] - known[0]).total() if "findings" in new else len(fingerprints):
        yield "The baseline", f"excuses {gained} more finding{'s' * (gained > 1)}"
    elif "findings" in old and "findings" not in new and new.get("fingerprints"):
        yield "The baseline", "lost its counts, so it excuses any number of copies of a finding"


def _pipeline(before: bytes, after: bytes) -> Iterator[Edit]:
    """The hook's config, or a CI file."""
    old, new = text_of(before), text_of(after)
    if not _RUNS_GATE.search(old):
        return
    if not _RUNS_GATE.search(new):
        yield "The gate", "is no longer run from this file"
    elif what := _lost(_selected(old), _selected(new)):
        yield "fail-on", what
    elif len(_EXCUSES.findall(new)) > len(_EXCUSES.findall(old)):
        yield "The gate", "is run from this file, which has a new way to pass over a check or its failure"


def _selected(text: str) -> list[str]:
    lists = _FAIL_ON.findall(text)
    gates = [gate for listed in lists for gate in re.findall(r"\w+", listed) if gate != "none"]
    return list(dict.fromkeys(gates if lists else DEFAULT_GATES))
