"""Edits that make a Python project's linter, type checker or test runner ask less."""

import configparser
import json
import re
import tomllib
from collections.abc import Iterator, Mapping
from typing import Any

from scorecard.base.errors import ScError
from scorecard.base.files import text_of
from scorecard.base.model import Step
from scorecard.base.paths import name_of
from scorecard.checks.weakening.language import Edit, Files
from scorecard.checks.weakening.settings import gained, lost
from scorecard.formats.jsonc import json_with_comments
from scorecard.job import Job
from scorecard.packs.python.programs import own_ruff

Settings = dict[str, Any]
"""Values by dotted key, which starts with the name of a tool."""

_TOOLS = r"(?:ruff|flake8|pylint|mypy|pyright|pytest|coverage)\b"
_REPLACED_BY_RUFF = {"flake8", "pylint"}
_RUN_IN_ANY_CASE = {"pytest", "coverage"}  # Without settings they lose only what those asked for.
_INI_SECTIONS = {"run": "coverage.run", "report": "coverage.report", "messages control": "pylint"}

# Each pattern is searched for in a dotted key.
_ABOUT_TESTS = r"(?:per-file-ignores\.(?:\*\*/)?|^mypy[.-])tests?[./][^,]*$"  # As with marks, test code may ask less.
_SKIPPED = (
    r"[._-](?:ignores?|exclude|omit|disable)(?:$|\.)|\.(?:norecursedirs|disable_error_code|exclude_(?:lines|also))$"
)
_CHOSEN = r"(?:select|\.(?:testpaths|python_(?:files|classes|functions)|files|include|packages|enable_error_code))$"
_STRICT_IF_ON = r"\.(?:strict\w*|xfail_strict|(?:disallow|warn|check)_\w+|report[A-Z]\w+)$"
_LOOSE_IF_ON = r"\.(?:ignore_errors|ignore_missing_imports|allow_\w+)$"
_UPPER_LIMIT = r"[.-](?:line-length|max-\w+)$"
# Code that no test is expected to cover. The last is a body of three dots.
_NEVER_RUN = r"^$|^#|TYPE_CHECKING|__main__|overload|pragma|NotImplemented|^(?:: |\^\\s[*+])(?:\\\.|\{3\})+\$?$"
_LEVELS = ("off", "skip", "basic", "silent", "standard", "normal", "strict")  # Of typeCheckingMode and follow_imports.


def edits(before: Files, after: Files) -> Iterator[Edit]:
    """A tool that had no settings can still lose its defaults."""
    old, new = _merged(before), _merged(after)
    had, has = ({found[0] for key in side if (found := re.match(_TOOLS, key))} for side in (old, new))
    lost_tools = had - has - _RUN_IN_ANY_CASE - (_REPLACED_BY_RUFF if "ruff" in has - had else set())
    yield from ((tool, "is no longer set up") for tool in sorted(lost_tools))
    keys = (key for key in old.keys() | new.keys() if re.split(r"\W", key)[0] in has | _RUN_IN_ANY_CASE)
    for key in sorted(key for key in keys if not re.search(_ABOUT_TESTS, key)):
        was, now = old.get(key), new.get(key)
        if key == "ruff.lint.ignore":
            now = [rule for rule in _items(now) if _was_selected(rule, old)]
        elif key.endswith("select") and was is not None:
            now = _selected(new, key.rpartition(".")[0])
        is_implied = now is None and was is True and key != "mypy.strict" and new.get("mypy.strict") is True
        if was != now and not is_implied and (what := _list_edit(key, was, now) or _value_edit(key, was, now)):
            yield key, what


def _selected(settings: Settings, tool: str) -> list[str]:
    """Rules may move between `select` and `extend-select`, which adds to the linter's defaults."""
    defaults = ["E", "F", "W"] if tool == "flake8" else ["E4", "E7", "E9", "F"]
    return [*_items(settings.get(f"{tool}.select", defaults)), *_items(settings.get(f"{tool}.extend-select"))]


def _was_selected(rule: str, old: Settings) -> bool:
    """Ignoring one of ruff's rules loosens nothing if the rule was not in force. Its default rules vary by version."""
    if not any(key.startswith("ruff") for key in old) and rule.startswith(tuple(_items(old.get("flake8.ignore")))):
        return False
    selected = [*_items(old.get("ruff.lint.select", "ALL")), *_items(old.get("ruff.lint.extend-select"))]
    groups = {re.sub(r"\d+$", "", each) for each in selected}
    group = re.sub(r"\d+$", "", rule)
    is_inherited = "ruff.extend" in old
    return is_inherited or "ALL" in (*groups, group) or group in groups or (group[:2] == "PL" and "PL" in groups)


def _merged(files: Files) -> Settings:
    """A list that several files set has the items of all, since any of them may be the one that is read."""
    merged: Settings = {}
    for path, data in files.items():
        for written, value in _read(name_of(path), data).items():
            key = re.sub(
                r"^pytest\.ini_options", "pytest", re.sub(r"^ruff\.(?=[\w-]*(?:select|ignore))", "ruff.lint.", written)
            )
            key = re.sub(r"\.extend[-_](?=ignore|per-file)", ".", key)
            merged[key] = _items(merged[key]) + _items(value) if key in merged and re.search(_SKIPPED, key) else value
    return merged


def _read(name: str, data: bytes) -> Settings:
    if name.endswith("ruff.toml"):
        return {"ruff": {}, **dict(_flat(tomllib.loads(text_of(data)), "ruff."))}
    if name == "pyrightconfig.json":
        return {"pyright": {}, **dict(_flat(json_with_comments(text_of(data)), "pyright."))}
    return _pyproject(data) if name == "pyproject.toml" else _ini(data)


def ruff_codes(job: Job) -> dict[bytes, bytes]:
    """By name, for the rules that the ruff which comes with Scorecard knows."""
    step = Step("lint", (own_ruff(), "rule", "--all", "--output-format=json"))
    try:
        rules = json.loads(job.runner.start(step, job.home, listed=False).finish(alone=True).stdout)
    except (ScError, ValueError):
        return {}
    return {rule["name"].encode(): rule["code"].encode() for rule in rules if rule["code"]}


def for_pytest(name: str, data: bytes) -> object:
    if name in ("pytest.toml", ".pytest.toml"):
        return data
    is_read = name in ("pyproject.toml", "pytest.ini", ".pytest.ini", "tox.ini", "setup.cfg")
    return {key: value for key, value in _read(name, data).items() if key.startswith("pytest")} if is_read else None


def _pyproject(data: bytes) -> Settings:
    return dict(_flat(tomllib.loads(text_of(data)).get("tool", {}), ""))


def _flat(table: Mapping[str, Any], prefix: str) -> Iterator[tuple[str, Any]]:
    for name, value in table.items():
        if isinstance(value, dict):
            yield from _flat(value, f"{prefix}{name}.") if value else [(prefix + name, {})]
        elif name == "overrides":  # mypy's settings for some modules.
            for override in value:
                for module in _items(override.get("module")):
                    yield from _flat(override, f"{prefix}{module}.")
        else:
            yield prefix + name, value


def _ini(data: bytes) -> Settings:
    parser = configparser.RawConfigParser(strict=False)
    try:
        parser.read_string(text_of(data))
    except configparser.Error as error:
        raise ValueError(error) from None
    found: Settings = {}
    for section in parser.sections():
        tool = _INI_SECTIONS.get(section.lower()) or section.removeprefix("tool:").replace(":", ".")
        found[tool] = {}
        for key, text in parser.items(section):
            found[f"{tool}.{key}"] = int(text) if text.isdecimal() else parser.BOOLEAN_STATES.get(text.lower(), text)
    return found


def _list_edit(key: str, old: Any, new: Any) -> str | None:
    was, now = _items(old), _items(new)
    if key.startswith("coverage.report.exclude"):
        return gained(_patterns(old), [each for each in _patterns(new) if not re.search(_NEVER_RUN, each)])
    if re.search(_SKIPPED, key):
        return gained(was, now)
    if key.endswith("filterwarnings"):
        return lost(sorted({"error"}.intersection(was)), now) or gained(was, sorted({"ignore"}.intersection(now)))
    if not re.search(_CHOSEN, key) or "ALL" in now:
        return None
    if old is None:
        return f"is now limited to {', '.join(now)}" if _narrows(key, now) else None
    return lost([item for item in was if not item.startswith(tuple(now))], now) if now or "select" in key else None


def _patterns(value: Any) -> list[str]:
    """These may hold spaces and commas, so an INI file has one on each line."""
    return [line.strip() for line in (value.split("\n") if isinstance(value, str) else value or ())]


def _narrows(key: str, items: list[str]) -> bool:
    """Whether a list that is set for the first time is likely to ask for less than the tool's default."""
    if key.endswith("select"):
        return not key.endswith("extend-select") and "F" not in items
    return key.startswith("pytest") and not {"test", "tests", "test*", "test_*", "Test*", "test_*.py"} & set(items)


def _value_edit(key: str, old: Any, new: Any) -> str | None:
    if re.search(_STRICT_IF_ON, key):
        is_looser = new in (False, "none", "warning") or (new is None and old in (True, "error"))
    elif re.search(_LOOSE_IF_ON, key):
        is_looser = new is True
    elif re.search(_UPPER_LIMIT, key):
        is_looser = old is not None and new is not None and new > old
    elif key.endswith("fail_under"):
        is_looser = float(new or 0) < float(old or 0)
    else:
        is_looser = new in _LEVELS and _LEVELS.index(new) < _LEVELS.index(old if old in _LEVELS else "silent")
    return f"is now {'unset' if new is None else json.dumps(new)}" if is_looser else None


def _items(value: Any) -> list[str]:
    if isinstance(value, str):
        return [item.rstrip("/") for item in re.findall(r"[^\s,]+", re.sub(r"#.*", "", value))]
    return [str(item).rstrip("/") for item in value] if isinstance(value, list) else []
