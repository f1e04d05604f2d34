"""The `perf.*` hints: loops inside loops, and clones inside loops."""

from collections.abc import Iterator
from itertools import takewhile
from typing import TYPE_CHECKING

from scorecard.base.model import Finding, Outcome
from scorecard.checks.complexity import parsed
from scorecard.job import Job
from scorecard.packs.rust import complexity
from scorecard.packs.rust.project import is_test_only
from scorecard.syntax import treesitter

if TYPE_CHECKING:
    from tree_sitter import Node

_LOOPS = ("for_expression", "while_expression", "loop_expression")
_QUERY = """
    [(for_expression) (while_expression) (loop_expression)] @perf.nested_loop
    ((call_expression function: (field_expression field: (_) @method)) @perf.clone_in_loop (#eq? @method "clone"))
"""
_SAYS = {"perf.nested_loop": "has a loop inside a loop", "perf.clone_in_loop": "clones a value inside a loop"}


def check(job: Job) -> Outcome:
    paths = [path for path in job.sources((".rs",)) if not is_test_only(job, path)]
    return Outcome(tuple(hint for path in paths for hint in hints(path, job.tree.read(path))))


def hints(path: str, data: bytes) -> Iterator[Finding]:
    """At most one of each rule for a function."""
    root = treesitter.parse("rust", data, path)
    found = parsed.captures("rust", _QUERY, root)
    lines = {rule: sorted(node.start_point.row + 1 for node in found.get(rule, ()) if _repeats(node)) for rule in _SAYS}
    for function in parsed.spans(complexity.SYNTAX, "rust", root):
        for rule, says in _SAYS.items():
            if line := next((line for line in lines[rule] if line in function.body), None):
                yield Finding(rule, path, f"{function.symbol} {says}", line=line, symbol=function.symbol)


def _repeats(node: "Node") -> bool:
    """Whether it is in a loop's body. What a `for` goes over is computed once."""
    inside = takewhile(lambda outer: outer.type != "function_item", treesitter.outwards(node))
    return any(outer.type == "block" and outer.parent and outer.parent.type in _LOOPS for outer in inside)
