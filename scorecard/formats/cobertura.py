"""Cobertura XML."""

from scorecard.formats import Hits, record, xml


def parse(data: bytes) -> tuple[Hits, list[str]]:
    """The lines, and the folders that their relative paths start from."""
    top = xml.root(data, "coverage")
    if top.find("packages") is None:
        raise ValueError("it has no <packages>")
    hits: Hits = {}
    for element in top.iter("class"):
        path = element.get("filename", "")
        hits.setdefault(path, {})
        for line in element.iter("line"):
            record(hits, path, int(line.get("number", "")), float(line.get("hits", "")) > 0)
    return hits, [text for source in top.iter("source") if (text := (source.text or "").strip())]
