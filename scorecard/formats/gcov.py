"""Annotated source as `gcov --stdout` and `llvm-cov gcov --stdout` print it."""

import os
import re

from scorecard.formats import Hits, record

_ROW = re.compile(rb"^ *(?:-: *0:Source:(.*?)\r?$|(#####|=====|\d[\d.]*[kMGTPE]?)\*?: *(\d+):)", re.MULTILINE)


def parse(data: bytes) -> Hits:
    hits: Hits = {}
    path = None
    for source, count, line in _ROW.findall(data):
        if source:
            path = os.fsdecode(source)
            hits.setdefault(path, {})
        elif path is None:
            raise ValueError("it has counts before any source")
        else:
            record(hits, path, int(line), count not in (b"#####", b"=====", b"0"))
    return hits
