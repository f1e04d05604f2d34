"""A project's own copy of the repository, in which its build products last from one run to the next.

The work tree holds whatever the user last built, and a plain copy holds the same. A build in either could pass on
a stale product, and one in the work tree would also overwrite the user's.
"""

import hashlib
import os
import re
import shutil
import time
from collections.abc import Callable, Container, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from scorecard.base.errors import ScError
from scorecard.git.tree import Tree
from scorecard.job import Job
from scorecard.job.checkout import Side, homes
from scorecard.job.checkout.copy import Copy
from scorecard.job.checkout.mirror import COPIED, FOLDER, is_judged

_OF_AN_EDITOR = re.compile(r"(?:^|/)(?:\.(?:vscode|claude|cursor|zed|history|cache/clangd)/|\.DS_Store$)|(?:\.sw.|~)$")
_LONG_AGO_NS = 10**18  # In 2001.
_BUILD_VARIABLES = """CC CXX CFLAGS CXXFLAGS CPPFLAGS LDFLAGS CMAKE_BUILD_TYPE CMAKE_GENERATOR CMAKE_PREFIX_PATH
    CMAKE_TOOLCHAIN_FILE JAVA_HOME MAVEN_ARGS DOTNET_ROOT""".split()


class _DatedCopy(Copy):
    """Build tools go by times. No checked-in file may look out of date, and an ignored one with a rule is remade."""

    now_ns = 0

    def time_of(self, path: str, before_ns: int) -> int:
        return _LONG_AGO_NS if self.wanted[path][0] == COPIED else self.now_ns


class BuildCopy(Side):
    """Holds the judged files, and the ignored ones that are not build products. `update` must come before any use."""

    def __init__(self, job: Job, is_product: Callable[[str], bool], always_copied: str = "") -> None:
        """`is_product` takes a path that git does not track. A folder's ends in a slash."""
        super().__init__(job.tree, name=job.side.name)
        if job.tree.unreadable:
            raise ScError(f"{job.tree.unreadable[0]} cannot be read", "Make it readable.")
        self._prefix = job.prefix
        user, project = job.change.root, hashlib.sha256(os.fsencode(job.prefix)).hexdigest()[:8]
        home = homes.reserve(user, f"{job.pack}-{project}-{self.name}", job.side.until_closed)
        self.shared = home.parent  # Outlives every build of the repository.
        self._dated = _DatedCopy(
            _without_products(job, is_product),
            job.change.repository,
            user,
            home,
            skips=is_product,
            always=always_copied.rstrip("/"),
            settings=_toolchain(job),
        )
        self.root = self._dated.root
        self._adopt(self._dated)
        job.side.too_large += self._dated.too_large

    def moved(self, inputs: Iterable[str] = ("",)) -> list[str]:
        """The paths that differ from the last build's: the project's, those above it, and those of `inputs`."""
        wanted, known = self._dated.wanted, {path: version for path, (version, _) in self._dated.known.items()}
        differing = dict(wanted.items() ^ known.items())
        near = (self._prefix, *inputs)
        return [
            path
            for path, version in differing.items()
            if path.startswith(near) or self._prefix.startswith(path[: path.rfind("/") + 1])
            if version[0] != FOLDER and (is_judged(version) or not _OF_AN_EDITOR.search(path))
        ]

    def has(self, path: str) -> bool:
        return path in self._dated.wanted

    def holds(self, file: Path) -> bool:
        """Whether the file is the user's, and no product."""
        return self.has(file.relative_to(self.root).as_posix())

    def update(self, keep: Callable[[str], bool]) -> None:
        """Bring the copy to the judged content. Of all else, only the files and folders that `keep` names stay."""
        self._dated.forget()
        self._dated.now_ns = time.time_ns()
        self._dated.update(keep)

    @contextmanager
    def building(self) -> Iterator[None]:
        """A build that is killed leaves half-written products, so the next one starts from nothing."""
        self._dated.forget()
        yield
        self._dated.save()


def _toolchain(job: Job) -> list[object]:
    """What chooses a compiler or its flags. Products of another choice are not kept."""
    env = job.runner.env
    programs = [shutil.which(name, path=env["PATH"]) for name in ("cc", "c++", "javac")]
    stamps = [(os.path.realpath(program), os.stat(program).st_mtime_ns) for program in programs if program]
    return [*map(env.get, _BUILD_VARIABLES), *stamps, job.test_args]


def _without_products(job: Job, is_product: Callable[[str], bool]) -> Tree:
    """A work tree also lists the products that git was not told to ignore."""
    tree, repository = job.tree, job.change.repository
    if not tree.folder:
        return tree
    untracked: Container[str] = repository.untracked if repository else tree
    return tree.without(frozenset(path for path in tree if path in untracked and is_product(path)))


def build_copy_of(job: Job) -> BuildCopy:
    assert isinstance(job.side, BuildCopy)
    return job.side


def folders_named(job: Job, names: str, beside: tuple[str, ...]) -> Callable[[str], bool]:
    """A test for paths in a folder whose name fits `names`, next to a manifest whose name ends as in `beside`."""
    owners = {path[: path.rfind("/") + 1] for path in job.tree if path.endswith(beside)}
    pattern = re.compile(rf"(?<![^/])(?:{names})/")
    return lambda path: any(path[: found.start()] in owners for found in pattern.finditer(path))


def found_in(top: Path, suffix: str, skipped: tuple[str, ...] = ()) -> list[Path]:
    """The files below a folder whose names end so. Links to the user's folders are not followed."""
    found = []
    for folder, children, files in os.walk(top):
        children[:] = [name for name in children if name != ".git" and name not in skipped]
        found += [Path(folder, name) for name in files if name.endswith(suffix)]
    return sorted(found)
