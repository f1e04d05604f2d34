"""The functions of Rust. lizard drops their types' names, and counts `where`, `?Sized` and `&&str` as decisions."""

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from scorecard.base.model import Function
from scorecard.checks.complexity import parsed, with_own_lines
from scorecard.checks.complexity.parsed import Syntax
from scorecard.job import Job
from scorecard.syntax import treesitter
from scorecard.syntax.treesitter import field

if TYPE_CHECKING:
    from tree_sitter import Node

_TEST = re.compile(r"#!?\[(?:(?:\w+::)*(?:test|bench|rstest|test_case)\b|cfg\((?:all\((?:[^()]*,)?)?test[,)])")


def attributes(item: "Node") -> Iterator[str]:
    """The attributes before an item, without white space."""
    node = item.prev_named_sibling
    while node and (node.is_extra or node.type == "attribute_item"):
        if node.type == "attribute_item":
            yield "".join(treesitter.text(node).split())
        node = node.prev_named_sibling


def is_test(item: "Node") -> bool:
    """Whether the item, or the whole file when it is a root, exists only in a test build."""
    inner = ("".join(treesitter.text(node).split()) for node in item.children if node.type == "inner_attribute_item")
    return any(map(_TEST.match, (*attributes(item), *inner)))


def _name(node: "Node") -> str:
    return field(node, "type").partition("<")[0].strip() if node.type == "impl_item" else field(node)


SYNTAX = Syntax(
    functions=("function_item",),
    decisions="""
        [(if_expression) (while_expression) (for_expression) (loop_expression) (try_expression)] @decision
        (binary_expression operator: ["&&" "||"] @decision)
        (let_chain "&&" @decision)
        (let_declaration "else" @decision)
        (match_pattern "if" @decision)
        ((match_arm pattern: (_) @pattern) @decision (#not-eq? @pattern "_"))
    """,
    name=_name,
    containers=("source_file", "mod_item", "impl_item", "trait_item"),
    separator="::",
    skips=is_test,
)


def functions(job: Job, path: str) -> list[Function]:
    return with_own_lines(path, parsed.spans(SYNTAX, "rust", treesitter.parse("rust", job.tree.read(path), path)))


def test_items(root: "Node") -> Iterator["Node"]:
    """The outermost items that exist only in a test build."""
    for item in root.named_children:
        if item.type != "attribute_item" and not item.is_extra and is_test(item):
            yield item
        elif item.type == "mod_item" and (body := item.child_by_field_name("body")):
            yield from test_items(body)


def test_lines(_: str, data: bytes) -> list[bytes]:
    """The test code inside a source file, with its attributes."""
    items = test_items(treesitter.parse("rust", data)) if b"test" in data else ()
    texts = (text for item in items for text in (*attributes(item), treesitter.text(item)))
    return [line.strip() for text in texts for line in text.encode().split(b"\n")]
