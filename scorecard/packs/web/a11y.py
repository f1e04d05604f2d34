"""The `a11y` gate of HTML pages."""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import tinycss2
from turbohtml import Element, Text

from scorecard.base.model import Outcome
from scorecard.checks.a11y import rules
from scorecard.checks.a11y.tree import UNKNOWN, Tag, longhands
from scorecard.job import Job
from scorecard.packs.web.page import Page, attribute, line_of, pages

Declaration = tuple[bool, str, str]  # Important, property and value.

_STYLED_ELSEWHERE = re.compile(r"stylesheet|@import|tailwind|(?<!prefers-)color-scheme|bgcolor", re.IGNORECASE)
_BOUND = re.compile(r"(?:(?:[vx]-bind|th)?:|ng-attr-|\[(?:attr\.)?)([\w-]+)\]?")
_SETS_TEXT = re.compile(r"[vx]-(?:text|html)|th:u?text|ng-bind(?:-html)?|\[inner\w+\]|data-(?:i18n|l10n-id|bind)")
_BRANCHES = ("v-if", "v-else-if", "v-else", "ng-if", "*ngif", "th:if", "th:unless")
_INLINE = (1 << 20, 0, 0)


def check(job: Job) -> Outcome:
    return rules.outcome(map(markup, pages(job)), job.config)


def markup(page: Page) -> rules.Markup:
    tags: dict[Element, Tag] = {}
    for element in page.elements:
        attributes = {name: attribute(element, name) or "" for name in element.attrs}
        text = "".join(child.data for child in element.children if isinstance(child, Text))
        parent = tags.get(element.parent) if isinstance(element.parent, Element) else None
        tag = tags[element] = Tag(element.tag, line_of(element), attributes, parent, text=text)
        _bind(tag)
        # A template's content has no parent here, and each branch of a template language may be shown alone.
        is_branch = page.has_logic or not attributes.keys().isdisjoint(_BRANCHES)
        tag.group = parent.group if parent and not is_branch else len(tags)
        if parent:
            parent.children.append(tag)
    for _, element, name, value in sorted(_declared(page), key=lambda each: each[0]):
        if element in tags:
            tags[element].style[name] = value
    is_page = page.is_whole and not page.has_logic
    plain = is_page and not _STYLED_ELSEWHERE.search(page.text)
    return rules.Markup(page.path, list(tags.values()), is_page=is_page, plain_canvas=plain)


def _bind(tag: Tag) -> None:
    """Vue, Alpine, Angular, Thymeleaf and their like set attributes and text when the page runs."""
    for name in list(tag.attributes):
        tag.spreads |= UNKNOWN in name or name in ("v-bind", "x-bind")
        if _SETS_TEXT.fullmatch(name):
            tag.text += UNKNOWN
        elif (bound := _BOUND.fullmatch(name)) and bound[1] != "hidden":
            tag.attributes.setdefault(bound[1], UNKNOWN)


def _declared(page: Page) -> Iterator[tuple[tuple[bool, tuple[int, int, int], int], Element, str, str]]:
    """Each declaration with its rank in the cascade. Rules under `@media` and the like hold only at times."""
    sheets = (each.text for each in page.elements if each.tag == "style" and not attribute(each, "media"))
    parsed = (rule for sheet in sheets for rule in tinycss2.parse_stylesheet(sheet, skip_comments=True))
    for order, rule in enumerate(rule for rule in parsed if rule.type == "qualified-rule"):
        declarations = list(_declarations(rule.content))
        for selector in re.split(r",(?![^()\[\]]*[)\]])", tinycss2.serialize(rule.prelude)) if declarations else ():
            with suppress(ValueError):  # A pseudo-element, or no selector at all.
                for element in page.document.select(selector.strip()):
                    for important, name, value in declarations:
                        yield (important, _specificity(selector), order), element, name, value
    for element in page.elements:
        for important, name, value in _declarations(attribute(element, "style") or ""):
            yield (important, _INLINE, 0), element, name, value


def _specificity(selector: str) -> tuple[int, int, int]:
    plain = re.sub(r"\[[^\]]*\]", ".a", re.sub(r":where\([^)]*\)|:(?:not|is|has)(?=\()", " ", selector))
    return plain.count("#"), plain.count(".") + plain.count(":"), len(re.findall(r"(?:^|[\s>+~(])[A-Za-z]", plain))


def _declarations(source: Any) -> Iterator[Declaration]:
    for each in tinycss2.parse_blocks_contents(source, skip_comments=True) if source else ():
        if each.type == "declaration":
            value = tinycss2.serialize(each.value).strip()
            name = each.name if each.name.startswith("--") else each.lower_name
            yield from ((each.important, *pair) for pair in longhands(name, value if "--" in value else value.lower()))
