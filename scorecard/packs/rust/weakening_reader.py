"""Tests of Rust's own harness, and of attributes such as tokio::test and rstest."""

import posixpath
import re
from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING

from scorecard.checks.weakening import braces
from scorecard.checks.weakening.braces import line
from scorecard.checks.weakening.units import EXPECT_FAILURE, MAY_SKIP, SKIP, Assertion, Body, Mark, Unit
from scorecard.job import Job
from scorecard.syntax.treesitter import field, parse, text

if TYPE_CHECKING:
    from tree_sitter import Node

_TEST = re.compile(r"#\[(?:\w+::)*(?:test|rstest|test_case|quickcheck|\w+_test)\b")
_MARKS = (
    (r"#\[ignore\b|#!?\[cfg\((?:any\(\)|false|FALSE|never|not\(test\))\)", SKIP),
    (r"#\[cfg_attr\(.*\bignore\b|#!?\[cfg\((?!test\))", MAY_SKIP),
    (r"#\[should_panic\b", EXPECT_FAILURE),
)


def units(job: Job, path: str, data: bytes) -> list[Unit]:
    root = parse("rust", data, path)
    return [*_units(root, path, "", [], test_code=job.scope.is_test(path)), *_test_modules(job, root, path)]


def _test_modules(job: Job, root: "Node", path: str) -> Iterator[Unit]:
    """Without its `mod tests;` line, a file of tests is still there, and is never built."""
    attributes: list[Node] = []
    for node in braces.children(root):
        name = field(node, "name")
        if node.type == "mod_item" and "test" in name and not node.child_by_field_name("body"):
            folders = path.removesuffix(".rs"), posixpath.dirname(path)
            if any(posixpath.join(folder, name + end) in job.tree for folder in folders for end in (".rs", "/mod.rs")):
                yield Unit(path, "", f"mod {name}", line(node), text(node), True, _marks(attributes), Body)
        attributes = [*attributes, node] if node.type == "attribute_item" else []


def _units(block: "Node", path: str, scope: str, marks: list[Mark], *, test_code: bool) -> Iterator[Unit]:
    attributes: list[Node] = []
    for node in braces.children(block):
        if node.type in ("attribute_item", "inner_attribute_item"):
            marks = marks + _marks([node]) if node.type[0] == "i" else marks
            attributes += [node] if node.type[0] == "a" else []
            continue
        name, body, written = field(node, "name"), node.child_by_field_name("body"), list(map(text, attributes))
        if node.type == "mod_item" and body:
            inside = test_code or any("test" in attribute for attribute in written)
            yield from _units(body, path, f"{scope}.{name}".lstrip("."), marks + _marks(attributes), test_code=inside)
        elif node.type == "function_item" and ((test := any(map(_TEST.match, written))) or test_code):
            cases = sum(attribute.startswith(("#[case", "#[test_case")) for attribute in written)
            read = partial(braces.read, body, _visit, _marks(attributes) if test else [], cases, test=test)
            yield Unit(path, scope, name, line(node), "\n".join([*written, text(node)]), test, marks, read)
        attributes = []


def _marks(attributes: list["Node"]) -> list[Mark]:
    kinds = [next((kind for pattern, kind in _MARKS if re.match(pattern, text(a), re.S)), None) for a in attributes]
    return [Mark(kind, line(attribute)) for kind, attribute in zip(kinds, attributes, strict=True) if kind]


def _visit(node: "Node") -> Iterator[Assertion]:
    if node.type == "macro_invocation" and "assert" in (name := field(node, "macro").rpartition("::")[2]):
        given = [""]
        for token in node.named_children[-1].children[1:-1]:
            given[-1:] = [given[-1], ""] if token.type == "," else [f"{given[-1]} {text(token)}"]
        wanted = 1 if name.endswith("assert") else 2 if name.endswith(("_eq", "_ne")) else len(given)
        yield Assertion(name, tuple(filter(None, given[:wanted])), line(node), text(node))
    elif node.type == "call_expression" and re.match(r"(?:assert|check|verify)\w*$", field(node, "function")):
        yield braces.assertion(node, field(node, "function"), braces.arguments(node))
