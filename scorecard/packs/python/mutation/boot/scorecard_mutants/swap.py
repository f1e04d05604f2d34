"""Putting a mutant into a process that has already imported the code."""

from __future__ import annotations
import __future__

import ast
import gc
import os
import sys
from collections import Counter
from functools import lru_cache
from importlib.machinery import SourceFileLoader
from types import CodeType, FunctionType

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

_real = lru_cache(maxsize=None)(os.path.realpath)


def edited(source: bytes, start: tuple[int, int], end: tuple[int, int], text: str) -> bytes:
    lines = _lines(source)
    lines[start[0] - 1 : end[0]] = [lines[start[0] - 1][: start[1]] + text.encode() + lines[end[0] - 1][end[1] :]]
    return b"".join(lines)


def _lines(source: bytes) -> list[bytes]:
    return source[3 * source.startswith(b"\xef\xbb\xbf") :].splitlines(keepends=True)


class Loaded:
    """The live functions of the files to mutate, found once, before any fork."""

    def __init__(self, files: set[str]) -> None:
        self._functions = _live_functions(files)
        self._imported = _module_files() | {key[0] for key in self._functions}
        self._was_loaded = False

    def install(self, mutant: dict[str, Any]) -> None:
        """Raises SyntaxError for a mutant that is not Python, and ValueError when the swap cannot be made."""
        file = mutant["file"]
        with open(file, "rb") as stream:
            source = edited(stream.read(), mutant["start"], mutant["end"], mutant["text"])
        self._on_import(file, source)
        if file in self._imported:
            self._swap(file, source, mutant)
            self._was_loaded = True

    @property
    def took_effect(self) -> bool:
        return self._was_loaded

    def _on_import(self, file: str, source: bytes) -> None:
        usual = SourceFileLoader.get_code

        def get_code(loader: SourceFileLoader, name: str) -> CodeType | None:
            if _real(loader.path) != file:
                return usual(loader, name)
            self._was_loaded = True
            return compile(source, loader.path, "exec", dont_inherit=True)

        SourceFileLoader.get_code = get_code  # type: ignore[method-assign,assignment]

    def _swap(self, file: str, source: bytes, mutant: dict[str, Any]) -> None:
        first, last = mutant["function"]
        live = self._functions.get((file, mutant["symbol"].rpartition(".")[2], first))
        if not live:
            raise ValueError("the function was wrapped or compiled in a way that hides it")
        codes = list(_within(_compiled(_lines(source)[first - 1 : last], first, mutant["classes"], live[0].__code__)))
        places = Counter((code.co_name, code.co_firstlineno) for code in codes)
        for code in codes:
            self._replace(file, code, ambiguous=places[code.co_name, code.co_firstlineno] > 1)

    def _replace(self, file: str, code: CodeType, ambiguous: bool) -> None:
        for function in self._functions.get((file, code.co_name, code.co_firstlineno), ()):
            if ambiguous or function.__code__.co_freevars != code.co_freevars:
                raise ValueError("a closure that already exists does not fit the mutant")
            function.__code__ = code


def _live_functions(files: set[str]) -> dict[tuple[str, str, int], list[FunctionType]]:
    """By file, name and first line."""
    found: dict[tuple[str, str, int], list[FunctionType]] = {}
    for each in gc.get_objects():
        if type(each) is FunctionType and _real(each.__code__.co_filename) in files:
            code = each.__code__
            found.setdefault((_real(code.co_filename), code.co_name, code.co_firstlineno), []).append(each)
    return found


def _module_files() -> set[str]:
    names = [vars(module).get("__file__") for module in list(sys.modules.values()) if type(module) is type(sys)]
    return {_real(name) for name in names if isinstance(name, str)}


def _compiled(lines: list[bytes], first: int, classes: list[str], like: CodeType) -> CodeType:
    """One function, in the classes around it. Compiling the whole module would take longer than most tests."""
    indented = lines[0][:1].isspace()
    module = ast.parse(b"\n" * (first - 1 - indented) + b"if 1:\n" * indented + b"".join(lines))
    body = module.body[0].body if isinstance(module.body[0], ast.If) else module.body
    for name in reversed(classes):
        outer: Any = ast.parse(f"class {name}: pass").body[0]
        outer.body, body = body, [outer]
    module.body = body
    flags = like.co_flags & __future__.annotations.compiler_flag
    code: CodeType = compile(module, like.co_filename, "exec", flags=flags, dont_inherit=True)
    return code


def _within(code: CodeType) -> Iterator[CodeType]:
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from [] if constant.co_name == "__annotate__" else [constant]
            yield from _within(constant)
