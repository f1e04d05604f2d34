"""What a package's settings for Jest, Vitest, c8 or nyc say of coverage: which files count, and its floor.

Settings in code are read as text, and not run. Each tool counts lines in its own way, so the tool itself judges the
floor. Our own count stands in only where the tool cannot be run.
"""

import re
from contextlib import suppress

from scorecard.base.paths import above, join, name_of, with_each_choice
from scorecard.job import Job, late
from scorecard.job.building import once
from scorecard.job.pack import CoverageSettings, ToolFloor
from scorecard.job.scope import matcher
from scorecard.packs.node import coverage_options, packages
from scorecard.packs.node.commands import TestCommands
from scorecard.packs.node.coverage_texts import STRING, settings_texts
from scorecard.packs.node.packages import Package
from scorecard.packs.node.scripts import WRAPPERS

_BY_TOOL = ToolFloor(late("scorecard.packs.node.floors:measure"))
_OF_WRAPPER = re.compile(r"\.(?:c8|nyc)rc|nyc\.")
_BRACKET = re.compile(rf"{STRING}|([{{\[])|([}}\]])")
_ON_STATEMENTS = re.compile(r"""["']?\b(?:statements|lines)["']?\s*:\s*(\d+(?:\.\d+)?)""")
_NO_FLOOR = re.compile(
    r"""["']?\b(?:[\w-]+["']?\s*:\s*(?:0(?![\d.])|false)|autoUpdate["']?\s*:\s*true|global["']?\s*:)"""
)
_IS_ENABLED = re.compile(r"""\benabled["']?\s*:\s*true""")


def read(job: Job) -> CoverageSettings:
    """In a workspace, a member's own floor counts beside the one at the top."""
    root = of_package(job, packages.package_at(job, job.prefix))
    members = once(job, members_with_floors)
    if not members:
        return root

    def measures(path: str) -> bool:
        return next((members[folder] for folder in above(path) if folder in members), root).measures(path)

    fails_tests = any(each.fails_tests for each in (root, *members.values()))
    return root._replace(measures=measures, fails_tests=fails_tests, tool_floor=_BY_TOOL)


def members_with_floors(job: Job) -> dict[str, CoverageSettings]:
    """By folder. Only a member that starts its own runner counts: one at the top ignores its members' floors."""
    found = {each.folder: of_package(job, each) for each in packages.members(job, job.prefix)}
    floored = [folder for folder, settings in found.items() if settings.tool_floor]
    testing = {each.folder for each in TestCommands(job).testing} if floored else set()
    return {folder: found[folder] for folder in floored if folder in testing}


def of_package(job: Job, package: Package) -> CoverageSettings:
    starts = coverage_options.starts(job, package)
    named = {
        join(package.folder, name): each.program for each in starts if each.is_in_script for name in each.settings_files
    }
    texts = settings_texts(job, package, named, [each.program for each in starts])
    everything = "\n".join(texts.values())
    own_files = (
        text for path, text in texts.items() if _OF_WRAPPER.match(name_of(path)) or named.get(path) in WRAPPERS
    )
    section = next(own_files, "") or _value(everything, "coverage|c8|nyc")
    listed = _value(everything, "collectCoverageFrom") or _value(section, "include")
    globs = [
        *(_strings(listed) if _is_plain(listed) else ()),
        *(f"!{each}" for each in _strings(_value(section, "exclude"))),
    ]
    patterns = [option.replace("<rootDir>/", "") for glob in globs for option in with_each_choice(_plain_glob(glob))]
    is_listed = any(not pattern.startswith("!") for pattern in patterns)
    is_matched = matcher(patterns if is_listed else ["**", *patterns], package.folder)
    ignored = _strings(_value(everything, "coveragePathIgnorePatterns"))
    name, table = _thresholds(everything, section)
    # Settings may be merged from several files. One too many costs only a run, since the tool is the judge.
    apart = (_thresholds(text, text)[1] for path, text in texts.items() if name_of(path) != "package.json")
    is_by_tool = any(each.has_floor for each in starts) or any(map(_has_floor, (table, *apart)))
    is_in_script = any(each.is_in_script and each.measures for each in starts)
    is_always_on = re.search(r"""collectCoverage["']?\s*:\s*true""", everything) or _IS_ENABLED.search(section)
    return CoverageSettings(
        measures=lambda path: is_matched(path) and not _is_ignored(ignored, f"/{path.removeprefix(package.folder)}"),
        floor=_statement_floor(table) if _is_plain(listed) else None,
        floor_name=name,
        fails_tests=is_by_tool and bool(is_always_on or is_in_script),
        tool_floor=_BY_TOOL if is_by_tool else None,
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
    return [each[1:-1].replace("\\\\", "\\") for each in re.findall(STRING, text) if each[1:-1].strip("!")]


def _is_plain(listed: str) -> bool:
    """Whether a list holds only strings, and those only globs that we can match."""
    return not re.sub(STRING, "", listed).strip("[], \t\r\n") and not re.search(r"\$\{|\(", _plain_glob(listed))


def _plain_glob(glob: str) -> str:
    """`*.ts?(x)` and `*.(js|ts)` as choices in braces."""
    return re.sub(
        r"([?@]|(?<![*+!]))\(([\w|]+)\)", lambda m: f"{{{m[2].replace('|', ',')}{',' if m[1] == '?' else ''}}}", glob
    )


def _is_ignored(patterns: list[str], path: str) -> bool:
    with suppress(re.error):
        return any(re.search(pattern.replace("<rootDir>", "^"), path) for pattern in patterns)
    return False


def _thresholds(everything: str, section: str) -> tuple[str, str]:
    """The name of the setting that holds the floors, and its text. That of a computed one is its key alone."""
    for name, key, text in (
        ("coverageThreshold", "coverageThreshold", everything),
        ("coverage.thresholds", "thresholds", section),
    ):
        if re.search(rf"""\b{key}\b(?!["']?\s*:\s*(?:null|undefined))""", text):
            return name, _value(text, key) or key
    if re.search(r"""(?:check-?coverage|\b100)["']?\s*:\s*true""", section, re.IGNORECASE):
        floors = re.findall(
            r"""\b(?:statements|lines|branches|functions|per-?[fF]ile|100)["']?\s*:\s*[\w.]+""", section
        )
        return "check-coverage", ",".join(floors) or "lines: 90"  # The default of c8 and nyc.
    return "", ""


def _statement_floor(table: str) -> float | None:
    """The higher of the whole project's floors for statements and lines."""
    own = re.sub(r"(?!^)\{[^{}]*\}", "", _value(table, "global") or table)
    if re.search(r"""\b100["']?\s*:\s*true""", own):
        return 100
    return max(map(float, _ON_STATEMENTS.findall(own)), default=0) or None


def _has_floor(table: str) -> bool:
    """A computed table counts as one."""
    return bool(_NO_FLOOR.sub("", table).strip("{}, \t\r\n"))
