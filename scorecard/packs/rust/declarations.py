"""The items that a source file declares, for the spec gate."""

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from scorecard.checks.spec.items import DeclaredItem, parsed
from scorecard.job import Job
from scorecard.syntax import treesitter

if TYPE_CHECKING:
    from tree_sitter import Node


def declared(job: Job, path: str) -> Iterator[DeclaredItem]:
    return parsed("rust", _is_public, job, path)


def _is_public(node: "Node", _name: str) -> bool:
    owner = node.parent and node.parent.parent
    if owner and (owner.type == "trait_item" or owner.child_by_field_name("trait")):
        return owner.type == "impl_item" or _is_public(owner, "")
    return node.type == "macro_definition" or re.match(r"pub\s", treesitter.text(node)) is not None
