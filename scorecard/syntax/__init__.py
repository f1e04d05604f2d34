"""Parsers that several checks share, and their limits."""

from scorecard.base.errors import ScError

MAX_BYTES = 16 << 20
MAX_DEPTH = 4000  # Of a syntax tree. Each `else if` of a chain adds one or two.


def too_large(path: str) -> ScError:
    return _refusal(path, f"is larger than {MAX_BYTES >> 20} MiB")


def too_deep(path: str) -> ScError:
    return _refusal(path, f"is nested more than {MAX_DEPTH} levels deep")


def _refusal(path: str, why: str) -> ScError:
    message = f"{path or 'a source file'} {why}, and cannot be judged"
    return ScError(message, "Split it. If it is generated, add it to scope.exclude.", file=path or ".")
