"""The `a11y` gate of JSX. What a component or an expression renders is unknown, and counts in its favour."""

import re
from typing import TYPE_CHECKING

from scorecard.base.files import text_of
from scorecard.base.model import Outcome
from scorecard.checks.a11y import rules
from scorecard.checks.a11y.tree import UNKNOWN, Tag, longhands
from scorecard.job import Job
from scorecard.syntax import treesitter

if TYPE_CHECKING:
    from tree_sitter import Node

_ELEMENTS = ("jsx_element", "jsx_self_closing_element")
_RENAMED = {"htmlfor": "for", "classname": "class"}
_CONTENT = ("children", "dangerouslysetinnerhtml", "innerhtml", "textcontent")


def check(job: Job) -> Outcome:
    paths = [path for path in job.sources((".jsx", ".tsx")) if not job.scope.is_test(path)]
    return rules.outcome((markup(path, job.tree.read(path)) for path in paths), job.config)


def markup(path: str, data: bytes) -> rules.Markup:
    tags: list[Tag] = []
    root = treesitter.parse("tsx" if path.endswith(".tsx") else "javascript", text_of(data).encode(), path)
    pending: list[tuple[Node, Tag | None, bool]] = [(root, None, False)]
    while pending:
        node, parent, is_child = pending.pop()
        if node.type not in _ELEMENTS:
            pending += [(child, parent, False) for child in reversed(node.named_children)]
            continue
        tag = _tag(node, parent)
        # Inside an expression, it may be one of several branches.
        tag.group = parent.group if parent and is_child else len(tags)
        tags.append(tag)
        if parent:
            parent.children.append(tag)
        pending += [(child, tag, True) for child in reversed(node.named_children)]
    return rules.Markup(path, tags, is_page=False)


def _tag(node: "Node", parent: Tag | None) -> Tag:
    opening = node.child_by_field_name("open_tag") or node
    written = opening.child_by_field_name("name")
    name = treesitter.text(written) if written else "fragment"
    tag = Tag(name if re.fullmatch(r"[a-z][\w-]*", name) else "", node.start_point[0] + 1, {}, parent)
    for child in opening.named_children:
        if child.type == "jsx_attribute":
            _add(tag, treesitter.text(child.named_children[0]).lower(), child.named_children[1:])
        tag.spreads |= child.type == "jsx_expression" and _inside(child) is not None
    for child in node.named_children if node is not opening else ():
        if child.type in ("jsx_text", "html_character_reference"):
            tag.text += treesitter.text(child)
        elif child.type == "jsx_expression":
            tag.text += _value(child) or ""
    tag.text += UNKNOWN if tag.attributes.keys() & _CONTENT else ""
    return tag


def _add(tag: Tag, name: str, values: list["Node"]) -> None:
    value = _value(values[0]) if values else "true"
    if value is not None and not (name == "hidden" and UNKNOWN in value):
        tag.attributes[_RENAMED.get(name, name)] = value
    style = _inside(values[0]) if name == "style" and values else None
    for pair in style.named_children if style and style.type == "object" else ():
        key, given = pair.child_by_field_name("key"), pair.child_by_field_name("value")
        if key and given:
            css = re.sub("[A-Z]", r"-\g<0>", treesitter.text(key).strip("'\"")).lower()
            unit = "px" if given.type == "number" and css == "font-size" else ""
            tag.style.update(longhands(css, (_value(given) or "").lower() + unit))
        elif pair.type != "comment":  # A spread or a shorthand may replace any colour before it.
            tag.style |= dict.fromkeys(("color", "background-color"), UNKNOWN)


def _value(node: "Node | None") -> str | None:
    """None for what React leaves out."""
    if node is not None and node.type == "jsx_expression":
        node = _inside(node)
    if node is None or node.type in ("false", "null", "undefined"):
        return None
    text = treesitter.text(node)
    if node.type == "string" or (node.type == "template_string" and "${" not in text):
        return text[1:-1]
    return text if node.type in ("number", "true") else UNKNOWN


def _inside(node: "Node") -> "Node | None":
    return next((child for child in node.named_children if child.type != "comment"), None)
