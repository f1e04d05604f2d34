"""The functions of PHP: functions, methods, closures and property hooks, named with their classes."""

from typing import TYPE_CHECKING

from scorecard.base.model import Function
from scorecard.checks.complexity import parsed, with_own_lines
from scorecard.checks.complexity.parsed import Syntax
from scorecard.job import Job
from scorecard.syntax import treesitter
from scorecard.syntax.treesitter import field, text

if TYPE_CHECKING:
    from tree_sitter import Node


def _name(node: "Node") -> str:
    if node.type == "property_hook":
        return "".join(text(part) for part in node.named_children if part.type == "name")
    if node.type == "property_declaration":
        return "".join(field(part) for part in node.named_children if part.type == "property_element")
    return field(node)


SYNTAX = Syntax(
    functions=("function_definition", "method_declaration", "anonymous_function", "arrow_function", "property_hook"),
    decisions="""
        [(if_statement) (else_if_clause) (for_statement) (foreach_statement) (while_statement) (do_statement)
         (case_statement) (match_conditional_expression) (catch_clause) (conditional_expression)
         "&&" "||" "and" "or" "??" "??="] @decision
    """,
    name=_name,
    containers=("class_declaration", "trait_declaration", "enum_declaration", "property_declaration"),
    separator="::",
)


def functions(job: Job, path: str) -> list[Function]:
    return with_own_lines(path, parsed.spans(SYNTAX, "php", treesitter.parse("php", job.tree.read(path), path)))
