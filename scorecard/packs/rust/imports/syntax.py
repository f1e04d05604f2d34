"""The names that a Rust file takes from outside, and those that it binds.

This reads tokens, not a syntax tree: much `use` and `mod` text is inside macro calls, which a grammar leaves alone.
"""

import re
from dataclasses import dataclass, field
from functools import cached_property

_NOT_CODE = re.compile(
    r"""//[^\n]*|/\*|r(?<![^\Wbc]r)(\#*)".*?(?:"\1|\Z)|"(?:[^"\\]+|\\.)*+"?|'(?:\\.[^'\n]{0,9}|[^'\\\n])'""", re.S
)
_COMMENT_EDGE = re.compile(r"/\*|\*/")
_BRACKET = re.compile(r"[(\[{]|([)\]}])")
# Code that is only written out, to be compiled in another crate or not at all.
_TEMPLATE = re.compile(r"(?:macro_rules!\s*[\w#]+|quote(?:_spanned)?!|stringify!|diagnostic(?=\())\s*(?=[(\[{])")
_MACRO = re.compile(r"(?:(?<=\w)!\s*|#!?)(?=[(\[{])")
_USE = re.compile(r"use(?<![\w#$]use)\b(?!\s*<)([\w\s:{},*#$]+)(;)?")  # Without its `;` it is something else.
_LONGEST_PATH = 32
_USE_TOKEN = re.compile(r"\$?\w+|[{},*]")
_EXTERN = re.compile(r"extern\s+crate\s+(?:r#)?(\w+)(?:\s+as\s+(?:r#)?(\w+))?")
_ITEM = re.compile(r"(?:mod |struct |enum |union |trait |type |macro_rules! ?)(?:r#)?(\w+)")
_DERIVE = re.compile(r"derive\(([^()]*)\)[^;{}]{0,400}?\b(?:struct|enum) (\w+)")
_MAKE_NO_MODULE = set(
    "Clone Copy Debug Default Eq Hash Ord PartialEq PartialOrd serde Serialize Deserialize thiserror Error "
    "clap Parser Args Subcommand ValueEnum schemars JsonSchema sqlx FromRow".split()
)
# Matched on reversed text, where it starts with a literal and so runs many times faster.
_PATH = re.compile(r"::(?<!<::)(\w++)(?![$#']|\.(?!\.)|\s*::[\w>]|\s*::\s*\n)")


@dataclass
class PathRoots:
    roots: dict[str, int] = field(default_factory=dict)  # The first segment of each path, at its first offset.
    used: set[str] = field(default_factory=set)  # Those that start a `use` or name an `extern crate`.
    bound: set[str] = field(default_factory=set)
    aliases: set[str] = field(default_factory=set)  # From `extern crate a as b`, which serves the whole crate.
    globs: set[tuple[str, ...]] = field(default_factory=set)  # The path of each `use a::b::*`.
    items: frozenset[str] = frozenset()  # Each module, type and macro that is defined, in a macro's body too.
    code: str = ""

    def is_plain(self, root: str) -> bool:
        """Whether the compiler itself must resolve the name. A macro may give a path any meaning."""
        return root in self.used or root in self._outside_macros

    @cached_property
    def _outside_macros(self) -> set[str]:
        return set(re.findall(r"(?<![\w:])(\w++)::", _without(_MACRO, self.code)))

    @cached_property
    def derived(self) -> tuple[str, ...]:
        """The types under a third party's derive, in snake case. Such macros name their modules after the type."""
        derives = _DERIVE.finditer(self.code)
        types = (found[2] for found in derives if set(re.findall(r"\w+", found[1])) - _MAKE_NO_MODULE)
        return tuple(re.sub(r"(?<=[a-z0-9])(?=[A-Z])", "_", name).lower() for name in types)

    def note(self, root: str, offset: int) -> None:
        self.roots[root] = min(offset, self.roots.get(root, offset))


def _closing(edges: re.Pattern[str], text: str, start: int) -> int:
    """The end of the nested comment or brackets that open at `start`."""
    depth = 0
    for edge in edges.finditer(text, start):
        depth += 1 if edge[0] in ("/*", "(", "[", "{") else -1
        if depth == 0:
            return edge.end()
    return len(text)


def _without(pattern: re.Pattern[str], text: str) -> str:
    """The text less each match, with its lines kept."""
    kept: list[str] = []
    at = 0
    while found := pattern.search(text, at):
        end = found.end()
        if pattern is not _NOT_CODE:
            end = _closing(_BRACKET, text, end)
        elif found[0] == "/*":
            end = _closing(_COMMENT_EDGE, text, found.start())
        kept += (text[at : found.start()], " " + "\n" * text.count("\n", found.start(), end))
        at = end
    return "".join(kept) + text[at:]


def _read_use(names: PathRoots, use: re.Match[str]) -> None:
    if not use[2]:
        return
    outer: list[list[str]] = [[]]
    path: list[str] = []
    last = ","
    for token in _USE_TOKEN.finditer(use[1].replace("r#", "  ") + ","):
        word = token[0]
        if word == "{":
            outer.append(path[:1] + path[1:][-_LONGEST_PATH:])
        elif word in ",}":
            # `use anyhow::anyhow` cannot explain its own first segment.
            if last not in ",{}*" and len(path) > 1 and path[-1] != path[0]:
                names.bound.add(path[-1])
            if word == "}" and len(outer) > 1:
                outer.pop()
            path = list(outer[-1])
        elif word == "*":
            names.globs.add(tuple(path) or ("crate",))
        elif word not in ("as", "self") or not path:
            if not path:
                names.note(word, use.start(1) + token.start())
                names.used.add(word)
            path.append(word)
        last = word


def scan(text: str) -> PathRoots:
    """`roots` holds offsets into `code`, whose lines are the file's."""
    code = _without(_NOT_CODE, text)
    written = PathRoots()
    if "macro_rules" in code:  # What a macro binds is in scope wherever it is called.
        for use in _USE.finditer(code):
            _read_use(written, use)
    items = frozenset(_ITEM.findall(code))
    names = PathRoots(bound=written.bound | items, items=items)
    names.code = code = _without(_TEMPLATE, code)
    for use in _USE.finditer(code):
        _read_use(names, use)
    for extern in _EXTERN.finditer(code):
        names.note(extern[1], extern.start())
        names.used.add(extern[1])
        names.aliases.update(filter(None, [extern[2]]))
    for path in _PATH.finditer(_USE.sub(lambda use: " " * len(use[0]) if use[2] else use[0], code)[::-1]):
        names.note(path[1][::-1], len(code) - path.end())
    return names
