"""Tolerant readers of the files that are graded. One that cannot be parsed is None, never an error."""

import json
import re
from typing import Any

from scorecard.formats import jsonc

MAX_NESTING = 100

_KEY = re.compile(r"([\w-]+)[ \t]*:(?:[ \t]+(.*)|(\S.*))?$")
_FRONTMATTER = re.compile(r"---[ \t]*\n(.*?)^---[ \t]*$\n?", re.S | re.M)
_CODE = re.compile(r"^[ \t]*+(?!#|//|;|---[ \t]*$)\S", re.M)
_HTML_COMMENT = re.compile(r"<!--.*?(?:-->|\Z)", re.S)
_PLACEHOLDER = re.compile(
    r"\W*+(?:(?:todo|tbd|fixme|wip)(?:[:.!-].*| later)?|lorem ipsum.*|placeholder|stub|coming soon|x+)?\W*", re.I
)


def items(value: Any) -> list[Any]:
    """A list as it is, nothing as an empty list, and anything else as a list of one."""
    return value if isinstance(value, list) else [] if value is None else [value]


def strings(value: Any) -> list[str]:
    return [item for item in items(value) if isinstance(item, str)]


def json_of(text: str | None, *, comments: bool = False) -> Any:
    if comments and text:
        text = jsonc.as_json(text)
    try:
        return json.loads(text or "")
    except (ValueError, RecursionError):
        return None


def toml_of(text: str | None) -> dict[str, Any] | None:
    import tomllib

    try:
        return tomllib.loads(text or "")
    except (ValueError, RecursionError):
        return None


def yaml_of(text: str | None) -> Any:
    """YAML as plain strings, lists and dicts.

    Built from events: that is faster than `safe_load`, accepts GitLab's `!reference` tags, and lets deep nesting
    be refused before it overflows the C stack.
    """
    import yaml

    anchors: dict[str | None, Any] = {}
    open_: list[list[Any]] = [[]]
    names: list[str | None] = []
    try:
        for event in yaml.parse(text or "", getattr(yaml, "CBaseLoader", yaml.BaseLoader)):
            if isinstance(event, yaml.ScalarEvent):
                anchors[event.anchor] = event.value
                open_[-1].append(event.value)
            elif isinstance(event, yaml.AliasEvent):
                open_[-1].append(anchors.get(event.anchor))
            elif isinstance(event, yaml.CollectionStartEvent):
                open_.append([])
                names.append(event.anchor)
                if len(open_) > MAX_NESTING:
                    return None
            elif isinstance(event, yaml.CollectionEndEvent):
                flat = open_.pop()
                value = anchors[names.pop()] = _pairs(flat) if isinstance(event, yaml.MappingEndEvent) else flat
                open_[-1].append(value)
    except (yaml.YAMLError, UnicodeError):
        return None
    return open_[0][-1] if open_[0] else None  # GitLab puts an optional header document first.


def _pairs(flat: list[Any]) -> dict[str, Any]:
    return {key: value for key, value in zip(flat[::2], flat[1::2], strict=True) if isinstance(key, str)}


def frontmatter(text: str) -> tuple[dict[str, str], str]:
    """The top-level keys and the body. A block list becomes `a, b`.

    Not a YAML parser: agents accept `globs: **/*.ts` and `description: Use when: x`, which YAML does not.
    """
    match = _FRONTMATTER.match(text)
    if not match:
        return {}, text
    raw: dict[str, list[str]] = {}
    lines: list[str] = []
    for line in match[1].split("\n"):
        if key := _KEY.match(line):
            lines = raw[key[1]] = [(key[2] or key[3] or "").strip()]
        elif line.strip() and not line.startswith("#"):
            lines.append(line.strip())
    return {key: _value(lines) for key, lines in raw.items()}, text[match.end() :]


def _value(lines: list[str]) -> str:
    first, *rest = lines
    if re.fullmatch(r"[|>][+\d-]{0,2}(?:\s+#.*)?", first):
        return " ".join(rest)
    if not first and rest and rest[0].startswith("- "):
        return ", ".join(_scalar(line[1:].strip()) for line in rest if line.startswith("- "))
    value = _scalar(" ".join(lines).strip())
    return "" if value in ("null", "~") or re.fullmatch(r"\[\s*\]", value) else value


def _scalar(text: str) -> str:
    if quoted := re.fullmatch(r"""(["'])(.*)\1(?:\s+#.*)?""", text):
        return quoted[2].strip()
    return re.split(r"(?:^|\s)#(?:\s|$)", text, maxsplit=1)[0].strip()


def is_blank(text: str) -> bool:
    """Whether a config or source file has nothing but comments."""
    return not _CODE.search(text)


def uncommented(markdown: str) -> str:
    """Blank out HTML comments, keeping the line numbers."""
    return _HTML_COMMENT.sub(lambda match: "\n" * match[0].count("\n"), markdown)


def is_filler(line: str) -> bool:
    return bool(_PLACEHOLDER.fullmatch(line))


def says_nothing(markdown: str) -> bool:
    """Whether a Markdown body has only headings, comments and placeholders."""
    return all(line.startswith("#") or is_filler(line) for line in uncommented(markdown).split("\n"))
