"""A JavaScript or TypeScript module as regions: each function's body, each top-level name, and its effects.

A top-level statement that only gives a name a value matters to the code that uses the name. Any other statement is
an *effect*, and matters to every test that loads the module. A function's body is no part of what surrounds it.
"""

import hashlib
import re
from collections import Counter
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, NamedTuple

from scorecard.base.errors import ScError
from scorecard.packs.node.complexity import SYNTAX, function_name, parse
from scorecard.syntax.treesitter import field, text

if TYPE_CHECKING:
    from tree_sitter import Node

COMPUTED = ""
"""In place of a specifier that is not a plain string."""

_TYPES = {
    *("type_annotation", "type_arguments", "type_parameters", "type_predicate_annotation", "asserts_annotation"),
    *("implements_clause", "accessibility_modifier", "interface_declaration", "type_alias_declaration"),
    *("function_signature", "method_signature", "abstract_method_signature", "ambient_declaration", "index_signature"),
}
_CASTS = ("as_expression", "satisfies_expression", "non_null_expression")
_NAMES = {"identifier", "shorthand_property_identifier", "type_identifier"}
_ACTS = {
    *("call_expression", "new_expression", "await_expression", "assignment_expression", "update_expression"),
    *("augmented_assignment_expression", "decorator", "class_static_block", "delete", "using"),
    *("jsx_element", "jsx_self_closing_element"),
}
_HARMLESS_CALL = re.compile(r"Symbol(?:\.for)?|(?:Weak)?(?:Map|Set)|RegExp|Object\.(?:freeze|create)|String\.raw")
_DECLARES = {
    *("function_declaration", "generator_function_declaration", "class_declaration", "abstract_class_declaration"),
    *("enum_declaration", "interface_declaration", "type_alias_declaration", "function_signature"),
}
_VARIABLES = ("lexical_declaration", "variable_declaration")
_HOLDS_STATEMENTS = ("statement_block", "switch_case", "switch_default")
_IS_NO_STEP = {"function_declaration", "generator_function_declaration", "statement_block", "empty_statement", *_TYPES}
_LOADS = re.compile(
    r"import|require(?:\.resolve)?|(?:vi|vitest|jest|(?:t\.)?mock)\.(?:\w*(?:[mM]ock|Actual)\w*|module)|import\.meta\.glob\w*"
    r"|require\.context|createRequire\(.*\)"
)
_TAKES_NO_MODULE = re.compile(r"\.(?:mocked|isMockFunction|\w+AllMocks|\w+Automock)$")
_BUILT_IN = frozenset(
    "Array Error Infinity Map Math NaN Number Object RegExp Set String Symbol TypeError WeakMap WeakSet".split()
)
_IGNORED = re.compile(rb"\b(?:istanbul|c8|v8|node:coverage) ignore (?:next|if)\b")

Position = tuple[int, int]
"""A line from 0, and a column in UTF-16 units, as source maps count."""


class Region(NamedTuple):
    digest: str
    uses: frozenset[str]  # Each `name`, or `name.member`.
    loads: frozenset[str]  # The specifiers that it imports, requires or mocks while it runs.
    line: int
    end_line: int
    outer: str  # For a body: the region that holds its function. Empty for an effect.
    steps: tuple[tuple[Position, Position], ...]  # For a body: the start and end of each statement.
    points: dict[int, int]  # The number of a step, for each line on which one starts.


class Outline(NamedTuple):
    digest: str  # Of all its code.
    effects: Region
    has_effects: bool
    names: dict[str, Region]
    bodies: dict[str, Region]  # Outer before inner. Each name ends in `()`, or in that and a number.
    imports: dict[str, tuple[str, str]]  # By local name: the specifier, and the exported name or "*".
    exports: dict[str, tuple[str, str]]  # By exported name: the same, or "" and the local name.
    stars: tuple[str, ...]  # The specifiers of `export *`.
    specifiers: tuple[tuple[str, bool], ...]  # In order, each with whether a compiler keeps the import.
    variables: frozenset[str]  # The environment variables that it may read.


def build(plain: Any) -> Outline | None:
    if plain is None:
        return None
    found = Outline(*plain)
    names, bodies = ({name: Region(*each) for name, each in listed.items()} for listed in (found.names, found.bodies))
    return found._replace(effects=Region(*found.effects), names=names, bodies=bodies)


def read(path: str, data: bytes, *, typed: bool) -> tuple[Any, ...] | None:
    """An outline as plain data, or None for what does not parse. Types are left out unless `typed`."""
    try:
        root = parse(path, data)[1]
        return None if root.has_error else _Reader(data, typed).outline(root)
    except (ScError, RecursionError):
        return None


def variables_in(data: bytes) -> frozenset[str]:
    words = re.findall(rb"\b[A-Z][A-Z\d_]+\b|(?<=\benv\.)\w+", data) if re.search(rb"\benv\b", data) else ()
    return frozenset(map(bytes.decode, words))


def _digest(tokens: list[bytes]) -> str:
    return hashlib.blake2b(b"\0".join(tokens), digest_size=8).hexdigest()


def _string(node: "Node | None") -> str:
    is_plain = node is not None and node.type in ("string", "template_string") and "${" not in text(node)
    return text(node)[1:-1] if is_plain else COMPUTED


def _bare(node: "Node | None") -> str:
    """An imported or exported name, which may be written as a string."""
    return text(node).strip("\"'")


class _Part:
    """A region while it is read."""

    def __init__(self, name: str, node: "Node", outer: "_Part | None" = None) -> None:
        self.name, self.outer = name, outer
        self.lines = node.start_point.row + 1, node.end_point.row + 1
        self.tokens: list[bytes] = []
        self.uses: set[str] = set()
        self.loads: set[str] = set()
        self.steps: list[tuple[Position, Position]] = []
        self.acts = False

    def absorb(self, other: "_Part") -> None:
        self.tokens += other.tokens
        self.uses |= other.uses
        self.loads |= other.loads


class _Reader:
    def __init__(self, data: bytes, typed: bool) -> None:
        self._data, self._typed = data, typed
        self._lines = None if data.isascii() else data.split(b"\n")
        self._names: dict[str, _Part] = {}
        self._bodies: list[_Part] = []
        self._counts: Counter[str] = Counter()
        self._imports: dict[str, tuple[str, str]] = {}
        self._exports: dict[str, tuple[str, str]] = {}
        self._stars: list[str] = []
        self._specifiers: list[tuple[str, list[str]]] = []
        self._points: dict[int, tuple[_Part, int]] = {}  # By line.
        self._order: list[bytes] = []
        self._effect_count = 0
        self._is_ignored = False
        self._depth = 0  # Of functions.
        self._reads: list[str] = []  # The names that are read while the module loads.

    def outline(self, root: "Node") -> tuple[Any, ...]:
        self._effects = _Part("", root)
        for statement in self._without_comments(root):
            self._statement(statement)
        reads = self._outer_reads()
        self._effects.uses.update(reads)
        self._effects.tokens += map(str.encode, reads)
        parts = [self._effects, *self._names.values(), *self._bodies]
        used = {use.partition(".")[0] for part in parts for use in part.uses}
        used.update(local for source, local in self._exports.values() if not source)
        points: dict[str, dict[int, int]] = {}
        for line, (part, step) in self._points.items():
            points.setdefault(part.name, {})[line] = step
        regions = {part.name: self._region(part, points.get(part.name, {})) for part in parts}
        linking = repr((self._imports, self._exports, self._stars, self._specifiers)).encode()
        return (
            _digest([linking, *self._order, *(region[0].encode() for region in regions.values())]),
            regions[""],
            self._effect_count > 0 or bool(reads),
            {name: regions[name] for name in self._names},
            {part.name: regions[part.name] for part in self._bodies},
            self._imports,
            self._exports,
            tuple(self._stars),
            tuple((source, not names or not used.isdisjoint(names)) for source, names in self._specifiers),
            variables_in(self._data),
        )

    def _outer_reads(self) -> list[str]:
        """Reading an import or a global at load is an effect: a mock, a cycle or the order of imports can break it."""
        roots = {use: use.partition(".")[0] for use in self._reads}
        own = self._names.keys() | (_BUILT_IN - self._imports.keys())
        return sorted(use for use, root in roots.items() if root not in own)

    def _region(self, part: _Part, points: dict[int, int]) -> tuple[Any, ...]:
        # A new top-level name takes the place of a global one.
        own = sorted(
            root for use in part.uses if (root := use.partition(".")[0]) in self._names or root in self._imports
        )
        digest = _digest([*part.tokens, *map(str.encode, own)])
        outer = part.outer.name if part.outer else ""
        return digest, frozenset(part.uses), frozenset(part.loads), *part.lines, outer, tuple(part.steps), points

    def _without_comments(self, node: "Node") -> Iterator["Node"]:
        """The node's children. One that a comment hides from coverage gets no points."""
        was_ignored, hides = self._is_ignored, False
        for child in node.children:
            if child.type == "comment":
                hides = hides or _IGNORED.search(child.text or b"") is not None
                if re.search(rb"@(?:jsx|vite|jest|ts-(?:ignore|expect|nocheck))", child.text or b""):
                    yield child  # It is an order to a tool.
            else:
                self._is_ignored, hides = was_ignored or hides, False
                yield child
        self._is_ignored = was_ignored

    def _statement(self, node: "Node") -> None:
        if node.type == "import_statement" and node.child_by_field_name("source"):
            self._import(node)
        elif node.type == "export_statement":
            self._export(node)
        elif node.type == "comment" and b"@ts-" in (node.text or b""):
            self._order += [node.text or b""] if self._typed else []
        elif node.type not in ("empty_statement", "hash_bang_line"):
            self._declare(node)

    def _is_erased(self, node: "Node") -> bool:
        return any(child.type == "type" for child in node.children)

    def _import(self, node: "Node") -> None:
        source = _string(node.child_by_field_name("source"))
        clauses = (each for each in node.children if each.type == "import_clause")
        names = {local: name for clause in clauses for local, name in self._imported(clause)}
        if self._typed or not self._is_erased(node):
            self._imports |= {local: (source, name) for local, name in names.items()}
        if not self._is_erased(node):
            self._specifiers.append((source, list(names)))
            self._order += [each.text or b"" for each in node.children if each.type == "import_attribute"]

    def _imported(self, clause: "Node") -> Iterator[tuple[str, str]]:
        """Each local name, with the exported one."""
        for each in clause.named_children:
            if each.type == "identifier":
                yield text(each), "default"
            elif each.type == "namespace_import":
                yield text(each.named_children[-1]), "*"
            elif each.type == "named_imports":
                yield from self._imported(each)
            elif each.type == "import_specifier" and (self._typed or not self._is_erased(each)):
                yield field(each, "alias") or field(each), _bare(each.child_by_field_name("name"))

    def _export(self, node: "Node") -> None:
        kinds = [child.type for child in node.children]
        declaration, value = node.child_by_field_name("declaration"), node.child_by_field_name("value")
        if declaration:
            names = self._declare(declaration, node if "decorator" in kinds else declaration)
            self._exports |= {"default" if "default" in kinds else name: ("", name) for name in names}
        elif value:
            self._bind(["default"], value)
            self._exports["default"] = "", "default"
        elif not {"export_clause", "namespace_export", "*"} & set(kinds):
            self._bind([], node)  # TypeScript's `export =`.
        elif self._typed or "type" not in kinds:
            self._export_names(node, kinds)

    def _export_names(self, node: "Node", kinds: list[str]) -> None:
        source = _string(node.child_by_field_name("source"))
        if source and "type" not in kinds:
            self._specifiers.append((source, []))
        if "*" in kinds:
            self._stars.append(source)
        for clause in node.named_children:
            if clause.type == "namespace_export":
                self._exports[_bare(clause.children[-1])] = source, "*"
            for item in clause.named_children if clause.type == "export_clause" else ():
                if item.type == "export_specifier" and (self._typed or not self._is_erased(item)):
                    name = _bare(item.child_by_field_name("name"))
                    self._exports[_bare(item.child_by_field_name("alias")) or name] = source, name

    def _declare(self, node: "Node", whole: "Node | None" = None) -> list[str]:
        """The names that a statement declares."""
        if node.type in _TYPES and not self._typed:
            return []
        names = [field(node)] if node.type in _DECLARES else []
        if node.type in _VARIABLES:
            patterns = (each.child_by_field_name("name") for each in node.named_children)
            names = [name for pattern in patterns for name in re.findall(r"(?!\d)[\w$]+", text(pattern))]
        elif not names and (declared := re.match(r"(?:declare \w+|namespace|module|import) ([\w$]+)", text(node)[:99])):
            self._bind([], node)
            return [declared[1]]
        self._bind(names, whole or node)
        return names

    def _bind(self, names: list[str], node: "Node") -> None:
        part = _Part(names[0] if names else "", node)
        self._visit(node, node, part)
        if part.acts or not names:
            self._effect_count += 1
            self._effects.absorb(part)
        part.tokens.append(b"%d" % self._effect_count)  # Its value may depend on which effects came before it.
        for name in names:
            self._names.setdefault(name, _Part(name, node)).absorb(part)
            self._order.append(name.encode())

    def _visit(self, node: "Node", parent: "Node", part: _Part) -> None:
        kind = node.type
        # `private` before a constructor's parameter makes a field.
        if kind in _TYPES and not self._typed and not (kind == "accessibility_modifier" and "parameter" in parent.type):
            return
        if kind in _ACTS:
            self._note_act(node, part)
        elif kind == "import_require_clause":
            part.loads.add(_string(node.child_by_field_name("source")))
        if not node.child_count or kind in ("string", "regex"):
            self._leaf(node, parent, part)
        elif kind in SYNTAX.functions:
            self._function(node, part)
        elif kind in _CASTS and not self._typed:
            self._visit(node.children[0], node, part)
        else:
            self._children(node, part)

    def _children(self, node: "Node", part: _Part) -> None:
        holds = node.type in _HOLDS_STATEMENTS or node.type.endswith(("_statement", "else_clause"))
        for child in self._without_comments(node):
            is_step = holds and child.type.endswith(("_statement", "_declaration")) and child.type not in _IS_NO_STEP
            if is_step and part.outer:
                self._step(child, part)
            self._visit(child, node, part)
            if is_step:
                part.tokens.append(b";")

    def _leaf(self, node: "Node", parent: "Node", part: _Part) -> None:
        token = self._data[node.start_byte : node.end_byte]
        if node.type != ";" or parent.type == "for_statement":
            part.tokens.append(token)
        if node.type in _NAMES:
            is_object = (
                parent.type in ("member_expression", "nested_type_identifier") and parent.start_byte == node.start_byte
            )
            member = field(parent, "property") or field(parent) if is_object else ""
            part.uses.add(use := token.decode(errors="replace") + (f".{member}" if member else ""))
            if not self._depth and node.type != "type_identifier":
                self._reads.append(use)

    def _note_act(self, node: "Node", part: _Part) -> None:
        callee = node.child_by_field_name("function") or node.child_by_field_name("constructor")
        name = text(callee) if callee and callee.end_byte - callee.start_byte < 60 else ""
        arguments = node.child_by_field_name("arguments")
        first = next((each for each in arguments.named_children if each.type != "comment"), None) if arguments else None
        freezes_other = (
            name == "Object.freeze" and first is not None and first.type in ("identifier", "member_expression")
        )
        part.acts = part.acts or not _HARMLESS_CALL.fullmatch(name) or freezes_other
        # Vitest's `vi.mock(import("./a"))` has the specifier one call further in.
        if (
            first
            and _LOADS.fullmatch(name)
            and not _TAKES_NO_MODULE.search(name)
            and field(first, "function") != "import"
        ):
            part.loads.add(COMPUTED if re.search("glob|context", name) else _string(first))

    def _function(self, node: "Node", outer: _Part) -> None:
        body = node.child_by_field_name("body")
        name = f"{outer.name}/" if outer.name else ""
        own = function_name(node).partition("(")[0].replace("#", "")
        name = f"{outer.name if own == outer.name else name + own}()"
        self._counts[name] += 1
        part = _Part(name + (str(self._counts[name]) if self._counts[name] > 1 else ""), node, outer)
        self._bodies.append(part)
        self._depth += 1
        for child in self._without_comments(node):
            if child == body:
                if child.type not in ("statement_block", "class", *SYNTAX.functions):
                    self._step(child, part)
                self._visit(child, node, part)
            else:
                acted = outer.acts
                self._visit(child, node, outer)
                # A default value is worked out at each call.
                outer.acts = (
                    acted if child.type == "formal_parameters" and b"@" not in (child.text or b"") else outer.acts
                )
        self._depth -= 1

    def _step(self, node: "Node", part: _Part) -> None:
        line = node.start_point.row + 1
        if not self._is_ignored and (line not in self._points or self._points[line][0] is part.outer):
            self._points[line] = part, len(part.steps)  # A line belongs to its innermost function.
        part.steps.append((self._position(*node.start_point), self._position(*node.end_point)))

    def _position(self, row: int, column: int) -> Position:
        if self._lines is None:
            return row, column
        return row, len(self._lines[row][:column].decode("utf-8-sig", "replace").encode("utf-16-le")) // 2
