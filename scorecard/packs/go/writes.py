"""How a use of a name in Go source may change what the name holds."""

import re
from typing import TYPE_CHECKING

from scorecard.syntax.treesitter import field

if TYPE_CHECKING:
    from tree_sitter import Node

_PART_OF = {"selector_expression", "index_expression", "slice_expression", "type_assertion_expression"}
_ONLY_READS = {"binary_expression", "range_clause", "index_expression", "expression_switch_statement", "if_statement"}
# Calls that leave their arguments as they are.
_READING_CALL = re.compile(
    r"len|cap|string|(?:strings|bytes|fmt|errors|strconv|unicode|regexp|assert|require|cmp|t|b)\.\w+|reflect\.(?:DeepEqual|TypeOf)"
    r"|slices\.(?:Contains|Index|Equal|Clone)\w*|maps\.(?:Keys|Values|Equal|Clone)|\w+\.Write(?:String)?"
)
_WRITES_TO_FIRST = re.compile(r"fmt\.(?:Fp|[SF]?[sS]can)\w+|errors\.As|bytes\.NewBuffer")
_SETS_STATE = re.compile(r"(?:Set|Unset|Clear|Register|MustRegister|Seed|Chdir|Add)|Handle(?:Func)?$")
_SEEDS_BY_CLOCK = re.compile(rb"rand\.Seed\(time\.Now\(\)(?:\.UTC\(\))?\.Unix\w*\(\)\)")


def writing(node: "Node", parents: list["Node"]) -> str | None:
    """How this use of a name may change what the name holds. None when it only reads.

    It "assigns" to it, "calls" it, "picks" an element, or "shares" it with other code. By a method or a function of
    it, it "sets" something if the name says so, and else "asks".
    """
    is_element, member = False, ""
    while parents and _is_part(parents[-1], node):
        node = parents.pop()
        is_element |= node.type == "index_expression"
        member = field(node, "field") if node.type == "selector_expression" else ""
    parent = parents[-1] if parents else node
    if _assigns(parent, parents[-2] if len(parents) > 1 else parent):
        return "assigns"
    if parent.type == "call_expression":
        return "sets" if _SETS_STATE.match(member) else "asks" if member or is_element else "calls"
    if parent.type == "argument_list" and len(parents) > 1:
        callee = field(parents[-2], "function")
        if callee in ("delete", "clear", "copy", "close"):
            return "assigns"
        if _READING_CALL.fullmatch(callee) and not _WRITES_TO_FIRST.fullmatch(callee):
            return None
    if parent.type in _ONLY_READS:
        return "picks" if parent.type == "range_clause" else None
    return "picks" if is_element else "shares"


def _is_part(parent: "Node", node: "Node") -> bool:
    """Whether the parent is a field or an element of the node, or the same value."""
    if parent.type in _PART_OF:
        return parent.start_byte == node.start_byte
    return parent.type == "parenthesized_expression" or (
        parent.type == "unary_expression" and field(parent, "operator") == "*"
    )


def _assigns(parent: "Node", outer: "Node") -> bool:
    if parent.type == "expression_list":
        return outer.type in ("assignment_statement", "range_clause") and outer.start_byte == parent.start_byte
    if parent.type == "unary_expression":
        return field(parent, "operator") in ("&", "<-")
    return parent.type in ("inc_statement", "dec_statement", "send_statement")


def calling(function: str, call: "Node") -> str:
    """What the call of an import's function does to its package: "sets" something, "reseeds" it, or only "calls"."""
    if not _SETS_STATE.match(function):
        return "calls"
    return "reseeds" if _SEEDS_BY_CLOCK.fullmatch(call.text or b"") else "sets"
