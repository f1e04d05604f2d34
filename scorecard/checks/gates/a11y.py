"""Markup is accessible."""

from collections.abc import Iterator

from scorecard.base.rules import Rule
from scorecard.job.gate import Gate, Plan, Task, any_outcome, by_setting
from scorecard.job.project import Project

RULES = (
    Rule(
        "a11y.img-alt", "a11y", "warning", "a11y:{file}:{line}:img-alt",
        "An image has no text alternative",
        "A screen reader has nothing to say for the image. WCAG 1.1.1.",
        'Add alt="...", or alt="" if the image only decorates.',
    ),
    Rule(
        "a11y.label", "a11y", "warning", "a11y:{file}:{line}:label",
        "A form control has no label",
        "A screen reader cannot say what the control is for. WCAG 1.3.1.",
        "Add a <label for>, wrap it in a <label>, or add aria-label.",
    ),
    Rule(
        "a11y.name", "a11y", "warning", "a11y:{file}:{line}:name",
        "A link or button has no name",
        "A screen reader cannot say what it does. WCAG 4.1.2.",
        "Give it text, an image with alt, or aria-label.",
    ),
    Rule(
        "a11y.heading-order", "a11y", "warning", "a11y:{file}:{line}:heading-order",
        "A heading skips a level",
        "People who move by headings take a gap for missing content. WCAG 1.3.1.",
        "Use the next level down, and size it with CSS.",
    ),
    Rule(
        "a11y.html-lang", "a11y", "warning", "a11y:{file}:{line}:html-lang",
        "The page does not name its language",
        "A screen reader needs the language to pronounce the text. WCAG 3.1.1.",
        'Add lang to <html>, such as lang="en".',
    ),
    Rule(
        "a11y.document-title", "a11y", "warning", "a11y:{file}:{line}:document-title",
        "The page has no title",
        "The title is the first thing that a screen reader says. WCAG 2.4.2.",
        "Add a <title> with text.",
    ),
    Rule(
        "a11y.landmark", "a11y", "warning", "a11y:{file}:{line}:landmark",
        "The page has no landmark",
        "Landmarks let people skip to the content. WCAG 2.4.1.",
        "Put the content in <main>.",
    ),
    Rule(
        "a11y.duplicate-id", "a11y", "warning", "a11y:{file}:{line}:duplicate-id",
        "An id is used twice",
        "Labels and ARIA references find only the first element. WCAG 4.1.2.",
        "Make the id unique.",
    ),
    Rule(
        "a11y.tabindex", "a11y", "warning", "a11y:{file}:{line}:tabindex",
        "A tabindex is above 0",
        "It pulls the element ahead of the page's own focus order. WCAG 2.4.3.",
        "Use 0, and order the markup as focus should move.",
    ),
    Rule(
        "a11y.autoplay", "a11y", "warning", "a11y:{file}:{line}:autoplay",
        "Sound plays by itself with no controls",
        "It drowns a screen reader, and cannot be stopped. WCAG 1.4.2.",
        "Add controls or muted, or remove autoplay.",
    ),
    Rule(
        "a11y.contrast", "a11y", "warning", "a11y:{file}:{line}:contrast",
        "Text has too little contrast",
        "Text needs 4.5:1 against its background, and large text 3:1. WCAG 1.4.3.",
        "Darken one colour or lighten the other.",
    ),
)  # fmt: skip


def _tasks(plan: Plan) -> Iterator[Task]:
    for project in plan.projects:
        if "a11y" in project.pack.checks and ("a11y" in project.commands or _has_markup(project)):
            yield plan.project_task("a11y", project, project.pack.checks["a11y"])


def _has_markup(project: Project) -> bool:
    suffixes = tuple({".jsx", ".tsx", ".html", ".htm"}.intersection(project.pack.suffixes))
    return any(path.endswith(suffixes) and project.job.owns(path) for path in project.job.tree)


GATE = Gate("a11y", RULES, reuse=any_outcome, tasks=_tasks, enforcement=by_setting("a11y.enforce"), area="a11y")
