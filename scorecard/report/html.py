"""One self-contained HTML page. It loads nothing, and its policy lets no script but its own run."""

import base64
import hashlib
import json
from functools import cache
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup, escape

from scorecard import __version__
from scorecard.base.text import count, duration, split_code, visible
from scorecard.report.document import Bar, Code, Document, Item, ResultCell

_TEMPLATES = Path(__file__).parent / "templates"


def render(document: Document, template: str = "page.html", **extras: Any) -> str:
    """A command with more to show passes a template that extends page.html, and that template's values."""
    items = document.by_urgency()
    script, style = ((_TEMPLATES / name).read_text(encoding="utf-8") for name in ("page.js", "page.css"))
    page = _environment().get_template(template)
    return page.render(
        document=document,
        items=items,
        data=_data(document, items),
        script=Markup(script),
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        style=Markup(style),
        version=__version__,
        **extras,
    )


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=FileSystemLoader(_TEMPLATES),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=lambda value: visible(value) if type(value) is str else value,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters.update(prose=_prose, cell=_cell, counted=count, duration=duration)
    environment.globals.update(Bar=Bar, ResultCell=ResultCell)
    return environment


def _prose(text: str) -> Markup:
    parts = split_code(visible(text))
    return Markup("").join(Markup("<code>%s</code>") % part if n % 2 else escape(part) for n, part in enumerate(parts))


def _cell(cell: Any) -> Markup:
    if isinstance(cell, Code):
        return Markup('<code class="whole">%s</code>') % visible(cell.text)
    if isinstance(cell, ResultCell):
        return Markup('<span class="mark %s">%s</span>') % (cell.tone, visible(cell.text))
    if isinstance(cell, Bar):
        bar = Markup('<span class="bar %s"><i><b style="width:%.1f%%"></b></i><span>%s</span></span>')
        return bar % (cell.tone, 100 * min(max(cell.fraction, 0), 1), visible(cell.text))
    return _prose(cell)


def _data(document: Document, items: list[Item]) -> Markup:
    """The findings, which page.js draws a page at a time."""
    rules = {rule: document.help(rule) for rule in {item.rule for item in items}}
    data = {
        "rules": {visible(rule): [help.summary, help.explanation] for rule, help in sorted(rules.items())},
        "findings": [_finding(item) for item in items],
    }
    # With no "<" the text cannot end its script element.
    return Markup(json.dumps(data, separators=(",", ":")).replace("<", "\\u003c"))


def _finding(item: Item) -> dict[str, Any]:
    finding = {
        "kind": "blocking" if item.blocking else "existing" if item.status == "existing" else "advisory",
        "rule": visible(item.rule),
        "message": visible(item.message.strip()),
        "place": "" if item.path == "." else visible(item.place),
        "line": item.line,
        "symbol": visible(item.symbol),
        "fix": visible(item.fix),
        "facts": [[visible(name), visible(value)] for name, value in item.facts],
        "excerpt": item.excerpt and [item.excerpt[0], [visible(str(line).rstrip("\r\n")) for line in item.excerpt[1]]],
    }
    return {key: value for key, value in finding.items() if value}
