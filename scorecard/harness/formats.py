"""Markdown as coding agents read it: frontmatter, comments and placeholder text."""

import re

_KEY = re.compile(r"([\w-]+)[ \t]*:(?:[ \t]+(.*)|(\S.*))?$")
_FRONTMATTER = re.compile(r"---[ \t]*\n(.*?)^---[ \t]*$\n?", re.S | re.M)
_CODE = re.compile(r"^[ \t]*+(?!#|//|;|---[ \t]*$)\S", re.M)
_HTML_COMMENT = re.compile(r"<!--.*?(?:-->|\Z)", re.S)
_PLACEHOLDER = re.compile(
    r"\W*+(?:(?:todo|tbd|fixme|wip)(?:[:.!-].*| later)?|lorem ipsum.*|placeholder|stub|coming soon|x+)?\W*", re.I
)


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
