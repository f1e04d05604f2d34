"""Tests of Jest, Vitest, Mocha, Jasmine, AVA, Playwright and node:test, in JavaScript and TypeScript."""

import re
from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING

from scorecard.checks.weakening import braces
from scorecard.checks.weakening.braces import arguments, children, line
from scorecard.checks.weakening.language import DeclaredType
from scorecard.checks.weakening.units import EXPECT_FAILURE, FOCUS, MAY_SKIP, SKIP, Assertion, Body, Mark, Unit
from scorecard.job import Job
from scorecard.syntax.treesitter import field, parse, text

if TYPE_CHECKING:
    from tree_sitter import Node

_DECLARES = re.compile(r"([xf]?)(it|test|specify|describe|context|suite)((?:Or|If|Unless|Not|On|Skip)\w*)?$")
_SUITES = {"describe", "context", "suite"}
_MODIFIERS = {
    **dict.fromkeys(("x", "skip", "todo", "fixme"), SKIP),
    **dict.fromkeys(("skipIf", "runIf", "if"), MAY_SKIP),
    **dict.fromkeys(("failing", "fails", "fail"), EXPECT_FAILURE),
    **dict.fromkeys(("f", "only"), FOCUS),
}
_AVA = {"is", "not", "true", "false", "truthy", "falsy", "deepEqual", "equal", "same", "ok", "like", "regex", "throws",
        "throwsAsync", "assert", "snapshot", "match", "strictSame"}  # fmt: skip
_FUNCTIONS = ("arrow_function", "function_expression", "generator_function")


def units(_job: Job, path: str, data: bytes) -> list[Unit]:
    found, pending = [], [(_parse(path, data), "", list[Mark]())]
    while pending:
        node, scope, marks = pending.pop()
        names, given = _chain(node) if node.type == "call_expression" else ([""], [])
        declared = _DECLARES.match(names[0])
        if declared and (title := _title(node)) is not None and not {"step", "extend", "use"}.intersection(names):
            own = list(_marks(node, [declared[1], *names[1:], "skipIf" if declared[3] else ""]))
            if _SUITES.isdisjoint([declared[2], *names]):
                read = partial(_body, node, own, given if "each" in names or "for" in names else [])
                found.append(Unit(path, scope, title, line(node), text(node), True, marks, read))
                continue
            scope, marks = f"{scope}.{title}".lstrip("."), marks + own
        elif name := _helper(node):
            read = partial(braces.read, node, _visit, test=False)
            found.append(Unit(path, scope, name, line(node), text(node), False, [], read))
        pending += [(child, scope, marks) for child in reversed(node.named_children)]
    return found


def _parse(path: str, data: bytes) -> "Node":
    return parse("tsx" if path.endswith(".tsx") else "typescript" if path.endswith("ts") else "javascript", data, path)


def declared_types(_job: Job, path: str, data: bytes) -> dict[str, DeclaredType]:
    """What has no annotation is left out, since TypeScript infers its type."""
    found, pending = {}, [(_parse(path, data), "")]
    while pending:
        node, scope = pending.pop()
        scope = f"{scope}.{name}".lstrip(".") if (name := field(node, "name") or field(node, "pattern")) else scope
        for child in node.named_children:
            if child.type == "type_annotation" or (node.type == "type_alias_declaration" and text(child) != name):
                written = text(child).lstrip(": ")
                is_any = re.fullmatch(r"(?:.*\| )?any(?: \|.*)?|Promise<any>|any\[\]", written)
                what = "the result of " if child == node.child_by_field_name("return_type") else ""
                found[f"{what}`{scope}`"] = DeclaredType(line(child), "" if is_any else written)
            pending.append((child, scope))
    return found


def _helper(node: "Node") -> str:
    value = node.child_by_field_name("value") if node.type == "variable_declarator" else None
    is_function = node.type == "function_declaration" or (value is not None and value.type in _FUNCTIONS)
    return field(node, "name") if is_function and not re.search(r"\b(?:it|test)[.(]", text(node)) else ""


def _chain(node: "Node | None") -> tuple[list[str], list["Node"]]:
    """The names of `a.b(x).c(y)`, and its arguments."""
    names: list[str] = []
    given: list[Node] = []
    while node and node.type in ("call_expression", "member_expression"):
        if node.type == "member_expression":
            names.insert(0, field(node, "property"))
        else:
            given[:0] = arguments(node)
        node = node.child_by_field_name("object" if node.type == "member_expression" else "function")
    return [text(node) if node and node.type in ("identifier", "this") else "", *names], given


def _title(call: "Node") -> str | None:
    given = arguments(call)
    if given and given[0].type in ("string", "template_string"):
        return text(given[0])[1:-1]
    return text(given[0]) if given[1:] and given[-1].type in _FUNCTIONS else None


def _marks(call: "Node", modifiers: list[str]) -> Iterator[Mark]:
    yield from (Mark(_MODIFIERS[word], line(call)) for word in modifiers if word in _MODIFIERS)
    for option in (pair for given in arguments(call) if given.type == "object" for pair in children(given)):
        kind, value = _MODIFIERS.get(field(option, "key")), field(option, "value")
        if kind and value != "false":
            yield Mark(MAY_SKIP if kind == SKIP and value[0] not in "t\"'`" else kind, line(option))


def _body(call: "Node", marks: list[Mark], tables: list["Node"]) -> Body:
    function = next((given for given in arguments(call) if given.type in _FUNCTIONS), None)
    cases = len(set(map(text, children(tables[0])))) if tables and tables[0].type == "array" else 0
    return braces.read(function and function.child_by_field_name("body"), _visit, marks, cases, test=True)


def _visit(node: "Node") -> Iterator[Assertion | Mark]:
    if (
        node.type not in ("call_expression", "member_expression")
        or not (outer := node.parent)
        or _continues(outer, node)
    ):
        return
    (first, *rest), given = _chain(node)
    if first in ("this", "t", "test", "ctx", "context") and rest in (["skip"], ["todo"], ["fixme"]):
        yield Mark(MAY_SKIP if first == "test" and given else SKIP, line(node))
    elif (
        first == "expect"
        and rest
        and rest[0] not in ("any", "anything")
        and not rest[0].endswith(("Containing", "Matching"))
    ):
        raising = any("hrow" in word for word in rest)
        yield braces.assertion(node, "".join(rest), given[1:] if raising else given)
    elif "should" in rest or (first == "t" and _AVA.intersection(rest[:1])):
        yield braces.assertion(node, "".join(rest), given)
    elif re.match(r"assert|(?:expect|check|verify)[A-Z]", first) and node.type == "call_expression":
        verb = "".join(rest) or first
        yield braces.assertion(
            node, verb, given[:1] if verb in ("ok", "assert") else given[verb in ("throws", "rejects") :]
        )


def _continues(outer: "Node", node: "Node") -> bool:
    return node in (outer.child_by_field_name("object"), outer.child_by_field_name("function"))
