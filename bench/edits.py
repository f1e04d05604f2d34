"""Seeded one-line edits to a Python project: half change nothing, half are meant to break something."""

import ast
import random
import subprocess
from dataclasses import dataclass
from pathlib import Path

OPPOSITES = {
    ast.Eq: ast.NotEq,
    ast.NotEq: ast.Eq,
    ast.Lt: ast.GtE,
    ast.Gt: ast.LtE,
    ast.In: ast.NotIn,
    ast.Is: ast.IsNot,
}


@dataclass(frozen=True)
class Edit:
    path: str
    line: int
    text: str
    harmless: bool

    def apply(self, root):
        lines = (root / self.path).read_bytes().split(b"\n")
        lines[self.line - 1] = self.text.encode()
        (root / self.path).write_bytes(b"\n".join(lines))


def candidates(root: Path, package: str):
    """The expression of every assignment, return and `if` that fits on one line, at import time too."""
    listed = subprocess.check_output(["git", "ls-files", f"{package}/*.py"], cwd=root, text=True).splitlines()
    for path in listed:
        source = (root / path).read_bytes()
        lines = source.split(b"\n")
        for node in ast.walk(ast.parse(source)):
            value = expression(node)
            if value is not None and value.lineno == value.end_lineno:
                yield path, lines[value.lineno - 1], node, value


def expression(node):
    if isinstance(node, ast.If):
        return node.test
    return node.value if isinstance(node, ast.Assign | ast.AugAssign | ast.Return) else None


def broken(node, value, text):
    if isinstance(value, ast.Compare) and type(value.ops[0]) in OPPOSITES:
        return ast.unparse(
            ast.Compare(value.left, [OPPOSITES[type(value.ops[0])](), *value.ops[1:]], value.comparators)
        )
    return f"not ({text})" if isinstance(node, ast.If) else other_value(value, text)


def other_value(value, text):
    constant = value.value if isinstance(value, ast.Constant) else None
    if isinstance(constant, bool):
        return f"not ({text})"
    step = {int: 1, str: "x"}.get(type(constant))
    return repr(constant + step) if step else "None"


def seeded(root: Path, package: str, seed: int):
    """An endless series, with every statement equally likely."""
    pool, chance = list(candidates(root, package)), random.Random(seed)
    harmless = False
    while True:
        path, line, node, value = chance.choice(pool)
        text = line[value.col_offset : value.end_col_offset].decode()
        changed = f"(({text}),)[0]" if not harmless else broken(node, value, text)
        if changed != text:
            harmless = not harmless
            edited = line[: value.col_offset].decode() + changed + line[value.end_col_offset :].decode()
            yield Edit(path, value.lineno, edited, harmless)
