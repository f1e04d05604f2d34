"""A site of plain HTML pages."""

from scorecard.job import late
from scorecard.job.pack import Pack

PACK = Pack(
    name="web",
    markers=("index.html", "*.html", "*.htm"),
    suffixes=(".html", ".htm"),
    checks={
        "html": late("scorecard.packs.web.markup:check"),
        "links": late("scorecard.packs.web.links:check"),
        "a11y": late("scorecard.packs.web.a11y:check"),
    },
    inputs=lambda job: [job.prefix],  # A page may link into a project below it.
    fallback=True,
)
