"""The items that a source file declares, for the spec gate."""

import ast
import re
from collections.abc import Iterator

from scorecard.checks.spec.items import DeclaredItem
from scorecard.checks.spec.mentions import CLASS, CONSTANT, ENUM, FUNCTION, INTERFACE, STRUCT, TYPE
from scorecard.job import Job
from scorecard.packs.python.syntax import FUNCTIONS, blocks, parse


def declared(job: Job, path: str) -> Iterator[DeclaredItem]:
    tree = parse(job.tree.read(path), job)
    return _in_block(tree.body if tree else [], True)


def _in_block(block: list[ast.stmt], public: bool) -> Iterator[DeclaredItem]:
    for node in block:
        name = getattr(node, "name", "")
        if isinstance(node, FUNCTIONS):
            yield DeclaredItem(name, (FUNCTION,), public and _is_open(name))
            continue
        if isinstance(node, ast.ClassDef):
            bases = " ".join(map(ast.unparse, [*node.bases, *node.keywords]))
            special = [
                kind for kind, hint in ((ENUM, "Enum|Flag"), (INTERFACE, "Protocol|ABC")) if re.search(hint, bases)
            ]
            yield DeclaredItem(name, (CLASS, STRUCT, TYPE, *special), public and _is_open(name))
        yield from (DeclaredItem(each, (CONSTANT, TYPE), public and _is_open(each)) for each in _assigned(node))
        for inner in blocks(node):
            yield from _in_block(inner, public and (not isinstance(node, ast.ClassDef) or _is_open(name)))


def _assigned(node: ast.stmt) -> list[str]:
    if not isinstance(node, ast.Assign | ast.AnnAssign) and type(node).__name__ != "TypeAlias":
        return []
    targets = getattr(node, "targets", None) or [getattr(node, "target", None) or vars(node)["name"]]
    return [each.id for target in targets for each in ast.walk(target) if isinstance(each, ast.Name)]


def _is_open(name: str) -> bool:
    return not name.startswith("_") or name.endswith("__")
