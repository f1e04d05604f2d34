"""JaCoCo's XML report."""

from scorecard.formats import Hits, xml


def parse(data: bytes) -> Hits:
    """A path is a package's folders and a file's name, without any source root."""
    return {
        f"{package.get('name', '')}/{source.get('name', '')}".removeprefix("/"): {
            int(line.get("nr", "")): int(line.get("ci", "0")) > 0 for line in source.iterfind("line")
        }
        for package in xml.root(data, "report").iter("package")
        for source in package.iterfind("sourcefile")
    }
