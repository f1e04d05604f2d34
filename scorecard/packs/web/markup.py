"""Whether pages are well formed."""

from collections.abc import Iterator

from turbohtml import Element, SourceSpan, Token, TokenType

from scorecard.base.model import Finding, Outcome
from scorecard.checks.a11y.tree import UNKNOWN
from scorecard.job import Job
from scorecard.packs.web.page import Page, attribute, line_of, pages

_VOID = frozenset(
    "area base basefont bgsound br col embed frame hr img input keygen link meta param source track wbr".split()
)
_OPTIONAL_END = frozenset(
    "html head body p li dt dd option optgroup rb rt rtc rp caption colgroup thead tbody tfoot tr td th".split()
)


def check(job: Job) -> Outcome:
    return Outcome(tuple(finding for page in pages(job) for finding in findings(page)))


def findings(page: Page) -> list[Finding]:
    found = [*_head(page), *_errors(page)]
    nesting = list(_Nesting(page).findings())
    found += nesting or _repairs(page)  # After one bad tag, the parser's repairs are its consequences.
    # Each branch of a template may hold half of a pair, so only its output can be judged for certain.
    return [finding._replace(advisory=True) for finding in found] if page.has_logic else found


def _head(page: Page) -> Iterator[Finding]:
    if not page.is_whole:
        return
    if not page.tokens or page.tokens[0].type is not TokenType.DOCTYPE:
        yield Finding("html.doctype", page.path, "The page does not start with a doctype", 1)
    metas = (each for each in page.elements if each.tag == "meta" and (attribute(each, "content") or "").strip())
    names = {(attribute(meta, "name") or "").strip().lower() for meta in metas}
    if "viewport" not in names and not page.takes_in_head:
        head = next(each for each in page.elements if each.tag == "head")
        yield Finding("html.viewport", page.path, "The page has no viewport meta with content", line_of(head))


def _errors(page: Page) -> Iterator[Finding]:
    computed = {number for number, line in enumerate(page.text.split("\n"), 1) if UNKNOWN in line}
    for error in page.document.errors:
        if error.line in computed and error.code == "duplicate-attribute":
            continue
        message = f"Parse error: {error.code.replace('-', ' ')}"
        evidence = {"code": error.code}
        yield Finding("html.parse", page.path, message, error.line, error.col + 1, evidence=evidence, key=error.code)


def _at(page: Page, rule: str, token: Token, message: str) -> Finding:
    return Finding(rule, page.path, message, token.line, token.col + 1, key=token.tag or "")


class _Nesting:
    """Pairs tags as their author wrote them, before the parser's repairs."""

    def __init__(self, page: Page) -> None:
        self._page = page
        self._open: list[Token] = []
        self._depths: dict[str | None, list[int]] = {}
        self._passed: dict[str | None, list[tuple[Token, Token]]] = {}  # Still open when an outer element closed.

    def findings(self) -> Iterator[Finding]:
        for token in self._page.tokens:
            if token.type is TokenType.END_TAG:
                yield from self._close(token)
            elif token.type is TokenType.START_TAG and not token.self_closing and token.tag not in _VOID:
                self._depths.setdefault(token.tag, []).append(len(self._open))
                self._open.append(token)
        for token in (*self._open, *(start for pairs in self._passed.values() for start, _ in pairs)):
            if token.tag not in _OPTIONAL_END:
                yield _at(self._page, "html.unclosed", token, f"<{token.tag}> is never closed")

    def _close(self, end: Token) -> Iterator[Finding]:
        if depths := self._depths.get(end.tag):
            for _ in range(len(self._open) - depths[-1]):
                start = self._open.pop()
                self._depths[start.tag].pop()
                if start.tag != end.tag and start.tag not in _OPTIONAL_END:
                    self._passed.setdefault(start.tag, []).append((start, end))
        elif self._passed.get(end.tag):
            _, early = self._passed[end.tag].pop()
            yield _at(self._page, "html.misnested", early, f"</{early.tag}> comes before the </{end.tag}> inside it")
        elif end.tag not in ("html", "head", "body", "tbody", "colgroup"):  # Their start tags are optional.
            yield _at(self._page, "html.misnested", end, f"</{end.tag}> has no start tag")


def _repairs(page: Page) -> Iterator[Finding]:
    """Paired tags that the parser still could not keep where they stand."""
    if not page.is_whole or UNKNOWN in page.text:  # A piece may be a table's rows, and so may an expression.
        return
    yield from _dropped(page)
    yield from _moved(page)


def _dropped(page: Page) -> Iterator[Finding]:
    kept = {(span.start_line, span.start_col) for element in page.elements for span in _spans(element)}
    raw = [span for element in page.elements if element.tag == "noscript" for span in _spans(element)]
    for token in page.tokens[1:]:
        if (token.line, token.col) in kept:
            continue
        if token.type is TokenType.DOCTYPE:
            yield _at(page, "html.parse", token, "A doctype is allowed only at the start")
        elif token.type is TokenType.START_TAG:
            yield _at(page, "html.parse", token, f"<{token.tag}> is not allowed here, and browsers drop it")
            return
        elif not (raw and token.tag == "noscript") and token.tag not in ("html", "body"):
            yield _at(page, "html.misnested", token, f"</{token.tag}> comes after content that ended the element")
            return


def _moved(page: Page) -> Iterator[Finding]:
    for table in (each for each in page.elements if each.tag == "table"):
        before = next((node for node in table.previous_siblings if isinstance(node, Element)), None)
        if before and (before.position or (0, 0)) > (table.position or (0, 0)):
            message = f"<{before.tag}> is in a table but in no cell, and browsers move it out"
            yield Finding("html.parse", page.path, message, line_of(before), key=before.tag)


def _spans(element: Element) -> list[SourceSpan]:
    place = element.source_location
    return [span for span in (place.start_tag, place.end_tag) if span] if place else []
