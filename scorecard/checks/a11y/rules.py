"""The accessibility rules. Each reports only what the markup proves."""

import re
from collections.abc import Callable, Iterator
from functools import cached_property

from scorecard.base.model import Finding, Outcome
from scorecard.checks.a11y.contrast import too_low
from scorecard.checks.a11y.tree import UNKNOWN, Tag
from scorecard.job.config import Config

Problems = Iterator[tuple[Tag, str]]

_NO_LABEL = ("hidden", "submit", "reset", "button", "image")
_LANDMARKS = ("main", "nav", "header", "footer", "aside")
_LANDMARK_ROLES = {"main", "navigation", "banner", "contentinfo", "complementary", "search", "region"}
_NOT_SHOWN = ("script", "style", "template", "head")


class Markup:
    """A file's tags in source order. `is_page` is false for a piece of a page, which others may complete."""

    def __init__(self, path: str, tags: list[Tag], *, is_page: bool, plain_canvas: bool = False) -> None:
        self.path = path
        self.tags = tags
        self.is_page = is_page
        self.plain_canvas = plain_canvas  # No style sheet elsewhere can change its black on white.

    @cached_property
    def shown(self) -> list[Tag]:
        hidden: set[Tag | None] = set()
        for tag in self.tags:
            if tag.is_hidden or tag.parent in hidden:
                hidden.add(tag)
        return [tag for tag in self.tags if tag not in hidden]

    @cached_property
    def ids(self) -> set[str]:
        return {tag.attributes["id"] for tag in self.tags if "id" in tag.attributes}

    @cached_property
    def labelled(self) -> set[str]:
        labels = (tag for tag in self.tags if tag.name in ("label", "") and "for" in tag.attributes)
        return {tag.attributes["for"] for tag in labels if _has_content(self, tag)}

    def is_named(self, tag: Tag) -> bool:
        """By an attribute. A reference to an id that a whole page lacks names nothing."""
        references = tag.attributes.get("aria-labelledby", "").split()
        resolves = any(not self.is_page or UNKNOWN in name or name in self.ids for name in references)
        return resolves or tag.has("aria-label", "title")

    def has_label(self, tag: Tag) -> bool:
        own = tag.attributes.get("id", "")
        if own and (own in self.labelled or UNKNOWN in own or UNKNOWN in self.labelled):
            return True
        wrappers = (each for each in tag.upward() if each.name in ("label", "") and _has_content(self, each))
        return any(not each.name or each.attributes.get("for", own) == own for each in wrappers)


def _img_alt(markup: Markup) -> Problems:
    for tag in markup.shown:
        is_image = tag.name == "img" or (tag.name == "input" and tag.word("type") == "image")
        is_image = is_image or (tag.name == "area" and "href" in tag.attributes)
        decorates = tag.word("role") in ("none", "presentation")
        if is_image and "alt" not in tag.attributes and not decorates and not markup.is_named(tag):
            yield tag, f"<{tag.name}> has no alt"


def _label(markup: Markup) -> Problems:
    for tag in markup.shown:
        kind = tag.word("type") if tag.name == "input" else ""
        needs = tag.name in ("input", "select", "textarea") and kind not in _NO_LABEL and UNKNOWN not in kind
        if needs and not markup.is_named(tag) and not markup.has_label(tag):
            yield tag, f"<{tag.name}> has no label"


def _name(markup: Markup) -> Problems:
    for tag in markup.shown:
        is_control = tag.name == "button" or (tag.name == "a" and "href" in tag.attributes)
        is_control = is_control or tag.word("role") in ("button", "link")
        if tag.name == "input":
            is_control = tag.word("type") == "button" and not tag.has("value")
        if (
            is_control
            and tag.name
            and not _has_content(markup, tag)
            and not (tag.name != "a" and _is_labelled(markup, tag))
        ):
            yield tag, f"<{tag.name}> has no text or other name"


def _is_labelled(markup: Markup, tag: Tag) -> bool:
    return tag.attributes.get("id") in markup.labelled or any(each.name == "label" for each in tag.upward())


def _has_content(markup: Markup, top: Tag) -> bool:
    pending = [top]
    for tag in pending:
        if not tag.name or tag.text.strip() or tag.has("alt") or markup.is_named(tag):
            return True
        if "-" in tag.name or tag.name == "slot":  # A custom element brings content of its own.
            return True
        pending += [child for child in tag.children if not child.is_hidden and child.name not in _NOT_SHOWN]
    return False


def _heading_order(markup: Markup) -> Problems:
    last: dict[int, int] = {}
    for tag in markup.shown:
        if re.fullmatch("h[1-6]", tag.name):
            level = int(tag.word("aria-level") if re.fullmatch("[1-9]", tag.word("aria-level")) else tag.name[1])
            if level > last.get(tag.group, level) + 1:
                yield tag, f"<h{level}> follows <h{last[tag.group]}>"
            last = {tag.group: level}  # A heading that is shown only at times may be the level between.
        elif not tag.name:  # A component may render the level between.
            last.pop(tag.group, None)


def _html_lang(markup: Markup) -> Problems:
    if markup.is_page and not markup.tags[0].has("lang", "xml:lang"):
        yield markup.tags[0], "<html> has no lang"


def _document_title(markup: Markup) -> Problems:
    titles = (tag for tag in markup.tags if tag.name == "title" and all(each.name != "svg" for each in tag.upward()))
    if markup.is_page and not any(title.text.strip() for title in titles):
        yield markup.tags[0], "The page has no <title> with text"


def _landmark(markup: Markup) -> Problems:
    roles = {role for tag in markup.tags for role in tag.word("role").split()}
    if markup.is_page and roles.isdisjoint(_LANDMARK_ROLES) and not any(tag.name in _LANDMARKS for tag in markup.tags):
        body = next((tag for tag in markup.tags if tag.name == "body"), markup.tags[0])
        yield body, "The page has no main, nav, header, footer or aside"


def _duplicate_id(markup: Markup) -> Problems:
    seen: set[tuple[int, str]] = set()
    for tag in markup.tags:
        name = tag.attributes.get("id", "")
        if name and tag.name and UNKNOWN not in name:
            if (tag.group, name) in seen:
                yield tag, f"The id `{name}` is used again"
            seen.add((tag.group, name))


def _tabindex(markup: Markup) -> Problems:
    for tag in markup.tags:
        if tag.name and re.match(r"\+?0*[1-9]", tag.word("tabindex")):
            yield tag, f"<{tag.name}> has tabindex {tag.word('tabindex')[:10]}"


def _autoplay(markup: Markup) -> Problems:
    for tag in markup.tags:
        plays = tag.name in ("audio", "video") and UNKNOWN not in tag.attributes.get("autoplay", UNKNOWN)
        if plays and not tag.spreads and tag.attributes.keys().isdisjoint(("controls", "muted")):
            yield tag, f"<{tag.name}> plays by itself and has no controls"


def _contrast(markup: Markup) -> Problems:
    """One choice of colours is reported once, at the first text that shows it."""
    reported = set()
    for tag in markup.shown:
        readable = tag.text.strip() and not any(
            e.name in _NOT_SHOWN or "disabled" in e.attributes for e in tag.upward()
        )
        message = too_low(tag, plain_canvas=markup.plain_canvas) if readable else None
        inline = tag if "style" in tag.attributes else None
        if message and (message, inline) not in reported:
            reported.add((message, inline))
            yield tag, message


RULES: dict[str, tuple[str, Callable[[Markup], Problems]]] = {
    "img-alt": ("1.1.1", _img_alt),
    "label": ("1.3.1", _label),
    "name": ("4.1.2", _name),
    "heading-order": ("1.3.1", _heading_order),
    "html-lang": ("3.1.1", _html_lang),
    "document-title": ("2.4.2", _document_title),
    "landmark": ("2.4.1", _landmark),
    "duplicate-id": ("4.1.2", _duplicate_id),
    "tabindex": ("2.4.3", _tabindex),
    "autoplay": ("1.4.2", _autoplay),
    "contrast": ("1.4.3", _contrast),
}
"""Each rule's WCAG success criterion and its test."""


def findings(markup: Markup) -> Iterator[Finding]:
    for name, (criterion, rule) in RULES.items():
        for tag, message in rule(markup):
            yield Finding(f"a11y.{name}", markup.path, message, tag.line, evidence={"sc": criterion})


def outcome(files: Iterator[Markup], config: Config) -> Outcome:
    disabled = {"a11y." + name.removeprefix("a11y.") for name in config["a11y.disable"]}
    found = [finding for markup in files for finding in findings(markup)]
    kept = tuple(finding for finding in found if finding.rule not in disabled)
    return Outcome(kept, silenced=len(found) - len(kept))
