"""A Go file as its top-level declarations: what each says, uses and may write, and where its probes go."""

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, NamedTuple

from scorecard.base.errors import ScError
from scorecard.packs.go.blocks import OUTSIDE, Block, digest, fingerprint
from scorecard.packs.go.writes import calling, writing
from scorecard.syntax import treesitter
from scorecard.syntax.treesitter import field, text

if TYPE_CHECKING:
    from tree_sitter import Node

_TEST = re.compile(r"(?:Test|Fuzz|Example)(?![a-z])")
_STRINGS = ("interpreted_string_literal", "raw_string_literal")
_BRANCHING = {
    *("if_statement", "for_statement", "select_statement", "labeled_statement", "block"),
    *("expression_switch_statement", "type_switch_statement"),
}
_BASIC = r"bool|string|byte|rune|error|u?int\d*|float\d+|time\.Duration"
# Calls whose result nothing can change, and those that at least have no other effect.
_CONSTANT_CALL = re.compile(
    rf"{_BASIC}|len|errors\.New|fmt\.(?:Errorf|Sprint\w*)|regexp\.MustCompile\w*|reflect\.Type(?:Of|For).*|strings\.(?!NewReader)\w+"
)
_HARMLESS_CALL = re.compile(
    rf"{_CONSTANT_CALL.pattern}|make|new|append|[(\[].*|time\.Date|sync\.Once\w+|big\.New\w+", re.DOTALL
)
_FLAT_STRUCT = re.compile(rb"""\w+ = \w+ \{(?: \w+ : (?:- )?(?:"[^"]*"|'.{1,6}?'|[\d.]+|true|false)(?: ,)?)* \}""")
_GUARD = re.compile(r"&?sync\.(?:(?:RW)?Mutex|Once|Pool|WaitGroup)\b")
_RUNS_ONCE = re.compile(r"\.Do$|\bsync\.Once\w+$")
_CALLER_WITHOUT_LINE = re.compile(r"\b_, \w+, _, \w+ :?= \w+\.Caller\(")
_NAMES_A_LINE = re.compile(r"\.go:\d")


class Declaration(NamedTuple):
    """A name that it uses is `name`, or `qualifier.name` where the qualifier may be an import."""

    kind: str  # "func", "method", "type", "const" or "var".
    names: tuple[str, ...]  # A method's is `Type.Method`.
    line: int
    end_line: int
    digest: str  # Of its tokens, with no comment: see `blocks.fingerprint`.
    head: str  # A digest without the bodies of functions.
    uses: frozenset[str]
    head_uses: frozenset[str]
    block_uses: tuple[tuple[str, ...], ...]  # By probe.
    members: frozenset[str]  # The fields and methods that its types declare.
    traits: frozenset[str]  # See `_traits`.
    first_probe: int
    probes: int
    points: dict[int, int]  # A probe, counted from its first, for each line on which a statement starts.
    writes: tuple[tuple[int, str, str], ...]  # A probe, a name, and how: see `writes.writing`.
    once: tuple[tuple[int, str], ...]  # What it runs under sync.Once: a literal's probe, or a function's name.


class Outline(NamedTuple):
    package: str
    imports: tuple[tuple[str, str], ...]  # Each alias, or "", and path.
    declarations: list[Declaration]
    edits: list[tuple[int, str | int]]  # What to insert at each offset: text, or the probe of that number.
    probes: int
    whole: str  # A digest of the file, when it holds more than its declarations tell. Else empty.
    variables: frozenset[str]  # The environment variables that it names.
    is_parsed: bool

    @property
    def package_variables(self) -> list[str]:
        return [name for each in self.declarations if each.kind == "var" for name in each.names if name != "_"]

    def with_effects(self) -> list[Declaration]:
        return [each for each in self.declarations if "has effects" in each.traits]


def build(plain: Any) -> Outline:
    outline = Outline(*plain)
    return outline._replace(declarations=[Declaration(*each) for each in outline.declarations])


def read(path: str, data: bytes) -> tuple[Any, ...]:
    """An outline as plain data."""
    whole = digest([data])
    try:
        root = treesitter.parse("go", data, path)
        says_more = root.has_error or re.search(rb'(?m)^\s*(?:import )?"C"|^//go:(?:linkname|debug)', data)
        return _File(path, root).outline(whole if says_more else "")
    except (ScError, RecursionError, IndexError):
        return "", (), [], [], 0, whole, frozenset(), False


def _specs(node: "Node", *types: str) -> Iterator["Node"]:
    for child in node.named_children:
        if child.type in types:
            yield child
        elif child.type.endswith("_spec_list"):
            yield from _specs(child, *types)


def _guessed_name(path: str) -> str:
    return re.sub(r"/v\d+$", "", path).rpartition("/")[2]


class _File:
    def __init__(self, path: str, root: "Node") -> None:
        self.is_test = path.endswith("_test.go")
        self.edits: list[tuple[int, str | int]] = []
        self.probes = 0
        self._root = root
        lists = (node for node in root.named_children if node.type == "import_declaration")
        specs = [spec for each in lists for spec in _specs(each, "import_spec")]
        self._imports = tuple((field(spec), field(spec, "path")[1:-1]) for spec in specs)
        self.qualifiers = {alias or _guessed_name(path): path for alias, path in self._imports}

    def outline(self, whole: str) -> tuple[Any, ...]:
        source = self._root.text or b""
        # The build line may set the version of the language. An import of unknown name may serve any declaration.
        common = re.findall(rb"(?m)^//go:build .*", source)
        common += [path.encode() for name, path in self.qualifiers.items() if _is_unnamed(name, source)]
        declarations, directives, package = [], [], ""
        for node in self._root.named_children:
            if node.type == "comment":
                directives += re.findall(rb"^//(?:go:|export ).*", node.text or b"")
                continue
            if node.type == "package_clause":
                package = text(node.named_children[0])
            declarations += [tuple(_Reader(self, each).declaration(common + directives)) for each in _parts(node)]
            directives = []
        variables = frozenset(map(bytes.decode, re.findall(rb'"([A-Z][A-Z\d_]+)"', source)))
        return package, self._imports, declarations, self.edits, self.probes, whole, variables, True


def _is_unnamed(qualifier: str, source: bytes) -> bool:
    return qualifier != "_" and (not qualifier.isidentifier() or f"{qualifier}.".encode() not in source)


def _parts(node: "Node") -> list["Node"]:
    """The declarations in a top-level statement. Constants that count by their position stay together."""
    if node.type in ("function_declaration", "method_declaration"):
        return [node]
    specs = list(_specs(node, "var_spec", "const_spec", "type_spec", "type_alias"))
    if node.type == "const_declaration":
        counts = b"iota" in (node.text or b"") or not all(spec.child_by_field_name("value") for spec in specs)
        return [node] if counts else specs
    return [node] if b"//go:embed" in (node.text or b"") else specs


class _Reader:
    """Walks one declaration."""

    def __init__(self, file: _File, node: "Node") -> None:
        self._file, self._node = file, node
        self._name = field(node) if node.type == "function_declaration" else ""
        self._first = file.probes
        self._blocks: list[Block] = []
        self._head: list[bytes] = []
        self._comments: list[bytes] = []  # Those that have a meaning.
        self._jumps = False
        self._forwards = False  # Whether it makes a call such as `f(args...)`.
        self._head_uses: set[str] = set()
        self._tokens, self._uses = self._head, self._head_uses  # Of the block that is being read.
        self._members: set[str] = set()
        self._calls: list[str] = []  # Those made outside any function.
        self._points: dict[int, tuple[int, int]] = {}  # By line: the depth, and the probe.
        self._writes: set[tuple[int, str, str]] = set()
        self._once: list[tuple[int, str]] = []
        self._depth, self._probe = 0, OUTSIDE
        self._parents: list[Node] = []

    def declaration(self, context: list[bytes]) -> Declaration:
        node = self._node
        self._visit(node)
        if self._file.is_test and _TEST.match(self._name):
            self._mark_test()
        kind = {"function": "func"}.get(word := node.type.partition("_")[0], word)
        head = [*self._head, *self._packages(self._head_uses)]
        return Declaration(
            kind,
            self._names(),
            node.start_point.row + 1,
            node.end_point.row + 1,
            self._fingerprint([*head, *self._comments, *context]),
            digest(head),
            frozenset(self._head_uses.union(*(block.uses for block in self._blocks))),
            frozenset(self._head_uses),
            tuple(tuple(block.uses) for block in self._blocks),
            frozenset(self._members),
            frozenset(self._traits(kind, context)),
            self._first,
            self._file.probes - self._first,
            {line: probe for line, (_, probe) in self._points.items()},
            tuple(sorted(self._writes)),
            tuple(self._once),
        )

    def _fingerprint(self, outside: list[bytes]) -> str:
        """A `goto` can enter a block past its probe, so such a function is not divided."""
        text = fingerprint(outside, self._blocks)
        return digest([text.encode()]) if self._jumps else text

    def _packages(self, uses: set[str]) -> list[bytes]:
        """The paths of the imports that these names come from."""
        used = {name.partition(".")[0] for name in uses if "." in name}
        return [path.encode() for name, path in self._file.qualifiers.items() if name in used]

    def _names(self) -> tuple[str, ...]:
        node = self._node
        if node.type == "method_declaration":
            receiver = re.search(r"(\w+)\s*(?:\[[^\]]*\])?[\s,)]*$", field(node, "receiver"))
            return (f"{receiver[1] if receiver else ''}.{field(node)}",)
        specs = list(_specs(node, "var_spec", "const_spec")) or [node]
        return tuple(text(name) for spec in specs for name in spec.children_by_field_name("name") if name.is_named)

    def _traits(self, kind: str, context: list[bytes]) -> Iterator[str]:
        source = text(self._node)
        if "//go:embed" in source or any(each.startswith(b"//go:embed") for each in context):
            yield "embeds"
        if _NAMES_A_LINE.search(source):
            yield "names a line"
        if source.count(".Caller(") == len(_CALLER_WITHOUT_LINE.findall(source)):
            yield "takes no line"
        is_function = kind != "var" or field(self._node, "value").startswith("func")
        if is_function and self._forwards and re.search(rb"\.\.\.\0(?:any|interface)\0", b"\0".join(self._head)):
            yield "may format"  # `go vet` checks the calls of such a function by what its body does.
        if self._file.is_test and _TEST.match(self._name) and not _takes_the_suite(self._node):
            yield "test"
        if self._node.type == "type_alias":
            yield "is an alias"
        if kind == "var":
            yield from self._traits_of_variable()

    def _traits_of_variable(self) -> Iterator[str]:
        declared, value = field(self._node, "type"), self._node.child_by_field_name("value")
        kinds = {each.type for each in value.named_children} if value else set()
        if not all(map(_HARMLESS_CALL.fullmatch, self._calls)):
            yield "has effects"
        if _FLAT_STRUCT.fullmatch(b" ".join(self._head)):
            yield "is flat"  # Whoever gets it gets a copy.
        if b"*" in self._head or b"&" in self._head:
            yield "holds pointers"
        if "call_expression" in kinds or not kinds:
            yield "is made"
        is_literal = all(each.endswith("_literal") or each in ("true", "false") for each in kinds)
        if _GUARD.match(declared or text(value)):
            yield "guards"
        elif (
            re.fullmatch(_BASIC, declared)
            or (kinds and is_literal and "composite_literal" not in kinds and declared[:4] in ("", "func"))
            or (kinds == {"call_expression"} and self._calls and _CONSTANT_CALL.fullmatch(self._calls[0]))
        ):
            yield "is constant"  # Only an assignment changes it.

    def _visit(self, node: "Node") -> None:
        kind = node.type
        if kind == "comment":
            if self._name.startswith("Example") or (node.text or b"").startswith(b"//go:"):
                self._comments.append(node.text or b"")  # An example's comment is the output that it expects.
        elif not node.child_count or kind in _STRINGS:
            self._leaf(node, kind)
        elif kind == "block" and self._parents[-1].type in (
            "func_literal",
            "function_declaration",
            "method_declaration",
        ):
            self._body(node)
        else:
            self._inner(node, kind)

    def _inner(self, node: "Node", kind: str) -> None:
        if kind == "call_expression":
            self._call(node)
        elif kind == "goto_statement":
            self._jumps = True
        elif kind == "variadic_argument":
            self._forwards |= field(self._parents[-2], "function") != "append"
        self._parents.append(node)
        if kind == "statement_list":
            self._statements(node)
        else:
            for child in node.children:
                self._visit(child)
        self._parents.pop()

    def _call(self, node: "Node") -> None:
        callee, arguments = node.child_by_field_name("function"), node.child_by_field_name("arguments")
        if not self._depth:
            self._calls.append(text(callee))
        if callee and arguments and arguments.named_child_count == 1 and _RUNS_ONCE.search(text(callee)[-30:]):
            work = arguments.named_children[0]
            if work.type == "func_literal":  # Its probe is the next one, unless the callee holds a function too.
                self._once.append((self._file.probes - self._first, ""))
            elif "once" in text(callee).lower():
                self._once.append((0, text(work).rpartition(".")[2]))

    def _body(self, node: "Node") -> None:
        outer = self._probe
        self._depth += 1
        self._add_probe(node.start_byte + 1)
        self._inner(node, "block")
        self._depth -= 1
        self._enter(outer)

    def _add_probe(self, offset: int) -> None:
        self._file.edits.append((offset, self._file.probes))
        self._file.probes += 1
        if self._probe != OUTSIDE:
            self._tokens.append(b"{}")  # The place of a child.
        self._blocks.append(Block(self._probe, [], set()))
        self._enter(len(self._blocks) - 1)

    def _enter(self, probe: int) -> None:
        self._probe = probe
        self._tokens, self._uses = (self._head, self._head_uses) if probe == OUTSIDE else self._blocks[probe][1:]

    def _statements(self, node: "Node") -> None:
        """A probe starts each run of statements that no branch interrupts."""
        outer = self._probe
        needs_probe = not self._parents[-3].type.endswith(("func_literal", "_declaration"))
        for statement in node.named_children:
            if statement.type == "comment":
                self._visit(statement)
                continue
            if needs_probe:
                self._add_probe(statement.start_byte)
            line = statement.start_point.row + 1
            if self._points.get(line, (0, 0))[0] < self._depth:  # A line belongs to its innermost function.
                self._points[line] = self._depth, self._probe
            self._visit(statement)
            self._tokens.append(b";")
            needs_probe = statement.type in _BRANCHING
        self._enter(outer)

    def _leaf(self, node: "Node", kind: str) -> None:
        token = node.text or b""
        if not token.strip():
            return
        self._tokens.append(token)
        if kind == "field_identifier" and self._parents[-1].type in ("field_declaration", "method_elem"):
            self._members.add(token.decode())
        elif kind in ("identifier", "type_identifier", "package_identifier", "true", "false", "nil"):
            self._use(node, token.decode())

    def _use(self, node: "Node", name: str) -> None:
        parent = self._parents[-1]
        names = [name]
        if parent.type in ("selector_expression", "qualified_type") and parent.start_byte == node.start_byte:
            names.append(f"{name}.{field(parent, 'field') or field(parent)}")
            if self._depth and name in self._file.qualifiers:
                self._tokens.append(self._file.qualifiers[name].encode())
        self._uses.update(names)
        if self._depth and node.type == "identifier":
            parents = self._parents[-12:]
            if how := writing(node, parents[:]):
                self._writes.add((self._probe, name, how))
            if names[1:] and (how := writing(parent, parents[:-1])):  # If the name is an import's.
                how = calling(field(parent, "field"), parents[-2]) if how == "calls" else how
                self._writes.add((self._probe, names[1], how))
            if names[1:] == ["os.Exit"] and self._file.is_test:
                self._flush_before_exit(self._parents[-2])

    def _flush_before_exit(self, call: "Node") -> None:
        arguments = call.child_by_field_name("arguments")
        if arguments and self._name == "TestMain":
            self._file.edits += [(arguments.start_byte + 1, "_scExit("), (arguments.end_byte - 1, ")")]

    def _mark_test(self) -> None:
        """The marks come before the function's first probe, so that it counts for the test."""
        body, name = self._node.child_by_field_name("body"), self._name
        given = re.fullmatch(r"\(\s*([^\W_]\w*)\s+\*[\w.]+,?\s*\)", field(self._node, "parameters"))
        if body is None:
            return
        if _takes_the_suite(self._node):
            mark = "defer _scExit(0);"
        elif given:
            mark = f'_scTest({given[1]}, "{name}");'
            for statement in (each for listed in body.named_children for each in listed.named_children):
                if text(statement) == f"{given[1]}.Parallel()":  # It waits there while the other tests run.
                    before, after = (f'_scParallel({given[1]}, "{name}", "{each}")' for each in ("end", "begin"))
                    self._file.edits += [(statement.start_byte, f"{before};"), (statement.end_byte, f";{after}")]
        else:
            mark = f'_scEvent("begin {name}"); defer _scEvent("end {name}");'
        self._file.edits.insert(0, (body.start_byte + 1, mark))


def _takes_the_suite(function: "Node") -> bool:
    return field(function) == "TestMain" and not re.search(r"\bT\b", field(function, "parameters"))
