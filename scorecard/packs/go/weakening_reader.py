"""Tests of Go's testing package, with or without testify."""

import re
from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING

from scorecard.checks.weakening import braces
from scorecard.checks.weakening.braces import arguments, children, line
from scorecard.checks.weakening.units import MAY_SKIP, SKIP, Assertion, Body, Mark, Unit
from scorecard.job import Job
from scorecard.syntax.treesitter import field, parse, text

if TYPE_CHECKING:
    from tree_sitter import Node

_FAILS = re.compile(r"(?:t|tb|b|tt|\w+\.T\(\))\.(?:Errorf?|Fatalf?|Fail|FailNow)$")
_SKIPS = re.compile(r"(?:t|tb|b|tt|\w+\.T\(\))\.Skip(?:f|Now)?$")
_ASSERTS = re.compile(
    r"(?:assert|require|is|s|suite|s\.Require\(\))\.([A-Z]\w+)$|((?:assert|check|verify|expect|require)\w*)$"
)
_ONE_PLATFORM = re.compile(r"_(?:windows|darwin|plan9|aix|solaris|\w+bsd|android|ios|js|wasm|386|s390x)_test\.go$")
_ONE_ARGUMENT = {"True", "False", "Nil", "NotNil", "NoError", "Error", "Empty", "NotEmpty"}


def units(_job: Job, path: str, data: bytes) -> list[Unit]:
    nodes = parse("go", data, path).named_children
    constraints = [node for node in nodes if node.type == "comment" and re.match(r"//go:build\b", text(node))]
    marks = [Mark(SKIP if "ignore" in text(node) else MAY_SKIP, line(node)) for node in constraints]
    marks += [Mark(MAY_SKIP, 1)] if _ONE_PLATFORM.search(path) else []
    built = path.endswith("_test.go") and not re.search(r"(?:^|/)(?:[_.][^/]*$|testdata/)", path)
    found = []
    for node in nodes:
        if node.type in ("function_declaration", "method_declaration"):
            name = field(node, "name")
            test = built and re.match(r"(?:Test|Fuzz|Example)(?![a-z])", name) is not None
            scope = "".join(re.findall(r"(\w+)\)", field(node, "receiver")))
            found.append(Unit(path, scope, name, line(node), text(node), test, marks, partial(_body, node, test)))
    return found


def _body(node: "Node", test: bool) -> Body:
    tables = [
        children(each.child_by_field_name("body"))
        for each in braces.descendants(node)
        if each.type == "composite_literal" and re.match(r"(?:\[\]|map\[string\])(?:struct|test|tc)", text(each))
    ]
    return braces.read(node.child_by_field_name("body"), _visit, cases=sum(map(len, tables)), test=test)


def _visit(node: "Node") -> Iterator[Assertion | Mark]:
    """`if got != want { t.Errorf(...) }` asserts that its condition is false."""
    if node.type == "if_statement" and _fails(node.child_by_field_name("consequence")):
        condition = field(node, "condition")
        shown = f"if {'; '.join(filter(None, [field(node, 'initializer'), condition]))}"
        yield from [Assertion("false", (condition,), line(node), shown)] if condition != "false" else []
    elif node.type == "call_expression":
        function = field(node, "function")
        if _SKIPS.match(function):
            yield Mark(SKIP, line(node))
        elif (named := _ASSERTS.match(function)) and named[1] not in ("Run", "T", "Require", "New"):
            given = [argument for argument in arguments(node) if text(argument) != "t"]
            yield braces.assertion(node, named[1] or named[2], given[:1] if named[1] in _ONE_ARGUMENT else given)


def _fails(block: "Node | None") -> bool:
    statements = [
        s for child in children(block) for s in (children(child) if child.type == "statement_list" else [child])
    ]
    calls = [
        call for statement in statements if statement.type == "expression_statement" for call in children(statement)
    ]
    return any(_FAILS.match(field(call, "function")) for call in calls)
