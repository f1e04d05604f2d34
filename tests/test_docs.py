import re

from scripts.reference import pages
from tests.support import ROOT


def test_the_references_are_current():
    outdated = [path.name for path, text in pages().items() if path.read_text(encoding="utf-8") != text]
    assert not outdated, "Run `python -m scripts.reference`."


def test_links_lead_to_files():
    for page in [ROOT / "README.md", *(ROOT / "docs").rglob("*.md")]:
        prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(encoding="utf-8"), flags=re.DOTALL)
        for target in re.findall(r"\]\((?!https?:|#)([^)#]+)", prose):
            assert (page.parent / target).exists(), f"{page.name} links to {target}"
