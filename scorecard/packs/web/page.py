"""An HTML file, parsed as a browser parses it."""

import re
from collections.abc import Iterator
from functools import cached_property

import turbohtml
from turbohtml import Element, TokenType

from scorecard.base.errors import ScError
from scorecard.base.files import text_of
from scorecard.checks.a11y.tree import UNKNOWN
from scorecard.job import Job

SUFFIXES = (".html", ".htm")

_STATEMENT = UNKNOWN + "\ue001"
_MAX_BYTES = 32 << 20
_FRONT_MATTER = re.compile(r"\A---[ \t]*\n.*?^---[ \t]*$", re.DOTALL | re.MULTILINE)
_PAIRS = ((r"\{%", r"%\}"), (r"\{#\s", r"#\}"), ("<%", "%>"), (r"<\?(?:php|=)", r"\?>"))
_CODE = "|".join(f"{start}(?:(?!{start}|{end}).){{0,2000}}+{end}" for start, end in _PAIRS)
# Its braces pair up: else a `{{` in the text would hide all markup up to the `}}` of a style or a script.
_EXPRESSION = r"\{\{(?:[^{}]|\{(?:[^{}]|\{[^{}]{0,500}+\}){0,500}+\}){0,2000}+\}\}"
_TEMPLATE = re.compile(f"{_EXPRESSION}|{_CODE}", re.DOTALL)
_LOGIC = re.compile(r"\{[%#]|<%|<\?php|\{\{\{|\{\{-?\s*(?:[#>]|(?:if|range|define|block|partial|template)\b)")
_PARTS = re.compile(r"(?:^|/)(?:_|(?:partials?|includes?|components?|fragments?|snippets?|templates?|views?)/)")


class Page:
    def __init__(self, path: str, data: bytes) -> None:
        self.path = path
        # As a browser reads it, UTF-16 needs its mark. Any other encoding leaves markup as it is in UTF-8.
        text = data.decode("utf-16", "replace") if data[:2] in (b"\xff\xfe", b"\xfe\xff") else text_of(data)
        text = text.replace("\r\n", "\n").replace("\r", "\n")
        body = _FRONT_MATTER.sub(lambda found: re.sub(".", " ", found[0]), text)
        self._has_layout = body != text
        may_have_logic = any(map(_LOGIC.match, _TEMPLATE.findall(body)))
        self.text = _TEMPLATE.sub(_masked, body)
        self.document = turbohtml.parse(self.text, source_locations=True, allow_declarative_shadow_roots=False)
        self.has_logic = may_have_logic and self._has_statement()

    def _has_statement(self) -> bool:
        """A page may only show template code, or hold it for a script."""
        quoted = self.document.select("script, pre, textarea, code:not(pre code)")
        return self.text.count(_STATEMENT) > sum(element.text.count(_STATEMENT) for element in quoted)

    @property
    def takes_in_head(self) -> bool:
        """Whether a template statement before the body may add what the head lacks."""
        return self.has_logic and _STATEMENT in re.split("(?i)<body", self.text, maxsplit=1)[0]

    @cached_property
    def tokens(self) -> list[turbohtml.Token]:
        wanted = (TokenType.START_TAG, TokenType.END_TAG, TokenType.DOCTYPE)
        return [token for token in turbohtml.tokenize(self.text, capture_attributes=False) if token.type in wanted]

    @cached_property
    def elements(self) -> list[Element]:
        return [node for node in self.document.descendants if isinstance(node, Element)]

    @cached_property
    def is_whole(self) -> bool:
        """False for a piece that a template or a script puts in a page, and for a text file named .html."""
        if any(token.type is TokenType.DOCTYPE or token.tag in ("html", "body") for token in self.tokens):
            return True
        is_piece = self._has_layout or self.has_logic or _PARTS.search(self.path) is not None
        return not is_piece and (bool(self.tokens) or self.path.rpartition("/")[2].startswith("index."))


def _masked(found: re.Match[str]) -> str:
    """Lines and columns stay where they were."""
    is_statement = _LOGIC.match(found[0]) and not found[0].startswith("<%=")
    return _STATEMENT + re.sub(".", " ", found[0][2:]) if is_statement else re.sub(".", UNKNOWN, found[0])


def pages(job: Job, *, everything: bool = False) -> Iterator[Page]:
    for path in job.sources(SUFFIXES, everything=everything):
        data = job.tree.read(path)
        if len(data) > _MAX_BYTES:
            raise ScError(f"{path} is larger than {_MAX_BYTES >> 20} MiB", "Add it to scope.exclude.", file=path)
        yield Page(path, data)


def attribute(element: Element, name: str) -> str | None:
    value = element.attrs.get(name)
    return " ".join(value) if isinstance(value, list) else value


def line_of(element: Element, name: str = "") -> int:
    """The line of an attribute, or of the tag. An element that the parser implied is on the first line."""
    place = element.source_location
    return place.attrs[name].start_line if place and name in place.attrs else element.source_line or 1
