"""Tests of JUnit and TestNG, with AssertJ, Hamcrest and Mockito."""

import re
from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING

from scorecard.checks.weakening import braces
from scorecard.checks.weakening.braces import arguments, children, line
from scorecard.checks.weakening.units import EXPECT_FAILURE, MAY_SKIP, SKIP, Assertion, Mark, Unit
from scorecard.job import Job
from scorecard.syntax.treesitter import field, parse, text

if TYPE_CHECKING:
    from tree_sitter import Node

_TEST = re.compile(r"@(?:[\w.]+\.)?(?:Test|ParameterizedTest|RepeatedTest|TestFactory|TestTemplate|Theory|Property)\b")
_SUREFIRE = re.compile(r"(?:/Test\w*|Tests?|TestCase)\.java$")  # The files that Maven runs unless told otherwise.
_MARKS = (
    (r"@(?:[\w.]+\.)?(?:Disabled|Ignore)\b|@Test\(.*enabled\s*=\s*false", SKIP),
    (r"@(?:[\w.]+\.)?(?:Disabled|Enabled)\w+", MAY_SKIP),
    (r"@Test\(.*expected(?:Exceptions)?\s*=", EXPECT_FAILURE),
)


def units(job: Job, path: str, data: bytes) -> list[Unit]:
    by_maven = path.partition("src/test/")[0] + "pom.xml" in job.tree
    passed_over = by_maven and not _SUREFIRE.search(path) and not re.search(rb"\babstract\s+class\b", data)
    marks = [Mark(MAY_SKIP, 1)] if passed_over else []
    return list(_units(parse("java", data, path), path, "", marks, by_name=False))


def _units(block: "Node | None", path: str, scope: str, marks: list[Mark], *, by_name: bool) -> Iterator[Unit]:
    for node in children(block):
        modifiers = next((child for child in children(node) if child.type == "modifiers"), None)
        annotations, name, body = children(modifiers), field(node, "name"), node.child_by_field_name("body")
        if node.type == "class_declaration":
            old_style = "TestCase" in field(node, "superclass")
            yield from _units(body, path, f"{scope}.{name}".lstrip("."), marks + _marks(annotations), by_name=old_style)
        elif node.type == "method_declaration":
            declared = any(_TEST.match(text(each)) for each in annotations) or (by_name and name.startswith("test"))
            test = declared and not any(
                w.type in ("private", "static") for w in (modifiers.children if modifiers else ())
            )
            read = partial(braces.read, body, _visit, _marks(annotations), _cases(annotations), test=test)
            yield Unit(path, scope, name, line(node), text(node), test, marks, read)


def _marks(annotations: list["Node"]) -> list[Mark]:
    return [Mark(kind, line(a)) for a in annotations for pattern, kind in _MARKS if re.match(pattern, text(a), re.S)]


def _cases(annotations: list["Node"]) -> int:
    sources = (node for each in annotations if "Source" in field(each, "name") for node in braces.descendants(each))
    return sum(len(children(node)) for node in sources if node.type == "element_value_array_initializer")


def _visit(node: "Node") -> Iterator[Assertion | Mark]:
    if node.type != "method_invocation":
        return
    name, given, first = field(node, "name"), arguments(node), node
    while (inner := first.child_by_field_name("object")) and inner.type == "method_invocation":
        first = inner
    if name.startswith("assume") or name == "abort":
        yield Mark(MAY_SKIP, line(node))
    elif first != node and re.match("assertThat|verify|then$", field(first, "name")):
        yield from [] if name in ("as", "describedAs") else [braces.assertion(node, name, arguments(first) + given)]
    elif name == "assertThat" and given[1:]:
        matcher = re.sub(r"^is\((?=\w+\()", "", text(given[-1])).partition("(")[0]
        yield braces.assertion(node, matcher, [given[-2], *arguments(given[-1])])
    elif re.match(r"assert(?!That|All)|check[A-Z]|fail$", name):
        yield braces.assertion(node, name, _without_message(name, given))


def _without_message(name: str, given: list["Node"]) -> list["Node"]:
    if name in ("assertTrue", "assertFalse", "assertNull", "assertNotNull"):
        return [node for node in given if node.type != "string_literal"][:1]
    return given[:1] if name.startswith("assertThrows") else given
