"""A change may not turn off the check that would fail it.

Where a change edits analyzer.toml beside other work, the settings that choose gates and their commands keep the value
that they have at the base. The config schema marks those with `"held": true`. Exclusions and allowances, which it
marks with `"allows": true`, apply at once, and are named.
"""

import copy
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from scorecard import packs
from scorecard.base.documentation import is_documentation
from scorecard.base.errors import ScError
from scorecard.base.model import Finding
from scorecard.base.paths import is_under, join, name_of
from scorecard.base.shapes import Table
from scorecard.job import config
from scorecard.job.change import Change
from scorecard.job.config import Config

_OF_A_PROJECT = ("pack", "commands", "test_args")
_OFF = (False, "off", "none", ["none"])
_STRICTEST = (True, "on", "full")
_ADDED_TO = ("gates.fail_on", "secrets.patterns", "scope.include_generated")  # Lists that keep what they gain.


def held(new: Config, change: Change) -> Config:
    """The config to judge the change by, with a note for each setting that is held or that allows more."""
    path = change.prefix + config.FILE_NAME
    base = change.bases[0].tree
    try:
        old = config.parse(base.get(path) or b"", path)
    except ScError:  # The change mends the file.
        return new
    notes = [Finding("config.allowance", path, text, key=key, symbol=key) for key, text in _allowances(old, new)]
    values = copy.deepcopy(dict(new.values))
    if _has_other_work(change, path):
        keys = [*_hold_keys(values, old, new, change), *_hold_projects(values, old, change)]
        notes += [
            Finding("config.held", path, f"{key} keeps its earlier value for this change", key=key) for key in keys
        ]
    return replace(new, values=values, warnings=(*new.warnings, *notes))


def _has_other_work(change: Change, path: str) -> bool:
    """Hook and CI files may come with the setting, as they do when a project adopts the gate."""
    others = [each for each in change.paths or () if each != path and each.startswith(change.prefix)]
    return bool(len(change.bases[0].tree)) and not all(is_documentation(each) or _is_hook(each) for each in others)


def _is_hook(path: str) -> bool:
    return any(word in path for word in (".husky/", "lefthook.", "prek.toml", ".pre-commit-config.", ".sc/"))


def _allowances(old: Config, new: Config) -> Iterator[tuple[str, str]]:
    for key, node in config.keys():  # noqa: SIM118
        if node.get("allows") and isinstance(new[key], list):
            if added := [str(item)[:60] for item in new[key] if item not in old[key]]:
                more = f" and {len(added) - 3} more" if added[3:] else ""
                yield key, f"{key} gains {', '.join(added[:3])}{more}, which applies at once"
        elif node.get("allows") and new[key] > old[key]:
            yield key, f"{key} rises from {old[key]:g} to {new[key]:g}, which applies at once"


def _hold_keys(values: Table, old: Config, new: Config, change: Change) -> Iterator[str]:
    has_own_checks = old["pack"] != "command" and any(map(_is_marker, change.bases[0].tree))
    for key, node in config.keys():  # noqa: SIM118
        before, after = old[key], new[key]
        is_first = before is None or (key == "pack" and not before)  # It replaces a pack's own check, if there is one.
        if node.get("held") and _asks_less(key, before, after) and (has_own_checks or not is_first):
            *tables, name = key.split(".")
            table = values
            for each in tables:
                table = table.setdefault(each, {})
            table.pop(name, None)
            if key in _ADDED_TO:
                table[name] = [*before, *(each for each in after if each not in (*before, "none"))]
            elif before is not None:
                table[name] = before
            yield key


def _is_marker(path: str) -> bool:
    return any(pack.is_marker(name_of(path)) for pack in packs.ALL)


def _asks_less(key: str, before: Any, after: Any) -> bool:
    """Nothing tells whether one command asks less than another, so any other command does. More commands do not."""
    if before == after or before in _OFF or (before == "" and key != "pack"):
        return False
    if key.endswith("test_args"):
        return True
    if isinstance(before, int | float) and not isinstance(before, bool):
        return bool(after < before)
    return after not in _STRICTEST and not all(each in _listed(after) for each in _listed(before))


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _hold_projects(values: Table, old: Config, change: Change) -> Iterator[str]:
    """A project that the base does not have comes with its own commands."""
    before: Mapping[Any, Table] = {(each["root"], each.get("pack")): each for each in old["projects"]}
    now = {(each["root"], each.get("pack")): each for each in values.get("projects", ())}
    for identity in dict.fromkeys([*before, *now]):
        was, folder = before.get(identity, {}), join(change.prefix, identity[0].partition("*")[0])
        entry = now.get(identity, {})
        exists = all(any(is_under(path, folder) for path in side.tree) for side in (change.head, change.bases[0]))
        is_new_kind = not was and not any(_is_marker(path) and is_under(path, folder) for path in change.bases[0].tree)
        if exists and not is_new_kind and any(was.get(name) != entry.get(name) for name in _OF_A_PROJECT):
            if not entry:
                values.setdefault("projects", []).append(entry := dict(was))
            for name in _OF_A_PROJECT:
                entry.pop(name, None)
            entry |= {name: was[name] for name in _OF_A_PROJECT if name in was}
            yield f"the entry of projects for {identity[0]}"
