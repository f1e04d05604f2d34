"""Clover XML, as PHPUnit writes it."""

from scorecard.formats import Hits, record, xml


def parse(data: bytes) -> Hits:
    top = xml.root(data, "coverage")
    if top.find("project") is None:
        raise ValueError("it has no <project>")
    hits: Hits = {}
    for file in top.iter("file"):
        path = file.get("path") or file.get("name", "")
        hits.setdefault(path, {})
        for line in file.iterfind("line"):
            record(hits, path, int(line.get("num", "")), int(line.get("count", "0")) > 0)
    return hits
