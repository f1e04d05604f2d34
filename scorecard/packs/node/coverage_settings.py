"""What a package's settings for Jest, Vitest, c8 or nyc say of coverage: which files count, and its floor.

Settings in code are read as text, and not run. Only plain lists and numbers are understood.
"""

import re
from contextlib import suppress

from scorecard.base.files import text_of
from scorecard.base.paths import with_each_choice
from scorecard.job import Job
from scorecard.job.pack import CoverageSettings
from scorecard.job.scope import matcher

_FILES = re.compile(r"(?:jest|vitest|vite)\.config\.\w+|package\.json|\.(?:c8|nyc)rc(?:\.json)?")
_STRING = r"""'(?:[^'\\\n]|\\.)*'|"(?:[^"\\\n]|\\.)*"|`[^`]*`"""
_COMMENT = re.compile(rf"({_STRING})|//[^\n]*|/\*.*?\*/", re.DOTALL)
_BRACKET = re.compile(rf"{_STRING}|([{{\[])|([}}\]])")


def read(job: Job) -> CoverageSettings:
    names = [
        name for path in job.tree if path.startswith(job.prefix) if _FILES.fullmatch(name := path[len(job.prefix) :])
    ]
    texts = {name: _COMMENT.sub(r"\1", text_of(job.tree.get(job.prefix + name) or b"")) for name in sorted(names)}
    everything = "\n".join(texts.values())
    own_files = (text for name, text in texts.items() if name.startswith("."))
    section = next(own_files, "") or _value(everything, "coverage|c8|nyc")
    listed = _value(everything, "collectCoverageFrom") or _value(section, "include")
    globs = [
        *(_strings(listed) if _is_plain(listed) else ()),
        *(f"!{each}" for each in _strings(_value(section, "exclude"))),
    ]
    patterns = [option.replace("<rootDir>/", "") for glob in globs for option in with_each_choice(_plain_glob(glob))]
    is_listed = any(not pattern.startswith("!") for pattern in patterns)
    is_matched = matcher(patterns if is_listed else ["**", *patterns], job.prefix)
    ignored = _strings(_value(everything, "coveragePathIgnorePatterns"))
    name, floor = _floor(everything, section)
    return CoverageSettings(
        measures=lambda path: is_matched(path) and not _is_ignored(ignored, f"/{path.removeprefix(job.prefix)}"),
        floor=floor if _is_plain(listed) else None,
        floor_name=name,
        counts_unloaded=is_listed,
    )


def _value(text: str, key: str) -> str:
    """The first object or list under a key, with its brackets."""
    start = re.search(rf"""(?<![\w.-])["']?(?:{key})["']?\s*:\s*(?=[{{\[])""", text)
    depth = 0
    for match in _BRACKET.finditer(text, start.end()) if start else ():
        depth += bool(match[1]) - bool(match[2])
        if start and not depth:
            return text[start.end() : match.end()]
    return ""


def _strings(text: str) -> list[str]:
    return [each[1:-1].replace("\\\\", "\\") for each in re.findall(_STRING, text) if each[1:-1].strip("!")]


def _is_plain(listed: str) -> bool:
    """Whether a list holds only strings, and those only globs that we can match."""
    return not re.sub(_STRING, "", listed).strip("[], \t\r\n") and not re.search(r"\$\{|\(", _plain_glob(listed))


def _plain_glob(glob: str) -> str:
    """`*.ts?(x)` and `*.(js|ts)` as choices in braces."""
    return re.sub(
        r"([?@]|(?<![*+!]))\(([\w|]+)\)", lambda m: f"{{{m[2].replace('|', ',')}{',' if m[1] == '?' else ''}}}", glob
    )


def _is_ignored(patterns: list[str], path: str) -> bool:
    with suppress(re.error):
        return any(re.search(pattern.replace("<rootDir>", "^"), path) for pattern in patterns)
    return False


def _floor(everything: str, section: str) -> tuple[str, float | None]:
    """The higher of those for statements and lines. Branches, functions and single files are not measured."""
    tables = {
        "coverageThreshold": _value(_value(everything, "coverageThreshold"), "global"),
        "coverage.thresholds": _value(section, "thresholds"),
        "check-coverage": section if re.search(r"""check-?coverage["']?\s*:\s*true""", section, re.I) else "",
    }
    for name, table in tables.items():
        own = re.sub(r"\{[^{}]*\}", "", table.strip()[1:-1])
        if re.search(r"""\b100["']?\s*:\s*true""", own):
            return name, 100
        if found := re.findall(r"""\b(?:statements|lines)["']?\s*:\s*(\d+(?:\.\d+)?)""", own):
            return name, max(map(float, found)) or None
    return "", None
