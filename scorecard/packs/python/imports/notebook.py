"""The Python code of a Jupyter notebook."""

import json
import re
from typing import NamedTuple

from scorecard.base.shapes import dig, strings
from scorecard.packs.python.imports.distributions import normal

FROM_THE_HOST = ("IPython", "ipykernel", "ipywidgets", "google.colab")
_INSTALL = r"\b(?:pip3?|conda|mamba|uv) (?:install|add)\b(.*)"
_RUNS_PYTHON = r"%%(?:time|timeit|capture|prun)\b"


class Cell(NamedTuple):
    text: str
    lines: list[int]  # For each line of `text`, its line in the file.


class NotebookCode(NamedTuple):
    cells: list[Cell]
    installs: frozenset[str]  # The distributions that the notebook installs for itself.


def read(text: str) -> NotebookCode:
    """A file that is not a Python notebook, such as a Git LFS pointer, has no code."""
    try:
        notebook = json.loads(text)
    except (ValueError, RecursionError):
        notebook = {}
    named = strings(notebook, "metadata", "kernelspec", "language")
    named += strings(notebook, "metadata", "language_info", "name")
    cells = dig(notebook, "cells", "*") if all("python" in name.lower() for name in named) else []
    sources = ["".join(strings(cell, "source", "*")) for cell in cells if strings(cell, "cell_type") == ["code"]]
    commands = " ".join(re.findall(_INSTALL, "\n".join(sources).replace("\\\n", " ")))
    installs = frozenset(map(normal, re.findall(r"""(?:^|[\s"'/])([A-Za-z][\w.-]*)""", commands)))
    python = [each for each in sources if "import" in each and (each[:2] != "%%" or re.match(_RUNS_PYTHON, each))]
    return NotebookCode([_cell(source, text) for source in python], installs)


def _cell(source: str, notebook: str) -> Cell:
    """Magics and shell commands become `pass`, so that the rest parses and keeps its lines."""
    lines, at = [], 0
    for line in source.split("\n"):
        written = f'"{json.dumps(line, ensure_ascii=False)[1:-1]}'
        at = max(at, notebook.find(written, at)) if "import" in line else at
        lines.append(notebook.count("\n", 0, at) + 1 if "import" in line else 1)
    return Cell(re.sub(r"(?m)^([ \t]*)(?:\w+ *= *)?[%!](?![= ]).*|^! .*", r"\1pass", source), lines)
