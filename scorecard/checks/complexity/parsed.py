"""Functions as a tree-sitter grammar reads them."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING

from scorecard.checks.complexity import Span
from scorecard.syntax import treesitter

if TYPE_CHECKING:
    from tree_sitter import Node, Query


_STATEMENT = re.compile(
    r"(?!compound_|empty_)\w+_statement|(?:lexical|variable|local_variable|let|short_var|var)_declaration"
    r"|match_arm|switch_rule|switch_expression_arm|command|variable_assignment"
)


@dataclass(frozen=True)
class Syntax:
    """What counts in one language. The queries are tree-sitter's."""

    functions: Collection[str]  # Node types that get a score of their own. One without a body is passed over.
    decisions: str  # A query that captures, as @decision, each node that adds 1.
    name: Callable[["Node"], str]  # A function's name, or a container's; "" when it has none.
    containers: Collection[str] = ()  # Node types whose names qualify the functions inside them.
    separator: str = "."
    skips: Callable[["Node"], bool] = lambda _: False  # Whether a function or a container is test code.


def spans(syntax: Syntax, grammar: str, root: "Node") -> Iterator[Span]:
    """`root` comes from `treesitter.parse(grammar, ...)`."""
    known = treesitter.language(grammar).id_for_node_kind
    kinds = " ".join(f"({kind})" for kind in sorted({*syntax.functions, *syntax.containers}) if known(kind, True))
    found = captures(grammar, f"[{kinds}] @scope {syntax.decisions} {_statements(grammar)}", root)
    starts = frozenset({0, *(node.start_point.row + 1 for node in found.get("statement", ()) if not node.is_extra)})
    functions = (node for node in found.get("scope", ()) if node.type in syntax.functions)
    complexity = {node: 1 for node in functions if node.child_by_field_name("body")}
    scopes = [node for node in found.get("scope", ()) if node in complexity or node.type in syntax.containers]
    for _, is_function, outer in _nested(complexity, found.get("decision", ())):
        if outer and not is_function:
            complexity[outer[-1]] += 1
    name, skips = cache(syntax.name), cache(syntax.skips)
    for node, _, outer in _nested(scopes, ()):
        if node in complexity and not any(map(skips, (node, *outer))):
            symbol = syntax.separator.join([*filter(None, map(name, outer)), name(node) or "(anonymous)"])
            first, last = node.start_point.row + 1, node.end_point.row + 1
            yield Span(symbol, first, last, complexity[node], _body(node), starts)


@cache
def _statements(grammar: str) -> str:
    """A query for statements. Grammars agree on their names, and the last expression of a block is one too."""
    language = treesitter.language(grammar)
    numbers = (each for each in range(language.node_kind_count) if language.node_kind_is_visible(each))
    kinds = {language.node_kind_for_id(each) or "" for each in numbers if language.node_kind_is_named(each)}
    patterns = [f"({kind})" for kind in sorted(kinds) if _STATEMENT.fullmatch(kind)]
    return f"[{' '.join(patterns)}] @statement" + (" (block (_) @statement)" if "block" in kinds else "")


def _nested(scopes: Iterable["Node"], others: Iterable["Node"]) -> Iterator[tuple["Node", bool, list["Node"]]]:
    """Each node, whether it is a scope, and the scopes around it. Asking nodes for their parents is far slower."""
    nodes = [*((node, False) for node in others), *((node, True) for node in scopes)]
    outer: list[Node] = []
    for node, is_scope in sorted(nodes, key=lambda pair: (pair[0].start_byte, -pair[0].end_byte)):
        while outer and outer[-1].end_byte < node.end_byte:
            outer.pop()
        yield node, is_scope, outer
        if is_scope:
            outer.append(node)


def captures(grammar: str, query: str, root: "Node") -> dict[str, list["Node"]]:
    from tree_sitter import QueryCursor

    return QueryCursor(_query(grammar, query)).captures(root)


@cache
def _query(grammar: str, source: str) -> "Query":
    from tree_sitter import Query

    return Query(treesitter.language(grammar), source)


def _body(function: "Node") -> range:
    """From the first statement to the last: in some languages the header's line runs when the file is loaded."""
    body = function.child_by_field_name("body") or function
    braced = body.child_count > 0 and body.children[0].type == "{" and body.type != "object"
    parts = ([part for part in body.named_children if not part.is_extra] if braced else []) or [body]
    return range(parts[0].start_point.row + 1, parts[-1].end_point.row + 2)
