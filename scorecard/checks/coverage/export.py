"""A project's coverage as LCOV or Cobertura, for coverage services and editors."""

import time
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from scorecard.base.files import write_atomically
from scorecard.base.model import LineHits
from scorecard.base.paths import folder_of, name_of
from scorecard.base.text import visible

Files = Mapping[str, LineHits]


def write(out: Path, files: Files) -> None:
    """Cobertura for a name that ends in .xml. With no coverage an older file is emptied, not left to pass for new."""
    ordered = {visible(path).replace("\n", " "): hits for path, hits in sorted(files.items())}
    write_atomically(out, _cobertura(ordered) if out.suffix == ".xml" else "".join(_lcov(ordered)).encode())


def _lcov(files: Files) -> Iterator[str]:
    for path, hits in files.items():
        yield f"SF:{path}\n"
        yield from (f"DA:{line},{int(hit)}\n" for line, hit in sorted(hits.items()))
        yield f"LF:{len(hits)}\nLH:{sum(hits.values())}\nend_of_record\n"


def _cobertura(files: Files) -> bytes:
    valid, covered = sum(map(len, files.values())), sum(sum(hits.values()) for hits in files.values())
    counts = {"lines-valid": str(valid), "lines-covered": str(covered), "branches-valid": "0", "branches-covered": "0"}
    root = Element("coverage", _rates(files.values()) | counts, version="1", timestamp=str(int(time.time() * 1000)))
    SubElement(SubElement(root, "sources"), "source").text = "."
    packages, folders = SubElement(root, "packages"), dict[str, dict[str, LineHits]]()
    for path, hits in files.items():
        folders.setdefault(folder_of(path), {})[path] = hits
    for folder, inside in folders.items():
        package = SubElement(packages, "package", _rates(inside.values()), name=folder[:-1].replace("/", ".") or ".")
        classes = SubElement(package, "classes")
        for path, hits in inside.items():
            element = SubElement(classes, "class", _rates([hits]), name=name_of(path), filename=path)
            SubElement(element, "methods")
            lines = SubElement(element, "lines")
            for line, hit in sorted(hits.items()):
                SubElement(lines, "line", number=str(line), hits=str(int(hit)))
    indent(root)
    return bytes(tostring(root, "utf-8", xml_declaration=True)) + b"\n"


def _rates(files: Iterable[LineHits]) -> dict[str, str]:
    hits = [hit for lines in files for hit in lines.values()]
    return {"line-rate": f"{sum(hits) / len(hits) if hits else 1:.4g}", "branch-rate": "0", "complexity": "0"}
