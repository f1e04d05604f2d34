"""Edits to settings that make the gate ask less."""

import json
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from scorecard.base.errors import ScError
from scorecard.base.files import text_of
from scorecard.base.model import Finding
from scorecard.base.paths import above, folder_of, name_of
from scorecard.base.text import count
from scorecard.checks.gates import DEFAULT_GATES
from scorecard.checks.weakening.language import Edit, Files, SettingsFiles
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
_OUTPUT_FOLDER = re.compile(r"(?:\*\*|\.)?/?(node_modules|coverage|dist|\.next|\.nuxt|\.output)[/*]*")
_NO_HOOKS = re.compile(r'"disableAllHooks":\s*true')
_FAIL_ON = re.compile(r"^[^#\n]*?fail-on\b[\"':=, ]*((?:\n *- *)?[\"']?[a-z0-9, ]+)", re.M)


def loosened(job: Job, base: Tree, own: Sequence[str], tools: Mapping[str, SettingsFiles]) -> Iterator[Finding]:
    """`own` are the changed files that set up the gate, and `tools` those that set up a project's tools."""
    # Hooks and CI files may run the gate on a folder other than their own.
    kinds = {path: _OWN.get(name_of(path), _PIPELINE) for path in own}
    kinds = {path: kind for path, kind in kinds.items() if path.startswith(job.prefix) or kind is _PIPELINE}
    kinds |= {path: kind for path, kind in tools.items() if not _is_new_project(job, base, path)}
    origins = {path: job.change.origin(path, base) for path in kinds if path in job.tree}
    groups: dict[tuple[SettingsFiles, str], list[str]] = {}
    for path, kind in kinds.items():
        if path in job.tree or path not in origins.values():  # A renamed file is judged under its new name.
            groups.setdefault((kind, folder_of(path) if kind.together else path), []).append(path)
    for (kind, _), paths in groups.items():
        before, after = _files(base, kind, origins.get(paths[0]) or paths[0]), _files(job.tree, kind, paths[0])
        for key, what in _edits(job, kind, before, after):
            path, line = _place(key, paths, after)
            evidence = {"kind": "setting_loosened", "setting": key}
            yield Finding("test_value.gate_loosened", path, f"{key} {what}", line, symbol=key, evidence=evidence)


def tightened(job: Job, base: Tree, tools: Mapping[str, SettingsFiles]) -> Iterator[tuple[str, str]]:
    """Each file and setting that asks more than it did, which is to say that undoing its edit would ask less."""
    for path, kind in tools.items():
        yield from ((path, key) for key, _ in _edits(job, kind, _files(job.tree, kind, path), _files(base, kind, path)))


def _edits(job: Job, kind: SettingsFiles, before: Files, after: Files) -> Iterator[tuple[str, str]]:
    try:
        edits = list(kind.read(before, after))
    except (ScError, ValueError, RecursionError, TypeError, AttributeError):  # The tool itself reports a bad file.
        return
    for key, what in edits:
        if isinstance(what, str):
            yield key, what
        elif said := gained((), [each for each in what.patterns if not _is_only_output(job.tree, each)]):
            yield key, said


def _is_only_output(tree: Tree, pattern: str) -> bool:
    """Whether it names a folder that tools write to, and the project keeps no file in one of that name."""
    named = _OUTPUT_FOLDER.fullmatch(pattern)
    return named is not None and not any(named[1] in path for path in tree)


def _files(tree: Tree, kind: SettingsFiles, path: str) -> Files:
    paths = [path]
    if kind.together:
        folders = set(above(path))
        near = (each for each in tree if folder_of(each) in folders and re.fullmatch(kind.names, name_of(each)))
        paths = sorted(near, key=lambda each: (len(folder_of(each)), each))
    return {each: data for each in paths if (data := tree.get(each)) is not None}


def _place(key: str, paths: Sequence[str], files: Files) -> tuple[str, int | None]:
    for path in paths:
        for number, text in enumerate(text_of(files.get(path, b"")).split("\n"), 1):
            if key.rpartition(".")[2] in text:
                return path, number
    return paths[0], None


def joined(files: Files) -> bytes:
    return b"\n".join(files.values())


def _is_new_project(job: Job, base: Tree, settings: str) -> bool:
    """Whether both the file and all the code that it applies to are new, so that nothing was stricter before."""
    folder = folder_of(settings)
    has_code = any(path.startswith(folder) and job.pack_of(path) for path in base)
    return not has_code and job.change.origin(settings, base) is None


def _gate(before: Files, after: Files) -> Iterator[Edit]:
    old, new = config.parse(joined(before), ""), config.parse(joined(after), "")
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


def _baseline(before: Files, after: Files) -> Iterator[Edit]:
    old, new = (json.loads(text_of(joined(files)) or "{}") for files in (before, after))
    known = [Counter(row["identity"] for row in side.get("findings", ()) if "identity" in row) for side in (old, new)]
    fingerprints = set(new.get("fingerprints", ())) - set(old.get("fingerprints", ()))
    if more := (known[1] - known[0]).total() if "findings" in new else len(fingerprints):
        yield "The baseline", f"excuses {count(more, 'more finding')}"
    elif "findings" in old and "findings" not in new and new.get("fingerprints"):
        yield "The baseline", "lost its counts, so it excuses any number of copies of a finding"


def _pipeline(before: Files, after: Files) -> Iterator[Edit]:
    """The settings of a git hook or of a coding agent, or a CI file."""
    old, new = text_of(joined(before)), text_of(joined(after))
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


_OWN = {config.FILE_NAME: SettingsFiles("", _gate), "baseline.json": SettingsFiles("", _baseline)}
_PIPELINE = SettingsFiles("", _pipeline)
