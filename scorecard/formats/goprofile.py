"""The profile that `go test -coverprofile` writes."""

from scorecard.base.files import text_of
from scorecard.formats import Hits, record

_MAX_BLOCK = 1_000_000


def parse(data: bytes) -> Hits:
    """Files are named by import path. Each test program lists every block, so most rows repeat."""
    mode, *rows = text_of(data).splitlines() or [""]
    if not mode.startswith("mode: "):
        raise ValueError("it has no mode line")
    hits: Hits = {}
    for row in set(filter(None, rows)):
        block, statements, count = row.rsplit(" ", 2)
        name, _, places = block.rpartition(":")
        first, last = (int(place.partition(".")[0]) for place in places.split(","))
        if last - first > _MAX_BLOCK:
            raise ValueError(f"it has a block of over {_MAX_BLOCK:,} lines")
        for line in range(first, last + 1) if int(statements) else ():
            record(hits, name, line, int(count) > 0)
    return hits
