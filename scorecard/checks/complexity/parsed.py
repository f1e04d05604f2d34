"""Functions as a tree-sitter grammar reads them."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING

from scorecard.checks.complexity import Span
from scorecard.syntax import treesitter

if TYPE_CHECKING:
    from tree_sitter import Node, Query


@dataclass(frozen=True)
class Syntax:
    """What counts in one language. The queries are tree-sitter's."""

    functions: Collection[str]  # Node types that get a score of their own. One without a body is passed over.
    decisions: str  # A query that captures, as @decision, each node that adds 1.
    name: Callable[["Node"], str]  # A function's name, or a container's; "" when it has none.
    containers: Collection[str] = ()  # Node types whose names qualify the functions inside them.
    separator: str = "."
    skips: Callable[["Node"], bool] = lambda _: False  # Whether a function or a container is test code.


def text(node: "Node | None") -> str:
    return (node.text or b"").decode("utf-8", "replace") if node else ""


def field(node: "Node", name: str = "name") -> str:
    return text(node.child_by_field_name(name))


def outwards(node: "Node | None") -> Iterator["Node"]:
    while node:
        yield node
        node = node.parent


def spans(syntax: Syntax, grammar: str, root: "Node") -> Iterator[Span]:
    """`root` comes from `treesitter.parse(grammar, ...)`."""
    kinds = " ".join(f"({kind})" for kind in sorted(syntax.functions))
    found = captures(grammar, f"[{kinds}] @function {syntax.decisions}", root)
    functions = [node for node in found.get("function", ()) if node.child_by_field_name("body")]
    complexity = {node.id: 1 for node in functions}
    for decision in found.get("decision", ()):
        if owner := next((node for node in outwards(decision.parent) if node.id in complexity), None):
            complexity[owner.id] += 1
    for function in functions:
        scopes = [node for node in outwards(function) if node.id in complexity or node.type in syntax.containers]
        if not any(map(syntax.skips, scopes)):
            outer = filter(None, map(syntax.name, reversed(scopes[1:])))
            symbol = syntax.separator.join([*outer, syntax.name(function) or "(anonymous)"])
            lines = function.start_point.row + 1, function.end_point.row + 1
            yield Span(symbol, *lines, complexity[function.id], _body(function))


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
