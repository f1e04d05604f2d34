"""Which findings the base already has."""

import random
import re

import pytest

from scorecard.base.model import Finding
from scorecard.engine.matching import Matcher
from scorecard.git.tree import FILE, Tree


def side(files):
    """A tree, and a finding for each line that holds `bad`."""
    tree = Tree({path: (FILE, path) for path in files}, lambda path: files[path].encode())
    lines = [(path, *row) for path, text in files.items() for row in enumerate(text.split("\n"), 1)]
    marks = [(path, number, re.search(r"bad( `\w+`)?", line)) for path, number, line in lines]
    return tree, [Finding("lint.failed", path, mark[0], number) for path, number, mark in marks if mark]


def new_lines(before, after, origins=None):
    origins = origins or {path: path for path in after}
    (base, old), (head, new) = side(before), side(after)
    matched = Matcher(base, head, origins, origins.items).match(old, new)
    return [finding.line for position, finding in enumerate(new) if position not in matched]


@pytest.mark.parametrize(
    ("before", "after", "new"),
    [
        pytest.param("a\nbad\nb", "x\na\nbad\nb", [], id="lines move"),
        pytest.param("a\nbad 1\nb", "a\nbad 2\nb", [], id="its line is edited"),
        pytest.param("bad 1\na\nb\nc", "a\nb\nc\n    bad 1", [], id="moved and indented"),
        pytest.param("a\nbad\nb", "bad\na\nbad\nb", [1], id="a second of the same"),
        pytest.param("bad 1\na\nb", "a\nb\nbad 2", [3], id="one mended, another made"),
        pytest.param("bad `x` 1\na\nb", "a\nb\nbad `x` 2", [], id="about the same name"),
        pytest.param("def f():\nbad `x` 1\na\ndef g():", "def f():\na\ndef g():\nbad `x` 2", [4], id="elsewhere"),
        pytest.param("bad `x`", "bad `y`", [1], id="about another name"),
        pytest.param("class Cart\nbad `Cart`", "class Basket\nbad `Basket`", [], id="about a renamed class"),
        pytest.param("class Cart\nbad `Cart`", "class Cart\nbad `Basket`", [2], id="about another class"),
        pytest.param("f(a,\nbad,\nc)\nd\ng(e,\nh)", "f(a, bad, c)\nd\ng(e, h)", [], id="lines are joined"),
        pytest.param("f(bad, 'b')\n\nx=1", 'x = 0\n\nf(\n  bad,\n  "b",\n)\nx = 1', [], id="a line is split"),
    ],
)
def test_one_file(before, after, new):
    assert new_lines({"a": before}, {"a": after}) == new


def test_code_that_moves_to_another_file_keeps_its_finding_and_a_copy_does_not():
    assert new_lines({"a": "bad 1"}, {"a": "", "b": "bad 1"}) == []
    assert new_lines({"a": "bad 1"}, {"a": "bad 1", "b": "\nbad 1"}) == [2]


def test_a_message_may_name_a_file_that_moved():
    before, after = {"pkg/old.py": "x", "b": "bad `old`"}, {"pkg/fresh.py": "x", "b": "bad `fresh`"}
    assert new_lines(before, after, {"pkg/fresh.py": "pkg/old.py", "b": "b"}) == []
    assert new_lines(before, after, {"b": "b"}) == [1]


@pytest.mark.parametrize("seed", range(30))
def test_exactly_as_many_are_new_as_were_added(seed):
    chance = random.Random(seed)
    before = [chance.choice(["bad", f"bad {number}", "", f"line {number}"]) for number in range(20)]
    added = ["bad"] * chance.randrange(3) + ["other"] * chance.randrange(3)
    after = before[:]
    for line in added:
        after.insert(chance.randrange(len(after)), line)
    assert len(new_lines({"a": "\n".join(before)}, {"a": "\n".join(after)})) == added.count("bad")
