"""The formats of `sc analyze`. A renderer is imported only when it is chosen."""

import json
from importlib import import_module
from pathlib import Path
from typing import Any

from scorecard.base.errors import ScError
from scorecard.base.files import write_atomically

FORMATS = ("json", "pretty", "md", "sarif", "html", "gitlab", "all")
_ALL = ("json", "md", "sarif", "html")
_MOST_INDENTED = 1000  # Findings. Indenting takes five times as long, and only a program reads more.


def render(report: dict[str, Any], format: str) -> str:
    """The text for stdout, ending in a newline. For `all` that is JSON, then Markdown."""
    if format == "all":
        return render(report, "json") + "\n" + render(report, "md")
    if format == "json":
        return json.dumps(report, indent=2 if len(report["findings"]) <= _MOST_INDENTED else None) + "\n"
    if format == "pretty":
        return str(import_module("scorecard.report.terminal").render(report)).rstrip("\n") + "\n"
    if format == "html":
        from scorecard.report import gate_page

        return gate_page.render(report)
    from scorecard.report.gate import document

    renderer = import_module(f"scorecard.report.{'markdown' if format == 'md' else format}")
    return str(renderer.render(document(report)))


def out_paths(format: str, out: Path) -> list[Path]:
    """The files that `write` makes. `all` replaces the extension."""
    if format != "all":
        return [out]
    if out.name in ("", ".."):
        raise ScError(f"--out {out} names no file", "Give a name for the reports, such as `--out sc-report`.")
    return [out.with_suffix(f".{each}") for each in _ALL]


def write(report: dict[str, Any], format: str, out: Path) -> None:
    for each, path in zip(_ALL if format == "all" else (format,), out_paths(format, out), strict=True):
        try:
            write_atomically(path, render(report, each).encode("utf-8", "backslashreplace"))
        except OSError as error:
            raise ScError(f"cannot write {path}: {error.strerror}", "Give --out a file that you can write.") from None
