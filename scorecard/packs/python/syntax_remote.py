"""A script for the project's interpreter, which alone knows what its syntax is. It imports nothing of ours.

`tree` prints the syntax tree of standard input as JSON. `errors` compiles the files that standard input lists.
"""

from __future__ import annotations

import ast
import json
import sys
import warnings
from typing import Any

_MAX_BYTES = 16 << 20  # As in the package, which this cannot import.


def syntax_error(source: bytes, path: str) -> tuple[str, int, int, str] | None:
    """The path, line, column and message of a file's syntax error."""
    if len(source) > _MAX_BYTES:
        return path, 1, 1, "the file is larger than 16 MiB: split it, or add it to scope.exclude"
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            compile(source, "<source>", "exec", dont_inherit=True)
    except SyntaxError as error:
        return path, error.lineno or 1, error.offset or 1, error.msg
    except (ValueError, RecursionError, MemoryError) as error:
        return path, 1, 1, str(error) or "the code is nested too deeply"
    return None


def _plain(value: Any) -> Any:
    if isinstance(value, complex):  # That of `1e999j` is no literal.
        return {"literal": "", "parts": [value.real, value.imag]}
    if not isinstance(value, ast.AST):
        return {"literal": "..." if value is Ellipsis else repr(value)}
    return {
        "type": type(value).__name__,
        "base": type(value).__mro__[1].__name__,
        "fields": list(ast.iter_fields(value)),
        "place": [(name, getattr(value, name, None)) for name in value._attributes],
    }


def _tree(source: bytes) -> ast.AST | None:
    return None if syntax_error(source, "") else ast.parse(source)


def _errors(listed: bytes) -> list[tuple[str, int, int, str]]:
    errors = []
    for path in json.loads(listed):
        with open(path, "rb") as file:
            errors.append(syntax_error(file.read(_MAX_BYTES + 1), path))
    return list(filter(None, errors))


if __name__ == "__main__":
    print(json.dumps((_tree if sys.argv[1] == "tree" else _errors)(sys.stdin.buffer.read()), default=_plain))
