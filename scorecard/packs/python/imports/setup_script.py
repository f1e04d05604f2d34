"""The strings that can reach an argument of `setup()`, found without running the script."""

import ast
from collections import defaultdict
from collections.abc import Iterator


def _base_name(node: ast.AST) -> str:
    """`extras` for `extras["all"].append`."""
    while isinstance(node, ast.Subscript | ast.Attribute):
        node = node.value
    return node.id if isinstance(node, ast.Name) else ""


class Flow:
    def __init__(self, module: ast.Module) -> None:
        self._given: dict[object, list[ast.AST]] = defaultdict(list)  # By keyword or dictionary key.
        self._assigned: dict[str, list[ast.AST]] = defaultdict(list)  # By variable or function.
        for node in ast.walk(module):
            self._note_arguments(node)
            self._note_variables(node)

    def _note_arguments(self, node: ast.AST) -> None:
        if isinstance(node, ast.Call) and ast.unparse(node.func).endswith(("setup", "dict", "update")):
            for keyword in node.keywords:
                self._given[keyword.arg].append(keyword.value)
        elif isinstance(node, ast.Dict):
            for key, value in zip(node.keys, node.values, strict=True):
                self._given[getattr(key, "value", None)].append(value)
        elif isinstance(node, ast.Assign) and isinstance(target := node.targets[0], ast.Subscript):
            self._given[getattr(target.slice, "value", None)].append(node.value)

    def _note_variables(self, node: ast.AST) -> None:
        if isinstance(node, ast.Assign):
            for target in node.targets:
                self._assigned[_base_name(target)].append(node.value)
        elif isinstance(node, ast.AugAssign | ast.AnnAssign) and node.value:
            self._assigned[_base_name(node.target)].append(node.value)
        elif isinstance(node, ast.For):
            self._assigned[_base_name(node.target)].append(node.iter)
        elif isinstance(node, ast.withitem) and node.optional_vars:
            self._assigned[_base_name(node.optional_vars)].append(node.context_expr)
        elif isinstance(node, ast.FunctionDef):
            self._assigned[node.name] += [each for each in ast.walk(node) if isinstance(each, ast.Return | ast.Yield)]
        elif isinstance(node, ast.Call) and getattr(node.func, "attr", "") in ("append", "extend", "update", "add"):
            self._assigned[_base_name(node.func)] += [*node.args, *node.keywords]

    def _reach(self, argument: str) -> Iterator[ast.AST]:
        pending, seen = list(self._given[argument]), set()
        while pending:
            node = pending.pop()
            yield node
            if isinstance(node, ast.Name) and node.id not in seen:
                seen.add(node.id)
                pending += self._assigned[node.id]
            else:
                # The name of an extra declares nothing.
                pending += node.values if isinstance(node, ast.Dict) else ast.iter_child_nodes(node)

    def strings(self, argument: str) -> list[str]:
        nodes = self._reach(argument)
        return [node.value for node in nodes if isinstance(node, ast.Constant) and isinstance(node.value, str)]

    def literal(self, argument: str) -> list[str]:
        """The argument's value, when only one string can reach it."""
        found = self.strings(argument)
        return found if len(found) == 1 else []

    def keys(self, argument: str) -> list[str]:
        tables = [node for node in self._reach(argument) if isinstance(node, ast.Dict)]
        return [str(key.value) for node in tables for key in node.keys if isinstance(key, ast.Constant)]
