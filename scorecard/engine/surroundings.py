"""What a check's result depends on besides the judged files: variables, programs, and files that git does not hold.

Files are known by their size and times. Installed environments and build output can hold hundreds of thousands, so
of those only the upper levels are looked at, which is where an install shows.
"""

import glob
import hashlib
import marshal
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from operator import attrgetter
from pathlib import Path
from typing import NamedTuple

from scorecard.base.errors import ScError
from scorecard.base.paths import join
from scorecard.git.tree import SUBMODULE, SYMLINK
from scorecard.job import Job
from scorecard.job.checkout import installed
from scorecard.job.pack import Pack
from scorecard.job.scope import GENERATED_FOLDERS
from scorecard.job.variables import variables_id

_MOST_ENTRIES = 5000  # Below one path.
_MOST_INSTALLED = 1000
_DATA = re.compile(r"\.(?:db|sqlite3?)(?:-\w+)?$")
_VERSION_MANAGERS = (".tool-versions", "mise.toml", ".mise.toml", ".editorconfig")
_DEVICE = re.compile(r"/proc/|/dev/(?!shm/)")
_OUTSIDE_WORD = re.compile(r"""(?<![\w.:/$}])(?:~|\.\.)?/[\w.][^\s"';|&<>()]*""")


class _Look(NamedTuple):
    """What was seen at one path, and below it."""

    code: bytes  # A digest of all but data files.
    data: bytes
    is_code_stable: bool  # All of it was seen, and none of it was written during this run.
    is_data_stable: bool


class Surroundings:
    """One look at them. It is taken when first needed, and each path is visited once."""

    def __init__(self, job: Job) -> None:
        assert job.change.repository
        self._job, self._repository = job, job.change.repository
        self._looks: dict[str, _Look] = {}
        self._paths: dict[tuple[str, str], list[str]] = {}  # By project.

    def digest(self, job: Job, *, with_data: bool) -> str | None:
        """For one project's check. None when something is too large to look at, or is being written."""
        if (job.prefix, job.pack) not in self._paths:
            self._paths[job.prefix, job.pack] = list(dict.fromkeys([*self._shared, *self._of_project(job)]))
        paths = self._paths[job.prefix, job.pack]
        looks = [self._looks.get(path) or self._looks.setdefault(path, self._look(path)) for path in paths]
        if not all(look.is_code_stable and (look.is_data_stable or not with_data) for look in looks):
            return None
        parts = sorted({part for look in looks for part in (look.code, look.data if with_data else b"") if part})
        return hashlib.sha256(b"".join([self._environment, *parts])).hexdigest()[:32]

    def forget_project_files(self) -> None:
        """The commands of a run write ignored files, and the next run will find them as they were left.

        Installed packages, and what lies outside the repository, stand as they were seen. One that has changed since
        can only keep a result from being reused.
        """
        for path in self._shared:
            if not _is_installed(path):
                self._looks.pop(path, None)

    @cached_property
    def _environment(self) -> bytes:
        """The variables, and each program on PATH."""
        folders = [folder for folder in self._job.runner.env["PATH"].split(os.pathsep) if "shims" not in folder]
        programs = []
        for folder in dict.fromkeys(map(os.path.realpath, folders)):  # /bin is mostly a link to /usr/bin.
            with suppress(OSError):
                programs += sorted((item.path, _stamp(item.path)) for item in os.scandir(folder))
        return _digest((variables_id(self._job), programs))

    @cached_property
    def _shared(self) -> list[str]:
        """Ignored files, submodules, and what links out of the repository lead to."""
        root, tree = self._job.change.root, self._job.tree
        inside = [*self._repository.status.ignored, *tree.with_mode(SUBMODULE)]
        linked = (os.path.realpath(root / path) for path in tree.with_mode(SYMLINK))
        kept = [f"{root}/{path}" for path in inside if not any(map(installed.is_never_read, path.split("/")))]
        return kept + [path for path in linked if not Path(path).is_relative_to(root)]

    def _of_project(self, job: Job) -> Iterator[str]:
        """The paths outside the repository that its manifests, its commands and its pack name."""
        root = job.change.root
        pack = next((pack for pack in job.packs if pack.name == job.pack), None)
        names = [*_VERSION_MANAGERS]
        for each in [pack] if pack else job.packs:
            names += each.outside
            if each.installed and job.tree.ending(*each.suffixes):
                yield from each.installed(job)
        names += _linked_projects(job, pack) if pack else []
        written = repr([job.config["commands"], job.config.values.get("tools"), job.test_args])
        words = (os.path.normpath(job.home / os.path.expanduser(word)) for word in _OUTSIDE_WORD.findall(written))
        names += [word for word in words if not _DEVICE.match(word) and not root.is_relative_to(word)]
        for name in names:
            starts = [""] if os.path.isabs(name) else dict.fromkeys([*root.parents, Path(os.path.expanduser("~"))])
            places = [os.path.join(start, name) for start in starts]
            yield from (found for place in places for found in (sorted(glob.glob(place)) if "*" in name else [place]))

    def _look(self, top: str) -> _Look:
        if not os.path.isabs(top):  # A version.
            return _Look(_digest(top), b"", True, True)
        name, opened = os.path.basename(top), self._repository.opened_ns
        is_installed = _is_installed(top)
        is_output = name in GENERATED_FOLDERS and not is_installed  # A build that we run may write it.
        seen = list(_walk(top, _MOST_INSTALLED if is_installed else _MOST_ENTRIES))
        is_whole = len(seen) <= _MOST_ENTRIES or is_installed or is_output or name.startswith(".")
        code, data = ([each for each in seen if bool(_DATA.search(each[0])) is wanted] for wanted in (False, True))
        stable = [is_whole and (is_output or all(stamp[-1] <= opened for _, stamp in part)) for part in (code, data)]
        return _Look(_digest(code) if code else b"", _digest(data) if data else b"", *stable)


def _is_installed(path: str) -> bool:
    parent, name = os.path.split(path)
    return installed.holds_packages(name) or installed.is_environment(Path(parent), name, is_folder=True)


def _linked_projects(job: Job, pack: Pack) -> list[str]:
    """The paths outside the repository that manifests name. Reading those is slow, so the answer is kept."""
    endings = tuple(marker.lstrip("*") for marker in (*pack.markers, *pack.outside) if "/" not in marker)
    manifests = {*job.tree.ending(*endings), *(path for path in job.tree if "requirements" in path)}
    key = [(path, job.tree.entry(path)) for path in sorted(manifests)]
    name = f"outside-{pack.name}-{job.prefix}"
    known, paths = job.cache.load(name) or (None, [])
    if pack.inputs and known != key:
        with suppress(ScError):
            paths = [join("", path) for path in pack.inputs(job) if path.startswith(("../", "/"))]
            job.cache.store(name, (key, paths))
    return [os.path.normpath(job.change.root / path) for path in paths]


def _walk(top: str, most: int) -> Iterator[tuple[str, tuple[int, ...]]]:
    """Each file's stamp, level by level, until there are more than `most`. A folder counts by its identity alone."""
    if not os.path.isdir(top):
        yield from [(top, stamp)] if (stamp := _stamp(top)) else []
        return
    folders = [top]
    for folder in folders:
        with suppress(OSError):
            for item in sorted(os.scandir(folder), key=attrgetter("name")):
                if installed.is_never_read(item.name):
                    continue
                most -= 1
                if not item.is_dir(follow_symlinks=False):
                    yield item.path, _stamp(item.path) or (0,)
                    continue
                yield item.path, (item.inode(), 0)
                if not installed.holds_packages(
                    item.name
                ):  # Another project's, or ones that a pack names by themselves.
                    folders.append(item.path)
        if most < 0:
            return


def _stamp(path: str) -> tuple[int, ...]:
    """The last number is when the file last changed."""
    try:
        status = os.stat(path)
    except OSError:
        return ()
    # uv and pnpm link each project's files to one store, and every new link changes the status time of all.
    changed = status.st_mtime_ns if os.name == "nt" or status.st_nlink > 1 else status.st_ctime_ns
    return status.st_size, status.st_ino, status.st_mtime_ns, changed


def _digest(value: object) -> bytes:
    return hashlib.sha256(marshal.dumps(value, 2)).digest()  # type: ignore[arg-type]
