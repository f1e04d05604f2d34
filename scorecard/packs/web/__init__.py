"""A site of plain HTML pages."""

from scorecard.job import late
from scorecard.job.pack import Pack
from scorecard.packs.web.parser import required_by

PACK = Pack(
    name="web",
    markers=("index.html", "*.html", "*.htm"),
    suffixes=(".html", ".htm"),
    checks={
        "html": required_by(late("scorecard.packs.web.markup:check")),
        "links": required_by(late("scorecard.packs.web.links:check")),
        "a11y": required_by(late("scorecard.packs.web.a11y:check")),
    },
    inputs=lambda job: [job.prefix],  # A page may link into a project below it.
    fallback=True,
)
