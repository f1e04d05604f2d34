"""When a rule is loaded, and what a guide loads with it."""

import re
from collections.abc import Iterator

from scorecard.base.paths import join
from scorecard.harness.artifacts import Artifact
from scorecard.harness.formats import uncommented

_GLOB_KEYS = {"claude-code": "paths", "cline": "paths", "copilot": "applyTo"}
_EVERYTHING = frozenset({"*", "**", "**/*", "**/**", "**/*.*", "./**", "/**", "./**/*"})
_IMPORT = re.compile(r"(?<!\S)@((?:\.{0,2}/)?[\w.-][\w./-]*\.mdc?)\b")


def is_nested_guide(rule: Artifact) -> bool:
    return rule.shape.rpartition("/")[0].removesuffix("/.claude") == rule.base


def globs(rule: Artifact) -> list[str]:
    """From a list, or from text with commas between the patterns."""
    value = "" if is_nested_guide(rule) else rule.meta.get(_GLOB_KEYS.get(rule.tool, "globs"), "")
    if value.startswith("[") and value.endswith("]"):
        value = value[1:-1]
    patterns = (part.strip().strip("\"'") for part in re.findall(r"(?:\{[^{}]*\}|[^,])+", value))
    return [pattern for pattern in patterns if pattern]


def is_always_on(rule: Artifact) -> bool:
    if is_nested_guide(rule):
        return False
    patterns = globs(rule)
    if re.fullmatch(r"always[_ -]on", rule.meta.get("trigger", ""), re.I) or _EVERYTHING & set(patterns):
        return True
    return not patterns and (rule.tool == "claude-code" or rule.meta.get("alwaysApply", "").lower() == "true")


def prose(text: str) -> Iterator[tuple[int, str, str | None]]:
    """Each line's number, its text, and the language of the code fence that it is in, if it is in one."""
    fence, language = "", None
    for number, line in enumerate(uncommented(text).split("\n"), 1):
        mark = re.match(r"\s*(`{3,}|~{3,})\s*([\w-]*)[^`]*$", line)
        if mark and not fence:
            fence, language = mark[1], mark[2].lower()
        elif mark and mark[1].startswith(fence) and not mark[2]:
            fence, language = "", None
        else:
            yield number, line, language


def imports(line: str) -> list[str]:
    return _IMPORT.findall(re.sub(r"`[^`]*`", "", line)) if "@" in line else []


def with_imports(artifact: Artifact) -> list[str]:
    """Its path, and those that it loads with `@path`, however indirectly."""
    files = artifact.files
    paths = [artifact.path]
    for path in paths:
        text = files.read(path) or ""
        for _, line, language in prose(text) if _IMPORT.search(text) else ():
            named = (join(path.rpartition("/")[0], name) for name in imports(line) if language is None)
            paths += [found for found in dict.fromkeys(named) if found in files and found not in paths]
    return paths
