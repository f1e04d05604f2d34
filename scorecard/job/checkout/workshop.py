"""A project's own copy of the repository, in which its build products last from one run to the next.

The engine's scratch copy links ignored folders to the user's, and the work tree holds whatever the user last built.
A build in either would write to the user's folders, and could pass on what it found there.
"""

import hashlib
import os
import re
import shutil
import time
from collections.abc import Callable, Container, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from scorecard.base import stored
from scorecard.base.errors import ScError
from scorecard.base.paths import parents
from scorecard.git.tree import SUBMODULE, SYMLINK
from scorecard.job import Job
from scorecard.job.checkout import Side, copies
from scorecard.job.checkout.copies import remove as remove

Version = tuple[object, ...]  # What tells one content of a path from another. It starts with one of these:
_JUDGED, _COPIED, _LINKED = range(3)

_NEVER_LENT = re.compile(r"(?:^|/)(?:\.(?!mvn/|config/)[^/]*/|(?:\.git|\.DS_Store|__pycache__/)$)|(?:\.log|\.sw.|~)$")
_TOO_BIG_TO_COPY = ("node_modules/", "venv/", "vcpkg_installed/")
_MAX_COPIED_FILES, _MAX_COPIED_BYTES = 20_000, 256 << 20
_LONG_AGO_NS = 10**18  # In 2001. Make rebuilds a lent file that it has a rule for.


class Workshop(Side):
    """Holds the judged files, and copies of the ignored ones that are not build products."""

    def __init__(self, job: Job, is_product: Callable[[str], bool], always_copied: str = "") -> None:
        """`is_product` takes a path that git does not track. A folder's ends in a slash."""
        super().__init__(job.tree, name=job.side.name)
        self.is_copy = True
        self._job, self._is_product, self._always_copied = job, is_product, always_copied
        self._user = job.change.root
        project = hashlib.sha256(os.fsencode(job.prefix)).hexdigest()[:8]
        self._home = copies.reserve(self._user, f"{job.pack}-{project}-{self.name}", job.side.until_closed)
        self.shared = self._home.parent  # Outlives every build of the repository.
        self.own = self._home / "own"  # For products that can live outside the tree.
        self.root = self._home / "tree" / (self._user.name or "root")
        self._wanted = dict(self._versions())
        self._known = self._load()

    def checkout(self) -> Path:
        return self.root

    def moved(self, inputs: Iterable[str] = ("",)) -> list[str]:
        """The paths that differ from the last build's: the project's, those above it, and those of `inputs`."""
        edited = [path for path, version in self._wanted.items() if self._known.get(path, [None])[0] != version]
        prefix = self._job.prefix
        near = (prefix, *inputs)
        return [
            path
            for path in (*edited, *(self._known.keys() - self._wanted.keys()))
            if path.startswith(near) or prefix.startswith(path[: path.rfind("/") + 1])
        ]

    def has(self, path: str) -> bool:
        return path in self._wanted

    def holds(self, file: Path) -> bool:
        """Whether the file is the user's, and no product."""
        return self.has(file.relative_to(self.root).as_posix())

    def update(self, keep: Callable[[str], bool]) -> None:
        """Bring the copy to the judged content. Of all else, only the files and folders that `keep` names stay."""
        (self._home / "manifest").unlink(missing_ok=True)
        if not self._known:
            remove(self.own)
        self.own.mkdir(exist_ok=True)
        self.root.mkdir(parents=True, exist_ok=True)
        for path in self._known.keys() - self._wanted.keys():
            if (self.root / path).parent.resolve().is_relative_to(self.root):
                remove(self.root / path)
        sound, now = self._sweep(keep if self._known else lambda _: False), time.time_ns()
        copies.make_folders(self.root, missing := self._wanted.keys() - sound.keys())
        for path in missing:
            is_reliable = self._write(path, now)
            stamp = copies.stamp(os.lstat(self.root / path))
            sound[path] = self._wanted[path], stamp if is_reliable else copies.unreliable(stamp)
        if repository := self._job.change.repository:
            copies.lend_history(self.root, self.tree, repository)
        self._known = sound
        self._save()

    @contextmanager
    def building(self) -> Iterator[None]:
        """A build that is killed leaves half-written products, so the next one starts from nothing."""
        (self._home / "manifest").unlink(missing_ok=True)
        yield
        self._save()

    def _save(self) -> None:
        stored.save(self._home / "manifest", (self._environment(), self._known))

    def _load(self) -> dict[str, tuple[Version, copies.Stamp]]:
        environment, known = stored.load(self._home / "manifest") or (None, {})
        return dict(known) if environment == self._environment() else {}

    def _environment(self) -> list[object]:
        """What chooses a compiler or its flags. Products of another choice are not kept."""
        env = self._job.runner.env
        names = "CC CXX CFLAGS CXXFLAGS CPPFLAGS LDFLAGS CMAKE_BUILD_TYPE CMAKE_GENERATOR CMAKE_PREFIX_PATH"
        names += " CMAKE_TOOLCHAIN_FILE JAVA_HOME MAVEN_ARGS DOTNET_ROOT"
        programs = [shutil.which(name, path=env["PATH"]) for name in ("cc", "c++", "javac")]
        stamps = [(os.path.realpath(program), os.stat(program).st_mtime_ns) for program in programs if program]
        return [*map(env.get, names.split()), *stamps, self._job.test_args]

    def _versions(self) -> Iterator[tuple[str, Version]]:
        repository = self._job.change.repository
        if self.tree.unreadable:
            raise ScError(f"{self.tree.unreadable[0]} cannot be read", "Make it readable.")
        ignored, whole = repository.ignored() if repository else [], self._always_copied
        if whole:
            ignored = [whole.rstrip("/"), *(path for path in ignored if not f"{path}/".startswith(whole))]
        for path in ignored:
            yield from (pair for pair in self._lent(path) if not self._is_shadowed(pair[0]))
        tracked = self._tracked()
        for path, entry in self.tree.entries().items():
            if entry[0] == SUBMODULE:
                yield from self._lent(path)
            elif path in tracked or not self._is_product(path):
                yield path, (_JUDGED, *entry)

    def _tracked(self) -> Container[str]:
        """A work tree also lists the products that git was not told to ignore."""
        repository = self._job.change.repository
        if not self.tree.folder or not repository:
            return () if self.tree.folder else self.tree
        try:
            return repository.staged()
        except ScError:  # A conflict is not resolved yet.
            return repository.head_tree

    def _is_shadowed(self, path: str) -> bool:
        """Whether the judged tree has a file where the path needs a folder."""
        return any(folder in self.tree for folder in parents(path))

    def _lent(self, path: str) -> list[tuple[str, Version]]:
        """An ignored file or folder. One that is too big to copy, or is another project's, is linked."""
        source = self._user / path
        name = path + "/" * source.is_dir()
        whole = name == self._always_copied
        if not os.path.lexists(source) or (not whole and (_NEVER_LENT.search(name) or self._is_product(name))):
            return []
        if not name.endswith("/"):
            return [(path, (_COPIED, *copies.stamp(os.lstat(source))))]
        linked: list[tuple[str, Version]] = [(path, (_LINKED,))]
        if not whole and any(other.startswith(name) for other in self.tree):  # A commit may have files in it.
            return [pair for child in os.listdir(source) for pair in self._lent(name + child)]
        if not whole and (name.endswith(_TOO_BIG_TO_COPY) or not name.startswith(self._job.prefix)):
            return linked
        found: list[tuple[str, Version]] = []
        size = 0
        for file, status in self._files(name, whole):
            found.append((file, (_COPIED, *copies.stamp(status))))
            size += status.st_size
            if not whole and (len(found) > _MAX_COPIED_FILES or size > _MAX_COPIED_BYTES):
                return linked
        return found

    def _files(self, top: str, whole: bool) -> Iterator[tuple[str, os.stat_result]]:
        folders = [top]
        for folder in folders:
            for item in list(os.scandir(self._user / folder)) if copies.can_list(self._user / folder) else ():
                path = folder + item.name + "/" * item.is_dir(follow_symlinks=False)
                if item.name == ".git" or (not whole and self._is_product(path)):
                    continue
                if path.endswith("/"):
                    folders.append(path)
                elif item.is_symlink() or item.is_file():
                    yield path, item.stat(follow_symlinks=False)

    def _sweep(self, keep: Callable[[str], bool]) -> dict[str, tuple[Version, copies.Stamp]]:
        """Delete what does not belong, and return what is already right."""
        needed = {f"{folder}/" for path in self._wanted for folder in parents(path)}
        sound, folders = {}, [""]
        for folder in folders:
            for item in copies.listing(self.root / folder):
                path = folder + item.name + "/" * item.is_dir(follow_symlinks=False)
                bare = path.rstrip("/")
                if path in needed:
                    folders.append(path)
                elif self._known.get(path) == (
                    self._wanted.get(path),
                    copies.stamp(item.stat(follow_symlinks=False)),
                ):
                    sound[path] = self._known[path]
                elif bare in self._wanted or f"{bare}/" in needed or bare == ".git" or not keep(path):
                    remove(Path(item.path))
        return sound

    def _write(self, path: str, now_ns: int) -> bool:
        target, source, (kind, *entry) = self.root / path, self._user / path, self._wanted[path]
        if kind == _LINKED:
            copies.link(target, source)
        elif entry[0] == SYMLINK if kind == _JUDGED else source.is_symlink():
            link = os.fsdecode(self.tree.read(path)) if kind == _JUDGED else os.readlink(source)
            copies.link(target, self._redirected(source, link))
        elif kind == _COPIED:
            if source.is_file() and os.access(source, os.R_OK):
                shutil.copy(source, target)
            else:  # A socket, or another user's file.
                target.touch()
            os.utime(target, ns=(_LONG_AGO_NS,) * 2)
        else:
            is_reliable = copies.write_file(target, path, self.tree, self._job.change.repository)
            os.utime(target, ns=(now_ns,) * 2)  # One time for all, so that no checked-in file looks out of date.
            return is_reliable
        return True

    def _redirected(self, source: Path, link: str) -> Path:
        """A link into the repository leads into the copy; one out of it leads where it did."""
        reached = Path(os.path.normpath(source.parent / link))
        if not reached.is_relative_to(self._user):
            return reached
        return self.root / reached.relative_to(self._user) if os.path.isabs(link) else Path(link)


def workshop_of(job: Job) -> Workshop:
    assert isinstance(job.side, Workshop)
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
