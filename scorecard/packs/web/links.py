"""The `links` gate: every local `href` and `src` names a file or a folder."""

import posixpath
import re
from collections.abc import Iterator
from urllib.parse import unquote

from scorecard.base.model import Finding, Outcome
from scorecard.checks.a11y.tree import UNKNOWN
from scorecard.git.layout import Layout
from scorecard.job import Job
from scorecard.packs.web.page import Page, attribute, line_of, pages

_ELSEWHERE = re.compile(r"[A-Za-z][A-Za-z0-9+.-]*:|//")
_COMPUTED = re.compile(rf"{UNKNOWN}|\$\{{|%[A-Z_]{{3,}}%")
_CANDIDATE = re.compile(r"([^\s,]\S*?)(?:,(?=\s|$)|(?=\s|$)[^,]*)")  # One address of a srcset, then its size.


def check(job: Job) -> Outcome:
    """A page that did not change can lose a target only to a deletion, or to a change in what git ignores."""
    changed, head = set(job.changed or ()), job.change.head.tree
    gone = [path for path in changed if path not in head]
    ignores = any(path.endswith(".gitignore") for path in changed)
    layout = Layout(job.tree)
    findings = []
    for page in pages(job, everything=job.focus is None and (ignores or bool(gone))):
        edited = job.changed is None or ignores or page.path in changed
        for line, written, target in _links(page, job.prefix):
            lost = any(path.startswith(target.removesuffix(".html")) for path in gone)
            if (edited or lost) and not _exists(layout, target):
                evidence = {"target": written}
                message = f"`{written}` is no file or folder of the project"
                findings.append(Finding("links.missing", page.path, message, line, evidence=evidence, key=written))
    return Outcome(tuple(findings))


def _links(page: Page, root: str) -> Iterator[tuple[int, str, str]]:
    """Each local link's line, its text, and the path that it names from the repository's root."""
    bases = (attribute(element, "href") for element in page.elements if element.tag == "base")
    base = next((href.strip() for href in bases if href is not None), "")
    if _ELSEWHERE.match(base) or _COMPUTED.search(base):
        return
    folder = posixpath.dirname(_joined(root, posixpath.dirname(page.path), base))
    for element in page.elements:
        for name in ("href", "src", "poster", "srcset") if element.tag != "base" else ():
            value = (attribute(element, name) or "").strip()
            for written in _CANDIDATE.findall(value) if name == "srcset" else [value]:
                path = re.split("[?#]", re.sub(r"[\t\n]", "", written).replace("\\", "/"))[0]
                # A piece's relative links start from the page that it is put in.
                placed = page.is_whole or path.startswith("/")
                if path and placed and not _ELSEWHERE.match(path) and not _COMPUTED.search(path):
                    yield line_of(element, name), written, posixpath.normpath(_joined(root, folder, unquote(path)))


def _joined(root: str, folder: str, path: str) -> str:
    return root + path.lstrip("/") if path.startswith("/") else posixpath.join(folder, path)


def _exists(layout: Layout, target: str) -> bool:
    """Hosts serve about.html as `about`, and Jekyll makes it of about.md, as it makes a.css of a.scss.

    What git ignores, a build may make.
    """
    sources = (target.removesuffix(".html") + suffix for suffix in (".md", ".markdown"))
    names = (target, f"{target}.html", *sources, re.sub(r"\.css$", ".scss", target))
    if target == "." or any(name in layout.tree for name in names) or f"{target}/" in layout.children:
        return True
    return not f"{target}/".startswith("../") and layout.out_of_sight(target, f"{target}/")
