"""The complexity of Python's functions."""

import ast
import inspect

import lizard
import pytest

from scorecard.packs.python.functions import complexity


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("return 1", 1),
        ("if a and b or c: pass\nelif d: pass\nelse: pass", 5),
        ("return [x for x in a if x if b for y in x], lambda: 1 if a else 2", 6),
        ("async for x in a: pass\nwhile a: pass", 3),
        ("try: pass\nexcept A: pass\nexcept B: pass\nfinally: pass", 3),
        ("match a:\n  case 1 if b: pass\n  case _ if b: pass\n  case _: pass", 5),
        ("@mark(a or b)\ndef inner():\n  if a: pass", 2),
    ],
)
def test_what_counts(body, expected):
    source = "async def f():\n" + "".join(f"    {line}\n" for line in body.split("\n"))
    assert complexity(ast.parse(source).body[0]) == expected


def test_it_agrees_with_lizard():
    source = inspect.getsource(inspect)
    counted = lizard.analyze_file.analyze_source_code("a.py", source).function_list
    theirs = {each.start_line: each.cyclomatic_complexity for each in counted}
    functions = [each for each in ast.parse(source).body if isinstance(each, ast.FunctionDef)]
    ours = {each.lineno: complexity(each) for each in functions if "finally:" not in ast.unparse(each)}
    assert len(ours) > 50 and ours == {line: theirs[line] for line in ours}
