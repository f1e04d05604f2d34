"""The functions of C#: methods, accessors, operators, local functions and lambdas, named with their types."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from scorecard.base.model import Function
from scorecard.checks.complexity import Span, parsed, with_own_lines
from scorecard.checks.complexity.parsed import Syntax
from scorecard.job import Job
from scorecard.syntax import treesitter
from scorecard.syntax.treesitter import field, outwards

if TYPE_CHECKING:
    from tree_sitter import Node

_UNNAMED = {"indexer_declaration": "this[]", "conversion_operator_declaration": "operator"}


def _name(node: "Node") -> str:
    if node.type == "operator_declaration":
        return f"operator {field(node, 'operator')}"
    return _UNNAMED.get(node.type) or field(node)


SYNTAX = Syntax(
    functions=(
        *("method_declaration", "constructor_declaration", "destructor_declaration", "accessor_declaration"),
        *("operator_declaration", "conversion_operator_declaration", "local_function_statement", "lambda_expression"),
    ),
    decisions="""
        [(if_statement) (for_statement) (foreach_statement) (while_statement) (do_statement) (catch_clause)
         (conditional_expression) (when_clause) "&&" "||" "??" "??="] @decision
        (switch_section "case" @decision)
        ((switch_expression_arm . (_) @pattern) @decision (#not-eq? @pattern "_"))
    """,
    name=_name,
    containers=(
        *("class_declaration", "struct_declaration", "record_declaration", "interface_declaration"),
        *("property_declaration", "indexer_declaration", "event_declaration"),
    ),
)


def functions(job: Job, path: str) -> list[Function]:
    root = treesitter.parse("c_sharp", job.tree.read(path), path)
    return with_own_lines(path, [*parsed.spans(SYNTAX, "c_sharp", root), *_arrow_properties(root)])


def _arrow_properties(root: "Node") -> Iterator[Span]:
    """`int Fee => ...;` is a getter, but has no body in the grammar."""
    query = "([(property_declaration (arrow_expression_clause)) (indexer_declaration (arrow_expression_clause))] @it)"
    for node in parsed.captures("c_sharp", query, root).get("it", ()):
        decisions = parsed.captures("c_sharp", SYNTAX.decisions, node).get("decision", ())
        own = [each for each in decisions if not any(outer.type in SYNTAX.functions for outer in outwards(each))]
        names = [_name(outer) for outer in outwards(node) if outer.type in SYNTAX.containers]
        first, last = node.start_point.row + 1, node.end_point.row + 1
        yield Span(".".join(reversed(names)), first, last, 1 + len(own), range(first, last + 1))
