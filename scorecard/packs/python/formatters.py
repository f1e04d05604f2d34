"""Python's formatters, and ruff's safe fixes."""

import re
from collections.abc import Callable, Iterator
from functools import cache

from scorecard.base.shapes import obj, string
from scorecard.job import Job, versions
from scorecard.job.fixer import WHOLE, Fixer, Formatter, Missing, Program
from scorecard.job.learned import Call, Flags

LINTED = (".py", ".pyi", ".ipynb")

_INSTALL = "Install {} in the project's environment, at the version that the project pins."
# What Black leaves out of a folder, unless its settings replace the list.
_BLACK_EXCLUDES = r"/(?:\.\w*(?:direnv|eggs|git|hg|nox|tox|svn|venv)|__pypackages__|_build|buck-out|build|dist|venv)/"
_PYTHON_BLOCK = re.compile(rb"(?i)(?:```|~~~)\W*py")
_FORMATS_MARKDOWN = (0, 16)  # The first version of ruff that does so by default.


def _section(name: str) -> str:
    """A regular expression for a tool's sections of a TOML or INI file."""
    return rf"^[ \t]*\[+(?:tool[.:])?{name}[].](?s:.*?)(?=^\[|\Z)"


def _pins(name: str) -> dict[str, str]:
    exact = rf"(?<![\w-]){name}(?:\[\w*\])? ?==[ \d.]+"
    return {"*.lock": rf'^name = "{name}"\nversion = .*', "*.txt": exact, "pyproject.toml": exact}


def _installed(job: Job, call: Call) -> Program | Missing:
    from scorecard.packs.python import programs

    found = programs.find(job, call.invocation.program, call.invocation)
    return Program((found.path,)) if found.path else Missing(found.why, found.install)


def _ruff_skips(job: Job, call: Call) -> Callable[[str], bool]:
    """ruff formats a file that is named even when `include` leaves it out, and takes any such file for Python."""
    from scorecard.packs.python import lint, programs

    @cache
    def program() -> str | None:
        return programs.find(job, "ruff", call.invocation).path

    @cache
    def walked() -> set[str] | None:
        ruff = program()
        return lint.walked(job, call, ruff) if ruff and lint.may_narrow(job, call) else None

    def skips(path: str) -> bool:
        if not path.endswith(".md"):
            return (found := walked()) is not None and path not in found and path not in call.targets
        if call.invocation.takes_files or not _PYTHON_BLOCK.search(job.tree.get(path) or b""):
            return True
        ruff = program()
        version = re.findall(r"\d+", versions.of(job, ruff)) if ruff else []
        return tuple(map(int, version)) < _FORMATS_MARKDOWN or lint.may_narrow(job, call)

    return skips


def _black_skips(job: Job, call: Call) -> Callable[[str], bool]:
    """Black applies `include` and its excludes only while it walks a folder. A hook names files, as we do."""
    from scorecard.base.paths import above
    from scorecard.git.layout import Layout

    if call.invocation.takes_files:
        return lambda _: False
    tables = ((folder, Layout(job.tree).parsed(f"{folder}pyproject.toml")) for folder in above(f"{job.prefix}file"))
    root, settings = next(
        ((at, own) for at, table in tables if (own := obj(table, "tool", "black"))), (call.folder, {})
    )

    def setting(name: str) -> str:
        return next(iter(call.values(f"--{name}")), "") or string(
            settings.get(name, settings.get(name.replace("-", "_")))
        )

    excluded = filter(None, [setting("exclude") or _BLACK_EXCLUDES, setting("extend-exclude")])
    written = [setting("include") or ".", *excluded]
    try:
        included, *patterns = [re.compile(text, re.VERBOSE if "\n" in text else 0) for text in written]
    except re.error:
        return lambda _: False  # Black says what is wrong with it.

    def skips(path: str) -> bool:
        seen = f"/{path.removeprefix(root)}"
        return path not in call.targets and (not included.search(seen) or any(each.search(seen) for each in patterns))

    return skips


_RUFF_FILES = ("ruff.toml", ".ruff.toml")
_ISORT = {".isort.cfg": WHOLE} | dict.fromkeys(("pyproject.toml", "setup.cfg", "tox.ini"), _section("isort"))

FORMATTERS = (
    Formatter(
        name="isort",
        program="isort",
        role="imports",
        suffixes=(".py", ".pyi"),
        write=("--filter-files", "--quiet"),
        check=("--filter-files", "--quiet", "--check-only"),
        checking=r"-c|--check(?:-only)?",
        flags=Flags(
            valued=r"-[lwmspo]|--(?:profile|settings(?:-\w+)?|sp|src(?:-path)?|(?:extend-)?skip(?:-glob)?|project)",
            dropped=r"-[cvqy]|-rc|--(?:check(?:-only)?|diff|df|verbose|quiet|color|recursive|filter-files|atomic)",
        ),
        install=_INSTALL.format("isort"),
        pins=_pins("isort"),
        settings=_ISORT,
        marks=_ISORT,
        find=_installed,
    ),
    Formatter(
        name="ruff",
        program="ruff",
        starts="ruff format",
        suffixes=(*LINTED, ".md"),
        write=("format", "--no-cache", "--force-exclude"),
        check=("format", "--no-cache", "--force-exclude", "--quiet", "--check"),
        checking="--check|--diff",
        flags=Flags(
            valued=r"--(?:config|(?:extend-)?exclude|line-length|target-version|output-format|cache-dir)",
            kept=r"--(?:config|(?:extend-)?exclude|line-length|target-version|(?:no-)?preview|isolated)",
        ),
        install=_INSTALL.format("ruff"),
        pins=_pins("ruff"),
        settings=dict.fromkeys(_RUFF_FILES, WHOLE) | {"pyproject.toml": rf"{_section('ruff')}|^requires-python.*"},
        marks=dict.fromkeys(_RUFF_FILES, r"^\[format\]") | {"pyproject.toml": r"^\[tool\.ruff\.format\]"},
        find=_installed,
        skips=_ruff_skips,
    ),
    Formatter(
        name="black",
        program="black",
        suffixes=(".py", ".pyi"),
        write=("--quiet",),
        check=("--quiet", "--check"),
        checking="--check",
        flags=Flags(
            valued=r"-[ltW]|--(?:config|(?:extend-|force-)?exclude|include|line-length|target-version|required-version)",
            dropped=r"-[qv]|--(?:check|diff|(?:no-)?color|quiet|verbose)",
        ),
        install=_INSTALL.format("black"),
        pins=_pins("black"),
        settings={"pyproject.toml": rf"{_section('black')}|^requires-python.*"},
        marks={"pyproject.toml": _section("black")},
        find=_installed,
        skips=_black_skips,
    ),
)


def linters(job: Job, paths: list[str]) -> Iterator[Fixer]:
    from scorecard.packs.python import lint

    for argv, folder, covered in lint.ruff_commands(job, paths):
        yield Fixer("ruff check --fix", folder, (*argv, "--fix", "--no-unsafe-fixes"), covered, ok_exits=(0, 1))
