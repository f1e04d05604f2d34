"""A script for the project's interpreter, which alone knows what its syntax is. It imports nothing of ours.

`tree` prints the syntax tree of standard input as JSON. `errors` compiles the files that standard input lists.
"""

from __future__ import annotations

import ast
import json
import sys
import warnings
from typing import Any


def syntax_error(source: bytes, path: str) -> tuple[str, int, int, str] | None:
    """The path, line, column and message of a file's syntax error."""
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
    if not isinstance(value, ast.AST):
        return {"literal": "..." if value is Ellipsis else repr(value)}
    return {
        "type": type(value).__name__,
        "base": type(value).__mro__[1].__name__,
        "fields": list(ast.iter_fields(value)),
        "place": [(name, getattr(value, name, None)) for name in value._attributes],
    }


def _main(task: str) -> None:
    given = sys.stdin.buffer.read()
    if task == "tree":
        print(json.dumps(None if syntax_error(given, "") else ast.parse(given), default=_plain))
        return
    errors = []
    for path in json.loads(given):
        with open(path, "rb") as file:
            errors.append(syntax_error(file.read(), path))
    print(json.dumps([error for error in errors if error]))


if __name__ == "__main__":
    _main(sys.argv[1])
