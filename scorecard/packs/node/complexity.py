"""The functions of JavaScript and TypeScript. lizard loses them after an apostrophe in JSX, and names few."""

import re
from typing import TYPE_CHECKING

from scorecard.base.model import Function
from scorecard.checks.complexity import parsed, with_own_lines
from scorecard.checks.complexity.parsed import Syntax
from scorecard.job import Job
from scorecard.syntax import treesitter
from scorecard.syntax.treesitter import field

if TYPE_CHECKING:
    from tree_sitter import Node

_NAMED_BY = {
    "variable_declarator": "name",
    "pair": "key",
    "assignment_expression": "left",
    "field_definition": "property",
    "public_field_definition": "name",
}
_WRAPPERS = ("parenthesized_expression", "as_expression", "satisfies_expression", "arguments", "call_expression")


def function_name(node: "Node") -> str:
    """Its own name, or that of what it is assigned to, even through `memo(...)` and the like."""
    if own := field(node):
        return own
    holder = next((outer for outer in treesitter.outwards(node.parent) if outer.type not in _WRAPPERS), node)
    if holder.type == "export_statement":
        return "default"
    name = field(holder, _NAMED_BY[holder.type]).strip("'\"") if holder.type in _NAMED_BY else ""
    return _call(node) if not name or name.startswith(("{", "[")) or "\n" in name else name


def _call(node: "Node") -> str:
    """A callback is named for the call that takes it, as in `app.get("/users")`."""
    arguments = node.parent
    if node.type == "object" or not arguments or arguments.type != "arguments" or not arguments.parent:
        return ""
    callee = re.search(r"[\w$.]*$", field(arguments.parent, "function")[-60:])
    first = arguments.named_children[0]
    label = treesitter.text(first)[:60] if first.type == "string" else ""
    return f"{callee[0].lstrip('.')}({label})" if callee and callee[0] else ""


SYNTAX = Syntax(
    functions=(
        "function_declaration",
        "function_expression",
        "generator_function",
        "generator_function_declaration",
        "arrow_function",
        "method_definition",
    ),
    decisions="""
        [(if_statement) (for_statement) (for_in_statement) (while_statement) (do_statement) (switch_case)
         (catch_clause) (ternary_expression) "&&" "||" "??" "&&=" "||=" "??="] @decision
    """,
    name=function_name,
    containers=("class", "class_declaration", "abstract_class_declaration", "internal_module", "object"),
)


def parse(path: str, data: bytes) -> tuple[str, "Node"]:
    """The grammar that reads the file, and its tree. Flow's annotations are close enough to TypeScript's."""
    if path.endswith((".ts", ".mts", ".cts")):
        return "typescript", treesitter.parse("typescript", data, path)
    if not path.endswith(".tsx") and not (root := treesitter.parse("javascript", data, path)).has_error:
        return "javascript", root
    return "tsx", treesitter.parse("tsx", data, path)


def functions(job: Job, path: str) -> list[Function]:
    return with_own_lines(path, parsed.spans(SYNTAX, *parse(path, job.tree.read(path))))
