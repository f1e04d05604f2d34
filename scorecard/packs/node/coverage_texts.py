"""The files in which a package's runner or coverage tool finds its settings, as text with no comments."""

import re
from collections.abc import Iterable, Iterator
from itertools import islice, product

from scorecard.base.files import text_of
from scorecard.base.paths import above, folder_of, join
from scorecard.job import Job
from scorecard.job.building import once
from scorecard.packs.node import graph
from scorecard.packs.node.packages import Package

STRING = r"""'(?:[^'\\\n]|\\.)*'|"(?:[^"\\\n]|\\.)*"|`[^`]*`"""

_FILES = re.compile(r"(?:jest|vitest|vite)\.config\.\w+|package\.json|\.(?:c8|nyc)rc(?:\.\w+)?|nyc\.config\.\w+")
_SOUGHT_UPWARDS = {"vitest": ("vitest.", "vite."), "c8": (".c8rc", ".nycrc"), "nyc": (".nycrc", "nyc.")}
_COMMENT = re.compile(rf"({STRING})|//[^\n]*|/\*.*?\*/", re.DOTALL)
_LOADED = re.compile(
    r"""\b(?:(?:from|(?:require|import)\s*\()\s*["']|(?:preset|extends)["']?\s*:[\s["'-]*)([\w@.<][^"'\s]*)"""
)
_HAS_FLOOR = re.compile(rb"""hreshold|check-?[cC]overage|\b100["']?\s*:""")


def settings_texts(job: Job, package: Package, named: Iterable[str], programs: Iterable[str]) -> dict[str, str]:
    """By path: the `named` files, the usual ones of the package and its `programs`, and what any of these load."""
    by_folder = once(job, _usual_files)
    paths = [*named, *by_folder.get(package.folder, ())]
    for program in programs:
        places = product(above(f"{package.folder}package.json"), _SOUGHT_UPWARDS.get(program, ()))
        found = (
            path for folder, name in places for path in by_folder.get(folder, ()) if path.startswith(folder + name)
        )
        paths += islice(found, 1)
    texts: dict[str, str] = {}
    for path in paths:
        if path not in texts:
            texts[path] = _COMMENT.sub(r"\1", text_of(job.tree.get(path) or b""))
            for name in _LOADED.findall(texts[path]):
                paths += _shared(job, path, name)
                texts |= _installed(job, path, name)
    return texts


def _usual_files(job: Job) -> dict[str, list[str]]:
    by_folder: dict[str, list[str]] = {}
    for path in sorted(path for path in job.tree if _FILES.fullmatch(path.rpartition("/")[2])):
        by_folder.setdefault(folder_of(path), []).append(path)
    return by_folder


def _shared(job: Job, path: str, specifier: str) -> Iterator[str]:
    """The files that a settings file loads by a name: by a path, or those of a workspace's package that set floors."""
    files = graph.load(job)
    if specifier.startswith((".", "<rootDir>/")):
        target = join(folder_of(path), specifier.removeprefix("<rootDir>/"))
        yield from [target] if job.tree.is_file(target) else files.names.at(target)
        yield from files.names.at(join(target, "jest-preset"))
    for package in (each for each in files.usable if each.name == graph.package_name(specifier)):
        inside = (each for each in job.tree.ending(*graph.MODULES, ".json") if files.owner(each) is package)
        yield from (each for each in inside if _HAS_FLOOR.search(job.tree.get(each) or b""))


def _installed(job: Job, path: str, specifier: str) -> dict[str, str]:
    """The files that set floors in an installed package of settings, such as a company's preset."""
    name = graph.package_name(specifier)
    if specifier.startswith((".", "<")) or not re.search("config|preset", name):
        return {}
    folders = (job.change.root / folder / "node_modules" / name for folder in above(path))
    files = (file for folder in folders for pattern in ("*.*js*", "dist/*.*js") for file in folder.glob(pattern))
    found = {str(file): file.read_bytes() for file in files if file.is_file()}
    return {file: _COMMENT.sub(r"\1", text_of(data)) for file, data in found.items() if _HAS_FLOOR.search(data)}
