"""The functions of Go, named with their receivers."""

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

_RECEIVER = re.compile(r"(\w+)\s*(?:\[[^\]]*\])?[\s,)]*$")


def _name(node: "Node") -> str:
    if node.type == "func_literal":
        holder = node.parent and node.parent.parent
        return field(holder) if holder and holder.type == "var_spec" else ""
    receiver = _RECEIVER.search(field(node, "receiver"))
    return f"{receiver[1]}.{field(node)}" if receiver else field(node)


SYNTAX = Syntax(
    functions=("function_declaration", "method_declaration", "func_literal"),
    decisions="""
        [(if_statement) (for_statement) (expression_case) (type_case) (communication_case) "&&" "||"] @decision
    """,
    name=_name,
)


def functions(job: Job, path: str) -> list[Function]:
    return with_own_lines(path, parsed.spans(SYNTAX, "go", treesitter.parse("go", job.tree.read(path), path)))
