"""A site of plain HTML pages."""

from scorecard.engine.job import Pack, late

PACK = Pack(
    name="web",
    markers=("index.html", "*.html", "*.htm"),
    suffixes=(".html", ".htm"),
    checks={
        "html": late("scorecard.checks.html.gate:check"),
        "links": late("scorecard.checks.links:check"),
        "a11y": late("scorecard.checks.a11y.html:check"),
    },
    inputs=lambda job: [job.prefix],  # A page may link into a project below it.
    fallback=True,
)
