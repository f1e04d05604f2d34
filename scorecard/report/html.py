"""One self-contained HTML page."""

from html import escape

from scorecard.report import markdown
from scorecard.report.document import Document


def render(document: Document) -> str:
    return f'<!doctype html><meta charset="utf-8"><title>{escape(document.title)}</title><pre>{escape(markdown.render(document))}</pre>\n'
