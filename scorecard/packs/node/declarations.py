"""The items that a source file declares, for the spec gate."""

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from scorecard.checks.spec.items import DeclaredItem, ancestors, header, parsed
from scorecard.job import Job
from scorecard.syntax import treesitter

if TYPE_CHECKING:
    from tree_sitter import Node


def declared(job: Job, path: str) -> Iterator[DeclaredItem]:
    grammar = "tsx" if path.endswith(".tsx") else "typescript" if path.endswith("ts") else "javascript"
    return parsed(grammar, _is_public, job, path)


def _is_public(node: "Node", name: str) -> bool:
    outer = list(ancestors(node))
    if node.type.startswith(("method", "abstract_method")):
        return not re.search(r"\b(?:private|protected)\b", header(node, name))
    source = treesitter.text(outer[-1])
    exporting = r"\bexport\s*(?:type\s*)?\{[^}]*|\bexport\s+default\s+|\bexports(?:\.\w+)?\s*=\s*(?:\{[^;]*|\w+\s+)?"
    listed = rf"(?:{exporting})\b{re.escape(name)}\b"
    is_module = re.search(r"^\s*(?:import|export)\b|\bexports\b|\brequire\(", source, re.MULTILINE)
    return not is_module or any(each.type == "export_statement" for each in outer) or bool(re.search(listed, source))
