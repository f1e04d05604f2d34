"""Edits that make a Node project's linter, compiler or test runner ask less. Settings written as code are not run."""

import json
import re
from collections.abc import Iterator

from scorecard.base.files import text_of
from scorecard.checks.weakening.language import Edit, Files, NewlyIgnored
from scorecard.checks.weakening.settings import joined, lost

_SKIPPED = "exclude ignore ignores ignorePatterns globalIgnores testPathIgnorePatterns modulePathIgnorePatterns".split()
_CHOSEN = ("include", "testMatch", "spec", "roots")
_STRICT_FLAG = r'"(strict\w*|no(?:Implicit|Unchecked|Unused|Fallthrough)\w+|checkJs|exactOptional\w+)":\s*(true|false)'
_RULE = r"""([\w@/-]+)["']?\s*:\s*\[?\s*(?:["'](off|warn|error)["']|([012])\s*[,\]}\n])"""
_LEVELS = {"off": 0, "warn": 1, "error": 2, "0": 0, "1": 1, "2": 2}
_RUNNER_FILE = r"(?:jest|vitest|vite)\.(?:config|workspace)\.\w+|\.mocharc\.\w+"


def of_runner(before: Files, after: Files) -> Iterator[Edit]:
    return _of_lists(joined(before), joined(after))


def _of_lists(before: bytes, after: bytes) -> Iterator[Edit]:
    """The lists of files that a tool skips, or is limited to."""
    for key in _SKIPPED:
        yield key, _newly_ignored(_strings(before, key), _strings(after, key))
    for key in _CHOSEN:
        was, now = _strings(before, key), _strings(after, key)
        if now and (what := lost(was, now)):
            yield key, what


def of_tsconfig(old_files: Files, new_files: Files) -> Iterator[Edit]:
    before, after = joined(old_files), joined(new_files)
    old, new = (dict(re.findall(_STRICT_FLAG, _code(data))) for data in (before, after))
    for flag in sorted(old.keys() | new.keys()):
        is_implied = new.get("strict") == "true" and re.match("strict|noImplicit(?:Any|This)", flag)
        if new.get(flag) == "false" != old.get(flag):
            yield flag, "is now false"
        elif old.get(flag) == "true" and flag not in new and not is_implied:
            yield flag, "is no longer set"
    if [re.search(r'"noCheck":\s*true', _code(data)) is None for data in (before, after)] == [True, False]:
        yield "noCheck", "is now true"
    if before:  # A new file may divide the project's files with others.
        yield from _of_lists(before, after)


def of_linter(before: Files, after: Files) -> Iterator[Edit]:
    """A project that had no linter loses nothing by the rules that its first one leaves out."""
    if not before or not after:
        yield from [("The linter", "is no longer set up")] if before else []
        return
    old, new = (_rule_levels(joined(files)) for files in (before, after))
    for rule in sorted(old.keys() | new.keys()):
        if rule not in new and old[rule] == _LEVELS["error"]:
            yield rule, "is no longer set"
        elif rule in new and new[rule] < old.get(rule, _LEVELS["error"]):
            yield rule, f"is now {'only a warning' if new[rule] else 'off'}"
    yield "ignores", _newly_ignored(_ignored(before), _ignored(after))


def _newly_ignored(old: list[str], new: list[str]) -> NewlyIgnored:
    return NewlyIgnored([pattern for pattern in new if pattern not in old])


def _ignored(files: Files) -> list[str]:
    listed = [item for key in _SKIPPED for item in _strings(joined(files), key)]
    lines = (data for path, data in files.items() if path.endswith(".eslintignore"))
    return listed + [item for data in lines for item in re.findall(r"(?m)^[^#\s]\S*", text_of(data))]


def of_package(before: Files, after: Files) -> Iterator[Edit]:
    old, new = (json.loads(text_of(joined(files)) or "{}") for files in (before, after))
    for name in ("test", "lint", "typecheck", "type-check"):
        if after and name in old.get("scripts", {}) and name not in new.get("scripts", {}):
            yield f"scripts.{name}", "was removed"
    for key, read in (("jest", of_runner), ("mocha", of_runner), ("eslintConfig", of_linter)):
        if key in new:
            yield from read(*({key: json.dumps(side.get(key, {}), indent=1).encode()} for side in (old, new)))


def for_runner(name: str, data: bytes) -> object:
    if name != "package.json":
        return data if re.fullmatch(_RUNNER_FILE, name) else None
    manifest = json.loads(text_of(data) or "{}")
    return [manifest.get("scripts", {}).get("test"), *map(manifest.get, ("jest", "mocha", "ava"))]


def _code(data: bytes) -> str:
    """Without the lines that are comments."""
    return re.sub(r"(?m)^[ \t]*(?://|#).*", "", text_of(data))


def _strings(data: bytes, key: str) -> list[str]:
    lists = re.findall(rf"""\b{key}["']?\s*[:(]\s*\[((?:"[^"\n]*"|'[^'\n]*'|[^\]"'])*+)\]""", _code(data))
    return [double or single for listed in lists for double, single in re.findall(r""""([^"]*)"|'([^']*)'""", listed)]


def _rule_levels(data: bytes) -> dict[str, int]:
    """The lowest level that the file gives each rule. Only a name with a hyphen is taken to have a level in figures."""
    levels: dict[str, int] = {}
    for rule, word, figure in re.findall(_RULE, _code(data)):
        if word or "-" in rule:
            levels[rule] = min(levels.get(rule, 2), _LEVELS[word or figure])
    return levels
