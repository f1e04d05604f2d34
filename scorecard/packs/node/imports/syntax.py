"""The specifiers in a JavaScript or TypeScript file. A pattern finds candidates; the grammar confirms a suspect."""

import os
import re
from collections.abc import Iterator
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from scorecard.syntax import treesitter

if TYPE_CHECKING:
    from tree_sitter import Node

_GAP = rb"(?:\s|/\*(?:[^*]|\*(?!/)){0,400}+\*/|//[^\n]{0,400}+\n)*+"
_QUOTED = rb"""(?P<quote>['"`])(?P<name>[^'"`\n\\]{1,300})(?P=quote)"""
_CALL = rb"%b\(%b" % (_GAP, _GAP)


def _before_a_string(word: bytes, after: bytes) -> re.Pattern[bytes]:
    return re.compile(rb"%b(?<![\w$]%b)(?=%b%b)" % (word, word, after, _QUOTED))


_CANDIDATES = [
    _before_a_string(b"from", _GAP),
    _before_a_string(b"import", rb"%b(?:\(%b)?" % (_GAP, _GAP)),
    _before_a_string(b"require", rb"(?:\.resolve)?" + _CALL),
]
_LOADED_BY_A_TOOL = re.compile(rb"(?:Actual|[mM]ock|resolve)%b%b" % (_CALL, _QUOTED))
_SCRIPT = re.compile(rb"""<!--(?:.*?-->|.*)|<script\b((?:"[^"]*"|'[^']*'|[^<>"'])*+)>(?:(.*?)</script\s*>|.*)""", re.S)
_FRONT_MATTER = re.compile(rb"\A\s*---(.*?)^---", re.S | re.M)
_BUNDLE, _BUNDLE_LINE = 500_000, 500  # Bytes in all, and in the average line
_FUNCTIONS = {"function_declaration", "function_expression", "arrow_function", "method_definition"}
_VALUES = {"identifier", "shorthand_property_identifier"}
COMPONENTS = (".vue", ".svelte", ".astro")


class Candidate(NamedTuple):
    name: str
    keyword: int  # Offsets.
    quote: int


def mentioned_modules(data: bytes) -> set[str]:
    """Every specifier that the text may import, mock or resolve, even in a comment."""
    patterns = (*_CANDIDATES, _LOADED_BY_A_TOOL)
    return {os.fsdecode(found["name"]) for pattern in patterns for found in pattern.finditer(data)}


def _scripts(data: bytes) -> bytes:
    """A component's code, on its own lines, without the markup."""
    spans = [found.span(1) for found in _FRONT_MATTER.finditer(data)]
    closed = data.rfind(b"-->") + 1  # A `<!--` after this is in a string, and hides nothing.
    markup = data[:closed] + data[closed:].replace(b"<!--", b"    ")
    spans += [found.span(2) for found in _SCRIPT.finditer(markup) if found[2] and b"importmap" not in found[1]]
    kept: list[bytes] = []
    at = 0
    for start, end in spans:
        if start >= at:
            kept += (b";" + b"\n" * data.count(b"\n", at, start), data[start:end])
            at = end
    return b"".join(kept)


def _unminified(data: bytes) -> bytes:
    """A bundle with its long lines blanked: what they still load are its libraries' optional parts."""
    if len(data) <= _BUNDLE or len(data) <= _BUNDLE_LINE * data.count(b"\n"):
        return data
    return b"\n".join(b";" * len(line) if len(line) > _BUNDLE_LINE else line for line in data.split(b"\n"))


class ScriptFile:
    def __init__(self, path: str, text: str) -> None:
        self.path = path
        self.data = _scripts(text.encode()) if path.endswith(COMPONENTS) else text.encode()

    def candidates(self) -> Iterator[Candidate]:
        """In the file's order."""
        data = _unminified(self.data)
        matches = [found for pattern in _CANDIDATES for found in pattern.finditer(data)]
        for found in sorted(matches, key=re.Match.start):
            if b"${" not in found["name"]:
                yield Candidate(found["name"].decode(), found.start(), found.start("quote"))

    def line(self, candidate: Candidate) -> int:
        return self.data.count(b"\n", 0, candidate.quote) + 1

    @cached_property
    def _root(self) -> "Node":
        if self.path.endswith((".ts", ".mts", ".cts", *COMPONENTS)):
            return treesitter.parse("typescript", self.data, self.path)
        root = None if self.path.endswith(".tsx") else treesitter.parse("javascript", self.data, self.path)
        # Flow's annotations are close enough to TypeScript's.
        return root if root and not root.has_error else treesitter.parse("tsx", self.data, self.path)

    def _at(self, offset: int) -> "Node":
        return self._root.descendant_for_byte_range(offset, offset + 1) or self._root

    def needs(self, candidate: Candidate) -> bool:
        """Whether it is an import, not prose or data, and one that the code cannot do without."""
        keyword, string = self._at(candidate.keyword), self._at(candidate.quote).parent
        if not string or string.type not in ("string", "template_string") or string.start_byte != candidate.quote:
            return False
        if keyword.type not in ("from", "import", "require", "identifier") or keyword.start_byte != candidate.keyword:
            return False
        if keyword.text == b"from":
            return string.type == "string"
        if string.parent and string.parent.type in ("binary_expression", "member_expression", "ternary_expression"):
            return False  # The name is computed.
        return not _optional(string) and not (keyword.text == b"require" and _own_require(keyword))

    def types_only(self, candidate: Candidate) -> bool:
        """Whether the import may vanish when compiled, as TypeScript's of types do with or without `type`."""
        start = max(self.data.rfind(word, 0, candidate.quote) for word in (b"import", b"export"))
        statement = self.data[start : candidate.quote]
        if self.path.endswith((".d.ts", ".d.mts", ".d.cts")) or re.match(rb"\w+\s+type\b", statement):
            return True
        if not self.path.endswith((".ts", ".tsx", ".mts", ".cts", *COMPONENTS)):
            return False
        if self.data.startswith(b"require", candidate.keyword):
            return False
        if self.data.startswith(b"import", candidate.keyword):
            return any(node.type.startswith("type_") for node in treesitter.outwards(self._at(candidate.quote)))
        names = set(re.findall(rb"([\w$]+)\s*(?=[,}]|from\b)", statement))
        return not any(self._is_value(name, start, candidate.quote) for name in names)

    def _is_value(self, name: bytes, start: int, end: int) -> bool:
        for use in re.finditer(rb"(?<![\w$])%b(?![\w$])" % re.escape(name), self.data):
            node = self._at(use.start())
            in_type = node.parent and node.parent.type in ("nested_type_identifier", "type_query", "export_specifier")
            if node.type in _VALUES and not in_type and not start <= use.start() < end:
                return True
        return False


def _optional(string: "Node") -> bool:
    """Whether a failure to load is caught."""
    for node in treesitter.outwards(string):
        parent = node.parent
        if node.type in _FUNCTIONS or not parent:
            break
        if parent.type == "try_statement" and node.type == "statement_block":
            if parent.child_by_field_name("handler"):
                return True
        elif parent.type == "member_expression" and (parent.text or b"").endswith(b".catch"):
            return True
    return False


def _own_require(keyword: "Node") -> bool:
    """Whether `require` is a parameter, as it is in bundles and AMD modules."""
    lists = (node.child_by_field_name("parameters") for node in treesitter.outwards(keyword) if node.type in _FUNCTIONS)
    return any(re.search(rb"\brequire\b", each.text or b"") for each in lists if each)
