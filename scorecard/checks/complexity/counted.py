"""Functions as lizard reads them."""

from collections.abc import Iterator

from scorecard.checks.complexity import Span


def spans(text: str, suffix: str) -> Iterator[Span]:
    """`suffix` must be one that lizard knows, such as ".java": it reads any other as C."""
    import lizard

    for found in lizard.analyze_file.analyze_source_code(f"source{suffix}", text).function_list:
        first, last = found.start_line, found.end_line
        yield Span(found.name, first, last, found.cyclomatic_complexity, range(first, last + 1))
