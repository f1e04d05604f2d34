"""LCOV tracefiles."""

from scorecard.base.files import text_of
from scorecard.formats import Hits, record


def parse(data: bytes) -> Hits:
    hits: Hits = {}
    path = None
    for line in map(str.strip, text_of(data).split("\n")):
        kind, _, value = line.partition(":")
        if kind == "SF":
            path = value
            hits.setdefault(path, {})
        elif kind == "DA" and path is not None:
            number, count, *_ = value.split(",")
            record(hits, path, int(number), float(count) > 0)
        elif line == "end_of_record":
            path = None
    if path is not None:
        raise ValueError(f"it stops inside the record of {path}")
    if not hits and text_of(data).strip() not in ("", "TN:"):
        raise ValueError("it has no SF: record")
    return hits
