"""One parser a format that tools write. Each takes bytes, and raises ValueError for what is not its format."""

Hits = dict[str, dict[int, bool]]
"""For each path as the report writes it: the measurable lines, and whether a test reached each."""


def record(hits: Hits, path: str, line: int, reached: bool) -> None:
    """A line may be listed many times, once a test or an instantiation. Reached once is reached."""
    lines = hits.setdefault(path, {})
    lines[line] = reached or lines.get(line, False)
