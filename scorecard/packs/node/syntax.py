"""The syntax check of files that tsc does not read."""

import json
import re
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from scorecard.base.files import text_of
from scorecard.base.model import Finding
from scorecard.base.paths import above
from scorecard.job import Job
from scorecard.job.diagnostics import always_new
from scorecard.job.runner import crashed
from scorecard.packs.node import SUFFIXES, packages, programs
from scorecard.packs.node.packages import Package

if TYPE_CHECKING:
    from tree_sitter import Node

_COMPILED = re.compile(r"babel|typescript|react|vite|webpack|rollup|esbuild|parcel|swc|next|expo|flow|solid|ember")
_BARE_NODE = r"(?<!-)node(?=[ \t\r]*\n)"  # Under ts-node, or with a flag, a script may be in another language.


def manifest_errors(job: Job, own: Iterable[Package]) -> Iterator[Finding]:
    """Such a manifest has no scripts, so its tests would be left out in silence."""
    for path in (f"{package.folder}package.json" for package in own if not package.manifest):
        why, place = "it is not an object", (1, 1)
        try:
            if path not in job.tree or json.loads(text_of(job.tree.read(path))) == {}:
                continue
        except json.JSONDecodeError as error:
            why, place = error.msg, (error.lineno, error.colno)
        except (ValueError, RecursionError):
            why = "it is nested too deeply, or a number is too long"
        yield always_new(job, Finding("compile.error", path, f"Not JSON that npm can read: {why}", *place))


def script_errors(job: Job) -> Iterator[Finding]:
    """The scripts with no suffix. Node runs them as they are, with no compiler."""
    paths = job.scripts(_BARE_NODE)
    return (_refused(job, *row) for row in (_by_node(job, paths) if paths else ()))


def errors(job: Job, paths: list[str]) -> Iterator[Finding]:
    """Node judges JavaScript. A grammar judges what a compiler would read first, and the base may excuse its gaps."""
    plain = [path for path in paths if path.endswith((".js", ".mjs", ".cjs"))]
    for path in sorted(set(paths).difference(plain)):
        yield from _by_grammar(job, path)
    for path, line, column, message in _by_node(job, plain) if plain else ():
        declared = (name for folder in above(path) for name in packages.package_at(job, folder).dependencies)
        if any(map(_COMPILED.search, declared)) and message.startswith(
            ("Unexpected", "Invalid or", "missing", "Missing")
        ):
            yield from _by_grammar(job, path)
        else:
            yield _refused(job, path, line, column, message)


def _refused(job: Job, path: str, line: int, column: int, message: str) -> Finding:
    return always_new(job, Finding("compile.error", path, f"SyntaxError: {message}", line, column))


def is_malformed(job: Job, path: str) -> bool:
    return path.endswith(SUFFIXES) and any(_by_grammar(job, path))


def _by_node(job: Job, paths: list[str]) -> list[tuple[str, int, int, str]]:
    root, listed = job.side.checkout(), job.cache.temporary() / "files.json"
    listed.write_text(json.dumps([[path, str(root / path), _module_kind(job, path)] for path in paths]))
    argv = ("node", "--experimental-vm-modules", "--no-warnings", str(programs.BOOT / "syntax.cjs"), str(listed))
    done = programs.run(job, "compile", job.prefix, argv)
    if done.exit_code:
        raise crashed(done)
    return [tuple(row) for row in json.loads(done.stdout)]


def _module_kind(job: Job, path: str) -> str:
    """Empty when either kind may do, as it does for Node and for bundlers."""
    folder = next((each for each in above(path) if f"{each}package.json" in job.tree), "")
    is_module = packages.package_at(job, folder).manifest.get("type") == "module"
    return "commonjs" if path.endswith(".cjs") else "module" if is_module or path.endswith(".mjs") else ""


def _by_grammar(job: Job, path: str) -> Iterator[Finding]:
    from scorecard.packs.node.complexity import parse

    data = job.tree.read(path)
    root = parse(path, data)[1]
    if root.has_error and b"@flow" not in data[:2000]:
        node = _first_error(root)
        message = f"Syntax error: missing {node.type}" if node.is_missing else "Syntax error"
        yield Finding("compile.error", path, message, node.start_point.row + 1, node.start_point.column + 1)


def _first_error(node: "Node") -> "Node":
    while inner := next((child for child in node.children if child.has_error or child.is_missing), None):
        node = inner
    return node
