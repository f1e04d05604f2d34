"""The items that a source file declares, and which of them are public."""

import re
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, NamedTuple

from scorecard.checks.spec.mentions import CLASS, CONSTANT, ENUM, FUNCTION, INTERFACE, STRUCT, TYPE
from scorecard.job import Job
from scorecard.syntax import treesitter

if TYPE_CHECKING:
    from tree_sitter import Node


class DeclaredItem(NamedTuple):
    name: str
    kinds: tuple[str, ...]  # What a spec may call it.
    is_public: bool


_BY_NODE = (
    (r"function|method|macro_definition", (FUNCTION,)),
    (r"class|record", (CLASS, TYPE)),
    (r"struct|union", (STRUCT, TYPE)),
    (r"enum_(?:item|declaration)", (ENUM, TYPE)),
    (r"interface|trait|annotation_type", (INTERFACE, TYPE)),
    (r"type_(?:item|alias|spec)|associated_type", (TYPE,)),
    (r"const_|static_item|var_spec|variable_declarator|field_definition", (CONSTANT,)),
)
_BODIES = {"block", "statement_block", "compound_statement", "constructor_body", "macro_definition"}


def parsed(grammar: str, is_public: Callable[["Node", str], bool], job: Job, path: str) -> Iterator[DeclaredItem]:
    """For any language whose tree-sitter grammar names its declarations in the usual way."""
    pending = [treesitter.parse(grammar, job.tree.read(path), path)]
    while pending:
        node = pending.pop()
        pending += [] if node.type in _BODIES else node.named_children
        kinds = next(
            (kinds for pattern, kinds in _BY_NODE if re.match(f"(?:abstract_|generator_)?(?:{pattern})", node.type)), ()
        )
        names = node.children_by_field_name("name") or (node.named_children[:1] if node.type == "const_element" else [])
        for name in map(treesitter.text, names) if kinds else ():
            yield DeclaredItem(name, _refined(node, kinds), is_public(node, name))
        if exported := _exported_value(node):
            yield DeclaredItem(exported, (FUNCTION, CONSTANT, CLASS), True)


def _refined(node: "Node", kinds: tuple[str, ...]) -> tuple[str, ...]:
    """`const f = () => {}` is a function, and Go's `type T struct` a struct."""
    value = node.child_by_field_name("value") or (
        node.child_by_field_name("type") if node.type == "type_spec" else None
    )
    if value is None or kinds == (FUNCTION,):
        return kinds
    also = {"struct_type": STRUCT, "interface_type": INTERFACE, "class": CLASS, "type_identifier": ENUM}
    return (
        *kinds,
        FUNCTION if "function" in value.type or value.type == "call_expression" else also.get(value.type, ""),
    )


def _exported_value(node: "Node") -> str | None:
    """`exports.name = ...`, and the keys of `module.exports = {...}`."""
    if node.type == "assignment_expression":
        named = re.fullmatch(r"(?:module\.)?exports\.(\w+)", treesitter.text(node.child_by_field_name("left")))
        return named[1] if named else None
    if node.type == "export_specifier" and node.child_by_field_name("alias"):
        return treesitter.text(node.child_by_field_name("alias"))
    owner = node.parent and node.parent.parent if node.type == "pair" else None
    return (
        treesitter.text(node.child_by_field_name("key"))
        if treesitter.text(owner).startswith("module.exports")
        else None
    )


def ancestors(node: "Node") -> Iterator["Node"]:
    while parent := node.parent:
        yield (node := parent)


def header(node: "Node", name: str) -> str:
    """The words before its name, on the declaration that holds it."""
    outer = next((each for each in ancestors(node) if each.type in ("field_declaration", "const_declaration")), node)
    return re.split(rf"\b{re.escape(name)}\b(?!\"|\))", treesitter.text(outer), maxsplit=1)[0]


def by_modifier(node: "Node", name: str) -> bool:
    words = header(node, name)
    in_interface = any(each.type == "interface_declaration" for each in ancestors(node))
    return bool(re.search(r"\bpublic\b", words)) or (in_interface and not re.search(r"\bprivate\b", words))


def unless_hidden(node: "Node", name: str) -> bool:
    return not re.search(r"\b(?:private|protected)\b", header(node, name))


def by_capital(_node: "Node", name: str) -> bool:
    return name[0].isupper()


def in_grammar(job: Job, path: str, grammar: str, rule: str) -> Iterator[DeclaredItem]:
    """`rule` says which items are public: those with `public`, all but the private ones, or those with a capital."""
    return parsed(
        grammar, {"modifier": by_modifier, "unless hidden": unless_hidden, "capital": by_capital}[rule], job, path
    )
