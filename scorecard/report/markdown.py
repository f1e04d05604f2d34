"""GitHub-flavoured Markdown, for files, step summaries and pull request comments."""

import re
from collections.abc import Iterator, Sequence
from urllib.parse import quote

from scorecard.base.text import clip, count, split_code, visible
from scorecard.report.document import Bar, Cell, Code, Document, Item, ResultCell, Section

_ICONS = {"good": "✅", "bad": "❌", "warn": "⚠️", "neutral": "⚪"}
_SYNTAX = re.compile(r"[\\`*\[\]|~$]|(?<![^\W_])_|_(?![^\W_])|^[-+#=]")
_NUMBERED = re.compile(r"^\d+(?=[.)](?: |$))")
# GitHub finds mentions, references, addresses and emoji after it has removed escapes. A word joiner stops it.
_LIVE = re.compile(r"@(?=\w)|#(?=\d)|:(?=//|[a-z_+-][\w+-]*:(?!:))|(?<=www)(?=\.)|(?<=GH-)(?=\d)", re.IGNORECASE)


def render(document: Document, *, limit: int | None = None, link: str = "") -> str:
    """At most `limit` bytes: the least urgent findings go first. `link` is the address of the judged commit's files."""
    items = document.by_urgency()
    shown = len(items) if limit is None else min(len(items), limit // 100)
    while True:
        text = "\n\n".join(_blocks(document, items, shown, link)) + "\n"
        if limit is None or len(text.encode()) <= limit:
            return text
        if not shown:
            return cut(text, limit)
        shown = shown * 2 // 3


def cut(text: str, limit: int) -> str:
    """Whole lines of `text`, in at most `limit` bytes."""
    data, note = text.encode(), b"\n\nThe rest did not fit here.\n"
    return text if len(data) <= limit else (data[: limit - len(note)].rpartition(b"\n")[0] + note).decode()


def escape(text: str) -> str:
    """Text on one line that renders as itself, except that `backticks` still mark code."""
    parts = split_code(" ".join(visible(text).split()))
    return "".join(code(part) if number % 2 else _prose(part) for number, part in enumerate(parts))


def code(text: str) -> str:
    text = visible(text).replace("\n", "\\n")
    ticks = _fence(text, 1)
    padding = " " if "`" in text else ""
    return f"{ticks}{padding}{text}{padding}{ticks}" if text else ""


def _prose(text: str) -> str:
    text = _NUMBERED.sub(r"\g<0>\\", _SYNTAX.sub(r"\\\g<0>", text))
    text = _LIVE.sub("\\g<0>\u2060", text)
    return text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")


def _fence(text: str, shortest: int) -> str:
    return "`" * max([shortest, *(len(run) + 1 for run in re.findall("`+", text))])


def _blocks(document: Document, items: Sequence[Item], shown: int, link: str) -> Iterator[str]:
    yield f"## {_ICONS[document.tone]} {escape(document.title)}: {escape(document.headline)}"
    if document.summary:
        yield escape(document.summary)
    if document.facts:
        yield " · ".join(f"{escape(name)} {code(value)}" for name, value in document.facts)
    for section in document.sections:
        yield from _section(section)
    yield from _findings(items[:shown], link and link + quote(document.prefix, errors="surrogateescape"))
    if shown < len(items):
        yield f"{count(len(items) - shown, 'more finding')} did not fit here. The JSON and HTML reports have them all."
    for section in document.appendix:
        yield from _section(section)


def _section(section: Section) -> Iterator[str]:
    body = [escape(section.text)] if section.text else []
    if section.rows:
        rows = [[_cell(cell) for cell in row] for row in (section.columns, *section.rows)]
        rows.insert(1, ["---"] * len(section.columns))
        # Inside a table a bare pipe ends the cell, even in code.
        body.append("\n".join("| " + " | ".join(re.sub(r"(?<!\\)\|", r"\\|", c) for c in row) + " |" for row in rows))
    if section.bullets:
        body.append("\n".join(f"- {_cell(bullet)}" for bullet in section.bullets))
    yield from _titled(section.title, body, section.folded)


def _titled(title: str, body: list[str], folded: bool) -> list[str]:
    if not folded:
        return [f"### {escape(title)}", *body]
    plain = " ".join(visible(title).split()).replace("&", "&amp;").replace("<", "&lt;")
    return ["<details><summary>" + _LIVE.sub("\\g<0>\u2060", plain) + "</summary>", *body, "</details>"]


def _cell(cell: Cell) -> str:
    if isinstance(cell, Code):
        return code(cell.text)
    if isinstance(cell, ResultCell):
        return f"{_ICONS[cell.tone]} {escape(cell.text)}"
    return escape(cell.text if isinstance(cell, Bar) else cell)


def _findings(items: Sequence[Item], link: str) -> Iterator[str]:
    blocking = [item for item in items if item.blocking]
    existing = [item for item in items if not item.blocking and item.status == "existing"]
    others = [item for item in items if not item.blocking and item.status != "existing"]
    for title, group, folded in (
        ("Blocking findings", blocking, False),
        ("Other findings" if blocking else "Findings", others, bool(blocking) and len(others) > 5),
        ("Existing findings", existing, True),
    ):
        if group:
            yield from _titled(title, ["\n".join(_item(item, link) for item in group)], folded)


def _item(item: Item, link: str) -> str:
    first, _, rest = item.message.strip().partition("\n")
    head = [_place(item, link), code(item.symbol), f"**{escape(item.rule)}**"]
    lines = [f"- {' · '.join(filter(None, head))}\\", f"  {escape(clip(first, 1000) or item.rule)}"]
    if item.fix and item.status != "existing":
        lines[-1] += "\\"
        lines.append(f"  {escape('→ ' + item.fix)}")
    if rest.strip():
        detail = visible(clip(re.sub(r"^\s*\n", "", rest), 2000))
        fence = _fence(detail, 3)
        lines += [f"  {line}" for line in (f"{fence}text", *detail.split("\n"), fence)]
    return "\n".join(lines)


def _place(item: Item, link: str) -> str:
    if item.path == ".":
        return ""
    if not link:
        return code(item.place)
    line = f"#L{item.line}" if item.line else ""
    return f"[{code(item.place)}]({link}{quote(item.path, errors='surrogateescape')}{line})"
